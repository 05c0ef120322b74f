"""Blender's bone constraints, as far as control rigs are built of them.

A control must know where a bone ends up, also on frames that Blender has not evaluated.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from . import rotations
from .transforms import AXES, IDENTITY, Quat, Transform, Vec

if TYPE_CHECKING:
    from .posture import Posture


class Dial(NamedTuple):
    """A number that follows one of the rig's custom properties, such as an IK/FK switch."""

    #: The property, as a curve is named.
    curve: str
    #: The number when the property is 0, 1, 2 and so on.
    table: tuple[float, ...]

    def at(self, value: float) -> float:
        below = min(max(math.floor(value), 0), len(self.table) - 2)
        return self.table[below] + (self.table[below + 1] - self.table[below]) * (value - below)


@dataclass(frozen=True)
class Constraint:
    name: str
    #: Blender's type. One that `SOLVERS` lacks leaves the bone in doubt.
    kind: str
    #: Bones of the same rig, each with its weight.
    targets: tuple[tuple[str, float | Dial], ...] = ()
    influence: float | Dial = 1.0
    mute: float | Dial = 0.0
    #: Whether it works on the owner's own channels, and reads those of its target.
    is_local: bool = False
    reads_local: bool = False
    #: The rest, under Blender's names.
    settings: Mapping[str, Any] = field(default_factory=dict)

    @property
    def target(self) -> str:
        return self.targets[0][0] if self.targets else ""

    @property
    def replaces(self) -> bool:
        """Whether at full influence it leaves nothing of what the bone was."""
        return self.kind == "COPY_TRANSFORMS" and not (self.is_local or self.reads_local)

    def dials(self) -> list[Dial]:
        numbers = (self.influence, self.mute, *(weight for _, weight in self.targets))
        return [number for number in numbers if isinstance(number, Dial)]

    def apply(self, pose: "Posture", bone: int, own: Transform) -> Transform:
        if self.kind == "ARMATURE":
            return _skinning(self, pose) @ own
        target = IDENTITY
        if self.targets:
            other = pose.skeleton.index[self.target]
            target = Transform.of(*pose.as_local(other, pose[other])) if self.reads_local else pose[other]
            if along := self.settings.get("head_tail"):
                target = target.at(target.point((0.0, along * pose.skeleton.bones[other].length, 0.0)))
        if not self.is_local:
            return SOLVERS[self.kind](self.settings, own, target)
        local = SOLVERS[self.kind](self.settings, Transform.of(*pose.as_local(bone, own)), target)
        return pose.as_armature(bone, local.parts())


Settings = Mapping[str, Any]


def _skinning(constraint: Constraint, pose: "Posture") -> Transform:
    total, summed = 0.0, [0.0] * 12
    for name, dial in constraint.targets:
        if (weight := pose.number(dial)) > 0:
            bone = pose.skeleton.index[name]
            moved = pose[bone] @ pose.rigging.rest[bone].inverted()
            total, summed = total + weight, [a + weight * b for a, b in zip(summed, moved, strict=True)]
    return Transform(part / total for part in summed) if total else IDENTITY


def _per_axis(settings: Settings, own: Any, wanted: Any) -> list[float]:
    return [
        (-new if settings.get(f"invert_{axis}") else new) if settings[f"use_{axis}"] else old
        for axis, old, new in zip("xyz", own, wanted, strict=True)
    ]


def _copy_location(settings: Settings, own: Transform, target: Transform) -> Transform:
    if settings["use_offset"]:
        return own.at(own.location + _per_axis(settings, (0.0, 0.0, 0.0), target.location))
    return own.at(_per_axis(settings, own.location, target.location))


def _with_euler(own: Transform, order: str, change: Callable[[Any], list[float]]) -> Transform:
    location, rotation, scale = own.parts()
    angles = np.array(change(rotations.to_channels(np.array(rotation), order)))
    return Transform.of(location, Quat(*rotations.from_channels(angles, order).tolist()), scale)


