import math

from ...animation.composite_playable import CompositePlayable, CompositeSegment
from ...animation.joins import Joins, Progress
from ...animation.plan import Plan
from ...animation.play_mode import PLAY_MODES
from ...animation.playable import ClipPlayable
from ...errors import AnimGraphError
from ...fields import ActionName, Boolean, Choice, Declared, Entries, Integer, Number
from ...graph.tick import Tick
from .action_player import ActionPlayer

_BLEND_TIME = 0.25


def blend_override(about: str) -> Number:
    return Number(about, _BLEND_TIME, minimum=0.0, unit="seconds", optional=True, label="Blend Time")


class Segment(Declared):
    action = ActionName("The action to play")
    start = Number("Where the part to play starts, from the action's first key", minimum=0.0, unit="seconds")
    end = Number("Where the part to play ends, or 0 for the action's end", minimum=0.0, unit="seconds")
    rate = Number("The segment's rate of play. Below 0 plays backwards", 1.0, minimum=-1000.0, maximum=1000.0)
    loop_count = Integer("How many times the segment plays", 1, minimum=1, maximum=1000)
    blend_time = blend_override("The time to blend into this segment, and into each of its repeats")


class CompositePlayer(ActionPlayer):
    segments = Entries(
        "The parts of actions, in order", entry=Segment, noun="Segment", initial=({},), beside=("action",)
    )
    blend_time = Number(
        "The time in which the pose blends after a join or a jump. 0 cuts",
        _BLEND_TIME,
        minimum=0.0,
        unit="seconds",
    )

    #: None if all its joins are cuts.
    _joins: Joins | None

    def join_segments(self, mode: str, has_blended_jumps: bool = False) -> None:
        if not self.segments:
            raise AnimGraphError("There are no segments to play")
        pieces = []
        for number, segment in enumerate(self.segments, 1):
            if not segment.action or abs(segment.rate) < 1e-3:
                reason = "its rate is 0" if segment.action else "no action is chosen"
                raise AnimGraphError(f"Segment {number}: {reason}")
            playable = ClipPlayable(
                *self.load(segment.action),
                self.root_align,
                (segment.start, segment.end),
                is_steady=self.root_steady,
            )
            for warning in playable.warnings():
                self.warn(warning)
            pieces.append(
                CompositeSegment(
                    playable, segment.rate, segment.loop_count, self.blend_time_or(segment.blend_time)
                )
            )
        self._playable = composite = CompositePlayable(pieces, mode)
        if composite.states:
            self.track_states()
        blends = has_blended_jumps or self.blend_time or any(piece.blend_time for piece in pieces)
        self._joins = Joins(composite) if blends and composite.length else None
        if self._joins:
            self.parts = (*self.parts, self._joins)

    def blend_time_or(self, override: float | None) -> float:
        return self.blend_time if override is None else override

    def update(self, tick: Tick) -> None:
        if not self._joins:
            super().update(tick)
            return
        has_turned, self.state = self.state.reverse not in (None, self.reverse), self._present()
        before = self._progress(tick)
        if has_turned:
            # Turning round on the seam of a loop shows its other end.
            self._joins.jump(before, self.blend_time)
        super().update(tick)
        self._joins.advance(before, self._progress(tick), abs(tick.dt))

    def plan(self, plan: Plan) -> int:
        pose = super().plan(plan)
        return self._joins.plan(plan, pose) if self._joins else pose

    def seek(self, phase: float) -> None:
        self.end_blends()
        super().seek(phase)

    def restart(self) -> None:
        self.end_blends()
        super().restart()

    def end_blends(self) -> None:
        if self._joins:
            self._joins.clear()

    def _progress(self, tick: Tick) -> Progress:
        speed = self.speed * math.copysign(1.0, tick.dt)
        return Progress(self.state.playhead, self._offset(), self.reverse, speed)


class Composite(CompositePlayer):
    """Play parts of actions end to end, as one clip.

    The pose blends after each join, which changes no length. Markers and root motion carry on across the
    joins.
    """

    type = "composite"

    play_mode = Choice("What happens at the end", "loop", options=PLAY_MODES)
    speed = Number("Rate of play: 0 pauses, 2 is twice as fast", 1.0, pin=True)
    reverse = Boolean("Play from the end towards the start", pin=True)

    def prepare(self) -> None:
        super().prepare()
        self.join_segments(self.play_mode)
        self.fix_playable()
