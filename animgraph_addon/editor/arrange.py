"""Places for the nodes that a graph file gives none."""

from ...runtime import NodeDescription
from ...runtime.description import Canvas, Placement
from ...runtime.fields import Entries, Ports
from ...runtime.nodes import NODE_TYPES

_COLUMN, _ROW, _GAP = 290, 26, 30


def arrange(graph: Canvas) -> dict[str, Placement]:
    """Columns from right to left by distance from the output, each in the order of the pins it feeds."""
    placed = {name: node.placement for name, node in graph.nodes.items() if node.placement}
    if len(placed) == len(graph.nodes):
        return placed
    used = {link.node for node in graph.nodes.values() for link in node.links()}
    columns: list[list[str]] = []
    layer = [name for name in graph.nodes if name not in used]
    # A node moves left each time it is met again, which in a cycle would never end.
    while layer and len(columns) < len(graph.nodes):
        columns.append(layer)
        layer = list(dict.fromkeys(link.node for name in layer for link in graph.nodes[name].links()))
    column_of = dict.fromkeys(graph.nodes, 0) | {name: i for i, names in enumerate(columns) for name in names}
    for index, names in enumerate([list(graph.nodes), *columns[1:]]):
        names = [name for name in names if column_of[name] == index and name not in placed]
        top = sum(_height(graph.nodes[name]) for name in names) / 2
        for name in names:
            placed[name] = Placement((_COLUMN * (1 - index), round(top)))
            top -= _height(graph.nodes[name])
    return placed


def _height(node: NodeDescription) -> float:
    rows = 2 if node.type in NODE_TYPES else 6
    for key, field in getattr(NODE_TYPES.get(node.type), "fields", {}).items():
        rows += (not field.advanced) * (4 if field.kind == "vector" else 1)
        if isinstance(field, Entries) and not field.advanced:
            shown = [inner for inner in field.entry.fields.values() if inner.pin and not inner.advanced]
            rows += len(node.settings.get(key, ())) * (len(shown) or 2)
        elif isinstance(field, Ports):
            rows += len(node.settings.get(key, ()))
    return _ROW * rows + _GAP
