"""Weights for samples scattered over a plane, by gradient bands (after Johansen)."""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise

from .arrays import EPSILON

Point = tuple[float, float]
#: For a sample, another and the query: the step to the other, and that to the query.
Steps = Callable[[Point, Point, Point], tuple[Point, Point]]
#: In polar space, how much more a difference of direction counts than one of magnitude.
_DIRECTION_BIAS = 2.0


def weights(samples: Sequence[Point], query: Point, is_polar: bool) -> list[float]:
    """They sum to 1. Polar points are an angle and a magnitude, in the form that `normalized` gives."""
    steps: Steps = _polar_steps if is_polar else _cartesian_steps
    bands = []
    for sample in samples:
        band = math.inf
        for other in samples:
            (ex, ey), (dx, dy) = steps(sample, other, query)
            if span := ex * ex + ey * ey:
                band = min(band, 1 - (dx * ex + dy * ey) / span)
                if band <= 0:
                    break
        bands.append(1.0 if band == math.inf else max(band, 0.0))
    total = sum(bands)
    if total >= EPSILON:
        return [band / total for band in bands]
    flat = _on_plane if is_polar else lambda point: point
    distances = [math.dist(flat(sample), flat(query)) for sample in samples]
    return [float(index == distances.index(min(distances))) for index in range(len(samples))]


def normalized(angle: float, magnitude: float) -> Point:
    """With a magnitude that is not negative, and an angle within half a turn of zero."""
    return math.remainder(angle + math.pi * (magnitude < 0), math.tau), abs(magnitude)


def widest_gap(samples: Sequence[Point]) -> float:
    """The largest angle between neighbouring polar samples."""
    angles = sorted(angle for angle, magnitude in samples if magnitude) or [0.0]
    return max(later - earlier for earlier, later in pairwise([*angles, angles[0] + math.tau]))


def _on_plane(point: Point) -> Point:
    return point[1] * math.cos(point[0]), point[1] * math.sin(point[0])


def _cartesian_steps(sample: Point, other: Point, query: Point) -> tuple[Point, Point]:
    return (other[0] - sample[0], other[1] - sample[1]), (query[0] - sample[0], query[1] - sample[1])


def _polar_steps(sample: Point, other: Point, query: Point) -> tuple[Point, Point]:
    mean = (sample[1] + other[1]) / 2 or 1.0
    between = towards = 0.0
    if sample[1] and other[1]:
        between, towards = (math.remainder(point[0] - sample[0], math.tau) for point in (other, query))
        if abs(between) > math.pi - EPSILON:
            between = math.copysign(between, towards)
    return (
        ((other[1] - sample[1]) / mean, _DIRECTION_BIAS * between),
        ((query[1] - sample[1]) / mean, _DIRECTION_BIAS * towards),
    )
