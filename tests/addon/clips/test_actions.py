"""Reading actions. The oracle is a copy of the rig on which Blender plays the same action."""

import math
import random

import bpy
import pytest

from animgraph.animgraph_addon import versions
from animgraph.runtime.maths.rotations import EULER_ORDERS
from support.blender.scenes import (
    add_action,
    add_face,
    add_ramp,
    add_rig,
    attach,
    bone,
    curve,
    difference,
    go,
    location,
    matrices,
    messages,
    play,
)
from support.graphs import blend, clip, link

needs_slots = pytest.mark.skipif(not versions.HAS_SLOTS, reason="this Blender has no action slots")


def wild_action(rig, interpolation="BEZIER", frames=(1, 4, 5, 11, 13)):
    """Keys every channel of every rotation mode, so that the bone's mode must decide."""
    rng = random.Random(4)
    sizes = {
        "location": 3,
        "rotation_quaternion": 4,
        "rotation_euler": 3,
        "rotation_axis_angle": 4,
        "scale": 3,
    }
    channels = [(bone(b.name, name), i) for b in rig.pose.bones for name in sizes for i in range(sizes[name])]
    keys = {
        (path, i): {f: rng.uniform(0.6, 1.4) if "scale" in path else rng.uniform(-1, 2) for f in frames}
        for path, i in channels
    }
    return add_action("Wild", rig, keys, interpolation)


def assert_plays_as_in_blender(action, rig, last=13):
    reference = rig.copy()
    bpy.context.scene.collection.objects.link(reference)
    play(reference, action)
    attach(rig, {"clip": clip(action.name, play_mode="once_and_hold")})
    assert not messages(rig)
    for frame in [*range(1, last + 1), *(1 + step * 0.37 for step in range(int((last - 1) / 0.37)))]:
        angle, distance = difference(matrices(rig, frame), matrices(reference))
        assert (angle < 0.01 and distance < 3e-5) if frame % 1 == 0 else angle < 0.5, (frame, angle, distance)


@pytest.mark.parametrize("mode", ["QUATERNION", "AXIS_ANGLE", *EULER_ORDERS])
def test_every_rotation_mode(mode):
    rig = add_rig(modes=[mode, "QUATERNION", mode])
    assert_plays_as_in_blender(wild_action(rig), rig)


@pytest.mark.parametrize(
    "interpolation", ["CONSTANT", "LINEAR", "SINE", "EXPO", "CIRC", "BACK", "BOUNCE", "ELASTIC"]
)
def test_every_kind_of_interpolation(interpolation):
    rig = add_rig()
    assert_plays_as_in_blender(wild_action(rig, interpolation, frames=(1, 4.5, 13)), rig)


def test_free_handles():
    rig, rng = add_rig(), random.Random(1)
    action = wild_action(rig)
    for key in (key for fcurve in versions.all_fcurves(action) for key in fcurve.keyframe_points):
        key.handle_left_type = key.handle_right_type = "FREE"
        key.handle_left.x, key.handle_right.x = (
            key.co.x - rng.uniform(0.05, 3),
            key.co.x + rng.uniform(0.05, 3),
        )
    assert_plays_as_in_blender(action, rig)


@pytest.mark.parametrize("extra", ["CYCLES", "NOISE", "STEPPED", "extrapolation", "mute"])
def test_modifiers_extrapolation_and_muted_curves_within_a_manual_range(extra):
    rig = add_rig(modes=["XYZ"] * 3)
    action = wild_action(rig, "LINEAR")
    action.use_frame_range, action.frame_start, action.frame_end = True, 1, 30
    for fcurve in list(versions.all_fcurves(action))[7:10]:
        if extra.isupper():
            fcurve.modifiers.new(extra)
        else:
            setattr(fcurve, extra, "LINEAR" if extra == "extrapolation" else True)
    assert_plays_as_in_blender(action, rig, last=30)


