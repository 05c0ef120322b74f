"""The objects of a collection, as particles and feet meet them."""

import zlib
from functools import lru_cache, partial
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix, Vector
from mathutils.bvhtree import BVHTree

from ...runtime import Transform, Vec
from ...runtime.arrays import Floats
from ...runtime.probes import Prop
from . import animation, placement, takeover
from .members import objects_in

#: Modifiers whose result changes with the frame, or with the pose of something else.
_MOVING = {"ARMATURE", "BUILD", "CLOTH", "EXPLODE", "HOOK", "MESH_CACHE", "MESH_SEQUENCE_CACHE"}
_MOVING |= {"MESH_DEFORM", "OCEAN", "SOFT_BODY", "SURFACE_DEFORM", "WAVE"}


def props_in(collection: Any, rig: Any) -> list[Prop]:
    meshes = sorted(
        (obj for obj in objects_in(collection, rig) if obj.type == "MESH"), key=lambda o: o.name_full
    )
    return [_prop(obj, rig) if _is_rigid(obj) else _left_out(obj, rig) for obj in meshes]


def _is_rigid(obj: Any) -> bool:
    """Otherwise its surface would be that of whichever frame it was read on."""
    shapes, modifiers = obj.data.shape_keys, [each for each in obj.modifiers if each.show_viewport]
    if obj.find_armature() or any(each.type in _MOVING for each in modifiers):
        return False
    paths = [path for path, _ in animation.keyed(obj) | animation.indirect(obj)]
    is_morphed = shapes and (
        animation.keyed(shapes) or animation.indirect(shapes) or takeover.is_taken(shapes)
    )
    return not (is_morphed or any(path.startswith("modifiers[") for path in paths))


def _left_out(obj: Any, rig: Any) -> Prop:
    return Prop(obj.name_full, is_own=rig in (obj.find_armature(), *placement.lineage(obj)))


def _prop(obj: Any, rig: Any) -> Prop:
    bone = (
        obj.parent_bone
        if obj.parent == rig and obj.parent_type == "BONE" and obj.parent_bone in rig.data.bones
        else ""
    )
    start = [rig.animgraph.start_frame]
    if bone:
        offset = (
            Matrix.Translation((0.0, rig.data.bones[bone].length, 0.0))
            @ obj.matrix_parent_inverse
            @ obj.matrix_basis
        )
        scale = offset.to_scale()
    else:
        offset = Matrix()
        rig_place, place = (Matrix(placement.world(each, start)[0].tolist()) for each in (rig, obj))
        scale = (rig_place.inverted_safe() @ place).to_scale()
    points, triangles = _surface(obj)
    # The tree holds the mesh with its uneven scale, so that what is left is the same in every direction.
    stretch = np.abs(scale) / (abs(scale[1]) or 1.0)
    half = (np.ptp(points, axis=0) if len(points) else np.zeros(3)) * np.abs(scale) / 2
    shape, size = _shape(obj, *half.tolist())
    data = (points * stretch).astype(np.float32).tobytes(), triangles.tobytes()
    placed = Transform.from_rows(offset) @ Transform.of(scale=(1 / np.maximum(stretch, 1e-9)).tolist())
    is_own, version = rig in placement.lineage(obj), zlib.crc32(b"".join(data))
    nearest, cast = (partial(ask, data) if len(triangles) else None for ask in (_nearest, _cast))
    return Prop(obj.name_full, bone, is_own, placed, shape, size, version, nearest, cast)


def _surface(obj: Any) -> tuple[Floats, Any]:
    """With its modifiers and shape keys, as far as Blender has evaluated them."""
    layer, is_altered = bpy.context.view_layer, obj.modifiers or obj.data.shape_keys
    mesh = obj.evaluated_get(layer.depsgraph).data if is_altered and layer and layer.depsgraph else obj.data
    points, triangles = (
        np.empty(len(mesh.vertices) * 3, np.float32),
        np.empty(len(mesh.loop_triangles) * 3, np.int32),
    )
    mesh.vertices.foreach_get("co", points)
    mesh.loop_triangles.foreach_get("vertices", triangles)
    return points.reshape(-1, 3).astype(np.float64), triangles


def _shape(obj: Any, x: float, y: float, z: float) -> tuple[str, tuple[float, ...]]:
    """As Blender sizes a rigid body, from half the object's dimensions."""
    shapes = {
        "SPHERE": ("sphere", (max(x, y, z),)),
        "CAPSULE": ("capsule", (max(x, y), max(2 * (z - max(x, y)), 0.0))),
        "BOX": ("box", (x, y, z)),
    }
    return shapes.get(obj.rigid_body.collision_shape if obj.rigid_body else "", ("", ()))


@lru_cache(maxsize=256)
def _tree(data: tuple[bytes, bytes]) -> BVHTree:
    points, triangles = (
        np.frombuffer(part, kind).reshape(-1, 3).tolist() for part, kind in zip(data, "fi", strict=True)
    )
    return BVHTree.FromPolygons(points, triangles, all_triangles=True)


def _nearest(data: tuple[bytes, bytes], point: Vec, distance: float) -> tuple[Vec, Vec] | None:
    return _hit(*_tree(data).find_nearest(Vector(point), distance)[:2])


def _cast(data: tuple[bytes, bytes], point: Vec, direction: Vec) -> tuple[Vec, Vec] | None:
    return _hit(*_tree(data).ray_cast(Vector(point), Vector(direction))[:2])


def _hit(place: Any, normal: Any) -> tuple[Vec, Vec] | None:
    return None if place is None or normal is None else (Vec(*place[:]), Vec(*normal[:]))
