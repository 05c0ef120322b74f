"""Parts of clips end to end, as one playable."""

import math
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from ..errors import Problem
from ..maths.root_delta import STILL, RootDelta
from ..rig.ground_space import GroundSpace
from .plan import Plan
from .play_mode import TOLERANCE
from .playable import ClipPlayable, NotifyWindow, Playable


class CompositeSegment(NamedTuple):
    playable: ClipPlayable
    #: Never zero. Below zero, it plays backwards.
    rate: float
    loops: int
    #: The seconds in which the join at the start of each of its laps is blended.
    blend_time: float

    @property
    def length(self) -> float:
        return self.playable.length * self.loops / abs(self.rate)

    def timed(self, start: float, seconds: float) -> Iterator[float]:
        """Each time at which a time of its clip comes round, given when the segment starts."""
        offset = self.playable.length - seconds if self.rate < 0 else seconds
        return (start + (lap * self.playable.length + offset) / abs(self.rate) for lap in range(self.loops))

    def markers(self, start: float) -> Iterator[tuple[float, str]]:
        """In the order of play, given when the segment starts."""
        ordered = sorted(self.playable.markers, key=lambda marker: marker[0])[:: 1 if self.rate > 0 else -1]
        for times in zip(*(self.timed(start, at) for at, _ in ordered), strict=True):
            yield from zip(times, (name for _, name in ordered), strict=True)

    def goes_on_from(self, other: "CompositeSegment") -> bool:
        """Whether it starts on the very frame that the other ends on."""
        begin = self.playable.start + self.playable.length * (self.rate < 0)
        end = other.playable.start + other.playable.length * (other.rate > 0)
        return self.playable.clip is other.playable.clip and abs(begin - end) <= TOLERANCE

    def root_delta(self, seconds: float) -> RootDelta:
        playable, end = self.playable, seconds * abs(self.rate)
        return playable.root_delta(0.0, end, self.rate < 0) if playable.has_root_motion else STILL


class CompositePlayable(Playable):
    """A lap is one play through one segment. Its poses are cut from lap to lap, and `Joins` blends them."""

    def __init__(self, segments: Sequence[CompositeSegment], mode: str) -> None:
        self._segments = [segment for segment in segments if segment.length] or segments[:1]
        *self._starts, length = accumulate((segment.length for segment in self._segments), initial=0.0)
        *self._first_laps, self.lap_count = accumulate((each.loops for each in self._segments), initial=0)
        markers, states, latest = [], [], 0.0
        previous = (None, *self._segments)
        for start, segment, before in zip(self._starts, self._segments, previous, strict=False):
            # A marker on a frame that two segments share is passed once.
            first = start + TOLERANCE if before and segment.goes_on_from(before) else -math.inf
            for time, name in segment.markers(start):
                if time > first:
                    # Rounding must not change the order of those that meet at a join.
                    markers.append((latest := max(latest, time), name))
            for begin, end, name in segment.playable.states:
                edges = zip(segment.timed(start, begin), segment.timed(start, end), strict=True)
                states += [NotifyWindow(min(pair), max(pair), name) for pair in edges]
        super().__init__(length, markers, states, mode, 0.0)
        self.has_root_motion = any(segment.playable.has_root_motion for segment in segments)

    @cached_property
    def motion_problems(self) -> list[Problem]:
        return [problem for segment in self._segments for problem in segment.playable.motion_problems]

    @cached_property
    def _origins(self) -> list[RootDelta]:
        root_deltas = (segment.root_delta(segment.length) for segment in self._segments)
        return list(accumulate(root_deltas, RootDelta.then, initial=STILL))

    def pose(self, plan: Plan, seconds: float) -> int:
        return self.pose_in_lap(plan, self.lap_at(seconds), seconds)

    def pose_in_lap(self, plan: Plan, lap: int, seconds: float) -> int:
        """A time outside the lap gives its nearer end."""
        index = self._index_of(lap)
        (playable, rate, _, _), since = self._segments[index], max(seconds - self._starts[index], 0.0)
        offset = since * abs(rate) - (lap - self._first_laps[index]) * playable.length
        return playable.plan(plan, min(max(offset, 0.0), playable.length), rate < 0)

    def lap_at(self, seconds: float) -> int:
        """A join belongs to the lap that starts on it."""
        index = bisect_right(self._starts, seconds + TOLERANCE, 1) - 1
        (playable, rate, loops, _), since = self._segments[index], max(seconds - self._starts[index], 0.0)
        laps = min((since + TOLERANCE) * abs(rate) // playable.length, loops - 1) if playable.length else 0
        return self._first_laps[index] + int(laps)

    def lap_span(self, lap: int) -> tuple[float, float]:
        segment = self._segments[index := self._index_of(lap)]
        length = segment.length / segment.loops
        begin = self._starts[index] + (lap - self._first_laps[index]) * length
        return begin, begin + length

    def blend_time(self, lap: int) -> float:
        return self._segments[self._index_of(lap)].blend_time

    def root_at(self, seconds: float) -> RootDelta:
        index = bisect_right(self._starts, seconds, 1) - 1
        return self._origins[index].then(self._segments[index].root_delta(seconds - self._starts[index]))

    def root_bone_weight(self, ground: GroundSpace) -> tuple[int, float]:
        return self._segments[0].playable.root_bone_weight(ground)

    def _index_of(self, lap: int) -> int:
        return bisect_right(self._first_laps, lap) - 1
