"""What a step hands down the graph."""

import math
import operator
from collections.abc import Callable
from typing import Any, NamedTuple

from ..maths.root_delta import RootDelta

#: Events are timed to this many decimals of a frame.
_DECIMALS = 4
#: Seconds too few to be more than a rounding error.
_RESIDUE = 1e-9
_new = object.__new__


class Reflection(NamedTuple):
    """What a mirror does to all that comes from beneath it."""

    #: Multiply the parts of a RootDelta.
    signs: tuple[float, ...]
    rename: Callable[[str], str]

    def of(self, delta: RootDelta) -> RootDelta:
        return RootDelta(*map(operator.mul, delta, self.signs))


class Span(NamedTuple):
    """The part of the timeline that a tick stands for, in scene frames."""

    begin: float
    end: float
    #: Whether the node is left at the end. A cycle that ends there does not begin again yet.
    is_last: bool = False
    #: No event is timed before this.
    earliest: float = -math.inf
    #: The mirrors above the node, the nearest first.
    reflections: tuple[Reflection, ...] = ()
    #: Whether the node's pose is to be added to another, or taken from it.
    is_additive: bool = False

    def renamed(self, event: str) -> str:
        for reflection in self.reflections:
            event = reflection.rename(event)
        return event

    def frame(self, fraction: float) -> float:
        """The time of an event that comes this far through it."""
        frame = self.begin + (self.end - self.begin) * min(max(fraction, 0.0), 1.0)
        return round(max(frame, self.earliest), _DECIMALS)

    def reacting(self) -> "Span":
        """For what follows on a parameter read at `end`, and so does not happen on `begin` itself."""
        return self._replace(earliest=max(self.earliest, min(self.begin + 10**-_DECIMALS, self.end)))


class Tick:
    """One node's part in a step. A switch in the middle of a step splits it into several ticks."""

    __slots__ = ("dt", "event_weight", "motion_weight", "recorder", "span", "weight")

    def __init__(
        self,
        dt: float,
        span: Span,
        weight: float = 1.0,
        event_weight: float = 1.0,
        motion_weight: float = 1.0,
        recorder: "Callable[[Any, Tick], None] | None" = None,
    ) -> None:
        #: Seconds to advance, after the changes of rate above this node.
        self.dt = dt
        self.span = span
        #: The node's weight in the final pose.
        self.weight = weight
        #: The weights that its events and its root motion have on reaching the output.
        self.event_weight = event_weight
        self.motion_weight = motion_weight
        #: Set only in a step whose weights are wanted for debugging. It updates each node and notes its tick.
        self.recorder = recorder

    def update(self, source: Any) -> None:
        """Update an input with this tick. Nodes call this, so that every input is recorded and touched."""
        if self.recorder is None:
            source.update(self)
        else:
            self.recorder(source, self)
        source.query_results = None
        if not source.is_touched:
            source.mark_touched()

    def weighted(self, dt: float, weight: float, events: float, motion: float) -> "Tick":
        """The tick for an input that has these parts of the node's pose, events and root motion."""
        events, motion = self.event_weight * events, self.motion_weight * motion
        return Tick(dt, self.span, self.weight * weight, events, motion, self.recorder)

    def update_weighted(self, source: Any, dt: float, weight: float, events: float, motion: float) -> None:
        """`weighted` and then `update`, in a third less time. Blends spend much of theirs here."""
        tick = _new(Tick)
        tick.dt, tick.span, tick.weight = dt, self.span, self.weight * weight
        tick.event_weight, tick.motion_weight = self.event_weight * events, self.motion_weight * motion
        tick.recorder = recorder = self.recorder
        if recorder is None:
            source.update(tick)
        else:
            recorder(source, tick)
        source.query_results = None
        if not source.is_touched:
            source.mark_touched()

    def during(self, dt: float, span: Span) -> "Tick":
        return Tick(dt, span, self.weight, self.event_weight, self.motion_weight, self.recorder)

    def split(self, seconds: float) -> tuple["Tick", "Tick"]:
        """The first `seconds`, whichever way time runs, at whose end the node is left, and the rest."""
        span = self.span
        if seconds:
            seconds = self.dt if seconds > abs(self.dt) - _RESIDUE else math.copysign(seconds, self.dt)
        middle = span.begin + (span.end - span.begin) * (seconds / self.dt if seconds else 0.0)
        head = span._replace(end=middle, is_last=True)
        return self.during(seconds, head), self.during(self.dt - seconds, span._replace(begin=middle))

    def fast_forwarding(self, seconds: float) -> "Tick":
        """For playing a node forwards unseen and unheard, in no time at all."""
        return Tick(seconds, self.span._replace(end=self.span.begin, is_last=True), 0.0, 0.0, 0.0)

    @property
    def is_fast_forwarding(self) -> bool:
        return not self.weight and self.span.begin == self.span.end and bool(self.dt)

    def reacting(self) -> "Tick":
        return self.during(self.dt, self.span.reacting())

    def but(self, **flags: Any) -> "Tick":
        """The same, with other flags on its span."""
        return self.during(self.dt, self.span._replace(**flags))
