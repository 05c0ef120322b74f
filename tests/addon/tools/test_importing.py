"""Import Clips, bone maps, and retargeting between characters that are made here."""

import json

import bpy
import numpy as np
import pytest

import animgraph
from animgraph.animgraph_addon import versions
from animgraph.animgraph_addon.demo.clips import add_clips
from animgraph.animgraph_addon.demo.figure import add_figure
from animgraph.animgraph_addon.files import characters
from animgraph.animgraph_addon.live.session import session
from animgraph.animgraph_addon.tools import importing
from animgraph.runtime import AnimGraphError
from support.blender.figures import altered_copy, assert_same_joints_on_a_copy, write_bvh
from support.blender.scenes import (
    add_action,
    add_rig,
    attach,
    bone,
    go,
    messages,
    play,
    reopen,
    world_matrices,
)
from support.graphs import blend, clip, link

ops = bpy.ops.animgraph


@pytest.fixture(scope="module")
def demo_file(tmp_path_factory):
    """The demo's skeleton with its clips, and no mesh."""
    animgraph.register()
    bpy.ops.wm.read_homefile(use_empty=True)
    rig = add_figure(bpy.context.scene.collection)
    for action in add_clips(rig).values():
        action.use_fake_user = True
    bpy.data.batch_remove(rig.children)
    bpy.context.view_layer.objects.active = rig
    characters.save_file(path := tmp_path_factory.mktemp("demo") / "demo.blend")
    return path


@pytest.fixture
def rig(demo_file):
    characters.open_file(demo_file)
    return bpy.data.objects["Demo"]


def head(rig, name, frame=None):
    return world_matrices(rig, frame)[rig.pose.bones.find(name), :3, 3]


def way(rig, start, end, frame=None):
    line = head(rig, end, frame) - head(rig, start)
    return line / np.linalg.norm(line)


def counts():
    return {name: len(getattr(bpy.data, name)) for name in ("objects", "scenes", "collections", "meshes")}


@pytest.mark.slow
def test_many_files_give_named_clips_that_are_kept_and_nothing_else(rig, tmp_path, capfd):
    for name in ("stroll", "Walk"):
        write_bvh(tmp_path / f"{name}.bvh")
    (tmp_path / "torn.bvh").write_text(write_bvh(tmp_path / "torn.bvh").read_text()[:700])
    (tmp_path / "junk.fbx").write_bytes(b"junk")
    rig.select_set(True)
    bpy.ops.object.mode_set(mode="POSE")
    before, walk = counts(), bpy.data.actions["Walk"]
    with pytest.warns(UserWarning) as told:
        actions = animgraph.import_clips(sorted(tmp_path.iterdir()))
    capfd.readouterr()  # Blender's own importer prints its traceback.
    junk, torn = (str(each.message) for each in told if each.category is UserWarning)
    assert "junk.fbx" in junk and "torn.bvh" in torn
    assert [action.name for action in actions] == ["Walk.001", "stroll"] and walk.name == "Walk"
    assert (counts(), bpy.context.scene.render.fps, bpy.context.mode) == (before, 24, "POSE")
    assert bpy.context.selected_objects == [rig]
    reopen(tmp_path)
    first, second = (bpy.data.actions[name].animgraph for name in ("Walk.001", "stroll"))
    assert first.skeleton == second.skeleton and len(bpy.data.armatures) == 2
    assert (first.frame_rate, first.skeleton.animgraph.unit) == pytest.approx((60, 0.01))


def test_the_operator_takes_files_or_a_folder_and_stopping_leaves_nothing(rig, tmp_path):
    paths = [write_bvh(tmp_path / f"{name}.bvh") for name in "ab"]
    before = set(bpy.data.user_map())
    work = importing.import_clips(paths)
    next(share for share in work if share >= 0.5)
    work.close()
    assert set(bpy.data.user_map()) == before
    ops.import_clips(directory=str(tmp_path), files=[{"name": "b.bvh"}])
    ops.import_clips(directory=str(tmp_path))
    assert {"a", "b", "b.001"} < set(bpy.data.actions.keys())
    with pytest.raises(RuntimeError, match="there is no such file"):
        ops.import_clips(directory=str(tmp_path), files=[{"name": "c.bvh"}])


@pytest.mark.parametrize(("has", "drops", "length"), [(True, True, 29), (True, False, 30), (False, True, 29)])
def test_a_leading_t_pose_is_dropped(tmp_path, has, drops, length):
    (action,) = animgraph.import_clips(write_bvh(tmp_path / "a.bvh", t_pose=has), drop_t_pose=drops)
    assert np.ptp(action.frame_range) == length


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_capture_is_read_with_any_encoding_and_decimal_commas(tmp_path, encoding):
    path = write_bvh(tmp_path / "a.bvh")
    path.write_text(path.read_text().replace(".", ","), encoding, newline="\r\n")
    (action,) = animgraph.import_clips(path)
    assert (action.animgraph.frame_rate, *action.frame_range) == (60, 1, 30)


