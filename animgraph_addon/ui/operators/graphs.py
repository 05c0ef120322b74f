"""Operators that edit a graph: its parameters, and the inputs of its nodes."""

from typing import Any

import bpy
from bpy.props import IntProperty, StringProperty
from bpy.types import Operator

from ....runtime import AnimGraphError
from ....runtime.fields import Curve, Entries
from ....runtime.graph.sets import SET_PARAMETER
from ....runtime.names import find
from ...editor.groups import users_of
from ...editor.names import unique_name
from ...editor.nodes import TREE_TYPE, GraphNode
from ...editor.parameters import remove_parameter
from ...editor.sets import remove_slot
from ...storage.parameters import drop_choice
from ...storage.settings import graph_of
from .command import Command, edited_graph, is_in_other_editor


class GraphCommand(Command):
    bl_options: Any = {"REGISTER", "UNDO", "INTERNAL"}

    tree: StringProperty(
        name="Graph", description="By default, the one being edited", options={"SKIP_SAVE", "HIDDEN"}
    )

    @classmethod
    def poll(cls, context: Any) -> bool:
        tree = edited_graph(context)
        cls.poll_message_set("The graph is linked from another file")  # type: ignore[attr-defined]
        return not (tree and tree.library) and not is_in_other_editor(context)

    def run(self, context: Any) -> None:
        tree: Any = find(self.tree, bpy.data.node_groups) if self.tree else edited_graph(context)
        if tree is None or tree.bl_idname != TREE_TYPE:
            raise AnimGraphError("There is no graph to edit")
        with tree.editing():
            self.edit(tree)

    def edit(self, tree: Any) -> None:
        raise NotImplementedError


def checked_index(items: Any, index: int, what: str) -> int:
    if not 0 <= index < len(items):
        raise AnimGraphError(f"There is no such {what}")
    return index


class ANIMGRAPH_OT_add_parameter(GraphCommand, Operator):
    """Declare a value that each rig can set and key"""

    bl_idname = "animgraph.add_parameter"
    bl_label = "Add Parameter"

    def edit(self, tree: Any) -> None:
        tree.parameters.add().name = "parameter"
        tree.active_parameter = len(tree.parameters) - 1


class ANIMGRAPH_OT_remove_parameter(GraphCommand, Operator):
    """Remove the active parameter. Nodes and expressions get its default, and rigs lose its keys"""

    bl_idname = "animgraph.remove_parameter"
    bl_label = "Remove Parameter"

    def edit(self, tree: Any) -> None:
        remove_parameter(tree, checked_index(tree.parameters, tree.active_parameter, "parameter"))
        tree.active_parameter = max(min(tree.active_parameter, len(tree.parameters) - 1), 0)


class ANIMGRAPH_OT_add_choice(GraphCommand, Operator):
    """Add a name to the active parameter's choices"""

    bl_idname = "animgraph.add_choice"
    bl_label = "Add Choice"

    def edit(self, tree: Any) -> None:
        choices = tree.parameters[checked_index(tree.parameters, tree.active_parameter, "parameter")].choices
        name = unique_name("choice", choices.keys())
        choices.add().name = name


class ANIMGRAPH_OT_remove_choice(GraphCommand, Operator):
    """Remove this choice. Rigs that had it get the first"""

    bl_idname = "animgraph.remove_choice"
    bl_label = "Remove Choice"

    index: IntProperty(name="Index", description="The choice, counted from 0")

    def edit(self, tree: Any) -> None:
        choices = tree.parameters[checked_index(tree.parameters, tree.active_parameter, "parameter")].choices
        choices.remove(checked_index(choices, self.index, "choice"))
        name = tree.parameters[tree.active_parameter].name
        # A graph that declares the parameter itself overrules its groups.
        graphs = (tree, *(user for user in users_of(tree) if name not in user.parameters))
        drop_choice((obj for obj in bpy.data.objects if graph_of(obj) in graphs), name, self.index)


