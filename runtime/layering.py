"""Kernels that lay one pose on another. The argument of each is the weight, which may leave 0..1."""

import numpy as np

from . import rotations
from .arrays import EPSILON, TINY, Floats, unit
from .blending import FAINT, mix, resolve
from .pose import COVERAGE, LOCATION, SCALE, Pose, quaternions
from .skeleton import Skeleton


def over(weight: Floats, base: Pose, top: Pose) -> Pose:
    strength = weight * top.data[..., COVERAGE, :]
    hidden = strength.clip(0.0, 1.0)
    coverage = hidden + base.data[..., COVERAGE, :] * (1 - hidden)
    # A negative weight on a bone that the base hardly covers has nothing to push away from.
    factor = np.where((strength < 0) & (coverage < EPSILON), 0.0, strength / (coverage + TINY))
    data = mix(base.data, top.data, factor)
    data[..., COVERAGE, :] = coverage
    if columns := base.layout.discrete_columns:
        data[..., 0, columns] = np.where(factor >= 0.5, top.data[..., 0, :], base.data[..., 0, :])[
            ..., columns
        ]
    return Pose(data, base.layout)


def add(weight: Floats, base: Pose, additive: Pose) -> Pose:
    strength, own = weight * additive.data[..., COVERAGE, :], base.data[..., COVERAGE, :]
    coverage = np.maximum(own, np.minimum(np.abs(strength), 1.0))
    # Resolving scales the result by its coverage, so both parts are first made that much stronger.
    data, gained = base.data.copy(), coverage > own
    if gained.any():
        weakened = mix(base.layout.empty.data, data, own / (coverage + TINY))
        data = np.where(gained[..., None, :], weakened, data)
    strength = strength / (coverage + TINY)
    data[..., LOCATION, :] += strength[..., None, :] * additive.data[..., LOCATION, :]
    turn = rotations.power(quaternions(additive.data), strength[..., None])
    quaternions(data)[...] = rotations.multiply(quaternions(data), turn)
    data[..., SCALE, :] *= _growth(additive, strength)
    data[..., COVERAGE, :] = coverage
    if columns := base.layout.discrete_columns:
        data[..., 0, columns] = np.where(own > 0, base.data[..., 0, :], additive.data[..., 0, :])[
            ..., columns
        ]
    return Pose(data, base.layout)


def subtract(weight: Floats, a: Pose, b: Pose) -> Pose:
    strength, data = weight * b.data[..., COVERAGE, :], a.data.copy()
    strength[..., a.layout.discrete_columns] = 0.0
    data[..., LOCATION, :] -= strength[..., None, :] * b.data[..., LOCATION, :]
    turn = rotations.power(quaternions(b.data), -strength[..., None])
    quaternions(data)[...] = rotations.multiply(turn, quaternions(data))
    growth = _growth(b, strength)
    data[..., SCALE, :] /= np.where(np.abs(growth) < EPSILON, 1.0, growth)
    return Pose(data, a.layout)


def _growth(pose: Pose, strength: Floats) -> Floats:
    return 1 + strength[..., None, :] * (pose.data[..., SCALE, :] - 1)


class Masking:
    """The operation that scales the coverage of each column."""

    def __init__(self, weights: Floats, bones: int) -> None:
        self.weights = weights.copy()
        self.weights[:bones] = np.maximum(weights[:bones], FAINT)

    def __call__(self, _arguments: Floats, pose: Pose) -> Pose:
        data = pose.data.copy()
        data[..., COVERAGE, :] *= self.weights
        return Pose(data, pose.layout)


class OverInArmatureSpace:
    """`over`, except that each bone turns towards the way that it points in the top pose as a whole.

    Bones that the top pose leaves out, and under which it covers nothing, just follow their parents.
    """

    def __init__(self, skeleton: Skeleton) -> None:
        count = len(skeleton.bones)
        self._rest = rotations.from_matrix(unit(skeleton.rest[:, :3, :3].swapaxes(-1, -2)).swapaxes(-1, -2))
        self._unrest = rotations.inverse(self._rest)
        # Row `count` stands for the armature, and never turns.
        inherited = zip(skeleton.parents, skeleton.bones, strict=True)
        self._parents = np.array(
            [*(p if p >= 0 and bone.inherit_rotation else count for p, bone in inherited), count]
        )
        #: Each bone's 1st, 2nd, 4th... ancestor, by which a chain is multiplied out in few passes.
        self._leaps = [self._parents]
        while (further := self._leaps[-1][self._leaps[-1]]).min() < count:
            self._leaps.append(further)
        pairs = sorted((ancestor, bone) for bone in range(count) for ancestor in skeleton.ancestry(bone))
        heads, self._families = np.array(pairs, dtype=np.intp).reshape(-1, 2).T
        self._family_starts = np.searchsorted(heads, np.arange(count))

    def __call__(self, weight: Floats, base: Pose, top: Pose) -> Pose:
        plain, count = over(weight, base, top), len(self._rest)
        if not count:
            return plain
        strength, solid = weight * top.coverage, resolve(base)
        turns = _with_last(self._within(self._rest, np.stack((solid.rotation, top.rotation)), self._unrest))
        for ancestors in self._leaps:
            turns = rotations.multiply(turns[..., ancestors, :], turns)
        padded = np.concatenate((strength, strength[..., :1] * 0), axis=-1)
        aimed = rotations.slerp(turns[0], turns[1], padded[..., None])
        parents = self._parents[:count]
        relative = rotations.multiply(rotations.inverse(aimed[..., parents, :]), aimed[..., :count, :])
        # Going by degrees from following the parent to aiming keeps the result free of jumps.
        below = np.maximum.reduceat(np.abs(strength)[..., self._families], self._family_starts, axis=-1)
        aims = np.minimum(below / (np.abs(padded[..., parents]) + TINY), 1.0)
        result = resolve(plain).data.copy()
        quaternions(result)[..., :count, :] = rotations.slerp(
            solid.rotation, self._within(self._unrest, relative, self._rest), aims[..., None]
        )
        result[..., :count] = np.where(
            below[..., None, :] > 1e-12, result[..., :count], plain.data[..., :count]
        )
        return Pose(result, base.layout)

    @staticmethod
    def _within(frame: Floats, q: Floats, back: Floats) -> Floats:
        return rotations.multiply(rotations.multiply(frame, q), back)


def _with_last(q: Floats) -> Floats:
    """Add the armature's row."""
    return np.concatenate((q, np.broadcast_to(rotations.IDENTITY, (*q.shape[:-2], 1, 4))), axis=-2)
