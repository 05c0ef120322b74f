"""Evaluate: the flat list of pose operations that update decides on, and the running of it."""

from collections.abc import Callable, Sequence
from itertools import chain
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from ..maths.arrays import Floats
from ..maths.root_delta import STILL
from ..maths.transforms import Transform
from ..rig.pose import Layout, Pose
from .deferred import DeferredStep, run_pending

#: Called with an array (..., argument) and then its input poses, which have the same leading axes.
#: Steps of different plans run as one batch if their operation is the same object.
Operation = Callable[..., Pose]


class RowOperation:
    """An operation whose steps hold more than numbers, such as where to report. It gets them as they are."""

    def __call__(self, arguments: Any, *poses: Pose) -> Pose:
        """Run one step, on poses that have no leading axis."""
        raise NotImplementedError

    def batch(self, arguments: Sequence[Any], *poses: Pose) -> Pose:
        """Run many steps, on poses that have a row for each."""
        results = [self(each, *[pose.row(row) for pose in poses]) for row, each in enumerate(arguments)]
        return Pose(np.array([each.data for each in results]), results[0].layout)


Step = tuple[Operation | None, tuple[Any, ...], tuple[int, ...]]
_SHAPE = itemgetter(0, 2)
#: Fewer plans that are alike are better off sharing single steps with the rest.
_FEWEST = 4


class SolvedTarget(NamedTuple):
    """A skeletal control's target, as it was when the node was solved."""

    node: str
    name: str
    #: In armature space, before root motion.
    transform: Transform


class ConstantPose:
    """The operation that gives a pose that was evaluated earlier."""

    def __init__(self, pose: Pose) -> None:
        self.pose = pose

    def __call__(self, arguments: Floats) -> Pose:
        data = self.pose.data
        return Pose(np.broadcast_to(data, arguments.shape[:-1] + data.shape), self.pose.layout)

    def __sizeof__(self) -> int:
        return self.pose.data.nbytes


class LazyPose:
    """As `ConstantPose`, for steps that are evaluated when it is first used."""

    def __init__(self, steps: Sequence[Step], layout: Layout) -> None:
        self._steps, self._layout = steps, layout
        self._result: ConstantPose | None = None

    def __call__(self, arguments: Floats) -> Pose:
        self._result = self._result or ConstantPose(evaluate_steps(self._steps, self._layout))
        return self._result(arguments)


class Plan:
    """Steps in the order of their use. The last one gives the result."""

    __slots__ = ("deferred", "is_additive", "layout", "root_delta", "shared", "steps", "targets")

    def __init__(self, layout: Layout, is_additive: bool = False) -> None:
        self.layout = layout
        #: Whether the steps being added make a pose that is to be added to another, or taken from it.
        self.is_additive = is_additive
        self.steps: list[Step] = []
        #: The last step of each node that several others use.
        self.shared: dict[object, int] = {}
        #: How far root motion has taken the rig since the start.
        self.root_delta = STILL
        #: Filled as it is evaluated.
        self.targets: list[SolvedTarget] = []
        #: The simulations' steps that must run before it is evaluated, sources first.
        self.deferred: list[DeferredStep] = []

    def add(self, operation: Operation, arguments: tuple[Any, ...] = (), *inputs: int) -> int:
        """Add a step that takes the results of earlier ones, and return its number."""
        self.steps.append((operation, arguments, inputs))
        return len(self.steps) - 1

    @property
    def has_row_operations(self) -> bool:
        return any(isinstance(step[0], RowOperation) for step in self.steps)

    def branch(self, planner: "Callable[[Plan], int]", is_additive: bool) -> int:
        """Add the steps of a pose that is, or is not, additive."""
        outer, self.is_additive = self.is_additive, is_additive
        last = planner(self)
        self.is_additive = outer
        return last

    def empty(self) -> int:
        """Add a step that gives the empty pose."""
        self.steps.append((None, (), ()))
        return len(self.steps) - 1


def evaluate(plan: Plan) -> Pose:
    if plan.deferred:
        run_pending(plan.deferred)
    return evaluate_steps(plan.steps, plan.layout)


def evaluate_steps(steps: Sequence[Step], layout: Layout) -> Pose:
    poses: list[Pose] = []
    for operation, arguments, inputs in steps:
        if operation is None:
            poses.append(layout.empty)
        else:
            given = arguments if isinstance(operation, RowOperation) else np.array(arguments)
            poses.append(operation(given, *[poses[step] for step in inputs]))
    return poses[-1]


def evaluate_batch(plans: Sequence[Plan]) -> Pose:
    """Run the plans of many rigs or frames of one layout. The result has a row for each."""
    run_pending([step for plan in plans for step in plan.deferred])
    layout = plans[0].layout
    if len(plans) >= _FEWEST and (poses := _in_step([plan.steps for plan in plans], layout)):
        return poses
    # The skeletal controls near the plans' ends run together, however the steps before them differ.
    ends = [_tail_start(plan.steps) for plan in plans]
    poses = _evaluate_alike([plan.steps[:end] for plan, end in zip(plans, ends, strict=True)], layout)
    tails = {row: plan.steps[ends[row] :] for row, plan in enumerate(plans) if ends[row] < len(plan.steps)}
    return _after_tails(tails, poses) if tails else poses


