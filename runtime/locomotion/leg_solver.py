"""Moving the feet of any rig, and lowering the hips so that the legs still reach."""

import math
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import cached_property, partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..analysis.bone_tracks import overview
from ..analysis.feet import Foot
from ..animation.clip import Clip
from ..errors import AnimGraphError
from ..ik.chains import Chain, ConstraintTarget, find_chains, limb_end, move_by_control, require_free
from ..ik.limbs import chains_to_solve
from ..ik.two_bone import TwoBoneSolver
from ..maths.arrays import unit
from ..maths.rows import anywhere, divisor, maximum, minimum, sqrt
from ..maths.transforms import ZERO, Quat, Transform, Vec, ratio
from ..rig.constraint_graph import ConstraintGraph
from ..rig.ground_space import GroundSpace
from ..rig.pose import Layout
from ..rig.posture import Posture
from .foot_plant import FootOffset

#: In lengths of the leg: a knee that stands out so far on average has a way to bend.
_BENT = 0.03


class Leg(NamedTuple):
    #: The bone whose head is the hip joint.
    thigh: int
    #: In a stub leg, its last bone.
    ankle: int
    #: The ankle again, if there is none.
    toe: int
    #: In the armature's units.
    length: float
    #: Only of a foot that does not hang from its leg, as in the export of an IK rig.
    shin: int | None = None
    #: Only of a stub leg: where it meets the ground, in its last bone's space.
    sole: Vec = ZERO

    def foot(self, pose: Posture) -> Vec:
        """The ankle, or the sole of a stub."""
        return pose[self.ankle].point(self.sole) if any(self.sole) else pose.head(self.ankle)

    def ball(self, pose: Posture) -> Vec:
        """The toe, or else the foot."""
        return self.foot(pose) if self.toe == self.ankle else pose.head(self.toe)

    def hip(self, pose: Posture) -> Vec:
        """Without the thigh's constraints, as only Blender can solve IK, and that moves no hip."""
        return pose.own_head(self.thigh)


class LegSpan(NamedTuple):
    """A leg as a pose has it, in armature space."""

    hip: Vec
    foot: Vec
    #: How far from the hip the foot may be put.
    reach: float


