"""Reading the JSON of a graph file into a graph description.

Reading refuses whatever could not be kept, such as an unknown setting. Errors that the editor can hold, such
as a cycle, are left for the compiler to report.
"""

import copy
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from ..compiler.groups import check_size
from ..compiler.spelling import unify
from ..errors import AnimGraphError, shown, suggestion
from ..fields import BoneWeights, Boolean, Choice, Entries, Field, Integer, Number, Ports, Text, Vector
from ..graph.description import (
    LINKED_ONLY,
    PORT_TYPES,
    Canvas,
    Graph,
    Group,
    Link,
    NodeDescription,
    Placement,
    Port,
    with_links,
)
from ..graph.parameters import EASED, LONGEST_NAME, PARAMETER_TYPES, Parameter, check_name
from ..graph.sets import DEFAULT_CHOICE
from ..limits import MOST_ITEMS, MOST_NESTING, MOST_NODES, MOST_NODES_IN_TREE, check_count, check_nesting
from ..names import spelled
from ..nodes import NODE_TYPES
from ..nodes.group import GroupInput, GroupNode, GroupOutput
from .json_text import at, check_format
from .migration import MIGRATIONS, current_version, run_step, too_new

T = TypeVar("T")
FORMAT = "animgraph"
_CANVAS = ("parameters", "nodes", "frames")


def graph_from_json(document: object) -> Graph:
    document = _mapping(_migrated(document), "the file", ("format", "version", *_CANVAS, "sets", "groups"))
    graph = Graph(sets=_each(document, "sets", _set), groups=_each(document, "groups", _group))
    groups = document.get("groups", {}).values()
    sections = (each.get("nodes") for each in (document, *groups))
    check_count([name for each in sections if isinstance(each, dict) for name in each], "nodes", MOST_NODES)
    for name, group in graph.groups.items():
        with at("groups", name, opening=f"group '{name}': "):
            _fill(group, document["groups"][name], graph)
    _fill(graph, document, graph)
    check_size(graph)
    unify(graph)
    return graph


def _migrated(document: Any) -> dict[str, Any]:
    """The document in the current version. The caller's document stays as it is."""
    check_format(document, FORMAT, "an AnimGraph file")
    version = _value(Integer("", minimum=1), {"version": None} | document, "version")
    if version > current_version():
        raise too_new("the file", version, current_version())
    for number, migration in enumerate(MIGRATIONS[version - 1 :], version):
        document = copy.deepcopy(document)
        run_step(migration.document, document, "the file", number)
    return document


def _fill(canvas: Canvas, given: Mapping[str, Any], graph: Graph) -> None:
    most = MOST_NODES_IN_TREE
    canvas.nodes = _each(
        given, "nodes", lambda name, node: _node(node, f"node '{name}'", canvas, graph), most
    )
    canvas.parameters = _each(given, "parameters", _parameter)
    canvas.frames = _each(given, "frames", lambda name, frame: _placement(frame, f"frame '{name}'"))
    _check_references(canvas, graph)


def _each(
    given: Mapping[str, Any], key: str, read: Callable[[str, Any], T], most: int = MOST_ITEMS, where: str = ""
) -> dict[str, T]:
    """Read each entry of a section, which may be left out."""
    found = {}
    with at(key):
        if isinstance(section := given.get(key, {}), dict):
            check_count(section, key, most)
        for name, value in _mapping(section, f"{where}'{key}'").items():
            with at(name):
                found[name] = read(name, value)
    return found


def _named(name: str, what: str) -> str:
    if not name.strip():
        raise AnimGraphError(f"{what} needs a name")
    return name


def _short(name: str, what: str) -> str:
    """The editor would cut a longer name, which would break all references to it."""
    if len(_named(name, what).encode()) > LONGEST_NAME:
        raise AnimGraphError(f"{what} has a name of over {LONGEST_NAME} bytes, {shown(name)}")
    return name


def _set(name: str, table: object) -> dict[str, str]:
    where = f"set '{_short(name, 'a set')}'"
    if name == DEFAULT_CHOICE:
        raise AnimGraphError(f"{where} needs another name, as that one stands for a rig's default set")
    given = _mapping(table, where)
    actions = {_short(slot, f"a slot of {where}"): _value(Text(""), given, slot, where) for slot in given}
    return {slot: action for slot, action in actions.items() if action}


def _group(name: str, value: object) -> Group:
    """A group with only its ports, which the nodes of other groups need."""
    where = f"group '{_named(name, 'a group')}'"
    given = _mapping(value, where, ("inputs", "outputs", *_CANVAS))

    def ports(side: str) -> dict[str, Port]:
        def read(port: str, value: object) -> Port:
            return _port(value, f"{where}: {side} '{_short(port, f'an {side} of a group')}'")

        return _each(given, f"{side}s", read, where=f"{where}: ")

    return Group(inputs=ports("input"), outputs=ports("output"))


