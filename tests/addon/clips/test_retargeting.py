"""Clips on other skeletons, judged on Blender's evaluated bones against Blender playing the source."""

import json

import bpy
import numpy as np
import pytest
from mathutils import Quaternion, Vector

import animgraph
from animgraph.animgraph_addon.clips.actions import clips_for, find_action
from animgraph.animgraph_addon.files import characters
from support.blender.figures import altered_copy, assert_same_joints_on_a_copy, write_bvh
from support.blender.scenes import (
    add_rig,
    attach,
    difference,
    evaluated,
    go,
    messages,
    open_rig,
    play,
    world_matrices,
)
from support.graphs import clip
from support.processes import shared

#: Shoulder, elbow, wrist, hip, knee, ankle and ball, with a placeholder for the side.
JOINTS = {
    "cmu16": ("{}humerus {}radius {}hand {}femur {}tibia {}foot {}toes", "l r"),
    "05_20": ("{}Arm {}ForeArm {}Hand {}UpLeg {}Leg {}Foot {}ToeBase", "Left Right"),
    "Knight": ("upperarm.{} lowerarm.{} wrist.{} upperleg.{} lowerleg.{} foot.{} toes.{}", "l r"),
    "mannequiny": ("upperarm.{} lowerarm.{} hand.{} thigh.{} calf.{} foot.{} ball.{}", "l r"),
    "Godette": ("upper_arm.{} lowerarm.{} hand.{} thigh.{} shin.{} foot.{} toes.{}", "l_Armature r_Armature"),
    "Female": ("UpperArm.{} LowerArm.{} Palm.{} UpperLeg.{} LowerLeg.{} Foot.{} Foot.{}", "L R"),
    "rigify": (
        "DEF-upper_arm.{} DEF-forearm.{} DEF-hand.{} DEF-thigh.{} DEF-shin.{} DEF-foot.{} DEF-toe.{}",
        "L R",
    ),
}
CMU = (
    "11_walk_veer_left",
    "13_walk_veer_right",
    "15_walk",
    "19_walk_90_right_turn",
    "21_walk",
    "33_slow_walk_stop",
)
CAPTURES = ["bvh/05_20-mb.bvh", *(f"bvh/cmu16/16_{name}.bvh" for name in ("17_walk_90_left_turn", *CMU))]


def joints(rig, kind, frames):
    """(frame, side, joint, 3) in the world."""
    pattern, sides = next(found for key, found in JOINTS.items() if key in kind)
    indices = [[rig.pose.bones.find(name.format(side)) for name in pattern.split()] for side in sides.split()]
    return np.array([world_matrices(rig, frame)[indices][..., :3, 3] for frame in frames])


def segments(positions):
    ways = positions[..., [1, 2, 4, 5], :] - positions[..., [0, 1, 3, 4], :]
    return ways / np.linalg.norm(ways, axis=-1, keepdims=True)


def leg_of(positions):
    return np.linalg.norm(np.diff(positions[0, :, 3:6], axis=1), axis=-1).sum() / 2


@pytest.fixture(scope="module")
def captures():
    return {}


def captured(captures, path):
    """The seconds of some frames of a 24 fps scene, and the source's joints then."""
    if path not in captures:
        rig = open_rig(f"data/{path}")
        rate, (first, last) = bpy.context.scene.render.fps, rig.animation_data.action.frame_range
        first += "05_20" in path
        seconds = np.arange(0, (last - first) / rate, 2 / 24)
        captures[path] = seconds, joints(rig, path, first + seconds * rate)
    return captures[path]


def open_target(target, rigify_file):
    if "rigify" in target:
        bpy.ops.wm.open_mainfile(filepath=str(rigify_file))
    rig = bpy.data.objects["rig"] if "rigify" in target else open_rig(f"data/{target}")
    for bone in (bone for bone in rig.pose.bones if "IK_FK" in bone):
        bone["IK_FK"], bone["pole_vector"] = float("fk" in target), "poles" in target
    characters.set_rate(bpy.context.scene, 24)
    bpy.context.scene.frame_start = 1
    return rig


def standing(rig, target):
    """The heights of ankle and ball on the ground: at rest, or in the idle of mannequiny, which leans."""
    if "mannequiny" in target:
        play(rig, find_action("idle"))
    else:
        rig.data.pose_position = "REST"
    heights = joints(rig, target, [1])[0, :, 5:, 2].mean(axis=0)
    rig.data.pose_position = "POSE"
    return heights


