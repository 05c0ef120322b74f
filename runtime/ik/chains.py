"""Finding, on any kind of rig, the bones and control bones that bring the end of a limb to its target."""

from collections.abc import Iterator
from typing import NamedTuple

from ..errors import AnimGraphError
from ..maths.rows import rarely
from ..maths.transforms import Quat, Vec
from ..rig.constraints import Constraint
from ..rig.posture import Posture


class Chain(NamedTuple):
    """Bones that are turned one by one."""

    #: The one whose head is the end, and the one that gives the end its rotation.
    end: int
    hand: int
    #: Its share of a limb that is a mix of several chains.
    weight: float = 1.0

    @property
    def tip(self) -> int:
        return self.end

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
    influence: float
    #: The limb's end if that is a child of the lowest of them, or else -1.
    end: int
    weight: float = 1.0

    @property
    def tip(self) -> int:
        return self.target


def require_free(pose: Posture, bones: list[int]) -> None:
    """Refuse bones whose rotation a constraint would override."""
    for bone in bones if pose.constraint_graph.is_constrained else ():
        for constraint, _ in pose.active(bone):
            if not _leaves_rotation(constraint.detailed or constraint):
                name = pose.name(bone)
                raise AnimGraphError(f"Bone '{name}' cannot be turned, as '{constraint.name}' constrains it")


def _leaves_rotation(constraint: Constraint) -> bool:
    """Whether the bone still rotates as far as its own channels do."""
    if constraint.kind == "DRIVER":
        return not any(name.startswith("rotation") for name in constraint.keyed)
    if constraint.kind == "ACTION":
        return bool(constraint.settings["mix_mode"] != "REPLACE")
    return constraint.kind in ("COPY_SCALE", "ARMATURE", "CHILD_OF")


def find_chains(
    pose: Posture, bone: int, hand: int | None = None, depth: int = 0, weight: float = 1.0
) -> Iterator[Chain | ConstraintTarget]:
    """What decides where a bone's head is. Half way between IK and FK, there are two."""
    skeleton, constraint_graph = pose.skeleton, pose.constraint_graph
    parent = skeleton.parents[bone]
    if depth > 32:
        raise AnimGraphError(f"The constraints of bone '{pose.name(bone)}' depend on one another")
    for target, constraint_targets in constraint_graph.constraint_targets.items():
        for constraint, bones in constraint_targets:
            is_end = bone == target or (bones[0] in (bone, parent) and not _copied(pose, bone))
            for each, influence in pose.active(bones[0]) if is_end else ():
                if each is constraint:
                    end = bone if bones[0] == parent and bone != target else -1
                    yield ConstraintTarget(target, constraint, bones, influence, end, weight)
                    return
    for constraint, influence in reversed(_copied(pose, bone)):
        yield from find_chains(pose, skeleton.index[constraint.target], None, depth + 1, weight * influence)
        if influence == 1:
            return
        weight *= 1 - influence
    hand = bone if hand is None else hand
    offset = constraint_graph.offsets[bone].location
    is_on_parent = parent >= 0 and offset.length < 1e-4 * skeleton.bones[parent].length
    if is_on_parent and not skeleton.bones[parent].is_control:
        yield from find_chains(pose, parent, hand, depth + 1, weight)
    else:
        yield Chain(bone, hand, weight)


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
    control = find_control(pose, bone)
    if rotation is None:
        pose.move(control, location - pose.head(bone))
    else:
        pose[control] = pose[bone].facing(rotation).at(location) @ pose[bone].inverted() @ pose[control]
    if rarely(pose.head(bone).distance(location) > 1e-3 * pose.skeleton.bones[bone].length):
        pose.overruled(bone)


def rotate_by_control(pose: Posture, bone: int, rotation: Quat) -> None:
    """Give a bone a rotation in armature space, unless a constraint decides that."""
    control = pose.control_of(bone)
    if all(_leaves_rotation(each.detailed or each) for each, _ in pose.active(control)):
        if control != bone:
            rotation = rotation @ pose[bone].parts().rotation.inverted() @ pose[control].parts().rotation
        Chain(control, control).rotate_hand(pose, rotation)
