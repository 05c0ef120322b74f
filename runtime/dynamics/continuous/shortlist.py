"""The few pairs that can touch until something has moved by a margin. Slow motion needs no broad phase."""

from bisect import bisect
from collections.abc import Sequence
from itertools import repeat
from math import dist, hypot
from typing import NamedTuple

from ...maths.arrays import Floats
from .broad_phase import BroadPhase, Candidate, Capsule
from .contacts import Search

#: In metres, and as a fraction of the thinnest capsule and particle, which must not pass each other in it.
MARGIN, _THIN_MARGIN = 0.01, 0.3


class Shortlist(NamedTuple):
    #: The nearest come first.
    candidates: Sequence[Candidate]
    gaps: Sequence[float]
    margin: float
    #: The particles, their radii and the capsules that it was made for.
    x: Floats
    radii: list[float]
    capsules: Sequence[Capsule]

    @staticmethod
    def of(broad_phase: BroadPhase, x: Floats, capsules: Sequence[Capsule]) -> "Shortlist":
        margin = min(MARGIN, _THIN_MARGIN * (min(each[-1] for each in capsules) + broad_phase.thinnest))
        grown: list[Capsule] = [(*each[:-1], each[-1] + margin) for each in capsules]
        found = broad_phase.candidates(x, grown)
        gaps = Search(broad_phase, x, margin).gaps(capsules, found)
        near = sorted((gap, each) for gap, each in zip(gaps, found, strict=True) if gap < margin)
        candidates, gaps = [each for _, each in near], [gap for gap, _ in near]
        return Shortlist(candidates, gaps, margin, x.copy(), broad_phase.listed, capsules)

    def within_reach(
        self, broad_phase: BroadPhase, x: Floats, capsules: Sequence[Capsule]
    ) -> Sequence[Candidate] | None:
        """Those whose gaps may have closed, or None once the list is out of date.

        Motion is measured from a root, so that travelling through the world counts for nothing.
        """
        if len(capsules) != len(self.capsules) or broad_phase.listed != self.radii:
            return None
        moves, most = (x - self.x).tolist(), 0.0
        u, v, w = moves[0]
        for now, then in zip(capsules, self.capsules, strict=True):
            _, p, q, r, a, b, c, half, radius = now
            _, p0, q0, r0, a0, b0, c0, half0, radius0 = then
            travel = hypot(p - p0 - u, q - q0 - v, r - r0 - w) + hypot(a - a0, b - b0, c - c0) * half
            if (travel := travel + abs(half - half0) + radius - radius0) > most:
                most = travel
        most += max(map(dist, moves, repeat(moves[0])))
        return self.candidates[: bisect(self.gaps, most)] if most < self.margin else None
