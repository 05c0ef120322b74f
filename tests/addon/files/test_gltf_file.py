"""A character from a .glb file stands as the file has it."""

import json

import bpy
import numpy as np
import pytest

import animgraph
from animgraph.animgraph_addon import cli
from animgraph.animgraph_addon.files import characters
from support.blender.exports import add_skin, channel, edit_gltf, gltf
from support.blender.scenes import add_action, add_ramp, add_rig, attach, bone, go, play
from support.graphs import clip, document


@pytest.mark.parametrize("scale", [100, 0.01, (1, 2, 3)])
def test_a_prop_on_a_scaled_armature_is_in_its_place(tmp_path, scale):
    add_skin(rig := add_rig())
    rig.scale = np.ones(3) * scale
    play(rig, add_action("Bend", rig, {(bone("knee", "rotation_quaternion"), 1): {0: 0, 4: 0.5}}))
    bpy.context.scene.collection.objects.link(hat := bpy.data.objects.new("Hat", None))
    hat.parent, hat.parent_type, hat.parent_bone, hat.location = rig, "BONE", "foot", (0.5, 0, 0)
    go(4)
    wanted = np.array(hat.matrix_world.translation)
    characters.save_file(path := tmp_path / "a.glb", (0, 4))
    characters.open_file(path)
    go(4)
    assert np.array(bpy.data.objects["Hat"].matrix_world.translation) == pytest.approx(
        wanted, rel=1e-3, abs=1e-5
    )


@pytest.mark.parametrize(("option", "height"), [([], 3), (["--unkeyed", "rest"], 1)])
def test_a_bone_that_a_clip_does_not_key_is_where_the_file_has_it(tmp_path, option, height):
    add_skin(rig := add_rig())
    play(rig, add_action("Slide", rig, {bone("knee"): {0: 5, 4: 9}, bone("foot"): {0: 0, 4: 1}}))
    characters.save_file(path := tmp_path / "a.glb", (0, 4))

    def add_a_clip_without_the_knee(file):
        knee = [node["name"] for node in file["nodes"]].index("knee")
        file["nodes"][knee]["translation"], first = [0, 3, 0], file["animations"][0]
        channels = [each for each in first["channels"] if each["target"]["node"] != knee]
        file["animations"].append(first | {"name": "Tap", "channels": channels})

    edit_gltf(path, add_a_clip_without_the_knee)
    (graph := tmp_path / "g.json").write_text(json.dumps(document({"tap": clip("Tap")})))
    words = ["bake", path, "--graph", graph, "--frames", "1:3", *option, "-o", tmp_path / "b.glb"]
    assert cli.run(list(map(str, words))) == 0
    assert channel(tmp_path / "b.glb", "knee", "translation")[1][:, 1] == pytest.approx(
        [height] * 3, abs=0.01
    )


def test_the_travel_of_a_clip_that_the_graph_does_not_play_stays_out(tmp_path):
    add_skin(rig := add_rig())
    play(rig, add_action("Go", rig, {"location": {1: 0, 5: 4}, bone("foot"): {1: 0, 5: 1}}))
    characters.save_file(path := tmp_path / "a.glb", (1, 5))
    add_ramp("Still", rig, rate=0).use_fake_user = True
    characters.save_file(clips := tmp_path / "clips.blend")
    (graph := tmp_path / "g.json").write_text(json.dumps(document({"still": clip("Still")})))
    words = ["attach", path, "--graph", graph, "--clips", clips, "-o", tmp_path / "b.blend"]
    assert cli.run(list(map(str, words))) == 0
    go(5)
    assert bpy.data.objects["Rig"].matrix_world.translation.length == pytest.approx(0, abs=1e-5)


def test_an_export_keeps_all_the_bones_of_a_vertex(tmp_path):
    skin = add_skin(rig := add_rig(bones=("hip", *"abcde")))
    for group in skin.vertex_groups:
        group.add([0], 1, "REPLACE")
    add_ramp("Ramp", rig)
    attach(rig, {"ramp": clip("Ramp")})
    animgraph.add_take(rig, "Go", 1, 2)
    animgraph.export_takes(rig, tmp_path / "a.glb")
    assert "WEIGHTS_1" in gltf(tmp_path / "a.glb")["meshes"][0]["primitives"][0]["attributes"]


@pytest.mark.parametrize("form", ["glb with points", "gltf with points", "gltf with a mark"])
def test_what_the_format_allows_and_blenders_importer_refuses_is_read(tmp_path, form):
    add_skin(rig := add_rig())
    play(rig, add_ramp("Ramp", rig, 6))
    if form.startswith("glb"):
        bpy.ops.export_scene.gltf(filepath=str(path := tmp_path / "a.glb"))
        edit_gltf(path, lambda file: file.update(json.loads(json.dumps(file), parse_int=float)))
    else:
        bpy.ops.export_scene.gltf(filepath=str(path := tmp_path / "a é.gltf"), export_format="GLTF_SEPARATE")
        file = json.loads(path.read_bytes(), parse_int=float if "points" in form else int)
        path.write_text(json.dumps(file), "utf-8-sig" if "mark" in form else "utf-8")
    (action,) = animgraph.import_clips(path)
    assert tuple(action.frame_range) == (0, 6)
