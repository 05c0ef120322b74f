"""Other add-ons' nodes: whatever their code raises is an error on the node, which passes its input on."""

import traceback
from collections.abc import Callable
from functools import partial, wraps
from pathlib import Path
from typing import Any

from ..animation.plan import ConstantPose, Operation, Plan, RowOperation
from ..errors import AnimGraphError, LastingProblem, Problem
from ..maths.arrays import Floats
from ..rig.pose import Pose
from .context import Context
from .node import EmptyPose, Node, PoseNode
from .tick import Tick

#: A call of `sys.exit` must not end Blender, but Ctrl+C still stops the work.
ADD_ON_ERRORS = Exception, SystemExit
#: Those that may leave a node's state half changed.
_STEPPING = {"advance", "restart", "seek", "post_update", "shift", "update", "value"}
_OURS, _RUNTIME = __name__.rsplit(".", 2)[0], Path(__file__).parents[1]


def explained(error: BaseException) -> str:
    """The message for what a node's own code raised."""
    if isinstance(error, AnimGraphError):
        return str(error)
    frames = traceback.extract_tb(error.__traceback__)
    frame = next((each for each in frames if _RUNTIME not in Path(each.filename).parents), frames[-1])
    return f"Its {frame.name} failed on line {frame.lineno} of {Path(frame.filename).name}: {error!r}"


class WatchedInput(PoseNode):
    """An input of an add-on's node. It notes what the node asks of it, for the recovery from an error."""

    caches_queries = False

    def __init__(self, source: PoseNode) -> None:
        self.sources, self.was_updated = [source], False
        #: The plan that is being made, and the steps that this input has added to it.
        self.planned: tuple[Plan | None, set[int]] = None, set()

    def update(self, tick: Tick) -> None:
        self.was_updated = True
        tick.update(self.sources[0])

    def plan(self, plan: Plan) -> int:
        first, last = len(plan.steps), self.sources[0].plan(plan)
        self.planned[1].update(range(first, len(plan.steps)) if plan is self.planned[0] else ())
        return last


def linked_sources(node: PoseNode) -> list[PoseNode]:
    """The nodes that are linked to a node's pose pins, without any WatchedInput in between."""
    return [each.sources[0] if isinstance(each, WatchedInput) else each for each in node.sources]


def guarded(declared: type[Node]) -> type[Node]:
    """A subclass in which each method that we call, and that the add-on has written, is watched."""
    base = next(each for each in declared.__mro__ if each.__module__.startswith(f"{_OURS}."))
    members: dict[str, Any] = {"__doc__": declared.__doc__, "__module__": declared.__module__}
    members["caches_queries"] = False
    for name, guard in _GUARDS.items():
        if hasattr(base, name) and (
            name in ("prepare", "value") or getattr(declared, name) is not getattr(base, name)
        ):
            members[name] = wraps(getattr(declared, name))(guard(name, getattr(declared, name)))
    if members.keys() & {"update", "plan"}:
        members["link_source"] = lambda node, source: PoseNode.link_source(node, WatchedInput(source))
    for name in ("implicit_parameters", "output_kind"):
        members[name] = staticmethod(partial(_declaring, declared, getattr(declared, name)))
    return type(declared.__name__, (declared,), members)


def _declaring(declared: type[Node], method: Callable[..., Any], *arguments: Any) -> Any:
    """There is no node to show a message on."""
    try:
        return method(*arguments)
    except ADD_ON_ERRORS as error:
        raise AnimGraphError(f"Node type '{declared.type}': {explained(error)}") from None


def _tell(node: Node, name: str, error: BaseException) -> None:
    kind = LastingProblem if node.state is not None and name in _STEPPING else Problem
    if (problem := kind(explained(error), node.node_name)) not in node.context.problems:
        node.context.problems.append(problem)


def _input_of(node: PoseNode) -> PoseNode:
    return node.sources[0] if node.sources else EmptyPose()


def _or_else(instead: Callable[..., Any]) -> Callable[[str, Any], Any]:
    """`instead` is given the node and the method's name and arguments."""

    def guard(name: str, method: Any) -> Any:
        def call(node: Node, *arguments: Any) -> Any:
            try:
                return method(node, *arguments)
            except ADD_ON_ERRORS as error:
                _tell(node, name, error)
                return instead(node, name, *arguments)

        return call

    return guard


def _making(_name: str, method: Any) -> Any:
    def call(node: Any, name: str, context: Context) -> None:
        try:
            method(node, name, context)
        except ADD_ON_ERRORS as error:
            Node.__init__(node, name, context)
            node._init_error = explained(error)

    return call


def _preparing(_name: str, method: Any) -> Any:
    def call(node: Node, *arguments: Any) -> None:
        try:
            if hasattr(node, "_init_error"):
                raise AnimGraphError(node._init_error)
            method(node, *arguments)
        except ADD_ON_ERRORS as error:
            raise AnimGraphError(explained(error)) from None

    return call


def _updating(name: str, method: Any) -> Any:
    def call(node: Any, tick: Tick, **more: Any) -> None:
        for source in node.sources:
            source.was_updated = False
        try:
            method(node, tick, **more)
        except ADD_ON_ERRORS as error:
            _tell(node, name, error)
            if not any(source.was_updated for source in node.sources):
                tick.update(_input_of(node))

    return call


def _planning(name: str, method: Any) -> Any:
    def call(node: Any, plan: Plan) -> int:
        first, shared, of_inputs = len(plan.steps), dict(plan.shared), set[int]()
        for source in node.sources:
            source.planned = plan, of_inputs
        try:
            last = int(method(node, plan))
        except ADD_ON_ERRORS as error:
            _tell(node, name, error)
            plan.steps[first:], plan.shared = [], shared
            return _input_of(node).plan(plan)
        for index in set(range(first, len(plan.steps))) - of_inputs:
            operation, arguments, inputs = plan.steps[index]
            if operation and not isinstance(operation, RowOperation):
                problems = node.context.problems
                watched = partial(_operating, operation, node.node_name, problems, plan.layout.empty)
                plan.steps[index] = watched, arguments, inputs
        return last

    return call


def _operating(
    operation: Operation, node: str, problems: list[Problem], empty: Pose, arguments: Floats, *poses: Pose
) -> Pose:
    """An operation may run long after its step, whose problems it is given."""
    try:
        return operation(arguments, *poses)
    except ADD_ON_ERRORS as error:
        problems.append(Problem(explained(error), node))
        return poses[0] if poses else ConstantPose(empty)(arguments)


def _nothing(node: Any, *_: Any) -> Any:
    """What a value node gives when it has failed."""
    kind = node.output_kind({key: getattr(node, key, None) for key in node.fields}, node.context.parameters)
    return (0.0, 0.0, 0.0) if kind == "vector" else 0


_TIMING = ("duration", "phase", "remaining", "sync_track", "root_bone_weight", "seek", "shift", "restart")
_GUARDS: dict[str, Callable[[str, Any], Any]] = {
    "__init__": _making,
    "prepare": _preparing,
    **dict.fromkeys(("advance", "post_update", "update_weights", "reshape"), _or_else(lambda *_: None)),
    **dict.fromkeys(_TIMING, _or_else(lambda node, name, *given: getattr(_input_of(node), name)(*given))),
    "leader": _or_else(lambda node, _: _input_of(node)),
    "debug_line": _or_else(lambda *_: ""),
    "value": _or_else(_nothing),
    "update": _updating,
    "plan": _planning,
}
