"""FABRIK: forward and backward reaching IK, for a chain of any length."""

import math
from itertools import accumulate

from ..maths.transforms import Vec
from ..rig.posture import Posture
from .uneven_chain import UnevenChain, unevenness

_MOST_PASSES = 8


def solve_fabrik(pose: Posture, joints: list[int], goal: Vec, precision: float, max_iterations: int) -> None:
    """Rotate the joints, root first, to bring the last one's head to a goal in armature space."""
    space = pose.parent_space(joints[0]).space
    into = space.inverted()
    aim, precision = into.point(goal), precision / max(axis.length for axis in space.axes)
    # Under a scale that is not uniform, lengths change as bones turn. A slight change is made up for by
    # repeating. The greater it is, the more of the way is left to a search.
    uneven = unevenness(pose, joints)
    first = aim.mixed(into.point(pose[joints[-1]].location), uneven)
    for _ in range(1 if uneven else _MOST_PASSES):
        heads = [into.point(pose[joint].location) for joint in joints]
        points = _reach(heads, first, precision, max_iterations)
        olds = [pose.as_armature(bone, pose.local(bone)) for bone in joints[:-1]]
        for bone, child, point, old in zip(joints, joints[1:], points[1:], olds, strict=False):
            # The arc starts from where the bone pointed before its parent turned.
            pose.set_local(bone, pose.local(bone)._replace(rotation=pose.as_local(bone, old).rotation))
            head = pose[bone].location
            pose.swing(bone, pose[child].location - head, space.point(point) - head)
        tolerance = 1e-9 * sum(map(math.dist, points, points[1:]))
        if math.dist(into.point(pose[joints[-1]].location), points[-1]) <= tolerance:
            break
    if uneven:
        UnevenChain(pose, joints).close_in(aim, tolerance)


def _reach(points: list[Vec], goal: Vec, precision: float, max_iterations: int) -> list[Vec]:
    root, lengths = points[0], list(map(math.dist, points, points[1:]))
    line = (goal - root).heading(sum(lengths))
    if math.dist(root, goal) >= sum(lengths):
        return [root + line * distance for distance in accumulate(lengths, initial=0.0)]
    line = line if any(line) else (points[-1] - root).unit()
    if math.dist(points[-1], goal) > precision and all(
        (p - root).across(line).length <= 1e-6 * sum(lengths) for p in points
    ):
        # A chain that lies along the line to its goal would never leave it.
        points = [root, *(point + line.any_normal() * (0.1 * sum(lengths)) for point in points[1:])]
    for _ in range(max_iterations):
        if math.dist(points[-1], goal) <= precision:
            break
        points[-1] = goal
        for i in reversed(range(len(lengths))):
            points[i] = points[i + 1] + (points[i] - points[i + 1]).unit() * lengths[i]
        points[0] = root
        for i, length in enumerate(lengths):
            points[i + 1] = points[i] + (points[i + 1] - points[i]).unit() * length
    return points
