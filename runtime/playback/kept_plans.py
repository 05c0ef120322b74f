"""What some stages have given on each frame, so that the later ones can be replayed without them."""

from typing import Any

from ..animation.plan import ConstantPose, Plan, evaluate
from ..maths.root_delta import RootDelta
from ..rig.pose import Layout, Pose
from .checkpoints import size_of
from .stages import Stages

#: By this many frames later a simulation's step has run, so that its pose can be kept in place of it.
_LAG = 64
#: Of so many frames that are kept, one is measured.
_SAMPLED = 64


class _Track:
    """One stage's plans, taken apart into plain numbers, which the garbage collector need not visit."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        #: For each frame, its steps' operations and inputs. Frames that are alike share them.
        self._shapes: list[Any] = []
        #: For each frame, the root motion and the steps' arguments. Without a shape, a pose's array instead.
        self._values: list[Any] = []
        #: The most bytes that a frame was seen to take.
        self.frame_size = 0

    def __len__(self) -> int:
        return len(self._shapes)

    def __getitem__(self, index: int) -> Plan:
        plan, shape, (root_delta, values) = Plan(self._layout), self._shapes[index], self._values[index]
        plan.root_delta = RootDelta(*root_delta)
        if shape is None:
            plan.add(ConstantPose(Pose(values, self._layout)))
        else:
            plan.steps += ((op, given, inputs) for (op, inputs), given in zip(shape, values, strict=True))
        return plan

    def append(self, plan: Plan, simulates: bool) -> None:
        shape = tuple([(operation, inputs) for operation, _, inputs in plan.steps])
        self._shapes.append(self._shapes[-1] if self._shapes[-1:] == [shape] else shape)
        self._values.append((tuple(plan.root_delta), tuple([step[1] for step in plan.steps])))
        if (settled := len(self) - 1 - _LAG * simulates) < 0:
            return
        if simulates and self._shapes[settled]:
            # This lets go of the simulation's state.
            self._values[settled] = self._values[settled][0], evaluate(self[settled]).data
            self._shapes[settled] = None
        if not settled % _SAMPLED:
            self.frame_size = max(size_of((self._shapes[settled], self._values[settled])), self.frame_size)

    def cut(self, count: int) -> None:
        del self._shapes[count:], self._values[count:]


class KeptPlans:
    """Those of the graph's body and of each simulation, while a later stage simulates and there is room."""

    def __init__(self, start: int) -> None:
        self._start = start
        self._tracks: dict[int, _Track] = {}

    @property
    def size(self) -> int:
        """In bytes."""
        return sum(len(track) * track.frame_size for track in self._tracks.values())

    def add(self, stages: Stages, first: int, frame: int, room: int) -> None:
        """Take in a step of the stages from `first` on."""
        for stage in (stage for stage in (0, *stages.simulations[:-1]) if stage >= first):
            if len(self._tracks.get(stage, ())) == frame - self._start and self.size < room:
                plan = stages.plan_of(stage)
                if frame == self._start:
                    self._tracks[stage] = _Track(plan.layout)
                self._tracks[stage].append(plan, simulates=stage > 0)

    def fit(self, room: int) -> int:
        """Drop the latest ones, to fit so many bytes. Gives its size."""
        if (size := self.size) > room:
            for track in self._tracks.values():
                track.cut(len(track) * room // size)
        return self.size

    def source(self, stage: int, frame: int) -> int | None:
        """The last stage before this one whose plans are kept up to a frame."""
        found = (at for at, track in self._tracks.items() if at < stage and len(track) > frame - self._start)
        return max(found, default=None)

    def plan(self, stage: int, frame: int) -> Plan:
        return self._tracks[stage][frame - self._start]

    def discard(self, frame: float, stage: int) -> None:
        """Drop what this stage and the later ones have given from a frame on."""
        for at, track in self._tracks.items():
            if at >= stage and frame - self._start < len(track):
                track.cut(int(max(frame - self._start, 0)))
