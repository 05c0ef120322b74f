"""Writing whole F-curves at once."""

import math
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, Literal

import numpy as np
from bpy.types import Action, FCurve
from mathutils import Vector
from numpy.typing import ArrayLike, NDArray

from ...runtime.limits import LAST_FRAME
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
    fill_curve(curve, frames, values, interpolation)
    return curve


def fill_curve(
    curve: FCurve, frames: ArrayLike, values: ArrayLike, interpolation: Interpolation
) -> NDArray[np.float32]:
    """Give a new curve its keys. Returns them as they are stored, with a frame and a value in each row."""
    points = np.empty((np.size(frames), 2), np.float32)
    points[:, 0], points[:, 1] = frames, values
    first, last = int(points[0, 0]), int(points[-1, 0])
    is_dense = first < last < LAST_FRAME and last - first == len(points) - 1
    if interpolation == "LINEAR" and is_dense and points[:, 0].tobytes() == _whole_frames(first, last):
        # Keys on every frame are made three times as fast by way of samples.
        # Linear keys have no use for smooth handles, and solving for those would take most of the time.
        curve.auto_smoothing = "NONE"
        curve.keyframe_points.add(1)
        curve.convert_to_samples(first, last + 1)
        curve.sampled_points.foreach_set("co", points.ravel())
        curve.convert_to_keyframes(first, last + 1)
        return points
    keys: Any = curve.keyframe_points
    keys.add(len(points))
    keys.foreach_set("co", points.ravel())
    keys.foreach_set("interpolation", np.full(len(points), INTERPOLATION[interpolation], np.uint8))
    curve.update()
    return points


@lru_cache(maxsize=1)
def _whole_frames(first: int, last: int) -> bytes:
    return np.arange(first, last + 1).astype(np.float32).tobytes()


def splice(curve: FCurve, keys: Mapping[float, float], interpolation: Interpolation) -> None:
    """Put these keys in place of those in their range. Up to the first, the curve keeps its shape."""
    first, last, points = min(keys), max(keys), curve.keyframe_points
    for key in points:
        if key.co.x <= first:
            # Automatic handles would follow their new neighbours.
            key.handle_left_type = key.handle_right_type = "FREE"
    before = next((key for key in reversed(points[:]) if key.co.x < first), None)
    after = next((key for key in points if key.co.x >= first), None)
    added, handle = dict(keys), None
    if before and after and before.interpolation == "BEZIER":
        before.handle_right, handle = _split_bezier(before, after, first)
    elif before and after and before.interpolation not in ("LINEAR", "CONSTANT"):
        added |= {frame: curve.evaluate(frame) for frame in range(math.floor(before.co.x) + 1, int(first))}
        before.interpolation = "LINEAR"
    for key in reversed(points[:]):
        if first <= key.co.x <= last:
            points.remove(key, fast=True)
    points.add(len(added))
    for key, (frame, value) in zip(points[-len(added) :], added.items(), strict=True):
        key.co, key.interpolation = (frame, value), interpolation
        if handle and frame == first:
            key.handle_left_type = key.handle_right_type = "FREE"
            key.handle_left, key.handle_right = handle, (frame + 1, value)
    curve.update()


def _split_bezier(before: Any, after: Any, frame: float) -> tuple[Vector, Vector]:
    """The two handles of the part of a Bézier span that ends on a frame."""
    start, end = before.co, after.co
    out, back = before.handle_right - start, after.handle_left - end
    # Blender shortens a handle that reaches beyond the other key.
    out, back = (arm * min(1.0, (end.x - start.x) / (abs(arm.x) or 1e-9)) for arm in (out, back))
    low, high = 0.0, 1.0
    for _ in range(30):
        fraction = (low + high) / 2
        first, middle = start + out * fraction, (start + out).lerp(end + back, fraction)
        second = first.lerp(middle, fraction)
        point = second.lerp(middle.lerp(end + back * (1 - fraction), fraction), fraction)
        low, high = (fraction, high) if point.x < frame else (low, fraction)
    return first, second


def copy_curve(source: FCurve, action: Action, slot: str, path: str = "") -> None:
    """Copy a curve, with its handles and modifiers, in place of any that the slot had for that channel."""
    group = source.group.name if source.group else ""
    curve = _fresh_curve(action, slot, path or source.data_path, source.array_index, group)
    curve.extrapolation, curve.auto_smoothing = source.extrapolation, source.auto_smoothing
    curve.mute, curve.lock = source.mute, source.lock
    if count := len(source.sampled_points):
        curve.keyframe_points.add(1)
        curve.convert_to_samples(0, count)
        curve.sampled_points.foreach_set("co", key_array(source.sampled_points, "co"))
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
