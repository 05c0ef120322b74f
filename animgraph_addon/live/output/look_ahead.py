"""While the timeline plays, a rig's next few poses are evaluated in one batch, and wait here to be shown."""

from collections.abc import Sequence

from ....runtime import Plan, Pose, Problem
from .pose_writer import Channels

#: The frames that a rig must have played in a row before it looks ahead.
_WARM_UP = 4
#: The seconds that the batch of a rig that simulates may take, lest playback stutter.
_BUDGET = 0.005
#: With the problems of its step. The pose is None if it is too large to store.
ReadyFrame = tuple[Plan, list[Problem], Pose | None, Channels | None]


class LookAhead:
    def __init__(self) -> None:
        self.ready: dict[float, ReadyFrame] = {}
        #: How many frames it has played in a row, with no jump or edit between.
        self._streak = 0
        #: The seconds that each pose took in its last batch, if the rig simulates.
        self.cost = 0.0

    def clear(self) -> None:
        self.ready, self._streak = {}, 0

    def keep(self, first: int, frames: Sequence[ReadyFrame]) -> None:
        for frame, ready in enumerate(frames, first):
            # Kept, the steps of a crowd would keep Python's garbage collector busy.
            ready[0].steps.clear()
            self.ready[frame] = ready

    def take(self, frame: float) -> ReadyFrame | None:
        ready = self.ready.pop(frame, None)
        self._streak += ready is not None
        return ready

    def count(self, is_playing: bool, frame: int, interval: int) -> int:
        """For a frame that was not ready: how many more to evaluate, so that batches keep the interval.

        It is never more than the rig has played, which bounds the work that a stop or an edit wastes.
        """
        self.ready, self._streak = {}, self._streak + 1 if is_playing else 0
        count = min(self._streak, -(frame + 1) % interval) if self._streak >= _WARM_UP else 0
        return count if (count + 1) * self.cost <= _BUDGET else max(int(_BUDGET / self.cost) - 1, 0)
