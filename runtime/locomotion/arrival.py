"""Bringing a character to a halt on the very end of its path, which no clip does of itself."""

import math
from typing import NamedTuple

#: It begins to halt so many seconds before the end at its present speed, but within so many leg lengths.
_NOTICE, _NEAREST, _FURTHEST = 0.2, 0.15, 0.35
#: In seconds: the longest that it takes.
_SLOWEST = 0.6
#: A clip that goes less than this fraction of the way to the end falls short.
SHORT = 0.5


class Arrival(NamedTuple):
    """The body slows down evenly, whatever the clip does. Lengths are in the armature's units."""

    deceleration: float
    #: A path that has grown longer than this is followed again.
    distance: float

    def step(self, left: float, dt: float) -> float:
        """How far it goes."""
        speed = math.sqrt(2 * self.deceleration * left)
        return (
            min(speed * dt - self.deceleration * dt * dt / 2, left)
            if speed > self.deceleration * dt
            else left
        )


def arrival_at(left: float, speed: float, way: float, leg: float, dt: float) -> Arrival | None:
    """None if it is too soon. `way` is how far the playing clip would still go in the next second."""
    notice = math.inf if way < SHORT * left else max(_NOTICE * speed, _NEAREST * leg)
    if left > min(notice, _FURTHEST * leg) + speed * dt:
        return None
    speed = max(speed, 2 * left / _SLOWEST)
    return Arrival(speed * speed / (2 * left) if left else 0.0, left + _FURTHEST * leg)
