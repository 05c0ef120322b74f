"""Where an IK constraint puts its chain under Blender's Standard solver.

Of the many poses that reach a target, the one that Blender shows depends on the way there. So this takes the
same way: selectively damped least squares (Buss and Kim), with Blender's step sizes and stopping rule.
"""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..errors import DegenerateError
from ..maths.arrays import Floats
from ..maths.decomposition import quaternion, resized, sizes
from ..maths.transforms import IDENTITY, ONES, UNTURNED, ZERO, Quat, Transform, Vec, ratio
from .constraint_ik_joints import Joint, JointSettings
from .constraint_spaces import Spaces
from .constraints import Constraint

#: In radians: the longest step, and the one at which the chain has come to rest.
_LONGEST, _AT_REST = math.pi / 4, 1e-3
_FEWEST_STEPS = 12
#: The fraction of each step that is taken.
_CAUTION = 0.8
_LEAST_WEIGHT = 0.01
#: Stretching counts as a joint's fourth axis. A step along it must be this much shorter to be at rest.
_STRETCH, _STRETCH_STRICTNESS = 3, 100.0


class _Segment(NamedTuple):
    """Lengths are in chain lengths."""

    joint: Joint
    #: From the tail of the segment before to its head, and its rotation at rest, as that one sees them.
    offset: Vec
    rest: Quat
    #: How readily it moves about each free axis.
    weights: dict[int, float]


def solve_ik(constraint: Constraint, pose: Spaces, bones: Sequence[int], influence: float) -> list[Transform]:
    """The transforms of a chain, root first, which `pose` must give as they are without the constraint."""
    settings, parent = constraint.settings, pose.skeleton.parents[bones[0]]
    before, above = [pose[bone] for bone in bones], pose[parent] if parent >= 0 else IDENTITY
    into = resized(above, ONES).at(before[0].location).inverted()
    lengths = [
        pose.skeleton.bones[b].length * each.axes[1].length for b, each in zip(bones, before, strict=True)
    ]
    tails = [
        each.location + each.axes[1].unit() * length for each, length in zip(before, lengths, strict=True)
    ]
    gaps = [ZERO, *(each.location - tail for each, tail in zip(before[1:], tails, strict=False))]
    scale = ratio(1.0, sum(lengths) + sum(gap.length for gap in gaps))
    segments, starts = [], []
    joints: Sequence[JointSettings] = settings["joints"][len(bones) - 1 :: -1]
    for bone, (upper, own), gap, joint in zip(bones, pairwise([above, *before]), gaps, joints, strict=True):
        seen, rest = resized(upper, ONES).inverted(), quaternion(pose.constraint_graph.offsets[bone])
        starts.append(rest.inverted() @ quaternion(seen @ resized(own, ONES)))
        weights = {axis: 1 - joint.stiffness[axis] for axis in range(3) if not joint.locks[axis]}
        weights |= {_STRETCH: joint.stretch**2} if settings["use_stretch"] and joint.stretch else {}
        weights = {axis: max(weight, _LEAST_WEIGHT) for axis, weight in weights.items()}
        segments.append(_Segment(Joint(joint, starts[-1]), seen.direction(gap) * scale, rest, weights))

    chain = _Chain(segments, [length * scale for length in lengths])
    goal, pole = ik_points(constraint, pose)
    # With a pole, the influence mixes the rotations. Without one, it draws the goal back to the chain's end.
    aim = into.point(goal if pole else tails[-1].mixed(goal, influence)) * scale
    if pole:
        chain.face(aim, into.point(pole), settings["pole_angle"])
    chain.reach(aim, settings["iterations"])

    after, stretched, fraction = [above], 1.0, influence if pole else 1.0
    for number, ((upper, own), rotation) in enumerate(
        zip(pairwise([above, *before]), chain.rotations(), strict=True)
    ):
        stretch = ratio(chain.lengths[number], lengths[number] * scale)
        factor, stretched = 1 + (ratio(stretch, stretched) - 1) * fraction, stretch
        change = (starts[number].inverted() @ rotation).scaled(fraction)
        carried = after[-1] @ upper.inverted() @ own
        size = sizes(carried)
        after.append(
            resized(
                resized(carried, [size.y] * 3) @ Transform.of(rotation=change, scale=[factor] * 3),
                size * factor,
            )
        )
    return after[1:]


def ik_points(constraint: Constraint, pose: Spaces) -> tuple[Vec, Vec | None]:
    """Where the target is, and the pole if there is one."""
    target, pole, pole_bone = (
        constraint.target_object,
        constraint.pole_object,
        constraint.settings["pole_subtarget"],
    )
    goal = (pose.from_world(pose.objects[target]) if target else pose[constraint.target]).location
    if pole:
        return goal, pose.from_world(pose.objects[pole]).location
    return goal, pose[pole_bone].location if pole_bone else None