class ANIMGRAPH_OT_add_set(GraphCommand, Operator):
    """Add a set, which gives an action for each slot"""

    bl_idname = "animgraph.add_set"
    bl_label = "Add Set"

    def edit(self, tree: Any) -> None:
        tree.sets.add().name = "Set"


class ANIMGRAPH_OT_remove_set(GraphCommand, Operator):
    """Remove this set. Where a rig applied it, the rig goes back to its default set"""

    bl_idname = "animgraph.remove_set"
    bl_label = "Remove Set"

    index: IntProperty(name="Index", description="The set, counted from 0")

    def edit(self, tree: Any) -> None:
        tree.sets.remove(checked_index(tree.sets, self.index, "set"))
        drop_choice((obj for obj in bpy.data.objects if graph_of(obj) == tree), SET_PARAMETER, self.index + 1)


class ANIMGRAPH_OT_remove_slot(GraphCommand, Operator):
    """Remove this slot from all sets. Clips that played it get the action of the first set that filled it"""

    bl_idname = "animgraph.remove_slot"
    bl_label = "Remove Slot"

    index: IntProperty(name="Index", description="The slot, counted from 0")

    def edit(self, tree: Any) -> None:
        remove_slot(tree, tree.slots[checked_index(tree.slots, self.index, "slot")].name)


class NodeCommand(GraphCommand):
    node: StringProperty(
        name="Node", description="By default, the active one", options={"SKIP_SAVE", "HIDDEN"}
    )

    def node_in(self, tree: Any) -> Any:
        return find(self.node, tree.nodes) if self.node else tree.nodes.active


class ANIMGRAPH_OT_toggle_curve(NodeCommand, Operator):
    """Give this setting a curve, or take it away"""

    bl_idname = "animgraph.toggle_curve"
    bl_label = "Use Curve"

    setting: StringProperty(name="Setting", description="Its name in the graph file")

    def edit(self, tree: Any) -> None:
        node = self.node_in(tree)
        for setting in node.all_settings() if isinstance(node, GraphNode) else ():
            if isinstance(setting.field, Curve) and setting.identifier == self.setting:
                return setting.write(() if setting.value else ((0.0, 1.0), (1.0, 1.0)))
        raise AnimGraphError("The node has no such curve")


class _InputCommand(NodeCommand):
    entries: StringProperty(
        name="List", description="Which of the node's lists", default="inputs", options={"SKIP_SAVE"}
    )

    def edit(self, tree: Any) -> None:
        node = self.node_in(tree)
        field = node.declaration.fields.get(self.entries) if isinstance(node, GraphNode) else None
        if not isinstance(field, Entries):
            raise AnimGraphError("The node has no list of inputs")
        self.edit_entries(node, field, getattr(node.settings, self.entries))

    def edit_entries(self, node: Any, field: Entries[Any], entries: Any) -> None:
        raise NotImplementedError


class ANIMGRAPH_OT_add_input(_InputCommand, Operator):
    """Add an input to the node"""

    bl_idname = "animgraph.add_input"
    bl_label = "Add Input"

    def edit_entries(self, node: Any, field: Entries[Any], entries: Any) -> None:
        node.add_next_entry(self.entries).is_open = "pose" not in field.entry.fields


class ANIMGRAPH_OT_remove_input(_InputCommand, Operator):
    """Remove this input. The others keep their links"""

    bl_idname = "animgraph.remove_input"
    bl_label = "Remove Input"

    index: IntProperty(name="Index", description="The input, counted from 0")

    def edit_entries(self, node: Any, field: Entries[Any], entries: Any) -> None:
        entries.remove(checked_index(entries, self.index, "input"))


class ANIMGRAPH_OT_move_input(_InputCommand, Operator):
    """Move this input up or down, with its link"""

    bl_idname = "animgraph.move_input"
    bl_label = "Move Input"

    index: IntProperty(name="Index", description="The input, counted from 0")
    step: IntProperty(name="Step", description="How many places down, or up if negative", default=1)

    def edit_entries(self, node: Any, field: Entries[Any], entries: Any) -> None:
        entries.move(
            checked_index(entries, self.index, "input"), min(max(self.index + self.step, 0), len(entries) - 1)
        )
