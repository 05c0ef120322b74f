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
    #: 'POSE', 'LOCAL', 'WORLD' or 'CUSTOM'. It is 'POSE' wherever the rig's place makes no difference.
    owner_space: str = "POSE"
    target_space: str = "POSE"
    #: The bone that a custom space is that of.
    space_bone: str = ""
    #: The rest, under Blender's names.
    settings: Mapping[str, Any] = field(default_factory=dict)

    @property
    def target(self) -> str:
        return self.targets[0][0] if self.targets else ""

    @property
    def replaces(self) -> bool:
        """Whether at full influence it leaves nothing of what the bone was."""
        return self.kind == "COPY_TRANSFORMS" and self.owner_space == self.target_space == "POSE"

    def dials(self) -> list[Dial]:
        numbers = (self.influence, self.mute, *(weight for _, weight in self.targets))
        return [number for number in numbers if isinstance(number, Dial)]

    def apply(self, pose: "Posture", bone: int, own: Transform, influence: float) -> Transform:
        moved = _skinning(self, pose) @ own if self.kind == "ARMATURE" else self._solve(pose, bone, own)
        return moved if influence == 1 else _blend(own, moved, influence)

    def _solve(self, pose: "Posture", bone: int, own: Transform) -> Transform:
        target, space = IDENTITY, self.owner_space
        if self.targets:
            other = pose.skeleton.index[self.target]
            target = pose[other]
            if along := self.settings.get("head_tail"):
                target = target.at(target.point((0.0, along * pose.skeleton.bones[other].length, 0.0)))
            target = self._seen_in(self.target_space, pose, other, target)
        solved = SOLVERS[self.kind](self.settings, self._seen_in(space, pose, bone, own), target)
        if space == "LOCAL":
            return pose.from_basis(bone, solved)
        return solved if space == "POSE" else self._way_into(space, pose).inverted() @ solved

    def _seen_in(self, space: str, pose: "Posture", bone: int, transform: Transform) -> Transform:
        if space == "LOCAL":
            return pose.as_basis(bone, transform)
        return transform if space == "POSE" else self._way_into(space, pose) @ transform

    def _way_into(self, space: str, pose: "Posture") -> Transform:
        return pose.world if space == "WORLD" else pose[self.space_bone].inverted()


Settings = Mapping[str, Any]


def _is_sheared(transform: Transform) -> bool:
    x, y, z = transform.axes
    return abs(x.dot(y)) + abs(y.dot(z)) + abs(z.dot(x)) > 1e-6 * (x.dot(x) + y.dot(y) + z.dot(z))


def _squared(transform: Transform) -> Transform:
    """Without shear. Y and the volume stay."""
    if not _is_sheared(transform):
        return transform
    x, y, z = transform.axes
    x, z = x.across(y.unit()), z.across(y.unit())
    location, rotation, scale = Transform.from_axes(x, y, z, transform.location).parts()
    thinner = math.sqrt(x.unit().cross(z.unit()).length)
    return Transform.of(location, rotation, scale.times((thinner, 1.0, thinner)))


def _blend(a: Transform, b: Transform, factor: float) -> Transform:
    """As Blender applies an influence: the nearest rotations, and the stretches that are left."""
    if not (_is_sheared(a) or _is_sheared(b)):
        return a.mixed(b, factor)
    turns, stretches = [], []
    for each in (a, b):
        left, _, right = np.linalg.svd(np.array(each.rows)[:3, :3])
        nearest = left @ right * np.sign(np.linalg.det(left @ right))
        turn = Transform.from_rows(np.column_stack((nearest, each.location)))
        turns.append(turn)
        stretches.append(turn.inverted() @ each)
    return turns[0].mixed(turns[1], factor) @ Transform(
        p + (q - p) * factor for p, q in zip(*stretches, strict=True)
    )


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
    wanted, order = _squared(target).parts().rotation, settings["euler_order"]
    if _per_axis(settings, (0, 0, 0), (1, 1, 1)) == [1, 1, 1]:
        return Transform.of(own.location, wanted, own.parts().scale)
    return _with_euler(
        own, order, lambda old: _per_axis(settings, old, rotations.to_channels(np.array(wanted), order, old))
    )


def _limit_rotation(settings: Settings, own: Transform, _target: Transform) -> Transform:
    def clamped(angle: float, low: float, high: float) -> float:
        if not settings.get("use_legacy_behavior", True):
            # The nearer limit, either way round.
            angle = (low + high) / 2 + math.remainder(angle - (low + high) / 2, math.tau)
        return max(min(angle, high), low)

    def limited(angles: Any) -> list[float]:
        return [
            clamped(angle, settings[f"min_{axis}"], settings[f"max_{axis}"])
            if settings[f"use_limit_{axis}"]
            else angle
            for axis, angle in zip("xyz", angles, strict=True)
        ]

    return _with_euler(_squared(own), settings["euler_order"], limited)


def _copy_scale(settings: Settings, own: Transform, target: Transform) -> Transform:
    old, sizes = [axis.length for axis in own.axes], [axis.length for axis in target.axes]
    if settings["use_make_uniform"]:
        (x, y, z), is_whole = target.axes, all(settings[f"use_{axis}"] for axis in "xyz")
        volume = abs(x.cross(y).dot(z)) if is_whole else math.prod(_per_axis(settings, (1, 1, 1), sizes))
        sizes = [volume ** (1 / 3)] * 3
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
    own = _squared(own) if settings["keep_axis"] == "SWING_Y" else own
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
