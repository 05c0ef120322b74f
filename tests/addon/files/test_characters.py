"""A character stands as its file has it, whether the command line or the File menu opens it."""

import json

import bpy
import numpy as np
import pytest
from mathutils import Matrix

import animgraph
from animgraph.animgraph_addon import cli
from animgraph.animgraph_addon.files import characters
from support.blender.downloads import (
    add_empty,
    add_walker,
    as_biped,
    as_empties,
    export,
    joints,
    key,
    name_takes,
    played,
    surfaces,
    write_vrm,
)
from support.blender.exports import add_skin, apart, edit_gltf
from support.blender.figures import write_bvh
from support.blender.scenes import add_rig, attach, go, messages
from support.graphs import clip, document


def attached(path, action, *options):
    """The rig of a file, with a graph that the command line has given it."""
    (graph := path.with_name("g.json")).write_text(json.dumps(document({"a": clip(action)})))
    words = ["attach", path, "--graph", graph, *options, "-o", path.with_name("out.blend")]
    assert cli.run(list(map(str, words))) == 0
    return next(obj for obj in bpy.context.scene.objects if obj.pose)


@pytest.mark.parametrize("version", [0, 1])
def test_a_vrm_character_is_added_facing_the_front_and_ready_for_clips(tmp_path, version):
    expected = write_vrm(path := tmp_path / "Hero.vrm", version)
    bpy.ops.wm.read_homefile(use_empty=True)
    other = add_rig("Other")
    bpy.ops.object.mode_set(mode="POSE")
    bpy.ops.animgraph.import_vrm(filepath=str(path))
    rig = bpy.context.object
    assert (rig.name, bpy.context.selected_objects, rig.matrix_world) == ("Hero", [rig], Matrix())
    assert set(bpy.data.objects) == {other, rig, *rig.children} and not bpy.data.collections
    assert [child.type for child in rig.children] == ["MESH", "MESH"] and apart(expected, surfaces()) < 1e-4
    assert rig.data.animgraph.bone_map["left_hand"].bone == "LeftHand"
    write_bvh(tmp_path / "Walk.bvh")
    bpy.ops.animgraph.import_clips(directory=str(tmp_path))
    assert bpy.context.object == rig and bpy.data.actions.keys() == ["Walk"]
    attach(rig, {"a": clip("Walk")})
    assert np.diff(joints(rig)[:, 0, 1]).max() < 0 and not messages(rig)


def test_a_file_that_is_no_vrm_character_adds_nothing(tmp_path):
    add_walker(tmp_path)
    path, before = export(tmp_path / "a.vrm"), set(bpy.data.user_map())
    with pytest.raises(RuntimeError, match="not a VRM character"):
        bpy.ops.animgraph.import_vrm(filepath=str(path))
    assert set(bpy.data.user_map()) == before


def test_a_capture_with_z_up_stands_upright(tmp_path):
    lines = write_bvh(path := tmp_path / "a.bvh").read_text().splitlines()
    for index, words in enumerate(map(str.split, lines)):
        if words[0] == "OFFSET":
            lines[index] = f"OFFSET {words[1]} {-float(words[3])} {words[2]}"
        elif words[0] == "CHANNELS":
            lines[index] = lines[index].replace(
                "Zrotation Xrotation Yrotation", "Yrotation Xrotation Zrotation"
            )
        elif len(words) > 60:
            lines[index] = " ".join([words[0], str(-float(words[2])), words[1], *words[3:]])
    path.write_text("\n".join(lines))
    characters.open_file(path)
    hips, head, *_, foot = joints(bpy.data.objects["a"])[..., 2].mean(axis=0)
    assert (hips, head - hips, foot) == pytest.approx((92, 64, 12), abs=6)


def test_a_character_of_rigid_parts_is_a_rig_that_carries_them(tmp_path):
    mesh = add_skin(rig := add_walker(tmp_path)).data
    bpy.data.objects.remove(rig.children[0])
    add_empty("Glove", as_empties(rig)["LeftHand"], mesh).shape_key_clear()
    expected = go(5) or surfaces()
    attached(name_takes(export(tmp_path / "a.glb"), "Walk"), "Walk")
    bpy.data.batch_remove([obj for obj in bpy.data.objects if obj.name == "Icosphere"])
    assert go(5) or apart(expected, surfaces()) < 1e-3


@pytest.mark.parametrize("suffix", [".fbx", ".glb"])
def test_a_biped_stands_level_and_its_own_take_moves_its_hips(tmp_path, suffix):
    as_biped(rig := add_walker(tmp_path), Matrix.Rotation(0.2, 4, "Y"))
    add_skin(rig)
    expected = joints(rig)
    path = export(tmp_path / f"a{suffix}")
    rig = attached(path if suffix == ".fbx" else name_takes(path, "Walker|Scene"), "Walker|Scene")
    gaps = (joints(rig) - expected)[:-1]
    assert rig.matrix_world.col[2][:3] == pytest.approx((0, 0, 1), abs=1e-5)
    assert np.abs(gaps).max() < 2e-3


def test_a_character_that_was_bound_far_from_its_place_walks_on_the_floor(tmp_path):
    add_skin(rig := add_walker(tmp_path))
    rig.data.transform(Matrix.Translation((0, 0, -2)))
    path = export(tmp_path / "a.glb", export_animations=False)

    def raise_the_hips(file):
        hips = file["skins"][0]["skeleton"] = file["skins"][0]["joints"][0]
        file["nodes"][hips]["translation"][1] += 2

    edit_gltf(path, raise_the_hips)
    rig = attached(path, "Stride", "--clips", write_bvh(tmp_path / "Stride.bvh"))
    assert joints(rig) == pytest.approx(played(bpy.data.actions["Stride"]), abs=1e-3)


def test_a_prop_that_another_take_moves_stays_in_its_place(tmp_path):
    add_skin(rig := add_walker(tmp_path))
    key(hat := add_empty("Hat", rig), "location", {1: (0, 0, 2), 8: (5, 0, 2)})

    def put_the_hat_on(file):
        next(node for node in file["nodes"] if node["name"] == "Hat")["translation"] = [0, 1.7, 0]

    edit_gltf(path := export(tmp_path / "a.glb"), put_the_hat_on)
    (folder := tmp_path / "clips").mkdir()
    write_bvh(folder / "Stride.bvh")
    attached(path, "Stride", "--clips", folder)
    hat = go(8) or bpy.data.objects["Hat"]
    assert hat.matrix_world.translation[:] == pytest.approx((0, 0, 1.7), abs=1e-5)


def test_a_folder_of_clips_may_hold_the_input(tmp_path, capfd):
    add_skin(add_walker(tmp_path))
    path = name_takes(export(tmp_path / "Hero.glb"), "Walk")
    write_bvh(tmp_path / "Stride.bvh")
    rig = attached(path, "Stride", "--clips", tmp_path)
    assert not animgraph.problems(rig) and "warning" not in capfd.readouterr().err
