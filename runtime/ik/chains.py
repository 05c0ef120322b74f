"""Finding, on any kind of rig, the bones and control bones that bring the end of a limb to its target."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

from ..errors import AnimGraphError
from ..maths.transforms import Quat, Vec
from ..rig.constraints import Constraint
from ..rig.posture import Posture

_PASSES = 8
_PART_WAY = "This may be off, as the limb is part way between IK and FK; use Two-Bone IK with a Joint Target"


class Chain(NamedTuple):
    """Bones that are turned one by one."""

    #: The one whose head is the end, and the one that gives the end its rotation.
    end: int
    hand: int

    def rotate_hand(self, pose: Posture, rotation: Quat | None) -> None:
        """Give the end its rotation in armature space, if it has one."""
        if rotation:
            local = pose.as_local(self.hand, pose[self.hand].facing(rotation))
            pose.set_local(self.hand, pose.local(self.hand)._replace(rotation=local.rotation))


class ConstraintTarget(NamedTuple):
    """The target of one of the rig's own IK constraints."""

    target: int
    constraint: Constraint
    #: The bones that the constraint turns, lowest first.
    bones: list[int]


def chains_to_solve(
    pose: Posture, bone: int, goal: Vec, rotation_of: Callable[[int], Quat | None], has_pole: bool = False
) -> Iterator[tuple[Chain | ConstraintTarget, Vec, Quat | None]]:
    """Each chain that must be solved to bring a bone's head to a goal, with its own goal and end rotation.

    On a plain rig that is one chain. Solve each before taking the next, as a chain that misses comes again.
    """
    end = limb_end(pose, bone) if pose.constraint_graph.is_constrained else bone
    found = list(find_chains(pose, end)) if pose.constraint_graph.is_constrained else [Chain(end, end)]
    if len(found) > 1 and not has_pole:
        # Blender mixes the two limbs bone by bone, so the end arrives only if they bend to one side.
        pose.doubts[_PART_WAY] = None
    for chain in found:
        tip, hand = (chain.target, chain.target) if isinstance(chain, ConstraintTarget) else chain
        rotation, gap = rotation_of(hand), Vec()
        is_copy = len(found) == 1 and end != tip and pose.control_of(end) != end
        for _ in range(_PASSES):
            yield chain, goal - gap, rotation
            # A tweak bone may hold the end away from the limb.
            before, gap = gap, pose[end].location - pose[tip].location if is_copy else gap
            if math.dist(before, gap) <= 1e-4 * pose.skeleton.bones[end].length:
                break


def require_free(pose: Posture, bones: list[int]) -> None:
    """Refuse bones whose rotation a constraint would override."""
    for bone in bones if pose.constraint_graph.is_constrained else ():
        for constraint, _ in pose.active(bone):
            if constraint.kind not in ("COPY_SCALE", "ARMATURE", "CHILD_OF"):
                name = pose.name(bone)
                raise AnimGraphError(f"Bone '{name}' cannot be turned, as '{constraint.name}' constrains it")


def find_chains(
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
        yield from find_chains(pose, skeleton.index[constraint.target], None, depth + 1)
        if influence == 1:
            return
    hand = bone if hand is None else hand
    offset = constraint_graph.offsets[bone].location
    is_on_parent = parent >= 0 and offset.length < 1e-4 * skeleton.bones[parent].length
    if is_on_parent and not skeleton.bones[parent].is_control:
        yield from find_chains(pose, parent, hand, depth + 1)
    else:
        yield Chain(bone, hand)


def _copied(pose: Posture, bone: int) -> list[tuple[Constraint, float]]:
    return [(each, influence) for each, influence in pose.active(bone) if each.replaces]


def limb_end(pose: Posture, bone: int) -> int:
    """For a limb's IK or FK control bone, the bone that shows whichever of the two the limb follows."""
    constraint_graph = pose.constraint_graph
    if bone not in constraint_graph.constraint_targets and pose.skeleton.bones[bone].is_control:
        moved = constraint_graph.dependents(bone)
        held = (target for target in constraint_graph.constraint_targets if target in moved)
        bone = next((target for target in held if find_control(pose, target) == bone), bone)
    return constraint_graph.switches.get(bone, bone)


def find_control(pose: Posture, bone: int) -> int:
    """The control bone by which an animator would move a bone, which is itself or an ancestor.

    Of several that all belong to one IK target, such as a foot and its pivots, it is the uppermost.
    """
    bone = _movable(pose, bone)
    constraint_targets = pose.constraint_graph.constraint_targets.keys()
    dependents = pose.constraint_graph.dependents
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


def move_by_control(pose: Posture, bone: int, location: Vec, rotation: Quat | None = None) -> None:
    """Move a bone's control bone so that the bone comes to a position."""
    control, now = find_control(pose, bone), pose[bone]
    wanted = now if rotation is None else now.facing(rotation)
    pose[control] = wanted.at(location) @ now.inverted() @ pose[control]
    if math.dist(pose[bone].location, location) > 1e-3 * pose.skeleton.bones[bone].length:
        pose.overruled(bone)
