"""Rotation kernels. Quaternions are (..., 4) arrays in w, x, y, z order, with any leading axes.

Rotation modes have Blender's names: 'QUATERNION', 'AXIS_ANGLE', or an Euler order such as 'ZXY',
whose first letter is the axis turned about first.
"""

import numpy as np

from .arrays import Floats, dot, length, unit

IDENTITY = np.array([1.0, 0.0, 0.0, 0.0])
EULER_ORDERS = ("XYZ", "XZY", "YXZ", "YZX", "ZXY", "ZYX")
#: Below this, float32 keys cannot tell an axis, or gimbal lock from a pose near it.
_SINGULAR = 1e-7
#: For each component of a product, the component of `b` that each of `a`'s meets, and the sign.
_PARTNERS = np.array([[0, 1, 2, 3], [1, 0, 3, 2], [2, 3, 0, 1], [3, 2, 1, 0]])
_SIGNS = np.array([[1.0, -1, -1, -1], [1, 1, 1, -1], [1, -1, 1, 1], [1, 1, -1, 1]])


def multiply(a: Floats, b: Floats) -> Floats:
    """The rotation `b` followed by `a`."""
    terms = a[..., None, :] * (b[..., _PARTNERS] * _SIGNS)
    return (terms[..., 0] + terms[..., 1]) + (terms[..., 2] + terms[..., 3])


def inverse(q: Floats) -> Floats:
    return q * np.array([1.0, -1.0, -1.0, -1.0])


def power(q: Floats, exponent: Floats) -> Floats:
    """Scale the angle along the short arc by `exponent`, shaped (..., 1)."""
    q = q * np.copysign(1.0, q[..., :1])
    half = np.arctan2(length(q[..., 1:]), q[..., :1]) * exponent
    return np.concatenate((np.cos(half), unit(q[..., 1:]) * np.sin(half)), axis=-1)


def slerp(a: Floats, b: Floats, factor: Floats) -> Floats:
    """Turn from `a` towards `b` at an even rate. Factors outside 0..1 extrapolate."""
    return multiply(a, power(multiply(inverse(a), b), factor))


def angle_between(a: Floats, b: Floats) -> Floats:
    """The angle in radians from one rotation to the other, accurate also when it is tiny."""
    delta = multiply(inverse(a), b)
    return 2 * np.arctan2(length(delta[..., 1:])[..., 0], np.abs(delta[..., 0]))


def to_vector(q: Floats) -> Floats:
    """The axis, scaled by the angle along the short arc."""
    q = q * np.copysign(1.0, q[..., :1])
    return unit(q[..., 1:]) * (2 * np.arctan2(length(q[..., 1:]), q[..., :1]))


def from_vector(vector: Floats) -> Floats:
    half = length(vector) / 2
    return np.concatenate((np.cos(half), unit(vector) * np.sin(half)), axis=-1)


def from_matrix(m: Floats) -> Floats:
    """The quaternion of a 3x3 rotation matrix, of either sign."""
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = np.moveaxis(m, (-2, -1), (0, 1))
    # Each row is the quaternion times one of its own components. The largest is the most exact.
    rows = (
        (1 + xx + yy + zz, zy - yz, xz - zx, yx - xy),
        (zy - yz, 1 + xx - yy - zz, xy + yx, xz + zx),
        (xz - zx, xy + yx, 1 - xx + yy - zz, yz + zy),
        (yx - xy, xz + zx, yz + zy, 1 - xx - yy + zz),
    )
    scaled = np.moveaxis(np.array(rows), (0, 1), (-2, -1))
    best = scaled.diagonal(axis1=-2, axis2=-1).argmax(axis=-1)
    return unit(np.take_along_axis(scaled, best[..., None, None], axis=-2)[..., 0, :])


def to_matrix(q: Floats) -> Floats:
    w, x, y, z = np.moveaxis(q, -1, 0)
    entries = (
        *(1 - 2 * (y * y + z * z), 2 * (x * y - w * z), 2 * (x * z + w * y)),
        *(2 * (x * y + w * z), 1 - 2 * (x * x + z * z), 2 * (y * z - w * x)),
        *(2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y)),
    )
    return np.stack(entries, axis=-1).reshape(*q.shape[:-1], 3, 3)


