"""Samples of a rig's skin and motion, from which its body is recognised and its soles are measured.

They are stored with the armature, so that editing a mesh or a clip does not change how the rig is understood.
"""

import base64
import json
import zlib
from collections.abc import Iterable, Sequence
from itertools import islice, product
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ...runtime.animation.clip import TRANSFORMS, rotation_property
from ...runtime.maths import rotations
from ...runtime.maths.arrays import Floats, unit
from ...runtime.rig.sides import other_side
from ...runtime.rig.skeleton import RigSamples
from .. import versions
from ..data.hierarchy import is_copy
from ..data.paths import split_bone
from .backup_record import is_taken

_MOST_VERTICES, _MOST_WEIGHTED, _MOST_ACTIONS, _POSES = 600, 20_000, 6, 36
_FEWEST_BONES, _FEWEST_KEYED = 5, 4
#: A hull has the outermost vertex in each of these directions.
_DIRECTIONS = np.array([each for each in product(range(-2, 3), repeat=3) if 2 in map(abs, each)], float)
#: The latest samples that were taken without being stored, as panels may not write to the file.
_UNSTORED: dict[tuple[int, ...], dict[str, Any]] = {}


def read(data: Any, rig: Any = None) -> RigSamples:
    """A rig that plays no graph yet gets the samples that attaching one would store."""
    stored, names = _stored(data), data.bones.keys()
    if not (stored["skin"] and stored["poses"]) and _is_editable(data):
        rig = rig or _object_of(data)
        if rig and not is_taken(rig) and len(getattr(rig.pose, "bones", ())) == len(names) > 0:
            key = data.session_uid, stored["rest"], len(bpy.data.actions), len(bpy.data.objects)
            if key not in _UNSTORED:
                if len(_UNSTORED) > 8:
                    _UNSTORED.clear()
                _UNSTORED[key] = _completed(stored, rig, None)
            stored = _UNSTORED[key]
    poses = _unpack(stored["poses"]).reshape(-1, len(names) or 1, 7)
    return RigSamples(
        _unpack(stored["skin"]).reshape(-1, 3),
        frozenset(names[index] for index in stored["deforming"]),
        dict(zip(names, poses.swapaxes(0, 1), strict=True)) if len(poses) else {},
        {names[index]: _unpack(hull).reshape(-1, 3) for index, hull in stored.get("hulls", ())},
    )


def update(rig: Any, actions: Iterable[Any] | None = None) -> None:
    """Store the samples that the rig lacks. By default, the poses come from the actions that fit it."""
    # A crowd's copy has those of its original, and must not search the whole crowd for more.
    if rig.type == "ARMATURE" and not is_copy(rig) and _is_editable(data := rig.data):
        text = json.dumps(_completed(_stored(data), rig, actions))
        if text != data.animgraph.samples:
            data.animgraph.samples = text


def posed_roots(rig: Any) -> list[Any]:
    """The pose bones without a parent that are moved from their rest position."""
    roots = (bone for bone in rig.pose.bones if not bone.parent)
    return [bone for bone in roots if bone.location.length > 1e-6]


def _object_of(data: Any) -> Any:
    """The skeleton that clips remember has none."""
    is_source = data.is_property_set("animgraph") and data.animgraph.rotation_modes
    return None if is_source else next((obj for obj in bpy.data.objects if obj.data == data), None)


def _is_editable(data: Any) -> bool:
    return not (data.library or data.override_library or data.is_editmode)


def _stored(data: Any) -> dict[str, Any]:
    """Empty if the bones have been edited since the samples were taken."""
    stored = json.loads((data.is_property_set("animgraph") and data.animgraph.samples) or "{}")
    digest = _rest_digest(data)
    return (
        stored if stored.get("rest") == digest else {"rest": digest, "skin": "", "deforming": [], "poses": ""}
    )


def _completed(stored: dict[str, Any], rig: Any, actions: Iterable[Any] | None) -> dict[str, Any]:
    if not stored["skin"] and bpy.data.meshes:
        weights = {obj: _weights(rig, obj) for obj in bpy.data.objects if obj.type == "MESH"}
        meshes = [obj for obj in weights if weights[obj]]
        moving = set().union(*weights.values())
        # A rig that only holds a prop or two has no skin to judge it by.
        if len(moving) >= _FEWEST_BONES or any(mesh.find_armature() == rig for mesh in meshes):
            stored["skin"] = _pack(_vertices(rig, meshes))
            stored["deforming"] = [index for index, bone in enumerate(rig.data.bones) if bone.name in moving]
            stored["hulls"] = _hulls(rig, {mesh: weights[mesh] for mesh in meshes})
    # The keys of a rig with constraints do not tell its poses.
    if not stored["poses"] and (actions or not any(bone.constraints for bone in rig.pose.bones)):
        stored["poses"] = _pack(_poses(rig, bpy.data.actions if actions is None else actions))
    return stored


def _rest_digest(data: Any) -> int:
    heads = np.empty(3 * len(data.bones), np.float32)
    data.bones.foreach_get("head_local", heads)
    return zlib.crc32(heads.tobytes())


