import math
from collections.abc import Hashable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from ...errors import DegenerateError
from ...fields import Boolean, Number
from ...graph.context import TELEPORT, TELEPORT_PARAMETER
from ...graph.parameters import Parameter
from ...graph.teleports import CutTest, RigMotion, TeleportDetector
from ...locomotion.bearing import Bones
from ...locomotion.foot_plant import FREE, Foot, FootOffset, FootState, HoldSettings, holding, rising, swings
from ...locomotion.footing import Footing
from ...locomotion.ground.footwork import GroundState
from ...locomotion.ground.stance import Stance
from ...locomotion.ground.strides import Shortening
from ...locomotion.platforms import Platforms
from ...locomotion.riding import Passenger
from ...locomotion.stepping import StepLimits, Stepper, StepState
from ...locomotion.terrain import Cast
from ...maths.root_delta import RootDelta
from ...maths.rows import anywhere, divisor, is_finite, rarely, usually, where
from ...maths.stacking import unpacked
from ...maths.transforms import ZERO, Transform, Vec
from ...rig.posture import Posture
from ...rig.scene_query import Reading, SceneQuery
from ..control.batched_simulation import BatchedSimulation
from .grounding import Grounding

#: In leg lengths a second: a body that is slower swings no foot, and turns on the spot.
_CREEP, _ON_THE_SPOT = 0.2, 0.5
#: The body pivots once the radius of its path is below a leg's length divided by this.
_PIVOT = 2.0
#: A trailing foot lifts once it takes this fraction of Max Drop or of Max Distance to hold it.
_STRAINED = 0.7
#: In leg lengths: it then stays up while it lags by more than this.
_BEHIND = 0.1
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
    shortening: Shortening


class LockState(NamedTuple):
    holds: tuple[FootState, ...]
    stepping: StepState
    #: Where the body is at the rig's own level.
    below: Vec
    ground: GroundState
    #: Where the rig is, and how it came there.
    world: Transform
    move: RigMotion
    #: Where the animated meshes are.
    platforms: tuple[Transform, ...]
    bones: tuple[Bones, ...]


