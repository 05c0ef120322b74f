"""The provisional pose, which the viewport shows while a rig's own evaluator is far from the frame."""

import math

from ....runtime.playback.seeker import SHORT_SEEK
from .evaluator import RigEvaluator

#: At first it is warmed up from the last checkpoint that lies at least this many frames before it.
_AT_ONCE = 16
#: Then it is warmed up for these seconds, if the exact pose is this many times as far away.
_WARM_UP, _FAR = 2.0, 8


class Provisional:
    def __init__(self, exact: RigEvaluator, frame: float) -> None:
        self._exact = exact
        self.evaluator = self._started_before(frame, _AT_ONCE)
        #: Takes its place once it has come to the frame.
        self._warmer: RigEvaluator | None = None

    def is_near(self, frame: float) -> bool:
        player = self.evaluator.player
        return frame > player.earliest and player.steps_to(frame) <= SHORT_SEEK

    def discard(self, frame: float) -> bool:
        """Forget the steps from a frame on. Tells whether any are left."""
        self._warmer = None
        if is_later := frame > self.evaluator.player.earliest:
            self.evaluator.player.discard(frame)
        return is_later

    def warm_up(self, frame: float) -> bool:
        """A part of the way to a better `evaluator`, if that is worth it. Tells whether it was."""
        frames, warmer = math.ceil(_WARM_UP * self._exact.binding.frame_rate), self._warmer
        is_warm = frame - self.evaluator.player.earliest >= frames / 2
        if is_warm or self._exact.player.steps_to(frame) < _FAR * frames:
            return False
        if not (warmer and frames / 2 <= frame - warmer.player.earliest <= frames + SHORT_SEEK):
            self._warmer = self._started_before(frame, frames)
        elif next(warmer.player.catch_up(frame), None) is None:
            self.evaluator, self._warmer = warmer, None
        return True

    def _started_before(self, frame: float, frames: int) -> RigEvaluator:
        exact, first = self._exact, math.ceil(frame) - frames
        try:
            guess = RigEvaluator(exact.obj, exact.binding, exact.inputs, lambda *_: ())
            guess.player.start_near(exact.player, first)
            guess.player.plan(first + _AT_ONCE)
        except Exception:
            # States from before an edit need not fit the nodes as they are now.
            guess = RigEvaluator(exact.obj, exact.binding, exact.inputs, lambda *_: ())
            guess.player.start_near(guess.player, first)
        return guess
