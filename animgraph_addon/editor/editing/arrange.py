"""Automatic layout for nodes that have no location."""

from collections.abc import Mapping, Sequence
from itertools import accumulate
from types import SimpleNamespace
from typing import Any

from ....runtime import Link, NodeDescription
from ....runtime.fields import Bundle, Entries, Field, Ports, PoseInput
from ....runtime.graph.description import Canvas, Placement
from ....runtime.graph.node import ValueNode
from ....runtime.nodes import NODE_TYPES
from ..properties import is_needed

Size = tuple[float, float]
#: The height of a row of a node, the room between nodes, and where the Output goes.
_ROW, _ACROSS, _DOWN, _RIGHT = 24, 70, 30, 290


def arrange(graph: Canvas, sizes: Mapping[str, Size] | None = None) -> dict[str, Placement]:
    """Columns by distance from the output, in which each node is as level with its users as it can be."""
    placements = {name: node.placement for name, node in graph.nodes.items() if node.placement}
    if len(placements) == len(graph.nodes):
        return placements
    size = {name: size_of(node) for name, node in graph.nodes.items()} | dict(sizes or {})
    users: dict[str, list[tuple[str, int]]] = {name: [] for name in graph.nodes}
    for name, node in graph.nodes.items():
        for pin, link in enumerate(node.links()):
            users.get(link.node, []).append((name, pin))
    x, tops = float(_RIGHT), dict[str, float]()
    for index, column in enumerate(_columns(graph, users)):
        desired = {}
        for name in column:
            levels = [(tops[user], -pin) for user, pin in users[name] if user in tops] or [(0.0, 0)]
            desired[name] = tuple(sum(parts) / len(levels) for parts in zip(*levels, strict=True))
        column.sort(key=desired.__getitem__, reverse=True)
        # Pose links stay straight, and value nodes move aside for them.
        weights = [0.01 if _is_value(graph.nodes[name]) else 1.0 for name in column]
        heights = [size[name][1] + _DOWN for name in column]
        tops |= zip(column, _stacked([desired[name][0] for name in column], heights, weights), strict=True)
        x -= (max(size[name][0] for name in column) + _ACROSS) * bool(index)
        for name in column:
            placements.setdefault(name, Placement((round(x), round(tops[name]))))
    return placements


def _columns(graph: Canvas, users: Mapping[str, Sequence[object]]) -> list[list[str]]:
    depths = dict.fromkeys(graph.nodes, 0)
    layer = [name for name in graph.nodes if not users[name]]
    # A node moves left each time it is met again, which in a cycle would never end.
    for depth in range(len(graph.nodes)):
        depths |= dict.fromkeys(layer, depth)
        sources = (link.node for name in layer for link in graph.nodes[name].links())
        layer = [name for name in dict.fromkeys(sources) if name in depths]
    columns: dict[int, list[str]] = {}
    for name in sorted(depths, key=lambda name: (depths[name], graph.nodes[name].type != "output")):
        columns.setdefault(depths[name], []).append(name)
    return list(columns.values())


def _stacked(desired: Sequence[float], heights: Sequence[float], weights: Sequence[float]) -> list[float]:
    """The tops, in this order downwards, that are nearest to the desired ones without any overlap."""
    # Each run of nodes that touch: their count, their weight, and the weighted sum of their desired tops.
    runs: list[tuple[int, float, float]] = []
    offsets = [0.0, *accumulate(heights)][:-1]
    for top, offset, weight in zip(desired, offsets, weights, strict=True):
        count, total = 1, (top + offset) * weight
        while runs and total / weight > runs[-1][2] / runs[-1][1]:
            above = runs.pop()
            count, weight, total = count + above[0], weight + above[1], total + above[2]
        runs.append((count, weight, total))
    starts = (total / weight for count, weight, total in runs for _ in range(count))
    return [start - offset for start, offset in zip(starts, offsets, strict=True)]


def _is_value(node: NodeDescription) -> bool:
    return node.type in NODE_TYPES and issubclass(NODE_TYPES[node.type], ValueNode)


def size_of(node: NodeDescription) -> Size:
    """The size that the editor will draw the node at, with a row to spare."""
    if node.type not in NODE_TYPES:
        return 180, 6 * _ROW
    fields = NODE_TYPES[node.type].fields
    is_wide = any(isinstance(field, Entries) for field in fields.values())
    return 220 if is_wide else 200, _ROW * (3 + _rows(fields, node.settings))


def _rows(fields: Mapping[str, Field[Any]], given: Mapping[str, Any], *outer: object) -> int:
    own = SimpleNamespace(**{key: given.get(key, field.default) for key, field in fields.items()})
    rows = 0
    for key, field in fields.items():
        value = getattr(own, key)
        if isinstance(field, Entries) and field.advanced:
            rows += bool(value)
        elif isinstance(field, Entries):
            rows += 1 + sum(_rows(field.entry.fields, entry, own) or 2 for entry in value)
        elif isinstance(field, Ports):
            rows += len(value)
        elif isinstance(value, Link) or isinstance(field, PoseInput | Bundle):
            rows += isinstance(value, Link) or not field.advanced
        elif not field.advanced and (field.pin or not outer) and is_needed(field, own, *outer):
            rows += 4 if field.kind == "vector" else 1
    return rows
