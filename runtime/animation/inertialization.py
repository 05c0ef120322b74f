"""Kernels for the transitions that carry motion on.

A difference or a velocity is laid out as a pose is, with a rotation vector in place of each
quaternion's last three numbers.
"""

import numpy as np

from ..maths import rotations
from ..maths.arrays import EPSILON, Floats
from ..rig.pose import WEIGHT, Pose, quaternions


def difference(a: Pose, b: Pose) -> Pose:
    """What `shifted` must add to `b` to get `a`. Where `a` has no weight, only the weight differs."""
    data = a.data - b.data
    rotation = rotations.multiply(quaternions(a.data), rotations.inverse(quaternions(b.data)))
    quaternions(data)[:, 0], quaternions(data)[:, 1:] = 0.0, rotations.to_vector(rotation)
    data[:WEIGHT, a.data[WEIGHT] <= EPSILON] = 0.0
    data[:WEIGHT, a.layout.discrete_columns] = 0.0
    return Pose(data, a.layout)


def velocity(later: Pose, earlier: Pose, seconds: float) -> Pose:
    """Zero where either pose has no weight, and for the weights themselves."""
    data = difference(later, earlier).data * (1 / seconds if seconds else 0.0)
    data[:, earlier.data[WEIGHT] <= EPSILON] = 0.0
    data[WEIGHT] = 0.0
    return Pose(data, later.layout)


def shifted(amounts: Floats, pose: Pose, *offsets: Pose) -> Pose:
    """Add an amount of each offset to a pose."""
    total = sum(amounts[..., i, None, None] * offset.data for i, offset in enumerate(offsets))
    assert isinstance(total, np.ndarray)
    data = pose.data + total
    rotation = rotations.from_vector(quaternions(total)[..., 1:])
    quaternions(data)[...] = rotations.multiply(rotation, quaternions(pose.data))
    data[..., WEIGHT, :] = data[..., WEIGHT, :].clip(0.0, 1.0)
    return Pose(data, pose.layout)
