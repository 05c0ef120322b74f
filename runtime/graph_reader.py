"""From the JSON of a graph file to a description.

Reading refuses whatever could not be kept, such as an unknown setting. Faults that the editor can
hold, such as a cycle, are left for the compiler to report.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from .description import LINKED_ONLY, PORT_TYPES, Canvas, Graph, Group, Link, NodeDescription, Placement, Port
from .fields import BoneWeights, Boolean, Choice, Entries, Field, Integer, Number, Ports, Text, Vector, shown
from .nodes import NODE_TYPES
from .nodes.group import GroupInput, GroupNode, GroupOutput
from .parameters import EASED, PARAMETER_TYPES, Parameter, check_name
from .problems import AnimGraphError, suggestion
from .sets import DEFAULT_CHOICE

FORMAT, VERSION = "animgraph", 1
_CANVAS = ("parameters", "nodes", "frames")


def graph_from_json(document: object) -> Graph:
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise AnimGraphError(f'this is not an AnimGraph file, as it lacks "format": "{FORMAT}"')
    version = _parse(Integer("", minimum=1), document.get("version"), "'version'")
    if version > VERSION:
        raise AnimGraphError(
            f"the file has format version {version}, newer than this AnimGraph's {VERSION}; update the add-on"
        )
    _mapping(document, "the file", ("format", "version", *_CANVAS, "sets", "groups"))
    graph = Graph(sets={name: _set(name, table) for name, table in _section(document, "sets").items()})
    groups = _section(document, "groups")
    for name, group in groups.items():
        given = _mapping(group, f"group '{_named(name, 'a group')}'", ("inputs", "outputs", *_CANVAS))
        graph.groups[name] = Group(
            inputs=_ports(given, "inputs", name), outputs=_ports(given, "outputs", name)
        )
    for name, group in groups.items():
        try:
            _fill(graph.groups[name], group, graph)
        except AnimGraphError as fault:
            raise AnimGraphError(f"group '{name}': {fault}") from None
    _fill(graph, document, graph)
    return graph


def _fill(canvas: Canvas, given: Mapping[str, Any], graph: Graph) -> None:
    parameters, nodes, frames = (_section(given, key) for key in _CANVAS)
    canvas.nodes = {name: _node(node, f"node '{name}'", canvas, graph) for name, node in nodes.items()}
    canvas.parameters = {name: _parameter(name, parameter) for name, parameter in parameters.items()}
    canvas.frames = {name: _placement(frame, f"frame '{name}'") for name, frame in frames.items()}
    _check_references(canvas, graph)


def _section(given: Mapping[str, Any], key: str) -> dict[str, Any]:
    return _mapping(given.get(key, {}), f"'{key}'")


def _named(name: str, what: str) -> str:
    if not name.strip():
        raise AnimGraphError(f"{what} needs a name")
    return name


def _set(name: str, table: object) -> dict[str, str]:
    where = f"set '{_named(name, 'a set')}'"
    if name == DEFAULT_CHOICE:
        raise AnimGraphError(f"{where} needs another name, as that one stands for a rig's default set")
    actions = {
        _named(slot, f"a slot of {where}"): _parse(Text(""), action, f"{where}: '{slot}'")
        for slot, action in _mapping(table, where).items()
    }
    return {slot: action for slot, action in actions.items() if action}


def _ports(group: Mapping[str, Any], side: str, name: str) -> dict[str, Port]:
    ports = {}
    for port, value in _mapping(group.get(side, {}), f"group '{name}': '{side}'").items():
        where = f"group '{name}': {side[:-1]} '{_named(port, f'an {side[:-1]} of a group')}'"
        kind = _type(_mapping(value, where), PORT_TYPES, where)
        given = _mapping(value, where, ("type",) if kind in (*LINKED_ONLY, "mask") else ("type", "default"))
        field = PORT_TYPES[kind]
        default = _parse(field, given.get("default", field.default), f"{where}: 'default'")
        ports[port] = Port(kind, None if default == field.default else default)
    return ports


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
    eased = ("response",) if kind in EASED else ()
    given = _mapping(value, where, ("type", "default", "description", "keys", *eased, *extra))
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
    keys = _keys(given.get("keys", {}), Parameter(kind, choices=choices).field, f"{where}: 'keys'")
    response = _parse(
        Number("", minimum=0), given.get("response", Parameter.response), f"{where}: 'response'"
    )
    parameter = Parameter(kind, None, choices, low, high, description, keys, response)
    default = given.get("default", parameter.field.default)
    return replace(parameter, default=_parse(parameter.field, default, f"{where}: 'default'"))


def _keys(value: object, field: Field[Any], where: str) -> tuple[tuple[str, Any], ...]:
    keys: dict[str, Any] = {}
    for name, asked in _mapping(value, where).items():
        key = _named(name, f"{where}: a key").strip().upper().replace(" ", "_")
        if key in keys:
            raise AnimGraphError(f"{where}: '{key}' is given twice")
        keys[key] = _parse(field, asked, f"{where}: '{name}'")
    return tuple(keys.items())


def _node(value: object, where: str, canvas: Canvas, graph: Graph) -> NodeDescription:
    given = dict(_mapping(value, where))
    # Another add-on's types have a dot in their names, and are kept even if it is not installed.
    is_foreign = isinstance(given.get("type"), str) and "." in given["type"]
    kind = _parse(Text(""), given["type"], where) if is_foreign else _type(given, NODE_TYPES, where)
    del given["type"]
    muted = _parse(Boolean(""), given.pop("mute", False), f"{where}: 'mute'")
    placement = _placement(given.pop("editor"), f"{where}: 'editor'") if "editor" in given else None
    if kind not in NODE_TYPES:
        return NodeDescription(
            kind, {key: _unchecked(part, where) for key, part in given.items()}, muted, placement
        )
    ports: Mapping[str, Port] = {}
    if kind == GroupNode.type and (name := _parse(Text(""), given.get("group", ""), f"{where}: 'group'")):
        if name not in graph.groups:
            hint = suggestion(name, graph.groups)
            raise AnimGraphError(f"{where} uses group '{name}', which does not exist{hint}")
        ports = graph.groups[name].inputs
    elif kind == GroupOutput.type and isinstance(canvas, Group):
        ports = canvas.outputs
    return NodeDescription(kind, _settings(NODE_TYPES[kind].fields, given, where, ports), muted, placement)


def _settings(
    fields: Mapping[str, Field[Any]], given: object, where: str, ports: Mapping[str, Port] | None = None
) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    for key, value in _mapping(given, where, fields).items():
        field, place = fields[key], f"{where}: '{key}'"
        if isinstance(field, Entries):
            entries = enumerate(_list(value, place), 1)
            settings[key] = [
                _settings(field.entry.fields, entry, f"{place} entry {i}") for i, entry in entries
            ]
        elif isinstance(field, Ports):
            settings[key] = _settings(
                {name: port.field for name, port in (ports or {}).items()}, value, place
            )
        elif isinstance(value, dict) and "link" in value and not _is_bone_called_link(field, value):
            settings[key] = _link(field, value, place)
        else:
            settings[key] = _parse(field, value, place)
    return settings


def _unchecked(value: Any, where: str) -> Any:
    """A setting of a node whose declaration is not at hand."""
    if isinstance(value, dict) and isinstance(value.get("link"), str):
        link = _link(Text("", pin=True), {key: part for key, part in value.items() if key != "value"}, where)
        return replace(link, value=value.get("value"))
    if isinstance(value, dict):
        return {key: _unchecked(part, where) for key, part in value.items()}
    return [_unchecked(part, where) for part in value] if isinstance(value, list) else value


def _is_bone_called_link(field: Field[Any], value: Mapping[str, Any]) -> bool:
    return isinstance(field, BoneWeights) and not isinstance(value["link"], str)


def _link(field: Field[Any], value: object, where: str) -> Link:
    if not field.pin:
        raise AnimGraphError(f"{where} cannot be linked")
    given = _mapping(value, where, ("link", "output", "mute", "value"))
    return Link(
        _parse(Text(""), given["link"], f"{where}: 'link'"),
        _parse(Boolean(""), given.get("mute", False), f"{where}: 'mute'"),
        _parse(field, given["value"], f"{where}: 'value'") if "value" in given else None,
        _parse(Text(""), given.get("output", ""), f"{where}: 'output'"),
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
    given = dict(_mapping(value, where, ("location", "diagram", *fields)))
    location = _pair(given.pop("location", [0, 0]), f"{where}: 'location'")
    spots = _list(given.pop("diagram", []), f"{where}: 'diagram'")
    diagram = tuple(None if spot is None else _pair(spot, f"{where}: a place in 'diagram'") for spot in spots)
    return Placement(location, diagram=diagram, **_settings(fields, given, where))


def _pair(value: object, where: str) -> tuple[float, float]:
    if len(parts := _list(value, where)) != 2:
        raise AnimGraphError(f"{where} must be a list of two numbers")
    return _parse(Number(""), parts[0], where), _parse(Number(""), parts[1], where)


def _check_references(canvas: Canvas, graph: Graph) -> None:
    placements = dict(canvas.frames)
    for name, node in canvas.nodes.items():
        if name in canvas.frames:
            raise AnimGraphError(f"'{name}' names both a node and a frame")
        placements[name] = node.placement or Placement()
        for link in node.links():
            source, where = canvas.nodes.get(link.node), f"node '{name}' is linked to '{link.node}'"
            if source is None:
                raise AnimGraphError(f"{where}, which does not exist{suggestion(link.node, canvas.nodes)}")
            outputs = _outputs(source, canvas, graph)
            if not outputs:
                raise AnimGraphError(f"{where}, which has no output")
            if link.output and link.output not in outputs:
                hint = suggestion(link.output, filter(None, outputs))
                raise AnimGraphError(f"{where}, which has no output '{link.output}'{hint}")
    for name, placement in placements.items():
        if placement.frame and placement.frame not in canvas.frames:
            raise AnimGraphError(f"'{name}' is in frame '{placement.frame}', which does not exist")


def _outputs(node: NodeDescription, canvas: Canvas, graph: Graph) -> list[str]:
    if node.type == GroupNode.type:
        return list(graph.groups.get(node.settings.get("group", ""), Group()).outputs)
    if node.type == GroupInput.type:
        return list(canvas.inputs) if isinstance(canvas, Group) else []
    if node.type not in NODE_TYPES:
        return [""]
    return [""] if NODE_TYPES[node.type].output_kind(node.settings, canvas.parameters) else []
