import bpy
import pytest

import animgraph
from animgraph.animgraph_addon.editor.build import build_tree
from animgraph.animgraph_addon.editor.describe import describe
from animgraph.runtime import graph_from_json
from support.graphs import link
from support.random_graphs import random_document
from support.scenes import add_mixer, add_ramp, add_rig, attach, bone, curve, location, messages, reopen

PLAYER = {
    "inputs": {"Rate": {"type": "number", "default": 2}},
    "outputs": {"Pose": {"type": "pose"}},
    "nodes": {
        "in": {"type": "group_input"},
        "ramp": {"type": "clip", "action": "Ramp", "speed": link("in")},
        "out": {"type": "group_output", "outputs": {"Pose": link("ramp")}},
    },
}


def grouped(tree, *names):
    for node in tree.nodes:
        node.select = node.name in names
    bpy.ops.animgraph.group_make(tree=tree.name)
    return tree.nodes.active


def ungroup(tree, node):
    for each in tree.nodes:
        each.select = each == node
    bpy.ops.animgraph.group_ungroup(tree=tree.name)


@pytest.fixture
def rig():
    rig = add_rig()
    add_ramp("Ramp", rig)
    attach(rig, {"use": {"type": "group", "group": "Player"}}, groups={"Player": PLAYER})
    return rig


@pytest.mark.parametrize(
    "names", [("blend",), ("low", "blend"), ("low", "high"), ("mix", "low", "high", "blend", "out")]
)
def test_grouping_twice_and_ungrouping_change_no_pose(names, tmp_path):
    rig = add_mixer()
    tree, rig["mix"] = rig.animgraph.graph, 0.3
    before = describe(tree)
    outer = grouped(tree, grouped(tree, *names).name).name
    assert len(describe(tree).groups) == 2 and "out" in tree.nodes
    reopen(tmp_path)
    rig = bpy.data.objects["Rig"]
    tree = rig.animgraph.graph
    assert (location(rig, 8), location(rig, 8, "knee")) == pytest.approx((3, 7), abs=1e-4)
    ungroup(tree, tree.nodes[outer])
    bpy.ops.animgraph.group_ungroup()
    assert describe(tree) == before and not messages(rig)


def test_nodes_with_another_between_them_are_not_grouped():
    tree = add_mixer().animgraph.graph
    grouped(tree, "blend")
    tree.nodes.active.name = "middle"
    speed = tree.nodes.new("AnimGraphNodeSpeed")
    tree.links.new(tree.nodes["middle"].outputs[0], speed.inputs[0])
    with pytest.raises(RuntimeError, match="lies between"):
        grouped(tree, "low", speed.name)
    assert len(bpy.data.node_groups) == 2


def test_edits_in_a_group_and_on_its_inputs_show_at_once(rig):
    tree, group = rig.animgraph.graph, bpy.data.node_groups["Player"]
    assert location(rig, 6) == pytest.approx(10)
    tree.nodes["use"].inputs["Rate"].default_value = 3
    assert location(rig) == pytest.approx(15)
    group.nodes["ramp"].settings.action = add_ramp("Steep", rig, rate=2)
    assert location(rig) == pytest.approx(30)
    curve(bpy.data.actions["Steep"], bone("hip")).keyframe_points[1].co.y = 400
    assert location(rig) == pytest.approx(60)
    group.links.remove(group.nodes["ramp"].inputs["Speed"].links[0])
    assert location(rig) == pytest.approx(20)


def test_ungrouping_keeps_the_value_of_an_unlinked_input(rig):
    tree = rig.animgraph.graph
    tree.nodes["use"].inputs["Rate"].default_value = 3
    ungroup(tree, tree.nodes["use"])
    assert location(rig, 6) == pytest.approx(15) and not describe(tree).groups


def test_ports_are_added_renamed_and_moved_without_losing_links(rig):
    use, interface = rig.animgraph.graph.nodes["use"], bpy.data.node_groups["Player"].interface
    use.inputs["Rate"].default_value = 3
    added = interface.new_socket("Extra", in_out="OUTPUT", socket_type="AnimGraphSocketBoolean")
    interface.move(added, 0)
    interface.items_tree["Rate"].name = "Pace"
    assert location(rig, 6) == pytest.approx(15)
    assert (use.inputs.keys(), use.outputs.keys()) == (["Pace"], ["Extra", "Pose"])


