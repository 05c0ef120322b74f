"""Solving links as arrays, in place of the one-by-one order that KawaiiPhysics has."""

from collections.abc import Sequence
from itertools import count

import numpy as np

from ..maths.arrays import TINY, Floats
from .rows import dots, wide


class LinkBatches:
    """The links of one batch share no particle, so they are solved at once."""

    def __init__(self, links: Sequence[tuple[int, int, float, float]]) -> None:
        """Each link has its two ends, its length and its compliance."""
        taken, batches = set[tuple[int, int]](), dict[int, list[tuple[int, int, float, float]]]()
        for link in links:
            batch = next(at for at in count() if taken.isdisjoint(((at, link[0]), (at, link[1]))))
            taken |= {(batch, link[0]), (batch, link[1])}
            batches.setdefault(batch, []).append(link)
        tables = (np.array(each).T for each in batches.values())
        self._batches = [(each[:2].astype(np.intp), wide(each[2]), wide(each[3])) for each in tables]

    def solve(self, x: Floats, sweeps: int, h: float) -> None:
        softness, pulled = 1 / max(h, 1e-4) ** 2, [np.zeros(1)] * len(self._batches)
        for _ in range(sweeps):
            for at, (ends, rests, compliances) in enumerate(self._batches):
                points, alphas = x.take(ends, 0), compliances * softness
                ways = points[1] - points[0]
                lengths = np.sqrt(dots(ways, ways)) + TINY
                pulls = (lengths - rests - alphas * pulled[at]) / (alphas + 2.0)
                pulled[at] = pulled[at] + pulls
                ways *= pulls / lengths
                points[0] += ways
                points[1] -= ways
                x[ends] = points
