"""What skeletal controls cost in a crowd."""

import math
import random
import statistics
from typing import Any

import bpy

import animgraph
from animgraph.animgraph_addon.editor.editing.build import build_tree
from animgraph.animgraph_addon.live.session import session
from animgraph.animgraph_addon.storage import parameters
from animgraph.runtime import Graph, Link, NodeDescription
from animgraph.scripts.benchmark_crowds import crowd_scene
from animgraph.scripts.benchmark_parts import enter, floor_times, four_clip_graph, frame_times

RIGS, ROUNDS, FRAMES = 100, 5, 32
LAST_FRAME = ROUNDS * (FRAMES + 1) + 1


def add_node(graph: Graph, name: str, kind: str, **settings: Any) -> None:
    """Just before the Output."""
    output = graph.nodes["out"].settings
    graph.nodes[name] = NodeDescription(kind, {"pose": output["pose"], **settings})
    output["pose"] = Link(name)


def bones_of(rig: Any) -> tuple[str, str, str]:
    bone_map = animgraph.bone_map(rig)
    if not bone_map.keys() >= {"head", "left_foot", "right_foot"}:
        raise animgraph.AnimGraphError("The rig needs a head and two feet")
    return bone_map["head"], bone_map["left_foot"], bone_map["right_foot"]


def add_look_at(graph: Graph, rig: Any, last_frame: int) -> None:
    """The head looks at a keyed object."""
    target = bpy.data.objects.new("Target", None)
    rig.users_scene[0].collection.objects.link(target)
    for frame, side in ((1, -2.0), (last_frame, 2.0)):
        target.location = side, -2.0, 1.5
        target.keyframe_insert("location", frame=frame)
    looking = {"look_at_space": "object", "look_at_object": target.name, "look_at_axis": "forward"}
    add_node(graph, "look", "look_at", bone_to_modify=bones_of(rig)[0], **looking)


def with_controls(graph: Graph, rig: Any, last_frame: int) -> Graph:
    """Each foot reaches for a point above the one that it rests on, and the head looks at a keyed object."""
    for foot in bones_of(rig)[1:]:
        x, y, z = rig.data.bones[foot].head_local
        reach = {"effector_location": (x, y, z + 0.1), "joint_target_location": (x, y - 2, z + 0.5)}
        add_node(graph, foot, "two_bone_ik", ik_bone=foot, joint_target_space="armature", **reach)
    add_look_at(graph, rig, last_frame)
    return graph


def add_slope(scene: Any) -> str:
    mesh, collection = bpy.data.meshes.new("Slope"), bpy.data.collections.new("Ground")
    corners = [(x, y, 0.02 * y) for x, y in ((-30, -30), (30, -30), (30, 30), (-30, 30))]
    mesh.from_pydata(corners, [], [(0, 1, 2, 3)])
    collection.objects.link(bpy.data.objects.new("Slope", mesh))
    scene.collection.children.link(collection)
    return str(collection.name)


def crowd(
    source: Any, clips: list[str], has_controls: bool, has_ground: bool = False
) -> tuple[Any, list[Any]]:
    """Each rig has its own position, facing and keys."""
    (scene, rigs), graph, draws = crowd_scene([source], RIGS), four_clip_graph(clips), random.Random(0)
    for rig in rigs:
        rig.location, rig.rotation_mode = (draws.uniform(-10, 10), draws.uniform(0, 20), 0.0), "XYZ"
        rig.rotation_euler.z += draws.uniform(-math.pi, math.pi) / 4
    enter(scene, rigs[0])
    if has_controls:
        add_node(graph, "lock", "foot_lock", ground=add_slope(scene) if has_ground else "")
        add_look_at(graph, rigs[0], LAST_FRAME)
    animgraph.attach(rigs, build_tree(graph, "Crowd"))
    for rig in rigs:
        keys: dict[float, Any] = {frame: draws.uniform(0.2, 0.8) for frame in range(0, LAST_FRAME + 50, 50)}
        parameters.write_keys(rig, graph.parameters, {"mix": keys})
    return scene, rigs


def report_controls(source: Any, clips: list[str]) -> None:
    crowds = crowd(source, clips, False), crowd(source, clips, True), crowd(source, clips, True, True)
    rounds = [
        [statistics.fmean(frame_times(scene, rigs[0], first, FRAMES)) for scene, rigs in crowds]
        + [statistics.fmean(floor_times(*crowds[0], FRAMES // 4))]
        for first in range(1, LAST_FRAME, FRAMES + 1)
    ]
    for _, rigs in crowds:
        if problems := session.rigs[rigs[0].session_uid].problems():
            raise SystemExit(str(problems[0]))
    level, sloped, floor = (statistics.median(each[i] / each[0] for each in rounds) for i in (1, 2, 3))
    plain = statistics.median(each[0] for each in rounds)
    print(f"{RIGS} rigs with four clips: {plain * 1e3:.1f} ms, of which Blender's floor is {floor:.2f}")
    print(f"With Foot Lock and Look At: {level:.2f} times that (target 1.6 at most)")
    print(f"The same on a ground mesh: {sloped:.2f} times")
