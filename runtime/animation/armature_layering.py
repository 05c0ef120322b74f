"""The kernels of `layering`, with rotations taken relative to the armature and not to each bone's parent."""

import numpy as np

from ..maths import rotations
from ..maths.arrays import TINY, Floats, unit
from ..rig.pose import Pose
from ..rig.skeleton import Skeleton
from . import layering
from .blending import resolve

#: A weight that is too small to show.
_NOTHING = 1e-12


class _Kernel:
    """Here a bone's rotation is the one since rest, about the armature's axes."""

    def __init__(self, skeleton: Skeleton) -> None:
        count = len(skeleton.bones)
        self._rest = rotations.from_matrix(unit(skeleton.rest[:, :3, :3].swapaxes(-1, -2)).swapaxes(-1, -2))
        self._unrest = rotations.inverse(self._rest)
        # Row `count` stands for the armature, and never turns.
        inherited = zip(skeleton.parents, skeleton.bones, strict=True)
        parents = (p if p >= 0 and bone.inherit_rotation else count for p, bone in inherited)
        self._parents = np.array([*parents, count])
        #: Each bone's 1st, 2nd, 4th... ancestor, by which a chain is multiplied out in few passes.
        self._leaps = [self._parents]
        while (further := self._leaps[-1][self._leaps[-1]]).min() < count:
            self._leaps.append(further)

    def _own_rotations(self, first: Floats, second: Floats) -> Floats:
        """Of two sets of rotations: each bone's rotation without those of its ancestors."""
        return _with_last(self._within(self._rest, np.stack((first, second)), self._unrest))

    def _chained(self, bone_rotations: Floats) -> Floats:
        for ancestors in self._leaps:
            bone_rotations = rotations.multiply(bone_rotations[..., ancestors, :], bone_rotations)
        return bone_rotations

    def _rotated(self, result: Pose, aimed: Floats, bone_weights: Floats) -> Pose:
        """Give the bones of a new pose that have `bone_weights` the rotations that make these rotations."""
        relative = rotations.multiply(rotations.inverse(aimed[..., self._parents, :]), aimed)[..., :-1, :]
        wanted = self._within(self._unrest, relative, self._rest)
        is_written = (bone_weights > _NOTHING) & (result.bone_weights > _NOTHING)
        is_partial = is_written & (result.bone_weights < 1)
        if is_partial.any():
            # Resolving scales a rotation by its bone's weight, so it is first made that much stronger.
            gain = 1 / np.maximum(result.bone_weights, _NOTHING)[..., None]
            unkeyed = np.broadcast_to(result.layout.empty.rotation, wanted.shape)
            wanted = np.where(is_partial[..., None], rotations.slerp(unkeyed, wanted, gain), wanted)
        result.rotation[...] = np.where(is_written[..., None], wanted, result.rotation)
        return result

    def _rotations(self, weight: Floats, base: Pose, top: Pose) -> Floats:
        """Those of a base as it would show, and of a top pose as far as its weights let it count."""
        shared = rotations.power(top.rotation, (weight * top.bone_weights)[..., None])
        return self._chained(self._own_rotations(resolve(base).rotation, shared))

    @staticmethod
    def _within(frame: Floats, q: Floats, back: Floats) -> Floats:
        return rotations.multiply(rotations.multiply(frame, q), back)


class Over(_Kernel):
    """Each bone turns towards the way that it points in the top pose as a whole.

    Bones that the top pose leaves out just follow their parents.
    """

    def __call__(self, weight: Floats, base: Pose, top: Pose) -> Pose:
        result = layering.over(weight, base, top)
        if not len(self._rest):
            return result
        own = self._own_rotations(resolve(base).rotation, top.rotation)
        most = bone_weights = np.concatenate((top.bone_weights, top.bone_weights[..., :1] * 0), axis=-1)
        for ancestors in self._leaps:
            most = np.maximum(most[..., ancestors], most)
        bone_rotations = self._chained(own)
        aimed = rotations.slerp(bone_rotations[0], bone_rotations[1], (weight * most)[..., None])
        return self._rotated(
            result, self._with_followers(aimed, own[0], bone_weights, most), top.bone_weights
        )

    def _with_followers(self, aimed: Floats, base: Floats, bone_weights: Floats, most: Floats) -> Floats:
        """Let a bone with less weight than an ancestor follow its parent by as much as it lacks."""
        is_waiting, is_needed = bone_weights < most - _NOTHING, bone_weights > _NOTHING
        for ancestors in self._leaps:
            *rows, bones = np.nonzero(is_needed)
            is_needed[(*rows, ancestors[bones])] = True
        is_waiting &= is_needed
        while is_waiting.any():
            is_ready = is_waiting & ~is_waiting[..., self._parents]
            following = rotations.multiply(aimed[..., self._parents, :], base)
            partly = rotations.slerp(following, aimed, (bone_weights / (most + TINY))[..., None])
            aimed = np.where(is_ready[..., None], partly, aimed)
            is_waiting &= ~is_ready
        return aimed


class Add(_Kernel):
    """Each bone turns on about the armature's axes, as it has turned in the top pose."""

    def __call__(self, weight: Floats, base: Pose, top: Pose) -> Pose:
        own, added = self._rotations(weight, base, top)
        return self._rotated(
            layering.add(weight, base, top), rotations.multiply(added, own), top.bone_weights
        )


class Subtract(_Kernel):
    """Undoes `Add`, given the pose that was added."""

    def __call__(self, weight: Floats, base: Pose, top: Pose) -> Pose:
        own, added = self._rotations(weight, base, top)
        aimed = rotations.multiply(rotations.inverse(added), own)
        return self._rotated(layering.subtract(weight, base, top), aimed, top.bone_weights)


class Difference(_Kernel):
    """What `Add` must be given to make one pose of another."""

    def __call__(self, weight: Floats, a: Pose, b: Pose) -> Pose:
        own, other = self._rotations(weight, a, resolve(b))
        aimed = rotations.multiply(own, rotations.inverse(other))
        return self._rotated(layering.difference(weight, a, b), aimed, a.bone_weights)


def _with_last(q: Floats) -> Floats:
    """Add the armature's row."""
    return np.concatenate((q, np.broadcast_to(rotations.IDENTITY, (*q.shape[:-2], 1, 4))), axis=-2)
