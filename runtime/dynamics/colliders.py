"""Shapes that push particles out."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..maths.arrays import TINY, Floats
from ..maths.transforms import Transform
from .particles import SMALL

#: In the order in which they act.
KINDS = ("sphere", "capsule", "box", "plane")
_ONES = np.ones(3)


class Collider(NamedTuple):
    kind: str
    #: Without scale.
    transform: Transform
    #: A sphere's radius (negative if it holds particles in), a capsule's radius and length, a box's extent.
    size: tuple[float, ...] = ()

    def moved(self, transform: Transform) -> "Collider":
        """Its size takes on the transform's scale."""
        scale = transform.axes[1].length
        size = tuple(part * scale for part in self.size)
        return Collider(self.kind, unscaled(transform @ self.transform), size)

    def towards(self, other: "Collider", part: float) -> "Collider":
        if part == 1 or self == other:
            return other
        a, b, c, d, e, f, g, h, i, j, k, m = self.transform
        x0, y0, z0, t0, x1, y1, z1, t1, x2, y2, z2, t2 = other.transform
        mixed = (
            a + (x0 - a) * part, b + (y0 - b) * part, c + (z0 - c) * part, d + (t0 - d) * part,
            e + (x1 - e) * part, f + (y1 - f) * part, g + (z1 - g) * part, h + (t1 - h) * part,
            i + (x2 - i) * part, j + (y2 - j) * part, k + (z2 - k) * part, m + (t2 - m) * part,
        )  # fmt: skip
        transform = Transform(mixed) if self.kind == "sphere" else unscaled(mixed)
        return tuple.__new__(Collider, (other.kind, transform, other.size))


def unscaled(transform: Sequence[float]) -> Transform:
    a, b, c, tx, e, f, g, ty, i, j, k, tz = transform
    x, y, z = math.hypot(a, e, i) or 1.0, math.hypot(b, f, j) or 1.0, math.hypot(c, g, k) or 1.0
    return Transform((a / x, b / y, c / z, tx, e / x, f / y, g / z, ty, i / x, j / y, k / z, tz))


def _lengths(vectors: Floats) -> Floats:
    return np.sqrt(_ONES.dot(vectors * vectors))


def _columns(collider: Collider) -> Floats:
    """(4, 3, 1): its three axes and its centre."""
    return np.fromiter(collider.transform, np.float64, 12).reshape(3, 4, 1).swapaxes(0, 1)


def _sphere(collider: Collider, x: Floats, _before: Floats, radii: Floats) -> None:
    away, (radius,) = x - np.array(collider.transform[3::4])[:, None], collider.size
    distance = _lengths(away)
    depth = radii - distance
    if radius < 0:
        growth = np.minimum(np.maximum(-radius - radii, 0.0) - distance, 0.0)
    elif depth[depth.argmax()] > -radius:
        growth = np.maximum(depth + radius, 0.0) * (distance > SMALL)
    else:
        return
    x += away * (growth / (distance + TINY))


def _capsule(collider: Collider, x: Floats, _before: Floats, radii: Floats) -> None:
    (radius, length), columns = collider.size, _columns(collider)
    axis, away = columns[2], x - columns[3]
    away -= axis.dot(np.minimum(np.maximum(axis.T.dot(away), -length / 2), length / 2))
    distance = _lengths(away)
    depth = radii - distance
    if depth[depth.argmax()] <= -radius:
        return
    if distance[distance.argmin()] < SMALL:
        away[:, distance < SMALL], distance = columns[0] * SMALL, np.maximum(distance, SMALL)
        depth = radii - distance
    x += away * (np.maximum(depth + radius, 0.0) / distance)


def _box(collider: Collider, x: Floats, _before: Floats, radii: Floats) -> None:
    columns, extent = _columns(collider), np.array(collider.size)[:, None]
    axes = columns[:3, :, 0]
    local = np.einsum("in,ji->jn", x - columns[3], axes)
    away = local - local.clip(-extent, extent)
    is_inside = np.abs(away).max(axis=0) <= SMALL
    if is_inside.any():
        outwards = local[:, is_inside]
        outwards[:, _lengths(outwards) < SMALL] = np.identity(3)[:, extent.argmin(), None]
        away[:, is_inside] = outwards * (SMALL / 1000 / _lengths(outwards))
    distance = _lengths(away)
    x += np.einsum("jn,ji->in", away * (np.maximum(radii - distance, 0.0) / distance), axes)


def _plane(collider: Collider, x: Floats, before: Floats, radii: Floats) -> None:
    _, _, normal, centre = _columns(collider)
    now, then = (np.einsum("in,i->n", each - centre, normal[:, 0]) for each in (x, before))
    change = now - then
    has_crossed = np.abs(now - change / 2) < np.abs(change) * (0.5 + 1e-4)
    x += (radii - now) * (has_crossed | (np.abs(now) < radii)) * normal


_PUSHES = {"sphere": _sphere, "capsule": _capsule, "box": _box, "plane": _plane}


def push(colliders: Sequence[Collider], x: Floats, before: Floats, radii: Floats) -> None:
    """Move particles out of each collider in turn, given where they were a step ago."""
    # The kernels take (3, particle), as numpy is slow along rows of three.
    moved = x.T.copy()
    for collider in colliders:
        _PUSHES[collider.kind](collider, moved, before.T, radii)
    x[...] = moved.T
