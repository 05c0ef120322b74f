"""Telling a cut from fast motion. A cut stands alone, and motion goes on over several frames."""

from collections.abc import Callable
from functools import partial, reduce
from operator import and_
from typing import NamedTuple

from ..maths.root_delta import RootDelta
from ..maths.rows import everywhere, sign, where
from ..maths.transforms import ZERO, Transform, Vec
from ..rig.scene_query import SceneQuery
from .context import Context

#: A frame that takes this fraction of another's move, the same way, carries that move on.
_FRACTION = 0.4


class RigMotion(NamedTuple):
    """What the rig does in one frame, in the world."""

    translation: Vec = ZERO
    #: The axis, as long as the angle.
    rotation: Vec = ZERO

    @staticmethod
    def between(earlier: Transform, later: Transform, portion: float = 1.0) -> "RigMotion":
        """`portion` is the fraction of a frame that lies between them."""
        translation = (later.location - earlier.location) * (1 / portion)
        is_parallel = reduce(and_, ((a - b).is_zero for a, b in zip(earlier.axes, later.axes, strict=True)))
        if everywhere(is_parallel):
            return RigMotion(translation)
        rotation = later.parts().rotation @ earlier.parts().rotation.inverted()
        turn = Vec(*rotation[1:]).unit() * (rotation.angle / portion * sign(rotation.w))
        return RigMotion(translation, where(is_parallel, ZERO, turn))


#: Given a frame's move, the last frame's, and whether it moves and whether it turns by enough for a cut.
CutTest = Callable[[RigMotion, RigMotion, bool, bool], bool]


class TeleportDetector:
    def __init__(self, context: Context) -> None:
        self._context, self._ahead = context, context.foresight(SceneQuery("rig"))

    def capture(self) -> CutTest:
        """The test for the present frame, which may be called on a later one."""
        return partial(self._is_cut, self._context.frame, self._context.accumulator.state.total)

    def _is_cut(
        self,
        frame: int,
        root_motion: RootDelta,
        move: RigMotion,
        last: RigMotion,
        is_far: bool,
        is_turned: bool,
    ) -> bool:
        """Whether a large move belongs to neither the last frame's nor the next's."""
        parts = [part for part, is_large in enumerate((is_far, is_turned)) if is_large]
        alone = [part for part in parts if not _carries_on(move[part], last[part])]
        if not alone:
            return False
        context = self._context
        carried = context.ground.transform(root_motion) if context.accumulator.is_used else Transform.of()
        now, then = (Transform(reading) @ carried for reading in self._ahead(frame))
        coming = RigMotion.between(now, then)
        return not all(_carries_on(move[part], coming[part]) for part in alone)


def _carries_on(move: Vec, other: Vec) -> bool:
    return other.dot(move) >= _FRACTION * move.dot(move)
