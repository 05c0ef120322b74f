"""Movement over the ground, in plain numbers: what root motion is made of."""

import math
from typing import NamedTuple


class RootDelta(NamedTuple):
    """A rotation about the up axis, followed by a move. Z is up, whichever axis that is on the rig."""

    x: float = 0.0
    y: float = 0.0
    z: float = 0.0
    #: In radians, to the left, and never wrapped.
    yaw: float = 0.0

    def then(self, step: "RootDelta") -> "RootDelta":
        """Where one ends who takes `step` from here, facing as this does."""
        cos, sin = math.cos(self.yaw), math.sin(self.yaw)
        x, y, z, yaw = step
        return RootDelta(self.x + cos * x - sin * y, self.y + sin * x + cos * y, self.z + z, self.yaw + yaw)

    def inverse(self) -> "RootDelta":
        return RootDelta(yaw=-self.yaw).then(RootDelta(-self.x, -self.y, -self.z))

    def scaled(self, factor: float) -> "RootDelta":
        return RootDelta(self.x * factor, self.y * factor, self.z * factor, self.yaw * factor)

    def plus(self, other: "RootDelta") -> "RootDelta":
        return RootDelta(self.x + other.x, self.y + other.y, self.z + other.z, self.yaw + other.yaw)

    def repeated(self, times: int) -> "RootDelta":
        total, step, times = STILL, self if times > 0 else self.inverse(), abs(times)
        while times:
            total = total.then(step) if times % 2 else total
            step, times = step.then(step), times // 2
        return total


STILL = RootDelta()
