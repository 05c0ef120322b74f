"""Group nodes, and finding the trees that use or contain a group."""

from collections.abc import Callable, Iterable, Mapping
from types import SimpleNamespace
from typing import Any, ClassVar

import bpy
from bpy.types import Context, Node, NodeCustomGroup, NodeTree

from ...runtime.nodes.group import GroupInput, GroupNode, GroupOutput
from . import drawing, properties
from .names import unique_name
from .nodes import TREE_TYPE, Kind, fields_of_kind, node_type
from .ports import add_port, described, port_like, ports_of
from .setting import Setting
from .sockets import OPEN, SocketSpec, match_sockets


def all_trees() -> list[Any]:
    return [tree for tree in bpy.data.node_groups if tree.bl_idname == TREE_TYPE]


def group_nodes(tree: Any) -> list[Any]:
    return [node for node in tree.nodes if isinstance(node, AnimGraphNodeGroup)]


def settings_in(trees: Iterable[Any], kind: Kind) -> list[Setting]:
    """Those of one kind, in all the nodes of these trees."""
    nodes = (node for tree in trees for node in tree.graph_nodes() if fields_of_kind(node.declaration, kind))
    return [setting for node in nodes for setting in node.settings_of_kind(kind)]


def with_groups(tree: Any) -> list[Any]:
    """A tree and all the groups in it, however deep, each once."""
    return _reached(tree, lambda each: (node.group for node in group_nodes(each)))


def users_of(group: Any) -> list[Any]:
    """The other trees that have this one in them, however deep."""
    if group.users <= group.use_fake_user:
        return []
    trees, holders = all_trees(), dict[Any, list[Any]]()
    for tree in trees:
        for node in group_nodes(tree):
            holders.setdefault(node.group, []).append(tree)
    users = set(_reached(group, lambda each: holders.get(each, ()))[1:])
    return [tree for tree in trees if tree in users]


def _reached(start: Any, neighbours: Callable[[Any], Iterable[Any]]) -> list[Any]:
    found, seen = [start], {start, None}
    for each in found:
        new = [other for other in dict.fromkeys(neighbours(each)) if other not in seen]
        found += new
        seen.update(new)
    return found


class PortNode:
    """A node whose sockets are ports."""

    id_data: Any
    inputs: Any
    outputs: Any
    name: str
    bl_width_default: Any = 180

    @classmethod
    def poll(cls, node_tree: NodeTree | None) -> bool:
        return node_tree is not None and node_tree.bl_idname == TREE_TYPE

    def ports(self, is_output: bool) -> dict[str, Any]:
        """The ports of the sockets on one side of the node."""
        raise NotImplementedError

    def sync_sockets(self) -> None:
        for is_output in (False, True):
            self._match(is_output, {})

    def draw_buttons(self, context: Context, layout: Any) -> None:
        drawing.draw_messages(self, context, layout)

    def _match(self, is_output: bool, more: Mapping[str, SocketSpec]) -> None:
        items = {item.identifier: item for item in self.ports(is_output).values()}
        wanted = {identifier: SocketSpec(item.type, item.name) for identifier, item in items.items()}
        wanted.update(more)
        # A new socket updates the tree. That would come back here, and free one that Blender still holds.
        with self.id_data.unwatched():
            added = match_sockets(self.id_data, self.outputs if is_output else self.inputs, wanted)
        for identifier in added.keys() & items.keys():
            port = described(items[identifier])
            properties.write(added[identifier], "value", port.field, port.default)


class _GroupBoundary(PortNode):
    """A Group Input or Group Output node. A link to its last socket makes a new port."""

    side: ClassVar[str]

    def init(self, context: Context) -> None:
        self.sync_sockets()

    def ports(self, is_output: bool) -> dict[str, Any]:
        return ports_of(self.id_data, self.side) if is_output == (self.side == "INPUT") else {}

    def sync_sockets(self) -> None:
        tree, is_output = self.id_data, self.side == "INPUT"
        sockets, more = self.outputs if is_output else self.inputs, {OPEN: SocketSpec(OPEN, "")}
        for link in sockets[-1].links if sockets and sockets[-1].identifier == OPEN else ():
            other = link.to_socket if is_output else link.from_socket
            port = port_like(other, other if is_output else None)
            tree.links.remove(link)
            if getattr(other, "kind", "") != OPEN:
                add_port(tree, self.side, unique_name(other.name, ports_of(tree, self.side)), port)
                self._match(is_output, more)
                tree.links.new(sockets[-2], other)
        self._match(is_output, more)


class AnimGraphNodeGroupInput(_GroupBoundary, Node):
    """Give what arrives at the group's inputs"""

    bl_idname, bl_label, side = node_type(GroupInput), GroupInput.label(), "INPUT"


class AnimGraphNodeGroupOutput(_GroupBoundary, Node):
    """Take what the group gives out"""

    bl_idname, bl_label, side = node_type(GroupOutput), GroupOutput.label(), "OUTPUT"


class AnimGraphNodeGroup(PortNode, NodeCustomGroup):
    """Use another graph as one node"""

    bl_idname, bl_label = node_type(GroupNode), GroupNode.label()

    is_own_group: bpy.props.BoolProperty(
        description="A graph file put the group in itself", options={"HIDDEN"}
    )

    @property
    def group(self) -> Any:
        """Blender refuses a tree as its own group, but the node must still be able to report that."""
        tree = self.node_tree or (self.id_data if self.is_own_group else None)
        return tree if tree and tree.bl_idname == TREE_TYPE and not tree.is_missing else None

    def use(self, group: Any) -> None:
        self.node_tree, self.is_own_group = group, group == self.id_data
        self.sync_sockets()

    def ports(self, is_output: bool) -> dict[str, Any]:
        """While the group is missing, the sockets stay as they are, with their links."""
        if self.group:
            return ports_of(self.group, "OUTPUT" if is_output else "INPUT")
        ports: dict[str, Any] = {}
        for socket in self.outputs if is_output else self.inputs:
            port = SimpleNamespace(identifier=socket.identifier, name=socket.name, type=socket.kind)
            ports[unique_name(socket.name or "Port", ports)] = port
        return ports

    def draw_label(self) -> str:
        return self.node_tree.name if self.node_tree else self.bl_label

    def draw_buttons(self, context: Context, layout: Any) -> None:
        drawing.draw_messages(self, context, layout)
        layout.template_ID(self, "node_tree")
