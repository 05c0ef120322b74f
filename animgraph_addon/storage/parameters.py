"""Parameters on a rig: custom properties of the object, keyed in an action of its own."""

import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from ...runtime import Parameter, Problem
from ...runtime.graph.parameters import EASED, Keys
from ...runtime.names import spelled
from .. import versions
from ..data.animation import active_curves, playing_strips
from ..data.keys import Interpolation, copy_curve, splice, write_curve
from ..data.paths import Address, custom_property
from . import ownership, rig_backup, user_properties
from .earlier_keys import keep_keys, stamp_keys
from .key_actions import curves_in

_STORED_AS = {"number": float, "integer": int, "choice": int, "boolean": bool, "trigger": bool}


def addresses(name: str, parameter: Parameter) -> list[Address]:
    """Of its numbers on the rig."""
    return [(custom_property(name), index) for index in range(3 if parameter.type == "vector" else 1)]


def addresses_of(parameters: Mapping[str, Parameter]) -> list[Address]:
    return [address for name, each in parameters.items() for address in addresses(name, each)]


def components(stored: Any) -> list[Any] | None:
    """The numbers in a custom property, or None if it holds something else."""
    parts = stored.to_list() if hasattr(stored, "to_list") else [stored]
    return parts if parts and isinstance(parts[0], int | float) else None


def is_stored_right(stored: Any, parameter: Parameter) -> bool:
    if parameter.type == "vector":
        return getattr(stored, "typecode", "") in ("d", "f") and len(stored) == 3
    return type(stored) is _STORED_AS[parameter.type]


def declare(rig: Any, parameters: Mapping[str, Parameter], known: Mapping[str, Parameter]) -> list[Problem]:
    """Give the rig a property of the right type for each parameter. Those in `known` were seen to before."""
    for name in parameters:
        if (own := spelled(name, rig.keys())) != name and own not in parameters:
            _move(rig, own, name)
    clashes = [n for n in parameters if n == "animgraph" or (n in rig and components(rig[n]) is None)]
    usable = {name: parameter for name, parameter in parameters.items() if name not in clashes}
    user_properties.borrow(rig, usable)
    for name, parameter in usable.items():
        stored = rig.get(name, parameter.initial)
        parts = list(stored) if isinstance(stored, tuple) else components(stored) or []
        if name not in rig or not is_stored_right(stored, parameter):
            # `rig["speed"] = 2` makes an integer of a number, and Blender then rounds its curve.
            rig.pop(name, None)
            rig[name] = _converted(parts, parameter)
            for curve in active_curves(rig).values():
                if curve.data_path == custom_property(name):
                    curve.update_autoflags(rig)
        elif known.get(name) == parameter:
            continue
        _describe(rig, name, parameter)
    return [
        Problem(f"Parameter '{name}' clashes with another property of that name on the rig")
        for name in clashes
    ]


def _converted(parts: list[Any], parameter: Parameter) -> Any:
    if parameter.type == "vector":
        return [float(part) for part in (*parts, 0, 0)[:3]]
    value = parts[0] if parameter.type == "number" or math.isfinite(parts[0]) else 0
    if _STORED_AS[parameter.type] is int:
        value = min(max(round(value), -(2**31) + 1), 2**31 - 1)
    return _STORED_AS[parameter.type](value)


def _describe(rig: Any, name: str, parameter: Parameter) -> None:
    look: dict[str, Any] = {"default": parameter.initial, "description": parameter.description}
    if parameter.type in ("number", "integer"):
        low, high = map(_STORED_AS[parameter.type], parameter.limits)
        look |= {"min": low, "max": high, "soft_min": low, "soft_max": high}
    elif parameter.type == "choice":
        look["items"] = [(choice, choice, "") for choice in parameter.choices]
    elif parameter.type == "vector":
        look["subtype"] = "XYZ"
    ui = rig.id_properties_ui(name)
    ui.clear()
    ui.update(**look)
    rig.property_overridable_library_set(custom_property(name), True)