class FootLock(Grounding, BatchedSimulation):
    """Keep each foot where it came down until it lifts, and stand it on uneven ground.

    A foot is down while its ankle or its toe is about as low as at rest. A foot that drags is lifted clear.
    A standing character that is turned or pushed takes steps, and one on a moving mesh rides it.
    The legs bend to reach the feet, and the hips sink when a leg would be too short.
    """

    type = "foot_lock"

    lock = Boolean("Lock feet that are on the ground", True, pin=True)
    ride = Boolean("Carry the character along with the Ground mesh that it stands on", True, advanced=True)
    max_distance = Number(
        "How far a locked foot may lag before it slides, in leg lengths", 0.5, minimum=0.0, advanced=True
    )
    settle_distance = Number(
        "A standing foot that the body leaves further behind takes a step, in leg lengths. 0 never steps",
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
    release_time = Number(
        "How long a lifted foot's return to the pose takes to gain its speed",
        0.16,
        minimum=0.0,
        unit="seconds",
        advanced=True,
    )
    landing_time = Number(
        "How long a foot that was lifted so as not to drag takes to come down",
        0.1,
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
        self._rig = context.query(SceneQuery("rig"))
        self._teleports = TeleportDetector(context)
        ahead, rest = context.ground.forward, context.constraint_graph.rest
        places = (rest[leg.thigh].location + rest[leg.ankle].location for leg in self.legs)
        sides = [(place.dot(self.up.cross(ahead)), place.dot(ahead)) for place in places]
        limits = StepLimits(self.settle_distance, self.max_distance, self.max_twist, self.contact_height)
        self._holding = HoldSettings(self.max_twist, self.half_life, self.release_time, self.landing_time)
        self._stepper = Stepper(sides, limits)
        self._animated = sum(obj.is_animated for obj in self.terrain.objects)
        self._rides = self.ride and any(obj.is_platform for obj in self.terrain.objects)
        if self._rides:
            ground, stance = context.ground, context.ground.body.stance
            feet = [ground.from_armature.point(stance[leg.ankle, :3, 3].tolist()) for leg in self.legs]
            context.registry(Passenger).append(
                Passenger(self.node_name, self.terrain, feet, self.legs[0].length)
            )

    @property
    def only_poses(self) -> bool:
        return super().only_poses and not self._rides

    def solver_signature(self) -> Hashable:
        return super().solver_signature(), self.context.accumulator.is_used, self._animated

    def step_inputs(self) -> LockInputs:
        context = self.context
        return LockInputs(
            self._rig(),
            context.accumulator.state.total if context.accumulator.is_used else None,
            self.terrain.capture(),
            self.lock,
            1 - context.shortfall,
            context.is_teleporting,
            self._teleports.capture(),
            self.shortening(),
        )

    def read(self, inputs: LockInputs, pose: Posture) -> Stance:
        ground, world = self.context.ground, Transform(inputs.rig)
        if inputs.root_motion:
            # It counts even in place, where the ground moves as a treadmill's does.
            world @= ground.transform(inputs.root_motion)
        if not usually(is_finite(sum(world))):
            raise DegenerateError
        return self.stance(pose, world, inputs.meshes, inputs.shortening)

    def next_result(
        self, earlier: LockState | None, inputs: LockInputs, stance: Stance, dt: float
    ) -> LockState:
        platforms = tuple(placed for _, placed in inputs.meshes[: self._animated])
        gait = [hold.foot for hold in earlier.holds] if earlier else stance.feet
        if earlier and platforms:
            earlier, gait = self._on_platforms(earlier, platforms, stance.surface.up)
        earlier, move = self._carried_on(earlier, inputs, stance)
        below, up, leg_length = stance.below, stance.surface.up, self.legs[0].length * stance.scale
        stride = (below - earlier.below).across(up) if earlier else ZERO
        befores: Sequence[FootState] = earlier.holds if earlier else [FootState(foot) for foot in stance.feet]
        swinging = swings(gait if earlier else stance.feet, stance.feet, stride, up, _CREEP * leg_length * dt)
        if anywhere((turn := move.rotation.length * inputs.portion * leg_length) > _PIVOT * stride.length):
            # The body goes round in a small circle, which is no stride for a foot to keep up with.
            kept = rising(2 * _PIVOT * stride.length / divisor(turn) - 1)
            swinging = [where(turn > _PIVOT * stride.length, swing * kept, swing) for swing in swinging]
        stepping = earlier.stepping if earlier else self._stepper.start()
        hold = partial(self._held, earlier, stance, stride, stride.length > _CREEP * leg_length * dt, dt)
        if self.settle_distance:
            were, hips = [each.foot for each in befores], [span.hip for span in stance.spans]
            footing = Footing(were, stance.feet, hips, stance.world, up, leg_length, dt)
            is_on_the_spot = stride.length < _ON_THE_SPOT * leg_length * dt
            stepping, holds = self._stepper.stepped(
                stepping, befores, footing, swinging, hold, is_on_the_spot
            )
        else:
            holds = hold(befores, swinging)
        if anywhere(inputs.lock ^ True):
            free = self._stepper.start(), tuple(map(FootState, stance.feet))
            stepping, holds = where(inputs.lock, (stepping, holds), free)
        if not usually(is_finite(sum(sum(each.offset) for each in holds))):
            raise DegenerateError
        stance = stance._replace(walks=stepping.wait > 0)
        ground = self.grounded(earlier and earlier.ground, stance, holds, dt)
        return LockState(holds, stepping, below, ground, stance.world, move, platforms, stance.bones)

    def solve(self, result: LockState | None, pose: Posture) -> None:
        if result:
            self.stand(result.ground, pose)

    def debug_line(self) -> str:
        holds = unpacked(self.state.result).holds if self.state.result else ()
        return f"{super().debug_line()}, {sum(hold.plant > 0.5 for hold in holds)} of {len(holds)} feet held"

    def _held(
        self,
        earlier: LockState | None,
        stance: Stance,
        stride: Vec,
        travels: bool,
        dt: float,
        befores: Sequence[FootState],
        swinging: Sequence[float],
    ) -> tuple[FootState, ...]:
        up, holds = stance.surface.up, []
        for index, (foot, before, swing) in enumerate(zip(stance.feet, befores, swinging, strict=True)):
            # A shoe that has left the ground stays clear of it, however far its tip dips on the way.
            is_up = (before.plant < 1) & (foot.height > FREE)
            is_up = is_up | self._is_left_behind(stance, index, before, stride)
            swing = where(travels & is_up, 1.0, swing)
            arms = partial(self._skin_arms, earlier or stance, stance, index)
            reach = self.max_distance * self.legs[index].length * stance.scale
            holds.append(holding(before, foot, swing, arms, up, dt, reach, self._holding))
        return tuple(holds)

    def _is_left_behind(self, stance: Stance, index: int, before: FootState, stride: Vec) -> bool:
        """Whether a foot that is up on its toe is about to be dragged, for want of reach, unless it lifts."""
        foot, leg, span = stance.feet[index], self.legs[index], stance.spans[index]
        is_trailing = (foot.heights[0] > FREE) & (foot.heights[1] < FREE)
        if not anywhere(is_trailing):
            return False
        lag = (before.offset + before.foot.joints[1] - foot.joints[1]).across(stance.surface.up)
        shift = stance.into.direction(lag)
        out = span.end(FootOffset(shift)) - span.hip + self.up * (_STRAINED * self.max_drop * leg.length)
        is_far = (out.length > span.reach) | (shift.length > _STRAINED * self.max_distance * leg.length)
        is_far = is_far | ((before.floor > 0) & (shift.length > _BEHIND * leg.length))
        return is_trailing & (lag.dot(stride) < 0) & is_far

    def _skin_arms(self, earlier: LockState | Stance, stance: Stance, index: int) -> tuple[Vec, Vec]:
        then, now = self._bearings[index].arms(earlier.bones[index], stance.bones[index])
        return earlier.world.direction(then), stance.world.direction(now)

    def _on_platforms(
        self, earlier: LockState, platforms: Sequence[Transform], up: Vec
    ) -> tuple[LockState, list[Foot]]:
        """Each part where its ground has taken it, and the feet where the body's ground would have."""
        moves = Platforms(earlier.platforms, platforms, earlier.world.direction(self.up).unit(), up)
        under_body, *under_feet = earlier.ground.patches
        body = moves.move_over(under_body, earlier.below, earlier.holds[0].foot.side)
        holds = tuple(
            hold.carried(moves.move_over(plane, hold.foot.joints[1] + hold.offset, hold.foot.side))
            for hold, plane in zip(earlier.holds, under_feet, strict=True)
        )
        ground, below = earlier.ground.carried(moves.move_of), body.point(earlier.below)
        carried = earlier._replace(holds=holds, below=below, ground=ground, world=body @ earlier.world)
        return carried, [hold.carried(body).foot for hold in earlier.holds]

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
