"""Animation curves as piecewise polynomials.

Linear and constant keys, and Bézier spans with ordinary handles, are polynomials of time, so they
are held exactly. Any other span is split until cubics follow it.
"""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import comb
from typing import Any

import numpy as np

from .arrays import Flags, Floats

#: A time this close before a key counts as on it, in frames. Blender does the same.
SNAP = 1e-4
#: The error allowed on whole frames and between them, for values of size 1.
_TOLERANCE, _SUB_FRAME_TOLERANCE = 5e-7, 1e-4
_NARROWEST = 1 / 32
#: Where a span is sampled: four points to fit, three to check. Never at its end, where it may jump.
_FRACTIONS = np.array([0.0, 0.3, 0.65, 0.98, 0.12, 0.48, 0.85])


@dataclass(frozen=True, eq=False)
class Spline:
    #: (span,), ascending. The first and the last span continue without end; the last is constant.
    knots: Floats
    #: (span, power, ...): the polynomial in the time since the span's knot, lowest power first.
    coefficients: Floats

    @classmethod
    def constant(cls, value: float) -> "Spline":
        return cls(np.zeros(1), np.array([[value]], dtype=np.float64))

    @classmethod
    def through(cls, times: Floats, values: Floats, held: Flags | None = None) -> "Spline":
        """Join keys by straight lines. A key marked in `held` keeps its value until the next."""
        widths = np.diff(times)
        slopes = np.append(np.diff(values) / np.where(widths > 0, widths, np.inf), 0.0)
        if held is not None:
            slopes[held] = 0.0
        # The extra knot holds the first value before the first key.
        coefficients = np.column_stack((np.append(values[0], values), np.append(0.0, slopes)))
        return cls(np.append(times[0] - 1.0, times), coefficients)

    @classmethod
    def fit(cls, curve: Callable[[float], float], corners: Floats) -> "Spline":
        """Follow any curve from the first to the last of `corners`, the times where it may kink or jump."""
        starts, ends = corners[:-1], corners[1:]
        knots, pieces = [corners[-1:]], [np.array([[curve(corners[-1]), 0.0, 0.0, 0.0]])]
        while len(starts):
            coefficients, error = _fit_spans(curve, starts, ends)
            middles = (starts + ends) / 2
            frames = np.rint(middles)
            has_frame = (starts + SNAP < frames) & (frames < ends - SNAP)
            is_wide = ends - starts > _NARROWEST
            split = np.where(has_frame, error > _TOLERANCE, is_wide & (error > _SUB_FRAME_TOLERANCE))
            knots.append(starts[~split])
            pieces.append(coefficients[~split])
            cuts = np.where(has_frame, frames, middles)[split]
            starts, ends = np.append(starts[split], cuts), np.append(cuts, ends[split])
        times = np.concatenate(knots)
        order = np.argsort(times)
        return cls(times[order], np.concatenate(pieces)[order])

    @classmethod
    def stack(cls, splines: Sequence["Spline"], start: float, end: float) -> "Spline":
        """One spline with a column for each of these, valid from `start` to `end`."""
        knots = all_knots(splines, start, end)
        powers = max((spline.coefficients.shape[1] for spline in splines), default=1)
        coefficients = np.zeros((len(knots), powers, len(splines)))
        for column, spline in enumerate(splines):
            spans = np.searchsorted(spline.knots[1:], knots, side="right")
            own, shift = spline.coefficients[spans], knots - spline.knots[spans]
            for high in range(own.shape[1]):
                for low in range(high + 1):
                    coefficients[:, low, column] += comb(high, low) * own[:, high] * shift ** (high - low)
        coefficients[-1, 1:] = 0.0
        return cls(knots, coefficients)

    @property
    def tables(self) -> tuple[Floats, ...]:
        """All that decides its values."""
        return self.knots, self.coefficients

    def sample(self, times: Any) -> Floats:
        """A new array of the values at one time, or at an array of times."""
        spans: Any
        since: Any
        if isinstance(times, float):
            # Python's own numbers are quicker than numpy's.
            spans = bisect_right(self._knot_list, float(times) + SNAP, 1) - 1
            since = float(times) - self._knot_list[spans]
        else:
            spans = self.knots[1:].searchsorted(times + SNAP, "right")
            since = times - self.knots[spans]
            since = since.reshape(since.shape + (1,) * (self.coefficients.ndim - 2))
        top = self.coefficients.shape[1] - 1
        values: Floats = self.coefficients[spans, top] * (since if top else 1.0)
        for power in range(top - 1, -1, -1):
            values += self.coefficients[spans, power]
            if power:
                values *= since
        return values

    def scattered(self, picked: list[int], blank: Floats, *cells: Any) -> Callable[[Any], Floats]:
        """As `sample`, but it gives copies of `blank` that have the `picked` columns in these cells."""
        coefficients = np.zeros((*self.coefficients.shape[:2], *blank.shape))
        coefficients[:, 0] = blank
        coefficients[..., *cells] = self.coefficients[..., picked]
        spline = Spline(self.knots, coefficients)
        return lambda times: (
            spline._sample_rows(times) if getattr(times, "ndim", 0) == 1 else spline.sample(times)
        )

    def _sample_rows(self, times: Floats) -> Floats:
        """`sample` for (row, column) values. In memory, the result has each row of all the times together.

        numpy keeps that order through arithmetic, and works on such a row in one go instead of time by time.
        """
        count, powers, rows, columns = self.coefficients.shape
        table = self.coefficients.reshape(count * powers * rows, columns)
        spans = self.knots[1:].searchsorted(times + SNAP, "right")
        since = (times - self.knots[spans]).repeat(columns).reshape(len(times), columns)
        *lower, top = np.arange(powers * rows).reshape(powers, rows, 1) + spans * (powers * rows)
        values: Floats = table.take(top, axis=0)
        for indices in reversed(lower):
            values *= since
            values += table.take(indices, axis=0)
        return values.swapaxes(0, 1)

    @cached_property
    def _knot_list(self) -> list[float]:
        return self.knots.tolist()


def all_knots(splines: Sequence[Spline], start: float, end: float) -> Floats:
    knots = np.unique(np.concatenate([[start, end], *(spline.knots for spline in splines)]))
    return knots[(knots >= start) & (knots <= end)]


def _fit_spans(curve: Callable[[float], float], starts: Floats, ends: Floats) -> tuple[Floats, Floats]:
    """A cubic for each span, and how far it strays from the curve."""
    widths = (ends - starts)[:, None]
    # Blender evaluates at float32 times. Fit at the times that it really uses.
    times = (starts[:, None] + widths * _FRACTIONS).astype(np.float32).astype(np.float64)
    values = np.fromiter(map(curve, times.ravel().tolist()), np.float64).reshape(times.shape)
    is_sliver = (np.diff(times[:, :4]) < 2 * SNAP).any(axis=1, keepdims=True)
    fractions = np.where(is_sliver, _FRACTIONS, (times - starts[:, None]) / widths)
    values = np.where(is_sliver, values[:, :1], values)
    basis = fractions[..., None] ** np.arange(4)
    cubics = np.linalg.solve(basis[:, :4], values[:, :4, None])
    error = np.abs((basis @ cubics)[..., 0] - values).max(axis=1) / np.abs(values).max(axis=1, initial=1.0)
    return cubics[..., 0] / widths ** np.arange(4), error
