import json
import shutil

import bpy
import numpy as np
import pytest

from animgraph.animgraph_addon import api, cli, versions
from animgraph.animgraph_addon.files import characters
from animgraph.runtime.formats.bone_map_file import save_map
from support.blender.figures import write_bvh
from support.blender.scenes import add_face, add_ramp, add_rig, difference, location, matrices
from support.graphs import blend, clip, document, link
from support.processes import shared

GRAPH = document(
    {"slow": clip("Slow"), "fast": clip("Fast"), "both": blend(link("mix"), {"slow": 0, "fast": 1})},
    {"mix": "number"},
)
BVH = """HIERARCHY
ROOT hip
{
OFFSET 0 0 0
CHANNELS 6 Xposition Yposition Zposition Zrotation Xrotation Yrotation
End Site
{
OFFSET 0 1 0
}
}
MOTION
Frames: 61
Frame Time: 0.0166667
""" + "".join(f"{frame} 0 0 0 0 0\n" for frame in range(61))


@pytest.fixture(autouse=True)
def folder(empty_file, tmp_path, monkeypatch):
    """rig.blend has two clips of 100 frames, whose hip moves 1 and 3 units a frame."""
    monkeypatch.chdir(tmp_path)
    rig = add_rig()
    add_face(rig)
    skin = bpy.data.objects["Face"]
    skin.modifiers.new("Armature", "ARMATURE").object = rig
    skin.vertex_groups.new(name="hip").add([0, 1, 2], 1, "REPLACE")
    for name, rate in (("Slow", 1), ("Fast", 3)):
        add_ramp(name, rig, rate=rate).use_fake_user = True
    bpy.context.scene.frame_end = 20
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "rig.blend"))
    (tmp_path / "g.json").write_text(json.dumps(GRAPH))
    (tmp_path / "p.csv").write_text("frame,mix\n1,0\n21,1\n")
    return tmp_path


@pytest.fixture
def animgraph(capfd):
    def run(words, status=0):
        capfd.readouterr()
        assert cli.run(words.split() if isinstance(words, str) else list(map(str, words))) == status
        return capfd.readouterr()

    return run


def export_glb(folder):
    """The exporter takes the actions of rigs that have animation data."""
    bpy.data.objects["Rig"].animation_data_create()
    bpy.ops.export_scene.gltf(filepath=str(folder / "rig.glb"))


def opened(path):
    characters.open_file(path)
    return next(obj for obj in bpy.data.objects if obj.type == "ARMATURE")


def test_attach_saves_a_live_graph_that_check_and_bake_then_use(animgraph, folder):
    assert animgraph("attach rig.blend --graph g.json --params p.csv -o live.blend") == (
        "Wrote live.blend\n",
        "",
    )
    rig = opened(folder / "live.blend")
    assert rig.animgraph.enabled and location(rig, 11) == pytest.approx(20)
    assert animgraph("check live.blend").out == "No errors in the graph of 'Rig'\n"
    animgraph("bake live.blend -o out/baked.blend")
    rig = opened(folder / "out/baked.blend")
    assert not rig.animgraph.enabled and location(rig, 11) == pytest.approx(20)
    assert sorted(path.name for path in (folder / "out").iterdir()) == ["baked.blend"]


@pytest.mark.parametrize("suffix", [".blend", ".glb", ".fbx"])
@pytest.mark.parametrize(("frames", "first"), [("5:11", 5), ("-2:11", -2)])
def test_a_bake_holds_one_animation_of_exactly_the_frames(animgraph, folder, suffix, frames, first):
    animgraph(f"bake rig.blend --graph g.json --params p.csv --frames {frames} -o out{suffix}")
    rig = opened(folder / f"out{suffix}")
    start, end = rig.animation_data.action.frame_range
    assert end - start == pytest.approx(11 - first)
    root_delta = difference(matrices(rig, end)[:1], matrices(rig, end - 6)[:1])[1]
    assert root_delta == pytest.approx(20 - 4 * 1.4, abs=1e-3)
    if suffix != ".blend":
        assert sum("pose." in c.data_path for a in bpy.data.actions for c in versions.all_fcurves(a)) == 30
        assert len(rig.data.bones) == 3


def test_another_frame_rate_keeps_the_clips_speed(animgraph, folder):
    animgraph("attach rig.blend --graph g.json --fps 29.97 -o live.blend")
    assert location(opened(folder / "live.blend"), 11) == pytest.approx(10 * 24 / 29.97)


