"""Points against the triangles of a mesh, many at a time."""

from collections.abc import Sequence

import numpy as np

from .arrays import TINY, Floats, Indices, row_dots

_NEXT, _LAST = [1, 2, 0], [2, 0, 1]
_BITS = (1 << np.arange(6, dtype=np.uint8))[:, None]
#: Keeps a ray off the edges of a mesh that is lined up with the axes.
_ASIDE = np.array((1.3e-8, 2.9e-8, 0.7e-8))


def cross(a: Floats, b: Floats) -> Floats:
    return a.take(_NEXT, -1) * b.take(_LAST, -1) - a.take(_LAST, -1) * b.take(_NEXT, -1)


def normals(corners: Floats) -> Floats:
    """Of (triangle, corner, 3). One that has no area gets zero."""
    across = cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    return across / (np.sqrt(row_dots(across, across)) + TINY)


def heights(points: Floats, corners: Floats, ups: Floats) -> Floats:
    """Of each point over the plane of its own triangle, whose normal is given."""
    return row_dots(points - corners[:, 0], ups)[:, 0]


def nearest_points(points: Floats, corners: Floats, ups: Floats) -> Floats:
    """For each point, the nearest one of its own triangle."""
    edges, ways = corners.take(_NEXT, 1) - corners, points[:, None] - corners
    along = np.einsum("nij,nij->ni", ways, edges) / (np.einsum("nij,nij->ni", edges, edges) + TINY)
    aways = ways - edges * along.clip(0, 1)[..., None]
    away = aways[np.arange(len(points)), np.einsum("nij,nij->ni", aways, aways).argmin(axis=1)]
    is_over = (np.einsum("nij,nj->ni", cross(edges, ways), ups) > 0).all(axis=1, keepdims=True)
    return points - np.where(is_over, ups * row_dots(ways[:, 0], ups), away)


def overlaps(
    lows: Floats, highs: Floats, shapes: Sequence[Floats], triangles: Indices
) -> tuple[Indices, Indices]:
    """The pairs of a box and a triangle that may meet, as the vertices go from one shape to another."""
    low, high = lows.min(axis=0)[:, None], highs.max(axis=0)[:, None]
    # numpy is several times quicker along contiguous rows.
    shapes, sides = [np.ascontiguousarray(each.T) for each in shapes], np.ones((6, len(shapes[0])), bool)
    for each in shapes:
        sides[:3] &= each < low
        sides[3:] &= each > high
    # A triangle is out of reach if all its corners lie beyond one side of the box round them all.
    codes = np.bitwise_or.reduce(sides.view(np.uint8) * _BITS).take(triangles)
    near = np.flatnonzero((codes[:, 0] & codes[:, 1] & codes[:, 2]) == 0)
    indices = np.ascontiguousarray(triangles.take(near, 0).T)
    corners = np.concatenate([each.take(indices, 1) for each in shapes], axis=1)
    least, most = corners.min(axis=1), corners.max(axis=1)
    meets = np.ones((len(lows), len(near)), bool)
    for axis in np.flatnonzero(np.isfinite(low)) if len(near) else ():
        meets &= lows[:, axis, None] <= most[axis]
        meets &= highs[:, axis, None] >= least[axis]
    rows, columns = np.divmod(np.flatnonzero(meets), len(near) or 1)
    return rows, near[columns]


def are_inside(points: Floats, vertices: Floats, triangles: Indices, leaks: int = 0) -> Indices:
    """The indices of the points that a mesh encloses. Its parts may overlap, and its normals point outwards.

    Of the six rays from a point along the axes, so many `leaks` may leave through a hole.
    """
    rows, missed = np.arange(len(points)), np.zeros(len(points), int)
    for axis in range(3):
        if not len(rows):
            break
        missed = missed + (_exits(points[rows] + _ASIDE, axis, vertices, triangles) <= 0).sum(axis=0)
        rows, missed = rows[missed <= leaks], missed[missed <= leaks]
    return rows


def _exits(points: Floats, axis: int, vertices: Floats, triangles: Indices) -> Floats:
    """(2, point): how much more often a ray leaves the mesh than enters it, up and down an axis."""
    reach = np.where(np.arange(3) == axis, np.inf, 0.0)
    rows, hit = overlaps(points - reach, points + reach, [vertices], triangles)
    corners = vertices.take(triangles.take(hit, 0), 0) - points.take(rows, 0)[:, None]
    u, v = corners[..., _NEXT[axis]], corners[..., _LAST[axis]]
    areas = u.take(_NEXT, 1) * v.take(_LAST, 1) - v.take(_NEXT, 1) * u.take(_LAST, 1)
    facing = (areas > 0).all(axis=1) * 1.0 - (areas < 0).all(axis=1)
    is_above = (areas * corners[..., axis]).sum(axis=1) * facing > 0
    ways = facing * is_above, -facing * ~is_above
    return np.array([np.bincount(rows, each, len(points)) for each in ways])
