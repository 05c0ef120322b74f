"""The group node, and the trees that groups tie together."""

from typing import Any

import bpy
from bpy.types import Context, NodeCustomGroup, NodeTree

from ...runtime import Port
from ...runtime.description import PORT_TYPES
from ...runtime.nodes.group import GroupNode
from . import drawing, properties
from .names import unique_name
from .nodes import TREE_TYPE, node_type
from .sockets import KINDS, Wanted, match_sockets


def interface_of(tree: Any, side: str) -> dict[str, Any]:
    """A group's 'INPUT' or 'OUTPUT' ports, by names that differ."""
    ports: dict[str, Any] = {}
    for item in tree.interface.items_tree if tree else ():
        if item.item_type == "SOCKET" and item.in_out == side and KINDS.get(item.socket_type) in PORT_TYPES:
            ports[unique_name(item.name if item.name.strip() else "Port", ports)] = item
    return ports


def port_of(item: Any) -> Port:
    kind = KINDS[item.socket_type]
    field = PORT_TYPES[kind]
    default = (
        properties.read(item, "default_value", field) if hasattr(item, "default_value") else field.default
    )
    return Port(kind, None if default == field.default else default)


def all_trees() -> list[Any]:
    return [tree for tree in bpy.data.node_groups if tree.bl_idname == TREE_TYPE]


def group_nodes(tree: Any) -> list[Any]:
    return [node for node in tree.nodes if node.bl_idname == AnimGraphNodeGroup.bl_idname]


def with_groups(tree: Any) -> list[Any]:
    """A tree and all the groups in it, however deep, each once."""
    found = [tree]
    for each in found:
        inner = (node.node_tree for node in group_nodes(each))
        found += [t for t in dict.fromkeys(inner) if t and t.bl_idname == TREE_TYPE and t not in found]
    return found


def users_of(group: Any) -> list[Any]:
    """The other trees that have this one in them, however deep."""
    return (
        [tree for tree in all_trees() if tree != group and group in with_groups(tree)] if group.users else []
    )


class AnimGraphNodeGroup(NodeCustomGroup):
    """Use another graph as one node"""

    bl_idname = node_type(GroupNode)
    bl_label = GroupNode.label()
    bl_width_default = 180

    is_own_group: bpy.props.BoolProperty(
        description="A graph file put the group in itself", options={"HIDDEN"}
    )

    @property
    def group(self) -> Any:
        """Blender refuses a tree as its own group, but the node must still be able to tell of that."""
        return self.node_tree or (self.id_data if self.is_own_group else None)

    def use(self, group: Any) -> None:
        self.node_tree, self.is_own_group = group, group == self.id_data
        self.sync_sockets()

    @classmethod
    def poll(cls, node_tree: NodeTree | None) -> bool:
        return node_tree is not None and node_tree.bl_idname == TREE_TYPE

    def sync_sockets(self) -> None:
        """Blender leaves this to the add-on. Without a group, the links are kept for the next one."""
        for side, sockets in (("INPUT", self.inputs), ("OUTPUT", self.outputs)) if self.group else ():
            items = {item.identifier: item for item in interface_of(self.group, side).values()}
            wanted = {
                key: Wanted(KINDS[it.socket_type], it.name, it.description) for key, it in items.items()
            }
            for identifier, socket in match_sockets(self.id_data, sockets, wanted).items():
                port = port_of(items[identifier])
                properties.write(socket, "value", port.field, port.default)

    def draw_label(self) -> str:
        return self.group.name if self.group else self.bl_label

    def draw_buttons(self, context: Context, layout: Any) -> None:
        drawing.draw_messages(self, context, layout)
        layout.template_ID(self, "node_tree")


CLASSES = [AnimGraphNodeGroup]
