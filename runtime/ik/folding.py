"""Changing the length of a limb of three or more segments, so that all its joints share the change.

Each segment leans away from the line between the limb's ends. A lean is kept as the tangent of half its
angle, so that leans can be added and scaled, and no joint passes over to its other side when they are.
"""

from collections.abc import Sequence
from functools import reduce
from itertools import accumulate, pairwise
from operator import add
from typing import NamedTuple

from ..maths.rows import anywhere, clamp, divisor, maximum, minimum, sqrt, where
from ..maths.transforms import Quat, Vec

#: The most by which the leans on the two sides of a joint come to differ, which is a bend of up to 168°.
_FOLDED = 1.8
_PASSES = 5


class Bend(NamedTuple):
    """The way that a limb usually folds."""

    #: The axis that its joints turn about, in the space of its first bone.
    hinge: Vec
    #: Of each segment about that axis, as fractions of the largest.
    leans: tuple[float, ...]


def folded(joints: Sequence[Vec], goal: Vec, hinge: Vec, usual: Sequence[float]) -> list[Vec]:
    """The joints, with the last as near to the goal as it can be. The hinge is in their space.

    The limb opens by straightening all its joints in proportion, and closes by adding its usual leans.
    """
    root, segments = joints[0], [b - a for a, b in pairwise(joints)]
    line, lengths = (joints[-1] - root).unit(), [each.length for each in segments]
    side, whole = hinge.cross(line).unit(), reduce(add, lengths)
    leans = [
        each.across(line) / divisor(maximum(length + each.dot(line), 1e-6 * length))
        for each, length in zip(segments, lengths, strict=True)
    ]
    leans = _bent_as_usual(leans, lengths, side, usual)

    def laid(changes: Sequence[Vec], amount: float) -> list[Vec]:
        """The segments."""
        found = []
        for lean, change, length in zip(leans, changes, lengths, strict=True):
            lean += change * amount
            square = lean.dot(lean)
            found.append((line * (1 - square) + lean * 2.0) * (length / (1 + square)))
        return found

    def slack(span: float) -> float:
        """It grows about evenly with the leans, also in a limb that is nearly straight."""
        return sqrt(maximum(whole - span, 0.0))

    wanted, now = slack(goal.distance(root)), slack(reduce(add, laid(leans, 0.0)).length)
    closes = wanted > now
    changes = [where(closes, side * own, lean * -1.0) for own, lean in zip(usual, leans, strict=True)]
    most = where(closes, _room(leans, side, usual), 1.0)
    before, missed, amount = 0.0, now - wanted, most / 2
    for _ in range(_PASSES):
        miss = slack(reduce(add, laid(changes, amount)).length) - wanted
        step = where(abs(miss - missed) > 1e-9 * now, miss * (amount - before) / divisor(miss - missed), 0.0)
        before, missed, amount = amount, miss, clamp(amount - step, 0.0, most)
    offsets = list(accumulate(laid(changes, amount)))
    turn = Quat.between(line, goal - root) @ Quat.between(offsets[-1], line)
    return [root, *(root + turn.turn(each) for each in offsets)]


def _bent_as_usual(leans: list[Vec], lengths: list[float], side: Vec, usual: Sequence[float]) -> list[Vec]:
    """Mirror a limb that is keyed past straight, or it would snap from side to side once it is shorter."""
    weights = [length * own for length, own in zip(lengths, usual, strict=True)]
    along = reduce(add, (lean.dot(side) * weight for lean, weight in zip(leans, weights, strict=True)))
    if not anywhere(along < 0):
        return leans
    size = reduce(add, (own * weight for own, weight in zip(usual, weights, strict=True)))
    past = side * (2 * along / divisor(size))
    return [where(along < 0, lean - past * own, lean) for lean, own in zip(leans, usual, strict=True)]


def _room(leans: list[Vec], side: Vec, usual: Sequence[float]) -> float:
    """How much of the usual leans can be added before a joint is folded up."""
    room = _FOLDED
    for (a, b), (first, second) in zip(pairwise(leans), pairwise(usual), strict=True):
        if share := second - first:
            room = minimum(room, _FOLDED / abs(share) - (b - a).dot(side) / share)
    return maximum(room, 0.0)
