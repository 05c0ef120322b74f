"""How long a step may be on the ground ahead: one tread of stairs, or a small rise of a slope."""

import math
from collections.abc import Iterator
from itertools import pairwise

from ...maths.transforms import Vec
from ..terrain import Hit
from .clearance import edge_between
from .footholds import Ground, is_one_surface

#: In leg lengths: the most that a step rises or falls on stairs, unless one is higher, and on a slope.
_ON_STAIRS, _ON_SLOPES = 0.25, 0.16
#: In leg lengths: stairs count from a step and so much before them, and are looked for so much further.
_NOTICE, _FLIGHT = 0.3, 0.8
#: In leg lengths: the stretch that a slope is measured over, and where one probe tells of steep ground.
_SLOPE, _GLANCE = 0.8, 2.0
#: Over that distance, ground of a lower grade shortens no step.
_GENTLE = 0.12


def is_steep(ground: Ground, here: Hit, way: Vec, trunk: float) -> bool:
    """Whether it may be, by one probe."""
    distance, height = _GLANCE * ground.size + trunk, ground.height_of(here)
    hit = ground.below(here.point.across(ground.surface.up) + way * distance, height + distance)
    return hit.is_found and abs(ground.height_of(hit) - height) > _GENTLE * distance


def longest_step(ground: Ground, here: Hit, way: Vec, step: float, trunk: float, is_running: bool) -> float:
    """For one whose full step is so long, and whose front legs are a `trunk` ahead of its hips.

    A single edge shortens nothing, and a runner takes twice the rise.
    """
    size, position, height = ground.size, here.point.across(ground.surface.up), ground.height_of(here)
    near, times = trunk + step + _NOTICE * size, 1 + is_running
    reaches = -_FLIGHT * size, near + _FLIGHT * size
    edges = sorted(edge for reach in reaches for edge in _edges(ground, position, height, way, reach))
    stairs = [(first, second) for first, second in pairwise(edges) if first[1] * second[1] > 0]
    if stairs and stairs[0][0][0] < near and stairs[-1][1][0] > _NOTICE * size:
        tread = sum(second[0] - first[0] for first, second in stairs) / len(stairs)
        riser = sum(abs(second[1]) for _, second in stairs) / len(stairs)
        return tread * times * max(_ON_STAIRS * size // riser, 1)
    *_, (_, _, ahead) = ground.walk(position, position + way * (_SLOPE * size), height)
    grade = abs(ahead - height) / (_SLOPE * size)
    return times * _ON_SLOPES * size / grade if grade and not edges else math.inf


def _edges(
    ground: Ground, position: Vec, height: float, way: Vec, distance: float
) -> Iterator[tuple[float, float]]:
    """Those within a distance that can be climbed: how far ahead each is, and how much it rises that way."""
    line = ground.walk(position, position + way * distance, height)
    for (first, low, before), (second, high, after) in pairwise(line):
        if low.is_found and before != after and not is_one_surface(low, high, ground.size):
            edge = first.mixed(second, edge_between(ground, first, second, low, high))
            yield (edge - position).dot(way), (after - before) * math.copysign(1.0, distance)
