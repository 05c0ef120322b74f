"""Every panel, menu, list, dialog and node is drawn, with each call checked against Blender's own RNA."""

import ast
import sys
from types import SimpleNamespace

import bpy
import pytest

import animgraph
from animgraph.animgraph_addon.editor.editing.build import build_tree
from animgraph.animgraph_addon.editor.nodes import node_type
from animgraph.animgraph_addon.tools.quality_markers import mark_faults
from animgraph.animgraph_addon.ui import clip_list, menus
from animgraph.animgraph_addon.ui.operators import assets, command, perform, quality
from animgraph.animgraph_addon.ui.operators.action_picker import ActionChooser
from animgraph.animgraph_addon.ui.operators.walk_curve import rig_for_curve
from animgraph.runtime import graph_from_json
from animgraph.runtime.analysis.quality_report import Fault, Figure, QualityReport
from animgraph.runtime.nodes import NODE_TYPES
from support.blender.scenes import add_ramp, add_rig, add_runner, attach, go
from support.blender.screens import Layout, context_for, select
from support.blender.walks import add_curve
from support.everything import EVERYTHING
from support.graphs import link
from support.processes import ROOT
from support.random_graphs import random_document


def ours(kind):
    names = (name for name in dir(bpy.types) if name.startswith(f"ANIMGRAPH_{kind}_"))
    return [getattr(bpy.types, name) for name in names]


def draw_node(node, texts):
    context = context_for(node.id_data)
    node.draw_label() if hasattr(node, "draw_label") else None
    node.draw_buttons(context, Layout(texts))
    if hasattr(node, "all_settings"):
        for setting in node.all_settings():
            if setting.entries:
                setting.settings.is_open = True
        node.draw_buttons_ext(context, Layout(texts))
    for socket in (*node.inputs, *node.outputs):
        socket.draw(context, Layout(texts), node, socket.name)
        socket.draw_color_simple()


def draw_window(tree, **more):
    """All panels and menus. Returns their texts."""
    texts, context = [], context_for(tree)
    vars(context).update(more)
    for cls in (*ours("PT"), *ours("MT")):
        if not hasattr(cls, "poll") or cls.poll(context):
            for name in ("draw", "draw_header_preset"):
                getattr(cls, name, lambda *_: None)(
                    SimpleNamespace(layout=Layout(texts), bl_label=cls.bl_label), context
                )
    for draw in menus.ENTRIES.values():
        draw(SimpleNamespace(layout=Layout(texts)), context)
    return texts


def add_everything():
    rig = add_rig()
    add_ramp("Idle", rig)
    rig.animgraph.graph = build_tree(graph_from_json(EVERYTHING), "Graph")
    rig.driver_add('["speed"]')
    bpy.context.view_layer.update()
    return rig.animgraph.graph


def test_nodes_show_their_problems_and_their_names():
    tree = add_everything()
    for node in tree.graph_nodes():
        draw_node(node, texts := [])
        assert ("Action 'Not There' is missing" in " ".join(texts)) == (node.name == "walk")
    labels = [tree.nodes[name].draw_label() for name in ("idle", "speed", "move")]
    assert labels == ["Idle", "speed", "Blend 1D: move"]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_every_type_of_node_draws_new_and_in_use(seed):
    tree, texts = build_tree(graph_from_json(random_document(seed)), "Graph"), []
    for declaration in NODE_TYPES.values():
        node = tree.nodes.new(node_type(declaration))
        for key in (key for key, field in declaration.fields.items() if hasattr(field, "entry")):
            node.add_next_entry(key)
    tree.edited()
    for node in (node for node in tree.nodes if node.bl_idname.startswith("AnimGraph")):
        draw_node(node, texts)
    assert {"Add State", "Add Transition", "Fill Mask", "Advanced", "Root Motion"} <= set(texts)


@pytest.mark.parametrize("is_live", [True, False])
def test_panels_and_menus_draw_with_each_type_of_parameter(is_live):
    tree, texts = add_everything(), []
    bpy.context.object.animgraph.enabled, tree.nodes.active = is_live, tree.nodes["move"]
    for index, parameter in enumerate(tree.parameters):
        tree.active_parameter = index
        parameter.bind("LEFT_SHIFT")
        texts += draw_window(tree)
    assert {*tree.parameters.keys(), "Blend 1D", "Reroute", "AnimGraph (.json)", "Left Shift"} <= set(texts)
    assert ("No rig runs this graph" in texts) != is_live
    assert "walk" in texts or not is_live, "a message leads to its node"


