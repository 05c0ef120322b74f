"""The kernel that swaps a pose's left and right."""

from collections.abc import Sequence

import numpy as np

from ..maths.arrays import Floats
from ..rig.ground_space import GroundSpace
from ..rig.pose import LOCATION, ROTATION, SCALE, Pose
from ..rig.skeleton import Skeleton
from .blending import normalize_rotations


class Mirroring:
    """Each bone takes its partner's change from rest, reflected. That holds whatever the bones' rolls."""

    def __init__(self, skeleton: Skeleton | None, partners: Sequence[int], axis: int) -> None:
        """`partners` has one for each column. Without a skeleton, the columns are only swapped."""
        self._partners = list(partners)
        self._count = len(skeleton.bones) if skeleton else 0
        if skeleton and self._count:
            flip = np.diag([-1.0 if each == axis else 1.0 for each in range(3)])
            bones = self._partners[: self._count]
            own = skeleton.rest[:, :3, :3]
            parents = np.concatenate((own, np.identity(3)[None]))[skeleton.parents]
            is_local = np.array([bone.local_location for bone in skeleton.bones])
            along = np.where(is_local[:, None, None], own, parents)
            location_maps, rotation_maps = (np.linalg.inv(axes) @ flip @ axes[bones] for axes in (along, own))
            # (row, row, bone). An axis of rotation also changes sign in a mirror.
            self._maps = [
                np.moveaxis(each, 0, -1) for each in (location_maps, -rotation_maps, rotation_maps**2)
            ]

    def __call__(self, _arguments: Floats, pose: Pose) -> Pose:
        data = pose.data[..., self._partners]
        if self._count:
            bones = data[..., : self._count]
            vectors = LOCATION, slice(ROTATION.start + 1, ROTATION.stop), SCALE
            for rows, table in zip(vectors, self._maps, strict=True):
                bones[..., rows, :] = (table * bones[..., None, rows, :]).sum(axis=-2)
            normalize_rotations(bones)
        return Pose(data, pose.layout)


def root_motion_signs(ground: GroundSpace, axis: int) -> tuple[float, ...]:
    """What a mirror across an axis of the armature multiplies the parts of a `RootDelta` by."""
    signs, across = [1.0] * 4, int(abs(ground.axes[:, axis]).argmax())
    signs[across], signs[3] = -1.0, 1.0 if across == 2 else -1.0
    return tuple(signs)
