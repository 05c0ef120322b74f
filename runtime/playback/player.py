"""A graph on a timeline: the same pose at a frame, in whatever order frames are asked for."""

import math
from collections.abc import Callable, Iterator

from ..animation.clip import Clip
from ..animation.plan import Plan, evaluate
from ..compiler.definition import Definition
from ..errors import Problem
from ..graph.context import Event, Rig
from ..graph.parameters import Values
from ..rig.pose import Layout, Pose
from .checkpoints import FIRST_INTERVAL
from .debug_info import DebugInfo, WeightRecorder, debug_info_of
from .instance import Instance
from .seeker import Seeker

#: A time this close to a whole frame is that frame. Blender keeps sub-frames in 32 bits.
_WHOLE = 1e-6


def first_affected(changed: float, start: int) -> float:
    """The first frame whose pose may differ, if a player's inputs have changed from a frame on.

    A step may look one frame ahead, and all frames before the start have the pose of that.
    """
    return changed - 1 if changed - 1 > start else -math.inf


class Player(Seeker):
    """Gives a graph's pose, events and weights on any frame."""

    def __init__(
        self,
        definition: Definition,
        layout: Layout,
        clip: Callable[[str], Clip],
        inputs: Callable[[int], Values] | None = None,
        start: int = 1,
        frame_rate: float = 24.0,
        rig: Rig | None = None,
    ) -> None:
        """`inputs` gives the parameters on any whole frame. Without it, they keep their defaults."""
        defaults = tuple(parameter.initial for parameter in definition.parameters.values())
        instance = Instance(definition, layout, clip, rig)
        super().__init__(instance, inputs or (lambda frame: defaults), start, 1 / frame_rate)
        self._types = [parameter.type for parameter in definition.parameters.values()]
        #: Those of the frame that was last planned.
        self.step_problems: list[Problem] = []

    @property
    def problems(self) -> tuple[Problem, ...]:
        """What is wrong with the graph, and with the frame last planned."""
        self.instance.run_pending()
        return tuple(dict.fromkeys((*self.instance.problems, *self.step_problems)))

    def pose(self, frame: float) -> Pose:
        return evaluate(self.plan(frame))

    def plan(self, frame: float, values: Values | None = None) -> Plan:
        """What makes the pose at a frame or sub-frame. `values` are tried in place of the inputs there."""
        if frame < self.start:
            frame = self.start
        end = math.ceil(frame - _WHOLE)
        fraction = 1.0 if end - frame < _WHOLE else 1 - (end - frame)
        instance = self.instance
        if fraction == 1.0 and values is None:
            self._seek(end)
            self.step_problems = instance.context.problems
            return instance.plan()

        # Take a part of the step and throw it away. Clocks run at the rates of the whole step, so
        # that they move evenly from frame to frame. Weights follow the values in between.
        self._reach(end - 1)
        committed = instance.snapshot()
        try:
            final = values or self.inputs(end)
            reached = tuple(self._between(committed.values, final, fraction)) if values is None else None
            instance.step(end, final, self._dt * fraction if end > self.start else 0.0, 1 - fraction, reached)
            self.step_problems = instance.context.problems
            return instance.plan()
        finally:
            instance.restore(committed)

    def plan_ahead(self, first: int, last: int) -> list[tuple[Plan, list[Problem]]]:
        """Those of some whole frames, each with its step's problems. A seek back to any of them is short."""
        instance, found = self.instance, []
        self._reach(first - 1)
        if self.checkpoints.interval > FIRST_INTERVAL:
            self._bookmarks = [*self._bookmarks[-1:], self._saved()]
        for frame in range(first, last + 1):
            self._step_to(frame)
            found.append((instance.plan(), instance.context.problems))
        return found

    def events(self, first: int, last: int) -> list[Event]:
        """The events of frames `first` to `last`, in order. One between two frames is the later one's."""
        # A marker at the very start of a clip is sent by the step that leaves it.
        return [event for event in self.sent(first, last + 1) if first - 1 < event.frame <= last]

    def sent(self, first: int, last: int) -> list[Event]:
        """The events that the steps to these frames send, in order."""
        events, first = [], max(first, self.start)
        if self.history.until < first - 1 <= last - 1:
            # The first step from a checkpoint that is older than a rename sends wrong events.
            self._seek(first - 1)
        for frame in range(first, last + 1):
            self._seek(frame)
            events += self.instance.context.events
        return sorted(events, key=lambda event: event.frame)

    def debug_info(self, frame: int, values: Values | None = None) -> DebugInfo:
        """What the graph does on a frame. `values` are tried in place of the inputs there."""
        frame, instance = max(frame, self.start), self.instance
        self._reach(frame - 1)
        committed, recorder = None if values is None else instance.snapshot(), WeightRecorder(frame)
        try:
            if values is None:
                self._seek(frame, recorder)
            else:
                instance.step(frame, values, self._dt if frame > self.start else 0.0, recorder=recorder)
            return debug_info_of(instance, recorder)
        finally:
            if committed:
                instance.restore(committed)

    def dump(self, frame: int) -> str:
        """The nodes that play on a frame, each beneath its user, with its weight and its debug line."""
        # A skeletal control whose alpha is a curve knows it only once it has been evaluated.
        self.pose(frame)
        return self.debug_info(frame).text()

    def _between(self, before: Values, after: Values, fraction: float) -> Iterator[object]:
        for kind, a, b in zip(self._types, before, after, strict=True):
            if kind == "number":
                yield a + (b - a) * fraction
            elif kind == "vector":
                yield tuple(x + (y - x) * fraction for x, y in zip(a, b, strict=True))
            else:
                yield b