def _interpolation(parameter: Parameter) -> Interpolation:
    return "LINEAR" if parameter.type in EASED else "CONSTANT"


def write_keys(rig: Any, parameters: Mapping[str, Parameter], keys: Keys) -> None:
    """Replace the keys of these parameters. The rig must be backed up."""
    action, slot = rig.animation_data.action, versions.slot_of(rig.animation_data)
    keep_keys(rig, curves_of(rig, keys))
    for name, by_frame in keys.items():
        parameter = parameters[name]
        if parameter.type == "trigger" and by_frame[first := min(by_frame)]:
            by_frame = {first - 1: False} | by_frame
        rows = [value if isinstance(value, tuple) else (value,) for value in by_frame.values()]
        for index, values in enumerate(zip(*rows, strict=True)):
            path, frames = custom_property(name), list(by_frame)
            write_curve(
                action, slot, path, index, frames, values, _interpolation(parameter)
            ).update_autoflags(rig)
    stamp_keys(curves_of(rig, keys))
    action.update_tag()


def remove_keys(rig: Any, names: Iterable[str]) -> None:
    """Those that the user made are kept in another action. The rig must be backed up."""
    data, curves = rig.animation_data, curves_of(rig, names)
    keep_keys(rig, curves)
    for curve in curves:
        versions.fcurves(data.action, versions.slot_of(data)).remove(curve)


def curves_of(rig: Any, names: Iterable[str]) -> list[Any]:
    """Those of some parameters in the active action, muted or not."""
    paths, data = set(map(custom_property, names)), rig.animation_data
    return [curve for curve in curves_in(data.action, versions.slot_of(data)) if curve.data_path in paths]


def splice_keys(rig: Any, parameters: Mapping[str, Parameter], keys: Keys) -> None:
    """As `write_keys`, but the keys before and after these stay."""
    curves = active_curves(rig)
    for name, by_frame in keys.items():
        path, interpolation = custom_property(name), _interpolation(parameters[name])
        action, slot = rig.animation_data.action, versions.slot_of(rig.animation_data)
        rows = [value if isinstance(value, tuple) else (value,) for value in by_frame.values()]
        for index, values in enumerate(zip(*rows, strict=True)):
            curve = curves.get((path, index)) or write_curve(action, slot, path, index, min(by_frame), 0.0)
            splice(curve, dict(zip(by_frame, values, strict=True)), interpolation)
            curve.update_autoflags(rig)
        action.update_tag()


def insert_key(rig: Any, name: str, parameter: Parameter, value: Any, frame: float) -> None:
    """Key one value. A trigger is also keyed off on either side, unless it is pressed there too."""
    keys = {frame: value}
    if parameter.type == "trigger" and value:
        points = (key.co for curve in curves_of(rig, [name]) for key in curve.keyframe_points)
        presses = [at - frame for at, height in points if height >= 0.5]
        sides = (side for side in (-1, 1) if not any(1e-3 < gap * side < 1 + 1e-3 for gap in presses))
        keys = {frame + side: False for side in sides} | keys
    path = custom_property(name)
    for at, keyed in keys.items():
        rig[name] = keyed
        rig.keyframe_insert(path, frame=at)
    for curve in active_curves(rig).values():
        for key in curve.keyframe_points if curve.data_path == path else ():
            if any(math.isclose(key.co.x, at, abs_tol=1e-3) for at in keys):
                key.interpolation = _interpolation(parameter)


def drop_choice(rigs: Iterable[Any], name: str, index: int) -> None:
    """A choice has gone from the list, so the later ones move up."""
    move_choices(rigs, name, lambda old: None if old == index else old - (old > index))


