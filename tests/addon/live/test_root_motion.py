"""Root motion on real objects, against Blender playing the same action."""

import bpy
import numpy as np
import pytest
from mathutils import Euler, Matrix

import animgraph
from animgraph.animgraph_addon.clips.actions import find_action
from animgraph.animgraph_addon.files import characters
from support.blender.scenes import (
    add_action,
    add_rig,
    attach,
    bone,
    difference,
    evaluated,
    go,
    matrices,
    messages,
    open_rig,
    play,
    reopen,
    reset_pose,
    world_matrices,
)
from support.graphs import clip, link

ALL = {"root_horizontal": True, "root_yaw": True}
LENGTH = 20


def add_walker(mode="XYZ"):
    """Its root bone, which points along Z, walks a quarter circle in 20 frames while it bobs."""
    rig = add_rig()
    rig.rotation_mode = mode
    rig.data.bones["hip"].use_local_location = False
    rig.pose.bones["hip"].rotation_mode = "QUATERNION"
    rest = rig.data.bones["hip"].matrix_local.to_quaternion()
    curves = {}
    for frame in range(LENGTH + 1):
        angle = np.pi / 2 * frame / LENGTH
        rotation = rest.inverted() @ Euler((0, 0, angle)).to_quaternion() @ rest
        position = (2 * np.sin(angle), 2 - 2 * np.cos(angle), 0.1 * np.sin(4 * angle))
        for path, values in ((bone("hip"), position), (bone("hip", "rotation_quaternion"), rotation)):
            for index, value in enumerate(values):
                curves.setdefault((path, index), {})[frame] = value
    return rig, add_action("Turn", rig, curves)


def drive(rig, action, where, **settings):
    nodes = {
        "walk": clip(action, **ALL, **settings),
        "out": {"type": "output", "pose": link("walk"), "root_motion": where},
    }
    attach(rig, nodes)
    rig.animgraph.start_frame = 0


def place(rig, how):
    if how != "plain":
        rig.location, rig.delta_location = (3, -1, 2), (0.5, 0, 0)
        angles = Euler((0.4, -0.3, 1.1), "ZXY" if rig.rotation_mode == "ZXY" else "XYZ")
        rig.rotation_euler, rig.rotation_quaternion, rig.delta_rotation_euler = (
            angles,
            angles.to_quaternion(),
            (0.1, 0, 0.2),
        )
    rig.scale = {"small": (0.01,) * 3, "mirrored": (-2, 2, 2)}.get(how, (1, 1, 1))
    if how == "parented":
        rig.parent = bpy.data.objects.new("Deck", None)
        bpy.context.scene.collection.objects.link(rig.parent)
        rig.parent.scale, rig.parent.rotation_euler, rig.matrix_parent_inverse = (
            (3, 3, 3),
            (1, 0, 2),
            Matrix.Translation((1, 2, 3)),
        )


@pytest.mark.parametrize("where", ["root_bone", "object"])
@pytest.mark.parametrize(
    ("how", "mode"), [("plain", "XYZ"), ("small", "QUATERNION"), ("mirrored", "ZXY"), ("parented", "XYZ")]
)
def test_the_first_lap_is_as_authored_and_four_make_a_circle(where, how, mode):
    rig, action = add_walker(mode)
    place(rig, how)
    play(rig, action)
    frames = [0, 3, 7.5, 19]
    authored = np.array([world_matrices(rig, frame) for frame in frames])
    drive(rig, "Turn", where)
    size = abs(rig.matrix_world.to_scale()[0])
    for lap in (0, 4):
        angle, distance = difference(
            np.array([world_matrices(rig, lap * LENGTH + f) for f in frames]), authored
        )
        assert angle < 0.01 and distance < 1e-5 + 1e-4 * size
    assert difference(world_matrices(rig, 2 * LENGTH), authored[0])[0] == pytest.approx(180, abs=0.1)
    assert (np.abs(matrices(rig, 2 * LENGTH)[0, :3, 3]).max() < 1e-4) == (where == "object")
    assert not messages(rig)


