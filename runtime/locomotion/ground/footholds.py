"""Finding where a foot can stand: on one tread, clear of the risers, and within a step up or down."""

import math
from collections.abc import Iterator
from itertools import pairwise
from operator import itemgetter
from typing import NamedTuple

from ...maths.transforms import Vec
from ..terrain import GroundPlane, Hit, Surface
from .soles import Outline

#: In leg lengths: the height of the body, which must fit over a foothold.
HEADROOM = 2.2
#: In leg lengths: what is less is no edge.
EDGE = 0.015
#: In leg lengths: between two probes of a line, and how much higher or lower than the other a foot may stand.
_SPACING, ASTRIDE = 0.12, 0.3
#: In leg lengths: the room around a foot within which a wall or a drop is avoided.
_BERTH = 0.12
#: In leg lengths: the furthest that a landing is moved.
MOST_MOVE = 0.5
#: The moves that are tried, in leg lengths: along the foot, and across it.
_MOVES = [(0.025 * n, 0.0) for n in range(-10, 11)] + [(0.05 * n, 0.0) for n in (-9, -8, -7, -6, 6, 7, 8, 9)]
_MOVES += [(0.08 * n, 0.04 * side) for n in (-1, 0, 1) for side in (-6, -4, -3, -2, -1, 1, 2, 3, 4, 6)]
#: A move across costs so many times as much as one along, and leaving the earlier foothold so much.
_ACROSS, _LEAVING = 1.6, 0.5


class Fit(NamedTuple):
    """How well a foot must stand."""

    #: In leg lengths: the room at its ends.
    room: float
    #: From the heel, in lengths of the foot: the two ends of what must be supported.
    support: tuple[float, float]
    #: In leg lengths: the move that is worth making to avoid it.
    cost: float


_FITS = Fit(0.06, (0.25, 0.75), 0.0), Fit(0.03, (0.4, 0.65), 0.1), Fit(0.005, (0.45, 0.55), 0.3)
#: A foot that is down already stays, if it can at all.
_BARE = (Fit(0.0, (0.3, 0.45), 0.0), Fit(0.0, (0.6, 0.75), 0.0))


class Footprint(NamedTuple):
    """A flat foot's directions and size, in the world."""

    ahead: Vec
    left: Vec
    outline: Outline

    def at(self, fraction: float) -> Vec:
        """From the toe joint to a point of the middle line, which runs from 0 at the heel to 1 at the tip."""
        back, front, right, left = self.outline
        return self.ahead * ((back + front) * fraction - back) + self.left * ((left - right) / 2)

    def corners(self, room: float) -> list[Vec]:
        """From the toe joint, with room around them. The front ones come first."""
        back, front, right, left = self.outline
        sides = self.left * (left + room / 3), self.left * -(right + room / 3)
        return [self.ahead * along + side for along in (front + room, -back - room) for side in sides]


def is_one_surface(first: Hit, second: Hit, size: float) -> bool:
    """Whether their slopes explain their difference in height, so that no edge lies between them."""
    gap = second.point - first.point
    is_even = abs(gap.dot(first.normal + second.normal)) < 2 * (EDGE * size + 0.02 * gap.length)
    return first.is_found & second.is_found & is_even


