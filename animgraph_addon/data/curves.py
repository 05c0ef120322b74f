"""Reading F-curves: as splines, and as bytes that change whenever the curve does."""

from collections.abc import Iterator
from typing import Any

import bpy
import numpy as np
from bpy.types import FCurve
from numpy.typing import NDArray

from ...runtime import Spline
from ...runtime.maths.arrays import Floats
from ...runtime.maths.sparse_spline import Column, Cycle


def enum_values(name: str) -> dict[str, int]:
    """The numbers that `key_array` gives for the items of a key's enum property."""
    rna: Any = bpy.types.Keyframe.bl_rna.properties[name]
    return {item.identifier: item.value for item in rna.enum_items}


INTERPOLATION = enum_values("interpolation")
_STRAIGHT = bytes((INTERPOLATION["CONSTANT"], INTERPOLATION["LINEAR"]))
_BEZIER = bytes((INTERPOLATION["BEZIER"],))
#: The properties of a key, each with its length and type. Blender stores an enum in a byte, and copies it
#: six times as fast to an array of that very type.
KEY_PROPERTIES: dict[str, tuple[int, Any]] = {
    **dict.fromkeys(
        ("interpolation", "easing", "handle_left_type", "handle_right_type", "type"), (1, np.uint8)
    ),
    **dict.fromkeys(("co", "handle_left", "handle_right"), (2, np.float32)),
    **dict.fromkeys(("amplitude", "back", "period"), (1, np.float32)),
}
#: A curve's cycles are written out, which plays faster, unless that would add more frames than this.
_MOST_REPEATED = 250
_MEASURED_CYCLES = 128
_COSMETIC = frozenset(("rna_type", "name", "active", "select", "show_expanded", "is_valid"))


def key_array(points: Any, name: str) -> NDArray[Any]:
    size, dtype = KEY_PROPERTIES[name]
    values = np.empty(len(points) * size, dtype)
    points.foreach_get(name, values)
    return values


def keys_of(curve: FCurve) -> tuple[Floats, Floats]:
    """The times and values of a curve's keys or baked samples."""
    points = key_array(curve.keyframe_points or curve.sampled_points, "co").astype(np.float64)
    return points[::2], points[1::2]


def to_spline(curve: FCurve, times: Floats, values: Floats, start: float, end: float) -> Spline:
    """A spline of what Blender evaluates from `start` to `end`, given the curve's keys."""
    points = curve.keyframe_points
    if curve.modifiers or not points:
        frames = np.arange(np.ceil(start), end)
        # Cycles leave the curve between its keys as it is.
        is_modified = (frames < times[0]) | (frames > times[-1]) if _period(curve, times) else slice(None)
        corners = np.concatenate((times, frames[is_modified]))
    else:
        corners, modes = times, key_array(points, "interpolation")
        is_held = modes == INTERPOLATION["CONSTANT"]
        is_straight = (is_held | (modes == INTERPOLATION["LINEAR"]))[:-1].all()
        is_bounded = curve.extrapolation == "CONSTANT" or (times[0] <= start and end <= times[-1])
        if is_straight and is_bounded and _keeps_fractions(curve, times, values):
            return Spline.through(times, values, is_held)
        handles = (key_array(points, name)[1::2] for name in ("handle_left", "handle_right"))
        is_bezier = modes.max() <= INTERPOLATION["BEZIER"]
        if is_bezier and all((heights == values[0]).all() for heights in (values, *handles)):
            return Spline.constant(values[0])
    corners = np.unique(np.clip(np.append(corners, (start, end)), start, end))
    return Spline.fit(curve.evaluate, corners)


def to_column(curve: FCurve, times: Floats, values: Floats, start: float, end: float) -> Column:
    """As `to_spline`, but of many cycles only the first on each side of the keys is read."""
    if period := _period(curve, times):
        first, last = times[0] - period, times[-1] + period
        if start <= times[-1] and times[0] <= end and max(first - start, end - last) > _MOST_REPEATED:
            rises = _rise(curve, times[0], -period), _rise(curve, times[-1], period)
            spline = to_spline(curve, times, values, max(start, first), min(end, last))
            return Column(spline, Cycle(first, last, period, *rises))
    return Column(to_spline(curve, times, values, start, end))


def _period(curve: FCurve, times: Floats) -> float:
    """The frames after which a curve repeats for ever on both sides of its keys, or 0 if it does not."""
    cycles: Any = curve.modifiers[0] if len(curve.modifiers) == 1 else None
    if not (cycles and cycles.type == "CYCLES" and len(times)):
        return 0.0
    if cycles.cycles_before or cycles.cycles_after or cycles.use_restricted_range:
        return 0.0
    # A single key holds.
    return (times[-1] - times[0]) * (1 + ("MIRROR" in (cycles.mode_before, cycles.mode_after))) or 1.0


def _rise(curve: FCurve, key: float, period: float) -> float:
    """What one more cycle adds. Over many, so that Blender's rounding does not add up."""
    inside = key + period / 2
    return (curve.evaluate(inside + _MEASURED_CYCLES * period) - curve.evaluate(inside)) / _MEASURED_CYCLES


def _keeps_fractions(curve: FCurve, times: Floats, values: Floats) -> bool:
    """Blender holds or rounds the curves of integer properties, by a flag that scripts cannot read."""
    if len(values) < 2 or (values != np.rint(values)).any():
        return True
    span = int(np.abs(np.diff(values)).argmax())
    between = curve.evaluate(times[span] + 0.371 * (times[span + 1] - times[span]))
    return bool(values[span] == values[span + 1] or between != round(between))


def signature(curve: FCurve) -> Iterator[bytes]:
    """Everything that decides a curve's values."""
    yield repr((curve.data_path, curve.array_index, curve.extrapolation)).encode()
    points = curve.keyframe_points
    yield key_array(points or curve.sampled_points, "co").tobytes()
    yield (modes := key_array(points, "interpolation").tobytes())
    names: tuple[str, ...] = ()
    curved = modes.translate(None, _STRAIGHT)
    if curved or curve.extrapolation == "LINEAR":
        names += ("handle_left", "handle_right")
    if curved.strip(_BEZIER):
        names += ("easing", "amplitude", "back", "period")
    for name in names:
        yield key_array(points, name).tobytes()
    for modifier in curve.modifiers or ():
        yield repr((modifier.type, plain_settings(modifier))).encode()
        yield repr([plain_settings(point) for point in getattr(modifier, "control_points", ())]).encode()


def plain_settings(struct: Any) -> dict[str, Any]:
    """The numbers, switches and names that the user can set on a modifier, a strip or the like."""
    settings = {}
    for rna in struct.bl_rna.properties:
        if not (rna.is_readonly or rna.identifier in _COSMETIC or rna.type in ("POINTER", "COLLECTION")):
            value = getattr(struct, rna.identifier)
            if getattr(rna, "is_array", False):
                value = np.ravel(value).tolist()
            settings[rna.identifier] = sorted(value) if isinstance(value, set) else value
    return settings
