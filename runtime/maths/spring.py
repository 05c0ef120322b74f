"""Following a value smoothly."""

import math
from typing import NamedTuple

#: A spring that is this near to its goal, and this slow, has arrived.
_AT_REST = 1e-6


def damped(gap: float, velocity: float, dt: float, half_life: float) -> tuple[float, float]:
    """The gap and the velocity of a critically damped spring, `dt` later. Exact at any frame rate."""
    damping = 2 * math.log(2) / half_life
    decay, pull = math.exp(-damping * dt), velocity + gap * damping
    return decay * (gap + pull * dt), decay * (velocity - pull * damping * dt)


class Spring(NamedTuple):
    """An angle or a factor that speeds up and slows down on its way to a goal, and comes to rest on it."""

    value: float = 0.0
    velocity: float = 0.0

    def towards(self, goal: float, dt: float, half_life: float, top_speed: float = math.inf) -> "Spring":
        # A goal that stays this far ahead is followed at the top speed.
        lead = top_speed * (half_life / math.log(2) + dt / 2)
        goal = min(max(goal, self.value - lead), self.value + lead)
        gap, velocity = damped(self.value - goal, self.velocity, dt, half_life)
        return Spring(goal) if abs(gap) + abs(velocity) < _AT_REST else Spring(goal + gap, velocity)


AT_ZERO = Spring()
