"""Marker sync: keeping cycles in step by their markers, however many strides each has."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from ..names import normal

#: The marker last passed, and the fraction of the way from it to the next.
MarkerPosition = tuple[str, float]


class SyncTrack(NamedTuple):
    """The markers of something that repeats, as seen from its playhead."""

    #: The seconds to the next pass of each, above 0 and up to a cycle, soonest first.
    marks: Sequence[tuple[float, str]]
    cycle: float

    @classmethod
    def of(cls, marks: Iterable[tuple[float, str]], now: float, cycle: float) -> "SyncTrack":
        """From times in the cycle. A marker on the playhead has been passed."""
        ahead = ((cycle - (now - at + 1e-9) % cycle + 1e-9, normal(name)) for at, name in marks)
        return cls(sorted(ahead), cycle)

    def slowed(self, factor: float) -> "SyncTrack":
        return SyncTrack([(ahead * factor, name) for ahead, name in self.marks], self.cycle * factor)

    def renamed(self, rename: Callable[[str], str]) -> "SyncTrack":
        return SyncTrack([(ahead, normal(rename(name))) for ahead, name in self.marks], self.cycle)

    def spans(self) -> list[tuple[str, float, float]]:
        """From each marker to the next, the present one first: its name, the seconds to it, its length."""
        begins = [(self.marks[-1][0] - self.cycle, self.marks[-1][1]), *self.marks[:-1]]
        return [(name, at, end - at) for (at, name), (end, _) in zip(begins, self.marks, strict=True)]

    def position_at(self, seconds: float) -> MarkerPosition:
        """Where it will be after so long."""
        spans = self.spans()
        seconds = (seconds - spans[0][1]) % self.cycle + spans[0][1]
        name, begin, length = spans[max(bisect_right(spans, seconds, key=lambda span: span[1]) - 1, 0)]
        return name, (seconds - begin) / length if length else 0.0

    def seconds_to(self, position: MarkerPosition, near: float) -> float:
        """Of all the times at which it is at such a position, the one nearest to `near`."""
        times = (begin + position[1] * length for name, begin, length in self.spans() if name == position[0])
        gaps = ((time - near + self.cycle / 2) % self.cycle - self.cycle / 2 for time in times)
        return near + min(gaps, key=abs)

    def following(self, leader: "SyncTrack", seconds: float) -> float:
        """The seconds to play while the leader plays these. It makes up a lag, but never stops for it."""
        even = seconds * self.spans()[0][2] / (leader.spans()[0][2] or leader.cycle)
        wanted = self.seconds_to(leader.position_at(seconds), even)
        return min(max(wanted, min(even / 4, even * 4)), max(even / 4, even * 4))


def in_common(each: Sequence[SyncTrack]) -> list[SyncTrack] | None:
    """With only the markers that all have, if there are any."""
    names = set.intersection(*({name for _, name in track.marks} for track in each)) if each else None
    if not names:
        return None
    return [SyncTrack([mark for mark in track.marks if mark[1] in names], track.cycle) for track in each]
