"""Other people's rigs and clips, against Blender playing them."""

import bpy
import numpy as np
import pytest

import animgraph
from animgraph.animgraph_addon import versions
from animgraph.animgraph_addon.files import characters
from animgraph.animgraph_addon.storage import armature
from support.blender.scenes import add_graph, difference, go, keys, matrices, open_rig, play, reset_pose
from support.graphs import clip
from support.processes import SHARED

FILES = sorted(
    path.relative_to(SHARED) for path in SHARED.glob("data/*/**/*") if path.suffix in characters.INPUTS
)


def sample_times(action):
    """Every whole frame, of the action and of the scene, and times between them."""
    start, end = action.frame_range
    whole = np.union1d(np.arange(np.ceil(start), end), np.append(np.arange(start, end), end))
    between = np.random.default_rng(0).uniform(start, end, 12)
    return [(float(np.float32(time)), time in whole) for time in (*whole, *between)]


def worst_errors(rig, actions, prepare):
    """Degrees and heights on whole frames, and degrees between them."""
    tree = add_graph({"clip": clip("", play_mode="once_and_hold")})
    heads = np.array([bone.head_local for bone in rig.data.bones])
    height = np.ptp((heads @ np.array(rig.matrix_world.to_3x3().normalized()).T)[:, 2])
    for track in rig.animation_data_create().nla_tracks:
        track.mute = True
    worst = np.zeros(3)
    for action in actions:
        times = sample_times(action)
        rig.animgraph.enabled = False
        prepare(rig)
        play(rig, action)
        expected = [matrices(rig, time) for time, _ in times]
        tree.nodes["clip"].settings.action = action
        animgraph.attach(rig, tree)
        rig.animgraph.start_frame = 0
        assert not [problem for problem in animgraph.problems(rig) if problem.is_error]
        for (time, is_whole), theirs in zip(times, expected, strict=True):
            angle, distance = difference(matrices(rig, time - action.frame_range[0]), theirs)
            worst = np.maximum(worst, (angle, distance / height, 0) if is_whole else (0, 0, angle))
    return worst


def bone_actions():
    return [a for a in bpy.data.actions if any("pose." in c.data_path for c in versions.all_fcurves(a))]


@pytest.mark.slow
@pytest.mark.parametrize("path", FILES or ["data"], ids=str)
def test_every_clip_matches_blender(path, record_property):
    rig = open_rig(path)
    if rig is None or not bone_actions():
        pytest.skip("has no clips for bones")
    bpy.data.batch_remove([obj for obj in bpy.data.objects if obj.type == "MESH"])
    worst = worst_errors(rig, bone_actions(), reset_pose)
    record_property("worst", worst.tolist())
    assert (worst < (0.01, 1e-5, 0.5)).all(), worst


@pytest.mark.slow
def test_a_rig_that_is_imported_in_a_pose_can_keep_it_where_clips_have_no_keys():
    rig = open_rig("data/gltf/RobotExpressive.glb")
    imported = armature.read_pose(rig)
    rig.animgraph.unkeyed = "POSE"
    worst = worst_errors(rig, bone_actions(), lambda rig: armature.restore_pose(rig, imported))
    assert (worst < (0.01, 1e-5, 0.5)).all(), worst


@pytest.mark.slow
@pytest.mark.parametrize("path", ["data/gltf/MorphStressTest.gltf", "data/gltf/RobotExpressive.glb"])
def test_every_shape_key_clip_matches_blender(path):
    rig = open_rig(path) or bpy.data.objects["Main"]
    (key,) = bpy.data.shape_keys
    actions = [
        a for a in bpy.data.actions if any("key_blocks" in c.data_path for c in versions.all_fcurves(a))
    ]
    assert len(actions) >= 3
    tree = add_graph({"clip": clip("", play_mode="once_and_hold")})
    animgraph.attach(rig, tree)
    rig.animgraph.start_frame = 0
    for action in actions:
        tree.nodes["clip"].settings.action = action
        curves = [curve for curve in versions.all_fcurves(action) if "key_blocks" in curve.data_path]
        for time, _ in sample_times(action):
            go(time - action.frame_range[0])
            found = [key.path_resolve(curve.data_path) for curve in curves]
            assert found == pytest.approx([np.clip(curve.evaluate(time), 0, 1) for curve in curves], abs=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize(
    "path", ["data/gltf/Knight.glb", "data/fbx/Male_Casual.fbx", "data/blend/Female_Dress.blend"]
)
def test_keying_a_parameter_leaves_every_source_clip_alone(path):
    rig = open_rig(path)
    before = {action: keys(action) for action in bpy.data.actions}
    animgraph.attach(rig, add_graph({"clip": clip(bpy.data.actions[1].name)}, {"speed": "number"}))
    rig.keyframe_insert('["speed"]', frame=200)
    assert {action: keys(action) for action in before} == before
    assert rig.animation_data.action not in before


@pytest.mark.slow
@pytest.mark.parametrize("suffix", [".glb", ".fbx"])
def test_a_stock_export_with_a_live_graph_keeps_each_clips_own_motion(tmp_path, suffix):
    def exported(name):
        path = tmp_path / (name + suffix)
        (bpy.ops.export_scene.gltf if suffix == ".glb" else bpy.ops.export_scene.fbx)(filepath=str(path))
        characters.open_file(path)
        return {
            (action.name, curve.data_path, curve.array_index): [curve.evaluate(f) for f in (2, 9, 15)]
            for action in bpy.data.actions
            for curve in versions.all_fcurves(action)
            if "b_" in curve.data_path and "rotation" in curve.data_path and "Parameters" not in action.name
        }

    open_rig("data/gltf/Fox.glb")
    plain = exported("plain")
    animgraph.attach(open_rig("data/gltf/Fox.glb"), add_graph({"clip": clip("Walk")}))
    live = exported("live")
    assert len({name for name, _, _ in plain}) == 3
    for channel, values in plain.items():
        assert live[channel] == pytest.approx(values, abs=1e-5), channel