@pytest.mark.parametrize("source", ["walk.bvh", "walk.blend"])
def test_clips_from_another_file_play_at_their_own_rate_and_bring_nothing_else(animgraph, folder, source):
    (folder / "walk.bvh").write_text(BVH)
    (folder / "w.json").write_text(json.dumps(document({"walk": clip("walk")})))
    animgraph("attach walk.bvh --graph w.json -o walk.blend")
    assert bpy.context.scene.render.fps == 60
    animgraph(f"attach rig.blend --graph w.json --clips {source} -o live.blend")
    rig = opened(folder / "live.blend")
    bpy.context.scene.frame_set(13)
    assert rig.pose.bones["hip"].head.x == pytest.approx(30)
    assert (len(bpy.data.objects), len(bpy.data.scenes), bpy.context.scene.render.fps) == (2, 1, 24)


@pytest.mark.parametrize("source", ["rig.blend", "rig.glb"])
def test_a_clip_replaces_an_action_of_the_same_name_and_says_so(animgraph, folder, source):
    export_glb(folder)
    bpy.data.actions.remove(bpy.data.actions["Slow"])
    bpy.data.actions["Fast"].name = "Slow"
    bpy.ops.wm.save_as_mainfile(filepath=str(folder / "more.blend"))
    done = animgraph(f"attach {source} --graph g.json --clips more.blend -o live.blend")
    assert done.err == "animgraph: warning: more.blend replaces the earlier action 'Slow'\n"
    assert location(opened(folder / "live.blend"), 11) == pytest.approx(30)


def test_an_export_leaves_out_the_shapes_of_bones(animgraph, folder):
    export_glb(folder)
    animgraph("bake rig.glb --graph g.json --frames 1:2 -o out.fbx")
    opened(folder / "out.fbx")
    assert sorted(bpy.data.objects.keys()) == ["Face", "Rig"]


def test_unkeyed_bones_can_keep_the_rigs_pose(animgraph, folder):
    bpy.data.objects["Rig"].pose.bones["foot"].location.x = 2
    bpy.ops.wm.save_mainfile()
    animgraph("bake rig.blend --graph g.json --unkeyed pose -o out.blend")
    assert location(opened(folder / "out.blend"), 5, "foot") == pytest.approx(2, abs=1e-4)


def test_several_rigs_need_a_choice(animgraph):
    add_rig("Second")
    bpy.ops.wm.save_mainfile()
    assert "choose one of 'Rig', 'Second' with --rig" in animgraph("check rig.blend --graph g.json", 1).err
    assert "'Second'" in animgraph("check rig.blend --graph g.json --rig Second").out


@pytest.mark.parametrize(
    ("words", "text", "message"),
    [
        ("none.glb --graph g.json", "", "none.glb: there is no such file"),
        ("g.json --graph g.json", "", "the formats known are"),
        ("rig.blend", "", "No rig in rig.blend has a graph"),
        ("rig.blend --graph g.json --rig Rug", "", "has no rig 'Rug'; did you mean 'Rig'?"),
        ("rig.blend --graph bad.json", "{", "bad.json: not valid JSON at line 1"),
        ("rig.blend --graph bad.json", json.dumps(GRAPH | {"version": 99}), "newer than"),
        ("rig.blend --graph bad.json", json.dumps(document({"a": clip("Gone")})), "Action 'Gone' is missing"),
        ("rig.blend --graph bad.json", json.dumps(GRAPH | {"nodes": {}}), "has no Output"),
        ("rig.blend --graph g.json --params bad.csv", "frame,mix\n1,x", "bad.csv: line 2"),
        ("rig.blend --graph g.json --clips bad.blend", "junk", "Cannot read bad.blend"),
        *(
            (f"bad{suffix} --graph g.json", "junk", f"Cannot read bad{suffix}")
            for suffix in characters.INPUTS
        ),
    ],
    ids=lambda value: value[:40],
)
@pytest.mark.parametrize("command", ["check", "bake -o out.glb"])
def test_an_error_in_the_input_is_one_line_and_writes_nothing(
    animgraph, folder, command, words, text, message
):
    for name in words.split():
        if name.startswith("bad."):
            (folder / name).write_text(text)
    (folder / "out.glb").write_text("earlier")
    out, err = animgraph(f"{command} {words}", 1)
    assert message in err and err.count("\n") == 1 and not out
    assert (folder / "out.glb").read_text() == "earlier"


