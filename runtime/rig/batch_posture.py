"""The poses of many rigs or frames as one `Posture`."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

import numpy as np

from ..maths.arrays import Floats
from ..maths.rows import leave_batch, where
from ..maths.transforms import Parts, Transform
from .constraint_graph import ConstraintGraph
from .constraints import Constraint
from .pose import Pose
from .posture import BoneKey, Posture


class BatchPosture(Posture):
    """Its numbers are arrays with a row for each pose. Meeting a constraint ends the `rows.batch`."""

    def __init__(self, constraint_graph: ConstraintGraph, poses: Pose, world: Transform) -> None:
        super().__init__(constraint_graph, poses, world)
        #: The rows that changes reach now, and those in which each bone has been changed.
        self._reached: Any = True
        self._changed: dict[int, Any] = {}

    @contextmanager
    def only(self, condition: bool) -> Iterator[None]:
        outer, self._reached = self._reached, self._reached & condition
        yield
        self._reached = outer

    def set_local(self, key: BoneKey, parts: Parts) -> None:
        bone = self.index(key)
        self._changed[bone] = self._changed.get(bone, False) | self._reached
        super().set_local(bone, where(self._reached, parts, self.local(bone)))

    def active(self, bone: int) -> list[tuple[Constraint, float]]:
        if self.constraint_graph.constraints[bone]:
            leave_batch()
        return []

    def _offset(self, bone: int) -> Transform:
        return _repeated(super()._offset(bone), len(self._pose.data))

    def _column(self, bone: int) -> list[float]:
        return list(self._pose.data[:, :, bone].T.copy())

    def _write(self, data: Floats, bone: int, column: tuple[float, ...]) -> None:
        channels = np.empty((len(column), len(data)))
        for index, channel in enumerate(column):
            channels[index] = channel
        np.copyto(data[:, :, bone].T, channels + 0.0, where=self._changed[bone])


@lru_cache(maxsize=256)
def _repeated(transform: Transform, count: int) -> Transform:
    """Numpy multiplies two arrays in half the time that it takes for an array and a float."""
    return Transform(np.array(transform)[:, None].repeat(count, axis=1))
