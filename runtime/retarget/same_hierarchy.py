"""The motion of a skeleton on one of the same build, whatever its names, rolls, unit and rest pose."""

from collections.abc import Mapping

import numpy as np

from ..maths.arrays import Floats
from ..rig.skeleton import Skeleton

#: Lengths that differ by less than this fraction are the same.
_ALIKE = 0.02
#: How much a bone's rotation goes by its parent's, where its children leave it open.
_HABIT = 1e-7


class SameHierarchy:
    def __init__(self, source: Skeleton, target: Skeleton, seeds: Mapping[int, int], into: Floats) -> None:
        """`seeds` gives the source's bone for some of the target's. `into` turns its space to theirs."""
        self._source, self._target, self._into = source, target, into
        #: Each bone's way from its parent, along the axes of the target's space.
        self._theirs, self._ours = _offsets(source) @ into.T, _offsets(target)
        self.pairs = dict(seeds)
        for ours, theirs in seeds.items():
            for own, other in zip(target.ancestry(ours), source.ancestry(theirs), strict=False):
                if other not in self.pairs.values():
                    self.pairs.setdefault(own, other)
        ratios = self._ratios()
        #: The target's units to one of the source's.
        self.scale = float(np.median(ratios)) if ratios else 1.0
        #: The rotation of each bone from the target's rest pose to the source's.
        self._fits: dict[int, Floats] = {}
        self._order = self._below(-1, target)
        for bone in self._order:
            above = self._fits.get(target.parents[bone], np.identity(3))
            self._fits[bone] = self._fit(bone, above)
            if bone in self.pairs and self._pair_children(bone):
                self._fits[bone] = self._fit(bone, above)

    @property
    def are_alike(self) -> bool:
        """Whether nearly all their bones hang from the same ones and are as long."""
        ratios = np.array(self._ratios()) / self.scale
        return np.count_nonzero(np.abs(ratios - 1) < _ALIKE) >= 0.85 * (len(self._with_length()) or np.inf)

    def moves(self, matrices: Floats, hips: int) -> dict[int, Floats]:
        """As `Motion.moves`, from the source's matrices. Bones below the `hips` keep their own lengths."""
        source, target, found = self._source, self._target, dict[int, Floats]()
        free = {-1, *target.ancestry(hips)[1:]}
        are_alike = self.are_alike
        for bone in (bone for bone in self._order if bone in self.pairs):
            other, head = self.pairs[bone], target.rest[bone, :3, 3]
            move = found[bone] = np.tile(np.identity(4), (len(matrices), 1, 1))
            rotation = matrices[:, other, :3, :3] @ np.linalg.inv(source.rest[other, :3, :3])
            move[:, :3, :3] = self._into @ rotation @ self._into.T @ self._fits[bone]
            carrier = next((each for each in target.ancestry(bone)[1:] if each in found), -1)
            if are_alike or carrier in free:
                position = matrices[:, other, :3, 3] @ self._into.T * self.scale
            else:
                position = found[carrier][:, :3] @ (*head, 1.0)
            move[:, :3, 3] = position - move[:, :3, :3] @ head
        return found

    def _with_length(self) -> list[int]:
        least = 1e-4 * np.abs(self._ours).max()
        return [bone for bone in self.pairs if np.linalg.norm(self._ours[bone]) > least]

    def _is_linked(self, bone: int) -> bool:
        return self.pairs.get(self._target.parents[bone]) == self._source.parents[self.pairs[bone]]

    def _lengths(self, bone: int) -> tuple[float, float]:
        """How far a bone is from its parent, in the target and in the source."""
        return float(np.linalg.norm(self._ours[bone])), float(np.linalg.norm(self._theirs[self.pairs[bone]]))

    def _ratios(self) -> list[float]:
        linked = filter(self._is_linked, self._with_length())
        return [own / other for own, other in map(self._lengths, linked) if other]

    def _fit(self, bone: int, above: Floats) -> Floats:
        """The rotation that best takes its children to where the source has them."""
        children = [b for b in self._target.children[bone] if b in self.pairs and self._is_linked(b)]
        # A root does not turn with where the hips are.
        if self._target.parents[bone] < 0 and len(children) == 1 and not self._is_as_long(children[0]):
            children = []
        together = self._theirs[[self.pairs[each] for each in children]].T @ self._ours[children]
        left, _, right = np.linalg.svd(together / (np.abs(together).max() or 1.0) + _HABIT * above)
        return left * (1, 1, np.linalg.det(left @ right)) @ right

    def _is_as_long(self, bone: int) -> bool:
        own, other = self._lengths(bone)
        return abs(own - other * self.scale) <= _ALIKE * own

    def _pair_children(self, bone: int) -> bool:
        """Of those that have no partner yet, the ones with branches as large, the nearest first."""
        taken, count = set(self.pairs.values()), len(self.pairs)
        fit = self._fits[bone]
        options = [
            (np.linalg.norm(fit @ self._ours[own] - self._theirs[other] * self.scale), own, other)
            for own in self._target.children[bone]
            for other in self._source.children[self.pairs[bone]]
            if own not in self.pairs and other not in taken
            if len(self._below(own, self._target)) == len(self._below(other, self._source))
        ]
        for _, own, other in sorted(options):
            if own not in self.pairs and other not in taken:
                self.pairs[own] = other
                taken.add(other)
        return len(self.pairs) > count

    @staticmethod
    def _below(bone: int, skeleton: Skeleton) -> list[int]:
        found = list(skeleton.children[bone])
        for each in found:
            found += skeleton.children[each]
        return found


def _offsets(skeleton: Skeleton) -> Floats:
    heads = skeleton.rest[:, :3, 3]
    return heads - heads[[own if parent < 0 else parent for own, parent in enumerate(skeleton.parents)]]
