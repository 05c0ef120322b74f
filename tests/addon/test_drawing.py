"""There is no window here, so `draw` gets a layout that checks each call against Blender's own RNA."""

from types import SimpleNamespace

import bpy
import pytest

from animgraph.animgraph_addon.editor.build import build_tree
from animgraph.animgraph_addon.editor.nodes import node_type
from animgraph.animgraph_addon.ui import graph_panels, menus, rig_panels
from animgraph.runtime import graph_from_json
from animgraph.runtime.nodes import NODE_TYPES
from support.everything import EVERYTHING
from support.random_graphs import random_document
from support.scenes import add_ramp, add_rig

FUNCTIONS = bpy.types.UILayout.bl_rna.functions


class Layout:
    def __init__(self, texts):
        vars(self)["texts"] = texts

    def __setattr__(self, name, value):
        assert name in bpy.types.UILayout.bl_rna.properties

    def __getattr__(self, name):
        def call(*arguments, **options):
            parameters = FUNCTIONS[name].parameters
            assert set(options) <= set(parameters.keys())
            if "icon" in options:
                assert options["icon"] in parameters["icon"].enum_items
            self.texts.append(options.get("text", ""))
            if name in ("prop", "template_ID"):
                arguments[0].path_resolve(arguments[1])
            if name == "operator":
                area, operator = arguments[0].split(".")
                names = getattr(getattr(bpy.ops, area), operator).get_rna_type().properties.keys()
                return type("Button", (), {"__slots__": names})()
            return (self, self) if name == "panel" else self

        return call


@pytest.fixture
def tree():
    rig = add_rig()
    add_ramp("Idle", rig)
    rig.animgraph.graph = build_tree(graph_from_json(EVERYTHING), "Graph")
    rig.driver_add('["speed"]')
    bpy.context.view_layer.update()
    return rig.animgraph.graph


def context_for(tree):
    space = SimpleNamespace(tree_type="AnimGraphTree", edit_tree=tree, node_tree=tree)
    return SimpleNamespace(object=bpy.context.object, space_data=space, preferences=None, region=None)


def test_nodes_draw_and_show_their_problems(tree):
    for node in tree.graph_nodes():
        texts = []
        node.draw_buttons(context_for(tree), Layout(texts))
        node.draw_buttons_ext(context_for(tree), Layout(texts))
        for socket in (*node.inputs, *node.outputs):
            socket.draw(context_for(tree), Layout(texts), node, socket.name)
        assert ("Action 'Not There' is missing" in " ".join(texts)) == (node.name == "walk")
    assert [tree.nodes[name].draw_label() for name in ("idle", "speed", "move")] == [
        "Idle",
        "speed",
        "Blend 1D",
    ]


@pytest.mark.parametrize("seed", range(3))
def test_every_type_of_node_draws_new_and_in_use(seed):
    tree = build_tree(graph_from_json(random_document(seed)), "Graph")
    for declaration in NODE_TYPES.values():
        tree.nodes.new(node_type(declaration))
    texts, context = [], context_for(tree)
    for node in (node for node in tree.nodes if node.bl_idname.startswith("AnimGraph")):
        node.draw_buttons(context, Layout(texts))
        if node in tree.graph_nodes():
            for setting in node.all_settings():
                if setting.entries:
                    setting.settings.is_open = True
            node.draw_buttons_ext(context, Layout(texts))
        for socket in node.inputs:
            socket.draw(context, Layout(texts), node, socket.name)
    graph_panels.ANIMGRAPH_PT_sets.draw(SimpleNamespace(layout=Layout(texts)), context)
    assert {"Add State", "Add Transition", "Fill Mask", "Slot"} <= set(texts)


@pytest.mark.parametrize("is_live", [True, False])
def test_panels_and_menus_draw(tree, is_live):
    bpy.context.object.animgraph.enabled, tree.nodes.active = is_live, tree.nodes["move"]
    texts, context = [], context_for(tree)
    panels = [
        cls
        for cls in (*rig_panels.CLASSES, *graph_panels.CLASSES, *menus.CLASSES)
        if "_UL_" not in cls.__name__
    ]
    for index in range(len(tree.parameters)):
        tree.active_parameter = index
        for panel in panels:
            panel.draw(SimpleNamespace(layout=Layout(texts), bl_label=panel.bl_label), context)
    for draw in menus.ENTRIES.values():
        draw(SimpleNamespace(layout=Layout(texts)), context)
    assert {*tree.parameters.keys(), "Blend 1D", "Reroute", "AnimGraph (.json)"} <= set(texts)
    assert ("No rig runs this graph" in texts) != is_live
