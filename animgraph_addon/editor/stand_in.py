"""The placeholder that keeps the links and settings of a node whose add-on is missing."""

import json
from collections.abc import Mapping
from dataclasses import replace
from itertools import count
from typing import Any

from bpy.props import StringProperty
from bpy.types import Context, Node, NodeTree

from ...runtime import Link, NodeDescription
from ...runtime.graph.description import with_links
from . import drawing
from .nodes import TREE_TYPE
from .sockets import socket_type

#: In the stored settings, the key of a mapping that stands for a socket.
_SOCKET = "\x01socket"


class AnimGraphNodeStandIn(Node):
    """A node from a graph file, whose type was not installed then"""

    bl_idname = "AnimGraphNodeStandIn"
    bl_label = "Missing Node"
    bl_width_default = 180

    kind: StringProperty(description="Its type in a graph file")
    stored: StringProperty(description="Its settings")

    @classmethod
    def poll(cls, node_tree: NodeTree | None) -> bool:
        return node_tree is not None and node_tree.bl_idname == TREE_TYPE

    def keep(self, description: NodeDescription) -> list[tuple[int, Link]]:
        """Returns the links, each with the index of its socket."""
        numbers, links = count(), list(description.links())
        marked = with_links(description.settings, lambda link: {_SOCKET: next(numbers), "value": link.value})
        self.kind, self.stored = description.type, json.dumps(marked)
        names = {id(value): key for key, value in description.settings.items()}
        for index, link in enumerate(links):
            self.inputs.new(socket_type("pose"), names.get(id(link), "input"), identifier=str(index))
        self.outputs.new(socket_type("pose"), "Output")
        return list(enumerate(links))

    def settings_with(self, links: Mapping[str, Link]) -> dict[str, Any]:
        """`links` are by the identifiers of the sockets."""

        def restored(mapping: dict[str, Any]) -> Any:
            if _SOCKET not in mapping:
                return {key: value for key, value in mapping.items() if value is not None}
            link = links.get(str(mapping[_SOCKET]))
            return replace(link, value=mapping["value"]) if link else mapping["value"]

        return json.loads(self.stored or "{}", object_hook=restored)

    def draw_label(self) -> str:
        return self.kind

    def draw_buttons(self, context: Context, layout: Any) -> None:
        drawing.draw_messages(self, context, layout)
