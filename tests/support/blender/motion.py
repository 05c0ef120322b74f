"""Making simple motion, and measuring its jumps."""

import bpy
import numpy as np

from animgraph.animgraph_addon.files import characters

from .scenes import (
    add_action,
    bone,
    difference,
)

HANGING = {"gravity": [0, 0, -9.8], "stiffness": 0.05}


def start_again(rate=24):
    bpy.ops.wm.read_homefile(use_empty=True)
    characters.set_rate(bpy.context.scene, rate)


def spin(rig, name, degrees, sign=1, bone_name="hip"):
    """The bone turns about its Y axis by each of these on successive frames."""
    halves = np.radians(degrees) / 2
    columns = {0: sign * np.cos(halves), 2: sign * np.sin(halves)}
    path = bone(bone_name, "rotation_quaternion")
    return add_action(name, rig, {(path, index): dict(enumerate(keys)) for index, keys in columns.items()})


def largest_step(poses):
    poses = np.array(poses)
    return difference(poses[1:], poses[:-1])[0]
