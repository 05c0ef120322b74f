"""The plan operation of a skeletal control, for one pose or for a batch."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple, Protocol
from weakref import WeakValueDictionary

import numpy as np

from ...animation.plan import RowOperation, SolvedTarget
from ...errors import DegenerateError, Problem
from ...graph.add_on_nodes import ADD_ON_ERRORS
from ...graph.context import Context
from ...maths.arrays import EPSILON
from ...maths.rows import FEWEST_ROWS, batch
from ...maths.stacking import stacked, unstacked
from ...maths.transforms import Transform
from ...rig.batch_posture import BatchPosture
from ...rig.pose import Pose
from ...rig.posture import Posture
from .blender_only import ConstraintInputs

_NOT_FINITE = "The result is not finite, as under a scale of zero"


class Solver(Protocol):
    """Changes a pose at full alpha. It is usually a `partial` of the node's `solve`.

    It may run long after its frame, so it reads no pin or state of its node.
    """

    @property
    def func(self) -> Callable[..., None]: ...

    @property
    def args(self) -> tuple[Any, ...]: ...

    def __call__(self, pose: Posture, /) -> None: ...


class StepOwner(Protocol):
    """What a step needs of the skeletal control that planned it."""

    context: Context
    node_name: str

    def warn(self, message: str, is_error: bool = False, problems: list[Problem] | None = None) -> None: ...

    def report(self, error: BaseException, problems: list[Problem]) -> None: ...


class ControlStep(NamedTuple):
    """A skeletal control as it was on one frame."""

    node: StepOwner
    solver: Solver
    #: One that comes from a curve is known only once the incoming pose is evaluated.
    alpha: float | Callable[[Posture], float]
    world: Transform
    #: None for a rig without constraints.
    constraints: ConstraintInputs | None
    #: Those of the plan, and of the step that made it.
    targets: list[SolvedTarget]
    problems: list[Problem]

    def posture(self, pose: Pose) -> Posture:
        if self.constraints:
            return self.constraints.posture(pose)
        return Posture(self.node.context.constraint_graph, pose, self.world)

    def alpha_on(self, poses: Pose, row: int) -> float:
        return self.alpha(self.posture(poses.row(row))) if callable(self.alpha) else self.alpha


class ControlOperation(RowOperation):
    """Solves pose by pose. A second input is the first with the keys that Blender plays over the graph."""

    def __init__(self, name: str) -> None:
        #: The node's type.
        self.name = name

    def __call__(self, step: ControlStep, *poses: Pose) -> Pose:
        pose, posture, warn = poses[0], step.posture(poses[-1]), step.node.warn
        if not (alpha := step.alpha(posture) if callable(step.alpha) else step.alpha) > EPSILON:
            return pose
        try:
            if step.constraints:
                posture = step.constraints.solve(step.solver, posture)
            else:
                step.solver(posture)
            result = posture.applied_to(pose, alpha)
        except DegenerateError:
            result = None
        except ADD_ON_ERRORS as error:
            step.node.report(error, step.problems)
            return pose
        finally:
            step.targets.extend(SolvedTarget(step.node.node_name, *each) for each in posture.targets.items())
        if result is None or posture.refusal:
            warn(f"{posture.refusal or _NOT_FINITE}, so the pose is passed on", False, step.problems)
            return pose
        for doubt in list(posture.doubts)[:2]:
            warn(doubt, False, step.problems)
        return result


class BatchOperation(ControlOperation):
    """Shared by nodes that solve alike, so that the solver of any of them serves for all."""

    def batch(self, steps: Sequence[ControlStep], *poses: Pose) -> Pose:
        if len(steps) < FEWEST_ROWS:
            return super().batch(steps, *poses)
        first, count = steps[0], len(steps)
        alphas = [step.alpha_on(poses[-1], row) for row, step in enumerate(steps)]
        given = [(step.world, step.solver.args) for step in steps]
        with batch(count) as alone:
            world, arguments = stacked(given)
            posture = BatchPosture(first.node.context.constraint_graph, poses[-1], world)
            first.solver.func(*arguments, posture)
            result = posture.applied_to(poses[0], stacked(alphas))
        if alone.all():
            return super().batch(steps, *poses)
        assert result
        alone |= ~(np.array(alphas) > EPSILON)
        for name, target in posture.targets.items():
            for step, transform, is_alone in zip(
                steps, unstacked(target, count), alone.tolist(), strict=True
            ):
                if not is_alone:
                    step.targets.append(SolvedTarget(step.node.node_name, name, transform))
        for row in np.flatnonzero(alone).tolist():
            result.data[row] = self(steps[row], *[each.row(row) for each in poses]).data
        return result


_shared: "WeakValueDictionary[Any, BatchOperation]" = WeakValueDictionary()


def shared_operation(name: str, signature: Hashable) -> BatchOperation:
    return _shared.setdefault((name, signature), BatchOperation(name))
