"""One foot over uneven ground, from step to step.

The pose walks on a level floor. This moves the floor under each foot: up and down, into a slope, and a little
along. Smooth ground is simply followed, for a whole batch. Near an edge the foot is steered to a foothold.
"""

import math
from contextvars import Context
from typing import NamedTuple

from ...maths.rows import anywhere, decay, divisor, sign, where
from ...maths.stacking import row_by_row
from ...maths.transforms import ZERO, Quat, Transform, Vec
from ..terrain import STEEPEST, GroundPlane
from .clearance import least_height, rise_speed
from .footholds import ASTRIDE, HEADROOM, MOST_MOVE, Footprint, Ground, is_one_surface
from .soles import Sole
from .strides import Shortening, Stride

#: In leg lengths: a landing that is expected so far from where it was is sought again, and a foot that has
#: slid so far has left its foothold.
_DRIFT, _SLID = 0.03, 0.06
#: The fraction of the other foot's move along the way that a foot would rather make too.
_HABIT = 0.7
#: A foot that is planted less than this is in the air.
_PLANTED = 0.85
#: In leg lengths: the room under a foot in the air.
_SKIM = 0.03
#: In leg lengths: what is nearer has arrived.
_NEAR = 0.004
#: In leg lengths: the moves to a side that are tried for a foot that meets a wall.
_DODGES = 0.02, 0.04, 0.07
#: In leg lengths a second: how fast the ground under a foot goes up or down, unless the whole step is faster.
_FASTEST = 3.0
#: In leg lengths a second squared: how a foot gathers speed in a fall.
_FALLING = 14.0
#: A knee slows a foot's rise to no less than this fraction of that.
_STIFFEST = 0.2
#: In seconds: how far ahead thin obstacles are looked for, and the half-life of a move that is not needed.
_FORESIGHT, _RELEASE = 0.08, 0.08


class FootPose(NamedTuple):
    """A foot as Foot Lock holds it on the level floor, in the world."""

    #: Level: of its toe joint when it lies flat.
    position: Vec
    footprint: Footprint
    #: Level: from its hip to there.
    spread: Vec
    #: How far it could come up towards its hip without folding the leg. Below 0, the pose has folded it.
    room: float
    #: From 0 in the air to 1 on the ground.
    plant: float
    #: The ankle's and the toe's bone in armature space, and from there to the floor under its toe joint.
    bones: tuple[Transform, Transform]
    placing: Transform
    #: How far it can come up towards its hip on this step, without snapping the knee.
    give: float = math.inf


class Placement(NamedTuple):
    #: Where the floor under its toe joint is put, and how that is tilted.
    point: Vec
    normal: Vec
    #: Level: from the held foot to there.
    nudge: Vec
    #: Where it last lifted, and where it stands or will land.
    start: Vec
    foothold: GroundPlane
    #: Where the pose was expected to land when that was chosen.
    expected: Vec
    stride: Stride
    #: How far to the side that is, if it avoids a wall or a drop.
    aside: Vec = ZERO
    #: Each 1 or 0: whether this stride has met an edge, and whether the foot has arrived since.
    is_rough: float = 0.0
    is_set: float = 0.0

    def carried(self, move: Transform) -> "Placement":
        return self._replace(
            point=move.point(self.point),
            normal=move.direction(self.normal).unit(),
            nudge=move.direction(self.nudge),
            start=move.point(self.start),
            foothold=self.foothold.carried(move),
            expected=move.point(self.expected),
            aside=move.direction(self.aside),
        )


class Swing(NamedTuple):
    """What is known of a foot's way on one step."""

    stride: Stride
    #: Level: its velocity in the pose, and from there to where the pose will land.
    velocity: Vec
    way: Vec
    #: The direction in which the body goes, and how far to the side the other feet have had to go.
    direction: Vec
    aside: Vec
    #: The other foot of its pair.
    other: Placement
    #: The height of the pose's floor under the pelvis.
    body: float


