"""Forward kinematics on a part of a skeleton, for blocks of frames."""

from collections.abc import Sequence

import numpy as np

from ..animation.blending import resolve
from ..maths import rotations
from ..maths.arrays import Floats, Indices
from ..rig.pose import LOCATION, ROTATION, SCALE, Layout, Pose
from ..rig.skeleton import Skeleton

_IDENTITY = np.identity(4)


def _rotation_terms() -> Floats:
    """(16, 9): what the product of each pair of a quaternion's components adds to its matrix."""
    alone = rotations.to_matrix(_IDENTITY) - np.identity(3)
    paired = rotations.to_matrix(_IDENTITY[:, None] + _IDENTITY) - np.identity(3)
    return ((paired - alone[:, None] - alone) / 2).reshape(16, 9)


_TERMS, _UNTURNED = _rotation_terms(), np.identity(3).ravel()


class Hierarchy:
    """Some bones, parents first, as if they inherited all from their parents and had no constraints."""

    def __init__(self, skeleton: Skeleton, layout: Layout, bones: Sequence[int]) -> None:
        count, rows = len(bones), {bone: row for row, bone in enumerate(bones)}
        self.bones = np.array(bones, dtype=np.intp)
        #: Their columns in a pose. A slice is quicker, where they are in a run.
        self.columns = as_slice(self.bones)
        about, parents = [skeleton.bones[bone] for bone in bones], [skeleton.parents[bone] for bone in bones]
        #: Each one's parent. Row `count` stands for what a root hangs from.
        self.above = np.array([rows.get(parent, count) for parent in parents], dtype=np.intp)
        #: Each one at rest, as its parent sees it.
        self.offsets = skeleton.offsets[self.bones]
        self.is_connected = np.array([bone.connected for bone in about])
        self._free = 1.0 - self.is_connected[:, None]
        unkeyed = tuple(layout.unkeyed[bone] for bone in bones) if layout.unkeyed else ()
        self._layout = Layout(tuple(bone.name for bone in about), unkeyed=unkeyed)
        # Each leap reaches twice as far up.
        self._leaps, ancestors = list[Indices](), np.append(self.above, count)
        while ancestors.min() < count:
            self._leaps.append(ancestors)
            ancestors = ancestors[ancestors]

    def channels(self, poses: Pose) -> Pose:
        """The poses of these bones alone."""
        return Pose(np.ascontiguousarray(poses.data[..., self.columns]), self._layout, poses.is_full)

    def matrices(self, channels: Pose) -> Floats:
        """(frame, bone and one more, 4, 4): each as what its root hangs from sees it."""
        data = resolve(channels).data.swapaxes(1, 2)
        frames, count, _ = data.shape
        q, own = data[..., ROTATION], np.empty((frames, count + 1, 4, 4))
        pairs = np.multiply(q[..., None], q[..., None, :], order="C").reshape(frames, count, 16)
        axes = (pairs @ _TERMS + _UNTURNED).reshape(frames, count, 3, 3)
        own[...] = _IDENTITY
        own[:, :count, :3, :3] = axes * data[..., None, SCALE]
        own[:, :count, :3, 3] = data[..., LOCATION] * self._free
        own[:, :count] = self.offsets @ own[:, :count]
        for ancestors in self._leaps:
            own = own.take(ancestors, axis=1) @ own
        return own


def as_slice(rows: Indices) -> Indices | slice:
    """A slice is quicker to read, where the rows are in a run."""
    listed = rows.tolist()
    is_run = listed and listed == list(range(listed[0], listed[-1] + 1))
    return slice(listed[0], listed[-1] + 1) if is_run else rows
