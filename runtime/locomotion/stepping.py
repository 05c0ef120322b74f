"""The steps that Foot Lock adds when a standing body turns or drifts away from its feet.

The feet form two groups that take turns: left and right on two legs, and the diagonal pairs on four.
A step aims ahead of the pose, so that the foot is as far ahead when it lands as behind when it lifts again.
"""

import math
from collections.abc import Sequence
from functools import reduce
from operator import or_
from typing import NamedTuple

from ..maths.rows import anywhere, clamp, divisor, maximum, minimum, sign, where
from ..maths.transforms import ZERO, Transform, Vec
from .foot_plant import FREE, Foot, FootState, plant_at, turned

#: In steps a second: the slowest, and the fastest on two legs and on more.
_SLOWEST, _FASTEST, _FASTEST_ON_FOUR = 2.5, 6.5, 8.1
#: How far the pose should get from a foot during one step, in leg lengths and as an angle.
_STRIDE, _TURN = 0.3, math.radians(35)
#: A foot steps if it is about to be twisted by this, or to lag by the Settle Distance, in so many seconds.
_TWIST, _FORESIGHT = math.radians(15), 0.15
#: In fractions of those limits: the least that it must lag already, and what it may keep after a last step.
_LEAST, _SETTLED = 0.2, 0.12
#: In seconds: a pose that has lifted a foot more lately than this takes its own steps.
_STANDING = 0.2
#: In contact heights a second: a foot that rises or sinks more slowly is held up.
_HELD_UP = 2.0
#: A pose that would need fewer steps a second than this has halted.
_HALTED = 0.1
#: In steps: how far ahead of the pose a foot lands.
_AHEAD = 0.55
#: In leg lengths: the height of the shortest step, and of the longest.
_LOW, _HIGH = 0.05, 0.09
#: The fractions of a step in which the foot only rises and only sinks, and of the rest to gain speed.
_RISING, _SINKING, _EASE = 0.1, 0.16, 0.25
#: A step is timed to end when the other feet have come this fraction of the way to their limits.
_MARGIN = 0.85
#: In steps: how much later than its front foot the hind foot of a pair lifts, if there is no hurry.
_DELAY = 0.7
#: How much of the pose's width a step may close, and how much anything may.
_NARROW, _NARROWEST = 0.3, 0.7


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


class StepState(NamedTuple):
    drifts: tuple[Drift, ...]
    #: The seconds since the pose last had a foot up.
    stood: float = 0.0
    #: The group that steps or was the last to, and how far it has come, from 0 to 1 plus the `delay`.
    group: float = -1.0
    progress: float = 1.0
    delay: float = 0.0
    #: In leg lengths.
    height: float = 0.0
    #: For each group, 1 if it has yet to come to rest in the pose's stance.
    unsettled: tuple[float, ...] = (0.0, 0.0)

    @property
    def is_stepping(self) -> bool:
        return self.progress < 1 + self.delay

    @property
    def is_standing(self) -> bool:
        return self.stood >= _STANDING


class Footing(NamedTuple):
    """The pose on this step, in the world."""

    feet: Sequence[Foot]
    #: The hip joints are in armature space.
    hips: Sequence[Vec]
    world: Transform
    up: Vec
    leg_length: float


