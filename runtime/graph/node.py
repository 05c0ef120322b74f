"""What every node is built on.

A node class is the declaration. Each rig runs its own objects of it, whose attributes are the
settings and the present values of the pins. All that changes over time belongs in `state`.
"""

import inspect
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from enum import Flag, auto
from typing import Any, ClassVar

from ..animation.plan import Plan
from ..animation.sync_track import SyncTrack
from ..errors import AnimGraphError, Problem
from ..fields import Declared
from ..maths.root_delta import RootDelta
from ..names import title
from ..rig.scene_query import Reading, SceneQuery
from .context import Context
from .parameters import Parameter
from .queries import cached_query
from .tick import Tick

#: The weight of each input that plays, by its index. They sum to 1.
Weights = dict[int, float]


class Reads(Flag):
    """What a node's poses depend on, although an edit to it leaves most nodes alone."""

    NOTHING = 0
    #: Its own name or its action's, which may seed its random draws.
    NAME = auto()
    #: The markers of the clips behind it.
    MARKERS = auto()
    #: The keys of all clips behind it, whether or not they play.
    CLIPS = auto()
    #: Where the rig is in the world, and not only how it moves.
    ORIGIN = auto()
    #: Nodes that are not behind it, of this rig or of others.
    OTHER_NODES = auto()
    #: Parameters that its settings do not name.
    PARAMETERS = auto()
    #: For a value node, the state of a pose node.
    POSE_NODES = auto()


class Node(Declared):
    #: The node's name in a graph file.
    type: ClassVar[str]
    #: Its category in the Add menu.
    category: ClassVar[str]

    #: A dataclass of plain data, set in `prepare`. Checkpoints copy it.
    state: Any = None
    #: Helpers that have a `state` of their own, set in `prepare`.
    parts: Sequence[Any] = ()

    #: How many numbers `pre_update` gives.
    readings: ClassVar[int] = 0

    def __init__(self, name: str, context: Context) -> None:
        self.node_name = name
        self.context = context
        self._reading: Callable[[], Reading] = tuple
        if self.readings:
            default = (0.0,) * self.readings
            query = SceneQuery("node", f"{self.type} {name}", default=default, function=self.pre_update)
            self._reading = context.query(query)

    @property
    def reading(self) -> Reading:
        """What `pre_update` gave for the present frame."""
        return self._reading()

    def pre_update(self, rig: Any, depsgraph: Any) -> Sequence[float]:
        """Read the scene, given the evaluated rig. The numbers are recorded, as driven parameters are."""
        raise NotImplementedError

    @classmethod
    def implicit_parameters(cls, name: str, settings: Mapping[str, Any]) -> dict[str, Parameter]:
        """Those that a graph gains by using this node."""
        return {}

    @classmethod
    def reads(cls, settings: Mapping[str, Any]) -> Reads:
        return Reads.NOTHING

    @classmethod
    def label(cls) -> str:
        return title(cls.type.rpartition(".")[2])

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

    def reshape(self) -> None:
        """Recompute what depends on the pins that are declared with `reshapes`. Changes no state."""

    def debug_line(self) -> str:
        """What it is doing now, in a few words."""
        return ""

    def find_curve(self, key: str) -> list[int]:
        """The columns of the curves that a setting names."""
        name, label = getattr(self, key), self.fields[key].label or title(key)
        if columns := self.context.layout.columns_named(name):
            return columns
        reason = f"there is no curve '{name}'" if name else "no curve is chosen"
        raise AnimGraphError(f"{label}: {reason}")

    def warn(self, message: str, is_error: bool = False) -> None:
        """Show a message and carry on."""
        self.context.problems.append(Problem(message, self.node_name, is_error))


class ValueNode(Node):
    """Gives a value. All of them run at the start of a step, before any pose node."""

    #: The type of the output socket, unless `output_kind` decides it.
    kind: ClassVar[str] = "number"
    #: Whether its value never changes, and so is in place when its users are prepared.
    is_constant: ClassVar[bool] = False

    @classmethod
    def output_kind(cls, settings: Mapping[str, Any], parameters: Mapping[str, Parameter]) -> str | None:
        return cls.kind

    def value(self, dt: float) -> Any:
        raise NotImplementedError

    def finite(self, number: float) -> float:
        if math.isfinite(number):
            return number
        self.warn(f"The result is {'NaN' if math.isnan(number) else 'infinite'}, so 0 is used")
        return 0.0


