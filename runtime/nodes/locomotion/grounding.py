"""The half of Foot Lock that stands the feet and the body on the ground."""

from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

from ...errors import DegenerateError
from ...fields import CollectionName, Number
from ...locomotion.body_tilt import Footing, Tilt
from ...locomotion.foot_heights import hover_heights, planted_heights
from ...locomotion.foot_plant import Foot, FootOffset, FootState
from ...locomotion.leg_solver import Leg, LegSpan
from ...locomotion.terrain import NO_MESH, Cast, GroundPlane, Surface, Terrain
from ...maths.rows import decay, divisor, is_finite, maximum, sign, usually, where
from ...maths.transforms import Quat, Transform, Vec, ratio
from ...rig.posture import Posture
from .legs import Legs

#: Half-lives in seconds: of an edge in the ground for a foot and for the body, and of the hips' coming up.
_FOOT_EDGE, _BODY_EDGE, _RECOVERY = 0.03, 0.15, 0.1
#: A foot's tip is this many times as far from the ankle as its toe, and looks ahead for these seconds.
_TIP, _FORESIGHT = 1.5, 0.06


class Stance(NamedTuple):
    """The rig as the incoming pose has it."""

    #: From armature space to the world, and back.
    world: Transform
    into: Transform
    #: The rig's scale along its up axis, and the ground as seen along that.
    scale: float
    surface: Surface
    #: Where the body is at the rig's own level.
    below: Vec
    feet: tuple[Foot, ...]
    spans: tuple[LegSpan, ...]


class GroundState(NamedTuple):
    """How the feet and the body stand on the ground."""

    steps: tuple[FootOffset, ...]
    #: In the armature's units.
    lift: float
    drop: float
    #: The ground under the body, and then under each foot. Empty if there are no meshes.
    patches: tuple[GroundPlane, ...]
    #: Only of a body on four or more legs.
    tilt: Tilt | None = None

    @property
    def body_mesh(self) -> float:
        """The index of the mesh that the body is over, or NO_MESH."""
        return self.patches[0].mesh if self.patches else NO_MESH

    def foot_mesh(self, foot: int) -> float:
        """The index of the mesh that a foot is on or over, or NO_MESH."""
        return self.patches[1 + foot].mesh if self.patches else NO_MESH

    def carried(self, move_of: Callable[[float], Transform]) -> "GroundState":
        """Each part goes with its mesh. `move_of` gives that move in the world, for an index or NO_MESH."""
        return self._replace(patches=tuple(patch.carried(move_of(patch.mesh)) for patch in self.patches))


