"""Measuring clips. The demo's are built for known speeds, and a capture's hips tell its own."""

import math

import bpy
import numpy as np
import pytest

import animgraph
from animgraph.animgraph_addon import versions
from animgraph.animgraph_addon.data.keys import write_curve
from animgraph.animgraph_addon.demo.clips import SPEEDS
from animgraph.animgraph_addon.tools.clip_analyser import ClipAnalyser
from support.blender.scenes import (
    add_action,
    add_face,
    add_ramp,
    add_rig,
    attach,
    curve,
    difference,
    go,
    keys,
    matrices,
    open_rig,
    play,
)
from support.graphs import blend, clip, link

ops = bpy.ops.animgraph


@pytest.fixture
def rig():
    return animgraph.add_demo()


def contacts(action):
    return [(marker.name, marker.frame) for marker in action.pose_markers if "contact." in marker.name]


@pytest.mark.slow
@pytest.mark.parametrize("name", SPEEDS)
def test_a_clip_on_the_spot_has_the_speed_of_its_planted_feet(rig, name):
    gait = ClipAnalyser(rig).gait(bpy.data.actions[name])
    assert gait.is_in_place and gait.velocity == pytest.approx([0, SPEEDS[name]], rel=0.01, abs=0.01)
    feet_down = set(gait.is_down.sum(axis=1).tolist())
    assert feet_down == {"Idle": {2}, "Walk": {1, 2}, "Run": {0, 1}}[name]


def test_contacts_become_notify_states_and_keys_and_other_markers_stay(rig):
    walk, tree = bpy.data.actions["Walk"], rig.animgraph.graph
    walk.pose_markers.new("contact.old")
    walk.pose_markers.new("cough")
    before = keys(walk)
    for node in tree.nodes:
        node.select = node.name in ("Walk", "Run")
    ops.mark_contacts(tree=tree.name)
    assert keys(walk) == before and "cough" in walk.pose_markers
    walk.pose_markers.remove(walk.pose_markers["contact.old"])
    for action in (walk, bpy.data.actions["Run"]):
        assert sorted(name for name, _ in contacts(action)) == [
            f"contact.{side}:{end}" for side in "LR" for end in ("begin", "end")
        ]
    marks, length = dict(contacts(walk)), np.ptp(walk.frame_range)
    assert (marks["contact.R:begin"] - marks["contact.L:begin"]) % length == pytest.approx(length / 2, abs=1)


def test_samples_are_placed_by_speed_in_the_worlds_units(rig):
    nodes = {"walk": clip("Walk"), "back": clip("Walk", reverse=True, speed=0.5), "run": clip("Run")}
    nodes["plane"] = {"type": "blend_2d", "inputs": [{"pose": link(name)} for name in ("walk", "back")]}
    nodes["line"] = blend(0, {"run": 0, "walk": 1, "plane": 9})
    tree = attach(rig, nodes)
    rig.scale = 2, 2, 2
    bpy.context.view_layer.update()
    for name in ("line", "plane"):
        ops.place_samples(tree=tree.name, node=name)
    walk, run = 2 * SPEEDS["Walk"], 2 * SPEEDS["Run"]
    line, plane = (tree.nodes[name].settings.inputs for name in ("line", "plane"))
    assert [entry.position for entry in line] == pytest.approx([run, walk, 9], rel=0.01)
    assert [each for entry in plane for each in (entry.x, entry.y)] == pytest.approx(
        [0, walk, 0, -walk / 2], abs=0.05
    )


def test_a_loop_is_found_in_a_longer_take_and_its_seam_is_closed(rig):
    """The take is two and a half cycles of the walk, in which the head slowly turns."""
    walk, take = bpy.data.actions["Walk"], bpy.data.actions.new("Take")
    (start, end), slot = walk.frame_range, versions.ensure_slot(take, rig)
    frames, take.animgraph.frame_rate = np.arange(2.5 * (end - start)), walk.animgraph.frame_rate
    for each in versions.all_fcurves(walk):
        values = np.array([each.evaluate(start + frame % (end - start)) for frame in frames])
        values += frames * 0.002 * (each.data_path == 'pose.bones["head"].rotation_quaternion')
        write_curve(take, slot, each.data_path, each.array_index, frames, values)
    tree, before = attach(rig, {"take": clip("Take")}), keys(take)
    ops.make_loop(tree=tree.name, node="take")
    loop = tree.nodes["take"].settings.action
    assert loop.name == "Take Loop" and tuple(loop.frame_range) == (0, end - start) and keys(take) == before
    rig.animgraph.enabled, seams = False, []
    for action in (take, loop):
        play(rig, action)
        seams.append(difference(matrices(rig, 0), matrices(rig, end - start))[0])
    assert seams[0] > 3 and seams[1] < 0.01


