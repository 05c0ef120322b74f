"""A graph as plain data: what the editor shows and the graph file holds. It may be broken."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from .parameters import Parameter


@dataclass(frozen=True)
class Link:
    """Stands in a node's settings in place of a constant."""

    node: str
    muted: bool = False
    #: The pin's own value, which counts while the link or its source is muted. None for the default.
    value: Any = None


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


@dataclass
class NodeDescription:
    type: str
    #: Constants, links, and lists of such mappings. What is left out has its default.
    settings: dict[str, Any] = field(default_factory=dict)
    muted: bool = False
    placement: Placement | None = field(default=None, compare=False)

    def links(self) -> Iterator[Link]:
        """In the order of the pins."""
        return _links(self.settings)


@dataclass
class Graph:
    """Two graphs are equal if they behave alike, however they are laid out."""

    nodes: dict[str, NodeDescription] = field(default_factory=dict)
    parameters: dict[str, Parameter] = field(default_factory=dict)
    frames: dict[str, Placement] = field(default_factory=dict, compare=False)


def _links(settings: Mapping[str, Any]) -> Iterator[Link]:
    for value in settings.values():
        if isinstance(value, Link):
            yield value
        elif isinstance(value, list):
            for entry in value:
                yield from _links(entry)
