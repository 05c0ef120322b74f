import math
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from ...animation.plan import Plan
from ...errors import DegenerateError
from ...fields import Boolean, CollectionName, Number
from ...graph.context import TELEPORT, TELEPORT_PARAMETER
from ...graph.parameters import Parameter
from ...graph.teleports import RigMotion, TeleportDetector
from ...locomotion.foot_heights import hover_heights, planted_heights
from ...locomotion.foot_plant import Foot, FootOffset, FootState, holding, settling, swings
from ...locomotion.leg_solver import Leg
from ...locomotion.terrain import GroundPlane, Terrain
from ...maths.transforms import ZERO, Quat, Transform, Vec, ratio
from ...rig.pose import Pose
from ...rig.posture import Posture
from ...rig.scene_query import SceneQuery
from ..control.control_operation import Solver
from ..control.stateful_control import SimulationStep, StatefulControl
from .legs import Legs

#: Half-lives in seconds: of an edge in the ground for a foot and for the body, and of the hips' coming up.
_FOOT_EDGE, _BODY_EDGE, _RECOVERY = 0.03, 0.15, 0.1
#: In leg lengths a second: a body that is slower swings no foot, and one that is slower yet has halted.
_CREEP, _STILL = 0.2, 0.05
#: A foot's tip is this many times as far from the ankle as its toe, and looks ahead for these seconds.
_TIP, _FORESIGHT = 1.5, 0.06
#: A lone rotation of more than this in one frame is a cut, as is a lone move of more than a leg's length.
_CUT_ANGLE = math.radians(45)


class LockState(NamedTuple):
    holds: tuple[FootState, ...]
    #: Where the body is at the rig's own level, and the ground there.
    below: Vec
    patch: GroundPlane
    #: In the armature's units.
    lift: float
    drop: float
    #: Where the rig is, and how it came there.
    world: Transform
    move: RigMotion