class LegSolver:
    def __init__(
        self,
        ground: GroundSpace,
        constraint_graph: ConstraintGraph,
        layout: Layout,
        feet: Sequence[Foot],
        clips: Iterable[Clip],
        max_extension: float = 1.0,
    ) -> None:
        """The clips show which way the knees bend."""
        self._ground, self._max_extension = ground, max_extension
        self.feet, self.up = feet, Vec(*ground.axes[2].tolist())
        self.legs = [self._leg(Posture(constraint_graph, layout.empty), foot) for foot in feet]
        above = (ground.skeleton.ancestry(bone)[1:] for leg in self.legs for bone in (leg.thigh, leg.ankle))
        self._hang_from_hips = not constraint_graph.is_constrained and all(
            ground.hips in each for each in above
        )
        self._knees = {} if constraint_graph.is_constrained else dict(self._knee_ways(clips, layout))

    @property
    def signature(self) -> Hashable:
        """What it has learnt from the clips."""
        return tuple(self._knees.items())

    def with_feet_solved(self, pose: Posture) -> Posture:
        """The pose, with the rig's own IK evaluated if a foot hangs from it."""
        for leg in self.legs if pose.constraint_graph.unsure else ():
            leg.ball(pose)
        return pose.restarted(pose.constraint_graph.solving_ik, {}, {}) if pose.blender_only else pose

    def spans(self, pose: Posture) -> tuple[LegSpan, ...]:
        spans = []
        for leg in self.legs:
            hip, foot = leg.hip(pose), leg.foot(pose)
            spans.append(LegSpan(hip, foot, maximum(hip.distance(foot), self._max_extension * leg.length)))
        return tuple(spans)

    def drop_for(
        self, spans: Sequence[LegSpan], steps: Sequence[FootOffset], max_drop: float, lift: float = 0.0
    ) -> float:
        """How far the hips must sink, once the body is lifted, for every foot to be in reach."""
        drop = 0.0
        for leg, span, step in zip(self.legs, spans, steps, strict=True):
            wanted = span.hip + self.up * lift - span.foot - step.shift
            rise = _other_side(span.reach, wanted.across(self.up).length)
            most = lift - step.shift.dot(self.up) + max_drop * leg.length
            drop = maximum(drop, minimum(wanted.dot(self.up) - rise, most))
        return drop

    def place(self, pose: Posture, steps: Sequence[FootOffset], drop: float, lift: float = 0.0) -> None:
        """A foot that is still out of reach is drawn in, at its height if it can be."""
        up, goals = self.up, []
        ends = {
            leg: pose[leg.shin].inverted().point(leg.foot(pose)) for leg in self.legs if leg.shin is not None
        }
        # Legs that simply hang from the hips are bent before the body moves, so they are evaluated only once.
        rise, is_body_first = up * (lift - drop), not self._hang_from_hips
        for leg, span, step in zip(self.legs, self.spans(pose), steps, strict=True):
            out = span.foot + step.shift - span.hip - rise
            aside, most = out.across(up), _other_side(span.reach, out.dot(up))
            goal = (
                (span.hip + rise if is_body_first else span.hip)
                + out
                - aside * maximum(1 - most / divisor(aside.length), 0.0)
            )
            goals.append((leg, goal, partial(_facing, pose, leg.ankle, pose[leg.ankle], step.rotation)))
        if is_body_first:
            self._move_body(pose, drop, lift)
        for leg, goal, facing in goals:
            if leg.shin is not None:
                self._bend_towards(pose, leg.thigh, leg.shin, ends[leg], goal)
                if leg.shin != leg.ankle:
                    pose[leg.ankle] = pose[leg.ankle].facing(facing(leg.ankle)).at(goal)
            elif leg.thigh == leg.ankle:
                _point_stub(pose, leg, goal)
            else:
                self._solve_leg(pose, leg.ankle, goal, facing)
        if not is_body_first:
            self._move_body(pose, drop, lift)

    def _move_body(self, pose: Posture, drop: float, lift: float) -> None:
        if anywhere(lift != 0):
            with pose.only(lift != 0):
                for root in self._roots:
                    pose.move(root, self.up * lift)
        if anywhere(drop != 0):
            with pose.only(drop != 0):
                move_by_control(pose, self._ground.hips, pose.head(self._ground.hips) - self.up * drop)

    def _bend_towards(self, pose: Posture, thigh: int, shin: int, end: Vec, goal: Vec) -> None:
        """For a leg that has no bone at its end, which is given in the shin's space."""
        require_free(pose, [thigh, shin])
        hip = pose.head(thigh)
        pose.swing(thigh, pose[shin].point(end) - hip, goal - hip)
        knee, line, span = pose.head(shin), (goal - hip).unit(), goal.distance(hip)
        upper, lower = hip.distance(knee), knee.distance(pose[shin].point(end))
        along = minimum(ratio(upper * upper - lower * lower + span * span, 2 * span), upper)
        # A knee that is straight bends forwards.
        moved = pose[thigh] @ pose.constraint_graph.rest[thigh].inverted()
        ahead = moved.direction(self._ground.forward)
        out = (knee - hip + ahead * (0.01 * upper)).across(line).unit()
        pose.swing(thigh, knee - hip, line * along + out * _other_side(upper, along))
        pose.swing(shin, pose[shin].point(end) - pose.head(shin), goal - pose.head(shin))

    def _solve_leg(self, pose: Posture, ankle: int, target: Vec, rotation_of: Callable[[int], Quat]) -> None:
        for chain, goal, rotation in chains_to_solve(pose, ankle, target, rotation_of):
            if isinstance(chain, ConstraintTarget):
                move_by_control(pose, chain.target, goal, rotation)
                continue
            joints = pose.skeleton.ancestry(chain.end)[2::-1]
            require_free(pose, joints[:-1])
            if chain.end in self._knees:
                _bend_naturally(pose, joints[0], joints[1], chain.end, self._knees[chain.end])
            solver = TwoBoneSolver(pose, joints, lambda: self._ground)
            solver.reach(solver.into.point(goal), None, 0.0)
            chain.rotate_hand(pose, rotation)

    @cached_property
    def _roots(self) -> list[int]:
        return self._ground.independent(self._ground.skeleton.children[-1])

    def _leg(self, pose: Posture, foot: Foot) -> Leg:
        ankle, toe, rest = foot.bones[0], foot.bones[-1], pose.constraint_graph.rest
        known = next((leg.bones for leg in self._ground.body.legs if leg.bones[-1:] == [ankle]), [])
        is_plain = foot.is_stub or not pose.constraint_graph.is_constrained
        chain = Chain(ankle, ankle) if is_plain else next(find_chains(pose, limb_end(pose, ankle)))
        shin = None
        if isinstance(chain, ConstraintTarget):
            count = chain.bones.index(known[0]) + 1 if known and known[0] in chain.bones else 2
            above = chain.bones[:count]
        elif foot.is_stub:
            above, shin = known[::-1], ankle if known[1:] else None
        elif known and known[0] not in pose.skeleton.ancestry(ankle) and chain.end == ankle:
            above, shin = known[1::-1], known[1]
        else:
            above = pose.skeleton.ancestry(chain.end)[1:3]
        if len(above) < 2 and not foot.is_stub:
            raise AnimGraphError(f"Feet: '{pose.name(ankle)}' needs two bones above it")
        joints = [rest[ankle].point(foot.sole), *(rest[bone].location for bone in above)]
        return Leg(above[-1], ankle, toe, sum(math.dist(*pair) for pair in pairwise(joints)), shin, foot.sole)

    def _knee_ways(self, clips: Iterable[Clip], layout: Layout) -> Iterator[tuple[int, Vec]]:
        """By its ankle, the side to which a knee stands out in the clips, in the thigh's space."""
        skeleton = self._ground.skeleton
        legs = [leg for leg in self.legs if leg.shin is None and leg.thigh != leg.ankle]
        bones = [bone for leg in legs for bone in skeleton.ancestry(leg.ankle)[2::-1]]
        if not (legs and (samples := list(overview(clips, layout, self._ground, bones)))):
            return
        for leg, joints in zip(legs, np.split(np.concatenate(samples), len(legs), axis=1), strict=True):
            hip, knee, ankle = joints[..., :3, 3].swapaxes(0, 1)
            line = unit(ankle - hip)
            out = np.cross(line, np.cross(knee - hip, line))
            way = (out[:, None] * unit(joints[:, 0, :3, :3].swapaxes(1, 2))).sum(axis=-1).mean(axis=0)
            if np.linalg.norm(way) > _BENT * leg.length:
                yield leg.ankle, Vec(*way.tolist())


