"""How far a bone turns towards a point. It is written for batches, as `maths.rows` describes.

No turn can both reach every direction and change smoothly with it: the shortest arc flips straight behind.
A bone that releases its target there turns back through the front, and so never snaps.
"""

import math
from typing import NamedTuple

from ..maths.arrays import smoothstep
from ..maths.rows import anywhere, clamp, divisor, where
from ..maths.transforms import Quat, Vec

#: A target is released within this angle of straight behind.
_BEHIND = math.radians(60)
_COS_BEHIND = -math.cos(_BEHIND)
#: A bone that falls this far short of its target keeps to a direction, and no longer to a point.
_SHORTFALL = math.radians(20)
#: The sine of the angle from straight up or down within which a bone is no longer kept upright.
_POLE = 0.5


class Aim(NamedTuple):
    #: From the bone's incoming direction, as a rotation vector.
    turn: Vec
    distance: float
    #: From 0 to 1: how far the bone makes up for being moved by the bones above it.
    parallax: float

    def mixed(self, other: "Aim", factor: float) -> "Aim":
        """It leads through the front."""
        distance = self.distance + (other.distance - self.distance) * factor
        parallax = self.parallax + (other.parallax - self.parallax) * factor
        return Aim(self.turn.mixed(other.turn, factor), distance, parallax)

    def towards(self, start: Vec) -> Vec:
        """From the bone to the point that it looks at."""
        return Quat.about(self.turn, self.turn.length).turn(start) * (self.distance / divisor(start.length))


def is_behind(start: Vec, towards: Vec, distance: float) -> bool:
    return start.dot(towards) < _COS_BEHIND * start.length * distance


def aim_at(start: Vec, towards: Vec, limit: float, releases: bool) -> tuple[Aim, bool]:
    """The aim, and whether it falls short. A limit of 0 is none."""
    arc, distance = Quat.between(start, towards), towards.length
    is_short = (limit > 0) & ((angle := arc.angle) > limit)
    turn = where(is_short, limit, angle)
    if releases and anywhere(is_released := is_behind(start, towards, distance)):
        turn = where(is_released, turn * smoothstep(clamp((math.pi - angle) / _BEHIND)), turn)
        is_short = is_short | is_released
    return Aim(Vec(*arc[1:]).unit() * turn, distance, clamp(1 - (angle - turn) / _SHORTFALL)), is_short


def released_roll(angle: float, level: float) -> float:
    """The roll that rights a bone, eased off where it would flip: upside down, and looking up or down.

    `level` is the sine of the angle between its direction and up.
    """
    return angle * smoothstep(clamp(2 - abs(angle) / (math.pi / 2))) * smoothstep(clamp(level / _POLE))
