"""Closing the seam that the rig's own keys, drivers and constraints leave in a loop of the graph's poses.

Own keys on the object or on a bone without a parent move the whole character, and stay as they are.
"""

import math
from collections.abc import Collection
from typing import Any

import numpy as np

from ...runtime import Pose
from ...runtime.analysis.seams import Gap
from ...runtime.animation import inertialization
from ...runtime.maths import rotations
from ...runtime.maths.arrays import Floats, unit
from ...runtime.rig.pose import WEIGHT
from ..bake.baked_curves import BakedCurves, transform_of
from ..storage.armature import pose_bones

#: Blender evaluates in single precision.
_NOISE = 1e-5


def close_final(poses: Pose, seconds: Floats, in_place: Pose, obj: Any, keyed: Collection[str]) -> Pose:
    """`in_place` has the two ends as Blender evaluates them without root motion.

    Constraints may hand root motion to any bone, and a target may move along. Neither is a gap,
    so each bone has the smaller of the two that can be measured.
    """
    bones = [obj.pose.bones[name] for name in poses.layout.bones]
    moving, still = (inertialization.difference(*_ends(each)).data for each in (poses, in_place))
    sizes = [np.linalg.norm(each[:WEIGHT], axis=0) for each in (moving, still)]
    offset, is_open = np.where(sizes[0] < sizes[1], moving, still), np.minimum(*sizes) > _NOISE
    has_own_travel = any(is_open[at] for at, bone in enumerate(bones) if not bone.parent)
    for at, bone in enumerate(bones):
        is_open[at] &= bool(bone.parent) and (bone.name in keyed or not has_own_travel)
    is_open[len(bones) :] = False
    gap = Pose(offset * is_open, poses.layout)
    return inertialization.shifted(_fractions(seconds)[:, None], poses, gap) if is_open.any() else poses


def close_own_keys(baked_curves: BakedCurves) -> Gap:
    """Those of bones and shape keys. Returns the largest gap that a bone had."""
    children, widest = {bone.name for bone in pose_bones(baked_curves.animated_ids[0]) if bone.parent}, Gap()
    for index, channels in enumerate(baked_curves.channels):
        own = {at: each.values for at, each in channels.items() if each.is_own and not each.is_discrete}
        for path in dict.fromkeys(path for path, _ in own):
            bone, name = transform_of(path) or ("", "")
            if not index and bone not in children:
                continue
            parts = [at for at in channels if at[0] == path]
            table = np.column_stack([channels[at].values for at in parts])
            offset, gap = _offset(name, [component for _, component in parts], table[0], table[-1])
            widest = widest.widest(gap)
            closed = table + _fractions(baked_curves.frames)[:, None] * offset
            for at, column in zip(parts, closed.T, strict=True):
                channels[at] = channels[at]._replace(values=column)
    return widest


def _offset(name: str, components: list[int], first: Floats, last: Floats) -> tuple[Floats, Gap]:
    """A whole turn, such as a wheel's, is no gap."""
    offset = first - last
    if name == "rotation_quaternion":
        angle = rotations.angle_between(unit(first), unit(last)) if len(first) == 4 else 0.0
        return offset if first @ last >= 0 else -first - last, Gap(float(angle))
    if name.startswith("rotation_"):
        is_angle = (np.array(components) == 0) | (name == "rotation_euler")
        offset -= is_angle * np.round(offset / math.tau) * math.tau
        return offset, Gap(float(np.abs(offset).max()))
    return offset, Gap(0.0, float(np.linalg.norm(offset)) * (name == "location"))


def _ends(poses: Pose) -> tuple[Pose, Pose]:
    return Pose(poses.data[0], poses.layout), Pose(poses.data[-1], poses.layout)


def _fractions(times: Floats) -> Floats:
    return (times - times[0]) / (times[-1] - times[0])
