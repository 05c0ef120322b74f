"""Kernels for one frame's particles, with a vector in each row.

On a few hundred rows numpy's time goes on each call, and most on broadcasting and summing along short rows.
So these sum by a matrix product, and give each sum in every column.
"""

import numpy as np

from ..maths.arrays import Floats
from ..maths.transforms import Transform

#: Sums each row that is multiplied by it.
SUM = np.ones((3, 3))


def wide(column: Floats) -> Floats:
    """(n, 3), from a number for each row."""
    return np.repeat(column.reshape(-1, 1), 3, axis=1)


def dots(a: Floats, b: Floats) -> Floats:
    return (a * b).dot(SUM)


def transformed(transform: Transform, points: Floats) -> Floats:
    rows = np.fromiter(transform, np.float64, 12).reshape(3, 4)
    return points.dot(rows[:, :3].T) + rows[:, 3]