def _port(value: object, where: str) -> Port:
    kind = _type(_mapping(value, where), PORT_TYPES, where)
    given = _mapping(value, where, ("type",) if kind in (*LINKED_ONLY, "mask") else ("type", "default"))
    field = PORT_TYPES[kind]
    default = _value(field, given, "default", where)
    return Port(kind, None if default == field.default else default)


def _mapping(value: object, where: str, keys: Iterable[str] | None = None) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise AnimGraphError(f"{where} must be an object in braces, not {shown(value)}")
    for key in value:
        with at(key):
            _parse(Text(""), key, f"a name in {where}")
            if keys is not None and key not in keys:
                raise AnimGraphError(f"{where} has no setting '{key}'{suggestion(key, keys)}")
    return value


def _list(value: object, where: str) -> list[Any]:
    if not isinstance(value, list):
        raise AnimGraphError(f"{where} must be a list in brackets, not {shown(value)}")
    check_count(value, f"entries in {where}")
    return value


def _parse(field: Field[Any], value: object, where: str) -> Any:
    try:
        return field.parse(value)
    except AnimGraphError as error:
        raise AnimGraphError(f"{where} {error}") from None


def _value(field: Field[Any], given: Mapping[str, Any], key: str, where: str = "") -> Any:
    """Parse the value of a key. A key that is left out has the field's default."""
    with at(key):
        return _parse(field, given.get(key, field.default), f"{where}: '{key}'" if where else f"'{key}'")


def _type(given: Mapping[str, Any], known: Iterable[str], where: str) -> str:
    if "type" not in given:
        miswritten = next((f", but '{key}'" for key in given if key.strip().casefold() == "type"), "")
        raise AnimGraphError(f"{where} has no 'type'{miswritten}")
    return str(_value(Choice("", options=dict.fromkeys(known, "")), given, "type", where))


def _parameter(name: str, value: object) -> Parameter:
    check_name(name)
    where = f"parameter '{name}'"
    kind = _type(_mapping(value, where), PARAMETER_TYPES, where)
    limit = Parameter(kind).field if kind in ("number", "integer") else None
    extra = ("minimum", "maximum") if limit else ("choices",) if kind == "choice" else ()
    eased = ("response",) if kind in EASED else ()
    given = _mapping(value, where, ("type", "default", "description", "keys", *eased, *extra))
    low, high = (
        _value(limit, given, key, where) if limit and key in given else None for key in ("minimum", "maximum")
    )
    if low is not None and high is not None and low > high:
        raise AnimGraphError(f"{where}: 'minimum' is above 'maximum'")
    with at("choices"):
        listed = _list(given.get("choices", []), f"{where}: 'choices'")
        choices = tuple(_parse(Text(""), choice, f"{where}: a choice") for choice in listed)
        if kind == "choice" and (not choices or not all(choices) or len(set(choices)) < len(choices)):
            raise AnimGraphError(f"{where}: 'choices' must list at least one name, and each name once")
        for choice in choices:
            _short(choice, f"{where}: a choice")
    with at("keys"):
        keys = _keys(given.get("keys", {}), Parameter(kind, choices=choices).field, f"{where}: 'keys'")
    description = _value(Text(""), given, "description", where)
    response = _value(Number("", Parameter.response, minimum=0), given, "response", where)
    parameter = Parameter(kind, None, choices, low, high, description, keys, response)
    return replace(parameter, default=_value(parameter.field, given, "default", where))


def _keys(value: object, field: Field[Any], where: str) -> tuple[tuple[str, Any], ...]:
    keys: dict[str, Any] = {}
    check_count(given := _mapping(value, where), f"entries in {where}")
    for name in given:
        key = _named(name, f"{where}: a key").strip().upper().replace(" ", "_")
        if key in keys:
            raise AnimGraphError(f"{where}: '{key}' is given twice")
        keys[key] = _value(field, given, name, where)
    return tuple(keys.items())


def _node(value: object, where: str, canvas: Canvas, graph: Graph) -> NodeDescription:
    given = dict(_mapping(value, where))
    # Another add-on's types have a dot in their names, and are kept even if it is not installed.
    is_foreign = isinstance(given.get("type"), str) and "." in given["type"]
    kind = _parse(Text(""), given["type"], where) if is_foreign else _type(given, NODE_TYPES, where)
    muted, placement = _value(Boolean(""), given, "mute", where), None
    if "editor" in given:
        with at("editor"):
            placement = _placement(given["editor"], f"{where}: 'editor'")
    given = {key: part for key, part in given.items() if key not in ("type", "mute", "editor")}
    if kind not in NODE_TYPES:
        unchecked = {key: _unchecked(part, where) for key, part in given.items()}
        return NodeDescription(kind, unchecked, muted, placement)
    ports: Mapping[str, Port] = {}
    if kind == GroupNode.type and (name := _value(Text(""), given, "group", where)):
        given["group"] = name = spelled(name, graph.groups)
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
        with at(key):
            settings[key] = _setting(fields[key], value, f"{where}: '{key}'", ports or {})
    return settings


