"""Where a character is meant to be in the next second."""

from ..maths.root_delta import STILL, RootDelta

#: In seconds from now.
HORIZONS = 1 / 3, 2 / 3, 1.0
#: Its position at each of them as it sees that now, with X ahead and Y to its left, in the armature's units.
Trajectory = tuple[RootDelta, ...]
STANDING: Trajectory = (STILL,) * len(HORIZONS)


class TrajectoryUser:
    """A node that reads the trajectory. Follow Path predicts one only if such a node is registered."""
