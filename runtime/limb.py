"""Bending a limb of two or three segments so that its end comes to a point."""

import math
from collections.abc import Sequence

from .posture import Posture
from .transforms import Quat, Transform, Vec

#: A limb that is bent by less than this share of its length takes its bend more and more from its rest pose.
_NEARLY_STRAIGHT = 0.02
#: Under a scale that is not uniform, a segment's length changes as it turns, so the solve is repeated.
_MOST_PASSES, _PRECISION = 40, 1e-7


def soften(distance: float, length: float, softness: float) -> float:
    """How far a limb reaches out for a distance. In the last `softness` of its length it falls behind."""
    zone = softness * length
    if distance <= length - zone or not zone:
        return min(distance, length)
    return length - zone * math.exp((length - zone - distance) / zone)


class Limb:
    """`joints` are bones, each a descendant of the one before. The last one's head is the limb's end.

    The work is done in the space that the first bone turns in, where a parent's scale is no hindrance.
    """

    def __init__(self, pose: Posture, joints: Sequence[int]) -> None:
        self._pose, self._joints = pose, joints
        self._space = pose.frame(joints[0]).space
        self.into = self._space.inverted()
        #: Of the joints, in that space.
        self.points = self._points()

    @property
    def length(self) -> float:
        return sum(map(math.dist, self.points, self.points[1:]))

    def stretch(self, factor: float) -> None:
        """Move the joints apart, or else, as connected ones cannot move, enlarge the limb but not its end."""
        pose, (first, *rest) = self._pose, self._joints
        if any(pose.skeleton.bones[bone].connected for bone in self._between()):
            size = pose[rest[-1]].axes[1].length
            pose.set_local(first, pose.local(first)._replace(scale=pose.local(first).scale * factor))
            shrunk = pose.local(rest[-1]).scale * (size / pose[rest[-1]].axes[1].length)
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
        if not length:
            return
        line = (self.points[-1] - root).unit()
        line = line if any(line) else (self.points[1] - root).unit()
        towards = (goal - root).unit()
        towards = towards if any(towards) else line
        bend = self._bend(0, line, pole)
        # The whole limb turns first, so that its hinges keep their axes.
        turn = Quat.between(line, towards)
        bend = turn.turn(bend)
        if pole is not None:
            wanted = (pole - root).unit().across(towards)
            wanted = (wanted + bend * max(1e-3 - wanted.length, 0.0)).unit()
            turn = Quat.about(towards, math.atan2(bend.cross(wanted).dot(towards), bend.dot(wanted))) @ turn
            bend = wanted if any(wanted) else bend
        self._pose.turn(self._joints[0], turn)
        self.points = self._points()
        for _ in range(_MOST_PASSES):
            distance = soften(math.dist(goal, root), self.length, softness)
            if len(self._joints) > 3:
                self._fold(distance)
            end = self._solve(0, towards, distance, bend)
            if math.dist(end, self.points[-1]) <= _PRECISION * length:
                break

    def _fold(self, distance: float) -> None:
        """Bend the last two of three segments, by as much of the way as the whole limb must go."""
        root, knee, hock, end = self.points
        upper, middle, lower = map(math.dist, self.points, self.points[1:])
        span, now = math.dist(knee, end), math.dist(root, end)
        if distance > now:
            span += (middle + lower - span) * (distance - now) / (upper + middle + lower - now or 1.0)
        elif now:
            span += (min(max(upper, abs(middle - lower)), middle + lower) - span) * (1 - distance / now)
        line = (end - knee).unit() if end != knee else (hock - knee).unit()
        self._solve(1, line, span, self._bend(1, line, None))

    def _solve(self, first: int, towards: Vec, distance: float, bend: Vec) -> Vec:
        """The triangle of one joint, the next and the end. Returns where the end should now be."""
        root, joint, end = self.points[first], self.points[first + 1], self.points[-1]
        upper, lower = math.dist(root, joint), math.dist(joint, end)
        distance = min(max(distance, abs(upper - lower), 1e-9 * (upper + lower)), upper + lower)
        along = (upper * upper - lower * lower + distance * distance) / (2 * distance) if distance else 0.0
        wanted = towards * along + bend * math.sqrt(max(upper * upper - along * along, 0.0))
        self._swing(first, joint - root, wanted)
        goal, joint = root + towards * distance, self.points[first + 1]
        self._swing(first + 1, self.points[-1] - joint, goal - joint)
        return goal

    def _swing(self, place: int, start: Vec, end: Vec) -> None:
        if place:
            self._pose.swing(self._joints[place], self._space.direction(start), self._space.direction(end))
        else:
            self._pose.turn(self._joints[0], Quat.between(start, end))
        self.points[place + 1 :] = self._points(place + 1)

    def _bend(self, first: int, line: Vec, pole: Vec | None) -> Vec:
        """The side to which the joint after `first` stands out."""
        root = self.points[first]
        out, least = (self.points[first + 1] - root).across(line), _NEARLY_STRAIGHT * self.length
        if out.length >= least:
            return out.unit()
        bone, rest = self._joints[first], self._pose.rigging.rest
        a, b, c = (rest[joint].location for joint in (bone, self._joints[first + 1], self._joints[-1]))
        carried: Transform = self.into @ self._pose[bone] @ rest[bone].inverted()
        hint = (b - a).across((c - a).unit())
        if hint.length > 1e-4 * math.dist(a, c):
            hint = carried.direction(hint)
        elif pole is not None and (pole - root).unit().across(line).length > 1e-3:
            hint = pole - root
        else:
            hint = carried.direction((c - a).any_normal())
        bend = (out + hint.across(line).unit() * (least - out.length)).unit()
        return bend if any(bend) else line.any_normal()

    def _between(self) -> list[int]:
        """The bones below the first joint, down to the end."""
        chain = self._pose.skeleton.ancestry(self._joints[-1])
        return chain[: chain.index(self._joints[0])][::-1]

    def _points(self, first: int = 0) -> list[Vec]:
        return [self.into.point(self._pose[joint][3::4]) for joint in self._joints[first:]]
