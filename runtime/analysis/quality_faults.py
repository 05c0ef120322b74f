"""Which frames of a shot are bad enough to look at."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ..maths.arrays import TINY, Floats, length
from .gait import runs
from .quality import Motion, jumps
from .quality_report import Fault, Figure

#: In leg lengths: by default, a slide or a penetration of more than this is a fault.
TOLERANCE = 0.01
#: A pop is a fault at so many times the tolerance, or at this angle.
POP_TOLERANCES, POP_ANGLE = 5, math.radians(15)
#: A pop is so many times as large as those around it. Fast motion has large ones all through.
_SUDDEN = 3


class Series(NamedTuple):
    """For each sample, the worst value and the bone that has it."""

    values: Floats
    bones: Any

    @staticmethod
    def empty(count: int) -> "Series":
        return Series(np.full(count, -np.inf), np.zeros(count, int))

    def worst(self, motion: Motion) -> Figure:
        at = int(self.values.argmax())
        return motion.figure(max(self.values[at], 0.0), at, self.bones[at])

    def raise_to(self, values: Floats, bone: int) -> None:
        is_worse = values > self.values
        self.values[is_worse], self.bones[is_worse] = values[is_worse], bone


def sudden(steps: Floats) -> Floats:
    """For each step, its jump if that stands out, and otherwise 0.

    A step that lies between its neighbours is only a change of speed, as when a foot lands.
    """
    sizes = jumps(steps)
    own, change = steps[1:-1] - steps[:-2], steps[2:] - steps[:-2]
    along = np.clip((own * change).sum(axis=1) / ((change * change).sum(axis=1) + TINY), 0.0, 1.0)
    beyond = np.concatenate((sizes[:1], length(own - change * along[:, None])[:, 0], sizes[-1:]))
    # A jump echoes in the steps next to it, so those further off tell what is usual.
    padded = np.pad(sizes, 4)
    usual = np.max([padded[start : start + len(sizes)] for start in (0, 1, 2, 6, 7, 8)], axis=0)
    return np.where(beyond > _SUDDEN * usual, sizes, 0.0)


def faults_in(kind: str, series: Series, limit: float, motion: Motion) -> Iterator[Fault]:
    """One for each run of samples above the limit."""
    for start, stop in runs(series.values > limit):
        at = start + int(series.values[start:stop].argmax())
        worst = motion.figure(series.values[at], at, series.bones[at])
        yield Fault(kind, float(motion.frames[start]), float(motion.frames[stop - 1]), worst)
