"""Measuring how a rig really moves through the world, from frame to frame."""

import cmath
import math
from dataclasses import dataclass
from typing import NamedTuple

from ...graph.context import Context
from ...graph.tick import Tick
from ...maths.transforms import Transform, Vec
from ...rig.scene_query import SceneQuery

#: No body changes its velocity by so many leg lengths a second from one frame to the next, or its rate of
#: turn by so many radians a second. That is a cut.
_CUT_SPEED, _CUT_TURN_RATE = 3.0, 8.0


def side_of(tick: Tick) -> int:
    """1, or -1 for a node whose left and right are swapped by the mirrors above it."""
    return -1 if sum(reflection.signs[3] < 0 for reflection in tick.span.reflections) % 2 else 1


class Travel(NamedTuple):
    """Of the rig's hips, as they are at rest. Lengths are in the armature's units.

    X is ahead of the character and Y to its left, so angles are to the left.
    """

    velocity: complex
    acceleration: complex
    #: In radians a second.
    turn_rate: float


@dataclass
class State:
    #: Where the rig was on the last step, if anywhere.
    world: Transform | None = None
    #: The hips' velocity in the world on the way there, if it is known, and the rate of turn.
    velocity: Vec | None = None
    turn_rate: float = 0.0


class TravelMeter:
    """A node lists it among its `parts`, and calls `step` in each post update."""

    def __init__(self, context: Context, counts_root_motion: bool = True) -> None:
        self.state, self._context, ground = State(), context, context.ground
        self._rig, self._counts_root_motion = context.query(SceneQuery("rig")), counts_root_motion
        self._ahead, self._left = ground.forward, Vec(*ground.axes[2].tolist()).cross(ground.forward)
        self._hips = ground.transform(ground.stance).location

    def step(self) -> Travel | None:
        """None on the first two steps, on the two around a teleport or a cut, and under a scale of zero."""
        context, before = self._context, self.state
        self.state = state = State(world := self._world())
        earlier, dt = before.world, context.tick.dt
        if not (earlier and dt and _is_sound(earlier) and _is_sound(world)) or context.is_teleporting:
            return None
        into = earlier.inverted()
        turn = cmath.phase(self._level(into.direction(world.direction(self._ahead))))
        state.velocity, state.turn_rate = (
            (world.point(self._hips) - earlier.point(self._hips)) / dt,
            turn / dt,
        )
        if before.velocity is None:
            return None
        change = self._level(into.direction(state.velocity - before.velocity))
        is_far = not abs(change) <= _CUT_SPEED * context.ground.body.leg_length
        if is_far or abs(state.turn_rate - before.turn_rate) > _CUT_TURN_RATE:
            return None
        # The velocity is that of the middle of the step, by when the rig has made half of its turn.
        velocity = self._level(into.direction(state.velocity)) * cmath.rect(1.0, -turn / 2)
        return Travel(velocity, change * ((1 - context.shortfall) / dt), state.turn_rate)

    def move_between(self, earlier: Transform, later: Transform) -> complex:
        """Of the hips, as `Travel` has it."""
        if not (_is_sound(earlier) and _is_sound(later)):
            return 0j
        return self._level(earlier.inverted().direction(later.point(self._hips) - earlier.point(self._hips)))

    def _world(self) -> Transform:
        """A platform's move is left out, as an animal that stands on a turntable is on no bend."""
        context, rig = self._context, Transform(self._rig())
        if (
            not (self._counts_root_motion and context.accumulator.is_used)
            or context.rig.root_motion == "in_place"
        ):
            return rig
        motion = context.accumulator.state
        return rig @ context.ground.transform(motion.carried.inverse().then(motion.total))

    def _level(self, vector: Vec) -> complex:
        return complex(vector.dot(self._ahead), vector.dot(self._left))


def _is_sound(world: Transform) -> bool:
    return math.isfinite(sum(world)) and abs(world.volume) > 1e-100
