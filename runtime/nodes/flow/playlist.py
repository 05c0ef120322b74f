"""What Sequence and Random Sequence share: inputs that play one after another."""

import math
from dataclasses import dataclass

from ...graph.queries import cached_query
from ...graph.tick import Tick
from ...graph.transitions import CUT, Fade, when_field
from .switch import OverridingInput, PendingTransition, ReverseTransition, SwitchWithDefaults

#: A sum over more turns than this is estimated from the first ones.
_MOST_SUMMED = 64


@dataclass
class State:
    #: The turns before the present one. Below 0 where time has run back beyond the start of an endless list.
    turn: int = 0
    #: Whether the present turn has been played through, with none to follow.
    is_over: bool = False
    #: The turns that were played before the last restart.
    earlier: int = 0


class Item(OverridingInput):
    transition_override_when = when_field(optional=True, label="When")


class Playlist(SwitchWithDefaults):
    """A turn is one play of one input. The status is that of a cycle of turns."""

    default_transition_when = when_field(label="When")

    state: State

    def pick(self, turn: int) -> int:
        """The input that plays on a turn."""
        raise NotImplementedError

    def turns(self) -> int:
        """How many there are, or 0 if there is no end. A count that is lowered never cuts a pass short."""
        raise NotImplementedError

    def cycle(self) -> range:
        """The turns that the node's duration is made of."""
        raise NotImplementedError

    def trigger(self, index: int) -> bool | None:
        """Whether to leave an input that waits for a trigger. None if it waits for its end."""
        return None

    def prepare(self) -> None:
        super().prepare()
        self.state = State()
        self._is_timing_fixed = self.has_fixed_timing(self.inputs)
        self._sums: tuple[object, dict[range, float]] = None, {}
        self._may_wait = any(self.trigger(index) is not None for index in range(len(self.inputs)))

    def first(self) -> int:
        return self.pick(0)

    def next_transition(self, active: int, may_react: bool, is_backward: bool) -> PendingTransition | None:
        turn, turns = self.state.turn, self.turns()
        if self._is_over or (is_backward and self.awaits_end(active)):
            return None
        target = None if turn + 1 == turns else self.pick(turn + 1)
        fade = CUT if target is None else self.fade(target)
        trigger = self.trigger(active)
        if trigger is not None:
            return PendingTransition(target, fade, restarts=True) if trigger and may_react else None
        early = self._early_fade(turn, active)
        return PendingTransition(target, early or fade, self._left(early), restarts=True)

    def on_transition(self, move: PendingTransition, tick: Tick) -> None:
        self.state.is_over = move.target is None
        self.state.turn += not self.state.is_over

    def reverse_transition(self) -> ReverseTransition | None:
        turn = self.state.turn - 1
        if turn < 0 and self.turns():
            return None
        source, fade = self.pick(turn), self.fade(self.active)
        if self.awaits_end(source):
            early = self._early_fade(turn, source)
            return ReverseTransition(source, early or fade, self._span(turn), turn == -1)
        return ReverseTransition(source, fade, math.inf, turn == -1) if self.awaits_end(self.active) else None

    def on_reverse_transition(self, tick: Tick) -> None:
        self.state.turn -= 1

    def awaits_end(self, index: int) -> bool:
        return self.trigger(index) is None

    def playing(self, tick: Tick) -> None:
        if tick.dt < 0 and self.awaits_end(self.active):
            self.state.is_over = False

    def extra_duration(self) -> float:
        return 0.0

    @cached_query
    def seconds_played(self) -> float:
        turn = self.state.turn
        return self._sum(range(turn)) + self.leader().seconds_played() if turn >= 0 else 0.0

    def is_repeating(self) -> bool:
        return not self.turns()

    @cached_query
    def duration(self) -> float:
        return self._sum(self.cycle())

    @cached_query
    def remaining(self) -> float:
        turn, cycle = self.state.turn, self.cycle()
        if turn >= cycle.stop or self._is_over:
            return 0.0
        ahead = range(turn + 1, cycle.stop)
        inputs = (self.active, *map(self.pick, ahead[: len(self.inputs)])) if self._may_wait else ()
        if not all(map(self.awaits_end, inputs)):
            return math.inf
        return self._left(self._early_fade(turn, self.active)) + self._sum(ahead)

    @cached_query
    def phase(self) -> float:
        turn, cycle, source = self.state.turn, self.cycle(), self.leader()
        total, own = self._sum(cycle), source.full_duration()
        if not (0 < total < math.inf and own < math.inf):
            return (turn + self._is_over - cycle.start) / len(cycle)
        if self._is_over:
            return 1 + max(source.phase() - 1, 0.0) * own / total
        laps, within = divmod(turn - cycle.start, len(cycle))
        played = source.seconds_played() if source.extra_duration() else max(source.phase(), 0.0) * own
        return laps + (self._sum(cycle[:within]) + min(played, own)) / total

    def seek(self, phase: float) -> None:
        cycle, turn, seconds = self.cycle(), self.cycle().start, 0.0
        if 0 < (total := self._sum(cycle)) < math.inf:
            laps, fraction = (0.0, min(max(phase, 0.0), 1.0)) if self.turns() else divmod(phase, 1.0)
            seconds = fraction * total
            for turn in cycle[: 16 * _MOST_SUMMED]:
                if seconds < (span := self._span(turn)) or turn == cycle[-1]:
                    break
                seconds -= span
            turn += int(laps) * len(cycle) if len(cycle) > 1 else 0
        self.state.turn, self.state.is_over = turn, False
        self.blend_stack.cut(self.pick(turn))
        source = self.leader()
        source.restart()
        source.seek(seconds / source.duration() if seconds and source.duration() else 0.0)
        self.mark_touched()

    def restart(self) -> None:
        state = self.state
        played = state.earlier + state.turn + state.is_over + (self.blend_stack.state.active is not None)
        super().restart()
        self.state.earlier = played

    @property
    def _is_over(self) -> bool:
        return self.state.is_over and self.state.turn + 1 == self.turns()

    def _early_fade(self, turn: int, index: int) -> Fade | None:
        """The transition that ends together with a turn, if it has one. It is the leaving input's."""
        is_last = turn + 1 == self.turns()
        if is_last or self.setting(index, "transition_when") == "finished" or self.trigger(index) is not None:
            return None
        return self.fade(index).within(self.sources[index].full_duration())

    def _left(self, early: Fade | None) -> float:
        """Of the present turn, given its early fade."""
        return max(self.leader().remaining() - (early or CUT).duration, 0.0)

    def _span(self, turn: int) -> float:
        index = self.active if turn == self.state.turn else self.pick(turn)
        return self.sources[index].full_duration() - (self._early_fade(turn, index) or CUT).duration

    def _sum(self, turns: range) -> float:
        """The seconds that turns take. The last is counted apart, as it may have no overlap."""
        if not turns:
            return 0.0
        if turns in (sums := self._known_sums()):
            return sums[turns]
        most = len(self.inputs) * math.ceil(_MOST_SUMMED / len(self.inputs))
        laps, rest = divmod(len(turns) - 1, most)
        spans = []
        for turn in turns[:-1][:most]:
            spans.append(self._span(turn))
        sums[turns] = (laps * sum(spans) if laps else 0.0) + sum(spans[:rest]) + self._span(turns[-1])
        return sums[turns]

    def _known_sums(self) -> dict[range, float]:
        """Where nothing can change the length of a turn, sums hold until the next turn."""
        now = self.state.turn, self.state.earlier, self.active
        if not self._is_timing_fixed or now != self._sums[0]:
            self._sums = now, {}
        return self._sums[1]
