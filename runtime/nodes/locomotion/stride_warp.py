import math
from dataclasses import dataclass
from functools import partial

from ...fields import Choice, Number
from ...graph.root_motion import RootDeltas
from ...graph.tick import Tick
from ...locomotion.foot_plant import FootOffset
from ...maths.rows import anywhere
from ...maths.transforms import Vec
from ...rig.posture import Posture
from ..control.control_operation import Solver
from .legs import Legs

#: In seconds, for the mean of the root motion, which in a capture rises and falls with each step.
_HALF_LIFE = 0.15
#: The least and the most that Speed scales a stride by.
_LIMITS = 0.25, 2.0


@dataclass
class State:
    #: The input's root motion in a second, in ground space. None until time has passed.
    velocity: tuple[float, float] | None = None


class StrideWarp(Legs):
    """Lengthen or shorten the steps, and the root motion with them.

    The feet move in the direction of the root motion, or straight ahead if there is none.
    """

    type = "stride_warp"
    uses_world = True

    mode = Choice(
        "What sets the stride",
        "manual",
        options={"manual": "A scale", "speed": "The speed that is wanted, against that of the root motion"},
    )
    stride_scale = Number(
        "Scales the steps. 0.5 halves them", 1.0, minimum=0.0, pin=True, needs=("mode", "manual")
    )
    speed = Number(
        "The speed to reach, in world units a second", 1.4, minimum=0.0, pin=True, needs=("mode", "speed")
    )
    min_speed = Number(
        "Slower root motion is not warped", 0.1, minimum=0.0, advanced=True, needs=("mode", "speed")
    )

    state: State

    def set_up(self) -> None:
        super().set_up()
        self.state = State()
        if self.mode == "speed" and not self.context.accumulator.is_used:
            self.warn("There is no speed to go by; switch root motion on in a Clip's settings")

    @property
    def only_poses(self) -> bool:
        return super().only_poses and not self.context.accumulator.is_used

    def update(self, tick: Tick) -> None:
        if not self.context.accumulator.is_used:
            super().update(tick)
            return
        with self.context.accumulator.held_back(partial(self._scaled, tick)):
            super().update(tick)

    def _scaled(self, tick: Tick, deltas: RootDeltas) -> RootDeltas:
        if seconds := abs(tick.dt) * tick.motion_weight:
            x, y = (sum(delta[axis] for delta, _ in deltas) / seconds for axis in (0, 1))
            (a, b), kept = self.state.velocity or (x, y), 2 ** (-abs(tick.dt) / _HALF_LIFE)
            self.state.velocity = x + (a - x) * kept, y + (b - y) * kept
        scale = 1 + (self._scale() - 1) * self._alpha()
        return [(each._replace(x=each.x * scale, y=each.y * scale), span) for each, span in deltas]

    def bind_solver(self) -> Solver:
        ground = self.context.ground
        way = Vec(*((self.state.velocity or (0.0, 0.0)) @ ground.axes[:2]).tolist())
        # Slow root motion has no direction to speak of.
        return partial(self.solve, (way + ground.forward * (1e-3 * ground.size)).unit(), self._scale() - 1)

    def solve(self, way: Vec, gain: float, pose: Posture) -> None:
        if anywhere(gain != 0):
            spans = self.solver.spans(pose)
            steps = [FootOffset(way * (gain * way.dot(span.end(FootOffset()) - span.hip))) for span in spans]
            with pose.only(gain != 0):
                self.move_feet(pose, spans, steps)

    def debug_line(self) -> str:
        return f"{super().debug_line()}, strides of {self._scale():.0%}"

    def _scale(self) -> float:
        if self.mode == "manual":
            return self.stride_scale
        own = math.hypot(*self.state.velocity or ()) * self._world().axes[1].length
        if own <= self.min_speed:
            return 1.0
        # The warp sets in gradually, so that the feet do not jump as the character sets off.
        fraction = min(own / self.min_speed - 1, 1.0) if self.min_speed else 1.0
        return 1 + (min(max(self.speed / own, _LIMITS[0]), _LIMITS[1]) - 1) * fraction
