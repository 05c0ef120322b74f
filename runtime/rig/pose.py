"""Poses: one array that holds every bone and curve of a rig."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..maths.arrays import Floats
from ..names import is_same

# The rows of a pose array. A curve keeps its value in the first row, so that every kernel that
# blends, masks or adds bone locations does the same for curves.
LOCATION, ROTATION, SCALE, WEIGHT = slice(0, 3), slice(3, 7), slice(7, 10), 10
ROWS = 11
_AT_REST = (0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0, 1.0, 1.0)


@dataclass(frozen=True)
class Layout:
    """What the columns of a pose array stand for: the bones, then the curves.

    Rigs with equal layouts share their clips and can be evaluated in one batch.
    """

    bones: tuple[str, ...]
    #: Per bone. Decides which rotation channels of a clip count. Quaternion if left empty.
    rotation_modes: tuple[str, ...] = ()
    #: Named values that travel with the pose, such as shape keys and custom properties.
    curves: tuple[str, ...] = ()
    #: The curves that hold integers or Booleans, which switch instead of blending.
    discrete: frozenset[str] = frozenset()
    #: Per bone, the location, quaternion and scale that unkeyed channels take. Rest if left empty.
    unkeyed: tuple[tuple[float, ...], ...] = ()
    #: Per curve, the name that masks know it by, such as its bone's. Its own if left empty.
    curve_owners: tuple[str, ...] = ()
    #: Per curve, the name that nodes know it by, such as its shape key's. Its own if left empty.
    curve_labels: tuple[str, ...] = ()

    @property
    def labels(self) -> tuple[str, ...]:
        return self.curve_labels or self.curves

    def columns_named(self, label: str) -> list[int]:
        return [len(self.bones) + i for i, name in enumerate(self.labels) if is_same(name, label)]

    @cached_property
    def discrete_columns(self) -> list[int]:
        return [len(self.bones) + i for i, name in enumerate(self.curves) if name in self.discrete]

    @cached_property
    def empty(self) -> "Pose":
        """The pose with no weight on any bone or curve."""
        return self._uncovered(self.unkeyed)

    @cached_property
    def neutral(self) -> "Pose":
        """The same for an additive pose, to which unkeyed channels add nothing."""
        return self._uncovered(())

    def _uncovered(self, unkeyed: tuple[tuple[float, ...], ...]) -> "Pose":
        data = np.zeros((ROWS, len(self.bones) + len(self.curves)))
        data[:WEIGHT] = np.array(_AT_REST)[:, None]
        if unkeyed:
            data[:WEIGHT, : len(self.bones)] = np.array(unkeyed).T
        data.flags.writeable = False
        return Pose(data, self)


def quaternions(data: Floats) -> Floats:
    """A view of a pose array's rotations as (..., column, 4)."""
    return data[..., ROTATION, :].swapaxes(-1, -2)


class Pose:
    """Transforms relative to rest, and curve values, each with a weight from 0 to 1.

    `data` is (..., ROWS, columns), where leading axes count rigs or frames. The properties are
    views of it. A kernel never changes a pose that it is given.
    """

    __slots__ = ("data", "is_full", "layout")

    def __init__(self, data: Floats, layout: Layout, is_full: bool = False) -> None:
        self.data = data
        self.layout = layout
        #: Whether every weight is known to be 1. It only saves work, and never changes a result.
        self.is_full = is_full

    def row(self, index: int) -> "Pose":
        """One pose of a batch."""
        return Pose(self.data[index], self.layout, self.is_full)

    def _of_bones(self, rows: slice) -> Floats:
        return self.data[..., rows, : len(self.layout.bones)].swapaxes(-1, -2)

    @property
    def location(self) -> Floats:
        """(..., bone, 3)"""
        return self._of_bones(LOCATION)

    @property
    def rotation(self) -> Floats:
        """(..., bone, 4), unit quaternions."""
        return self._of_bones(ROTATION)

    @property
    def scale(self) -> Floats:
        """(..., bone, 3)"""
        return self._of_bones(SCALE)

    @property
    def bone_weights(self) -> Floats:
        """(..., bone)"""
        return self.data[..., WEIGHT, : len(self.layout.bones)]

    @property
    def curves(self) -> Floats:
        """(..., curve)"""
        return self.data[..., 0, len(self.layout.bones) :]

    @property
    def curve_weights(self) -> Floats:
        """(..., curve)"""
        return self.data[..., WEIGHT, len(self.layout.bones) :]

    def curves_over(self, own: Floats) -> Floats:
        """The curve values of a rig that would otherwise have the values `own`."""
        weight = self.curve_weights
        if self.layout.discrete:
            is_discrete = [name in self.layout.discrete for name in self.layout.curves]
            weight = np.where(is_discrete, weight >= 0.5, weight)
        return own * (1 - weight) + self.curves * weight
