"""Smooth surfaces from a few cross-sections.

Every surface is a stack of closed rings, an array shaped (rings, sides, 3). A ring shrunk to a point
closes an end.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[np.float64]


def unit(vectors: ArrayLike) -> Array:
    """Vectors along the last axis, scaled to length 1."""
    array = np.asarray(vectors, float)
    return np.asarray(array / np.linalg.norm(array, axis=-1, keepdims=True))


def smoothstep(low: float, high: float, values: ArrayLike) -> Array:
    """0 at `low`, easing to 1 at `high`."""
    t = np.clip((np.asarray(values, float) - low) / (high - low), 0.0, 1.0)
    return np.asarray(t * t * (3.0 - 2.0 * t))


def spline(knots: ArrayLike, rows: ArrayLike, at: ArrayLike) -> Array:
    """Sample a smooth curve that passes through one row of values at each of the rising `knots`."""
    times, values, wanted = (np.asarray(a, float) for a in (knots, rows, at))
    slopes = np.gradient(values, times, axis=0)
    i = np.clip(np.searchsorted(times, wanted) - 1, 0, len(times) - 2)
    gap = (times[i + 1] - times[i])[:, None]
    t = (wanted - times[i])[:, None] / gap
    eased = values[i] + (values[i + 1] - values[i]) * t * t * (3.0 - 2.0 * t)
    return np.asarray(eased + gap * t * (1.0 - t) * ((1.0 - t) * slopes[i] - t * slopes[i + 1]))


def refined(rows: ArrayLike, steps: int) -> Array:
    """`rows` with each gap split into `steps` along a smooth curve."""
    count = len(np.asarray(rows))
    return spline(np.arange(count), rows, np.linspace(0, count - 1, (count - 1) * steps + 1))


def bearings(sides: int) -> Array:
    """The angle of each point of a ring."""
    return np.arange(sides, dtype=np.float64) * (2.0 * np.pi / sides)


def column(sections: ArrayLike, sides: int, steps: int = 1, x: float = 0.0, boxiness: float = 0.0) -> Array:
    """Level rings, each given as (height, half width, front Y, back Y) and starting at its front.

    `boxiness` runs from 0, an ellipse, towards 1, a rectangle.
    """
    z, width, front, back = refined(sections, steps).T[..., None]
    sine, cosine = (f(bearings(sides)).round(12) for f in (np.sin, np.cos))
    across, ahead = (np.sign(v) * np.abs(v) ** (1.0 - boxiness) for v in (sine, cosine))
    y = (front + back) / 2.0 + (front - back) / 2.0 * ahead
    return np.stack(np.broadcast_arrays(x + width * across, y, z), axis=-1)


def tube(path: ArrayLike, radii: ArrayLike, facing: ArrayLike, sides: int, steps: int = 1) -> Array:
    """Rings square to a path.

    Each point has one radius, or two: across `facing` and along it. `facing` is one direction for
    the whole path or one for each point.
    """
    points = np.asarray(path, float)
    sizes = np.broadcast_to(np.asarray(radii, float).reshape(len(points), -1), (len(points), 2))
    centres, sizes = refined(points, steps), np.abs(refined(sizes, steps))
    tangents = unit(np.gradient(centres, axis=0))
    across = unit(np.cross(tangents, refined(np.broadcast_to(np.asarray(facing), points.shape), steps)))
    along = np.cross(across, tangents)
    angles = bearings(sides)[:, None]
    offsets = (
        np.sin(angles) * (across * sizes[:, :1])[:, None] + np.cos(angles) * (along * sizes[:, 1:])[:, None]
    )
    return np.asarray(centres[:, None] + offsets)


def sausage(path: ArrayLike, radius: float, facing: ArrayLike, sides: int = 6) -> Array:
    """A tube of one thickness with rounded ends."""
    centres = refined(path, 2)
    first, last = unit(centres[0] - centres[1]) * radius, unit(centres[-1] - centres[-2]) * radius
    points = [
        centres[0] + first,
        centres[0] + 0.7 * first,
        *centres,
        centres[-1] + 0.7 * last,
        centres[-1] + last,
    ]
    return tube(points, radius * np.array([0.0, 0.7, *np.ones(len(centres)), 0.7, 0.0]), facing, sides)


def ellipsoid(centre: ArrayLike, radii: ArrayLike, sides: int = 12, rings: int = 7) -> Array:
    """An ellipsoid with its poles on Z."""
    polar = np.linspace(0.0, np.pi, rings)
    girth = np.sin(polar)
    ball = column(np.column_stack((np.cos(polar), girth, -girth, girth)), sides)
    return np.asarray(np.asarray(centre) + ball * np.asarray(radii))
