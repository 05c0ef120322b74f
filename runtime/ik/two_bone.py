"""Bending a limb of two or three segments so that its end comes to a point."""

import math
from collections.abc import Callable, Sequence
from functools import reduce
from operator import add

from ..maths.rows import (
    anywhere,
    clamp,
    divisor,
    everywhere,
    exp,
    maximum,
    minimum,
    rarely,
    sqrt,
    usually,
    where,
)
from ..maths.transforms import UNTURNED, Quat, Transform, Vec, ratio
from ..rig.ground_space import GroundSpace
from ..rig.posture import Posture
from .hinge_path import HingePath
from .uneven_chain import UnevenChain, hinged, unevenness

#: A limb bent by less than this fraction of its length takes its bend more and more from its rest pose.
_NEARLY_STRAIGHT = 0.02
#: Under a scale that is not uniform, a segment's length changes as it turns, so the solve is repeated.
_MOST_PASSES, _DIRECT_PASSES = 40, 8
#: In limb lengths: a miss that is accepted, and a move so small that a search has come to rest.
_NEAR_ENOUGH, _AT_REST = 5e-5, 1e-5
#: The squash from which three segments begin to slide, and at which they only slide: about 1.1 and 1.17 to 1.
_SLIDES = (0.1, 0.15)


def soften(distance: float, length: float, softness: float) -> float:
    """How far a limb reaches out for a distance. In the last `softness` of its length it falls behind."""
    zone, reached = softness * length, minimum(distance, length)
    if not anywhere(is_soft := (distance > length - zone) & (zone != 0)):
        return reached
    return where(is_soft, length - zone * exp((length - zone - distance) / divisor(zone)), reached)