class PoseNode(Node):
    """Gives a pose. Unless overridden, each method hands over to the node's `leader`.

    Another add-on's setting would hide a method of its name, so a new one gets no name such as `length`.
    """

    #: The nodes linked to the pose pins, in order.
    sources: "list[PoseNode]"
    #: Whether all that are linked to it use one copy of it. Otherwise each has its own, with its own clock.
    is_shared: ClassVar[bool] = False
    #: Whether its own `post_update` does nothing from the second step on in which it does not play.
    can_sleep: ClassVar[bool] = False
    #: Other add-ons' nodes do not, and never sleep, as they need not call `mark_touched`.
    caches_queries: ClassVar[bool] = True

    #: What `duration` gives, if that never changes and there is no `extra_duration`.
    fixed_duration: float | None = None
    query_results: dict[Any, Any] | None = None
    #: Whether it has lately been updated, moved or restarted. Always true for one that never sleeps.
    is_touched = True

    @classmethod
    def output_kind(cls, settings: Mapping[str, Any], parameters: Mapping[str, Parameter]) -> str | None:
        return "pose"

    def link_source(self, source: "PoseNode") -> "PoseNode":
        """Take the node that is linked to the next pose pin, and return the pin's value."""
        self.sources.append(source)
        return source

    def leader(self) -> "PoseNode":
        """The input whose clock this node reports as its own."""
        return self.sources[0]

    def update(self, tick: Tick) -> None:
        """Advance clocks, update the inputs that have weight, and send events. No array work."""
        tick.update(self.leader())

    def mark_touched(self) -> None:
        """To follow any change of its state or its inputs' that `Tick.update` has not made."""
        self.query_results = None
        if not self.is_touched:
            self.is_touched = True
            self.context.sleep.wake(self)

    def find_fixed_duration(self) -> float | None:
        """Called once, after `prepare`. By default, that of the first input if it is only passed on."""
        timing = "leader", "duration", "extra_duration"
        is_passed_on = all(getattr(type(self), name) is getattr(PoseNode, name) for name in timing)
        return self.sources[0].fixed_duration if is_passed_on and self.sources else None

    def has_fixed_timing(self, entries: Iterable[Declared] = ()) -> bool:
        """Whether nothing drives its pins or those of its entries, and all inputs have fixed durations."""
        is_driven = any(each.linked for each in (self, *entries))
        return not is_driven and all(source.fixed_duration is not None for source in self.sources)

    def weighted_sources(self) -> "Iterable[PoseNode]":
        """The inputs that may have a part in its pose now."""
        return self.sources

    def coming_root_deltas(self, seconds: float) -> Iterator[RootDelta]:
        """About what each clip with a part in its pose will travel in that time, for a first guess."""
        for source in self.weighted_sources():
            yield from source.coming_root_deltas(seconds)

    def post_update(self) -> None:
        """Called in `Phase.POST_UPDATE` of every step, sources first, even if the node was not updated."""

    def update_weights(self) -> None:
        """Between frames, the pins move on without an update. Bring in any input that gains weight."""

    def plan(self, plan: Plan) -> int:
        """Add the steps that make the present pose and return the last. Changes no state."""
        return self.leader().plan(plan)

    @cached_query
    def duration(self) -> float:
        """Seconds for one cycle at the present rate. Infinite when paused."""
        return self.leader().duration()

    @cached_query
    def phase(self) -> float:
        """The cycles played since the restart, with a fraction."""
        return self.leader().phase()

    @cached_query
    def remaining(self) -> float:
        """Seconds until it has finished, and zero from then on."""
        return self.leader().remaining()

    @cached_query
    def extra_duration(self) -> float:
        """The seconds beyond one cycle that it takes to finish, as for a state that leads on to others."""
        return self.leader().extra_duration() if self.sources else 0.0

    def full_duration(self) -> float:
        """Seconds from a restart until it has finished."""
        return self.fixed_duration or self.duration() + self.extra_duration()

    @cached_query
    def seconds_played(self) -> float:
        """Seconds back to its beginning."""
        return self.leader().seconds_played() if self.sources else self.elapsed_by_phase()

    def seconds_left(self, is_backward: bool) -> float:
        """Seconds until it has played through, in one direction of time."""
        return self.seconds_played() if is_backward else self.remaining()

    @cached_query
    def is_repeating(self) -> bool:
        """Whether it goes on beyond its ends."""
        return self.leader().is_repeating() if self.sources else True

    @cached_query
    def sync_track(self) -> SyncTrack | None:
        """Its markers, if it repeats and plays forwards."""
        return self.leader().sync_track() if self.sources else None

    def shift(self, seconds: float) -> None:
        """Jump ahead, or back, without sending events."""
        if 0 < (duration := self.duration()) < math.inf:
            self.seek((self.phase() + seconds / duration) % 1.0)

    def remaining_by_phase(self) -> float:
        """`remaining` for a node whose phase runs evenly."""
        left = 1.0 - self.phase()
        return left * self.duration() if left > 1e-12 else 0.0

    def elapsed_by_phase(self) -> float:
        duration = self.duration()
        return max(self.phase(), 0.0) * duration if duration < math.inf else duration

    @cached_query
    def root_bone_weight(self) -> tuple[int, float]:
        """The bone that stands for the pose's root motion, and its per-bone weight."""
        return self.leader().root_bone_weight()

    def mean_root_bone_weight(self, weights: Weights) -> tuple[int, float]:
        """`root_bone_weight` for a blend of inputs."""
        found = [(weight, *self.sources[index].root_bone_weight()) for index, weight in weights.items()]
        return max(found)[1], sum(weight * bone_weight for weight, _, bone_weight in found)

    def seek(self, phase: float) -> None:
        """Jump to a phase without sending events."""
        self.leader().seek(phase)
        self.mark_touched()

    def restart(self) -> None:
        """Go back to the beginning, with everything beneath."""
        for owner in (self, *self.parts):
            if owner.state is not None:
                owner.state = type(owner.state)()
        for source in self.sources:
            source.restart()
        self.mark_touched()

    def fast_forward(self, tick: Tick, seconds: float | None = None) -> None:
        """Restart, and get to where it is so many seconds later, by default to its end. Sends no events."""
        self.restart()
        if 0 < (seconds := self.full_duration() if seconds is None else seconds) < math.inf:
            tick.fast_forwarding(seconds).update(self)

    def begin_play(self, tick: Tick) -> None:
        """Restart in order to play through: from its end, if time runs backwards."""
        self.fast_forward(tick, None if tick.dt < 0 else 0.0)


class EmptyPose(PoseNode):
    """Stands in for a pin that has nothing to play. It has no weight on any bone and takes no time."""

    caches_queries = False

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

    def remaining(self) -> float:
        return 0.0

    def root_bone_weight(self) -> tuple[int, float]:
        return 0, 0.0

    def seek(self, phase: float) -> None:
        pass
