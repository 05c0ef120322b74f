"""Kernels that combine poses. All take any leading axes and give each row the same bits as alone."""

import numpy as np

from ..maths import rotations
from ..maths.arrays import EPSILON, TINY, Floats
from ..rig.pose import ROTATION, WEIGHT, Pose, quaternions

#: Weights that should sum to 1 may fall short of it by rounding.
_FULL = 1 - 1e-12
#: The weight that a mask leaves to the bones that it shuts out. It shows nowhere, but keeps their
#: values through later blends, for a layer in armature space to aim their children by.
FAINT = 1e-30
#: As arrays, which numpy need not convert on each call.
_ONE, _NEARLY_ZERO = np.array(1.0), np.array(1e-100)
#: Index the quaternions of a pose array, and their first parts.
_Q, _W = np.s_[..., ROTATION, :], np.s_[..., ROTATION.start, :]


def blend(weights: Floats, *poses: Pose) -> Pose:
    """The weighted mean of poses, each counting by its per-bone weights too.

    `weights` is (..., pose), within 0..1 and with a sum of 1. The order of the poses does not matter.
    """
    if len(poses) == 2 and poses[0].is_full and poses[1].is_full and not poses[0].layout.discrete:
        return _blend_full(weights, *poses)
    bone_weights = [weights[..., i, None] * pose.data[..., WEIGHT, :] for i, pose in enumerate(poses)]
    total = sum(bone_weights[1:], bone_weights[0])
    first = poses[0].data
    # Two rotations agree on the short way round whichever leads. More must follow the heaviest.
    lead = first[..., ROTATION, :]
    if len(poses) > 2:
        lead = _heaviest(bone_weights, [pose.data[..., ROTATION, :] for pose in poses])
        first = _aligned(first, lead)
    data, divisor = first, total + TINY
    for bone_weight, pose in zip(bone_weights[1:], poses[1:], strict=True):
        pull = _aligned(pose.data, lead)
        pull -= first
        pull *= (bone_weight / divisor)[..., None, :]
        pull += data
        data = pull
    normalize_rotations(data)
    return _finished(data, total, bone_weights, poses)


def _blend_full(weights: Floats, a: Pose, b: Pose) -> Pose:
    """`blend` of two poses with full weight everywhere, in half the calls."""
    if weights.ndim == 1:
        first, second = weights.tolist()
        factor = second / (first + second + TINY)
    else:
        first, second = weights[..., 0, None, None], weights[..., 1, None, None]
        # numpy is slow to broadcast along the last axis.
        factor = (second / (first + second + TINY)).repeat(a.data.shape[-1], axis=-1)
    data = _aligned(b.data, a.data[_Q])
    data -= a.data
    data *= factor
    data += a.data
    normalize_rotations(data)
    return Pose(data, a.layout, is_full=True)


def extrapolate(weights: Floats, a: Pose, b: Pose) -> Pose:
    """`blend` for two poses whose weights sum to 1 but may leave 0..1."""
    bone_weights = [weights[..., i, None] * pose.data[..., WEIGHT, :] for i, pose in enumerate((a, b))]
    # The sum of the per-bone weights, in a form that huge weights of opposite sign do not cancel.
    first, second = a.data[..., WEIGHT, :], b.data[..., WEIGHT, :]
    total = np.maximum(first + weights[..., 1:] * (second - first), 0.0)
    factor = np.where(total > EPSILON, bone_weights[1] / (total + TINY), 0.0)
    return _finished(mix(a.data, b.data, factor), total, bone_weights, (a, b))


def resolve(pose: Pose) -> Pose:
    """Fill in what the per-bone weights leave open with the layout's unkeyed pose."""
    if pose.is_full or (own_weights := pose.bone_weights).min(initial=1.0) == 1.0:
        return pose
    count = own_weights.shape[-1]
    bones, unkeyed = pose.data[..., :count], pose.layout.empty.data[:, :count]
    is_full = (own_weights == 1.0)[..., None, :]
    is_partial = (own_weights > 2 * FAINT)[..., None, :] & ~is_full
    if is_partial.any():
        unkeyed = np.where(is_partial, mix(unkeyed, bones, own_weights), unkeyed)
    data = pose.data.copy()
    data[..., :count] = np.where(is_full, bones, unkeyed)
    data[..., WEIGHT, :count] = 1.0
    return Pose(data, pose.layout)


def mix(a: Floats, b: Floats, factor: Floats) -> Floats:
    """Go from one pose array towards another by a factor for each column, which may leave 0..1."""
    data = a + (b - a) * factor[..., None, :]
    quaternions(data)[...] = rotations.slerp(quaternions(a), quaternions(b), factor[..., None])
    return data


def normalize_rotations(data: Floats) -> None:
    """Make the quaternions of a pose array unit length, in place. A zero one becomes no rotation."""
    q, w = data[_Q], data[_W]
    w += _NEARLY_ZERO
    q /= np.sqrt(np.add.reduce(q * q, axis=-2, keepdims=True))


def _aligned(data: Floats, lead: Floats) -> Floats:
    """A copy of a pose array with its quaternions in the hemisphere of `lead`."""
    data = data.copy(order="K")
    q = data[_Q]
    q *= np.copysign(_ONE, np.add.reduce(q * lead, axis=-2, keepdims=True))
    return data


def _heaviest(bone_weights: list[Floats], rows: list[Floats]) -> Floats:
    """Per column, the rows of the input with the largest weight. The first wins a tie."""
    winner = np.argmax(bone_weights, axis=0)[None, ..., None, :]
    return np.take_along_axis(np.array(rows), winner, axis=0)[0]


def _finished(data: Floats, total: Floats, bone_weights: list[Floats], poses: tuple[Pose, ...]) -> Pose:
    layout = poses[0].layout
    data[..., WEIGHT, :] = np.where(total < _FULL, total, 1.0)
    if columns := layout.discrete_columns:
        values = [pose.data[..., :1, columns] for pose in poses]
        column_weights = [bone_weight[..., columns] for bone_weight in bone_weights]
        data[..., :1, columns] = _heaviest(column_weights, values)
    return Pose(data, layout)