class TwoBoneSolver:
    """`joints` are bones, each a descendant of the one before. The last one's head is the limb's end.

    The work is done in the space that the first bone turns in, where a parent's scale is no hindrance.
    """

    def __init__(self, pose: Posture, joints: Sequence[int], ground: Callable[[], GroundSpace]) -> None:
        self._pose, self._joints, self._ground = pose, joints, ground
        self.into = self._space = pose.parent_space(joints[0]).space.inverted()
        #: Of the joints, in that space.
        self.points = self._points()
        #: The rotation that the first bone is still to get, which `into` and `points` already include.
        self._owed = UNTURNED
        self._turns_as_one = pose.constraint_graph.carries(joints[0], joints[-1])

    @property
    def length(self) -> float:
        return reduce(add, map(Vec.distance, self.points, self.points[1:]))

    def stretch(self, factor: float) -> None:
        """Move the joints apart, or else, as connected ones cannot move, enlarge the limb but not its end."""
        pose, (first, *rest) = self._pose, self._joints
        if any(pose.skeleton.bones[bone].connected for bone in self._between()):
            size = pose[rest[-1]].axes[1].length
            pose.set_local(first, pose.local(first)._replace(scale=pose.local(first).scale * factor))
            shrunk = pose.local(rest[-1]).scale * ratio(size, pose[rest[-1]].axes[1].length)
            pose.set_local(rest[-1], pose.local(rest[-1])._replace(scale=shrunk))
        else:
            root = pose[first].location
            for bone, place in [(bone, pose[bone]) for bone in self._between()]:
                moved = pose.as_local(bone, place.at(root.mixed(place.location, factor))).location
                pose.set_local(bone, pose.local(bone)._replace(location=moved))
        self.points = self._points()

    def reach(self, goal: Vec, pole: Vec | None, softness: float) -> None:
        """Both points are in the limb's space."""
        root, length = self.points[0], self.length
        if rarely(length == 0):
            return
        line = (self.points[-1] - root).heading(length)
        line = (self.points[1] - root).unit() if rarely(line.is_zero) else line
        towards = (goal - root).heading(length)
        towards = where(towards.is_zero, line, towards)
        bend = self._bend(0, line)
        # The whole limb turns first, so that its hinges keep their axes.
        turn = Quat.between(line, towards)
        bend = turn.turn(bend)
        if pole is not None:
            wanted = (pole - root).heading(length).across(towards)
            wanted = (wanted + bend * maximum(1e-3 - wanted.length, 0.0)).unit()
            turn = Quat.about(towards, bend.angle_to(wanted, towards)) @ turn
            bend = where(wanted.is_zero, bend, wanted)
        is_simple = len(self._joints) == 3 and self._turns_as_one
        if is_simple and self._reach_directly(turn, goal.distance(root), towards, bend, softness):
            return
        self._turn(turn)
        share = unevenness(self._pose, self._joints, *_SLIDES) if len(self._joints) > 3 else 0.0
        if not rarely(share > 0):
            self._triangulate(goal, towards, bend, softness, length)
            return
        if share < 1:
            self._triangulate(goal.mixed(self.points[-1], share), towards, bend, softness, length)
        self._slide(goal, towards, bend, softness, share)

    def _reach_directly(self, turn: Quat, distance: float, towards: Vec, bend: Vec, softness: float) -> bool:
        """For two segments that turn as one, `_triangulate` without posing the bones on each pass.

        It changes nothing, and returns false, where triangles are not enough.
        """
        pose, (root, joint, end) = self._pose, self.points
        own = (self.into @ pose.parent_space(self._joints[1]).space).inverted()
        thigh, shin = turn.turn(joint - root), own.direction(end - joint)
        upper, lower, radius = thigh.length, joint.distance(end), shin.length
        near_enough = _NEAR_ENOUGH * (upper + lower)
        for _ in range(_DIRECT_PASSES):
            span, wanted = _triangle(upper, lower, soften(distance, upper + lower, softness), towards, bend)
            swing = Quat.between(thigh, wanted) @ turn
            aim = own.direction(swing.inverted().turn(towards * span - wanted))
            # Under a scale that is not uniform, the lower segment has another length once it points there.
            arriving = lower * radius / divisor(aim.length)
            if everywhere(has_arrived := abs(arriving - lower) <= near_enough):
                break
            lower = where(has_arrived, lower, arriving)
        is_short = abs(distance - span) > near_enough
        if not usually(has_arrived) or self._may_gain_by_bending(is_short, softness):
            return False
        pose.turn(self._joints[1], Quat.between(shin, aim))
        pose.turn(self._joints[0], swing)
        return True

    def _slide(self, goal: Vec, towards: Vec, bend: Vec, softness: float, share: float) -> None:
        """For three segments under a scale so uneven that triangles would jump from one answer to another."""
        pose, root, length = self._pose, self.points[0], self.length
        self._settle()
        path, distance, normal = (
            HingePath(pose, self._joints, bend, towards),
            math.dist(goal, root),
            bend.cross(towards),
        )
        if softness:
            distance = soften(distance, length + (path.longest() - length) * share, softness)
        path.go_to(distance)
        self.points = self._points()
        # Rotating about the hinge first keeps the shortest arc far from half a turn.
        self._turn(Quat.about(normal, (self.points[-1] - root).across(normal).angle_to(towards, normal)))
        self._turn(Quat.between(self.points[-1] - root, towards))
        out = (self.points[1] - root).across(towards)
        # A joint that passes over to the other side is let go, as following it would flip the limb.
        firmness = min(max(out.dot(bend), 0.0) / max(out.length / 2, _NEARLY_STRAIGHT * length), 1.0)
        self._turn(Quat.about(towards, out.angle_to(bend, towards) * firmness))
        self._settle()

    def _settle(self) -> None:
        """Give the first bone the rotation that it is owed."""
        if self._turns_as_one:
            self._pose.turn(self._joints[0], self._owed)
            self.into, self._owed = self._space, UNTURNED

    def _triangulate(self, goal: Vec, towards: Vec, bend: Vec, softness: float, length: float) -> None:
        root = self.points[0]
        distance = goal.distance(root)
        miss, searches = math.inf, False
        for _ in range(_MOST_PASSES):
            before, last_miss = self.points[-1], miss
            if len(self._joints) > 3:
                self._fold(soften(distance, self.length, softness))
            if searches:
                self._hinge(distance, softness, bend.cross(towards))
                self._solve(0, towards, root.distance(self.points[-1]), bend)
                miss = min(goal.distance(self.points[-1]), before.distance(self.points[-1]))
                if miss <= _AT_REST * length:
                    break
                continue
            expected = self._solve(0, towards, soften(distance, self.length, softness), bend)
            miss = expected.distance(self.points[-1])
            if usually(miss <= _NEAR_ENOUGH * length):
                is_short = goal.distance(expected) > _NEAR_ENOUGH * length
                if not self._may_gain_by_bending(is_short, softness):
                    break
                searches = True
            # More triangles make up for a scale that is slightly uneven. More than that takes a search.
            searches = searches or miss > last_miss / 2
        self._settle()
        is_missed = searches and math.dist(goal, self.points[-1]) > _NEAR_ENOUGH * length
        if is_missed and len(self._joints) > 3 and not softness:
            # One hinge was not enough, so search with both.
            UnevenChain(self._pose, self._joints).close_in(goal, _AT_REST * length)

    def _may_gain_by_bending(self, is_short: bool, softness: float) -> bool:
        """Under a scale that is not uniform, a limb may reach further bent than straight.

        A soft one of three segments is left as it is, as a search would make it jump.
        """
        may_search = is_short & ((len(self._joints) == 3) | (softness == 0))
        return anywhere(may_search) and rarely(may_search & (unevenness(self._pose, self._joints) > 0))

    def _hinge(self, distance: float, softness: float, axis: Vec) -> None:
        """Bend the second joint until the end is this far from the root, or as nearly so as it can be."""
        space = self.into @ self._pose.parent_space(self._joints[1]).space
        upper, lower = self.points[1] - self.points[0], self.points[-1] - self.points[1]
        wanted = hinged(space, upper, lower, axis, lambda longest: soften(distance, longest, softness))
        self._swing(1, lower, wanted)

    def _fold(self, distance: float) -> None:
        """Bend the last two of three segments, by as much of the way as the whole limb must go."""
        root, knee, hock, end = self.points
        upper, middle, lower = map(Vec.distance, self.points, self.points[1:])
        span, now = knee.distance(end), root.distance(end)
        opening = (middle + lower - span) * (distance - now) / divisor(upper + middle + lower - now)
        closing = (clamp(upper, abs(middle - lower), middle + lower) - span) * (1 - distance / divisor(now))
        span = span + where(distance > now, opening, where(now == 0, 0.0, closing))
        span = clamp(span, abs(upper - distance), upper + distance)
        line = (end - knee).heading(middle + lower)
        line = (hock - knee).unit() if rarely(line.is_zero) else line
        self._solve(1, line, span, self._bend(1, line))

    def _solve(self, first: int, towards: Vec, distance: float, bend: Vec) -> Vec:
        """The triangle of one joint, the next and the end. Returns where the end should now be."""
        root, joint, end = self.points[first], self.points[first + 1], self.points[-1]
        distance, wanted = _triangle(root.distance(joint), joint.distance(end), distance, towards, bend)
        self._swing(first, joint - root, wanted)
        goal, joint = root + towards * distance, self.points[first + 1]
        self._swing(first + 1, self.points[-1] - joint, goal - joint)
        return goal

    def _swing(self, place: int, start: Vec, end: Vec) -> None:
        if not place:
            self._turn(Quat.between(start, end))
            return
        bone = self._joints[place]
        own = (self.into @ self._pose.parent_space(bone).space).inverted()
        self._pose.turn(bone, Quat.between(own.direction(start), own.direction(end)))
        self.points[place + 1 :] = self._points(place + 1)

    def _turn(self, turn: Quat) -> None:
        """Turn the whole limb. Where it turns as one, the space is turned, so the bones need no new work."""
        root = self.points[0]
        if self._turns_as_one:
            turned = Transform.of(rotation=turn)
            turned = turned.at(root - turned.direction(root))
            self.into, self._owed = turned @ self.into, turn @ self._owed
            self.points[1:] = map(turned.point, self.points[1:])
        else:
            self._pose.turn(self._joints[0], turn)
            self.points = self._points()

    def _bend(self, first: int, line: Vec) -> Vec:
        """The side to which the joint after `first` stands out."""
        root = self.points[first]
        out, least = (self.points[first + 1] - root).across(line), _NEARLY_STRAIGHT * self.length
        if not anywhere(is_straight := out.length < least):
            return out.unit()
        bone, rest = self._joints[first], self._pose.constraint_graph.rest
        a, b, c = (rest[joint].location for joint in (bone, self._joints[first + 1], self._joints[-1]))
        carried: Transform = self.into @ self._pose[bone] @ rest[bone].inverted()
        hint = (b - a).across((c - a).unit())
        if hint.length <= 1e-4 * math.dist(a, c):
            hint = self._natural_side((c - a).unit())
        bend = (out + carried.direction(hint).across(line).unit() * (least - out.length)).unit()
        bend = where(is_straight, bend, out.unit())
        return line.any_normal() if rarely(is_straight & bend.is_zero) else bend

    def _natural_side(self, line: Vec) -> Vec:
        """For a limb that is straight at rest: a knee bends forwards and an elbow backwards.

        It must not depend on the pole, or the bones would spin as the pole passed the limb's line.
        """
        ground = self._ground()
        heights = ground.skeleton.rest[:, :3, 3] @ ground.axes[2]
        is_leg = heights[self._joints[-1]] < (3 * heights.min() + heights.max()) / 4
        side = (ground.forward * (1.0 if is_leg else -1.0)).across(line)
        return side if side.length > 1e-3 else line.any_normal()

    def _between(self) -> list[int]:
        """The bones below the first joint, down to the end."""
        chain = self._pose.skeleton.ancestry(self._joints[-1])
        return chain[: chain.index(self._joints[0])][::-1]

    def _points(self, first: int = 0) -> list[Vec]:
        return [self.into.point(self._pose.head(joint)) for joint in self._joints[first:]]


def _triangle(upper: float, lower: float, distance: float, towards: Vec, bend: Vec) -> tuple[float, Vec]:
    """The nearest distance that two segments can span, and the upper one when they do."""
    distance = clamp(distance, maximum(abs(upper - lower), 1e-9 * (upper + lower)), upper + lower)
    along = (upper * upper - lower * lower + distance * distance) / divisor(2 * distance)
    return distance, towards * along + bend * sqrt(maximum(upper * upper - along * along, 0.0))
