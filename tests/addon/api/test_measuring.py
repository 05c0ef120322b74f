"""The functions that give scripts a clip's measures."""

import math

import bpy
import numpy as np
import pytest

import animgraph
from support.blender.courses import add_biped, move
from support.blender.scenes import add_rig, keys, open_rig, world_matrices

TIME = np.linspace(0, 1, 25)


@pytest.mark.parametrize(("start", "turn"), [(0, 0), (0.7, 0), (0, 1.5), (-0.4, -2), (2.5, 2), (0, 7)])
def test_facing_is_the_mean_yaw_of_the_hips_and_turn_its_change_however_they_lean(start, turn):
    rig = add_biped()
    rig.rotation_euler.z = 1
    measures = animgraph.measure_clip(rig, move(rig, {}, {"hips": (0.3 * TIME, 0, start + turn * TIME)}))
    assert (measures.facing, measures.turn) == pytest.approx((start + turn / 2, turn), abs=1e-5)


def test_velocity_is_to_the_right_and_ahead_in_the_worlds_units():
    rig = add_biped()
    rig.scale = 2, 2, 2
    bpy.context.view_layer.update()
    measures = animgraph.measure_clip(rig, move(rig, {"hips": (-3 * TIME, -4 * TIME, 0)}).name)
    assert (*measures.velocity, measures.speed) == pytest.approx((6, 8, 10)) and not measures.is_in_place
    assert measures.feet == {"L": ("foot.L", "toe.L"), "R": ("foot.R", "toe.R")}


def test_contacts_are_given_in_frames_and_marked_only_when_asked():
    rig = add_biped()
    action = move(rig, {"foot.L": (0, 0, np.interp(TIME * 24 + 1, [9, 10, 16, 17], [0, 0.3, 0.3, 0]))})
    measures, before = animgraph.measure_clip(rig, action), keys(action)
    assert np.round(measures.contacts["L"]).tolist() == [[1, 9], [17, 25]] and not action.pose_markers
    assert animgraph.mark_contacts(rig, action) == measures and keys(action) == before
    assert [action.pose_markers[f"contact.L:{end}"].frame for end in ("end", "begin")] == [9, 17]


def test_a_loop_is_one_period_of_a_wave():
    rig = add_biped()
    take = move(rig, {"head": (0.1 * np.sin(np.arange(25) * math.tau / 16), 0, 0)})
    loop = animgraph.make_loop(rig, take, shortest=0.4)
    assert loop.last - loop.first == 16 and loop.gap < 1e-5 and tuple(loop.action.frame_range) == (0, 16)


def test_bad_input_is_said():
    rig = add_biped()
    action = move(rig, {"hips": (TIME, 0, 0)})
    for call, told in (
        (lambda: animgraph.measure_clip(rig, "Nothing"), "Action 'Nothing' is missing"),
        (lambda: animgraph.mark_contacts(None, action), "is not an armature"),
        (lambda: animgraph.make_loop(rig, action, "long"), "The shortest length"),
        (lambda: animgraph.measure_clip(add_rig("Chain", ("hips", "tip")), action), "No feet are found"),
    ):
        with pytest.raises(animgraph.AnimGraphError, match=told):
            call()


@pytest.mark.parametrize(
    ("name", "degrees"),
    [
        ("11_walk_veer_left", 40),
        ("13_walk_veer_right", -50),
        ("15_walk", 0),
        ("17_walk_90_left_turn", 90),
        ("19_walk_90_right_turn", -90),
        ("41_jog_90_left_turn", 90),
        ("43_jog_90_right_turn", -90),
        ("55_run", 0),
    ],
)
def test_captures_turn_as_their_names_say_and_face_square_to_their_hip_joints(name, degrees):
    rig = open_rig(f"data/bvh/cmu16/16_{name}.bvh")
    measures = animgraph.measure_clip(rig, action := bpy.data.actions[0])
    assert math.degrees(measures.turn) == pytest.approx(degrees, abs=6)
    left, right = (rig.pose.bones.find(side + "femur") for side in "lr")
    joints = np.array([world_matrices(rig, 1 + f)[:, :2, 3] for f in range(int(action.frame_range[1]))])
    x, y = (joints[:, left] - joints[:, right]).T
    assert measures.facing == pytest.approx(np.unwrap(np.arctan2(y, x)).mean(), abs=math.radians(2))
