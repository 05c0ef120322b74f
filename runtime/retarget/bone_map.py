"""Which bone of a skeleton is which part of a human body."""

import re
from collections.abc import Iterator, Mapping

import numpy as np

from ..errors import AnimGraphError, listing, suggestion
from ..rig.bone_names import is_control, words
from ..rig.humanoid import Anatomy
from ..rig.skeleton import Skeleton

#: The bone of each joint that has one.
BoneMap = Mapping[str, str]

SIDES = ("left", "right")
SPINE, NECK = (tuple(f"{part}_{i}" for i in range(1, most + 1)) for part, most in (("spine", 8), ("neck", 4)))
ARM, LEG = ("upper_arm", "forearm", "hand"), ("thigh", "shin", "foot")
FINGERS = ("thumb", "index", "middle", "ring", "pinky")
#: In groups, as they are listed for the user.
JOINTS = {
    "Trunk": ("hips", *SPINE, *NECK, "head"),
    **{f"{side.title()} Arm": tuple(f"{side}_{part}" for part in ("shoulder", *ARM)) for side in SIDES},
    **{f"{side.title()} Leg": tuple(f"{side}_{part}" for part in (*LEG, "toe")) for side in SIDES},
    **{
        f"{side.title()} Fingers": tuple(f"{side}_{f}_{i}" for f in FINGERS for i in (1, 2, 3))
        for side in SIDES
    },
}
ALL_JOINTS = tuple(joint for group in JOINTS.values() for joint in group)
REQUIRED = ("hips", *(f"{side}_{part}" for side in SIDES for part in (*ARM, *LEG)))
_FINGER_WORDS = {word: word for word in FINGERS} | {"mid": "middle", "little": "pinky"}


def check(bone_map: BoneMap, skeleton: Skeleton) -> None:
    """Raises AnimGraphError with the end of a sentence about the skeleton."""
    for joint, bone in bone_map.items():
        if bone not in skeleton.index:
            raise AnimGraphError(f"has no bone '{bone}' for {joint}{suggestion(bone, skeleton.index)}")
        if (other := next(each for each in bone_map if bone_map[each] == bone)) != joint:
            raise AnimGraphError(f"has '{bone}' in its bone map as both {other} and {joint}")
    if holes := [joint for joint in REQUIRED if joint not in bone_map]:
        unused = [name for name in skeleton.index if name not in bone_map.values()]
        spare = f". Its bones without a joint are {listing(unused, 12)}" if unused else ""
        raise AnimGraphError(f"has no bone for {listing(holes, len(holes))} in its bone map{spare}")


def guess(skeleton: Skeleton) -> dict[str, str]:
    """By the bones' names, or else by the shape of the hierarchy. It may have holes."""
    finder = _Finder(skeleton)
    named = finder.completed(finder.by_names())
    shaped = named if set(REQUIRED) <= named.keys() else finder.completed(finder.by_shape())
    found = shaped if set(REQUIRED) <= shaped.keys() else named
    return {joint: found[joint] for joint in ALL_JOINTS if joint in found}


