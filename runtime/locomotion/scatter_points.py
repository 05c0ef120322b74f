"""Positions for the members of a crowd: over a surface, or along paths. Z is up."""

import math
from collections.abc import Iterator, Sequence
from itertools import accumulate, product
from random import Random
from typing import NamedTuple

import numpy as np

from ..errors import AnimGraphError
from ..maths.arrays import Floats
from ..maths.polyline import Polyline
from ..maths.transforms import Vec
from .terrain import STEEPEST

#: So many tries in a row that land too near another tell that the surface is full.
_TRIES = 300


class ScatterPoint(NamedTuple):
    position: Vec
    #: On a path: which, and how far along it.
    path: int | None = None
    along: float = 0.0


def over_surface(triangles: Floats, count: int, spacing: float, seed: int) -> list[ScatterPoint]:
    """Given (triangle, 3, 3). There are fewer if no more fit, and asking for more keeps the first."""
    normals = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
    areas = normals[:, 2] * (normals[:, 2] > STEEPEST * np.linalg.norm(normals, axis=1))
    if not areas.any():
        # A plane whose normals point down is still a floor.
        areas = -normals[:, 2] * (-normals[:, 2] > STEEPEST * np.linalg.norm(normals, axis=1))
    if not areas.any():
        raise AnimGraphError("The surface has no face that is level enough to stand on")
    draws, totals, misses = Random(seed), np.cumsum(areas), 0
    points, cells = list[ScatterPoint](), dict[tuple[int, ...], list[Vec]]()
    while len(points) < count and misses < _TRIES:
        corners = triangles[np.searchsorted(totals, (1 - draws.random()) * totals[-1])]
        low, high = sorted((draws.random(), draws.random()))
        position = Vec(*((low, high - low, 1 - high) @ corners).tolist())
        x, y = cell = tuple(math.floor(part / (spacing or 1.0)) for part in position[:2])
        near = (other for at in product((x - 1, x, x + 1), (y - 1, y, y + 1)) for other in cells.get(at, ()))
        if spacing and any(math.dist(position, other) < spacing for other in near):
            misses += 1
        else:
            cells.setdefault(cell, []).append(position)
            points.append(ScatterPoint(position))
            misses = 0
    return points


def along_paths(
    polylines: Sequence[Polyline], count: int, spacing: float, seed: int
) -> Iterator[ScatterPoint]:
    """Each has an equal stretch, and stands anywhere in it that keeps the spacing along the path."""
    ends, draws = list(accumulate(polyline.length for polyline in polylines)), Random(seed)
    if spacing:
        count = min(count, max(math.floor(ends[-1] / spacing), 1))
    stretch = ends[-1] / count
    for index in range(count):
        distance = (index + 0.5) * stretch + (draws.random() - 0.5) * max(stretch - spacing, 0.0)
        path = next(path for path, end in enumerate(ends) if distance <= end)
        along = distance - ends[path] + polylines[path].length
        yield ScatterPoint(polylines[path].at(along), path, along)
