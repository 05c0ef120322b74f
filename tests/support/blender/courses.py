"""A biped whose every joint is placed by formula, with ground and paths for it."""

import bpy
import numpy as np

from support.blender.scenes import add_action, add_rig, bone, play

#: The height of its hips over its toes.
LEG = 0.98
_BONES = {"root": (None, 0, 0, 0), "hips": ("root", 0, 0, 1), "head": ("hips", 0, 0, 1.6)}
for _side, _x in (("L", 0.1), ("R", -0.1)):
    _BONES[f"thigh.{_side}"] = ("hips", _x, 0, 0.95)
    _BONES[f"shin.{_side}"] = (f"thigh.{_side}", _x, 0, 0.5)
    _BONES[f"foot.{_side}"] = (f"shin.{_side}", _x, 0, 0.08)
    _BONES[f"toe.{_side}"] = (f"foot.{_side}", _x, -0.15, 0.02)


def add_biped():
    """It faces -Y, and all its bones have the world's axes."""
    rig = add_rig(bones=_BONES, modes=["XYZ"] * len(_BONES))
    bpy.ops.object.mode_set(mode="EDIT")
    bones = rig.data.edit_bones
    for name, (parent, x, y, z) in _BONES.items():
        bones[name].head, bones[name].tail, bones[name].roll = (x, y, z), (x, y + 0.1, z), 0
        bones[name].parent = bones.get(parent or "")
    bpy.ops.object.mode_set(mode="OBJECT")
    return rig


def move(rig, locations, angles=None, frames=range(1, 26)):
    """Play a new action. Each bone has its X, Y and Z, as a number or as one for each frame."""
    curves = {
        (bone(name, what), axis): dict(zip(frames, np.broadcast_to(values, len(frames)), strict=True))
        for what, given in (("location", locations), ("rotation_euler", angles or {}))
        for name, channels in given.items()
        for axis, values in enumerate(channels)
    }
    play(rig, action := add_action("Move", rig, curves))
    return action


def add_slab(height):
    """A square of 20 by 20 in the collection 'Ground'."""
    if "Ground" not in bpy.data.collections:
        bpy.context.scene.collection.children.link(bpy.data.collections.new("Ground"))
    mesh = bpy.data.meshes.new("Slab")
    mesh.from_pydata([(-10, -10, 0), (10, -10, 0), (10, 10, 0), (-10, 10, 0)], [], [(0, 1, 2, 3)])
    bpy.data.collections["Ground"].objects.link(slab := bpy.data.objects.new("Slab", mesh))
    slab.location.z = height
    return slab


def add_line(*points):
    curve = bpy.data.objects.new("Path", bpy.data.curves.new("Path", "CURVE"))
    bpy.context.scene.collection.objects.link(curve)
    curve.data.dimensions, knots = "3D", curve.data.splines.new("POLY").points
    knots.add(len(points) - 1)
    for knot, point in zip(knots, points, strict=True):
        knot.co = (*point, 1)
    return curve
