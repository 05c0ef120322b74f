"""How well three joints in a line of bones serve as a limb's top, middle and end."""

import math
from collections.abc import Sequence
from itertools import combinations, pairwise

import numpy as np

from ...maths.arrays import Floats, dot, length, unit
from .bone_tree import BoneTree
from .joints import ARM, LEG

#: In limb lengths: the most that usually comes before a limb, such as a collarbone, and after it.
_BEFORE: dict[tuple[str, ...], float] = {ARM: 0.6, LEG: 0.35}
_AFTER: dict[tuple[str, ...], float] = {ARM: 0.45, LEG: 0.9}
#: In limb lengths: a limb starts at least this far from the middle of the body.
_ASIDE: dict[tuple[str, ...], float] = {ARM: 0.07, LEG: 0.04}
#: No limb ends further down its line.
_MOST_BONES = 10


class LimbFit:
    """A cost of 0 is a perfect fit, and 1 is about what one wrong clue counts for."""

    def __init__(self, tree: BoneTree, line: Sequence[int], half_widths: Floats) -> None:
        """`half_widths` are the distances of the line's joints from the middle of the body."""
        self._tree, self._line, self._half_widths = tree, list(line), half_widths
        self._along = np.cumsum([0.0, *(tree.span(*pair) for pair in pairwise(line))]).tolist()
        self._poses = np.concatenate((tree.rest[None, line], tree.motion[::4, line]))
        segments = unit(np.diff(self._poses, axis=1))
        self._straightness = dot(segments[:, 1:], segments[:, :-1]).min(axis=0).ravel().tolist()
        self._fingers = next((i for i, bone in enumerate(line) if has_fingers(tree, bone)), len(line))
        self._skipping: dict[tuple[int, int], float] = {}

    def best(self, parts: tuple[str, ...]) -> tuple[float, tuple[int, ...]]:
        """The cost and the indices in the line. A stub has fewer than three."""
        indices = range(min(len(self._line), _MOST_BONES))
        found = ((self.cost(each, parts), each) for each in combinations(indices, 3))
        return min(found, default=(2.0, tuple(indices)))

    def cost(self, indices: tuple[int, ...], parts: tuple[str, ...]) -> float:
        tree, (top, middle, end) = self._tree, indices
        upper, lower = (tree.span(self._line[a], self._line[b]) for a, b in pairwise(indices))
        if min(upper, lower) < 0.01 * tree.size:
            return math.inf
        total = upper + lower
        before = max(self._along[top], float(self._half_widths[top])) / total
        after = (self._along[-1] - self._along[end]) / total
        cost = (
            1.2 * (math.log(upper / lower) - 0.05) ** 2
            + self._skipped(top, middle)
            + self._skipped(middle, end)
        )
        cost += 4 * max(before - _BEFORE[parts], 0.0) + 4 * max(after - _AFTER[parts], 0.0) + 0.3 * before
        bones = [self._line[index] for index in indices]
        cost += 2.0 * (end > self._fingers) + 1.5 * (self._half_widths[top] < _ASIDE[parts] * total)
        cost += 0.6 * sum(not tree.deforms(bone) for bone in bones)
        cost -= 0.3 * sum(tree.part(bone) == part for bone, part in zip(bones, parts, strict=True))
        # A leg starts and ends at a corner. An arm starts at one, unless it is only seen held out at rest.
        corners = (top, end) if parts == LEG else (top,) if len(tree.motion) else ()
        cost += 0.7 * sum(map(self._is_straight, corners))
        # Of two bones on one joint, the later carries the segment.
        return float(cost) - 1e-3 * middle

    def _is_straight(self, index: int) -> bool:
        return 0 < index < len(self._line) - 1 and self._straightness[index - 1] > 0.98

    def _skipped(self, first: int, last: int) -> float:
        """A bone within a segment is a twist bone, which stays on the segment in every pose."""
        if (first, last) not in self._skipping:
            points = self._poses[:, first + 1 : last + 1] - self._poses[:, first, None]
            segment = points[:, -1:]
            off = length(np.cross(points[:, :-1], unit(segment))) / (length(segment) + 1e-9)
            self._skipping[first, last] = float((0.4 + 8 * off.mean(axis=0)).sum())
        return self._skipping[first, last]


def has_fingers(tree: BoneTree, bone: int) -> bool:
    """Whether the bone's branch is small, and splits into several chains of like length."""
    reaches = sorted((tree.reach[child] for child in tree.children[bone]), reverse=True)
    return len(reaches) > 1 and 0 < reaches[0] < min(0.1 * tree.size, 2 * reaches[1])
