"""Shortening the strides, and the root motion with them, on stairs and steep slopes.

This runs as the graph is updated, long before the feet are placed, so it looks at the ground for itself.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...analysis.gait import Gait
from ...graph.context import Context
from ...graph.root_motion import RootDeltas
from ...graph.tick import Tick
from ...maths.transforms import ZERO, Transform, Vec
from ...rig.scene_query import SceneQuery
from ..leg import Leg
from ..terrain import Surface, Terrain
from .footholds import Ground
from .steepness import is_steep, longest_step
from .strides import FULL_STRIDES, Shortening, Stride

#: In leg lengths: the travel between two looks at the ground, where that is steep and where it is not.
_OFTEN, _SELDOM = 0.1, 0.4
#: In seconds: the half-life of a change of stride, and that of the mean of the root motion.
_EASING, _MEAN = 0.12, 0.15
#: In seconds: for how long the body is taken to keep its place in the pose.
_FRESH = 2.0
#: Between these fractions of its speed, a gait is taken to be played slower or faster, with the same steps.
_RATES = 0.8, 1.25
#: The least that a stride is scaled by, and a difference that is none.
_SHORTEST, _SAME = 0.25, 1e-3


@dataclass
class State:
    #: What the strides are scaled by, and what that is on its way to.
    scale: float = 1.0
    wanted: float = 1.0
    #: The mean of the root motion before it is shortened, in a second and in ground space.
    velocity: tuple[float, float] = (0.0, 0.0)
    #: The travel until it next looks at the ground, in the armature's units.
    wait: float = 0.0
    #: Where the pose has the body, in armature space, and the seconds until that is found anew.
    body: Vec = ZERO
    fresh: float = 0.0
    #: Where the body last stood, in the world. None until it has found the ground.
    standing: Vec | None = None


class Pacing:
    def __init__(
        self,
        context: Context,
        terrain: Terrain,
        walks: Callable[[], Iterable[Gait]],
        hips: Callable[[], Vec],
        legs: Sequence[Leg],
        max_step: float,
    ) -> None:
        """`max_step` is in leg lengths.

        The walks are measured once they are needed. `hips` evaluates the pose, so it is seldom called.
        """
        self.state, self._context, self._terrain, self._walks = State(), context, terrain, walks
        self._hips, self._up = hips, Vec(*context.ground.axes[2].tolist())
        aheads = [
            context.constraint_graph.rest[leg.thigh].location.dot(context.ground.forward) for leg in legs
        ]
        self._trunk = max(aheads) - min(aheads)
        self._size, self._max_step, self._rig = (
            legs[0].length + legs[0].cannon,
            max_step,
            context.query(SceneQuery("rig")),
        )
        context.registry(Pacing).append(self)

    def shortened(self, tick: Tick, alpha: float, deltas: RootDeltas) -> RootDeltas:
        """The root motion of a tick."""
        state, dt = self.state, abs(tick.dt)
        if seconds := dt * tick.motion_weight:
            x = y = 0.0
            for delta, _ in deltas:
                x, y = x + delta.x / seconds, y + delta.y / seconds
            (a, b), kept = state.velocity, 2 ** (-dt / _MEAN) * any(state.velocity)
            state.velocity = x + (a - x) * kept, y + (b - y) * kept
            state.wait -= math.hypot(x, y) * dt * state.scale
            state.fresh -= dt
            if state.wait < 0:
                state.wanted = 1 + (self._look() - 1) * alpha
            if state.wanted != state.scale:
                left = (state.scale - state.wanted) * 2 ** (-dt / _EASING)
                state.scale = state.wanted + left * (abs(left) > _SAME)
        if (scale := state.scale) == 1:
            return deltas
        return [(each._replace(x=each.x * scale, y=each.y * scale), span) for each, span in deltas]

    def shortening(self) -> Shortening:
        state = self.state
        return FULL_STRIDES if state.scale == 1 else Shortening(self._way(), state.scale, state.wanted)

    def _way(self) -> Vec:
        ground, (x, y) = self._context.ground, self.state.velocity
        way = Vec(*(ground.axes[0] * x + ground.axes[1] * y).tolist())
        return (way + ground.forward * (1e-3 * self._size)).unit()

    def _look(self) -> float:
        """The scale that the ground asks for."""
        state, space = self.state, self._context.ground
        state.wait = _SELDOM * self._size
        world = Transform(self._rig()) @ space.transform(self._context.accumulator.state.total)
        if not (math.isfinite(sum(world)) and world.volume):
            return 1.0
        if state.fresh < 0:
            # A clip may play far from the rig's place.
            state.body, state.fresh = self._hips().across(self._up), _FRESH
        axis, body = world.direction(self._up), world.point(state.body)
        up, size = axis.unit(), self._size * axis.length
        ground = Ground(Surface.of(self._terrain.capture(), up), size, self._max_step * size)
        position, last = body.across(up), state.standing
        is_near = last is not None and last.across(up).distance(position) < 2 * size
        height = (last if last and is_near else body).dot(up)
        hit = ground.below(position, height + size)
        hit = hit if hit.is_found else ground.below(position, height + 100 * size)
        if not hit.is_found:
            return 1.0
        state.standing, way = hit.point, world.direction(self._way()).unit()
        if state.wanted == 1 and not is_steep(ground, hit, way, self._trunk * axis.length):
            return 1.0
        state.wait = _OFTEN * self._size
        speed, (speeds, steps, runs) = math.hypot(*state.velocity), self._gaits
        step = float(np.interp(speed, speeds, steps)) * axis.length
        longest = longest_step(
            ground, hit, way, step, self._trunk * axis.length, bool(np.interp(speed, speeds, runs) > 0.5)
        )
        return min(max(longest / step, _SHORTEST), 1.0)

    @cached_property
    def _gaits(self) -> list[tuple[float, ...]]:
        """The speeds of the graph's gaits, the lengths of their steps, and 1 for those that are runs."""
        gaits = [(gait.cruising_speed, Stride.of(gait, self._size)) for gait in self._walks()]
        gaits = gaits or [(1.5 * self._size, Stride()), (4 * self._size, Stride(swing=0.45, contact=0.2))]
        rows = sorted(
            (speed * rate, speed * (each.swing + each.contact) / 2, float(each.contact < 0.6 * each.swing))
            for speed, each in gaits
            for rate in _RATES
        )
        return list(zip(*rows, strict=True))


def stride_scale(context: Context) -> float:
    """What steep ground has shortened the rig's strides to."""
    return min((each.state.scale for each in context.registry(Pacing)), default=1.0)
