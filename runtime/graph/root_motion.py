"""Adding up root motion, step by step."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from ..maths.root_delta import STILL, RootDelta
from .tick import Span, Tick

RootDeltas = list[tuple[RootDelta, Span]]


@dataclass
class State:
    #: Since the start frame.
    total: RootDelta = STILL
    #: What moving ground has added. The total is this, and then the character's own travel.
    carried: RootDelta = STILL
    #: Per frame, on the last step that took any time.
    pace: RootDelta = STILL


class RootMotionAccumulator:
    def __init__(self) -> None:
        self.state = State()
        #: Whether any node has root motion. If none has, nobody need evaluate its weights.
        self.is_used = False
        #: Where deltas are added now.
        self.deltas: RootDeltas = []
        self._held: list[tuple[RootDeltas, Callable[[RootDeltas], RootDeltas], RootDeltas]] = []

    def add(self, delta: RootDelta, tick: Tick) -> None:
        """Count what a node has travelled during its tick."""
        for reflection in tick.span.reflections:
            delta = reflection.of(delta)
        self.deltas.append((delta.scaled(tick.motion_weight), tick.span))

    @contextmanager
    def held_back(self, finish: Callable[[RootDeltas], RootDeltas]) -> Iterator[None]:
        """What is added meanwhile goes through `finish` at the end of the step, before it counts.

        A node that is advanced later, as a Cached Pose is, keeps `deltas` as it finds it, and adds to that.
        """
        outer, self.deltas = self.deltas, []
        self._held.append((self.deltas, finish, outer))
        try:
            yield
        finally:
            self.deltas = outer

    def coast(self, pace: RootDelta, fraction: float, tick: Tick) -> None:
        """Go on at an earlier pace, for a pose that no longer plays."""
        if self.is_used and tick.dt:
            # The pace is the whole rig's, which has been through any mirror already.
            self.add(pace.scaled(fraction * (tick.span.end - tick.span.begin)), tick.but(reflections=()))

    def close(self, step: Span) -> None:
        """Deltas at the same time are blended. One that begins later sets out as the earlier ones turned."""
        while self._held:
            held, finish, outer = self._held.pop()
            outer += finish(held)
        delta, deltas, self.deltas = STILL, self.deltas, []
        for part, span in deltas:
            if span.begin > step.begin:
                turned = sum(other.yaw * _fraction_before(span.begin, during) for other, during in deltas)
                part = RootDelta(yaw=turned).then(part)._replace(yaw=part.yaw)
            delta = delta.plus(part)
        self.state.total = self.state.total.then(delta)
        if step.end > step.begin:
            self.state.pace = delta.scaled(1 / (step.end - step.begin))

    def forget_step(self) -> None:
        self.deltas, self._held = [], []


def _fraction_before(frame: float, span: Span) -> float:
    if frame <= span.begin:
        return 0.0
    return 1.0 if frame >= span.end else (frame - span.begin) / (span.end - span.begin)
