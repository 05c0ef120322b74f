from ...animation.play_mode import PLAY_MODES
from ...animation.playable import ClipPlayable, CompositePlayable, CompositeSegment
from ...errors import AnimGraphError
from ...fields import ActionName, Boolean, Choice, Declared, Entries, Integer, Number
from .action_player import ActionPlayer


class Segment(Declared):
    action = ActionName("The action to play")
    start = Number("Where the part to play starts, from the action's first key", minimum=0.0, unit="seconds")
    end = Number("Where the part to play ends, or 0 for the action's end", minimum=0.0, unit="seconds")
    rate = Number("The segment's rate of play. Below 0 plays backwards", 1.0, minimum=-1000.0, maximum=1000.0)
    loop_count = Integer("How many times the segment plays", 1, minimum=1, maximum=1000)


class CompositePlayer(ActionPlayer):
    segments = Entries(
        "The parts of actions, in order", entry=Segment, noun="Segment", initial=({},), beside=("action",)
    )

    def join_segments(self, mode: str) -> None:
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
            pieces.append(CompositeSegment(playable, segment.rate, segment.loop_count))
        self._playable = CompositePlayable(pieces, mode)
        if self._playable.states:
            self.track_states()


class Composite(CompositePlayer):
    """Play parts of actions end to end, as one clip.

    There is no blend at the joins. Markers and root motion carry on across them.
    """

    type = "composite"

    play_mode = Choice("What happens at the end", "loop", options=PLAY_MODES)
    speed = Number("Rate of play: 0 pauses, 2 is twice as fast", 1.0, pin=True)
    reverse = Boolean("Play from the end towards the start", pin=True)

    def prepare(self) -> None:
        super().prepare()
        self.join_segments(self.play_mode)
        self.fix_playable()
