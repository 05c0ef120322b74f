"""Files of earlier releases, of later ones, and the steps between them."""

import json
import shutil

import bpy
import numpy as np
import pytest

import animgraph
from animgraph.animgraph_addon.editor.describe import describe
from animgraph.animgraph_addon.live.session import session
from animgraph.runtime import AnimGraphError, graph_from_json, graph_to_json, load_graph
from animgraph.runtime.formats.migration import MIGRATIONS, Migration, current_version
from support.blender.scenes import (
    add_graph,
    add_ramp,
    add_rig,
    attach,
    location,
    messages,
    reopen,
    world_matrices,
)
from support.graphs import clip, document, link
from support.processes import ROOT

RELEASES = sorted(path for path in (ROOT / "tests/fixtures").iterdir() if path.is_dir())
GROUP = {
    "outputs": {"Pose": {"type": "pose"}},
    "nodes": {"a": clip("Ramp", speed=3), "out": {"type": "group_output", "outputs": {"Pose": link("a")}}},
}


def assert_plays(rig, folder):
    for frame, pose in json.loads((folder / "poses.json").read_text()).items():
        expected = np.reshape([pose[bone.name] for bone in rig.pose.bones], (-1, 3, 4))
        assert world_matrices(rig, int(frame))[:, :3] == pytest.approx(expected, abs=1e-5), frame
    assert not [str(problem) for problem in animgraph.problems(rig) if problem.is_error]


@pytest.mark.slow
@pytest.mark.parametrize("folder", RELEASES, ids=lambda folder: folder.name)
def test_the_files_of_each_release_give_the_whole_graph_and_its_poses(folder, tmp_path):
    bpy.ops.wm.open_mainfile(filepath=shutil.copy(folder / "scene.blend", tmp_path))
    rig, graph = bpy.data.objects["Rig"], load_graph(folder / "graph.json")
    assert graph_to_json(describe(rig.animgraph.graph)) == graph_to_json(graph)
    assert_plays(rig, folder)

    rig.animgraph.enabled = False
    bpy.data.batch_remove(
        [*bpy.data.node_groups, *(a for a in bpy.data.actions if a.name not in ("Walk", "Wave"))]
    )
    animgraph.attach(rig, animgraph.import_graph(folder / "graph.json"))
    animgraph.import_parameters(rig, folder / "parameters.csv")
    animgraph.record_inputs(rig)
    assert_plays(rig, folder)


@pytest.mark.parametrize("is_edited", [False, True])
def test_recorded_inputs_of_0_1_0_are_up_to_date_unless_their_source_has_changed(is_edited, tmp_path):
    animgraph.unregister()
    try:
        bpy.ops.wm.open_mainfile(filepath=str(ROOT / "tests/fixtures/0.1.0/scene.blend"))
        bpy.data.objects["Block"].location.x += is_edited
        bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "scene.blend"))
    finally:
        animgraph.register()
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "scene.blend"))
    rig = bpy.data.objects["Rig"]
    fingerprint = session.rig(rig).inputs.recording.fingerprint
    assert (json.loads(rig.animgraph.recording)["fingerprint"] != fingerprint) == is_edited


@pytest.fixture
def register_migration():
    """To a version in which clips' speeds are doubled. Gives the names of the trees that it has met."""
    met, before = [], list(MIGRATIONS)

    def on_document(given):
        for canvas in (given, *given.get("groups", {}).values()):
            for node in canvas["nodes"].values():
                node.update({"speed": 2 * node.pop("speed")} if node["type"] == "clip" else {})

    def on_tree(tree):
        met.append(tree.name)
        for node in tree.graph_nodes():
            if node.declaration.type == "clip":
                node.settings.speed *= 2

    yield lambda step=on_tree: MIGRATIONS.append(Migration(on_document, step)) or met
    MIGRATIONS[:] = before


def saved(path, versions=None):
    """A file whose rig plays a ramp at three times its speed, in a group."""
    add_ramp("Ramp", rig := add_rig())
    attach(rig, {"use": {"type": "group", "group": "Inner"}}, groups={"Inner": GROUP})
    for name, version in (versions or {}).items():
        bpy.data.node_groups[name].format_version = version
    bpy.ops.wm.save_as_mainfile(filepath=str(path), copy=True)
    bpy.ops.wm.read_homefile(use_empty=True)
    return str(path)