@pytest.mark.slow
def test_why_this_pose_lists_clips_the_last_transition_and_events():
    rig = animgraph.add_demo()
    go(195)
    tree = rig.animgraph.graph
    select(tree.nodes["States"])
    tree.nodes["States"].picked = 1
    told = " | ".join(draw_window(tree))
    for part in ("100% at 0.12 s", "Ground → Jump", "83%", "On frame 193, when jump", "Jump:entered"):
        assert part in told


def test_the_rig_panel_draws_in_each_of_its_states(monkeypatch):
    assert "Select an armature" in draw_window(None)
    add_rig("Bare")
    assert "Bare" in draw_window(None)
    rig = add_runner()
    tree = rig.animgraph.graph
    animgraph.add_crowd(rig, add_curve([(0, 0, 0), (9, 0, 0)]), {"speed": (0, 1)}, count=1)
    bpy.ops.animgraph.preview(node="ramp")
    assert "End Preview" in draw_window(tree)
    monkeypatch.setattr(perform, "_running", [SimpleNamespace(record=True)])
    assert "Stop Recording" in draw_window(tree)
    monkeypatch.undo()
    pins = [{"pose": link("clip"), "position": position} for position in range(9)]
    nodes = {"clip": {"type": "clip", "slot": "a"}, "mix": {"type": "blend_1d", "inputs": [*pins, *[{}] * 9]}}
    tree = attach(rig, nodes, sets={"Set": {"a": "Ramp"}})
    bpy.ops.animgraph.add_port()
    assert any(text.endswith(" More") for text in draw_window(tree))


def test_an_active_curve_offers_a_walk_while_it_is_clear_which_rig_walks():
    rig, layer = add_rig(), bpy.context.view_layer
    rig.select_set(False)
    layer.objects.active = add_curve([(0, 0, 0), (9, 0, 0)])
    assert bpy.ops.animgraph.walk_curve.poll() and "Walk a Curve..." in draw_window(None)
    curve, other = layer.objects.active, add_rig("Other")
    other.select_set(False)
    layer.objects.active = curve
    assert not bpy.ops.animgraph.walk_curve.poll() and "Walk a Curve..." not in draw_window(None)
    other.select_set(True)
    assert rig_for_curve(bpy.context) == other


def test_a_right_click_offers_a_parameter_only_for_an_input_that_can_have_one():
    tree = add_runner().animgraph.graph
    settings = tree.nodes["ramp"].settings
    for key, is_offered in (("reverse", True), ("speed", False), ("play_mode", False)):
        texts, context = (
            [],
            SimpleNamespace(button_pointer=settings, button_prop=settings.bl_rna.properties[key]),
        )
        menus.draw_button_menu(SimpleNamespace(layout=Layout(texts)), context)
        assert bool(texts) == is_offered


