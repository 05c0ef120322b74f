"""The base of nodes that move feet, and lower the hips so that the legs still reach."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from ...analysis.feet import chosen_feet, feet_field
from ...analysis.gait import overview
from ...errors import AnimGraphError
from ...fields import Number
from ...ik.chains import (
    Chain,
    ConstraintTarget,
    find_chains,
    limb_end,
    move_by_control,
    require_free,
)
from ...ik.limbs import chains_to_solve
from ...ik.two_bone import TwoBoneSolver
from ...locomotion.foot_plant import FootOffset
from ...maths.arrays import unit
from ...maths.transforms import Quat, Transform, Vec, ratio
from ...rig.posture import Posture
from ..control.skeletal_control import SkeletalControl

#: In lengths of the leg: a knee that stands out so far on average has a way to bend.
_BENT = 0.03


class Leg(NamedTuple):
    #: The bone whose head is the hip joint.
    thigh: int
    ankle: int
    #: The ankle again, if there is none.
    toe: int
    #: In the armature's units.
    length: float
    #: Only of a foot that does not hang from its leg, as in the export of an IK rig.
    shin: int | None = None

    def hip(self, pose: Posture) -> Vec:
        """Without the thigh's constraints, as only Blender can solve IK, and that moves no hip."""
        return pose.as_armature(self.thigh, pose.local(self.thigh)).location


