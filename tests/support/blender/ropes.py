"""A rig with a chain that swings, in real Blender."""

import bpy

from support.blender.scenes import add_action, add_rig, attach, bone, world_matrices
from support.graphs import clip, link


def add_rope(name="Rig", more=None, **settings):
    """Four bones of 0.25 that stick out along Y from a height of 1, under a bone that a clip shakes."""
    rig = add_rig(name, ("base", "a", "b", "c", "d"))
    bpy.ops.object.mode_set(mode="EDIT")
    for index, each in enumerate(rig.data.edit_bones):
        each.head, each.tail, each.roll = (0, (index - 1) / 4, 1), (0, index / 4, 1), 0
        each.use_connect = index > 1
    bpy.ops.object.mode_set(mode="OBJECT")
    shake = settings.pop("shake", 0)
    action = add_action(f"{name} Shake", rig, {bone("base"): {0: 0, 5: shake, 10: -shake, 15: 0}})
    swing = {"type": "bone_dynamics", "pose": link("clip"), "root_bone": "a", **settings}
    attach(rig, (more or {}) | {"clip": clip(action.name), "swing": swing})
    return rig


def tip(rig, frame=None):
    return (world_matrices(rig, frame)[-1] @ [0, 0.25, 0, 1])[:3]
