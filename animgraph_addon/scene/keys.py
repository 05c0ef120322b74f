"""Writing whole F-curves at once."""

from typing import Any, Literal

import numpy as np
from bpy.types import Action, FCurve
from numpy.typing import ArrayLike

from ...runtime.player import LAST_FRAME
from .. import versions
from .curves import INTERPOLATION, KEY_PROPERTIES, key_array, plain_settings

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
    curve = _fresh_curve(action, slot, path, index, group)
    points = np.empty((np.size(frames), 2), np.float32)
    points[:, 0], points[:, 1] = frames, values
    first, last = int(points[0, 0]), int(points[-1, 0])
    if (
        interpolation == "LINEAR"
        and first < last < LAST_FRAME
        and np.array_equal(points[:, 0], np.arange(first, last + 1))
    ):
        # Keys on every frame are made three times as fast by way of samples.
        curve.keyframe_points.add(1)
        curve.convert_to_samples(first, last + 1)
        curve.sampled_points.foreach_set("co", points.ravel())
        curve.convert_to_keyframes(first, last + 1)
        return curve
    keys: Any = curve.keyframe_points
    keys.add(len(points))
    keys.foreach_set("co", points.ravel())
    keys.foreach_set("interpolation", np.full(len(points), INTERPOLATION[interpolation], np.int32))
    curve.update()
    return curve


def copy_curve(source: FCurve, action: Action, slot: str) -> None:
    """Copy a curve, with its handles and modifiers, in place of any that the slot had for that channel."""
    group = source.group.name if source.group else ""
    curve = _fresh_curve(action, slot, source.data_path, source.array_index, group)
    curve.extrapolation, curve.auto_smoothing = source.extrapolation, source.auto_smoothing
    curve.keyframe_points.add(len(source.keyframe_points))
    for name in KEY_PROPERTIES:
        curve.keyframe_points.foreach_set(name, key_array(source.keyframe_points, name))
    for original in source.modifiers:
        modifier: Any = curve.modifiers.new(original.type)
        for name, value in plain_settings(original).items():
            setattr(modifier, name, value)
        for point in getattr(original, "control_points", ()):
            added = modifier.control_points.add(point.frame)
            added.min, added.max = point.min, point.max


def _fresh_curve(action: Action, slot: str, path: str, index: int, group: str) -> FCurve:
    curves = versions.fcurves(action, slot)
    if curves and (old := curves.find(path, index=index)):
        curves.remove(old)
    return versions.new_fcurve(action, slot, path, index, group)
