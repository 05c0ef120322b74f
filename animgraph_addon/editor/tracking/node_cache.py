"""Describing a node again only if something that its description is made from has changed.

That is found by comparing, so it does not depend on Blender or on a script reporting each edit.
"""

from collections.abc import Mapping
from typing import Any

from bpy.types import ID

from ....runtime import Link, NodeDescription
from ....runtime.fields import Curve, DataName
from ... import versions
from .. import curve_widgets
from ..describe import describe_node
from ..nodes import GraphNode, fields_of_kind
from ..properties import name_of

_POINTERS = (DataName, Curve)


class NodeCache:
    """For one reading of a graph. A node that behaves as in the `earlier` one keeps its very description."""

    def __init__(self, earlier: "NodeCache | None" = None) -> None:
        #: By the session ID of its tree and its name, what each node was described from, and the result.
        self._nodes: dict[tuple[int, str], tuple[object, NodeDescription]] = {}
        self._earlier = earlier._nodes if earlier else {}

    def describe(self, node: Any, links: Mapping[str, Link]) -> NodeDescription:
        key = node.id_data.session_uid, node.name
        source = _source(node, links)
        known, description = self._nodes.get(key) or self._earlier.get(key) or (None, None)
        if description is None or source is None or source != known:
            new = describe_node(node, links)
            # Blender stores an empty list or pointer when it is first read.
            source = _source(node, links)
            # Compared as text, where NaN equals NaN.
            description = description if description and repr(description) == repr(new) else new
        self._nodes[key] = source, description
        return description


def _source(node: Any, links: Mapping[str, Link]) -> object:
    """None for the nodes that are always described again, such as a group's, which depend on other trees."""
    return (node.declaration, node.mute, links, _stored(node)) if isinstance(node, GraphNode) else None


def _stored(node: Any) -> dict[str, Any]:
    """A node's settings as Blender stores them, with what is read from each data-block in its place."""
    stored = versions.stored_properties(node).get("settings", {})
    for entries, key, field in fields_of_kind(node.declaration, _POINTERS):
        for owner in stored.get(entries, ()) if entries else (stored,):
            if isinstance(block := owner.get(key), ID):
                owner[key] = (curve_widgets.read(block) if isinstance(field, Curve) else name_of(block),)
    return stored
