"""From a node tree to a graph description."""

from typing import Any

from ...runtime import Graph, Link, NodeDescription
from ...runtime.description import Placement
from ...runtime.nodes.reroute import Reroute
from .. import versions
from . import properties
from .nodes import GraphNode


def describe(tree: Any, with_layout: bool = True) -> Graph:
    graph = Graph(parameters=tree.declared_parameters())
    # `socket.links` searches the whole tree each time.
    links = {(link.to_node.name, link.to_socket.identifier): link for link in tree.links}
    for node in tree.nodes:
        placement = _placement(node) if with_layout else None
        if node.bl_idname == "NodeFrame":
            if placement:
                graph.frames[node.name] = placement
            continue
        kind, settings = "", {}
        if isinstance(node, GraphNode):
            kind, settings = node.declaration.type, _settings(node, links)
        elif node.bl_idname == "NodeReroute":
            link = links.get((node.name, node.inputs[0].identifier))
            kind, settings = Reroute.type, {"input": Link(link.from_node.name, link.is_muted)} if link else {}
        graph.nodes[node.name] = NodeDescription(kind, settings, node.mute, placement)
    # Blender reorders nodes as they are selected.
    graph.nodes = dict(sorted(graph.nodes.items()))
    return graph


def _settings(node: GraphNode, links: dict[tuple[str, str], Any]) -> dict[str, Any]:
    """What is linked or differs from its default. An entry lists all its constants, to read well."""
    described: dict[str, Any] = {}
    for setting in node.all_settings():
        owner = described
        if setting.entries:
            entries = described.setdefault(setting.entries, [])
            entries += [{} for _ in range(len(entries), setting.place + 1)]
            owner = entries[setting.place]
        field = setting.field
        value = properties.read(setting.settings, setting.key, field)
        is_default = value == field.default
        if link := links.get((node.name, setting.identifier)):
            owner[setting.key] = Link(link.from_node.name, link.is_muted, None if is_default else value)
        elif not is_default or (setting.entries and value is not None and not field.advanced):
            owner[setting.key] = value
    return described


def _placement(node: Any) -> Placement:
    x, y = versions.canvas_location(node)
    is_frame = node.bl_idname == "NodeFrame"
    has_width = is_frame or (isinstance(node, GraphNode) and node.width != node.bl_width_default)
    red, green, blue = map(properties.tidy, node.color)
    return Placement(
        (round(x), round(y)),
        round(node.width) if has_width else None,
        round(node.height) if is_frame else None,
        node.label,
        (red, green, blue) if node.use_custom_color else None,
        node.hide,
        node.parent.name if node.parent else "",
    )