class _Chain:
    """Its root is at the origin."""

    def __init__(self, segments: list[_Segment], lengths: list[float]) -> None:
        self._segments, self.lengths, self._root = segments, lengths, UNTURNED
        #: The segment and the axis of each degree of freedom.
        self._freedoms = [(number, axis) for number, each in enumerate(segments) for axis in each.weights]
        self._weights = np.array([segments[number].weights[axis] for number, axis in self._freedoms])

    def rotations(self) -> list[Quat]:
        """Of each joint, relative to rest."""
        first, *others = self._segments
        root = first.rest.inverted() @ self._root @ first.rest @ first.joint.rotation
        return [root, *(each.joint.rotation for each in others)]

    def face(self, goal: Vec, pole: Vec, angle: float) -> None:
        """Aim the chain at the goal. The angle gives the side of its first bone that faces the pole."""
        first, end = self._segments[0], self._slopes()[0]
        aim, line = Quat.between(end, goal), goal.unit()
        side = (aim @ first.rest @ first.joint.rotation).turn(Vec(math.cos(angle), 0.0, math.sin(angle)))
        self._root = Quat.about(line, side.across(line).angle_to(pole.across(line), line)) @ aim

    def reach(self, goal: Vec, iterations: int) -> None:
        if not self._freedoms:
            return
        strictness = np.array(
            [_STRETCH_STRICTNESS if axis == _STRETCH else 1.0 for _, axis in self._freedoms]
        )
        parts = sum(1 + (_STRETCH in each.weights and len(each.weights) > 1) for each in self._segments)
        for count in range(1, iterations + 1):
            end, slopes = self._slopes()
            miss = goal - end
            miss = miss.unit() * min(miss.length, 0.5 / parts)
            step, stopped = self._step(np.array(slopes).T * np.sqrt(self._weights), np.array(miss))
            if count >= _FEWEST_STEPS and max(stopped, np.abs(step * strictness).max()) < _AT_REST:
                break

    def _slopes(self) -> tuple[Vec, list[Vec]]:
        """Where the end is, and how it moves with each degree of freedom."""
        end, rotation, frames = ZERO, self._root, []
        for segment, length in zip(self._segments, self.lengths, strict=True):
            head, rest = end + rotation.turn(segment.offset), rotation @ segment.rest
            rotation = rest @ segment.joint.rotation
            along = rotation.turn(Vec(y=1.0))
            end = head + along * length
            frames.append((head, rest, along))
        slopes = []
        for number, axis in self._freedoms:
            (head, rest, along), joint = frames[number], self._segments[number].joint
            slopes.append(along if axis == _STRETCH else rest.turn(joint.axis(axis)).cross(end - head))
        return end, slopes

    def _step(self, jacobian: Floats, miss: Floats) -> tuple[Floats, float]:
        """Move the joints once. Returns the step, and the most that an axis moved to come to its limit."""
        stopped: list[set[int]] = [set() for _ in self._segments]
        longest = 0.0
        while True:
            step = _damped_step(jacobian, miss, self._weights)
            steps: list[dict[int, float]] = [{} for _ in self._segments]
            for (number, axis), amount in zip(self._freedoms, step.tolist(), strict=True):
                steps[number][axis] = amount
            stops = [
                (min(map(abs, stop.values())), number, stop)
                for number, segment in enumerate(self._segments)
                for stop in segment.joint.propose(steps[number], stopped[number])
            ]
            if not stops:
                break
            # The axis that is nearest to its limit stops there, and the others make up for it.
            way, number, stop = min(stops, key=lambda each: each[0])
            longest = max(longest, way)
            for axis, amount in stop.items():
                column = self._freedoms.index((number, axis))
                miss = miss - jacobian[:, column] * amount
                jacobian[:, column] = 0.0
                stopped[number].add(axis)
        for number, segment in enumerate(self._segments):
            segment.joint.accept()
            self.lengths[number] = max(self.lengths[number] + steps[number].get(_STRETCH, 0.0), 1e-3)
        return step, longest


def _damped_step(jacobian: Floats, miss: Floats, weights: Floats) -> Floats:
    """A least-squares step. Each direction is damped by how far the joints move for what the end gains."""
    if not np.isfinite(jacobian.sum() + miss.sum()):
        raise DegenerateError
    directions, gains, motions = np.linalg.svd(jacobian, full_matrices=False)
    rank = int((gains > 1e-10).sum())
    directions, gains, motions = directions[:, :rank], gains[:rank], motions[:rank]
    steps = motions * (miss @ directions / gains)[:, None]
    allowed = _LONGEST / np.maximum(np.abs(motions) @ np.linalg.norm(jacobian, axis=0) / gains, 1.0)
    damping = allowed / np.maximum((np.abs(steps) * np.sqrt(weights)).max(axis=1), allowed)
    step: Floats = _CAUTION * (np.minimum(damping[:, None], weights) * steps).sum(axis=0)
    largest = float(np.abs(step).max())
    return step * (_LONGEST / (_LONGEST + largest)) if largest > _LONGEST else step
