"""All the feet and the body on ground meshes, from step to step."""

import math
from collections.abc import Callable, Sequence
from functools import reduce
from operator import or_
from typing import NamedTuple

from ...maths.rows import anywhere, clamp, decay, everywhere, maximum, minimum, where
from ...maths.transforms import ZERO, Quat, Transform, Vec, ratio
from ..body_tilt import Footing, Tilt
from ..foot_plant import FootOffset, FootState
from ..leg_posing import other_side
from ..leg_solver import LegSolver
from ..terrain import GroundPlane
from .foot_placement import FootPlacer, FootPose, Placement
from .footholds import Footprint, Ground
from .knees import Knee
from .pelvis import Pelvis, lag_on, line_through
from .soles import Outline, Sole
from .stance import Stance
from .strides import Stride

#: In seconds: the half-life of the body's level move.
_SIDESTEP = 0.1
#: In leg lengths: a swinging foot keeps so far below its hip, if the ground lets it.
_FOLDED = 0.45
#: On a descent, the hips rise by so many times the grade times what the pose itself lacks of that.
_MARGIN = 2.5
#: In leg lengths: the most that a foot is kept up for its knee's sake.
_LATE = 0.15


class Footwork(NamedTuple):
    """In the world."""

    feet: tuple[Placement, ...]
    pelvis: Pelvis
    under_body: GroundPlane
    knees: tuple[Knee, ...]
    #: The body's level move: downhill of its feet, and aside with feet that avoid a wall or a drop.
    aside: Vec = ZERO
    #: The same, half way through its smoothing.
    bound: Vec = ZERO

    def carried(self, move_of: Callable[[float], Transform]) -> "Footwork":
        feet = tuple(foot.carried(move_of(foot.foothold.mesh)) for foot in self.feet)
        move = move_of(self.under_body.mesh)
        return Footwork(
            feet,
            self.pelvis.carried(move),
            self.under_body.carried(move),
            self.knees,
            move.direction(self.aside),
            move.direction(self.bound),
        )


class GroundState(NamedTuple):
    """What is done to the feet and the body, in armature space."""

    steps: tuple[FootOffset, ...]
    lift: float
    drop: float
    #: Only of a body on four or more legs.
    tilt: Tilt | None
    #: Only on meshes: the body's level move, and what the next step goes on from.
    aside: Vec | None = None
    footwork: Footwork | None = None

    @property
    def patches(self) -> tuple[GroundPlane, ...]:
        """The ground under the body, and then that on which each foot stands or will land."""
        work = self.footwork
        return (work.under_body, *(foot.foothold for foot in work.feet)) if work else ()

    def carried(self, move_of: Callable[[float], Transform]) -> "GroundState":
        """Each part goes with its mesh. `move_of` gives that move in the world, for an index or NO_MESH."""
        return self._replace(footwork=self.footwork and self.footwork.carried(move_of))


