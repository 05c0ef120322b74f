"""A state machine's passes: the states that lead to one another by finishing, behind it and ahead."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

from ...graph.formula import BoundFormula
from ...graph.node import PoseNode
from ...graph.transitions import Fade

#: Time that runs back beyond so many passes goes round the states as they lead to one another now.
_MOST_PASSES = 16


class Rule(NamedTuple):
    """A transition, as it applies to one state."""

    transition: Any
    target: int
    formula: BoundFormula | None
    order: int

    @property
    def awaits_end(self) -> bool:
        return bool(self.transition.wait_for == "finished")

    def timing(self, length: Callable[[], float]) -> tuple[Fade, float]:
        """Given the state's length: the fade, and how long before the state's end that begins."""
        transition = self.transition
        fade = Fade(transition.duration, transition.curve, transition.type)
        if not (self.awaits_end and transition.when == "before_finished"):
            return fade, 0.0
        return (fade := fade.within(length())), fade.duration

    def holds(self) -> bool:
        if not self.transition.condition:
            return False
        result = self.formula() if self.formula else True
        return result is not None and result is not False


class TakenRule(NamedTuple):
    """A state, and the index among its rules of one that waits for its end."""

    source: int
    rule: int


#: It has no state twice.
Pass = tuple[TakenRule, ...]


@dataclass
class State:
    """How the machine has come to the active state since a condition last moved it."""

    steps: Pass = ()
    earlier: tuple[Pass, ...] = ()
    #: Whether that began with such a move, which time cannot undo, and not with the entry state.
    was_asked: bool = False


class AutomaticTransitions:
    def __init__(self, rules: Sequence[Sequence[Rule]], sources: Sequence[PoseNode]) -> None:
        self.state = State()
        self._rules, self._sources = rules, sources

    @property
    def is_just_asked(self) -> bool:
        """Whether a condition has led to the active state."""
        return self.state.was_asked and self.is_at_start

    @property
    def is_at_start(self) -> bool:
        return not (self.state.steps or self.state.earlier)

    def ask(self) -> None:
        self.state = State(was_asked=True)

    def go_on(self, source: int, order: int) -> None:
        """Note that a state has finished, and the index of the transition that leaves it."""
        state, at = self.state, [rule.order for rule in self._rules[source]].index(order)
        state.steps += (TakenRule(source, at),)
        if any(step.source == self._rules[source][at].target for step in state.steps):
            state.steps, state.earlier = (), (*state.earlier, state.steps)[-_MOST_PASSES:]

    def go_back(self, active: int) -> None:
        state, steps = self.state, self.behind(active)
        state.steps, state.earlier = steps[:-1], state.earlier if state.steps else state.earlier[:-1]

    def behind(self, active: int) -> Pass:
        """The steps that have led to the active state, or would have before the start."""
        state = self.state
        if not self.is_at_start:
            return state.steps or state.earlier[-1]
        return () if state.was_asked else self.round(active)

    def round(self, active: int) -> Pass:
        """The steps by which a state leads back to itself, if it does."""
        lengths = self._lengths_now()
        steps, last = lengths.onward(active, ())
        closing = lengths.step_from(last)
        return (*steps, closing) if closing and lengths.rule(closing).target == active else ()

    def remaining(self, active: int) -> float:
        """The seconds to the end of the present pass, as the conditions are now."""
        left, lengths = self._sources[active].remaining(), self._lengths_now()
        steps, last = lengths.onward(active, self.state.steps)
        if not steps:
            return left
        return max(left - lengths.lead(steps[0]), 0.0) + lengths.seconds(steps[1:]) + lengths.length(last)

    def length(self, active: int) -> float | None:
        """Of the present pass. None if the active state is all of it."""
        behind, lengths = self.state.steps, self._lengths_now()
        steps, last = lengths.onward(active, behind)
        return lengths.seconds((*behind, *steps)) + lengths.length(last) if behind or steps else None

    def seconds_behind(self) -> float:
        return self._lengths_now().seconds(chain(*self.state.earlier, self.state.steps))

    def _lengths_now(self) -> "_LengthCache":
        return _LengthCache(self._rules, self._sources)


class _LengthCache:
    """The states as they are at one moment. Asking each only once keeps machines in machines quick."""

    def __init__(self, rules: Sequence[Sequence[Rule]], sources: Sequence[PoseNode]) -> None:
        self._rules, self._sources, self._lengths = rules, sources, dict[int, float]()

    def length(self, index: int) -> float:
        if index not in self._lengths:
            self._lengths[index] = self._sources[index].full_duration()
        return self._lengths[index]

    def rule(self, step: TakenRule) -> Rule:
        return self._rules[step.source][step.rule]

    def lead(self, step: TakenRule) -> float:
        return self.rule(step).timing(partial(self.length, step.source))[1]

    def seconds(self, steps: Iterable[TakenRule]) -> float:
        return sum(self.length(step.source) - self.lead(step) for step in steps)

    def step_from(self, index: int) -> TakenRule | None:
        """The one that a state's end would set off."""
        rules = enumerate(self._rules[index])
        due = (TakenRule(index, at) for at, rule in rules if rule.awaits_end and rule.holds())
        return max(due, key=self.lead, default=None)

    def onward(self, last: int, behind: Pass) -> tuple[Pass, int]:
        """The rest of a pass from a state on, and the state that ends it."""
        steps, seen = list[TakenRule](), {last, *(step.source for step in behind)}
        while (step := self.step_from(last)) and self.rule(step).target not in seen:
            steps.append(step)
            seen.add(last := self.rule(step).target)
        return tuple(steps), last
