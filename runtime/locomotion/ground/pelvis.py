"""Carrying the pelvis on a smooth line through the footholds, and no higher than the legs reach.

Its height is that of the pose's floor, so the bounce of the pose itself stays as it is.
"""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

from ...maths.rows import clamp, decay, divisor, maximum, minimum, sqrt, where
from ...maths.transforms import ZERO, Transform, Vec
from .foot_placement import Placement

#: In seconds: the half-life of the body's velocity as it is reckoned with, which evens out its sway.
_PACE = 0.06
#: In seconds: the time in which it makes up a difference in height, and the half-life of one in speed.
_CATCHING_UP, _SPEEDING_UP = 0.1, 0.03
#: In leg lengths a second squared: how it slows down for a leg's sake, and its most acceleration.
_BRAKING, _SHARPEST = 8.0, 14.0
#: In leg lengths: a foothold at this distance counts a quarter as much as one under the body.
_NEARBY = 0.45
#: In leg lengths: how far the pelvis should sink towards a planted foot, and how far a heel may lift early.
_FOLD, _EARLY = 0.25, 0.08
#: In leg lengths: how far a leg may fall short as its foot lands near an edge.
_LATE = 0.08
#: In seconds: a landing that is due within this time is doubted if the leg is still folded.
_SOON = 0.12
#: In seconds: the half-life of what a leg falls short by, once its foot should be down.
_REACHING = 0.025
#: In leg lengths: a runner sinks no further below the line, and keeps its feet down for less time instead.
_RUNNING_DROP = 0.13
#: In leg lengths: how far the hips keep downhill on a grade of 1, and the most that they do.
_LAG, _MOST_LAG = 0.55, 0.14
#: In leg lengths a second: a slower body does not keep downhill, and one that is twice as fast does in full.
_WALKING = 0.2
#: In leg lengths: the rise for a cramped leg that counts in full, and the most. In seconds: its half-life.
_CRAMPED, _MOST_RAISED, _SETTLING = 0.04, 0.2, 0.5
#: In seconds: the time in which it makes that room.
_UNCRAMPING = 0.02
#: A foot that is moved outwards lowers the pelvis by this fraction of that.
_SPREAD = 0.4


class Reach(NamedTuple):
    """Of one leg."""

    #: How far the pelvis could rise over its foot as that last landed, and as it last lifted.
    landing: float = 0.0
    lifting: float = 0.0
    #: How far its foot is raised because the leg is too short.
    short: float = 0.0


