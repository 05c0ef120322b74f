import cmath
import math
from dataclasses import dataclass
from functools import partial, reduce

import numpy as np

from ...fields import Boolean, Number
from ...locomotion.foot_plant import FootOffset
from ...locomotion.warping.travel import Travel, TravelMeter
from ...maths.arrays import smoothstep
from ...maths.rows import maximum, minimum
from ...maths.spring import AT_ZERO, Spring
from ...maths.transforms import UNTURNED, ZERO, Quat
from ...rig.posture import Posture
from ..control.control_operation import Solver
from .follow_path import leading_follower
from .whole_body import WholeBody

_GRAVITY = 9.81
#: In metres: the shortest and the longest leg of a person. Any other rig leans as the nearer of those would.
_LEG = 0.6, 1.0
#: In leg lengths a second: a body that is slower leans less, as one that stands would fall over.
_SLOW = 0.4
#: In leg lengths: a foot that is raised further than this above the lowest leans with the body.
_RAISED = 0.15
#: In leg lengths: the most that the roll raises one hip. On wide hips, the spine makes the rest of the lean.
_HIP_RISE = 0.04
#: How much of a lean forwards comes from the feet, rather than from the hips.
_FROM_FEET = 0.35
#: The hips sink by this fraction of their move forwards or back, which keeps a long step within reach.
_CROUCH = 0.8
#: In half-lives: how late the smoothing makes the lean. In seconds: the way that a bend is measured over.
_LAG, _SPAN = 2.2, 0.25
#: In radians: a lean that no one could see.
_UPRIGHT = 1e-4


@dataclass
class State:
    #: Smoothed, in gravities. X is ahead and Y to the left.
    acceleration: tuple[float, float] = (0.0, 0.0)
    #: Forwards, and to the left.
    pitch: Spring = AT_ZERO
    roll: Spring = AT_ZERO


