"""Reading a collection's meshes as colliders for dynamics and as ground for feet."""

import zlib
from collections.abc import Callable
from dataclasses import replace
from functools import cache, lru_cache, partial
from itertools import pairwise
from typing import Any

import bmesh
import bpy
import numpy as np
from mathutils import Matrix, Vector
from mathutils.bvhtree import BVHTree

from ...runtime import Transform, Vec
from ...runtime.maths.arrays import Floats
from ...runtime.rig.scene_query import CollisionObject, SceneQuery
from ..storage.targets import objects_in
from . import placement
from .deformation import changes_shape, modifiers_of
from .mesh_arrays import Faces, faces_of, triangles_of, vertex_normals, vertices
from .simplification import FEW_VERTICES, MOST_VERTICES, Simplified, simplified

NO_FACES, CHANGING_FACES = "has no faces", "has other faces on each frame"
#: The bytes of a mesh's vertices, of the vertex at each corner, and of the first corner of each face.
_Data = tuple[bytes, bytes, bytes]


def collision_objects_in(collection: Any, rig: Any) -> list[CollisionObject]:
    meshes = sorted(
        (obj for obj in objects_in(collection, rig) if obj.type == "MESH"), key=lambda o: o.name_full
    )
    return [_collision_object(obj, rig) for obj in meshes]


def as_shown(collider: CollisionObject, obj: Any, depsgraph: Any) -> CollisionObject:
    """A mesh that changes shape, as it is on the frame that is shown."""
    mesh = obj.evaluated_get(depsgraph).data
    return _shaped(collider, faces_of(mesh), vertices(mesh))


def mesh_in_wind(obj: Any, rig: Any, is_every_point: bool = False) -> CollisionObject:
    """A mesh that wind blows from or is absorbed by. Its own transform places it, also if it is on a bone."""
    collider = _placed(obj, rig, "")
    return _with_surface(collider, obj, is_every_point)


def _collision_object(obj: Any, rig: Any) -> CollisionObject:
    is_on_bone = obj.parent == rig and obj.parent_type == "BONE" and obj.parent_bone in rig.data.bones
    collider = _placed(obj, rig, obj.parent_bone if is_on_bone else "")
    if obj.find_armature() == rig and changes_shape(obj) and obj.data.polygons:
        return replace(collider, caveat="is skinned to the rig itself")
    return _with_surface(collider, obj)


def _placed(obj: Any, rig: Any, bone: str) -> CollisionObject:
    """With its rigid body's shape, but not yet with its mesh."""
    start = [rig.animgraph.start_frame]
    if bone:
        to_tail = Matrix.Translation((0.0, rig.data.bones[bone].length, 0.0))
        offset = to_tail @ obj.matrix_parent_inverse @ obj.matrix_basis
        scale = offset.to_scale()
    else:
        offset = Matrix()
        rig_world, world = (Matrix(placement.world(each, start)[0].tolist()) for each in (rig, obj))
        scale = (rig_world.inverted_safe() @ world).to_scale()
    # The BVH tree holds the mesh with its uneven scale, so that what is left is the same in every direction.
    stretch = np.abs(scale) / (abs(scale[1]) or 1.0)
    transform = Transform.from_rows(offset) @ Transform.of(scale=(1 / np.maximum(stretch, 1e-9)).tolist())
    # A rigid body keeps the size that it has without deformation.
    points = vertices(obj.data if changes_shape(obj) else evaluated_mesh(obj))
    half = (np.ptp(points, axis=0) if len(points) else np.zeros(3)) * np.abs(scale) / 2
    is_own = rig in (obj.find_armature(), *placement.lineage(obj))
    form = _shape(obj, *half.tolist())
    collider = CollisionObject(obj.name_full, bone, is_own, transform, *form, stretch=Vec(*stretch.tolist()))
    if obj.rigid_body and not collider.shape and len(points):
        collider = _with_hull(collider, obj.rigid_body.collision_shape, points)
    return collider


def _with_surface(collider: CollisionObject, obj: Any, is_every_point: bool = False) -> CollisionObject:
    """For `is_every_point`, each vertex counts, and the mesh needs no faces."""
    if has_changing_faces(obj):
        return replace(collider, caveat=CHANGING_FACES)
    if not ((mesh := evaluated_mesh(obj)).polygons or is_every_point):
        return replace(collider, caveat=NO_FACES)
    faces, count = faces_of(mesh), len(mesh.vertices)
    if not changes_shape(obj):
        return _shaped(collider, faces, vertices(mesh))
    if is_every_point and count > MOST_VERTICES:
        caveat = f"changes shape and has over {MOST_VERTICES:,} vertices, so use a coarser copy"
        return replace(collider, caveat=caveat)
    surface = Simplified(b"", faces) if is_every_point else simplified(obj, faces, count)
    collider = with_recorded_surface(collider, surface, count)
    if not surface.kept and faces == faces_of(obj.data):
        # Fans do not fit a concave face. The evaluated mesh's own triangles would depend on the frame.
        return replace(collider, triangles=triangles_of(obj.data))
    return collider


