"""The limbs that a skeleton's names suggest."""

from ..bone_names import is_control, is_end, words
from .bone_tree import BoneTree
from .joints import ARM, FINGERS, LEG, SIDES, Joints

_FINGER_WORDS = {word: word for word in FINGERS} | {"mid": "middle", "little": "pinky"}


def by_names(tree: BoneTree) -> Joints:
    """It may have holes. The spine and the neck are left to `complete`."""
    hips = tree.anatomy.hips()
    found = {"hips": named(tree, "hips") if tree.prefix else [tree.skeleton.index[hips]] if hips else []}
    found["head"] = named(tree, "head")
    for side in SIDES:
        for parts in (ARM, LEG):
            found |= zip((f"{side}_{part}" for part in parts), _limb(tree, side, *parts), strict=True)
        upper_arm = found[f"{side}_upper_arm"][:1]
        shoulders = [bone for bone in named(tree, "shoulder", side) if bone not in upper_arm]
        # Of two bones on one joint, the later carries the segment.
        found[f"{side}_shoulder"] = [bone for bone in reversed(shoulders) if tree.is_at(bone, shoulders[0])]
        found[f"{side}_toe"] = named(tree, "toe", side)
        for finger in FINGERS:
            bones = [bone for bone in named(tree, "finger", side) if _finger(tree.names[bone]) == finger]
            if finger != "thumb" and (hands := found[f"{side}_hand"]):
                bones = tree.without_palm(hands[0], bones)
            found |= {f"{side}_{finger}_{i}": [bone] for i, bone in enumerate(bones[:3], 1)}
    return {joint: bones[0] for joint, bones in found.items() if bones}


def named(tree: BoneTree, part: str, side: str = "") -> list[int]:
    """The bones that are no control bones, those with a skin and those nearer to the root first."""
    names = (name for name in tree.anatomy.named(part, on=side) if name.startswith(tree.prefix))
    bones = [tree.skeleton.index[name] for name in names if not (is_control(name) or is_end(name))]
    return [bone for bone in bones if tree.deforms(bone)] or bones


def _finger(name: str) -> str:
    said = words(name)
    is_palm = {"metacarpal", "carpal", "in"} & set(said) and "thumb" not in said
    return "" if is_palm else next((_FINGER_WORDS[w] for w in reversed(said) if w in _FINGER_WORDS), "")


def _limb(tree: BoneTree, side: str, upper: str, lower: str, end: str) -> tuple[list[int], ...]:
    """The candidates for each joint, the best first."""
    uppers = named(tree, upper, side)
    lowers = named(tree, lower, side) or [bone for bone in uppers[1:] if uppers[0] in tree.above(bone)]
    uppers.sort(key=lambda bone: not lowers or bone not in tree.above(lowers[0]))
    # Some call a limb's bones after its joints, so that the upper arm is the 'shoulder'.
    above = (
        [bone for bone in tree.above(lowers[0]) if "twist" not in words(tree.names[bone])] if lowers else []
    )
    ends = sorted(named(tree, end, side), key=lambda bone: "heel" in words(tree.names[bone]))
    return [bone for bone in uppers if bone not in lowers[:1]] or above, lowers, ends
