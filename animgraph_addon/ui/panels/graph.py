"""The graph's own panels in the editor's sidebar."""

from typing import Any

from bpy.types import Panel, UIList

from ....runtime import PoseNode
from ....runtime.graph.parameters import EASED
from ...editor.drawing import draw_action_button, draw_picked
from ...editor.messages import draw_problems, draw_text, panel_width
from ...editor.nodes import GraphNode
from ...editor.ports import SIDES
from ...live.session import session
from ...live.view import View, is_our_editor
from ...tools.dynamics.set_up import is_dynamics
from ..operators.dynamics import draw_node_buttons
from ..operators.gait import draw_gait_buttons
from ..operators.perform import key_label
from .rig import EditorSidebar


class _GraphPanel(EditorSidebar):
    @classmethod
    def poll(cls, context: Any) -> bool:
        return is_our_editor(context.space_data)


class ANIMGRAPH_UL_parameters(UIList):
    def draw_item(  # type: ignore[override]
        self,
        context: Any,
        layout: Any,
        data: Any,
        item: Any,
        icon: Any,
        active_data: Any,
        active_property: Any,
    ) -> None:
        row = layout.split(factor=0.55)
        row.prop(item, "name", text="", emboss=False)
        row.prop(item, "type", text="", emboss=False)


class ANIMGRAPH_PT_parameters(_GraphPanel, Panel):
    bl_label = "Parameters"
    bl_order = 3

    def draw(self, context: Any) -> None:
        layout, tree = self.layout, context.space_data.edit_tree
        if session.problems(tree, None) is None and not tree.port_outputs:
            layout.label(text="No rig runs this graph", icon="INFO")
            draw_problems(layout, tree.definition().problems, panel_width(context), with_node=True)
        row = layout.row()
        row.template_list("ANIMGRAPH_UL_parameters", "", tree, "parameters", tree, "active_parameter", rows=3)
        buttons = row.column(align=True)
        buttons.operator("animgraph.add_parameter", text="", icon="ADD")
        buttons.operator("animgraph.remove_parameter", text="", icon="REMOVE")
        if 0 <= tree.active_parameter < len(tree.parameters):
            _draw_parameter(layout.column(), tree.parameters[tree.active_parameter])


def _draw_parameter(layout: Any, parameter: Any) -> None:
    layout.use_property_split, layout.use_property_decorate = True, False
    if parameter.type == "choice":
        choices = layout.column(align=True)
        for index, choice in enumerate(parameter.choices):
            row = choices.row(align=True)
            row.prop(choice, "name", text=" " if index else "Choices")
            row.operator("animgraph.remove_choice", text="", icon="X").index = index
        layout.operator("animgraph.add_choice", icon="ADD")
    layout.prop(parameter, parameter.default_property)
    if parameter.type in ("number", "integer"):
        for limit, heading in (("minimum", "Min"), ("maximum", "Max")):
            row = layout.row(heading=heading, align=True)
            row.prop(parameter, f"use_{limit}", text="")
            value = row.row()
            value.active = getattr(parameter, f"use_{limit}")
            value.prop(parameter, limit, text="")
    layout.prop(parameter, "description")
    _draw_keys(layout, parameter)


def _draw_keys(layout: Any, parameter: Any) -> None:
    layout.separator()
    for index, key in enumerate(parameter.bound_keys):
        split = layout.split(factor=0.3, align=True)
        split.use_property_split, split.alignment = False, "RIGHT"
        split.label(text=key_label(key.name))
        row = split.row(align=True)
        if parameter.type == "trigger":
            row.label(text="Fires")
        else:
            row.prop(key, parameter.type, text="On" * (parameter.type == "boolean"))
        row.operator("animgraph.unbind_key", text="", icon="X").index = index
    row = layout.row(align=True)
    row.operator("animgraph.bind_key", icon="ADD")
    if parameter.type == "vector":
        row.operator("animgraph.bind_key", text="W A S D").key = "WASD"
    if parameter.bound_keys and parameter.type in EASED:
        layout.prop(parameter, "response")


class ANIMGRAPH_PT_ports(_GraphPanel, Panel):
    bl_label = "Group Ports"
    bl_order = 5
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Any) -> None:
        layout, tree = self.layout, context.space_data.edit_tree
        for side, name in SIDES.items():
            for index, port in enumerate(getattr(tree, name)):
                column = layout.column(align=True)
                row = column.row(align=True)
                row.prop(port, "name", text="")
                row.prop(port, "type", text="")
                for verb, icon in (("move", "TRIA_UP"), ("remove", "X")):
                    button = row.operator(f"animgraph.{verb}_port", text="", icon=icon)
                    button.side, button.index = side, index
                if hasattr(port, port.type):
                    column.row().prop(port, port.type, text="Default")
            layout.operator("animgraph.add_port", text=f"Add {side.title()}", icon="ADD").side = side


class ANIMGRAPH_PT_sets(_GraphPanel, Panel):
    bl_label = "Sets"
    bl_order = 4
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Any) -> None:
        # Also from within a group, as only the sets of the graph itself count.
        layout, tree = self.layout, context.space_data.node_tree
        table = layout.row(align=True)
        slots = table.column(align=True)
        slots.label(text="Slot")
        for index, slot in enumerate(tree.slots):
            row = slots.row(align=True)
            button = row.operator("animgraph.remove_slot", text="", icon="X", emboss=False)
            button.tree, button.index = tree.name, index
            row.prop(slot, "name", text="", emboss=False)
        for index, clip_set in enumerate(tree.sets):
            column = table.column(align=True)
            heading = column.row(align=True)
            heading.prop(clip_set, "name", text="")
            button = heading.operator("animgraph.remove_set", text="", icon="X")
            button.tree, button.index = tree.name, index
            for cell in filter(None, map(clip_set.cells.get, tree.slots.keys())):
                button = draw_action_button(column, cell, "action", "None")
                button.clip_set, button.setting = clip_set.name, cell.name
        if not tree.slots:
            draw_text(layout, "Name a slot on a Clip to add a row", panel_width(context), "INFO")
        layout.operator("animgraph.add_set", icon="ADD").tree = tree.name


class ANIMGRAPH_PT_node(_GraphPanel, Panel):
    bl_label = "Node"
    bl_order = 1

    @classmethod
    def poll(cls, context: Any) -> bool:
        return super().poll(context) and isinstance(context.space_data.edit_tree.nodes.active, GraphNode)

    def draw(self, context: Any) -> None:
        view = View.of(context.space_data, context.object)
        node, row = view.tree.nodes.active, self.layout.row(align=True)
        row.operator("animgraph.change_type", text=node.declaration.label(), icon="NODE")
        if issubclass(node.declaration, PoseNode) and node.outputs:
            name = view.prefix + node.name
            is_shown = view.rig is not None and view.rig.debug.preview == name
            row.operator("animgraph.preview", text="", icon="HIDE_OFF", depress=is_shown).node = name
        if is_dynamics(node):
            draw_node_buttons(self.layout)
        draw_gait_buttons(self.layout, node)
        node.draw_buttons_ext(context, self.layout)


class ANIMGRAPH_PT_transition(Panel):
    """Pops up over the diagram."""

    bl_label = "Transition"
    bl_space_type: Any = "NODE_EDITOR"
    bl_region_type: Any = "HEADER"
    bl_ui_units_x = 14

    @classmethod
    def poll(cls, context: Any) -> bool:
        space = context.space_data
        return is_our_editor(space) and hasattr(space.edit_tree.nodes.active, "picked")

    def draw(self, context: Any) -> None:
        draw_picked(context.space_data.edit_tree.nodes.active, self.layout)