def test_a_group_that_contains_itself_says_so_and_survives_saving(rig, tmp_path):
    group = bpy.data.node_groups["Player"]
    inner = group.nodes.new("AnimGraphNodeGroup")
    inner.use(group)
    assert messages(rig) == ["Node 'use/Group': Group 'Player' contains itself"]
    animgraph.export_graph(rig.animgraph.graph, tmp_path / "g.json")
    reopen(tmp_path)
    rig = bpy.data.objects["Rig"]
    assert location(rig, 6) == pytest.approx(10)
    (shown,) = rig.animgraph.graph.problems_of(rig.animgraph.graph.nodes["use"], bpy.context)
    assert shown.message == "Group: Group 'Player' contains itself"
    animgraph.attach(rig, animgraph.import_graph(tmp_path / "g.json"))
    assert "contains itself" in messages(rig)[0]


def test_groups_that_contain_each_other_say_so(rig):
    tree, group = rig.animgraph.graph, bpy.data.node_groups["Player"]
    group.nodes.new("AnimGraphNodeGroup").node_tree = grouped(tree, "use").node_tree
    assert messages(rig) == ["Node 'Group/use/Group': Group 'Group' contains itself, through 'Player'"]
    assert location(rig, 6) == pytest.approx(10)


def test_a_renamed_parameter_is_followed_into_groups_and_expressions():
    rig = add_mixer()
    tree, rig["mix"] = rig.animgraph.graph, 0.2
    formula = tree.nodes.new("AnimGraphNodeExpression")
    formula.settings.expression = "mix * 2"
    tree.links.new(formula.outputs[0], tree.nodes["blend"].inputs["Position"])
    group = grouped(tree, formula.name).node_tree
    tree.parameters["mix"].name = "how much"
    assert group.nodes["Expression"].settings.expression == "`how much` * 2"
    assert location(rig) == pytest.approx(4) and not messages(rig) and "mix" not in rig


def test_a_renamed_state_keeps_its_transitions_and_its_link():
    rig = add_mixer()
    tree = rig.animgraph.graph
    machine = tree.nodes.new("AnimGraphNodeStateMachine")
    for source, state in (("low", "Idle"), ("high", "Move")):
        tree.links.new(tree.nodes[source].outputs[0], machine.inputs[state])
    tree.links.new(machine.outputs[0], tree.nodes["out"].inputs[0])
    bpy.ops.animgraph.add_input(node=machine.name, entries="transitions")
    (transition,) = machine.settings.transitions
    transition.to, transition.expression, transition.duration = "Move", "mix == 0", 0
    machine.settings.inputs[1].name = "Run"
    assert transition.to == "Run" and machine.inputs["Run"].is_linked
    assert location(rig, 5) == pytest.approx(10) and not messages(rig)


@pytest.mark.parametrize("seed", range(12))
def test_random_graphs_pass_through_the_editor_unchanged(seed, tmp_path):
    first = describe(build_tree(graph_from_json(random_document(seed)), "First"))
    assert behaviour(first) == behaviour(graph_from_json(random_document(seed)))
    animgraph.export_graph(bpy.data.node_groups["First"], tmp_path / "g.json")
    bpy.ops.wm.read_homefile(use_empty=True)
    assert describe(animgraph.import_graph(tmp_path / "g.json")) == first


def behaviour(graph):
    """The compiled graph as plain data, in which a default equals a setting that is left out."""

    def plain(value):
        if isinstance(value, list):
            return list(map(plain, value))
        if isinstance(value, dict):
            return {key: plain(part) for key, part in value.items()}
        return plain(vars(value)) if type(value).__name__ in ("NodeDefinition", "Feed") else value

    definition = animgraph.runtime.compile_graph(graph)
    return plain(definition.output), definition.sets, set(definition.problems)
