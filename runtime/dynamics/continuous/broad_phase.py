"""The pairs of a capsule and a part of the surface that may touch, found for all at once."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ...maths.arrays import Floats
from ..colliders import Collider
from ..surface import Surface

#: Its index among the colliders, its centre, its axis, half its length, and its radius.
Capsule = tuple[int, float, float, float, float, float, float, float, float]
#: A capsule by its place in the list, and a particle, an edge or a face.
Candidate = tuple[int, tuple[int, ...]]
_ONES = np.ones(3)


def capsules_among(colliders: Sequence[Collider]) -> list[Capsule]:
    """A sphere is a capsule of no length."""
    return [
        (index, x, y, z, a, b, c, size[1] / 2 if kind == "capsule" else 0.0, size[0])
        for index, (kind, (_, _, a, x, _, _, b, y, _, _, c, z), size) in enumerate(colliders)
        if kind == "capsule" or (kind == "sphere" and size[0] > 0)
    ]


class BroadPhase:
    """An edge or a cell answers only for its inside, where the way to a capsule is at right angles to it.

    So its middle is at most the hypotenuse of its own reach and of both radii from the capsule's axis.
    """

    def __init__(self, surface: Surface, radii: Floats) -> None:
        self.surface, self.radii = surface, radii
        #: The radii as plain numbers, and the least and the most of them.
        self.listed: list[float] = radii.tolist()
        self.thinnest, self.thickest = min(self.listed), max(self.listed)
        thickness = radii.take(surface.corners).max(axis=0, initial=0.0)
        self._squares, self._terms = thickness * thickness, np.ones((6, len(thickness)))
        self._terms[4] = thickness

    @cached_property
    def bare(self) -> "BroadPhase":
        """The same for a surface of no thickness."""
        return BroadPhase(self.surface, self.radii * 0.0)

    def candidates(self, x: Floats, capsules: Sequence[Capsule]) -> list[Candidate]:
        corners, terms, count = x.take(self.surface.corners, 0), self._terms, len(capsules)
        middles = corners[1] - corners[0]
        middles *= self.surface.middles
        middles += corners[0]
        corners -= middles
        corners *= corners
        reaches = np.maximum.reduce(corners.reshape(-1, 3).dot(_ONES).reshape(4, -1))
        reaches += self._squares
        terms[:3] = middles.T
        np.subtract((middles * middles).dot(_ONES), reaches, terms[5])
        # One product gives each middle's height along each axis, half that axis, and the square of the
        # distance from its centre less that of the hypotenuse.
        along, lengths, around = list[float](), list[float](), list[float]()
        for _, p, q, r, a, b, c, half, radius in capsules:
            along += a, b, c, -(a * p + b * q + c * r), 0.0, 0.0
            lengths += 0.0, 0.0, 0.0, half, 0.0, 0.0
            around += -2 * p, -2 * q, -2 * r, p * p + q * q + r * r - radius * radius, -2 * radius, 1.0
        table = np.fromiter(along + lengths + around, np.float64, 18 * count).reshape(-1, 6)
        products = table.dot(terms).reshape(3, -1)
        heights = np.abs(products[0])
        levels = np.minimum(heights, products[1])
        heights += heights
        heights -= levels
        heights *= levels
        parts, found = self.surface.parts, (products[2] < heights).nonzero()[0].tolist()
        return [(at // len(parts), part) for at in found for part in parts[at % len(parts)]]
