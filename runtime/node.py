"""What every node is built on.

A node class is the declaration. Each rig runs its own objects of it, whose attributes are the
settings and the present values of the pins. All that changes over time belongs in `state`.
"""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

from .clip import Clip
from .fields import Declared, title
from .parameters import Parameter, Values
from .plan import Plan
from .pose import Layout
from .problems import Problem


class Event(NamedTuple):
    name: str
    #: The share of its clip in the final pose, by the rules of the nodes in between.
    weight: float
    #: The node that sent it.
    node: str
    #: The scene frame on which it happened, with a fraction.
    frame: float


class Tick:
    """What a step hands down the graph to one node."""

    __slots__ = ("dt", "event_weight", "weight")

    def __init__(self, dt: float, weight: float = 1.0, event_weight: float = 1.0) -> None:
        #: Seconds to advance, after the changes of rate above this node.
        self.dt = dt
        #: The node's share of the final pose.
        self.weight = weight
        #: The weight that its events have on reaching the output.
        self.event_weight = event_weight

    def share(self, dt: float, weight: float, event_weight: float) -> "Tick":
        """The tick for an input that has this part of the node's pose and events."""
        return Tick(dt, self.weight * weight, self.event_weight * event_weight)


@dataclass
class Context:
    """What the nodes of one rig share."""

    layout: Layout
    parameters: Mapping[str, Parameter]
    #: Finds a clip by name, or raises AnimGraphError.
    clip: Callable[[str], Clip]
    #: The frame that the present step ends on.
    frame: int = 0
    #: The parameters on this step and the one before. There is none before the first.
    values: Values = ()
    previous_values: Values | None = None
    #: What the present step has brought up.
    events: list[Event] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)


class Node(Declared):
    #: The node's name in a graph file.
    type: ClassVar[str]
    #: Its place in the Add menu.
    category: ClassVar[str]

    #: A dataclass of plain data, set in `prepare`. Checkpoints copy it.
    state: Any = None

    def __init__(self, name: str, context: Context) -> None:
        self.node_name = name
        self.context = context

    @classmethod
    def label(cls) -> str:
        return title(cls.type)

    @classmethod
    def help(cls) -> str:
        """The first line of the docstring, as a tooltip."""
        return (inspect.getdoc(cls) or "").partition("\n")[0].removesuffix(".")

    @classmethod
    def output_kind(cls, settings: Mapping[str, Any], parameters: Mapping[str, Parameter]) -> str | None:
        """The type of the output socket, if there is one."""
        raise NotImplementedError

    def prepare(self) -> None:
        """Look up clips and bones and set `state`, once the settings are in place.

        Raising AnimGraphError shows its message on the node, which then passes its input on.
        """

    def warn(self, message: str) -> None:
        self.context.problems.append(Problem(message, self.node_name, is_error=False))


class ValueNode(Node):
    """Gives a value. All of them run at the start of a step, before any pose node."""

    def value(self, dt: float) -> Any:
        raise NotImplementedError


class PoseNode(Node):
    """Gives a pose. Unless overridden, each method hands over to the node's `leader`."""

    #: The nodes linked to the pose pins, in order.
    sources: "list[PoseNode]"

    @classmethod
    def output_kind(cls, settings: Mapping[str, Any], parameters: Mapping[str, Parameter]) -> str | None:
        return "pose"

    def leader(self) -> "PoseNode":
        """The input whose clock this node reports as its own."""
        return self.sources[0]

    def update(self, tick: Tick) -> None:
        """Advance clocks, update the inputs that have weight, and send events. No array work."""
        self.leader().update(tick)

    def reweigh(self) -> None:
        """Between frames, the pins move on without an update. Bring in any input that gains weight."""

    def plan(self, plan: Plan) -> int:
        """Add the steps that make the present pose and return the last. Changes no state."""
        return self.leader().plan(plan)

    def duration(self) -> float:
        """Seconds for one cycle at the present rate. Infinite when paused."""
        return self.leader().duration()

    def phase(self) -> float:
        """The cycles played since the restart, with a fraction."""
        return self.leader().phase()

    def remaining(self) -> float:
        """Seconds until the first cycle is finished, and zero from then on."""
        left = 1.0 - self.phase()
        return left * self.duration() if left > 0 else 0.0

    def seek(self, phase: float) -> None:
        """Jump to a phase without sending events."""
        self.leader().seek(phase)

    def restart(self) -> None:
        """Go back to the beginning, with everything beneath."""
        if self.state is not None:
            self.state = type(self.state)()
        for source in self.sources:
            source.restart()


class EmptyPose(PoseNode):
    """Stands in for a pin that has nothing to play. It covers no bone and takes no time."""

    def __init__(self) -> None:
        self.sources = []

    def update(self, tick: Tick) -> None:
        pass

    def plan(self, plan: Plan) -> int:
        return plan.empty()

    def duration(self) -> float:
        return 0.0

    def phase(self) -> float:
        return 1.0

    def seek(self, phase: float) -> None:
        pass
