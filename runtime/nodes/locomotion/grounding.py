"""The half of Foot Lock that stands the feet and the body on the ground."""

from collections.abc import Hashable, Sequence
from functools import partial

from ...animation.plan import evaluate
from ...errors import DegenerateError
from ...fields import Boolean, CollectionName, Number
from ...graph.tick import Tick
from ...locomotion.bearing import Bearing, Bones
from ...locomotion.foot_heights import hover_heights, planted_heights, walks_among
from ...locomotion.foot_plant import FREE, Foot, FootOffset, FootState
from ...locomotion.ground.footwork import GroundState, Walker
from ...locomotion.ground.pacing import Pacing
from ...locomotion.ground.soles import Sole
from ...locomotion.ground.stance import Stance
from ...locomotion.ground.strides import FULL_STRIDES, Shortening, Stride
from ...locomotion.leg_solver import LegSpan
from ...locomotion.terrain import Cast, Surface, Terrain
from ...maths.rows import anywhere, decay, is_finite, maximum, minimum, sign, usually
from ...maths.transforms import IDENTITY, ZERO, Quat, Transform, Vec, ratio
from ...rig.posture import Posture
from .legs import Legs

#: In seconds: the half-life of the hips' coming up on level ground.
_RECOVERY = 0.1
#: In leg lengths: a sole may be so deep in the floor, and one that swings stays so far above that.
_GIVE, _CLEAR = 0.004, 0.025
#: In contact heights: skin that is higher, or that a foot lacks, counts as so high.
_ALOFT = 10.0


