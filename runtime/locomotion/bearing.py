"""The point of a foot's skin that bears on the ground, which goes from the heel to the tip as it rolls."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..maths.arrays import Floats
from ..maths.rows import where
from ..maths.transforms import Transform, Vec

#: The ankle's and the toe's bone, in armature space.
Bones = tuple[Transform, Transform]


class Bearing(NamedTuple):
    #: For each of the two bones that has skin, its index and the (3, vertex) in its space.
    hulls: Sequence[tuple[int, Floats]]
    #: In the ankle's space: the point that a foot is twisted about.
    pivot: Vec
    up: Vec

    def arms(self, before: Bones, after: Bones) -> tuple[Vec, Vec]:
        """From the pivot to the vertex that is lowest halfway between two poses, in each of them."""
        (a, b, c), found = self.up, None
        for part, hull in self.hulls:
            both = [then + now for then, now in zip(before[part], after[part], strict=True)]
            *slopes, level = (a * both[i] + b * both[i + 4] + c * both[i + 8] for i in range(4))
            heights = sum(map(np.multiply.outer, hull, slopes))
            lowest: Any = np.concatenate(
                (hull[:, np.argmin(heights, axis=0)], [np.min(heights, axis=0) + level])
            )
            *vertex, height = lowest if lowest.ndim > 1 else lowest.tolist()
            own = height, Vec(*vertex), before[part], after[part]
            found = where(found[0] <= height, found, own) if found else own
        assert found
        _, point, then, now = found
        return then.point(point) - before[0].point(self.pivot), now.point(point) - after[0].point(self.pivot)
