"""Carrying a mask from the rig that it was filled from to another, joint by joint."""

from collections.abc import Mapping, Sequence
from typing import Any

from ..fields import JOINTS
from ..names import spelled
from ..rig.bone_names import Role
from ..rig.humanoid import Anatomy, region_of
from ..rig.recognition.body import body_of
from ..rig.recognition.joints import FINGERS, HUMANOID_JOINTS, SIDES, SPINE
from ..rig.skeleton import Skeleton

#: The bones that go with each joint, its own bone first.
Joints = Mapping[str, Sequence[str]]
#: Stands for the bones that no joint carries, such as the one on the ground.
ROOT = "root"


def _role(joint: str) -> Role:
    side = joint.partition("_")[0] if joint.startswith(SIDES) else ""
    part = joint.removeprefix(side).strip("_0123456789")
    return Role("finger" if part in FINGERS else part, side)


_REGIONS = {joint: region_of(_role(joint)) for joint in HUMANOID_JOINTS}


def bone_map_of(skeleton: Skeleton) -> dict[str, str]:
    named = body_of(skeleton).bone_map if skeleton.bones else {}
    return {joint: bone for joint, bone in named.items() if joint in _REGIONS}


def anatomy_of(skeleton: Skeleton, bone_map: Mapping[str, str]) -> Anatomy:
    """The bone map counts for more than the names, which tell only of the bones that it leaves out."""
    parents = {bone.name: bone.parent for bone in skeleton.bones}
    named, known = Anatomy(parents).roles, {bone: _role(joint) for joint, bone in bone_map.items()}
    sides = [(named[bone].side, role.side) for bone, role in known.items() if bone in named and role.side]
    if 2 * sum(said not in ("", side) for said, side in sides) > len(sides):
        # Its names have left and right swapped, those of its other bones too.
        other = dict(zip(SIDES, SIDES[::-1], strict=True))
        known = {bone: Role(part, other[side]) for bone, (part, side) in named.items() if side} | known
    # A 3ds Max Biped's collarbones hang from its neck, which is the spine's last joint for that reason.
    necks = {bone for bone, role in known.items() if role.part == "spine" and named.get(bone) == ("neck", "")}
    return Anatomy(parents, {bone: role for bone, role in known.items() if bone not in necks})


def joints_of(skeleton: Skeleton) -> dict[str, list[str]]:
    """Empty for a skeleton that is no humanoid, or whose sides cannot be told apart."""
    bone_map = bone_map_of(skeleton)
    anatomy = anatomy_of(skeleton, bone_map)
    regions = anatomy.regions()
    own = {bone: joint for joint, bone in bone_map.items() if regions[bone] == _REGIONS[joint]}
    joints, goes_with = {joint: [bone] for bone, joint in own.items()}, dict(own)
    for bone in (bone for bone in anatomy.bones if bone not in own):
        region, above = regions[bone], goes_with.get(anatomy.parents[bone] or "", ROOT)
        part, side = anatomy.roles.get(bone, ("", ""))
        if region[0] in ("", "hips") and above == ROOT:
            joint = ROOT
        elif fitting := [
            each
            for each in (f"{side}_{part}", above, *joints, *HUMANOID_JOINTS)
            if _REGIONS.get(each) == region
        ]:
            joint = fitting[0]
        else:
            return {}
        goes_with[bone] = joint
        joints.setdefault(joint, []).append(bone)
    return joints if joints.keys() - {ROOT, "hips"} else {}


def weights_on(skeleton: Skeleton, mask: Mapping[str, Any]) -> dict[str, float]:
    """A mask's weights by the names of a skeleton's bones. Names with no place there stay as they are."""
    weights = {spelled(name, skeleton.index): weight for name, weight in mask.items() if name != JOINTS}
    listed = mask.get(JOINTS, {})
    theirs = {joint: [spelled(bone, skeleton.index) for bone in bones] for joint, bones in listed.items()}
    is_own = {bone for bones in theirs.values() for bone in bones} == skeleton.index.keys()
    if not theirs or (is_own and not skeleton.bone_map) or not (ours := joints_of(skeleton)):
        return weights
    return carried(weights, theirs, ours)


def carried(weights: Mapping[str, float], theirs: Joints, ours: Joints) -> dict[str, float]:
    """A bone takes the weight of its joint, unless both rigs have that very bone there."""
    goes_with = {bone: joint for joint, bones in theirs.items() for bone in bones}
    by_joint = {joint: weights.get(bones[0], 0.0) for joint, bones in theirs.items()}
    found = {}
    for joint, bones in ours.items():
        shared = _weight(joint, by_joint, is_last=joint in SPINE and _top(ours) == joint)
        for bone in bones:
            is_named = goes_with.get(bone) == joint or (bone in weights and bone not in goes_with)
            found[bone] = weights.get(bone, 0.0) if is_named else shared
    # A bone whose weight reaches no part of this rig is kept, for the node to tell of it.
    regions = {_REGIONS.get(joint) for joint in ours} | {None}
    reached = {joint for joint, weight in by_joint.items() if weight and _REGIONS.get(joint) in regions}
    strays = {n: w for n, w in weights.items() if n not in found and goes_with.get(n) not in reached}
    return {name: weight for name, weight in (strays | found).items() if weight}


def _top(joints: Mapping[str, Any]) -> str:
    return next((joint for joint in reversed(SPINE) if joint in joints), "")


def _weight(joint: str, given: Mapping[str, float], is_last: bool) -> float:
    """A joint that the mask's rig lacks takes the weight of the nearest in its chain."""
    if joint in SPINE and (top := _top(given)):
        if SPINE.index(joint) > SPINE.index(top):
            # A feather that has not reached full weight goes on rising.
            return max(given[top], _weight("neck_1", given, False)) if given[top] else 0.0
        joint = top if is_last else joint
    elif joint in SPINE:
        return min(_weight(each, given, False) for each in ("neck_1", "left_shoulder", "right_shoulder"))
    part, side = _role(joint)
    if joint == ROOT:
        chain = ["hips", ROOT]
    elif part in ("hand", "finger"):
        fingers = (each for each in HUMANOID_JOINTS if part == "finger" and each[:-1] == joint[:-1])
        chain = [f"{side}_forearm", f"{side}_hand", *fingers]
    else:
        chain = [each for each in HUMANOID_JOINTS if _REGIONS[each] == _REGIONS[joint]]
    at = chain.index(joint)
    return next((given[each] for each in (*chain[at::-1], *chain[at:]) if each in given), 0.0)