def _vertices(rig: Any, meshes: Sequence[Any]) -> Floats:
    """In armature space, evenly spread over the meshes' vertices, with the outermost along each axis."""
    found = [np.empty((0, 3)), *(_at_rest(rig, mesh) for mesh in meshes)]
    if not len(skin := np.concatenate(found)):
        return skin
    spread = skin[:: len(skin) // _MOST_VERTICES + 1]
    return np.concatenate((spread, skin[skin.argmin(axis=0)], skin[skin.argmax(axis=0)]))


def _at_rest(rig: Any, mesh: Any) -> Floats:
    """A mesh's vertices in armature space."""
    points = np.empty((len(mesh.data.vertices), 3), np.float32)
    mesh.data.vertices.foreach_get("co", points.ravel())
    return _placed(rig, mesh, points)


def _placed(rig: Any, mesh: Any, points: Any) -> Floats:
    into = np.array(_world_matrix(rig).inverted_safe() @ _world_matrix(mesh))
    placed: Floats = points @ into[:3, :3].T + into[:3, 3]
    return placed


def _hulls(rig: Any, weights: dict[Any, dict[str, Floats]]) -> list[tuple[int, str]]:
    """With the index of each bone that has one."""
    hulls = []
    for index, name in enumerate(rig.data.bones.keys()):
        parts = [_placed(rig, mesh, own[name]) for mesh, own in weights.items() if len(own.get(name, ()))]
        if parts:
            points = np.concatenate(parts)
            hulls.append((index, _pack(points[np.unique((points @ _DIRECTIONS.T).argmax(axis=0))])))
    return hulls


def _weights(rig: Any, mesh: Any) -> dict[str, Floats]:
    """The bones that move a mesh, each with the vertices that it moves most, in the mesh's own space.

    That is by its weights, since a glTF file gives every bone a vertex group. Or it hangs from one bone.
    """
    vertices, top = mesh.data.vertices, mesh
    while top.parent and top.parent != rig:
        top = top.parent
    is_skinned = mesh.find_armature() == rig
    if not (is_skinned or (top.parent and top.parent_type == "BONE")):
        return {}
    points = np.empty((len(vertices), 3), np.float32)
    vertices.foreach_get("co", points.ravel())
    if not is_skinned:
        return {top.parent_bone: points.astype(float)}
    deforming = {bone.name for bone in rig.data.bones if bone.use_deform}
    names = {group.index: group.name for group in mesh.vertex_groups if group.name in deforming}
    owned: dict[int, list[int]] = {}
    for index in range(0, len(vertices), len(vertices) // _MOST_WEIGHTED + 1):
        shares = [(weight, each.group) for each in vertices[index].groups if (weight := each.weight) > 0]
        if shares := [share for share in shares if share[1] in names]:
            for _, group in shares:
                owned.setdefault(group, [])
            owned[max(shares)[1]].append(index)
    found = {names[group]: points[indices].astype(float) for group, indices in owned.items()}
    if any(modifier.type == "MIRROR" for modifier in mesh.modifiers):
        for name, own in list(found.items()):
            if (other := other_side(name)) in deforming:
                found[other] = np.concatenate((found.get(other, own[:0]), own * (-1, 1, 1)))
    return found


def _world_matrix(obj: Any) -> Any:
    """With the rig at rest. Blender's own is posed, and stale until the scene is evaluated."""
    if not obj.parent:
        return obj.matrix_basis
    above = _world_matrix(obj.parent)
    if obj.parent_type == "BONE" and (bone := getattr(obj.parent.data, "bones", {}).get(obj.parent_bone)):
        above = above @ bone.matrix_local @ Matrix.Translation((0, bone.length, 0))
    return above @ obj.matrix_parent_inverse @ obj.matrix_basis


def _poses(rig: Any, actions: Iterable[Any]) -> Floats:
    """(pose, bone, 7): each bone's location and quaternion, all through the first actions that fit.

    A root bone that none of them keys stays as it is posed, as a character may stand on the floor by that.
    """
    bones = [rig.pose.bones[name] for name in rig.data.bones.keys()]  # noqa: SIM118
    tried = (_bone_curves(rig, action) for action in (actions if len(bones) >= _FEWEST_KEYED else ()))
    fitting = list(islice(filter(None, tried), _MOST_ACTIONS))
    keyed = {name for curves in fitting for name, _, _ in curves}
    posed = [bone for bone in posed_roots(rig) if bone.name not in keyed]
    found = [np.empty((0, len(bones), 7))]
    if posed and not fitting:
        found.append(np.stack([_channels(bone, {}, [0.0], bone in posed) for bone in bones], axis=1))
    for curves in fitting:
        ranges = np.array([curve.range() for curve in curves.values()])
        # The first frame of a capture is often a T-pose.
        frames = np.linspace(ranges.min(), ranges.max(), _POSES // len(fitting) + 2)[1:-1].tolist()
        found.append(np.stack([_channels(bone, curves, frames, bone in posed) for bone in bones], axis=1))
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
    return curves if len(keyed) >= _FEWEST_KEYED and keyed.issubset(rig.pose.bones.keys()) else {}


def _channels(
    bone: Any, curves: dict[tuple[str, str, int], Any], frames: list[float], is_posed: bool
) -> Floats:
    def sampled(name: str, rest: Iterable[float]) -> Floats:
        unkeyed = getattr(bone, name) if is_posed else rest
        found = ((curves.get((bone.name, name, index)), value) for index, value in enumerate(unkeyed))
        return np.array([[curve.evaluate(f) if curve else value for f in frames] for curve, value in found]).T

    mode = "QUATERNION" if (bone.name, "rotation_quaternion", 0) in curves else bone.rotation_mode
    rotation = rotations.from_channels(sampled(rotation_property(mode), rotations.rest_channels(mode)), mode)
    return np.hstack((sampled("location", (0.0, 0.0, 0.0)), unit(rotation)))


def _pack(values: Floats) -> str:
    return base64.b64encode(values.astype("<f4").tobytes()).decode()


def _unpack(text: str) -> Floats:
    return np.frombuffer(base64.b64decode(text), "<f4").astype(np.float64)
