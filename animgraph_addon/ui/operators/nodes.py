"""Operators on nodes as a whole: their types, their parameters, their layout, and previewing one."""

from typing import Any

import bpy
from bpy.props import EnumProperty, StringProperty
from bpy.types import Operator

from ....runtime import AnimGraphError, PoseNode
from ....runtime.compiler.groups import SEPARATOR
from ....runtime.nodes import NODE_TYPES
from ....runtime.nodes.output import Output
from ...editor.editing.additions import make_parameter, parameter_for
from ...editor.editing.build import rearrange
from ...editor.editing.retyping import change_type
from ...editor.nodes import OTHER_TYPES, GraphNode
from ...editor.sockets import is_fed
from ...live import scene_edits
from ...live.session import session
from ...live.view import View, is_our_editor
from ...storage.settings import graph_of, rig_of
from ..workspace import editors_of, frame_later, open_graph
from .command import Command, edited_graph, is_in_other_editor
from .graphs import GraphCommand, NodeCommand

#: Blender keeps no copy of the texts of a list that a function gives.
_type_items: list[tuple[str, str, str]] = []


def _types(_operator: Any, _context: Any) -> list[tuple[str, str, str]]:
    offered = (node for node in NODE_TYPES.values() if node not in OTHER_TYPES)
    if (items := [(node.type, node.label(), node.help()) for node in offered]) != _type_items:
        _type_items[:] = items
    return _type_items


class ANIMGRAPH_OT_change_type(NodeCommand, Operator):
    """Make the active node one of another type, keeping the links and settings that still fit"""

    bl_idname = "animgraph.change_type"
    bl_label = "Change Type"
    bl_property = "type"
    bl_options: Any = {"UNDO"}

    type: EnumProperty(name="Type", description="The type that it becomes", items=_types)

    def invoke(self, context: Any, event: Any) -> Any:
        context.window_manager.invoke_search_popup(self)
        return {"CANCELLED"}

    def edit(self, tree: Any) -> None:
        if not isinstance(node := self.node_in(tree), GraphNode):
            raise AnimGraphError("Select a node other than a group, a frame or a reroute")
        change_type(node, NODE_TYPES[self.type])


class ANIMGRAPH_OT_make_parameter(NodeCommand, Operator):
    """Drive this input by a new parameter, which each rig can set and key"""

    bl_idname = "animgraph.make_parameter"
    bl_label = "Make Parameter"

    setting: StringProperty(name="Input", description="The identifier of its socket", options={"HIDDEN"})
    name: StringProperty(name="Name", description="By default, the input's", options={"SKIP_SAVE"})

    def edit(self, tree: Any) -> None:
        node = self.node_in(tree)
        if not (pin := node.setting(self.setting) if isinstance(node, GraphNode) else None):
            raise AnimGraphError("The node has no such input")
        self.tree, self.node, self.name = tree.name, node.name, make_parameter(node, pin, self.name)


def draw_button_menu(menu: Any, context: Any) -> None:
    """Add Make Parameter to the menu of a button that was right-clicked."""
    owner: Any = getattr(context, "button_pointer", None)
    key = getattr(getattr(context, "button_prop", None), "identifier", "")
    for node in (
        owner.id_data.graph_nodes() if hasattr(getattr(owner, "id_data", None), "graph_nodes") else ()
    ):
        for socket, pin in zip(node.inputs, node.pins().values(), strict=True):
            if pin[:2] == (owner, key) and not is_fed(socket) and parameter_for(node, pin):
                menu.layout.separator()
                button = menu.layout.operator("animgraph.make_parameter", icon="PROPERTIES")
                button.tree, button.node, button.setting = node.id_data.name, node.name, pin.identifier


class ANIMGRAPH_OT_arrange(GraphCommand, Operator):
    """Lay all nodes out in columns, from the clips to the Output"""

    bl_idname = "animgraph.arrange"
    bl_label = "Arrange Nodes"
    bl_options: Any = {"REGISTER", "UNDO"}

    def edit(self, tree: Any) -> None:
        rearrange(tree)
        frame_later(bpy.context)


class ANIMGRAPH_OT_preview(Command, Operator):
    """Play the active node on the rig as if it were linked to the Output, or end that"""

    bl_idname = "animgraph.preview"
    bl_label = "Preview Node"
    bl_options: Any = {"REGISTER"}

    node: StringProperty(
        name="Node",
        description="As 'group/node' within a group. By default, the active one",
        options={"SKIP_SAVE", "HIDDEN"},
    )

    @classmethod
    def poll(cls, context: Any) -> bool:
        cls.poll_message_set("No rig runs this graph")
        return not is_in_other_editor(context) and _runner(context) is not None

    def invoke(self, context: Any, event: Any) -> Any:
        if event.type == "LEFTMOUSE" and (event.ctrl or event.oskey) and event.shift:
            bpy.ops.node.select(location=(event.mouse_region_x, event.mouse_region_y), deselect_all=True)
        return self.execute(context)

    def run(self, context: Any) -> None:
        rig, name = _runner(context), self.node
        if not name and (active := edited_graph(context).nodes.active) and active.select:
            space = context.space_data
            prefix = View.of(space, context.object).prefix if is_our_editor(space) else ""
            name = prefix + active.name
        path = find_path(graph_of(rig.obj), name)
        if name and not path:
            raise AnimGraphError(f"The graph has no node '{name}'")
        is_output = path and getattr(path[-1], "declaration", None) is Output
        if path and not is_output and not _gives_pose(path[-1]):
            raise AnimGraphError(f"'{name}' gives no pose")
        rig.set_preview("" if is_output or name == rig.debug.preview else name)
        scene_edits.show_changes(context.scene)


def _runner(context: Any) -> Any:
    space = context.space_data
    tree = space.node_tree if is_our_editor(space) else edited_graph(context)
    return session.runner(tree, rig_of(context.object)) if tree else None


def _gives_pose(node: Any) -> bool:
    if isinstance(node, GraphNode):
        return issubclass(node.declaration, PoseNode)
    return hasattr(node, "node_tree") and any(socket.kind == "pose" for socket in node.outputs)


def find_path(tree: Any, name: str) -> list[Any]:
    """The group nodes that lead to a running node, and the node. Empty if there is none."""
    if node := tree.nodes.get(name):
        return [node]
    for use in tree.nodes:
        is_within = getattr(use, "group", None) and name.startswith(use.name + SEPARATOR)
        if is_within and (path := find_path(use.group, name[len(use.name) + 1 :])):
            return [use, *path]
    return []


class ANIMGRAPH_OT_show_node(Command, Operator):
    """Select this node and bring it into view"""

    bl_idname = "animgraph.show_node"
    bl_label = "Show Node"
    bl_options: Any = {"UNDO", "INTERNAL"}

    node: StringProperty(name="Node", description="As 'group/node' within a group")

    @classmethod
    def poll(cls, context: Any) -> bool:
        return edited_graph(context) is not None

    def run(self, context: Any) -> None:
        space = context.space_data
        tree = space.node_tree if is_our_editor(space) else edited_graph(context)
        if not (path := find_path(tree, self.node)):
            raise AnimGraphError(f"The graph has no node '{self.node}'")
        for node in path:
            for other in node.id_data.nodes:
                other.select = other == node
            node.id_data.nodes.active = node
        if not editors_of(context.screen):
            open_graph(context, tree)
        for area in editors_of(context.screen):
            area.spaces.active.path.start(tree)
            for use in path[:-1]:
                area.spaces.active.path.append(use.group, node=use)
        frame_later(context, only_selected=True)