class Grounding(Legs):
    ground = CollectionName("Meshes to walk on. Without any, the ground is level with the rig")
    contact_height = Number(
        "A foot is locked up to this height and free from 1.5 times as high, in leg lengths",
        0.04,
        minimum=0.001,
        advanced=True,
    )
    max_step = Number(
        "The highest step that a foot takes, in leg lengths. What is higher is a wall, or a drop",
        0.6,
        minimum=0.0,
        advanced=True,
    )

    shorten_strides = Boolean(
        "On stairs and steep slopes, take shorter steps and travel less far with them", True, advanced=True
    )

    _pacing: Pacing | None = None

    def set_up(self) -> None:
        super().set_up()
        context, legs = self.context, self.legs
        self.terrain = Terrain(context, self.ground)
        for prop in self.terrain.left_out[:3]:
            self.warn(f"Ground: it leaves out '{prop.name}', which {prop.caveat}")
        measured = context.ground, self.solver.feet, context.layout
        heights = planted_heights(*measured, context.clips)
        clips = context.clips if context.accumulator.is_used else ()
        hovers = hover_heights(
            walks_among(*measured, clips), heights, self.contact_height * legs[0].length / 2
        )
        #: A foot that stays above the ground is lowered by this.
        self._hovers = hovers.tolist()
        self._soles = [Sole(context.ground, *each) for each in zip(legs, heights.tolist(), strict=True)]
        self._bearings = [
            Bearing(sole.hulls, sole.ends[0][1] if sole.rolls else leg.sole, self.up)
            for leg, sole in zip(legs, self._soles, strict=True)
        ]
        #: The legs of one bone that have a sole of skin, and are free to slide under the body.
        self._stubs = [
            index
            for index, (leg, sole) in enumerate(zip(legs, self._soles, strict=True))
            if leg.thigh == leg.ankle and sole.hulls and not context.skeleton.bones[leg.thigh].connected
        ]
        #: The heights at which each foot's two ends are down.
        self._planted = [
            [
                height + hover
                for height in (
                    [sole.floor, sole.floor if leg.toe == leg.ankle else joints[1]] if sole.rolls else joints
                )
            ]
            for leg, sole, joints, hover in zip(
                legs, self._soles, heights.tolist(), self._hovers, strict=True
            )
        ]
        rest, left = context.constraint_graph.rest, self.up.cross(context.ground.forward)
        #: In each ankle's own space.
        self._sides = [rest[leg.ankle].inverted().direction(left) for leg in legs]
        #: At rest, from each ankle to the fore end of its foot.
        self._toes = [
            self._foot(index, (rest[leg.ankle], rest[leg.toe]), 0.0, IDENTITY, self.up).joints[1]
            - rest[leg.ankle].point(leg.sole)
            for index, leg in enumerate(legs)
        ]
        walk = next(walks_among(*measured, clips), None) if self.terrain else None
        self._stride = Stride.of(walk, legs[0].length + legs[0].cannon)
        self._walker = Walker(self.solver, self._soles, self._stride, self.max_step, self.max_drop)
        is_aboard = all(obj.vehicle for obj in self.terrain.objects)
        if not is_aboard and self.shorten_strides and context.accumulator.is_used and not self._is_skipped:
            walks = partial(walks_among, *measured, clips)
            self._pacing = Pacing(context, self.terrain, walks, self._hips, legs, self.max_step)
            self.parts = [*self.parts, self._pacing]

    @property
    def only_poses(self) -> bool:
        return super().only_poses and not self._pacing

    def update(self, tick: Tick) -> None:
        if not self._pacing:
            super().update(tick)
            return
        with self.context.accumulator.held_back(partial(self._pacing.shortened, tick, self._alpha())):
            super().update(tick)

    def shortening(self) -> Shortening:
        return self._pacing.shortening() if self._pacing else FULL_STRIDES

    def solver_signature(self) -> Hashable:
        measured = self._hovers, self._planted, self._stride, [sole.signature for sole in self._soles]
        return super().solver_signature(), repr(measured), len(self.terrain)

    def stance(
        self,
        pose: Posture,
        world: Transform,
        meshes: Sequence[tuple[Cast, Transform]],
        shortening: Shortening,
    ) -> Stance:
        """The meshes are those of `terrain.capture`, and the last is the result of `shortening`."""
        pose, ground = self.solver.with_feet_solved(pose), self.context.ground
        into, axis, spans = world.inverted(), world.direction(self.up), self.solver.spans(pose)
        up, below = axis.unit(), world.point(pose.head(ground.hips).across(self.up))
        bones = tuple((pose[leg.ankle], pose[leg.toe]) for leg in self.legs)
        depths = tuple(sole.depth(own) for sole, own in zip(self._soles, bones, strict=True))
        feet = tuple(self._foot(index, own, depths[index], world, up) for index, own in enumerate(bones))
        surface = Surface.of(meshes, up)
        shifts = self._shifts(shortening, spans, feet, into)
        if shifts and anywhere(shortening.scale < 1):
            feet = tuple(
                foot._replace(joints=(foot.joints[0] + move, foot.joints[1] + move))
                for foot, move in zip(feet, map(world.direction, shifts), strict=True)
            )
        return Stance(
            world, into, axis.length, surface, below, feet, spans, depths, bones, shifts, shortening
        )

    def grounded(
        self,
        earlier: GroundState | None,
        stance: Stance,
        holds: Sequence[FootState],
        dt: float,
    ) -> GroundState:
        """A step later, with the feet as they are held."""
        solver, spans = self.solver, stance.spans
        steps = tuple(self._step(stance, index, hold) for index, hold in enumerate(holds))
        if self.terrain:
            state = self._walker.advanced(earlier, stance, holds, steps, dt)
        else:
            tilt = solver.tilt_for(
                earlier.tilt if earlier else None, spans, steps, (), self.max_drop, 0.0, dt
            )
            drop = solver.drop_for(solver.tilted(spans, tilt), steps, self.max_drop)
            drop = maximum(drop, earlier.drop * decay(dt, _RECOVERY)) if earlier else drop
            state = GroundState(steps, 0.0, drop, tilt)
        if not usually(is_finite(state.drop + state.lift)):
            raise DegenerateError
        return state

    def stand(self, state: GroundState, pose: Posture) -> None:
        if state.aside and anywhere(is_aside := state.aside.is_zero ^ True):
            with pose.only(is_aside):
                self.solver.move_roots(pose, state.aside)
        stubs = [
            (self.legs[index], state.steps[index], pose[self.legs[index].thigh]) for index in self._stubs
        ]
        self.solver.place(pose, state.steps, state.drop, state.lift, state.tilt)
        for leg, step, before in stubs:
            # Pointed from the hip, its sole would tip into the ground.
            bone = before.turned(step.rotation)
            pose[leg.thigh] = bone.at(leg.foot(pose) - bone.direction(leg.sole))

    def _shifts(
        self, shortening: Shortening, spans: Sequence[LegSpan], feet: Sequence[Foot], into: Transform
    ) -> tuple[Vec, ...]:
        """How far a shorter stride moves each foot. It is the toes that keep still, so they set the move."""
        way, scale, _ = shortening
        if not anywhere(scale < 1):
            return (ZERO,) * len(feet) if self.terrain else ()
        return tuple(
            way * ((1 - scale) * way.dot(span.hip + rest - into.point(foot.joints[1])))
            for span, rest, foot in zip(spans, self._toes, feet, strict=True)
        )

    def _hips(self) -> Vec:
        return self._postures()(evaluate(self._incoming_plan())).own_head(self.context.ground.hips)

    def _foot(self, index: int, bones: Bones, depth: float, world: Transform, up: Vec) -> Foot:
        """Where the skin shows them, its heel stands in for the ankle, and its tip for a missing toe."""
        leg, sole = self.legs[index], self._soles[index]
        rear, fore = (bone.point(leg.sole) if any(leg.sole) else bone.location for bone in bones)
        if sole.rolls:
            rear = bones[0].point(sole.ends[0][1])
            fore = bones[0].point(sole.ends[1][1]) if leg.toe == leg.ankle else fore
        at_rear, at_fore = (
            ratio(end.dot(self.up) - planted, leg.length * self.contact_height)
            for end, planted in zip((rear, fore), self._planted[index], strict=True)
        )
        side = world.direction(bones[0].direction(self._sides[index])).across(up)
        skin = minimum(ratio(-depth - self._hovers[index], leg.length * self.contact_height), _ALOFT)
        return Foot((world.point(rear), world.point(fore)), (at_rear, at_fore), side, skin)

    def _step(self, stance: Stance, index: int, hold: FootState) -> FootOffset:
        """What puts a foot where it is held, on the rig's own floor."""
        into, length = stance.into, self.legs[index].length
        rise = (hold.lift * self.contact_height - self._hovers[index] / length) * (length * stance.scale)
        room = _CLEAR * minimum(hold.floor / FREE, 1.0) - _GIVE
        rise = maximum(rise, (stance.depths[index] + room * length) * stance.scale)
        shift = into.direction(hold.offset + stance.surface.up * rise)
        rotation = Quat.about(self.up, hold.twist * sign(into.volume))
        ankle = stance.spans[index].foot
        if stance.shifts:
            shift, ankle = shift + stance.shifts[index], ankle + stance.shifts[index]
        if self._soles[index].rolls:
            # It is twisted about its heel.
            arm = ankle - into.point(hold.foot.joints[0])
            shift += rotation.turn(arm) - arm
        return FootOffset(shift, rotation)
