"""Values per frame, sampled a block at a time, with a way to find what an edit has changed."""

import math
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from itertools import accumulate, pairwise, starmap
from typing import Any, Generic, TypeVar

import numpy as np

from ....runtime.maths.arrays import Floats

#: Frames are sampled this many at a time.
_BLOCK = 32
Row = TypeVar("Row")


class Blocks(Generic[Row]):
    """Each input, such as a parameter, has some columns of the table."""

    def __init__(self, sample: Callable[[Any], Floats], typed: Callable[[Floats], Sequence[Row]]) -> None:
        """`sample` gives a table for an array of frames, and `typed` makes rows of it."""
        self._sample, self._typed = sample, typed
        self._columns: dict[Hashable, slice] = {}
        #: For each input, a hash of each block as it was last handed out.
        self.hashes: dict[Hashable, dict[int, int]] = {}
        #: The last two, as a sub-frame can lie between them.
        self._kept: dict[int, Sequence[Row]] = {}

    def lay_out(self, widths: Mapping[Any, int]) -> None:
        """Give the number of columns of each input."""
        edges = pairwise(accumulate(widths.values(), initial=0))
        self._columns = dict(zip(widths, starmap(slice, edges), strict=True))
        self.hashes = {key: self.hashes.get(key, {}) for key in widths}

    def row(self, frame: int) -> Row:
        block, at = divmod(frame, _BLOCK)
        if block not in self._kept:
            table = self._table(block)
            for key, columns in self._columns.items():
                self.hashes[key][block] = hash(table[:, columns].tobytes())
            self._kept = dict(list(self._kept.items())[-1:]) | {block: self._typed(table)}
        return self._kept[block][at]

    def changes(self, suspects: Mapping[Any, float]) -> Iterator[tuple[Hashable, float]]:
        """Each input that has changed where it was handed out, with the first frame that may be affected.

        `suspects` has the inputs to look at, each with a frame before which it is known to be the same.
        """
        left = {key: since for key, since in suspects.items() if key in self.hashes}
        if left:
            self.forget()
        for block in sorted(set[int]().union(*(self.hashes[key] for key in left))):
            due = [key for key in left if left[key] < (block + 1) * _BLOCK and block in self.hashes[key]]
            table = self._table(block) if due else np.empty(0)
            for key in due:
                if self.hashes[key][block] != hash(table[:, self._columns[key]].tobytes()):
                    yield key, max(block * _BLOCK, math.floor(max(left.pop(key), -1e9)))
            if not left:
                break

    def forget(self) -> None:
        """Sample anew whatever is asked for next."""
        self._kept = {}

    def _table(self, block: int) -> Floats:
        return self._sample(np.arange(block * _BLOCK, (block + 1) * _BLOCK))
