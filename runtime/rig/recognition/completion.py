"""The joints around the limbs: spine, neck, head, tail, shoulders, toes and fingers."""

from collections.abc import Sequence
from itertools import takewhile

import numpy as np

from ...maths.arrays import Floats, length, unit
from ..bone_names import is_end
from .bone_tree import BoneTree
from .by_names import named
from .joints import ARM, FINGERS, LEG, NECK, SIDES, SPINE, TAIL, TOES, Joints, both, limb

#: The fingers of a hand that has so many besides its thumb.
_FINGERS_OF = {1: ("middle",), 2: ("index", "ring"), 3: ("index", "middle", "ring"), 4: FINGERS[1:]}


def complete(tree: BoneTree, given: Joints, heads: Floats, up: Floats, has_four_legs: bool) -> Joints:
    """`heads` are the joints' positions as the body stands. A joint that is given stays."""
    finder = _Finder(tree, given, heads, up)
    if both(given, "thigh") and both(given, "upper_arm") and not tree.prefix:
        finder.add_head_and_tail(has_four_legs)
    finder.add_spine_and_neck()
    for side in SIDES:
        finder.add_shoulder(side)
        finder.add_toe(side, LEG)
        if has_four_legs:
            finder.add_toe(side, ARM)
        elif f"{side}_hand" in given and not tree.prefix:
            finder.add_fingers(side)
    return finder.joints


