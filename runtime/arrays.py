"""Array types and the small helpers that the kernels share."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]

#: A weight or coverage at or below this counts as none.
EPSILON = 1e-5
#: Added to a divisor that may be zero. Too small to change any other.
TINY = 1e-200


def dot(a: Floats, b: Floats) -> Floats:
    """The dot product along the last axis, which is kept for broadcasting."""
    return (a * b).sum(axis=-1, keepdims=True)


def length(vectors: Floats) -> Floats:
    return np.sqrt(dot(vectors, vectors))


def unit(vectors: Floats) -> Floats:
    """Scale to length 1 along the last axis. Zero vectors stay zero."""
    return vectors / (length(vectors) + TINY)