@pytest.mark.slow
def test_a_loop_has_the_properties_and_shape_keys_of_its_clip(rig):
    walk, face = bpy.data.actions["Walk"], add_face(rig)
    start, end = walk.frame_range
    rig["grip"], rig["stance"] = 0.0, 0
    rising = {start: 0.2, (start + end) / 2: 0.9, end: 0.4}
    add_action("", rig, {'["grip"]': rising, '["stance"]': {start: 2, end: 2}}, action=walk)
    if versions.HAS_SLOTS:
        add_action("", face, {'key_blocks["Smile"].value': rising}, action=walk)
    made, loop = ClipAnalyser(rig).make_loop(walk, 0.5)
    attach(rig, {"loop": clip(made.name)})
    source, length = curve(walk, '["grip"]').evaluate, loop.last - loop.first
    for frame in (0, length // 2, length - 1):
        go(1 + frame * bpy.context.scene.render.fps / made.animgraph.frame_rate)
        gap = (source(loop.last) - source(loop.first)) * frame / length
        assert rig["grip"] == pytest.approx(source(loop.first + frame) - gap, abs=1e-4) and rig["stance"] == 2
        assert face.key_blocks["Smile"].value == pytest.approx(rig["grip"] * versions.HAS_SLOTS, abs=1e-4)


@pytest.mark.parametrize("operator", ["mark_contacts", "make_loop"])
def test_a_rig_without_feet_is_said_and_nothing_changes(operator):
    rig = add_rig(bones=("hip", "middle", "tip"))
    add_ramp("Ramp", rig)
    tree = attach(rig, {"ramp": clip("Ramp")})
    actions = len(bpy.data.actions)
    with pytest.raises(RuntimeError, match="No feet are found among the rig's bones"):
        getattr(ops, operator)(tree=tree.name, node="ramp")
    assert len(bpy.data.actions) == actions and not contacts(bpy.data.actions["Ramp"])


@pytest.mark.slow
def test_the_wrong_node_is_said(rig):
    tree = rig.animgraph.graph
    for operator, told in ((ops.mark_contacts, "Select Clip nodes"), (ops.place_samples, "Select a Blend")):
        with pytest.raises(RuntimeError, match=told):
            operator(tree=tree.name, node="States")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("path", "slow", "fast", "feet"),
    [
        ("gltf/Knight.glb", "Walking_A", "Running_B", 2),
        ("gltf/Fox.glb", "Walk", "Run", 4),
        ("blend/Female_Dress.blend", "Female_Walk", "Female_Run", 2),
    ],
)
def test_real_characters_run_faster_than_they_walk_and_both_go_ahead(path, slow, fast, feet):
    analyser = ClipAnalyser(open_rig(f"data/{path}"))
    walk, run = (
        analyser.gait(next(a for a in bpy.data.actions if a.name.startswith(n))) for n in (slow, fast)
    )
    assert len(walk.feet) == feet and walk.is_down.any(axis=0).all() and run.speed > 1.3 * walk.speed
    for gait in (walk, run):
        assert abs(math.atan2(*gait.velocity)) < 0.1


def test_a_captured_walk_gives_a_loop_of_one_stride_that_still_travels():
    analyser = ClipAnalyser(open_rig("data/bvh/cmu16/16_15_walk.bvh"))
    gait = analyser.gait(take := bpy.data.actions[0])
    assert not gait.is_in_place and gait.is_down.any(axis=1).all()
    looped = analyser.gait(analyser.make_loop(take, 0.5)[0])
    assert looped.speed == pytest.approx(gait.speed, rel=0.05)
    assert sorted(name for name, _ in looped.markers() if "begin" in name) == [
        "contact.L:begin",
        "contact.R:begin",
    ]
