import bpy
import pytest

import animgraph
from animgraph.animgraph_addon.editor.describe import describe
from animgraph.animgraph_addon.editor.editing.build import build_tree
from animgraph.runtime import graph_from_json
from support.blender.scenes import (
    add_mixer,
    add_ramp,
    add_rig,
    attach,
    bone,
    curve,
    location,
    messages,
    reopen,
)
from support.graphs import clip, link
from support.processes import python
from support.random_graphs import random_document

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
    use, group = rig.animgraph.graph.nodes["use"], bpy.data.node_groups["Player"]
    use.inputs["Rate"].default_value = 3
    for _ in range(2):
        bpy.ops.animgraph.add_port(tree="Player", side="OUTPUT")
    group.port_outputs[2].type, group.port_inputs["Rate"].name = "boolean", "Pace"
    bpy.ops.animgraph.remove_port(tree="Player", side="OUTPUT", index=1)
    bpy.ops.animgraph.move_port(tree="Player", side="OUTPUT", index=1)
    assert location(rig, 6) == pytest.approx(15)
    assert (use.inputs.keys(), use.outputs.keys()) == (["Pace"], ["Pose_3", "Pose"])


def test_a_link_from_the_blank_socket_makes_a_port_with_the_pins_value(rig):
    group = bpy.data.node_groups["Player"]
    group.nodes["ramp"].settings.speed = 4
    group.links.remove(group.nodes["ramp"].inputs["Speed"].links[0])
    group.links.new(group.nodes["in"].outputs[-1], group.nodes["ramp"].inputs["Speed"])
    assert rig.animgraph.graph.nodes["use"].inputs["Speed"].default_value == 4
    assert location(rig, 6) == pytest.approx(20)


def test_a_choice_keeps_its_name_and_a_muted_source_its_pins_value_across_ports():
    rig = add_rig()
    add_ramp("Ramp", rig)
    options = [{"name": name, "pose": link(name)} for name in "ab"]
    nodes = {
        "a": clip("Ramp", speed=link("rate", value=3)),
        "b": clip("Ramp"),
        "bend": {"type": "reroute", "input": link("pick")},
    }
    nodes["select"] = {"type": "select", "selection": link("bend"), "inputs": options}
    tree = attach(
        rig,
        nodes,
        {"pick": {"type": "choice", "choices": ["a", "b"][::-1], "default": "a"}, "rate": "number"},
    )
    tree.nodes["rate"].mute = True
    grouped(tree, "a", "b", "select")
    assert location(rig, 6) == pytest.approx(15)


def test_a_deleted_group_passes_its_input_on_and_can_be_exported(tmp_path):
    rig = add_mixer()
    tree = rig.animgraph.graph
    bpy.data.node_groups.remove(grouped(tree, "blend").node_tree)
    assert "Lost group" in messages(rig)[0] and location(rig, 8, "knee") == pytest.approx(7)
    animgraph.export_graph(tree, tmp_path / "g.json")


def test_a_group_whose_library_is_away_keeps_its_links(rig, tmp_path):
    library, use = tmp_path / "library.blend", rig.animgraph.graph.nodes["use"]
    bpy.data.libraries.write(str(library), {use.node_tree})
    with bpy.data.libraries.load(str(library), link=True) as (_, loaded):
        loaded.node_groups = ["Player"]
    use.node_tree = loaded.node_groups[0]
    library.rename(tmp_path / "away")
    reopen(tmp_path)
    bpy.data.objects["Rig"].animgraph.graph.edited()
    (tmp_path / "away").rename(library)
    reopen(tmp_path)
    assert location(bpy.data.objects["Rig"], 6) == pytest.approx(10)


@pytest.mark.slow
def test_a_file_with_groups_is_opened_and_saved_without_the_add_on_and_loses_nothing(rig, tmp_path):
    before, path = describe(rig.animgraph.graph), str(tmp_path / "grouped.blend")
    bpy.ops.wm.save_as_mainfile(filepath=path)
    python(
        "import bpy, sys; bpy.ops.wm.open_mainfile(filepath=sys.argv[1]); bpy.ops.wm.save_mainfile()", path
    )
    bpy.ops.wm.open_mainfile(filepath=path)
    assert describe(bpy.data.objects["Rig"].animgraph.graph) == before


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


