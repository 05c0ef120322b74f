"""The joints of an IK constraint's chain, with the locks and limits of a bone's Inverse Kinematics panel."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ..maths.transforms import AXES, UNTURNED, Quat, Transform, Vec

_AXES = (AXES["x"], AXES["y"], AXES["z"])
_X, _Y, _Z = range(3)
#: By the axes that a limit stops together, how far each may still rotate in this step.
Stops = list[dict[int, float]]


class JointSettings(NamedTuple):
    """Each tuple has an entry for X, Y and Z."""

    locks: tuple[bool, ...]
    stiffness: tuple[float, ...]
    #: The least and the greatest angle, for an axis that is limited.
    limits: tuple[tuple[float, float] | None, ...]
    stretch: float


class Joint:
    """A step is first proposed, perhaps several times as limits stop its axes, and then accepted."""

    def __init__(self, settings: JointSettings, rotation: Quat) -> None:
        self.free = [axis for axis in range(3) if not settings.locks[axis]]
        self._limits = [settings.limits[axis] if axis in self.free else None for axis in range(3)]
        self._is_ball = _X in self.free and _Z in self.free
        #: A hinge's angles. A ball has the sines of half its swing instead, on either side of its twist.
        self._values = self._proposed_values = _swing_and_twist(rotation)
        if not self._is_ball:
            (xx, xy, _, _), (_, _, yz, _), (_, _, zz, _), _ = Transform.of(rotation=rotation).rows
            self._values = [math.atan2(-yz, zz), self._values[_Y], math.atan2(-xy, xx)]
        self._values = [value if axis in self.free else 0.0 for axis, value in enumerate(self._values)]
        #: Relative to rest. What the pose has about a locked axis is dropped.
        self.rotation = self._proposed = self._rotation_of(self._values)
        self._is_first_step = True

    def axis(self, axis: int) -> Vec:
        """What it rotates about, as the bone at rest sees it."""
        # On its first step, Blender lets a hinge's axis twist with the bone.
        is_carried = self._is_ball or axis == _Y or self._is_first_step
        return self.rotation.turn(_AXES[axis]) if is_carried else _AXES[axis]

    def propose(self, step: Mapping[int, float], stopped: set[int]) -> Stops:
        """Returns the axes that would pass a limit. Those that are `stopped` stay on theirs."""
        if self._is_ball:
            about = Vec(*(step.get(axis, 0.0) for axis in range(3)))
            values = _swing_and_twist(self.rotation @ Quat.about(about, about.length))
            values[_Y] *= _Y in self.free
        else:
            values = [value + step.get(axis, 0.0) for axis, value in enumerate(self._values)]
        values = [self._proposed_values[axis] if axis in stopped else values[axis] for axis in range(3)]
        self._proposed_values = limited = self._limited(values) if any(self._limits) else values
        self._proposed = self._rotation_of(limited)
        passing = {axis for axis in self.free if limited[axis] != values[axis]} - stopped
        if not (passing and self._is_ball):
            return [{axis: limited[axis] - self._values[axis]} for axis in sorted(passing)]
        change = self.rotation.inverted() @ self._proposed
        left = Vec(*change[1:]).unit() * math.copysign(change.angle, change.w)
        return [{axis: left[axis] for axis in axes} for axes in ({_X, _Z}, {_Y}) if axes & passing]

    def accept(self) -> None:
        self.rotation, self._values, self._is_first_step = self._proposed, self._proposed_values, False

    def _limited(self, values: list[float]) -> list[float]:
        limits = [each or (-math.inf, math.inf) for each in self._limits]
        if self._is_ball:
            for axis in (_X, _Z):
                if limit := self._limits[axis]:
                    limits[axis] = (math.sin(limit[0] / 2), math.sin(limit[1] / 2))
        limited = [min(max(value, low), high) for value, (low, high) in zip(values, limits, strict=True)]
        if self._is_ball and self._limits[_X] and self._limits[_Z]:
            # Two limits on a swing make an ellipse.
            radii = {axis: abs(limits[axis][values[axis] > 0]) for axis in (_X, _Z)}
            if min(radii.values()) > 1e-10:
                excess = max(math.hypot(*(values[axis] / radius for axis, radius in radii.items())), 1.0)
                limited[_X], limited[_Z] = values[_X] / excess, values[_Z] / excess
        return limited

    def _rotation_of(self, values: Sequence[float]) -> Quat:
        x, twist, z = values
        if self._is_ball:
            swing = Quat(math.sqrt(max(1 - x * x - z * z, 0.0)), x, 0.0, z)
        else:
            swing = Quat.about(_AXES[_X], x) if x else Quat.about(_AXES[_Z], z) if z else UNTURNED
        return swing @ Quat.about(_AXES[_Y], twist) if twist else swing


def _swing_and_twist(rotation: Quat) -> list[float]:
    twist = math.remainder(2 * math.atan2(rotation.y, rotation.w), math.tau)
    w, x, _, z = rotation @ Quat.about(_AXES[_Y], -twist)
    return [x, twist, z] if w >= 0 else [-x, twist, -z]
