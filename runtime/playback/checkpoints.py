"""Saved states, which bound the cost of a seek within a memory budget."""

import sys
from bisect import bisect_right
from collections.abc import Hashable, Iterator, Sequence
from itertools import chain, compress, repeat
from operator import is_not
from typing import Any, NamedTuple

import numpy as np

from ..animation.deferred import DeferredStep
from .instance import Snapshot

DEFAULT_BUDGET = 512 * 2**20
FIRST_INTERVAL = 16
#: Makes up for what `size_of` does not see, such as the objects around a pose: a fifth, measured.
_UNSEEN = 1.4
_FLOAT = sys.getsizeof(0.0)


class Checkpoint(NamedTuple):
    snapshot: Snapshot
    #: One for each state. By them, the player of an edited graph finds the states that its nodes had.
    keys: Sequence[Hashable]
    size: int = 0

    @property
    def frame(self) -> int:
        return self.snapshot.frame


class Checkpoints:
    """Snapshots at even intervals. When they outgrow the budget, every other one goes.

    The player knows which of them hold. The others stay until they are replaced.
    """

    def __init__(self) -> None:
        #: In bytes.
        self.size = 0
        self.interval = FIRST_INTERVAL
        self._kept: list[Checkpoint] = []

    def add(self, checkpoint: Checkpoint, budget: int) -> None:
        """It replaces any that lie in the interval that it ends."""
        kept, ends = self._kept, (checkpoint.frame - self.interval, checkpoint.frame)
        span = slice(*(bisect_right(kept, end, key=_frame) for end in ends))
        snapshot, before = checkpoint.snapshot, kept[span.start - 1].snapshot.states if span.start else []
        own = list(compress(snapshot.states, map(is_not, snapshot.states, chain(before, repeat(None)))))
        added = checkpoint._replace(
            size=size_of(snapshot._replace(states=own)) + sys.getsizeof(snapshot.states)
        )
        self.size += added.size - sum(each.size for each in kept[span])
        kept[span] = [added]
        while self._kept and self.size > budget:
            self.interval *= 2
            # Frame 0 is on every interval, so a last checkpoint that is too large must go by force.
            self._kept = list(self._thinned()) if self._kept[1:2] else []
            self.size = sum(each.size for each in self._kept)

    def latest(self, frame: float) -> Checkpoint | None:
        """The last one at or before `frame`."""
        count = bisect_right(self._kept, frame, key=_frame)
        return self._kept[count - 1] if count else None

    def following(self, frame: int) -> Checkpoint | None:
        """The first one after `frame`."""
        count = bisect_right(self._kept, frame, key=_frame)
        return self._kept[count] if count < len(self._kept) else None

    def _thinned(self) -> Iterator[Checkpoint]:
        """A state that several share counts for the first of them, so those that go may pass it on."""
        before, between = list[Any](), list[Any]()
        for each in self._kept:
            states = each.snapshot.states
            if not each.frame % self.interval:
                rows = zip(states, between, chain(before, repeat(None)), strict=False)
                passed = [state for state, last, kept in rows if state is last and state is not kept]
                yield each._replace(size=each.size + size_of(passed)) if passed else each
                before = states
            between = states


def _frame(checkpoint: Checkpoint) -> int:
    return checkpoint.snapshot.frame


def size_of(value: Any) -> int:
    """In bytes, without names and small numbers. What it shares with other values counts too."""
    size, pending = 0, [value]
    for each in pending:
        if type(each) is float:
            size += _FLOAT
        elif isinstance(each, dict | list | tuple):
            size += sys.getsizeof(each)
            pending += each.values() if isinstance(each, dict) else each
        elif isinstance(each, DeferredStep):
            pending.append(each.contents())
        elif isinstance(each, np.ndarray):
            # A view keeps the whole of its base.
            size += sys.getsizeof(each) + getattr(each.base, "nbytes", 0)
        elif not isinstance(each, int | str | None):
            size += sys.getsizeof(each)
    return int(size * _UNSEEN)
