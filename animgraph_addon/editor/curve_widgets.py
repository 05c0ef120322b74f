"""Curve widgets. Only Blender's own nodes can hold one, so each lives in a small hidden shader tree."""

from collections.abc import Sequence
from typing import Any

import bpy
import numpy as np

from ..data.floats import tidy

Points = tuple[tuple[float, float], ...]
#: A curve with smooth points is read as this many straight pieces.
_PIECES = 32


def node_of(holder: Any) -> Any:
    return holder.nodes[0] if holder and holder.nodes else None


def read(holder: Any) -> Points:
    if not (node := node_of(holder)):
        return ()
    mapping, (curve,) = node.mapping, node.mapping.curves
    points = [tuple(point.location) for point in curve.points]
    if len(points) > 2 and any(point.handle_type != "VECTOR" for point in curve.points):
        mapping.initialize()
        xs = np.linspace(points[0][0], points[-1][0], _PIECES + 1).tolist()
        points = [(x, mapping.evaluate(curve, x)) for x in xs]
    return tuple(dict.fromkeys((tidy(x), tidy(y)) for x, y in points))


def new_holder(points: Sequence[Sequence[float]]) -> Any:
    """A new holder of straight lines between these points, or None if there are none."""
    if not points:
        return None
    holder: Any = bpy.data.node_groups.new(".AnimGraph Curve", "ShaderNodeTree")
    mapping = holder.nodes.new("ShaderNodeFloatCurve").mapping
    low, high = np.min(points, axis=0), np.max(points, axis=0)
    mapping.extend = "HORIZONTAL"
    mapping.clip_min_x, mapping.clip_min_y = np.clip(low, -100, 0)
    mapping.clip_max_x, mapping.clip_max_y = np.clip(high, (1, 2), 100)
    mapping.use_clip = bool(np.abs(points).max() <= 100)
    own = mapping.curves[0].points
    own[0].location, own[1].location = points[0], points[-1]
    for point in points[1:-1]:
        own.new(*point)
    for point in own:
        point.handle_type = "VECTOR"
    mapping.update()
    mapping.reset_view()
    return holder