def test_keys_in_another_mode_than_the_bones_still_turn_it():
    rig = add_rig(modes=["ZXY", "QUATERNION"])
    turned = {
        (bone("hip", "rotation_quaternion"), 3): {0: 1},
        (bone("knee", "rotation_euler"), 0): {0: math.pi},
    }
    attach(rig, {"clip": clip(add_action("A", rig, turned).name)})
    assert list(rig.pose.bones["hip"].rotation_euler) == pytest.approx([0, 0, math.pi / 2])
    assert list(rig.pose.bones["knee"].rotation_quaternion) == pytest.approx([0, 1, 0, 0], abs=1e-6)
    assert "XYZ order" in messages(rig)[0]


def test_a_range_that_starts_and_ends_between_frames():
    rig = add_rig()
    attach(rig, {"clip": clip(add_action("A", rig, {bone("hip"): {0.8: 0.8, 3.3: 3.3}}).name)})
    assert [location(rig, frame) for frame in (1, 3, 4)] == pytest.approx([0.8, 2.8, 1.3])


def test_a_single_key_is_a_still_pose_and_an_empty_action_says_so():
    rig = add_rig()
    tree = attach(rig, {"clip": clip(add_action("A", rig, {bone("hip"): {7: 2}}).name)})
    assert location(rig, 50) == pytest.approx(2)
    tree.nodes["clip"].settings.action = bpy.data.actions.new("Empty")
    assert location(rig) == pytest.approx(0)
    assert messages(rig) == ["Node 'clip': Action 'Empty' keys nothing that this rig has"]


@pytest.mark.parametrize(("unkeyed", "expected"), [("REST", 0), ("POSE", 3)])
def test_what_a_clip_does_not_key(unkeyed, expected):
    rig = add_rig()
    rig.pose.bones["hip"].location = rig.pose.bones["foot"].location = (3, 3, 3)
    rig.animgraph.unkeyed = unkeyed
    attach(rig, {"clip": clip(add_ramp("A", rig).name)})
    found = location(rig, 6), location(rig, axis=1), location(rig, name="foot")
    assert found == pytest.approx((5, expected, expected), abs=1e-5)


def test_curves_for_missing_bones_and_properties_are_passed_over():
    rig = add_rig(bones=("hip", 'a "b" \\ ö'))
    keys = {0: 0, 10: 10}
    paths = (bone('a "b" \\ ö'), bone("gone"), 'pose.bones["hip"]["gone"]', (bone("hip"), 7), "pose.bones[")
    attach(rig, {"clip": clip(add_action("A", rig, dict.fromkeys(paths, keys)).name)})
    assert location(rig, 4, 'a "b" \\ ö') == pytest.approx(3)
    assert messages(rig) == ["Node 'clip': Action 'A' also keys bones that this rig lacks: 'gone'"]


def test_a_placed_character_stays_where_it_was_put():
    rig = add_rig()
    action = add_action("Take", rig, {"location": {0: 0, 10: 0}, bone("hip"): {0: 0, 10: 10}})
    play(rig, action)
    attach(rig, {"clip": clip("Take")})
    rig.location.x = 5
    assert (location(rig, 4), rig.matrix_world.translation.x) == pytest.approx((3, 5))


def test_a_clip_keeps_its_own_frame_rate():
    rig, render = add_rig(), bpy.context.scene.render
    action = add_ramp("A", rig)
    attach(rig, {"clip": clip("A")})
    assert location(rig, 13) == pytest.approx(12)
    action.animgraph.frame_rate = 60
    assert location(rig) == pytest.approx(30)
    render.fps, render.fps_base = 30, 1.001
    assert location(rig) == pytest.approx(24.024)


def test_a_key_that_is_nan_is_named_and_never_reaches_the_rig():
    rig = add_rig()
    attach(rig, {"clip": clip(add_action("A", rig, {bone("hip"): {0: 0, 10: math.nan}}).name)})
    assert location(rig, 4) == 0
    assert messages(rig) == [
        "Node 'clip': Action 'A' has a NaN or infinite key in pose.bones[\"hip\"].location[0]"
    ]


