"""The objects of a collection, as particles meet them, and the scene's wind and gravity."""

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
from . import placement

#: The metres by which a Wind field of strength 1 moves a particle in a step.
_WIND_STEP = 0.001


def props_in(collection: Any, rig: Any) -> list[Prop]:
    """Meshes that an armature deforms are left out."""
    meshes = (obj for obj in collection.all_objects if obj.type == "MESH" and not obj.find_armature())
    return [_prop(obj, rig) for obj in sorted(meshes, key=lambda obj: obj.name_full)]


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
    is_own, nearest = rig in placement.lineage(obj), partial(_nearest, data) if len(triangles) else None
    return Prop(obj.name, bone, is_own, placed, shape, size, zlib.crc32(b"".join(data)), nearest)


def _surface(obj: Any) -> tuple[Floats, Any]:
    """With its modifiers, as far as Blender has evaluated them."""
    layer = bpy.context.view_layer
    mesh = (
        obj.evaluated_get(layer.depsgraph).data if obj.modifiers and layer and layer.depsgraph else obj.data
    )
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
    place, normal, *_ = _tree(data).find_nearest(Vector(point), distance)
    return None if place is None or normal is None else (Vec(*place[:]), Vec(*normal[:]))


def winds(scene: Any) -> list[Any]:
    return [obj for obj in scene.objects if obj.field and obj.field.type == "WIND"]


def weather(scene: Any, fields: list[Any], frames: placement.Frames) -> Floats:
    """(frame, 6): the wind of all the fields together, which blows alike everywhere, and then gravity."""
    table = np.zeros((1 if frames is None else len(frames), 6))
    for obj in fields:
        ways = np.array([obj.matrix_world]) if obj.is_evaluated else placement.world(obj, frames)
        ways = ways[:, :3, 2] / (np.linalg.norm(ways[:, :3, 2], axis=1, keepdims=True) + 1e-30)
        table[:, :3] += ways * placement.numbers(obj, [("field.strength", 0)], frames) * _WIND_STEP
    table[:, 3:] = np.array(scene.gravity) * scene.use_gravity
    return table
