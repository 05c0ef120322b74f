"""Operators for node groups, on the keys that Blender's own editors use."""

from typing import Any

import bpy
from bpy.props import BoolProperty, EnumProperty, IntProperty
from bpy.types import Operator

from ....runtime import AnimGraphError, Port
from ...editor.editing.grouping import make_group, ungroup
from ...editor.groups import group_nodes
from ...editor.names import unique_name
from ...editor.ports import SIDES, add_port, ports_of
from ...live.view import is_our_editor
from .command import Command
from .graphs import GraphCommand, checked_index


class _GroupCommand(GraphCommand):
    bl_options: Any = {"REGISTER", "UNDO"}


class ANIMGRAPH_OT_group_make(_GroupCommand, Operator):
    """Put the selected nodes into a new group"""

    bl_idname = "animgraph.group_make"
    bl_label = "Make Group"

    def edit(self, tree: Any) -> None:
        node = make_group(tree)
        context: Any = bpy.context
        if is_our_editor(context.space_data) and context.space_data.edit_tree == tree:
            context.space_data.path.append(node.node_tree, node=node)


class ANIMGRAPH_OT_group_ungroup(_GroupCommand, Operator):
    """Put the nodes of the selected groups in their place"""

    bl_idname = "animgraph.group_ungroup"
    bl_label = "Ungroup"

    def edit(self, tree: Any) -> None:
        chosen = [node for node in group_nodes(tree) if node.select and node.group not in (None, tree)]
        if not chosen:
            raise AnimGraphError("Select a group node")
        for node in chosen:
            ungroup(tree, node)


class _PortCommand(GraphCommand):
    side: EnumProperty(
        name="Side", description="Inputs or outputs", items=[(s, s.title(), "") for s in SIDES]
    )


class ANIMGRAPH_OT_add_port(_PortCommand, Operator):
    """Give the group another input or output"""

    bl_idname = "animgraph.add_port"
    bl_label = "Add Port"

    def edit(self, tree: Any) -> None:
        add_port(tree, self.side, unique_name("Pose", ports_of(tree, self.side)), Port())


class ANIMGRAPH_OT_remove_port(_PortCommand, Operator):
    """Remove this port, with its links"""

    bl_idname = "animgraph.remove_port"
    bl_label = "Remove Port"

    index: IntProperty(name="Index", description="The port, counted from 0")

    def edit(self, tree: Any) -> None:
        ports = getattr(tree, SIDES[self.side])
        ports.remove(checked_index(ports, self.index, "port"))


class ANIMGRAPH_OT_move_port(_PortCommand, Operator):
    """Move this port up, with its links"""

    bl_idname = "animgraph.move_port"
    bl_label = "Move Port Up"

    index: IntProperty(name="Index", description="The port, counted from 0")

    def edit(self, tree: Any) -> None:
        ports = getattr(tree, SIDES[self.side])
        ports.move(checked_index(ports, self.index, "port"), max(self.index - 1, 0))


class ANIMGRAPH_OT_group_edit(Command, Operator):
    """Enter the active group, or leave the one that is open"""

    bl_idname = "animgraph.group_edit"
    bl_label = "Edit Group"
    bl_options: Any = {"REGISTER"}

    exit: BoolProperty(name="Exit", description="Leave, whichever node is active", options={"SKIP_SAVE"})

    @classmethod
    def poll(cls, context: Any) -> bool:
        return is_our_editor(context.space_data)

    def run(self, context: Any) -> None:
        space = context.space_data
        node = space.edit_tree.nodes.active
        if not self.exit and getattr(node, "node_tree", None) and node.select:
            space.path.append(node.node_tree, node=node)
        elif len(space.path) > 1:
            space.path.pop()
