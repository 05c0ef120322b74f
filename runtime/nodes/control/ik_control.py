"""What the IK nodes share."""

import math
from collections.abc import Callable
from functools import partial

from ...errors import AnimGraphError
from ...fields import Choice
from ...ik.chains import Chain, ConstraintTarget, carry, limb_end, routes
from ...maths.transforms import Quat, Transform, Vec
from ...rig.posture import Posture
from .control import Control
from .targets import Target

_PASSES = 8
_PART_WAY = "This may be off, as the limb is part way between IK and FK; use Two-Bone IK with a Joint Target"


class Bending(Control):
    """A subclass turns a chain. On a limb that the rig's own IK moves, its target is moved instead."""

    def bend(self, pose: Posture, end: int, goal: Vec) -> None:
        """Turn the ancestors of `end` to bring its head to the goal."""
        raise NotImplementedError

    def lead(self, pose: Posture, ik_target: ConstraintTarget, goal: Vec) -> Vec:
        """Where to put the target of the rig's own IK."""
        return goal

    def fixes_the_bend(self) -> bool:
        """Whether it decides the side to which the limb bends."""
        return False

    def reach(self, pose: Posture, named: int, goal: Vec, facing: Callable[[int], Quat | None]) -> None:
        """Bring a bone's head to a goal. `facing` gives the rotation for the bone that turns the end."""
        end = limb_end(pose, named) if pose.constraint_graph.is_constrained else named
        found = list(routes(pose, end)) if pose.constraint_graph.is_constrained else [Chain(end, end)]
        if len(found) > 1 and not self.fixes_the_bend():
            # Blender mixes the two limbs bone by bone, so the end arrives only if they bend to one side.
            pose.doubts[_PART_WAY] = None
        for route in found:
            tip, hand = (route.target, route.target) if isinstance(route, ConstraintTarget) else route
            rotation, gap = facing(hand), Vec()
            is_copy = len(found) == 1 and end != tip and pose.control_of(end) != end
            for _ in range(_PASSES):
                self._take(pose, route, goal - gap, rotation)
                # A tweak bone may hold the end away from the limb.
                before, gap = gap, pose[end].location - pose[tip].location if is_copy else gap
                if math.dist(before, gap) <= 1e-4 * pose.skeleton.bones[end].length:
                    break

    def _take(self, pose: Posture, route: Chain | ConstraintTarget, goal: Vec, rotation: Quat | None) -> None:
        if isinstance(route, ConstraintTarget):
            carry(pose, route.target, self.lead(pose, route, goal), rotation)
            return
        self.bend(pose, route.end, goal)
        if rotation:
            hand = route.hand
            turned = pose[hand].facing(rotation)
            pose.set_local(hand, pose.local(hand)._replace(rotation=pose.as_local(hand, turned).rotation))

    def require_free(self, pose: Posture, bones: list[int]) -> None:
        for bone in bones if pose.constraint_graph.is_constrained else ():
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
        constraint_graph, end = self.context.constraint_graph, self.context.skeleton.index[self.end_bone()]
        above = constraint_graph.skeleton.ancestry(end)
        own = {
            bone
            for each in constraint_graph.constraint_targets.values()
            for _, chain in each
            if chain[0] in above[:2]
            for bone in chain
        }
        above = [
            bone
            for bone in above[3:]
            if bone not in own and not all(c.is_followed for c in constraint_graph.constraints[bone])
        ]
        return [*above, *(aim.bone for aim in self._aims if aim.bone >= 0)]

    def solve(self, pose: Posture) -> None:
        effector, named = self.effector(pose), pose.index(self.end_bone())
        self.reach(pose, named, effector.location, partial(self._rotation, pose, effector, named))

    def _rotation(self, pose: Posture, effector: Transform, end: int, hand: int) -> Quat | None:
        if self.end_rotation != "effector":
            return pose[hand].parts().rotation if self.end_rotation == "keep" else None
        rest = pose.constraint_graph.rest
        return (effector @ rest[end].inverted() @ rest[hand]).parts().rotation