class FootPlacer:
    def __init__(self, sole: Sole, stride: Stride) -> None:
        self.sole, self._stride = sole, stride

    def start(self, foot: FootPose, under_body: GroundPlane, up: Vec) -> Placement:
        """On the plane that the body stands on. A step without time then finds its own ground."""
        point = under_body.over(foot.position, up)
        foothold = under_body._replace(point=point)
        return Placement(
            point,
            foothold.normal,
            ZERO,
            point,
            foothold,
            point,
            self._stride._replace(is_lifted=where(foot.plant < _PLANTED, 1.0, 0.0)),
        )

    def placed(
        self,
        ground: Ground,
        foot: FootPose,
        before: Placement,
        other: Placement,
        aside: Vec,
        velocity: Vec,
        shortening: Shortening,
        body: float,
        dt: float,
    ) -> Placement:
        """A step later. `velocity` is the body's."""
        up, size = ground.surface.up, ground.size
        direction = velocity.unit(0.05 * size)
        lead, (_, scale, wanted) = foot.spread.dot(direction) / size, shortening
        stride = before.stride.advanced(
            foot.plant < _PLANTED, lead / scale, velocity.length / size / scale, dt
        )
        own = (foot.position + before.nudge - before.point).across(up) * where(dt == 0, 0.0, 1 / divisor(dt))
        way = stride.way_left(lead, velocity * ((1 + wanted / scale) / 2), own, size, wanted)
        swing = Swing(stride, own, way, direction, aside, other, body)
        is_standing = (stride.is_lifted == 0) & (
            (stride.elapsed > 2 * stride.contact) | (stride.is_known == 0)
        )
        has_lifted = stride.is_lifted > before.stride.is_lifted
        if anywhere(has_lifted):
            before = where(has_lifted, before._replace(start=before.point, is_rough=0.0, is_set=0.0), before)
        is_smooth, after = before.is_rough == 0, before
        if anywhere(is_smooth):
            is_even, after = _followed(ground, foot, before, swing, dt)
            is_smooth = is_smooth & is_even
        if anywhere(is_rough := is_smooth ^ True):
            # An empty context is outside any batch.
            after = row_by_row(
                Context().run, self._steered_if, is_rough, after, ground, foot, before, swing, dt
            )
        return after._replace(start=where(is_standing, after.point, after.start))

    def _steered_if(
        self,
        is_rough: bool,
        followed: Placement,
        ground: Ground,
        foot: FootPose,
        before: Placement,
        swing: Swing,
        dt: float,
    ) -> Placement:
        return self._steered(ground, foot, before, swing, dt) if is_rough else followed

    def _steered(
        self, ground: Ground, foot: FootPose, before: Placement, swing: Swing, dt: float
    ) -> Placement:
        up, size, is_down = ground.surface.up, ground.size, not swing.stride.is_lifted
        foothold, expected, aside, is_set = _chosen(ground, foot, before, swing)
        seconds = dt if is_down else swing.stride.seconds_left + dt
        part, fastest = (dt / seconds, _FASTEST * size * dt) if dt else (1.0, 2 * HEADROOM * size)
        height, goal, nudge = before.point.dot(up), foothold.point.dot(up), before.nudge
        if not is_set:
            move = (foothold.point.across(up) - foot.position - swing.way - nudge) * part
            if any(aside) and not is_down:
                # It gets out of the way of a wall first.
                across = aside.unit() * move.dot(aside.unit())
                move += across * (min(3 * part, 1.0) / part - 1)
            nudge += move * min(fastest / divisor(move.length) / 2, 1.0)
        normal = before.normal.mixed(foothold.normal, part).unit()
        rails = self._rails(foot, normal, up)
        rise, own = (
            (goal - height) * part,
            min(point.dot(up) for rail in self._rails(foot, up, up) for point in rail),
        )
        if not is_down and dt:
            speed = swing.velocity.dot(swing.way.unit())
            way = (foothold.point - before.point).across(up).across(aside.unit())
            rise = min(rise, (swing.body + max(foot.room, 0.0) - height) * (1 - decay(dt, 0.02)))
            fastest = max(fastest, 1.5 * abs(goal - before.start.dot(up)) * dt / swing.stride.swing)
            rise = max(
                rise,
                rise_speed(
                    ground,
                    foot.footprint,
                    (foothold.point - way).across(up) + up * height,
                    way,
                    speed,
                    seconds,
                    own,
                )
                * dt,
            )
        if is_down and dt and height - goal > ASTRIDE * size:
            # Off a ledge it falls with the body, and does not pull that down.
            rise = max(rise, min(swing.body - _FALLING * size * dt * dt - height, 0.0))
        highest = height + fastest
        if not is_down and dt:
            highest = min(highest, max(swing.body + foot.give, height + _STIFFEST * fastest))
        height = min(height + max(rise, -fastest), highest)
        position = foot.position + nudge
        least = least_height(ground, rails, position, height)
        if (
            is_down
            and least > goal + _SLID * size
            and (clear := _unhooked(ground, rails, foot, position, goal))
        ):
            foothold = foothold._replace(point=foothold.over(clear, up))
            position, least = clear, least_height(ground, rails, clear, height)
        if least > highest + _NEAR * size and dt:
            position, least = _held_back(ground, rails, foot, before.point.across(up), position, highest)
        # In the air it keeps some of the room that the pose gives it.
        height = max(
            height, least - _NEAR * size, min(least + min(own, _SKIM * size) * (not is_down), highest)
        )
        is_set = is_set or (is_down and position.distance(foothold.point.across(up)) < _NEAR * size)
        return Placement(
            position + up * height,
            normal,
            position - foot.position,
            before.start,
            foothold,
            expected,
            swing.stride,
            aside,
            1.0,
            float(is_set),
        )

    def _rails(self, foot: FootPose, normal: Vec, up: Vec) -> list[list[Vec]]:
        """The sole's, from the floor under its toe joint. No corner is below that floor."""
        tilt, bones = Quat.between(up, normal), [foot.placing @ bone for bone in foot.bones]
        rails = ([bones[part].point(point) for part, point in rail] for rail in self.sole.rails)
        return [[tilt.turn(point - up * min(point.dot(up), 0.0)) for point in rail] for rail in rails]


