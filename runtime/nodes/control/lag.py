"""Trailing behind a target: the point that a Look At has come to."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from ...maths.arrays import smoothstep
from ...maths.transforms import Quat, Vec

#: A target that moves by more in one step, as seen from the bone, has jumped.
_JUMP = math.radians(30)
#: A jump that is wider than this takes longer than the lag, by up to a half.
_WIDE = math.radians(60)
MOST_JUMPS = 3


class Jump(NamedTuple):
    """A straight line to the new target might lead through the head, so the aim turns across instead."""

    #: Where the aim had come to.
    point: Vec
    #: The fraction of its time that has passed, and that time in lags.
    elapsed: float
    lags: float

    @property
    def progress(self) -> float:
        return smoothstep(self.elapsed)


@dataclass
class State:
    #: Where the aim has come to, and where the target was. None while there is no lag.
    point: Vec | None = None
    target: Vec | None = None
    #: Those that the aim is still making, the oldest first.
    jumps: tuple[Jump, ...] = ()


class Lag:
    def __init__(self) -> None:
        self.state = State()

    def follow(self, target: Vec, eye: Vec, seconds: float, dt: float) -> None:
        """`eye` is about where the bone is, and `seconds` is the lag."""
        point, last, jumps = self.state.point, self.state.target, self.state.jumps
        if not (seconds and point and last and math.isfinite(sum(point) + sum(target) + sum(eye))):
            self.state = State(target, target) if seconds else State()
            return
        if target != last and len(jumps) < MOST_JUMPS:
            angle = Quat.between(last - eye, target - eye).angle
            if angle > _JUMP:
                point, jumps = target, (*jumps, Jump(point, 0.0, min(max(angle / _WIDE, 1.0), 1.5)))
        going: tuple[Jump, ...] = ()
        for jump in jumps:
            elapsed = jump.elapsed + dt / (seconds * jump.lags)
            # One that has ended leaves nothing of those before it.
            going = (*going, jump._replace(elapsed=elapsed)) if elapsed < 1 - 1e-9 else ()
        self.state = State(target.mixed(point, math.exp(-4 * dt / seconds)), target, going)
