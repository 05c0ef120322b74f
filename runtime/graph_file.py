"""The graph file: JSON to a description and back. `docs/formats.md` describes it.

Reading refuses whatever could not be kept, such as an unknown setting. Faults that the editor can
hold, such as a cycle, are left for the compiler to report.
"""

import json
from collections.abc import Iterable, Mapping
from dataclasses import fields as dataclass_fields
from dataclasses import replace
from pathlib import Path
from typing import Any

from .description import Graph, Link, NodeDescription, Placement
from .fields import Boolean, Choice, Entries, Field, Integer, Number, Text, Vector, shown
from .nodes import NODE_TYPES
from .parameters import PARAMETER_TYPES, Parameter, check_name
from .problems import AnimGraphError, suggestion
from .text_files import read_text, replacing

FORMAT, VERSION = "animgraph", 1


def load_graph(path: str | Path) -> Graph:
    text = read_text(Path(path))
    try:
        return graph_from_json(json.loads(text, object_pairs_hook=_without_repeats))
    except json.JSONDecodeError as fault:
        where = f"line {fault.lineno}, column {fault.colno}"
        cause = f"not valid JSON at {where}: {fault.msg}" if text.strip() else "the file is empty"
    except (RecursionError, ValueError):
        cause = "not valid JSON: it is nested too deeply or holds too long a number"
    except AnimGraphError as fault:
        cause = str(fault)
    raise AnimGraphError(f"{path}: {cause}")


def save_graph(graph: Graph, path: str | Path) -> None:
    """Write a line for each parameter and node, which keeps the file readable and its diffs small."""
    document = graph_to_json(graph)
    graph_from_json(document)  # Never write a file that cannot be read.
    sections = []
    for key, value in document.items():
        if isinstance(value, dict) and value:
            lines = ",\n".join(f"    {_dumps(name)}: {_dumps(entry)}" for name, entry in value.items())
            sections.append(f"  {_dumps(key)}: {{\n{lines}\n  }}")
        else:
            sections.append(f"  {_dumps(key)}: {_dumps(value)}")
    with replacing(Path(path)) as partial:
        partial.write_text("{\n" + ",\n".join(sections) + "\n}\n", encoding="utf-8")


def graph_from_json(document: object) -> Graph:
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise AnimGraphError(f'this is not an AnimGraph file, as it lacks "format": "{FORMAT}"')
    version = _parse(Integer("", minimum=1), document.get("version"), "'version'")
    if version > VERSION:
        raise AnimGraphError(
            f"the file has format version {version}, newer than this AnimGraph's {VERSION}; update the add-on"
        )
    _mapping(document, "the file", ("format", "version", "parameters", "nodes", "frames"))
    parameters, nodes, frames = (
        _mapping(document.get(key, {}), f"'{key}'") for key in ("parameters", "nodes", "frames")
    )
    graph = Graph(
        {name: _node(node, f"node '{name}'") for name, node in nodes.items()},
        {name: _parameter(name, parameter) for name, parameter in parameters.items()},
        {name: _placement(frame, f"frame '{name}'") for name, frame in frames.items()},
    )
    _check_references(graph)
    return graph


def graph_to_json(graph: Graph) -> dict[str, Any]:
    nodes = {}
    for name, node in graph.nodes.items():
        if node.type not in NODE_TYPES:
            raise AnimGraphError(f"Node '{name}' is of a type that is not installed")
        nodes[name] = {"type": node.type, **_plain(node.settings)}
        if node.muted:
            nodes[name]["mute"] = True
        if node.placement:
            nodes[name]["editor"] = _changed(node.placement)
    parameters = {name: {"type": value.type, **_changed(value)} for name, value in graph.parameters.items()}
    document = {"format": FORMAT, "version": VERSION, "parameters": parameters, "nodes": nodes}
    return document | ({"frames": {k: _changed(v) for k, v in graph.frames.items()}} if graph.frames else {})


