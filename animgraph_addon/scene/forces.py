"""Reading the scene's wind fields and gravity."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from ...runtime.maths.arrays import Floats
from ...runtime.nodes.dynamics.wind_fields import FALLOFFS, ON_MESH, SHAPES, SIDES
from ...runtime.rig.scene_query import CollisionObject
from ..data import animation
from ..data.paths import Address
from . import placement
from .collision_objects import mesh_in_wind

#: The metres by which a Wind field of strength 1 moves a particle in a step.
_WIND_STEP = 0.001
_STRENGTH = ("field.strength", 0)
_ALONG = ("use_min_distance", "distance_min", "use_max_distance", "distance_max", "falloff_power")
_ACROSS = ("use_radial_min", "radial_min", "use_radial_max", "radial_max", "radial_falloff")
_AIR = [("field.flow", 0), ("field.noise", 0), ("field.seed", 0)]
#: A field blows while the first is on and the second is off.
_SWITCHES = [("field.apply_to_location", 0), ("hide_viewport", 0)]
_FADES = [(f"field.{name}", 0) for name in (*_ALONG, *_ACROSS)]
ABSORPTION = [("collision.absorption", 0), ("collision.use", 0)]


def winds(scene: Any, are_local: bool) -> list[Any]:
    """The Wind fields that vary from particle to particle, or else the uniform ones."""
    fields = (obj for obj in scene.objects if obj.field and obj.field.type == "WIND")
    return [obj for obj in fields if _is_local(obj) == are_local and _is_included(obj, scene)]


def as_collision_object(obj: Any, rig: Any) -> CollisionObject:
    """A field, with its mesh if it blows from that."""
    found = CollisionObject(obj.name_full)
    if obj.field.shape in ON_MESH and obj.type == "MESH":
        found = mesh_in_wind(obj, rig, is_every_point=obj.field.shape == "POINTS")
    elif obj.field.shape in ON_MESH:
        found = replace(found, caveat="is no mesh")
    return replace(found, is_absorbed=obj.field.use_absorption)


def absorbers(scene: Any) -> list[Any]:
    """The meshes whose Collision settings may absorb wind."""
    meshes = (obj for obj in scene.objects if any(each.type == "COLLISION" for each in obj.modifiers))
    found = (obj for obj in meshes if obj.collision.absorption or _is_animated(obj, ABSORPTION))
    return [obj for obj in found if obj.type == "MESH" and _is_included(obj, scene)]


def absorption(obj: Any, frames: placement.Frames) -> Floats:
    """(frame, 1): the share of the wind that a mesh absorbs."""
    share, is_used = placement.numbers(obj, ABSORPTION, frames).T
    return (np.clip(share, 0, 1) * (is_used >= 0.5))[:, None]


def _is_animated(obj: Any, addresses: Iterable[Address]) -> bool:
    return not (animation.keyed(obj) | animation.indirect(obj)).isdisjoint(addresses)


def _is_included(obj: Any, scene: Any) -> bool:
    """Blender leaves out a field that is disabled in viewports, or is in no collection that is enabled."""
    if obj.hide_viewport and _SWITCHES[1] not in animation.keyed(obj) | animation.indirect(obj):
        return False
    return not enabled_collections(scene).isdisjoint(each.session_uid for each in obj.users_collection)


def enabled_collections(scene: Any) -> set[int]:
    """The session IDs of the collections that are in some view layer and not disabled in viewports."""
    layers = [layer.layer_collection for layer in scene.view_layers]
    for each in layers:
        layers += [child for child in each.children if not child.collection.hide_viewport]
    return {each.collection.session_uid for each in layers if not each.exclude}


def is_keyed(obj: Any) -> bool:
    """Whether a field can be evaluated from its keys alone."""
    return placement.is_plain(obj) and animation.indirect(obj).isdisjoint(
        (_STRENGTH, *_FADES, *_AIR, *_SWITCHES)
    )


def scene_forces(scene: Any, fields: list[Any], frames: placement.Frames) -> Floats:
    """(frame, 6): the wind of these fields together, and then gravity."""
    table = np.zeros((1 if frames is None else len(frames), 6))
    for obj in fields:
        wind = _wind_vectors(obj, frames)
        table[:, :3] += wind[:, 3:6] * wind[:, 6:]
    table[:, 3:] = scene.gravity
    for (path, axis), curve in animation.active_curves(scene).items() if frames is not None else ():
        if path == "gravity":
            table[:, 3 + axis] = list(map(curve.evaluate, frames or ()))
    table[:, 3:] *= scene.use_gravity
    return table


def wind_field(obj: Any, frames: placement.Frames) -> Floats:
    """(frame, number): a field's settings, in the order that `WindFields` reads them."""
    field, wind = obj.field, _wind_vectors(obj, frames)
    kind = FALLOFFS.index(field.falloff_type), SHAPES.index(field.shape), SIDES.index(field.z_direction)
    kinds = np.tile(kind, (len(wind), 1))
    air = placement.numbers(obj, _AIR, frames)
    air[:, :2] *= _WIND_STEP * _is_on(obj, frames)
    return np.hstack((wind, placement.numbers(obj, _FADES, frames), kinds, air))


def _is_local(obj: Any) -> bool:
    field = obj.field
    is_narrow = field.falloff_type != "SPHERE" and (field.use_radial_max or field.radial_falloff)
    is_uneven = field.use_absorption or field.shape in ON_MESH or _is_animated(obj, (*_FADES, *_AIR))
    is_short = field.use_max_distance or field.falloff_power or field.z_direction != "BOTH"
    return bool(is_narrow or is_short or is_uneven or field.flow or field.noise)


def _is_on(obj: Any, frames: placement.Frames) -> Floats:
    switches = placement.numbers(obj, _SWITCHES, frames) >= 0.5
    return (switches[:, :1] & ~switches[:, 1:]).astype(np.float64)


def _wind_vectors(obj: Any, frames: placement.Frames) -> Floats:
    """(frame, 7): a field's location, its direction and its strength."""
    matrices = np.array([obj.matrix_world]) if obj.is_evaluated else placement.world(obj, frames)
    directions = matrices[:, :3, 2] / (np.linalg.norm(matrices[:, :3, 2], axis=1, keepdims=True) + 1e-30)
    strength = placement.numbers(obj, [_STRENGTH], frames) * _is_on(obj, frames)
    return np.hstack((matrices[:, :3, 3], directions, strength * _WIND_STEP))
