"""One node of a definition."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, NamedTuple

from ..fields import (
    ActionName,
    Choice,
    Entries,
    Field,
    Formula,
    InputName,
    InputReference,
    ObjectName,
    ParameterName,
    PoseInput,
)
from ..graph.node import Node, Reads

_REFERRING = (ActionName, Entries, Formula, InputName, InputReference, ObjectName, ParameterName, PoseInput)


@dataclass(frozen=True, eq=False)
class Feed:
    """A pin that a value node drives."""

    source: "NodeDefinition"
    #: What the pin holds should that node fail.
    fallback: Any


class FlatSettings(NamedTuple):
    """A node's settings in a row, with those of a list's entries after the list."""

    #: Those that refer to something, such as an action or another node, each with its field.
    references: list[tuple[Field[Any], Any]]
    #: The others, which mean the same wherever they are equal. None stands in for a pin that is driven.
    plain: list[Any]


@dataclass(frozen=True, eq=False)
class NodeDefinition:
    name: str
    type: type[Node]
    #: For every field: a constant, a Feed, a pose's NodeDefinition or None, or a list of such mappings.
    settings: Mapping[str, Any]

    @cached_property
    def flat(self) -> FlatSettings:
        return flattened(self.type, self.settings)

    @cached_property
    def sources(self) -> "list[NodeDefinition | None]":
        """What is linked to each of its pose pins."""
        return [value for field, value in self.flat.references if isinstance(field, PoseInput)]

    @cached_property
    def feeds(self) -> "list[NodeDefinition]":
        """The value nodes that drive its pins."""
        return [value.source for _, value in self.flat.references if isinstance(value, Feed)]

    @cached_property
    def with_sources(self) -> "tuple[NodeDefinition, ...]":
        """Itself and the pose nodes behind it, the nearer ones first."""
        return self._reached("sources")

    @cached_property
    def with_feeds(self) -> "tuple[NodeDefinition, ...]":
        """Itself and the value nodes that drive it, also by way of others."""
        return self._reached("feeds")

    @cached_property
    def reads(self) -> Reads:
        """Another add-on's node may read anything."""
        if "." in self.type.type:
            return ~Reads.NOTHING
        reads = self.type.reads(self.settings)
        for field, value in self.flat.references:
            if isinstance(field, Formula) and "random" in value:
                reads |= Reads.NAME
            elif isinstance(field, Choice) and value == "world":
                reads |= Reads.ORIGIN
        return reads

    def _reached(self, way: str) -> "tuple[NodeDefinition, ...]":
        found, seen = [self], {self, None}
        for node in found:
            found += (fresh := [each for each in dict.fromkeys(getattr(node, way)) if each not in seen])
            seen.update(fresh)
        return tuple(found)


def flattened(declared: Any, settings: Mapping[str, Any]) -> FlatSettings:
    """The settings that a class declares."""
    flat = FlatSettings([], [])
    for key, field, refers in _fields(declared):
        value = settings[key]
        if refers or type(value) is Feed:
            flat.references.append((field, value))
            flat.plain.append(None)
            for entry in value if isinstance(field, Entries) else ():
                inner = flattened(field.entry, entry)  # type: ignore[attr-defined]
                flat.references.extend(inner.references)
                flat.plain.extend(inner.plain)
        else:
            flat.plain.append(value)
    return flat


@cache
def _fields(declared: Any) -> list[tuple[str, Field[Any], bool]]:
    """Each with whether it refers to something. A choice of space may refer to the world."""
    return [
        (key, field, isinstance(field, _REFERRING) or "world" in getattr(field, "options", ()))
        for key, field in declared.fields.items()
    ]
