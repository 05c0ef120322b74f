import math

import bpy
import numpy as np
import pytest

import animgraph
from animgraph.animgraph_addon import bake, versions
from animgraph.runtime.maths.rotations import EULER_ORDERS
from support.blender.scenes import (
    add_action,
    add_face,
    add_mixer,
    add_ramp,
    add_rig,
    add_runner,
    attach,
    bone,
    curve,
    difference,
    go,
    keys,
    location,
    matrices,
    play,
    reopen,
)
from support.graphs import clip


@pytest.fixture(autouse=True)
def short_scene(empty_file):
    bpy.context.scene.frame_end = 30


@pytest.mark.parametrize("mode", ["QUATERNION", "AXIS_ANGLE", *EULER_ORDERS])
def test_two_whole_turns_bake_to_linear_keys_in_the_bones_mode_with_no_flip(mode):
    rig = add_rig(modes=[mode] * 3)
    spins = {}
    for axis, name in enumerate(("hip", "knee", "foot")):
        spins[bone(name, "rotation_axis_angle"), 0] = {0: 0, 24: 2 * math.pi}
        spins |= {(bone(name, "rotation_axis_angle"), 1 + i): {0: float(i == axis)} for i in range(3)}
    attach(rig, {"clip": clip(add_action("Turn", rig, spins).name)})
    frames = np.arange(1, 49.5, 0.5).tolist()
    live = [matrices(rig, frame) for frame in frames]
    assert bpy.ops.animgraph.bake(frame_end=49) == {"FINISHED"}
    curves = list(versions.all_fcurves(rig.animation_data.action))
    rotation = "rotation_euler" if mode in EULER_ORDERS else f"rotation_{mode.lower()}"
    assert {c.data_path.rpartition(".")[2] for c in curves} == {"location", rotation, "scale"}
    assert {key.interpolation for c in curves for key in c.keyframe_points} == {"LINEAR"}
    assert difference(np.array([matrices(rig, frame) for frame in frames]), np.array(live))[0] < 0.01


def test_back_to_the_live_graph_and_bake_again():
    rig = add_runner()
    source = keys(bpy.data.actions["Ramp"])
    animgraph.set_parameter(rig, "speed", 2, frame=1)
    bpy.ops.animgraph.bake()
    assert not rig.animgraph.enabled and location(rig, 11) == pytest.approx(20)
    rig.animgraph.enabled = True
    assert len(curve(rig.animation_data.action, '["speed"]').keyframe_points) == 1
    rig.animgraph.graph.nodes["ramp"].settings.action = add_ramp("Steep", rig, rate=2)
    assert location(rig) == pytest.approx(40)
    for _ in range(2):
        bpy.ops.animgraph.bake()
    assert location(rig, 21) == pytest.approx(80)
    assert sorted(bpy.data.actions.keys()) == ["Ramp", "Rig Baked", "Rig Parameters", "Steep"]
    assert keys(bpy.data.actions["Ramp"]) == source


def test_a_bake_that_was_renamed_and_the_action_that_it_displaced_are_kept(tmp_path):
    rig = add_rig()
    play(rig, add_ramp("Displaced", rig))
    attach(rig, {"clip": clip(add_ramp("Ramp", rig).name)})
    animgraph.bake(rig)[0].name = "Take 1"
    animgraph.bake(rig)
    reopen(tmp_path)
    assert {"Displaced", "Take 1", "Rig Baked"} < set(bpy.data.actions.keys())


def test_a_bake_that_another_rig_plays_is_not_replaced():
    rig, other = add_runner(), add_rig("Other")
    play(other, animgraph.bake(rig)[0])
    rig["speed"] = 2.0
    bpy.data.actions.remove(bpy.data.actions["Rig Parameters"])
    animgraph.bake(rig)
    assert (location(rig, 11), location(other)) == pytest.approx((20, 10))


def test_all_selected_rigs_are_baked_though_their_bones_are_hidden():
    rigs = [add_mixer("A"), add_mixer("B"), add_mixer("C")]
    rigs[1]["mix"] = 0.5
    rigs[2].select_set(False)
    for hidden in rigs[1].data.bones:
        hidden.hide = True
    bpy.ops.animgraph.bake()
    assert [rig.animgraph.enabled for rig in rigs] == [False, False, True]
    assert [location(rig, 5) for rig in rigs[:2]] == pytest.approx([0, 5])


def test_a_part_of_the_timeline_has_the_state_of_playing_up_to_it():
    rig = add_runner()
    (action,) = animgraph.bake(rig, 101, 103)
    assert [tuple(key.co) for key in curve(action, bone("hip")).keyframe_points] == [
        (101, 100),
        (102, 101),
        (103, 102),
    ]


