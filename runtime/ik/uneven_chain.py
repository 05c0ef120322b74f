"""Bringing a chain's end to a point when its bones grow and shrink as they turn."""

import math
from collections.abc import Callable, Sequence
from functools import reduce

from ..maths.rows import clamp, maximum, sqrt
from ..maths.transforms import AXES, Quat, Transform, Vec, ratio
from ..rig.posture import Posture

#: Lengths are taken to hold under a squash below the first, and to tell nothing under one above the second.
_SLIGHT, _STRONG = 1e-3, 0.05
_MOST_STEPS = 100
#: In radians: the longest step of a search, and the one at which it has come to rest.
_LONGEST, _SHORTEST = 0.15, 1e-4
_GOLDEN = (math.sqrt(5) - 1) / 2
_NUDGE = Quat.about(AXES["x"], 0.01)


def unevenness(
    pose: Posture, joints: Sequence[int], slight: float = _SLIGHT, strong: float = _STRONG
) -> float:
    """From 0 to 1, how much a scale within the chain makes its lengths depend on how it is bent."""
    into = pose.parent_space(joints[0]).space.inverted()
    squash = reduce(maximum, (_squash(into @ pose.parent_space(bone).space) for bone in joints[1:-1]), 0.0)
    return clamp((squash - slight) / (strong - slight))


def _squash(frame: Transform) -> float:
    x, y, z = frame.axes
    xx, yy, zz = x.dot(x), y.dot(y), z.dot(z)
    a, b, shear = xx - yy, yy - zz, Vec(x.dot(y), y.dot(z), z.dot(x))
    return ratio(sqrt(a * a + b * b + shear.dot(shear)), xx + yy + zz)


def hinged(space: Transform, upper: Vec, lower: Vec, axis: Vec, span_for: Callable[[float], float]) -> Vec:
    """The lower of two segments, once it has turned in `space` about their hinge to give them a span.

    `span_for` is given the longest that they can have. Their end goes round the hinge on an ellipse.
    """
    into = space.inverted()
    radius, ahead = into.direction(lower).length, into.direction(upper).unit()
    aside = into.direction(axis.cross(upper)).across(ahead).unit()
    ahead, aside = space.direction(ahead * radius), space.direction(aside * radius)

    def arm(angle: float) -> Vec:
        return ahead * math.cos(angle) + aside * math.sin(angle)

    def span(angle: float) -> float:
        return (upper + arm(angle)).length

    far = _least(lambda angle: -span(angle), 0.0, math.pi)
    near, wanted = _least(span, far, math.pi), span_for(span(far))
    return arm(_least(lambda angle: abs(span(angle) - wanted), far, near))


def _least(function: Callable[[float], float], low: float, high: float) -> float:
    """Where a function that falls and then rises is lowest, by golden sections."""
    inner = low + (high - low) * _GOLDEN
    best = function(inner)
    while abs(high - low) > 1e-7:
        other = high + (low - high) * _GOLDEN
        if (value := function(other)) < best:
            high, inner, best = inner, other, value
        else:
            low, high = high, other
    return inner


class UnevenChain:
    """The inner joints bend until the end is as far from the root as the goal is, and the root aims it."""

    def __init__(self, pose: Posture, joints: Sequence[int]) -> None:
        self._pose, self._joints, self._inner = pose, joints, joints[1:-1]
        self._into = pose.parent_space(joints[0]).space.inverted()
        self._root = self._into.point(pose.head(joints[0]))

    def close_in(self, goal: Vec, tolerance: float) -> None:
        """The goal and the tolerance are in the space that the root turns in."""
        distance = math.dist(goal, self._root)
        if self._search(distance, tolerance) < -tolerance:
            # A straight chain may be shorter than one that is a little bent, and so never fold.
            stuck, span = self._rotations(), self._span().length
            self._fold()
            self._search(distance, tolerance)
            if self._span().length > span * 0.999:
                self._set(stuck)
        self._pose.turn(self._joints[0], Quat.between(self._span(), goal - self._root))

    def _search(self, distance: float, tolerance: float) -> float:
        """Newton's method with the least rotation, in shorter steps whenever one has not helped.

        Returns by how much the span is still too short.
        """
        if math.hypot(*(slope.length for slope in self._slopes())) <= 1e-6 * self._span().length:
            # A chain that is straight or folded flat has no side to bend to.
            for bone in self._inner:
                self._pose.turn(bone, _NUDGE)
        gap, limit = distance - self._span().length, _LONGEST
        for _ in range(_MOST_STEPS):
            if abs(gap) <= tolerance or limit < _SHORTEST:
                break
            slopes, before = self._slopes(), self._rotations()
            if not (steepness := math.hypot(*(slope.length for slope in slopes))):
                break
            angle = min(max(gap / steepness, -limit), limit)
            for bone, slope in zip(self._inner, slopes, strict=True):
                self._pose.turn(bone, Quat.about(slope, angle * slope.length / steepness))
            if abs(left := distance - self._span().length) < abs(gap):
                gap = left
            else:
                self._set(before)
                limit = abs(angle) / 3
        return gap

    def _fold(self) -> None:
        """Bring the end most of the way round towards the root."""
        pose, root = self._pose, self._pose.head(self._joints[0])
        for bone in self._inner:
            pose.swing(bone, pose.head(self._joints[-1]) - pose.head(bone), root - pose.head(bone), 0.9)

    def _slopes(self) -> list[Vec]:
        """For each inner joint, the axis about which it lengthens the span most, times how much."""
        pose, line, slopes = self._pose, self._span().unit(), []
        end = pose.head(self._joints[-1])
        for bone in self._inner:
            frame = pose.parent_space(bone).space
            outwards = [line.dot(self._into.direction(axis)) for axis in frame.axes]
            slopes.append(frame.inverted().direction(end - pose.head(bone)).cross(outwards))
        return slopes

    def _span(self) -> Vec:
        return self._into.point(self._pose.head(self._joints[-1])) - self._root

    def _rotations(self) -> list[Quat]:
        return [self._pose.local(bone).rotation for bone in self._inner]

    def _set(self, rotations: Sequence[Quat]) -> None:
        for bone, rotation in zip(self._inner, rotations, strict=True):
            self._pose.set_local(bone, self._pose.local(bone)._replace(rotation=rotation))
