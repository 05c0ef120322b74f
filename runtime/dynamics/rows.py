"""Kernels for arrays with a vector or a quaternion in each row.

On a few hundred rows numpy's time goes on each call, and most on broadcasting and summing along short rows.
So these sum by a matrix product, and give each sum in every column.
"""

import numpy as np

from ..maths import rotations
from ..maths.arrays import TINY, Floats, row_dots

_ONES = {width: np.ones((width, width)) for width in (3, 4)}
_NEXT = np.array([1, 2, 0])
#: The sixteen terms of a product of quaternions, and what each adds to the result.
_LEFT, _RIGHT = np.divmod(np.arange(16), 4)
_TERMS = rotations.multiply(np.identity(4)[_LEFT], np.identity(4)[_RIGHT])


def wide(column: Floats) -> Floats:
    """(n, 3), from a number for each row."""
    return np.repeat(column.reshape(-1, 1), 3, axis=1)


def dots(a: Floats, b: Floats) -> Floats:
    return (a * b).dot(_ONES[a.shape[1]])


def units(rows: Floats) -> Floats:
    return rows / (np.sqrt(dots(rows, rows)) + TINY)


def cross(a: Floats, b: Floats) -> Floats:
    return (a * b.take(_NEXT, axis=1) - a.take(_NEXT, axis=1) * b).take(_NEXT, axis=1)


def products(a: Floats, b: Floats) -> Floats:
    """The rotations `b` followed by `a`."""
    return (a.T.take(_LEFT, axis=0) * b.T.take(_RIGHT, axis=0)).T.dot(_TERMS)


def rotated(q: Floats, vectors: Floats) -> Floats:
    twice = 2 * cross(q[:, 1:], vectors)
    return vectors + q[:, :1] * twice + cross(q[:, 1:], twice)


def arcs(starts: Floats, ends: Floats) -> Floats:
    """The shortest rotations between directions, and one more row with no rotation."""
    lengths = np.sqrt(row_dots(starts, starts) * row_dots(ends, ends))[:, 0]
    found = np.empty((len(starts) + 1, 4))
    found[:-1, 0] = scalars = lengths + row_dots(starts, ends)[:, 0] + 1e-100
    found[:-1, 1:], found[-1] = cross(starts, ends), rotations.IDENTITY
    for row in (scalars < 1e-14 * lengths).nonzero()[0]:
        found[row] = 0.0, *np.cross(starts[row], np.identity(3)[np.abs(starts[row]).argmin()])
    return units(found)
