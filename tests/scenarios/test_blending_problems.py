"""Problems with blends, transitions and IK that users have met in tools like this one."""

import bpy
import numpy as np
import pytest

import animgraph
from support.blender.motion import largest_step, spin, start_again
from support.blender.rigs import add_empty
from support.blender.scenes import (
    add_action,
    add_face,
    add_rig,
    attach,
    bone,
    difference,
    evaluated,
    go,
    location,
    matrices,
    messages,
    open_rig,
    play,
    world_matrices,
)
from support.graphs import blend, clip, link


@pytest.mark.parametrize("rate", [24, 29.97, 7])
def test_four_turns_through_a_one_shot_face_forward_again(rate):
    start_again(rate)
    rig = add_rig()
    spin(rig, "Idle", [0, 0])
    spin(rig, "Turn", np.linspace(0, 90, 20)).animgraph.frame_rate = 30
    shot = {"type": "one_shot", "base": link("idle"), "one_shot": link("turn"), "trigger": link("go")}
    nodes = {"idle": clip("Idle"), "turn": clip("Turn", root_yaw=True)}
    nodes["shot"] = shot | {"transition_in_duration": 0, "transition_out_duration": 0}
    attach(
        rig,
        nodes | {"out": {"type": "output", "pose": link("shot"), "root_motion": "object"}},
        {"go": "trigger"},
    )
    rig.animgraph.up_axis = "Z"
    bpy.ops.object.mode_set(mode="EDIT")
    rig.data.edit_bones["hip"].tail = (0, 0, 1)
    bpy.ops.object.mode_set(mode="OBJECT")
    for turn in range(4):
        animgraph.set_parameter(rig, "go", True, 5 + 30 * turn)
    first = world_matrices(rig, 1)
    angles = [difference(first, world_matrices(rig, frame))[0] for frame in (30, 120)]
    assert angles == pytest.approx([90, 0], abs=1e-3)


def test_switching_during_a_fade_does_not_snap():
    rig = add_rig()
    for name, x in zip("ABC", (0, 10, -10), strict=True):
        add_action(name, rig, {bone("hip"): {0: x, 9: x}})
    select = {"type": "select", "selection": link("pick"), "default_transition_duration": 20 / 24}
    select["inputs"] = [{"pose": link(name)} for name in "ABC"]
    attach(rig, {name: clip(name) for name in "ABC"} | {"select": select}, {"pick": "integer"})
    for frame, pick in enumerate((0, 1, 0, 2), 4):
        animgraph.set_parameter(rig, "pick", pick, frame)
    xs = [location(rig, frame) for frame in range(1, 30)]
    assert np.abs(np.diff(xs)).max() < 0.53 and (xs[4], xs[-1]) == pytest.approx((0.5, -10), abs=1e-5)


def test_feet_alternate_through_a_sweep_of_unlike_gaits():
    """Each clip lifts the left foot and then the right on an axis of its own."""
    rig = add_rig()
    for axis, (name, length, strides) in enumerate((("Walk", 30, 1), ("Jog", 24, 1), ("Run", 40, 2))):
        quarters = np.linspace(0, length, 4 * strides + 1)
        lifts = dict(zip(quarters, [0, *[1, 0, -1, 0] * strides], strict=True))
        action = add_action(name, rig, {(bone("hip"), axis): lifts, bone("knee"): lifts})
        for step, frame in enumerate(quarters[:-1:2]):
            action.pose_markers.new("LR"[step % 2]).frame = int(frame)
    gaits = {"Walk": 0, "Jog": 1, "Run": 2}
    nodes = {name: clip(name) for name in gaits} | {"move": blend(link("speed"), gaits, phase_sync="markers")}
    attach(rig, nodes, {"speed": "number"})
    for frame, speed in ((1, 0), (200, 2)):
        animgraph.set_parameter(rig, "speed", speed, frame)
    lifts = np.array([(go(frame), rig.pose.bones["hip"].location[:])[1] for frame in range(1, 201)])
    # In step, no clip lifts one foot while another lifts the other.
    assert (lifts.max(axis=1) * lifts.min(axis=1)).min() > -1e-6
    assert np.count_nonzero(np.diff(lifts.sum(axis=1)[1:] > 0)) == 16


def test_a_masked_blend_neither_jumps_nor_minds_the_sign_of_a_quaternion():
    shots = []
    for sign in (1, -1):
        start_again()
        rig = add_rig()
        spin(rig, "Base", np.linspace(100, 260, 41), bone_name="knee")
        spin(rig, "Wave", np.linspace(170, 210, 41), sign, "knee")
        layers = {
            "type": "layers",
            "base": link("base"),
            "inputs": [{"pose": link("wave"), "mask": {"knee": 0.5}}],
        }
        attach(rig, {"base": clip("Base"), "wave": clip("Wave"), "layers": layers})
        shots.append(np.array([matrices(rig, frame) for frame in range(1, 41)]))
    assert shots[0] == pytest.approx(shots[1], abs=1e-6) and 2 < largest_step(shots[0]) < 4


