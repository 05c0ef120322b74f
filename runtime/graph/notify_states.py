"""Notify states: events that last. Whatever happens, each that has begun also ends."""

from collections.abc import Collection
from dataclasses import dataclass

from ..animation.playable import BEGIN, END
from .context import Event
from .node import Node
from .phases import Phase
from .tick import Span, Tick


@dataclass
class State:
    #: The names as they were sent, with the weight last heard.
    begun: tuple[tuple[str, float], ...] = ()


class NotifyStates:
    def __init__(self, node: Node) -> None:
        self.state, self._node = State(), node
        #: How far into the present step the node has been played, if at all.
        self._played_until: float | None = None
        node.context.phases.join(Phase.POST_UPDATE, self._close, node=node)

    def follow(self, names: Collection[str], frame: float, tick: Tick) -> None:
        """These are the states that hold from this time on."""
        wanted = dict.fromkeys(map(tick.span.renamed, names), tick.event_weight)
        begun = dict(self.state.begun)
        for name, weight in begun.items():
            if name not in wanted:
                self._send(name + END, weight, frame)
        for name, weight in wanted.items():
            if name not in begun:
                self._send(name + BEGIN, weight, frame)
        self.state.begun, self._played_until = tuple(wanted.items()), tick.span.frame(1.0)

    def _close(self) -> None:
        """Those that have played to the end of the step tick. The others end where they were cut off."""
        context, until, self._played_until = self._node.context, self._played_until, None
        if not self.state.begun:
            return
        step = Span(context.frame - 1, context.frame - context.shortfall).reacting()
        until = step.frame(0.0) if until is None else until
        is_cut = until < step.frame(1.0)
        for name, weight in self.state.begun:
            self._send(name + END if is_cut else f"{name}:tick", weight, until)
        if is_cut:
            self.state.begun = ()

    def _send(self, name: str, weight: float, frame: float) -> None:
        self._node.context.events.append(Event(name, weight, self._node.node_name, frame))
