"""Steering a character towards a velocity and a facing. Level vectors are complex numbers."""

import cmath
import math
from collections.abc import Sequence
from typing import NamedTuple

from ..graph.context import Context
from ..graph.phases import Phase
from ..graph.tick import Tick
from ..maths.root_delta import RootDelta
from ..maths.transforms import Transform, Vec
from .body_path import CREEP
from .trajectory import HORIZONS, STANDING, Trajectory

#: In radians: a character that faces this near to the wanted way need not turn.
_FACING = 0.05


class VelocitySteering(NamedTuple):
    context: Context
    #: The seconds to come half way, and the most radians that it is turned in a second.
    response: float
    turn_rate: float

    def on_ground(self, rig: Transform, *directions: Sequence[float]) -> list[complex]:
        """From the world to ground space. Raises DegenerateError if the rig has a scale of zero."""
        into = self.context.ground.from_armature @ rig.inverted()
        return [complex(*into.direction(Vec(*each))[:2]) for each in directions]

    def step(
        self, tick: Tick, velocity: complex, wanted: complex, facing: complex
    ) -> tuple[complex, Trajectory]:
        """Turn the character, and return the velocity that it has eased to, with the way ahead."""
        context, done = self.context, 1 - 2 ** (-tick.dt / self.response)
        back = cmath.rect(1.0, -context.accumulator.state.total.yaw - context.ground.stance.yaw)
        velocity += (wanted - velocity) * done
        angle = cmath.phase((facing or wanted) * back) if facing or wanted else 0.0
        nudge = math.copysign(min(abs(angle) * done, self.turn_rate * tick.dt), angle) * tick.motion_weight
        context.phases.join(Phase.ROOT_MOTION, lambda: self._turn(nudge), first=True, once=True)
        if abs(wanted) + abs(velocity) < CREEP * context.ground.size and abs(angle) < _FACING:
            return velocity, STANDING
        ahead = (self._ahead(seconds, velocity * back, wanted * back, angle) for seconds in HORIZONS)
        return velocity, tuple(ahead)

    def _ahead(self, seconds: float, velocity: complex, wanted: complex, angle: float) -> RootDelta:
        done = 1 - 2 ** (-seconds / self.response)
        position = wanted * seconds + (velocity - wanted) * done * self.response / math.log(2)
        return RootDelta(position.real, position.imag, 0.0, angle * done)

    def _turn(self, yaw: float) -> None:
        motion, stance = self.context.accumulator.state, self.context.ground.stance
        motion.total = motion.total.then(stance).then(RootDelta(yaw=yaw)).then(stance.inverse())
