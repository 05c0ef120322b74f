"""Wind fields that blow only round themselves, with Blender's falloff. All is in the world."""

from collections.abc import Sequence

import numpy as np

from ..arrays import TINY, Floats
from ..context import Context
from ..probes import Probe

#: Stands for a collection of the scene's fans. No real one has this name.
FANS = ""
#: A reading holds the place of a field's setting in each of these.
FALLOFFS, SHAPES, SIDES = (
    ("SPHERE", "TUBE", "CONE"),
    ("POINT", "LINE", "PLANE"),
    ("NEGATIVE", "BOTH", "POSITIVE"),
)
#: Its location, Z axis and strength, a `_fade` along it and one across, and then those three settings.
_STILL = (0.0,) * 20


class Fans:
    def __init__(self, context: Context) -> None:
        self.readers = [
            context.probe(Probe("fan", prop.name, default=_STILL)) for prop in context.props(FANS)
        ]

    def wind(self, points: Floats) -> Floats:
        """(point, 3), of them all."""
        return np.sum([_wind(read(), points) for read in self.readers], axis=0)


def _wind(reading: Sequence[float], points: Floats) -> Floats:
    away, axis, strength = points - reading[:3], np.array(reading[3:6]), reading[6]
    falloff, shape, side = map(round, reading[17:])
    ahead = (away * axis).sum(axis=1)
    aside = np.linalg.norm(away - ahead[:, None] * axis, axis=1)
    distance = np.hypot(ahead, aside)
    if FALLOFFS[falloff] == "SPHERE":
        share = _fade((distance, aside, np.abs(ahead))[shape], *reading[7:12])
    else:
        across = aside if FALLOFFS[falloff] == "TUBE" else np.degrees(np.arctan2(aside, ahead + TINY))
        share = _fade(np.abs(ahead), *reading[7:12]) * _fade(across, *reading[12:17])
    return (share * (ahead * (side - 1) >= 0) * strength)[:, None] * axis


def _fade(at: Floats, has_least: float, least: float, has_most: float, most: float, power: float) -> Floats:
    share = (1 + np.maximum(at - least * bool(has_least), 0.0)) ** -power
    return share * (at <= most) if has_most else share
