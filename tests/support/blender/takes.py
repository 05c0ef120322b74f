"""A character to make takes of."""

import bpy

from animgraph.animgraph_addon import versions
from support.blender.exports import add_skin
from support.blender.scenes import add_action, add_rig, attach, bone, keys, matrices, reset_pose
from support.graphs import blend, clip, link


def add_hero(name="Rig", more=None):
    """It walks 2 units in 20 frames, runs 6 in 12, or hops once in 10. It smiles when it runs."""
    rig = add_rig(name, ("hip", "knee", "foot", "tail"), ("QUATERNION", "XYZ", "QUATERNION", "QUATERNION"))
    add_skin(rig)
    nodes = {}
    for gait, frames, stride, swing in (("Walk", 20, 2, 0.4), ("Run", 12, 6, 0.9)):
        curves = {bone("hip"): {0: 0, frames: stride}}
        curves[bone("knee", "rotation_euler")] = {0: 0, frames / 4: swing, frames * 0.75: -swing, frames: 0}
        action = add_action(f"{gait} Clip", rig, curves)
        action.pose_markers.new("Step").frame = 0
        action.pose_markers.new("=1+1").frame = frames // 2
        nodes[gait] = clip(action.name, root_horizontal=True, root_vertical=True)
    add_action("Hop Clip", rig, {(bone("foot"), 1): {0: 0, 5: 1, 10: 0.5}})
    nodes["Hop"] = clip("Hop Clip", play_mode="once_and_hold")
    nodes["gait"] = blend(link("speed"), {"Walk": 1, "Run": 3})
    states = [{"name": "Move", "pose": link("gait")}, {"name": "Jump", "pose": link("Hop")}]
    rules = [{"from": "Move", "to": "Jump", "expression": "jump"}]
    nodes["states"] = {"type": "state_machine", "inputs": states, "transitions": rules}
    nodes["share"] = {"type": "expression", "expression": "(speed - 1) / 2"}
    nodes["smile"] = {
        "type": "modify_curve",
        "pose": link("states"),
        "curve": "Smile",
        "value": link("share"),
    }
    attach(rig, nodes | (more or {}), {"speed": {"type": "number", "default": 1}, "jump": "trigger"})
    return rig


def play_baked(rig, action):
    """With the graph off, and from rest."""
    rig.animgraph.enabled = False
    reset_pose(rig)
    versions.assign(rig.animation_data_create(), action, versions.slots(action, "OBJECT")[0])


def all_that_shows(rig):
    """What baking and exporting takes must leave as it was."""
    data, scene = rig.animation_data, bpy.context.scene
    baked = [take.action for take in rig.animgraph.takes if take.action]
    baked += [each.action for action in baked for each in action.animgraph.companions]
    return (
        (rig.animgraph.enabled, data.action, versions.slot_of(data), rig.mode, rig["speed"]),
        [(track.name, track.mute, track.strips.keys()) for track in data.nla_tracks],
        {action.name: keys(action) for action in bpy.data.actions if action not in baked},
        [each.mute for posed in rig.pose.bones for each in posed.constraints],
        (scene.frame_current, scene.frame_start, scene.frame_end, scene.render.fps, scene.render.fps_base),
        (bpy.data.collections.keys(), list(bpy.app.handlers.frame_change_pre)),
        (matrices(rig).round(5).tolist(), [round(v, 5) for v in rig.delta_location]),
        [round(shape.value, 5) for key in bpy.data.shape_keys for shape in key.key_blocks],
    )
