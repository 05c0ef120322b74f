"""The scene's wind and gravity."""

from typing import Any

import numpy as np

from ...runtime.arrays import Floats
from ...runtime.dynamics.fans import FALLOFFS, SHAPES, SIDES
from . import animation, placement

#: The metres by which a Wind field of strength 1 moves a particle in a step.
_WIND_STEP = 0.001
_STRENGTH = ("field.strength", 0)
_ALONG = ("use_min_distance", "distance_min", "use_max_distance", "distance_max", "falloff_power")
_ACROSS = ("use_radial_min", "radial_min", "use_radial_max", "radial_max", "radial_falloff")
_FADES = [(f"field.{name}", 0) for name in (*_ALONG, *_ACROSS)]


def winds(scene: Any, are_fans: bool) -> list[Any]:
    """The Wind fields that fall off, or else those that blow alike everywhere."""
    fields = (obj for obj in scene.objects if obj.field and obj.field.type == "WIND")
    return [obj for obj in fields if _is_fan(obj) == are_fans]


def is_keyed(obj: Any) -> bool:
    """Whether its keys tell how a field blows."""
    return placement.is_plain(obj) and animation.indirect(obj).isdisjoint((_STRENGTH, *_FADES))


def weather(scene: Any, fields: list[Any], frames: placement.Frames) -> Floats:
    """(frame, 6): the wind of these fields together, and then gravity."""
    table = np.zeros((1 if frames is None else len(frames), 6))
    for obj in fields:
        blowing = _blowing(obj, frames)
        table[:, :3] += blowing[:, 3:6] * blowing[:, 6:]
    table[:, 3:] = scene.gravity
    for (path, axis), curve in animation.active_curves(scene).items() if frames is not None else ():
        if path == "gravity":
            table[:, 3 + axis] = list(map(curve.evaluate, frames or ()))
    table[:, 3:] *= scene.use_gravity
    return table


def fan(obj: Any, frames: placement.Frames) -> Floats:
    """(frame, number), as the runtime reads a fan."""
    field, blowing = obj.field, _blowing(obj, frames)
    shape = SHAPES.index(field.shape) if field.shape in SHAPES else 0
    kinds = np.tile(
        (FALLOFFS.index(field.falloff_type), shape, SIDES.index(field.z_direction)), (len(blowing), 1)
    )
    return np.hstack((blowing, placement.numbers(obj, _FADES, frames), kinds))


def _is_fan(obj: Any) -> bool:
    field = obj.field
    is_narrow = field.falloff_type != "SPHERE" and (field.use_radial_max or field.radial_falloff)
    is_animated = not (animation.keyed(obj) | animation.indirect(obj)).isdisjoint(_FADES)
    is_short = field.use_max_distance or field.falloff_power or field.z_direction != "BOTH"
    return bool(is_narrow or is_short or is_animated)


def _blowing(obj: Any, frames: placement.Frames) -> Floats:
    """(frame, 7): a field's location, its direction and its strength."""
    placed = np.array([obj.matrix_world]) if obj.is_evaluated else placement.world(obj, frames)
    ways = placed[:, :3, 2] / (np.linalg.norm(placed[:, :3, 2], axis=1, keepdims=True) + 1e-30)
    return np.hstack((placed[:, :3, 3], ways, placement.numbers(obj, [_STRENGTH], frames) * _WIND_STEP))