def _setting(field: Field[Any], value: object, where: str, ports: Mapping[str, Port]) -> Any:
    if isinstance(field, Entries):
        entries = []
        for index, entry in enumerate(_list(value, where)):
            with at(index):
                entries.append(_settings(field.entry.fields, entry, f"{where} entry {index + 1}"))
        return entries
    if isinstance(field, Ports):
        value = {spelled(name, ports): part for name, part in _mapping(value, where).items()}
        return _settings({name: port.field for name, port in ports.items()}, value, where)
    if isinstance(value, dict) and "link" in value and not _is_bone_called_link(field, value):
        return _link(field, value, where)
    return _parse(field, value, where)


def _unchecked(value: Any, where: str, depth: int = 0) -> Any:
    """A setting of a node whose declaration is not at hand."""
    if depth > MOST_NESTING:
        raise AnimGraphError(f"{where} has a setting that is nested over {MOST_NESTING} deep")
    if isinstance(value, list):
        return [_unchecked(part, where, depth + 1) for part in value]
    if not isinstance(value, dict):
        return _parse(Text(""), value, where) if isinstance(value, str) else value
    parts = {key: _unchecked(part, where, depth + 1) for key, part in _mapping(value, where).items()}
    if not isinstance(parts.get("link"), str):
        return parts
    parts.pop("value", None)
    return replace(_link(Text("", pin=True), parts, where), value=value.get("value"))


def _is_bone_called_link(field: Field[Any], value: Mapping[str, Any]) -> bool:
    return isinstance(field, BoneWeights) and not isinstance(value["link"], str)


def _link(field: Field[Any], value: object, where: str) -> Link:
    if not field.pin:
        raise AnimGraphError(f"{where} cannot be linked")
    given = _mapping(value, where, ("link", "output", "mute", "value"))
    node, is_muted = _value(Text(""), given, "link", where), _value(Boolean(""), given, "mute", where)
    own = _value(field, given, "value", where) if "value" in given else None
    return Link(node, is_muted, own, _value(Text(""), given, "output", where))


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
    positions = _list(given.pop("diagram", []), f"{where}: 'diagram'")
    diagram = tuple(
        None if position is None else _pair(position, f"{where}: a position in 'diagram'")
        for position in positions
    )
    return Placement(location, diagram=diagram, **_settings(fields, given, where))


def _pair(value: object, where: str) -> tuple[float, float]:
    if len(parts := _list(value, where)) != 2:
        raise AnimGraphError(f"{where} must be a list of two numbers")
    return _parse(Number(""), parts[0], where), _parse(Number(""), parts[1], where)


def _check_references(canvas: Canvas, graph: Graph) -> None:
    def framed(placement: Placement) -> Placement:
        return replace(placement, frame=spelled(placement.frame, canvas.frames))

    canvas.frames = {name: framed(placement) for name, placement in canvas.frames.items()}
    for name, node in canvas.nodes.items():
        node.placement = node.placement and framed(node.placement)
        with at("nodes", name):
            if name in canvas.frames:
                raise AnimGraphError(f"'{name}' names both a node and a frame")
            _check_frame(name, node.placement or Placement(), canvas)
            for key, setting in node.settings.items():
                with at(key):
                    node.settings[key] = with_links(setting, partial(_checked_link, name, canvas, graph))
    with at("frames"):
        parents = {name: [frame.frame] * bool(frame.frame) for name, frame in canvas.frames.items()}
        check_nesting(parents, "frames")
    for name, placement in canvas.frames.items():
        with at("frames", name):
            _check_frame(name, placement, canvas)


def _check_frame(name: str, placement: Placement, canvas: Canvas) -> None:
    around: set[str] = set()
    while frame := placement.frame:
        if frame not in canvas.frames:
            raise AnimGraphError(f"'{name}' is in frame '{frame}', which does not exist")
        if frame in around:
            raise AnimGraphError(f"frame '{frame}' is inside itself")
        around.add(frame)
        placement = canvas.frames[frame]


def _checked_link(user: str, canvas: Canvas, graph: Graph, link: Link) -> Link:
    link = replace(link, node=spelled(link.node, canvas.nodes))
    where = f"node '{user}' is linked to '{link.node}'"
    if (source := canvas.nodes.get(link.node)) is None:
        raise AnimGraphError(f"{where}, which does not exist{suggestion(link.node, canvas.nodes)}")
    if not (outputs := _outputs(source, canvas, graph)):
        raise AnimGraphError(f"{where}, which has no output")
    link = replace(link, output=spelled(link.output, outputs))
    if link.output and link.output not in outputs:
        hint = suggestion(link.output, filter(None, outputs))
        raise AnimGraphError(f"{where}, which has no output '{link.output}'{hint}")
    return link


def _outputs(node: NodeDescription, canvas: Canvas, graph: Graph) -> list[str]:
    if node.type == GroupNode.type:
        return list(graph.groups.get(node.settings.get("group", ""), Group()).outputs)
    if node.type == GroupInput.type:
        return list(canvas.inputs) if isinstance(canvas, Group) else []
    if node.type not in NODE_TYPES:
        return [""]
    return [""] if NODE_TYPES[node.type].output_kind(node.settings, canvas.parameters) else []