def bring(path, way):
    if way == "open":
        bpy.ops.wm.open_mainfile(filepath=path)
    elif way.startswith("wm."):
        getattr(bpy.ops.wm, way[3:])(directory=f"{path}/Object", filename="Rig")
    else:
        with bpy.data.libraries.load(path, link=way == "link") as (_, wanted):
            wanted.objects = ["Rig"]
        bpy.context.scene.collection.objects.link(wanted.objects[0])
    return bpy.data.objects["Rig"]


def test_every_new_tree_and_file_stores_the_present_version(register_migration, tmp_path):
    register_migration()
    trees = [bpy.data.node_groups.new("New", "AnimGraphTree"), add_graph({"a": clip("a", speed=1)})]
    animgraph.export_graph(trees[1], tmp_path / "g.json")
    reopen(tmp_path)
    assert [tree.format_version for tree in bpy.data.node_groups] == [current_version()] * 2
    assert json.loads((tmp_path / "g.json").read_text())["version"] == current_version()
    assert bpy.data.node_groups["Graph"].nodes["a"].settings.speed == 2


def test_an_older_file_takes_each_step_that_it_lacks(register_migration):
    given = document({"a": clip("a", speed=3)}) | {"version": current_version()}
    register_migration()
    register_migration()
    assert graph_from_json(given).nodes["a"].settings["speed"] == 12
    assert graph_from_json(given | {"version": current_version() - 1}).nodes["a"].settings["speed"] == 6
    with pytest.raises(AnimGraphError, match="cannot be migrated from format version"):
        graph_from_json(given | {"nodes": 1})


@pytest.mark.parametrize("way", ["open", "append", "link", "wm.append", "wm.link"])
def test_an_older_tree_is_migrated_once_as_it_comes_in(register_migration, tmp_path, way):
    path = saved(tmp_path / "old.blend")
    met = register_migration()
    rig = bring(path, way)
    assert sorted(met) == ["Graph", "Inner"]
    assert location(rig, 6) == pytest.approx(5 * 6) and not messages(rig)
    reopen(tmp_path)
    assert location(bpy.data.objects["Rig"], 7) == pytest.approx(6 * 6)
    assert len(met) == (4 if "link" in way else 2)


def test_a_tree_that_was_open_before_the_add_on_was_updated_is_migrated(register_migration, tmp_path):
    bring(saved(tmp_path / "old.blend"), "open")
    animgraph.unregister()
    register_migration()
    animgraph.register()
    assert location(bpy.data.objects["Rig"], 6) == pytest.approx(5 * 6)


def test_a_step_that_fails_is_told_and_not_run_again(register_migration, tmp_path):
    path, met = saved(tmp_path / "old.blend"), []
    register_migration(lambda tree: met.append(tree.name) or tree.nodes["gone"])
    (message,) = messages(bring(path, "open"))
    assert "Graph 'Graph' cannot be migrated from format version" in message and "gone" in message
    assert sorted(met) == ["Graph", "Inner"]


@pytest.mark.parametrize(
    ("name", "way"), [("Graph", "open"), ("Inner", "open"), ("Inner", "append"), ("Graph", "link")]
)
def test_a_newer_tree_is_refused_and_left_untouched(tmp_path, name, way):
    rig = bring(saved(tmp_path / "new.blend", {name: 99}), way)
    tree, newer = rig.animgraph.graph, bpy.data.node_groups[name]
    message = f"Graph '{name}' has format version 99, newer than this AnimGraph's {current_version()}"
    assert messages(rig) == [f"{message}; update the add-on"] and location(rig, 6) == 0
    with pytest.raises(AnimGraphError, match=message):
        animgraph.export_graph(tree, tmp_path / "g.json")
    if way == "link":
        return
    with pytest.raises(AnimGraphError, match=message):
        animgraph.bake(rig)
    with pytest.raises(RuntimeError, match=message):
        bpy.ops.animgraph.add_parameter(tree=name)
    # A socket that this version does not know would be removed by any edit.
    node = bpy.data.node_groups["Inner"].nodes["a"] if name == "Inner" else tree.nodes["out"]
    node.inputs.new("AnimGraphSocketNumber", "Later")
    newer.edited()
    rig.data.bones["knee"].name = "shin"
    location(rig, 7)
    assert "Later" in node.inputs and not newer.parameters
    reopen(tmp_path)
    newer = bpy.data.node_groups[name]
    assert newer.format_version == 99
    newer.format_version = current_version()
    assert not messages(bpy.data.objects["Rig"])
    assert location(bpy.data.objects["Rig"], 6) == pytest.approx(5 * 3)
