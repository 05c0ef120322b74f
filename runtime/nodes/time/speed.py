import math
from collections.abc import Iterator

from ...animation.sync_track import SyncTrack
from ...fields import Boolean, Number, PoseInput
from ...graph.node import PoseNode
from ...graph.queries import cached_query
from ...graph.tick import Tick
from ...maths.root_delta import RootDelta

#: In seconds. Keeps time finite under any number of these nodes.
_LONGEST_STEP = 1e38


class Speed(PoseNode):
    """Change the rate of everything beneath, its fades and events too.

    Below 0, sequences and states [go back the way that they came](logic.md#changing-time).
    """

    type = "speed"
    category = "Time"

    pose = PoseInput("The pose to speed up or slow down")
    speed = Number("Rate of play: 0 pauses, 2 is twice as fast, -1 runs backwards", 1.0, pin=True)
    clamp = Boolean("Pause instead of running backwards", advanced=True)

    @property
    def rate(self) -> float:
        return max(self.speed, 0.0) if self.clamp else self.speed

    def update(self, tick: Tick) -> None:
        dt = min(max(tick.dt * self.rate, -_LONGEST_STEP), _LONGEST_STEP)
        tick.during(dt, tick.span).update(self.pose)

    def find_fixed_duration(self) -> float | None:
        return self.duration() if self.has_fixed_timing() else None

    @cached_query
    def duration(self) -> float:
        return self._stretched(self.pose.duration())

    @cached_query
    def phase(self) -> float:
        return self.pose.phase() * (-1 if self.rate < 0 else 1)

    @cached_query
    def remaining(self) -> float:
        if self.rate < 0:
            if self.pose.is_repeating():
                return self.remaining_by_phase()
            return self._stretched(self.pose.seconds_played())
        return self._stretched(self.pose.remaining())

    @cached_query
    def extra_duration(self) -> float:
        return self._stretched(self.pose.extra_duration())

    @cached_query
    def seconds_played(self) -> float:
        return self.elapsed_by_phase() if self.rate < 0 else self._stretched(self.pose.seconds_played())

    @cached_query
    def sync_track(self) -> SyncTrack | None:
        sync_track = self.pose.sync_track() if self.rate > 0 else None
        return sync_track.slowed(1 / self.rate) if sync_track else None

    def coming_root_deltas(self, seconds: float) -> Iterator[RootDelta]:
        return (delta.scaled(self.rate) for delta in super().coming_root_deltas(seconds))

    def seek(self, phase: float) -> None:
        self.pose.seek(-phase if self.rate < 0 else phase)
        self.mark_touched()

    def _stretched(self, seconds: float) -> float:
        return seconds / abs(self.rate) if self.rate else math.inf if seconds else 0.0
