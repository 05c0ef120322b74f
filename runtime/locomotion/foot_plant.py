"""One foot under Foot Lock, from step to step.

A foot that is low never moves over the ground. One that has to move is lifted first, and comes down
once it has stopped. What is held is the part that bears on the ground: the heel, the ball or the tip.
"""

from collections.abc import Callable, Sequence
from functools import reduce
from operator import and_
from typing import NamedTuple

from ..maths.arrays import smoothstep
from ..maths.rows import anywhere, clamp, cos_sin, decay, divisor, maximum, minimum, where
from ..maths.transforms import UNTURNED, ZERO, Quat, Transform, Vec

#: In contact heights: a foot that is this high is free.
FREE = 1.5
#: Skin is held and freed at this fraction of the heights that joints are.
_SKIM = 0.35
#: In contact heights: up to the first the toe bears the foot, and from the second the skin that touches does.
_BALL = 0.2, 0.45
#: In contact heights a second: a toe that slaps down faster shows no roll, and takes over from higher up.
_SLAP = 25.0
#: In seconds: the time to lift a foot until it is free.
_LIFTING = 0.05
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
    #: How far its skin is above the ground, in contact heights.
    skin: float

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
    #: From 0 to 1: how much of its speed the return to the pose has gained.
    release: float = 0.0

    @property
    def lift(self) -> float:
        """In contact heights."""
        return maximum(self.floor - self.foot.height, 0.0)

    def carried(self, move: Transform) -> "FootState":
        """As it is once the ground under it has made a move."""
        (ankle, toe), heights, side, skin = self.foot
        foot = Foot((move.point(ankle), move.point(toe)), heights, move.direction(side), skin)
        return self._replace(foot=foot, offset=move.direction(self.offset))


class HoldSettings(NamedTuple):
    """Foot Lock's settings of these names."""

    max_twist: float
    half_life: float
    release_time: float
    landing_time: float


class FootPlant(NamedTuple):
    """What a step does to a foot."""

    floor: float
    at_end: float
    #: The fraction of the old correction that is left.
    kept: float
    #: The fraction of the step for which it is held, and those for which that is by its toe and by its skin.
    held: float
    on_toe: float
    on_skin: float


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
    skin_arms: Callable[[], tuple[Vec, Vec]],
    up: Vec,
    dt: float,
    max_distance: float,
    settings: HoldSettings,
) -> FootState:
    """The foot a step later. `skin_arms` go from its ankle to the skin that it bears on, before and now."""
    # The return to the pose starts slowly, as the thigh is at its fastest just after the lift.
    release = minimum(before.release + dt / settings.release_time, 1.0) if settings.release_time else 1.0
    plant = _planting(before, foot, swing, dt, release, settings)
    angle = before.foot.side.angle_to(foot.side, up) * plant.held
    twist = clamp(before.twist * plant.kept - angle, -settings.max_twist, settings.max_twist)
    then, now = ((each.joints[1] - each.joints[0]) * plant.on_toe for each in (before.foot, foot))
    if anywhere(is_on_skin := plant.on_skin > 0):
        skin_then, skin_now = (arm * plant.on_skin for arm in skin_arms())
        then, now = where(is_on_skin, (then + skin_then, now + skin_now), (then, now))
    move = (foot.joints[0] - before.foot.joints[0]) * plant.held
    move += turned(now, twist, up) - turned(then, before.twist, up)
    offset = before.offset * plant.kept - move.across(up)
    offset *= minimum(max_distance / divisor(offset.length), 1.0)
    return FootState(foot, offset, twist, plant.floor, plant.at_end, release * (1 - plant.held))


def _planting(
    before: FootState, foot: Foot, swing: float, dt: float, release: float, settings: HoldSettings
) -> FootPlant:
    floor, plant, kept, held, on_toe, on_skin = before.floor, before.plant, 1.0, 0.0, 0.0, 0.0
    (ankle, toe), skin, part = before.foot.heights, before.foot.skin, dt / _PARTS
    ankle_move, toe_move = (foot.heights[0] - ankle) / _PARTS, (foot.heights[1] - toe) / _PARTS
    skin_move, returning = (foot.skin - skin) / _PARTS, part * release
    wanted, rise = swing * FREE, FREE * part / _LIFTING
    # A lift that is no longer needed never holds back a foot that the pose puts down.
    fall = maximum(FREE * part / settings.landing_time, (before.foot.height - foot.height) / _PARTS)
    ball = _BALL[0] + clamp(-toe_move / divisor(part * _SLAP) - 1)
    may_touch = anywhere(minimum(skin, foot.skin) < FREE * _SKIM)
    for _ in range(_PARTS):
        ankle, toe, skin = ankle + ankle_move, toe + toe_move, skin + skin_move
        height = minimum(ankle, toe)
        floor = maximum(clamp(wanted, floor - fall, floor + rise), minimum(height, wanted))
        lift = (lifted := maximum(height, floor)) - height
        plant, lifted_toe, by_skin = plant_at(lifted), toe + lift, 0.0
        if may_touch:
            touch = plant_at(maximum((skin + lift) / _SKIM, floor))
            plant = maximum(plant, touch)
            by_skin = clamp((lifted_toe - ball) / (_BALL[1] - _BALL[0]), 0.0, touch)
        # Without skin, the foot rolls over its heel only until the toe is down too.
        by_toe = minimum(plant_at(lifted_toe), plant - by_skin)
        left = decay(returning * (1 - plant), settings.half_life)
        kept, held = kept * left, held * left + plant
        on_toe, on_skin = on_toe * left + by_toe, on_skin * left + by_skin
    return FootPlant(floor, plant, kept, held / _PARTS, on_toe / _PARTS, on_skin / _PARTS)


def turned(level: Vec, angle: float, up: Vec) -> Vec:
    cos, sin = cos_sin(angle)
    return level * cos + up.cross(level) * sin


def plant_at(height: float) -> float:
    return rising((FREE - height) / (FREE - 1))


def rising(fraction: float) -> float:
    """Smoothly from 0 at 0 to 1 at 1."""
    return smoothstep(clamp(fraction))
