"""Graphs of version 1 keep the defaults that they were made with."""

import bpy
import pytest

from animgraph.animgraph_addon.editor.describe import describe
from animgraph.runtime import AnimGraphError, graph_from_json
from animgraph.runtime.formats import migration
from animgraph.runtime.formats.migration import EARLIER_DEFAULTS, EarlierDefault
from animgraph.runtime.nodes import NODE_TYPES
from support.blender.scenes import add_graph
from support.graphs import clip, document

NODES = {"left": clip("a"), "own": clip("a", speed=3), "exported": clip("a", editor={"location": [0, 0]})}


def speeds(graph):
    return [
        [each.nodes[name].settings.get("speed") for name in NODES] for each in (graph, *graph.groups.values())
    ]


def test_each_row_names_a_setting_whose_default_is_another():
    for row in EARLIER_DEFAULTS:
        field = NODE_TYPES[row.node_type].fields[row.setting]
        assert field.parse(row.value) != field.default


@pytest.mark.parametrize(
    ("version", "by_hand", "expected"),
    [(1, True, [2, 3, 2]), (1, False, [None, 3, 2]), (2, True, [None, 3, None])],
)
def test_a_file_gets_the_earlier_default_where_it_has_no_value(monkeypatch, version, by_hand, expected):
    monkeypatch.setattr(migration, "EARLIER_DEFAULTS", [EarlierDefault("clip", "speed", 2, by_hand)])
    given = document(NODES) | {"version": version, "groups": {"Inner": {"nodes": NODES}}}
    assert speeds(graph_from_json(given)) == [expected] * 2


@pytest.mark.parametrize("broken", [{"nodes": {"a": 1}}, {"groups": []}, {"groups": {"g": {"nodes": 1}}}])
def test_a_broken_file_gets_the_readers_error(broken):
    with pytest.raises(AnimGraphError, match="must be an object"):
        graph_from_json(document(NODES) | {"version": 1} | broken)


@pytest.mark.parametrize("link", [False, True])
def test_a_tree_and_its_groups_get_the_earlier_default(monkeypatch, tmp_path, link):
    monkeypatch.setattr(migration, "EARLIER_DEFAULTS", [EarlierDefault("clip", "speed", 2, False)])
    add_graph({"use": {"type": "group", "group": "Inner"}} | NODES, groups={"Inner": {"nodes": NODES}})
    trees, path = set(bpy.data.node_groups), str(tmp_path / "old.blend")
    for tree in trees:
        tree.format_version = 1
    bpy.data.libraries.write(path, trees)
    bpy.data.batch_remove(trees)
    with bpy.data.libraries.load(path, link=link) as (_, wanted):
        wanted.node_groups = ["Graph"]
    assert speeds(describe(wanted.node_groups[0])) == [[2, 3, 2]] * 2


@pytest.mark.parametrize("kind", ["composite", "montage"])
def test_an_exported_node_keeps_its_cuts_and_a_hand_written_one_blends(kind):
    nodes = {"exported": {"type": kind, "editor": {"location": [0, 0]}}, "written": {"type": kind}}
    graph = graph_from_json(document(nodes) | {"version": 1})
    assert [graph.nodes[name].settings.get("blend_time") for name in nodes] == [0, None]
