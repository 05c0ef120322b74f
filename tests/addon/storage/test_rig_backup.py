"""Switching a graph on sets the rig's animation aside, and switching it off restores it all."""

import bpy
import pytest

import animgraph
from animgraph.animgraph_addon import versions
from animgraph.animgraph_addon.storage.armature import read_pose
from support.blender.scenes import (
    add_action,
    add_face,
    add_ramp,
    add_rig,
    add_runner,
    attach,
    bone,
    curve,
    go,
    keys,
    location,
    matrices,
    messages,
    play,
    reopen,
)
from support.graphs import clip

SMILE = 'key_blocks["Smile"].value'


def add_track(owner, action, **settings):
    track = owner.animation_data_create().nla_tracks.new()
    track.strips.new(action.name, 1, action)
    for name, value in settings.items():
        setattr(track, name, value)
    return track


def imported_rig():
    """As an importer and an animator might leave it."""
    rig = add_rig(modes=["QUATERNION", "XYZ", "AXIS_ANGLE"])
    play(rig, add_action("Active", rig, {(bone("hip"), 1): {0: 5}}))
    rig.animation_data.action_influence = 0.75
    add_track(rig, add_action("Stashed", rig, {(bone("hip"), 2): {0: 1, 9: 1}}), mute=True)
    add_track(rig, add_action("Layer", rig, {(bone("knee"), 0): {0: 2, 9: 2}}))
    add_track(rig, add_action("Path", rig, {"location": {0: 3, 9: 3}}))
    rig.pose.bones["foot"].rotation_axis_angle = (1, 1, 0, 0)
    rig["ik"] = 0.25
    add_action("Walk", rig, {bone("hip"): {0: 0, 100: 100}, '["ik"]': {0: 1}})
    go(1)
    return rig


def state(rig):
    go(1)
    animation = rig.animation_data
    tracks = [(track.name, track.mute, track.is_solo) for track in animation.nla_tracks]
    action = animation.action.name, versions.slot_of(animation), animation.action_influence
    return action, tracks, read_pose(rig), rig["ik"]


def switch_off(rig):
    rig.animgraph.enabled = False


def clear_graph(rig):
    rig.animgraph.graph = None


def delete_graph(rig):
    bpy.data.node_groups.remove(rig.animgraph.graph)


@pytest.mark.parametrize("end", [switch_off, clear_graph, delete_graph])
@pytest.mark.parametrize("is_reopened", [False, True])
def test_the_rig_comes_back_as_it_was(tmp_path, end, is_reopened):
    rig = imported_rig()
    before = state(rig)
    attach(rig, {"clip": clip("Walk")})
    assert [location(rig, 11, axis=axis) for axis in range(3)] == pytest.approx([10, 0, 0], abs=1e-5)
    assert (location(rig, name="knee"), rig["ik"], rig.location.x) == pytest.approx((0, 1, 3), abs=1e-5)
    if is_reopened:
        reopen(tmp_path)
    end(bpy.data.objects["Rig"])
    assert state(bpy.data.objects["Rig"]) == before


def test_a_solo_track_comes_back_though_it_and_a_bone_were_renamed():
    rig = imported_rig()
    track = rig.animation_data.nla_tracks[1]
    track.is_solo = True
    attach(rig, {"clip": clip("Walk")})
    assert location(rig, 5, "knee") == pytest.approx(0, abs=1e-5)
    track.name, rig.data.bones["foot"].name = "Renamed", "paw"
    switch_off(rig)
    assert (track.is_solo, track.mute) == (True, False)
    assert rig.pose.bones["paw"].rotation_axis_angle[0] == 1