class _Finder:
    def __init__(self, skeleton: Skeleton) -> None:
        self._skeleton = skeleton
        self._anatomy = Anatomy({bone.name: bone.parent for bone in skeleton.bones})
        self._heads = {bone.name: bone.rest[:3, 3] for bone in skeleton.bones}
        # Of Rigify's several skeletons in one, this is the one that has each bone once.
        self._prefix = "ORG-" if any(re.fullmatch(r"ORG-(hand|foot)\..", n) for n in skeleton.index) else ""

    def by_names(self) -> dict[str, str]:
        found = {"hips": self._first("hips") if self._prefix else self._anatomy.hips() or ""}
        found["head"] = self._first("head")
        for side in SIDES:
            for upper, lower, end in (ARM, LEG):
                uppers = self._named(upper, side)
                below = (bone for bone in uppers[1:] if uppers[0] in self._above(bone))
                second = self._first(lower, side) or next(below, "")
                # Some call a limb's bones after its joints, so that the upper arm is the 'shoulder'.
                above = [b for b in self._above(second) if "twist" not in words(b)] if second else []
                first = next((bone for bone in uppers if bone != second), next(iter(above), ""))
                ends = sorted(self._named(end, side), key=lambda bone: "heel" in words(bone))
                found[f"{side}_{upper}"], found[f"{side}_{lower}"] = first, second
                found[f"{side}_{end}"] = next(iter(ends), "")
            shoulders = (bone for bone in self._named("shoulder", side) if bone != found[f"{side}_upper_arm"])
            found |= {f"{side}_shoulder": next(shoulders, ""), f"{side}_toe": self._first("toe", side)}
            for bone in self._named("finger", side):
                finger = next((_FINGER_WORDS[word] for word in words(bone) if word in _FINGER_WORDS), "")
                free = [joint for i in (1, 2, 3) if (joint := f"{side}_{finger}_{i}") not in found]
                if finger and free and not {"metacarpal", "carpal", "end"} & set(words(bone)):
                    found[free[0]] = bone
        return found

    def by_shape(self) -> dict[str, str]:
        """A trunk that forks into legs and then into arms. The toes, or else the knees, point ahead."""
        anatomy = self._anatomy
        if not (lower := anatomy.first_fork(anatomy.bones)):
            return {}
        if not (upper := anatomy.first_fork([b for b in anatomy.bones if lower[2] in (b, *self._above(b))])):
            return {}
        legs, arms = ([self._limb(top) for top in fork[1]] for fork in (lower, upper))
        if not all((*legs, *arms)):
            return {}
        positions = [[self._heads[bone] for bone in leg[1:] if bone] for leg in legs]
        ahead = sum(leg[3] - leg[2] if leg[3:] else 2 * leg[1] - leg[0] - leg[2] for leg in positions)
        left = np.cross(self._heads[upper[0]] - (positions[0][2] + positions[1][2]) / 2, ahead)
        neck = [upper[2]]
        while len(anatomy.children[neck[-1]]) == 1 and len(neck) < 2:
            neck += anatomy.children[neck[-1]]
        found = {"hips": lower[0], "head": neck[-1]}
        for limbs, parts in ((legs, ("", *LEG, "toe")), (arms, ("shoulder", *ARM, ""))):
            limbs.sort(key=lambda limb: -self._heads[limb[1]] @ left)
            for side, limb in zip(SIDES, limbs, strict=True):
                found |= {f"{side}_{part}": bone for part, bone in zip(parts, limb, strict=True) if part}
        return found

    def completed(self, found: Mapping[str, str]) -> dict[str, str]:
        """With the spine and the neck, which are whatever lies between the hips, the arms and the head."""
        found = {joint: bone for joint, bone in found.items() if bone}
        spine, neck = self._named("spine"), self._named("neck")
        arms = [found[joint] for side in SIDES if (joint := f"{side}_upper_arm") in found]
        if len(arms) == 2 and not self._prefix:
            trunk = [bone for bone in self._above(arms[0]) if bone in self._above(arms[1])]
            if (hips := found.get("hips")) in trunk:
                spine = trunk[: trunk.index(hips)][::-1]
                neck = [bone for bone in self._above(found.get("head", hips)) if bone not in trunk][::-1]
        for joints, bones in ((SPINE, spine), (NECK, neck)):
            free = [bone for bone in bones if bone not in found.values()]
            free.sort(key=str if self._prefix else bones.index)
            found |= zip(joints, free[: len(joints) - 1] + free[len(joints) - 1 :][-1:], strict=False)
        return found

    def _named(self, part: str, side: str = "") -> list[str]:
        bones = self._anatomy.named(part, on=side)
        return [bone for bone in bones if bone.startswith(self._prefix) and not is_control(bone)]

    def _first(self, part: str, side: str = "") -> str:
        return next(iter(self._named(part, side)), "")

    def _above(self, bone: str) -> list[str]:
        skeleton = self._skeleton
        return [skeleton.bones[each].name for each in skeleton.ancestry(skeleton.index[bone])[1:]]

    def _limb(self, top: str) -> list[str]:
        """The two longest bones in a row, with the one before and the two after. A name is empty for none."""
        line = list(self._line(top))
        lengths = np.linalg.norm(np.diff([self._heads[bone] for bone in line], axis=0), axis=1)
        if len(line) < 3:
            return []
        first = int(np.minimum(lengths[:-1], lengths[1:]).argmax())
        return ["", *line, ""][first : first + 5]

    def _line(self, bone: str) -> Iterator[str]:
        yield bone
        if children := self._anatomy.children[bone]:
            yield from self._line(max(children, key=self._anatomy.sizes.__getitem__))
