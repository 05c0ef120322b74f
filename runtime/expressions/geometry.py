"""Vectors, colours and rigid transforms."""

import colorsys
import math
import operator
from typing import Any

from .arithmetic import cos, divide, lerp, sin
from .values import CFrame, Color3, EvaluationError, Floats, Vector2

ORIGIN = (0.0, 0.0, 0.0)
IDENTITY = CFrame((*ORIGIN, 1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0))


def vector3(x: float = 0.0, y: float = 0.0, z: float = 0.0) -> Floats:
    return (x, y, z)


def vector2(x: float = 0.0, y: float = 0.0) -> Vector2:
    return Vector2((x, y))


def negated(vector: Floats) -> Floats:
    return type(vector)(-part for part in vector)


def magnitude(vector: Floats) -> float:
    return math.hypot(*vector)


def unit(vector: Floats) -> Floats:
    length = magnitude(vector)
    return type(vector)(divide(part, length) for part in vector)


def dot(a: Floats, b: Floats) -> float:
    # Not `sum`, whose rounding differs between Python versions.
    planar = a[0] * b[0] + a[1] * b[1]
    return planar + a[2] * b[2] if len(a) == 3 else planar


def cross(a: Floats, b: Floats) -> float | Floats:
    z = a[0] * b[1] - a[1] * b[0]
    return (a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], z) if len(a) == 3 else z


def between(a: Floats, b: Floats, t: float) -> Floats:
    return type(a)(lerp(start, end, t) for start, end in zip(a, b, strict=True))


def color(red: float = 0.0, green: float = 0.0, blue: float = 0.0) -> Color3:
    return Color3((red, green, blue))


def color_from_rgb(*levels: float) -> Color3:
    return color(*(level / 255 for level in levels))


def color_from_hsv(hue: float, saturation: float, value: float) -> Color3:
    if not math.isfinite(hue):
        return color(math.nan, math.nan, math.nan)
    return color(*colorsys.hsv_to_rgb(hue % 1, saturation, value))


def cframe(*parts: Any) -> CFrame:
    """From nothing, a Vector3, x, y and z, or those and a quaternion's x, y, z and w."""
    if len(parts) == 1 and type(parts[0]) is tuple:
        parts = parts[0]
    if len(parts) == 1 or any(type(part) is not float for part in parts):
        raise EvaluationError("'CFrame.new' needs a Vector3, or 3 or 7 numbers")
    if len(parts) < 7:
        return CFrame((parts or ORIGIN) + IDENTITY[3:])
    x, y, z, w = unit(parts[3:])
    right = (1 - 2 * (y * y + z * z), 2 * (x * y + z * w), 2 * (x * z - y * w))
    up = (2 * (x * y - z * w), 1 - 2 * (x * x + z * z), 2 * (y * z + x * w))
    back = (2 * (x * z + y * w), 2 * (y * z - x * w), 1 - 2 * (x * x + y * y))
    return CFrame(parts[:3] + right + up + back)


def cframe_from_angles(x: float, y: float, z: float) -> CFrame:
    about_x = CFrame((*ORIGIN, 1.0, 0.0, 0.0, 0.0, cos(x), sin(x), 0.0, -sin(x), cos(x)))
    about_y = CFrame((*ORIGIN, cos(y), 0.0, -sin(y), 0.0, 1.0, 0.0, sin(y), 0.0, cos(y)))
    about_z = CFrame((*ORIGIN, cos(z), sin(z), 0.0, -sin(z), cos(z), 0.0, 0.0, 0.0, 1.0))
    return composed(composed(about_x, about_y), about_z)


def transformed(frame: CFrame, point: Floats) -> Floats:
    return tuple(map(operator.add, frame[:3], _rotated(frame, point)))


def composed(a: CFrame, b: CFrame) -> CFrame:
    return CFrame(transformed(a, b[:3]) + _rotated(a, b[3:6]) + _rotated(a, b[6:9]) + _rotated(a, b[9:]))


def inverse(frame: CFrame) -> CFrame:
    turned_back = CFrame(ORIGIN + frame[3::3] + frame[4::3] + frame[5::3])
    return CFrame(_rotated(turned_back, negated(frame[:3])) + turned_back[3:])


def _rotated(frame: CFrame, vector: Floats) -> Floats:
    return (dot(frame[3::3], vector), dot(frame[4::3], vector), dot(frame[5::3], vector))
