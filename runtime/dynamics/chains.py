"""The simulated bones: reading them from a pose, and writing the particles back."""

import math
from collections.abc import Collection, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from ..animation.blending import mix, resolve
from ..errors import AnimGraphError, DegenerateError
from ..maths.arrays import Floats
from ..maths.transforms import Transform
from ..rig.pose import LOCATION, ROTATION, WEIGHT, Layout, Pose
from ..rig.posture import Posture
from ..rig.skeleton import Skeleton
from . import columns
from .hierarchy import Hierarchy
from .tips import find_tips


class ChainPoses(NamedTuple):
    """The chains as a block of poses has them, in armature space."""

    #: (frame, row, bone), as in a pose. There is only one frame if all are alike.
    channels: Floats
    #: (frame, joint, 3): each bone's head, and then each one's tip, or its head again.
    joints: Floats
    #: (frame, 3, axis, bone): each bone's axes, those that it rotates in, and those of its location.
    axes: Floats
    frames: Floats
    alongs: Floats

    def take(self, rows: Sequence[int]) -> "ChainPoses":
        return ChainPoses(*(each.take(rows, axis=0) if len(each) > 1 else each for each in self))


class _Hanging(NamedTuple):
    """How the chains hang from their anchors, given the bytes of one frame's channels."""

    key: bytes
    channels: Floats
    #: (frame, 4, vector, bone), as `_vectors` lists them.
    vectors: Floats


