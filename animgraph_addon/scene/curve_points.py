"""Reading curve objects as paths to walk along."""

from collections import defaultdict
from typing import Any

import numpy as np

from ...runtime import Vec
from ...runtime.maths.arrays import Floats
from ...runtime.rig.scene_query import CurvePoints, SceneQuery
from ..data import splines
from ..storage.targets import find_object
from .deformation import changes_shape, modifiers_of

#: Modifiers that only move a curve's points.
_DEFORMING = {"ARMATURE", "CAST", "CURVE", "HOOK", "LATTICE", "MESH_CACHE", "MESH_DEFORM", "SHRINKWRAP"}
_DEFORMING |= {"SIMPLE_DEFORM", "SMOOTH", "SOFT_BODY", "WARP", "WAVE"}
#: The points that are recorded of a curve whose modifiers may add some.
_ROOM = 512


def read_curve_points(name: str, rig: Any = None) -> CurvePoints | str:
    """The curve's points, or why it cannot be read. A curve that Blender must evaluate gets a query."""
    obj = find_object(name, rig)
    if obj is None or obj.type != "CURVE":
        return f"'{name}' is not a curve"
    curve = obj.data
    if len(curve.splines) != 1:
        return f"'{name}' has {len(curve.splines)} splines, and a path needs one"
    points, is_closed = _sampled(curve.splines[0], obj), curve.splines[0].use_cyclic_u
    if not (modifiers_of(obj) or curve.shape_keys or changes_shape(obj)):
        return _curve_points(points, is_closed)
    capacity = len(points) if _keeps_its_points(obj) else max(len(points), _ROOM)
    no_points = CurvePoints((), False).as_reading(capacity)
    return CurvePoints((), is_closed, query=SceneQuery("route", name, default=no_points))


def shown_curve_points(name: str, rig: Any, depsgraph: Any) -> CurvePoints | str:
    """The curve's points on the current frame."""
    curve_points = read_curve_points(name, rig)
    if isinstance(curve_points, str) or not curve_points.query:
        return curve_points
    return evaluated_curve_points(find_object(name, rig).evaluated_get(depsgraph), depsgraph)


def evaluated_curve_points(obj: Any, depsgraph: Any) -> CurvePoints:
    """The line that Blender draws. That is the middle of a tube, and the spline under any other surface."""
    curve = obj.original.data
    try:
        spline = obj.to_curve(depsgraph, apply_modifiers=True).splines[0]
        points, is_closed = _sampled(spline, obj), spline.use_cyclic_u
    finally:
        obj.to_curve_clear()
    modifiers = modifiers_of(obj)
    if not modifiers or (_keeps_its_points(obj) and _acts_on_spline(modifiers[-1])):
        return _curve_points(points, is_closed)
    try:
        mesh = obj.to_mesh()
        drawn = np.array([vertex.co[:] for vertex in mesh.vertices] if mesh else ()).reshape(-1, 3)
        edges = [edge.vertices[:] for edge in mesh.edges] if mesh and not mesh.polygons else []
    finally:
        obj.to_mesh_clear()
    if line := _line(drawn, edges):
        return line
    is_plain = not (curve.bevel_object or curve.extrude or curve.offset or curve.use_fill_caps)
    is_round = is_plain and (not curve.bevel_depth or curve.fill_mode in ("FULL", "NONE"))
    if is_round and _keeps_its_points(obj) and len(drawn) and not len(drawn) % len(points):
        return _curve_points(drawn.reshape(len(points), -1, 3).mean(axis=1), is_closed)
    is_partial = any(each.type in _DEFORMING for each in _after_spline(modifiers))
    return _curve_points(points, is_closed)._replace(is_partial=is_partial)


def _sampled(spline: Any, obj: Any) -> Floats:
    return splines.points_of(spline, is_meshed=bool(_after_spline(modifiers_of(obj))))


def _curve_points(points: Floats, is_closed: bool) -> CurvePoints:
    return CurvePoints(tuple(map(Vec._make, points.tolist())), is_closed)


def _keeps_its_points(obj: Any) -> bool:
    return all(each.type in _DEFORMING for each in modifiers_of(obj))


def _acts_on_spline(modifier: Any) -> bool:
    return bool(modifier.use_apply_on_spline or modifier.type in ("HOOK", "MESH_DEFORM", "SOFT_BODY"))


def _after_spline(modifiers: list[Any]) -> list[Any]:
    """The modifiers that act on the mesh that is generated from the spline."""
    first = 0
    for index, each in enumerate(modifiers):
        if each.type not in _DEFORMING:
            break
        first = index + 1 if _acts_on_spline(each) else first
    return modifiers[first:]


def _line(points: Floats, edges: list[tuple[int, int]]) -> CurvePoints | None:
    """The edges as one line, or None if they branch. Separate pieces are joined by their nearest ends."""
    beside = defaultdict(list)
    for a, b in edges:
        beside[a].append(b)
        beside[b].append(a)
    if not beside or max(map(len, beside.values())) > 2:
        return None
    ends = sorted(vertex for vertex, others in beside.items() if len(others) == 1)
    is_closed, order = not ends, {ends[0] if ends else min(beside): None}
    while True:
        last = next(reversed(order))
        onward = [each for each in beside[last] if each not in order]
        onward = onward or [each for each in ends if each not in order]
        if not onward:
            return _curve_points(points[list(order)], is_closed)
        if len(onward) > 1 and not is_closed:
            onward = [onward[np.linalg.norm(points[onward] - points[last], axis=1).argmin()]]
        order[min(onward)] = None