def test_an_output_that_cannot_be_written_is_named(animgraph):
    assert "Cannot write p.csv/out.glb" in animgraph("bake rig.blend --graph g.json -o p.csv/out.glb", 1).err


@pytest.mark.parametrize(
    "words",
    [
        "",
        "dance",
        "attach rig.blend -o out.blend",
        "attach rig.blend --graph g.json -o out.glb",
        "bake rig.blend",
        "bake rig.blend --frames 9:1 -o out.glb",
        "bake rig.blend --fps nan -o out.glb",
    ],
)
def test_wrong_usage(animgraph, words):
    assert "usage:" in animgraph(words, 2).err


def test_a_warning_does_not_fail_a_check(animgraph, folder):
    nodes = {"a": clip("Slow"), "b": clip("Fast"), "mix": blend(0, {"a": 0, "b": 0})}
    (folder / "w.json").write_text(json.dumps(document(nodes)))
    assert animgraph("check rig.blend --graph w.json").err.startswith(
        "animgraph: warning: Node 'mix': Input 2"
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("path", "action", "more"),
    [
        ("gltf/Fox.glb", "Walk", ["--fps", "30"]),
        ("gltf/MorphStressTest.gltf", "TheWave", []),
        ("fbx/Male_Casual.fbx", "Man_Walk", []),
        ("blend/Velociraptor.blend", "Velociraptor_Run", []),
        ("bvh/cmu16/16_35_jog.bvh", "16_35_jog", []),
        ("vrm/Godette_vrm_v4.vrm", "16_55_run", ["--clips", "16_55_run.bvh"]),
    ],
)
def test_every_input_format_bakes(animgraph, folder, path, action, more):
    shutil.copy(shared("data/bvh/cmu16/16_55_run.bvh"), folder)
    if path.endswith("gltf") and not versions.HAS_SLOTS:
        action += "_Main"
    (folder / "a.json").write_text(json.dumps(document({"a": clip(action)})))
    words = ["bake", shared(f"data/{path}"), "--graph", "a.json", "--frames", "1:8", "-o", "out.glb", *more]
    animgraph(words)
    characters.open_file(folder / "out.glb")
    curves = [curve for baked in bpy.data.actions for curve in versions.all_fcurves(baked)]
    motion = max(np.ptp([curve.evaluate(frame) for frame in range(1, 7)]) for curve in curves)
    assert motion > 0.05


@pytest.mark.slow
def test_a_vrm_character_faces_the_front():
    characters.open_file(shared("data/vrm/Godette_vrm_v4.vrm"))
    rig = next(obj for obj in bpy.data.objects if obj.pose)
    assert (rig.matrix_world @ rig.data.bones[api.bone_map(rig)["left_hand"]].head_local).x > 0.2


def test_captures_are_retargeted_by_a_given_map_and_a_damaged_one_is_named(animgraph, folder):
    rig = opened(write_bvh(folder / "hero.bvh"))
    save_map(bones := api.bone_map(rig), folder / "old.json")
    save_map(bones | {"hips": "Pelvis", "neck_1": "", "head": "Neck"}, folder / "m.json")
    rig.data.bones["Hips"].name = "Pelvis"
    characters.save_file(folder / "hero.blend")
    write_bvh(folder / "walk.bvh", t_pose=True)
    (folder / "torn.bvh").write_text(BVH[:-100])
    (folder / "w.json").write_text(json.dumps(document({"walk": clip("walk")})))
    command = "bake hero.blend --graph w.json --frames 1:1 -o out.blend --clips torn.bvh walk.bvh"
    assert "has no bone 'Hips' for hips" in animgraph(f"{command} --bone-map old.json", 1).err
    for option, degrees in (("--bone-map m.json", 40), ("--keep-t-pose", 0)):
        assert "warning: Cannot read torn.bvh" in animgraph(f"{command} {option}").err
        rig = opened(folder / "out.blend")
        upper, lower = (rig.pose.bones[name].vector for name in ("LeftArm", "LeftForeArm"))
        assert np.degrees(upper.angle(lower)) == pytest.approx(degrees, abs=0.1)
        assert api.bone_map(rig)["head"] == ("Neck" if degrees else "Head")
