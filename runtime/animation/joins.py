"""Blending a composite's pose wherever its playhead crosses a join or jumps.

The blends are inertial: the new part plays on time, and its difference from the old pose dies away. So times,
events and root motion are those of a cut, and parts whose poses meet are left exactly as they are.
"""

import math
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from ..maths.arrays import EPSILON, TINY, Floats, smoothstep
from ..rig.pose import LOCATION, ROTATION, SCALE, WEIGHT, Layout, Pose
from . import inertialization
from .blending import blend
from .composite_playable import CompositePlayable
from .plan import ConstantPose, Plan, evaluate
from .play_mode import TOLERANCE

#: The most blends that overlap. Only laps that are far shorter than their blends come to that.
_MOST = 16
#: The seconds over which a velocity is measured.
_MOMENT = 1 / 60
#: The peak of x (1 - x)², by which a velocity dies away.
_PEAK = 4 / 27


class Position(NamedTuple):
    """A place in a composite, and the pace at which it is passed."""

    lap: int
    seconds: float
    #: The composite's seconds in a second of play.
    rate: float


class Join(NamedTuple):
    source: Position
    target: Position
    duration: float


class Progress(NamedTuple):
    """A player's playhead, which is never wrapped, and the offset that it shows."""

    playhead: float
    offset: float
    reverse: bool
    #: The playhead's travel in a second.
    speed: float


@dataclass
class State:
    #: Where the last update ended.
    position: Position | None = None
    #: The joins that are being blended, the newest first, each with the seconds since it was passed.
    blends: tuple[tuple[Join, float], ...] = ()


class Joins:
    def __init__(self, playable: CompositePlayable) -> None:
        self.state, self._playable = State(), playable
        self._playback = playable.playbacks[0]
        self._gap = lru_cache(2 * _MOST)(partial(_gap_at, playable))

    def clear(self) -> None:
        self.state = State()

    def jump(self, to: Progress, duration: float) -> None:
        """The playhead has been moved."""
        source, target = self.state.position, self._locate(to)[1]
        if source and (source.lap != target.lap or abs(source.seconds - target.seconds) > TOLERANCE):
            self._add(Join(source, target, duration), 0.0)
        self.state.position = target

    def advance(self, before: Progress, after: Progress, seconds: float) -> None:
        """The playhead has played on for so many seconds."""
        if self._is_reset(before) or self._is_reset(after):
            self.clear()
            return
        state = self.state
        if state.blends:
            aged = ((join, elapsed + seconds) for join, elapsed in state.blends)
            state.blends = tuple(each for each in aged if each[1] < each[0].duration - TOLERANCE)
        first, (last, state.position) = self._locate(before)[0], self._locate(after)
        step = 1 if last > first else -1
        for count in range(first, last, step)[-_MOST:]:
            source, playhead = self._edge(count, step, before)
            target, _ = self._edge(count + step, -step, before)
            if source.lap == target.lap and self._playback.mode == "ping_pong":
                continue
            # A join belongs to the lap that it starts, and the seam of a loop to the first.
            is_seam = abs(source.seconds - target.seconds) > self._playable.length / 2
            duration = self._playable.blend_time(0 if is_seam else max(source.lap, target.lap))
            elapsed = seconds - (abs((playhead - before.playhead) / before.speed) if before.speed else 0.0)
            self._add(Join(source, target, duration), max(elapsed, 0.0))

    def plan(self, plan: Plan, pose: int) -> int:
        for join, elapsed in self.state.blends:
            if gap := self._gap(join, plan.layout, plan.is_additive):
                x = elapsed / join.duration
                pose = plan.add(gap, (1 - smoothstep(x), elapsed * (1 - x) ** 2), pose)
        return pose

    def _add(self, join: Join, elapsed: float) -> None:
        if not join.duration:
            # A cut shows the new pose as it is.
            self.state.blends = ()
        elif elapsed < join.duration - TOLERANCE:
            self.state.blends = ((join, elapsed), *self.state.blends)[:_MOST]

    def _is_reset(self, at: Progress) -> bool:
        return self._playback.mode == "once_and_reset" and at.playhead >= self._playable.length - TOLERANCE

    def _is_descending(self, leg: int, reverse: bool) -> bool:
        """Whether the composite's time falls as the playhead rises. A leg is one play through it all."""
        return reverse != (self._playback.mode == "ping_pong" and leg % 2 == 1)

    def _locate(self, at: Progress) -> tuple[int, Position]:
        """The laps that the playhead has passed in all, and its position."""
        playable, length, speed = self._playable, self._playable.length, at.speed
        if self._playback.mode == "ping_pong":
            leg = math.floor(at.playhead / length)
        else:
            leg = round((at.playhead - at.offset) / length)
        if not self._playback.repeats and (at.offset >= length if speed > 0 else at.offset <= 0):
            speed = 0.0
        lap = playable.lap_at(seconds := length - at.offset if at.reverse else at.offset)
        if self._is_descending(leg, at.reverse):
            return (leg + 1) * playable.lap_count - 1 - lap, Position(lap, seconds, -speed)
        return leg * playable.lap_count + lap, Position(lap, seconds, speed)

    def _edge(self, count: int, side: int, at: Progress) -> tuple[Position, float]:
        """Where a rising playhead leaves a lap (`side` is 1) or enters it (-1), and the playhead there."""
        playable, length = self._playable, self._playable.length
        leg, lap = divmod(count, playable.lap_count)
        if self._is_descending(leg, at.reverse):
            seconds = playable.lap_span(lap := playable.lap_count - 1 - lap)[side < 0]
            return Position(lap, seconds, -at.speed), (leg + 1) * length - seconds
        seconds = playable.lap_span(lap)[side > 0]
        return Position(lap, seconds, at.speed), leg * length + seconds