def test_a_capture_plays_on_the_demo_with_its_markers_curves_and_travel(rig, tmp_path):
    path = write_bvh(tmp_path / "a.bvh", frames=61)
    (action,) = animgraph.import_clips(path)
    action.pose_markers.new("step").frame, rig["mood"] = 31, 0.0
    slot = versions.slots(action, "OBJECT")[0]
    versions.new_fcurve(action, slot, '["mood"]', 0).keyframe_points.insert(1, 0.75)
    bpy.ops.import_anim.bvh(filepath=str(path))
    source, settings = bpy.context.object, attach(rig, {"a": clip("a")}).nodes["a"].settings
    assert settings.action == action and not messages(rig)
    for frame in (1, 7, 13):
        for theirs, ours in (
            ("LeftArm LeftForeArm", "upper_arm.L forearm.L"),
            ("RightLeg RightFoot", "shin.R foot.R"),
        ):
            expected = way(source, *theirs.split(), 1 + (frame - 1) * 2.5)
            assert way(rig, *ours.split(), frame) == pytest.approx(expected, abs=1e-4)
    assert [(e.name, e.frame) for e in animgraph.events(rig, 1, 20)] == [("step", 13)] and rig["mood"] == 0.75
    legs = sum(rig.data.bones[name].length for name in ("thigh.L", "shin.L")) / 0.82
    for action.animgraph.keep_distances, metres in ((False, legs), (True, 1)):
        assert head(rig, "hips", 13)[1] - head(rig, "hips", 1)[1] == pytest.approx(-0.5 * metres, abs=2e-3)


def test_a_spine_of_two_bones_turns_one_of_five_evenly(tmp_path):
    bpy.ops.import_anim.bvh(filepath=str(path := write_bvh(tmp_path / "a.bvh")))
    rig = bpy.context.object
    expected = {name: world_matrices(rig, 1)[rig.pose.bones.find(name)] for name in ("Chest", "Head")}
    bpy.ops.object.mode_set(mode="EDIT")
    for each in rig.data.edit_bones:
        each.select = each.select_head = each.select_tail = each.name == "Spine"
    bpy.ops.armature.subdivide(number_cuts=3)
    bpy.ops.object.mode_set(mode="OBJECT")
    attach(rig, {"a": clip(animgraph.import_clips(path)[0].name)})
    go(1)
    spine = [rig.pose.bones[animgraph.bone_map(rig)[f"spine_{i}"]] for i in range(1, 6)]
    assert all(1 < np.degrees(bone.matrix_basis.to_quaternion().angle) < 9 for bone in spine)
    for name, matrix in expected.items():
        assert np.array(rig.pose.bones[name].matrix)[:3, :3] == pytest.approx(matrix[:3, :3], abs=1e-5)


@pytest.mark.parametrize("is_renamed", [False, True])
def test_a_clip_gives_the_same_joints_on_a_copy_of_its_skeleton(rig, is_renamed):
    assert_same_joints_on_a_copy(rig, bpy.data.actions["Run"], is_renamed)


@pytest.mark.slow
@pytest.mark.parametrize("suffix", ["fbx", "glb", "blend"])
def test_a_file_with_the_same_names_and_another_rest_pose_plays_right(rig, demo_file, tmp_path, suffix):
    play(rig, bpy.data.actions["Run"])
    expected = [head(rig, name, 6) for name in ("hand.L", "foot.R", "head")]
    bpy.data.batch_remove([action for action in bpy.data.actions if action.name != "Run"])
    bpy.context.scene.frame_start, bpy.context.scene.frame_end = first, last = 0, 12
    characters.save_file(path := tmp_path / f"dash.{suffix}", (first, last))
    copy, _ = altered_copy(rig, is_renamed=False)
    bpy.data.batch_remove([rig, *bpy.data.actions])
    (action,) = animgraph.import_clips(path)
    assert action.name == {"fbx": "dash", "glb": "Baked", "blend": "Run"}[suffix]
    action.animgraph.frame_rate = 24
    attach(copy, {"a": clip(action.name)})
    found = [head(copy, name, 6) for name in ("hand.L", "foot.R", "head")]
    assert np.array(found) == pytest.approx(np.array(expected), abs=1e-3) and not messages(copy)


