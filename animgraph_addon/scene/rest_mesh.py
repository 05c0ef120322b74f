"""A mesh of the rig as it is at rest, in armature space, with the bones that its vertices follow."""

from typing import Any, NamedTuple

import bpy
import numpy as np

from ...runtime.maths.arrays import Floats
from ..data.arrays import read_array
from . import placement
from .deformation import has_animated_shape, modifiers_of
from .mesh_arrays import triangles_of, vertices
from .simplification import is_plain_mirror, mirrored
from .vertex_weights import weights_of

#: The most bones that a vertex follows.
_MOST_INFLUENCES = 8


class RestMesh(NamedTuple):
    """In bytes, so that it can be the key of a cache."""

    points: bytes
    triangles: bytes
    #: As `read_weights` gives them, with the name of each group's bone, or '' if it has none.
    weights: bytes
    bones: tuple[str, ...]


def carrying_bone(obj: Any, rig: Any) -> str:
    is_on_bone = obj.parent == rig and obj.parent_type == "BONE" and obj.parent_bone in rig.data.bones
    return obj.parent_bone if is_on_bone and not obj.find_armature() else ""


def active_keys(obj: Any) -> list[Any]:
    keys = obj.data.shape_keys
    return [each for each in keys.key_blocks[1:] if each.value and not each.mute] if keys else []


def rest_mesh(obj: Any, rig: Any) -> RestMesh:
    """In armature space, with the shape keys that are not animated, and mirrored."""
    points, triangles = vertices(obj.data), triangles_of(obj.data)
    for key in () if has_animated_shape(obj) else active_keys(obj):
        shape, basis = (read_array(each.data, "co", 3).reshape(-1, 3) for each in (key, key.relative_key))
        points = points + (shape - basis) * key.value
    groups = obj.vertex_groups.keys()
    if bone := carrying_bone(obj, rig):
        rest, groups = rig.data.bones[bone], [bone]
        to_tail = np.array(rest.matrix_local) + np.outer(
            (*(rest.tail_local - rest.head_local), 0), (0, 0, 0, 1)
        )
        into = (
            to_tail
            @ np.array(obj.matrix_parent_inverse)
            @ placement.basis(obj, [rig.animgraph.start_frame])[0]
        )
        weights = np.column_stack((np.arange(len(points)), np.zeros(len(points)), np.ones(len(points))))
    else:
        into, weights = _into_armature(obj, rig), np.frombuffer(weights_of(obj.data), "f").reshape(-1, 3)
    for modifier in filter(is_plain_mirror, modifiers_of(obj)):
        flips = modifier.use_mirror_vertex_groups and not bone
        flipped = (bpy.utils.flip_name(name) if flips else name for name in groups)
        others = np.array(
            [groups.index(name) if name in groups else at for at, name in enumerate(flipped)] or [0]
        )
        for axis in np.flatnonzero(modifier.use_axis):
            count, (points, images) = len(points), mirrored(points, modifier, axis)
            vertex, group = (
                images[weights[:, 0].astype(int)],
                others.take(weights[:, 1].astype(int), mode="clip"),
            )
            added = np.column_stack((vertex, group, weights[:, 2]))[vertex >= count]
            triangles, weights = (
                np.vstack((triangles, images[triangles[:, ::-1]])),
                np.vstack((weights, added)),
            )
    triangles = triangles if np.linalg.det(into) > 0 else triangles[:, ::-1]
    points = points @ into[:3, :3].T + into[:3, 3]
    bones = tuple(groups) if bone else bones_of_groups(obj, rig)
    return RestMesh(points.tobytes(), triangles.astype("i").tobytes(), weights.astype("f").tobytes(), bones)


def _into_armature(obj: Any, rig: Any) -> Floats:
    start = [rig.animgraph.start_frame]
    if rig in placement.lineage(obj):
        return placement.world(obj, start, rig)[0]
    return np.linalg.pinv(placement.world(rig, start)[0]) @ placement.world(obj, start)[0]


def bones_of_groups(obj: Any, rig: Any) -> tuple[str, ...]:
    deforming = {bone.name for bone in rig.data.bones if bone.use_deform}
    return tuple(group.name if group.name in deforming else "" for group in obj.vertex_groups)


def influences_of(weights: bytes, bones: tuple[str, ...], count: int) -> tuple[Any, Floats]:
    """(vertex, influence): groups and weights that add up to 1. One group more stands for the armature."""
    rows = np.frombuffer(weights, "f").reshape(-1, 3).astype(float)
    rows = rows[(rows[:, 2] > 0) & np.isin(rows[:, 1], [at for at, name in enumerate(bones) if name])]
    rows = rows[np.lexsort((-rows[:, 2], rows[:, 0]))]
    vertex = rows[:, 0].astype(int)
    rank = np.arange(len(rows)) - np.searchsorted(vertex, vertex)
    shape = count, min(rank.max(initial=0) + 1, _MOST_INFLUENCES)
    groups, shares, fits = np.full(shape, len(bones)), np.zeros(shape), rank < shape[1]
    groups[vertex[fits], rank[fits]], shares[vertex[fits], rank[fits]] = rows[fits, 1], rows[fits, 2]
    shares[:, 0] += shares[:, 0] == 0
    return groups, shares / shares.sum(axis=1, keepdims=True)
