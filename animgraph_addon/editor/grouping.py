"""Moving nodes into a new group, and out of one."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from ...runtime import AnimGraphError
from ...runtime.description import PORT_TYPES, Canvas, Placement
from ...runtime.expressions import renamed
from ...runtime.fields import Formula, ParameterName
from ...runtime.names import is_same
from ...runtime.nodes.constant import Constant
from ...runtime.nodes.group import GroupInput, GroupNode, GroupOutput
from ...runtime.nodes.mask import BoneMask
from ...runtime.nodes.output import Output
from .. import versions
from . import properties
from .build import add_canvas, new_tree
from .describe import fill_canvas, group_name
from .groups import with_groups
from .names import unique_name
from .nodes import OTHER_TYPES, node_type
from .ports import add_port, port_like, ports_of
from .sockets import VALUED, is_fed

#: The nodes that cannot move into another tree.
_FIXED = tuple(map(node_type, (Output, GroupInput, GroupOutput)))
_MARGIN = 280


def make_group(tree: Any) -> Any:
    """Put the selected nodes into a new group, and return the node that takes their place."""
    chosen = [node for node in tree.nodes if node.select and node.bl_idname not in _FIXED]
    if not chosen:
        raise AnimGraphError("Select the nodes to group")
    _require_known(chosen)
    inward = [link for link in tree.links if link.to_node in chosen and link.from_node not in chosen]
    outward = [link for link in tree.links if link.from_node in chosen and link.to_node not in chosen]
    if _feeds(tree, (link.to_node for link in outward), {link.from_node for link in inward}):
        raise AnimGraphError("A node that is not selected lies between the selected ones")
    xs, ys = zip(*map(versions.canvas_location, chosen), strict=True)
    x, y = (min(xs) + max(xs)) / 2, (min(ys) + max(ys)) / 2
    group = new_tree("Group")
    group.use_fake_user = False
    sources = _add_ports(group, "INPUT", inward)
    results = _add_ports(group, "OUTPUT", outward)
    with tree.editing(), group.editing():
        copies = _copy(tree, chosen, group, (-x, -y))
        entrance, exit_ = (group.nodes.new(node_type(part)) for part in (GroupInput, GroupOutput))
        entrance.location, exit_.location = (min(xs) - x - _MARGIN, 0), (max(xs) - x + _MARGIN, 0)
        entrance.select = exit_.select = False
        node = tree.nodes.new(node_type(GroupNode))
        node.location = x, y
        node.use(group)
        for index, source in enumerate(sources):
            tree.links.new(source, node.inputs[index])
        for link in inward:
            _join(
                entrance.outputs[sources.index(link.from_socket)],
                _twin(link.to_socket, copies),
                link.is_muted,
            )
        for index, result in enumerate(results):
            group.links.new(_twin(result, copies), exit_.inputs[index])
        for result, target, is_muted in [
            (link.from_socket, link.to_socket, link.is_muted) for link in outward
        ]:
            _join(node.outputs[results.index(result)], target, is_muted)
        for each in chosen:
            tree.nodes.remove(each)
        tree.nodes.active = node
    return node


def ungroup(tree: Any, node: Any) -> None:
    """Put a copy of a group's nodes in the place of one use of it."""
    group = node.group
    if node.mute:
        raise AnimGraphError(f"Unmute '{node.name}' first, or its nodes would start to play")
    inner = [each for each in group.nodes if each.bl_idname not in _FIXED]
    _require_known(inner)
    with tree.editing():
        copies = _copy(group, inner, tree, versions.canvas_location(node))
        outer = {socket.identifier: socket for socket in (*node.inputs, *node.outputs)}
        for link in group.links:
            if link.to_node.bl_idname == node_type(GroupOutput):
                port = outer.get(link.to_socket.identifier)
                targets = [(each.to_socket, each.is_muted) for each in (port.links if port else ())]
            elif link.from_node.name in copies or link.to_node.name not in copies:
                continue
            else:
                targets = [(_twin(link.to_socket, copies), False)]
            for target, is_muted in targets:
                if link.from_node.name in copies:
                    _join(_twin(link.from_socket, copies), target, is_muted or link.is_muted)
                elif port := outer.get(link.from_socket.identifier):
                    _hand_on(node, port, target, is_muted or link.is_muted)
        tree.nodes.remove(node)
        for copy in copies.values():
            copy.select = True


