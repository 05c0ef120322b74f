"""What the docs of release 0.1.0 showed goes on working. `tests/earlier_docs` has it, and never changes."""

import ast
import inspect
import json
import re
import shutil
from functools import reduce

import bpy
import pytest

import animgraph
from animgraph.animgraph_addon import cli
from animgraph.runtime import Control, Parameter, compile_graph, fields, graph_from_json, load_parameter_keys
from support.blender.exports import gltf
from support.blender.scenes import add_ramp, add_rig, attach, location, messages
from support.graphs import blend, clip, document, link
from support.processes import ROOT, python, shared

KEPT = ROOT / "tests/earlier_docs/0.1.0"
SAMPLES, NAMES = ((KEPT / name).read_text("utf-8") for name in ("samples.txt", "names.txt"))
TODAY = "".join(page.read_text("utf-8") for page in ROOT.glob("docs/*.md"))


def samples(language):
    return re.findall(rf"```{language}\n(.*?)```", SAMPLES, re.DOTALL)


def calls(prefix):
    return re.findall(rf"^{re.escape(prefix)}(\w+)\((.*)\)$", NAMES, re.MULTILINE)


def animated_ids(pattern):
    lines = re.findall(rf"^({pattern}): (.*)$", NAMES, re.MULTILINE)
    return [(owner, name) for owner, names in lines for name in names.split()]


@pytest.mark.slow
def test_the_scripts_run():
    """Those that today's docs still have are run by test_docs.py."""
    scripts = samples("python")
    assert len(scripts) == 9
    for script in (script for script in scripts if f"```python\n{script}```" not in TODAY):
        assert "Done" in python(script + "print('Done')").stdout


def test_the_graphs_and_parameter_files_are_read(tmp_path):
    texts = [*samples("json"), *(path.read_text() for path in sorted(KEPT.glob("examples/*.json")))]
    graphs = [graph_from_json(json.loads(text)) for text in texts]
    assert len(graphs) == 4 and not any(compile_graph(graph).problems for graph in graphs)
    assert load_parameter_keys(KEPT / "examples/knight.csv", graphs[2].parameters)
    (tmp_path / "p.csv").write_text(*samples("csv"))
    declared = {"speed": Parameter(), "jump": Parameter("trigger"), "heading": Parameter("vector")}
    declared["mood"] = Parameter("choice", choices=("calm", "angry"))
    assert load_parameter_keys(tmp_path / "p.csv", declared)["mood"] == {1: 0, 31: 1}


