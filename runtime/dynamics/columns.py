"""Kernels for blocks of frames, as (frame, component, bone), with a vector or a quaternion in each column.

Each sums frame by frame, and never across a block, so a frame gets the same bits in a block of any size.
"""

from itertools import permutations

import numpy as np

from ..maths import rotations
from ..maths.arrays import TINY, Floats

_SUMS = {size: np.ones((1, size)) for size in (3, 4)}
#: What the product of each pair of components adds to each component of a result.
_FIRST, _SECOND = np.identity(4).repeat(4, axis=0), np.tile(np.identity(4), (4, 1))
_PRODUCT = rotations.multiply(_FIRST, _SECOND).T.copy()
_DIFFERENCE = rotations.multiply(rotations.inverse(_FIRST), _SECOND).T.copy()
_CROSS = np.cross(np.identity(3).repeat(3, axis=0), np.tile(np.identity(3), (3, 1))).T.copy()
_DOT_AND_CROSS = np.vstack((np.identity(3).ravel(), _CROSS))
#: The entries of a 3x3 matrix in each term of its determinant, and the signs of the terms.
_ORDERS = np.array(list(permutations(range(3))))
_FACTORS = (_ORDERS + np.array([0, 3, 6])).T.copy()
_SIGNS = np.linalg.det(np.identity(3)[_ORDERS]).round()[None]


def _bilinear(terms: Floats, a: Floats, b: Floats) -> Floats:
    pairs = np.multiply(a[:, :, None], b[:, None], order="C")
    return terms @ pairs.reshape(len(pairs), terms.shape[1], -1)


def lengths(columns: Floats) -> Floats:
    """(frame, 1, bone)"""
    return np.sqrt(_SUMS[columns.shape[1]] @ np.multiply(columns, columns, order="C"))


def units(columns: Floats) -> Floats:
    return columns / (lengths(columns) + TINY)


def products(a: Floats, b: Floats) -> Floats:
    """The rotations `b` followed by `a`."""
    return _bilinear(_PRODUCT, a, b)


def differences(a: Floats, b: Floats) -> Floats:
    """The rotations `b` followed by the inverse of `a`."""
    return _bilinear(_DIFFERENCE, a, b)


def rotated_back(q: Floats, vectors: Floats) -> Floats:
    """By the inverse of unit quaternions."""
    twice = 2 * _bilinear(_CROSS, vectors, q[:, 1:])
    return vectors + q[:, :1] * twice + _bilinear(_CROSS, twice, q[:, 1:])


def arcs(starts: Floats, ends: Floats) -> Floats:
    """The shortest rotations between directions, as quaternions of any length."""
    found = _bilinear(_DOT_AND_CROSS, starts, ends)
    sizes, scalars = lengths(found)[:, 0], found[:, 0]
    scalars += sizes
    # Between directions of no length there is no rotation.
    scalars += 1e-40
    if np.count_nonzero(is_opposite := scalars < 1e-14 * sizes):
        for frame, column in np.argwhere(is_opposite):
            start = starts[frame, :, column]
            found[frame, :, column] = 0.0, *np.cross(start, np.identity(3)[np.abs(start).argmin()])
    return found


def along_axes(axes: Floats, vectors: Floats) -> tuple[Floats, Floats]:
    """Given (frame, row, axis, bone): each vector's dot product with each axis, and the axes' squares."""
    terms = np.concatenate((axes * vectors[:, :, None], axes * axes), axis=2)
    sums = terms[:, 0] + terms[:, 1] + terms[:, 2]
    return sums[:, :3], sums[:, 3:] + TINY


def determinants(axes: Floats) -> Floats:
    """(frame, 1, bone), from (frame, row, axis, bone)."""
    factors = axes.reshape(len(axes), 9, -1).take(_FACTORS, axis=1)
    return _SIGNS @ np.multiply(factors[:, 0] * factors[:, 1], factors[:, 2], order="C")
