"""Play modes: from an unwrapped playhead to a time in a clip, and the markers passed on the way."""

import math
from bisect import bisect_left
from collections.abc import Iterable, Iterator

PLAY_MODES = {
    "loop": "Start again on reaching the end",
    "ping_pong": "Play forwards, then backwards, for ever",
    "once_and_hold": "Play once and stay on the last pose",
    "once_and_reset": "Play once and jump back to the first pose",
}
#: Times this close count as equal, in seconds, so that what lies exactly on a frame happens on it.
TOLERANCE = 1e-6
_CLEARANCE = 4 * TOLERANCE


class Playback:
    """A stretch of `length` seconds and the way it repeats. Offsets count from where play begins."""

    def __init__(
        self, mode: str, length: float, markers: Iterable[tuple[float, str]] = (), gap: float = 0.0
    ) -> None:
        self.mode = mode
        self.length = length
        self.repeats = mode in ("loop", "ping_pong")
        #: The playhead's travel in one cycle. A loop may spend a `gap` between its end and its start.
        self.cycle = {"loop": length + gap, "ping_pong": 2 * length}.get(mode, length)
        #: The offset on which a cycle ends.
        self.end = 0.0 if mode == "ping_pong" else self.cycle
        self.markers = sorted(markers, key=lambda marker: marker[0])
        if mode == "ping_pong":
            inner = [marker for marker in self.markers if TOLERANCE < marker[0] < length - TOLERANCE]
            self.markers += [(2 * length - offset, name) for offset, name in reversed(inner)]
        #: Where anything happens in a cycle, in order.
        self._marked = [*(offset for offset, _ in self.markers), self.cycle]

    def limit(self, playhead: float) -> float:
        """Keep the playhead of a clip that plays once within it."""
        return playhead if self.repeats else min(max(playhead, 0.0), self.length)

    def is_at_end(self, playhead: float) -> bool:
        """Whether a cycle ends here."""
        return min(playhead, self.cycle) > TOLERANCE and (playhead + TOLERANCE) % self.cycle <= 2 * TOLERANCE

    def offset(self, playhead: float) -> float:
        """Seconds into the stretch. Beyond `length` only in a loop's gap."""
        if not self.cycle:
            return 0.0
        if self.mode == "loop":
            offset = (playhead + TOLERANCE) % self.cycle - TOLERANCE
            return 0.0 if offset < 0.0 else offset
        if self.mode == "ping_pong":
            return self.length - abs(playhead % self.cycle - self.length)
        if playhead >= self.length - TOLERANCE and self.mode == "once_and_reset":
            return 0.0
        return self.limit(playhead)

    def mirrored(self, playhead: float) -> float:
        """The playhead that shows the same pose when the stretch is played from its other end."""
        if not self.repeats or not self.cycle:
            return self.length - playhead
        leg = self.length if self.mode == "ping_pong" else self.cycle
        begin = math.floor((playhead + TOLERANCE) / leg) * leg
        return begin + self.length - (playhead - begin)

    def remapped(self, playhead: float, earlier: "Playback", shift: float, is_at_end: bool) -> float:
        """The playhead that shows what one of an `earlier` stretch did, which began `shift` seconds later.

        It keeps its count of cycles. A position that this stretch lacks gives way to the nearest.
        """
        leg, earlier_leg = (p.length if p.mode == "ping_pong" else p.cycle for p in (self, earlier))
        if not earlier_leg:
            return self.limit(min(max(shift, 0.0), leg))
        if not self.repeats:
            is_reset = self.mode == "once_and_reset" and playhead >= earlier_leg - TOLERANCE
            return self.length if is_reset else self.limit(playhead + shift)
        legs = math.floor((playhead + (-TOLERANCE if is_at_end else TOLERANCE)) / earlier_leg)
        along = playhead - legs * earlier_leg
        if self.mode == "ping_pong" and legs % 2:
            shift = leg - earlier_leg - shift
        return legs * leg + min(max(along + shift, 0.0), leg)

    def is_uneventful(self, before: float, after: float) -> bool:
        """Whether a move stays well clear of every marker and of the ends. It is a quick test."""
        if not self.cycle:
            return False
        begin = ((before if before < after else after) - _CLEARANCE) % self.cycle
        return begin + abs(after - before) + 2 * _CLEARANCE < self._marked[bisect_left(self._marked, begin)]

    def crossings(self, before: float, after: float, wraps: bool = True) -> Iterator[tuple[float, str]]:
        """The markers passed, in order, each with its playhead. One on `before` was passed earlier.

        Unless it `wraps`, the cycle beyond `after` is left out.
        """
        forward = after > before
        nudge = TOLERANCE if forward else -TOLERANCE
        low, high = sorted((before + nudge, after + nudge))
        cycles = range(math.floor(low / self.cycle) - 1, math.floor(high / self.cycle) + 1)
        order = 1 if forward else -1
        for cycle in cycles[::order] if self.repeats else (0,):
            for offset, name in self.markers[::order]:
                at = cycle * self.cycle + offset
                beginning = (cycle + (not forward)) * self.cycle
                is_unbegun = not wraps and beginning * order > after * order - 2 * TOLERANCE
                if not is_unbegun and (low < at <= high if forward else low <= at < high):
                    yield at, name
