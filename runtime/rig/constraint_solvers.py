"""What each kind of Blender's constraints does to its owner, once it and the target are in their spaces."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ..errors import DegenerateError
from ..maths.decomposition import (
    euler,
    from_euler,
    joined,
    quaternion,
    rescaled,
    resized,
    rotation_and_scale,
    sizes,
    squared,
)
from ..maths.transforms import AXES, IDENTITY, ONES, ZERO, Parts, Quat, Transform, Vec
from .constraint_channels import with_channels

#: Under Blender's names. 'euler_order' is always an order, and 'target_order' is the target's own.
Settings = Mapping[str, Any]


def _per_axis(settings: Settings, own: Sequence[float], wanted: Sequence[float], use: str = "use") -> Vec:
    return Vec._make(
        (-new if settings.get(f"invert_{axis}") else new) if settings[f"{use}_{axis}"] else old
        for axis, old, new in zip("xyz", own, wanted, strict=True)
    )


def _axis(setting: str) -> tuple[int, float]:
    """The index and the sign of an axis such as 'TRACK_NEGATIVE_Y'."""
    return "XYZ".index(setting[-1]), -1.0 if "NEGATIVE" in setting else 1.0


def _power(base: float, exponent: float) -> float:
    try:
        return math.pow(base, exponent)
    except (OverflowError, ValueError):
        raise DegenerateError from None


def _child_of(settings: Settings, own: Transform, target: Transform) -> Transform:
    def filtered(whole: Transform, order: str) -> Transform:
        location = _per_axis(settings, ZERO, whole.location, "use_location")
        rotation = from_euler(_per_axis(settings, ZERO, euler(whole, order), "use_rotation"), order)
        return joined(location, rotation, _per_axis(settings, ONES, sizes(whole), "use_scale"))

    inverse = settings["inverse"]
    if all(settings[f"use_{part}_{axis}"] for part in ("location", "rotation", "scale") for axis in "xyz"):
        return target @ inverse @ own
    moved = filtered(target, settings["target_order"]) @ filtered(inverse, settings["euler_order"]) @ own
    return moved.at(_per_axis(settings, own.location, moved.location, "use_location"))


def _copy_location(settings: Settings, own: Transform, target: Transform) -> Transform:
    if settings["use_offset"]:
        return own.at(own.location + _per_axis(settings, ZERO, target.location))
    return own.at(_per_axis(settings, own.location, target.location))


def _copy_rotation(settings: Settings, own: Transform, target: Transform) -> Transform:
    order, mix = settings["euler_order"], settings["mix_mode"]
    (before, scale), old = rotation_and_scale(own), euler(own, order)
    angles = euler(squared(target), order, old)
    for index, axis in enumerate("xyz"):
        if not settings[f"use_{axis}"]:
            angles[index] = old[index] if mix in ("REPLACE", "OFFSET") else 0.0
            continue
        if mix == "OFFSET":
            offset = Transform.of(rotation=Quat.about(AXES[axis], old[index]))
            angles = euler(from_euler(angles, order) @ offset, order)
        angles[index] *= -1 if settings[f"invert_{axis}"] else 1
    turn = from_euler(Vec(*angles) + old if mix == "ADD" else angles, order)
    return joined(own.location, _ordered(mix, before, turn), scale)


def _ordered(mix: str, own: Transform, new: Transform) -> Transform:
    return new @ own if mix == "BEFORE" else own @ new if mix == "AFTER" else new


def _copy_scale(settings: Settings, own: Transform, target: Transform) -> Transform:
    old, new = sizes(own), list(sizes(target))
    if settings["use_make_uniform"]:
        is_whole = all(settings[f"use_{axis}"] for axis in "xyz")
        new = [(abs(target.volume) if is_whole else math.prod(_per_axis(settings, ONES, new))) ** (1 / 3)] * 3
    new = [_power(size, settings["power"]) for size in new]
    if settings["use_offset"]:
        new = [a + b - 1 if settings["use_add"] else a * b for a, b in zip(new, old, strict=True)]
    return resized(own, new if settings["use_make_uniform"] else _per_axis(settings, old, new))


def _copy_transforms(settings: Settings, own: Transform, target: Transform) -> Transform:
    target = squared(target) if settings["remove_target_shear"] else target
    mix, _, manner = settings["mix_mode"].partition("_")
    if mix == "REPLACE" or manner == "FULL":
        return _ordered(mix, own, target)
    (turn, scale), (other_turn, other_scale) = rotation_and_scale(own), rotation_and_scale(target)
    location = own.location + target.location if manner == "SPLIT" else _ordered(mix, own, target).location
    return joined(location, _ordered(mix, turn, other_turn), scale.times(other_scale))


def _action(settings: Settings, own: Transform, target: Transform) -> Transform:
    fraction = settings["eval_time"]
    if not settings["use_eval_time"]:
        part, _, axis = settings["transform_channel"].partition("_")
        if part == "ROTATION":
            value = math.degrees(euler(target, "XYZ")["XYZ".index(axis)])
        else:
            value = (sizes(target) if part == "SCALE" else target.location)["XYZ".index(axis)]
        low, high = settings["min"], settings["max"]
        fraction = (value - low) / (high - low) if high != low else 0.0
    start, end = settings["frames"]
    frame = start + (end - start) * min(max(fraction, 0.0), 1.0)
    values = {name: curve.at(frame) for name, curve in settings["curves"].items()}
    played = Transform.of(*with_channels(Parts(), values, settings["rotation_mode"]))
    return _copy_transforms({"mix_mode": settings["mix_mode"], "remove_target_shear": False}, own, played)


def _transformation(settings: Settings, own: Transform, target: Transform) -> Transform:
    def span(end: str, axis: str) -> tuple[float, float]:
        suffix = {"LOCATION": "", "ROTATION": "_rot", "SCALE": "_scale"}[settings[f"map_{end}"]]
        return settings[f"{end}_min_{axis}{suffix}"], settings[f"{end}_max_{axis}{suffix}"]

    fractions = {}
    for axis, value in zip("xyz", _channels(settings, target), strict=True):
        low, high = span("from", axis)
        if not settings["use_motion_extrapolate"]:
            value = low if value < low else min(value, high)
        fractions[axis.upper()] = (value - low) / (high - low) if high != low else 0.0
    spans = ((*span("to", axis), fractions[settings[f"map_to_{axis}_from"]]) for axis in "xyz")
    new = Vec._make(low + (high - low) * fraction for low, high, fraction in spans)
    location, (turn, scale) = own.location, rotation_and_scale(own)
    if settings["map_to"] == "LOCATION":
        location = location + new if settings["mix_mode"] == "ADD" else new
    elif settings["map_to"] == "SCALE":
        scale = scale.times(new) if settings["mix_mode_scale"] == "MULTIPLY" else new
    else:
        order = settings["to_euler_order"].replace("AUTO", settings["euler_order"])
        mix = settings["mix_mode_rot"]
        turn = _ordered(mix, turn, from_euler(new + euler(turn, order) if mix == "ADD" else new, order))
    return joined(location, turn, scale)


def _channels(settings: Settings, target: Transform) -> Sequence[float]:
    """The three numbers that a Transformation constraint reads."""
    if settings["map_from"] != "ROTATION":
        return target.location if settings["map_from"] == "LOCATION" else rotation_and_scale(target)[1]
    mode = settings["from_rotation_mode"].replace("AUTO", settings["euler_order"])
    if len(mode) == 3:
        return euler(target, mode)
    swing, twists = quaternion(target), {}
    if mode != "QUATERNION":
        index = _axis(mode)[0]
        twists[index] = 2 * math.atan2(swing[1 + index], swing.w)
        swing @= Quat.about(AXES["xyz"[index]], -twists[index])
    return [twists.get(i, 2 * math.asin(max(min(part, 1.0), -1.0))) for i, part in enumerate(swing[1:])]


def _bounded(settings: Settings, values: Vec) -> list[float]:
    bounded = []
    for axis, value in zip("xyz", values, strict=True):
        raised = max(value, settings[f"min_{axis}"]) if settings[f"use_min_{axis}"] else value
        bounded.append(min(raised, settings[f"max_{axis}"]) if settings[f"use_max_{axis}"] else raised)
    return bounded


def _limit_rotation(settings: Settings, own: Transform, _target: Transform) -> Transform:
    def clamped(axis: str, angle: float) -> float:
        low, high = settings[f"min_{axis}"], settings[f"max_{axis}"]
        if settings.get("use_legacy_behavior", True):
            return high if angle > high else max(angle, low)
        # The nearer limit, either way round.
        return max(min((low + high) / 2 + math.remainder(angle - (low + high) / 2, math.tau), high), low)

    own, order = squared(own), settings["euler_order"]
    if not any(settings[f"use_limit_{axis}"] for axis in "xyz"):
        return own
    angles = euler(own, order)
    limited = _per_axis(settings, angles, list(map(clamped, "xyz", angles)), "use_limit")
    return joined(own.location, from_euler(limited, order), sizes(own))


def _limit_distance(settings: Settings, own: Transform, target: Transform) -> Transform:
    away, distance = own.location - target.location, settings["distance"]
    allowed = "LIMITDIST_INSIDE" if away.length <= distance else "LIMITDIST_OUTSIDE"
    # Blender takes a distance of 0 to mean the present one.
    if settings["limit_mode"] == allowed or not distance:
        return own
    return own.at(target.location + away.unit() * distance)


def _maintain_volume(settings: Settings, own: Transform, _target: Transform) -> Transform:
    size, free = sizes(own), _axis(settings["free_axis"])[0]
    counted = {"STRICT": size, "UNIFORM": [size[free]] * 3, "SINGLE_AXIS": [size[free]]}[settings["mode"]]
    factor = _power(settings["volume"] / total, 0.5) if (total := math.prod(counted)) else 1.0
    return rescaled(own, [1.0 if index == free else factor for index in range(3)])


def _floor(settings: Settings, own: Transform, target: Transform) -> Transform:
    index, sign = _axis(settings["floor_location"])
    space = target if settings["use_rotation"] else IDENTITY.at(target.location)
    place = list(space.inverted().point(own.location))
    if (place[index] - settings["offset"]) * sign >= 0:
        return own
    place[index] = settings["offset"]
    return own.at(space.point(place))


def _damped_track(settings: Settings, own: Transform, target: Transform) -> Transform:
    index, sign = _axis(settings["track_axis"])
    return own.turned(Quat.between(own.axes[index] * sign, target.location - own.location))


def _spanned(first: tuple[int, Vec], second: tuple[int, Vec]) -> Transform:
    """The rotation that has these two axes, each given with its index."""
    axes, third = dict((first, second)), 3 - first[0] - second[0]
    axes[third] = axes[(third + 1) % 3].cross(axes[(third + 2) % 3])
    return Transform.from_axes(axes[0], axes[1], axes[2])


def _track_to(settings: Settings, own: Transform, target: Transform) -> Transform:
    (track, sign), up = _axis(settings["track_axis"]), _axis(settings["up_axis"])[0]
    ahead = (target.location - own.location).unit()
    ahead = (ahead if any(ahead) else AXES["negative_z"]) * sign
    above = (target.axes[2] if settings["use_target_z"] else AXES["z"]).across(ahead).unit()
    turn = IDENTITY if track == up else _spanned((track, ahead), (up, above if any(above) else AXES["y"]))
    return joined(own.location, turn, sizes(own))


def _locked_track(settings: Settings, own: Transform, target: Transform) -> Transform:
    (track, sign), lock = _axis(settings["track_axis"]), _axis(settings["lock_axis"])[0]
    fixed = own.axes[lock].unit()
    ahead = (target.location - own.location).across(fixed).unit() * sign
    turn = IDENTITY if track == lock else _spanned((track, ahead), (lock, fixed))
    return joined(own.location, turn, sizes(own)) if turn.volume and own.volume else own


def _stretch_to(settings: Settings, own: Transform, target: Transform) -> Transform:
    own = squared(own) if settings["keep_axis"] == "SWING_Y" else own
    size, towards = sizes(own), target.location - own.location
    # Blender takes a length of 0 to mean the present one.
    stretch = towards.length / length if (length := size.y * settings["rest_length"]) else 1.0
    bulge = _bulge(settings, _power(stretch, -settings["bulge"])) if stretch else 1.0
    bulges = {"VOLUME_XZX": (bulge**0.5,) * 2, "VOLUME_X": (bulge, 1.0), "VOLUME_Z": (1.0, bulge)}
    wide, deep = bulges.get(settings["volume"], (1.0, 1.0))
    if settings["keep_axis"] == "SWING_Y":
        return rescaled(own.turned(Quat.between(own.axes[1], towards)), (wide, stretch, deep))
    kept, y = _axis(settings["keep_axis"])[0], towards.unit()
    turn = _spanned((1, y), (kept, own.axes[kept].across(y).unit()))
    return joined(own.location, turn, size.times((wide, stretch, deep)))


def _bulge(settings: Settings, free: float) -> float:
    """Kept within a Stretch To's limits, sharply or smoothly."""
    if not settings["use_bulge_max" if free > 1 else "use_bulge_min"]:
        return free
    room = max(settings["bulge_max"], 1.0) - 1 if free > 1 else 1 - min(settings["bulge_min"], 1.0)
    hard, soft = min(abs(free - 1), room), room * math.atan2(abs(free - 1), room) / (math.pi / 2)
    return 1 + math.copysign(hard + (soft - hard) * settings["bulge_smooth"], free - 1)


#: Each is given the settings, the owner's transform and the target's.
SOLVERS: dict[str, Callable[[Settings, Transform, Transform], Transform]] = {
    "ACTION": _action,
    "ARMATURE": lambda _, own, skinning: skinning @ own,
    "CHILD_OF": _child_of,
    "COPY_LOCATION": _copy_location,
    "COPY_ROTATION": _copy_rotation,
    "COPY_SCALE": _copy_scale,
    "COPY_TRANSFORMS": _copy_transforms,
    "DAMPED_TRACK": _damped_track,
    "FLOOR": _floor,
    "LIMIT_DISTANCE": _limit_distance,
    "LIMIT_LOCATION": lambda settings, own, _: own.at(_bounded(settings, own.location)),
    "LIMIT_ROTATION": _limit_rotation,
    "LIMIT_SCALE": lambda settings, own, _: resized(own, _bounded(settings, sizes(own))),
    "LOCKED_TRACK": _locked_track,
    "MAINTAIN_VOLUME": _maintain_volume,
    "STRETCH_TO": _stretch_to,
    "TRACK_TO": _track_to,
    "TRANSFORM": _transformation,
}
