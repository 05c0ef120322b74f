"""Adding up root motion, step by step."""

import operator
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from .tick import Span, Tick
from .travel import STILL, Travel


@dataclass
class State:
    #: Since the start frame.
    total: Travel = STILL
    #: Per frame, on the last step that took any time.
    pace: Travel = STILL


class Odometer:
    def __init__(self) -> None:
        self.state = State()
        #: Whether any node has root motion. If none has, nobody need work out its weights.
        self.is_used = False
        self._strides: list[tuple[Travel, Span]] = []
        #: For the present step. Each is given the total at its end, and gives the one that it wants.
        self.steering: list[Callable[[Travel], Travel]] = []

    def add(self, stride: Travel, tick: Tick) -> None:
        """Count what a node has travelled during its tick."""
        for reflection in tick.span.reflections:
            stride = Travel(*map(operator.mul, stride, reflection.signs))
        self._strides.append((stride.scaled(tick.motion_weight), tick.span))

    @contextmanager
    def apart(self) -> Iterator[list[tuple[Travel, Span]]]:
        """Gives the strides that are added meanwhile, to be changed before they count."""
        earlier, self._strides = self._strides, []
        try:
            yield self._strides
        finally:
            self._strides = earlier + self._strides

    def coast(self, pace: Travel, share: float, tick: Tick) -> None:
        """Go on at an earlier pace, for a pose that no longer plays."""
        if self.is_used and tick.dt:
            # The pace is the whole rig's, which has been through any mirror already.
            self.add(pace.scaled(share * (tick.span.end - tick.span.begin)), tick.but(reflections=()))

    def close(self, step: Span) -> None:
        """Strides at the same time are blended. One that begins later sets out as the earlier ones turned."""
        stride, strides, self._strides = STILL, self._strides, []
        for part, span in strides:
            if span.begin > step.begin:
                turned = sum(other.yaw * _share_before(span.begin, during) for other, during in strides)
                part = Travel(yaw=turned).then(part)._replace(yaw=part.yaw)
            stride = stride.plus(part)
        total = self.state.total.then(stride)
        while self.steering:
            total = self.steering.pop()(total)
        self.state.total = total
        if step.end > step.begin:
            self.state.pace = stride.scaled(1 / (step.end - step.begin))

    def forget_step(self) -> None:
        self._strides, self.steering = [], []


def _share_before(frame: float, span: Span) -> float:
    if frame <= span.begin:
        return 0.0
    return 1.0 if frame >= span.end else (frame - span.begin) / (span.end - span.begin)