class Lean(WholeBody):
    """Lean the body into bends, forwards as it speeds up, and back as it slows down.

    The node measures how the rig moves, by root motion or by the object's keys. The feet stay where they are.
    """

    type = "lean"

    amount = Number("Scales the lean. At 1 it balances the acceleration", 1.0, minimum=0.0, pin=True)
    max_roll = Number(
        "The most that the body leans to a side",
        math.radians(20),
        minimum=0.0,
        maximum=math.pi / 3,
        unit="angle",
        label="Max Sideways",
    )
    max_pitch = Number(
        "The most that the body leans forwards or back",
        math.radians(8),
        minimum=0.0,
        maximum=math.pi / 3,
        unit="angle",
        label="Max Forwards",
    )
    level_head = Number("How much of the lean the neck takes back", 0.5, minimum=0.0, maximum=1.0)
    half_life = Number(
        "The time that the lean takes to go half of the way",
        0.12,
        minimum=0.01,
        unit="seconds",
        advanced=True,
    )
    clip_turns = Boolean(
        "Also lean into the turns in the clips' own root motion, although a capture leans already",
        True,
        advanced=True,
    )

    state: State

    def set_up(self) -> None:
        super().set_up()
        context, body = self.context, self.context.ground.body
        self.state, self._meter = State(), TravelMeter(context)
        self.parts = [*self.parts, self._meter]
        metres = min(max(body.leg_length * body.likely_unit, _LEG[0]), _LEG[1])
        #: In the armature's units.
        self._gravity = _GRAVITY * body.leg_length / metres
        tops = body.stance[[leg.thigh for leg in self.legs], :3, 3]
        self._height = float((tops @ self.up).mean()) - body.floor
        self._half_width = float(np.ptp(tops @ self.left)) / 2
        self._most_tip = _HIP_RISE * body.leg_length / max(self._half_width, _HIP_RISE * body.leg_length)

    @property
    def is_at_rest(self) -> bool:
        return abs(self.state.pitch.value) + abs(self.state.roll.value) < _UPRIGHT

    def end_step(self, side: float) -> None:
        state, dt = self.state, self.context.tick.dt
        # Across a cut, the body goes on leaning as it did.
        if not (travel := self._meter.step()):
            return
        pull, kept = self._acceleration(travel) / self._gravity, 2 ** (-2 * dt / self.half_life)
        pull += (complex(*state.acceleration) - pull) * kept
        state.acceleration = pull.real, pull.imag
        pace = abs(travel.velocity) / (_SLOW * self.context.ground.body.leg_length)
        gain = self.amount * smoothstep(min(pace, 1.0))
        pitch = _limited(gain * math.atan(pull.real), self.max_pitch)
        roll = _limited(gain * math.atan(pull.imag), self.max_roll) * side
        state.pitch = state.pitch.towards(pitch, dt, self.half_life)
        state.roll = state.roll.towards(roll, dt, self.half_life)

    def bind_solver(self) -> Solver:
        pitch, roll = self.state.pitch.value, self.state.roll.value
        tip = _limited(roll, self._most_tip)
        # The body sinks by as much as the outer hip would rise, so that its leg need not stretch.
        sink = self._half_width * abs(math.sin(tip)) + _CROUCH * self._height * abs(pitch) * _FROM_FEET
        return partial(self.solve, pitch, roll, tip, sink)

    def solve(self, pitch: float, roll: float, tip: float, sink: float, pose: Posture) -> None:
        """`tip` is the part of the roll that the hips make."""
        up, trunk, sideways = self.up, self.trunk, Quat.about(self.ahead, -roll)
        tilt = (Quat.about(self.left, pitch * _FROM_FEET) @ sideways).turn(up) - up
        # On four legs, a pitch would drive the shoulders down, so the body only moves over its feet.
        turns = {trunk.hips: (turn := Quat.about(self.ahead, -tip))}
        if not self.has_four_legs:
            forwards = Quat.about(self.left, pitch)
            turns[trunk.hips], turn = forwards @ turn, forwards @ sideways
            # On a control rig, the spine's first control may bend no more than its own joint.
            turns |= dict.fromkeys(trunk.spine[: None if pose.constraint_graph.is_constrained else 1], turn)
        for index, bone in enumerate(trunk.neck if self.level_head else (), 1):
            turns[bone] = turn.mixed(UNTURNED, self.level_head * index / len(trunk.neck))
        spans = self.solver.spans(pose)
        heights = [
            minimum(span.foot.dot(up), leg.ball(pose).dot(up))
            for leg, span in zip(self.legs, spans, strict=True)
        ]
        level = reduce(minimum, heights) + _RAISED * self.legs[0].length
        steps = [FootOffset(tilt.across(up) * maximum(height - level, 0.0)) for height in heights]
        # The hip joints swing about the ground, wherever the bone that carries them has its head.
        head = pose.head(trunk.hips)
        middle = sum((span.hip for span in spans), ZERO) / len(spans)
        head = middle + tilt * self._height - up * sink + turns[trunk.hips].turn(head - middle)
        self.pose_body(pose, turns, {trunk.hips: head}, spans, steps)

    def debug_line(self) -> str:
        pitch, roll = math.degrees(self.state.pitch.value), math.degrees(self.state.roll.value)
        return f"{super().debug_line()}, {pitch:.0f}° forwards, {roll:.0f}° to the left"

    def _acceleration(self, travel: Travel) -> complex:
        context, speed = self.context, abs(travel.velocity)
        if not speed or context.rig.root_motion == "in_place":
            return travel.acceleration
        way = travel.velocity / speed
        along, across = (travel.acceleration / way).real, (travel.acceleration / way).imag
        pace = context.accumulator.state.pace
        own = 0.0 if self.clip_turns else speed * pace.yaw * (1 - context.shortfall) / context.tick.dt
        if (curvature := self._curvature_ahead(speed)) is not None:
            across = curvature * speed * speed
            # A clip that turns more than the curve does, or the other way, is only swaying.
            own = min(max(own, min(across, 0.0)), max(across, 0.0))
        return complex(along, across - own) * way

    def _curvature_ahead(self, speed: float) -> float | None:
        """Of a curve that it follows. Steering sways with a capture's steps, and tells of a bend too late."""
        leg, follower = self.context.ground.body.leg_length, leading_follower(self.context)
        middle, span = _LAG * self.half_life * speed, max(_SPAN * speed, leg / 2)
        if not (points := follower and follower.curve_ahead((middle - span, middle, middle + span), leg)):
            return None
        before, at, after = points
        return cmath.phase((after - at) * (at - before).conjugate()) / span


def _limited(angle: float, limit: float) -> float:
    """It comes up to the limit gradually."""
    return angle / math.sqrt(math.hypot(1.0, (angle / limit) * (angle / limit))) if limit else 0.0
