import math
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple

from ...errors import DegenerateError
from ...fields import Boolean, CollectionName, Number
from ...graph.context import TELEPORT, TELEPORT_PARAMETER
from ...graph.parameters import Parameter
from ...graph.teleports import CutTest, RigMotion, TeleportDetector
from ...locomotion.foot_heights import hover_heights, planted_heights
from ...locomotion.foot_plant import Foot, FootOffset, FootState, holding, settling, swings
from ...locomotion.leg_solver import Leg, LegSpan
from ...locomotion.terrain import Cast, GroundPlane, Surface, Terrain
from ...maths.root_delta import RootDelta
from ...maths.rows import anywhere, decay, divisor, is_finite, maximum, rarely, sign, usually, where
from ...maths.stacking import unpacked
from ...maths.transforms import ZERO, Quat, Transform, Vec, ratio
from ...rig.posture import Posture
from ...rig.scene_query import Reading, SceneQuery
from ..control.batched_simulation import BatchedSimulation
from .legs import Legs

#: Half-lives in seconds: of an edge in the ground for a foot and for the body, and of the hips' coming up.
_FOOT_EDGE, _BODY_EDGE, _RECOVERY = 0.03, 0.15, 0.1
#: In leg lengths a second: a body that is slower swings no foot, and one that is slower yet has halted.
_CREEP, _STILL = 0.2, 0.05
#: A foot's tip is this many times as far from the ankle as its toe, and looks ahead for these seconds.
_TIP, _FORESIGHT = 1.5, 0.06
#: A lone rotation of more than this in one frame is a cut, as is a lone move of more than a leg's length.
_CUT_ANGLE = math.radians(45)


class LockInputs(NamedTuple):
    """What a step takes from its frame, besides the pose."""

    rig: Reading
    #: None for a graph that has none.
    root_motion: RootDelta | None
    meshes: tuple[tuple[Cast, Transform], ...]
    lock: bool
    #: The fraction of a frame that the step takes.
    portion: float
    is_teleporting: bool
    is_cut: CutTest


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


class LockState(NamedTuple):
    holds: tuple[FootState, ...]
    #: Where the body is at the rig's own level, and the ground there if there are meshes.
    below: Vec
    patch: GroundPlane | None
    #: In the armature's units.
    lift: float
    drop: float
    #: Where the rig is, and how it came there.
    world: Transform
    move: RigMotion


