"""A graph in stages, so that an edit to a late one need not replay the earlier ones.

Stage 0 is the body of the graph. Each skeletal control in the row that leads to the Output is a further
stage: it only changes the pose, so no earlier stage depends on it. The value nodes count as the last stage.
One that reads the body belongs to the body, and so does all that it drives.
"""

from collections.abc import Hashable, Iterator
from functools import cached_property
from typing import Any

from ..animation.plan import ConstantPose, Plan, evaluate
from ..compiler.comparison import parameters_read
from ..graph.node import EmptyPose, Node, Reads, ValueNode
from ..graph.parameters import Values
from ..graph.sets import SET_PARAMETER
from ..nodes.control.skeletal_control import SkeletalControl
from ..nodes.control.stateful_control import StatefulControl
from ..nodes.input.rig_pose import RigPose
from .checkpoints import size_of
from .instance import Instance

#: By this many frames later a simulation's step has run, so that its pose can be kept in place of it.
_LAG = 64
#: Of so many frames that are kept, one is measured.
_SAMPLED = 64


class Stages:
    def __init__(self, instance: Instance) -> None:
        self._instance = instance
        #: The node of each stage, but for the value nodes.
        self.nodes: list[Any] = [instance.root.sources[0]]
        is_shared = Reads.OTHER_NODES in instance.definition.reads
        while isinstance(node := self.nodes[0], SkeletalControl) and node.only_poses:
            if is_shared or self._reads_body(node):
                break
            self.nodes.insert(0, node.sources[0])
        self.count = len(self.nodes) + 1
        self.simulations = [
            at for at, node in enumerate(self.nodes) if at and isinstance(node, StatefulControl)
        ]

    @cached_property
    def of_parts(self) -> list[int]:
        """The stage of each state in a snapshot."""
        stages = {id(node): at for at, node in enumerate(self.nodes)}
        values = (node for node in self._instance.nodes if isinstance(node, ValueNode))
        stages |= {id(node): self.count - 1 for node in values if not self._reads_body(node)}
        return [stages.get(id(owner), 0) for owner, _ in self._instance.stateful]

    def first_with_state(self, stage: int) -> int:
        """From this stage on. `count` if there is none."""
        return min((each for each in self.of_parts if each >= stage), default=self.count) if stage else 0

    @cached_property
    def of_inputs(self) -> dict[Hashable, int]:
        """The first stage that reads each parameter, by its name, and each scene query."""
        instance, stages = self._instance, dict[Hashable, int]()
        declared = instance.definition.parameters
        later = {instance.definitions[node]: at for at, node in enumerate(self.nodes) if at}
        for node in sorted(instance.definition.nodes, key=lambda each: -later.get(each, 0)):
            stages |= dict.fromkeys(parameters_read(node, declared), later.get(node, 0))
        stages |= {SET_PARAMETER: 0} if instance.definition.sets else {}
        for at, node in reversed(list(enumerate(self.nodes))):
            stages |= {query: at for query, _ in instance.asked_up_to(node)[0]}
        return dict.fromkeys(instance.context.queries, 0) | stages

    @cached_property
    def of_own_keys(self) -> int | None:
        """The first stage that reads the keys on the rig's own bones, if any does."""
        readers = (node for node in self._instance.nodes if isinstance(node, RigPose | SkeletalControl))
        return min((self.nodes.index(node) if node in self.nodes else 0 for node in readers), default=None)

    def plan_of(self, stage: int) -> Plan:
        context = self._instance.context
        plan = Plan(context.layout)
        del plan.steps[self.nodes[stage].plan(plan) + 1 :]
        plan.root_delta = context.accumulator.state.total
        return plan

    def step(self, first: int, frame: int, values: Values, dt: float, incoming: Plan | None) -> None:
        """Step only the stages from `first` on, which is given a plan, unless none of them simulates."""
        instance, controls = self._instance, self.nodes[first:]
        tick = instance.begin_step(frame, values, dt)
        if controls:
            if incoming:
                instance.context.accumulator.state.total = incoming.root_delta
            controls[0].pose = _KeptPose(incoming)
            try:
                tick.update(controls[-1])
                for control in controls:
                    control.post_update()
            finally:
                controls[0].pose = controls[0].sources[0]

    def _reads_body(self, node: Node) -> bool:
        return any(Reads.POSE_NODES in each.reads for each in self._instance.definitions[node].with_feeds)


class _KeptPose(EmptyPose):
    def __init__(self, kept: Plan | None) -> None:
        super().__init__()
        self._kept = kept

    def plan(self, plan: Plan) -> int:
        assert self._kept and not plan.steps
        plan.steps += self._kept.steps
        return len(plan.steps) - 1


class KeptPlans:
    """What some stages have given on each frame, for as long as there is room.

    They are the body of the graph and each simulation, where a later stage simulates.
    """

    def __init__(self, start: int) -> None:
        self._start = start
        self._plans: dict[int, list[Plan]] = {}
        self._sizes: dict[int, float] = {}

    @property
    def size(self) -> int:
        """In bytes."""
        return int(sum(len(plans) * self._sizes.get(stage, 0) for stage, plans in self._plans.items()))

    def add(self, stages: Stages, first: int, frame: int, room: int) -> None:
        """Take in a step of the stages from `first` on."""
        for stage in _kept(stages, first):
            plans = self._plans.setdefault(stage, [])
            if len(plans) == frame - self._start and self.size < room:
                plans.append(stages.plan_of(stage))
                if stage and len(plans) > _LAG:
                    _make_constant(plans[-_LAG - 1])
                if len(plans) % _SAMPLED == 1 and (not stage or len(plans) > _LAG):
                    size = size_of((sample := plans[-_LAG - 1] if stage else plans[-1], sample.steps))
                    self._sizes[stage] = max(size, self._sizes.get(stage, 0))

    def fit(self, room: int) -> int:
        """Drop the latest ones, to fit so many bytes. Gives its size."""
        if (size := self.size) > room:
            for plans in self._plans.values():
                del plans[len(plans) * room // size :]
        return self.size

    def source(self, stage: int, frame: int) -> int | None:
        """The last stage before this one whose plans are kept up to a frame."""
        found = (at for at, plans in self._plans.items() if at < stage and len(plans) > frame - self._start)
        return max(found, default=None)

    def plan(self, stage: int, frame: int) -> Plan:
        return self._plans[stage][frame - self._start]

    def discard(self, frame: float, stage: int) -> None:
        """Drop what this stage and the later ones have given from a frame on."""
        for at, plans in self._plans.items():
            if at >= stage and frame - self._start < len(plans):
                del plans[int(max(frame - self._start, 0)) :]


def _kept(stages: Stages, first: int) -> Iterator[int]:
    return (stage for stage in (0, *stages.simulations[:-1]) if stage >= first)


def _make_constant(plan: Plan) -> None:
    """Let go of a simulation's state."""
    plan.steps, plan.deferred = [(ConstantPose(evaluate(plan)), (), ())], []
