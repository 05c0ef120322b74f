"""Between the world and the pixels of a viewport."""

from typing import Any

import numpy as np
from mathutils import Vector
from numpy.typing import ArrayLike

from ...runtime.maths.arrays import Floats
from .draw_list import Point


class ViewProjection:
    def __init__(self, perspective: Any, width: float, height: float) -> None:
        """`perspective` leads from the world to the view, as a 3D region's `perspective_matrix` does."""
        self._matrix, self._half = np.array(perspective), np.array((width, height)) / 2

    def pixels(self, points: ArrayLike, space: Any = None) -> Floats:
        """(..., 2) for points (..., 3) in the world, or in a `space` within it. NaN behind the eye."""
        matrix = self._matrix if space is None else self._matrix @ np.array(space)
        clip = np.asarray(points) @ matrix[:, :3].T + matrix[:, 3]
        return (clip[..., :2] / np.where(clip[..., 3:] > 1e-6, clip[..., 3:], np.nan) + 1) * self._half

    def lines(self, ends: ArrayLike, space: Any = None) -> Floats:
        """Those of the lines (line, 2, 3) that are wholly before the eye."""
        pixels = self.pixels(np.reshape(ends, (-1, 2, 3)), space)
        return pixels[np.isfinite(pixels).all(axis=(1, 2))]

    def pixel(self, point: Any) -> Point | None:
        x, y = self.pixels(point).tolist()
        return (x, y) if np.isfinite(x + y) else None

    def point(self, pixel: Point, like: Any) -> Vector:
        """The one under a pixel that is as deep in the view as another."""
        clip = self._matrix @ (*like, 1.0)
        clip[:2] = (np.array(pixel) / self._half - 1) * clip[3]
        world = np.linalg.solve(self._matrix, clip)
        return Vector(world[:3] / world[3])

    @property
    def right(self) -> Vector:
        """The way in the world that is to the right on the screen."""
        return Vector(self._matrix[0, :3].tolist()).normalized()

    @property
    def up(self) -> Vector:
        return Vector(self._matrix[1, :3].tolist()).normalized()
