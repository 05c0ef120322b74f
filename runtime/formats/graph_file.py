"""The graph file: loading and saving it. `docs/formats.md` describes it."""

import json
from collections.abc import Mapping
from dataclasses import fields as dataclass_fields
from pathlib import Path
from typing import Any

from ..errors import AnimGraphError
from ..graph.description import Canvas, Graph, Link, Placement, Port
from ..graph.parameters import Parameter
from .graph_reader import FORMAT, graph_from_json
from .migration import current_version
from .text_files import read_json, replacing


def load_graph(path: str | Path) -> Graph:
    return read_json(Path(path), graph_from_json)


def save_graph(graph: Graph, path: str | Path) -> None:
    """Write a line for each parameter and node, which keeps the file readable and its diffs small."""
    document = graph_to_json(graph)
    graph_from_json(document)  # Never write a file that cannot be read.
    with replacing(Path(path)) as partial:
        partial.write_text(_spread(document, 2) + "\n", encoding="utf-8")


def graph_to_json(graph: Graph) -> dict[str, Any]:
    groups = {
        name: {"inputs": _typed(group.inputs), "outputs": _typed(group.outputs), **_canvas(group)}
        for name, group in graph.groups.items()
    }
    extras = {key: value for key, value in (("sets", _plain(graph.sets)), ("groups", groups)) if value}
    return {"format": FORMAT, "version": current_version(), **_canvas(graph), **extras}


def _canvas(canvas: Canvas) -> dict[str, Any]:
    nodes = {}
    for name, node in canvas.nodes.items():
        if not node.type:
            raise AnimGraphError(f"Node '{name}' is of a type that is not installed; enable its add-on first")
        nodes[name] = {"type": node.type, **_plain(node.settings)}
        if node.muted:
            nodes[name]["mute"] = True
        if node.placement:
            nodes[name]["editor"] = _changed(node.placement)
    frames = {name: _changed(frame) for name, frame in canvas.frames.items()}
    return {"parameters": _typed(canvas.parameters), "nodes": nodes} | ({"frames": frames} if frames else {})


def _typed(records: Mapping[str, Parameter | Port]) -> dict[str, Any]:
    return {name: {"type": record.type, **_changed(record)} for name, record in records.items()}


def _spread(value: object, levels: int, indent: str = "") -> str:
    """JSON with a line for each key of the outer `levels`."""
    if not (levels and value and isinstance(value, dict)):
        return _dumps(value)
    lines = []
    for key, part in value.items():
        below = 3 if key == "groups" and not indent else levels - 1
        lines.append(f"{indent}  {_dumps(key)}: {_spread(part, below, indent + '  ')}")
    return "{\n" + ",\n".join(lines) + f"\n{indent}}}"


def _dumps(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _plain(value: Any) -> Any:
    if isinstance(value, Link):
        own = {} if value.value is None else {"value": _plain(value.value)}
        output = {"output": value.output} if value.output else {}
        return {"link": value.node, **output, **({"mute": True} if value.muted else {}), **own}
    if isinstance(value, dict):
        return {key: _plain(part) for key, part in value.items()}
    return [_plain(part) for part in value] if isinstance(value, list | tuple) else value


def _changed(record: Parameter | Placement | Port) -> dict[str, Any]:
    """The fields that differ from their defaults."""
    values = ((field, getattr(record, field.name)) for field in dataclass_fields(record))
    changed = {field.name: value for field, value in values if value != field.default}
    return _plain(changed | ({"keys": dict(changed["keys"])} if "keys" in changed else {}))
