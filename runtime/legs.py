"""The base of nodes that move feet, and lower the hips so that the legs still reach."""

import math
from collections.abc import Sequence
from functools import cached_property, partial
from typing import NamedTuple

from .fields import Number
from .gait import chosen_feet, feet_field
from .limb import Limb
from .posture import Posture
from .problems import AnimGraphError
from .reaching import Bending, Chain, carry, limb_end, routes
from .transforms import UNTURNED, ZERO, Quat, Transform, Vec


class Leg(NamedTuple):
    #: The bone whose head is the hip joint.
    thigh: int
    ankle: int
    #: The ankle again, if there is none.
    toe: int
    #: In the armature's units.
    length: float

    def hip(self, pose: Posture) -> Vec:
        """Without the thigh's constraints, as only Blender can solve IK, and that moves no hip."""
        return pose.as_armature(self.thigh, pose.local(self.thigh)).location


class Step(NamedTuple):
    """What is done to a foot, in armature space: a turn about the ankle, and a move."""

    shift: Vec = ZERO
    turn: Quat = UNTURNED


class Legs(Bending):
    category = "Locomotion"

    feet = feet_field()
    max_extension = Number(
        "The hips sink rather than let a leg straighten beyond this share of its length, or the pose's",
        0.95,
        minimum=0.5,
        maximum=1.0,
        advanced=True,
    )

    max_drop = Number(
        "The most that they sink for a long step, in lengths of the leg. Beyond that, the foot is drawn in",
        0.1,
        minimum=0.0,
        advanced=True,
    )

    def set_up(self) -> None:
        ground = self.context.ground
        self.legs = [self._leg(foot.bones[0], foot.bones[-1]) for foot in chosen_feet(ground, self.feet)]
        self.up = Vec(*ground.axes[2].tolist())

    def drop_for(self, pose: Posture, steps: Sequence[Step], lift: float = 0.0) -> float:
        """How far the hips must sink, once the body is lifted, for every foot to be in reach."""
        drop = 0.0
        for leg, step in zip(self.legs, steps, strict=True):
            wanted = leg.hip(pose) + self.up * lift - pose.head(leg.ankle) - step.shift
            rise = math.sqrt(max(self._reach(pose, leg) ** 2 - wanted.across(self.up).length ** 2, 0.0))
            most = lift - step.shift.dot(self.up) + self.max_drop * leg.length
            drop = max(drop, min(wanted.dot(self.up) - rise, most))
        return drop

    def place(self, pose: Posture, steps: Sequence[Step], drop: float, lift: float = 0.0) -> None:
        """A foot that is still out of reach is drawn in, at its height if it can be."""
        hips, up, goals = self.context.ground.hips, self.up, []
        for leg, step in zip(self.legs, steps, strict=True):
            foot, hip = pose[leg.ankle].turned(step.turn), leg.hip(pose) + up * (lift - drop)
            out = foot.location + step.shift - hip
            aside, most = out.across(up), math.sqrt(max(self._reach(pose, leg) ** 2 - out.dot(up) ** 2, 0.0))
            goal = hip + out - aside * max(1 - most / (aside.length or 1.0), 0.0)
            goals.append(
                (leg.ankle, goal, partial(_facing, pose, foot @ pose.rigging.rest[leg.ankle].inverted()))
            )
        for root in self._roots if lift else ():
            pose[root] = pose[root].at(pose[root].location + up * lift)
        if drop > 0:
            carry(pose, hips, pose[hips].location - up * drop)
        for ankle, goal, facing in goals:
            self.reach(pose, ankle, goal, facing)

    def _reach(self, pose: Posture, leg: Leg) -> float:
        return max(math.dist(leg.hip(pose), pose.head(leg.ankle)), self.max_extension * leg.length)

    def bend(self, pose: Posture, end: int, goal: Vec) -> None:
        joints = pose.skeleton.ancestry(end)[2::-1]
        self.require_free(pose, joints[:-1])
        limb = Limb(pose, joints, lambda: self.context.ground)
        limb.reach(limb.into.point(goal), None, 0.0)

    @cached_property
    def _roots(self) -> list[int]:
        return self.context.ground.independent(self.context.skeleton.children[-1])

    def _leg(self, ankle: int, toe: int) -> Leg:
        rigging = self.context.rigging
        pose, rest = Posture(rigging, self.context.layout.empty), rigging.rest
        route = next(routes(pose, limb_end(pose, ankle))) if rigging.is_constrained else Chain(ankle, ankle)
        above = rigging.skeleton.ancestry(route.end)[1:3] if isinstance(route, Chain) else route.bones[:2]
        if len(above) < 2:
            raise AnimGraphError(f"Feet: '{pose.name(ankle)}' needs two bones above it")
        knee, hip = (rest[bone].location for bone in above)
        return Leg(above[1], ankle, toe, math.dist(hip, knee) + math.dist(knee, rest[ankle].location))


def _facing(pose: Posture, moved: Transform, bone: int) -> Quat:
    return (moved @ pose.rigging.rest[bone]).parts().rotation
