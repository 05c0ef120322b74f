"""The steps that Foot Lock adds when a standing body turns or drifts away from its feet.

The feet form two groups that take turns: left and right on two legs, and the diagonal pairs on four.
A step aims ahead of the pose, so that the foot is as far ahead when it lands as behind when it lifts again.
"""

import math
from collections.abc import Callable, Sequence
from functools import reduce
from itertools import starmap
from operator import or_
from typing import NamedTuple

from ..maths.rows import anywhere, clamp, divisor, maximum, minimum, sign, sqrt, where
from ..maths.transforms import ZERO, Vec
from .foot_plant import FREE, FootState, plant_at, turned
from .footing import STRIDE, TURN, Drift, Footing, Pair

#: In steps a second: the slowest, and the fastest on two legs and on more.
_SLOWEST, _FASTEST, _FASTEST_ON_FOUR = 2.5, 6.5, 8.1
#: A foot steps if it is about to be twisted by this, or to lag by the Settle Distance, in so many seconds.
_TWIST, _FORESIGHT = math.radians(15), 0.15
#: In fractions of those limits: the least that it must lag already, and what it may keep after a last step.
_LEAST, _SETTLED = 0.2, 0.12
#: In seconds: how long no step is added at the start, and after the pose has taken one of its own.
_FIRST_WAIT, _WAIT = 0.2, 0.4
#: In contact heights, and a second: a foot that is higher and climbs faster is being lifted by the pose.
_LIFTED, _CLIMB = 0.5, 2.0
#: A pose that would need fewer steps a second than this has halted.
_HALTED = 0.1
#: In steps: how far ahead of the pose a foot lands.
_AHEAD = 0.55
#: In leg lengths: the height of the shortest step, and of the longest.
_LOW, _HIGH = 0.055, 0.09
#: The fraction of a step at each end in which the foot only rises or sinks, and of the rest to gain speed.
_UPRIGHT, _EASE = 0.14, 0.15
#: The slowest step sinks for this much more of its time.
_CARE = 0.11
#: A step is timed to end when the other feet have come this fraction of the way to their limits.
_MARGIN = 0.85
#: In steps: how much later than its front foot the hind foot of a pair lifts, if there is no hurry.
_DELAY = 0.5
#: The fraction of the pose's width that a step may close.
_NARROW = 0.3

#: Given the feet as they were and how far each swings, the feet as they are held now.
Hold = Callable[[Sequence[FootState], Sequence[float]], tuple[FootState, ...]]


class StepState(NamedTuple):
    drifts: tuple[Drift, ...]
    #: The seconds until the pose counts as standing.
    wait: float = _FIRST_WAIT
    #: 1 while the drifts are measured.
    watch: float = 0.0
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
    def is_alert(self) -> bool:
        """Whether the pose stands, and has left a foot behind."""
        return (self.wait == 0) & (self.watch > 0)


class StepLimits(NamedTuple):
    """Foot Lock's settings of these names."""

    settle_distance: float
    max_distance: float
    max_twist: float
    contact_height: float


