"""The simulated bones: reading them from a pose, and writing the particles back."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from ..animation.blending import mix, resolve
from ..errors import AnimGraphError
from ..maths import rotations
from ..maths.arrays import TINY, Floats, length, row_dots, unit
from ..maths.transforms import AXES, Transform
from ..rig.pose import LOCATION, WEIGHT, Pose, quaternions
from ..rig.posture import Posture
from ..rig.skeleton import Skeleton
from . import rows

_END_BONE = re.compile(r"([._ -](end|tip|nub)|End|Nub)([._ -]|$)", re.ASCII)


class ChainPose(NamedTuple):
    """The chains as a pose has them, in armature space."""

    pose: Pose
    #: (bone, 4, 4): each bone, the space that it rotates in, and the one that its location is along.
    matrices: Floats
    frames: Floats
    alongs: Floats


class Chains:
    """Bones count in the order of `bones`, where parents come first."""

    def __init__(self, skeleton: Skeleton, trees: Sequence[tuple[int, Collection[str]]]) -> None:
        """Each tree is a root and the names of the bones to leave out."""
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
        self.bones = np.array(list(self.index), dtype=np.intp)
        self.about = about = [skeleton.bones[bone] for bone in self.index]
        count, parents = len(about), np.array(self.parents)
        self.roots = np.flatnonzero(parents < 0)
        hung_from = [skeleton.parents[self.bones[root]] for root in self.roots]
        #: The bones that the roots hang from, each once, with -1 for none.
        self.anchors = sorted(set(hung_from))
        self._anchor_of = np.searchsorted(self.anchors, hung_from)[np.cumsum(parents < 0) - 1]
        self._hanging: tuple[bytes, Floats] | None = None
        if inside := [
            a for a in self.anchors if a >= 0 and not self.index.keys().isdisjoint(skeleton.ancestry(a))
        ]:
            name = skeleton.bones[inside[0]].name
            raise AnimGraphError(f"A root hangs from '{name}', which this node moves")
        rests = np.concatenate((skeleton.rest, np.identity(4)[None]))
        self.offsets = np.linalg.inv(rests[np.array(skeleton.parents)[self.bones]]) @ rests[self.bones]
        self.is_connected = np.array([bone.connected for bone in about])
        self._free = ~self.is_connected[:, None]
        self._is_plain = all(bone.inherit_rotation and bone.local_location for bone in about)
        self._inherits_all_scale = all(bone.inherit_scale == "FULL" for bone in about)
        # Row `count` stands for what is above a root.
        self._above = np.where(parents < 0, count, parents)
        self._parent_or_self = np.where(parents < 0, np.arange(count), parents)
        self._has_free_heads = not self.is_connected[parents >= 0].all()
        self._rotated_by = np.where([bone.inherit_rotation for bone in about], self._above, count)
        self._leaps = [np.append(self._above, count)]
        while (further := self._leaps[-1][self._leaps[-1]]).min() < count:
            self._leaps.append(further)

    def tips(self, mode: str, distance: float, axis: str) -> dict[int, Floats]:
        """For each bone that has a tip, the way to it along the bone's own axes."""
        tips = {}
        for leaf in sorted(set(range(len(self.parents))) - set(self.parents)) if mode != "none" else ():
            bone, parent = self.about[leaf], self.parents[leaf]
            if mode == "forward_axis":
                way = np.array(AXES[f"negative_{axis[0]}" if "negative" in axis else axis[0]]) * distance
            elif parent >= 0 and _END_BONE.search(bone.name):
                continue
            else:
                way, step = np.array([0.0, bone.length, 0.0]), self.offsets[leaf, :3, 3]
                # Tails tell the way only on a rig whose tails meet the next heads.
                tail = [0, self.about[parent].length, 0] if parent >= 0 else None
                if tail and not np.allclose(step, tail, atol=1e-3 * length(step)[0]):
                    way = np.linalg.solve(self.offsets[leaf, :3, :3], step)
                way = unit(way) * distance if distance else way
            if length(way)[0] > 0:
                tips[leaf] = way
        return tips

    def read(self, pose: Pose, posture: Posture, anchors: Sequence[Transform]) -> ChainPose:
        pose = resolve(pose)
        if not self._is_plain:
            return self._read_each(pose, posture, anchors)
        # Chains are seldom keyed, so they mostly hang from their anchors as they did before.
        channels, known = pose.data.take(self.bones, axis=1), self._hanging
        key = channels.tobytes()
        if known is None or known[0] != key:
            self._hanging = known = key, self._from_anchors(channels.T)
        if len(anchors) == 1:
            # One wide product is far quicker than many small ones.
            product = np.array(anchors[0].rows).dot(known[1].reshape(4, -1)).reshape(known[1].shape)
            matrices, frames = product.transpose(1, 2, 0, 3)
        else:
            each = np.array([anchor.rows for anchor in anchors]).take(self._anchor_of, axis=0)
            matrices, frames = each @ known[1].transpose(1, 2, 0, 3)
        if not self._inherits_all_scale and np.abs(np.square(frames[:, :3, :3]).sum(axis=1) - 1).max() > 1e-5:
            return self._read_each(pose, posture, anchors)
        return ChainPose(pose, matrices, frames, frames)

    def _from_anchors(self, channels: Floats) -> Floats:
        """(row, 2, bone, column): each bone, and the space that it rotates in, relative to its anchor."""
        count = len(channels)
        own = np.zeros((count + 1, 4, 4))
        own[:count, :3, :3] = rotations.to_matrix(channels[:, 3:7]) * channels[:, None, 7:10]
        own[:count, :3, 3], own[:, 3, 3], own[count] = channels[:, :3] * self._free, 1.0, np.identity(4)
        own[:count] = self.offsets @ own[:count]
        for ancestors in self._leaps:
            own = own.take(ancestors, axis=0) @ own
        both = np.stack((own[:count], own.take(self._above, axis=0) @ self.offsets))
        return both.transpose(2, 0, 1, 3).copy()

    def _read_each(self, pose: Pose, posture: Posture, anchors: Sequence[Transform]) -> ChainPose:
        for bone, anchor in zip(self.anchors, anchors, strict=True):
            if bone in posture.constraint_graph.unsure:
                posture.assume(bone, anchor)
        found = [(posture[bone], *posture.parent_space(bone)[:2]) for bone in self.index]
        matrices, frames, alongs = np.array([[each.rows for each in row] for row in found]).swapaxes(0, 1)
        return ChainPose(pose, matrices, frames, alongs)

    def write(
        self, chain_pose: ChainPose, under: Pose, heads: Floats, starts: Floats, ends: Floats, alpha: float
    ) -> Pose:
        """Put each bone's head in place, and rotate it by the shortest arc from `starts` to `ends`."""
        arcs = rows.arcs(starts, ends)
        back = rotations.inverse(arcs)
        axes = chain_pose.frames[:, :3, :3]
        squares = np.einsum("nij,nij->nj", axes, axes) + TINY
        rotation = rows.products(back.take(self._rotated_by, axis=0), arcs[:-1])
        handedness = np.copysign(1.0, row_dots(rows.cross(axes[:, 0], axes[:, 1]), axes[:, 2]))
        rotation[:, 1:] = np.einsum("nij,ni->nj", axes, rotation[:, 1:]) * (handedness / np.sqrt(squares))
        before = chain_pose.pose.data.take(self.bones, axis=1)
        after = before.copy()
        quaternions(after)[...] = rows.units(rows.products(rotation, quaternions(before)))
        if self._has_free_heads:
            parents, positions = self._parent_or_self, chain_pose.matrices[:, :3, 3]
            ways = rows.rotated(back.take(parents, axis=0), heads - heads[parents])
            shift = ways - (positions - positions[parents])
            if chain_pose.alongs is not chain_pose.frames:
                axes = chain_pose.alongs[:, :3, :3]
                squares = np.einsum("nij,nij->nj", axes, axes) + TINY
            after[LOCATION] += (np.einsum("nij,ni->nj", axes, shift) / squares * self._free).T
        after = after if alpha == 1 else mix(before, after, np.full(len(heads), alpha))
        after[WEIGHT] = 1.0
        data = under.data.copy()
        data[:, self.bones] = after
        return Pose(data, under.layout, under.is_full)