class Chains:
    """Bones count in the order of `bones`, where parents come first. Poses come in blocks of frames."""

    def __init__(
        self,
        skeleton: Skeleton,
        layout: Layout,
        trees: Sequence[tuple[int, Collection[str]]],
        tip: tuple[str, float, str],
    ) -> None:
        """Each tree is a root and the names of the bones to leave out. `tip` is for `find_tips`."""
        self.skeleton, self.index = skeleton, dict[int, int]()
        self.parents: list[int] = []
        for root, excluded in trees:
            waiting = [(root, -1)]
            while waiting:
                bone, parent = waiting.pop()
                if bone in self.index:
                    raise AnimGraphError(f"Bone '{skeleton.bones[bone].name}' is in two of the node's trees")
                if parent < 0 or skeleton.bones[bone].name not in excluded:
                    self.index[bone] = len(self.parents)
                    self.parents.append(parent)
                    waiting += [(child, self.index[bone]) for child in reversed(skeleton.children[bone])]
        self._hierarchy = hierarchy = Hierarchy(skeleton, layout, list(self.index))
        self.bones, self.offsets = hierarchy.bones, hierarchy.offsets
        self.is_connected, self.columns = hierarchy.is_connected, hierarchy.columns
        self.about = about = [skeleton.bones[bone] for bone in self.index]
        count, parents = len(about), np.array(self.parents)
        self.roots = np.flatnonzero(parents < 0)
        hung_from = [skeleton.parents[self.bones[root]] for root in self.roots]
        #: The bones that the roots hang from, each once, with -1 for none.
        self.anchors = sorted(set(hung_from))
        self._anchor_of = np.searchsorted(self.anchors, hung_from)[np.cumsum(parents < 0) - 1]
        self._hanging: _Hanging | None = None
        if inside := [
            a for a in self.anchors if a >= 0 and not self.index.keys().isdisjoint(skeleton.ancestry(a))
        ]:
            name = skeleton.bones[inside[0]].name
            raise AnimGraphError(f"A root hangs from '{name}', which this node moves")
        self._free = 1.0 - self.is_connected
        self._is_plain = all(bone.inherit_rotation and bone.local_location for bone in about)
        self._inherits_all_scale = all(bone.inherit_scale == "FULL" for bone in about)
        self._parent_or_self = np.where(parents < 0, np.arange(count), parents)
        self._has_free_heads = not self.is_connected[parents >= 0].all()
        self._rotated_by = np.where([bone.inherit_rotation for bone in about], hierarchy.above, count)
        self.tips = find_tips(about, self.parents, self.offsets, *tip)
        self._tip_ways = np.zeros((count, 4, 1))
        for bone, way in self.tips.items():
            self._tip_ways[bone, :3, 0] = way
        self._tip_lengths = np.linalg.norm(self._tip_ways, axis=1).T.repeat(3, axis=0)

    def read(
        self, poses: Pose, postures: Sequence[Posture], anchors: Sequence[Sequence[Transform]]
    ) -> ChainPoses:
        """Each frame comes with its Posture and its anchors. One that is degenerate is not finite."""
        (_, channels, hanging), count = self._hanging_in(poses), len(postures)
        held = np.fromiter(chain.from_iterable(chain.from_iterable(anchors)), np.float64)
        if len(self.anchors) == 1:
            # One wide product is far quicker than many small ones.
            vectors = (held.reshape(count, 3, 4) @ hanging.reshape(len(hanging), 4, -1)).reshape(
                count, 3, 8, -1
            )
        else:
            each = held.reshape(count, -1, 3, 4).take(self._anchor_of, axis=1)
            vectors = (each @ hanging.transpose(0, 3, 1, 2).copy()).transpose(0, 2, 3, 1).copy()
        frames = vectors[:, :, :3]
        unusual = [] if self._is_plain else list(range(count))
        if self._is_plain and not self._inherits_all_scale:
            scaling = np.abs(np.square(frames).sum(axis=1) - 1).max(axis=(1, 2))
            unusual = np.flatnonzero(scaling > 1e-5).tolist()
        alongs = frames.copy() if unusual else frames
        for row in unusual:
            own, frame, along = self._read_each(postures[row], anchors[row])
            vectors[row] = self._vectors(own, frame).transpose(1, 2, 0)
            alongs[row] = along[..., :3].transpose(1, 2, 0)
        vectors[:, :, 7] = vectors[:, :, 6] + columns.units(vectors[:, :, 7].copy()) * self._tip_lengths
        joints = vectors[:, :, 6:].reshape(count, 3, -1).swapaxes(1, 2).copy()
        return ChainPoses(channels, joints, vectors[:, :, 3:6], frames, alongs)

    def rest_joints(self) -> Floats:
        """The `joints` of the rest pose."""
        rest = self.skeleton.rest[self.bones, :3]
        return np.vstack((rest[:, :, 3], rest[:, :, 3] + (rest @ self._tip_ways)[:, :, 0]))

    def write(
        self, chains: ChainPoses, heads: Floats, starts: Floats, ends: Floats, alphas: Sequence[float]
    ) -> Floats:
        """The channels that put each bone's head in place, and rotate it from `starts` to `ends`.

        All three are (frame, 3, bone and one more), where the last has no length.
        """
        arcs, before = columns.arcs(starts, ends), chains.channels
        rotation = columns.differences(arcs.take(self._rotated_by, axis=2), arcs[..., :-1])
        axes = chains.frames.copy()
        along, squares = columns.along_axes(axes, rotation[:, 1:])
        along /= np.copysign(np.sqrt(squares), columns.determinants(axes))
        rotation[:, 1:] = along
        after = before.repeat(len(alphas) // len(before), axis=0)
        after[:, ROTATION] = columns.units(columns.products(rotation, before[:, ROTATION]))
        if self._has_free_heads:
            after[:, LOCATION] += self._shifts(chains, columns.units(arcs), heads[..., :-1])
        if faded := [row for row, alpha in enumerate(alphas) if alpha != 1]:
            factors = np.take(alphas, faded)[:, None].repeat(len(self.bones), axis=1)
            after[faded] = mix(np.broadcast_to(before, after.shape)[faded], after[faded], factors)
            after[:, WEIGHT] = 1.0
        return after

    def _hanging_in(self, poses: Pose) -> _Hanging:
        """Chains are seldom keyed, so they mostly hang from their anchors as they did before."""
        hierarchy, known = self._hierarchy, self._hanging
        channels = hierarchy.channels(poses)
        key, count = channels.data.tobytes(), len(channels.data)
        if known and key == known.key * count:
            return known
        channels = resolve(channels)
        own = hierarchy.matrices(channels)
        frames = own.take(hierarchy.above, axis=1) @ hierarchy.offsets
        vectors = self._vectors(own[:, :-1], frames).transpose(0, 2, 3, 1).copy()
        self._hanging = _Hanging(key[-len(key) // count :], channels.data[-1:].copy(), vectors[-1:].copy())
        return _Hanging(key, channels.data, vectors)

    def _vectors(self, matrices: Floats, frames: Floats) -> Floats:
        """(..., bone, row, 8): the axes that each bone rotates in, its own, its head, the way to its tip."""
        return np.concatenate((frames[..., :3], matrices, matrices @ self._tip_ways), axis=-1)

    def _read_each(self, posture: Posture, anchors: Sequence[Transform]) -> Floats:
        """(3, bone, 3, 4): the bones, the spaces that they rotate in, and those of their locations."""
        for bone, anchor in zip(self.anchors, anchors, strict=True):
            if bone in posture.constraint_graph.unsure:
                posture.assume(bone, anchor)
        try:
            found = [(posture[bone], *posture.parent_space(bone)[:2]) for bone in self.index]
        except DegenerateError:
            return np.full((3, len(self.bones), 3, 4), math.nan)
        return np.array(found).reshape(-1, 3, 3, 4).swapaxes(0, 1)

    def _shifts(self, chains: ChainPoses, arcs: Floats, heads: Floats) -> Floats:
        """What takes each head that is not connected to its particle, as location channels."""
        parents, positions = self._parent_or_self, chains.joints[:, : len(self.bones)].swapaxes(1, 2)
        heads = heads.copy()
        heads[..., self.roots] = positions[..., self.roots]
        ways = columns.rotated_back(arcs.take(parents, axis=2), heads - heads.take(parents, axis=2))
        ways -= positions - positions.take(parents, axis=2)
        along, squares = columns.along_axes(chains.alongs, ways)
        return along / squares * self._free
