"""Where edges and faces touch shapes, and the moves that part them.

Each kernel finds the pairs that are near with one matrix product, and then treats all of those at once.
Vectors are (3, any), as numpy is slow along rows of three.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...maths.arrays import TINY, Floats, Indices
from ...maths.transforms import Vec
from ..colliders import Collider
from ..particles import SMALL
from ..surface import BY_THE_ROOT, Surface

_ONES = np.ones(3)
_NEXT, _LAST, _XYZ = np.array([1, 2, 0]), np.array([2, 0, 1]), np.arange(3)[:, None]
#: The fractions of an edge at which it is tested against a box.
_SAMPLES = np.linspace(0.0, 1.0, 9)


class Capsules(NamedTuple):
    """Capsules, and spheres as capsules of no length."""

    #: The index of each among the colliders.
    indices: Indices
    #: (8, capsule): the centre, the axis, half the length, and the radius.
    table: Floats

    @staticmethod
    def among(colliders: Sequence[Collider]) -> "Capsules":
        indices, numbers = [], list[float]()
        for index, (kind, transform, size) in enumerate(colliders):
            if kind == "capsule" or (kind == "sphere" and size[0] > 0):
                indices.append(index)
                numbers += transform[3::4] + transform[2::4]
                numbers += size[1] / 2 if kind == "capsule" else 0.0, size[0]
        return Capsules(np.array(indices, dtype=np.intp), np.array(numbers).reshape(-1, 8).T.copy())

    def near(self, points: Floats, reaches: Floats) -> tuple[Indices, Indices]:
        """The pairs of a capsule and a ball whose bounding spheres overlap."""
        centres = self.table[:3]
        squares = (centres * -2.0).T.dot(points)
        squares += inner(points, points)
        squares += inner(centres, centres)[:, None]
        bounds = (self.table[6] + self.table[7])[:, None] + reaches
        bounds *= bounds
        return np.divmod((squares < bounds).ravel().nonzero()[0], len(reaches))


class Contacts(NamedTuple):
    """Points of the surface that are too near a collider."""

    #: (corner, contact): the particles that each lies between, and their weights.
    rows: Indices
    weights: Floats
    colliders: Indices
    normals: Floats
    depths: Floats
    #: The point in the middle of the collider that each is pushed away from.
    cores: Floats

    def among(self, points: Floats) -> Floats:
        """Where the contacts lie, given the particles."""
        return np.asarray(np.add.reduce(points.take(self.rows, 1) * self.weights, 1))


class Crossing(NamedTuple):
    """A capsule whose axis passes through a face."""

    face: int
    collider: int
    point: Vec
    #: The face's normal, and the ends of the axis behind it and before it.
    normal: Vec
    behind: Vec
    before: Vec


def inner(a: Floats, b: Floats) -> Floats:
    return np.asarray(_ONES.dot(a * b))


def _cross(a: Floats, b: Floats) -> Floats:
    return a.take(_NEXT, 0) * b.take(_LAST, 0) - a.take(_LAST, 0) * b.take(_NEXT, 0)


def on_edges(surface: Surface, x: Floats, radii: Floats, capsules: Capsules) -> Contacts | None:
    """The deepest point of each edge in each capsule."""
    starts, ways = x.take(surface.edges[0], 1), x.take(surface.edges[1], 1)
    ways -= starts
    squares = inner(ways, ways) + TINY
    which, edges = capsules.near(starts + ways * 0.5, np.sqrt(squares) * 0.5 + radii[radii.argmax()])
    if not len(edges):
        return None
    table, ways, squares = capsules.table.take(which, 1), ways.take(edges, 1), squares.take(edges)
    axes, high, first = table[3:6], table[6], surface.starts.take(edges)
    away = starts.take(edges, 1) - table[:3]
    slope, ahead, height, low = inner(ways, axes), inner(away, ways), inner(away, axes), -high
    along = (slope * height - ahead) / (squares * (1 + 1e-9) - slope * slope)
    along = np.minimum(np.maximum(along, first), 1.0)
    level = np.minimum(np.maximum(height + slope * along, low), high)
    along = np.minimum(np.maximum((level * slope - ahead) / squares, first), 1.0)
    cores = axes * np.minimum(np.maximum(height + slope * along, low), high)
    away += ways * along
    away -= cores
    distances, rows = np.sqrt(inner(away, away)), surface.edges.take(edges, 1)
    weights = np.array((1 - along, along))
    depths = np.add.reduce(radii.take(rows) * weights) + table[7] - distances
    if not len(hit := (depths > SMALL).nonzero()[0]):
        return None
    if distances[distances.argmin()] < SMALL:
        # Right on the axis, any way across it leads out.
        on_axis = distances < SMALL
        away[:, on_axis] = _cross(axes, np.identity(3)[:, np.abs(axes).argmin(axis=0)])[:, on_axis]
        distances = np.sqrt(inner(away, away))
    away /= distances
    cores += table[:3]
    found = rows, weights, capsules.indices.take(which), away, depths, cores
    return Contacts._make([each.take(hit, -1) for each in found])


def on_faces(
    surface: Surface, x: Floats, radii: Floats, capsules: Capsules
) -> tuple[Contacts | None, list[Crossing]]:
    """The ends of capsules that press into a face between its edges, and the axes that pass through one."""
    origins, first, second = (x.take(corner, 1) for corner in surface.faces)
    # A face is half of a cell, and its longest side is mostly the cell's diagonal.
    middles = (first + second) * 0.5
    along, across = first - middles, origins - middles
    reaches = np.sqrt(np.maximum(inner(along, along), inner(across, across)))
    which, faces = capsules.near(middles, reaches + radii[radii.argmax()])
    if not len(faces):
        return None, []
    table, origins = capsules.table.take(which, 1), origins.take(faces, 1)
    first, second = first.take(faces, 1) - origins, second.take(faces, 1) - origins
    normals = _cross(first, second)
    areas = inner(normals, normals) + TINY
    normals /= np.sqrt(areas)
    centres, halves = table[:3] - origins, table[3:6] * table[6]
    ends = np.array((centres - halves, centres + halves))
    heights, on_first, on_second = (np.add.reduce(ends * each, 1) for each in (normals, first, second))
    shared = inner(first, second)
    u = (on_first * inner(second, second) - on_second * shared) / areas
    v = (on_second * inner(first, first) - on_first * shared) / areas
    weights, colliders = np.array((1 - u - v, u, v)), capsules.indices.take(which)

    crossings = []
    if len(pairs := (heights[0] * heights[1] < 0).nonzero()[0]):
        (below, above), at = heights.take(pairs, 1), weights.take(pairs, 2)
        parts = below / (below - above)
        is_within = np.minimum.reduce(at[:, 0] + (at[:, 1] - at[:, 0]) * parts) > -1e-9
        for pair, part in zip(pairs[is_within].tolist(), parts[is_within].tolist(), strict=True):
            start, end, normal = map(Vec._make, (*(ends[..., pair] + origins[:, pair]), normals[:, pair]))
            sides = (start, end) if heights[0, pair] < 0 else (end, start)
            crossings.append(
                Crossing(int(faces[pair]), int(colliders[pair]), start.mixed(end, part), normal, *sides)
            )

    end, pairs = (np.minimum.reduce(weights) > 0).nonzero()
    rows, weights, heights = (
        surface.faces.take(faces.take(pairs), 1),
        weights[:, end, pairs],
        heights[end, pairs],
    )
    depths = np.add.reduce(weights * radii.take(rows)) + table[7].take(pairs) - np.abs(heights)
    is_free = np.add.reduce(weights * surface.is_free.take(rows)) > BY_THE_ROOT
    if not len(hit := ((depths > SMALL) & is_free).nonzero()[0]):
        return None, crossings
    normals = normals.take(pairs, 1) * np.copysign(1.0, -heights)
    found = (
        rows,
        weights,
        colliders.take(pairs),
        normals,
        depths,
        ends[end, :, pairs].T + origins.take(pairs, 1),
    )
    return Contacts._make([each.take(hit, -1) for each in found]), crossings


def in_box(surface: Surface, x: Floats, radii: Floats, box: Collider, index: int) -> Contacts | None:
    """The deepest of some points along each edge. One that is inside leaves by the nearest side."""
    matrix, extent = np.array(box.transform).reshape(3, 4), np.array(box.size)
    starts, ends = ((x.T - matrix[:, 3]) @ matrix[:, :3]).take(surface.edges, 0)
    along = np.maximum.outer(surface.starts, _SAMPLES)
    points = starts[:, None] + (ends - starts)[:, None] * along[..., None]
    beyond = np.abs(points) - extent
    outside, (thin, thick) = np.maximum(beyond, 0.0), radii.take(surface.edges)[..., None]
    distances = np.linalg.norm(outside, axis=2) + np.minimum(beyond.max(axis=2), 0.0)
    depths = thin + (thick - thin) * along - distances
    if not len(hit := (depths.max(axis=1) > SMALL).nonzero()[0]):
        return None
    at = hit, depths[hit].argmax(axis=1)
    ways = np.where(distances[at][:, None] > SMALL, outside[at], np.identity(3)[beyond[at].argmax(axis=1)])
    normals = matrix[:, :3] @ np.copysign(ways, points[at]).T / np.linalg.norm(ways, axis=1)
    weights, cores = np.array((1 - along[at], along[at])), matrix[:, 3:].repeat(len(hit), 1)
    return Contacts(surface.edges[:, hit], weights, np.full(len(hit), index), normals, depths[at], cores)


def pushes(surface: Surface, found: Sequence[Contacts]) -> Floats:
    """The moves that take the particles out of all their contacts at once.

    Pushes that agree are not added up, and those at right angles each act in full.
    """
    count = len(surface.is_free)
    moves, squares = np.zeros(3 * count), np.zeros(count)
    for contacts in found:
        weights = contacts.weights * surface.is_free.take(contacts.rows)
        weights *= contacts.depths / np.add.reduce(weights * weights)
        rows, each = contacts.rows.ravel(), contacts.normals[:, None] * weights
        moves += np.bincount((_XYZ * count + rows).ravel(), each.ravel(), 3 * count)
        squares += np.bincount(rows, (weights * weights).ravel(), count)
    summed = moves.reshape(3, count)
    return summed * np.minimum(squares / (inner(summed, summed) + TINY), 1.0)
