"""The operators that build and reshape graphs."""

from itertools import combinations
from types import SimpleNamespace

import bpy
import pytest

import animgraph
from animgraph.animgraph_addon.editor import properties
from animgraph.animgraph_addon.editor.describe import describe
from animgraph.animgraph_addon.editor.editing.arrange import size_of
from animgraph.animgraph_addon.editor.nodes import OTHER_TYPES, node_type
from animgraph.animgraph_addon.editor.tree import AnimGraphTree
from animgraph.runtime import Link, graph_from_json, graph_to_json
from animgraph.runtime.nodes import NODE_TYPES
from support.blender.scenes import (
    add_action,
    add_face,
    add_mixer,
    add_ramp,
    add_rig,
    add_runner,
    attach,
    bone,
    keys,
    location,
    messages,
    open_rig,
)
from support.graphs import blend, clip, link

ops = bpy.ops.animgraph


def playing(rig, frame=5):
    return {line.split()[0] for line in animgraph.dump(rig, frame).splitlines() if "(Clip)" in line}


@pytest.mark.parametrize(
    ("names", "steps"),
    [
        (
            "Idle Walk Run Jump",
            [({}, "Idle"), ({"speed": 1}, "Walk"), ({"speed": 1.5}, "Walk Run"), ({"jump": True}, "Jump")],
        ),
        ("Run", [({"speed": 1}, "Run")]),
        (
            "Idle Walk Run WalkBack WalkLeft",
            [({}, "Idle"), ({"move": (-1, 0, 0)}, "Left"), ({"move": (0, 1, 0), "run": 1}, "Run")],
        ),
        ("Idle Walk WalkBack WalkLeft WalkRight", [({"move": (0, 0.5, 0)}, "Idle Walk")]),
    ],
)
def test_locomotion_is_built_of_the_clips_that_there_are(names, steps):
    rig = add_rig()
    for name in names.split():
        add_ramp(name, rig)
    add_action("Walk Of Another", rig, {bone("paw"): {0: 0, 9: 1}})
    ops.build_locomotion()
    assert not messages(rig) and all(each.bound_keys for each in rig.animgraph.graph.parameters)
    for values, clips in steps:
        for name, value in values.items():
            animgraph.set_parameter(rig, name, value)
        assert playing(rig, 10) == set(clips.split())


def test_locomotion_takes_the_users_choice_and_says_what_it_lacks():
    rig = add_rig()
    add_ramp("Amble", rig)
    for chosen, message in (({}, "Choose an action to walk"), ({"walk": "Stroll"}, "no action 'Stroll'")):
        with pytest.raises(RuntimeError, match=message):
            ops.build_locomotion(**chosen)
    assert not bpy.data.node_groups
    ops.build_locomotion(run_action="Amble", root_motion="root_bone")
    rig["speed"] = 1.0
    assert location(rig, 5) - location(rig, 1) == pytest.approx(4, abs=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("path", "actions"),
    [
        ("gltf/Fox.glb", "Survey Walk Run"),
        (
            "gltf/Knight.glb",
            "Idle Walking_A Running_A Walking_Backwards Running_Strafe_Left "
            "Running_Strafe_Right Jump_Full_Long",
        ),
    ],
)
def test_locomotion_is_built_for_imported_characters_from_a_click_on_a_mesh(path, actions):
    rig = open_rig(f"data/{path}")
    bpy.context.view_layer.objects.active = next(obj for obj in bpy.data.objects if obj.find_armature())
    ops.build_locomotion()
    used = {use.action.name.removesuffix(f"_{rig.name}") for use in rig.animgraph.graph.action_uses}
    assert used == set(actions.split()) and not messages(rig)


def test_actions_become_clips_in_one_step():
    rig = add_runner()
    add_ramp("Wave", rig), add_ramp("Bow", rig)
    ops.add_clips()
    added = [node for node in rig.animgraph.graph.nodes if node.select]
    assert sorted(node.settings.action.name for node in added) == ["Bow", "Wave"]
    assert added[0].location != added[1].location
    with pytest.raises(RuntimeError, match="No action is ticked"):
        ops.add_clips()


def test_the_editor_follows_the_rig_but_keeps_a_graph_that_was_picked():
    first, second = add_runner(), add_mixer("Other")
    add_face(second)
    space = SimpleNamespace(node_tree=None, as_pointer=lambda: 1)

    def look(active):
        space.node_tree = AnimGraphTree.get_from_context(SimpleNamespace(space_data=space, object=active))[0]
        return space.node_tree

    assert look(first) == look(None) == first.animgraph.graph
    assert look(bpy.data.objects["Face"]) == second.animgraph.graph
    space.node_tree = first.animgraph.graph
    assert look(second) == first.animgraph.graph
    for active, expected in ((second, second.animgraph.graph), (None, None)):
        space.node_tree = bpy.data.node_groups.new("Left by the Shader Editor", "ShaderNodeTree")
        assert look(active) == expected