class Pelvis(NamedTuple):
    #: Where the pose's floor is put under it, and how fast that rises.
    point: Vec
    speed: float
    #: The body's, which is level.
    velocity: Vec
    legs: tuple[Reach, ...]
    #: In seconds, since the start.
    age: float = 0.0
    #: How far it keeps above its line, for a leg that has lately been cramped.
    raised: float = 0.0

    @staticmethod
    def start(point: Vec, legs: int) -> "Pelvis":
        return Pelvis(point, 0.0, ZERO, (Reach(),) * legs)

    def carried(self, move: Transform) -> "Pelvis":
        return self._replace(point=move.point(self.point), velocity=move.direction(self.velocity))

    def paced(self, position: Vec, up: Vec, dt: float) -> Vec:
        """The body's velocity once it has come to a position."""
        velocity = (position - self.point).across(up) / divisor(dt)
        return velocity.mixed(self.velocity, where(self.age == 0, 0.0, decay(dt, _PACE)))

    def advanced(
        self,
        befores: Sequence[Placement],
        feet: Sequence[Placement],
        ceilings: Sequence[float],
        floor: float,
        line: tuple[float, float],
        position: Vec,
        velocity: Vec,
        up: Vec,
        size: float,
        dt: float,
        looks_ahead: bool,
        walks: bool,
    ) -> "Pelvis":
        """A step later. Each leg has a ceiling, and below `floor` one is cramped.

        `line` is that of `line_through`.
        """
        (goal, climb), height, is_new = line, self.point.dot(up), self.age == 0
        direction, braking, sharpest = velocity.unit(0.05 * size), _BRAKING * size, _SHARPEST * size * dt
        was = where(is_new, climb, self.speed)
        raised = maximum(minimum(floor - goal, _MOST_RAISED * size), self.raised * decay(dt, _SETTLING))
        wanted = climb + (goal + raised - height - climb * dt) / (_CATCHING_UP + dt)
        speed = wanted + (was - wanted) * decay(dt, _SPEEDING_UP)
        # While a leg is cramped, it does not sink ahead of time for the other.
        uncramped = goal + raised - 2 * size * clamp(1 - raised / (_CRAMPED * size))
        legs, least, most, highest = [], [], [], []
        # Until a foot has landed, it is expected to have the room that the straightest leg starts with.
        spare = maximum(
            reduce(minimum, (top - foot.point.dot(up) for top, foot in zip(ceilings, feet, strict=True))), 0.0
        )
        for before, foot, ceiling, leg in zip(befores, feet, ceilings, self.legs, strict=True):
            stride, level = foot.stride, foot.foothold.point.dot(up)
            is_lifted, left = stride.is_lifted > 0, stride.seconds_left
            slack, spread = (
                maximum(ceiling - foot.point.dot(up), -_FOLD * size),
                _SPREAD * foot.nudge.dot(direction),
            )
            change = where(is_new, 0.0, stride.is_lifted - before.stride.is_lifted)
            leg = Reach(
                where(change < 0, slack + spread, where(is_new, spare, leg.landing)),
                where(change > 0, slack - spread, where(is_new, spare, leg.lifting)),
                leg.short,
            )
            legs.append(leg)
            is_leaving = abs(stride.elapsed - stride.contact) < 0.25 * stride.contact * direction.length
            early = where(is_leaving & walks, _EARLY * size / 2, 0.0)
            allowed = maximum(leg.short * decay(dt, _REACHING), 2 * early)
            allowed = maximum(allowed, where(change < 0, _LATE * size * foot.is_rough, 0.0))
            is_running = stride.contact < 0.8 * stride.swing
            deepest = goal - where(is_running & (direction.length > 0), _RUNNING_DROP, 9.0) * size
            highest.append(maximum(ceiling + where(is_lifted, size, allowed), deepest))
            if not looks_ahead:
                most.append(_speed_under(ceiling - height, 0.0, 0.0, braking, dt))
                continue
            landing = level + leg.landing - _SPREAD * (foot.foothold.point - foot.expected).dot(direction)
            # A foot that is expected soon, but has yet to pass under its hip, will be late.
            is_late = (left < _SOON) & (slack > leg.landing + _FOLD * size) & (foot.is_rough == 0)
            landing = where(is_late, level + slack, landing)
            lifting = where(
                left > 0,
                minimum(ceiling + early, level + leg.lifting + spread + _EARLY * size / 2),
                ceiling + early,
            )
            span = where(is_lifted, (left, left + stride.contact), (0.0, left))
            limit = maximum(where(is_lifted, landing, lifting), deepest + climb * left)
            limit = maximum(limit, uncramped + climb * left)
            most.append(_speed_under(limit - height, *span, braking, dt))
            least.append(-_speed_under(height - level + _FOLD * size, *span, braking, dt))
        least.append(climb + (uncramped - height - climb * dt) / (_UNCRAMPING + dt))
        speed = reduce(minimum, most, reduce(maximum, least, speed))
        # Whatever the legs expect, it does not sink far below the lowest foothold.
        above = height - reduce(minimum, (foot.foothold.point.dot(up) for foot in feet)) + _FOLD * size
        speed = maximum(
            clamp(speed, was - sharpest, was + sharpest),
            minimum(-_speed_under(above, 0.0, 1.0, 2 * braking, dt), 0.0),
        )
        reached = reduce(minimum, highest, height + speed * dt)
        reached = where(is_new & (dt == 0), reduce(minimum, ceilings, goal), reached)
        return Pelvis(
            position.across(up) + up * reached,
            where(dt == 0, self.speed, (reached - height) / divisor(dt)),
            velocity,
            tuple(
                leg._replace(short=maximum(reached - top, 0.0))
                for leg, top in zip(legs, ceilings, strict=True)
            ),
            minimum(self.age + dt, 1.0),
            raised,
        )


def line_through(
    feet: Sequence[Placement], position: Vec, velocity: Vec, up: Vec, size: float
) -> tuple[float, float]:
    """The height at a position of the line that fits the nearer footholds, and how fast the body rises on it.

    That is by weighted least squares, of what the slope of the ground under the feet does not explain.
    """
    normal = sum((foot.normal for foot in feet), ZERO)
    slope, direction = normal.across(up) / -divisor(normal.dot(up)), velocity.unit(0.05 * size)
    total = along = square = rise = both = 0.0
    for point in (point for foot in feet for point in (foot.start, foot.foothold.point)):
        out = (point - position).across(up)
        x, z = out.dot(direction), point.dot(up) - slope.dot(out)
        nearness = 1 / (1 + out.dot(out) / (_NEARBY * size * _NEARBY * size))
        weight = nearness * nearness
        total, along, square = total + weight, along + weight * x, square + weight * x * x
        rise, both = rise + weight * z, both + weight * x * z
    along, rise = along / total, rise / total
    grade = (both / total - along * rise) / (square / total - along * along + 0.01 * size * size)
    return rise - grade * along, slope.dot(velocity) + grade * velocity.dot(direction)


def lag_on(climb: float, velocity: Vec, size: float) -> Vec:
    """How far a walker's hips keep downhill of its feet, so that the lower leg reaches without a crouch."""
    speed = velocity.length
    lag = clamp(_LAG * climb / maximum(speed, size), -_MOST_LAG, _MOST_LAG)
    lag *= clamp(speed / (_WALKING * size) - 1)
    return velocity * (-lag * size / divisor(speed))


def _speed_under(gap: float, begins: float, ends: float, braking: float, dt: float) -> float:
    """The highest speed from which braking keeps within a gap, from one time to another."""
    seconds = maximum(clamp(sqrt(2 * maximum(gap, 0.0) / braking), begins, ends), dt)
    return gap / divisor(seconds) + braking * (seconds - dt) * where(gap < 0, 0.15, 0.5)
