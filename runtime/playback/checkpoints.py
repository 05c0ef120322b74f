"""Saved states, which bound the cost of a seek within a memory budget."""

import sys
from bisect import bisect_left, bisect_right
from typing import Any

import numpy as np

from ..animation.deferred import DeferredStep
from .instance import Snapshot

DEFAULT_BUDGET = 512 * 2**20
_FIRST_INTERVAL = 16
#: Makes up for what `_size` does not see, such as the objects around a pose. Measured, that is a fifth more.
_UNSEEN = 1.4
_FLOAT = sys.getsizeof(0.0)


class Checkpoints:
    """Snapshots at even intervals. When they outgrow the budget, every other one goes."""

    def __init__(self) -> None:
        #: In bytes.
        self.size = 0
        self.interval = _FIRST_INTERVAL
        self._kept: list[tuple[Snapshot, int]] = []

    def is_due(self, frame: int) -> bool:
        return not frame % self.interval and (not self._kept or frame > self._kept[-1][0].frame)

    def add(self, snapshot: Snapshot, budget: int) -> None:
        size = int(_size(snapshot) * _UNSEEN)
        self._kept.append((snapshot, size))
        self.size += size
        while self._kept and self.size > budget:
            self.interval *= 2
            # Frame 0 is on every interval, so a last checkpoint that is too large must go by force.
            thinned = [kept for kept in self._kept if not kept[0].frame % self.interval]
            self._keep(thinned if len(self._kept) > 1 else [])

    def latest(self, frame: int) -> Snapshot | None:
        """The last one at or before `frame`."""
        count = bisect_right(self._kept, frame, key=_frame)
        return self._kept[count - 1][0] if count else None

    def discard(self, frame: float) -> None:
        """Drop those from `frame` on."""
        self._keep(self._kept[: bisect_left(self._kept, frame, key=_frame)])
        if not self._kept:
            self.interval = _FIRST_INTERVAL

    def _keep(self, kept: list[tuple[Snapshot, int]]) -> None:
        self._kept, self.size = kept, sum(size for _, size in kept)


def _frame(kept: tuple[Snapshot, int]) -> int:
    return kept[0].frame


def _size(value: Any) -> int:
    """What snapshots share is counted for each, but for names and small numbers."""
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
    return size
