"""Reading a rig's parameter keys back, in the form of the parameter file."""

import math
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from ...runtime import Parameter
from ...runtime.graph.parameters import EASED, Keys
from ...runtime.limits import LAST_FRAME
from ..data.animation import active_curves
from ..data.floats import tidy
from .parameters import addresses, components


def read_keys(rig: Any, parameters: Mapping[str, Parameter], first: int, last: int) -> Keys:
    """Keys that give each keyed parameter its value on every whole frame, once `write_keys` has made them.

    A curve that goes on beyond its keys, by a modifier or a slope, is followed from `first` to `last`.
    """
    keyed, keys = active_curves(rig), {}
    for name, parameter in parameters.items():
        curves = [keyed.get(at) for at in addresses(name, parameter)]
        if any(curves):
            keys[name] = _keys(curves, components(rig.get(name)) or [0.0] * 3, parameter, first, last)
    return {name: values for name, values in keys.items() if values}


def _keys(
    curves: Sequence[Any], present: Sequence[float], parameter: Parameter, first: int, last: int
) -> dict[float, Any]:
    def value(frame: float) -> Any:
        parts = zip(curves, (*present, 0.0, 0.0), strict=False)
        return _typed([curve.evaluate(frame) if curve else part for curve, part in parts], parameter)

    keyed = [curve for curve in curves if curve]
    own = {tidy(key.co.x) for curve in keyed for key in curve.keyframe_points}
    if parameter.type == "trigger" and own and min(own) > first and value(min(own)):
        # Otherwise it would be taken to fire on its first key.
        own.add(first)
    frames = own.union(*(_sampled(curve, parameter, first, last) for curve in keyed))
    values = [(frame, value(frame)) for frame in sorted(frames) if abs(frame) <= LAST_FRAME]
    kept = {}
    for index, (frame, now) in enumerate(values):
        around = values[max(index - 1, 0) : index + 1 + (parameter.type in EASED)]
        if frame in own or not index or any(other != now for _, other in around):
            kept[float(frame)] = now
    return kept


def _sampled(curve: Any, parameter: Parameter, first: int, last: int) -> set[int]:
    """The whole frames on which a curve may be other than the file would make it."""
    points = [(*key.co, key.interpolation) for key in curve.keyframe_points]
    ends = [points[0][0], points[-1][0]] if points else []
    if not points or curve.modifiers or curve.extrapolation != "CONSTANT":
        return set(_whole(min(first, last, *ends), max(first, last, *ends)))
    low, high = parameter.limits
    frames: set[int] = set()
    for (start, a, interpolation), (end, b, _) in pairwise(points):
        is_line = interpolation == "LINEAR" and low <= min(a, b) and max(a, b) <= high
        if not (is_line if parameter.type in EASED else interpolation == "CONSTANT"):
            frames.update(_whole(start, end))
    return frames


def _whole(start: float, end: float) -> range:
    return range(max(math.floor(start), -LAST_FRAME), min(math.ceil(end), LAST_FRAME) + 1)


def _typed(parts: Sequence[float], parameter: Parameter) -> Any:
    """The value that a playing rig takes from these numbers, in a form that the file can hold."""
    if parameter.type in EASED:
        # A graph plays what is not finite as 0.
        parts = np.clip(
            [tidy(part) if math.isfinite(part) else 0.0 for part in parts], *parameter.limits
        ).tolist()
    return parameter.from_curves(np.array([parts], dtype=np.float64))[0]
