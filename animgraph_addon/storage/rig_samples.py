"""Samples of a rig's skin and motion, from which its body is recognised.

They are stored with the armature, so that editing a mesh or a clip does not change how the rig is understood.
"""

import base64
import json
import zlib
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any

import bpy
import numpy as np

from ...runtime.animation.clip import TRANSFORMS, rotation_property
from ...runtime.maths import rotations
from ...runtime.maths.arrays import Floats, unit
from ...runtime.rig.skeleton import RigSamples
from .. import versions
from ..data.paths import split_bone

_MOST_VERTICES, _MOST_ACTIONS, _POSES = 600, 6, 36


def read(data: Any) -> RigSamples:
    """Empty if the armature has none, or if its bones have been edited since they were taken."""
    stored = json.loads((data.is_property_set("animgraph") and data.animgraph.samples) or "{}")
    if stored.get("rest") != _rest_digest(data):
        return RigSamples()
    names = data.bones.keys()
    poses = _unpack(stored["poses"]).reshape(-1, len(names), 7)
    return RigSamples(
        _unpack(stored["skin"]).reshape(-1, 3),
        frozenset(names[index] for index in stored["deforming"]),
        dict(zip(names, poses.swapaxes(0, 1), strict=True)) if len(poses) else {},
    )


def update(rig: Any, actions: Iterable[Any] | None = None) -> None:
    """Take the samples that the rig lacks. By default, the poses come from the actions that key its bones."""
    data = rig.data
    if rig.type != "ARMATURE" or data.library or data.override_library or data.is_editmode:
        return
    stored = json.loads(data.animgraph.samples or "{}")
    if stored.get("rest") != (digest := _rest_digest(data)):
        stored = {"rest": digest, "skin": "", "deforming": [], "poses": ""}
    if not stored["skin"]:
        meshes = [obj for obj in bpy.data.objects if obj.type == "MESH" and obj.find_armature() == rig]
        groups = {group.name for mesh in meshes for group in mesh.vertex_groups}
        stored["skin"] = _pack(_vertices(rig, meshes))
        stored["deforming"] = [
            i for i, bone in enumerate(data.bones) if bone.use_deform and bone.name in groups
        ]
    # The keys of a rig with constraints do not tell its poses.
    if not stored["poses"] and (actions or not any(bone.constraints for bone in rig.pose.bones)):
        stored["poses"] = _pack(_poses(rig, bpy.data.actions if actions is None else actions))
    if (text := json.dumps(stored)) != data.animgraph.samples:
        data.animgraph.samples = text


def _rest_digest(data: Any) -> int:
    heads = np.empty(3 * len(data.bones), np.float32)
    data.bones.foreach_get("head_local", heads)
    return zlib.crc32(heads.tobytes())


def _vertices(rig: Any, meshes: Sequence[Any]) -> Floats:
    """In armature space, evenly spread over the meshes' vertices, with the outermost along each axis."""
    found = [np.empty((0, 3))]
    for mesh in meshes:
        points = np.empty((len(mesh.data.vertices), 3), np.float32)
        mesh.data.vertices.foreach_get("co", points.ravel())
        into = np.array(_world_matrix(rig).inverted_safe() @ _world_matrix(mesh))
        found.append(points @ into[:3, :3].T + into[:3, 3])
    if not len(skin := np.concatenate(found)):
        return skin
    spread = skin[:: len(skin) // _MOST_VERTICES + 1]
    return np.concatenate((spread, skin[skin.argmin(axis=0)], skin[skin.argmax(axis=0)]))


def _world_matrix(obj: Any) -> Any:
    """Blender's own is stale until the scene is evaluated."""
    above = _world_matrix(obj.parent) @ obj.matrix_parent_inverse if obj.parent else None
    return above @ obj.matrix_basis if above else obj.matrix_basis


def _poses(rig: Any, actions: Iterable[Any]) -> Floats:
    """(pose, bone, 7): each bone's location and quaternion, all through the first actions that fit."""
    bones = [rig.pose.bones[name] for name in rig.data.bones.keys()]  # noqa: SIM118
    fitting = list(islice(filter(None, (_bone_curves(rig, action) for action in actions)), _MOST_ACTIONS))
    found = [np.empty((0, len(bones), 7))]
    for curves in fitting:
        ranges = np.array([curve.range() for curve in curves.values()])
        # The first frame of a capture is often a T-pose.
        frames = np.linspace(ranges.min(), ranges.max(), _POSES // len(fitting) + 2)[1:-1].tolist()
        found.append(np.stack([_channels(bone, curves, frames) for bone in bones], axis=1))
    return np.nan_to_num(np.concatenate(found), posinf=0, neginf=0)


def _bone_curves(rig: Any, action: Any) -> dict[tuple[str, str, int], Any]:
    """Empty unless the action keys several of this rig's bones, and was not made for another skeleton."""
    if action.is_property_set("animgraph") and action.animgraph.skeleton:
        return {}
    curves = {
        (*found, curve.array_index): curve
        for curve in versions.all_fcurves(action)
        if (found := split_bone(curve.data_path)) and found[1] in TRANSFORMS and not curve.is_empty
    }
    keyed = {bone for bone, _, _ in curves}
    return curves if len(keyed) > 3 and keyed.issubset(rig.pose.bones.keys()) else {}


def _channels(bone: Any, curves: dict[tuple[str, str, int], Any], frames: list[float]) -> Floats:
    def sampled(name: str, rest: Iterable[float]) -> Floats:
        found = ((curves.get((bone.name, name, index)), value) for index, value in enumerate(rest))
        return np.array([[curve.evaluate(f) if curve else value for f in frames] for curve, value in found]).T

    mode = "QUATERNION" if (bone.name, "rotation_quaternion", 0) in curves else bone.rotation_mode
    rotation = rotations.from_channels(sampled(rotation_property(mode), rotations.rest_channels(mode)), mode)
    return np.hstack((sampled("location", (0.0, 0.0, 0.0)), unit(rotation)))


def _pack(values: Floats) -> str:
    return base64.b64encode(values.astype("<f4").tobytes()).decode()


def _unpack(text: str) -> Floats:
    return np.frombuffer(base64.b64decode(text), "<f4").astype(np.float64)
