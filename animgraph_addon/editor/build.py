"""From a graph description to a node tree."""

from typing import Any

import bpy

from ...runtime import Graph, Link, NodeDescription
from ...runtime.description import Placement
from ...runtime.fields import Entries
from ...runtime.nodes import NODE_TYPES
from .. import versions
from . import properties
from .arrange import arrange
from .nodes import TREE_TYPE, GraphNode, node_type


def build_tree(graph: Graph, name: str) -> Any:
    tree: Any = bpy.data.node_groups.new(name, TREE_TYPE)  # type: ignore[arg-type]
    try:
        with tree.editing():
            _fill(tree, graph)
    except BaseException:
        bpy.data.node_groups.remove(tree)
        raise
    return tree


def _fill(tree: Any, graph: Graph) -> None:
    tree.nodes.clear()
    tree.is_set_up = True
    for name, parameter in graph.parameters.items():
        tree.parameters.add().build(name, parameter)
    nodes, links = {}, []
    for name, description in graph.nodes.items():
        node = nodes[name] = tree.nodes.new(node_type(NODE_TYPES[description.type]))
        node.name, node.mute, node.select = name, description.muted, False
        links += [(node, *link) for link in _apply_settings(node, description)]
    for node, index, link in links:
        tree.links.new(nodes[link.node].outputs[0], node.inputs[index]).is_muted = link.muted
    for name in graph.frames:
        frame = nodes[name] = tree.nodes.new("NodeFrame")
        frame.name, frame.select = name, False
    placements = graph.frames | arrange(graph)
    for name, placement in placements.items():
        nodes[name].parent = nodes.get(placement.frame)
    # A location counts from the node's frame, so outer frames are placed first.
    for name in sorted(placements, key=lambda name: _depth(nodes[name])):
        _place(nodes[name], placements[name])


def _apply_settings(node: Any, description: NodeDescription) -> list[tuple[int, Link]]:
    """Set the constants, and return the links with the index of the socket of each."""
    if not isinstance(node, GraphNode):
        return [(0, link) for link in description.links()]
    for key, field in node.declaration.fields.items():
        if isinstance(field, Entries):
            getattr(node.settings, key).clear()
            for _ in description.settings.get(key, ()):
                node.add_entry(key, {})
    links = {}
    for setting in node.all_settings():
        given = (
            description.settings[setting.entries][setting.place] if setting.entries else description.settings
        )
        value = given.get(setting.key, setting.field.default)
        if isinstance(value, Link):
            links[setting.identifier], value = value, value.value
        properties.write(setting.settings, setting.key, setting.field, value)
    node.sync_sockets()
    return [(index, links[identifier]) for index, identifier in enumerate(node.pins()) if identifier in links]


def _depth(node: Any) -> int:
    return 1 + _depth(node.parent) if node.parent else 0


def _place(node: Any, placement: Placement) -> None:
    left, top = versions.canvas_location(node.parent) if node.parent else (0.0, 0.0)
    node.location = placement.location[0] - left, placement.location[1] - top
    node.label, node.hide = placement.label, placement.collapsed
    if placement.width is not None:
        node.width = placement.width
    if placement.height is not None:
        node.height = placement.height
    if placement.color is not None:
        node.use_custom_color, node.color = True, placement.color
