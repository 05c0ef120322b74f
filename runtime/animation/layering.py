"""Kernels that layer one pose on another. The argument of each is the weight, which may leave 0..1."""

import numpy as np

from ..maths import rotations
from ..maths.arrays import EPSILON, TINY, Floats
from ..rig.pose import LOCATION, SCALE, WEIGHT, Pose, quaternions
from .blending import FAINT, mix, resolve


def over(weight: Floats, base: Pose, top: Pose) -> Pose:
    strength = weight * top.data[..., WEIGHT, :]
    hidden = strength.clip(0.0, 1.0)
    total = hidden + base.data[..., WEIGHT, :] * (1 - hidden)
    # A negative weight on a bone on which the base has hardly any has nothing to push away from.
    factor = np.where((strength < 0) & (total < EPSILON), 0.0, strength / (total + TINY))
    data = mix(base.data, top.data, factor)
    data[..., WEIGHT, :] = total
    if columns := base.layout.discrete_columns:
        chosen = np.where(factor >= 0.5, top.data[..., 0, :], base.data[..., 0, :])
        data[..., 0, columns] = chosen[..., columns]
    return Pose(data, base.layout)


def add(weight: Floats, base: Pose, additive: Pose) -> Pose:
    return _added(weight, base, additive, base.layout.empty)


def add_to_additive(weight: Floats, base: Pose, additive: Pose) -> Pose:
    return _added(weight, base, additive, base.layout.neutral)


def _added(weight: Floats, base: Pose, additive: Pose, unkeyed: Pose) -> Pose:
    strength, own = weight * additive.data[..., WEIGHT, :], base.data[..., WEIGHT, :]
    total = np.maximum(own, np.minimum(np.abs(strength), 1.0))
    # Resolving scales the result by its per-bone weight, so both parts are first made that much stronger.
    data, gained = base.data.copy(), total > own
    if gained.any():
        weakened = mix(unkeyed.data, data, own / (total + TINY))
        data = np.where(gained[..., None, :], weakened, data)
    strength = strength / (total + TINY)
    data[..., LOCATION, :] += strength[..., None, :] * additive.data[..., LOCATION, :]
    rotation = rotations.power(quaternions(additive.data), strength[..., None])
    quaternions(data)[...] = rotations.multiply(quaternions(data), rotation)
    data[..., SCALE, :] *= _growth(additive, strength)
    data[..., WEIGHT, :] = total
    if columns := base.layout.discrete_columns:
        chosen = np.where(own > 0, base.data[..., 0, :], additive.data[..., 0, :])
        data[..., 0, columns] = chosen[..., columns]
    return Pose(data, base.layout)


def subtract(weight: Floats, a: Pose, b: Pose) -> Pose:
    strength, data = weight * b.data[..., WEIGHT, :], a.data.copy()
    strength[..., a.layout.discrete_columns] = 0.0
    data[..., LOCATION, :] -= strength[..., None, :] * b.data[..., LOCATION, :]
    rotation = rotations.power(quaternions(b.data), -strength[..., None])
    quaternions(data)[...] = rotations.multiply(rotation, quaternions(data))
    growth = _growth(b, strength)
    data[..., SCALE, :] /= np.where(np.abs(growth) < EPSILON, 1.0, growth)
    return Pose(data, a.layout)


def difference(weight: Floats, a: Pose, b: Pose) -> Pose:
    """`subtract`, with the bones that `b` leaves out as they would show."""
    return subtract(weight, a, resolve(b))


def _growth(pose: Pose, strength: Floats) -> Floats:
    return 1 + strength[..., None, :] * (pose.data[..., SCALE, :] - 1)


class Masking:
    """The operation that scales the weight of each column."""

    def __init__(self, weights: Floats, bones: int) -> None:
        self.weights = weights.copy()
        self.weights[:bones] = np.maximum(weights[:bones], FAINT)

    def __call__(self, _arguments: Floats, pose: Pose) -> Pose:
        data = pose.data.copy()
        data[..., WEIGHT, :] *= self.weights
        return Pose(data, pose.layout)