def _followed(
    ground: Ground, foot: FootPose, before: Placement, swing: Swing, dt: float
) -> tuple[bool, Placement]:
    """Whether the ground is smooth from the foot to its landing, and the foot on that ground."""
    surface, up, size, stride = ground.surface, ground.surface.up, ground.size, swing.stride
    nudge = before.nudge.mixed(swing.aside, 1 - decay(dt * stride.is_lifted, _RELEASE))
    position, footprint = foot.position + nudge, foot.footprint
    was = GroundPlane(before.point, before.normal)
    level = was.over(position, up)
    above = level + up * (HEADROOM * size)
    corners = *footprint.corners(0.0)[:2], footprint.at(0.0)
    left, right, heel = hits = [surface.beneath(above + corner) for corner in corners]
    normal = (left.point - heel.point).cross(right.point - heel.point).unit()
    normal *= sign(normal.dot(up))
    plane = GroundPlane(heel.point, where(normal.dot(up) > STEEPEST, normal, up), heel.mesh)
    is_even = is_one_surface(heel, left, size) & is_one_surface(heel, right, size)
    is_even = is_even & (abs((level - heel.point).dot(normal)) < 0.05 * size)
    is_void, landing = (left.is_found | right.is_found | heel.is_found) ^ True, plane
    if anywhere(is_lifted := stride.is_lifted > 0):
        beyond = swing.direction * (sum(footprint.outline[:2]) / 2 + 0.06 * size) + footprint.at(0.5)
        near, far = (
            surface.beneath(above + beyond + way) for way in (swing.velocity * _FORESIGHT, swing.way)
        )
        is_clear = is_one_surface(hits[0], near, size) & is_one_surface(near, far, size)
        is_even = where(is_lifted, is_even & is_clear, is_even)
        is_void = where(is_lifted & far.is_found, False, is_void)
        landing = where(is_lifted & far.is_found, GroundPlane(far.point, far.normal, far.mesh), plane)
    if anywhere(is_void):
        plane, landing = where(is_void, (GroundPlane(before.point, up),) * 2, (plane, landing))
    point, expected = plane.over(position, up), position + swing.way
    foothold = landing._replace(point=landing.over(expected, up))
    is_even = is_even & (abs(swing.other.foothold.height(foothold.point, up)) < ASTRIDE * size)
    return is_even | is_void, Placement(point, plane.normal, nudge, before.start, foothold, expected, stride)


