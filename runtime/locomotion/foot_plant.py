"""One foot under Foot Lock, from step to step.

A foot that is low never moves over the ground. One that has to move is lifted first, and comes down
once it has stopped. Whether it is held is then a matter of its height alone.
"""

from collections.abc import Sequence
from functools import reduce
from operator import and_
from typing import NamedTuple

from ..maths.arrays import smoothstep
from ..maths.rows import anywhere, clamp, cos_sin, decay, divisor, maximum, minimum, where
from ..maths.transforms import UNTURNED, ZERO, Quat, Transform, Vec

#: In contact heights: a foot that is this high is free.
FREE = 1.5
#: In seconds: the time to lift a foot that high, and to put it down.
_LIFTING, _LANDING = 0.05, 0.04
#: In fractions of the body's speed: a foot begins to swing at the first, and does so in full at the second.
_SWING = 0.5, 1.0
#: Feet whose speeds differ by this fraction of it are stepping.
_APART = 0.25
#: A step is taken in so many parts, as a foot lands between frames.
_PARTS = 6


class FootOffset(NamedTuple):
    """What is done to a foot, in armature space: a rotation about the ankle, and a move."""

    shift: Vec = ZERO
    rotation: Quat = UNTURNED


class Foot(NamedTuple):
    """As the pose has it, in the world."""

    #: The ankle and the toe.
    joints: tuple[Vec, Vec]
    #: How far each is above its position in a planted foot, in contact heights.
    heights: tuple[float, float]
    #: The side that it points to, which is level.
    side: Vec

    @property
    def height(self) -> float:
        return minimum(*self.heights)


class FootState(NamedTuple):
    foot: Foot
    #: From the pose to where it is held: a level move, and a rotation about the up axis.
    offset: Vec = ZERO
    twist: float = 0.0
    #: The least height that it has now, in contact heights.
    floor: float = 0.0
    #: From 0 in the air to 1 on the ground.
    plant: float = 0.0

    @property
    def lift(self) -> float:
        """In contact heights."""
        return maximum(self.floor - self.foot.height, 0.0)

    def carried(self, move: Transform) -> "FootState":
        """As it is once the ground under it has made a move."""
        (ankle, toe), heights, side = self.foot
        foot = Foot((move.point(ankle), move.point(toe)), heights, move.direction(side))
        return self._replace(foot=foot, offset=move.direction(self.offset))


class FootPlant(NamedTuple):
    """What a step does to a foot."""

    floor: float
    at_end: float
    #: The fraction of the old correction that is left.
    kept: float
    #: The fractions of the ankle's and of the toe's move that are taken back.
    of_ankle: float
    of_toe: float


def swings(befores: Sequence[Foot], feet: Sequence[Foot], stride: Vec, up: Vec, creep: float) -> list[float]:
    """How far each foot keeps up with the body, from 0 to 1. A stride below `creep` is standing still."""
    size = divisor(stride.dot(stride) + creep * creep)
    fractions = [
        minimum(*((now - then).dot(stride) for now, then in zip(foot.joints, before.joints, strict=True)))
        / size
        for before, foot in zip(befores, feet, strict=True)
    ]
    # Feet that all go along with the body are being pushed, and must not all be lifted.
    spread = reduce(maximum, fractions) - reduce(minimum, fractions)
    apart = rising(spread / _APART) if len(fractions) > 1 else 1.0
    if anywhere(apart > 0) and len(fractions) > 1:
        apart = where(_move_as_one(befores, feet, up), 0.0, apart)
    return [apart * rising((fraction - _SWING[0]) / (_SWING[1] - _SWING[0])) for fraction in fractions]


def _move_as_one(befores: Sequence[Foot], feet: Sequence[Foot], up: Vec) -> bool:
    """Whether all are down and keep their stance, as when the whole body is turned."""
    are_down = reduce(and_, (foot.height < 1 for foot in feet))
    if not anywhere(are_down):
        return False
    moves = [
        (foot.joints[0] - before.joints[0]).across(up) for before, foot in zip(befores, feet, strict=True)
    ]
    angle, most = befores[0].side.angle_to(feet[0].side, up), reduce(maximum, (move.length for move in moves))
    arms = ((before.joints[0] - befores[0].joints[0]).across(up) for before in befores)
    strays = (move - moves[0] - turned(arm, angle, up) + arm for move, arm in zip(moves, arms, strict=True))
    return are_down & (reduce(maximum, (stray.length for stray in strays)) < _APART * most)


def holding(
    before: FootState,
    foot: Foot,
    swing: float,
    up: Vec,
    dt: float,
    max_distance: float,
    max_twist: float,
    half_life: float,
) -> FootState:
    """The foot a step later."""
    ankle, toe = ((a - b).across(up) for a, b in zip(foot.joints, before.foot.joints, strict=True))
    plant = _planting(before, foot, swing, dt, half_life)
    angle = before.foot.side.angle_to(foot.side, up) * (plant.of_ankle + plant.of_toe)
    twist = clamp(before.twist * plant.kept - angle, -max_twist, max_twist)
    toe += _swept(foot, twist, up) - _swept(before.foot, before.twist, up)
    offset = before.offset * plant.kept - ankle * plant.of_ankle - toe * plant.of_toe
    offset *= minimum(max_distance / divisor(offset.length), 1.0)
    return FootState(foot, offset, twist, plant.floor, plant.at_end)


def _swept(foot: Foot, twist: float, up: Vec) -> Vec:
    """How far a rotation about the ankle moves the toe."""
    arm, (cos, sin) = (foot.joints[1] - foot.joints[0]).across(up), cos_sin(twist)
    return arm * (cos - 1) + up.cross(arm) * sin


def _planting(before: FootState, foot: Foot, swing: float, dt: float, half_life: float) -> FootPlant:
    floor, plant, kept, of_ankle, of_toe, part = before.floor, before.plant, 1.0, 0.0, 0.0, dt / _PARTS
    wanted, fall, rise = swing * FREE, FREE * part / _LANDING, FREE * part / _LIFTING
    (ankle, toe), (last_ankle, last_toe) = before.foot.heights, foot.heights
    ankle_move, toe_move = (last_ankle - ankle) / _PARTS, (last_toe - toe) / _PARTS
    for _ in range(_PARTS):
        ankle, toe = ankle + ankle_move, toe + toe_move
        height = minimum(ankle, toe)
        floor = maximum(clamp(wanted, floor - fall, floor + rise), minimum(height, wanted))
        lifted = maximum(height, floor)
        plant = plant_at(lifted)
        # The foot rolls over its heel only until the toe is down too.
        on_toe = minimum(plant_at(toe + (lifted - height)), plant)
        left = decay(part * (1 - plant), half_life)
        kept, of_ankle, of_toe = kept * left, of_ankle * left + (plant - on_toe), of_toe * left + on_toe
    return FootPlant(floor, plant, kept, of_ankle / _PARTS, of_toe / _PARTS)


def turned(level: Vec, angle: float, up: Vec) -> Vec:
    cos, sin = cos_sin(angle)
    return level * cos + up.cross(level) * sin


def plant_at(height: float) -> float:
    return rising((FREE - height) / (FREE - 1))


def rising(fraction: float) -> float:
    """Smoothly from 0 at 0 to 1 at 1."""
    return smoothstep(clamp(fraction))
