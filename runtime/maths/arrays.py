"""Array types and the small helpers that the kernels share."""

from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
Flags = NDArray[np.bool_]
Fraction = TypeVar("Fraction", float, Floats)

#: A weight at or below this counts as none.
EPSILON = 1e-5
#: Added to a divisor that may be zero. Too small to change any other.
TINY = 1e-200
_THREE_ONES = np.ones((3, 1))


def dot(a: Floats, b: Floats) -> Floats:
    """The dot product along the last axis, which is kept for broadcasting."""
    return (a * b).sum(axis=-1, keepdims=True)


def row_dots(a: Floats, b: Floats) -> Floats:
    """`dot` for (n, 3) arrays alone, in a fraction of its time."""
    return (a * b).dot(_THREE_ONES)


def length(vectors: Floats) -> Floats:
    return np.sqrt(dot(vectors, vectors))


def unit(vectors: Floats) -> Floats:
    """Scale to length 1 along the last axis. Zero vectors stay zero."""
    return vectors / (length(vectors) + TINY)


def smoothstep(fraction: Fraction) -> Fraction:
    """From 0 to 1 as the fraction goes, slowly at both ends."""
    return fraction * fraction * (3 - 2 * fraction)
