"""Where a character is meant to be in the next second."""

import cmath
from collections.abc import Iterable

from ..maths.root_delta import STILL, RootDelta

#: In seconds from now.
HORIZONS = 1 / 3, 2 / 3, 1.0
#: Its position at each of them as it sees that now, with X ahead and Y to its left, in the armature's units.
Trajectory = tuple[RootDelta, ...]
STANDING: Trajectory = (STILL,) * len(HORIZONS)


class TrajectoryUser:
    """A node that reads the trajectory. Follow Path predicts one only if such a node is registered."""


class TravelWarp:
    """A node that turns root motion away from the facing. Follow Path steers the travel, not the facing."""

    #: For each of its ticks in the present step: the angle to the left, and the root motion weight.
    turns: list[tuple[float, float]]


def travel_angle(warps: Iterable[TravelWarp]) -> float:
    """How far to the left of its facing they make the character go."""
    ways = (1 + sum(weight * (cmath.rect(1.0, angle) - 1) for angle, weight in each.turns) for each in warps)
    return sum(map(cmath.phase, ways))
