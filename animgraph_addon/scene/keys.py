"""Writing whole F-curves at once."""

from typing import Literal

import bpy
import numpy as np
from bpy.types import Action, FCurve
from numpy.typing import ArrayLike

from .. import versions

Interpolation = Literal["CONSTANT", "LINEAR", "BEZIER"]


def write_curve(
    action: Action,
    slot: str,
    path: str,
    index: int,
    frames: ArrayLike,
    values: ArrayLike,
    interpolation: Interpolation = "LINEAR",
    group: str = "",
) -> FCurve:
    """Give one channel these keys, in place of any that it had."""
    curves = versions.fcurves(action, slot)
    if curves and (old := curves.find(path, index=index)):
        curves.remove(old)
    curve = versions.new_fcurve(action, slot, path, index, group)
    points = np.column_stack((np.asarray(frames), np.asarray(values))).astype(np.float32)
    modes = bpy.types.Keyframe.bl_rna.properties["interpolation"].enum_items
    keys = curve.keyframe_points
    keys.add(len(points))
    keys.foreach_set("co", points.ravel())
    keys.foreach_set("interpolation", np.full(len(points), modes[interpolation].value, np.int32))
    curve.update()
    return curve