@pytest.mark.parametrize("distance", [1.2, 5])
@pytest.mark.parametrize("is_straight", [False, True])
def test_an_elbow_does_not_flip_as_pole_and_target_orbit(distance, is_straight):
    rig, pivot, wrist = add_rig(), add_empty("Pivot"), add_empty("Wrist")
    bpy.ops.object.mode_set(mode="EDIT")
    for each in rig.data.edit_bones if is_straight else ():
        each.head.x = each.tail.x = 0
    bpy.ops.object.mode_set(mode="OBJECT")
    wrist.parent, add_empty("Ball", (0, 0, distance)).parent = pivot, pivot
    add_empty("Pole", (2, 0, 0.5)).parent = wrist
    for obj, axis in ((pivot, 0), (wrist, 2)):
        play(obj, add_action(obj.name, obj, {("rotation_euler", axis): {1: 0, 73: 2 * np.pi}}))
    spin(rig, "Idle", [0, 0])
    reach = {"type": "two_bone_ik", "pose": link("clip"), "ik_bone": "foot", "effector_object": "Ball"}
    reach |= {"effector_space": "object", "joint_target_space": "object", "joint_target_object": "Pole"}
    attach(rig, {"clip": clip("Idle"), "ik": reach})
    assert 5 < largest_step([matrices(rig, frame)[:2] for frame in range(1, 74)]) < 7.2


@pytest.fixture
def rigify(rigify_file):
    """With hair under a constrained bone, and a walk on its controls that switches an arm to FK."""
    bpy.ops.wm.open_mainfile(filepath=str(rigify_file))
    rig = bpy.context.view_layer.objects.active = bpy.data.objects["rig"]
    bpy.ops.object.mode_set(mode="EDIT")
    hair, head = rig.data.edit_bones.new("hair"), rig.data.edit_bones["DEF-spine.006"]
    hair.head, hair.tail, hair.parent = head.tail, (0, 0.3, head.tail.z), head
    bpy.ops.object.mode_set(mode="OBJECT")
    curves = {
        (bone("torso"), 2): {0: 0, 6: -0.2, 12: 0},
        (bone("foot_ik.L"), 1): {0: 0, 6: -0.3, 12: 0},
        (bone("upper_arm_fk.L", "rotation_quaternion"), 1): {0: 0.5, 12: 0.2},
        'pose.bones["upper_arm_parent.L"]["IK_FK"]': {0: 0, 8: 1, 12: 1},
    }
    add_action("Walk", rig, curves)
    return rig


@pytest.mark.slow
def test_rigify_plays_and_bakes_clips_on_its_controls_with_hair(rigify):
    rig, hair = rigify, rigify.pose.bones.find("hair")
    play(rig, bpy.data.actions["Walk"])
    blenders = np.array([matrices(rig, frame) for frame in range(12)])
    attach(
        rig,
        {"clip": clip("Walk"), "swing": {"type": "bone_dynamics", "pose": link("clip"), "root_bone": "hair"}},
    )
    live = np.array([matrices(rig, frame) for frame in range(1, 13)])
    assert np.delete(live, hair, 1) == pytest.approx(np.delete(blenders, hair, 1), abs=1e-4)
    assert difference(live[:, hair], blenders[:, hair])[0] > 3 and not messages(rig)
    animgraph.bake(rig, 1, 12)
    assert np.array([matrices(rig, frame) for frame in range(1, 13)]) == pytest.approx(live, abs=1e-4)


@pytest.mark.slow
def test_a_masked_wave_over_a_rigify_walk_leaves_its_switches_and_face(rigify):
    rig, face = rigify, add_face(rigify)
    face.key_blocks["Smile"].value, rig.pose.bones["thigh_parent.R"]["IK_FK"] = 0.7, 0.4
    wave = {
        f'pose.bones["{name}"]["IK_FK"]': {0: 0, 9: 0} for name in ("upper_arm_parent.L", "thigh_parent.R")
    }
    action = add_action("Wave", rig, wave | {(bone("hand_ik.R"), 2): {0: 0.3, 9: 0.3}})
    add_action("", face, {'key_blocks["Smile"].value': {0: 0, 9: 0}}, action=action)
    layers = {
        "type": "layers",
        "base": link("walk"),
        "inputs": [{"pose": link("wave"), "mask": {"hand_ik.R": 1}}],
    }
    attach(rig, {"walk": clip("Walk"), "wave": clip("Wave"), "layers": layers})
    go(5)
    bones = evaluated(rig).pose.bones
    found = (
        bones["upper_arm_parent.L"]["IK_FK"],
        bones["thigh_parent.R"]["IK_FK"],
        face.key_blocks["Smile"].value,
    )
    assert (*found, bones["hand_ik.R"].location.z) == pytest.approx((0.5, 0.4, 0.7, 0.3))


@pytest.mark.slow
def test_a_masked_blend_of_real_clips_has_no_jump_that_they_lack():
    rig = open_rig("data/gltf/Fox.glb")

    def largest_steps(nodes):
        attach(rig, nodes)
        orientations = np.array(
            [(go(f / 2), [b.matrix_basis.copy() for b in rig.pose.bones])[1] for f in range(2, 100)]
        )
        return np.array([largest_step(orientations[:, index]) for index in range(orientations.shape[1])])

    clips = {name: clip(name) for name in ("Walk", "Run")}
    own = np.max([largest_steps({name: node}) for name, node in clips.items()], axis=0)
    layer = {"pose": link("Run"), "mask": {each.name: 0.5 for each in rig.pose.bones if "Arm" in each.name}}
    blended = largest_steps(clips | {"layers": {"type": "layers", "base": link("Walk"), "inputs": [layer]}})
    assert layer["mask"] and (blended <= own + 1e-3).all()
