"""Measuring a dense mesh with few queries: finding its deepest point, and thinning it out."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..jobs import Job
from ..maths.arrays import Floats, length

#: So few points are all asked, in less time than it takes to group them.
_FEW = 100
#: How much narrower the cells of each round of a search are, and how many rounds there are.
_NARROWER, _ROUNDS = 3, 4


def cell_keys(points: Floats, width: float) -> Any:
    """A number for each point, which those in one cell of a grid share."""
    x, y, z = (((axis - axis.min()) / width).astype(np.int64) for axis in points.T)
    return x + (y << 21) + (z << 42)


def deepest(points: Floats, depth_of: Callable[[Any], float], finest: float) -> Job[tuple[float, int]]:
    """The greatest depth, which is at least 0, and its point. `depth_of` is a signed distance.

    The lowest point of each cell is asked. The others are at most their distance from it deeper, which rules
    out most of them. The cells narrow down to `finest`, which bounds the error.
    """
    left, best = np.arange(len(points)), (0.0, 0)
    for width in finest * float(_NARROWER) ** np.arange(_ROUNDS)[::-1]:
        if not len(left):
            break
        yield 0.0
        own = points[left]
        keys = cell_keys(own, width) if len(left) > _FEW else np.arange(len(left))
        cells, cell_of = np.unique(keys, return_inverse=True)
        lows = np.full(len(cells), np.inf)
        np.minimum.at(lows, cell_of, own[:, 2])
        lowest, asked = np.flatnonzero(own[:, 2] == lows[cell_of]), np.empty(len(cells), int)
        asked[cell_of[lowest]] = lowest
        depths = np.array([depth_of(point) for point in own[asked].tolist()])
        if depths.max() > best[0]:
            best = float(depths.max()), int(left[asked[depths.argmax()]])
        left = left[depths[cell_of] + length(own - own[asked][cell_of])[:, 0] > best[0]]
    return best


def thinned(points: Floats, groups: Any, most: int) -> Job[Any]:
    """For each point, the one that stands for it, of which there are at most so many if that can be.

    Points of different groups are kept apart, as two legs that touch must be.
    """
    standing, size = np.arange(len(points)), float(np.ptp(points, axis=0).max()) if len(points) else 0.0
    kept, width = standing, size / 1000
    while len(kept) > most and 0 < width < size:
        yield 0.0
        cell_of = np.unique(cell_keys(points, width), return_inverse=True)[1]
        keys = cell_of * (int(groups.max()) + 2) + groups
        _, kept, kept_of = np.unique(keys, return_index=True, return_inverse=True)
        # The count falls with the square of the width, as the points lie on a surface.
        standing, width = kept[kept_of], width * min(max((len(kept) / most) ** 0.5, 1.1), 3.0)
    return standing
