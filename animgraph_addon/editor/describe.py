"""From a node tree to a graph description."""

from dataclasses import replace
from typing import Any

import bpy

from ...runtime import Graph, Group, Link, NodeDescription
from ...runtime.description import Canvas, Placement
from ...runtime.nodes.group import GroupNode, GroupOutput
from ...runtime.nodes.reroute import Reroute
from .. import versions
from . import properties
from .groups import interface_of, port_of, with_groups
from .nodes import OTHER_TYPES, GraphNode
from .sets import describe_sets

#: By the name of the node and the identifier of the socket that each leads to.
Links = dict[tuple[str, str], Link]
_DECLARATIONS = {idname: declaration for declaration, idname in OTHER_TYPES.items()}


def describe(tree: Any, with_layout: bool = True) -> Graph:
    graph = Graph(sets=describe_sets(tree))
    fill_canvas(graph, tree, with_layout)
    used = {node.settings.get("group") for node in graph.nodes.values()}
    # The tree itself comes last, as it is a group only if something in it uses it.
    for each in (*with_groups(tree)[1:], tree):
        if each != tree or group_name(tree) in used:
            group = graph.groups[group_name(each)] = describe_group(each, with_layout)
            used |= {node.settings.get("group") for node in group.nodes.values()}
    graph.groups = dict(sorted(graph.groups.items()))
    return graph


def describe_group(tree: Any, with_layout: bool = True) -> Group:
    inputs, outputs = (
        {name: port_of(item) for name, item in interface_of(tree, side).items()}
        for side in ("INPUT", "OUTPUT")
    )
    group = Group(inputs=inputs, outputs=outputs)
    fill_canvas(group, tree, with_layout)
    return group


def group_name(tree: Any) -> str:
    """A linked group may share its plain name."""
    return tree.name if bpy.data.node_groups.get(tree.name) == tree else tree.name_full


def fill_canvas(canvas: Canvas, tree: Any, with_layout: bool) -> None:
    canvas.parameters = tree.declared_parameters()
    # `socket.links` searches the whole tree each time.
    links = {(link.to_node.name, link.to_socket.identifier): _link(link) for link in tree.links}
    for node in tree.nodes:
        placement = _placement(node) if with_layout else None
        if node.bl_idname != "NodeFrame":
            canvas.nodes[node.name] = NodeDescription(*_type_and_settings(node, links), node.mute, placement)
        elif placement:
            canvas.frames[node.name] = placement
    # Blender reorders nodes as they are selected.
    canvas.nodes = dict(sorted(canvas.nodes.items()))


def _link(link: Any) -> Link:
    source, ports = link.from_node, {}
    if source.bl_idname == "NodeGroupInput":
        ports = interface_of(source.id_data, "INPUT")
    elif hasattr(source, "group"):
        ports = interface_of(source.group, "OUTPUT")
    names = [name for name, item in ports.items() if item.identifier == link.from_socket.identifier]
    return Link(source.name, link.is_muted, output=names[0] if names and len(ports) > 1 else "")


def _type_and_settings(node: Any, links: Links) -> tuple[str, dict[str, Any]]:
    if isinstance(node, GraphNode):
        return node.declaration.type, _settings(node, links)
    declaration = _DECLARATIONS.get(node.bl_idname)
    settings: dict[str, Any] = {}
    if declaration is Reroute:
        settings = {"input": links.get((node.name, node.inputs[0].identifier))}
    elif declaration is GroupOutput:
        settings = {"outputs": _ports(node, interface_of(node.id_data, "OUTPUT"), links)}
    elif declaration is GroupNode and node.group:
        ports = _ports(node, interface_of(node.group, "INPUT"), links)
        settings = {"group": group_name(node.group), "inputs": ports}
    return declaration.type if declaration else "", {key: value for key, value in settings.items() if value}


def _ports(node: Any, items: dict[str, Any], links: Links) -> dict[str, Any]:
    described, sockets = {}, {socket.identifier: socket for socket in node.inputs}
    for name, item in items.items():
        field, socket = port_of(item).field, sockets.get(item.identifier)
        is_set = socket and getattr(socket, "kind", "") == field.kind
        value = properties.read(socket, "value", field) if is_set else field.default
        if link := links.get((node.name, item.identifier)):
            described[name] = replace(link, value=None if value == field.default else value)
        elif value != field.default:
            described[name] = value
    return described


def _settings(node: GraphNode, links: Links) -> dict[str, Any]:
    """What is linked or differs from its default. An entry also lists its place, to read well."""
    described: dict[str, Any] = {}
    for setting in node.all_settings():
        owner, value, is_listed = described, setting.value, False
        if setting.entries:
            entries = described.setdefault(setting.entries, [])
            entries += [{} for _ in range(len(entries), setting.place + 1)]
            owner = entries[setting.place]
            beside = getattr(node.declaration.fields[setting.entries], "beside", ())
            is_listed = setting.key in beside and setting.field.kind == "number"
        is_default = value == setting.field.absent
        if link := links.get((node.name, setting.identifier)):
            owner[setting.key] = replace(link, value=None if is_default else value)
        elif not is_default or is_listed:
            owner[setting.key] = value
    return described


def _placement(node: Any) -> Placement:
    x, y = versions.canvas_location(node)
    is_frame = node.bl_idname == "NodeFrame"
    has_width = is_frame or (node.bl_idname.startswith("AnimGraph") and node.width != node.bl_width_default)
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
