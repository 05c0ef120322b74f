"""Solving links as arrays, in place of the one-by-one order that KawaiiPhysics has."""

from collections.abc import Sequence
from itertools import count

import numpy as np

from ..maths.arrays import TINY, Floats, Indices
from .rows import SUM, wide


class LinkBatches:
    """The links of one batch share no particle, so they are solved at once."""

    def __init__(self, links: Sequence[tuple[int, int, float, float]]) -> None:
        """Each link has its two ends, its length and its compliance."""
        taken, batches = set[tuple[int, int]](), dict[int, list[tuple[int, int, float, float]]]()
        for link in links:
            batch = next(at for at in count() if taken.isdisjoint(((at, link[0]), (at, link[1]))))
            taken |= {(batch, link[0]), (batch, link[1])}
            batches.setdefault(batch, []).append(link)
        self._links = [np.array(each).T for each in batches.values()]
        self._prepared: tuple[float, list[tuple[Indices, Indices, Floats, Floats, Floats]]] = 0.0, []

    def solve(self, x: Floats, sweeps: int, h: float) -> None:
        if self._prepared[0] != h:
            self._prepared = h, [_prepared(links, 1 / max(h, 1e-4) ** 2) for links in self._links]
        batches, pulled = self._prepared[1], dict[int, Floats]()
        for sweep in range(sweeps):
            for at, (ends, numbers, rests, alphas, divisors) in enumerate(batches):
                points = x.take(ends, 0)
                first, second = points[0], points[1]
                ways = second - first
                lengths = np.sqrt((ways * ways).dot(SUM))
                lengths += TINY
                pulls = lengths - rests
                if sweep:
                    pulls -= alphas * pulled[at]
                pulls /= divisors
                pulled[at] = pulled[at] + pulls if sweep else pulls
                ways *= pulls / lengths
                first += ways
                second -= ways
                x.put(numbers, points)


def _prepared(links: Floats, softness: float) -> tuple[Indices, Indices, Floats, Floats, Floats]:
    """The ends, where their numbers are among all, the lengths, and two terms of the compliances."""
    ends, alphas = links[:2].astype(np.intp), wide(links[3]) * softness
    return ends, (ends[..., None] * 3 + np.arange(3)).ravel(), wide(links[2]), alphas, alphas + 2.0