def test_custom_properties_blend_switch_or_keep_the_rigs_value():
    rig = add_rig()
    hip = rig.pose.bones["hip"]
    hip["ik"], hip["mode"], hip["on"], rig["tint"], rig["other"] = 0.5, 0, False, [0.0, 0.0], 7.0
    track = hip.constraints.new("DAMPED_TRACK")
    own = 'pose.bones["hip"]'
    add_action("A", rig, {f'{own}["mode"]': {0: 1}, f'{own}["on"]': {0: 0}, ('["tint"]', 1): {0: 2}})
    keys = {f'{own}["ik"]': 1, f'{own}["mode"]': 4, f'{own}["on"]': 1, ('["tint"]', 1): 6, '["mix"]': 9}
    keys[track.path_from_id("influence")] = 0
    add_action("B", rig, {path: {0: value} for path, value in keys.items()})
    attach(
        rig, {"a": clip("A"), "b": clip("B"), "m": blend(link("mix"), {"a": 0, "b": 1})}, {"mix": "number"}
    )
    expected = {0.25: (0.625, 1, False, 3, 0.75), 0.75: (0.875, 4, True, 5, 0.25), 0.0: (0.5, 1, False, 2, 1)}
    for rig["mix"], values in expected.items():
        go(1)
        assert (hip["ik"], hip["mode"], hip["on"], rig["tint"][1], track.influence) == values
        assert (type(hip["mode"]), type(hip["on"]), rig["other"]) == (int, bool, 7)
    assert rig["mix"] == 0
    hip["ik"] = 0.1
    go(2)
    assert hip["ik"] == 0.1


def test_an_integer_property_is_held_between_keys_as_in_blender():
    rig = add_rig()
    rig["mode"] = 0
    action = add_action("A", rig, {'["mode"]': {0: 0, 10: 5, 20: 5}})
    curve(action, '["mode"]').update_autoflags(rig)
    attach(rig, {"clip": clip("A")})
    for frame in range(12):
        go(frame + 1)
        assert rig["mode"] == curve(action, '["mode"]').evaluate(frame)


def test_shape_keys_of_the_rigs_meshes():
    rig = add_rig()
    face, stranger = add_face(rig), add_face(None, "Stranger")
    face.key_blocks["Blink"].value = 0.3
    attach(rig, {"clip": clip(add_action("A", face, {'key_blocks["Smile"].value': {0: 0, 10: 1}}).name)})
    go(6)
    assert [block.value for block in face.key_blocks[1:]] == pytest.approx([0.5, 0.3])
    assert stranger.key_blocks["Smile"].value == 0


@needs_slots
def test_each_mesh_plays_its_own_slot_beside_the_bones():
    rig = add_rig()
    faces = [add_face(rig, name) for name in ("Face", "Brows", "Teeth")]
    action = add_ramp("A", rig)
    for face, value in zip(faces, (0.25, 0.75), strict=False):
        add_action("", face, {'key_blocks["Smile"].value': {0: value}}, action=action)
    attach(rig, {"clip": clip("A")})
    assert location(rig, 4) == pytest.approx(3)
    assert [face.key_blocks["Smile"].value for face in faces] == [0.25, 0.75, 0]


@needs_slots
def test_two_rigs_each_play_their_slot_and_a_third_is_told_of_the_doubt():
    rigs = [add_rig(name) for name in ("One", "Two", "Three")]
    action = add_action("Duet", rigs[0], {bone("hip"): {0: 1, 9: 1}})
    add_action("", rigs[1], {bone("hip"): {0: 2, 9: 2}}, action=action)
    tree = attach(rigs[0], {"clip": clip("Duet")})
    rigs[1].animgraph.graph = rigs[2].animgraph.graph = tree
    assert [location(rig) for rig in rigs] == pytest.approx([1, 2, 1])
    assert [len(messages(rig)) for rig in rigs] == [0, 0, 1]