def test_a_clip_on_its_own_skeleton_is_left_as_it_is_and_another_is_made_once(rig, tmp_path):
    native = bpy.data.actions["Run"]
    animgraph.import_clips(write_bvh(tmp_path / "a.bvh"))
    attach(
        rig,
        {"a": clip("a"), "run": clip("Run"), "mix": blend(link("x"), {"a": 0, "run": 1})},
        {"x": "number"},
    )
    clips = dict(session.rig(rig).binding.clips)
    animgraph.set_source(native, rig)
    assert session.rig(rig, verify=True).binding.clips == clips and not messages(rig)


def test_a_map_is_edited_saved_and_loaded_and_its_holes_are_listed(rig, tmp_path):
    (action,) = animgraph.import_clips(write_bvh(tmp_path / "a.bvh"))
    attach(rig, {"a": clip("a")})
    right = head(rig, "hand.L", 5)
    ops.edit_bone_map()
    ops.export_bone_map(filepath=str(tmp_path / "map.json"))
    for joint in ("left_forearm", "right_foot"):
        rig.data.animgraph.bone_map[joint].bone = ""
    (message,) = messages(rig)
    assert all(part in message for part in ("rig 'Demo'", "'left_forearm'", "'right_foot'", "'forearm.L'"))
    ops.import_bone_map(filepath=str(tmp_path / "map.json"))
    assert head(rig, "hand.L") == pytest.approx(right)
    animgraph.set_bone_map(action, animgraph.bone_map(action) | {"left_hand": "RightHand"})
    assert "'RightHand' in its bone map as both" in messages(rig)[0]
    ops.guess_bone_map(armature=action.animgraph.skeleton.name)
    assert head(rig, "hand.L") == pytest.approx(right) and not messages(rig)


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ({"format": "animgraph"}, "is not a bone map"),
        ({"version": 2}, "format version 2, newer than"),
        ({"bones": ["hips"]}, "must give a bone for each joint"),
        ({"bones": {"hip": "hips"}}, "no joint 'hip'"),
        ({"bones": {"hips": 3}}, "must be the name of a bone"),
        ({"bones": {"hips": "hip"}}, "has no bone 'hip' for hips"),
        ({"bones": {}}, "maps no bones"),
    ],
)
def test_a_bad_map_file_is_refused_and_changes_nothing(rig, tmp_path, document, message):
    (path := tmp_path / "map.json").write_text(
        json.dumps({"format": "animgraph bone map", "version": 1} | document)
    )
    with pytest.raises(AnimGraphError, match=message):
        animgraph.set_bone_map(rig, path)
    assert not rig.data.animgraph.bone_map


def test_a_skeleton_that_is_not_humanoid_is_refused_with_its_bones(tmp_path):
    rig = add_rig(bones=("stem", "stalk", "bud"))
    animgraph.import_clips(write_bvh(tmp_path / "a.bvh"))
    attach(rig, {"a": clip("a")})
    (message,) = messages(rig)
    assert "cannot be retargeted" in message and "'stalk'" in message and "'left_hand'" in message
    ops.set_source(action="a", rig="")
    assert "keys nothing that this rig has" in messages(rig)[0]


def test_a_source_with_constraints_plays_as_they_left_it():
    rig = add_rig()
    follow = rig.pose.bones["foot"].constraints.new("COPY_ROTATION")
    follow.target, follow.subtarget = rig, "hip"
    action = add_action("Turn", rig, {('pose.bones["knee"].rotation_quaternion', 1): {0: 0, 10: 1}})
    play(rig, action)
    copy, _ = altered_copy(rig, is_renamed=False)
    copy.pose.bones["foot"].constraints.remove(copy.pose.bones["foot"].constraints[0])
    ops.set_source(action="Turn", rig=rig.name)
    attach(copy, {"a": clip("Turn")})
    orientations = [world_matrices(copy, frame)[2, :3, :3] for frame in (1, 9)]
    assert orientations[0] == pytest.approx(orientations[1], abs=1e-6) and head(
        copy, "foot", 9
    ) == pytest.approx(head(rig, "foot", 8), abs=1e-4)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: "\n".join(text.split("\n")[:-11]), "cut off after 20 of its 30 frames"),
        (lambda text: text.replace("92.000", "nan", 1), "line 130 has 'nan' in place of a number"),
        (lambda text: text.replace("92.000", "92.000 0", 1), "line 130 has 67 numbers in place of 66"),
        (lambda text: text.replace("OFFSET 0 3", "OFFSET 0 inf", 1), "has 'inf' in place of a number"),
        (lambda text: text.replace("Yposition", "Y position", 1), "line 5 has 'y' in place of a channel"),
        (lambda text: text.replace("CHANNELS 6", "CHANNELS 5", 1), "line 5 lists 6 channels"),
        (lambda text: text.replace("}", "", 1), "a '}' is missing before line 127"),
        (lambda text: text.replace("0.016667", "0"), "its Frame Time is '0'"),
    ],
)
def test_a_capture_that_would_be_misread_is_refused(tmp_path, damage, message):
    path = write_bvh(tmp_path / "a.bvh")
    path.write_text(damage(path.read_text()))
    with pytest.raises(AnimGraphError, match=f"a.bvh: .*{message}"):
        animgraph.import_clips(path)
    assert not bpy.data.actions