def test_bone_fields_offer_the_bones_of_the_rig_that_runs_the_graph():
    settings = add_runner().animgraph.graph.nodes["out"].settings
    context = SimpleNamespace(object=None, scene=bpy.context.scene)
    assert properties.bone_names(settings, context, "") == ["hip", "knee", "foot"]


@pytest.mark.slow
def test_nodes_are_laid_out_with_links_running_right_and_none_overlapping():
    tree = animgraph.add_demo().animgraph.graph
    imported = {node.name: tuple(node.location) for node in tree.nodes}
    for node in tree.nodes:
        node.location = 0, 0
    ops.arrange()
    sizes = {name: size_of(node) for name, node in describe(tree).nodes.items()}
    for locations in (imported, {node.name: tuple(node.location) for node in tree.nodes}):
        assert all(
            locations[each.from_node.name][0] + each.from_node.width < locations[each.to_node.name][0]
            for each in tree.links
        )
        for upper, lower in combinations(sorted(locations, key=lambda name: -locations[name][1]), 2):
            assert (
                locations[upper][0] != locations[lower][0]
                or locations[upper][1] - sizes[upper][1] > locations[lower][1]
            )
        assert abs(locations["Output"][1] - locations["Greet"][1]) < 30


def test_a_change_of_type_keeps_links_settings_and_location():
    rig = add_mixer()
    tree = rig.animgraph.graph
    tree.nodes["blend"].settings.phase_sync, where = "unsynced", tuple(tree.nodes["blend"].location)
    rig["mix"] = 0.25
    ops.change_type(node="blend", type="blend_2d")
    settings = describe(tree).nodes["blend"].settings
    assert (settings["phase_sync"], settings["x"], settings["inputs"][1]["pose"]) == (
        "unsynced",
        Link("mix"),
        Link("high"),
    )
    ops.change_type(node="blend", type="over")
    assert location(rig, 3) == pytest.approx(2.5) and tuple(tree.nodes["blend"].location) == where
    ops.change_type(node="blend", type="select")
    assert location(rig, 3) == 0 and not messages(rig)
    settings = describe(tree).nodes["blend"].settings
    assert settings["selection"] == Link("mix") and "duration" not in settings


@pytest.mark.slow
def test_any_type_can_become_any_other():
    tree = add_mixer().animgraph.graph
    kinds = [name for name, node in NODE_TYPES.items() if node not in OTHER_TYPES]
    for kind in (*kinds, *kinds[::-7]):
        ops.change_type(node="blend", type=kind)
        assert tree.nodes["blend"].bl_idname == node_type(NODE_TYPES[kind])
        graph_from_json(graph_to_json(describe(tree)))


def test_an_input_becomes_a_parameter_with_its_value_and_limits():
    rig = add_rig()
    add_ramp("X", rig), add_ramp("Y", rig, axis=1)
    pick = {"type": "select", "selection": "y", "inputs": [{"name": n, "pose": link(n)} for n in "xy"]}
    tree = attach(rig, {"x": clip("X"), "y": clip("Y", speed=2), "pick": pick})
    for node, setting in (("y", "speed"), ("x", "speed"), ("y", "event_chance"), ("pick", "selection")):
        ops.make_parameter(node=node, setting=setting)
    declared = tree.declared_parameters()
    assert list(declared) == ["speed", "speed_2", "chance", "selection"]
    assert declared["chance"].limits == (0, 1) and declared["selection"].choices == ("x", "y")
    assert location(rig, 5, axis=1) == pytest.approx(8) and not messages(rig)
    rig["selection"] = 0
    assert location(rig, 5) - location(rig, 1) == pytest.approx(4, abs=1e-4)
    with pytest.raises(RuntimeError, match="No parameter can drive Play Mode"):
        ops.make_parameter(node="x", setting="play_mode")


