"""Where a character is meant to be in the next second."""

import cmath
import math

from ..maths.root_delta import STILL, RootDelta

#: In seconds from now.
HORIZONS = 1 / 3, 2 / 3, 1.0
#: Its position at each of them as it sees that now, with X ahead and Y to its left, in the armature's units.
Trajectory = tuple[RootDelta, ...]
STANDING: Trajectory = (STILL,) * len(HORIZONS)


class TrajectoryUser:
    """A node that reads the trajectory. Follow Path predicts one only if such a node is registered."""


def easing(velocity: complex, wanted: complex, yaw: float, half_life: float) -> Trajectory:
    """From one velocity to another while turning by an angle, each half way in `half_life`."""
    root_deltas = []
    for seconds in HORIZONS:
        done = 1 - 2 ** (-seconds / half_life)
        position = wanted * seconds + (velocity - wanted) * done * half_life / math.log(2)
        root_deltas.append(RootDelta(position.real, position.imag, 0.0, yaw * done))
    return tuple(root_deltas)


def turned(vector: complex, angle: float) -> complex:
    return vector * cmath.rect(1.0, angle)
