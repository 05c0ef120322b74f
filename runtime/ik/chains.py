"""Finding, on any kind of rig, the bones and control bones that bring the end of a limb to its target."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from ..errors import AnimGraphError
from ..maths.transforms import Quat, Vec
from ..rig.constraints import Constraint
from ..rig.posture import Posture


class Chain(NamedTuple):
    """Bones that are turned one by one."""

    #: The one whose head is the end, and the one that gives the end its rotation.
    end: int
    hand: int


class ConstraintTarget(NamedTuple):
    """The target of one of the rig's own IK constraints."""

    target: int
    constraint: Constraint
    #: The bones that the constraint turns, lowest first.
    bones: list[int]


def routes(
    pose: Posture, bone: int, hand: int | None = None, depth: int = 0
) -> Iterator[Chain | ConstraintTarget]:
    """What decides where a bone's head is. Half way between IK and FK, there are two."""
    skeleton, constraint_graph = pose.skeleton, pose.constraint_graph
    parent = skeleton.parents[bone]
    if depth > 32:
        raise AnimGraphError(f"The constraints of bone '{pose.name(bone)}' depend on one another")
    for target, constraint_targets in constraint_graph.constraint_targets.items():
        for constraint, bones in constraint_targets:
            is_end = bone == target or (bones[0] in (bone, parent) and not _copied(pose, bone))
            if is_end and any(each is constraint for each, _ in pose.active(bones[0])):
                yield ConstraintTarget(target, constraint, bones)
                return
    for constraint, influence in reversed(_copied(pose, bone)):
        yield from routes(pose, skeleton.index[constraint.target], None, depth + 1)
        if influence == 1:
            return
    hand = bone if hand is None else hand
    is_on_parent = (
        parent >= 0 and constraint_graph.offsets[bone].location.length < 1e-4 * skeleton.bones[parent].length
    )
    if is_on_parent and not skeleton.bones[parent].is_control:
        yield from routes(pose, parent, hand, depth + 1)
    else:
        yield Chain(bone, hand)


def _copied(pose: Posture, bone: int) -> list[tuple[Constraint, float]]:
    return [(each, influence) for each, influence in pose.active(bone) if each.replaces]


def limb_end(pose: Posture, bone: int) -> int:
    """For a limb's IK or FK control, the bone that shows whichever of the two the limb follows."""
    constraint_graph = pose.constraint_graph
    if bone not in constraint_graph.constraint_targets and pose.skeleton.bones[bone].is_control:
        held = (
            target
            for target in constraint_graph.constraint_targets
            if target in constraint_graph.dependents(bone)
        )
        bone = next((target for target in held if find_control(pose, target) == bone), bone)
    return constraint_graph.switches.get(bone, bone)


def find_control(pose: Posture, bone: int) -> int:
    """The control by which an animator would move a bone, which is itself or an ancestor.

    Of several that all belong to one IK target, such as a foot and its pivots, it is the uppermost.
    """
    bone = _movable(pose, bone)
    constraint_targets, dependents = (
        pose.constraint_graph.constraint_targets.keys(),
        pose.constraint_graph.dependents,
    )
    while (parent := pose.skeleton.parents[bone]) >= 0 and pose.skeleton.bones[parent].is_control:
        above, own = pose.skeleton.bones[parent], constraint_targets & dependents(bone)
        is_alike = bool(own) and own == constraint_targets & dependents(parent) and above.parent is not None
        if not (is_alike and above.is_movable and len(pose.skeleton.children[parent]) == 1):
            break
        bone = parent
    return bone


def _movable(pose: Posture, bone: int) -> int:
    for _ in range(32):
        bone = pose.control_of(bone)
        about = pose.skeleton.bones[bone]
        if (about.is_control and about.is_movable and not about.connected) or about.parent is None:
            break
        bone = pose.skeleton.parents[bone]
    return bone


def carry(pose: Posture, bone: int, location: Vec, rotation: Quat | None = None) -> None:
    """Move a bone's control so that the bone comes to a place."""
    control, now = find_control(pose, bone), pose[bone]
    wanted = now if rotation is None else now.facing(rotation)
    pose[control] = wanted.at(location) @ now.inverted() @ pose[control]
    if math.dist(pose[bone].location, location) > 1e-3 * pose.skeleton.bones[bone].length:
        pose.overruled(bone)
