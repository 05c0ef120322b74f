"""How a rig stands: its up axis, and the bones that carry it."""

import math
from collections.abc import Hashable
from functools import cached_property

import numpy as np

from ..errors import AnimGraphError, suggestion
from ..maths import rotations
from ..maths.arrays import Floats, unit
from ..maths.root_delta import RootDelta
from ..maths.transforms import Quat, Transform, Vec
from .constraint_graph import ConstraintGraph
from .constraints import DrivenValue
from .pose import LOCATION, Pose, quaternions
from .recognition.body import body_of
from .recognition.bone_tree import DIRECTIONS
from .skeleton import Skeleton

UP_AXES = ("X", "Y", "Z", "-X", "-Y", "-Z")
#: For the level part of a point, and for that turned by a quarter to the left.
_LEVEL, _SWAPPED, _ACROSS = np.array((1.0, 1.0, 0.0)), np.array((1, 0, 2)), np.array((-1.0, 1.0, 0.0))


class GroundSpace:
    """Ground space is armature space, turned so that Z is up."""

    def __init__(self, skeleton: Skeleton, root_bone: str = "", up_axis: str = "") -> None:
        if not skeleton.bones:
            raise AnimGraphError("Root motion needs a rig with bones")
        root_bone = skeleton.present_name(root_bone)
        if root_bone and root_bone not in skeleton.index:
            hint = suggestion(root_bone, skeleton.index)
            raise AnimGraphError(f"The rig has no root bone '{root_bone}'{hint}")
        self.skeleton, self.body = skeleton, body_of(skeleton)
        self.hips, self.root = self.body.hips, skeleton.index.get(root_bone, self.body.root)
        self.size = float(np.ptp(self.body.stance[:, :3, 3], axis=0).max()) or 1.0
        up = UP_AXES.index(up_axis) if up_axis else int((DIRECTIONS @ self.body.up).argmax())
        #: The ground's axes in armature space, as rows.
        self.axes = np.roll(np.identity(3), 2 - up % 3, axis=0) * ([[1], [-1], [-1]] if up > 2 else 1)

    @cached_property
    def forward(self) -> Vec:
        """The way that the rig faces at rest, in armature space. Without sides to tell by, -Y."""
        ahead = Vec(*self.body.left.tolist()).cross(self.axes[2].tolist()).unit()
        return ahead if any(ahead) else Vec(*(-self.axes[1]).tolist())

    @cached_property
    def stance(self) -> RootDelta:
        """Where the rig stands at rest, and the way that it faces."""
        x, y, _ = (self.axes @ self.body.stance[self.hips, :3, 3]).tolist()
        ahead = self.root_delta_of(0.0, 1.0)
        return RootDelta(x, y, 0.0, math.atan2(ahead.y, ahead.x))

    @cached_property
    def signature(self) -> Hashable:
        """Equal for rigs on which a clip moves alike."""
        return self.skeleton.key, self.root, self.axes.tobytes(), tuple(self.driven_values.items())

    @cached_property
    def driven_values(self) -> dict[str, float]:
        """A control rig's switches. A parent switch that is not known is taken to follow the root."""
        root = self.skeleton.bones[self.root].name
        targets = (each for bone in self.skeleton.bones for c in bone.constraints for each in c.targets)
        weights = (weight for name, weight in targets if name == root and isinstance(weight, DrivenValue))
        following = {weight.curve: float(np.argmax(weight.table)) for weight in weights}
        return following | self.skeleton.driven_values

    @cached_property
    def from_armature(self) -> Transform:
        return Transform.from_axes(*(Vec(*column) for column in self.axes.T.tolist()))

    def root_delta_of(self, right: float, ahead: float) -> RootDelta:
        """A move as the rig at rest sees it."""
        x, y, _ = (self.axes @ self.forward).tolist()
        return RootDelta(ahead * x + right * y, ahead * y - right * x)

    def independent(self, bones: list[int]) -> list[int]:
        """Without those that follow another of them by a constraint, as a control rig follows its root."""
        if not any(bone.constraints for bone in self.skeleton.bones):
            return bones
        dependents = ConstraintGraph(self.skeleton).dependents
        return [
            own for own in bones if not any(own in dependents(b) and b not in dependents(own) for b in bones)
        ]

    def to_armature(self, root_delta: Floats) -> tuple[Floats, Floats]:
        """The move, and the rotation vector, of `RootDelta`s given as (..., 4)."""
        return (root_delta[..., :3, None] * self.axes).sum(axis=-2), root_delta[..., 3:] * self.axes[2]

    def transform(self, root_delta: RootDelta) -> Transform:
        """In armature space."""
        (x, y, z, yaw), (first, second, up) = root_delta, self._axes
        return Transform.of(first * x + second * y + up * z, Quat.about(up, yaw))

    @cached_property
    def _axes(self) -> list[Vec]:
        return [Vec(*axis) for axis in self.axes.tolist()]


class ApplyRootDelta:
    """The pose operation that moves bones over the ground by a `RootDelta`, given as its arguments.

    The bones' ancestors must stay as they are in `pose`.
    """

    def __init__(self, ground: GroundSpace, bones: list[int], pose: Pose) -> None:
        self._bones = bones
        # Each bone at rest, and moved by one along each of its location channels.
        samples = np.repeat(pose.data[None], 4, axis=0)
        samples[:, :10, bones] = np.array([0.0, 0, 0, 1, 0, 0, 0, 1, 1, 1])[:, None]
        samples[1:, LOCATION, bones] = np.identity(3)[:, :, None]
        matrices = ground.axes @ ground.skeleton.matrices(Pose(samples, pose.layout), bones)[..., :3, :]
        self._origins = matrices[0, :, :, 3]
        self._to_ground = np.moveaxis(matrices[1:, :, :, 3] - self._origins, 0, -1)
        self._from_ground = np.linalg.pinv(self._to_ground)
        frames = matrices[0, :, :, :3]
        up = unit(np.linalg.pinv(frames)[:, :, 2]) * np.sign(np.linalg.det(frames))[:, None]
        #: (bone, 4, 4): what turns a quaternion half way round the up axis.
        self._half_turn = rotations.multiply(np.pad(up, ((0, 0), (1, 0)))[:, None], np.identity(4)).swapaxes(
            1, 2
        )

    def __call__(self, arguments: Floats, pose: Pose) -> Pose:
        data, move, yaw = pose.data.copy(), arguments[..., None, :3], arguments[..., None, 3:]
        location, rotation = pose.location[..., self._bones, :], pose.rotation[..., self._bones, :]
        position = self._origins + _times(self._to_ground, location)
        level, across = position * _LEVEL, position[..., _SWAPPED] * _ACROSS
        shift = (np.cos(yaw) - 1) * level + np.sin(yaw) * across + move
        data[..., LOCATION, self._bones] = (location + _times(self._from_ground, shift)).swapaxes(-1, -2)
        turned = np.cos(yaw / 2) * rotation + np.sin(yaw / 2) * _times(self._half_turn, rotation)
        quaternions(data)[..., self._bones, :] = turned
        return Pose(data, pose.layout)


def _times(matrices: Floats, vectors: Floats) -> Floats:
    return (matrices * vectors[..., None, :]).sum(axis=-1)
