import csv
import json
import math

import bpy
import numpy as np
import pytest

import animgraph
from animgraph.animgraph_addon import cli
from animgraph.animgraph_addon.api.takes import options_with
from animgraph.animgraph_addon.editor.describe import describe
from animgraph.animgraph_addon.files import characters
from animgraph.animgraph_addon.takes import exporting
from animgraph.runtime import save_graph
from support.blender.exports import add_skin, apart, gltf, imported, khronos_errors, spans, surface
from support.blender.scenes import add_action, add_rig, attach, bone, evaluated, go, open_rig, play
from support.blender.takes import add_hero, all_that_shows
from support.graphs import clip

ODD = '="走" \\ 1'
FORMATS = pytest.mark.parametrize("suffix", [".glb", ".fbx"])


@pytest.fixture(autouse=True)
def folder(empty_file, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def command(capfd):
    def run(words, status=0):
        capfd.readouterr()
        assert cli.run(words.split()) == status, capfd.readouterr()
        return capfd.readouterr()

    return run


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def assert_plays(path, take, live, step=1.0):
    first, last = imported(path, take)
    assert last - first == pytest.approx((len(live) - 1) * step, abs=1e-3)
    assert max(apart(surface(first + row * step), points) for row, points in enumerate(live)) < 1e-3


@pytest.mark.slow
@FORMATS
def test_exported_takes_imported_again_match_the_live_pose(folder, suffix):
    rig = add_hero()
    rig.location, rig.scale = (1, 2, 0), (2, 2, 2)
    copying = rig.pose.bones["foot"].constraints.new("COPY_ROTATION")
    copying.target, copying.subtarget, copying.mix_mode = rig, "knee", "ADD"
    copying.owner_space = copying.target_space = "LOCAL"
    bpy.context.scene.collection.objects.link(bpy.data.objects.new("Scenery", None))
    live = {}
    for name, motion, first, keys in (
        ("Dash", "object", 4, {"speed": {1: 1, 12: 3}}),
        (ODD, "root_bone", -3, {"speed": 2}),
        ("Leap", "in_place", 1, {"jump": {3: True}, "speed": 1}),
    ):
        animgraph.add_take(rig, name, first, first + 9, keys, root_motion=motion)
        bpy.ops.animgraph.load_take_keys()
        rig.animgraph.root_motion, rig.animgraph.start_frame = motion.upper(), min(first, 1)
        live[name] = [surface(frame) for frame in range(first, first + 10)]
    animgraph.add_take(rig, "Unticked").use = False
    rig.animgraph.root_motion = "OBJECT"
    animgraph.bake_takes(rig, nla=True)
    bpy.ops.object.mode_set(mode="POSE")
    go(2)
    before, actions = all_that_shows(rig), set(bpy.data.actions)
    path = folder / f"hero{suffix}"
    assert bpy.ops.animgraph.export_takes(filepath=str(path)) == {"FINISHED"}
    assert all_that_shows(rig) == before and set(bpy.data.actions) == actions and names(folder) == [path.name]
    for name, points in live.items():
        assert_plays(path, name, points)
    assert sorted(bpy.data.armatures[0].bones.keys()) == ["foot", "hip", "knee", "tail"]
    assert "Scenery" not in bpy.data.objects
    if suffix == ".glb":
        assert spans(path) == dict.fromkeys(live, (0, 9 / 24, 10))
    else:
        assert {action.name.split("|")[1] for action in bpy.data.actions} == set(live)
        assert {action.frame_range[0] for action in bpy.data.actions} == {1}


@pytest.mark.parametrize("words", ["export --takes Run", "bake --frames 1:5"])
def test_a_prop_on_a_bone_is_where_it_was_when_imported_again(folder, command, words):
    rig = add_hero()
    sword = bpy.data.objects.new("Sword", bpy.data.objects["Face"].data.copy())
    bpy.context.scene.collection.objects.link(sword)
    sword.shape_key_clear()
    sword.parent, sword.parent_type, sword.parent_bone, sword.location = rig, "BONE", "foot", (1, 0, 0)
    animgraph.add_take(rig, "Run", 1, 5)
    go(5)
    live = np.array(sword.matrix_world.translation)
    characters.save_file(folder / "hero.blend")
    command(words.replace(" ", " hero.blend -o a.glb ", 1))
    go(imported(folder / "a.glb", "")[1])
    assert np.array(bpy.data.objects["Sword"].matrix_world.translation) == pytest.approx(live, abs=1e-4)


@pytest.mark.slow
def test_the_khronos_validator_passes_plain_and_reduced_files(folder, command):
    rig = add_hero()
    animgraph.add_state_takes(rig)
    characters.save_file(folder / "hero.blend")
    command("export hero.blend -o all.glb --root-motion object")
    command("export hero.blend -o few.glb --reduce --rate 60 --bones hip knee")
    command("bake hero.blend -o baked.glb --frames 1:20")
    command("bake hero.blend -o thin.glb --frames 1:20 --reduce --rate 48")
    assert spans(folder / "baked.glb")["Baked"][2] == 20 > spans(folder / "thin.glb")["Baked"][2]
    few = gltf(folder / "few.glb")
    assert {few["nodes"][c["target"]["node"]]["name"] for c in few["animations"][0]["channels"]}.isdisjoint(
        {"foot", "tail"}
    )
    assert khronos_errors(*folder.glob("*.glb")) == []


@pytest.mark.slow
def test_the_demo_exports_its_states_with_hair_that_loops(folder):
    rig = animgraph.add_demo()
    assert sorted(animgraph.add_state_takes(rig)) == ["Idle", "Jump", "Run", "Walk"]
    (run,) = animgraph.export_takes(rig, folder / "demo.glb", "Run", reduce=True)
    assert max(run.seam.remaining) < 1e-6 and run.seam.kink.angle < run.seam.usual_kink.angle
    assert khronos_errors(folder / "demo.glb") == []


@FORMATS
@pytest.mark.parametrize("motion", ["root_bone", "object"])
def test_yaw_does_not_flip_in_an_exported_turn_of_720_degrees(folder, suffix, motion):
    rig = add_rig()
    bpy.ops.object.mode_set(mode="EDIT")
    rig.data.edit_bones["hip"].tail.x = 0
    bpy.ops.object.mode_set(mode="OBJECT")
    add_skin(rig)
    add_action("Turn", rig, {(bone("hip", "rotation_euler"), 1): {0: 0, 12: math.pi}})
    rig.pose.bones["hip"].rotation_mode = "XYZ"
    attach(rig, {"clip": clip("Turn", root_yaw=True)})
    rig.animgraph.root_motion = motion.upper()
    animgraph.add_take(rig, "Spin", 1, 49)
    live = [surface(frame) for frame in np.arange(1, 49.5, 0.5)]
    assert apart(live[24], live[0]) > 0.1 and apart(live[-1], live[0]) < 1e-3
    animgraph.export_takes(rig, path := folder / f"spin{suffix}")
    assert_plays(path, "Spin", live, 0.5)


@FORMATS
def test_a_take_is_exact_in_length_at_any_sample_rate(folder, suffix):
    rig = add_hero()
    animgraph.add_take(rig, "Odd", 1, 8)
    animgraph.add_take(rig, "Even", 1, 9)
    live = {name: [surface(1), surface(last)] for name, last in (("Odd", 8), ("Even", 9))}
    odd, even = animgraph.export_takes(rig, folder / f"a{suffix}", split=True, rate=30)
    assert not even.warnings and bool(odd.warnings) == (suffix == ".fbx")
    for result, frames in ((odd, 7), (even, 8)):
        first, last = imported(result.path, result.name)
        rate = 24 if suffix == ".glb" else 30 if result is even else 48
        assert (last - first) / rate == pytest.approx(frames / 24)
        assert apart(surface(last), live[result.name][1]) < 1e-3
    assert suffix == ".fbx" or spans(even.path)["Even"][2] == 11


def test_keys_in_a_glb_file_are_reduced_within_the_stated_error(folder):
    rig = add_hero()
    rig.animgraph.root_motion, rig.scale = "ROOT_BONE", (5, 5, 5)
    animgraph.add_take(rig, "Dash", 1, 40, {"speed": {1: 1, 40: 3}})
    bpy.ops.animgraph.load_take_keys()
    live = [surface(frame)[:3] for frame in range(1, 41)]
    animgraph.export_takes(rig, path := folder / "a.glb", max_distance=0.05, bones="hip")
    first, _ = imported(path, "Dash")
    assert 0.01 < max(apart(points, surface(first + row)) for row, points in enumerate(live)) <= 0.05
    assert spans(path)["Dash"][2] < 30


def test_events_lie_beside_the_file_and_names_stay_text(folder):
    rig = add_hero()
    animgraph.add_take(rig, ODD, 6, 25)
    animgraph.export_takes(rig, folder / "a.glb", events="json")
    (take,) = json.loads((folder / "a.events.json").read_text("utf-8"))["takes"]
    assert (take["name"], take["duration"]) == (ODD, pytest.approx(19 / 24, abs=1e-6))
    assert [(each["event"], each["frame"]) for each in take["events"]] == [("=1+1", 5), ("Step", 15)]
    animgraph.export_takes(rig, folder / "a.glb", events="csv")
    assert (folder / "a.events.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    with (folder / "a.events.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = [(row["take"], row["event"], float(row["time"])) for row in csv.DictReader(file)]
    assert rows == [(f"'{ODD}", "'=1+1", 0.208333), (f"'{ODD}", "Step", 0.625)]


def test_each_rig_and_take_gets_a_file_of_its_own_whatever_its_name(folder):
    rigs = [add_hero("A"), add_rig("B")]
    animgraph.attach(rigs[1], rigs[0].animgraph.graph)
    for rig, name in ((0, "../go"), (0, "..?GO"), (1, "go")):
        animgraph.add_take(rigs[rig], name, 1, 2)
    options = {"filepath": str(folder / "x.glb"), "split": True}
    bpy.ops.animgraph.export_takes(**options)
    assert names(folder) == ["x_A_.._GO_2.glb", "x_A_.._go.glb", "x_B_go.glb"]
    assert list(spans(folder / "x_A_.._GO_2.glb")) == ["..?GO"]
    with pytest.raises(RuntimeError, match="switch on Replace Files"):
        bpy.ops.animgraph.export_takes(**options)
    assert bpy.ops.animgraph.export_takes(**options, overwrite=True) == {"FINISHED"}


def test_stopping_an_export_leaves_the_rig_and_the_earlier_files(folder):
    rig = add_hero()
    for name in "AB":
        animgraph.add_take(rig, name, 1, 2, {"speed": 3})
        (folder / f"x_{name}.fbx").write_text("earlier")
    before = all_that_shows(rig)
    for fraction in (0.4, 0.55, 0.7, 0.88):
        wanted = exporting.deliveries([rig], None, folder / "x.fbx", True, "csv")
        work = exporting.export_takes(wanted, options_with({}))
        next(done for done in work if done > fraction)
        work.close()
        assert all_that_shows(rig) == before
        assert [path.read_text() for path in folder.iterdir()] == ["earlier"] * 2


@pytest.fixture
def hero_files(folder):
    """A character with clips in a .glb file, a graph, and two files of parameters."""
    rig = add_hero()
    save_graph(describe(rig.animgraph.graph), folder / "g.json")
    rig.animgraph.graph = None
    for action in bpy.data.actions:
        action.use_fake_user = True
    characters.save_file(folder / "hero.blend")
    bpy.ops.export_scene.gltf(filepath=str(folder / "hero.glb"))
    (folder / "dash.csv").write_text("frame,speed\n0,1\n12,3\n")
    (folder / "stroll.csv").write_text("frame,speed\n1,1\n21,1\n")
    return "--graph g.json --take-params dash.csv --loop-params stroll.csv"


@pytest.mark.slow
def test_the_command_makes_takes_of_files_and_states(folder, command, hero_files):
    out = command(f"export hero.glb {hero_files} --each-state --events json -o out/a.glb").out
    assert "Take 'stroll' of 'Rig': 0.8333 s. Seam error 0.00°" in out
    found = {name: round(last * 24) for name, (_, last, _) in spans(folder / "out/a.glb").items()}
    assert found == {"dash": 12, "stroll": 20, "Jump": 10, "Walk": 20, "Run": 12}
    command(f"export hero.glb {hero_files} --nla -o takes.blend")
    assert {"dash", "stroll"} < set(bpy.data.objects["Rig"].animation_data.nla_tracks.keys())
    command("export takes.blend --takes stroll -o out/b.glb")
    assert list(spans(folder / "out/b.glb")) == ["stroll"]
    assert "has no takes" in command("export hero.glb --graph g.json -o x.glb", 1).err


@pytest.mark.slow
def test_shards_and_jobs_write_each_file_once_and_the_same(folder, command, hero_files):
    words = f"export hero.blend {hero_files} --each-state --split"
    for shard, files_so_far in ((1, 3), (2, 5)):
        command(f"{words} --shard {shard}/2 -o shards/a.glb")
        assert len(names(folder / "shards")) == files_so_far
    assert command(f"{words} --shard 6/9 -o shards/a.glb").out == "No file falls to this shard\n"
    assert command(f"{words} --shard 1/2 --jobs 2 -o jobs/a.glb").out.count("Wrote") == 3
    assert names(folder / "jobs") == ["a_Jump.glb", "a_Run.glb", "a_dash.glb"]
    for name in names(folder / "jobs"):
        assert (folder / "jobs" / name).read_bytes() == (folder / "shards" / name).read_bytes()


@pytest.mark.parametrize(
    "words",
    [
        "--jobs 2",
        "--shard 1/2",
        "--split --shard 0/2",
        "--split --jobs 0",
        "--nla",
        "--bones a --deform-bones",
        "--max-angle x",
    ],
)
def test_wrong_usage(command, words):
    assert "usage:" in command(f"export a.blend -o a.glb {words}", 2).err


@pytest.mark.slow
def test_no_command_overwrites_an_input_unasked(folder, command, hero_files):
    (folder / "link.blend").symlink_to("hero.blend")
    (folder / "dash.csv").rename(folder / "a.events.csv")
    earlier = {path: path.read_bytes() for path in folder.iterdir()}
    for words in (
        "attach hero.blend -o hero.blend",
        "bake link.blend -o ./hero.blend",
        "bake hero.blend --clips hero.glb -o hero.glb",
        "export hero.glb --each-state -o hero.glb",
        "export hero.blend --each-state -o hero.blend",
        "export hero.blend --take-params a.events.csv --events csv -o a.glb",
    ):
        assert "is an input too" in command(f"{words} --graph g.json", 1).err
    assert {path: path.read_bytes() for path in folder.iterdir()} == earlier
    command("attach hero.blend --graph g.json -o hero.blend --overwrite")
    command("check hero.blend")


@FORMATS
def test_a_plain_bake_at_another_rate_imported_again_matches_the_live_pose(folder, command, suffix):
    add_hero().animgraph.root_motion = "ROOT_BONE"
    live = [surface(frame) for frame in np.arange(3, 9.5, 0.5)]
    characters.save_file(folder / "hero.blend")
    command(f"bake hero.blend --frames 3:9 --rate 48 -o a{suffix}")
    assert_plays(folder / f"a{suffix}", "", live, 0.5 if suffix == ".glb" else 1)


@pytest.mark.slow
def test_a_control_rig_exports_its_deforming_bones_where_its_constraints_put_them(folder, rigify_file):
    characters.open_file(rigify_file)
    add_skin(rig := bpy.data.objects["rig"])
    moves = {(bone("torso"), 2): {0: 0, 4: -0.2}, (bone("foot_ik.L"), 1): {0: 0, 4: -0.2}}
    add_action("Crouch", rig, moves)
    attach(rig, {"clip": clip("Crouch", play_mode="once_and_hold")})
    animgraph.add_take(rig, "Low", 1, 5)

    def joints(rig, frame):
        go(frame)
        return {
            b.name: np.array(rig.matrix_world @ b.head) for b in rig.pose.bones if b.name.startswith("DEF-")
        }

    live = joints(rig, 5)
    animgraph.export_takes(rig, path := folder / "rig.glb", bones="deform")
    _, last = imported(path, "Low")
    rig = next(obj for obj in bpy.data.objects if obj.pose)
    found = joints(rig, last)
    assert len(rig.pose.bones) == len(live)
    assert max(np.linalg.norm(found[name] - position) for name, position in live.items()) < 1e-3


@pytest.mark.slow
def test_an_imported_character_exports_its_takes_and_none_of_its_clips(folder):
    rig = open_rig("data/gltf/Fox.glb")
    states = [{"name": name, "pose": {"link": name}} for name in ("Walk", "Run")]
    attach(
        rig, {"Walk": clip("Walk"), "Run": clip("Run"), "all": {"type": "state_machine", "inputs": states}}
    )
    animgraph.add_state_takes(rig)
    animgraph.export_takes(rig, path := folder / "fox.glb")
    assert {name: round(last * 24) for name, (_, last, _) in spans(path).items()} == {"Walk": 17, "Run": 28}
    assert khronos_errors(path) == []


def corners(frame):
    go(frame)
    shown = evaluated(bpy.data.objects["Sword"])
    return np.array([shown.matrix_world @ vertex.co for vertex in shown.data.vertices])


@FORMATS
@pytest.mark.parametrize("kind", ["CHILD_OF", "COPY_TRANSFORMS"])
def test_a_prop_that_a_constraint_holds_goes_along_on_its_bone(folder, suffix, kind):
    rig = add_hero()
    rig.location = (1, 2, 0)
    go(4)
    bpy.ops.mesh.primitive_cube_add(size=0.3, location=(1, 1, 2), rotation=(0.3, 0, 1))
    sword = bpy.context.object
    sword.name, hold = "Sword", sword.constraints.new(kind)
    hold.target, hold.subtarget = rig, "foot"
    live = corners(7)
    animgraph.add_take(rig, "Walk", 1, 7)
    animgraph.export_takes(rig, path := folder / f"hero{suffix}")
    assert not sword.parent and np.array_equal(corners(7), live)
    assert apart(corners(imported(path, "Walk")[1]), live) < 1e-4


@FORMATS
@pytest.mark.parametrize("way", ["keys", "driver", "picked up", "changes hands"])
def test_a_prop_that_moves_on_the_character_does_so_in_the_file(folder, suffix, way):
    rig = add_hero()
    rig.location, rig.animgraph.root_motion = (1, 2, 0), "OBJECT"
    # Blender's FBX importer leaves out the keys of a mesh under an armature, so an empty carries it.
    bpy.ops.mesh.primitive_cube_add(size=0.3)
    blade = bpy.context.object
    bpy.ops.object.empty_add(location=(1, 1, 2), rotation=(0.3, 0, 1))
    blade.name, blade.parent = "Sword", (sword := bpy.context.object)
    sword.name, sword.delta_location = "Hilt", (0, 0, 1)
    if way in ("keys", "driver"):
        sword.parent, sword.parent_type, sword.parent_bone = rig, "BONE", "foot"
    if way == "keys":
        play(sword, add_action("Twirl", sword, {("rotation_euler", 1): {1: 0, 7: 5}}))
    elif way == "driver":
        sword.driver_add("location", 0).driver.expression = "frame / 4"
    for name, weights in {"foot": {3: 0, 4: 1}, "tail": {3: 1, 4: 0}}.items():
        if way == "changes hands" or (way, name) == ("picked up", "foot"):
            hold = sword.constraints.new("CHILD_OF")
            hold.target, hold.subtarget = rig, name
            for frame, hold.influence in weights.items():
                hold.keyframe_insert("influence", frame=frame)
    live = {frame: corners(frame) for frame in (7, 5, 2)}
    before = sword.parent, sword.rotation_mode, sword.matrix_basis.copy()
    animgraph.add_take(rig, "Early", 1, 2)
    animgraph.add_take(rig, "Walk", 1, 7)
    animgraph.export_takes(rig, path := folder / f"hero{suffix}")
    assert (sword.parent, sword.rotation_mode, sword.matrix_basis) == before
    assert all(np.array_equal(corners(frame), points) for frame, points in live.items())
    first, _ = imported(path, "Walk")
    assert max(apart(corners(first + frame - 1), points) for frame, points in live.items()) < 1e-3


def test_such_a_prop_also_moves_in_a_baked_glb(folder):
    rig = add_hero()
    bpy.ops.mesh.primitive_cube_add(size=0.3)
    bpy.context.object.name, hold = "Sword", bpy.context.object.constraints.new("COPY_TRANSFORMS")
    hold.target, hold.subtarget = rig, "foot"
    live = corners(6)
    bpy.ops.wm.save_as_mainfile(filepath=str(folder / "hero.blend"))
    assert cli.run(["bake", "hero.blend", "--frames", "1:8", "-o", "hero.glb"]) == 0
    assert list(spans(folder / "hero.glb")) == ["Baked"]
    characters.open_file(folder / "hero.glb", 24)
    assert apart(corners(6), live) < 1e-4
