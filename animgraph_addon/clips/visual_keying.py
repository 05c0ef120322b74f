"""Visual keying: baking an action that relies on constraints or object motion to plain bone keys."""

import hashlib
import json
import math
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ...runtime.animation.clip import POSE_CHANNELS, TRANSFORMS
from ...runtime.maths import rotations
from ...runtime.maths.arrays import Floats
from .. import versions
from ..data.animation import playing
from ..data.curves import key_array, signature
from ..data.keys import write_curve
from ..data.paths import bone_property
from ..jobs import Job
from ..storage.armature import StoredPose
from ..storage.key_actions import set_stowed
from ..storage.settings import graph_of
from .actions import bone_channel, choose_slots
from .reading import require_near_keys

#: The custom property of a visually keyed action that holds the settings to key it again.
RECIPE = "solved_from"
_REST = {"location": (0, 0, 0), "rotation_quaternion": (1, 0, 0, 0), "scale": (1, 1, 1)}


def needs_visual_keying(action: Any, rig: Any, pose: StoredPose | None) -> bool:
    """Whether the action needs visual keying to play on another rig.

    `pose` is that of a rig from a glTF or FBX file, and holds for whatever a take leaves unkeyed. In those
    files, the object is often the skeleton's root.
    """
    if any(bone.constraints for bone in rig.pose.bones):
        return True
    if pose is None:
        return False
    curves = _own_curves(action, rig)
    return _leaves_posed(curves, rig, pose, 1e-2) or any(
        np.ptp(key_array(curve.keyframe_points, "co")[1::2]) > 1e-3
        for curve in curves
        if curve.data_path in TRANSFORMS and curve.keyframe_points
    )


def is_relied_on(pose: StoredPose, rig: Any) -> bool:
    """Whether some action for the rig leaves a bone unkeyed that is not at rest in this pose."""
    every = (_own_curves(action, rig) for action in bpy.data.actions)
    own = (
        curves for curves in every if any(each and each.target in pose for each in map(bone_channel, curves))
    )
    return any(_leaves_posed(curves, rig, pose, 1e-4) for curves in own)


def _own_curves(action: Any, rig: Any) -> list[Any]:
    return list(playing(action, choose_slots(action, [rig])[0][0] or ""))


def _leaves_posed(curves: list[Any], rig: Any, pose: StoredPose, tolerance: float) -> bool:
    """`tolerance` is for a quaternion or a scale. For a location it is a tenth of that, in rig sizes."""
    keyed = {(each.target, each.property.partition("_")[0]) for each in map(bone_channel, curves) if each}
    near = tolerance / 10 * np.ptp([bone.head_local for bone in rig.data.bones])
    return any(
        np.abs(np.abs(channels[name]) - rest).max() > (near if name == "location" else tolerance)
        for bone, channels in pose.items()
        for name, rest in _REST.items()
        if (bone, name.partition("_")[0]) not in keyed
    )


def digest(action: Any) -> str:
    """A hash of the action's bone keys, which is the same in every version of Blender."""
    curves = sorted(
        (curve.data_path.encode(), curve.array_index, key_array(curve.keyframe_points, "co").tobytes())
        for curve in versions.all_fcurves(action)
        if bone_channel(curve)
    )
    return hashlib.blake2b(b"".join(path + keys for path, _, keys in curves), digest_size=8).hexdigest()


def is_stale(action: Any) -> bool:
    """Whether the action has been edited since it was visually keyed."""
    keyed_action = action.animgraph.solved
    if RECIPE in keyed_action:
        return bool(json.loads(keyed_action[RECIPE])["curves"] != _all_curves(action))
    return bool(keyed_action.animgraph.solved_keys != digest(action))


def _all_curves(action: Any) -> str:
    """A digest that also has the handles, the object's motion and the properties that drive constraints."""
    curves = sorted(b"".join(signature(curve)) for curve in versions.all_fcurves(action))
    frames = repr(tuple(action.frame_range)).encode()
    return hashlib.blake2b(b"".join((frames, *curves)), digest_size=8).hexdigest()


def key_visually(action: Any, rig: Any, pose: StoredPose | None, origin: Any = None) -> Job[Any]:
    """The object's motion counts from the rows of the matrix `origin`, or else from its first frame."""
    scene, copy = bpy.data.scenes.new("Visual Keying"), rig.copy()
    try:
        if graph_of(copy):
            copy.animgraph.graph = None
        copy.hide_viewport = False
        scene.collection.objects.link(copy)
        for bone in copy.pose.bones:
            bone.matrix_basis.identity()
            for name, values in pose[bone.name].items() if pose else ():
                setattr(bone, name, values)
        copy.animation_data_create().use_nla = False
        versions.assign(copy.animation_data, action, choose_slots(action, [rig])[0][0] or "")
        frames = _frames(action)
        rows: list[Any] = []
        start = origin and Matrix(origin).inverted_safe()
        for frame in frames.tolist():
            yield len(rows) / len(frames)
            scene.frame_set(math.floor(frame), subframe=frame % 1)
            posed = copy.evaluated_get(scene.view_layers[0].depsgraph)
            start = start or posed.matrix_basis.inverted_safe()
            rows.append(_local_transforms(posed, start @ posed.matrix_basis if pose else None))
    finally:
        bpy.data.batch_remove([scene, copy])
    keyed_action = _keyed(rig, frames, np.array(rows))
    keyed_action.animgraph.solved_keys = digest(action)
    placement = {name: list(getattr(rig, name)) for name in TRANSFORMS}
    recipe = {"rig": rig.name, "pose": pose, "placement": {"rotation_mode": rig.rotation_mode} | placement}
    keyed_action[RECIPE] = json.dumps(recipe | {"origin": origin, "curves": _all_curves(action)})
    return keyed_action


def _frames(action: Any) -> Floats:
    """The whole frames and the frames of the keys, which are fractional in an action made at another rate."""
    first, last = action.frame_range
    require_near_keys(action, versions.all_fcurves(action), first, last)
    keys = [key_array(curve.keyframe_points, "co")[::2] for curve in versions.all_fcurves(action)]
    frames = np.concatenate([np.arange(math.ceil(first), last), (first, last), *keys]).clip(first, last)
    frames = np.unique(frames)
    # Blender merges keys that are very close.
    return frames[np.diff(np.round(frames * 16), append=np.inf) > 0]


def _local_transforms(posed: Any, object_motion: Any) -> list[list[float]]:
    """Each bone's local transform. The root bones take over the object's motion."""
    row = []
    for bone in posed.pose.bones:
        matrix = object_motion @ bone.matrix if object_motion and not bone.parent else bone.matrix
        local = posed.convert_space(pose_bone=bone, matrix=matrix, from_space="POSE", to_space="LOCAL")
        row.append([number for part in local.decompose() for number in part])
    return row


def _keyed(rig: Any, frames: Any, table: Any) -> Any:
    """A new action from a table of (frame, bone, location and quaternion and scale)."""
    action: Any = bpy.data.actions.new(".Solved")
    action.animgraph.is_for_keys, slot = True, versions.ensure_slot(action, rig)
    table[..., 3:7] = rotations.to_continuous_channels(table[..., 3:7], "QUATERNION")
    for bone, columns in zip(rig.pose.bones, table.transpose(1, 2, 0), strict=True):
        for (name, index), values in zip(POSE_CHANNELS, columns, strict=True):
            count = len(frames) if np.ptp(values) > 1e-6 else 1
            write_curve(action, slot, bone_property(bone.name, name), index, frames[:count], values[:count])
    set_stowed(action)
    return action