class Legs(SkeletalControl):
    category = "Locomotion"

    feet = feet_field()
    max_extension = Number(
        "The hips sink to keep a leg within this fraction of its length, unless the pose is straighter",
        0.95,
        minimum=0.5,
        maximum=1.0,
        advanced=True,
    )

    max_drop = Number(
        "The most that the hips sink for a long step, in leg lengths. Then the foot is drawn in",
        0.1,
        minimum=0.0,
        advanced=True,
    )

    def set_up(self) -> None:
        ground = self.context.ground
        self._feet = chosen_feet(ground, self.feet)
        self.legs = [self._leg(foot.bones[0], foot.bones[-1]) for foot in self._feet]
        self.up = Vec(*ground.axes[2].tolist())
        self._knees = dict(self._knee_ways())

    def drop_for(self, pose: Posture, steps: Sequence[FootOffset], lift: float = 0.0) -> float:
        """How far the hips must sink, once the body is lifted, for every foot to be in reach."""
        drop = 0.0
        for leg, step in zip(self.legs, steps, strict=True):
            wanted = leg.hip(pose) + self.up * lift - pose.head(leg.ankle) - step.shift
            rise = _other_side(self._reach(pose, leg), wanted.across(self.up).length)
            most = lift - step.shift.dot(self.up) + self.max_drop * leg.length
            drop = max(drop, min(wanted.dot(self.up) - rise, most))
        return drop

    def place(self, pose: Posture, steps: Sequence[FootOffset], drop: float, lift: float = 0.0) -> None:
        """A foot that is still out of reach is drawn in, at its height if it can be."""
        hips, up, goals = self.context.ground.hips, self.up, []
        ends = {
            leg.ankle: (leg.thigh, leg.shin, pose[leg.shin].inverted().point(pose.head(leg.ankle)))
            for leg in self.legs
            if leg.shin is not None
        }
        for leg, step in zip(self.legs, steps, strict=True):
            foot, hip = pose[leg.ankle].turned(step.rotation), leg.hip(pose) + up * (lift - drop)
            out = foot.location + step.shift - hip
            aside, most = out.across(up), _other_side(self._reach(pose, leg), out.dot(up))
            goal = hip + out - aside * max(1 - most / (aside.length or 1.0), 0.0)
            moved = foot @ pose.constraint_graph.rest[leg.ankle].inverted()
            goals.append((leg.ankle, goal, partial(_facing, pose, moved)))
        for root in self._roots if lift else ():
            pose[root] = pose[root].at(pose[root].location + up * lift)
        if drop > 0:
            move_by_control(pose, hips, pose[hips].location - up * drop)
        for ankle, goal, facing in goals:
            if ankle in ends:
                self._bend_towards(pose, *ends[ankle], goal)
                pose[ankle] = pose[ankle].facing(facing(ankle)).at(goal)
            else:
                self._solve_leg(pose, ankle, goal, facing)

    def _bend_towards(self, pose: Posture, thigh: int, shin: int, end: Vec, goal: Vec) -> None:
        """For a leg that has no bone at its end, which is given in the shin's space."""
        require_free(pose, [thigh, shin])
        hip = pose.head(thigh)
        pose.swing(thigh, pose[shin].point(end) - hip, goal - hip)
        knee, line, span = pose.head(shin), (goal - hip).unit(), math.dist(goal, hip)
        upper, lower = math.dist(hip, knee), math.dist(knee, pose[shin].point(end))
        along = min(ratio(upper * upper - lower * lower + span * span, 2 * span), upper)
        # A knee that is straight bends forwards.
        moved = pose[thigh] @ pose.constraint_graph.rest[thigh].inverted()
        ahead = moved.direction(self.context.ground.forward)
        out = (knee - hip + ahead * (0.01 * upper)).across(line).unit()
        pose.swing(thigh, knee - hip, line * along + out * _other_side(upper, along))
        pose.swing(shin, pose[shin].point(end) - pose.head(shin), goal - pose.head(shin))

    def _reach(self, pose: Posture, leg: Leg) -> float:
        return max(math.dist(leg.hip(pose), pose.head(leg.ankle)), self.max_extension * leg.length)

    def _solve_leg(self, pose: Posture, ankle: int, target: Vec, rotation_of: Callable[[int], Quat]) -> None:
        for chain, goal, rotation in chains_to_solve(pose, ankle, target, rotation_of):
            if isinstance(chain, ConstraintTarget):
                move_by_control(pose, chain.target, goal, rotation)
                continue
            joints = pose.skeleton.ancestry(chain.end)[2::-1]
            require_free(pose, joints[:-1])
            if chain.end in self._knees:
                _bend_naturally(pose, joints[0], joints[1], chain.end, self._knees[chain.end])
            solver = TwoBoneSolver(pose, joints, lambda: self.context.ground)
            solver.reach(solver.into.point(goal), None, 0.0)
            chain.rotate_hand(pose, rotation)

    @cached_property
    def _roots(self) -> list[int]:
        return self.context.ground.independent(self.context.skeleton.children[-1])

    def _leg(self, ankle: int, toe: int) -> Leg:
        constraint_graph = self.context.constraint_graph
        pose, rest = Posture(constraint_graph, self.context.layout.empty), constraint_graph.rest
        is_plain, ancestry = not constraint_graph.is_constrained, constraint_graph.skeleton.ancestry
        chain = Chain(ankle, ankle) if is_plain else next(find_chains(pose, limb_end(pose, ankle)))
        above = ancestry(chain.end)[1:3] if isinstance(chain, Chain) else chain.bones[:2]
        shin = self._shin_beside(ankle) if len(above) < 2 else None
        above = above if shin is None else ancestry(shin)[:2]
        if len(above) < 2:
            raise AnimGraphError(f"Feet: '{pose.name(ankle)}' needs two bones above it")
        knee, hip = (rest[bone].location for bone in above)
        return Leg(above[1], ankle, toe, math.dist(hip, knee) + math.dist(knee, rest[ankle].location), shin)

    def _knee_ways(self) -> Iterator[tuple[int, Vec]]:
        """By its ankle, the side to which a knee stands out in the graph's clips, in the thigh's space."""
        context, legs = self.context, [leg for leg in self.legs if leg.shin is None]
        if context.constraint_graph.is_constrained or not (legs and context.clips):
            return
        bones = [bone for leg in legs for bone in context.skeleton.ancestry(leg.ankle)[2::-1]]
        samples = overview(context.clips, context.layout)
        matrices = np.concatenate([context.skeleton.matrices(poses, bones) for poses in samples])
        for leg, joints in zip(legs, np.split(matrices, len(legs), axis=1), strict=True):
            hip, knee, ankle = joints[..., :3, 3].swapaxes(0, 1)
            line = unit(ankle - hip)
            out = np.cross(line, np.cross(knee - hip, line))
            way = (out[:, None] * unit(joints[:, 0, :3, :3].swapaxes(1, 2))).sum(axis=-1).mean(axis=0)
            if np.linalg.norm(way) > _BENT * leg.length:
                yield leg.ankle, Vec(*way.tolist())

    def _shin_beside(self, ankle: int) -> int | None:
        return next((leg.bones[1] for leg in self.context.ground.body.legs if leg.bones[2:] == [ankle]), None)


def _other_side(longest: float, side: float) -> float:
    """Of a right triangle."""
    return math.sqrt(max(longest * longest - side * side, 0.0))


def _bend_naturally(pose: Posture, thigh: int, shin: int, ankle: int, way: Vec) -> None:
    """Mirror a knee that is keyed past straight, or it would snap from side to side in a shortened leg."""
    hip, knee, end = map(pose.head, (thigh, shin, ankle))
    way = pose[thigh].direction(way).across((end - hip).unit()).unit()
    if (out := way.dot(knee - hip)) < 0:
        pose.swing(thigh, knee - hip, knee - hip - way * (2 * out))
        pose.swing(shin, pose.head(ankle) - pose.head(shin), end - pose.head(shin))


def _facing(pose: Posture, moved: Transform, bone: int) -> Quat:
    return (moved @ pose.constraint_graph.rest[bone]).parts().rotation
