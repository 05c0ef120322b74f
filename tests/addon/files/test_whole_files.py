"""No file takes an earlier one's place until it is whole, and the command line spares the user's work."""

import errno
import os
import sys
from contextlib import contextmanager
from pathlib import Path

import bpy
import pytest

import animgraph
from animgraph.animgraph_addon import cli, demo
from animgraph.animgraph_addon.demo import stage
from animgraph.animgraph_addon.editor.describe import describe
from animgraph.animgraph_addon.files import characters, exporters
from animgraph.runtime import AnimGraphError, save_graph
from animgraph.runtime.formats.bone_map_file import save_map
from animgraph.runtime.formats.parameter_file import save_parameter_keys
from animgraph.runtime.formats.text_files import replacing
from support.blender.figures import write_bvh
from support.blender.scenes import add_ramp, add_rig, attach, keys, location
from support.blender.takes import add_hero
from support.graphs import clip

resource = pytest.importorskip("resource")


@pytest.fixture(autouse=True)
def folder(empty_file, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def command(capfd):
    def run(words, status=0):
        assert cli.run(words.split()) == status
        return capfd.readouterr().err

    return run


@contextmanager
def room_for(size):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def contents():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


@pytest.mark.parametrize(
    "words",
    [
        "bake hero.blend -o hero.blend --overwrite",
        "export hero.blend -o hero.blend --overwrite",
        "bake hero.blend -o a.glb",
        "bake hero.blend -o a.fbx",
        "export hero.blend -o a.glb --events json",
        "export hero.blend -o a.fbx --events csv",
    ],
)
def test_a_full_disk_is_named_and_changes_no_file(capfd, words):
    animgraph.add_take(add_hero(), "Walk", 1, 3)
    bpy.context.scene.frame_end = 3
    characters.save_file(Path("hero.blend"))
    for name in ("a.glb", "a.fbx", "a.events.json", "a.events.csv"):
        Path(name).write_text("earlier")
    before = contents()
    capfd.readouterr()
    with room_for(2048):
        assert cli.run(words.split()) == 1
    assert capfd.readouterr().err == f"animgraph: error: Cannot write {words.split()[3]}: File too large\n"
    assert contents() == before


def test_a_drive_that_refuses_one_file_late_keeps_them_all(monkeypatch):
    """A network drive takes any write, and tells of its quota only when the file is flushed."""
    animgraph.add_take(rig := add_hero(), "Walk", 1, 3)
    for name in ("a.glb", "a.events.json"):
        Path(name).write_text("earlier")
    before = contents()

    def refuse_the_large_one(descriptor):
        if os.fstat(descriptor).st_size > 1000:
            raise OSError(errno.EDQUOT, os.strerror(errno.EDQUOT))

    monkeypatch.setattr(os, "fsync", refuse_the_large_one)
    with pytest.raises(AnimGraphError, match=r"a\.glb: Dis. quota exceeded"):
        animgraph.export_takes(rig, "a.glb", events="json")
    assert contents() == before


def test_a_full_disk_keeps_an_earlier_picture(monkeypatch):
    monkeypatch.setattr(stage, "PANEL_SIZE", (16, 16))
    demo.add_stage(scene := bpy.context.scene)
    Path("a.png").write_text("earlier")
    with (
        room_for(200),
        pytest.raises(AnimGraphError, match=r"a\.png: File too large"),
        replacing(Path("a.png")) as partial,
    ):
        demo.render_strip(scene, (1,), partial)
    assert contents() == {"a.png": b"earlier"}


def test_a_blend_file_is_refused_wherever_it_is_cut_off():
    add_hero()
    characters.save_file(path := Path("a.blend"))
    before = contents()
    for size in (0, 100, *(len(before["a.blend"]) - missing for missing in (5000, 100, 20))):
        with room_for(size), pytest.raises(AnimGraphError, match="File too large"):
            characters.save_file(path)
        assert contents() == before
    assert not bpy.data.libraries


def test_a_blend_file_with_a_hole_is_not_whole():
    add_hero()
    characters.save_file(path := Path("a.blend"))
    data = path.read_bytes()
    path.write_bytes(data[:2000] + data[4000:])
    assert not exporters._is_whole_blend(path)


@pytest.mark.parametrize("kind", ["graph", "bone map", "parameters"])
def test_a_full_disk_keeps_an_earlier_text_file(kind):
    graph, path = describe(add_hero().animgraph.graph), Path("a" * 250 + ".txt")
    write = {
        "graph": lambda: save_graph(graph, path),
        "bone map": lambda: save_map({"hips": "hip"}, path),
        "parameters": lambda: save_parameter_keys(path, graph.parameters, {"speed": {1: 2.0}}),
    }[kind]
    write()
    before = contents()
    with room_for(10), pytest.raises(AnimGraphError, match=f"Cannot write {path}: File too large"):
        write()
    assert contents() == before


def test_a_capture_that_cannot_be_copied_names_the_cause():
    path = write_bvh(Path("a.bvh"))
    with room_for(100), pytest.raises(AnimGraphError, match=r"a\.bvh: .*File too large"):
        animgraph.import_clips(path)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_report_that_cannot_be_printed_fails(monkeypatch, capfd):
    add_hero()
    characters.save_file(Path("hero.blend"))
    with Path("/dev/full").open("w") as full, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", full)
        assert cli.run(["check", "hero.blend"]) == 1
    assert "No space left on device" in capfd.readouterr().err


def test_a_library_is_never_replaced_by_what_links_to_it(command):
    add_hero()
    characters.save_file(Path("hero.blend"))
    bpy.ops.wm.read_homefile(use_empty=True)
    with bpy.data.libraries.load(str(Path("hero.blend").absolute()), link=True) as (_, wanted):
        wanted.actions = ["Hop Clip"]
    attach(add_rig(), {"hop": clip("Hop Clip")})
    characters.save_file(Path("shot.blend"))
    before = contents()
    assert "as a library" in command("bake shot.blend -o hero.blend --overwrite", 1)
    assert contents() == before


def test_a_take_from_a_file_leaves_the_users_take_of_that_name(command):
    animgraph.add_take(add_hero(), "dash", 3, 7)
    characters.save_file(Path("hero.blend"))
    Path("dash.csv").write_text("frame,speed\n0,1\n4,3\n")
    words = "export hero.blend --take-params dash.csv -o hero.blend --overwrite"
    assert "kept as 'dash (earlier)'" in command(words)
    takes = bpy.data.objects["Rig"].animgraph.takes
    assert {take.name: (take.frame_end, take.use) for take in takes} == {
        "dash (earlier)": (7, False),
        "dash": (4, True),
    }


def test_a_clip_takes_an_actions_place_in_a_stored_graph_and_the_action_stays(command):
    rig = add_rig()
    walk = add_ramp("Walk", rig, rate=3)
    attach(rig, {"walk": clip("Walk")})
    characters.save_file(Path("new.blend"))
    walk.user_remap(earlier := add_ramp("Slow", rig))
    bpy.data.actions.remove(walk)
    earlier.name, own = "Walk", keys(earlier)
    characters.save_file(Path("old.blend"))
    command("bake old.blend --clips new.blend --frames 1:11 -o old.blend --overwrite")
    characters.open_file(Path("old.blend"))
    assert location(bpy.data.objects["Rig"], 11) == pytest.approx(30)
    assert keys(bpy.data.actions["Walk (earlier)"]) == own


def test_the_demo_keeps_a_blend_file_that_the_user_has_saved():
    live, strip = Path("demo.blend"), Path("demo.png")
    live.write_text("ours")
    strip.write_text("picture")
    demo.keep_if_saved(live, strip)
    assert sorted(contents()) == ["demo.blend", "demo.png"]
    os.utime(strip, (0, 0))
    for text in ("first", "second"):
        live.write_text(text)
        demo.keep_if_saved(live, strip)
    assert (contents()["demo.001.blend"], contents()["demo.002.blend"]) == (b"first", b"second")
