"""Curves and ground to walk on, and the measuring of a walk."""

import cmath
import math

import bpy
import numpy as np

import animgraph
from animgraph.runtime.analysis.gait import runs
from support.blender.scenes import add_action, bone, world_matrices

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


def add_stub_walker():
    """A figure whose legs are single bones of length 0.5. In 'Waddle' they swing by 0.5 radians, for 1 s."""
    rig = bpy.data.objects.new("Stubs", bpy.data.armatures.new("Stubs"))
    bpy.context.scene.collection.objects.link(rig)
    bpy.context.view_layer.objects.active = rig
    bpy.ops.object.mode_set(mode="EDIT")
    bones = {"root": (None, 0, 0), "torso": ("root", 0, 0.5), "head": ("torso", 0, 1.1)}
    for side, sign in (("L", 1), ("R", -1)):
        bones |= {f"leg.{side}": ("root", 0.15 * sign, 0.5), f"arm.{side}": ("torso", 0.3 * sign, 1)}
    for name, (parent, x, z) in bones.items():
        made = rig.data.edit_bones.new(name)
        made.head, made.tail, made.parent = (x, 0, z), (x, 0, z + 0.2), rig.data.edit_bones.get(parent or "")
    bpy.ops.object.mode_set(mode="OBJECT")
    swings = 0.5 * np.sin(np.linspace(0, math.tau, bpy.context.scene.render.fps + 1))
    curves = {(bone("root"), 1): dict(enumerate(0.5 * (np.cos(swings) - 1)))}
    for side, sign in (("L", 1), ("R", -1)):
        for part, values in enumerate((np.cos(swings / 2), sign * np.sin(swings / 2))):
            curves[bone(f"leg.{side}", "rotation_quaternion"), part] = dict(enumerate(values))
    add_action("Waddle", rig, curves)
    return rig


def add_loose_footed_demo():
    """The demo character, with its feet under the root as in the export of an IK rig."""
    rig = animgraph.add_demo()
    bpy.ops.object.mode_set(mode="EDIT")
    for side in "LR":
        foot = rig.data.edit_bones[f"foot.{side}"]
        foot.use_connect, foot.parent = False, rig.data.edit_bones["root"]
    bpy.ops.object.mode_set(mode="OBJECT")
    return rig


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
