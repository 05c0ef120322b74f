"""Checking a bone map against the skeleton's geometry and motion."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from ...maths.arrays import length
from .bone_tree import BoneTree
from .by_shape import LimbPair
from .joints import ARM, LEG, SIDES, Joints, both, limb
from .orientation import Orientation

#: A joint, and why its bone may be wrong.
Doubt = tuple[str, str]


def doubts_about(tree: BoneTree, joints: Joints) -> Iterator[Doubt]:
    for parts in (LEG, ARM):
        for side in SIDES:
            yield from _of_limb(tree, joints, side, parts)
        if all(both(joints, part) for part in parts):
            yield from _of_pair(tree, joints, parts)
    if both(joints, "thigh"):
        yield from _of_stance(tree, joints, Orientation(tree, joints))


def _of_limb(tree: BoneTree, joints: Joints, side: str, parts: tuple[str, ...]) -> Iterator[Doubt]:
    present = [joint for part in parts if (joint := f"{side}_{part}") in joints]
    for upper, lower in pairwise(present):
        first, second = joints[upper], joints[lower]
        # A hand or a foot may hang from a control bone, but never from another limb.
        is_loose = lower.endswith(parts[-1]) and not set(tree.above(second)) & set(_limb_bones(joints))
        if first not in tree.above(second) and not (is_loose or tree.prefix):
            yield lower, f"'{tree.names[second]}' does not hang from '{tree.names[first]}'"
    if len(present) == 3:
        spans = [tree.span(*pair) for pair in pairwise(limb(joints, side, parts))]
        if min(spans) <= max(spans) / 4:
            yield present[1], "The limb's two segments are of very different lengths"


def _limb_bones(joints: Joints) -> list[int]:
    return [bone for side in SIDES for parts in (ARM, LEG) for bone in limb(joints, side, parts[:2])]


def _of_pair(tree: BoneTree, joints: Joints, parts: tuple[str, ...]) -> Iterator[Doubt]:
    left, right = (limb(joints, side, parts) for side in SIDES)
    for part, *segments in zip(parts[1:], pairwise(left), pairwise(right), strict=False):
        a, b = (tree.span(*segment) for segment in segments)
        if abs(a - b) > 0.25 * max(a, b):
            yield from ((f"{side}_{part}", "The left and the right limb differ in length") for side in SIDES)
    fork = tree.fork([left[0], right[0]])
    tops = [
        next(b for b in (top, *tree.above(top)) if tree.parents[b] == fork) for top in (left[0], right[0])
    ]
    if tree.prefix or not set(tops) <= tree.reach.keys():
        return
    pair = LimbPair(tree, *tops)
    if set(left) <= set(line := pair.lines[0].tolist()) and sorted(left, key=line.index) == left:
        cost, bones = pair.as_limb(parts)
        if pair.fit.cost(tuple(map(line.index, left)), parts) > cost + 1.5:
            for side, own, others in zip(SIDES, (left, right), bones.tolist(), strict=True):
                for part, bone, other in zip(parts, own, others, strict=True):
                    if bone != other:
                        yield f"{side}_{part}", f"By its position, '{tree.names[other]}' is this joint"


def _of_stance(tree: BoneTree, joints: Joints, orientation: Orientation) -> Iterator[Doubt]:
    heads = orientation.stance[:, :3, 3]
    heights = {joint: float(heads[bone] @ orientation.up) for joint, bone in joints.items()}
    if not orientation.is_rest_a_pose and not len(tree.motion):
        yield "hips", "The legs and the trunk do not form a standing body"
    for side in SIDES if both(joints, "foot") else ():
        foot, thigh = f"{side}_foot", f"{side}_thigh"
        leg = float(length(heads[joints[thigh]] - heads[joints[foot]])[0])
        lowest = min(
            height for joint, height in heights.items() if joint.endswith((*ARM, "head")) or joint == foot
        )
        if heights[foot] - lowest > 0.8 * leg or heights[thigh] - heights[foot] < 0.5 * leg:
            yield foot, "The foot is not at the bottom of the body"
    if np.prod(orientation.bends(tree.motion, LEG)) < -0.25:
        yield from ((f"{side}_shin", "The two knees bend in opposite directions") for side in SIDES)
