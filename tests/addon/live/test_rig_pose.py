"""The rig's own keys, inside the graph."""

import bpy
import pytest

import animgraph
from support.blender.scenes import (
    add_action,
    add_ramp,
    add_rig,
    attach,
    bone,
    curve,
    go,
    keys,
    location,
    messages,
    play,
    reopen,
)
from support.graphs import clip, link


def add_layered(mode="add", pin="additive", rig=None):
    """The clip puts the hip at the graph's time, and the rig's own keys lie on it."""
    rig = rig or add_rig()
    add_ramp("Ramp", rig, 1000)
    layer = {"type": mode, "base": link("ramp"), pin: link("own")}
    attach(rig, {"ramp": clip("Ramp"), "own": {"type": "rig_pose"}, "layer": layer})
    return rig


def key(rig, values, name="hip"):
    for frame, value in values.items():
        rig.pose.bones[name].location.x = value
        rig.pose.bones[name].keyframe_insert("location", index=0, frame=frame)
    keyed = curve(rig.animation_data.action, bone(name))
    for point in keyed.keyframe_points:
        point.interpolation = "LINEAR"
    return keyed


def test_hand_keys_add_to_the_graph_on_any_frame_and_in_the_bake():
    rig = add_layered()
    assert location(rig, 11) == pytest.approx(10)
    key(rig, {1: 100, 11: 200}).extrapolation = "LINEAR"
    frames = (11, 1, 6.5, 300, 128)
    expected = pytest.approx([100 + 11 * (frame - 1) for frame in frames])
    assert [location(rig, frame) for frame in frames] == expected
    assert not messages(rig)
    own = keys(rig.animation_data.action)
    animgraph.bake(rig, 1, 300)
    assert [location(rig, frame) for frame in frames] == expected
    rig.animgraph.enabled = True
    assert keys(rig.animation_data.action) == own
    assert [location(rig, frame) for frame in frames] == expected


def test_over_leaves_the_bones_without_keys_to_the_graph():
    rig = add_layered("over", "over")
    key(rig, {1: 7}, "knee")
    assert (location(rig, 11), location(rig, 11, "knee")) == pytest.approx((10, 7), abs=1e-5)


def test_hand_keys_can_lie_under_the_graph():
    rig = add_rig()
    add_ramp("Ramp", rig)
    layer = {"type": "over", "base": link("own"), "over": link("ramp"), "weight": 0.25}
    attach(rig, {"ramp": clip("Ramp"), "own": {"type": "rig_pose"}, "layer": layer})
    key(rig, {1: 100})
    assert location(rig, 21) == pytest.approx(80)


def test_the_result_survives_edits_while_paused_and_reopening(tmp_path):
    rig = add_layered()
    keyed = key(rig, {1: 100})
    go(11)
    keyed.keyframe_points[0].co.y = 50
    assert location(rig) == pytest.approx(60)
    for mode in ("EDIT", "POSE", "OBJECT"):
        bpy.ops.object.mode_set(mode=mode)
    assert location(rig) == pytest.approx(60)
    reopen(tmp_path)
    assert location(bpy.data.objects["Rig"]) == pytest.approx(60)


def test_a_keyed_bone_can_still_be_posed_by_hand():
    rig = add_layered()
    key(rig, {1: 100})
    go(11)
    rig.pose.bones["hip"].location.x = 3
    assert location(rig) == pytest.approx(3)


def test_the_action_that_was_left_on_the_rig_plays_only_if_it_is_adopted():
    rig = add_rig()
    leftover = add_action("Take 1", rig, {bone("hip"): {1: 500}})
    play(rig, leftover)
    before = keys(leftover)
    add_layered(rig=rig)
    assert location(rig, 11) == pytest.approx(10)
    bpy.ops.animgraph.adopt_keys()
    assert location(rig, 11) == pytest.approx(510)
    assert keys(leftover) == before and rig.animation_data.action != leftover


def test_muting_the_layer_shows_the_graph_without_the_hand_keys():
    rig = add_layered()
    key(rig, {1: 100})
    rig.animgraph.graph.nodes["layer"].mute = True
    assert location(rig, 11) == pytest.approx(10) and not messages(rig)


def test_the_bare_keys_are_back_at_once_when_the_rig_pose_node_has_gone():
    key(rig := add_layered(), {1: 100, 11: 200})
    assert location(rig, 6) == pytest.approx(155)
    nodes = rig.animgraph.graph.nodes
    nodes.remove(nodes["own"])
    bpy.context.view_layer.update()
    assert location(rig) == pytest.approx(150)