def _tail_start(steps: Sequence[Step]) -> int:
    """The first `RowOperation` from which each step takes just the result of the one before."""
    start, index = len(steps), len(steps) - 1
    while steps[index][2] == (index - 1,):
        start = index if isinstance(steps[index][0], RowOperation) else start
        index -= 1
    return start


def _after_tails(tails: dict[int, list[Step]], poses: Pose) -> Pose:
    """Run each row's tail on its pose. The longest go first, and the others join them where they can."""
    data, layout = poses.data.copy(), poses.layout
    while tails:
        longest, batches = max(map(len, tails.values())), dict[tuple[Operation | None, int], list[int]]()
        for row, tail in tails.items():
            batches.setdefault((tail[0][0], len(tail[0][1])), []).append(row)
        for (operation, _), rows in batches.items():
            if any(len(tails[row]) == longest for row in rows):
                arguments = [tails[row].pop(0)[1] for row in rows]
                data[rows] = _run(operation, arguments, [Pose(data[rows], layout)], layout).data
        tails = {row: tail for row, tail in tails.items() if tail}
    return Pose(data, layout)


def _evaluate_alike(plans: Sequence[Sequence[Step]], layout: Layout) -> Pose:
    alike, others = dict[object, list[int]](), list[int]()
    for row, steps in enumerate(plans):
        alike.setdefault(tuple(map(_SHAPE, steps)), []).append(row)
    data = np.empty((len(plans), *layout.empty.data.shape))
    for rows in alike.values():
        if len(rows) < _FEWEST or (pose := _in_step([plans[row] for row in rows], layout)) is None:
            others += rows
        elif len(rows) == len(plans):
            return pose
        else:
            data[rows] = pose.data
    if others:
        data[others] = _step_by_step([plans[row] for row in others], layout).data
    return Pose(data, layout)


def _in_step(plans: Sequence[Sequence[Step]], layout: Layout) -> Pose | None:
    """None unless the plans differ only in the values of their arguments."""
    count, merged = len(plans), list[Step]()
    if len(set(map(len, plans))) > 1:
        return None
    for steps in zip(*plans, strict=True):
        operations, arguments, inputs = zip(*steps, strict=True)
        is_same = operations.count(operations[0]) == inputs.count(inputs[0]) == count
        if not is_same or len(set(map(len, arguments))) > 1:
            return None
        merged.append((operations[0], arguments, inputs[0]))
    # A result is let go after its last use, so that the next finds its memory in the processor's cache.
    last_user = {step: user for user, (_, _, inputs) in enumerate(merged) for step in inputs}
    poses: dict[int, Pose] = {}
    for index, (operation, arguments, inputs) in enumerate(merged):
        poses[index] = _run(operation, arguments, [poses[step] for step in inputs], layout)
        for step in inputs:
            if last_user[step] == index:
                poses.pop(step, None)
    last = poses[len(merged) - 1]
    return Pose(np.ascontiguousarray(last.data), layout, last.is_full)


def _run(
    operation: Operation | None, arguments: Sequence[tuple[Any, ...]], poses: list[Pose], layout: Layout
) -> Pose:
    if isinstance(operation, RowOperation):
        return operation.batch(arguments, *poses)
    numbers = np.fromiter(chain.from_iterable(arguments), np.float64)
    return (operation or ConstantPose(layout.empty))(
        numbers.reshape(len(arguments), len(arguments[0])), *poses
    )


def _step_by_step(plans: Sequence[Sequence[Step]], layout: Layout) -> Pose:
    # Steps at one height above the clips do not depend on each other, so like ones can run together.
    batches: dict[tuple[int, Operation | None, int, int], list[tuple[int, tuple[Any, ...], list[int]]]] = {}
    results, count = [], 0
    for steps in plans:
        heights: list[int] = []
        for operation, arguments, inputs in steps:
            height = max([heights[step] + 1 for step in inputs], default=0)
            batch = batches.setdefault((height, operation, len(arguments), len(inputs)), [])
            batch.append((count + len(heights), arguments, [count + step for step in inputs]))
            heights.append(height)
        count += len(heights)
        results.append(count - 1)

    store = np.empty((count, *layout.empty.data.shape))
    for key in sorted(batches, key=lambda key: key[0]):
        rows, all_arguments, sources = zip(*batches[key], strict=True)
        poses = [Pose(store[list(column)], layout) for column in zip(*sources, strict=True)]
        store[list(rows)] = _run(key[1], all_arguments, poses, layout).data
    return Pose(store[results], layout)
