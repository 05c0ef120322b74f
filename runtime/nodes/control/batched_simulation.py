"""The base of stateful controls whose logic is written for batches, as `maths.rows` describes."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from ...animation.plan import Plan
from ...errors import DegenerateError
from ...maths.rows import FEWEST_ROWS, batch
from ...maths.stacking import packed, stacked, unpacked, unstacked
from ...maths.transforms import IDENTITY
from ...rig.batch_posture import BatchPosture
from ...rig.pose import Pose
from ...rig.posture import Posture
from .control_operation import Solver
from .stateful_control import SimulationStep, StatefulControl


class _Captured(NamedTuple):
    inputs: Any
    #: None for a rig without constraints.
    posture: Callable[[Pose], Posture] | None


class _ResultSolver(NamedTuple):
    """The `Solver` for a step that may not have run yet."""

    func: Callable[[Any, Posture], None]
    step: SimulationStep | None

    @property
    def args(self) -> tuple[Any]:
        return (self.step.finished().result if self.step else None,)

    def __call__(self, pose: Posture) -> None:
        self.func(unpacked(self.args[0]), pose)


class BatchedSimulation(StatefulControl):
    """A step has three parts, each of which takes one rig's numbers or a batch's.

    `read` needs no earlier step, so a replay runs it for a block of frames. `next_result` does, so it is
    batched only over a crowd. `solve` runs only for the poses that are wanted.
    """

    solves_batches = True
    #: The warning for a step that has raised DegenerateError.
    degenerate: str

    def step_inputs(self) -> Any:
        """All that the step needs of the present pins, context and scene, in nested tuples."""
        raise NotImplementedError

    def read(self, inputs: Any, pose: Posture) -> Any:
        """What `next_result` needs of the incoming pose."""
        raise NotImplementedError

    def next_result(self, earlier: Any, inputs: Any, reading: Any, dt: float) -> Any:
        """Floats in nested tuples, of the same form on each step. `earlier` is None at the start."""
        raise NotImplementedError

    def solve(self, result: Any, pose: Posture) -> None:
        """The result is None if the step has failed."""
        raise NotImplementedError

    def capture(self) -> _Captured:
        return _Captured(
            self.step_inputs(), self._postures() if self._constraint_graph.is_constrained else None
        )

    def bind_solver(self) -> Solver:
        return _ResultSolver(self.solve, self.state.step)

    def plan(self, plan: Plan) -> int:
        # A step's pose is the incoming one, which need not be evaluated twice.
        return self.plan_solver(plan, super().plan(plan))

    def plan_held(self, plan: Plan) -> int:
        return self.pose.plan(plan)

    @classmethod
    def simulate(cls, steps: Sequence[SimulationStep], poses: Pose, shown: Pose) -> Pose:
        alike: dict[object, list[int]] = {}
        for row, step in enumerate(steps):
            alike.setdefault(step.node._operation, []).append(row)
        for rows in alike.values():
            own = shown if len(rows) == len(steps) else Pose(shown.data[rows], shown.layout)
            steps[rows[0]].node._simulate_alike([steps[row] for row in rows], own)
        return poses

    def _simulate_alike(self, steps: Sequence[SimulationStep], poses: Pose) -> None:
        count, readings = len(steps), [None] * len(steps)
        is_crowd = not any(step.earlier and step.earlier.pending for step in steps)
        left: Sequence[int] = range(count)
        if count >= FEWEST_ROWS:
            results = None
            with batch(count) as alone:
                inputs, dt = stacked([(step.inputs.inputs, step.dt) for step in steps])
                reading = self.read(inputs, BatchPosture(self._constraint_graph, poses, IDENTITY))
                if is_crowd:
                    earlier = stacked([step.earlier_result for step in steps])
                    results = packed(self.next_result(earlier, inputs, reading, dt), count)
                else:
                    together = zip(unstacked(reading, count), alone.tolist(), strict=True)
                    readings = [None if is_alone else each for each, is_alone in together]
            if results:
                left = alone.nonzero()[0].tolist()
                for step, result in zip(steps, results, strict=True):
                    step.result = result
        for row in left:
            steps[row].node._simulate_alone(steps[row], readings[row], poses.row(row))

    def _simulate_alone(self, step: SimulationStep, reading: Any, pose: Pose) -> None:
        inputs, posture = step.inputs
        try:
            reading = reading or self.read(
                inputs, posture(pose) if posture else Posture(self._constraint_graph, pose)
            )
            step.result = self.next_result(unpacked(step.earlier_result), inputs, reading, step.dt)
        except DegenerateError:
            step.result = None
            step.warn(self.degenerate)
