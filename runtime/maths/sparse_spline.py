"""Many curves together, in a size that follows their keys and not the frames between those."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from .arrays import Floats
from .spline import SNAP, Spline, all_knots

#: A table of more spans, all columns counted, may have only so many for each span of the splines in it.
_SMALL_TABLE, _MOST_WASTE = 250_000, 8


class Cycle(NamedTuple):
    """Beyond `first` and `last`, a curve repeats the `period` that lies just within them."""

    first: float = -np.inf
    last: float = np.inf
    period: float = 1.0
    #: What each repeat adds, going back and going on.
    before: float = 0.0
    after: float = 0.0


class Column(NamedTuple):
    spline: Spline
    cycle: Cycle | None = None


class SparseSpline:
    """As a stack of splines, but each column keeps its own knots. It is smaller, and slower to sample."""

    def __init__(self, curves: Sequence[Column], start: float, end: float) -> None:
        columns = [Spline.stack([spline], start, end) for spline, _ in curves]
        self._cycles = [cycle for _, cycle in curves]
        self._cycle_table = np.array([cycle or Cycle() for cycle in self._cycles]).T
        #: Those of all columns together.
        self.knots = all_knots(columns, start, end)
        #: The spans of one column after another: where each begins, and (span, power) its polynomial.
        self._begins = np.concatenate([column.knots for column in columns])
        self.coefficients = np.zeros((len(self._begins), max(each.coefficients.shape[1] for each in columns)))
        self._bounds = np.cumsum([0, *(len(column.knots) for column in columns)])
        for first, own in zip(self._bounds, (each.coefficients[..., 0] for each in columns), strict=False):
            self.coefficients[first : first + len(own), : own.shape[1]] = own
        # Numbered by column and then by knot, the spans of all columns are found in one search.
        self._offsets = np.arange(len(columns)) * len(self.knots)
        self._numbers = np.repeat(self._offsets, np.diff(self._bounds)) + self.knots.searchsorted(
            self._begins
        )

    @property
    def tables(self) -> tuple[Floats, ...]:
        """All that decides its values."""
        return self._bounds, self._begins, self.coefficients, self._cycle_table

    def sample(self, times: Any) -> Floats:
        times = np.asarray(times)[..., None]
        first, last, period, before, after = self._cycle_table
        back, on = (np.ceil((beyond - SNAP).clip(0.0) / period) for beyond in (first - times, times - last))
        times = times + (back - on) * period
        numbers = self._offsets + self.knots[1:].searchsorted(times + SNAP, "right")
        spans = self._numbers.searchsorted(numbers, "right") - 1
        since, values = times - self._begins[spans], np.zeros(spans.shape)
        for coefficients in self.coefficients.T[::-1]:
            values = values * since + coefficients[spans]
        return values + back * before + on * after

    def column(self, index: int) -> Column:
        spans = slice(*self._bounds[index : index + 2])
        return Column(Spline(self._begins[spans], self.coefficients[spans]), self._cycles[index])

    def scattered(self, picked: list[int], blank: Floats, *cells: Any) -> Callable[[Any], Floats]:
        def sample(times: Any) -> Floats:
            data = np.broadcast_to(blank, np.shape(times) + blank.shape).copy()
            data[..., *cells] = self.sample(times)[..., picked]
            return data

        return sample


def joined(columns: Sequence[Column], start: float, end: float) -> Spline | SparseSpline:
    """A stack of these, unless one repeats or their knots coincide too little for that."""
    splines = [spline for spline, _ in columns]
    size = len(all_knots(splines, start, end)) * len(splines)
    is_wasteful = size > max(_SMALL_TABLE, _MOST_WASTE * sum(len(spline.knots) for spline in splines))
    if is_wasteful or any(cycle for _, cycle in columns):
        return SparseSpline(columns, start, end)
    return Spline.stack(splines, start, end)


def column_of(table: Spline | SparseSpline, index: int) -> Column:
    if isinstance(table, SparseSpline):
        return table.column(index)
    return Column(Spline(table.knots, table.coefficients[..., index]))
