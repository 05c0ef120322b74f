"""The limbs that a rig's own IK constraints show."""

from itertools import product

from .bone_tree import BoneTree
from .joints import ARM, LEG, SIDES, Joints, limb


def along_ik_chains(tree: BoneTree, joints: Joints) -> Joints:
    """A limb whose IK chain has no bone after it ends at the chain's target, as a machine's leg does."""
    skeleton, found = tree.skeleton, dict(joints)
    chains = {
        skeleton.index[each.target]: skeleton.ancestry(owner)[: each.settings["chain_count"]]
        for owner, bone in enumerate(skeleton.bones)
        for each in bone.constraints
        if each.kind == "IK" and each.targets and each.settings["use_tail"] and not skeleton.children[owner]
    }
    for side, parts, (target, chain) in product(SIDES, (ARM, LEG), chains.items()):
        if len(chain) > 1 and (bones := limb(joints, side, parts)) and not tree.prefix:
            is_whole = len(bones) == 3 and bones[0] in chain and bones[2] == target
            if not is_whole and (bones[-1] == chain[0] or target in skeleton.ancestry(bones[-1])[:2]):
                top = bones[0] if bones[0] in chain[1:] else chain[-1]
                found |= zip((f"{side}_{part}" for part in parts), (top, chain[0], target), strict=True)
    return found
