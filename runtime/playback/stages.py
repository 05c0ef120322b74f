"""A graph in stages, so that an edit to a late one need not replay the earlier ones.

Stage 0 is the body of the graph. Each skeletal control in the row that leads to the Output is a further
stage: it only changes the pose, so no earlier stage depends on it. The value nodes count as the last stage.
One that reads the body belongs to the body, and so does all that it drives.
"""

from collections.abc import Hashable
from functools import cached_property
from typing import Any

from ..animation.plan import Plan
from ..compiler.comparison import parameters_read
from ..graph.node import EmptyPose, Node, Reads, ValueNode
from ..graph.parameters import Values
from ..graph.sets import SET_PARAMETER
from ..nodes.control.skeletal_control import SkeletalControl
from ..nodes.control.stateful_control import StatefulControl
from ..nodes.input.rig_pose import RigPose
from .instance import Instance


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
