"""What a step hands down the graph."""

from typing import NamedTuple

#: Events are timed to this many decimals of a frame.
_DECIMALS = 4


class Span(NamedTuple):
    """The part of the timeline that a tick stands for, in scene frames."""

    begin: float
    end: float
    #: Whether the node is left at the end. A cycle that ends there does not begin again yet.
    is_last: bool = False
    #: Whether it follows on what a parameter said at `end`, so that nothing happens on `begin` itself.
    is_reaction: bool = False

    def frame(self, fraction: float) -> float:
        """The time of an event that comes this far through it."""
        frame = self.begin + (self.end - self.begin) * min(max(fraction, 0.0), 1.0)
        if self.is_reaction:
            frame = max(frame, min(self.begin + 10**-_DECIMALS, self.end))
        return round(frame, _DECIMALS)


class Tick:
    """One node's part in a step. A switch in the middle of a step splits it into several ticks."""

    __slots__ = ("dt", "event_weight", "motion_weight", "span", "weight")

    def __init__(
        self,
        dt: float,
        span: Span,
        weight: float = 1.0,
        event_weight: float = 1.0,
        motion_weight: float = 1.0,
    ) -> None:
        #: Seconds to advance, after the changes of rate above this node.
        self.dt = dt
        self.span = span
        #: The node's share of the final pose.
        self.weight = weight
        #: The weights that its events and its root motion have on reaching the output.
        self.event_weight = event_weight
        self.motion_weight = motion_weight

    def share(self, dt: float, weight: float, events: float, motion: float) -> "Tick":
        """The tick for an input that has these parts of the node's pose, events and root motion."""
        return Tick(
            dt, self.span, self.weight * weight, self.event_weight * events, self.motion_weight * motion
        )

    def during(self, dt: float, span: Span) -> "Tick":
        return Tick(dt, span, self.weight, self.event_weight, self.motion_weight)

    def split(self, seconds: float) -> tuple["Tick", "Tick"]:
        """The first `seconds`, at whose end the node is left, and the rest."""
        span = self.span
        seconds = min(seconds, self.dt) if self.dt > 0 else 0.0
        middle = span.begin + (span.end - span.begin) * (seconds / self.dt if seconds else 0.0)
        head = span._replace(end=middle, is_last=True)
        rest = span._replace(begin=middle, is_reaction=span.is_reaction and not seconds)
        return self.during(seconds, head), self.during(self.dt - seconds, rest)

    def but(self, **flags: bool) -> "Tick":
        """The same, with other flags on its span."""
        return self.during(self.dt, self.span._replace(**flags))