@pytest.mark.slow
def test_dialogs_lists_and_progress_draw():
    tree, texts = animgraph.add_demo().animgraph.graph, []
    context, manager = context_for(tree), bpy.context.window_manager
    animgraph.set_source(walk := bpy.data.actions["Walk"], context.object)
    walk.animgraph.keep_distances = True
    draw_node(tree.nodes["Walk"], texts)
    for cls in (cls for cls in ours("OT") if "draw" in vars(cls)):
        given = manager.operator_properties_last(cls.bl_idname)
        for source in ("BODY_PART", "BONE", "COLLECTION"):
            own = {"bl_rna": given.bl_rna, "source": source, "actions": [], "_rig": lambda _: context.object}
            own |= {"use_level": False, "bones": source, "reduce": True, "curve": ""}
            own |= {"fields": [], "_actions": dict, "skin": True}
            cls.draw(SimpleNamespace(layout=Layout(texts), **own), context)
    offer = manager.operator_properties_last("animgraph.add_clips").actions.add()
    movements = manager.operator_properties_last("animgraph.build_locomotion")
    (field := movements.fields.add()).name, movements.fields.add().name = "idle", "walk"
    layout = Layout(texts)
    own = {name: getattr(movements, name) for name in ("bl_rna", "fields", "actions")}
    ActionChooser.draw(SimpleNamespace(layout=layout, field_index=0, **own), context)
    clip_list.ANIMGRAPH_UL_actions.draw_filter(None, context, layout)
    items = {
        "parameters": tree.parameters[0],
        "bone_weights": tree.nodes["Right Arm"].settings.mask[0],
        "actions": offer,
        "action_fields": field,
        "takes": animgraph.add_take(context.object, "Stroll", 1, 3, loop=True),
    }
    for cls in ours("UL"):
        cls.draw_item(
            None, context, Layout(texts), movements, items[cls.__name__.partition("UL_")[2]], 0, None, ""
        )
    animgraph.bake_takes(context.object)
    assert "Seam error" in " ".join(draw_window(tree))
    command.draw_progress("Bake", 0.5, SimpleNamespace(layout=Layout(texts)), context)
    mark_faults(
        context.scene, QualityReport("Demo", 1, 4, 24, faults=[Fault("pop", 3, 3, Figure(1, 3, "head"))])
    )
    quality.draw_report(Layout(texts), animgraph.quality(context.object, 1, 4), "Text", context.scene)
    assert {"50%", "Worst slide", "1 marked", "Demo Skeleton"} <= set(texts)


def test_a_linked_set_and_a_missing_node_draw():
    rig, texts = add_rig(), []
    nodes = {
        "own": {"type": "other.node"},
        "body": {"type": "collider_set", "spherical_limits": [{"driving_bone": "hip"}]},
        "swing": {"type": "bone_dynamics", "pose": link("own"), "limits_data_asset": link("body")},
    }
    nodes["swing"]["damping_curve_data"] = [[0, 1], [1, 0]]
    for node in attach(rig, nodes).nodes:
        draw_node(node, texts)
    assert "Sphere: hip" in texts and "not installed" in " ".join(texts)


@pytest.mark.slow
def test_no_draw_function_is_left_out(monkeypatch):
    """Runs the tests above once more, and notes what they call. The overlays have a test of their own."""
    declared, called = set(), set()
    for path in (
        path for folder in ("editor", "ui") for path in (ROOT / "animgraph_addon" / folder).glob("*.py")
    ):
        for function in ast.walk(ast.parse(path.read_text())):
            if isinstance(function, ast.FunctionDef) and function.name.lstrip("_").startswith("draw"):
                declared.add(
                    (
                        path.name,
                        function.name,
                        min(each.lineno for each in (function, *function.decorator_list)),
                    )
                )

    def note(frame, *_):
        code = frame.f_code
        if "draw" in code.co_name:
            called.add((code.co_filename.rpartition("/")[2], code.co_name, code.co_firstlineno))

    tests = [
        test_nodes_show_their_problems_and_their_names,
        lambda: test_every_type_of_node_draws_new_and_in_use(0),
        lambda: test_panels_and_menus_draw_with_each_type_of_parameter(True),
        test_why_this_pose_lists_clips_the_last_transition_and_events,
        lambda: test_the_rig_panel_draws_in_each_of_its_states(monkeypatch),
        test_dialogs_lists_and_progress_draw,
        test_a_linked_set_and_a_missing_node_draw,
        test_a_graph_asset_can_be_linked_only_from_another_file,
    ]
    for test in tests:
        bpy.ops.wm.read_homefile(use_empty=True)
        sys.settrace(note)
        try:
            test()
        finally:
            sys.settrace(None)
    assert not declared - called


def test_a_graph_asset_can_be_linked_only_from_another_file():
    tree = add_runner().animgraph.graph
    tree.asset_mark()
    about = {"id_type": "NODETREE", "name": tree.name, "metadata": tree.asset_data}
    for local in (tree, None):
        texts, asset = [], SimpleNamespace(local_id=local, full_library_path="library.blend", **about)
        assets._draw(SimpleNamespace(layout=Layout(texts)), SimpleNamespace(asset=asset))
        assert "Use Graph on Selected Rigs" in texts
        assert ("Link Graph to Selected Rigs" in texts) == (local is None)
