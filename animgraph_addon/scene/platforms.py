"""Which meshes of a collection move, in the world and against the rig's parent."""

from dataclasses import replace
from typing import Any

from ...runtime.animation.clip import TRANSFORMS
from ...runtime.rig.scene_query import CollisionObject
from ..data import animation
from ..storage.targets import find_object
from . import placement


def with_motion(meshes: list[CollisionObject], rig: Any) -> list[CollisionObject]:
    """Each with `is_animated`, `vehicle` and `is_platform` set."""
    objects = {mesh.name: find_object(mesh.name, rig) for mesh in meshes if not mesh.is_own}
    animated = {name: placement.lineage(obj) for name, obj in objects.items() if _moves(obj)}
    if not animated:
        return meshes
    shared = (up for up in placement.lineage(rig.parent) if any(up in each for each in animated.values()))
    vehicle = next(filter(_moves, shared), None)

    def marked(mesh: CollisionObject) -> CollisionObject:
        is_animated = mesh.name in animated
        if not vehicle:
            return replace(mesh, is_animated=is_animated, is_platform=is_animated)
        is_fixed = is_animated and vehicle in animated[mesh.name] and not _moves(objects[mesh.name], vehicle)
        return replace(mesh, is_animated=is_animated, vehicle=vehicle.name_full, is_platform=not is_fixed)

    return [mesh if mesh.is_own else marked(mesh) for mesh in meshes]


def _moves(obj: Any, below: Any = None) -> bool:
    """Whether it may, in the world or relative to an ancestor."""
    animated = (animation.keyed(each) | animation.indirect(each) for each in placement.lineage(obj, below))
    is_keyed = any(path.removeprefix("delta_") in TRANSFORMS for each in animated for path, _ in each)
    return is_keyed or not placement.is_plain(obj, below=below)