@pytest.mark.parametrize("mode", ["QUATERNION", "ZXY", "AXIS_ANGLE"])
@pytest.mark.parametrize("unkeyed", ["REST", "POSE"])
def test_the_stored_pose_outlasts_a_change_of_rotation_mode(mode, unkeyed):
    rig = add_rig(modes=["QUATERNION", "QUATERNION", "XYZ"])
    _, knee, foot = rig.pose.bones
    knee.rotation_quaternion, foot.rotation_euler = (0.8, 0.6, 0, 0), (0.3, 0.5, 0.7)
    before, rig.animgraph.unkeyed = matrices(rig, 1), unkeyed
    attach(rig, {"clip": clip(add_ramp("Ramp", rig).name)})
    live = matrices(rig, 5)
    knee.rotation_mode = foot.rotation_mode = mode
    assert matrices(rig, 5) == pytest.approx(live, abs=1e-5)
    switch_off(rig)
    assert matrices(rig, 1) == pytest.approx(before, abs=1e-5) and foot.rotation_mode == mode


def test_parameter_keys_go_in_an_action_of_their_own_and_return_with_the_graph(tmp_path):
    rig = imported_rig()
    sources = {action.name: keys(action) for action in bpy.data.actions}
    attach(rig, {"clip": clip("Walk")}, {"speed": "number"})
    rig["speed"] = 4.0
    rig.keyframe_insert('["speed"]', frame=200)
    switch_off(rig)
    reopen(tmp_path)
    rig = bpy.data.objects["Rig"]
    rig.animgraph.enabled = True
    assert curve(rig.animation_data.action, '["speed"]').evaluate(200) == 4
    assert {name: keys(bpy.data.actions[name]) for name in sources} == sources


def test_keys_made_before_the_graph_was_switched_on_come_along():
    rig = imported_rig()
    for frame, rig["speed"] in ((1, 0.0), (9, 4.0)):
        rig.keyframe_insert('["speed"]', frame=frame)
    original = curve(rig.animation_data.action, '["speed"]')
    original.modifiers.new("CYCLES").mode_after = "MIRROR"
    attach(rig, {"clip": clip("Walk")}, {"speed": "number"})
    copy = curve(rig.animation_data.action, '["speed"]')
    assert copy != original
    assert [copy.evaluate(frame) for frame in range(20)] == [original.evaluate(frame) for frame in range(20)]


def test_an_action_that_only_moves_the_object_stays_and_takes_the_parameter_keys_over():
    rig = add_runner()
    animgraph.set_parameter(rig, "speed", 2, frame=1)
    switch_off(rig)
    assert rig.animation_data.action is None
    path = add_action("Path", rig, {"location": {1: 0, 11: 5}})
    play(rig, path)
    rig["speed"], rig.animgraph.enabled = 0.0, True
    assert (location(rig, 11), rig.location.x) == pytest.approx((20, 5))
    switch_off(rig)
    assert rig.animation_data.action == path


def test_a_source_clip_can_be_put_on_the_rig_to_edit_it():
    rig = add_runner()
    animgraph.set_parameter(rig, "speed", 2, frame=1)
    source = bpy.data.actions["Ramp"]
    before = keys(source)
    play(rig, source)
    assert location(rig, 11) == pytest.approx(11)
    assert messages(rig) == ["The graph is paused while 'Ramp' is the rig's active action"]
    bpy.ops.animgraph.set_aside()
    assert location(rig, 11) == pytest.approx(20)
    play(rig, source)
    animgraph.set_parameter(rig, "speed", 3, frame=1)
    assert location(rig, 11) == pytest.approx(30)
    assert keys(source) == before and not messages(rig)


def test_a_hand_key_wins_on_its_channel_also_while_paused_and_is_pointed_out():
    rig = add_runner()
    rig.pose.bones["knee"].location.x = 3
    rig.pose.bones["knee"].keyframe_insert("location", index=0)
    go(11)
    animgraph.set_parameter(rig, "speed", 2)
    assert (location(rig), location(rig, name="knee")) == pytest.approx((20, 3), abs=1e-4)
    assert messages(rig) == [
        "The rig's own keys override the graph on 'knee'; a Rig Pose node can mix them in"
    ]