def _require_known(nodes: list[Any]) -> None:
    for node in nodes:
        if not node.bl_idname.startswith("AnimGraphNode") and node.bl_idname not in (
            "NodeFrame",
            *OTHER_TYPES.values(),
        ):
            raise AnimGraphError(f"Node '{node.name}' is of a type that is not installed")


def _hand_on(node: Any, port: Any, target: Any, is_muted: bool) -> None:
    """Give a socket what arrived at a group's input: its link, or else a node that holds its value."""
    if is_fed(port) or (port.links and port.kind not in VALUED):
        _join(port.links[0].from_socket, target, is_muted or port.links[0].is_muted)
    elif port.kind in VALUED:
        field = PORT_TYPES[port.kind]
        holder = node.id_data.nodes.new(node_type(BoneMask if port.kind == "mask" else Constant))
        if port.kind != "mask":
            holder.settings.data_type = port.kind
        properties.write(holder.settings, port.kind, field, properties.read(port, "value", field))
        holder.sync_sockets()
        x, y = versions.canvas_location(target.node)
        holder.label, holder.location = (
            port.name,
            (x - _MARGIN, y - 60 * list(target.node.inputs).index(target)),
        )
        _join(holder.outputs[0], target, is_muted)


def _copy(source: Any, nodes: list[Any], target: Any, shift: tuple[float, float]) -> dict[str, Any]:
    """Copy nodes with the links between them, and the parameters that they read."""
    whole, names = Canvas(), {node.name for node in nodes}
    fill_canvas(whole, source, with_layout=True)

    def moved(placement: Any) -> Placement:
        x, y = placement.location
        frame = placement.frame if placement.frame in names else ""
        return replace(placement, location=(x + shift[0], y + shift[1]), frame=frame)

    kept = {
        name: replace(n, placement=moved(n.placement)) for name, n in whole.nodes.items() if name in names
    }
    frames = {name: moved(frame) for name, frame in whole.frames.items() if name in names}
    parameters = {
        name: each for name, each in whole.parameters.items() if any(_reads(n, name) for n in nodes)
    }
    return add_canvas(
        target, Canvas(kept, parameters, frames), {group_name(t): t for t in with_groups(source)}
    )


def _reads(node: Any, parameter: str) -> bool:
    for setting in node.all_settings() if hasattr(node, "all_settings") else ():
        if isinstance(setting.field, ParameterName) and is_same(setting.value, parameter):
            return True
        if (
            isinstance(setting.field, Formula)
            and renamed(setting.value, parameter, f"{parameter}_") != setting.value
        ):
            return True
    return False


def _add_ports(group: Any, side: str, links: list[Any]) -> list[Any]:
    """A port for each socket that these links come from. Returns those sockets, in the ports' order."""
    first_links: dict[Any, Any] = {}
    for link in sorted(links, key=lambda link: -versions.canvas_location(link.from_node)[1]):
        first_links.setdefault(link.from_socket, link)
    for source, link in first_links.items():
        name = link.to_socket.name if side == "INPUT" else source.name
        if side == "OUTPUT" and len(first_links) > 1:
            name = source.node.label or source.node.name
        add_port(group, side, unique_name(name, ports_of(group, side)), port_like(source, link.to_socket))
    return list(first_links)


def _feeds(tree: Any, starts: Iterable[Any], goals: set[Any]) -> bool:
    reached = list(starts)
    for node in reached:
        reached += [
            link.to_node for link in tree.links if link.from_node == node and link.to_node not in reached
        ]
    return not goals.isdisjoint(reached)


def _twin(socket: Any, copies: dict[str, Any]) -> Any:
    side = "outputs" if socket.is_output else "inputs"
    return getattr(copies[socket.node.name], side)[list(getattr(socket.node, side)).index(socket)]


def _join(source: Any, target: Any, is_muted: bool) -> None:
    target.hide, target.enabled = False, True
    target.id_data.links.new(source, target).is_muted = is_muted
