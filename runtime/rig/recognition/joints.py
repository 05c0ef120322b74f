"""The joints that a bone map can name. An animal's front legs are its arms."""

from collections.abc import Mapping

from ...errors import AnimGraphError, listing, suggestion
from ..skeleton import Skeleton

#: The bone of each joint that has one.
BoneMap = Mapping[str, str]
#: The same, with each bone's index.
Joints = dict[str, int]

SIDES = ("left", "right")
SPINE, NECK, TAIL = (
    tuple(f"{part}_{i}" for i in range(1, most + 1))
    for part, most in (("spine", 8), ("neck", 4), ("tail", 8))
)
ARM, LEG = ("upper_arm", "forearm", "hand"), ("thigh", "shin", "foot")
#: The joint after each kind of limb. In a leg of three segments, it is the paw.
TOES: dict[tuple[str, ...], str] = {ARM: "front_toe", LEG: "toe"}
FINGERS = ("thumb", "index", "middle", "ring", "pinky")
#: In groups, as they are listed for the user.
JOINTS = {
    "Trunk": ("hips", *SPINE, *NECK, "head"),
    **{f"{side.title()} Arm": tuple(f"{side}_{p}" for p in ("shoulder", *ARM, TOES[ARM])) for side in SIDES},
    **{f"{side.title()} Leg": tuple(f"{side}_{part}" for part in (*LEG, TOES[LEG])) for side in SIDES},
    **{
        f"{side.title()} Fingers": tuple(f"{side}_{f}_{i}" for f in FINGERS for i in (1, 2, 3))
        for side in SIDES
    },
    "Tail": TAIL,
}
ALL_JOINTS = tuple(joint for group in JOINTS.values() for joint in group)
HUMANOID_JOINTS = tuple(joint for joint in ALL_JOINTS if joint not in TAIL and not joint.endswith(TOES[ARM]))
REQUIRED = ("hips", *(f"{side}_{part}" for side in SIDES for part in (*ARM, *LEG)))


def both(joints: Joints, part: str) -> list[int]:
    """The left bone and the right one, or none if either is missing."""
    found = [joints[joint] for side in SIDES if (joint := f"{side}_{part}") in joints]
    return found if len(found) == 2 else []


def limb(joints: Joints, side: str, parts: tuple[str, ...]) -> list[int]:
    """The bones of an `ARM` or a `LEG` from the top down, as far as it has any."""
    return [joints[joint] for part in parts if (joint := f"{side}_{part}") in joints]


def holes_in(bone_map: BoneMap) -> list[str]:
    """The joints that it needs and lacks. A pair of stub limbs lacks the same lower joints on both sides."""
    stubs = [
        f"{side}_{part}"
        for top, *lower in (ARM, LEG)
        if all(f"{side}_{top}" in bone_map for side in SIDES)
        for part in lower
        if not any(f"{side}_{part}" in bone_map for side in SIDES)
        for side in SIDES
    ]
    return [joint for joint in REQUIRED if joint not in bone_map and joint not in stubs]


def check(bone_map: BoneMap, skeleton: Skeleton) -> None:
    """Raises AnimGraphError with the end of a sentence about the skeleton."""
    for joint, bone in bone_map.items():
        if bone not in skeleton.index:
            raise AnimGraphError(f"has no bone '{bone}' for {joint}{suggestion(bone, skeleton.index)}")
        if (other := next(each for each in bone_map if bone_map[each] == bone)) != joint:
            raise AnimGraphError(f"has '{bone}' in its bone map as both {other} and {joint}")
    if holes := holes_in(bone_map):
        unused = [name for name in skeleton.index if name not in bone_map.values()]
        spare = f". Its bones without a joint are {listing(unused, 12)}" if unused else ""
        raise AnimGraphError(f"has no bone for {listing(holes, len(holes))} in its bone map{spare}")
