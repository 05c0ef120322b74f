"""Collision with a mesh that changes shape. Triangles are followed through the step, as particles are."""

from typing import Any, NamedTuple

import numpy as np

from ..maths.arrays import TINY, Floats, Indices, row_dots
from ..maths.triangles import are_inside, heights, nearest_points, normals, overlaps

#: The fraction of its radius within which a sphere touches.
_TOUCH = 1e-3
#: The most triangles that a sphere is pushed off in one step.
_MOST_SIDES = 4
#: In metres: the distances within which a way out of a mesh is looked for, one after the other.
_REACHES = (0.05, 0.3)
#: So many ways out are tried at once, spread over their lengths, as neighbours mostly lead to one place.
_TRIED = 16


class DeformingMesh(NamedTuple):
    """As one moment has it, in the simulation's space."""

    vertices: Floats
    #: (triangle, 3), anticlockwise from outside.
    triangles: Indices
    #: The bone of the chains that it hangs on, whose own particles pass through it, or -1.
    bone: int = -1
    #: If it is the rig's skin, the largest radius that each particle has for it.
    clearances: Floats | None = None

    @property
    def placement(self) -> Floats:
        """Numbers that change as it moves."""
        return self.vertices

    def towards(self, other: Any, fraction: float) -> "DeformingMesh":
        later: DeformingMesh = other
        return later._replace(vertices=self.vertices + (later.vertices - self.vertices) * fraction)

    def stop(self, starts: Floats, ends: Floats, radii: Floats, earlier: "DeformingMesh") -> Floats:
        """Where spheres end up, each on the side that it set out on. `earlier` is the mesh at that time."""
        ends, active = ends.copy(), np.arange(len(ends))
        for left in reversed(range(_MOST_SIDES)):
            rows, pushes = self._pushes(starts[active], ends[active], radii[active], earlier, bool(left))
            if not len(active := active[rows]):
                break
            ends[active] += pushes
        return ends

    def expel(self, points: Floats, radii: Floats, roots: Floats) -> Floats:
        """The spheres, with those that it encloses put out by the shortest way.

        Another's mesh that encloses a root too, such as a tent, keeps what is in it. The rig's skin has holes
        where its hair was left out.
        """
        leaks = int(self.clearances is not None)
        inside = are_inside(points, self.vertices, self.triangles, leaks)
        if not len(inside) or (not leaks and len(are_inside(roots, self.vertices, self.triangles))):
            return points
        points = points.copy()
        for row in inside:
            for reach in _REACHES:
                if (outside := self._exit(points[row, None], radii[row], reach, leaks)) is not None:
                    points[row] = outside
                    break
        return points

    def distances(self, points: Floats, reach: float) -> Floats:
        """From each point to the surface. One that is beyond reach is infinite."""
        rows, near = overlaps(points - reach, points + reach, [self.vertices], self.triangles)
        corners, found = self._corners(near), np.full(len(points), np.inf)
        aways = points[rows] - nearest_points(points[rows], corners, normals(corners))
        np.minimum.at(found, rows, _lengths(aways))
        return np.where(found < reach, found, np.inf)

    def _pushes(
        self, starts: Floats, ends: Floats, radii: Floats, earlier: "DeformingMesh", slides: bool
    ) -> tuple[Indices, Floats]:
        """The spheres that meet it, each with its way off the first triangle that it crosses or touches."""
        lows, highs = np.minimum(starts, ends) - radii[:, None], np.maximum(starts, ends) + radii[:, None]
        rows, near = overlaps(lows, highs, [earlier.vertices, self.vertices], self.triangles)
        if not len(rows):
            return rows, starts[:0]
        start, end, radius = starts.take(rows, 0), ends.take(rows, 0), radii.take(rows)
        then, now = earlier._corners(near), self._corners(near)
        ups = normals(now)
        before, after = heights(start, then, normals(then)), heights(end, now, ups)
        sides = np.where(before < 0, -1.0, 1.0)[:, None]
        pushes, urgency = np.zeros_like(end), np.zeros(len(rows))

        close = np.flatnonzero(np.abs(after) < radius)
        aways = end[close] - nearest_points(end[close], now[close], ups[close])
        gaps = _lengths(aways)
        outs = np.where(gaps[:, None] > 0, aways / (gaps[:, None] + TINY), ups[close] * sides[close])
        pushes[close], urgency[close] = outs * (radius[close] - gaps)[:, None], 1 - gaps / radius[close]

        if len(over := np.flatnonzero((before < 0) != (after < 0))):
            times = (before[over] / (before[over] - after[over]))[:, None]
            moves, shifts = end[over] - start[over], now[over] - then[over]
            points, corners = start[over] + moves * times, then[over] + shifts * times[..., None]
            misses = _lengths(points - nearest_points(points, corners, normals(corners)))
            # The time of the crossing is exact only for a triangle that does not turn.
            is_hit = misses < radius[over] / 2 + 0.1 * _lengths(shifts[:, 0] - shifts.mean(axis=1))
            hit, off = over[is_hit], sides[over] * radius[over, None]
            if slides:
                goals = end[over] + ups[over] * (off - after[over, None])
            else:
                goals = points + shifts.mean(axis=1) * (1 - times) + ups[over] * off
            pushes[hit], urgency[hit] = (goals - end[over])[is_hit], 3 - times[is_hit, 0]

        order = np.flatnonzero(urgency > _TOUCH)
        order = order[np.argsort(-urgency[order], kind="stable")]
        pushed, first = np.unique(rows[order], return_index=True)
        return pushed, pushes[order[first]]

    def _exit(self, point: Floats, radius: float, reach: float, leaks: int) -> Floats | None:
        """A near place just outside. A face that is buried in another part is no way out."""
        corners = self._corners(overlaps(point - reach, point + reach, [self.vertices], self.triangles)[1])
        ups = normals(corners)
        ways = nearest_points(point.repeat(len(corners), 0), corners, ups) - point
        lengths = _lengths(ways)
        behind = np.flatnonzero((row_dots(ways, ups)[:, 0] > 0) & (lengths < reach))
        behind = behind[np.argsort(lengths[behind], kind="stable")]
        exits, found = point + ways[behind] * (1 + radius / lengths[behind, None]), None
        while len(exits):
            tried = np.unique(np.geomspace(1, len(exits), _TRIED).round().astype(int)) - 1
            free = np.delete(
                np.arange(len(tried)), are_inside(exits[tried], self.vertices, self.triangles, leaks)
            )
            if not len(free):
                break
            # A shorter way may lie between the last that failed and this one.
            found, exits = exits[tried[free[0]]], exits[tried[max(free[0] - 1, 0)] + 1 : tried[free[0]]]
        return found

    def _corners(self, triangles: Indices) -> Floats:
        return self.vertices.take(self.triangles.take(triangles, 0), 0)


def _lengths(vectors: Floats) -> Floats:
    return np.sqrt(row_dots(vectors, vectors))[:, 0]
