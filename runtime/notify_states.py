"""Notify states: events that last. Whatever happens, each that has begun also ends."""

from collections.abc import Collection
from dataclasses import dataclass

from .context import Event
from .node import Node
from .reel import BEGIN, END
from .tick import Tick


@dataclass
class State:
    #: The names as they were sent, with the weight last heard.
    begun: tuple[tuple[str, float], ...] = ()


class NotifyStates:
    def __init__(self, node: Node) -> None:
        self.state, self._node, self._was_played = State(), node, False
        node.context.closers.append(self._close)

    def follow(self, names: Collection[str], frame: float, tick: Tick) -> None:
        """These are the states that hold from this time on."""
        wanted, begun = (
            dict.fromkeys(map(tick.span.renamed, names), tick.event_weight),
            dict(self.state.begun),
        )
        for name, weight in begun.items():
            if name not in wanted:
                self._send(name + END, weight, frame)
        for name, weight in wanted.items():
            if name not in begun:
                self._send(name + BEGIN, weight, frame)
        self.state.begun, self._was_played = tuple(wanted.items()), True

    def _close(self) -> None:
        for name, weight in self.state.begun:
            self._send(f"{name}:tick" if self._was_played else name + END, weight, self._node.context.frame)
        self.state.begun, self._was_played = self.state.begun if self._was_played else (), False

    def _send(self, name: str, weight: float, frame: float) -> None:
        self._node.context.events.append(Event(name, weight, self._node.node_name, frame))
