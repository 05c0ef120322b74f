"""Removing a group's port, while keeping its default value and its type conversion."""

from typing import Any, NamedTuple

from ....runtime.graph.description import PORT_TYPES
from ....runtime.graph.node import Node
from ....runtime.nodes.blend.mask import BoneMask
from ....runtime.nodes.input.constant import Constant
from ....runtime.nodes.value.expression import ExpressionNode
from ....runtime.nodes.value.vector_math import VectorMath
from ... import versions
from .. import properties
from ..nodes import node_type
from ..sockets import VALUED, is_fed

#: With an Expression's Data Type, these convert as a port of that type does.
_FORMULAS = {"number": "value", "integer": "value", "boolean": "value > 0"}
_MARGIN = 280


class Target(NamedTuple):
    """The end of a link."""

    socket: Any
    is_muted: bool


def join(source: Any, target: Any, is_muted: bool) -> None:
    target.hide, target.enabled = False, True
    target.id_data.links.new(source, target).is_muted = is_muted


def kind_from(source: Any) -> str:
    """The type of what an output gives. Empty if a mute or a loose reroute may leave it without a value."""
    for _ in source.id_data.nodes:
        if source.node.bl_idname != "NodeReroute" or not is_fed(source.node.inputs[0]):
            break
        source = source.node.inputs[0].links[0].from_socket
    return "" if source.node.mute else getattr(source, "kind", "")


def in_place_of(port: Any, targets: list[Target]) -> list[Target]:
    """Where the link into a port's socket must go once the port is removed, given the port's targets.

    Adds a node to the targets' tree if they would otherwise get another value.
    """
    if port.kind not in VALUED or not targets:
        return [
            Target(each.socket, each.is_muted or link.is_muted) for link in port.links for each in targets
        ]
    value = properties.read(port, "value", PORT_TYPES[port.kind])
    if not is_fed(port):
        holder = _add(BoneMask if port.kind == "mask" else Constant, port, targets)
        properties.write(holder.settings, port.kind, PORT_TYPES[port.kind], value)
        return []
    arriving = kind_from(port.links[0].from_socket)
    alike = [target.socket for target in targets if getattr(target.socket, "kind", "") == port.kind]
    converts_anyway = len(alike) == len(targets) and not any(socket.node.mute for socket in alike)
    if arriving == port.kind or (arriving and converts_anyway):
        return targets
    if port.kind == "vector":
        holder = _add(VectorMath, port, targets)
        holder.settings.operation, holder.settings.a = "add", value
        return [Target(holder.inputs[0], False)]
    if port.kind not in _FORMULAS:
        for socket in () if arriving else alike:
            settings, key = socket.holder()
            properties.write(settings, key, PORT_TYPES[port.kind], value)
        return targets
    holder = _add(ExpressionNode, port, targets)
    holder.settings.expression = _FORMULAS[port.kind]
    holder.add_entry("inputs", {"name": "value", "value": float(value)})
    holder.sync_sockets()
    return [Target(holder.inputs[0], False)]


def _add(declaration: type[Node], port: Any, targets: list[Target]) -> Any:
    first = targets[0].socket
    holder = first.id_data.nodes.new(node_type(declaration))
    if "data_type" in declaration.fields:
        holder.settings.data_type = port.kind
    holder.sync_sockets()
    x, y = versions.canvas_location(first.node)
    holder.label, holder.location = port.name, (x - _MARGIN, y - 60 * list(first.node.inputs).index(first))
    for target in targets:
        join(holder.outputs[0], *target)
    return holder