class _Gap:
    """The operation that blends a join. Its arguments are the amounts of the offset and of the velocity."""

    def __init__(self, old: Pose, offset: Pose, velocity: Pose) -> None:
        self._old, self._offset, self._velocity = ConstantPose(old), offset, velocity
        #: The columns that only the old pose has. They keep its values while their weight falls.
        self._dropped = (offset.data[WEIGHT] > EPSILON) & (offset.data[WEIGHT] == old.data[WEIGHT])

    def __call__(self, amounts: Floats, pose: Pose) -> Pose:
        shifted = inertialization.shifted(amounts, pose, self._offset, self._velocity)
        if not self._dropped.any():
            return shifted
        weights = np.stack((amounts[..., 0], 1 - amounts[..., 0]), axis=-1)
        faded = blend(weights, self._old(amounts), pose)
        return Pose(np.where(self._dropped, faded.data, shifted.data), pose.layout)


def _gap_at(playable: CompositePlayable, join: Join, layout: Layout, is_additive: bool) -> _Gap | None:
    """None if the poses meet."""

    def pose(at: Position, later: float = 0.0) -> Pose:
        plan = Plan(layout, is_additive)
        playable.pose_in_lap(plan, at.lap, at.seconds + at.rate * later)
        return evaluate(plan)

    old, new = pose(join.source), pose(join.target)
    offset = inertialization.difference(old, new)
    if np.abs(offset.data).max(initial=0.0) < EPSILON:
        return None
    arriving = inertialization.velocity(old, pose(join.source, -_MOMENT), _MOMENT)
    leaving = inertialization.velocity(pose(join.target, _MOMENT), new, _MOMENT)
    velocity = arriving.data - leaving.data
    # The velocity takes no bone further than its offset does, so a loop that nearly meets is barely changed.
    for rows in (LOCATION, ROTATION, SCALE):
        reach = np.linalg.norm(velocity[rows], axis=0) * join.duration * _PEAK
        velocity[rows] *= np.minimum(np.linalg.norm(offset.data[rows], axis=0) / (reach + TINY), 1.0)
    return _Gap(old, offset, Pose(velocity, layout))