class Stepper:
    def __init__(
        self, places: Sequence[tuple[float, float]], distance: float, max_distance: float, max_twist: float
    ) -> None:
        """`places` are how far each leg is to the left and ahead. Distances are in leg lengths."""
        self._distance, self._max_distance, self._max_twist = distance, max_distance, max_twist
        self._fastest = _FASTEST_ON_FOUR if len(places) > 2 else _FASTEST
        middle = sum(left for left, _ in places) / len(places)
        from_front = sorted(range(len(places)), key=lambda foot: -places[foot][1])
        sides = [[foot for foot in from_front if (places[foot][0] > middle) == own] for own in (True, False)]
        #: Each left foot with the right one beside it.
        self._pairs: list[tuple[int, int]] = list(zip(*sides, strict=False))
        ranks = {foot: (rank, side) for side, feet in enumerate(sides) for rank, foot in enumerate(feet)}
        self._groups = [sum(ranks[foot]) % 2 for foot in range(len(places))]
        self._is_hind = [ranks[foot][0] % 2 for foot in range(len(places))]

    def start(self) -> StepState:
        return StepState((Drift(),) * len(self._groups))

    def begun(self, state: StepState, holds: Sequence[FootState], footing: Footing) -> StepState:
        """With a step under way if one is due. That goes by the last frame, so sub-frames agree."""
        is_free = state.is_standing & (state.progress >= 1 + state.delay)
        if not anywhere(is_free):
            return state
        lags, needs, limit = [0.0, 0.0], [0.0, 0.0], self._distance * footing.leg_length
        for group, hold, drift in zip(self._groups, holds, state.drifts, strict=True):
            coming = hold.offset - drift.velocity * _FORESIGHT, hold.twist - drift.spin * _FORESIGHT
            lags[group] = maximum(lags[group], maximum(hold.offset.length / limit, abs(hold.twist) / _TWIST))
            needs[group] = maximum(needs[group], maximum(coming[0].length / limit, abs(coming[1]) / _TWIST))
        pace = reduce(maximum, (drift.pace for drift in state.drifts))
        has_halted = is_free & (pace < _HALTED)
        unsettled = [
            where(has_halted & (lag < _SETTLED), 0.0, own)
            for lag, own in zip(lags, state.unsettled, strict=True)
        ]
        is_far = (maximum(*needs) > 1) & (maximum(*lags) > _LEAST)
        is_due = is_free & (is_far | (has_halted & (sum(unsettled) > 0)))
        state = state._replace(unsettled=tuple(unsettled))
        if not anywhere(is_due):
            return state
        first, second = (
            where(is_far, need, own * lag) * where(state.group == group, 0.6, 1.0)
            for group, (need, lag, own) in enumerate(zip(needs, lags, unsettled, strict=True))
        )
        lead = where(sum(unsettled) > 0, 0.0, self._lead(state.drifts, footing))
        chosen = where(first * (1 + lead) >= second * (1 - lead), 0.0, 1.0)
        size = maximum(*needs) * self._distance / _STRIDE
        step = state._replace(
            group=chosen,
            progress=0.0,
            delay=_DELAY * max(self._is_hind) * clamp(1 - pace / _SLOWEST),
            height=_LOW + (_HIGH - _LOW) * clamp(size) * _SLOWEST / maximum(pace, _SLOWEST),
            unsettled=tuple(
                where(has_halted & (chosen == each), 0.0, where(is_far, 1.0, own))
                for each, own in enumerate(unsettled)
            ),
        )
        return where(is_due, step, state)

    def are_stepping(self, state: StepState) -> list[bool]:
        return [state.is_stepping & (state.group == group) for group in self._groups]

    def watched(
        self,
        state: StepState,
        befores: Sequence[FootState],
        footing: Footing,
        swings: Sequence[float],
        dt: float,
    ) -> StepState:
        """With what the pose has done in this step."""
        are_up = [swing > 0.5 for swing in swings]
        for before, foot in zip(befores, footing.feet, strict=True):
            is_up = (height := minimum(*foot.heights)) > FREE
            if len(befores) > 2:
                # An animal can keep one paw up, and step with the others.
                is_up = is_up & (abs(height - minimum(*before.foot.heights)) > _HELD_UP * dt)
            are_up.append(is_up)
        stood = where(reduce(or_, are_up), 0.0, state.stood + dt)
        # The drift is known one frame before it is needed.
        is_needed = (stood + 2 * dt >= _STANDING) & (stood > 0)
        drifts = (Drift(),) * len(befores)
        if anywhere(is_needed):
            rows = zip(state.drifts, befores, footing.feet, strict=True)
            drifts = where(is_needed, tuple(_drift(a, b.foot, c, footing, dt) for a, b, c in rows), drifts)
        unsettled = where(stood > 0, state.unsettled, (0.0, 0.0))
        return state._replace(drifts=drifts, stood=stood, unsettled=unsettled)

    def advanced(
        self, state: StepState, holds: Sequence[FootState], footing: Footing, contact_height: float, dt: float
    ) -> tuple[StepState, tuple[FootState, ...]]:
        """Move the stepping feet on, from where `holds` has kept them."""
        rate, moved, up = self._rate(state, holds, footing), list(holds), footing.up
        # At any frame rate, a frame shows the foot in the air.
        progress = where(state.is_stepping, state.progress + minimum(rate * dt, 0.5), state.progress)
        centre = sum((foot.joints[0] for foot in footing.feet), ZERO) / len(holds)
        for foot, (hold, is_stepping) in enumerate(zip(holds, self.are_stepping(state), strict=True)):
            if not anywhere(is_stepping):
                continue
            was, now = (
                clamp(each - state.delay * self._is_hind[foot]) for each in (state.progress, progress)
            )
            goal, twist = self._goal(foot, state, holds, footing, (1 - now) / rate, rate)
            fraction = (_way(now) - _way(was)) / divisor(1 - _way(was))
            # It goes round the other feet, as the body does.
            arm, angle = (hold.foot.joints[0] + hold.offset - centre).across(up), twist - hold.twist
            rest = goal - hold.offset - turned(arm, angle, up) + arm
            offset = hold.offset + turned(arm, angle * fraction, up) - arm + rest * fraction
            arc = 4 * now * (1 - now) * state.height / contact_height
            floor = clamp(minimum(*hold.foot.heights)) * (arc > 0) + arc
            lifted = FootState(
                hold.foot, offset, hold.twist + angle * fraction, floor, minimum(plant_at(floor), hold.plant)
            )
            moved[foot] = where(is_stepping, lifted, hold)
        return state._replace(progress=progress), tuple(moved)

    def uncrossed(
        self, befores: Sequence[FootState], holds: Sequence[FootState], footing: Footing, is_on: bool
    ) -> tuple[FootState, ...]:
        """In a turn that is too fast for any step, a foot gives way: a lifted one, or else both."""
        holds = list(holds)
        for left, right in self._pairs:
            axis, width = self._across(left, right, footing)
            closed = (holds[right].offset - holds[left].offset).dot(axis)
            excess = closed - maximum(_NARROWEST * width, _LOW * footing.leg_length)
            if anywhere(is_close := is_on & (excess > 0)):
                moves = (befores[f].foot.joints[0].distance(footing.feet[f].joints[0]) for f in (left, right))
                push = axis * minimum(excess, sum(moves))
                share = (1 + holds[right].plant - holds[left].plant) / 2
                for foot, part in ((left, share), (right, share - 1)):
                    pushed = holds[foot]._replace(offset=holds[foot].offset + push * part)
                    holds[foot] = where(is_close, pushed, holds[foot])
        return tuple(holds)

    def _lead(self, drifts: Sequence[Drift], footing: Footing) -> float:
        """Above 0 if the front of the body heads to the left, so that the left foot should go first."""
        if not self._pairs:
            return 0.0
        left, right = self._pairs[0]
        aside = (drifts[left].velocity + drifts[right].velocity).dot(self._across(left, right, footing)[0])
        spin = (drifts[left].spin + drifts[right].spin) * sign(footing.world.volume)
        heading = aside / (_STRIDE * footing.leg_length) + spin / _TURN
        return 0.5 * clamp(heading / _HALTED, -1.0, 1.0)

    def _rate(self, state: StepState, holds: Sequence[FootState], footing: Footing) -> float:
        """In steps a second. A step ends before another foot must pivot or slide, or the pose lifts one."""
        rate, left = where(state.stood > 0, _SLOWEST, self._fastest), 1 + state.delay - state.progress
        for group, hold, drift in zip(self._groups, holds, state.drifts, strict=True):
            angle = maximum(_MARGIN * self._max_twist + hold.twist * sign(drift.spin), 0.01)
            lead = hold.offset.dot(drift.velocity.unit()) / footing.leg_length
            length = _MARGIN * self._max_distance + lead
            speed = drift.velocity.length / footing.leg_length
            hurry = left * maximum(abs(drift.spin) / angle, speed / maximum(length, 0.01))
            rate = maximum(rate, maximum(drift.pace, where(state.group == group, 0.0, hurry)))
        return minimum(rate, self._fastest)

    def _goal(
        self,
        foot: int,
        state: StepState,
        holds: Sequence[FootState],
        footing: Footing,
        left: float,
        rate: float,
    ) -> tuple[Vec, float]:
        """Where a foot is to land in `left` seconds, as an offset and a twist from the present pose."""
        drift, up = state.drifts[foot], footing.up
        ahead = _AHEAD / maximum(rate, drift.pace / 1.5)
        goal, twist = drift.after(left + ahead, up)
        for pair in (pair for pair in self._pairs if foot in pair):
            other, (axis, width) = sum(pair) - foot, self._across(pair[0], pair[1], footing)
            outwards = turned(axis, drift.after(left, up)[1], up) * (1.0 if foot == pair[0] else -1.0)
            # Going sideways, the leading foot reaches out and the other only closes up.
            aside = abs((goal - drift.after(left, up)[0]).dot(outwards))
            goal = goal + outwards * maximum(aside - _NARROW * maximum(width, 0.0) / 2, 0.0)
            apart = footing.feet[foot].joints[0] + goal - footing.feet[other].joints[0] - holds[other].offset
            goal = goal + outwards * maximum((1 - _NARROW) * width - apart.dot(outwards), 0.0)
        return goal, twist

    def _across(self, left: int, right: int, footing: Footing) -> tuple[Vec, float]:
        """The way from the right hip to the left, and how far apart the pose has the ankles along that."""
        axis = footing.world.direction(footing.hips[left] - footing.hips[right]).across(footing.up).unit()
        return axis, (footing.feet[left].joints[0] - footing.feet[right].joints[0]).dot(axis)


def _drift(earlier: Drift, before: Foot, foot: Foot, footing: Footing, dt: float) -> Drift:
    per_second, up = 1 / divisor(dt), footing.up
    velocity = (foot.joints[0] - before.joints[0]).across(up) * per_second
    spin = before.side.angle_to(foot.side, up) * per_second
    pace = maximum(velocity.length / (_STRIDE * footing.leg_length), abs(spin) / _TURN)
    slowing = maximum(earlier.pace - pace, 0.0) * per_second / divisor(pace)
    return where(dt == 0, earlier, Drift(velocity, spin, pace, slowing))


def _way(progress: float) -> float:
    """The fraction of its way that a stepping foot has come. Its speed is even but for the ends."""
    time = clamp((progress - _RISING) / (1 - _RISING - _SINKING))
    early, late = maximum(_EASE - time, 0.0), maximum(time - 1 + _EASE, 0.0)
    return where(
        time < 1, (time - _EASE / 2 + (early * early - late * late) / (2 * _EASE)) / (1 - _EASE), 1.0
    )
