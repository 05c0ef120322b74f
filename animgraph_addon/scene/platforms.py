"""Which meshes of a collection move, in the world and against the rig's parent."""

from dataclasses import replace
from typing import Any

from ...runtime.rig.scene_query import CollisionObject
from ..storage.targets import find_object
from . import placement


def with_motion(meshes: list[CollisionObject], rig: Any) -> list[CollisionObject]:
    """Each with `is_animated`, `vehicle` and `is_platform` set."""
    objects = {mesh.name: find_object(mesh.name, rig) for mesh in meshes if not mesh.is_own}
    animated = {name: placement.lineage(obj) for name, obj in objects.items() if placement.may_move(obj)}
    if not animated:
        return meshes
    shared = (up for up in placement.lineage(rig.parent) if any(up in each for each in animated.values()))
    vehicle = next(filter(placement.may_move, shared), None)

    def marked(mesh: CollisionObject) -> CollisionObject:
        is_animated = mesh.name in animated
        if not vehicle:
            return replace(mesh, is_animated=is_animated, is_platform=is_animated)
        is_fixed = (
            is_animated
            and vehicle in animated[mesh.name]
            and not placement.may_move(objects[mesh.name], vehicle)
        )
        return replace(mesh, is_animated=is_animated, vehicle=vehicle.name_full, is_platform=not is_fixed)

    return [mesh if mesh.is_own else marked(mesh) for mesh in meshes]
