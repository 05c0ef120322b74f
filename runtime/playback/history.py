"""What has happened on the frames that a player has been through."""

import math
from array import array
from bisect import bisect_left, bisect_right
from typing import NamedTuple

import numpy as np

from ..graph.context import Context, Event
from ..maths.arrays import Floats

#: Of one step. A clip at a wild speed sends thousands.
_MOST_EVENTS = 64
#: The bytes that one takes, with its numbers and a name of its own.
_EVENT = 256
#: The endings of the events that open a stretch of time, with those that close it.
_PAIRS = {"entered": "left", "begin": "end", "started": "ended"}
_CLOSING = {closing: opening for opening, closing in _PAIRS.items()}


class Interval(NamedTuple):
    """A state, a notify state or a montage."""

    node: str
    name: str
    begin: float
    end: float


class History:
    def __init__(self, start: int) -> None:
        self.start = start
        #: The last frame that has been evaluated, and the last that had been before an edit.
        self.until = self.once_until = start - 1
        self._events: list[Event] = []
        #: The step that sent each event.
        self._steps: list[int] = []
        self._root_delta = array("d")

    def add(self, context: Context) -> None:
        """Take in the step that follows `until`."""
        self.until = context.frame
        if context.events:
            events = [event for event in context.events if not event.name.endswith(":tick")][:_MOST_EVENTS]
            self._events += events
            self._steps += [context.frame] * len(events)
        if context.accumulator.is_used:
            self._root_delta.extend(context.accumulator.state.total)

    def fit(self, budget: int) -> int:
        """Drop the oldest events, which only the editor shows, to fit so many bytes. Gives its size."""
        path = len(self._root_delta) * self._root_delta.itemsize
        if (excess := len(self._events) - max(budget - path, 0) // _EVENT) > 0:
            del self._events[:excess], self._steps[:excess]
        return path + len(self._events) * _EVENT

    def discard(self, frame: float) -> None:
        """Forget the steps from `frame` on."""
        if frame <= self.until:
            self.once_until = max(self.once_until, self.until)
            self.until = math.ceil(max(frame, self.start)) - 1
            kept = bisect_right(self._steps, self.until)
            del self._events[kept:], self._steps[kept:], self._root_delta[4 * (self.until + 1 - self.start) :]

    def events(self, first: float, last: float) -> list[Event]:
        """Those that the steps to these frames sent, without the ticks of notify states."""
        return self._events[bisect_left(self._steps, first) : bisect_right(self._steps, last)]

    def lanes(self) -> tuple[list[Interval], list[Event]]:
        """What lasts, up to `until` if it has not ended, and the events that are only a moment."""
        intervals, moments, begun = [], [], dict[tuple[str, str, str], float]()
        for event in self._events:
            name, _, ending = event.name.rpartition(":")
            if name and ending in _PAIRS:
                begun.setdefault((event.node, name, ending), event.frame)
            elif (begin := begun.pop((event.node, name, _CLOSING.get(ending, "")), None)) is not None:
                intervals.append(Interval(event.node, name, begin, event.frame))
            else:
                moments.append(event)
        intervals += [Interval(node, name, begin, self.until) for (node, name, _), begin in begun.items()]
        return sorted(intervals, key=lambda interval: interval.begin), moments

    def root_delta(self, first: int, last: int) -> Floats:
        """(frame, 4): the root motion since the start, on those of these frames that are known."""
        low, high = (4 * max(frame - self.start, 0) for frame in (first, last + 1))
        return np.array(self._root_delta[low:high]).reshape(-1, 4)