class _Finder:
    def __init__(self, tree: BoneTree, given: Joints, heads: Floats, up: Floats) -> None:
        self._tree, self.joints, self._heads, self._up = tree, dict(given), heads, up

    def add_spine_and_neck(self) -> None:
        """They are whatever lies between the hips, the arms and the head."""
        tree, hips = self._tree, self.joints.get("hips")
        spine, neck = named(tree, "spine"), named(tree, "neck")
        if (arms := both(self.joints, "upper_arm")) and not tree.prefix:
            trunk = [bone for bone in tree.above(arms[0]) if bone in tree.above(arms[1])]
            # 3ds Max hangs the collarbones from the neck.
            if hips in (trunk := [bone for bone in trunk if bone not in neck or bone == hips]):
                spine = trunk[: trunk.index(hips)][::-1]
                neck = [bone for bone in tree.above(self.joints.get("head", hips)) if bone not in trunk][::-1]
                if not spine:
                    # An animal's front legs may hang from its hips, beside a spine that only bends the skin.
                    chest = self._heads[arms].mean(axis=0)
                    ahead = chest - self._heads[hips]
                    spine = [bone for bone in neck if (self._heads[bone] - chest) @ ahead < 0][:-1]
        for joints, bones in ((SPINE, spine), (NECK, neck)):
            self._add_chain(joints, sorted(bones, key=tree.names.__getitem__) if tree.prefix else bones)

    def add_head_and_tail(self, has_four_legs: bool) -> None:
        hips, chest = (self._heads[both(self.joints, part)].mean(axis=0) for part in ("thigh", "upper_arm"))
        trunk = unit(chest - hips)
        legs = unit(hips - self._heads[limb(self.joints, "left", LEG)[-1]])
        tree, is_upright = self._tree, not has_four_legs and float(max(trunk @ self._up, trunk @ legs)) > 0.8
        if "head" not in self.joints and (line := self._end_of_trunk(chest, unit(trunk + 0.5 * self._up))):
            self._add("head", self._head_in(self._neck_to_head(line, chest - hips) if is_upright else line))
        if (line := self._end_of_trunk(hips, -trunk)) and not is_upright:
            self._add_chain(TAIL, [bone for bone in line if tree.deforms(bone)])

    def add_shoulder(self, side: str) -> None:
        """The first joint that carries that arm alone."""
        tree = self._tree
        if (arms := both(self.joints, "upper_arm")) and not tree.prefix:
            above, others = map(tree.above, arms if side == "left" else arms[::-1])
            own = [bone for bone in above if bone not in others]
            # A BVH file may have a bone that only leads from the spine to the collarbone.
            own = [bone for bone in own if not any(tree.is_at(bone, other) for other in others)] or own
            if own:
                self._add(f"{side}_shoulder", next(bone for bone in own if tree.is_at(bone, own[-1])))

    def add_toe(self, side: str, parts: tuple[str, ...]) -> None:
        """The next joint down the foot, if that has a skin of its own."""
        tree, bones = self._tree, limb(self.joints, side, parts)
        if len(bones) == 3 and not tree.prefix:
            clear = 0.05 * tree.span(bones[0], bones[-1])
            toes = (bone for bone in tree.line(bones[-1]) if tree.span(bones[-1], bone) > clear)
            if (toe := next(toes, None)) is not None and not self._is_end_bone(toe):
                self._add(f"{side}_{TOES[parts]}", toe)

    def add_fingers(self, side: str) -> None:
        """The thumb starts nearest to the wrist and points away from the others, which follow in a row."""
        if any(f"{side}_{finger}_1" in self.joints for finger in FINGERS[1:]):
            return
        tree, hand = self._tree, self.joints[f"{side}_hand"]
        lines = self._finger_lines(hand)
        if not 1 < len(lines) <= 5:
            return
        bases, tips = (tree.rest[[line[at] for line in lines]] - tree.rest[hand] for at in (0, -1))
        is_named = [line[0] == self.joints.get(f"{side}_thumb_1") for line in lines]
        aside = length(unit(tips) - unit(tips.sum(axis=0)))[:, 0] - length(bases)[:, 0] / length(tips).max()
        thumb = int((aside + 9 * np.array(is_named)).argmax())
        row = sorted(range(len(lines)), key=lambda i: (i != thumb, float(length(bases[i] - tips[thumb])[0])))
        for finger, index in zip(("thumb", *_FINGERS_OF[len(lines) - 1]), row, strict=True):
            if f"{side}_{finger}_1" not in self.joints:
                self._add_chain([f"{side}_{finger}_{i}" for i in (1, 2, 3)], lines[index][:3])

    def _finger_lines(self, hand: int) -> list[list[int]]:
        """Without the bones of the palm, which start near the wrist or carry several fingers."""
        tree, lines = self._tree, []
        for tip in (bone for bone in tree.branch(hand)[1:] if not tree.children[bone]):
            line = [tip]
            while len(tree.children[parent := tree.parents[line[0]]]) == 1 and parent != hand:
                line.insert(0, parent)
            line = [bone for bone in line if not self._is_end_bone(bone)]
            lines.append(tree.without_palm(hand, line))
        return [line for line in lines if len(line) > 1]

    def _end_of_trunk(self, start: Floats, direction: Floats) -> list[int]:
        """The line of bones in the middle of the body that reaches furthest from a point, if any does."""
        tree, joints = self._tree, self.joints
        tops = [*both(joints, "thigh"), *both(joints, "upper_arm")]
        carriers = {bone for top in tops for bone in tree.above(top)}
        is_central = np.abs((self._heads - start) @ self._across()) < 0.3 * tree.span(*tops[2:])
        limbs = {bone for top in tops for bone in tree.branch(top)}
        # An animal's tail may hang from a bone behind the one that carries its legs.
        fork, leg = tree.fork(tops), tree.reach.get(tops[0], 0.0)
        near = takewhile(
            lambda bone: tree.span(bone, fork) < 0.5 * leg, tree.above(fork) if fork >= 0 else ()
        )
        bones = [b for b in tree.branch([fork, *near][-1]) if b >= 0 and is_central[b] and b not in limbs]
        reaches = {
            b: float((self._heads[b] - start) @ direction)
            for b in bones
            if b not in carriers and tree.deforms(b)
        }
        last = max(reaches, key=reaches.__getitem__, default=None)
        if last is None or reaches[last] < -0.02 * tree.size:
            return []
        line = [bone for bone in reversed(tree.above(last)) if bone not in carriers]
        return [*line, last] if tree.reach[last] > 0.3 * tree.size else [*line, *tree.line(last)]

    def _neck_to_head(self, line: Sequence[int], trunk: Floats) -> list[int]:
        """Of an upright body, without a jaw, hair that hangs down, or a mark for the crown."""
        tree, size = self._tree, float(length(trunk)[0])
        line = [bone for i, bone in enumerate(line) if not i or not tree.is_at(line[i - 1], bone)]
        steps = np.diff(self._heads[line], axis=0)
        rises, backs = unit(steps) @ unit(trunk), steps @ unit(np.cross(trunk, self._across()))
        count = next(iter(np.flatnonzero((rises < 0.3) | (backs > 0.15 * size)).tolist()), len(steps))
        spans = [tree.span(tree.parents[bone], bone) for bone in line[-2:]]
        is_crown = 0 < count == len(steps) and max(1.3 * spans[0], 0.2 * size) < spans[1] < 4 * spans[0]
        return line[: count + 1 - is_crown]

    def _head_in(self, line: Sequence[int]) -> int:
        """The first bone with hair, ears or a face, or else the last."""
        tree = self._tree
        line = [bone for bone in line if not self._is_end_bone(bone)] or line
        head = next((bone for bone in line[len(line) > 2 :] if len(tree.children[bone]) > 1), line[-1])
        return next(bone for bone in line if tree.is_at(bone, head))

    def _across(self) -> Floats:
        """To the left."""
        return unit(np.subtract(*self._heads[both(self.joints, "thigh")]))

    def _is_end_bone(self, bone: int) -> bool:
        """Exporters add one to mark where the last real bone ends."""
        tree = self._tree
        is_bare = not any(map(tree.deforms, tree.branch(bone)))
        return is_bare or is_end(tree.names[bone])

    def _add(self, joint: str, bone: int) -> None:
        if bone not in self.joints.values():
            self.joints.setdefault(joint, bone)

    def _add_chain(self, joints: Sequence[str], bones: Sequence[int]) -> None:
        """The last joint gets the last bone of a chain that is too long."""
        free = [bone for bone in bones if bone not in self.joints.values()]
        self.joints |= zip(joints, free[: len(joints) - 1] + free[len(joints) - 1 :][-1:], strict=False)
