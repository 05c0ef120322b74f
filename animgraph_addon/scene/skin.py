"""Reading the rig's own meshes as a collider for its chains, without the parts that any chain moves.

A mesh that follows its bones alone is skinned by the runtime. Any other is recorded from Blender.
"""

import zlib
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from ...runtime.maths.arrays import Floats
from ...runtime.names import spelled
from ...runtime.nodes.dynamics.bone_dynamics import BoneDynamics
from ...runtime.rig.scene_query import CollisionObject, Skin
from ..storage.targets import find_collection, objects_in
from . import placement
from .collision_objects import CHANGING_FACES, evaluated_mesh, has_changing_faces, with_recorded_surface
from .deformation import has_animated_shape, modifiers_of, moves
from .mesh_arrays import Faces, faces_of
from .rest_mesh import RestMesh, active_keys, bones_of_groups, carrying_bone, influences_of, rest_mesh
from .simplification import FEW_VERTICES, Simplified, is_plain_mirror, simplified, simplified_at_rest
from .skin_meshes import rendered_meshes
from .vertex_weights import weights_of

#: Modifiers that leave the surface about where the bones put it.
_SLIGHT = {
    "SUBSURF",
    "MULTIRES",
    "CORRECTIVE_SMOOTH",
    "BEVEL",
    "EDGE_SPLIT",
    "TRIANGULATE",
    "WELD",
    "COLLISION",
}
_SLIGHT |= {"DATA_TRANSFER", "NORMAL_EDIT", "WEIGHTED_NORMAL", "UV_PROJECT", "UV_WARP", "PARTICLE_SYSTEM"}
#: Blender's own node groups for smooth shading.
_SHADING = ("Smooth by Angle", "Auto Smooth")


def own_meshes(rig: Any, scene: Any, collection: str) -> list[Any]:
    """Those of a collection that the rig deforms. Without a name, all of the character that is rendered."""
    if collection:
        found = find_collection(collection, rig)
        objects = [obj for obj in objects_in(found, rig) if obj.find_armature() == rig] if found else []
    else:
        rendered = rendered_meshes(rig, scene)
        objects = [obj for obj in rendered if obj.find_armature() == rig or carrying_bone(obj, rig)]
    return sorted((obj for obj in objects if obj.type == "MESH"), key=lambda obj: obj.name_full)


def skin_of(obj: Any, rig: Any) -> CollisionObject | None:
    """None if the chains move all of it."""
    collider = CollisionObject(obj.name_full, is_own=True)
    if has_changing_faces(obj):
        return replace(collider, caveat=CHANGING_FACES)
    mesh, simulated = rest_mesh(obj, rig), _simulated_bones(rig)
    if not (skin := _skin(mesh, simulated)):
        return None
    version = zlib.crc32(b"".join((*mesh[:3], repr((mesh.bones, sorted(simulated))).encode())))
    collider = replace(collider, version=version, skin=skin)
    return collider if _follows_bones(obj, rig) else _recorded(collider, skin, obj, rig, simulated)


def _simulated_bones(rig: Any) -> frozenset[str]:
    """All that the graph's chains move, with the bones beneath them."""
    bones, nodes = rig.data.bones, rig.animgraph.graph.definition().nodes
    settings = [node.settings for node in nodes if node.type is BoneDynamics]
    roots = (root["root_bone"] for each in settings for root in (each, *each["additional_root_bones"]))
    names = bones.keys()
    spelt = {spelled(root, names) for root in roots}
    found: set[str] = set()
    # Blender lists parents first.
    for bone in bones:
        if bone.name in spelt or (bone.parent and bone.parent.name in found):
            found.add(bone.name)
    return frozenset(found)


