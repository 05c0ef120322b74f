"""Storing a group's input and output ports.

They are not kept in Blender's own interface. With our socket types there, Blender 4.5 crashes on
opening the file without the add-on, and 4.2 drops the links.
"""

from typing import Any

from bpy import props
from bpy.types import PropertyGroup

from ...runtime import Port
from ...runtime.graph.description import LINKED_ONLY, PORT_TYPES
from ...runtime.names import title
from . import properties
from .names import unique_name

SIDES = {"INPUT": "port_inputs", "OUTPUT": "port_outputs"}
#: The types of port that have a default.
_VALUED = [kind for kind in PORT_TYPES if kind not in (*LINKED_ONLY, "mask")]
_LIVE: dict[str, Any] = {"update": properties.edited, "options": set()}


class _Port:
    name: props.StringProperty(name="Name", description="What its socket is called", **_LIVE)
    type: props.EnumProperty(
        name="Type",
        description="What it carries",
        items=[(kind, title(kind), "") for kind in PORT_TYPES],
        **_LIVE,
    )
    identifier: props.StringProperty(description="Ties it to its sockets", options={"HIDDEN"})


_DEFAULTS = {k: v for kind in _VALUED for k, v in properties.properties_for(kind, PORT_TYPES[kind]).items()}
#: A port's default is in the property that is named after its type.
AnimGraphPort = type("AnimGraphPort", (_Port, PropertyGroup), {"__annotations__": _DEFAULTS})


def ports_of(tree: Any, side: str) -> dict[str, Any]:
    """A group's 'INPUT' or 'OUTPUT' ports, by names that differ."""
    ports: dict[str, Any] = {}
    for item in getattr(tree, SIDES[side], ()):
        ports[unique_name(item.name if item.name.strip() else "Port", ports)] = item
    return ports


def described(item: Any) -> Port:
    field = PORT_TYPES[item.type]
    default = properties.read(item, item.type, field) if hasattr(item, item.type) else field.default
    return Port(item.type, None if default == field.default else default)


def add_port(tree: Any, side: str, name: str, port: Port) -> Any:
    with tree.editing():
        tree.ports_made += 1
        item = getattr(tree, SIDES[side]).add()
        item.identifier, item.name, item.type = f"port_{tree.ports_made}", name, port.type
        properties.write(item, port.type, port.field, port.default)
    return item


def port_like(source: Any, target: Any) -> Port:
    """A port for a link between two sockets. Its default is the target's own value."""
    for _ in source.id_data.nodes:
        if source.node.bl_idname != "NodeReroute" or not source.node.inputs[0].links:
            break
        source = source.node.inputs[0].links[0].from_socket
    kind = getattr(source, "kind", None) or getattr(target, "kind", "pose")
    own = getattr(target, "default_value", None) if kind in _VALUED else None
    if own is None or isinstance(own, str) != (kind == "text"):
        return Port(kind)
    return Port(kind, PORT_TYPES[kind].convert(own if isinstance(own, int | float | str) else tuple(own)))