def _point_stub(pose: Posture, leg: Leg, goal: Vec) -> None:
    """A leg of one bone cannot bend, so it slides up into the body, if it is free to."""
    require_free(pose, [leg.thigh])
    hip = pose.head(leg.thigh)
    pose.swing(leg.thigh, leg.foot(pose) - hip, goal - hip)
    if not pose.skeleton.bones[leg.thigh].connected:
        pose.move(leg.thigh, goal - leg.foot(pose))


def _other_side(longest: float, side: float) -> float:
    """Of a right triangle."""
    return sqrt(maximum(longest * longest - side * side, 0.0))


def _bend_naturally(pose: Posture, thigh: int, shin: int, ankle: int, way: Vec) -> None:
    """Mirror a knee that is keyed past straight, or it would snap from side to side in a shortened leg."""
    hip, knee, end = map(pose.head, (thigh, shin, ankle))
    way = pose[thigh].direction(way).across((end - hip).unit()).unit()
    out = way.dot(knee - hip)
    if anywhere(out < 0):
        with pose.only(out < 0):
            pose.swing(thigh, knee - hip, knee - hip - way * (2 * out))
            pose.swing(shin, pose.head(ankle) - pose.head(shin), end - pose.head(shin))


def _facing(pose: Posture, ankle: int, foot: Transform, turn: Quat, bone: int) -> Quat:
    """The rotation of a bone that goes with the ankle, once that has turned from where it is in `foot`."""
    rest = pose.constraint_graph.rest
    return turn @ (foot if bone == ankle else foot @ rest[ankle].inverted() @ rest[bone]).parts().rotation
