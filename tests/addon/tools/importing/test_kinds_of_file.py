"""Each kind of file gives one clip that moves a figure as the file's own joints moved."""

import bpy
import numpy as np
import pytest
from mathutils import Matrix

import animgraph
from animgraph.animgraph_addon import versions
from animgraph.animgraph_addon.clips.visual_keying_update import rekey_visually
from support.blender.downloads import (
    FRAMES,
    add_empty,
    add_walker,
    as_biped,
    as_empties,
    export,
    humanoid_table,
    joints,
    key,
    played,
)
from support.blender.exports import add_skin, edit_gltf
from support.blender.figures import BONES
from support.blender.scenes import add_face, add_rig, attach, go, messages, reopen
from support.graphs import clip


def imported(path):
    bpy.ops.wm.read_homefile(use_empty=True)
    actions = animgraph.import_clips(path)
    assert not (bpy.data.objects or bpy.data.meshes or bpy.data.cameras or bpy.data.collections)
    return actions


def assert_moves_as(action, expected):
    """Retargeting puts the feet on the floor, so the take may be at another height."""
    gaps = played(action) - expected
    assert np.abs(gaps - (0, 0, gaps[..., 2].mean())).max() < 0.01 and abs(gaps[..., 2].mean()) < 0.06


def add_crew():
    """A camera on a dolly, a light and an IK target, which all move."""
    dolly = add_empty("Dolly")
    lens, lamp = bpy.data.cameras.new("Camera"), bpy.data.lights.new("Lamp", "POINT")
    for obj in (dolly, add_empty("Camera", dolly, lens), add_empty("Lamp", None, lamp), add_empty("Target")):
        key(obj, "location", {1: (0, 0, 0), 8: (1, 2, 3)})


@pytest.mark.parametrize("name", ["Stroll.glb", "Stroll.gltf", "Stroll.FBX"])
@pytest.mark.parametrize(("unit", "has_holder"), [(1, False), (0.01, True), (0.01, False)])
def test_joints_that_are_empties_become_a_skeleton(tmp_path, name, unit, has_holder):
    expected = joints(rig := add_walker(tmp_path))
    as_empties(rig, unit, has_holder)
    add_crew()
    (action,) = imported(export(tmp_path / name))
    assert action.name == "Stroll" and BONES.keys() == set(action.animgraph.skeleton.bones.keys()) - {
        "Holder"
    }
    assert_moves_as(action, expected)


def test_a_skinless_clip_that_keys_one_arm_has_the_whole_skeleton(tmp_path):
    add_walker(tmp_path)

    def keep_the_arm(file):
        take = file["animations"][0]
        take["channels"] = [
            c for c in take["channels"] if file["nodes"][c["target"]["node"]]["name"] == "LeftArm"
        ]

    edit_gltf(path := export(tmp_path / "Wave.glb", export_skins=False), keep_the_arm)
    (action,) = imported(path)
    assert BONES.keys() == set(action.animgraph.skeleton.bones.keys())
    assert np.ptp(played(action), axis=0).max(axis=1).argmax() == 2


def test_a_vrm_animation_brings_its_bone_map_and_not_its_face_tracks(tmp_path):
    expected = joints(add_walker(tmp_path))
    for name in ("happy", "wink", "gaze"):
        key(add_empty(name, bpy.data.objects["Walker"]), "location", {1: (0, 0, 0), 20: (1, 0, 0)})
    bpy.context.scene.frame_end, names = 20, {}

    def make_vrma(file):
        node = {each["name"]: {"node": index} for index, each in enumerate(file["nodes"])}
        own = {"humanoid": {"humanBones": humanoid_table(file)}, "lookAt": node["gaze"]}
        own["expressions"] = {"preset": {"happy": node["happy"]}, "custom": {"wink": node["wink"]}}
        file["extensions"] = {"VRMC_vrm_animation": own}
        for index, each in enumerate(file["nodes"]):
            names[each["name"]], each["name"] = f"n{index}", f"n{index}"

    edit_gltf(path := export(tmp_path / "Greet.VRMA", export_skins=False), make_vrma)
    (action,) = imported(path)
    skeleton = action.animgraph.skeleton
    assert action.name == "Greet" and set(skeleton.bones.keys()) == {names[name] for name in BONES}
    assert skeleton.animgraph.bone_map["left_shin"].bone == names["LeftLeg"]
    assert_moves_as(action, expected)