def test_curves_and_the_users_own_keys_play_on_and_come_back_after_the_bake():
    rig = add_rig()
    face, rig["mode"] = add_face(rig), 0
    play(face, blink := add_action("Blink", face, {'key_blocks["Blink"].value': {1: 0, 11: 1}}))
    play(rig, add_action("Path", rig, {"location": {1: 0, 11: 20}}))
    add_action("Smile", face, {'key_blocks["Smile"].value': {0: 0, 20: 1}})
    add_action("Modes", rig, {'["mode"]': {0: 1, 4: 3, 20: 3}}, "CONSTANT")
    tree = attach(rig, {"clip": clip("Smile")})
    for name, smile, mode in (("Smile", 0.25, 0), ("Modes", 0, 3)):
        tree.nodes["clip"].settings.action = bpy.data.actions[name]
        animgraph.bake(rig)
        go(6)
        found = face.key_blocks["Smile"].value, face.key_blocks["Blink"].value, rig.location.x, rig["mode"]
        assert found == pytest.approx((smile, 0.5, 10, mode))
        rig.animgraph.enabled = True
        assert face.animation_data.action == blink
    go(4.5)
    assert rig["mode"] == 1


def test_events_are_listed_and_baked_as_markers():
    rig = add_rig()
    add_ramp("Step", rig, 10).pose_markers.new("Foot").frame = 4
    attach(rig, {"clip": clip("Step")})
    assert [(event.name, event.frame) for event in animgraph.events(rig, 1, 20)] == [
        ("Foot", 5),
        ("Foot", 15),
    ]
    assert [marker.frame for marker in animgraph.bake(rig)[0].pose_markers] == [5, 15, 25]


def test_a_broken_graph_is_refused_and_no_rig_is_touched():
    good, broken = add_mixer("Good"), add_rig("Broken")
    attach(broken, {"clip": clip("Gone")})
    before = set(bpy.data.actions)
    with pytest.raises(RuntimeError, match=r"Cannot bake 'Broken'. Node 'clip': Action 'Gone' is missing"):
        bpy.ops.animgraph.bake()
    assert good.animgraph.enabled and set(bpy.data.actions) == before


@pytest.mark.parametrize(("first", "last", "message"), [(5, 4, "is before the first"), (0, 10**7, "at most")])
def test_a_senseless_range_is_refused(first, last, message):
    with pytest.raises(animgraph.AnimGraphError, match=message):
        animgraph.bake(add_runner(), first, last)


def test_progress_rises_and_stopping_at_any_point_leaves_the_earlier_bake(tmp_path):
    rig = add_runner()
    fractions = list(bake.bake([rig], 1, 200))
    assert len(fractions) > 3 and fractions == sorted(fractions) and 0 <= fractions[0] < fractions[-1] <= 1
    names = bpy.data.actions.keys()
    for last in fractions:
        work = bake.bake([rig], 1, 200)
        next(fraction for fraction in work if fraction == last)
        work.close()
        assert bpy.data.actions.keys() == names and rig.animation_data.action.name == "Rig Baked"
    reopen(tmp_path)
    bpy.data.objects["Rig"].animgraph.enabled = True
    assert location(bpy.data.objects["Rig"], 301) == pytest.approx(300)


def test_the_objects_path_is_baked_whole_and_changes_to_it_outlast_the_next_bake():
    rig = add_runner()
    for frame, rig.location.x in ((1, 0), (100, 10)):
        rig.keyframe_insert("location", index=0, frame=frame)
    (baked,) = animgraph.bake(rig, 1, 20)
    go(100)
    assert rig.location.x == 10
    curve(baked, "location").keyframe_points[1].co.y = 12
    rig.location.y = 7
    rig.keyframe_insert("location", index=1)
    animgraph.bake(rig, 1, 20)
    rig.location.y = 0
    go(100)
    assert rig.location[:2] == (12, 7)


def test_an_action_that_is_added_onto_the_nla_is_baked_as_it_plays():
    rig = add_runner()
    path = add_action("Path", rig, {"location": {1: 0, 11: 10}})
    rig.animation_data.nla_tracks.new().strips.new("Path", 1, path)
    rig.location.x = 1
    rig.keyframe_insert("location", index=0)
    rig.animation_data.action_blend_type = "ADD"
    go(11)
    live = rig.location.x
    for _ in range(2):
        animgraph.bake(rig, 1, 20)
        go(11)
        assert rig.location.x == pytest.approx(live)


def test_a_script_gets_a_clear_error_for_what_is_no_frame():
    rig = add_runner()
    assert tuple(animgraph.bake(rig, 2.0, np.int64(5))[0].frame_range) == (2, 5)
    rig.animgraph.enabled = True
    for call in (
        lambda: animgraph.bake(rig, 1, 2.5),
        lambda: animgraph.events(rig, "1", 2),
        lambda: animgraph.set_parameter(rig, "speed", 1, math.nan),
        lambda: animgraph.read_skeleton(None),
    ):
        with pytest.raises(animgraph.AnimGraphError):
            call()
