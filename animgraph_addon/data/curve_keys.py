"""A copy of an F-curve's keys, which tells from which frame an edit has changed the curve."""

import math
from typing import Any

import numpy as np
from bpy.types import FCurve

from .curves import INTERPOLATION, key_array, signature

#: The columns of a key's row. Those up to its value also shape the span that ends on it.
_LEFT_HEIGHT, _TIME, _VALUE, _RIGHT_HEIGHT, _MODE = 1, 2, 3, 5, 6
_NAMES = ("handle_left", "co", "handle_right", "interpolation", "easing", "amplitude", "back", "period")


class CurveKeys:
    def __init__(self, curve: FCurve) -> None:
        points = curve.keyframe_points
        #: For a curve on which an edit to one key may show anywhere: all that decides its values.
        self._whole, self._rows = b"", np.empty((0, 0))
        if points and not curve.modifiers and curve.extrapolation == "CONSTANT":
            self._rows = np.hstack([key_array(points, name).reshape(len(points), -1) for name in _NAMES])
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
        is_held = _is_level(old, at) and _is_level(new, at)
        return time if (is_span_same or is_held) and math.isfinite(time) else float(new[at - 1, _TIME])


def _is_level(rows: Any, at: int) -> bool:
    """Whether the curve keeps the value of the key before this one until it gets here."""
    if at == len(rows) or (before := rows[at - 1])[_MODE] == INTERPOLATION["CONSTANT"]:
        return True
    heights = rows[at, _VALUE], rows[at, _LEFT_HEIGHT], before[_RIGHT_HEIGHT]
    return before[_MODE] <= INTERPOLATION["BEZIER"] and all(each == before[_VALUE] for each in heights)
