"""What the nodes of one rig share."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from .clip import Clip
from .ground import Ground
from .odometer import Odometer
from .parameters import Parameter, Values
from .pose import Layout
from .problems import AnimGraphError, Problem, suggestion
from .skeleton import Bone, Skeleton

if TYPE_CHECKING:
    from .sets import SetStack


class Event(NamedTuple):
    name: str
    #: The share of its clip in the final pose, by the rules of the nodes in between.
    weight: float
    #: The node that sent it.
    node: str
    #: The scene frame on which it happened, with a fraction.
    frame: float


@dataclass(frozen=True)
class Rig:
    """What makes one rig play a graph differently from another."""

    #: Called only if a node needs the bones at rest. Without it, no bone has a parent.
    skeleton: Callable[[], Skeleton] | None = field(default=None, compare=False)
    #: Gives a clip of the rig's own keys that is valid around a scene frame, if it has any.
    own_keys: Callable[[float], Clip | None] | None = field(default=None, compare=False)
    #: Starts the random draws of the nodes that have no seed of their own.
    seed: int = 0
    #: The set that fills the slots at the start. The graph's first if empty.
    default_set: str = ""
    #: In place of the Output's settings of these names, unless empty.
    root_motion: str = ""
    root_bone: str = ""
    #: In armature space, such as 'Z' or '-Y'. Found from the bones if empty.
    up_axis: str = ""
    #: Its shape keys and custom properties, which a mask may name even if no clip keys them.
    sliders: frozenset[str] = frozenset()


class Chosen(int):
    """The value of a choice parameter: an index that knows its name."""

    name: str


@dataclass
class Context:
    layout: Layout
    parameters: Mapping[str, Parameter]
    #: Finds a clip by name, or raises AnimGraphError.
    clip: Callable[[str], Clip]
    rig: Rig = field(default_factory=Rig)
    #: The frame that the present step ends on, and how much of that step is left out for a sub-frame.
    frame: int = 0
    shortfall: float = 0.0
    #: The parameters on this step and the one before. There is none before the first.
    values: Values = ()
    previous_values: Values | None = None
    #: What the present step has brought up.
    events: list[Event] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    odometer: Odometer = field(default_factory=Odometer)
    sets: "SetStack" = field(init=False)

    @cached_property
    def skeleton(self) -> Skeleton:
        return self.rig.skeleton() if self.rig.skeleton else Skeleton(map(Bone, self.layout.bones))

    @property
    def uses_skeleton(self) -> bool:
        return "skeleton" in vars(self)

    @cached_property
    def ground(self) -> Ground:
        return Ground(self.skeleton, self.rig.root_bone, self.rig.up_axis)

    def reader(self, name: str, warn: Callable[[str], None]) -> Callable[[], Any]:
        """A function that gives a parameter's present value, always finite."""
        if name not in self.parameters:
            raise AnimGraphError(f"The graph has no parameter '{name}'{suggestion(name, self.parameters)}")
        index, parameter = list(self.parameters).index(name), self.parameters[name]

        def finite(number: float) -> float:
            if math.isfinite(number):
                return number
            warn(f"Parameter '{name}' is {'NaN' if math.isnan(number) else 'infinite'}, so 0 is used")
            return 0.0

        if parameter.type == "trigger":
            return lambda: self.values[index] and not (self.previous_values and self.previous_values[index])
        if parameter.type == "vector":
            return lambda: tuple(map(finite, self.values[index]))
        if parameter.type == "choice":
            choices = [Chosen(place) for place in range(len(parameter.choices))]
            for chosen, choice in zip(choices, parameter.choices, strict=True):
                chosen.name = choice
            return lambda: choices[self.values[index]]
        return lambda: finite(self.values[index])
