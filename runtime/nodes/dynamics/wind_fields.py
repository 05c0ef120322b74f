"""Wind fields with Blender's falloff, flow and noise. All is in the world."""

from collections.abc import Callable, Sequence

import numpy as np

from ...dynamics.wind import FieldWind
from ...graph.context import Context
from ...maths.arrays import TINY, Floats
from ...rig.scene_query import SceneQuery

#: Stands for a collection of the scene's Wind fields. No real one has this name.
WIND_FIELDS = ""
#: A reading holds the index of a field's setting in each of these.
FALLOFFS, SHAPES, SIDES = (
    ("SPHERE", "TUBE", "CONE"),
    ("POINT", "LINE", "PLANE"),
    ("NEGATIVE", "BOTH", "POSITIVE"),
)
#: Its location, Z axis and strength, a `_fade` along it and one across, those three settings, and then its
#: flow, its noise and its seed.
_STILL = (0.0,) * 23


class WindFields:
    def __init__(self, context: Context, warn: Callable[[str], None]) -> None:
        fields = context.collision_objects(WIND_FIELDS)
        self._readers = [context.query(SceneQuery("fan", field.name, default=_STILL)) for field in fields]
        for field in (field for field in fields if field.caveat):
            warn(f"The Wind field '{field.name}' {field.caveat}")

    def __bool__(self) -> bool:
        return bool(self._readers)

    def field_winds(self, points: Floats) -> list[FieldWind]:
        return [field_wind(read(), points) for read in self._readers]


def field_wind(reading: Sequence[float], points: Floats) -> FieldWind:
    away, axis, strength = points - reading[:3], np.array(reading[3:6]), reading[6]
    kind, shape, side = map(round, reading[17:20])
    ahead = (away * axis).sum(axis=1)
    aside = np.linalg.norm(away - ahead[:, None] * axis, axis=1)
    distance = np.hypot(ahead, aside)
    if FALLOFFS[kind] == "SPHERE":
        falloff = _fade((distance, aside, np.abs(ahead))[shape], *reading[7:12])
    else:
        across = aside if FALLOFFS[kind] == "TUBE" else np.degrees(np.arctan2(aside, ahead + TINY))
        falloff = _fade(np.abs(ahead), *reading[7:12]) * _fade(across, *reading[12:17])
    flow, noise, seed = reading[20:]
    return FieldWind((falloff * (ahead * (side - 1) >= 0))[:, None], axis, strength, flow, noise, round(seed))


def _fade(at: Floats, has_least: float, least: float, has_most: float, most: float, power: float) -> Floats:
    falloff = (1 + np.maximum(at - least * bool(has_least), 0.0)) ** -power
    return falloff * (at <= most) if has_most else falloff
