"""Movement over the ground, in plain numbers: what root motion is made of."""

import math
from typing import NamedTuple


class Travel(NamedTuple):
    """A turn about the up axis, followed by a move. Z is up, whichever axis that is on the rig."""

    x: float = 0.0
    y: float = 0.0
    z: float = 0.0
    #: In radians, to the left, and never wrapped.
    yaw: float = 0.0

    def then(self, step: "Travel") -> "Travel":
        """Where one ends who takes `step` from here, facing as this does."""
        cos, sin = math.cos(self.yaw), math.sin(self.yaw)
        x, y, z, yaw = step
        return Travel(self.x + cos * x - sin * y, self.y + sin * x + cos * y, self.z + z, self.yaw + yaw)

    def inverse(self) -> "Travel":
        return Travel(yaw=-self.yaw).then(Travel(-self.x, -self.y, -self.z))

    def scaled(self, factor: float) -> "Travel":
        return Travel(self.x * factor, self.y * factor, self.z * factor, self.yaw * factor)

    def plus(self, other: "Travel") -> "Travel":
        return Travel(self.x + other.x, self.y + other.y, self.z + other.z, self.yaw + other.yaw)

    def repeated(self, times: int) -> "Travel":
        total, step, times = STILL, self if times > 0 else self.inverse(), abs(times)
        while times:
            total = total.then(step) if times % 2 else total
            step, times = step.then(step), times // 2
        return total


STILL = Travel()