class FootLock(Legs, StatefulControl):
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

    runs_at_once = True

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

    def capture(self) -> bool:
        return self.context.is_teleporting

    @classmethod
    def simulate(cls, steps: Sequence[SimulationStep], poses: Pose, shown: Pose) -> Pose:
        for step, data in zip(steps, shown.data, strict=True):
            earlier = None if step.inputs else step.earlier_result
            try:
                step.result = step.node._stand(earlier, step.dt, Pose(data, shown.layout))
            except DegenerateError:
                step.warn("A scale is zero or not finite, so the feet are left as they are")
        return poses

    def plan(self, plan: Plan) -> int:
        return self.plan_held(plan)

    def bind_solver(self) -> Solver:
        return partial(self.solve, self.state.result)

    def solve(self, stance: LockState | None, pose: Posture) -> None:
        if stance:
            self.solver.place(pose, [hold.step for hold in stance.holds], stance.drop, stance.lift)

    def debug_line(self) -> str:
        holds = self.state.result.holds if self.state.result else ()
        return f"{super().debug_line()}, {sum(hold.plant > 0.5 for hold in holds)} of {len(holds)} feet held"

    def _stand(self, earlier: LockState | None, dt: float, shown: Pose) -> LockState:
        context = self.context
        pose = self.solver.with_feet_solved(self._postures()(shown))
        # Root motion counts even in place, where the ground moves as a treadmill's does.
        world = Transform(self._rig()) @ context.ground.transform(context.accumulator.state.total)
        if not (world.volume and math.isfinite(sum(world))):
            raise DegenerateError
        up, scale = world.direction(self.up).unit(), world.direction(self.up).length
        move = RigMotion.between(earlier.world, world, 1 - context.shortfall) if earlier else RigMotion()
        leg_length = self.legs[0].length * scale
        is_far = move.translation.length > leg_length
        is_turned = move.rotation.length > _CUT_ANGLE
        if earlier and self._teleports.capture()(move, earlier.move, is_far, is_turned):
            earlier, move = None, RigMotion()
        below = world.point(pose.head(context.ground.hips).across(self.up))
        patch = self._patch([below], up, leg_length, earlier and earlier.patch, 2 ** (-dt / _BODY_EDGE))
        lift = (patch.height(below, up) + patch.lag) / scale
        stride = (below - earlier.below).across(up) if earlier else ZERO
        feet = [self._foot(pose, world, leg, up) for leg in self.legs]
        befores: Sequence[FootState] = earlier.holds if earlier else [FootState(foot) for foot in feet]
        creep = _CREEP * self.legs[0].length * scale * dt
        swinging = swings([each.foot for each in befores], feet, stride, creep)
        if earlier and self.settle_distance and move.translation.length < _STILL * leg_length * dt:
            befores = settling(befores, self.settle_distance * leg_length)
        holds = []
        for leg, foot, before, swing in zip(self.legs, feet, befores, swinging, strict=True):
            limits = self.max_distance * leg.length * scale, self.max_twist, self.half_life
            hold = holding(before, foot, swing, up, dt, *limits) if self.lock else FootState(foot)
            holds.append(self._grounded(pose, world, leg, hold, before, dt))
        drop = self.solver.drop_for(pose, [hold.step for hold in holds], self.max_drop, lift)
        drop = max(drop, earlier.drop * 2 ** (-dt / _RECOVERY)) if earlier else drop
        if not math.isfinite(drop + lift + sum(sum(hold.offset) for hold in holds)):
            raise DegenerateError
        return LockState(tuple(holds), below, patch, lift, drop, world, move)

    def _patch(
        self, positions: list[Vec], up: Vec, climb: float, earlier: GroundPlane | None, kept: float
    ) -> GroundPlane:
        if not self._terrain:
            return GroundPlane(positions[0], up, 0.0, up)
        return self._terrain.under(positions, up, climb, earlier, kept)

    def _foot(self, pose: Posture, world: Transform, leg: Leg, up: Vec) -> Foot:
        ankle, toe = leg.foot(pose), leg.ball(pose)
        at_ankle, at_toe = (
            ratio(head.dot(self.up) - sole, leg.length * self.contact_height)
            for head, sole in zip((ankle, toe), self._soles[leg], strict=True)
        )
        side = world.direction(pose[leg.ankle].direction(self._sides[leg.ankle])).across(up)
        return Foot((world.point(ankle), world.point(toe)), (at_ankle, at_toe), side)

    def _grounded(
        self, pose: Posture, world: Transform, leg: Leg, hold: FootState, before: FootState, dt: float
    ) -> FootState:
        head = leg.foot(pose)
        up, length = world.direction(self.up).unit(), leg.length * world.direction(self.up).length
        below = world.point(head.across(self.up))
        ankle, toe = hold.foot.joints
        # The tip of the foot must clear a stair's edge by the time that it gets there.
        travel = (ankle - before.foot.joints[0]).across(up)
        ahead = travel * ((1 - hold.plant) * _FORESIGHT / dt) if dt else ZERO
        sole, twist = below + hold.offset, Quat.about(up, hold.twist)
        tip = sole + twist.turn((toe - ankle).across(up)) * _TIP
        patch = self._patch([sole, tip, tip + ahead], up, length, before.patch, 2 ** (-dt / _FOOT_EDGE))
        rise = (hold.lift * self.contact_height - self._hovers[leg] / leg.length) * length
        sole += up * (patch.height(sole, up) + patch.lag + rise)
        into, (x, y, z) = world.inverted(), world.axes
        handedness = math.copysign(1.0, x.cross(y).dot(z))
        shift = into.point(sole + Quat.between(up, patch.facing).turn(ankle - below)) - head
        tilt = Quat.between(self.up, into.direction(patch.facing))
        step = FootOffset(shift, tilt @ Quat.about(self.up, hold.twist * handedness))
        return hold._replace(patch=patch, step=step)