class FootLock(Legs, BatchedSimulation):
    """Keep each foot where it came down until it lifts, and stand it on uneven ground.

    A foot is down while its ankle or its toe is about as low as at rest. A foot that drags is lifted clear.
    The legs bend to reach the feet, and the hips sink when a leg would be too short.
    """

    type = "foot_lock"

    lock = Boolean("Lock feet that are on the ground", True, pin=True)
    ground = CollectionName("Meshes to walk on. Without any, the ground is level with the rig")
    contact_height = Number(
        "A foot is locked up to this height and free from 1.5 times as high, in leg lengths",
        0.04,
        minimum=0.001,
        advanced=True,
    )
    max_distance = Number(
        "How far a locked foot may lag before it slides, in leg lengths", 0.5, minimum=0.0, advanced=True
    )
    settle_distance = Number(
        "Once the character has halted, a foot that lags by more steps back to the pose, in leg lengths. "
        "0 never steps",
        0.08,
        minimum=0.0,
        advanced=True,
    )
    max_twist = Number(
        "How far the pose may twist before a locked foot rotates with it",
        math.radians(30),
        minimum=0.0,
        unit="angle",
        advanced=True,
    )
    half_life = Number(
        "The half-life of a lifted foot's return to the pose",
        0.08,
        minimum=0.001,
        unit="seconds",
        advanced=True,
    )

    degenerate = "A scale is zero or not finite, so the feet are left as they are"

    @classmethod
    def implicit_parameters(cls, name: str, settings: Mapping[str, Any]) -> dict[str, Parameter]:
        return {TELEPORT: TELEPORT_PARAMETER}

    def set_up(self) -> None:
        super().set_up()
        context = self.context
        self._rig, self._terrain = context.query(SceneQuery("rig")), Terrain(context, self.ground)
        self._teleports = TeleportDetector(context)
        for prop in self._terrain.left_out[:3]:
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
        measured = repr((self._hovers, self._soles))
        return super().solver_signature(), measured, len(self._terrain), self.context.accumulator.is_used

    def step_inputs(self) -> LockInputs:
        context = self.context
        return LockInputs(
            self._rig(),
            context.accumulator.state.total if context.accumulator.is_used else None,
            self._terrain.capture(),
            self.lock,
            1 - context.shortfall,
            context.is_teleporting,
            self._teleports.capture(),
        )

    def read(self, inputs: LockInputs, pose: Posture) -> Stance:
        pose, ground, world = self.solver.with_feet_solved(pose), self.context.ground, Transform(inputs.rig)
        if inputs.root_motion:
            # It counts even in place, where the ground moves as a treadmill's does.
            world @= ground.transform(inputs.root_motion)
        if not usually(is_finite(sum(world))):
            raise DegenerateError
        into, axis, spans = world.inverted(), world.direction(self.up), self.solver.spans(pose)
        up, below = axis.unit(), world.point(pose.head(ground.hips).across(self.up))
        feet = (self._foot(pose, world, leg, span, up) for leg, span in zip(self.legs, spans, strict=True))
        return Stance(world, into, axis.length, Surface.of(inputs.meshes, up), below, tuple(feet), spans)

    def next_result(
        self, earlier: LockState | None, inputs: LockInputs, stance: Stance, dt: float
    ) -> LockState:
        earlier, move = self._carried_on(earlier, inputs, stance)
        below, up, leg_length = stance.below, stance.surface.up, self.legs[0].length * stance.scale
        patch, lift = None, 0.0
        if self._terrain:
            patch = stance.surface.under(
                [below], leg_length, earlier and earlier.patch, decay(dt, _BODY_EDGE)
            )
            lift = ratio(patch.height(below, up) + patch.lag, stance.scale)
        stride = (below - earlier.below).across(up) if earlier else ZERO
        befores: Sequence[FootState] = earlier.holds if earlier else [FootState(foot) for foot in stance.feet]
        swinging = swings([each.foot for each in befores], stance.feet, stride, _CREEP * leg_length * dt)
        has_halted = move.translation.length < _STILL * leg_length * dt
        if earlier and self.settle_distance and anywhere(has_halted):
            befores = settling(befores, self.settle_distance * leg_length, has_halted)
        holds = []
        for leg, span, foot, before, swing in zip(
            self.legs, stance.spans, stance.feet, befores, swinging, strict=True
        ):
            limits = self.max_distance * leg.length * stance.scale, self.max_twist, self.half_life
            hold = where(inputs.lock, holding(before, foot, swing, up, dt, *limits), FootState(foot))
            holds.append(self._grounded(stance, leg, span, hold, before, dt))
        drop = self.solver.drop_for(stance.spans, [hold.step for hold in holds], self.max_drop, lift)
        drop = maximum(drop, earlier.drop * decay(dt, _RECOVERY)) if earlier else drop
        if not usually(is_finite(drop + lift + sum(sum(hold.offset) for hold in holds))):
            raise DegenerateError
        return LockState(tuple(holds), below, patch, lift, drop, stance.world, move)

    def solve(self, result: LockState | None, pose: Posture) -> None:
        if result:
            self.solver.place(pose, [hold.step for hold in result.holds], result.drop, result.lift)

    def debug_line(self) -> str:
        holds = unpacked(self.state.result).holds if self.state.result else ()
        return f"{super().debug_line()}, {sum(hold.plant > 0.5 for hold in holds)} of {len(holds)} feet held"

    def _foot(self, pose: Posture, world: Transform, leg: Leg, span: LegSpan, up: Vec) -> Foot:
        ankle, toe = span.foot, leg.ball(pose)
        at_ankle, at_toe = (
            ratio(head.dot(self.up) - sole, leg.length * self.contact_height)
            for head, sole in zip((ankle, toe), self._soles[leg], strict=True)
        )
        side = world.direction(pose[leg.ankle].direction(self._sides[leg.ankle])).across(up)
        return Foot((world.point(ankle), world.point(toe)), (at_ankle, at_toe), side)

    def _carried_on(
        self, earlier: LockState | None, inputs: LockInputs, stance: Stance
    ) -> tuple[LockState | None, RigMotion]:
        """The earlier state and the rig's move since then, or neither after a teleport or a cut."""
        if not earlier or rarely(inputs.is_teleporting):
            return None, RigMotion()
        move = RigMotion.between(earlier.world, stance.world, inputs.portion)
        is_far = move.translation.length > self.legs[0].length * stance.scale
        is_turned = move.rotation.length > _CUT_ANGLE
        if rarely(is_far | is_turned) and inputs.is_cut(move, earlier.move, is_far, is_turned):
            return None, RigMotion()
        return earlier, move

    def _grounded(
        self, stance: Stance, leg: Leg, span: LegSpan, hold: FootState, before: FootState, dt: float
    ) -> FootState:
        """With the ground under the foot, and the `step` that puts it there."""
        into, up, length = stance.into, stance.surface.up, leg.length * stance.scale
        rise = (hold.lift * self.contact_height - self._hovers[leg] / leg.length) * length
        rotation = Quat.about(self.up, hold.twist * sign(into.volume))
        if not self._terrain:
            return hold._replace(step=FootOffset(into.direction(hold.offset + up * rise), rotation))
        (ankle, toe), below = hold.foot.joints, stance.world.point(span.foot.across(self.up))
        # The tip of the foot must clear a stair's edge by the time that it gets there.
        travel = (ankle - before.foot.joints[0]).across(up)
        ahead = travel * where(dt == 0, 0.0, (1 - hold.plant) * _FORESIGHT / divisor(dt))
        sole = below + hold.offset
        tip = sole + Quat.about(up, hold.twist).turn((toe - ankle).across(up)) * _TIP
        patch = stance.surface.under([sole, tip, tip + ahead], length, before.patch, decay(dt, _FOOT_EDGE))
        sole += up * (patch.height(sole, up) + patch.lag + rise)
        shift = into.point(sole + Quat.between(up, patch.facing).turn(ankle - below)) - span.foot
        tilt = Quat.between(self.up, into.direction(patch.facing))
        return hold._replace(patch=patch, step=FootOffset(shift, tilt @ rotation))
