"""Which takes become clips, and what they are called."""

import struct
import warnings

import bpy
import numpy as np
import pytest
from mathutils import Matrix

import animgraph
from animgraph.animgraph_addon.tools.importing.gathering import Found
from animgraph.animgraph_addon.tools.importing.naming import clip_names
from animgraph.runtime import AnimGraphError
from support.blender.downloads import add_empty, add_walker, export, key, name_takes
from support.blender.exports import add_skin
from support.blender.scenes import add_action, add_rig, attach, bone, play, reset_pose
from support.graphs import clip


def names_from(paths, **options):
    bpy.ops.wm.read_homefile(use_empty=True)
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        return [action.name for action in animgraph.import_clips(paths, **options)]


def hold(rig, name, **turns):
    """Have the rig play two frames of its rest pose, with some bones turned about the world's Y."""
    rig.animation_data_clear()
    reset_pose(rig)
    for posed in rig.pose.bones:
        axes, turn = posed.bone.matrix_local, Matrix.Rotation(turns.get(posed.name, 0), 4, "Y")
        posed.rotation_euler = (axes.inverted() @ turn @ axes).to_euler(posed.rotation_mode)
        for frame in (1, 2):
            posed.keyframe_insert("rotation_euler", frame=frame)
    rig.animation_data.action.name, rig.animation_data.action.use_fake_user = name, True


@pytest.mark.parametrize(
    "take",
    [
        *("", "mixamo.com", "Take 001", "take_2", "Unreal Take", "Default Take", "Scene", "animation"),
        *(
            "Animation_0",
            "Anim_3",
            "BaseLayer",
            "Base Layer",
            "Action.001",
            "HeroAction",
            "C4D Animation Take",
        ),
        *("Armature|mixamo.com|Layer0", "Armature.001|mixamo.com|Layer0.002", "root|Unreal Take|Base Layer"),
        *("Armature|Armature|Take 001|BaseLayer", "Armature|ArmatureAction", "AnimStack", "TempMotion"),
    ],
)
def test_a_take_with_a_default_name_is_named_for_its_file(take):
    assert clip_names([Found(None, None, take)], "Jog", keeps_names=False) == ["Jog"]


@pytest.mark.parametrize(
    ("takes", "names"),
    [
        (["Armature|Armature|Walk", "Bip01|run|run:BaseAnimation"], ["Walk", "run"]),
        (["TakeDamage", "Take Off", "Reaction", "Player 1", "JumpAction"], None),
        (["C:\\export\\sneak.bvh", "Walk.v2"], ["sneak", "Walk.v2"]),
        (["Take 001", "Take 002", "Idle", "Idle"], ["Jog 1", "Jog 2", "Idle", "Idle 2"]),
        (["Take 001", "Idle"], ["Jog", "Idle"]),
    ],
)
def test_a_take_keeps_the_name_that_someone_gave_it(takes, names):
    assert clip_names([Found(None, None, take) for take in takes], "Jog", False) == (names or takes)


@pytest.mark.slow
def test_an_fbx_file_gives_its_takes_whole_names_and_no_reference_pose(tmp_path):
    rig, long = add_walker(tmp_path), "Walk_forward_with_a_rifle_held_at_the_hip_looking_left"
    rig.animation_data.action.name, rig.animation_data.action.use_fake_user = long, True
    hold(rig, "T-Pose", LeftArm=-1.5, RightArm=1.5)
    hold(rig, "Take 001")
    hold(rig, "Lean_A_Pose", Spine=0.4)
    path = export(tmp_path / "Hero.fbx", bake_anim_use_all_actions=True)
    assert names_from(path) == ["Lean_A_Pose", long]
    assert {"T-Pose", "Hero"} < set(names_from(path, drop_t_pose=False))


def test_a_repeated_take_gives_one_clip_unless_it_has_its_own_name(tmp_path):
    add_walker(tmp_path)
    takes = ("Take 001", "Armature|Walk", "Walk", "Walk.001", "Patrol")
    assert names_from(name_takes(export(tmp_path / "a.glb"), *takes)) == ["Patrol", "Walk"]
    attach(rig := add_rig(bones=("Hips",)), {"a": clip("Armature|Walk")})
    assert rig.animgraph.graph.nodes["a"].settings.action.name == "Walk"


def test_a_name_that_several_files_share_gives_way_to_theirs(tmp_path):
    add_walker(tmp_path)
    paths = [name_takes(export(tmp_path / f"{name}.glb"), "Export_v3") for name in ("Jog", "Run", "Sneak")]
    assert names_from(paths[:2]) == ["Jog", "Run"]
    assert names_from(paths[0]) == ["Export_v3"] and animgraph.import_clips(paths[2])[0].name == "Sneak"


