"""Comparing the way that a walk goes with the way that is wanted. X is ahead and Y to the left."""

import cmath
from typing import NamedTuple

from ...maths.root_delta import RootDelta
from ...rig.ground_space import GroundSpace

#: In seconds, for the mean of the root motion, which in a capture sways with each step.
_HALF_LIFE = 0.08


class Direction(NamedTuple):
    #: The walk's root motion in a second, and its speed. Both are smoothed.
    own: complex = 0j
    speed: float = 0.0
    #: The way that is wanted. It lags as `own` does, so that the two can be compared.
    wanted: complex = 0j

    @property
    def error(self) -> float:
        """How far to the left of its own way the wanted one is."""
        return cmath.phase(self.wanted / (self.own or 1.0)) if self.wanted else 0.0

    def after(self, velocity: complex, wanted: complex, dt: float) -> "Direction":
        """If no way is wanted, it goes on as it does. An infinite `dt` forgets the past."""
        kept = 2 ** (-dt / _HALF_LIFE)
        wanted = cmath.rect(abs(velocity), cmath.phase(wanted or self.wanted or velocity))
        return Direction(
            velocity + (self.own - velocity) * kept,
            abs(velocity) + (self.speed - abs(velocity)) * kept,
            wanted + (self.wanted - wanted) * kept,
        )


def hips_move(ground: GroundSpace, delta: RootDelta) -> complex:
    return complex(*ground.stance.inverse().then(delta).then(ground.stance)[:2])


def sided(velocity: complex, side: float) -> complex:
    """With left and right swapped, if `side` is -1."""
    return complex(velocity.real, velocity.imag * side)


def turned_about(pivot: RootDelta, delta: RootDelta, angle: float) -> RootDelta:
    """It takes the pivot another way, and turns the body as much as before."""
    if not angle:
        return delta
    turn = pivot._replace(yaw=angle).then(pivot.inverse())
    return turn.then(delta).then(turn.inverse())._replace(yaw=delta.yaw)
