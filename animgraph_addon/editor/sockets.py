"""The socket types. An unlinked input's value is one of its node's settings, except at a group's ports."""

from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple

from bpy.types import Context, NodeSocket, UILayout

from ...runtime.graph.description import LINKED_ONLY, PORT_TYPES
from . import properties

#: The kind, and the identifier, of the socket at which a link makes a new port.
OPEN = "open"
_COLORS = {
    OPEN: (0.2, 0.2, 0.2, 1.0),
    "pose": (0.95, 0.55, 0.2, 1.0),
    "number": (0.63, 0.63, 0.63, 1.0),
    "integer": (0.35, 0.55, 0.36, 1.0),
    "boolean": (0.8, 0.65, 0.84, 1.0),
    "vector": (0.39, 0.39, 0.78, 1.0),
    "choice": (0.4, 0.4, 0.4, 1.0),
    "text": (0.44, 0.7, 1.0, 1.0),
    "colliders": (0.9, 0.35, 0.35, 1.0),
    "links": (0.85, 0.8, 0.3, 1.0),
    "mask": (0.2, 0.75, 0.65, 1.0),
}
#: The kinds of port that have a value of their own.
VALUED = tuple(kind for kind in PORT_TYPES if kind not in LINKED_ONLY)


def socket_type(kind: str) -> str:
    return f"AnimGraphSocket{kind.title()}"


class SocketSpec(NamedTuple):
    kind: str
    name: str
    description: str = ""


def match_sockets(tree: Any, sockets: Any, wanted: Mapping[str, SocketSpec]) -> dict[str, Any]:
    """Make a node's inputs or outputs these, by identifier, keeping links. Returns those that are new."""
    relinks, added = [], {}
    for socket in list(sockets):
        identifier = socket.identifier
        if identifier not in wanted or socket.bl_idname != socket_type(wanted[identifier].kind):
            for link in socket.links if identifier in wanted else ():
                relinks.append(
                    (identifier, link.to_socket if socket.is_output else link.from_socket, link.is_muted)
                )
            sockets.remove(socket)
    by_identifier = {socket.identifier: socket for socket in sockets}
    present = list(by_identifier)
    for index, (identifier, (kind, name, description)) in enumerate(wanted.items()):
        if identifier not in by_identifier:
            socket = sockets.new(socket_type(kind), name, identifier=identifier)
            socket.description = description
            added[identifier] = by_identifier[identifier] = socket
            present.append(identifier)
        if present[index] != identifier:
            sockets.move(present.index(identifier), index)
            present.insert(index, present.pop(present.index(identifier)))
        if by_identifier[identifier].name != name:
            by_identifier[identifier].name = name
    for identifier, other, is_muted in relinks:
        tree.links.new(added[identifier], other).is_muted = is_muted
    return added


def is_fed(socket: Any) -> bool:
    return bool(socket.is_linked) and not all(link.is_muted for link in socket.links)


class Socket:
    kind: ClassVar[str]
    node: Any
    identifier: str
    is_output: bool

    @property
    def default_value(self) -> Any:
        """The setting behind an input, under the name that Blender's own sockets give it."""
        return getattr(*self.holder())

    @default_value.setter
    def default_value(self, value: Any) -> None:
        setattr(*self.holder(), value)

    def draw(self, context: Context, layout: UILayout, node: Any, text: str) -> None:
        if not self.is_output and hasattr(node, "draw_input"):
            node.draw_input(layout, self, text)
        elif self.is_output or self.kind not in VALUED or self.kind == "mask" or is_fed(self):
            layout.label(text=text)
        else:
            layout.column().prop(self, "value", text=text)

    @classmethod
    def draw_color_simple(cls) -> tuple[float, float, float, float]:
        return _COLORS[cls.kind]

    def holder(self) -> tuple[Any, str]:
        """The struct that stores an input's value, and the property's name."""
        return self.node.pins()[self.identifier][:2] if hasattr(self.node, "pins") else (self, "value")


def _socket_class(kind: str) -> type:
    values = properties.properties_for("value", PORT_TYPES[kind]) if kind in VALUED else {}
    namespace = {
        "bl_idname": socket_type(kind),
        "bl_label": kind.title(),
        "kind": kind,
        "__annotations__": values,
    }
    return type(socket_type(kind), (Socket, NodeSocket), namespace)


CLASSES = list(map(_socket_class, _COLORS))
