"""Blender's bone constraints, as far as control rigs are built of them.

A skeletal control must know where a bone ends up, also on frames that Blender has not evaluated.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from .constraint_solvers import SOLVERS
from .scene_query import SceneQuery

#: The kinds that turn a chain of bones above their owner, after all other constraints.
CHAINED = ("IK", "SPLINE_IK")


class DrivenValue(NamedTuple):
    """A number that follows one of the rig's custom properties, such as an IK/FK switch."""

    #: The property, as a curve is named.
    curve: str
    #: The number when the property is 0, 1, 2 and so on.
    table: tuple[float, ...]

    def at(self, value: float) -> float:
        below = math.floor(min(max(0.0, value), len(self.table) - 2))
        return self.table[below] + (self.table[below + 1] - self.table[below]) * (value - below)


@dataclass(frozen=True)
class Constraint:
    name: str
    #: Blender's type. One that is not supported adds to the Posture's `doubts`.
    kind: str
    #: Bones of the same rig, each with its weight.
    targets: tuple[tuple[str, float | DrivenValue], ...] = ()
    influence: float | DrivenValue = 1.0
    mute: float | DrivenValue = 0.0
    #: Under Blender's names, such as 'LOCAL_WITH_PARENT'.
    owner_space: str = "POSE"
    target_space: str = "POSE"
    #: The bone that a custom space is that of.
    space_bone: str = ""
    #: The rest, under Blender's names. A number that is keyed is a DrivenValue.
    settings: Mapping[str, Any] = field(default_factory=dict)
    #: In place of a bone of the rig, the object that is the target, and the one that gives the custom space.
    target_object: SceneQuery | None = None
    space_object: SceneQuery | None = None
    #: An IK constraint's pole, where that is no bone of the rig.
    pole_object: SceneQuery | None = None
    #: An IK constraint is slow to evaluate, and a driver's value must be recorded. So both count as not
    #: supported, and have a second form that is, for a node that cannot do without them.
    detailed: "Constraint | None" = None
    is_detailed: bool = False
    #: On that form, the bones whose transforms its drivers read.
    driver_bones: tuple[str, ...] = ()

    @property
    def target(self) -> str:
        return self.targets[0][0] if self.targets else ""

    @cached_property
    def is_supported(self) -> bool:
        return self.is_detailed or self.kind in SOLVERS

    @cached_property
    def replaces(self) -> bool:
        """Whether at full influence it puts the bone on another of the rig's, and leaves nothing else."""
        return (
            self.kind == "COPY_TRANSFORMS"
            and bool(self.targets)
            and self.owner_space == self.target_space in ("WORLD", "POSE")
            and self.settings["mix_mode"] == "REPLACE"
            and not self.settings["remove_target_shear"]
        )

    @cached_property
    def objects(self) -> list[SceneQuery]:
        return [each for each in (self.target_object, self.space_object, self.pole_object) if each]

    @property
    def uses_world(self) -> bool:
        """Whether the rig's own transform can change the result. An influence is applied in the world."""
        if self.kind not in SOLVERS:
            return bool(self.objects)
        is_whole = self.replaces or self.kind == "ARMATURE"
        is_outside = not is_whole and "WORLD" in (self.owner_space, self.target_space)
        return is_outside or self.influence != 1 or bool(self.objects)

    def driven_values(self) -> list[DrivenValue]:
        numbers = (self.influence, self.mute, *(weight for _, weight in self.targets), *self.keyed.values())
        return [number for number in numbers if isinstance(number, DrivenValue)]

    @cached_property
    def keyed(self) -> dict[str, DrivenValue]:
        return {name: value for name, value in self.settings.items() if isinstance(value, DrivenValue)}
