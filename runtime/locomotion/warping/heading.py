"""How the legs turn to a direction of travel, and change between going forwards and going backwards.

Legs cannot turn much further than sideways. Beyond that they face the other way, and walk backwards.
A character that is sent back the way it came slows down and reverses. One whose direction comes round
gradually keeps its speed, and swings its hips over in one step.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from ...maths.spring import AT_ZERO, Spring

#: In radians: how far past sideways the legs hold on before they change over.
_HYSTERESIS = math.radians(15)
#: In seconds: the longest wait for a step to change over in, as a hop has none.
_PATIENCE = 1.5
#: Legs that have yet to come round to the stride turn so many times as fast as it may.
_SWING = 1.5


def wrapped(angle: float) -> float:
    return math.remainder(angle, math.tau)


class Heading(NamedTuple):
    """Angles are to the left of the way that the input goes."""

    #: Of the line that the feet step along and the root motion follows, and of the legs themselves.
    stride: Spring = AT_ZERO
    legs: Spring = AT_ZERO
    #: The input's rate of play, and how far the character is from standing, 0 to 1.
    rate: Spring = Spring(1.0)
    moving: Spring = AT_ZERO
    #: Whether the legs face against the travel, and whether the input plays in reverse for that.
    is_backward: bool = False
    is_reversed: bool = False
    #: While it is to change over: the seconds that it has waited, and how far the leading foot was ahead.
    waited: float | None = None
    lead: float = math.inf
    #: What is added to each foot's place along the stride, so that it does not jump as the stride flips.
    carries: tuple[float, ...] = ()

    @property
    def travel(self) -> float:
        return self.stride.value + math.pi * self.is_reversed


class LegTurner(NamedTuple):
    max_angle: float
    half_life: float
    #: In radians a second. A body that changed direction faster would leave its planted foot out of reach.
    turn_rate: float
    #: Without it, the feet take the forward steps the other way.
    can_reverse: bool

    def start(self, goal: float, moving: float) -> Heading:
        """As if the character had always gone that way."""
        is_backward = abs(goal) > math.pi / 2 + 1e-6
        is_reversed = is_backward and self.can_reverse
        stride, rate = Spring(wrapped(goal - math.pi * is_reversed)), Spring(-1.0 if is_reversed else 1.0)
        legs = Spring(self._within(wrapped(goal - math.pi * is_backward)) * moving)
        return Heading(stride, legs, rate, Spring(moving), is_backward, is_reversed)

    def step(self, heading: Heading, goal: float, moving: float, dt: float, may_jump: bool) -> Heading:
        """Unless it `may_jump`, the direction of travel passes every angle on its way to the goal."""
        if may_jump and not moving and heading.moving.value < 0.01:
            heading = self.start(goal, 0.0)._replace(legs=heading.legs, moving=heading.moving)
        is_due = abs(wrapped(goal - math.pi * heading.is_backward)) > math.pi / 2 + _HYSTERESIS
        if is_due and may_jump and self.can_reverse and abs(wrapped(goal - heading.travel)) > math.pi / 2:
            is_due, is_backward = False, not heading.is_backward
            heading = heading._replace(is_backward=is_backward, is_reversed=is_backward)
        stride = heading.stride._replace(value=wrapped(heading.stride.value))
        stride_goal = stride.value + wrapped(goal - heading.travel)
        is_against = heading.is_backward and not heading.is_reversed
        legs_goal = self._within(wrapped(goal - math.pi) if is_against else stride_goal) * moving
        legs_rate = self.turn_rate * (_SWING if abs(heading.legs.value - stride.value) > _HYSTERESIS else 1.0)
        kept = 2 ** (-dt / self.half_life)
        return heading._replace(
            stride=stride.towards(stride_goal, dt, self.half_life, self.turn_rate),
            legs=heading.legs.towards(legs_goal, dt, self.half_life, legs_rate),
            rate=heading.rate.towards(-1.0 if heading.is_reversed else 1.0, dt, self.half_life),
            moving=heading.moving.towards(moving, dt, self.half_life),
            waited=(heading.waited or 0.0) + dt if is_due else None,
            lead=heading.lead if is_due else math.inf,
            carries=tuple(each * kept for each in heading.carries) if any(heading.carries) else (),
        )

    def change_over(self, heading: Heading, places: Sequence[float], leading: int) -> Heading:
        """If this is the moment. `places` tell how far each foot is along the input's way, from its hip.

        It is as the foot on the side of travel, one of the first two, overtakes the other. The feet are then
        together, so that reversing the input and the stride leaves their motion as it is. And the legs will
        open, rather than cross, while the hips swing over.
        """
        lead = (
            (places[leading] - places[1 - leading]) * (-1 if heading.is_reversed else 1) if places[1:] else 0
        )
        is_passing = heading.lead < 0 <= lead + (lead - heading.lead) / 2
        if not (is_passing or (heading.waited or 0.0) > _PATIENCE or heading.moving.value < 0.01):
            return heading._replace(lead=lead)
        heading = heading._replace(is_backward=not heading.is_backward, waited=None, lead=math.inf)
        if not self.can_reverse:
            return heading
        carries = heading.carries or (0.0,) * len(places)
        return heading._replace(
            stride=heading.stride._replace(value=wrapped(heading.stride.value + math.pi)),
            rate=Spring(-heading.rate.value, -heading.rate.velocity),
            is_reversed=heading.is_backward,
            carries=tuple(-2 * place - carry for place, carry in zip(places, carries, strict=False)),
        )

    def _within(self, angle: float) -> float:
        return min(max(angle, -self.max_angle), self.max_angle)
