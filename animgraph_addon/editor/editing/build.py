"""Building a node tree from a graph description."""

from collections.abc import Mapping
from functools import cache
from typing import Any

import bpy

from ....runtime import Graph, Link, NodeDescription
from ....runtime.fields import Entries
from ....runtime.graph.description import Canvas, Placement
from ....runtime.names import spelled
from ....runtime.nodes import NODE_TYPES
from ....runtime.nodes.group import GroupNode, GroupOutput
from ... import versions
from .. import properties
from ..describe import fill_canvas
from ..groups import PortNode
from ..nodes import TREE_TYPE, GraphNode, node_type
from ..ports import add_port, described
from ..sets import build_sets
from ..stand_in import AnimGraphNodeStandIn
from .arrange import arrange
from .batching import batched


def build_tree(graph: Graph, name: str) -> Any:
    """Also makes a tree for each of the graph's groups."""
    tree, groups = new_tree(name), {group_name: new_tree(group_name) for group_name in graph.groups}
    canvases: dict[Any, Canvas] = {tree: graph} | {groups[key]: graph.groups[key] for key in groups}

    def fill() -> None:
        for group_name, group in graph.groups.items():
            groups[group_name].use_fake_user = False
            for side, ports in (("INPUT", group.inputs), ("OUTPUT", group.outputs)):
                for port_name, port in ports.items():
                    add_port(groups[group_name], side, port_name, port)
        build_sets(tree, graph.sets)
        for each, canvas in canvases.items():
            add_canvas(each, canvas, groups)

    try:
        batched(canvases, fill)
    except BaseException:
        bpy.data.batch_remove([tree, *groups.values()])
        raise
    return tree


def new_tree(name: str) -> Any:
    """An empty tree, without the Output that a new graph starts with."""
    tree: Any = bpy.data.node_groups.new(name, TREE_TYPE)  # type: ignore[arg-type]
    with tree.unwatched():
        tree.mark_set_up()
        tree.nodes.clear()
    return tree


def add_canvas(tree: Any, canvas: Canvas, groups: Mapping[str, Any]) -> dict[str, Any]:
    """Add nodes, and the parameters that the tree lacks. Returns each node by its name in the canvas."""
    earlier = tree.parameters.keys()
    for name, parameter in canvas.parameters.items():
        if spelled(name, earlier) not in earlier:
            tree.parameters.add().build(name, parameter)
    nodes, links = {}, []
    for name, description in canvas.nodes.items():
        declaration = NODE_TYPES.get(description.type)
        node = nodes[name] = tree.nodes.new(
            node_type(declaration) if declaration else AnimGraphNodeStandIn.bl_idname
        )
        node.name, node.mute, node.select = name, description.muted, False
        linked, sockets = _apply_settings(node, description, groups), node.inputs[:]
        links += [(sockets[index], link) for index, link in linked]
    outputs = cache(_outputs)
    ends = [(outputs(nodes.get(link.node)).get(link.output), socket, link) for socket, link in links]
    # Blender looks through the tree to show a socket, but only once as long as no link is added.
    for source, socket, _ in ends:
        if source and (socket.hide or not socket.enabled):
            socket.hide, socket.enabled = False, True
    for source, socket, link in ends:
        if source:
            tree.links.new(source, socket).is_muted = link.muted
    for name in canvas.frames:
        frame = nodes[name] = tree.nodes.new("NodeFrame")
        frame.name, frame.select = name, False
    placements = canvas.frames | arrange(canvas)
    for name, placement in placements.items():
        nodes[name].parent = nodes.get(placement.frame)
    # A location counts from the node's frame, so outer frames are placed first.
    for name in sorted(placements, key=lambda name: _depth(nodes[name])):
        _place(nodes[name], placements[name])
    return nodes


def rearrange(tree: Any) -> None:
    """Lay all nodes out again. Frames follow what is in them."""
    canvas = Canvas()
    fill_canvas(canvas, tree, with_layout=False)
    # Blender knows a node's height once it has drawn it, and gives it in the pixels of the screen.
    drawn = (node for node in tree.nodes if node.dimensions.x)
    sizes = {node.name: (node.width, node.dimensions.y * node.width / node.dimensions.x) for node in drawn}
    nodes = dict(tree.nodes.items())

    def move() -> None:
        for name, placement in arrange(canvas, sizes).items():
            move_to(nodes[name], *placement.location)

    batched([tree], move)


def move_to(node: Any, x: float, y: float) -> None:
    """Move a node to a canvas location, whatever frame the node is in."""
    left, top = versions.canvas_location(node.parent) if node.parent else (0.0, 0.0)
    node.location = x - left, y - top


def _outputs(node: Any) -> dict[str, Any]:
    """A node's output sockets, by the names that links give them. The first also goes by none."""
    sockets = node.outputs[:] if node else []
    names = node.ports(is_output=True) if isinstance(node, PortNode) else ()
    return dict(zip(names, sockets, strict=False)) | ({"": sockets[0]} if sockets else {})


def _apply_settings(
    node: Any, description: NodeDescription, groups: Mapping[str, Any]
) -> list[tuple[int, Link]]:
    """Set the constants, and return the links with the index of the socket of each."""
    settings = description.settings
    if isinstance(node, AnimGraphNodeStandIn):
        return node.keep(description)
    if description.type == GroupNode.type:
        node.use(groups.get(settings.get("group", "")))
        return _apply_ports(node, settings.get("inputs", {}))
    if description.type == GroupOutput.type:
        return _apply_ports(node, settings.get("outputs", {}))
    if not isinstance(node, GraphNode):
        return [(0, link) for link in description.links()]
    for key, field in node.declaration.fields.items():
        if isinstance(field, Entries):
            getattr(node.settings, key).clear()
            for _ in settings.get(key, ()):
                node.add_entry(key, {})
    links = {}
    for setting in node.all_settings():
        owner = settings[setting.entries][setting.entry_index] if setting.entries else settings
        value = owner.get(setting.key)
        if isinstance(value, Link):
            links[setting.identifier], value = value, value.value
        setting.write(value)
    node.sync_sockets()
    return [(index, links[identifier]) for index, identifier in enumerate(node.pins()) if identifier in links]


def _apply_ports(node: Any, given: Mapping[str, Any]) -> list[tuple[int, Link]]:
    links = []
    for index, (name, item) in enumerate(node.ports(is_output=False).items()):
        port, value = described(item), given.get(name)
        if isinstance(value, Link):
            links.append((index, value))
            value = value.value
        if hasattr(node.inputs[index], "value"):
            properties.write(
                node.inputs[index], "value", port.field, port.default if value is None else value
            )
    return links


def _depth(node: Any) -> int:
    depth = 0
    while node := node.parent:
        depth += 1
    return depth


def _place(node: Any, placement: Placement) -> None:
    move_to(node, *placement.location)
    node.label, node.hide = placement.label, placement.collapsed
    entries = getattr(getattr(node, "settings", None), "inputs", ())
    for entry, position in zip(entries, placement.diagram, strict=False):
        if position:
            entry.spot = position
    if placement.width is not None:
        node.width = placement.width
    if placement.height is not None:
        node.height = placement.height
    if placement.color is not None:
        node.use_custom_color, node.color = True, placement.color


def add_node(graph: Graph, name: str, kind: str, /, **settings: Any) -> Link:
    graph.nodes[name] = NodeDescription(kind, settings)
    return Link(name)