def from_channels(channels: Floats, mode: str) -> Floats:
    """The unit quaternion that a bone's rotation channels stand for."""
    if mode == "QUATERNION":
        return np.where(length(channels) > 0, unit(channels), IDENTITY)
    if mode == "AXIS_ANGLE":
        half = np.where(length(channels[..., 1:]) > 0, channels[..., :1] / 2, 0.0)
        return np.concatenate((np.cos(half), unit(channels[..., 1:]) * np.sin(half)), axis=-1)
    i, j, k, parity = _axes(mode)
    cos, sin = np.moveaxis(np.cos(channels / 2), -1, 0), np.moveaxis(np.sin(channels / 2), -1, 0)
    q = np.empty((*channels.shape[:-1], 4))
    q[..., 0] = cos[i] * cos[j] * cos[k] + parity * sin[i] * sin[j] * sin[k]
    q[..., 1 + i] = sin[i] * cos[j] * cos[k] - parity * cos[i] * sin[j] * sin[k]
    q[..., 1 + j] = cos[i] * sin[j] * cos[k] + parity * sin[i] * cos[j] * sin[k]
    q[..., 1 + k] = cos[i] * cos[j] * sin[k] - parity * sin[i] * sin[j] * cos[k]
    return q


def rest_channels(mode: str) -> Floats:
    """The channels of a bone that is not turned."""
    if mode in EULER_ORDERS:
        return np.zeros(3)
    return IDENTITY if mode == "QUATERNION" else np.array([0.0, 0.0, 1.0, 0.0])


def to_channels(q: Floats, mode: str, near: Floats | None = None) -> Floats:
    """Of all the channel values that stand for `q`, those closest to `near` (by default, to rest)."""
    if near is None:
        near = rest_channels(mode)
    if mode == "QUATERNION":
        return q * np.copysign(1.0, dot(q, near))
    return _to_axis_angle(q, near) if mode == "AXIS_ANGLE" else _to_euler(q, mode, near)


def to_continuous_channels(q: Floats, mode: str) -> Floats:
    """Channels for a run of frames (the first axis) that can be joined linearly without a flip."""
    if mode == "QUATERNION":
        flips = np.cumprod(np.copysign(1.0, dot(q[1:], q[:-1])), axis=0)
        return np.concatenate((q[:1], q[1:] * flips))
    near = rest_channels(mode)
    if mode == "AXIS_ANGLE":
        # A bone that starts unturned has no axis yet: give it the one that it is about to turn round.
        first_rotated = np.argmax(length(q[..., 1:]) > _SINGULAR, axis=0)[None]
        near = to_channels(np.take_along_axis(q, first_rotated, axis=0)[0], mode) * [0, 1, 1, 1]
    frames = []
    for rotation in q:
        near = to_channels(rotation, mode, near)
        frames.append(near)
    return np.array(frames)


def _axes(order: str) -> tuple[int, int, int, int]:
    i, j, k = ("XYZ".index(axis) for axis in order)
    return i, j, k, 1 if (j - i) % 3 == 1 else -1


def _nearest_angles(angles: Floats, near: Floats) -> Floats:
    return angles + 2 * np.pi * np.rint((near - angles) / (2 * np.pi))


def _to_axis_angle(q: Floats, near: Floats) -> Floats:
    axis = np.where(length(q[..., 1:]) > _SINGULAR, unit(q[..., 1:]), near[..., 1:])
    axis = axis * np.copysign(1.0, dot(axis, near[..., 1:]))
    angle = 2 * np.arctan2(dot(q[..., 1:], axis), q[..., :1])
    return np.concatenate((_nearest_angles(angle, near[..., :1]), axis), axis=-1)


def _to_euler(q: Floats, order: str, near: Floats) -> Floats:
    # Solving for the half sum and half difference of the outer angles stays accurate up to gimbal
    # lock, where one of the two is free and is taken from `near`.
    i, j, k, parity = _axes(order)
    w, first, middle, last = q[..., 0], q[..., 1 + i], q[..., 1 + j], q[..., 1 + k] * parity
    of_sum, of_difference = np.hypot(w - middle, first + last), np.hypot(w + middle, last - first)
    near_first, near_last = near[..., i], near[..., k] * parity
    half_sum = np.where(
        of_sum > _SINGULAR, np.arctan2(first + last, w - middle), (near_last + near_first) / 2
    )
    half_difference = np.where(
        of_difference > _SINGULAR, np.arctan2(last - first, w + middle), (near_last - near_first) / 2
    )
    angles = np.empty((*q.shape[:-1], 3))
    angles[..., i] = half_sum - half_difference
    angles[..., j] = 2 * np.arctan2(of_difference, of_sum) - np.pi / 2
    angles[..., k] = (half_sum + half_difference) * parity
    flipped = angles + np.pi
    flipped[..., j] = np.pi - angles[..., j]
    angles, flipped = _nearest_angles(angles, near), _nearest_angles(flipped, near)
    return np.where(length(angles - near) <= length(flipped - near), angles, flipped)