class Stepper:
    def __init__(self, places: Sequence[tuple[float, float]], limits: StepLimits) -> None:
        """`places` are how far each leg is to the left and ahead."""
        self._limits = limits
        self._fastest = _FASTEST_ON_FOUR if len(places) > 2 else _FASTEST
        middle = sum(left for left, _ in places) / len(places)
        from_front = sorted(range(len(places)), key=lambda foot: -places[foot][1])
        sides = [[foot for foot in from_front if (places[foot][0] > middle) == own] for own in (True, False)]
        self._pairs: list[Pair] = list(zip(*sides, strict=False))
        ranks = {foot: (rank, side) for side, feet in enumerate(sides) for rank, foot in enumerate(feet)}
        self._groups = [sum(ranks[foot]) % 2 for foot in range(len(places))]
        self._is_hind = [ranks[foot][0] % 2 for foot in range(len(places))]

    def start(self) -> StepState:
        return StepState((Drift(),) * len(self._groups))

    def stepped(
        self,
        state: StepState,
        befores: Sequence[FootState],
        footing: Footing,
        swings: Sequence[float],
        hold: Hold,
        is_on_the_spot: bool,
    ) -> tuple[StepState, tuple[FootState, ...]]:
        """The feet as they are held, but for those that take a step."""
        state = self._waited(self._begun(state, befores, footing), footing, swings)
        if anywhere(was_stepping := state.is_stepping):
            state = self._yielded(state, footing, swings)
            rows = zip(self._are_stepping(state), befores, strict=True)
            befores = [where(is_stepping, each._replace(floor=0.0), each) for is_stepping, each in rows]
            swings = [where(was_stepping, 0.0, swing) for swing in swings]
        holds = hold(befores, swings)
        state = self._watched(state, holds, footing)
        if anywhere(state.is_stepping):
            state, holds = self._advanced(state, holds, footing)
        is_twisted = reduce(or_, (abs(each.twist) >= self._limits.max_twist for each in holds))
        if anywhere(may_cross := state.is_alert | (is_twisted & is_on_the_spot)):
            for pair in self._pairs:
                holds = footing.uncrossed(holds, pair, may_cross)
        return state, holds

    def _are_stepping(self, state: StepState) -> list[bool]:
        return [state.is_stepping & (state.group == group) for group in self._groups]

    def _begun(self, state: StepState, holds: Sequence[FootState], footing: Footing) -> StepState:
        """With a step under way if one is due. That goes by the last frame, so sub-frames agree."""
        is_free = state.is_alert & (state.progress >= 1 + state.delay)
        if not anywhere(is_free):
            return state
        lags, needs = [0.0, 0.0], [0.0, 0.0]
        for group, hold, drift in zip(self._groups, holds, state.drifts, strict=True):
            coming = hold.offset - drift.velocity * _FORESIGHT, hold.twist - drift.spin * _FORESIGHT
            lags[group] = maximum(lags[group], self._lag(hold.offset, hold.twist, footing))
            needs[group] = maximum(needs[group], self._lag(*coming, footing))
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
        size = reduce(maximum, (hold.offset.length for hold in holds)) / (STRIDE * footing.leg_length)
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

    def _waited(self, state: StepState, footing: Footing, swings: Sequence[float]) -> StepState:
        """With what the pose has done on this frame."""
        are_up = [swing > 0.5 for swing in swings]
        for index, foot in enumerate(footing.feet):
            # An animal can keep one paw up, and step with the others.
            is_moving = len(swings) < 3 or abs(footing.climb(index)) > _CLIMB
            are_up.append((foot.height > FREE) & is_moving)
        is_walking = reduce(or_, are_up)
        wait = where(is_walking, _WAIT, maximum(state.wait - footing.dt, 0.0))
        return state._replace(wait=wait, unsettled=where(is_walking, (0.0, 0.0), state.unsettled))

    def _watched(self, state: StepState, holds: Sequence[FootState], footing: Footing) -> StepState:
        """With the drifts, if a step may be near. A foot that stands where the pose has it needs none."""
        is_near, drifts = state.wait < minimum(2 * footing.dt, _WAIT), (Drift(),) * len(holds)
        if anywhere(is_near):
            lag = reduce(maximum, (self._lag(hold.offset, hold.twist, footing) for hold in holds))
            is_near = is_near & ((lag > _SETTLED) | (sum(state.unsettled) > 0) | state.is_stepping)
        if anywhere(is_near):
            drifts = where(is_near, tuple(starmap(footing.drift, enumerate(state.drifts))), drifts)
        return state._replace(drifts=drifts, watch=where(is_near, 1.0, 0.0))

    def _lag(self, offset: Vec, twist: float, footing: Footing) -> float:
        """1 for a foot that is as far from the pose as it may be without a step."""
        return maximum(
            offset.length / (self._limits.settle_distance * footing.leg_length), abs(twist) / _TWIST
        )

    def _yielded(self, state: StepState, footing: Footing, swings: Sequence[float]) -> StepState:
        """A step ends where it is if the pose lifts or swings a foot of the other group."""
        are_lifted = (
            (state.group != group)
            & ((swings[index] > 0.5) | ((foot.height > _LIFTED) & (footing.climb(index) > _CLIMB)))
            for index, (group, foot) in enumerate(zip(self._groups, footing.feet, strict=True))
        )
        is_ended = state.is_stepping & reduce(or_, are_lifted)
        return where(is_ended, state._replace(progress=1 + state.delay, wait=_WAIT), state)

    def _advanced(
        self, state: StepState, holds: Sequence[FootState], footing: Footing
    ) -> tuple[StepState, tuple[FootState, ...]]:
        """Move the stepping feet on, from where `holds` has kept them."""
        rate, moved, up = self._rate(state, holds, footing), list(holds), footing.up
        # At any frame rate, a frame shows the foot in the air.
        progress = where(state.is_stepping, state.progress + minimum(rate * footing.dt, 0.5), state.progress)
        centre = sum((foot.joints[0] for foot in footing.feet), ZERO) / len(holds)
        for foot, (hold, is_stepping) in enumerate(zip(holds, self._are_stepping(state), strict=True)):
            if not anywhere(is_stepping):
                continue
            was, now = (
                clamp(each - state.delay * self._is_hind[foot]) for each in (state.progress, progress)
            )
            goal, twist = self._goal(foot, state, holds, footing, (1 - now) / rate, rate)
            fraction = (_way(now, rate) - _way(was, rate)) / divisor(1 - _way(was, rate))
            # It goes round the other feet, as the body does.
            arm, angle = (hold.foot.joints[0] + hold.offset - centre).across(up), twist - hold.twist
            rest = goal - hold.offset - turned(arm, angle, up) + arm
            offset = hold.offset + turned(arm, angle * fraction, up) - arm + rest * fraction
            # It leaves the ground gently, as a straight knee turns fast for a little lift.
            rise = 4 * now * (1 - now)
            arc = rise * sqrt(rise) * state.height / self._limits.contact_height
            floor = clamp(hold.foot.height, 0.0, _LIFTED) * (arc > 0) + arc
            lifted = FootState(
                hold.foot, offset, hold.twist + angle * fraction, floor, minimum(plant_at(floor), hold.plant)
            )
            moved[foot] = where(is_stepping, lifted, hold)
        return state._replace(progress=progress), tuple(moved)

    def _lead(self, drifts: Sequence[Drift], footing: Footing) -> float:
        """Above 0 if the front of the body heads to the left, so that the left foot should go first."""
        if not self._pairs:
            return 0.0
        left, right = self._pairs[0]
        aside = (drifts[left].velocity + drifts[right].velocity).dot(footing.width((left, right))[0])
        spin = (drifts[left].spin + drifts[right].spin) * sign(footing.world.volume)
        heading = aside / (STRIDE * footing.leg_length) + spin / TURN
        return 0.5 * clamp(heading / _HALTED, -1.0, 1.0)

    def _rate(self, state: StepState, holds: Sequence[FootState], footing: Footing) -> float:
        """In steps a second. A step ends before another foot must pivot or slide, or the pose lifts one."""
        rate, left = where(state.wait == 0, _SLOWEST, self._fastest), 1 + state.delay - state.progress
        for group, hold, drift in zip(self._groups, holds, state.drifts, strict=True):
            angle = maximum(_MARGIN * self._limits.max_twist + hold.twist * sign(drift.spin), 0.01)
            lead = hold.offset.dot(drift.velocity.unit()) / footing.leg_length
            length = _MARGIN * self._limits.max_distance + lead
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
            other, (axis, width) = sum(pair) - foot, footing.width(pair)
            outwards = turned(axis, drift.after(left, up)[1], up) * (1.0 if foot == pair[0] else -1.0)
            # Going sideways, the leading foot reaches out and the other only closes up.
            aside = abs((goal - drift.after(left, up)[0]).dot(outwards))
            goal = goal + outwards * maximum(aside - _NARROW * maximum(width, 0.0) / 2, 0.0)
            apart = footing.feet[foot].joints[0] + goal - footing.feet[other].joints[0] - holds[other].offset
            goal = goal + outwards * maximum((1 - _NARROW) * width - apart.dot(outwards), 0.0)
        return goal, twist


def _way(progress: float, rate: float) -> float:
    """The fraction of its way that a stepping foot has come. Its speed is even but for the ends."""
    time = clamp((progress - _UPRIGHT) / (1 - 2 * _UPRIGHT - _CARE * _SLOWEST / rate))
    early, late = maximum(_EASE - time, 0.0), maximum(time - 1 + _EASE, 0.0)
    return where(
        time < 1, (time - _EASE / 2 + (early * early - late * late) / (2 * _EASE)) / (1 - _EASE), 1.0
    )
