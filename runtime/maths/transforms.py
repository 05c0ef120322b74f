"""Single vectors, rotations and transforms, in plain numbers.

A skeletal control works on a handful of bones, for which these are many times faster than numpy's arrays.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from ..errors import DegenerateError

#: A length or an area below this has no direction.
_NOTHING = 1e-30
_new: Any = tuple.__new__


def ratio(size: float, other: float) -> float:
    """Raises DegenerateError if the other is zero, as a length is under a scale of zero."""
    if not other:
        raise DegenerateError
    return size / other


class Vec(NamedTuple):
    x: float = 0.0
    y: float = 0.0
    z: float = 0.0

    def __add__(self, other: Sequence[float]) -> "Vec":  # type: ignore[override]
        return _new(Vec, (self[0] + other[0], self[1] + other[1], self[2] + other[2]))

    def __sub__(self, other: Sequence[float]) -> "Vec":
        return _new(Vec, (self[0] - other[0], self[1] - other[1], self[2] - other[2]))

    def __mul__(self, factor: float) -> "Vec":  # type: ignore[override]
        return _new(Vec, (self[0] * factor, self[1] * factor, self[2] * factor))

    def times(self, other: Sequence[float]) -> "Vec":
        """Axis by axis."""
        return Vec(self[0] * other[0], self[1] * other[1], self[2] * other[2])

    def dot(self, other: Sequence[float]) -> float:
        return self[0] * other[0] + self[1] * other[1] + self[2] * other[2]

    def cross(self, other: Sequence[float]) -> "Vec":
        (ax, ay, az), (bx, by, bz) = self, other
        return _new(Vec, (ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx))

    @property
    def length(self) -> float:
        return math.hypot(*self)

    def unit(self) -> "Vec":
        """Zero stays zero."""
        length = math.hypot(*self)
        return self * (1 / length) if length > _NOTHING else ZERO

    def heading(self, size: float) -> "Vec":
        """Its direction, or zero if it is no more than a rounding error among lengths of this size."""
        return self.unit() if math.hypot(*self) > 1e-9 * size else ZERO

    def across(self, axis: "Vec") -> "Vec":
        """The part that is at right angles to a unit axis."""
        return self - axis * self.dot(axis)

    def angle_to(self, other: "Vec", axis: "Vec") -> float:
        """About a unit axis that both are at right angles to."""
        return math.atan2(self.cross(other).dot(axis), self.dot(other))

    def any_normal(self) -> "Vec":
        return self.cross(AXES["x"] if abs(self[0]) < 0.7 * self.length else AXES["y"]).unit()

    def mixed(self, other: "Vec", factor: float) -> "Vec":
        return self + (other - self) * factor


ZERO, ONES = Vec(), Vec(1.0, 1.0, 1.0)
AXES = {"x": Vec(x=1.0), "y": Vec(y=1.0), "z": Vec(z=1.0)}
AXES |= {f"negative_{name}": axis * -1.0 for name, axis in AXES.items()}


class Quat(NamedTuple):
    w: float = 1.0
    x: float = 0.0
    y: float = 0.0
    z: float = 0.0

    @staticmethod
    def about(axis: Vec, angle: float) -> "Quat":
        if math.isinf(angle):
            raise DegenerateError
        return Quat(math.cos(angle / 2), *(axis.unit() * math.sin(angle / 2))) if any(axis) else UNTURNED

    @staticmethod
    def from_euler(angles: Sequence[float]) -> "Quat":
        """In XYZ order."""
        x, y, z = (Quat.about(AXES[name], angle) for name, angle in zip("xyz", angles, strict=True))
        return z @ y @ x

    @staticmethod
    def between(start: Vec, end: Vec) -> "Quat":
        """The shortest arc from one direction to another."""
        lengths = math.hypot(*start) * math.hypot(*end)
        if lengths <= _NOTHING:
            return UNTURNED
        w, (x, y, z) = lengths + start.dot(end), start.cross(end)
        size = math.hypot(w, x, y, z)
        if size < 1e-9 * lengths:
            return Quat(0.0, *start.any_normal())
        return _new(Quat, (w / size, x / size, y / size, z / size))

    def __matmul__(self, other: "Quat") -> "Quat":
        """`other`, and then this."""
        (a, b, c, d), (w, x, y, z) = self, other
        real, first = a * w - b * x - c * y - d * z, a * x + b * w + c * z - d * y
        return _new(Quat, (real, first, a * y - b * z + c * w + d * x, a * z + b * y - c * x + d * w))

    def inverted(self) -> "Quat":
        return Quat(self.w, -self.x, -self.y, -self.z)

    def turn(self, vector: Vec) -> Vec:
        axis = _new(Vec, self[1:])
        twice = axis.cross(vector) * 2.0
        return vector + twice * self[0] + axis.cross(twice)

    @property
    def angle(self) -> float:
        """Along the short arc."""
        return 2 * math.atan2(math.hypot(*self[1:]), abs(self[0]))

    def scaled(self, factor: float) -> "Quat":
        """A fraction of the rotation along the short arc."""
        return Quat.about(Vec(*self[1:]), math.copysign(self.angle, self[0]) * factor)

    def mixed(self, other: "Quat", factor: float) -> "Quat":
        return self @ (self.inverted() @ other).scaled(factor)


UNTURNED = Quat()


class Parts(NamedTuple):
    """A transform as a bone's channels have it."""

    location: Vec = ZERO
    rotation: Quat = UNTURNED
    scale: Vec = ONES

    def mixed(self, other: "Parts", factor: float) -> "Parts":
        location, scale = self.location.mixed(other.location, factor), self.scale.mixed(other.scale, factor)
        return Parts(location, self.rotation.mixed(other.rotation, factor), scale)


