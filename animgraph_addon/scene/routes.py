"""Curve objects, as lines to walk along."""

from itertools import pairwise
from typing import Any

from mathutils.geometry import interpolate_bezier

from ...runtime import Vec
from ...runtime.probes import Route
from .members import find_object


def read_route(name: str, rig: Any = None) -> Route | str:
    """As Blender draws it, without modifiers. Or else why it cannot be read."""
    obj = find_object(name, rig)
    if obj is None or obj.type != "CURVE":
        return f"'{name}' is not a curve"
    curve = obj.data
    if len(curve.splines) != 1:
        return f"'{name}' has {len(curve.splines)} splines, and a path needs one"
    spline = curve.splines[0]
    if spline.type == "BEZIER":
        points = _bezier(spline)
    elif spline.type == "POLY":
        points = [point.co[:3] for point in spline.points]
    elif curve.bevel_depth or curve.bevel_object or curve.extrude or obj.modifiers:
        return (
            f"'{name}' is a NURBS curve with a bevel, an extrusion or modifiers; use a plain one or a Bézier"
        )
    else:
        mesh = obj.to_mesh()
        points = [vertex.co[:] for vertex in mesh.vertices] if mesh else []
        obj.to_mesh_clear()
    return Route(tuple(Vec(*point[:]) for point in points), spline.use_cyclic_u)


def _bezier(spline: Any) -> list[Any]:
    knots = list(spline.bezier_points)
    points = [knot.co for knot in knots[:1]]
    for a, b in pairwise(knots + knots[:1] * spline.use_cyclic_u):
        points += interpolate_bezier(a.co, a.handle_right, b.handle_left, b.co, spline.resolution_u + 1)[1:]
    return points
