import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial

from ...animation.plan import evaluate
from ...animation.sync_track import SyncTrack
from ...errors import AnimGraphError, DegenerateError
from ...fields import Boolean, Choice, Number, Vector
from ...graph.queries import cached_query
from ...graph.root_motion import RootDeltas
from ...graph.tick import Tick
from ...locomotion.foot_plant import FootOffset
from ...locomotion.trajectory import TrajectoryUser, TravelWarp
from ...locomotion.warping.direction import Direction, hips_move, sided, turned_about
from ...locomotion.warping.heading import Heading, LegTurner, wrapped
from ...locomotion.warping.travel import TravelMeter, side_of
from ...maths.arrays import smoothstep
from ...maths.root_delta import RootDelta
from ...maths.transforms import Quat, Transform, Vec
from ...rig.posture import Posture
from ...rig.scene_query import SceneQuery
from ..control.control_operation import Solver
from .follow_path import FollowPath
from .whole_body import WholeBody

#: In seconds: how far ahead it looks at the clips' root motion, before any has played.
_GLIMPSE = 0.1
#: In seconds: a usual frame. The first step takes no time, and only has to tell moving from standing.
_FRAME = 1 / 24
#: An input that plays slower than this tells nothing about its root motion.
_STALLED = 0.2
#: In radians: a warp that no one could see.
_UNWARPED = 1e-5


@dataclass
class State:
    #: None before the first step.
    heading: Heading | None = None
    direction: Direction = field(default_factory=Direction)
    #: The object's velocity on the last step.
    carried: complex = 0j


