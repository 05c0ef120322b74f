"""Values per frame, sampled a block at a time, with a way to find what an edit has changed."""

from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar

import numpy as np

from ....runtime.maths.arrays import Floats

#: Frames are sampled this many at a time, and an edit invalidates them by whole blocks.
_BLOCK = 32
Row = TypeVar("Row")


class Blocks(Generic[Row]):
    def __init__(self, sample: Callable[[Any], Floats], typed: Callable[[Floats], Sequence[Row]]) -> None:
        """`sample` gives a table for an array of frames, and `typed` makes rows of it."""
        self._sample, self._typed = sample, typed
        #: A hash of each block that was handed out.
        self._hashes: dict[int, int] = {}
        #: The last two, as a sub-frame can lie between them.
        self._kept: dict[int, Sequence[Row]] = {}

    def row(self, frame: int) -> Row:
        block, at = divmod(frame, _BLOCK)
        if block not in self._kept:
            table = self._table(block)
            self._hashes[block] = hash(table.tobytes())
            self._kept = dict(list(self._kept.items())[-1:]) | {block: self._typed(table)}
        return self._kept[block][at]

    def first_change(self) -> int | None:
        """The first frame that was handed out and may no longer hold."""
        changed = (
            block
            for block in sorted(self._hashes)
            if self._hashes[block] != hash(self._table(block).tobytes())
        )
        return next((block * _BLOCK for block in changed), None)

    def forget(self, frame: float) -> None:
        self._hashes = {block: value for block, value in self._hashes.items() if block * _BLOCK < frame}
        self._kept = {}

    def _table(self, block: int) -> Floats:
        return self._sample(np.arange(block * _BLOCK, (block + 1) * _BLOCK))