def test_in_place_it_only_bobs_and_the_travel_can_be_asked_for():
    rig, _ = add_walker()
    drive(rig, "Turn", "in_place")
    assert matrices(rig, 5)[0, :3, 3] == pytest.approx([0, 0, 0.1], abs=1e-5)
    travelled = animgraph.root_motion(rig, LENGTH)
    assert list(travelled.translation) == pytest.approx([2, 2, 0], abs=1e-5)
    assert list(travelled.to_euler()) == pytest.approx([0, 0, np.pi / 2], abs=1e-5)
    rig.animgraph.root_motion = "OBJECT"
    go(LENGTH)
    assert list(evaluated(rig).matrix_world.translation) == pytest.approx([2, 2, 0], abs=1e-5)


def test_the_object_can_be_moved_and_keyed_under_its_root_motion_and_is_restored(tmp_path):
    rig, _ = add_walker()
    rig.delta_location.z = 1
    drive(rig, "Turn", "object")
    go(LENGTH)
    rig.location.x, rig.rotation_euler.z = 10, np.pi / 2
    assert list(evaluated(rig).matrix_world.translation) == pytest.approx([8, 2, 1], abs=1e-5)
    for frame, angle in ((0, 0), (LENGTH, np.pi)):
        rig.rotation_euler.z = angle
        rig.keyframe_insert("rotation_euler", frame=frame)
    go(0)
    go(LENGTH)
    assert list(evaluated(rig).matrix_world.translation) == pytest.approx([8, -2, 1], abs=1e-5)
    reopen(tmp_path)
    rig = bpy.data.objects["Rig"]
    rig.animgraph.enabled = False
    assert (*rig.delta_location, *rig.delta_rotation_euler) == (0, 0, 1, 0, 0, 0)


@pytest.mark.parametrize("suffix", [".blend", ".glb", ".fbx"])
@pytest.mark.parametrize("where", ["root_bone", "object"])
def test_a_bake_travels_as_the_graph_did(tmp_path, where, suffix):
    rig, _ = add_walker()
    place(rig, "turned")
    drive(rig, "Turn", where)
    frames = (1, 15, 33, 50, 70)
    live = np.array([world_matrices(rig, frame)[:, :3, 3] for frame in frames])
    animgraph.bake(rig, 1, 70)
    characters.save_file(tmp_path / f"out{suffix}", (1, 70))
    characters.open_file(tmp_path / f"out{suffix}")
    rig = next(obj for obj in bpy.data.objects if obj.type == "ARMATURE")
    first = rig.animation_data.action.frame_range[0]
    baked = np.array([world_matrices(rig, first + frame - 1)[:3, :3, 3] for frame in frames])
    assert baked == pytest.approx(live, abs=1e-3)


def test_baking_twice_and_clearing_leaves_the_deltas_as_they_were():
    rig, _ = add_walker()
    drive(rig, "Turn", "object")
    live = world_matrices(rig, 30)
    for _ in range(2):
        animgraph.bake(rig, 1, 40)
        assert world_matrices(rig, 30) == pytest.approx(live, abs=1e-5)
    bpy.ops.animgraph.clear_bake()
    assert (*rig.delta_location, *rig.delta_rotation_euler) == (0,) * 6


@pytest.mark.parametrize("obstacle", ["axis_angle", "driver", "keyed_delta"])
def test_an_object_that_cannot_take_it_says_so_and_still_travels(obstacle):
    rig, _ = add_walker("AXIS_ANGLE" if obstacle == "axis_angle" else "XYZ")
    drive(rig, "Turn", "object")
    if obstacle == "driver":
        rig.driver_add("rotation_euler", 2).driver.expression = "0"
    elif obstacle == "keyed_delta":
        rig.keyframe_insert("delta_scale", frame=1)
    assert "goes to the root bone instead" in "".join(messages(rig))
    assert world_matrices(rig, LENGTH)[0, :3, 3] == pytest.approx([2, 2, 0], abs=1e-4)