def _chosen(
    ground: Ground, foot: FootPose, before: Placement, swing: Swing
) -> tuple[GroundPlane, Vec, Vec, bool]:
    """The foothold, the landing that it was chosen for, its `aside`, and whether the foot stands on it."""
    up, size, is_down = ground.surface.up, ground.size, not swing.stride.is_lifted
    earlier = before.foothold.point.across(up)
    offset = before.nudge if is_down and before.nudge.length < MOST_MOVE * size else swing.aside
    expected = foot.position + swing.way + offset
    # If the other foot has had to land long or short, so does this one, which keeps the steps on stairs even.
    habit = swing.direction * (_HABIT * swing.other.nudge.dot(swing.direction) * (not is_down))
    if before.is_set:
        if expected.distance(earlier) < _SLID * size and (
            same := ground.refitted(foot.footprint, before.foothold)
        ):
            return same, before.expected, before.aside, True
    elif before.is_rough and not is_down and expected.distance(before.expected.across(up)) < _DRIFT * size:
        return before.foothold, before.expected, before.aside, False
    levels = ground.levels_beside(
        swing.other.foothold, expected, swing.direction if any(swing.direction) else foot.footprint.ahead
    )
    found, is_barred = ground.nearest_foothold(foot.footprint, expected + habit, earlier, levels, is_down)
    left = foot.footprint.left
    aside = left * (found.point - foot.position - swing.way).dot(left) if is_barred else ZERO
    return found, expected, before.aside if is_down and not is_barred else aside, False


def _unhooked(
    ground: Ground, rails: list[list[Vec]], foot: FootPose, position: Vec, height: float
) -> Vec | None:
    """For a foot whose heel or tip has caught on the stair above its own, a position just clear of that."""
    moves = (foot.footprint.ahead * (each * ground.size * side) for each in _DODGES for side in (1.0, -1.0))
    most = height + _NEAR * ground.size
    return next(
        (position + move for move in moves if least_height(ground, rails, position + move, height) < most),
        None,
    )


def _held_back(
    ground: Ground, rails: list[list[Vec]], foot: FootPose, start: Vec, end: Vec, highest: float
) -> tuple[Vec, float]:
    """The nearest position, back on its way or to a side, where the foot is clear at a height.

    With its least height there.
    """
    size, way = ground.size, start - end
    back = way.unit(0.01 * size) if way.length > 0.01 * size else foot.footprint.ahead * -1.0
    moves = [(distance * size, foot.footprint.left * side) for distance in _DODGES for side in (1.0, -1.0)]
    moves += [((way.length + _DODGES[-1] * size) * part / 8, back) for part in range(1, 9)]
    for distance, direction in sorted(moves):
        position = end + direction * distance
        is_in_reach = position.distance(foot.position) < MOST_MOVE * size
        if is_in_reach and (least := least_height(ground, rails, position, highest)) <= highest:
            return position, least
    return end, least_height(ground, rails, end, highest)
