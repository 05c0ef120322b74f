"""Reading the source and target skeletons for retargeting."""

import json
import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import bpy

from ...runtime import Skeleton
from ...runtime.retarget.retarget_rig import RetargetRig
from ...runtime.rig.recognition.body import body_of
from ...runtime.rig.recognition.joints import ALL_JOINTS
from ..scene import placement
from ..storage import armature


def source_of(action: Any) -> Any:
    """The armature that an action was made for, if it remembers."""
    return action.animgraph.skeleton if action.is_property_set("animgraph") else None


def store_map(data: Any, bone_map: Mapping[str, str]) -> None:
    """Store a bone map on an armature. An empty map is guessed again."""
    rows = data.animgraph.bone_map
    rows.clear()
    for joint in ALL_JOINTS if bone_map else ():
        row = rows.add()
        row.name = joint
        if joint in bone_map:
            row.bone = bone_map[joint]
    data.update_tag()


def of_rig(rig: Any) -> RetargetRig:
    skeleton, modes = armature.read_skeleton(rig), tuple(bone.rotation_mode for bone in rig.pose.bones)
    retarget_rig = RetargetRig(f"rig '{rig.name}'", skeleton, modes, _metres_in(rig))
    # Both sides of an IK/FK switch are keyed, so that a clip need not be retargeted again when the switch
    # changes.
    switched = (each for bone in skeleton.bones for each in bone.constraints if each.replaces)
    switches = {driven_value.curve for each in switched for driven_value in each.driven_values()}
    bone_constraints = (each for bone in skeleton.bones for each in bone.constraints)
    all_driven = {value.curve for each in bone_constraints for value in each.driven_values()}
    return replace(retarget_rig, driven_values=placement.current_values(rig, sorted(all_driven - switches)))


def of_source(data: Any) -> RetargetRig:
    modes = json.loads(data.animgraph.rotation_modes or "{}")
    skeleton = armature.read_armature(data)
    own = tuple(modes.get(name, "QUATERNION") for name in skeleton.index)
    return RetargetRig(
        f"skeleton '{data.name}'", skeleton, own, data.animgraph.unit, floor=data.animgraph.floor
    )


def fingerprint(retarget_rig: RetargetRig) -> int:
    """A hash of all that a retargeted clip depends on."""
    return hash(
        (
            retarget_rig.skeleton.key,
            retarget_rig.rotation_modes,
            repr(retarget_rig.driven_values),
            retarget_rig.floor,
        )
    )


def remember(rig: Any, name: str, unit: float | None = None, floor: float = 0.0) -> Any:
    """Store the rig's skeleton as an armature. Clips from equal skeletons share one, and its bone map."""
    data = rig.data.copy()
    data.animation_data_clear()
    data.animgraph.rotation_modes = json.dumps({bone.name: bone.rotation_mode for bone in rig.pose.bones})
    data.animgraph.unit, data.use_fake_user = unit or _metres_in(rig), False
    data.animgraph.floor = floor
    own = of_source(data)
    armatures: Any = bpy.data.armatures
    for other in armatures:
        is_source = other != data and other.is_property_set("animgraph") and other.animgraph.rotation_modes
        if is_source and _are_alike(of_source(other), own):
            bpy.data.armatures.remove(data)
            return other
    data.name = f"{name} Skeleton"
    return data


def _are_alike(first: RetargetRig, second: RetargetRig) -> bool:
    """Whether they have the same bones, and their clips have the same axis up and the same floor."""
    if not math.isclose(first.floor, second.floor, rel_tol=1e-3):
        return False
    a, b = (
        Skeleton(each.skeleton.bones, former_names=each.skeleton.former_names) for each in (first, second)
    )
    if first.rotation_modes != second.rotation_modes or not a.matches(b):
        return False
    return not a.bones or bool(body_of(first.skeleton).up @ body_of(second.skeleton).up > 0)


def _metres_in(rig: Any) -> float:
    """The metres in one of the rig's units. The world matrix is stale until the scene is evaluated."""
    scale = 1.0
    for each in placement.lineage(rig):
        scale *= abs(each.scale.y)
    return scale or 1.0
