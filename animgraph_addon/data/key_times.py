"""Moving keys in time."""

from collections.abc import Callable, Iterable

import numpy as np
from bpy.types import FCurve

from ...runtime.maths.arrays import Floats
from .curves import key_array


def retime(curves: Iterable[FCurve], new_frames: Callable[[Floats], Floats]) -> None:
    """Move the keys with their handles. `new_frames` must keep them in order. Nothing is tagged."""
    for curve in curves:
        for name in ("co", "handle_left", "handle_right"):
            points = key_array(curve.keyframe_points, name)
            points[::2] = new_frames(points[::2].astype(np.float64))
            curve.keyframe_points.foreach_set(name, points)