@pytest.mark.slow
@pytest.mark.parametrize("suffix", [".fbx", ".glb"])
def test_a_folder_gives_its_clips_and_poses_and_nothing_of_its_characters(tmp_path, suffix):
    rig = add_walker(tmp_path)
    export(tmp_path / f"Walking{suffix.upper()}")
    hold(rig, "Action", Spine=0.4, LeftForeArm=1.0)
    export(tmp_path / f"Sitting{suffix}")
    add_skin(rig)
    for name, turns in (
        ("Bound", {}),
        ("Spread", {"LeftArm": -1.5, "RightArm": 1.5}),
        ("Bowing", {"Spine": 0.5}),
    ):
        hold(rig, "Action", **turns)
        export(tmp_path / f"{name}{suffix}")
    export(tmp_path / f"Plain{suffix}", **{"bake_anim" if suffix == ".fbx" else "export_animations": False})
    for name in (f"._Walking{suffix}", "License.txt"):
        (tmp_path / name).write_bytes(b"\0\5")
    assert names_from(tmp_path) == ["Bowing", "Sitting", "Walking"]
    with pytest.raises(AnimGraphError, match=r"Bound.* has no animation, only a character"):
        animgraph.import_clips(tmp_path / f"Bound{suffix}")
    (tmp_path / "empty").mkdir()
    with pytest.raises(AnimGraphError, match="has no files with clips"):
        animgraph.import_clips(tmp_path / "empty")


def test_a_blend_file_gives_no_clips_of_its_cameras(tmp_path):
    add_walker(tmp_path).animation_data.action.name = "WalkerAction"
    key(add_empty("Camera"), "location", {1: (0, 0, 0), 8: (1, 0, 0)})
    bpy.ops.wm.save_as_mainfile(filepath=str(path := tmp_path / "Stroll.blend"), copy=True)
    assert names_from(path) == ["Stroll"]


def test_the_layers_of_an_fbx_take_give_one_clip(tmp_path):
    rig = add_rig()
    for name, last in (("Base", 24), ("Tweak", 4)):
        play(rig, add_action(name, rig, {bone("hip"): {0: 0, last: 1}}))
    data = export(path := tmp_path / "a.fbx", bake_anim_use_all_actions=True).read_bytes()
    # An object's number comes before its name, and is written again in each of its connections.
    base, tweak = (
        data[(at := data.index(name + b"\0\1AnimStack")) - 14 : at - 5]
        for name in (b"Rig|Base", b"Rig|Tweak")
    )
    links = data.rindex(b"Connections")
    path.write_bytes(data[:links] + data[links:].replace(tweak, base))
    with pytest.warns(UserWarning, match="several animation layers"):
        (action,) = animgraph.import_clips(path)
    assert np.ptp(action.frame_range) == 24


def test_takes_that_are_parts_of_one_timeline_play_their_own_part(tmp_path):
    rig = add_rig()
    for name in ("First", "Second"):
        play(rig, add_action(name, rig, {bone("hip"): {0: 0, 24: 24}}))
    data = export(path := tmp_path / "a.fbx", bake_anim_use_all_actions=True).read_bytes()
    second, stacks = 46_186_158_000, data.index(b"First\0\1AnimStack")
    at = data.index(struct.pack("<q", second), data.index(b"LocalStop", stacks))
    path.write_bytes(data[:at] + struct.pack("<q", second // 2) + data[at + 8 :])
    assert names_from(path) == ["First", "Second"]
    assert [np.ptp(bpy.data.actions[name].frame_range) for name in ("First", "Second")] == [12, 24]


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("a.fbx", lambda data: data[: len(data) // 2], "it is cut short"),
        ("a.fbx", lambda data: b"; FBX 7.4.0 project file\nFBXHeaderExtension:  {", "an ASCII FBX file"),
        ("a.fbx", lambda data: data[:23] + struct.pack("<I", 6100) + data[27:], "only FBX 2011 and later"),
        ("a.vrma", lambda data: data[:100], "it is cut short"),
        ("a.vrma", lambda data: b"<html>", "not a VRM file"),
        ("a.glb", lambda data: data.replace(b'"children":[0]', b'"children":[7]'), "item 7 of a list"),
        ("a.glb", lambda data: data.replace(b'"channels"', b'"chennals"'), "'channels' is missing"),
    ],
)
def test_a_damaged_file_is_named_and_leaves_nothing(tmp_path, name, damage, message):
    play(rig := add_rig(), add_action("Go", rig, {bone("hip"): {1: 0, 4: 1}}))
    bpy.context.scene.frame_end = 4
    path = export(tmp_path / name)
    path.write_bytes(damage(path.read_bytes()))
    before = set(bpy.data.user_map())
    with pytest.raises(AnimGraphError, match=f"Cannot read .*{name}: .*{message}"):
        animgraph.import_clips(path)
    assert set(bpy.data.user_map()) == before
