"""Reading a node tree into a graph description."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache
from typing import Any

import bpy
from bpy.types import NodeFrame

from ...runtime import Graph, Group, Link, NodeDescription
from ...runtime.graph.description import Canvas, Placement
from ...runtime.nodes.group import GroupNode, GroupOutput
from ...runtime.nodes.reroute import Reroute
from .. import versions
from . import properties
from .groups import PortNode, group_nodes, with_groups
from .nodes import OTHER_TYPES, GraphNode
from .ports import described as port_of
from .ports import ports_of
from .sets import describe_sets
from .sockets import OPEN
from .stand_in import AnimGraphNodeStandIn

#: The links into one node, by the identifier of the socket that each leads to.
Links = Mapping[str, Link]
NodeReader = Callable[[Any, Links], NodeDescription]
_DECLARATIONS = {idname: declaration for declaration, idname in OTHER_TYPES.items()}


def describe_node(node: Any, links: Links) -> NodeDescription:
    """Without its layout."""
    return NodeDescription(*_type_and_settings(node, links), node.mute)


def describe(tree: Any, with_layout: bool = True, read_node: NodeReader = describe_node) -> Graph:
    tree.check_usable()
    graph = Graph(sets=describe_sets(tree))
    fill_canvas(graph, tree, with_layout, read_node)
    used = {node.settings.get("group") for node in graph.nodes.values()}
    trees = with_groups(tree)
    # The tree itself comes last, as it is a group only if something in it uses it.
    for each in (*trees[1:], tree):
        if each != tree or group_name(tree) in used:
            group = graph.groups[group_name(each)] = _describe_group(each, with_layout, read_node)
            used |= {node.settings.get("group") for node in group.nodes.values()}
    for node in (node for each in trees for node in group_nodes(each)):
        if not node.group and _lost(node):
            inputs, outputs = (
                {n: port_of(item) for n, item in node.ports(side).items()} for side in (False, True)
            )
            graph.groups[_lost(node)] = Group(inputs=inputs, outputs=outputs)
    graph.groups = dict(sorted(graph.groups.items()))
    return graph


def _describe_group(tree: Any, with_layout: bool, read_node: NodeReader) -> Group:
    inputs, outputs = (
        {name: port_of(item) for name, item in ports_of(tree, side).items()} for side in ("INPUT", "OUTPUT")
    )
    group = Group(inputs=inputs, outputs=outputs)
    fill_canvas(group, tree, with_layout, read_node)
    return group


def group_name(tree: Any) -> str:
    """A linked group may share its plain name."""
    return tree.name if bpy.data.node_groups.get(tree.name) == tree else tree.name_full


def _lost(node: Any) -> str:
    """The name of an empty group that stands in for one that was deleted, or whose library is missing."""
    return f"Lost group of {node.name} in {node.id_data.name}" if node.inputs or node.outputs else ""


def fill_canvas(canvas: Canvas, tree: Any, with_layout: bool, read_node: NodeReader = describe_node) -> None:
    canvas.parameters = tree.declared_parameters()
    # `socket.links` searches the whole tree each time.
    links: dict[str, dict[str, Link]] = {}
    output_names = cache(_output_names)
    for link in tree.links:
        if described := _link(link, output_names):
            links.setdefault(link.to_node.name, {})[link.to_socket.identifier] = described
    # Blender reorders nodes as they are selected.
    for name, node in sorted(tree.nodes.items()):
        if not isinstance(node, NodeFrame):
            found = read_node(node, links.get(name, {}))
            canvas.nodes[name] = replace(found, placement=_placement(node)) if with_layout else found
    if with_layout:
        canvas.frames |= {node.name: _placement(node) for node in tree.nodes if isinstance(node, NodeFrame)}


def _link(link: Any, output_names: Callable[[Any], dict[str, str]]) -> Link | None:
    source = link.from_node
    if not isinstance(source, PortNode):
        return Link(source.name, link.is_muted)
    if (identifier := link.from_socket.identifier) == OPEN:
        return None
    return Link(source.name, link.is_muted, output=output_names(source).get(identifier, ""))


def _output_names(node: Any) -> dict[str, str]:
    """By their identifiers. A node's only output needs no name."""
    ports = node.ports(is_output=True)
    return {item.identifier: name for name, item in ports.items()} if len(ports) > 1 else {}


def _type_and_settings(node: Any, links: Links) -> tuple[str, dict[str, Any]]:
    if isinstance(node, GraphNode):
        return node.declaration.type, _settings(node, links)
    declaration = _DECLARATIONS.get(node.bl_idname)
    if declaration is None:
        own = dict(links)
        return (node.kind, node.settings_with(own)) if isinstance(node, AnimGraphNodeStandIn) else ("", own)
    settings: dict[str, Any] = {}
    if declaration is Reroute:
        settings = {"input": links.get(node.inputs[0].identifier)}
    elif declaration is GroupOutput:
        settings = {"outputs": _ports(node, links)}
    elif declaration is GroupNode:
        group = group_name(node.group) if node.group else _lost(node)
        settings = {"group": group, "inputs": _ports(node, links)}
    return declaration.type, {key: value for key, value in settings.items() if value}


def _ports(node: Any, links: Links) -> dict[str, Any]:
    described, sockets = {}, {socket.identifier: socket for socket in node.inputs}
    for name, item in node.ports(is_output=False).items():
        field, socket = port_of(item).field, sockets.get(item.identifier)
        is_set = hasattr(socket, "value") and getattr(socket, "kind", "") == field.kind
        value = properties.read(socket, "value", field) if is_set else field.default
        if link := links.get(item.identifier):
            described[name] = replace(link, value=None if value == field.default else value)
        elif value != field.default:
            described[name] = value
    return described


def _settings(node: GraphNode, links: Links) -> dict[str, Any]:
    """The settings that are linked or differ from their defaults. An entry always lists its position."""
    described: dict[str, Any] = {}
    for setting in node.all_settings():
        owner, value, is_listed = described, setting.value, False
        if setting.entries:
            entries = described.setdefault(setting.entries, [])
            entries += [{} for _ in range(len(entries), setting.entry_index + 1)]
            owner = entries[setting.entry_index]
            beside = getattr(node.declaration.fields[setting.entries], "beside", ())
            is_listed = setting.key in beside and setting.field.kind == "number"
        is_default = value == setting.field.absent
        if link := links.get(setting.identifier):
            owner[setting.key] = replace(link, value=None if is_default else value)
        elif not is_default or is_listed:
            owner[setting.key] = value
    return described


def _placement(node: Any) -> Placement:
    x, y = versions.canvas_location(node)
    is_frame = node.bl_idname == "NodeFrame"
    has_width = is_frame or (node.bl_idname.startswith("AnimGraph") and node.width != node.bl_width_default)
    red, green, blue = map(properties.tidy, node.color)
    entries = getattr(getattr(node, "settings", None), "inputs", ())
    positions: Any = tuple(
        tuple(map(properties.tidy, entry.spot)) if entry.is_property_set("spot") else None
        for entry in entries
    )
    return Placement(
        (round(x), round(y)),
        round(node.width) if has_width else None,
        round(node.height) if is_frame else None,
        node.label,
        (red, green, blue) if node.use_custom_color else None,
        node.hide,
        node.parent.name if node.parent else "",
        positions if any(positions) else (),
    )