class Transform(tuple[float, ...]):
    """The top three rows of a 4x4 matrix, row by row. In `a @ b`, `b` acts first."""

    __slots__ = ()

    @staticmethod
    def of(
        location: Sequence[float] = ZERO, rotation: Quat = UNTURNED, scale: Sequence[float] = ONES
    ) -> "Transform":
        (w, x, y, z), (sx, sy, sz), (tx, ty, tz) = rotation, scale, location
        xx, yy, zz, xy, xz, yz = 2 * x * x, 2 * y * y, 2 * z * z, 2 * x * y, 2 * x * z, 2 * y * z
        wx, wy, wz = 2 * w * x, 2 * w * y, 2 * w * z
        return Transform((
            (1 - yy - zz) * sx, (xy - wz) * sy, (xz + wy) * sz, tx,
            (xy + wz) * sx, (1 - xx - zz) * sy, (yz - wx) * sz, ty,
            (xz - wy) * sx, (yz + wx) * sy, (1 - xx - yy) * sz, tz,
        ))  # fmt: skip

    @staticmethod
    def from_axes(x: Vec, y: Vec, z: Vec, location: Vec = ZERO) -> "Transform":
        return Transform(part for row in zip(x, y, z, location, strict=True) for part in row)

    @staticmethod
    def from_rows(rows: Any) -> "Transform":
        """From a 4x4 matrix of numpy or of Blender."""
        return Transform(float(part) for row in list(rows)[:3] for part in row)

    @property
    def rows(self) -> tuple[tuple[float, ...], ...]:
        """As a 4x4 matrix."""
        return self[0:4], self[4:8], self[8:12], (0.0, 0.0, 0.0, 1.0)

    @property
    def location(self) -> Vec:
        return _new(Vec, self[3::4])

    @property
    def axes(self) -> tuple[Vec, Vec, Vec]:
        return _new(Vec, self[0::4]), _new(Vec, self[1::4]), _new(Vec, self[2::4])

    @property
    def volume(self) -> float:
        """What it makes of a unit cube's. A mirror's is negative."""
        a, b, c, _, e, f, g, _, i, j, k, _ = self
        return a * (f * k - g * j) + b * (g * i - e * k) + c * (e * j - f * i)

    def __matmul__(self, other: "Transform") -> "Transform":
        a, b, c, d, e, f, g, h, i, j, k, m = self
        x0, y0, z0, t0, x1, y1, z1, t1, x2, y2, z2, t2 = other
        return Transform((
            a * x0 + b * x1 + c * x2, a * y0 + b * y1 + c * y2,
            a * z0 + b * z1 + c * z2, a * t0 + b * t1 + c * t2 + d,
            e * x0 + f * x1 + g * x2, e * y0 + f * y1 + g * y2,
            e * z0 + f * z1 + g * z2, e * t0 + f * t1 + g * t2 + h,
            i * x0 + j * x1 + k * x2, i * y0 + j * y1 + k * y2,
            i * z0 + j * z1 + k * z2, i * t0 + j * t1 + k * t2 + m,
        ))  # fmt: skip

    def point(self, point: Sequence[float]) -> Vec:
        (a, b, c, d, e, f, g, h, i, j, k, m), (x, y, z) = self, point
        return _new(Vec, (a * x + b * y + c * z + d, e * x + f * y + g * z + h, i * x + j * y + k * z + m))

    def direction(self, vector: Sequence[float]) -> Vec:
        (a, b, c, _, e, f, g, _, i, j, k, _), (x, y, z) = self, vector
        return _new(Vec, (a * x + b * y + c * z, e * x + f * y + g * z, i * x + j * y + k * z))

    def inverted(self) -> "Transform":
        """Raises DegenerateError if a scale is zero."""
        a, b, c, x, e, f, g, y, i, j, k, z = self
        p, q, r = f * k - g * j, g * i - e * k, e * j - f * i
        if not (volume := a * p + b * q + c * r):
            raise DegenerateError
        s = 1 / volume
        a, b, c, e, f, g, i, j, k = (
            p * s, (c * j - b * k) * s, (b * g - c * f) * s,
            q * s, (a * k - c * i) * s, (c * e - a * g) * s,
            r * s, (b * i - a * j) * s, (a * f - b * e) * s,
        )  # fmt: skip
        tx, ty, tz = a * x + b * y + c * z, e * x + f * y + g * z, i * x + j * y + k * z
        return Transform((a, b, c, -tx, e, f, g, -ty, i, j, k, -tz))

    def at(self, location: Sequence[float]) -> "Transform":
        return Transform((*self[0:3], location[0], *self[4:7], location[1], *self[8:11], location[2]))

    def turned(self, rotation: Quat) -> "Transform":
        """About its own origin, along the outer axes."""
        return (Transform.of(rotation=rotation) @ self).at(self.location)

    def facing(self, rotation: Quat) -> "Transform":
        """Turned so that it has this rotation."""
        return self.turned(rotation @ self.parts().rotation.inverted())

    def parts(self, like: Quat = UNTURNED) -> Parts:
        """Shear is dropped so that Y keeps its direction. A mirror makes all three scales negative.

        Where scales of zero leave the rotation open, it is the nearest to `like`.
        """
        x, y, z = self.axes
        sign = -1.0 if x.cross(y).dot(z) < 0 else 1.0
        scale = Vec(x.length * sign, y.length * sign, z.length * sign)
        if scale.count(0.0) > 1:
            longest = scale.index(max(scale))
            arc = Quat.between(like.turn(AXES["xyz"[longest]]), self.axes[longest])
            return Parts(self.location, arc @ like, scale)
        y = y.unit() * sign if scale.y else z.cross(x).unit()
        y = y if any(y) else x.any_normal()
        x = (x.unit() * sign + y.cross(z.unit() * sign)).across(y).unit()
        x = x if any(x) else y.any_normal()
        (xx, yx, zx), (xy, yy, zy), (xz, yz, zz) = x, y, x.cross(y)
        candidates = (
            (1 + xx + yy + zz, zy - yz, xz - zx, yx - xy),
            (zy - yz, 1 + xx - yy - zz, xy + yx, xz + zx),
            (xz - zx, xy + yx, 1 - xx + yy - zz, yz + zy),
            (yx - xy, xz + zx, yz + zy, 1 - xx - yy + zz),
        )
        best = candidates[max(range(4), key=lambda index: candidates[index][index])]
        size = math.hypot(*best)
        return Parts(self.location, Quat(*(part / size for part in best)), scale)

    def mixed(self, other: "Transform", factor: float) -> "Transform":
        return Transform.of(*self.parts().mixed(other.parts(), factor))


IDENTITY = Transform.of()
