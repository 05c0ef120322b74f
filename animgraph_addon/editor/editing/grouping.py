"""Moving nodes into a new group, and out of one."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from ....runtime import AnimGraphError
from ....runtime.expressions import renamed
from ....runtime.fields import Formula, ParameterName
from ....runtime.graph.description import Canvas, Placement
from ....runtime.names import is_same
from ....runtime.nodes.group import GroupInput, GroupNode, GroupOutput
from ....runtime.nodes.output import Output
from ... import versions
from ..describe import fill_canvas, group_name
from ..groups import with_groups
from ..names import unique_name
from ..nodes import OTHER_TYPES, GraphNode, node_type
from ..ports import add_port, port_like
from ..setting import Setting
from ..sockets import VALUED
from .batching import batched
from .build import add_canvas, new_tree
from .port_removal import Target, in_place_of, join, kind_from

#: The nodes that cannot move into another tree.
_FIXED = tuple(map(node_type, (Output, GroupInput, GroupOutput)))
_MARGIN = 280


def make_group(tree: Any) -> Any:
    """Put the selected nodes into a new group, and return the node that takes their place."""
    chosen = [node for node in tree.nodes if node.select and node.bl_idname not in _FIXED]
    if not chosen:
        raise AnimGraphError("Select the nodes to group")
    _require_known(chosen)
    inside = set(chosen)
    inward = [link for link in tree.links if link.to_node in inside and link.from_node not in inside]
    outward = [link for link in tree.links if link.from_node in inside and link.to_node not in inside]
    if _feeds(tree, (link.to_node for link in outward), {link.from_node for link in inward}):
        raise AnimGraphError("A node that is not selected lies between the selected ones")
    xs, ys = zip(*map(versions.canvas_location, chosen), strict=True)
    x, y = (min(xs) + max(xs)) / 2, (min(ys) + max(ys)) / 2
    group = new_tree("Group")
    group.use_fake_user = False

    def move() -> Any:
        sources, results = _add_ports(group, "INPUT", inward), _add_ports(group, "OUTPUT", outward)
        copies = _copy(tree, chosen, group, (-x, -y))
        group_input, group_output = (group.nodes.new(node_type(part)) for part in (GroupInput, GroupOutput))
        group_input.location, group_output.location = (min(xs) - x - _MARGIN, 0), (max(xs) - x + _MARGIN, 0)
        group_input.select = group_output.select = False
        node = tree.nodes.new(node_type(GroupNode))
        node.location = x, y
        node.use(group)
        for index, (source, targets) in enumerate(sources):
            tree.links.new(source, node.inputs[index])
            for target, is_muted in targets:
                join(group_input.outputs[index], _copied_socket(target, copies), is_muted)
        for index, (source, targets) in enumerate(results):
            group.links.new(_copied_socket(source, copies), group_output.inputs[index])
            for target, is_muted in targets:
                join(node.outputs[index], target, is_muted)
        for each in chosen:
            tree.nodes.remove(each)
        tree.nodes.active = node
        return node

    return batched([tree, group], move)


def ungroup(tree: Any, node: Any) -> None:
    """Put a copy of a group's nodes in the place of one use of it."""
    group = node.group
    if node.mute:
        raise AnimGraphError(f"Unmute '{node.name}' first, or its nodes would start to play")
    inner = [each for each in group.nodes if each.bl_idname not in _FIXED]
    _require_known(inner)

    def move() -> None:
        _declare_parameters(group, tree)
        copies = _copy(group, inner, tree, versions.canvas_location(node))
        # What each of the group's inputs leads to, once the nodes are out.
        onward: dict[str, list[Target]] = {socket.identifier: [] for socket in node.inputs}
        for link in group.links:
            if link.from_node.name not in copies and link.to_node.name in copies:
                target = Target(_copied_socket(link.to_socket, copies), link.is_muted)
                onward.get(link.from_socket.identifier, []).append(target)
        exits = {socket.identifier: socket for socket in _exit_of(group)}
        for output in (output for output in node.outputs if output.identifier in exits):
            port = exits[output.identifier]
            targets = in_place_of(port, [Target(each.to_socket, each.is_muted) for each in output.links])
            for link in port.links:
                if link.from_node.name not in copies:
                    onward.get(link.from_socket.identifier, []).extend(targets)
                    continue
                for target in targets:
                    join(_copied_socket(link.from_socket, copies), *target)
        for port in node.inputs:
            for target in in_place_of(port, onward[port.identifier]):
                join(port.links[0].from_socket, *target)
        tree.nodes.remove(node)
        for copy in copies.values():
            copy.select = True

    batched([tree], move)