class Ground(NamedTuple):
    """The surface as one leg meets it. Its methods take no batch, and their positions are level."""

    surface: Surface
    #: The leg's length, and the highest step that it takes.
    size: float
    max_step: float

    def below(self, position: Vec, height: float) -> Hit:
        return self.surface.beneath(position + self.surface.up * height)

    def height_of(self, hit: Hit) -> float:
        return hit.point.dot(self.surface.up) if hit.is_found else -math.inf

    def walk(self, start: Vec, end: Vec, height: float) -> Iterator[tuple[Vec, Hit, float]]:
        """Positions on a line, each with its ground and a walker's height, who skips walls and holes."""
        count = min(math.ceil(start.distance(end) / (_SPACING * self.size)), 40) or 1
        for index in range(count + 1):
            hit = self.below(position := start.mixed(end, index / count), height + self.max_step)
            if self.height_of(hit) > height - self.max_step:
                height = self.height_of(hit)
            yield position, hit, height

    def levels_beside(self, other: GroundPlane, position: Vec, way: Vec) -> tuple[float, float]:
        """The lowest and the highest that the other foot would stand if it went as far as a position.

        It may stand on the brink of something, so of three lines it takes the one with the fewest edges.
        """
        up, near = self.surface.up, 0.25 * self.size
        start, height = other.point.across(up), other.point.dot(up)
        along = (position - start).dot(way)
        lines = []
        for side in (0.0, 0.15, -0.15):
            first = start + up.cross(way) * (side * self.size)
            line = list(self.walk(first, first + way * (along + math.copysign(near, along)), height))
            hits = [Hit(True, other.point, other.normal), *(hit for _, hit, _ in line)]
            lines.append((sum(not is_one_surface(*pair, self.size) for pair in pairwise(hits)), line))
            if not lines[-1][0]:
                break
        _, line = min(lines, key=itemgetter(0))
        heights = [level for at, _, level in line if abs((at - position).dot(way)) < 1.2 * near]
        return min(heights, default=height), max(heights, default=height)

    def nearest_foothold(
        self, foot: Footprint, wanted: Vec, earlier: Vec, levels: tuple[float, float], is_down: bool
    ) -> tuple[GroundPlane, bool]:
        """To the wanted position, and for less to the earlier choice. Where there is none, it stands on air.

        The flag tells that it avoids a wall or a drop.
        """
        size, up = self.size, self.surface.up
        low, high = levels[0] - ASTRIDE * size, levels[1] + ASTRIDE * size
        tried = [
            (wanted + (foot.ahead * a + foot.left * b) * size, math.hypot(a, _ACROSS * b)) for a, b in _MOVES
        ]
        if (gap := earlier.distance(wanted) / size) < MOST_MOVE:
            tried.append((earlier, gap + abs((earlier - wanted).dot(foot.left)) / size))
            tried = [(at, cost + _LEAVING * at.distance(earlier) / size) for at, cost in tried]
        choices = sorted(
            (cost + fit.cost, index, fit) for index, (_, cost) in enumerate(tried) for fit in _FITS
        )
        stays = [(wanted, fit) for fit in _BARE if is_down]
        here = self.below(wanted + foot.at(0.5), high)
        # Under a low roof there is no headroom anywhere, and off a ledge no ground within a step.
        for top in (levels[1] + HEADROOM * size, high):
            is_barred = not all(
                low < self.height_of(self.below(wanted + at, top)) <= high
                for at in foot.corners(_BERTH * size)
            )
            for position, fit in (*stays, *((tried[index][0], fit) for _, index, fit in choices)):
                if found := self.fitted(foot, position, fit, low, high, top):
                    away = foot.left * ((position - wanted).dot(foot.left) * is_barred)
                    wide = position + away.unit(0.01 * size) * (_BERTH * size / 3)
                    return (is_barred and self.fitted(foot, wide, fit, low, high, top)) or found, is_barred
            if not here.is_found or self.height_of(here) < low:
                break
        if here.is_found and (is_down or self.height_of(here) > low):
            return GroundPlane(wanted + up * self.height_of(here), up, here.mesh), False
        return GroundPlane(wanted + up * min(max(self.height_of(here), levels[0]), levels[1]), up), False

    def refitted(self, foot: Footprint, foothold: GroundPlane) -> GroundPlane | None:
        """As the ground is now, for it may have changed shape."""
        up, reach = self.surface.up, ASTRIDE * self.size
        position, height = foothold.point.across(up), foothold.point.dot(up)
        fits = (
            self.fitted(foot, position, fit, height - reach, height + reach, height + reach) for fit in _BARE
        )
        return next(filter(None, fits), None)

    def fitted(
        self, foot: Footprint, position: Vec, fit: Fit, low: float, high: float, top: float
    ) -> GroundPlane | None:
        """The foothold at a position, if it has one between two heights, as seen from `top`."""
        up, size = self.surface.up, self.size
        rear = self.below(position + foot.at(fit.support[0]), top)
        if not low < self.height_of(rear) <= high:
            return None
        fore = self.below(position + foot.at(fit.support[1]), top)
        if not is_one_surface(rear, fore, size):
            return None
        plane = GroundPlane(rear.point.mixed(fore.point, 0.5), (rear.normal + fore.normal).unit(), fore.mesh)
        for corner in foot.corners(fit.room * size):
            if (
                self.height_of(self.below(at := position + corner, top))
                > plane.height(at, up) + 2 * EDGE * size
            ):
                return None
        return plane._replace(point=plane.over(position, up))