def test_editing_the_rest_pose_is_followed():
    rig, _ = add_walker()
    drive(rig, "Turn", "root_bone")
    bpy.ops.object.mode_set(mode="EDIT")
    for each in rig.data.edit_bones:
        each.head.x, each.tail.x = each.head.x + 1, each.tail.x + 1
    bpy.ops.object.mode_set(mode="OBJECT")
    assert matrices(rig, 2 * LENGTH)[0, :3, 3] == pytest.approx([1, 4, 0], abs=1e-4)


def steps_of(rig, name, frames):
    """From frame to frame: how far a bone moves over the ground, and the degrees that it turns about Z."""
    posed = np.array([world_matrices(rig, frame)[rig.pose.bones.find(name)] for frame in frames])
    steps = posed[1:, :3, :3] @ np.linalg.inv(posed[:-1, :3, :3])
    yaws = np.arctan2(steps[:, 1, 0] - steps[:, 0, 1], steps[:, 0, 0] + steps[:, 1, 1])
    return np.linalg.norm(np.diff(posed[:, :2, 3], axis=0), axis=1), np.degrees(yaws), posed


@pytest.mark.slow
@pytest.mark.parametrize("where", ["root_bone", "object"])
@pytest.mark.parametrize(
    ("action", "length", "lap"), [("Walk-cycle", 60, (2, 0)), ("TurnLeft-cycle", 40, (0, 45))]
)
def test_the_red_robot_travels_without_a_jump_at_the_seams(action, length, lap, where):
    rig = open_rig("data/blend/red_robot.blend")
    drive(rig, action, where)
    moves, yaws, _ = steps_of(rig, "MASTER", range(3 * length + 1))
    assert (moves.sum(), yaws.sum()) == pytest.approx(np.multiply(lap, 3), abs=0.02)
    for steps in (moves, yaws):
        assert steps.reshape(3, -1) == pytest.approx(np.tile(steps[:length], (3, 1)), abs=1e-3)
    everything = np.array([world_matrices(rig, frame)[:, :3, 3] for frame in range(length - 10, length + 11)])
    leaps = np.linalg.norm(np.diff(everything, axis=0), axis=-1).max(axis=1)
    assert leaps[9:11].max() <= 1.5 * np.delete(leaps, [9, 10]).max()


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["16_15_walk", "16_21_walk", "16_11_walk_veer_left", "16_17_walk_90_left_turn"]
)
def test_captured_walks_travel_on_their_hips_without_a_jump_at_the_seams(name):
    rig = open_rig(f"data/bvh/cmu16/{name}.bvh")
    action, rate = rig.animation_data.action, bpy.context.scene.render.fps
    action.animgraph.frame_rate = rate
    first, last = map(int, action.frame_range)
    moves, yaws, authored = steps_of(rig, "pelvis", range(first, last + 1))
    drive(rig, action.name, "object")
    looped, turned, posed = steps_of(rig, "pelvis", range(3 * (last - first) + 1))
    assert posed[: last - first] == pytest.approx(authored[:-1], abs=2e-3)
    assert looped == pytest.approx(np.tile(moves, 3), abs=2e-3)
    assert turned == pytest.approx(np.tile(yaws, 3), abs=0.5)


@pytest.mark.parametrize(
    ("path", "action"),
    [
        ("fbx/Male_Casual.fbx", "Man_Sitting"),
        ("blend/Velociraptor.blend", "Velociraptor_Death"),
        ("gltf/CesiumMan.glb", ""),
    ],
)
def test_planted_feet_stay_and_the_bob_is_kept_whichever_axis_is_up(path, action):
    rig = open_rig(f"data/{path}")
    played = find_action(action) or bpy.data.actions[0]
    for track in rig.animation_data.nla_tracks:
        track.mute = True
    reset_pose(rig)
    play(rig, played)
    authored = matrices(rig, played.frame_range[0] + 20)
    drive(rig, played.name, "root_bone")
    carried = [index for index, each in enumerate(rig.pose.bones) if each.parent]
    assert difference(matrices(rig, 20)[carried], authored[carried])[1] < 1e-3
    travelled = rig.matrix_world.to_3x3() @ animgraph.root_motion(rig, 7).translation
    assert travelled.z == pytest.approx(0, abs=1e-5)
