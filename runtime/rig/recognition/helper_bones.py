"""The bones that serve a body's joints without being any: twist bones, props and followers."""

from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ...maths.arrays import length
from ..bone_names import is_control, is_end, words
from .bone_tree import BoneTree
from .joints import ARM, LEG, SIDES, TAIL, TOES, Joints, both

_TWIST_WORDS = {"twist", "roll"}
_PROP_WORDS = {"prop", "weapon", "sword", "shield", "gun", "item", "socket", "slot", "handslot", "attach"}
#: In the segment's lengths: how far a twist bone may lie off it, and how far if it is called one.
_OFF_LINE, _OFF_LINE_IF_NAMED = 0.04, 0.2
#: In leg lengths: how near a bone is to the joint that it rests on, and a loose prop to its hand.
_ON_JOINT, _IN_HAND = 0.015, 0.35


class Twist(NamedTuple):
    bone: int
    #: The bone of the upper arm, forearm, thigh or shin that it lies on, and that of the next joint.
    segment: int
    end: int
    #: Where it starts, from 0 at the segment's joint to 1 at the next.
    position: float
    #: Whether the next joint hangs from it.
    is_link: bool


class HelperBones:
    """Bones are indices. A bone with a constraint is none of these, as the rig itself moves it."""

    def __init__(self, tree: BoneTree, joints: Joints, leg_length: float) -> None:
        self._tree, self._joints, self._leg = tree, joints, leg_length
        skeleton, self._mapped = tree.skeleton, set(joints.values())
        self._above = [skeleton.ancestry(bone)[1:] for bone in range(len(skeleton.bones))]
        self._carriers = {each for bone in self._mapped for each in self._above[bone]}
        spare = (b for b, about in enumerate(skeleton.bones) if not (b in self._mapped or about.constraints))
        self._hands = both(joints, ARM[2])
        #: Parents come first.
        self._spare = [] if tree.prefix else sorted(spare, key=lambda bone: len(self._above[bone]))

    @cached_property
    def twists(self) -> list[Twist]:
        """The bones on a limb's segment that take a share of its roll."""
        segments = (
            [self._joints.get(f"{side}_{part}") for part in pair]
            for side in SIDES
            for pair in (*pairwise(ARM), *pairwise(LEG))
        )
        return [t for a, b in segments if a is not None and b is not None for t in self._twists_on(a, b)]

    @cached_property
    def followers(self) -> dict[int, int]:
        """The bones that go with a joint without hanging from it, each with that joint's bone.

        They are IK goals that have lost their constraints, a second set of limbs that has the skin, or parts
        of the trunk above the hips.
        """
        parts = (ARM[2], LEG[2], *TOES.values(), *ARM[:2], *LEG[:2])
        limbs = [
            self._joints[j] for part in parts for side in SIDES if (j := f"{side}_{part}") in self._joints
        ]
        resting = {}
        for bone in (bone for bone in self._spare if bone not in self._carriers):
            on = (joint for joint in limbs if self._tree.span(bone, joint) < _ON_JOINT * self._leg)
            if (joint := next(on, None)) is not None and joint not in self._above[bone]:
                resting[bone] = joint
        # A lone bone beside a joint, such as a kneecap or an exporter's end bone, stays with its parent.
        parents = self._tree.skeleton.parents
        in_chains = {b for bone in resting if parents[bone] in resting for b in (bone, parents[bone])}
        return dict(self._above_hips()) | {
            bone: joint
            for bone, joint in resting.items()
            if bone in in_chains or self._carrier(bone) != self._limb_parent(joint)
        }

    @cached_property
    def props(self) -> dict[int, int]:
        """The bones for things that are held, each with the bone of its hand. It need not hang from that."""
        tree, found = self._tree, dict[int, int]()
        for bone in self._spare if self._hands else ():
            if bone in self._carriers or bone in self.followers or found.keys() & self._above[bone]:
                continue
            name, hand = tree.names[bone], self._carrier(bone)
            is_held = hand in self._hands
            if hand is None:
                hand = min(self._hands, key=lambda each: tree.span(bone, each))
                is_held = tree.span(bone, hand) < _IN_HAND * self._leg
            # Without a telling name, it takes a skin, and no such bone at the other hand.
            is_odd = tree.deforms(bone) and not (is_end(name) or is_control(name))
            if is_held and (_is_prop(name) or (is_odd and not self._has_twin(bone, hand))):
                found[bone] = hand
        return found

    @cached_property
    def stowed_props(self) -> list[int]:
        """The loose bones that are named as props, but that rest far from both hands."""
        loose = (bone for bone in self._spare if self._carrier(bone) is None and bone not in self._carriers)
        held = self.props.keys() | self.followers.keys()
        return [b for b in loose if _is_prop(self._tree.names[b]) and not held & {b, *self._above[b]}]

    def _carrier(self, bone: int) -> int | None:
        """The nearest bone above it that has a joint."""
        return next((each for each in self._above[bone] if each in self._mapped), None)

    def _above_hips(self) -> Iterator[tuple[int, int]]:
        """The ancestors that the hips are connected to, or that lie near them and have a skin or a tail."""
        if (hips := self._joints.get("hips")) is None:
            return
        skeleton = self._tree.skeleton
        tail = self._above[self._joints[TAIL[0]]] if TAIL[0] in self._joints else []
        for child, bone in pairwise((hips, *self._above[hips])):
            has_skin = self._tree.names[bone] in skeleton.samples.deforming
            is_trunk = self._tree.span(bone, hips) < 0.7 * self._leg and (
                has_skin or (bone in tail and hips not in tail)
            )
            if bone not in self._spare or not (is_trunk or skeleton.bones[child].connected):
                return
            yield bone, hips

    def _limb_parent(self, joint: int) -> int | None:
        """Like `_carrier`, but a foot that hangs from the root has its shin."""
        return next((each for each in self._tree.above(joint) if each in self._mapped), None)

    def _has_twin(self, bone: int, hand: int) -> bool:
        """Whether the other hand has a bone like it, as it has for a finger or a palm."""
        tree, distance = self._tree, self._tree.span(bone, hand)
        return any(
            abs(tree.span(twin, other) - distance) < 0.002 * self._leg
            for other in set(self._hands) - {hand}
            for twin in self._spare
            if twin != bone and self._carrier(twin) in (other, None)
        )

    def _twists_on(self, segment: int, end: int) -> Iterator[Twist]:
        tree = self._tree
        line, found = tree.rest[end] - tree.rest[segment], {}
        for bone in self._spare if line.any() else ():
            if self._carrier(bone) != segment or not tree.deforms(bone) or is_end(tree.names[bone]):
                continue
            way = tree.rest[bone] - tree.rest[segment]
            position, off = float(way @ line / (line @ line)), length(np.cross(way, line))[0] / (line @ line)
            is_named = not _TWIST_WORDS.isdisjoint(words(tree.names[bone]))
            if -0.05 < position < 1.05 and off < (_OFF_LINE_IF_NAMED if is_named else _OFF_LINE):
                found[bone] = position, is_named or 0.1 < position < 0.9
        for bone, (position, is_clear) in found.items():
            # A bone on the joint itself is one only as the first of several.
            if is_clear or any(found.get(child, (0, False))[1] for child in tree.skeleton.children[bone]):
                yield Twist(bone, segment, end, min(max(position, 0.0), 1.0), bone in self._above[end])


def _is_prop(name: str) -> bool:
    return not _PROP_WORDS.isdisjoint(words(name))