class OrientationWarp(WholeBody, TravelWarp):
    """Turn the legs and the root motion to a direction of travel, while the chest and head keep their facing.

    One forward walk then serves for every direction. To go backwards, the input plays in reverse.
    """

    type = "orientation_warp"

    mode = Choice(
        "What sets the direction of travel",
        "angle",
        options={
            "angle": "An angle from the way that the input goes",
            "vector": "A direction. The node makes up what the input's root motion misses it by",
            "object": "The way that the object is moved by its keys, parent or constraints",
        },
    )
    direction = Number("The angle to the left", unit="angle", pin=True, needs=("mode", "angle"))
    vector = Vector(
        "The way to go, with X to the character's right and Y ahead",
        (0.0, 1.0, 0.0),
        pin=True,
        needs=("mode", "vector"),
    )
    max_angle = Number(
        "The most that the legs turn. Beyond it, the feet step to the side",
        math.radians(75),
        minimum=0.0,
        maximum=math.pi / 2,
        unit="angle",
        advanced=True,
    )
    hips = Number(
        "How much of the legs' turn the hips make, and so the spine takes back",
        0.6,
        minimum=0.0,
        maximum=1.0,
        advanced=True,
    )
    half_life = Number(
        "The time that a change of direction takes to go half of the way",
        0.12,
        minimum=0.001,
        unit="seconds",
        advanced=True,
    )
    turn_rate = Number(
        "The fastest change of direction, in a second",
        math.radians(120),
        minimum=0.01,
        unit="angle",
        advanced=True,
    )
    min_speed = Number(
        "A slower character stands, and its legs do not turn, in leg lengths a second",
        0.1,
        minimum=0.0,
        advanced=True,
    )
    reverse = Boolean("Play the input in reverse to go backwards", True, advanced=True)

    state: State

    def set_up(self) -> None:
        super().set_up()
        context, ground, self.state = self.context, self.context.ground, State()
        self._meter = None
        if self.mode == "object":
            self._foresee = context.foresight(SceneQuery("rig"))
            self._meter = TravelMeter(context, counts_root_motion=False)
            self.parts = [*self.parts, self._meter]
        # Motion Matching only plays forwards.
        self._can_reverse = self.reverse and not context.registry(TrajectoryUser)
        # A ride on a platform counts as root motion later, and says nothing about the input's speed.
        self._has_root_motion = context.accumulator.is_used
        tops = ground.body.stance[[leg.thigh for leg in self.legs], :3, 3].mean(axis=0)
        self._pivot = Vec(*tops.tolist()).across(self.up)
        self._root_pivot = RootDelta(*ground.from_armature.point(self._pivot))
        self.turns = []
        context.registry(TravelWarp).append(self)

    @property
    def only_poses(self) -> bool:
        return False

    @property
    def is_at_rest(self) -> bool:
        if not (heading := self.state.heading):
            return True
        strides = abs(heading.stride.value) + sum(map(abs, heading.carries))
        return abs(heading.legs.value) + strides * heading.moving.value < _UNWARPED

    def update(self, tick: Tick) -> None:
        if tick.is_fast_forwarding:
            super().update(tick)
            return
        state, accumulator, side = self.state, self.context.accumulator, side_of(tick)
        before = state.heading or self._start(side)
        if not self._has_root_motion:
            self._measure(1.0, abs(tick.dt))
        # Follow Path turns the body against any change of direction, which must therefore be gradual.
        may_jump = not self.context.registry(FollowPath)
        state.heading = heading = self._turner.step(
            before, self._goal(), self._moving(), abs(tick.dt), may_jump
        )
        self.turns.append((heading.travel * side, tick.motion_weight))
        played = tick.during(tick.dt * heading.rate.value, tick.span)
        if not self._has_root_motion:
            super().update(played)
            return
        # A transition beneath goes on at the rig's last pace, which has been turned once already.
        pace = accumulator.state.pace
        accumulator.state.pace = turned_about(self._root_pivot, pace, -before.stride.value * side)
        try:
            with accumulator.held_back(partial(self._warped, tick, heading, side)):
                super().update(played)
        finally:
            accumulator.state.pace = pace

    def post_update(self) -> None:
        self.turns = []
        super().post_update()

    def end_step(self, side: float) -> None:
        state = self.state
        if self._meter and (travel := self._meter.step()):
            state.carried = sided(travel.velocity, side)
        if state.heading and state.heading.waited is not None:
            state.heading = self._change_over(state.heading)

    def bind_solver(self) -> Solver:
        heading = self.state.heading or Heading()
        angles, carries = (
            (heading.legs.value, heading.stride.value),
            heading.carries or (0.0,) * len(self.legs),
        )
        return partial(self.solve, *angles, self._own_way(), heading.moving.value, carries)

    def solve(
        self, angle: float, stride: float, way: Vec, moving: float, carries: tuple[float, ...], pose: Posture
    ) -> None:
        """`way` is that of the input. The feet step along it, turned by `stride`, and the legs by `angle`."""
        up, trunk, pivot, turn = self.up, self.trunk, self._pivot, Quat.about(self.up, angle)
        # An animal's trunk turns whole, and only its neck turns back.
        line = trunk.neck if self.has_four_legs or not trunk.spine else trunk.spine
        hips = angle if self.has_four_legs else angle * self.hips
        turns = {trunk.hips: Quat.about(up, hips)}
        turns |= {leg.thigh: turn for leg in self.legs if not pose.constraint_graph.constraints[leg.thigh]}
        turns |= {bone: Quat.about(up, hips * (1 - at / len(line))) for at, bone in enumerate(line, 1)}
        if pose.constraint_graph.is_constrained:
            # A control rig's head need not follow its chest.
            turns |= {bone: Quat() for bone in trunk.neck if bone not in turns}
        spans, along, turned = self.solver.spans(pose), Quat.about(up, stride).turn(way), turn.turn(way)
        steps = []
        for span, carry in zip(spans, carries, strict=True):
            out = way.dot(span.foot - span.hip)
            goal = pivot + turn.turn(span.foot - pivot) + (along * (out + carry) - turned * out) * moving
            steps.append(FootOffset(goal - span.foot, turn))
        self.pose_body(
            pose, turns, {trunk.hips: pivot + turn.turn(pose.head(trunk.hips) - pivot)}, spans, steps
        )

    @cached_query
    def phase(self) -> float:
        return self.pose.phase() * (-1 if self._is_reversed else 1)

    @cached_query
    def sync_track(self) -> SyncTrack | None:
        return None if self._is_reversed else self.pose.sync_track()

    def seek(self, phase: float) -> None:
        super().seek(-phase if self._is_reversed else phase)

    def coming_root_deltas(self, seconds: float) -> Iterator[RootDelta]:
        heading = self.state.heading or self._start(1)
        for delta in super().coming_root_deltas(seconds):
            yield turned_about(self._root_pivot, delta.scaled(heading.rate.value), heading.stride.value)

    def debug_line(self) -> str:
        heading = self.state.heading or Heading()
        back = ", in reverse" * (heading.rate.value < 0)
        return f"alpha {super()._alpha():.1%}, {math.degrees(wrapped(heading.travel)):.0f}° to the left{back}"

    def _alpha(self) -> float:
        """The alpha scales the angle, so that the pose and the root motion agree."""
        return float(not self._is_skipped)

    def _start(self, side: int) -> Heading:
        """No motion has been seen yet, so it looks at what the object and the clips are about to do."""
        if self._meter:
            move = self._meter.move_between(*map(Transform, self._foresee(self.context.frame)))
            self.state.carried = sided(move, side) / (self.context.tick.dt or _FRAME)
        moves = [hips_move(self.context.ground, delta) for delta in self.pose.coming_root_deltas(_GLIMPSE)]
        velocity = sum(move / _GLIMPSE for move in moves) / (len(moves) or 1)
        self._measure(velocity if self._has_root_motion else 1.0, math.inf)
        return self._turner.start(self._goal(), self._moving())

    @property
    def _is_reversed(self) -> bool:
        """A blend asks for the phase of an input that has not begun to play."""
        return (self.state.heading or self._turner.start(self._goal(), 1.0)).is_reversed

    @property
    def _turner(self) -> LegTurner:
        return LegTurner(self.max_angle, self.half_life, self.turn_rate, self._can_reverse)

    def _goal(self) -> float:
        angle = self.direction if self.mode == "angle" else self.state.direction.error
        return wrapped(angle) * super()._alpha()

    def _moving(self) -> float:
        """From 0 for a character that stands to 1."""
        state, least = self.state, self.min_speed * self.context.ground.body.leg_length
        speeds = [state.direction.speed] * self._has_root_motion + [abs(state.carried)] * bool(self._meter)
        if not (speeds and least):
            return 1.0
        return smoothstep(min(max(min(speeds) / least - 1, 0.0) / 2, 1.0))

    def _measure(self, velocity: complex, dt: float) -> None:
        """Take in the input's root motion."""
        state = self.state
        wanted = state.carried if self._meter else complex(self.vector[1], -self.vector[0])
        state.direction = state.direction.after(velocity, wanted, dt)

    def _warped(self, tick: Tick, heading: Heading, side: int, deltas: RootDeltas) -> RootDeltas:
        if abs(heading.rate.value) > _STALLED and (
            seconds := tick.dt * heading.rate.value * tick.motion_weight
        ):
            velocity = sum(hips_move(self.context.ground, delta) for delta, _ in deltas) / seconds
            self._measure(sided(velocity, side), abs(tick.dt))
        return [
            (turned_about(self._root_pivot, delta, heading.stride.value * side), span)
            for delta, span in deltas
        ]

    def _own_way(self) -> Vec:
        """A slow input has no direction to speak of, and is taken to go ahead."""
        own = self.state.direction.own + 1e-3 * self.context.ground.body.leg_length
        return (self.ahead * own.real + self.left * own.imag).unit()

    def _change_over(self, heading: Heading) -> Heading:
        """This alone needs the incoming pose during a step, and only until the feet have passed."""
        way = self._own_way()
        try:
            spans = self.solver.spans(
                self.solver.with_feet_solved(self._postures()(evaluate(self._incoming_plan())))
            )
        except (AnimGraphError, DegenerateError):
            # The solver meets the same error, and shows it.
            return heading
        travel = Quat.about(self.up, heading.travel).turn(way)
        leading = len(spans) > 1 and travel.dot(self.left) * self.left.dot(spans[1].hip - spans[0].hip) > 0
        return self._turner.change_over(heading, [way.dot(span.foot - span.hip) for span in spans], leading)