class Grounding(Legs):
    ground = CollectionName("Meshes to walk on. Without any, the ground is level with the rig")
    contact_height = Number(
        "A foot is locked up to this height and free from 1.5 times as high, in leg lengths",
        0.04,
        minimum=0.001,
        advanced=True,
    )

    def set_up(self) -> None:
        super().set_up()
        context = self.context
        self.terrain = Terrain(context, self.ground)
        for prop in self.terrain.left_out[:3]:
            self.warn(f"Ground: it leaves out '{prop.name}', which {prop.caveat}")
        rest = context.constraint_graph.rest
        measured = context.ground, self.solver.feet, context.layout
        heights = planted_heights(*measured, context.clips)
        walks = context.clips if context.accumulator.is_used else ()
        hovers = hover_heights(*measured, walks, heights, self.contact_height * self.legs[0].length / 2)
        #: A foot that stays above the ground is lowered by this.
        self._hovers = dict(zip(self.legs, hovers.tolist(), strict=True))
        self._soles = dict(zip(self.legs, (heights + hovers[:, None]).tolist(), strict=True))
        left = self.up.cross(context.ground.forward)
        #: In each ankle's own space.
        self._sides = {leg.ankle: rest[leg.ankle].inverted().direction(left) for leg in self.legs}

    def solver_signature(self) -> Hashable:
        return super().solver_signature(), repr((self._hovers, self._soles)), len(self.terrain)

    def stance(self, pose: Posture, world: Transform, meshes: Sequence[tuple[Cast, Transform]]) -> Stance:
        """The meshes are those of `terrain.capture`."""
        pose, ground = self.solver.with_feet_solved(pose), self.context.ground
        into, axis, spans = world.inverted(), world.direction(self.up), self.solver.spans(pose)
        up, below = axis.unit(), world.point(pose.head(ground.hips).across(self.up))
        feet = (self._foot(pose, world, leg, span, up) for leg, span in zip(self.legs, spans, strict=True))
        return Stance(world, into, axis.length, Surface.of(meshes, up), below, tuple(feet), spans)

    def grounded(
        self,
        earlier: GroundState | None,
        stance: Stance,
        befores: Sequence[FootState],
        holds: Sequence[FootState],
        dt: float,
    ) -> GroundState:
        """A step later, in which the feet have gone from `befores` to `holds`."""
        below, up, leg_length = stance.below, stance.surface.up, self.legs[0].length * stance.scale
        were = earlier.patches if earlier and self.terrain else [None] * (1 + len(holds))
        patches, steps, lift = [], [], 0.0
        if self.terrain:
            patches.append(body := stance.surface.under([below], leg_length, were[0], decay(dt, _BODY_EDGE)))
            lift = ratio(body.height(below, up) + body.lag, stance.scale)
        for each in zip(self.legs, stance.spans, holds, befores, were[1:], strict=True):
            step, patch = self._step(stance, *each, dt)
            steps.append(step)
            patches += [patch] if patch else []
        into = stance.into
        footings = (Footing(into.point(each.point), into.direction(each.normal)) for each in patches[1:])
        was = earlier.tilt if earlier else None
        tilt = self.solver.tilt_for(was, stance.spans, steps, footings, self.max_drop, lift, dt)
        drop = self.solver.drop_for(self.solver.tilted(stance.spans, tilt), steps, self.max_drop, lift)
        drop = maximum(drop, earlier.drop * decay(dt, _RECOVERY)) if earlier else drop
        if not usually(is_finite(drop + lift)):
            raise DegenerateError
        return GroundState(tuple(steps), lift, drop, tuple(patches), tilt)

    def stand(self, state: GroundState, pose: Posture) -> None:
        self.solver.place(pose, state.steps, state.drop, state.lift, state.tilt)

    def _foot(self, pose: Posture, world: Transform, leg: Leg, span: LegSpan, up: Vec) -> Foot:
        ankle, toe = span.foot, leg.ball(pose)
        at_ankle, at_toe = (
            ratio(head.dot(self.up) - sole, leg.length * self.contact_height)
            for head, sole in zip((ankle, toe), self._soles[leg], strict=True)
        )
        side = world.direction(pose[leg.ankle].direction(self._sides[leg.ankle])).across(up)
        return Foot((world.point(ankle), world.point(toe)), (at_ankle, at_toe), side)

    def _step(
        self,
        stance: Stance,
        leg: Leg,
        span: LegSpan,
        hold: FootState,
        before: FootState,
        was: GroundPlane | None,
        dt: float,
    ) -> tuple[FootOffset, GroundPlane | None]:
        """What puts a foot on the ground, and that ground."""
        into, up, length = stance.into, stance.surface.up, leg.length * stance.scale
        rise = (hold.lift * self.contact_height - self._hovers[leg] / leg.length) * length
        rotation = Quat.about(self.up, hold.twist * sign(into.volume))
        if not self.terrain:
            return FootOffset(into.direction(hold.offset + up * rise), rotation), None
        (ankle, toe), below = hold.foot.joints, stance.world.point(span.foot.across(self.up))
        # The tip of the foot must clear a stair's edge by the time that it gets there.
        travel = (ankle - before.foot.joints[0]).across(up)
        ahead = travel * where(dt == 0, 0.0, (1 - hold.plant) * _FORESIGHT / divisor(dt))
        sole = below + hold.offset
        tip = sole + Quat.about(up, hold.twist).turn((toe - ankle).across(up)) * _TIP
        patch = stance.surface.under([sole, tip, tip + ahead], length, was, decay(dt, _FOOT_EDGE))
        sole += up * (patch.height(sole, up) + patch.lag + rise)
        shift = into.point(sole + Quat.between(up, patch.facing).turn(ankle - below)) - span.foot
        tilt = Quat.between(self.up, into.direction(patch.facing))
        return FootOffset(shift, tilt @ rotation), patch
