"""Keeping a foot out of the ground: over the edges that lie ahead of it, and where it is now."""

import math
from collections.abc import Sequence
from itertools import pairwise

from ...maths.arrays import smoothstep
from ...maths.transforms import Vec
from ..terrain import Hit
from .footholds import Footprint, Ground, is_one_surface

#: In leg lengths: the room over an edge, and before and after it.
_OVER, _AROUND = 0.03, 0.02
#: In seconds: that room is given up over the end of a swing.
_SETTLING = 0.12
#: An edge is found by halving the gap between two probes so often.
_HALVINGS = 3


def rise_speed(
    ground: Ground, foot: Footprint, start: Vec, way: Vec, speed: float, seconds: float, own: float
) -> float:
    """The least even speed upwards that takes a foot over each edge on its way, which may be negative.

    It sets out from `start` at a level `speed`, and halts after so many seconds. The pose lifts it by `own`.
    """
    up, distance, size = ground.surface.up, way.length, ground.size
    if distance < 0.01 * size:
        return -math.inf
    position, height, direction = start.across(up), start.dot(up), way / distance
    aside, corners = up.cross(direction), foot.corners(0.0)
    alongs, asides = ([corner.dot(axis) for corner in corners] for axis in (direction, aside))
    back, front = min(alongs) - _AROUND * size, max(alongs) + _AROUND * size
    pace, least = min(max(speed * seconds / distance, 0.0), 3.0), -math.inf
    for side in (min(asides), max(asides)):
        origin = position + aside * side
        line = ground.walk(origin + direction * back, origin + direction * (distance + front), height)
        for (first, low, _), (second, high, _) in pairwise(line):
            if is_one_surface(low, high, size) or not (low.is_found or high.is_found):
                continue
            is_rising = ground.height_of(high) > ground.height_of(low)
            top = ground.height_of(high if is_rising else low)
            along = (first.mixed(second, edge_between(ground, first, second, low, high)) - origin).dot(
                direction
            )
            # The tip meets an edge that rises, and the heel leaves one that falls.
            if along - front > distance - 2 * _AROUND * size and is_rising:
                continue
            for travelled in (along - front, along - back):
                if (done := _time_at(travelled / distance, pace)) > 0 or is_rising:
                    room = _OVER * size * min((1 - done) * seconds / _SETTLING, 1.0)
                    rise = top + room - own * (1 - done) - height
                    least = max(least, rise / max(done * seconds, 0.02) if done > 0 or rise > 0 else least)
    return least


def edge_between(ground: Ground, first: Vec, second: Vec, at_first: Hit, at_second: Hit) -> float:
    """The fraction of the way between two positions at which the higher ground ends, or just beyond that."""
    heights = ground.height_of(at_first), ground.height_of(at_second)
    top = max(heights)
    middle = max(sum(heights) / 2, top - ground.max_step)
    high, low = (0.0, 1.0) if heights[0] > heights[1] else (1.0, 0.0)
    for _ in range(_HALVINGS):
        half = (high + low) / 2
        is_high = (
            ground.height_of(ground.below(first.mixed(second, half), top + _OVER * ground.size)) > middle
        )
        high, low = (half, low) if is_high else (high, half)
    return low


def least_height(ground: Ground, rails: Sequence[Sequence[Vec]], position: Vec, height: float) -> float:
    """Of a foot that is about so high now. The rails count from the ground under its toe joint."""
    up, least = ground.surface.up, -math.inf
    for rail in rails:
        probes = [
            (
                at := position + each.across(up),
                each.dot(up),
                ground.below(at, height + max(each.dot(up), ground.max_step)),
            )
            for each in rail
        ]
        least = max(least, *(ground.height_of(hit) - own for _, own, hit in probes))
        for (first, own, low), (second, other, high) in pairwise(probes):
            top = max(ground.height_of(low), ground.height_of(high))
            if top - min(own, other) > max(least, height) and not is_one_surface(low, high, ground.size):
                least = max(least, top - own - (other - own) * edge_between(ground, first, second, low, high))
    return least


def _time_at(fraction: float, pace: float) -> float:
    """The fraction of its time in which a move comes so far, setting out at `pace` times its mean speed."""
    if not 0 < fraction < 1:
        return float(fraction >= 1)
    early, late = 0.0, 1.0
    for _ in range(8):
        time = (early + late) / 2
        is_short = pace * time * (1 - time) ** 2 + smoothstep(time) < fraction
        early, late = (time, late) if is_short else (early, time)
    return (early + late) / 2
