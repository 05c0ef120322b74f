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
from .checkpoints import DEFAULT_BUDGET, Checkpoints
from .debug_info import DebugInfo, WeightRecorder, debug_info_of
from .history import History
from .instance import Instance

#: A time this close to a whole frame is that frame. Blender keeps sub-frames in 32 bits.
_WHOLE = 1e-6
#: A replay of more steps than this reports its progress, at this interval.
_LONG_REPLAY = 4096


class Player:
    """The state at a frame is that of fixed steps from `start`, which is itself a step of no time."""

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
        self.inputs = inputs or (lambda frame: defaults)
        self.start = start
        self.instance = Instance(definition, layout, clip, rig)
        #: The bytes that its checkpoints and its history may take together.
        self.budget = DEFAULT_BUDGET
        self.checkpoints = Checkpoints()
        self.history = History(start)
        #: Told the fraction done during a long replay, and 1 at its end.
        self.progress: Callable[[float], None] | None = None
        self._dt = 1 / frame_rate
        self._types = [parameter.type for parameter in definition.parameters.values()]
        self.instance.context.frame, self.instance.context.problems = start - 1, []
        self._unstarted = self.instance.snapshot()
        self._step_problems: list[Problem] = []

    @property
    def problems(self) -> tuple[Problem, ...]:
        """What is wrong with the graph, and with the frame last planned."""
        self.instance.run_pending()
        return tuple(dict.fromkeys((*self.instance.problems, *self._step_problems)))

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
            self._step_problems = instance.context.problems
            return instance.plan()

        # Take a part of the step and throw it away. Clocks run at the rates of the whole step, so
        # that they move evenly from frame to frame. Weights follow the values in between.
        self._seek(end - 1)
        committed = instance.snapshot()
        try:
            final = values or self.inputs(end)
            reached = tuple(self._between(committed.values, final, fraction)) if values is None else None
            instance.step(end, final, self._dt * fraction if end > self.start else 0.0, 1 - fraction, reached)
            self._step_problems = instance.context.problems
            return instance.plan()
        finally:
            instance.restore(committed)

    def events(self, first: int, last: int) -> list[Event]:
        """The events of frames `first` to `last`, in order. One between two frames is the later one's."""
        # A marker at the very start of a clip is sent by the step that leaves it.
        return [event for event in self.sent(first, last + 1) if first - 1 < event.frame <= last]

    def sent(self, first: int, last: int) -> list[Event]:
        """The events that the steps to these frames send, in order."""
        events = []
        for frame in range(max(first, self.start), last + 1):
            self._seek(frame)
            events += self.instance.context.events
        return sorted(events, key=lambda event: event.frame)

    def debug_info(self, frame: int, values: Values | None = None) -> DebugInfo:
        """What the graph does on a frame. `values` are tried in place of the inputs there."""
        frame, instance = max(frame, self.start), self.instance
        self._seek(frame - 1)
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

    def work_ahead(self, frame: int) -> None:
        """Fill the history and the checkpoints up to a frame, and stay on the present one."""
        if frame > self.history.until:
            present = self.instance.snapshot()
            self._seek(frame)
            self.instance.run_pending()
            self.instance.restore(present)

    def discard(self, frame: float = -math.inf) -> None:
        """Forget what was evaluated from `frame` on, as the inputs have changed there."""
        frame -= frame - 1 in self.instance.context.foreseeing
        self.checkpoints.discard(frame)
        self.history.discard(frame)
        if self.instance.context.frame >= frame:
            self.instance.restore(self._unstarted)

    def _seek(self, frame: int, recorder: WeightRecorder | None = None) -> None:
        instance, context = self.instance, self.instance.context
        if not 0 <= frame - context.frame <= 1:
            nearest = self.checkpoints.latest(frame) or self._unstarted
            if not nearest.frame <= context.frame <= frame:
                instance.restore(nearest)
        first = context.frame + 1
        progress = self.progress if frame - first > _LONG_REPLAY else None
        try:
            for step in range(first, frame + 1):
                dt = self._dt if step > self.start else 0.0
                instance.step(step, self.inputs(step), dt, recorder=recorder)
                if step > self.history.until:
                    self.history.add(context)
                if self.checkpoints.is_due(step):
                    snapshot = instance.snapshot()
                    self.checkpoints.add(snapshot, self.budget - self.history.fit(self.budget // 2))
                if progress and not step % _LONG_REPLAY:
                    progress((step - first) / (frame + 1 - first))
        except BaseException:
            # Half a step must not pass for a whole one.
            instance.restore(self._unstarted)
            raise
        finally:
            if progress:
                progress(1.0)

    def _between(self, before: Values, after: Values, fraction: float) -> Iterator[object]:
        for kind, a, b in zip(self._types, before, after, strict=True):
            if kind == "number":
                yield a + (b - a) * fraction
            elif kind == "vector":
                yield tuple(x + (y - x) * fraction for x, y in zip(a, b, strict=True))
            else:
                yield b