@pytest.fixture
def run(tmp_path, monkeypatch, capfd):
    """Runs the one command line that begins so, and gives what it prints."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PWD", str(tmp_path))

    def run(beginning):
        (line,) = re.findall(rf"^    animgraph ({re.escape(beginning)}.*)$", SAMPLES, re.MULTILINE)
        capfd.readouterr()
        status, printed = cli.run(line.split()), capfd.readouterr()
        assert status == 0, printed.err
        return printed.out

    return run


def takes_in(path):
    return {animation["name"] for animation in gltf(path)["animations"]}


@pytest.mark.slow
def test_the_command_lines_for_the_knight_and_the_fox_run(run, tmp_path):
    shutil.copytree(KEPT / "examples", tmp_path / "examples")
    for name in ("Knight.glb", "Fox.glb"):
        shutil.copy(shared(f"data/gltf/{name}"), tmp_path)
    (tmp_path / "locomotion.json").write_text(samples("json")[0].replace('"Idle"', '"Survey"'))
    (tmp_path / "speed.csv").write_text("frame,speed\n1,0\n60,1\n")
    run("bake Fox.glb")
    assert len(takes_in(tmp_path / "fox.glb")) == 1
    assert json.loads(run("report Fox.glb"))["contacts"]
    run("attach Knight.glb")
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "knight.blend"))
    (rig,) = (obj for obj in bpy.data.objects if obj.animgraph.graph)
    assert not messages(rig)


@pytest.mark.slow
def test_the_command_lines_for_a_hero_run(run, tmp_path):
    rig, bpy.context.scene.frame_end = add_rig(), 10
    for name, rate in (("Idle", 1), ("Walk", 3)):
        add_ramp(name, rig, 10, rate=rate).use_fake_user = True
    rig.animation_data_create()
    bpy.ops.export_scene.fbx(filepath=str(tmp_path / "hero.fbx"))
    nodes = {"idle": clip("Idle"), "walk": clip("Walk"), "move": blend(link("speed"), {"idle": 0, "walk": 1})}
    (tmp_path / "hero.json").write_text(json.dumps(document(nodes, {"speed": "number"})))
    (tmp_path / "dodge.csv").write_text("frame,speed\n1,0\n10,1\n")
    animgraph.attach(rig, animgraph.import_graph(tmp_path / "hero.json"))
    animgraph.add_take(rig, "Go", 1, 5)
    for name in ("hero.blend", "scene.blend"):
        bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / name))
    assert "120 samples a second" in run("report scene.blend")
    run("export hero.fbx")
    assert len(takes := takes_in(tmp_path / "out/hero.glb")) == 3 and "dodge" in takes
    assert (tmp_path / "out/hero.events.json").exists()
    run("export hero.blend")
    assert takes_in(tmp_path / "game/hero_Go.glb") == {"Go"}
    assert (tmp_path / "game/hero_Go.events.csv").exists()


def test_the_commands_have_their_options(capfd):
    for command in ("demo", "check", "attach", "bake", "export", "report"):
        assert cli.run([command, "--help"]) == 0
    offered = set(re.findall(r"--[a-z-]+", capfd.readouterr().out))
    assert (shown := {option for _, option in animated_ids("options")}) and shown <= offered


def test_the_functions_take_their_arguments():
    shown = calls("animgraph.")
    assert len(shown) == 48
    for name, written in shown:
        spec = ast.parse(f"def {name}({written}): ...").body[0].args
        signature = inspect.signature(getattr(animgraph, name))
        in_order = [argument.arg for argument in spec.args]
        assert list(signature.parameters)[: len(in_order)] == in_order, name
        signature.bind(**dict.fromkeys((*in_order, *(argument.arg for argument in spec.kwonlyargs))))
        signature.bind(*in_order[: len(in_order) - len(spec.defaults)])


def test_the_operators_take_their_properties():
    shown = calls("bpy.ops.animgraph.")
    assert shown
    for name, written in shown:
        properties = getattr(bpy.ops.animgraph, name).get_rna_type().properties
        assert set(re.findall(r"\w+", written)) <= set(properties.keys()), name


def test_the_properties_are_there():
    shown = animated_ids(r"[A-Z][\w.]+")
    assert shown
    tree = bpy.data.node_groups.new("Graph", "AnimGraphTree")
    for owner, name in shown:
        first, *path = owner.split(".")
        struct = (tree if first == "AnimGraphTree" else getattr(bpy.types, first)).bl_rna
        assert name in reduce(lambda at, step: at.properties[step].fixed_type, path, struct).properties, owner
    assert hasattr(tree.nodes.new("AnimGraphNodeBlend1D").settings, "position")


@pytest.mark.slow
def test_modules_and_classes_have_their_members():
    """In a fresh process, where no other import has brought a module in."""
    shown = animated_ids(r"animgraph[\w.]*")
    assert shown
    checks = (f"assert has({owner}, {name!r}), {f'{owner}.{name}'!r}" for owner, name in shown)
    has = "has = lambda o, n: hasattr(o, n) or any(n in inspect.get_annotations(c) for c in o.__mro__)"
    python("\n".join(("import inspect, animgraph", has, *checks, "import animgraph.runtime.fields")))


@pytest.mark.slow
def test_results_have_their_members():
    rig, motions = animgraph.add_demo(), []
    animgraph.add_hook("force", lambda _, motion: motions.append(motion), rig)
    animgraph.add_take(rig, "Lap", 1, 4, loop=True)
    (take,), report = animgraph.bake_takes(rig), animgraph.quality(rig, 1, 8)
    attach(broken := add_rig(), {"clip": clip("Missing")})
    found = {
        "pose": (pose := animgraph.evaluate(rig, 2)),
        "pose_parts": pose.local("head"),
        "skeleton": animgraph.read_skeleton(rig),
        "problem": animgraph.problems(broken)[0],
        "event": animgraph.events(rig, 1, 60)[0],
        "motion": motions[0],
        "take_result": take,
        "take_seam": take.seam,
        "measures": animgraph.measure_clip(rig, "Walk"),
        "loop": animgraph.make_loop(rig, "Walk"),
        "report": report,
        "report_figure": report.pop,
        "report_contact": report.contacts[0],
        "report_seam": report.seam,
    }
    shown = animated_ids(r"(?!animgraph|options)[a-z_]+")
    assert {owner for owner, _ in shown} == found.keys()
    assert [(owner, name) for owner, name in shown if not hasattr(found[owner], name)] == []


@pytest.mark.parametrize("speed", [1, -1])
def test_a_node_may_give_its_settings_everyday_names(speed):
    """A setting hides any method of that name which a later release has given all nodes."""
    names = ("begin", "elapsed", "left", "length", "overtime", "repeats", "wind")
    own = {name: fields.Number("A number", 1.0) for name in names}
    declared = type("Idle", (Control,), own | {"type": "test.idle", "solve": lambda *_: None})
    rig = add_rig()
    nodes = {
        "clip": clip(add_ramp("Ramp", rig, 4).name),
        "own": {"type": declared.type, "pose": link("clip")},
        "list": {"type": "sequence", "inputs": [{"pose": link("own")}, {"pose": link("own")}]},
        "speed": {"type": "speed", "pose": link("list"), "speed": speed},
    }
    animgraph.register_node(declared)
    try:
        attach(rig, nodes)
        played = [location(rig, frame) for frame in range(1, 16)]
        assert not messages(rig)
        rig.animgraph.graph.nodes["own"].mute = True
        assert played == pytest.approx([location(rig, frame) for frame in range(1, 16)])
        assert len(set(played)) > 2
    finally:
        animgraph.unregister_node(declared)
