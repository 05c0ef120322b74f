"""Keeping a knee from snapping as its foot goes up or down an edge.

In a leg that is nearly straight, a small move of the foot is a great turn of the knee.
"""

from typing import NamedTuple

from ...maths.rows import clamp, cos_sin, maximum, minimum, where
from ..leg_posing import other_side
from .strides import Stride

#: In radians a stride: how fast a knee may turn. In a walk it turns at up to about 6.
_FASTEST = 7.0
#: It may always turn so many times as fast as in the pose.
_OF_POSE = 1.2


class Knee(NamedTuple):
    """From the hip to the leg's end, in lengths of the leg. Both are 0 away from edges."""

    extension: float = 0.0
    in_pose: float = 0.0

    def limits(self, in_pose: float, stride: Stride, dt: float) -> tuple[float, float]:
        """The least and the most extension a step later, when the pose has another."""
        cos, sin = cos_sin(minimum(_FASTEST / 2 * dt / (stride.swing + stride.contact), 1.0))
        now = clamp(self.extension)
        bent, own = other_side(1.0, now), now + _OF_POSE * (in_pose - self.in_pose)
        least = minimum(now * cos - bent * sin, own)
        most = maximum(where(now < cos, now * cos + bent * sin, 9.0), own)
        return where((now > 0) & (dt > 0), (maximum(least, 0.0), most), (0.0, 9.0))