def _follows_bones(obj: Any, rig: Any) -> bool:
    """Whether the rig's bones alone give its shape."""
    others = [each for each in modifiers_of(obj) if not _is_slight(each)]
    while others and is_plain_mirror(others[0]):
        del others[0]
    if others and others[0].type == "ARMATURE" and (skinning := others[0]).object == rig:
        is_plain = skinning.use_vertex_groups and not (skinning.use_bone_envelopes or skinning.vertex_group)
        others = others[is_plain:]
    keys = obj.data.shape_keys
    has_odd_keys = keys and (not keys.use_relative or any(each.vertex_group for each in active_keys(obj)))
    below = rig if rig in placement.lineage(obj) else None
    is_carried = carrying_bone(obj, rig) or not moves(obj, below)
    return bool(is_carried and (below or not moves(rig))) and not (
        others or has_odd_keys or has_animated_shape(obj)
    )


def _is_slight(modifier: Any) -> bool:
    group = modifier.node_group if modifier.type == "NODES" else None
    return modifier.type in _SLIGHT or bool(group and group.name.startswith(_SHADING))


def _share_of(simulated: frozenset[str], bones: tuple[str, ...], groups: Any, shares: Floats) -> Floats:
    return (np.array([name in simulated for name in (*bones, "")])[groups] * shares).sum(axis=1)


@lru_cache(maxsize=32)
def _skin(mesh: RestMesh, simulated: frozenset[str]) -> Skin | None:
    points, triangles = (
        np.frombuffer(mesh.points).reshape(-1, 3),
        np.frombuffer(mesh.triangles, "i").reshape(-1, 3),
    )
    groups, shares = influences_of(mesh.weights, mesh.bones, len(points))
    triangles = triangles[(_share_of(simulated, mesh.bones, groups, shares)[triangles] <= 0.5).all(axis=1)]
    if not len(triangles):
        return None
    remaining, faces, _ = Simplified.of(triangles)
    kept = np.frombuffer(remaining, "i")
    if len(kept) > FEW_VERTICES:
        fewer, faces, _ = simplified_at_rest(points[kept].tobytes(), faces, len(kept))
        kept = kept[np.frombuffer(fewer, "i")] if fewer else kept
    used, influences = np.unique(groups[kept], return_inverse=True)
    bones = tuple((*mesh.bones, "")[group] for group in used)
    return Skin(points[kept], faces.fans(), bones, influences.reshape(len(kept), -1), shares[kept])


def _recorded(
    collider: CollisionObject, rest: Skin, obj: Any, rig: Any, simulated: frozenset[str]
) -> CollisionObject | None:
    mesh, bones = evaluated_mesh(obj), bones_of_groups(obj, rig)
    count, reach = len(mesh.vertices), sum(map(_smoothed_edges, modifiers_of(obj)))
    surface, main = _unswung(faces_of(mesh), count, weights_of(obj.data, mesh), bones, simulated, reach)
    if not surface.kept:
        return None
    if len(kept := np.frombuffer(surface.kept, "i")) > FEW_VERTICES:
        fewer = simplified(obj, Faces.of_triangles(kept[surface.faces.fans()]), count)
        surface = fewer if fewer.kept else surface
    skin = rest._replace(bones=(*rest.bones, *bones, carrying_bone(obj, rig)))
    main_bones = main[np.frombuffer(surface.kept, "i")] + len(rest.bones)
    return with_recorded_surface(replace(collider, skin=skin, main_bones=main_bones), surface, count)


def _smoothed_edges(modifier: Any) -> int:
    """Over how many edges it carries a bone's motion to vertices that have no weight on that."""
    is_subdividing = modifier.type in ("SUBSURF", "MULTIRES")
    return int(2**modifier.levels if is_subdividing else getattr(modifier, "iterations", 0))


@lru_cache(maxsize=16)
def _unswung(
    faces: Faces, count: int, weights: bytes, bones: tuple[str, ...], simulated: frozenset[str], reach: int
) -> tuple[Simplified, Any]:
    """The triangles that are over `reach` edges from any chain's weights, and each vertex's main group."""
    groups, shares = influences_of(weights, bones, count)
    is_swung, (corners, face, _) = _share_of(simulated, bones, groups, shares) > 0, faces.arrays()
    for _ in range(reach if is_swung.any() else 0):
        is_swung[corners[np.bincount(face, is_swung[corners])[face] > 0]] = True
    triangles = faces.fans()
    return Simplified.of(triangles[~is_swung[triangles].any(axis=1)]), groups[:, 0]
