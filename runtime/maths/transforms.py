"""Single vectors, rotations and transforms, in plain numbers.

A skeletal control works on a handful of bones, for which these are many times faster than numpy's arrays.
In a batch, each number may be an array with a row for each rig, as `rows` describes.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from ..errors import DegenerateError
from .rows import anywhere, atan2, cos_sin, divisor, everywhere, maximum, rarely, sign, sqrt, where

#: A length or an area below this has no direction.
_NOTHING = 1e-30
_new: Any = tuple.__new__


def ratio(size: float, other: float) -> float:
    """Raises DegenerateError if the other is zero, as a length is under a scale of zero."""
    if rarely(other == 0):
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

    def __truediv__(self, size: float) -> "Vec":
        return _new(Vec, (self[0] / size, self[1] / size, self[2] / size))

    def times(self, other: Sequence[float]) -> "Vec":
        """Axis by axis."""
        return _new(Vec, (self[0] * other[0], self[1] * other[1], self[2] * other[2]))

    def dot(self, other: Sequence[float]) -> float:
        return self[0] * other[0] + self[1] * other[1] + self[2] * other[2]

    def cross(self, other: Sequence[float]) -> "Vec":
        (ax, ay, az), (bx, by, bz) = self, other
        return _new(Vec, (ay * bz - az * by, az * bx - ax * bz, ax * by - ay * bx))

    @property
    def length(self) -> float:
        x, y, z = self
        return sqrt(x * x + y * y + z * z)

    def distance(self, other: Sequence[float]) -> float:
        x, y, z = self[0] - other[0], self[1] - other[1], self[2] - other[2]
        return sqrt(x * x + y * y + z * z)

    @property
    def is_zero(self) -> bool:
        return (self[0] == 0) & (self[1] == 0) & (self[2] == 0)

    def unit(self, least: float = _NOTHING) -> "Vec":
        """Zero stays zero, and so does what is no longer than `least`."""
        x, y, z = self
        length = sqrt(x * x + y * y + z * z)
        if (is_long := length > least) is True or everywhere(is_long):
            return _new(Vec, (x / length, y / length, z / length))
        length = divisor(length)
        return where(is_long, _new(Vec, (x / length, y / length, z / length)), ZERO)

    def heading(self, size: float) -> "Vec":
        """Its direction, or zero if it is no more than a rounding error among lengths of this size."""
        return self.unit(maximum(1e-9 * size, _NOTHING))

    def across(self, axis: "Vec") -> "Vec":
        """The part that is at right angles to a unit axis."""
        (x, y, z), (a, b, c) = self, axis
        along = x * a + y * b + z * c
        return _new(Vec, (x - a * along, y - b * along, z - c * along))

    def angle_to(self, other: "Vec", axis: "Vec") -> float:
        """About a unit axis that both are at right angles to."""
        return atan2(self.cross(other).dot(axis), self.dot(other))

    def any_normal(self) -> "Vec":
        return self.cross(where(abs(self[0]) < 0.7 * self.length, AXES["x"], AXES["y"])).unit()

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
        cos, sin = cos_sin(angle / 2)
        return where(axis.is_zero, UNTURNED, _new(Quat, (cos, *(axis.unit() * sin))))

    @staticmethod
    def from_euler(angles: Sequence[float]) -> "Quat":
        """In XYZ order."""
        x, y, z = (Quat.about(AXES[name], angle) for name, angle in zip("xyz", angles, strict=True))
        return z @ y @ x

    @staticmethod
    def between(start: Vec, end: Vec) -> "Quat":
        """The shortest arc from one direction to another."""
        lengths = start.length * end.length
        w, (x, y, z) = lengths + start.dot(end), start.cross(end)
        size = sqrt(w * w + x * x + y * y + z * z)
        if anywhere(is_empty := lengths <= _NOTHING):
            w, x, y, z, size = where(is_empty, (*UNTURNED, 1.0), (w, x, y, z, size))
        if rarely(size < 1e-9 * lengths):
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
        (w, x, y, z), (a, b, c) = self, vector
        p, q, r = y * c - z * b, z * a - x * c, x * b - y * a
        p, q, r = p + p, q + q, r + r
        return _new(
            Vec, (a + p * w + (y * r - z * q), b + q * w + (z * p - x * r), c + r * w + (x * q - y * p))
        )

    @property
    def angle(self) -> float:
        """Along the short arc."""
        return 2 * atan2(_new(Vec, self[1:]).length, abs(self[0]))

    def scaled(self, factor: float) -> "Quat":
        """A fraction of the rotation along the short arc."""
        return Quat.about(Vec(*self[1:]), self.angle * sign(self[0]) * factor)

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
        (w, x, y, z), (tx, ty, tz) = rotation, location
        x2, y2, z2 = x + x, y + y, z + z
        xx, yy, zz, xy, xz, yz = x2 * x, y2 * y, z2 * z, x2 * y, x2 * z, y2 * z
        wx, wy, wz, rest = w * x2, w * y2, w * z2, 1.0 - xx
        turned = Transform((
            1.0 - yy - zz, xy - wz, xz + wy, tx,
            xy + wz, rest - zz, yz - wx, ty,
            xz - wy, yz + wx, rest - yy, tz,
        ))  # fmt: skip
        return turned if scale is ONES else turned.scaled(scale)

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
        if rarely((volume := a * p + b * q + c * r) == 0):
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

    def scaled(self, scale: Sequence[float]) -> "Transform":
        """Along its own axes."""
        (a, b, c, d, e, f, g, h, i, j, k, m), (x, y, z) = self, scale
        return Transform((a * x, b * y, c * z, d, e * x, f * y, g * z, h, i * x, j * y, k * z, m))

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
        (x, y, z), volume = self.axes, self.volume
        scale = Vec(x.length, y.length, z.length)
        scale = scale * sign(volume) if anywhere(volume < 0) else scale
        if rarely(volume * scale.x * scale.y * scale.z == 0):
            return Parts(self.location, self._flat_rotation(scale, like), scale)
        y = y / scale.y
        x = (x / scale.x + y.cross(z) / scale.z).across(y).unit()
        return Parts(self.location, _rotation(x, y, x.cross(y)), scale)

    def _flat_rotation(self, scale: Vec, like: Quat) -> Quat:
        if scale.count(0.0) > 1:
            longest = scale.index(max(scale))
            return Quat.between(like.turn(AXES["xyz"[longest]]), self.axes[longest]) @ like
        x, y, z = (axis.unit() * sign(size) for axis, size in zip(self.axes, scale, strict=True))
        y = y if scale.y else z.cross(x).unit()
        y = y if any(y) else x.any_normal()
        x = (x + y.cross(z)).across(y).unit()
        x = x if any(x) else y.any_normal()
        return _rotation(x, y, x.cross(y))

    def mixed(self, other: "Transform", factor: float) -> "Transform":
        return Transform.of(*self.parts().mixed(other.parts(), factor))


IDENTITY = Transform.of()


def _rotation(*axes: Vec) -> Quat:
    """Of unit axes at right angles. Of four formulas, it takes the one that divides by the most."""
    (xx, yx, zx), (xy, yy, zy), (xz, yz, zz) = axes
    wx, wy, wz, largest = zy - yz, xz - zx, yx - xy, 1 + xx + yy + zz
    best = largest, wx, wy, wz
    if not everywhere(largest > 2):
        others = (
            (wx, 1 + xx - yy - zz, xy + yx, xz + zx),
            (wy, xy + yx, 1 - xx + yy - zz, yz + zy),
            (wz, xz + zx, yz + zy, 1 - xx - yy + zz),
        )
        for index, other in enumerate(others, 1):
            best, largest = where(other[index] > largest, other, best), maximum(other[index], largest)
    w, x, y, z = best
    size = sqrt(w * w + x * x + y * y + z * z)
    return _new(Quat, (w / size, x / size, y / size, z / size))
