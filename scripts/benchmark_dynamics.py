"""The rigs and graphs on which the benchmark measures Bone Dynamics."""

import math
from typing import Any

import bpy
import numpy as np

from animgraph.animgraph_addon import versions
from animgraph.animgraph_addon.data.keys import write_curve
from animgraph.runtime import Graph, Link, NodeDescription

LINKS_IN_A_CHAIN, COLLIDERS, RATE = 10, 8, 30


def skirt_scene(name: str, chains: int, last_frame: int) -> tuple[Any, Any, str]:
    """A ring of chains that hang from a swaying bone. Returns the scene, the rig and its action."""
    scene, rig = (
        bpy.data.scenes.new(name),
        bpy.data.objects.new(name, armature := bpy.data.armatures.new(name)),
    )
    scene.collection.objects.link(rig)
    scene.render.fps, scene.frame_end = RATE, last_frame
    context: Any = bpy.context
    context.window.scene = scene
    context.view_layer.objects.active = rig
    bpy.ops.object.mode_set(mode="EDIT")
    hips = armature.edit_bones.new("hips")
    hips.head, hips.tail = (0.0, 0.0, 1.0), (0.0, 0.1, 1.0)
    for chain in range(chains):
        parent = hips
        for link in range(LINKS_IN_A_CHAIN):
            bone = armature.edit_bones.new(f"{chain}.{link}")
            bone.head, bone.tail = (
                _around(chain / chains, 0.2 + 0.01 * at, 1 - 0.06 * at) for at in (link, link + 1)
            )
            bone.parent, bone.use_connect, parent = parent, link > 0, bone
    bpy.ops.object.mode_set(mode="OBJECT")
    action, frames = bpy.data.actions.new(name), np.arange(RATE + 1)
    sway = 0.1 * np.sin(frames * math.tau / RATE)
    write_curve(action, versions.ensure_slot(action, rig), 'pose.bones["hips"].location', 0, frames, sway)
    return scene, rig, action.name


def skirt_graph(action: str, chains: int, has_colliders: bool, has_links: bool) -> Graph:
    """The colliders stick out through the chains, so that all are in contact."""
    roots = [{"root_bone": f"{chain}.0"} for chain in range(1, chains)]
    settings: dict[str, Any] = {"pose": Link("sway"), "root_bone": "0.0", "additional_root_bones": roots}
    settings["gravity"] = (0.0, 0.0, -9.8)
    if has_colliders:
        positions = [_around(index / COLLIDERS, 0.19, -0.3) for index in range(COLLIDERS)]
        colliders = [
            {"driving_bone": "hips", "offset_location": position, "radius": 0.08} for position in positions
        ]
        settings |= {"spherical_limits": colliders[::2], "capsule_limits": colliders[1::2]}
    if has_links:
        ends = [
            (f"{c}.{link}", f"{(c + 1) % chains}.{link}")
            for link in range(1, LINKS_IN_A_CHAIN)
            for c in range(chains)
        ]
        settings["bone_constraints"] = [{"bone1": a, "bone2": b} for a, b in ends]
    nodes = {
        "sway": NodeDescription("clip", {"action": action}),
        "swing": NodeDescription("bone_dynamics", settings),
    }
    return Graph(nodes | {"out": NodeDescription("output", {"pose": Link("swing")})})


def _around(fraction: float, radius: float, height: float) -> tuple[float, float, float]:
    return radius * math.cos(fraction * math.tau), radius * math.sin(fraction * math.tau), height
