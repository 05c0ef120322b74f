"""Blender's bone constraints, as far as control rigs are built of them.

A control must know where a bone ends up, also on frames that Blender has not evaluated.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from .constraint_solvers import SOLVERS
from .decomposition import blend
from .probes import Probe
from .transforms import IDENTITY, ZERO, Transform

if TYPE_CHECKING:
    from .posture import Posture

#: The kinds that turn a chain of bones above their owner, after all other constraints.
CHAINED = ("IK", "SPLINE_IK")


class Dial(NamedTuple):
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
    #: Blender's type. One that is not followed leaves the bone in doubt.
    kind: str
    #: Bones of the same rig, each with its weight.
    targets: tuple[tuple[str, float | Dial], ...] = ()
    influence: float | Dial = 1.0
    mute: float | Dial = 0.0
    #: Under Blender's names, such as 'LOCAL_WITH_PARENT'.
    owner_space: str = "POSE"
    target_space: str = "POSE"
    #: The bone that a custom space is that of.
    space_bone: str = ""
    #: The rest, under Blender's names. A number that is keyed is a Dial.
    settings: Mapping[str, Any] = field(default_factory=dict)
    #: In place of a bone of the rig, the object that is the target, and the one that gives the custom space.
    target_object: Probe | None = None
    space_object: Probe | None = None

    @property
    def target(self) -> str:
        return self.targets[0][0] if self.targets else ""

    @property
    def is_followed(self) -> bool:
        return self.kind in SOLVERS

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
    def objects(self) -> list[Probe]:
        return [each for each in (self.target_object, self.space_object) if each]

    @property
    def uses_world(self) -> bool:
        """Whether the rig's own transform can change the result. An influence is applied in the world."""
        is_whole = self.replaces or self.kind == "ARMATURE"
        is_outside = not is_whole and "WORLD" in (self.owner_space, self.target_space)
        return self.is_followed and (is_outside or self.influence != 1 or bool(self.objects))

    def dials(self) -> list[Dial]:
        numbers = (self.influence, self.mute, *(weight for _, weight in self.targets), *self._keyed.values())
        return [number for number in numbers if isinstance(number, Dial)]

    @cached_property
    def _keyed(self) -> dict[str, Dial]:
        return {name: value for name, value in self.settings.items() if isinstance(value, Dial)}

    def apply(self, pose: "Posture", bone: int, own: Transform, influence: float) -> Transform:
        settings = self.settings
        if self._keyed:
            settings = {**settings, **{name: pose.number(dial) for name, dial in self._keyed.items()}}
        if self.replaces:
            moved = self._target_bone(pose, settings)
        else:
            seen = self._into(self.owner_space, pose, bone, bone, own)
            moved = SOLVERS[self.kind](settings, seen, self._target(pose, bone, settings))
            # Whatever space a Child Of reads its owner in, Blender takes the result to be in the world.
            moved = self._out_of("WORLD" if self.kind == "CHILD_OF" else self.owner_space, pose, bone, moved)
        if influence == 1:
            return moved
        blended, angle = blend(pose.to_world(own), pose.to_world(moved), influence)
        if angle > math.pi - 1e-5:
            # Blender's own rounding then decides which way round it goes.
            about = f"'{self.name}' on '{pose.name(bone)}'"
            pose.doubts[f"This may be off, as {about} is part way through exactly half a turn"] = None
        return pose.from_world(blended)

    def _target(self, pose: "Posture", owner: int, settings: Mapping[str, Any]) -> Transform:
        if self.kind == "ARMATURE":
            return self._skinning(pose)
        if self.target_object:
            placed = pose.from_world(pose.objects[self.target_object])
            return self._into(self.target_space, pose, -1, owner, placed)
        if not self.targets:
            return IDENTITY
        return self._into(
            self.target_space, pose, pose.index(self.target), owner, self._target_bone(pose, settings)
        )

    def _target_bone(self, pose: "Posture", settings: Mapping[str, Any]) -> Transform:
        placed = pose[bone := pose.skeleton.index[self.target]]
        along = settings.get("head_tail")
        return (
            placed.at(placed.point((0.0, along * pose.skeleton.bones[bone].length, 0.0))) if along else placed
        )

    def _skinning(self, pose: "Posture") -> Transform:
        total, summed = 0.0, [0.0] * 12
        for name, dial in self.targets:
            if (weight := pose.number(dial)) > 0:
                bone = pose.skeleton.index[name]
                moved = pose[bone] @ pose.rigging.rest[bone].inverted()
                total, summed = total + weight, [a + weight * b for a, b in zip(summed, moved, strict=True)]
        return Transform(part / total for part in summed) if total else IDENTITY

    def _into(self, space: str, pose: "Posture", bone: int, owner: int, placed: Transform) -> Transform:
        """From armature space to one of a bone's."""
        if space == "POSE":
            return placed
        if space == "WORLD":
            return pose.to_world(placed)
        if space == "LOCAL":
            return pose.as_basis(bone, placed)
        if space == "LOCAL_OWNER_ORIENT":
            turn = (pose.rigging.rest[owner].inverted() @ pose.rigging.rest[bone]).at(ZERO)
            return turn @ pose.as_basis(bone, placed) @ turn.inverted()
        return self._origin(space, pose, bone).inverted() @ placed

    def _out_of(self, space: str, pose: "Posture", bone: int, seen: Transform) -> Transform:
        if space == "POSE":
            return seen
        if space == "WORLD":
            return pose.from_world(seen)
        return pose.from_basis(bone, seen) if space == "LOCAL" else self._origin(space, pose, bone) @ seen

    def _origin(self, space: str, pose: "Posture", bone: int) -> Transform:
        if space == "LOCAL_WITH_PARENT":
            return pose.rigging.rest[bone]
        if self.space_bone:
            return pose[self.space_bone]
        return pose.from_world(pose.objects[self.space_object] if self.space_object else IDENTITY)
