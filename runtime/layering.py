"""Kernels that lay one pose on another. The argument of each is the weight, which may leave 0..1."""

import numpy as np

from . import rotations
from .arrays import EPSILON, TINY, Floats, unit
from .blending import FAINT, mix, resolve
from .pose import COVERAGE, LOCATION, SCALE, Pose, quaternions
from .skeleton import Skeleton

#: A share of a pose that is too small to show.
_NOTHING = 1e-12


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

    Bones that the top pose leaves out just follow their parents.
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

    def __call__(self, weight: Floats, base: Pose, top: Pose) -> Pose:
        result, count = over(weight, base, top), len(self._rest)
        if not count:
            return result
        own = _with_last(
            self._within(self._rest, np.stack((resolve(base).rotation, top.rotation)), self._unrest)
        )
        coverage = np.concatenate((top.coverage, top.coverage[..., :1] * 0), axis=-1)
        turns, most = own, coverage
        for ancestors in self._leaps:
            turns = rotations.multiply(turns[..., ancestors, :], turns)
            most = np.maximum(most[..., ancestors], most)
        aimed = rotations.slerp(turns[0], turns[1], (weight * most)[..., None])
        aimed = self._with_followers(aimed, own[0], coverage, most)
        relative = rotations.multiply(rotations.inverse(aimed[..., self._parents, :]), aimed)[..., :count, :]
        wanted = self._within(self._unrest, relative, self._rest)
        is_written = (top.coverage > _NOTHING) & (result.coverage > _NOTHING)
        is_partial = is_written & (result.coverage < 1)
        if is_partial.any():
            # Resolving scales a turn by its coverage, so it is first made that much stronger.
            gain = 1 / np.maximum(result.coverage, _NOTHING)[..., None]
            unkeyed = np.broadcast_to(base.layout.empty.rotation, wanted.shape)
            wanted = np.where(is_partial[..., None], rotations.slerp(unkeyed, wanted, gain), wanted)
        result.rotation[...] = np.where(is_written[..., None], wanted, result.rotation)
        return result

    def _with_followers(self, aimed: Floats, base: Floats, coverage: Floats, most: Floats) -> Floats:
        """Let a bone that is covered less than an ancestor follow its parent by as much as it lacks."""
        is_waiting, is_needed = coverage < most - _NOTHING, coverage > _NOTHING
        for ancestors in self._leaps:
            *rows, bones = np.nonzero(is_needed)
            is_needed[(*rows, ancestors[bones])] = True
        is_waiting &= is_needed
        while is_waiting.any():
            is_ready = is_waiting & ~is_waiting[..., self._parents]
            following = rotations.multiply(aimed[..., self._parents, :], base)
            partly = rotations.slerp(following, aimed, (coverage / (most + TINY))[..., None])
            aimed = np.where(is_ready[..., None], partly, aimed)
            is_waiting &= ~is_ready
        return aimed

    @staticmethod
    def _within(frame: Floats, q: Floats, back: Floats) -> Floats:
        return rotations.multiply(rotations.multiply(frame, q), back)


def _with_last(q: Floats) -> Floats:
    """Add the armature's row."""
    return np.concatenate((q, np.broadcast_to(rotations.IDENTITY, (*q.shape[:-2], 1, 4))), axis=-2)
