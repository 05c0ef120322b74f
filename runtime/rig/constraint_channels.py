"""Setting single channels of a bone, as a driver or an Action constraint does."""

import math
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ..maths.decomposition import euler, from_euler, quaternion
from ..maths.transforms import Parts, Quat, Transform, Vec


class ChannelCurve(NamedTuple):
    """A `Spline` in plain numbers, so that two skeletons that hold it can be compared."""

    knots: tuple[float, ...]
    coefficients: tuple[tuple[float, ...], ...]

    def at(self, frame: float) -> float:
        span = max(bisect_right(self.knots, frame) - 1, 0)
        return sum(
            each * (frame - self.knots[span]) ** power for power, each in enumerate(self.coefficients[span])
        )


def with_channels(parts: Parts, values: Mapping[str, float], rotation_mode: str) -> Parts:
    """`values` are named by property and index, such as 'location 2'."""

    def replaced(name: str, own: Sequence[float]) -> list[float]:
        return [values.get(f"{name} {index}", value) for index, value in enumerate(own)]

    location, rotation, scale = parts
    if rotation_mode == "QUATERNION":
        numbers = replaced("rotation_quaternion", rotation)
        size = math.hypot(*numbers)
        rotation = Quat(*(each / size for each in numbers)) if size else Quat(0.0, 1.0)
    elif rotation_mode == "AXIS_ANGLE":
        axis = Vec(*rotation[1:]).unit() * math.copysign(1.0, rotation.w)
        angle, *about = replaced(
            "rotation_axis_angle", (rotation.angle, *(axis if any(axis) else Vec(y=1.0)))
        )
        rotation = Quat.about(Vec(*about), angle)
    else:
        angles = replaced("rotation_euler", euler(Transform.of(rotation=rotation), rotation_mode))
        rotation = quaternion(from_euler(angles, rotation_mode))
    return Parts(Vec(*replaced("location", location)), rotation, Vec(*replaced("scale", scale)))
