"""The base of skeletal controls that depend on earlier poses. They simulate many frames or rigs at once."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...animation.deferred import DeferredStep, run_pending
from ...animation.plan import ConstantPose, Plan, RowOperation, SolvedTarget, evaluate, evaluate_batch
from ...errors import Problem
from ...graph.tick import Tick
from ...rig.pose import Pose
from .skeletal_control import SkeletalControl

#: A replay runs a node's steps when this many are pending.
_BLOCK = 32


class SimulationStep(DeferredStep):
    """One frame of a StatefulControl. It may run long after that frame, so it holds all that it needs."""

    __slots__ = ("dt", "frame", "incoming", "inputs", "keys", "node", "pose", "problems", "result", "targets")
    earlier: "SimulationStep | None"

    def __init__(self, node: "StatefulControl", dt: float, incoming: Plan, keys: Plan | None) -> None:
        context = node.context
        super().__init__((node.type, node.node_name, id(context.layout)), node.state.step)
        #: Its pins and its context are on another frame by the time that the step runs.
        self.node: Any = node
        self.frame, self.dt, self.problems = context.frame, dt, context.problems
        #: `keys` puts the keys that Blender plays over the pose that its first step stands for.
        self.incoming, self.keys, self.targets = incoming, keys, incoming.targets
        self.inputs = node.capture()
        #: What the next step goes on from, as plain data. After None, it starts afresh.
        self.result: Any = None
        self.pose: Pose | None = None

    @property
    def node_name(self) -> str:
        group: Any = self.group
        return str(group[1])

    @property
    def earlier_result(self) -> Any:
        return self.earlier.result if self.earlier else None

    def warn(self, message: str) -> None:
        """Show a message on the step's own frame."""
        if (problem := Problem(message, self.node.node_name, False)) not in self.problems:
            self.problems.append(problem)

    def finished(self) -> "SimulationStep":
        if self.pending:
            run_pending((self,))
        return self

    def contents(self) -> tuple[object, ...]:
        step = self
        while step.pending and step.earlier:
            step = step.earlier
        return step.finished().result, step.pose and step.pose.data, step.targets

    @staticmethod
    def run(steps: Sequence["SimulationStep"]) -> None:
        poses = shown = _evaluated([step.incoming for step in steps])
        if keyed := {row: step.keys for row, step in enumerate(steps) if step.keys}:
            for row, keys in keyed.items():
                keys.steps[0] = ConstantPose(poses.row(row)), *keys.steps[0][1:]
            shown = Pose(poses.data.copy(), poses.layout)
            shown.data[list(keyed)] = _evaluated(list(keyed.values())).data
        poses = steps[0].node.simulate(steps, poses, shown)
        for step, data in zip(steps, poses.data, strict=True):
            if step.is_wanted:
                # A view would keep the whole block alive.
                step.pose = Pose(data.copy() if len(steps) > 1 else data, poses.layout, poses.is_full)
            step.pending, step.earlier = 0, None
            del step.node, step.incoming, step.keys, step.inputs


class _SimulatedPose(RowOperation):
    """Gives a step's pose, and tells its plan the targets of the controls before it."""

    def __call__(self, arguments: tuple[SimulationStep, list[SolvedTarget]], *poses: Pose) -> Pose:
        step, targets = arguments
        targets += step.finished().targets
        assert step.pose
        return step.pose


_SIMULATED_POSE = _SimulatedPose()


@dataclass
class State:
    #: None if the node had no part in the last step.
    step: SimulationStep | None = None

    @property
    def result(self) -> Any:
        return self.step.finished().result if self.step else None


class StatefulControl(SkeletalControl):
    """The post update only notes a step. Steps run when a result is needed, or when a block is full.

    A subclass writes `capture` and `simulate`, and `bind_solver` for the poses that no step is made for.
    """

    state: State
    #: Whether each step must run in its own post update, as when it calls a script.
    runs_at_once = False
    #: The seconds for which it has played in this step, or None if it has had no part in it.
    _elapsed: float | None = None

    def capture(self) -> Any:
        """A step's `inputs`: all that `simulate` needs of the present pins, alpha, context and scene."""
        raise NotImplementedError

    @classmethod
    def simulate(cls, steps: Sequence[SimulationStep], poses: Pose, shown: Pose) -> Pose:
        """Set each step's `result`, and return the node's poses. All poses have a row for each step.

        `poses` come in, and `shown` are those with the keys that Blender plays over them. The steps may be of
        many frames and many rigs, whose nodes may differ in all but their class, name and layout. The step
        before each has either run, or comes earlier among these. No bit may depend on which run together.
        The row of a step that is not `is_wanted` may hold anything.
        """
        raise NotImplementedError

    def plan_held(self, plan: Plan) -> int:
        """Lay the last step's result over the present input, as for a transition that starts mid-step."""
        return super().plan(plan)

    def prepare(self) -> None:
        self.state = State()
        super().prepare()

    def update(self, tick: Tick) -> None:
        if not tick.is_fast_forwarding:
            self._elapsed = (self._elapsed or 0.0) + abs(tick.dt)
        super().update(tick)

    def post_update(self) -> None:
        elapsed, self._elapsed = self._elapsed, None
        if elapsed is None or self._is_skipped:
            self.state.step = None
            return
        keys = Plan(self.context.layout)
        has_keys = self._keys.plan_over(keys, keys.empty())
        self.state.step = step = SimulationStep(
            self, elapsed, self._incoming_plan(), keys if has_keys else None
        )
        if self.runs_at_once or step.pending >= _BLOCK:
            step.finished()

    def plan(self, plan: Plan) -> int:
        if (step := self.state.step) is None:
            return self.pose.plan(plan)
        step.kept()
        is_mid_step = step.frame != self.context.frame or self._elapsed is not None
        if is_mid_step or not self.context.simulates or (plan.is_additive and plan.layout.unkeyed):
            return self.plan_held(plan)
        plan.deferred.append(step)
        return plan.add(_SIMULATED_POSE, (step, plan.targets))


def _evaluated(plans: Sequence[Plan]) -> Pose:
    if len(plans) > 1:
        return evaluate_batch(plans)
    pose = evaluate(plans[0])
    return Pose(pose.data[np.newaxis], pose.layout, pose.is_full)
