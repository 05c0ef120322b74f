"""Reading an armature: its skeleton and the channels of its pose."""

from dataclasses import replace
from typing import Any

import numpy as np
from bpy.types import Object

from ...runtime import Bone, Skeleton
from ...runtime.animation.clip import TRANSFORMS, rotation_property
from ...runtime.maths import rotations
from ...runtime.maths.arrays import Floats
from ...runtime.names import spelled
from ..data import animation
from ..data.animated_ids import split_curve_name
from ..data.constraints.reader import ConstraintReader
from ..data.former_names import former_names
from ..data.paths import PropertyRef
from . import rig_samples
from .backup_record import own_values

#: How Rigify and the rigs that follow it name the bones that are not for animators.
_MECHANISM = ("MCH-", "ORG-", "DEF-", "VIS_")
_MODE = "rotation_mode"
#: The channels and the rotation mode of each bone, by the names of the bone and the property.
StoredPose = dict[str, dict[str, Any]]


def pose_bones(obj: Object) -> Any:
    return obj.pose.bones if obj.pose else ()


def rest_bone(posed: Any) -> Any:
    """After an undo, `posed.bone` can point at freed memory until Blender has evaluated the rig."""
    # A bone that is renamed in Edit mode keeps its old name at rest until that mode is left.
    return posed.id_data.data.bones.get(posed.name) or posed.bone


def read_skeleton(rig: Object) -> Skeleton:
    """The rig's bones at rest, in the order of its pose bones."""
    constraints = ConstraintReader(rig)
    bones = [
        replace(
            read_bone(rest_bone(posed)),
            constraints=constraints.read(posed),
            is_movable=not all(posed.lock_location),
        )
        for posed in pose_bones(rig)
    ]
    if not bones:
        return Skeleton(bones)
    data = rig.data
    return Skeleton(
        bones, stored_map(data), former_names(data), _driven_values(rig, bones), rig_samples.read(data, rig)
    )


def read_armature(data: Any) -> Skeleton:
    """The skeleton without constraints. It has bones that were just added, which have no pose yet."""
    bones = map(read_bone, data.bones)
    return Skeleton(bones, stored_map(data), former_names(data), samples=rig_samples.read(data))


def _driven_values(rig: Any, bones: list[Bone]) -> dict[str, float]:
    """As they are on the Start Frame. A driven one would depend on the frame that is shown."""
    names = {
        driven_value.curve
        for bone in bones
        for each in bone.constraints
        for driven_value in each.driven_values()
    }
    if not (names and rig.is_property_set("animgraph")):
        return {}
    driven, curves, own, found = animation.indirect(rig), animation.active_curves(rig), own_values(rig), {}
    for name in sorted(names):
        if (at := split_curve_name(name)[1]) not in driven:
            keyed = curves[at].evaluate(rig.animgraph.start_frame) if at in curves else None
            found[name] = float(own.get(at, PropertyRef(at).get(rig) or 0.0) if keyed is None else keyed)
    return found


def stored_map(data: Any) -> dict[str, str]:
    """An armature's bone map. Empty unless it has been given one."""
    rows = data.animgraph.bone_map if data.is_property_set("animgraph") else ()
    names, former = data.bones.keys(), former_names(data)
    return {row.name: former.get(row.bone) or spelled(row.bone, names) for row in rows if row.bone}


def read_bone(bone: Any) -> Bone:
    return Bone(
        bone.name,
        bone.parent.name if bone.parent else None,
        np.array(bone.matrix_local, dtype=np.float64),
        bone.use_connect,
        bone.use_inherit_rotation,
        bone.inherit_scale,
        bone.use_local_location,
        bone.length,
        is_control=not bone.name.startswith(_MECHANISM),
    )


def read_pose(obj: Object) -> StoredPose:
    return {
        bone.name: {name: list(getattr(bone, name)) for name in TRANSFORMS} | {_MODE: bone.rotation_mode}
        for bone in pose_bones(obj)
    }


def _match(obj: Object, pose: StoredPose) -> list[tuple[Any, dict[str, Any] | None]]:
    """Each bone with its stored channels. A bone that was renamed since is known by its index."""
    bones = pose_bones(obj)
    renamed = {}
    if len(bones) == len(pose):
        renamed = {bone.name: pose[old] for bone, old in zip(bones, pose, strict=True) if old not in bones}
    return [(bone, pose.get(bone.name) or renamed.get(bone.name)) for bone in bones]


def restore_pose(obj: Object, pose: StoredPose) -> None:
    for bone, channels in _match(obj, pose):
        if channels is None:
            continue
        for name in channels.keys() - {_MODE}:
            setattr(bone, name, channels[name])
        if channels.get(_MODE, mode := bone.rotation_mode) != mode:
            setattr(bone, rotation_property(mode), rotations.to_channels(_rotation(bone, channels), mode))


def _rotation(bone: Any, channels: dict[str, Any]) -> Floats:
    """As a quaternion. The bone may have had another rotation mode then, which 0.1.0 did not store."""
    mode = channels.get(_MODE, bone.rotation_mode)
    return rotations.from_channels(np.array(channels[rotation_property(mode)]), mode)


def as_transforms(obj: Object, pose: StoredPose) -> tuple[tuple[float, ...], ...]:
    """The location, quaternion and scale of each bone in a stored pose."""
    transforms: list[tuple[float, ...]] = []
    for bone, channels in _match(obj, pose):
        if channels is None:
            transforms.append((0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0, 1.0, 1.0))
            continue
        transforms.append((*channels["location"], *_rotation(bone, channels).tolist(), *channels["scale"]))
    return tuple(transforms)