def move_choices(rigs: Iterable[Any], name: str, new_index: Callable[[int], int | None]) -> None:
    """Keys store indices into a list of choices. One that has no new index becomes the first."""

    def moved(value: float) -> int:
        return new_index(round(value)) or 0

    rigs = [rig for rig in rigs if not rig.library and isinstance(rig.get(name), int)]
    for rig in rigs:
        with ownership.amending(rig):
            rig[name] = moved(rig[name])
    # Copies of a rig share the keys of its takes.
    found = {curve: rig for rig in rigs for curves in _keyed(rig) for curve in _named(curves, name)}
    for curve, rig in found.items():
        if any(new_index(round(key.co.y)) is None for key in curve.keyframe_points):
            _keep(rig, [curve])
        with ownership.amending(curve.id_data):
            for key in curve.keyframe_points:
                key.co_ui.y = moved(key.co.y)


def rename(rig: Any, old: str, new: str) -> None:
    """Move a parameter's value, keys and drivers to its new name, unless the rig has that name already."""
    if old not in rig or new in rig or components(rig[old]) is None:
        return
    if user_properties.is_ours(rig, old):
        _move(rig, old, new)
    else:
        with ownership.amending(rig):
            rig[new] = user_properties.parameter_value(rig, old)
            _rename_curves(rig, old, new, keep_old=user_properties.had_animation(rig, old))
    user_properties.forget(rig, old)
    user_properties.claim(rig, new)


def _move(rig: Any, old: str, new: str) -> None:
    if user_properties.is_ours(rig, old):
        user_properties.claim(rig, new)
    with ownership.amending(rig):
        rig[new] = rig[old]
        del rig[old]
        _rename_curves(rig, old, new, keep_old=False)


def _rename_curves(rig: Any, old: str, new: str, keep_old: bool) -> None:
    for action, slot in _keyed_slots(rig):
        for curve in _named(versions.fcurves(action, slot) or (), old):
            with ownership.amending(action):
                curve.data_path = custom_property(new)
                if keep_old:
                    copy_curve(curve, action, slot, custom_property(old))
    for curve in _named(_drivers(rig), old):
        moved = _drivers(rig).from_existing(src_driver=curve) if keep_old else curve
        moved.data_path = custom_property(new)
    rig.update_tag()


def remove(rig: Any, name: str) -> None:
    """Take a parameter off a rig, with its keys. One that a driver sets stays as a plain property.

    A property that the rig had before stays too, and so does the animation that it had.
    """
    for curves in () if user_properties.had_animation(rig, name) else _keyed(rig):
        if found := _named(curves, name):
            _keep(rig, found)
            with ownership.amending(found[0].id_data):
                for curve in found:
                    curves.remove(curve)
    if user_properties.is_ours(rig, name) and not _named(_drivers(rig), name):
        rig.pop(name, None)
    user_properties.forget(rig, name)
    rig.update_tag()


def _keep(rig: Any, curves: list[Any]) -> None:
    if not ownership.is_untouched(curves[0].id_data):
        keep_keys(rig, curves)


def _named(curves: Iterable[Any], name: str) -> list[Any]:
    return [curve for curve in curves if curve.data_path == custom_property(name)]


def _drivers(rig: Any) -> Any:
    return rig.animation_data.drivers if rig.animation_data else ()


def _keyed(rig: Any) -> list[Any]:
    """The collections of F-curves in which a rig's parameters are keyed."""
    return list(filter(None, (versions.fcurves(action, slot) for action, slot in _keyed_slots(rig))))


def _keyed_slots(rig: Any) -> list[tuple[Any, str]]:
    record, animation = rig_backup.record_of(rig), rig.animation_data
    keyed = [(record.own_action, record.own_slot)]
    timelines = filter(None, (take.timeline for take in rig.animgraph.takes))
    keyed += [(action, slot) for action in timelines for slot in versions.slots(action, "OBJECT")]
    if animation:
        keyed += [(strip.action, versions.slot_of(strip)) for strip in playing_strips(rig)]
        if record.is_active and not rig_backup.plays_clip(rig, ()):
            keyed.append((animation.action, versions.slot_of(animation)))
    return [(action, slot) for action, slot in dict.fromkeys(keyed) if action and not action.library]
