"""Taking a transform apart and mixing two, as Blender does inside a constraint.

Under shear or a mirror these are not the nearest answers, but they are the ones that the rig shows.
"""

import math
from collections.abc import Sequence

import numpy as np

from ..errors import DegenerateError
from .transforms import AXES, Quat, Transform, Vec

#: Nearer than this to gimbal lock, Blender gives all of the rotation to the first axis.
_LOCKED = 3.75e-5


def sizes(transform: Transform) -> Vec:
    """The lengths of its axes, which are never negative."""
    return Vec(*(axis.length for axis in transform.axes))


def rescaled(transform: Transform, factors: Sequence[float]) -> Transform:
    """Along its own axes."""
    x, y, z = transform.axes
    return Transform.from_axes(x * factors[0], y * factors[1], z * factors[2], transform.location)


def resized(transform: Transform, wanted: Sequence[float]) -> Transform:
    """With axes of these lengths. One that has none stays so."""
    factors = [new / old if old else 1.0 for new, old in zip(wanted, sizes(transform), strict=True)]
    return rescaled(transform, factors)


def rotation_and_scale(transform: Transform) -> tuple[Transform, Vec]:
    """The rotation keeps any shear. A mirror makes all three scales negative."""
    sign = -1.0 if transform.volume < 0 else 1.0
    return Transform.from_axes(*(axis.unit() * sign for axis in transform.axes)), sizes(transform) * sign


def joined(location: Sequence[float], rotation: Transform, scale: Sequence[float]) -> Transform:
    return rescaled(rotation, scale).at(location)


def is_sheared(transform: Transform) -> bool:
    x, y, z = transform.axes
    return abs(x.dot(y)) + abs(y.dot(z)) + abs(z.dot(x)) > 1e-6 * (x.dot(x) + y.dot(y) + z.dot(z))


def squared(transform: Transform) -> Transform:
    """Without shear. Y and the volume stay, and X and Z give way equally."""
    if not is_sheared(transform):
        return transform
    x, y, z = transform.axes
    x, z = x.across(y.unit()), z.across(y.unit())
    if (sine := x.unit().cross(z.unit()).length) > 1e-6:
        between = (x.unit() + z.unit()).unit()
        apart = (x.unit() - z.unit()).unit()
        thinner = (sine / 2) ** 0.5
        x, z = (between + apart) * (x.length * thinner), (between - apart) * (z.length * thinner)
    return Transform.from_axes(x, y, z, transform.location)


def euler(transform: Transform, order: str, near: Sequence[float] | None = None) -> list[float]:
    """Of the two sets of angles, the smaller, or the one that is nearer to some others."""
    i, j, k = map("XYZ".index, order)
    axes, sign = [axis.unit() for axis in transform.axes], 1 if (j - i) % 3 == 1 else -1
    level, both = math.hypot(axes[i][i], axes[i][j]), []
    for side in (1, -1) if level > _LOCKED else (1,):
        angles = [0.0] * 3
        angles[j] = sign * math.atan2(-axes[i][k], side * level)
        if level > _LOCKED:
            angles[i] = sign * math.atan2(side * axes[j][k], side * axes[k][k])
            angles[k] = sign * math.atan2(side * axes[i][j], side * axes[i][i])
        else:
            angles[i] = sign * math.atan2(-axes[k][j], axes[j][j])
        if near:
            pairs = zip(angles, near, strict=True)
            angles = [old + math.remainder(new - old, math.tau) for new, old in pairs]
        both.append(angles)
    return min(both, key=lambda each: sum(abs(a - b) for a, b in zip(each, near or Vec(), strict=True)))


def from_euler(angles: Sequence[float], order: str) -> Transform:
    first, second, third = (Quat.about(AXES[name.lower()], angles["XYZ".index(name)]) for name in order)
    return Transform.of(rotation=third @ second @ first)


def quaternion(transform: Transform) -> Quat:
    """Its W is not negative."""
    (xx, yx, zx), (xy, yy, zy), (xz, yz, zz) = rotation_and_scale(transform)[0].axes
    if zz < 0 and xx > yy:
        parts = zy - yz, 1 + xx - yy - zz, xy + yx, xz + zx
    elif zz < 0:
        parts = xz - zx, xy + yx, 1 - xx + yy - zz, yz + zy
    elif xx < -yy:
        parts = yx - xy, xz + zx, yz + zy, 1 - xx - yy + zz
    else:
        parts = 1 + xx + yy + zz, zy - yz, xz - zx, yx - xy
    size = math.copysign(math.hypot(*parts), parts[0])
    return Quat(*(part / size for part in parts))


def blend(a: Transform, b: Transform, factor: float) -> tuple[Transform, float]:
    """As an influence is applied, with the angle between the two rotations."""
    if not (is_sheared(a) or is_sheared(b)):
        start, end = a.parts(), b.parts()
        return Transform.of(*start.mixed(end, factor)), (start.rotation.inverted() @ end.rotation).angle
    (rotation, stretch), (other_rotation, other_stretch) = _polar(a), _polar(b)
    rotation, angle = blend(rotation, other_rotation, factor)
    return rotation @ Transform(
        p + (q - p) * factor for p, q in zip(stretch, other_stretch, strict=True)
    ), angle


def _polar(transform: Transform) -> tuple[Transform, Transform]:
    """The nearest rotation, and the stretch that is left."""
    if not math.isfinite(sum(transform)):
        raise DegenerateError
    left, _, right = np.linalg.svd(np.array(transform.rows)[:3, :3])
    nearest = left @ right * np.sign(np.linalg.det(left @ right))
    rotation = Transform.from_rows(np.column_stack((nearest, transform.location)))
    return rotation, rotation.inverted() @ transform