def test_the_importers_shape_key_action_is_set_aside_and_the_users_own_plays_on():
    rig = add_rig()
    face, eyes = add_face(rig), add_face(rig, "Eyes", ["Wink"])
    play(face, leftover := add_action("Leftover", face, {SMILE: {0: 1}}))
    play(eyes, wink := add_action("Wink", eyes, {'key_blocks["Wink"].value': {0: 0.25}}))
    attach(rig, {"clip": clip(add_action("Smile", face, {SMILE: {0: 0.5}}).name)})
    go(2)
    assert (face.key_blocks["Smile"].value, eyes.key_blocks["Wink"].value) == (0.5, 0.25)
    bpy.data.objects.remove(rig)
    go(3)
    assert (face.animation_data.action, eyes.animation_data.action) == (leftover, wink)


def test_a_curve_gets_its_value_back_when_its_clip_leaves_the_graph():
    rig = add_rig()
    face = add_face(rig)
    face.key_blocks["Smile"].value = 0.125
    tree = attach(rig, {"clip": clip(add_action("Smile", face, {SMILE: {0: 0.5}}).name)})
    tree.nodes["clip"].settings.action = add_ramp("Ramp", rig)
    go(2)
    assert face.key_blocks["Smile"].value == 0.125


def test_a_mesh_that_joins_the_rig_later_is_driven():
    rig, face = add_rig(), add_face(None)
    attach(rig, {"clip": clip(add_action("Smile", face, {SMILE: {0: 0.5}}).name)})
    go(1)
    bpy.data.objects["Face"].modifiers.new("Armature", "ARMATURE").object = rig
    go(2)
    assert face.key_blocks["Smile"].value == 0.5


@pytest.mark.parametrize("is_toggled", [False, True])
def test_a_clip_that_the_graph_does_not_play_takes_no_parameter_keys_either(is_toggled):
    rig = add_runner()
    animgraph.set_parameter(rig, "speed", 2, frame=1)
    play(rig, other := add_ramp("Other", rig, axis=1))
    before = keys(other)
    if is_toggled:
        rig.animgraph.enabled = False
        rig.animgraph.enabled = True
    animgraph.set_parameter(rig, "speed", 2, frame=200)
    assert keys(other) == before and location(rig, 11) == pytest.approx(20)
    assert len(curve(rig.animation_data.action, '["speed"]').keyframe_points) == 2


@pytest.mark.parametrize("is_live", [True, False])
def test_a_copy_of_a_rig_has_parameter_keys_of_its_own(is_live):
    rig = add_runner()
    animgraph.set_parameter(rig, "speed", 2, frame=1)
    rig.animgraph.enabled = is_live
    copy = rig.copy()
    bpy.context.scene.collection.objects.link(copy)
    copy.animgraph.enabled = True
    assert location(copy, 11) == pytest.approx(20)
    animgraph.set_parameter(copy, "speed", 3, frame=1)
    rig.animgraph.enabled = True
    assert (location(rig, 11), location(copy)) == pytest.approx((20, 30))


def test_parameter_keys_that_were_pushed_down_do_not_play_twice():
    rig = add_runner()
    animgraph.set_parameter(rig, "speed", 2, frame=1)
    add_track(rig, pushed := rig.animation_data.action)
    rig.animation_data.action = None
    switch_off(rig)
    rig.animgraph.enabled = True
    assert rig.animation_data.action not in (pushed, None)


@pytest.mark.parametrize("bakes", [1, 2])
def test_clearing_the_bake_restores_the_rig(tmp_path, bakes):
    rig = imported_rig()
    before = state(rig)
    attach(rig, {"clip": clip("Walk")})
    for _ in range(bakes):
        animgraph.bake(rig, 1, 9)
        go(5)
    reopen(tmp_path)
    bpy.ops.animgraph.clear_bake()
    assert state(bpy.data.objects["Rig"]) == before and "Rig Baked" not in bpy.data.actions


def test_a_copy_that_is_in_no_scene_is_keyed_apart_too():
    rig = add_runner()
    animgraph.set_parameter(rig, "speed", 2, frame=1)
    animgraph.set_parameter(copy := rig.copy(), "speed", 3, frame=1)
    assert [animgraph.get_parameter(each, "speed", 1) for each in (rig, copy)] == [2, 3]
