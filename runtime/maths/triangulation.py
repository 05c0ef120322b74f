"""Weights for samples scattered over a plane, from their Delaunay triangles."""

import math
from collections.abc import Sequence
from itertools import combinations, pairwise

Point = tuple[float, float]
#: Points are rounded to this many steps across, so that the tests on them are exact.
_GRID = 2**40


class Triangulation:
    """The points must differ. If all lie on a line, there are only edges."""

    def __init__(self, points: Sequence[Point]) -> None:
        self._points = points
        size = max(abs(part) for point in points for part in point) or 1.0
        whole = [(round(x / size * _GRID), round(y / size * _GRID)) for x, y in points]
        # Each point is lifted onto a paraboloid, and by a tiny bit of its own more. That settles
        # which way a square is cut.
        self._lifted = [
            (x, y, ((x * x + y * y) << 96 * len(whole)) + (1 << 96 * i)) for i, (x, y) in enumerate(whole)
        ]
        self.triangles: list[tuple[int, int, int]] = []
        self._rim: list[tuple[int, int]] = []
        if len(points) > 1:
            self._wrap()
        if not self.triangles:
            self._rim = list(pairwise(sorted(range(len(points)), key=points.__getitem__))) or [(0, 0)]

    def weights(self, query: Point) -> dict[int, float]:
        """Barycentric. Outside all triangles, those of the nearest point on the rim."""
        for triangle in self.triangles:
            a, b, c = (self._points[corner] for corner in triangle)
            areas = [_area(query, b, c), _area(a, query, c), _area(a, b, query)]
            if min(areas) >= -1e-9 * (whole := _area(a, b, c)) and whole > 0:
                return {corner: area / whole for corner, area in zip(triangle, areas, strict=True)}
        _, start, end, fraction = min(self._nearest(edge, query) for edge in self._rim)
        return {end: fraction, start: 1 - fraction}

    def _nearest(self, edge: tuple[int, int], query: Point) -> tuple[float, int, int, float]:
        (ax, ay), (bx, by) = (self._points[end] for end in edge)
        along = (query[0] - ax) * (bx - ax) + (query[1] - ay) * (by - ay)
        fraction = min(max(along / (math.dist((ax, ay), (bx, by)) ** 2 or 1.0), 0.0), 1.0)
        return math.dist(query, (ax + (bx - ax) * fraction, ay + (by - ay) * fraction)), *edge, fraction

    def _wrap(self) -> None:
        """The closest pair is always an edge. From each edge, find the triangle on its left."""
        lifted = self._lifted
        pairs, points = combinations(range(len(lifted)), 2), self._points
        gaps = ((lifted[a][:2] == lifted[b][:2], math.dist(points[a], points[b]), a, b) for a, b in pairs)
        _, _, first, second = min(gaps)
        waiting, done = [(first, second), (second, first)], set()
        for a, b in waiting:
            if (a, b) in done:
                continue
            apex = None
            for c in range(len(lifted)):
                is_left = _area(lifted[a], lifted[b], lifted[c]) > 0
                if is_left and (apex is None or self._encircles(a, b, apex, c)):
                    apex = c
            done.add((a, b))
            if apex is None:
                self._rim.append((a, b))
            else:
                self.triangles.append((a, b, apex))
                done |= {(b, apex), (apex, a)}
                waiting += [(apex, b), (a, apex)]

    def _encircles(self, a: int, b: int, c: int, point: int) -> bool:
        """Whether the circle through an anticlockwise triangle holds a point."""
        p, q, r, s = (self._lifted[index] for index in (a, b, c, point))
        volume = p[2] * _area(q, r, s) - q[2] * _area(p, r, s) + r[2] * _area(p, q, s) - s[2] * _area(p, q, r)
        return volume > 0


def _area(a: Sequence[float], b: Sequence[float], c: Sequence[float]) -> float:
    """Twice the area, positive if the corners run anticlockwise."""
    return (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0])