def _dumps(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _plain(value: Any) -> Any:
    if isinstance(value, Link):
        own = {} if value.value is None else {"value": _plain(value.value)}
        return {"link": value.node, **({"mute": True} if value.muted else {}), **own}
    if isinstance(value, dict):
        return {key: _plain(part) for key, part in value.items()}
    return [_plain(part) for part in value] if isinstance(value, list | tuple) else value


def _changed(record: Parameter | Placement) -> dict[str, Any]:
    """The members that differ from their defaults."""
    members = ((member, getattr(record, member.name)) for member in dataclass_fields(record))
    return {member.name: _plain(value) for member, value in members if value != member.default}


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping: dict[str, Any] = {}
    for key, value in pairs:
        if key in mapping:
            raise AnimGraphError(f"'{key}' is given twice")
        mapping[key] = value
    return mapping


def _mapping(value: object, where: str, keys: Iterable[str] | None = None) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise AnimGraphError(f"{where} must be an object in braces, not {shown(value)}")
    for key in value:
        _parse(Text(""), key, f"a name in {where}")
        if keys is not None and key not in keys:
            raise AnimGraphError(f"{where} has no setting '{key}'{suggestion(key, keys)}")
    return value


def _list(value: object, where: str) -> list[Any]:
    if not isinstance(value, list):
        raise AnimGraphError(f"{where} must be a list in brackets, not {shown(value)}")
    return value


def _parse(field: Field[Any], value: object, where: str) -> Any:
    try:
        return field.parse(value)
    except AnimGraphError as fault:
        raise AnimGraphError(f"{where} {fault}") from None


def _type(given: Mapping[str, Any], known: Iterable[str], where: str) -> str:
    if "type" not in given:
        raise AnimGraphError(f"{where} has no 'type'")
    return str(_parse(Choice("", options=dict.fromkeys(known, "")), given["type"], f"{where}: 'type'"))


def _parameter(name: str, value: object) -> Parameter:
    check_name(name)
    where = f"parameter '{name}'"
    kind = _type(_mapping(value, where), PARAMETER_TYPES, where)
    limit = Parameter(kind).field if kind in ("number", "integer") else None
    extra = ("minimum", "maximum") if limit else ("choices",) if kind == "choice" else ()
    given = _mapping(value, where, ("type", "default", "description", *extra))
    low, high = (
        _parse(limit, given[key], f"{where}: '{key}'") if limit and key in given else None
        for key in ("minimum", "maximum")
    )
    if low is not None and high is not None and low > high:
        raise AnimGraphError(f"{where}: 'minimum' is above 'maximum'")
    listed = _list(given.get("choices", []), f"{where}: 'choices'")
    choices = tuple(_parse(Text(""), choice, f"{where}: a choice") for choice in listed)
    if kind == "choice" and (not choices or not all(choices) or len(set(choices)) < len(choices)):
        raise AnimGraphError(f"{where}: 'choices' must list at least one name, and each name once")
    description = _parse(Text(""), given.get("description", ""), f"{where}: 'description'")
    parameter = Parameter(kind, None, choices, low, high, description)
    default = given.get("default", parameter.field.default)
    return replace(parameter, default=_parse(parameter.field, default, f"{where}: 'default'"))


def _node(value: object, where: str) -> NodeDescription:
    given = dict(_mapping(value, where))
    kind = _type(given, NODE_TYPES, where)
    del given["type"]
    muted = _parse(Boolean(""), given.pop("mute", False), f"{where}: 'mute'")
    placement = _placement(given.pop("editor"), f"{where}: 'editor'") if "editor" in given else None
    return NodeDescription(kind, _settings(NODE_TYPES[kind].fields, given, where), muted, placement)


def _settings(fields: Mapping[str, Field[Any]], given: object, where: str) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    for key, value in _mapping(given, where, fields).items():
        field, place = fields[key], f"{where}: '{key}'"
        if isinstance(field, Entries):
            entries = enumerate(_list(value, place), 1)
            settings[key] = [
                _settings(field.entry.fields, entry, f"{place} entry {i}") for i, entry in entries
            ]
        elif isinstance(value, dict) and "link" in value:
            settings[key] = _link(field, value, place)
        else:
            settings[key] = _parse(field, value, place)
    return settings


def _link(field: Field[Any], value: object, where: str) -> Link:
    if not field.pin:
        raise AnimGraphError(f"{where} cannot be linked")
    given = _mapping(value, where, ("link", "mute", "value"))
    return Link(
        _parse(Text(""), given["link"], f"{where}: 'link'"),
        _parse(Boolean(""), given.get("mute", False), f"{where}: 'mute'"),
        _parse(field, given["value"], f"{where}: 'value'") if "value" in given else None,
    )


def _placement(value: object, where: str) -> Placement:
    fields: dict[str, Field[Any]] = {
        "width": Number("", minimum=0),
        "height": Number("", minimum=0),
        "label": Text(""),
        "color": Vector(""),
        "collapsed": Boolean(""),
        "frame": Text(""),
    }
    given = dict(_mapping(value, where, ("location", *fields)))
    location = _list(given.pop("location", [0, 0]), f"{where}: 'location'")
    if len(location) != 2:
        raise AnimGraphError(f"{where}: 'location' must be a list of two numbers")
    x, y = (_parse(Number(""), part, f"{where}: 'location'") for part in location)
    return Placement((x, y), **_settings(fields, given, where))


def _check_references(graph: Graph) -> None:
    placements = dict(graph.frames)
    for name, node in graph.nodes.items():
        if name in graph.frames:
            raise AnimGraphError(f"'{name}' names both a node and a frame")
        placements[name] = node.placement or Placement()
        for link in node.links():
            source = graph.nodes.get(link.node)
            if source is None:
                hint = suggestion(link.node, graph.nodes)
                raise AnimGraphError(f"node '{name}' is linked to '{link.node}', which does not exist{hint}")
            if NODE_TYPES[source.type].output_kind(source.settings, graph.parameters) is None:
                raise AnimGraphError(f"node '{name}' is linked to '{link.node}', which has no output")
    for name, placement in placements.items():
        if placement.frame and placement.frame not in graph.frames:
            raise AnimGraphError(f"'{name}' is in frame '{placement.frame}', which does not exist")