def _require_known(nodes: list[Any]) -> None:
    for node in nodes:
        is_ours = node.bl_idname.startswith("AnimGraphNode")
        if not is_ours and node.bl_idname not in ("NodeFrame", *OTHER_TYPES.values()):
            raise AnimGraphError(f"Node '{node.name}' is of a type that is not installed")


def _exit_of(group: Any) -> list[Any]:
    """The sockets of the Group Output that counts: the first that has a link."""
    exits = [node for node in group.nodes if node.bl_idname == node_type(GroupOutput)]
    exits.sort(key=lambda node: (not any(socket.is_linked for socket in node.inputs), node.name))
    return list(exits[0].inputs) if exits else []


def _declare_parameters(group: Any, tree: Any) -> None:
    """Declare the group's parameters in the tree, so that its rigs keep them unchanged."""
    present = [each.declared_parameters() for each in with_groups(tree)]
    wanted = {
        name: next(each[name] for each in present if name in each) for name in group.declared_parameters()
    }
    add_canvas(tree, Canvas(parameters=wanted), {})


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
    own = (node for node in nodes if isinstance(node, GraphNode))
    readers = [setting for node in own for setting in node.settings_of_kind((ParameterName, Formula))]
    parameters = {
        name: each for name, each in whole.parameters.items() if any(_reads(r, name) for r in readers)
    }
    return add_canvas(
        target, Canvas(kept, parameters, frames), {group_name(t): t for t in with_groups(source)}
    )


def _reads(setting: Setting, parameter: str) -> bool:
    if isinstance(setting.field, ParameterName):
        return is_same(setting.value, parameter)
    return bool(renamed(setting.value, parameter, f"{parameter}_") != setting.value)


def _add_ports(group: Any, side: str, links: list[Any]) -> list[tuple[Any, list[Target]]]:
    """A port for each socket that these links come from. Returns for each that socket and where it leads.

    Where a source may give nothing, each pin gets a port of its own, to fall back on its own value.
    """
    ports: dict[tuple[Any, Any], list[Target]] = {}
    for link in sorted(links, key=lambda link: -versions.canvas_location(link.from_node)[1]):
        is_apart = getattr(link.to_socket, "kind", "") in VALUED and not kind_from(link.from_socket)
        key = link.from_socket, link.to_socket if is_apart else None
        ports.setdefault(key, []).append(Target(link.to_socket, link.is_muted))
    taken: set[str] = set()
    for (source, apart), targets in ports.items():
        target = targets[0].socket
        name = target.name if side == "INPUT" else source.name
        if side == "OUTPUT" and len(ports) > 1:
            name = source.node.label or source.node.name
        taken.add(name := unique_name(name, taken))
        add_port(group, side, name, port_like(apart or source, target))
    return [(source, targets) for (source, _), targets in ports.items()]


def _feeds(tree: Any, starts: Iterable[Any], goals: set[Any]) -> bool:
    onward: dict[Any, list[Any]] = {}
    for link in tree.links:
        onward.setdefault(link.from_node, []).append(link.to_node)
    reached, waiting = set(), list(starts)
    while waiting:
        reached.add(node := waiting.pop())
        waiting += onward.pop(node, ())
    return not goals.isdisjoint(reached)


def _copied_socket(socket: Any, copies: dict[str, Any]) -> Any:
    side = "outputs" if socket.is_output else "inputs"
    return getattr(copies[socket.node.name], side)[list(getattr(socket.node, side)).index(socket)]
