"""Sampling a curve's splines at the points that Blender draws."""

from itertools import pairwise
from typing import Any

import numpy as np
from mathutils.geometry import interpolate_bezier

from ...runtime.maths.arrays import Floats
from .. import versions


def points_of(spline: Any, is_meshed: bool) -> Floats:
    """(point, 3). A closed spline does not repeat its first point. `is_meshed` if its mesh has modifiers."""
    if spline.type == "BEZIER":
        return np.array(_bezier(spline)).reshape(-1, 3)
    knots = np.array([point.co[:] for point in spline.points]).reshape(-1, 4)
    by_span = versions.SAMPLES_NURBS_BY_SPAN and not is_meshed
    return _nurbs(spline, knots, by_span) if spline.type == "NURBS" and len(knots) > 1 else knots[:, :3]


def _bezier(spline: Any) -> list[Any]:
    knots = list(spline.bezier_points)
    points = [knot.co for knot in knots[:1]]
    for a, b in pairwise(knots + knots[:1] * spline.use_cyclic_u):
        points += interpolate_bezier(a.co, a.handle_right, b.handle_left, b.co, spline.resolution_u + 1)[1:]
    return points[:-1] if spline.use_cyclic_u else points


def _nurbs(spline: Any, controls: Floats, by_span: bool) -> Floats:
    count, is_closed = len(controls), spline.use_cyclic_u
    order = min(spline.order_u, count)
    knots = _knots(count, order, is_closed, spline.use_endpoint_u, spline.use_bezier_u)
    controls = np.vstack((controls, controls[: order - 1])) if is_closed else controls
    edges = np.unique(knots[order - 1 : len(controls) + 1])
    if by_span:
        steps = np.arange(spline.resolution_u * (len(edges) - 1) + (not is_closed))
        at = np.interp(steps / spline.resolution_u, range(len(edges)), edges)
    else:
        at = np.linspace(edges[0], edges[-1], spline.resolution_u * (count - (not is_closed)), not is_closed)
    at = np.minimum(at, edges[-1] - 1e-9)[:, None]
    # Cox and de Boor's recursion, for all the samples at once.
    weights = ((knots[:-1] <= at) & (at < knots[1:])).astype(float)
    for degree in range(1, order):
        spans = knots[degree:] - knots[:-degree]
        fractions = (at - knots[:-degree]) / np.where(spans > 0, spans, np.inf)
        weights = (fractions * weights)[:, :-1] + ((1 - fractions) * weights)[:, 1:]
    weights *= controls[:, 3]
    return weights @ controls[:, :3] / np.maximum(weights.sum(axis=1, keepdims=True), 1e-30)


def _knots(count: int, order: int, is_closed: bool, reaches_ends: bool, is_bezier: bool) -> Floats:
    repeats = order - 1 if is_bezier else 1
    head = order - is_closed if reaches_ends else min(2, repeats)
    tail = 2 * order - 1 if is_closed else order * reaches_ends
    free, lead = count + order + (order - 1) * is_closed - tail, int(reaches_ends and is_closed)
    knots = [0] * lead + [lead + max((index - head) // repeats + 1, 0) for index in range(free - lead + 1)]
    following = knots.pop()
    for index in range(tail):
        knots.append(following + knots[index] - knots[0])
    return np.array(knots, dtype=np.float64)
