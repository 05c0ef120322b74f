"""A standing pose as Foot Lock's steps see it: how its feet drift, and how far apart they are."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from ..maths.rows import anywhere, divisor, maximum, minimum, where
from ..maths.transforms import ZERO, Transform, Vec
from .foot_plant import Foot, FootState, turned

#: How far the pose should get from a foot during one step, in leg lengths and as an angle.
STRIDE, TURN = 0.3, math.radians(35)
#: Held feet may close this fraction of the pose's width, or so many leg lengths if that is more.
_NARROWEST, _PLAY = 0.7, 0.05

#: A left foot and the right one beside it.
Pair = tuple[int, int]


class Drift(NamedTuple):
    """How the pose's foot moves over the ground, in a second."""

    velocity: Vec = ZERO
    spin: float = 0.0
    #: The steps a second that it takes to keep up, and the fraction of that which it loses in a second.
    pace: float = 0.0
    slowing: float = 0.0

    def after(self, seconds: float, up: Vec) -> tuple[Vec, float]:
        """Its move along an arc, and its rotation. One that slows down does not turn back."""
        seconds = seconds / maximum(seconds * self.slowing, 1.0)
        seconds = seconds * (1 - self.slowing * seconds / 2)
        angle = self.spin * seconds
        return turned(self.velocity, angle / 2, up) * seconds, angle


class Footing(NamedTuple):
    """The pose before a frame's update and after it, in the world."""

    befores: Sequence[Foot]
    feet: Sequence[Foot]
    #: The hip joints are in armature space.
    hips: Sequence[Vec]
    world: Transform
    up: Vec
    leg_length: float
    dt: float

    def drift(self, index: int, earlier: Drift) -> Drift:
        before, foot, per_second = self.befores[index], self.feet[index], 1 / divisor(self.dt)
        velocity = (foot.joints[0] - before.joints[0]).across(self.up) * per_second
        spin = before.side.angle_to(foot.side, self.up) * per_second
        pace = maximum(velocity.length / (STRIDE * self.leg_length), abs(spin) / TURN)
        slowing = maximum(earlier.pace - pace, 0.0) * per_second / divisor(pace)
        return where(self.dt == 0, earlier, Drift(velocity, spin, pace, slowing))

    def climb(self, index: int) -> float:
        """How fast the pose lifts a foot, in contact heights a second."""
        return (self.feet[index].height - self.befores[index].height) / divisor(self.dt)

    def width(self, pair: Pair) -> tuple[Vec, float]:
        """The way from the right hip to the left, and how far apart the pose has the ankles along that."""
        left, right = pair
        axis = self.world.direction(self.hips[left] - self.hips[right]).across(self.up).unit()
        return axis, (self.feet[left].joints[0] - self.feet[right].joints[0]).dot(axis)

    def uncrossed(self, holds: Sequence[FootState], pair: Pair, is_on: bool) -> tuple[FootState, ...]:
        """In a turn that is too fast for any step, a foot gives way: a lifted one, or else both."""
        (left, right), (axis, width), holds = pair, self.width(pair), list(holds)
        closed = (holds[right].offset - holds[left].offset).dot(axis)
        excess = closed - maximum(_NARROWEST * width, _PLAY * self.leg_length)
        if anywhere(is_close := is_on & (excess > 0)):
            moves = (self.befores[foot].joints[0].distance(self.feet[foot].joints[0]) for foot in pair)
            # No faster than a stepping foot goes, so that it does not pop when it sets in.
            push = axis * minimum(excess, 2 * sum(moves))
            share = (1 + holds[right].plant - holds[left].plant) / 2
            for foot, part in ((left, share), (right, share - 1)):
                pushed = holds[foot]._replace(offset=holds[foot].offset + push * part)
                holds[foot] = where(is_close, pushed, holds[foot])
        return tuple(holds)