class Walker:
    def __init__(
        self, solver: LegSolver, soles: Sequence[Sole], stride: Stride, max_step: float, max_drop: float
    ) -> None:
        self._solver, self._max_step, self._max_drop = solver, max_step, max_drop
        self._placers = [FootPlacer(sole, stride) for sole in soles]
        self._floor = min(sole.floor for sole in soles)

    def advanced(
        self,
        earlier: GroundState | None,
        stance: Stance,
        holds: Sequence[FootState],
        level_steps: Sequence[FootOffset],
        dt: float,
    ) -> GroundState:
        """`level_steps` are what would be done to the feet on the rig's own floor."""
        solver, into, up, scale = self._solver, stance.into, stance.surface.up, stance.scale
        size, floor = solver.legs[0].length * scale, stance.below.dot(up) + self._floor * scale
        poses = [
            self._pose(stance, index, *each)
            for index, each in enumerate(zip(holds, level_steps, strict=True))
        ]
        if not (work := earlier and earlier.footwork):
            work, dt = self._start(stance, poses, floor, size), 0.0
        limits = self._limits(stance, work, dt)
        if limits:
            poses = [
                pose._replace(give=self._give(stance, work, index, level_steps[index], limits[index][0]))
                for index, pose in enumerate(poses)
            ]
        velocity = work.pelvis.paced(stance.below, up, dt)
        feet = self._placed(stance, work, poses, velocity, dt)
        line, climb = line_through(feet, stance.below, velocity, up, size)
        bound = sum((foot.aside for foot in feet), lag_on(climb, velocity, size) if len(feet) < 4 else ZERO)
        bound = bound.mixed(work.bound, kept := decay(dt, _SIDESTEP))
        aside = bound.mixed(work.aside, kept)
        moved, steps = into.direction(aside), []
        for pose, foot, span, step in zip(poses, feet, stance.spans, level_steps, strict=True):
            ankle = stance.world.point(span.foot + step.shift) - pose.position - up * floor
            shift = into.point(foot.point + Quat.between(up, foot.normal).turn(ankle)) - span.foot - moved
            steps.append(
                FootOffset(shift, Quat.between(solver.up, into.direction(foot.normal)) @ step.rotation)
            )

        high = line + work.pelvis.raised
        lift = ratio(high - floor, scale)
        footings = (
            Footing(into.point(each.point) - solver.up * self._floor, into.direction(each.normal))
            for each in feet
        )
        tilt = solver.tilt_for(
            earlier.tilt if earlier else None, stance.spans, steps, footings, self._max_drop, lift, dt
        )
        drops = solver.drops(solver.tilted(stance.spans, tilt), steps, self._max_drop, lift)
        ceilings = [high - drop * scale for drop in drops]
        # The pose may hold a foot so near its hip that the leg has nothing to spare for higher ground.
        margin = _MARGIN * clamp(-climb / maximum(velocity.length, size))
        cramps = (
            (step.shift - level.shift).dot(solver.up) * scale
            - where(pose.room < 0, pose.room * margin, pose.room)
            for step, level, pose in zip(steps, level_steps, poses, strict=True)
        )
        pelvis = work.pelvis.advanced(
            work.feet,
            feet,
            ceilings,
            line if tilt else floor + reduce(maximum, cramps),
            (line, climb),
            stance.below,
            velocity,
            up,
            size,
            dt,
            looks_ahead=not tilt,
            walks=stance.walks,
        )
        steps = [
            step._replace(shift=step.shift + solver.up * (leg.short / scale))
            for step, leg in zip(steps, pelvis.legs, strict=True)
        ]
        height = pelvis.point.dot(up)
        steps, knees = self._eased(stance, feet, steps, limits, tilt, (height - floor) / scale)
        hit = stance.surface.beneath(pelvis.point + up * size)
        is_near = hit.is_found & (hit.point.dot(up) > height - size)
        work = Footwork(
            feet, pelvis, where(is_near, GroundPlane(*hit[1:]), feet[0].foothold), knees, aside, bound
        )
        top = maximum(high, height)
        return GroundState(tuple(steps), (top - floor) / scale, (top - height) / scale, tilt, moved, work)

    def _limits(self, stance: Stance, work: Footwork, dt: float) -> list[tuple[float, float]]:
        """Of each leg's extension. Empty if there are none."""
        if not anywhere(work.knees[0].extension > 0):
            return []
        return [
            knee.limits(span.hip.distance(span.foot) / leg.length, foot.stride, dt)
            for knee, span, leg, foot in zip(
                work.knees, stance.spans, self._solver.legs, work.feet, strict=True
            )
        ]

    def _give(self, stance: Stance, work: Footwork, index: int, step: FootOffset, least: float) -> float:
        span, up = stance.spans[index], self._solver.up
        out = span.hip - span.end(step) + stance.into.direction(work.aside - work.feet[index].nudge)
        below = other_side(least * self._solver.legs[index].length, out.across(up).length)
        return where(below > 0, (out.dot(up) - below) * stance.scale, math.inf)

    def _eased(
        self,
        stance: Stance,
        feet: Sequence[Placement],
        steps: list[FootOffset],
        limits: Sequence[tuple[float, float]],
        tilt: Tilt | None,
        lift: float,
    ) -> tuple[list[FootOffset], tuple[Knee, ...]]:
        """Near an edge, a foot comes down no faster than its knee may straighten."""
        legs, up = self._solver.legs, self._solver.up
        is_rough = reduce(or_, (foot.is_rough > 0 for foot in feet))
        if tilt or legs[0].cannon or legs[0].thigh == legs[0].ankle or not anywhere(is_rough):
            return steps, (Knee(),) * len(feet)
        eased, knees = [], []
        for index, (leg, span, step) in enumerate(zip(legs, stance.spans, steps, strict=True)):
            out = span.hip + up * lift - span.end(step)
            if limits:
                below = other_side(limits[index][1] * leg.length, out.across(up).length)
                short = clamp(out.dot(up) - below, 0.0, _LATE * leg.length)
                rise = up * where(is_rough, short, 0.0)
                out, step = where(
                    is_rough & (short > 0), (out - rise, step._replace(shift=step.shift + rise)), (out, step)
                )
            eased.append(step)
            knees.append(
                where(
                    is_rough, Knee(out.length / leg.length, span.hip.distance(span.foot) / leg.length), Knee()
                )
            )
        return eased, tuple(knees)

    def _start(self, stance: Stance, poses: Sequence[FootPose], floor: float, size: float) -> Footwork:
        """On the ground that is nearest under the hips, or else on the highest there."""
        surface, up = stance.surface, stance.surface.up
        start = stance.below.across(up) + up * floor
        hit = surface.beneath(start + up * size)
        if not everywhere(hit.is_found):
            hit = where(hit.is_found, hit, surface.beneath(start + up * (100 * size)))
        plane = where(hit.is_found, GroundPlane(*hit[1:]), GroundPlane(start, up))
        feet = tuple(placer.start(pose, plane, up) for placer, pose in zip(self._placers, poses, strict=True))
        return Footwork(feet, Pelvis.start(plane.point, len(feet)), plane, (Knee(),) * len(feet))

    def _placed(
        self, stance: Stance, work: Footwork, poses: Sequence[FootPose], velocity: Vec, dt: float
    ) -> tuple[Placement, ...]:
        """Each foot keeps near the level of the other one of its pair."""
        legs, feet = self._solver.legs, list(work.feet)
        aside, body = (
            sum((foot.aside for foot in feet), ZERO),
            work.pelvis.point.dot(stance.surface.up) + work.pelvis.speed * dt,
        )
        for index, (leg, placer, pose, before) in enumerate(
            zip(legs, self._placers, poses, work.feet, strict=True)
        ):
            size = (leg.length + leg.cannon) * stance.scale
            ground, other = (
                Ground(stance.surface, size, self._max_step * size),
                feet[min(index ^ 1, len(feet) - 1)],
            )
            feet[index] = placer.placed(
                ground, pose, before, other, aside - before.aside, velocity, stance.shortening, body, dt
            )
        return tuple(feet)

    def _pose(self, stance: Stance, index: int, hold: FootState, step: FootOffset) -> FootPose:
        world, up, leg, sole = (
            stance.world,
            self._solver.up,
            self._solver.legs[index],
            self._placers[index].sole,
        )
        span, bones = stance.spans[index], stance.bones[index]
        left = step.rotation.turn(bones[0].direction(sole.side).across(up).unit())
        ahead, arm = left.cross(up), step.rotation.turn(bones[1].point(leg.sole) - span.foot)
        ankle = span.foot + step.shift
        if sole.rolls:
            # On its heel, a foot has still to lie flat.
            heel = step.rotation.turn(bones[0].point(sole.ends[0][1]) - span.foot)
            is_on_heel = arm.dot(up) > sole.rise
            if leg.toe == leg.ankle:
                tip = step.rotation.turn(bones[0].point(sole.ends[1][1]) - span.foot)
                is_on_heel, arm = tip.dot(up) > heel.dot(up), tip - ahead * sole.toe_to_tip
            arm = where(is_on_heel, heel + ahead * sole.heel_to_toe, arm)
        under = (ankle + arm).across(up) + up * self._floor
        moved = Transform.of(ankle - under, step.rotation) @ Transform.of(span.foot * -1.0)
        outline = Outline(*(each * stance.scale for each in sole.outline))
        return FootPose(
            world.point(under).across(stance.surface.up),
            Footprint(world.direction(ahead).unit(), world.direction(left).unit(), outline),
            world.direction((under - span.hip).across(up)),
            ((span.hip - ankle).dot(up) - _FOLDED * leg.length) * stance.scale,
            maximum(hold.plant, clamp(3 - 2 * (minimum(*hold.foot.heights) + hold.lift))),
            bones,
            world.at(ZERO) @ moved,
        )