def with_recorded_surface(collider: CollisionObject, surface: Simplified, count: int) -> CollisionObject:
    """For an evaluated mesh of `count` vertices."""
    kept, faces, is_partial = surface
    recorded = len(np.frombuffer(kept, "i")) or count
    query = SceneQuery("surface", collider.name, "", (0.0,) * (3 * recorded), vertex_count=count, kept=kept)
    shaped = partial(_shaped, collider, faces, tree=_tree if recorded <= FEW_VERTICES else _large_tree)
    caveat = "changes shape and has more loose pieces than can be recorded" if is_partial else ""
    version = zlib.crc32(b"".join(faces), collider.version)
    return replace(
        collider, version=version, query=query, shaped=shaped, triangles=faces.fans(), caveat=caveat
    )


def has_changing_faces(obj: Any) -> bool:
    return any(each.type in ("BUILD", "FLUID") for each in modifiers_of(obj))


def _shaped(collider: CollisionObject, faces: Faces, points: Floats, tree: Any = None) -> CollisionObject:
    data = (points * collider.stretch).astype(np.float32).tobytes(), *faces
    built = partial(tree or _tree, data)
    nearest, cast = partial(_nearest, built), partial(_cast, built)
    normals = cache(lambda: (points, vertex_normals(points, faces)))
    return replace(
        collider, version=zlib.crc32(b"".join(data)), nearest=nearest, cast=cast, every_point=normals
    )


def evaluated_mesh(obj: Any) -> Any:
    """The object's mesh with its modifiers and shape keys, as far as Blender has evaluated them."""
    layer, is_altered = bpy.context.view_layer, obj.modifiers or obj.data.shape_keys
    return obj.evaluated_get(layer.depsgraph).data if is_altered and layer and layer.depsgraph else obj.data


def _with_hull(collider: CollisionObject, shape: str, points: Floats) -> CollisionObject:
    """Add a convex hull, for a rigid body whose collision shape is a hull, a cylinder or a cone."""
    half = np.ptp(points, axis=0) / 2 * collider.stretch
    angles = np.linspace(0, 2 * np.pi, 48, endpoint=False)
    ring = np.column_stack((np.cos(angles), np.sin(angles), 0 * angles)) * max(half[:2]) - (0, 0, half[2])
    corners = {
        "CONVEX_HULL": points * collider.stretch,
        "CYLINDER": np.vstack((ring, ring * (1, 1, -1))),
        "CONE": np.vstack((ring, (0, 0, half[2]))),
    }.get(shape)
    hull = None if corners is None else partial(_nearest_on_hull, corners.astype(np.float32).tobytes())
    return replace(collider, body=shape, hull=hull)


@lru_cache(maxsize=64)
def _hull(corners: bytes) -> BVHTree:
    mesh = bmesh.new()
    points: Any = [mesh.verts.new(point) for point in np.frombuffer(corners, "f").reshape(-1, 3).tolist()]
    bmesh.ops.convex_hull(mesh, input=points)
    mesh.normal_update()
    tree = BVHTree.FromBMesh(mesh)
    mesh.free()
    return tree


def _nearest_on_hull(corners: bytes, point: Vec, distance: float) -> tuple[Vec, Vec] | None:
    return _hit(*_hull(corners).find_nearest(Vector(point), distance)[:2])


def _shape(obj: Any, x: float, y: float, z: float) -> tuple[str, tuple[float, ...]]:
    """A rigid body's shape and size, as Blender derives them from half the object's dimensions."""
    shapes = {
        "SPHERE": ("sphere", (max(x, y, z),)),
        "CAPSULE": ("capsule", (max(x, y), max(2 * (z - max(x, y)), 0.0))),
        "BOX": ("box", (x, y, z)),
    }
    return shapes.get(obj.rigid_body.collision_shape if obj.rigid_body else "", ("", ()))


def _build_tree(data: _Data) -> BVHTree:
    points, corners, starts = (np.frombuffer(part, kind) for part, kind in zip(data, "fii", strict=True))
    listed = corners.tolist()
    faces = [listed[start:end] for start, end in pairwise((*starts.tolist(), len(listed)))]
    return BVHTree.FromPolygons(points.reshape(-1, 3).tolist(), faces)


_tree = lru_cache(maxsize=256)(_build_tree)
#: A dense mesh that changes shape needs a new tree on each step, and would soon fill the memory.
_large_tree = lru_cache(maxsize=16)(_build_tree)


def _nearest(tree: Callable[[], BVHTree], point: Vec, distance: float) -> tuple[Vec, Vec] | None:
    return _hit(*tree().find_nearest(Vector(point), distance)[:2])


def _cast(tree: Callable[[], BVHTree], point: Vec, direction: Vec) -> tuple[Vec, Vec] | None:
    return _hit(*tree().ray_cast(Vector(point), Vector(direction))[:2])


def _hit(location: Any, normal: Any) -> tuple[Vec, Vec] | None:
    return None if location is None or normal is None else (Vec(*location[:]), Vec(*normal[:]))
