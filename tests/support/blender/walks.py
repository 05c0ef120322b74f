"""Curves and ground to walk on, and the measuring of a walk."""

import cmath
import math

import bpy
import numpy as np

from animgraph.runtime.analysis.gait import runs
from support.blender.scenes import world_matrices

BEND = [(x, 2 * math.sin(x / 2), 0.1 * x) for x in np.linspace(1, 13, 61)]


def add_curve(points, kind="POLY", is_closed=False):
    curve = bpy.data.objects.new("Path", bpy.data.curves.new("Path", "CURVE"))
    bpy.context.scene.collection.objects.link(curve)
    curve.data.dimensions, spline = "3D", curve.data.splines.new(kind)
    knots = spline.bezier_points if kind == "BEZIER" else spline.points
    knots.add(len(points) - 1)
    for knot, point in zip(knots, points, strict=True):
        knot.co = point if kind == "BEZIER" else (*point, 1)
        if kind == "BEZIER":
            knot.handle_left_type = knot.handle_right_type = "AUTO"
    spline.use_cyclic_u = is_closed
    return curve


def positions_of(rig, frames, name="hips"):
    return np.array([world_matrices(rig, frame)[rig.pose.bones.find(name), :3, 3] for frame in frames])


def gaps(walked, points):
    """From above, to the line through the points."""
    dense = np.concatenate(np.linspace(np.array(points)[:-1], np.array(points)[1:], 50))
    return np.linalg.norm(walked[:, None, :2] - dense[:, :2], axis=-1).min(axis=1)


def winding():
    """3,000 long, with bends to both sides whose radii are 200 and 300."""
    points, position, way = [], 0j, -math.pi / 2
    bends = (30, 0), (31, 200), (20, 0), (63, -200), (30, 0), (47, 300), (20, 0), (31, -200), (29, 0)
    for radius in (radius for count, radius in bends for _ in range(count)):
        way += 10 / radius if radius else 0
        position += cmath.rect(10, way)
        points.append((position.real, position.imag, 0))
    return points


def slides(track, is_down):
    """The level path of a joint during each contact."""
    return [np.linalg.norm(np.diff(track[a:b, :2], axis=0), axis=1).sum() for a, b in runs(is_down)]
