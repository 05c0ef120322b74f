"""A copy of an F-curve's keys, which tells from which frame an edit has changed the curve."""

import math
from typing import Any

import numpy as np
from bpy.types import FCurve
from numpy.typing import NDArray

from .curves import INTERPOLATION, key_array, signature

#: A key's row: how the curve comes to it, where it is, and how the curve goes on.
_NAMES = ("handle_left", "co", "handle_right", "interpolation", "easing", "amplitude", "back", "period")
_LEFT, _RIGHT, _EASING = slice(0, 2), slice(4, 6), slice(7, None)
_LEFT_HEIGHT, _TIME, _VALUE, _RIGHT_HEIGHT, _MODE = 1, 2, 3, 5, 6
_CONSTANT, _LINEAR, _BEZIER = (INTERPOLATION[name] for name in ("CONSTANT", "LINEAR", "BEZIER"))


class CurveKeys:
    def __init__(self, curve: FCurve) -> None:
        points = curve.keyframe_points
        #: For a curve on which an edit to one key may show anywhere: all that decides its values.
        self._whole, self._rows = b"", np.empty((0, 0), np.float32)
        if points and not curve.modifiers and curve.extrapolation == "CONSTANT":
            self._rows = _rows_of(points)
        else:
            self._whole = b"".join(signature(curve))

    def first_change(self, earlier: "CurveKeys") -> float:
        """Before this frame, the curve has the values that it had. Infinite if it is the same."""
        if self._whole or earlier._whole:
            return math.inf if self._whole == earlier._whole else -math.inf
        old, new = earlier._rows, self._rows
        count = min(len(old), len(new))
        differs = old[:count].view(np.uint32) != new[:count].view(np.uint32)
        at = next(iter(np.flatnonzero(differs.any(axis=1)).tolist()), count)
        if at == len(old) == len(new):
            return math.inf
        time = min(float(rows[at, _TIME]) for rows in (old, new) if at < len(rows))
        if not at:
            return time if old[0, _VALUE] == new[0, _VALUE] and math.isfinite(time) else -math.inf
        is_span_same = at < count and not differs[at, : _VALUE + 1].any()
        is_held = old[at - 1, _MODE] == _CONSTANT
        return time if (is_span_same or is_held) and math.isfinite(time) else float(new[at - 1, _TIME])


def _rows_of(points: Any) -> NDArray[np.float32]:
    """Without what does not shape the curve, such as the handles of a straight span."""
    rows = np.hstack([key_array(points, name).reshape(len(points), -1) for name in _NAMES], dtype=np.float32)
    keys, following, modes = rows[:-1], rows[1:], rows[:, _MODE]
    has_level_handles = (keys[:, _RIGHT_HEIGHT] == keys[:, _VALUE]) & (
        following[:, _LEFT_HEIGHT] == keys[:, _VALUE]
    )
    is_direct = (modes[:-1] == _LINEAR) | ((modes[:-1] == _BEZIER) & has_level_handles)
    modes[np.append(is_direct & (keys[:, _VALUE] == following[:, _VALUE]), True)] = _CONSTANT
    rows[modes != _BEZIER, _RIGHT] = rows[np.roll(modes != _BEZIER, 1), _LEFT] = 0
    rows[modes <= _BEZIER, _EASING] = 0
    return rows
