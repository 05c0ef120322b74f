"""Folding and straightening a chain along one path, so that its pose follows its span without a jump."""

import math
from collections.abc import Iterator, Sequence
from itertools import product

from ..maths.transforms import Quat, Vec
from ..rig.posture import Posture
from .uneven_chain import UnevenChain

#: In radians: the longest step along the path, the one at which it ends, and what bends a straight chain.
_LONGEST, _SHORTEST, _NUDGE = 0.1, 1e-4, 1e-3
_MOST_STEPS, _HALVINGS = 300, 20
#: A joint bent by less than this takes its hinge more and more from the plane of the whole chain.
_NEARLY_STRAIGHT = 0.02
#: A miss that is accepted, in spans.
_NEAR_ENOUGH = 5e-5
#: The angles from which a new path may start, the preferred ones first.
_TRIED = [step * math.tau / 12 for step in (0, 1, -1, 2, -2, 3, -3, 4, -4, 5, -5, 6)]


class HingePath(UnevenChain):
    """The inner joints rotate about their hinges, the way that changes the span fastest.

    `side` and `line` give the chain's plane, in the space that the root rotates in.
    """

    def __init__(self, pose: Posture, joints: Sequence[int], side: Vec, line: Vec) -> None:
        super().__init__(pose, joints)
        self._start, self._unbent = self._rotations(), [0.0] * len(self._inner)
        self._hinges: list[Vec] = []
        for above, bone, below in zip(joints, self._inner, joints[2:], strict=False):
            into = pose.parent_space(bone).space.inverted()
            upper, lower = (
                into.direction(pose.head(b) - pose.head(a)) for a, b in ((above, bone), (bone, below))
            )
            own = into @ self._into.inverted()
            normal, hinge = (
                own.direction(side).cross(own.direction(line)).unit(),
                upper.unit().cross(lower.unit()),
            )
            # A rounding error must not decide which way a straight joint bends.
            sign = -1.0 if hinge.dot(normal) < -1e-9 else 1.0
            hinge = (hinge + normal * (sign * max(_NEARLY_STRAIGHT - hinge.length, 0.0))).unit()
            # A hinge's length is its weight: the first joint does most of the bending.
            self._hinges.append(hinge * (0.5 if self._hinges else 1.0))

    def longest(self) -> float:
        """The span at the straight end of the path."""
        span = self._bend(self._follow(self._unbent, math.inf))
        self._set(self._start)
        return span

    def go_to(self, distance: float) -> None:
        """Make the span this long, or as nearly so as it can be."""
        if abs(distance - self._span().length) <= 1e-9 * distance:
            return
        span = self._bend(angles := self._follow(self._unbent, distance))
        if span - distance > _NEAR_ENOUGH * span:
            # The path has ended in a dip. No smooth way leads to a shorter span, so the chain starts anew.
            start = min(
                product(_TRIED, repeat=len(angles)), key=lambda each: round(self._bend(each) / span, 6)
            )
            other = self._follow(start, distance)
            angles = (
                other if abs(self._bend(other) - distance) < span - distance - _NEAR_ENOUGH * span else angles
            )
        self._bend(angles)

    def _follow(self, start: Sequence[float], distance: float) -> Sequence[float]:
        """The angles at which the path from `start` has this span, or else ends."""
        sign, reached = math.copysign(1.0, distance - self._bend(start)), start
        for after, span in self._steps(start, sign):
            before, reached = reached, after
            if sign * (span - distance) >= 0:
                for _ in range(_HALVINGS):
                    middle = [(a + b) / 2 for a, b in zip(before, reached, strict=True)]
                    is_past = sign * (self._bend(middle) - distance) >= 0
                    before, reached = (before, middle) if is_past else (middle, reached)
                break
        return reached

    def _steps(self, angles: Sequence[float], sign: float) -> Iterator[tuple[Sequence[float], float]]:
        """Lengthen the span, or shorten it. Yields the angles and the span after each step."""
        stride = _LONGEST
        span, slopes = self._bend(angles), self._hinge_slopes()
        if math.hypot(*slopes) <= 1e-6 * span:
            # A straight chain has no slope, though bending it changes its span.
            angles = [angle + _NUDGE for angle in angles]
            span, slopes = self._bend(angles), self._hinge_slopes()
        for _ in range(_MOST_STEPS):
            if stride < _SHORTEST:
                return
            self._bend(_stepped(angles, slopes, sign * stride / 2))
            halfway = self._hinge_slopes()
            after = _stepped(angles, halfway, sign * stride)
            new_span, new_slopes = self._bend(after), self._hinge_slopes()
            # A step over a crest would pass some spans twice, and the pose would jump between the two.
            is_onward = all(
                sum(a * b for a, b in zip(halfway, each, strict=True)) > 0 for each in (slopes, new_slopes)
            )
            if is_onward and sign * (new_span - span) > stride * math.hypot(*halfway) / 2:
                yield after, new_span
                angles, span, slopes, stride = after, new_span, new_slopes, min(stride * 1.5, _LONGEST)
            else:
                stride /= 2

    def _bend(self, angles: Sequence[float]) -> float:
        """Set the joints to these angles from where they began. Returns the span."""
        rows = zip(self._hinges, angles, self._start, strict=True)
        self._set([Quat.about(hinge, angle * hinge.length) @ start for hinge, angle, start in rows])
        return self._span().length

    def _hinge_slopes(self) -> list[float]:
        return [slope.dot(hinge) for slope, hinge in zip(self._slopes(), self._hinges, strict=True)]


def _stepped(angles: Sequence[float], slopes: Sequence[float], stride: float) -> list[float]:
    steepness = math.hypot(*slopes) or 1.0
    return [angle + stride * slope / steepness for angle, slope in zip(angles, slopes, strict=True)]
