"""Keyframed curves for the clips that play once."""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np


class Curve:
    """Passes through its keys, given by frame. It eases at each end and extreme, and holds outside them."""

    def __init__(self, keys: Mapping[float, float], slopes: Mapping[float, float] | None = None) -> None:
        """`slopes` sets the change in a frame at some of the keys."""
        self._frames, self._values = np.array(sorted(keys.items()), float).T
        chords = np.diff(self._values) / np.diff(self._frames)
        # The harmonic mean of the chords on either side never overshoots.
        inner = [2.0 * a * b / (a + b) if a * b > 0.0 else 0.0 for a, b in pairwise(chords)]
        automatic = zip(self._frames, (0.0, *inner, 0.0), strict=True)
        self._slopes = [(slopes or {}).get(frame, slope) for frame, slope in automatic]

    def at(self, frame: float) -> float:
        i = int(np.searchsorted(self._frames[1:-1], frame))
        gap = self._frames[i + 1] - self._frames[i]
        t = min(max((frame - self._frames[i]) / gap, 0.0), 1.0)
        eased = self._values[i] + (self._values[i + 1] - self._values[i]) * t * t * (3.0 - 2.0 * t)
        return float(eased + gap * t * (1.0 - t) * ((1.0 - t) * self._slopes[i] - t * self._slopes[i + 1]))
