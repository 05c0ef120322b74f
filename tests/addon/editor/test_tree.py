import json
import math

import bpy
import pytest

import animgraph
from animgraph.animgraph_addon.editor.describe import describe
from animgraph.animgraph_addon.editor.nodes import node_type
from animgraph.runtime.nodes import NODE_TYPES
from support.blender.scenes import (
    add_graph,
    add_mixer,
    add_ramp,
    add_rig,
    add_runner,
    attach,
    location,
    messages,
    reopen,
)
from support.everything import EVERYTHING
from support.graphs import blend, clip


def test_a_new_graph_has_one_output_and_a_deleted_one_stays_deleted(tmp_path):
    tree = bpy.data.node_groups.new("New", "AnimGraphTree")
    assert [node.bl_idname for node in tree.nodes] == ["AnimGraphNodeOutput"]
    assert len(tree.copy().nodes) == 1
    tree.nodes.clear()
    reopen(tmp_path)
    assert str(*bpy.data.node_groups["New"].definition().problems) == "The graph has no Output node"


def test_a_graph_built_node_by_node_with_a_reroute_in_a_frame():
    rig = add_rig()
    bpy.ops.animgraph.new_graph()
    tree = rig.animgraph.graph
    assert messages(rig) == ["Node 'Output': Pose is not linked"]
    played, reroute = tree.nodes.new("AnimGraphNodeClip"), tree.nodes.new("NodeReroute")
    played.parent = reroute.parent = tree.nodes.new("NodeFrame")
    played.settings.action = add_ramp("Ramp", rig)
    tree.links.new(played.outputs["Pose"], reroute.inputs[0])
    tree.links.new(reroute.outputs[0], tree.nodes["Output"].inputs["Pose"])
    assert location(rig, 11) == pytest.approx(10)
    assert not messages(rig)


@pytest.mark.parametrize("declaration", NODE_TYPES.values(), ids=list(NODE_TYPES))
def test_every_declared_node_can_be_added_and_has_its_defaults(declaration):
    tree = bpy.data.node_groups.new("New", "AnimGraphTree")
    node = tree.nodes.new(node_type(declaration))
    described = describe(tree).nodes[node.name]
    assert described.type == declaration.type
    assert set(described.settings) <= {"inputs", "segments", "bodies", "clips"}
    assert declaration.help() and all(
        field.help and field.help[-1] != "." for field in declaration.fields.values()
    )


def test_a_file_comes_back_from_the_editor_whole_also_after_saving(tmp_path):
    (tmp_path / "in.json").write_text(json.dumps(EVERYTHING))
    bpy.data.actions.new("Idle")
    bpy.ops.animgraph.import_graph(filepath=str(tmp_path / "in.json"))
    reopen(tmp_path)
    bpy.ops.animgraph.export_graph(filepath=str(tmp_path / "out.json"))
    assert json.loads((tmp_path / "out.json").read_text(encoding="utf-8")) == EVERYTHING


@pytest.mark.parametrize(
    ("text", "message"), [("{", "not valid JSON"), ('{"format": "animgraph", "version": 99}', "newer")]
)
def test_a_file_that_cannot_be_imported_adds_nothing(tmp_path, text, message):
    (tmp_path / "in.json").write_text(text)
    with pytest.raises(RuntimeError, match=message):
        bpy.ops.animgraph.import_graph(filepath=str(tmp_path / "in.json"))
    assert not bpy.data.node_groups


def test_a_failed_export_leaves_the_earlier_file(tmp_path):
    tree = add_graph({"a": clip("A")})
    animgraph.export_graph(tree, tmp_path / "g.json")
    before = (tmp_path / "g.json").read_text()
    tree.nodes["a"].settings.speed = math.nan
    with pytest.raises(animgraph.AnimGraphError, match="NaN"):
        animgraph.export_graph(tree, tmp_path / "g.json")
    assert (tmp_path / "g.json").read_text() == before