@pytest.mark.slow
@pytest.mark.parametrize(
    ("target", "paths"),
    [
        ("vrm/Godette_vrm_v4.vrm", CAPTURES[:3]),
        ("gltf/Knight.glb", CAPTURES),
        ("gltf/mannequiny-0.3.0.glb", CAPTURES[:3]),
        ("rigify", CAPTURES[:2]),
        ("rigify poles", CAPTURES[5:7]),
        ("rigify fk", CAPTURES[6:7]),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_captures_play_at_their_speed_with_limbs_that_point_alike_and_feet_on_the_ground(
    target, paths, captures, rigify_file
):
    sources = [captured(captures, path) for path in paths]
    rig = open_target(target, rigify_file)
    flat = standing(rig, target)
    actions = animgraph.import_clips([shared(f"data/{path}") for path in paths])
    for action, (seconds, source) in zip(actions, sources, strict=True):
        attach(rig, {"clip": clip(action.name, play_mode="once_and_hold")})
        assert not messages(rig)
        own = joints(rig, target, 1 + seconds * 24)
        angles = np.degrees(np.arccos((segments(own) * segments(source)).sum(axis=-1).clip(-1, 1)))
        ratio = leg_of(own) / leg_of(source)
        root_delta = [
            each[-1, :, 3, :2].mean(axis=0) - each[0, :, 3, :2].mean(axis=0) for each in (own, source)
        ]
        # A foot is in contact while its ankle or ball is within 2% of a leg of its height on the ground.
        down = np.quantile(source[..., 5:, 2], 0.05, axis=(0, 1))
        is_down = (source[..., 5:, 2] - down).min(axis=-1) < 0.02 * leg_of(source)
        gaps = (own[..., 5:, 2] - flat).min(axis=-1)[is_down] / leg_of(own)
        assert angles.max() < 5
        assert root_delta[0] == pytest.approx(root_delta[1] * ratio, abs=0.01 * leg_of(own))
        assert is_down.sum() >= 20 and np.abs(gaps).max() < 0.02


@pytest.mark.slow
def test_a_clip_of_a_rig_with_ik_plays_as_that_ik_left_it():
    source = open_rig("data/blend/Female_Dress.blend")
    play(source, bpy.data.actions["Female_Run"])
    expected = segments(joints(source, "Female", range(20)))
    rig = open_target("gltf/Knight.glb", None)
    animgraph.import_clips(shared("data/blend/Female_Dress.blend"))
    attach(rig, {"clip": clip("Female_Run")})
    assert (segments(joints(rig, "Knight", range(1, 21))) * expected).sum(axis=-1).min() > np.cos(
        np.radians(1)
    )


@pytest.mark.slow
def test_a_capture_gives_root_motion_on_a_control_rig(rigify_file):
    rig = open_target("rigify", rigify_file)
    (action,) = animgraph.import_clips(shared("data/bvh/cmu16/16_21_walk.bvh"))
    tree = attach(rig, {"clip": clip(action.name)})
    plain = joints(rig, "rigify", [1, 30, 55])
    tree.nodes["clip"].settings.root_horizontal, rig.animgraph.root_motion = True, "OBJECT"
    assert joints(rig, "rigify", [1, 30, 55]) == pytest.approx(plain, abs=2e-3)
    assert rig.matrix_world.translation.length > 3
    rig.animgraph.root_motion = "ROOT_BONE"
    assert joints(rig, "rigify", [1, 30, 55]) == pytest.approx(plain, abs=2e-3)


def test_a_vrm_files_own_table_is_used():
    rig = open_rig("data/vrm/Godette_vrm_v4.vrm")
    assert animgraph.bone_map(rig)["left_index_1"] == "Finger.l_Armature"


@pytest.mark.parametrize("path", ["gltf/Fox.glb", "gltf/mannequiny-0.3.0.glb", "gltf/CesiumMan.glb"])
def test_a_real_clip_gives_the_same_joints_on_a_copy_of_its_skeleton(path):
    rig = open_rig(f"data/{path}")
    assert_same_joints_on_a_copy(rig, rig.animation_data.action, "Fox" not in path)


def test_a_quadruped_is_refused_with_its_bones():
    rig = open_target("gltf/Fox.glb", None)
    attach(rig, {"clip": clip(animgraph.import_clips(shared("data/bvh/cmu16/16_55_run.bvh"))[0].name)})
    assert "rig 'root' goes on four legs" in messages(rig)[0] and "b_LeftUpperArm_09" in messages(rig)[0]


@pytest.mark.slow
def test_a_bone_that_a_gltf_take_leaves_unkeyed_has_the_files_pose():
    data = (path := shared("data/gltf/RobotExpressive.glb")).read_bytes()
    nodes = json.loads(data[20 : 20 + int.from_bytes(data[12:16], "little")])["nodes"]
    elbow, wrist = (next(n for n in nodes if n["name"] == name) for name in ("LowerArm.L", "Palm2.L"))
    forearm = Quaternion(np.roll(elbow["rotation"], 1)) @ Vector(wrist["translation"])
    rig = open_target("gltf/mannequiny-0.3.0.glb", None)
    animgraph.import_clips(path)
    attach(rig, {"clip": clip("Idle")})
    upper, lower = segments(joints(rig, "mannequiny", [1]))[0, 0, :2]
    assert np.arccos(upper @ lower) == pytest.approx(forearm.angle(Vector(elbow["translation"])), abs=1e-3)


def test_a_leg_that_straightens_does_not_spin():
    rig = open_target("gltf/mannequiny-0.3.0.glb", None)
    attach(rig, {"clip": clip(animgraph.import_clips(shared("data/gltf/CesiumMan.glb"))[0].name)})
    thigh = np.array([world_matrices(rig, f)[rig.pose.bones.find("thigh.l")] for f in range(1, 48)])
    assert difference(thigh[:-1], thigh[1:])[0] < 20


@pytest.mark.slow
@pytest.mark.parametrize(("target", "frames"), [("blend/Female_Dress.blend", 9), ("rigify", 15)])
def test_a_fast_run_keeps_its_limbs_through_a_rigs_ik(target, frames, rigify_file):
    source = open_rig("data/gltf/mannequiny-0.3.0.glb")
    play(source, action := find_action("run"))
    expected = segments(joints(source, "mannequiny", action.frame_range[0] + np.arange(frames)))
    rig = open_target(target, rigify_file)
    animgraph.import_clips(shared("data/gltf/mannequiny-0.3.0.glb"))
    attach(rig, {"clip": clip("run")})
    own = segments(joints(rig, target, range(1, frames + 1)))
    assert (own * expected).sum(axis=-1).min() > np.cos(np.radians(5))


def test_a_rig_is_offered_only_the_clips_that_can_be_retargeted_to_it(tmp_path):
    (action,) = animgraph.import_clips(path := write_bvh(tmp_path / "a.bvh"))
    assert action not in clips_for(add_rig())
    bpy.ops.import_anim.bvh(filepath=str(path))
    assert action in clips_for(altered_copy(bpy.context.object, is_renamed=True)[0])


@pytest.mark.slow
@pytest.mark.parametrize("path", ["kenney/character-soldier.glb", "rocketbox/Male_Adult_08.fbx"])
def test_the_skin_of_stub_legs_or_of_a_rig_with_its_origin_at_the_pelvis_walks_on_the_floor(path):
    rig = open_target(f"downloads/{path}", None)
    attach(rig, {"clip": clip(animgraph.import_clips(shared("data/bvh/cmu16/16_15_walk.bvh"))[0].name)})
    assert not messages(rig)

    def skin(frame):
        go(frame)
        meshes = (evaluated(each) for each in rig.children if each.type == "MESH")
        return np.array([each.matrix_world @ vertex.co for each in meshes for vertex in each.data.vertices])

    skins = [skin(frame) for frame in range(2, 30, 4)]
    height = np.ptp(skins[0][:, 2])
    assert np.abs([each[:, 2].min() for each in skins]).max() < 0.025 * height
    assert np.linalg.norm((skins[-1] - skins[0]).mean(axis=0)) > 0.15 * height


@pytest.mark.slow
@pytest.mark.parametrize("name", ["walk", "run"])
def test_a_bipeds_skinless_take_is_as_high_on_its_character_as_in_its_own_file(name):
    def lowest_toe(rig):
        toe = rig.pose.bones.find("LeftFootThumb1")
        return min(world_matrices(rig, frame)[toe, 2, 3] for frame in range(1, 23))

    folder = "data/downloads/biped_with_cameras"
    bpy.ops.import_scene.fbx(filepath=str(path := shared(f"{folder}/{name}.fbx")))
    expected = lowest_toe(next(each for each in bpy.data.objects if each.pose))
    rig = open_rig(f"{folder}/arnaud.fbx")
    attach(rig, {"clip": clip(animgraph.import_clips(path)[0].name)})
    assert lowest_toe(rig) == pytest.approx(expected, abs=0.01)


@pytest.mark.slow
def test_a_leg_with_ik_does_not_spin_as_a_knee_that_wavers_is_straightened():
    rig = open_target("blend/Female_Dress.blend", None)
    attach(rig, {"clip": clip(animgraph.import_clips(shared("data/gltf/CesiumMan.glb"))[0].name)})
    thigh = rig.pose.bones.find("UpperLeg.L")
    sides = np.array([world_matrices(rig, frame)[thigh, :3, 0] for frame in range(1, 48)])
    assert np.degrees(np.arccos((sides[1:] * sides[:-1]).sum(axis=1).min())) < 20