@pytest.mark.parametrize("suffix", [".fbx", ".glb"])
def test_a_take_keeps_its_face_and_loses_its_cameras_lights_and_props(tmp_path, suffix):
    expected = joints(rig := add_walker(tmp_path))
    key_block = add_skin(rig).data.shape_keys.key_blocks["Smile"]
    for frame, key_block.value in ((1, 0), (8, 1)):
        key_block.keyframe_insert("value", frame=frame)
    add_crew()
    bow = add_rig("Bow")
    for frame, bow.pose.bones["knee"].location.x in ((1, 0), (8, 1)):
        bow.pose.bones["knee"].keyframe_insert("location", frame=frame)
    (action,) = imported(export(tmp_path / f"Stroll{suffix}"))
    assert len(versions.slots(action, "OBJECT")) == 1 and np.ptp(action.frame_range) == pytest.approx(7)
    assert_moves_as(action, expected)
    face = add_face(bpy.data.objects["Figure"])
    bpy.context.view_layer.update()
    assert go(8) or face.key_blocks["Smile"].value == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize("suffix", [".fbx", ".glb"])
def test_two_characters_in_a_take_give_a_clip_each(tmp_path, suffix):
    add_skin(rig := add_walker(tmp_path))
    bpy.context.scene.collection.objects.link(other := rig.copy())
    other.name, other.data, other.animation_data.action = "Partner", rig.data.copy(), None
    for frame, other.pose.bones["Head"].rotation_euler.x in ((1, 0), (8, 1)):
        other.pose.bones["Head"].keyframe_insert("rotation_euler", frame=frame)
    add_skin(other)
    names = {action.name for action in imported(export(tmp_path / f"Duet{suffix}"))}
    assert names == {"Duet (Walker)", "Duet (Partner)"}


@pytest.mark.parametrize("suffix", [".fbx", ".glb"])
def test_the_travel_of_a_parent_object_is_kept(tmp_path, suffix):
    add_skin(rig := add_walker(tmp_path))
    rig.parent = add_empty("Mover", add_empty("Unit"))
    rig.parent.parent.scale, rig.scale = (0.5,) * 3, (2,) * 3
    key(rig.parent, "location", {1: (0, 0, 0), 8: (2, 0, 0)})
    key(rig.parent, "rotation_euler", {1: (0, 0, 0), 8: (0, 0, 0.5)})
    expected = joints(rig)
    (action,) = imported(export(tmp_path / f"Stroll{suffix}"))
    assert_moves_as(action, expected)


@pytest.mark.parametrize("suffix", [".fbx", ".glb"])
@pytest.mark.parametrize(("yaw", "pitch"), [(0.3, 0.0), (0.0, 0.4), (0.0, 1.4)])
def test_hips_that_are_the_object_keep_the_tilt_and_heading_they_start_with(tmp_path, suffix, yaw, pitch):
    rig, about = add_walker(tmp_path), Matrix.Translation((0, 0, 0.92))
    as_biped(rig, about @ Matrix.Rotation(yaw, 4, "Z") @ Matrix.Rotation(pitch, 4, "X") @ about.inverted())
    add_skin(rig)
    expected = joints(rig)
    (action,) = imported(export(tmp_path / f"Stroll{suffix}"))
    found = played(action)
    assert found - found[:, :1] == pytest.approx(expected - expected[:, :1], abs=0.01)
    assert found[:, 0, :2] == pytest.approx(expected[:, 0, :2], abs=0.01)


def test_an_edit_to_a_bipeds_clip_keeps_its_tilt(tmp_path):
    as_biped(add_walker(tmp_path), Matrix.Rotation(0.3, 4, "Y"))
    (action,) = imported(export(tmp_path / "Stroll.fbx"))
    before = played(action)
    reopen(tmp_path)
    action = bpy.data.actions["Stroll"]
    for curve in (each for each in versions.all_fcurves(action) if "LeftForeArm" in each.data_path):
        curve.keyframe_points[0].co.y *= 0.9
    assert rekey_visually(action)
    assert joints(bpy.data.objects["Figure"])[1:] == pytest.approx(before[1:], abs=1e-3)


def test_a_file_of_shape_keys_alone_gives_a_clip(tmp_path):
    face = add_face(None)
    for frame, face.key_blocks["Blink"].value in ((1, 0), (8, 1)):
        face.key_blocks["Blink"].keyframe_insert("value", frame=frame)
    bpy.context.scene.frame_end = FRAMES[-1]
    (action,) = imported(export(tmp_path / "Blink.glb"))
    face = add_face(rig := add_rig())
    attach(rig, {"a": clip(action.name, play_mode="once_and_hold")})
    assert go(8) or (face.key_blocks["Blink"].value == pytest.approx(1) and not messages(rig))


def test_textures_that_blender_cannot_read_do_not_keep_a_clip_out(tmp_path):
    expected = joints(add_walker(tmp_path))
    needs = dict.fromkeys(("extensionsUsed", "extensionsRequired"), ("KHR_texture_basisu",))
    edit_gltf(path := export(tmp_path / "Stroll.glb"), lambda file: file.update(needs))
    assert_moves_as(*imported(path), expected)
