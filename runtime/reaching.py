"""What the IK nodes share: finding, on any kind of rig, the bones that bring an end to its target."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from .constraints import Constraint
from .control import Control
from .fields import Choice
from .posture import Posture
from .problems import AnimGraphError
from .targets import Target
from .transforms import Quat, Transform, Vec

_PASSES = 8
_PART_WAY = "This may be off, as the limb is part way between IK and FK; use Two-Bone IK with a Joint Target"


class Chain(NamedTuple):
    """Bones that are turned one by one."""

    #: The one whose head is the end, and the one that gives the end its rotation.
    end: int
    hand: int


class Handle(NamedTuple):
    """The target of one of the rig's own IK constraints."""

    target: int
    constraint: Constraint
    #: The bones that the constraint turns, lowest first.
    bones: list[int]


def routes(pose: Posture, bone: int, hand: int | None = None, depth: int = 0) -> Iterator[Chain | Handle]:
    """What decides where a bone's head is. Half way between IK and FK, there are two."""
    skeleton, rigging = pose.skeleton, pose.rigging
    parent = skeleton.parents[bone]
    if depth > 32:
        raise AnimGraphError(f"The constraints of bone '{pose.name(bone)}' depend on one another")
    for target, handles in rigging.handles.items():
        for constraint, bones in handles:
            is_end = bone == target or (bones[0] in (bone, parent) and not _copied(pose, bone))
            if is_end and any(each is constraint for each, _ in pose.active(bones[0])):
                yield Handle(target, constraint, bones)
                return
    for constraint, influence in reversed(_copied(pose, bone)):
        yield from routes(pose, skeleton.index[constraint.target], None, depth + 1)
        if influence == 1:
            return
    hand = bone if hand is None else hand
    is_on_parent = (
        parent >= 0 and rigging.offsets[bone].location.length < 1e-4 * skeleton.bones[parent].length
    )
    if is_on_parent and not skeleton.bones[parent].is_control:
        yield from routes(pose, parent, hand, depth + 1)
    else:
        yield Chain(bone, hand)


def _copied(pose: Posture, bone: int) -> list[tuple[Constraint, float]]:
    return [(each, influence) for each, influence in pose.active(bone) if each.replaces]


def limb_end(pose: Posture, bone: int) -> int:
    """For a limb's IK or FK control, the bone that shows whichever of the two the limb follows."""
    rigging = pose.rigging
    if bone not in rigging.handles and pose.skeleton.bones[bone].is_control:
        held = (target for target in rigging.handles if target in rigging.dependents(bone))
        bone = next((target for target in held if grip(pose, target) == bone), bone)
    return rigging.switches.get(bone, bone)


def grip(pose: Posture, bone: int) -> int:
    """The control by which an animator would move a bone, which is itself or an ancestor.

    Of several that all belong to one IK target, such as a foot and its pivots, it is the uppermost.
    """
    bone = _movable(pose, bone)
    handles, dependents = pose.rigging.handles.keys(), pose.rigging.dependents
    while (parent := pose.skeleton.parents[bone]) >= 0 and pose.skeleton.bones[parent].is_control:
        above, own = pose.skeleton.bones[parent], handles & dependents(bone)
        is_alike = bool(own) and own == handles & dependents(parent) and above.parent is not None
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
    control, now = grip(pose, bone), pose[bone]
    wanted = now if rotation is None else now.facing(rotation)
    pose[control] = wanted.at(location) @ now.inverted() @ pose[control]
    if math.dist(pose[bone].location, location) > 1e-3 * pose.skeleton.bones[bone].length:
        pose.overruled(bone)


class Bending(Control):
    """A subclass turns a chain. On a limb that the rig's own IK moves, its target is moved instead."""

    def bend(self, pose: Posture, end: int, goal: Vec) -> None:
        """Turn the ancestors of `end` to bring its head to the goal."""
        raise NotImplementedError

    def lead(self, pose: Posture, handle: Handle, goal: Vec) -> Vec:
        """Where to put the target of the rig's own IK."""
        return goal

    def fixes_the_bend(self) -> bool:
        """Whether it decides the side to which the limb bends."""
        return False

    def reach(self, pose: Posture, named: int, goal: Vec, facing: Callable[[int], Quat | None]) -> None:
        """Bring a bone's head to a goal. `facing` gives the rotation for the bone that turns the end."""
        end = limb_end(pose, named) if pose.rigging.is_constrained else named
        found = list(routes(pose, end)) if pose.rigging.is_constrained else [Chain(end, end)]
        if len(found) > 1 and not self.fixes_the_bend():
            # Blender mixes the two limbs bone by bone, so the end arrives only if they bend to one side.
            pose.doubts[_PART_WAY] = None
        for route in found:
            tip, hand = (route.target, route.target) if isinstance(route, Handle) else route
            rotation, gap = facing(hand), Vec()
            is_copy = len(found) == 1 and end != tip and pose.control_of(end) != end
            for _ in range(_PASSES):
                self._take(pose, route, goal - gap, rotation)
                # A tweak bone may hold the end away from the limb.
                before, gap = gap, pose[end].location - pose[tip].location if is_copy else gap
                if math.dist(before, gap) <= 1e-4 * pose.skeleton.bones[end].length:
                    break

    def _take(self, pose: Posture, route: Chain | Handle, goal: Vec, rotation: Quat | None) -> None:
        if isinstance(route, Handle):
            carry(pose, route.target, self.lead(pose, route, goal), rotation)
            return
        self.bend(pose, route.end, goal)
        if rotation:
            hand = route.hand
            turned = pose[hand].facing(rotation)
            pose.set_local(hand, pose.local(hand)._replace(rotation=pose.as_local(hand, turned).rotation))

    def require_free(self, pose: Posture, bones: list[int]) -> None:
        for bone in bones if pose.rigging.is_constrained else ():
            for constraint, _ in pose.active(bone):
                if constraint.kind not in ("COPY_SCALE", "ARMATURE", "CHILD_OF"):
                    raise AnimGraphError(
                        f"Bone '{pose.name(bone)}' cannot be turned, as '{constraint.name}' constrains it"
                    )


class Reaching(Bending):
    """Brings one end to an effector."""

    effector = Target("What the end reaches for", turns=True)
    end_rotation = Choice(
        "How the end bone turns",
        "local",
        options={
            "local": "With its parent",
            "keep": "Not at all, as a planted foot",
            "effector": "As the effector is turned",
        },
        advanced=True,
    )

    def end_bone(self) -> str:
        raise NotImplementedError

    def relied_on(self) -> list[int]:
        """What the limb hangs from counts, and the limb's own mechanism does not."""
        rigging, end = self.context.rigging, self.context.skeleton.index[self.end_bone()]
        above = rigging.skeleton.ancestry(end)
        own = {
            bone
            for each in rigging.handles.values()
            for _, chain in each
            if chain[0] in above[:2]
            for bone in chain
        }
        above = [
            bone
            for bone in above[3:]
            if bone not in own and not all(c.is_followed for c in rigging.constraints[bone])
        ]
        return [*above, *(aim.bone for aim in self._aims if aim.bone >= 0)]

    def solve(self, pose: Posture) -> None:
        effector, named = self.effector(pose), pose.index(self.end_bone())
        self.reach(pose, named, effector.location, partial(self._rotation, pose, effector, named))

    def _rotation(self, pose: Posture, effector: Transform, end: int, hand: int) -> Quat | None:
        if self.end_rotation != "effector":
            return pose[hand].parts().rotation if self.end_rotation == "keep" else None
        rest = pose.rigging.rest
        return (effector @ rest[end].inverted() @ rest[hand]).parts().rotation
