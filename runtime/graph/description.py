"""A graph as plain data: what the editor shows and the graph file holds. It may be broken."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from ..fields import (
    BoneWeights,
    Boolean,
    ChoiceInput,
    ColliderBundle,
    Field,
    Integer,
    LinkBundle,
    Number,
    PoseInput,
    Text,
    Vector,
)
from .parameters import Parameter

PORT_TYPES: dict[str, Field[Any]] = {
    kind.kind: kind("", pin=True)
    for kind in (
        PoseInput,
        Number,
        Integer,
        Boolean,
        Vector,
        Text,
        BoneWeights,
        ChoiceInput,
        ColliderBundle,
        LinkBundle,
    )
}
#: The types of port that have no value of their own.
LINKED_ONLY = ("pose", "choice", "colliders", "links")


@dataclass(frozen=True)
class Link:
    """Stands in a node's settings in place of a constant."""

    node: str
    muted: bool = False
    #: The pin's own value, which counts while the link or its source is muted. None for the default.
    value: Any = None
    #: Which of the node's outputs, for a group or a group's input. The first if empty.
    output: str = ""


@dataclass(frozen=True)
class Placement:
    """How a node or a frame looks in the editor."""

    #: On the canvas, whatever frame it is in.
    location: tuple[float, float] = (0.0, 0.0)
    width: float | None = None
    #: Of an empty frame.
    height: float | None = None
    label: str = ""
    color: tuple[float, float, float] | None = None
    collapsed: bool = False
    #: The frame that holds it.
    frame: str = ""
    #: Where each state of a state machine is in its diagram, from 0 to 1 across and up, if it was placed.
    diagram: tuple[tuple[float, float] | None, ...] = ()


@dataclass
class NodeDescription:
    type: str
    #: Constants, links, and lists of such mappings. What is left out has its default.
    settings: dict[str, Any] = field(default_factory=dict)
    muted: bool = False
    placement: Placement | None = field(default=None, compare=False)

    def links(self) -> Iterator[Link]:
        """In the order of the pins."""
        return links_in(self.settings)


@dataclass(frozen=True)
class Port:
    """An input or an output of a group."""

    #: One of `PORT_TYPES`.
    type: str = "pose"
    #: Of a value, while nothing is linked to it. None for zero, false or no text.
    default: Any = None

    @property
    def field(self) -> Field[Any]:
        field = PORT_TYPES[self.type]
        return field if self.default is None else replace(field, default=self.default)


@dataclass
class Canvas:
    """What a graph and a group have in common. Two are equal if they behave alike, however laid out."""

    nodes: dict[str, NodeDescription] = field(default_factory=dict)
    parameters: dict[str, Parameter] = field(default_factory=dict)
    frames: dict[str, Placement] = field(default_factory=dict, compare=False)


@dataclass
class Group(Canvas):
    inputs: dict[str, Port] = field(default_factory=dict)
    outputs: dict[str, Port] = field(default_factory=dict)


@dataclass
class Graph(Canvas):
    #: By name, the action that each set gives for the slots that it fills.
    sets: dict[str, dict[str, str]] = field(default_factory=dict)
    #: All that it uses, however deeply nested.
    groups: dict[str, Group] = field(default_factory=dict)


def with_links(value: Any, change: Callable[[Link], Any]) -> Any:
    """A copy of settings in which each link is replaced."""
    if isinstance(value, Link):
        return change(value)
    if isinstance(value, dict):
        return {key: with_links(part, change) for key, part in value.items()}
    return [with_links(part, change) for part in value] if isinstance(value, list) else value


def links_in(value: Any) -> Iterator[Link]:
    if isinstance(value, Link):
        yield value
    elif isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from links_in(part)
