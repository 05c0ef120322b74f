import random

import bpy
import pytest

from animgraph.animgraph_addon.editor import curve_widgets
from animgraph.animgraph_addon.editor import tree as trees
from animgraph.animgraph_addon.editor.describe import describe
from animgraph.animgraph_addon.editor.editing.batching import batched
from animgraph.animgraph_addon.editor.editing.grouping import make_group
from animgraph.animgraph_addon.editor.groups import settings_in, with_groups
from animgraph.animgraph_addon.editor.tracking import definitions, node_cache
from animgraph.runtime.fields import Curve
from support.blender.scenes import add_ramp, add_rig, attach
from support.graphs import clip, link


@pytest.fixture
def tree():
    add_ramp("One", rig := add_rig())
    add_ramp("Two", rig)
    inputs = [{"pose": link("a"), "position": 0}, {"pose": link("b"), "position": 1}]
    nodes = {"a": clip("One"), "b": clip("Two"), "blend": {"type": "blend_1d", "inputs": inputs}}
    return attach(rig, nodes | {"slow": {"type": "speed", "pose": link("blend")}})


@pytest.fixture
def described(tree, monkeypatch):
    """The names of the nodes that are described from now on."""
    names, describe_node = [], node_cache.describe_node
    bpy.context.view_layer.update()
    monkeypatch.setattr(
        node_cache, "describe_node", lambda n, to: names.append(n.name) or describe_node(n, to)
    )
    return names


def kept_graph(tree):
    trees.mark_all_dirty()
    tree.definition()
    return definitions._compiled[tree.session_uid].graph


def test_only_an_edited_node_is_described_again(tree, described):
    definition, node = tree.definition(), tree.nodes["a"]
    node.location, node.select, node.label = (5, 5), True, "First"
    bpy.context.view_layer.update()
    assert tree.definition() is definition and not described
    node.settings.speed = 2
    assert kept_graph(tree).nodes["a"].settings["speed"] == 2 and described == ["a"]


@pytest.mark.parametrize("seed", range(3))
def test_the_kept_description_follows_edits_that_nothing_reports(tree, seed):
    chance = random.Random(seed)
    tree.nodes.new("AnimGraphNodeMapRange"), tree.nodes.new("AnimGraphNodeBoneDynamics")
    curve = settings_in([tree], Curve)[0]
    curve.write(((0, 0), (1, 1)))
    widget = curve_widgets.node_of(getattr(*curve[:2])).mapping.curves[0]
    tree.nodes["b"].select = True
    make_group(tree)

    def nodes():
        return [node for each in with_groups(tree) for node in each.graph_nodes()]

    def swap_names(first, second):
        names, first.name = (second.name, first.name), "Spare"
        second.name, first.name = names[1], names[0]

    def flip(owner, name):
        setattr(owner, name, not getattr(owner, name))

    blend, played = tree.nodes["blend"].settings, tree.nodes["a"].settings
    edits = [
        lambda: swap_names(bpy.data.actions["One"], bpy.data.actions["Two"]),
        lambda: swap_names(*chance.sample(tree.graph_nodes(), 2)),
        lambda: flip(chance.choice(tree.links), "is_muted"),
        lambda: flip(chance.choice(nodes()), "mute"),
        lambda: blend.inputs.move(0, 1),
        lambda: setattr(blend.inputs[0], "position", chance.random()),
        lambda: setattr(played, "speed", chance.choice((2, 3, float("nan")))),
        lambda: played.property_unset("speed"),
        lambda: setattr(widget.points[1], "location", (1, chance.random())),
        lambda: setattr(with_groups(tree)[1], "name", str(chance.random())),
    ]
    for edit in chance.sample(3 * edits, 3 * len(edits)):
        with tree.unwatched():
            edit()
        assert repr(kept_graph(tree)) == repr(describe(tree, with_layout=False))


def test_a_batch_of_changes_updates_the_tree_once(tree, monkeypatch):
    updates, before = [], set(bpy.data.node_groups)
    monkeypatch.setattr(type(tree), "update", lambda self: updates.append(self.name))

    def add(count):
        updates.clear()
        batched([tree], lambda: [tree.nodes.new("AnimGraphNodeClip") for _ in range(count)])
        return len(updates)

    assert add(5) == add(1) and len(tree.nodes) == 11 and set(bpy.data.node_groups) == before
    with pytest.raises(ZeroDivisionError):
        batched([tree], lambda: 1 / 0)
