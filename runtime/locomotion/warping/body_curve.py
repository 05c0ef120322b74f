"""The line that a body's middle lies on in a bend, seen from above."""

from typing import NamedTuple

from ...maths.rows import clamp, cos_sin, where


class Place(NamedTuple):
    """On a `BodyCurve`, as seen from its hips: how far ahead and to the left, and its heading there."""

    ahead: float
    left: float
    heading: float

    def then(self, curvature: float, distance: float) -> "Place":
        """Where an arc from here ends."""
        half = curvature * distance / 2
        square = half * half
        chord = distance * (1 - square / 6 * (1 - square / 20 * (1 - square / 42)))
        cos, sin = cos_sin(self.heading + half)
        return Place(self.ahead + chord * cos, self.left + chord * sin, self.heading + 2 * half)


class BodyCurve(NamedTuple):
    """Three arcs, each with its curvature to the left: behind the hips, up to the shoulders, and beyond."""

    tail: float = 0.0
    trunk: float = 0.0
    neck: float = 0.0

    def at(self, distance: float, length: float) -> Place:
        """So far ahead of the hips, in a body whose trunk has this length."""
        within = clamp(distance, 0.0, length)
        beyond = where(distance > 0, self.neck, self.tail)
        return Place(0.0, 0.0, 0.0).then(self.trunk, within).then(beyond, distance - within)
