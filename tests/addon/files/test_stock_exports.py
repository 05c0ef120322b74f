"""Blender's own exporters make no takes of the actions that hold our keys."""

import bpy
import pytest

import animgraph
from support.blender.exports import gltf
from support.blender.rigs import key
from support.blender.scenes import add_runner


@pytest.fixture
def rig():
    rig = add_runner()
    bpy.data.actions["Ramp"].use_frame_range, bpy.data.actions["Ramp"].frame_range = True, (0, 4)
    animgraph.set_parameter(rig, "speed", 2, 3)
    animgraph.add_take(rig, "Go", keys={"speed": {1: 0, 4: 1}})
    bpy.ops.animgraph.load_take_keys()
    return rig


def gltf_takes(path):
    bpy.ops.export_scene.gltf(filepath=str(path))
    return sorted(each["name"] for each in gltf(path)["animations"])


def test_gltf_has_the_rigs_own_action_only_for_motion_that_the_user_keyed_in_it(rig, tmp_path):
    assert gltf_takes(tmp_path / "out.glb") == ["Ramp"]
    key(rig, location={1: (0, 0, 0), 4: (1, 0, 0)})
    assert gltf_takes(tmp_path / "out.glb") == ["Ramp", "Rig Parameters"]


@pytest.mark.parametrize("is_live", [False, True])
def test_fbx_has_none_but_the_active_action_and_leaves_none_behind(rig, tmp_path, is_live):
    """The exporter writes an object's active action whatever it holds."""
    rig.animgraph.enabled, names = is_live, bpy.data.actions.keys()
    bpy.ops.export_scene.fbx(filepath=str(tmp_path / "out.fbx"))
    assert bpy.data.actions.keys() == names and rig.animgraph.enabled == is_live
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.ops.import_scene.fbx(filepath=str(tmp_path / "out.fbx"))
    takes = {action.name.rpartition("|")[2] for action in bpy.data.actions}
    assert takes - ({"Rig Parameters"} if is_live else set()) == {"Ramp"}
