"""Sockets. They only connect: the value of an unlinked input is one of its node's settings."""

from typing import Any, ClassVar

from bpy.types import Context, NodeSocket, UILayout

_COLORS = {
    "pose": (0.95, 0.55, 0.2, 1.0),
    "number": (0.63, 0.63, 0.63, 1.0),
    "integer": (0.35, 0.55, 0.36, 1.0),
    "boolean": (0.8, 0.65, 0.84, 1.0),
    "vector": (0.39, 0.39, 0.78, 1.0),
    "choice": (0.4, 0.4, 0.4, 1.0),
}


def socket_type(kind: str) -> str:
    return f"AnimGraphSocket{kind.title()}"


class Socket:
    kind: ClassVar[str]
    node: Any
    identifier: str
    is_output: bool

    @property
    def default_value(self) -> Any:
        """The setting behind an input, under the name that Blender's own sockets give it."""
        pin = self.node.pins()[self.identifier]
        return getattr(pin.settings, pin.key)

    @default_value.setter
    def default_value(self, value: Any) -> None:
        pin = self.node.pins()[self.identifier]
        setattr(pin.settings, pin.key, value)

    def draw(self, context: Context, layout: UILayout, node: Any, text: str) -> None:
        if self.is_output or not hasattr(node, "draw_input"):
            layout.label(text=text)
        else:
            node.draw_input(layout, self, text)

    @classmethod
    def draw_color_simple(cls) -> tuple[float, float, float, float]:
        return _COLORS[cls.kind]


CLASSES = [
    type(
        socket_type(kind),
        (Socket, NodeSocket),
        {"bl_idname": socket_type(kind), "bl_label": kind.title(), "kind": kind},
    )
    for kind in _COLORS
]
