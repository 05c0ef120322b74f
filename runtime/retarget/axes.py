"""Rotation matrices from directions, in ground space: X is the character's left, -Y is ahead and Z is up."""

import numpy as np

from ..maths import rotations
from ..maths.arrays import Floats, dot, length, unit
from ..rig.ground_space import GroundSpace
from ..rig.recognition.bone_tree import nearest_axis
from ..rig.skeleton import Skeleton

X, Y, Z = np.identity(3)


def frame(along: Floats, hinge: Floats) -> Floats:
    """(..., 3, 3) with these as its first two columns, as far as the hinge is square to the first."""
    along = unit(along)
    hinge = unit(hinge - along * dot(hinge, along))
    return np.stack((along, hinge, np.cross(along, hinge)), axis=-1)


def axes_of(matrices: Floats) -> Floats:
    """(..., 3, 3): the rotations of bones, without their scale and shear."""
    return frame(matrices[..., :3, 1], matrices[..., :3, 0])[..., [1, 0, 2]] * (1, 1, -1)


def swing(start: Floats, end: Floats) -> Floats:
    """(..., 3, 3): the shortest rotation from one direction to another."""
    start, end = np.broadcast_arrays(unit(start), unit(end))
    halfway = np.concatenate((1 + dot(start, end), np.cross(start, end)), axis=-1)
    over = np.concatenate((0 * start[..., :1], np.cross(start, (0.1, 0.9, 0.2))), axis=-1)
    return rotations.to_matrix(unit(np.where(length(halfway) > 1e-9, halfway, over)))


def about(axis: Floats, angles: Floats) -> Floats:
    """(frame, 3, 3): rotations by an angle for each frame."""
    return rotations.to_matrix(rotations.from_vector(unit(axis) * angles[:, None]))


def turned(rotation: Floats, vectors: Floats) -> Floats:
    """(..., 3): each vector by its own rotation."""
    return (rotation @ vectors[..., None])[..., 0]


def ground_axes(skeleton: Skeleton) -> Floats:
    """The axes of ground space in armature space, as rows. Each is along one of the armature's."""
    ground = GroundSpace(skeleton)
    left = nearest_axis(np.cross(up := ground.axes[2], ground.forward))
    return np.array((left, np.cross(up, left), up))