@pytest.mark.parametrize(
    ("declared", "formula", "value"),
    [
        ({"type": "number", "default": -0.25}, "-p", 0.25),
        ({"type": "vector", "default": [0, 0.5, 0]}, "p.Y", 0.5),
        ({"type": "boolean", "default": True}, "if p then 0.75 else 0", 0.75),
        ({"type": "choice", "choices": ["a", 'b"'], "default": 'b"'}, "if p == 'a' then 0 else 1", 1),
    ],
)
def test_a_removed_parameter_leaves_its_default_in_nodes_and_expressions_and_no_keys(
    declared, formula, value
):
    rig = add_mixer()
    nodes = {
        "low": clip("Low", speed=link("p")),
        "high": clip("High"),
        "f": {"type": "expression", "expression": formula},
    }
    tree = attach(
        rig,
        nodes | {"blend": blend(link("f"), {"low": 0, "high": 1}, phase_sync="unsynced")},
        {"p": declared},
    )
    before = location(rig, 5, "knee")
    rig.keyframe_insert('["p"]')
    ops.remove_parameter()
    assert location(rig, 5) == pytest.approx(10 * value) and location(rig, 5, "knee") == pytest.approx(before)
    assert not (messages(rig) or "p" in rig or keys(rig.animation_data.action) or tree.parameters)


def test_a_removed_slot_leaves_its_action_in_its_clips():
    rig = add_rig()
    add_ramp("X", rig), add_ramp("Y", rig, axis=1)
    tree = attach(rig, {"a": {"type": "clip", "slot": "go"}}, sets={"One": {"go": "X"}, "Two": {"go": "Y"}})
    ops.remove_slot(index=0)
    assert not tree.slots and describe(tree).nodes["a"].settings == {"action": "X"}
    assert location(rig, 5) - location(rig, 1) == pytest.approx(4, abs=1e-4) and not messages(rig)


def test_a_preview_plays_one_node_and_stays_out_of_the_file_and_the_bake():
    rig = add_mixer()
    tree, graph = rig.animgraph.graph, describe(rig.animgraph.graph)
    for expected in (10, 0, 10):
        ops.preview(node="high")
        assert location(rig) == pytest.approx(expected) == location(rig, 7)
    for node, message in (("mix", "gives no pose"), ("gone", "has no node")):
        with pytest.raises(RuntimeError, match=message):
            ops.preview(node=node)
    animgraph.bake(rig, 1, 9)
    assert location(rig, 7) == 0 and describe(tree) == graph


def test_a_message_leads_to_its_node_within_a_group():
    rig = add_runner()
    tree = rig.animgraph.graph
    tree.nodes["ramp"].settings.action, tree.nodes["ramp"].select = None, True
    ops.group_make()
    ops.show_node(node=animgraph.problems(rig)[0].node)
    assert tree.nodes.active.select and tree.nodes.active.node_tree.nodes.active.name == "ramp"


def test_every_operator_has_a_poll_a_tooltip_and_undo_unless_it_changes_no_data():
    harmless = {
        "delay_autosave",
        "export_graph",
        "export_bone_map",
        "export_parameters",
        "export_takes",
        "group_edit",
        "hover",
        "open_editor",
        "preview",
        "run_simulation",
        "stop_catching_up",
        "stop_performing",
    }
    for name in dir(ops):
        cls = getattr(bpy.types, f"ANIMGRAPH_OT_{name}")
        about = getattr(ops, name).get_rna_type()
        assert cls.poll and about.description and not about.description.endswith("."), name
        assert ("UNDO" in cls.bl_options) != (name in harmless), name
        assert all(
            each.description
            for each in about.properties
            if each.is_runtime and "filter" not in each.identifier and each.identifier != "check_existing"
        ), name


def test_a_renamed_choice_is_followed_by_its_default_keys_expressions_and_inputs():
    rig = add_rig()
    add_ramp("X", rig), add_ramp("Y", rig, axis=1)
    formula = "if p == {0} and not ({0} ~= p) and 'y' == 'y' and p ~= 'y' .. 'z' then 2 else 1"
    nodes = {
        "f": {"type": "expression", "expression": formula.format("'y'")},
        "x": clip("X"),
        "y": clip("Y", speed=link("f")),
        "pick": {
            "type": "select",
            "selection": link("p"),
            "inputs": [{"name": n, "pose": link(n)} for n in "xy"],
        },
    }
    declared = {"type": "choice", "choices": ["x", "y"], "default": "y", "keys": {"Q": "y"}}
    tree = attach(rig, nodes, {"p": declared})
    tree.parameters["p"].choices[1].name = "up"
    assert tree.nodes["f"].settings.expression == formula.format('"up"')
    parameter = tree.declared_parameters()["p"]
    assert (parameter.default, parameter.keys) == ("up", (("Q", "up"),))
    assert location(rig, 5, axis=1) == pytest.approx(8) and not messages(rig)
