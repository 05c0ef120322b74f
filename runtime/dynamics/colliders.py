"""Shapes that push particles out, and meshes that stop them."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ..arrays import TINY, Floats
from ..transforms import Transform, Vec
from .particles import SMALL

#: In the order in which they act.
KINDS = ("sphere", "capsule", "box", "plane")


class Collider(NamedTuple):
    kind: str
    #: Without scale.
    place: Transform
    #: A sphere's radius (negative if it holds particles in), a capsule's radius and length, a box's extent.
    size: tuple[float, ...] = ()

    def moved(self, transform: Transform) -> "Collider":
        """Its size takes on the transform's scale."""
        scale = transform.axes[1].length
        return Collider(
            self.kind, unscaled(transform @ self.place), tuple(part * scale for part in self.size)
        )

    def towards(self, other: "Collider", share: float) -> "Collider":
        if share == 1 or self == other:
            return other
        place = Transform(a + (b - a) * share for a, b in zip(self.place, other.place, strict=True))
        return other._replace(place=place if self.kind == "sphere" else unscaled(place))

    def push(self, x: Floats, before: Floats, radii: Floats) -> None:
        """Move particles, given where they were a step ago."""
        _PUSHES[self.kind](self, x, before, radii)


def unscaled(transform: Transform) -> Transform:
    x, y, z = transform.axes
    return Transform.from_axes(x.unit(), y.unit(), z.unit(), transform.location)


def _lengths(vectors: Floats) -> Floats:
    return np.sqrt(np.einsum("ni,ni->n", vectors, vectors))


def _sphere(collider: Collider, x: Floats, _before: Floats, radii: Floats) -> None:
    away, (radius,) = x - collider.place[3::4], collider.size
    distance = _lengths(away)
    if radius > 0:
        growth = np.maximum(radius + radii - distance, 0.0) * (distance > SMALL)
    else:
        growth = np.minimum(np.maximum(-radius - radii, 0.0) - distance, 0.0)
    x += away * (growth / (distance + TINY))[:, None]


def _capsule(collider: Collider, x: Floats, _before: Floats, radii: Floats) -> None:
    (radius, length), place = collider.size, collider.place
    axis, away = np.array(place[2::4]), x - place[3::4]
    away -= np.einsum("ni,i->n", away, axis).clip(-length / 2, length / 2)[:, None] * axis
    distance = _lengths(away)
    if distance.min() < SMALL:
        away[distance < SMALL], distance = np.array(place[0::4]) * SMALL, np.maximum(distance, SMALL)
    x += away * (np.maximum(radius + radii - distance, 0.0) / distance)[:, None]


def _box(collider: Collider, x: Floats, _before: Floats, radii: Floats) -> None:
    axes, extent = np.array(collider.place.axes), np.array(collider.size)
    local = np.einsum("ni,ji->nj", x - collider.place[3::4], axes)
    nearest = local.clip(-extent, extent)
    away = local - nearest
    is_inside = np.abs(away).max(axis=1) <= SMALL
    if is_inside.any():
        outwards = local[is_inside]
        outwards[_lengths(outwards) < SMALL] = np.identity(3)[extent.argmin()]
        away[is_inside] = outwards * (SMALL / 1000 / _lengths(outwards))[:, None]
    distance = _lengths(away)
    x += np.einsum("nj,ji->ni", away * (np.maximum(radii - distance, 0.0) / distance)[:, None], axes)


def _plane(collider: Collider, x: Floats, before: Floats, radii: Floats) -> None:
    normal = np.array(collider.place[2::4])
    now, then = (np.einsum("ni,i->n", each - collider.place[3::4], normal) for each in (x, before))
    change = now - then
    has_crossed = np.abs(now - change / 2) < np.abs(change) * (0.5 + 1e-4)
    x += ((radii - now) * (has_crossed | (np.abs(now) < radii)))[:, None] * normal


_PUSHES = {"sphere": _sphere, "capsule": _capsule, "box": _box, "plane": _plane}

#: Given a point and a distance, the nearest point of a surface within that distance and its normal, if any.
Nearest = Callable[[Vec, float], tuple[Vec, Vec] | None]


class Obstacle(NamedTuple):
    """A mesh, as one frame has it."""

    nearest: Nearest
    #: From the simulation's space to the mesh's, and back.
    into: Transform
    back: Transform
    #: The bone of the chains that it hangs on, whose own particles pass through it, or -1.
    bone: int = -1

    def stop(self, start: Vec, end: Vec, radius: float) -> tuple[float, Vec] | None:
        """How far along its way a sphere first touches, and where that leaves it."""
        scale = self.into.axes[1].length
        start, end, radius = self.into.point(start), self.into.point(end), radius * scale
        way, done = end - start, 0.0
        # The sphere can always go as far as the surface is from it.
        for attempt in range(32):
            centre = start + way * done
            if not (found := self.nearest(centre, radius + way.length * (1 - done))):
                return None
            point, normal = found
            out = (centre - point).unit() if centre != point else normal
            gap = (centre - point).length - radius
            if gap < 1e-3 * radius and not done:
                # It is in contact already, so it slides.
                depth = radius - (end - point).dot(out)
                return (0.0, self.back.point(end + out * depth)) if depth > 0 else None
            if gap < 1e-3 * radius:
                return done, self.back.point(centre - out * gap)
            # That never arrives at a glancing angle, so in the end the surface is taken to be flat.
            closing = -way.dot(out) if attempt > 24 else 0.0
            done += gap / (closing if closing > 0 else way.length or gap)
            if done >= 1:
                break
        return None


def sweep(
    obstacles: Sequence[Obstacle], x: Floats, before: Floats, radii: Floats, bones: Sequence[int]
) -> None:
    for row, (start, end, radius, bone) in enumerate(
        zip(before.tolist(), x.tolist(), radii.tolist(), bones, strict=True)
    ):
        others = (each for each in obstacles if each.bone != bone and radius > SMALL)
        if hits := [hit for each in others if (hit := each.stop(Vec(*start), Vec(*end), radius))]:
            x[row] = min(hits)[1]
