"""Giving each name in a graph the Unicode form of the thing that it names, so that the two are equal."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from ..fields import BoneList, BoneName, Entries, Field, InputReference, PairedName, ParameterName, SlotName
from ..graph.context import Context
from ..graph.description import Graph
from ..names import spelled
from ..nodes import NODE_TYPES


def for_rig(field: Field[Any], value: Any, context: Context) -> Any:
    """A setting, with the bones and curves in it as a rig spells them."""
    layout = context.layout
    if isinstance(field, BoneList):
        return tuple(context.present_name(name, layout.bones) for name in value)
    if isinstance(field, BoneName | PairedName) and isinstance(value, str):
        names = layout.bones + layout.labels if isinstance(field, PairedName) else layout.bones
        return context.present_name(value, names)
    return value


def unify(graph: Graph) -> None:
    """Spell each parameter, slot and input as it is where the graph first declares it."""
    slots, parameters = dict[str, None](), dict[str, None]()
    graph.sets = {name: _declared(table, slots) for name, table in graph.sets.items()}
    for canvas in (graph, *graph.groups.values()):
        canvas.parameters = _declared(canvas.parameters, parameters)
    for node in (node for canvas in (graph, *graph.groups.values()) for node in canvas.nodes.values()):
        if node.type in NODE_TYPES:
            fields, entries = NODE_TYPES[node.type].fields, node.settings.get("inputs", ())
            inputs = [name for each in entries if isinstance(each, dict) and (name := each.get("name"))]
            known: dict[type, Collection[Any]]
            known = {ParameterName: parameters, SlotName: slots, InputReference: inputs}
            for settings, key, field in _given(fields, node.settings):
                if type(field) in known and isinstance(settings[key], str):
                    settings[key] = spelled(settings[key], known[type(field)])


def _declared(table: Mapping[str, Any], earlier: dict[str, None]) -> dict[str, Any]:
    """A table that has a name in both forms keeps both. Its names are added to the `earlier` ones."""
    forms = {name: spelled(name, earlier) for name in table}
    respelled = {name if form in table else form: table[name] for name, form in forms.items()}
    earlier |= dict.fromkeys(respelled)
    return respelled


def _given(
    fields: Mapping[str, Field[Any]], settings: dict[str, Any]
) -> Iterator[tuple[dict[str, Any], str, Field[Any]]]:
    for key, value in settings.items():
        if isinstance(field := fields.get(key), Entries):
            for entry in value:
                yield from _given(field.entry.fields, entry)
        elif field:
            yield settings, key, field
