"""A line over the ground, measured along its length."""

import math
from bisect import bisect_right
from collections.abc import Iterable
from itertools import accumulate, pairwise

from .root_delta import RootDelta
from .transforms import Vec


class Polyline:
    """Z is up, and lengths are those seen from above. On a closed one, distances go on from lap to lap."""

    def __init__(self, points: Iterable[Vec], is_closed: bool) -> None:
        given, self.is_closed = list(points), is_closed
        self._points = given[:1]
        for point in given[1:] + given[:1] * is_closed:
            self._points += [point] * (math.dist(point[:2], self._points[-1][:2]) > 1e-6)
        steps = (math.dist(a[:2], b[:2]) for a, b in pairwise(self._points))
        self._distances = list(accumulate(steps, initial=0.0))
        self.length = self._distances[-1]

    def at(self, distance: float) -> Vec:
        """Beyond its ends, an open one goes straight on."""
        distance = distance % self.length if self.is_closed else distance
        index = self._span(distance)
        begin, end = self._distances[index : index + 2]
        return self._points[index].mixed(self._points[index + 1], (distance - begin) / (end - begin))

    def heading(self, distance: float, ahead: float) -> RootDelta:
        """A position on it, at no height, facing the one that is a little further on."""
        here, next_ = self.at(distance), self.at(distance + ahead)
        return RootDelta(here.x, here.y, 0.0, math.atan2(next_.y - here.y, next_.x - here.x))

    def nearest(self, point: Vec, start: float, reach: float) -> float:
        """The distance of its nearest position that is at most `reach` beyond `start`, and not before it."""
        lap = start - start % self.length if self.is_closed else 0.0
        index, count = self._span(start - lap), len(self._points) - 1
        best, last = (math.inf, start), start + min(reach, self.length)
        while index < count and (begin := lap + self._distances[index]) <= last:
            (ax, ay, _), (bx, by, _) = self._points[index : index + 2]
            width = self._distances[index + 1] - self._distances[index]
            along = ((point.x - ax) * (bx - ax) + (point.y - ay) * (by - ay)) / width
            along = min(max(along, start - begin, 0.0), width, last - begin)
            x, y = ax + (bx - ax) * along / width, ay + (by - ay) * along / width
            gap = math.hypot(x - point.x, y - point.y)
            best, index = min(best, (gap, begin + along)), index + 1
            if self.is_closed and index == count:
                index, lap = 0, lap + self.length
        return best[1]

    def _span(self, distance: float) -> int:
        return bisect_right(self._distances, distance, 1, len(self._distances) - 1) - 1