def test_long_toes_bend_on_the_ground_where_the_sources_are_stiff(rig, tmp_path):
    attach(rig, {"a": clip(animgraph.import_clips(write_bvh(tmp_path / "a.bvh", frames=61))[0].name)})
    toe = rig.pose.bones[animgraph.bone_map(rig)["left_toe"]]
    tips = [go(frame) or toe.tail.z - toe.bone.tail_local.z for frame in range(1, 25)]
    assert min(tips) == pytest.approx(0, abs=0.005)


def test_a_rig_that_has_only_the_trunks_names_in_common_gets_the_limbs_too(tmp_path):
    bpy.ops.import_anim.bvh(filepath=str(path := write_bvh(tmp_path / "a.bvh")))
    rig = bpy.context.object
    expected = way(rig, "LeftForeArm", "LeftHand", 1)
    for each in [each for each in rig.data.bones if "Arm" in each.name or "Hand" in each.name]:
        each.name = f"my_{each.name}"
    attach(rig, {"a": clip(animgraph.import_clips(path)[0].name)})
    assert way(rig, "my_LeftForeArm", "my_LeftHand", 1) == pytest.approx(expected, abs=1e-4)


def test_keys_that_needed_constraints_play_on_the_same_bones_without_and_follow_an_edit():
    rig, bare = add_rig(), add_rig("Bare")
    follow = rig.pose.bones["knee"].constraints.new("COPY_ROTATION")
    follow.target, follow.subtarget = rig, "hip"
    action = add_action("Turn", rig, {(bone("hip", "rotation_quaternion"), 1): {0: 0, 10: 1}})
    play(rig, action)
    animgraph.set_source(action, rig)
    attach(bare, {"a": clip("Turn")})
    assert head(bare, "foot", 9) == pytest.approx(head(rig, "foot", 8), abs=1e-4) and not messages(bare)
    next(versions.all_fcurves(action)).keyframe_points[1].co.y = 2
    rig.name = "Renamed"
    action.update_tag()
    assert head(bare, "foot", 9) == pytest.approx(head(rig, "foot", 8), abs=1e-4) and not messages(bare)
    assert (len(bpy.data.objects), len(bpy.data.scenes), len(bpy.data.actions)) == (2, 1, 3)
    bpy.data.objects.remove(rig)
    next(versions.all_fcurves(action)).keyframe_points[1].co.y = 3
    assert "without the edits since" in messages(bare)[0]


@pytest.mark.parametrize("suffix", [".fbx", ".glb"])
def test_edits_to_an_imported_clip_that_moved_its_object_play(tmp_path, suffix):
    rig = add_rig()
    play(rig, add_action("Go", rig, {("location", 1): {0: 0, 10: -5}, bone("foot"): {0: 0, 10: 1}}))
    characters.save_file(path := tmp_path / f"go{suffix}", (0, 10))
    bpy.ops.wm.read_homefile(use_empty=True)
    (action,) = animgraph.import_clips(path)
    attach(rig := add_rig(), {"a": clip(action.name)})
    reopen(tmp_path)
    rig, action = bpy.data.objects["Rig"], bpy.data.objects["Rig"].animgraph.graph.action_uses[0].action
    before = head(rig, "foot", 9) - head(rig, "hip", 9)
    for curve in versions.all_fcurves(action):
        for key in curve.keyframe_points if curve.data_path in ("location", bone("foot")) else ():
            key.co.y *= 2 if curve.data_path == "location" else 0
    action.update_tag()
    bpy.context.view_layer.update()
    assert head(rig, "hip", 9) == pytest.approx((0, -8, 0), abs=1e-3) and not messages(rig)
    assert np.linalg.norm(head(rig, "foot", 9) - head(rig, "hip", 9) - before) == pytest.approx(0.8, abs=1e-3)
    assert (len(bpy.data.objects), len(bpy.data.scenes)) == (1, 1)


def test_the_travel_of_an_fbx_files_armature_object_is_kept(tmp_path):
    rig = add_rig()
    play(rig, add_action("Go", rig, {("location", 1): {0: 0, 10: -5}, bone("foot"): {0: 0, 10: 1}}))
    characters.save_file(path := tmp_path / "go.fbx", (0, 10))
    expected = head(rig, "foot", 4)
    bpy.data.batch_remove([rig, *bpy.data.actions])
    attach(rig := add_rig(), {"a": clip(animgraph.import_clips(path)[0].name)})
    assert head(rig, "foot", 4) == pytest.approx(expected, abs=1e-3)
