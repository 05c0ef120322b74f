"""All the feet and the body on ground meshes, from step to step."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from ...maths.rows import clamp, decay, everywhere, maximum, minimum, where
from ...maths.transforms import ZERO, Quat, Transform, Vec, ratio
from ..body_tilt import Footing, Tilt
from ..foot_plant import FootOffset, FootState
from ..leg_solver import LegSolver
from ..terrain import GroundPlane
from .foot_placement import FootPlacer, FootPose, Placement
from .footholds import Footprint, Ground
from .pelvis import Pelvis, lag_on, line_through
from .soles import Outline, Sole
from .stance import Stance
from .strides import Stride

#: In seconds: the half-life of the body's level move.
_SIDESTEP = 0.1
#: In leg lengths: a swinging foot keeps so far below its hip, if the ground lets it.
_FOLDED = 0.45


class Footwork(NamedTuple):
    """In the world."""

    feet: tuple[Placement, ...]
    pelvis: Pelvis
    under_body: GroundPlane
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

        lift = ratio(line - floor, scale)
        footings = (
            Footing(into.point(each.point) - solver.up * self._floor, into.direction(each.normal))
            for each in feet
        )
        tilt = solver.tilt_for(
            earlier.tilt if earlier else None, stance.spans, steps, footings, self._max_drop, lift, dt
        )
        drops = solver.drops(solver.tilted(stance.spans, tilt), steps, self._max_drop, lift)
        ceilings = [line - drop * scale for drop in drops]
        pelvis = work.pelvis.advanced(
            work.feet,
            feet,
            ceilings,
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
        hit = stance.surface.beneath(pelvis.point + up * size)
        is_near = hit.is_found & (hit.point.dot(up) > height - size)
        work = Footwork(feet, pelvis, where(is_near, GroundPlane(*hit[1:]), feet[0].foothold), aside, bound)
        top = maximum(line, height)
        return GroundState(tuple(steps), (top - floor) / scale, (top - height) / scale, tilt, moved, work)

    def _start(self, stance: Stance, poses: Sequence[FootPose], floor: float, size: float) -> Footwork:
        """On the ground that is nearest under the hips, or else on the highest there."""
        surface, up = stance.surface, stance.surface.up
        start = stance.below.across(up) + up * floor
        hit = surface.beneath(start + up * size)
        if not everywhere(hit.is_found):
            hit = where(hit.is_found, hit, surface.beneath(start + up * (100 * size)))
        plane = where(hit.is_found, GroundPlane(*hit[1:]), GroundPlane(start, up))
        feet = tuple(placer.start(pose, plane, up) for placer, pose in zip(self._placers, poses, strict=True))
        return Footwork(feet, Pelvis.start(plane.point, len(feet)), plane)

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
                ground, pose, before, other.foothold, aside - before.aside, velocity, body, dt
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
            arm = where(arm.dot(up) > sole.rise, heel + ahead * sole.heel_to_toe, arm)
        under = (ankle + arm).across(up) + up * self._floor
        moved = Transform.of(ankle - under, step.rotation) @ Transform.of(span.foot * -1.0)
        outline = Outline(*(each * stance.scale for each in sole.outline))
        return FootPose(
            world.point(under).across(stance.surface.up),
            Footprint(world.direction(ahead).unit(), world.direction(left).unit(), outline),
            world.direction((under - span.hip).across(up)),
            maximum((span.hip - ankle).dot(up) - _FOLDED * leg.length, 0.0) * stance.scale,
            maximum(hold.plant, clamp(3 - 2 * (minimum(*hold.foot.heights) + hold.lift))),
            bones,
            world.at(ZERO) @ moved,
        )