def test_nodes_without_a_location_are_laid_out_towards_the_output_without_overlap():
    nodes = add_graph({"a": clip("A"), "b": clip("B"), "m": blend(0, {"a": 0, "b": 1})}).nodes
    assert nodes["a"].location.x == nodes["b"].location.x < nodes["m"].location.x < nodes["out"].location.x
    assert nodes["a"].location.y - nodes["b"].location.y > 160


@pytest.mark.parametrize(
    "cycle", [{"m": blend(0, {"a": 0, "m": 1})}, {"n": blend(0, {"m": 0}), "m": blend(0, {"a": 0, "n": 1})}]
)
def test_a_cycle_is_kept_and_gives_one_message(cycle):
    rig = add_rig()
    attach(rig, {"a": clip(add_ramp("A", rig).name), **cycle})
    (message,) = messages(rig)
    assert "cycle" in message and location(rig, 11) == pytest.approx(10)


def test_a_second_output_does_not_take_over():
    rig = add_runner()
    rig.animgraph.graph.nodes.new("AnimGraphNodeOutput")
    assert messages(rig) == ["Node 'Output': A graph has one Output, and 'out' is used instead"]
    assert location(rig, 11) == pytest.approx(10)


def test_a_muted_node_passes_on_the_input_that_blender_draws():
    rig = add_mixer()
    rig["mix"], node = 1.0, rig.animgraph.graph.nodes["blend"]
    node.mute = True
    assert location(rig) == pytest.approx(0)
    assert [link.from_socket.links[0].from_node.name for link in node.internal_links] == ["low"]


def test_inputs_are_added_moved_and_removed_with_their_links():
    rig = add_mixer()
    tree = rig.animgraph.graph

    def inputs():
        entries = describe(tree).nodes["blend"].settings["inputs"]
        return [(getattr(entry.get("pose"), "node", None), entry["position"]) for entry in entries]

    bpy.ops.animgraph.add_input(node="blend")
    assert inputs() == [("low", 0), ("high", 1), (None, 2)]
    bpy.ops.animgraph.move_input(node="blend", index=1, step=-1)
    assert inputs() == [("high", 1), ("low", 0), (None, 2)]
    bpy.ops.animgraph.remove_input(node="blend", index=1)
    assert inputs() == [("high", 1), (None, 2)]
    assert [socket.name for socket in tree.nodes["blend"].inputs if not socket.hide] == [
        "Position",
        "Pose 1",
        "Pose 2",
    ]
    assert location(rig) == pytest.approx(10)


def test_parameters_and_choices_are_added_and_removed_under_unique_names():
    rig = add_runner()
    tree = rig.animgraph.graph
    for _ in range(2):
        bpy.ops.animgraph.add_parameter()
    tree.parameters[2].type = "choice"
    for _ in range(3):
        bpy.ops.animgraph.add_choice()
    bpy.ops.animgraph.remove_choice(index=0)
    tree.parameters[1].name = "speed"
    assert not messages(rig)
    assert [name for name in tree.parameters.keys() if name in rig] == ["speed", "speed_2", "parameter_2"]  # noqa: SIM118
    assert tree.declared_parameters()["parameter_2"].choices == ("choice_2", "choice_3")
    tree.active_parameter = 0
    bpy.ops.animgraph.remove_parameter()
    assert not messages(rig) and "speed" not in rig


def test_a_copied_graph_is_independent():
    tree = add_runner().animgraph.graph
    copy = tree.copy()
    assert describe(copy) == describe(tree)
    copy.nodes["ramp"].settings.trim = True
    assert not tree.nodes["ramp"].settings.trim


def test_every_operator_has_a_tooltip_and_a_poll():
    for name in dir(bpy.ops.animgraph):
        assert getattr(bpy.ops.animgraph, name).get_rna_type().description
    assert not bpy.ops.animgraph.bake.poll() and not bpy.ops.animgraph.export_graph.poll()