def test_rigs_keep_their_choice_when_an_earlier_one_is_removed_in_a_group():
    rig = add_rig()
    group = {"parameters": {"mood": {"type": "choice", "choices": ["a", "b", "c"]}}, "nodes": {}}
    tree = attach(
        rig, {"use": {"type": "group", "group": "G"}, "out": {"type": "output"}}, groups={"G": group}
    )
    animgraph.set_parameter(rig, "mood", "b", 1)
    bpy.ops.animgraph.remove_choice(tree=tree.nodes["use"].node_tree.name, index=0)
    assert animgraph.get_parameter(rig, "mood") == "b"


SOURCES = {
    "number": {"type": "number", "default": 1.4},
    "negative": {"type": "number", "default": -0.7},
    "boolean": {"type": "boolean", "default": True},
    "vector": {"type": "vector", "default": [0.3, 0, 1.2]},
    "choice": {"type": "choice", "choices": ["slow", "quick", "mid"], "default": "quick"},
}


def readers(source):
    """Nodes whose pose tells what a pin for a number, for a vector and for text make of a value."""
    rates = {"mid": 1, "slow": 2, "quick": 3}
    return {name: clip("Ramp", speed=rate) for name, rate in rates.items()} | {
        "pick": {
            "type": "select",
            "selection": source,
            "inputs": [{"name": n, "pose": link(n)} for n in rates],
        },
        "size": {"type": "vector_math", "operation": "length", "a": source},
        "paced": {"type": "speed", "pose": link("pick"), "speed": source},
        "more": clip("Ramp", speed=link("size")),
        "sum": {"type": "add", "base": link("paced"), "additive": link("more"), "weight": 0.1},
    }


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["number", "integer", "boolean", "vector"])
@pytest.mark.parametrize("way", ["in", "out", "through"])
def test_ungrouping_keeps_what_a_port_makes_of_a_value(way, kind):
    rig = add_rig()
    add_ramp("Ramp", rig)
    port, door = {"Value": {"type": kind}}, {"in": {"type": "group_input"}}
    for source in (*SOURCES, "muted"):
        use = {
            "type": "group",
            "group": "G",
            "inputs": {"Value": link(source, value=True) if kind == "boolean" else link(source)},
        }
        nodes = {"muted": {"type": "constant", "number": 5, "mute": True}, "use": use}
        if way == "in":
            exit_ = {"out": {"type": "group_output", "outputs": {"Pose": link("sum")}}}
            group = {
                "inputs": port,
                "outputs": {"Pose": {"type": "pose"}},
                "nodes": door | readers(link("in")) | exit_,
            }
        else:
            inner = {"type": "parameter", "name": source} if source in SOURCES else nodes["muted"]
            exit_ = {"type": "group_output", "outputs": {"Value": link("own" if way == "out" else "in")}}
            inputs = port if way == "out" or kind == "boolean" else {"Value": {"type": "integer"}}
            group = {"inputs": inputs, "outputs": port, "nodes": door | {"own": inner, "out": exit_}}
            nodes |= readers(link("use"))
        tree = attach(rig, nodes, SOURCES, groups={"G": group})
        before = location(rig, 6)
        assert not messages(rig)
        ungroup(tree, tree.nodes["use"])
        assert location(rig, 6) == pytest.approx(before, abs=1e-5), source
        assert not messages(rig)


def test_ungrouping_keeps_an_unlinked_output_and_parameters_that_no_node_reads():
    rig = add_rig()
    add_ramp("Ramp", rig)
    group = {
        "outputs": {"Rate": {"type": "number", "default": 3}},
        "parameters": {"teleport": {"type": "trigger"}},
        "nodes": {"out": {"type": "group_output"}},
    }
    nodes = {"use": {"type": "group", "group": "G"}, "ramp": clip("Ramp", speed=link("use"))}
    tree = attach(rig, nodes, groups={"G": group})
    ungroup(tree, tree.nodes["use"])
    assert location(rig, 6) == pytest.approx(15)
    assert list(tree.definition().parameters) == ["teleport"]


@pytest.mark.parametrize("names", [("off",), ("one", "two")])
def test_grouping_leaves_each_pin_of_a_muted_node_its_own_value(names):
    rig = add_rig()
    add_ramp("Ramp", rig)
    nodes = {"off": {"type": "constant", "data_type": "boolean", "mute": True}}
    nodes |= {name: clip("Ramp", speed=link("off", value=rate)) for name, rate in (("one", 2), ("two", 0.5))}
    tree = attach(rig, nodes | {"sum": {"type": "add", "base": link("one"), "additive": link("two")}})
    use = grouped(tree, *names)
    assert location(rig, 5) == pytest.approx(10)
    ungroup(tree, use)
    assert location(rig, 5) == pytest.approx(10)