def _copy_rotation(settings: Settings, own: Transform, target: Transform) -> Transform:
    wanted, order = target.parts().rotation, settings["euler_order"]
    if _per_axis(settings, (0, 0, 0), (1, 1, 1)) == [1, 1, 1]:
        return Transform.of(own.location, wanted, own.parts().scale)
    return _with_euler(
        own, order, lambda old: _per_axis(settings, old, rotations.to_channels(np.array(wanted), order, old))
    )


def _limit_rotation(settings: Settings, own: Transform, _target: Transform) -> Transform:
    def limited(angles: Any) -> list[float]:
        return [
            min(max(angle, settings[f"min_{axis}"]), settings[f"max_{axis}"])
            if settings[f"use_limit_{axis}"]
            else angle
            for axis, angle in zip("xyz", angles, strict=True)
        ]

    return _with_euler(own, settings["euler_order"], limited)


def _copy_scale(settings: Settings, own: Transform, target: Transform) -> Transform:
    old, sizes = [axis.length for axis in own.axes], [axis.length for axis in target.axes]
    if settings["use_make_uniform"]:
        sizes = [math.prod(_per_axis(settings, (1.0, 1.0, 1.0), sizes)) ** (1 / 3)] * 3
    sizes = [size ** settings["power"] for size in sizes]
    if settings["use_offset"]:
        sizes = [a + b - 1 if settings["use_add"] else a * b for a, b in zip(sizes, old, strict=True)]
    sizes = sizes if settings["use_make_uniform"] else _per_axis(settings, old, sizes)
    return own @ Transform.of(
        scale=[new / size if size else 1.0 for new, size in zip(sizes, old, strict=True)]
    )


def _damped_track(settings: Settings, own: Transform, target: Transform) -> Transform:
    axis = AXES[settings["track_axis"].removeprefix("TRACK_").lower()]
    return own.turned(Quat.between(own.direction(axis), target.location - own.location))


def _stretch_to(settings: Settings, own: Transform, target: Transform) -> Transform:
    (_, rotation, size), towards = own.parts(), target.location - own.location
    stretch = towards.length / (size.y * settings["rest_length"] or 1.0)
    bulge = abs(stretch) ** -settings["bulge"] if stretch else 1.0
    bulges = {"VOLUME_XZX": (bulge**0.5,) * 2, "VOLUME_X": (bulge, 1.0), "VOLUME_Z": (1.0, bulge)}
    wide, deep = bulges.get(settings["volume"], (1.0, 1.0))
    scale, y = size.times((wide, stretch, deep)), towards.unit()
    if settings["keep_axis"] == "SWING_Y":
        return Transform.of(own.location, Quat.between(rotation.turn(AXES["y"]), y) @ rotation, scale)
    x = (own.axes[0].across(y) if settings["keep_axis"] == "PLANE_X" else y.cross(own.axes[2])).unit()
    return Transform.from_axes(x, y, x.cross(y), own.location) @ Transform.of(scale=scale)


def _limit_distance(settings: Settings, own: Transform, target: Transform) -> Transform:
    away: Vec = own.location - target.location
    allowed = "LIMITDIST_INSIDE" if away.length <= settings["distance"] else "LIMITDIST_OUTSIDE"
    return (
        own
        if settings["limit_mode"] == allowed
        else own.at(target.location + away.unit() * settings["distance"])
    )


#: Each is given the settings, the owner's transform and the target's.
SOLVERS: dict[str, Callable[[Settings, Transform, Transform], Transform]] = {
    "ARMATURE": lambda _, own, target: own,
    "CHILD_OF": lambda settings, own, target: target @ settings["inverse"] @ own,
    "COPY_LOCATION": _copy_location,
    "COPY_ROTATION": _copy_rotation,
    "COPY_SCALE": _copy_scale,
    "COPY_TRANSFORMS": lambda _, own, target: target,
    "DAMPED_TRACK": _damped_track,
    "LIMIT_DISTANCE": _limit_distance,
    "LIMIT_ROTATION": _limit_rotation,
    "STRETCH_TO": _stretch_to,
}
