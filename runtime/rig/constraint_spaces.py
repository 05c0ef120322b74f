"""Applying a constraint: bringing its owner and its target into their spaces, and the result back."""

import math
from collections.abc import Mapping
from typing import Any, Protocol

from ..maths.decomposition import blend
from ..maths.transforms import IDENTITY, ZERO, Transform
from .constraint_graph import ConstraintGraph
from .constraint_solvers import SOLVERS
from .constraints import Constraint, DrivenValue
from .scene_query import SceneQuery
from .skeleton import Skeleton


class Spaces(Protocol):
    """What a constraint needs of a `Posture`."""

    skeleton: Skeleton
    constraint_graph: ConstraintGraph
    objects: Mapping[SceneQuery, Transform]
    doubts: dict[str, None]

    def __getitem__(self, key: int | str) -> Transform: ...
    def index(self, bone: int | str) -> int: ...
    def name(self, bone: int) -> str: ...
    def number(self, number: float | DrivenValue) -> float: ...
    def as_basis(self, bone: int, transform: Transform) -> Transform: ...
    def from_basis(self, bone: int, basis: Transform) -> Transform: ...
    def to_world(self, transform: Transform) -> Transform: ...
    def from_world(self, transform: Transform) -> Transform: ...


def apply_constraint(
    constraint: Constraint, pose: Spaces, bone: int, own: Transform, influence: float
) -> Transform:
    settings = constraint.settings
    if constraint.keyed:
        settings = {**settings, **{name: pose.number(value) for name, value in constraint.keyed.items()}}
    if constraint.replaces:
        moved = _target_bone(constraint, pose, settings)
    else:
        seen = _into(constraint, constraint.owner_space, pose, bone, bone, own)
        moved = SOLVERS[constraint.kind](settings, seen, _target(constraint, pose, bone, settings))
        # Whatever space a Child Of reads its owner in, Blender takes the result to be in the world.
        space = "WORLD" if constraint.kind == "CHILD_OF" else constraint.owner_space
        moved = _out_of(constraint, space, pose, bone, moved)
    if influence == 1:
        return moved
    blended, angle = blend(pose.to_world(own), pose.to_world(moved), influence)
    if angle > math.pi - 1e-5:
        # Blender's own rounding then decides which way round it goes.
        about = f"'{constraint.name}' on '{pose.name(bone)}'"
        pose.doubts[f"This may be off, as {about} is part way through exactly half a turn"] = None
    return pose.from_world(blended)


def _target(constraint: Constraint, pose: Spaces, owner: int, settings: Mapping[str, Any]) -> Transform:
    if constraint.kind == "ARMATURE":
        return _skinning(constraint, pose)
    if constraint.target_object:
        placed = pose.from_world(pose.objects[constraint.target_object])
        return _into(constraint, constraint.target_space, pose, -1, owner, placed)
    if not constraint.targets:
        return IDENTITY
    placed = _target_bone(constraint, pose, settings)
    return _into(constraint, constraint.target_space, pose, pose.index(constraint.target), owner, placed)


def _target_bone(constraint: Constraint, pose: Spaces, settings: Mapping[str, Any]) -> Transform:
    placed = pose[bone := pose.skeleton.index[constraint.target]]
    along = settings.get("head_tail")
    return placed.at(placed.point((0.0, along * pose.skeleton.bones[bone].length, 0.0))) if along else placed


def _skinning(constraint: Constraint, pose: Spaces) -> Transform:
    total, summed = 0.0, [0.0] * 12
    for name, driven_value in constraint.targets:
        if (weight := pose.number(driven_value)) > 0:
            bone = pose.skeleton.index[name]
            moved = pose[bone] @ pose.constraint_graph.rest[bone].inverted()
            total, summed = total + weight, [a + weight * b for a, b in zip(summed, moved, strict=True)]
    return Transform(part / total for part in summed) if total else IDENTITY


def _into(
    constraint: Constraint, space: str, pose: Spaces, bone: int, owner: int, placed: Transform
) -> Transform:
    """From armature space to one of a bone's."""
    if space == "POSE":
        return placed
    if space == "WORLD":
        return pose.to_world(placed)
    if space == "LOCAL":
        return pose.as_basis(bone, placed)
    if space == "LOCAL_OWNER_ORIENT":
        turn = (pose.constraint_graph.rest[owner].inverted() @ pose.constraint_graph.rest[bone]).at(ZERO)
        return turn @ pose.as_basis(bone, placed) @ turn.inverted()
    return _origin(constraint, space, pose, bone).inverted() @ placed


def _out_of(constraint: Constraint, space: str, pose: Spaces, bone: int, seen: Transform) -> Transform:
    if space == "POSE":
        return seen
    if space == "WORLD":
        return pose.from_world(seen)
    return pose.from_basis(bone, seen) if space == "LOCAL" else _origin(constraint, space, pose, bone) @ seen


def _origin(constraint: Constraint, space: str, pose: Spaces, bone: int) -> Transform:
    if space == "LOCAL_WITH_PARENT":
        return pose.constraint_graph.rest[bone]
    if constraint.space_bone:
        return pose[constraint.space_bone]
    return pose.from_world(pose.objects[constraint.space_object] if constraint.space_object else IDENTITY)
