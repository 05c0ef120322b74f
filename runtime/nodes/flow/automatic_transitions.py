"""A state machine's passes: the states that lead to one another by finishing, behind it and ahead."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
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

    @property
    def is_early(self) -> bool:
        """Whether its fade ends together with the state."""
        return self.awaits_end and self.transition.when == "before_finished"

    def timing(self, state: PoseNode) -> tuple[Fade, float]:
        """The fade, and how long before the state's end that begins."""
        transition = self.transition
        fade = Fade(transition.duration, transition.curve, transition.type)
        return ((fade := fade.within(state.full_duration())), fade.duration) if self.is_early else (fade, 0.0)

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
        steps, _, closing = self._onward(active, ())
        return (*steps, closing) if closing and self._rule(closing).target == active else ()

    def remaining(self, active: int) -> float:
        """The seconds to the end of the present pass, as the conditions are now."""
        left = self._sources[active].remaining()
        steps, last, _ = self._onward(active, self.state.steps)
        if not steps:
            return left
        left = max(left - self._lead(steps[0]), 0.0)
        return left + self._seconds(steps[1:]) + self._sources[last].full_duration()

    def length(self, active: int) -> float | None:
        """Of the present pass. None if the active state is all of it."""
        behind = self.state.steps
        steps, last, _ = self._onward(active, behind)
        if not (behind or steps):
            return None
        return self._seconds((*behind, *steps)) + self._sources[last].full_duration()

    def seconds_behind(self) -> float:
        return self._seconds(chain(*self.state.earlier, self.state.steps))

    def _rule(self, step: TakenRule) -> Rule:
        return self._rules[step.source][step.rule]

    def _lead(self, step: TakenRule) -> float:
        return self._rule(step).timing(self._sources[step.source])[1]

    def _seconds(self, steps: Iterable[TakenRule]) -> float:
        return sum([self._sources[step.source].full_duration() - self._lead(step) for step in steps])

    def _onward(self, last: int, behind: Pass) -> tuple[Pass, int, TakenRule | None]:
        """The rest of a pass from a state on, the state that ends it, and any step that would follow."""
        steps, seen = list[TakenRule](), {last, *(step.source for step in behind)}
        while True:
            step, longest = None, -math.inf
            for at, rule in enumerate(self._rules[last]):
                if (
                    rule.awaits_end
                    and rule.holds()
                    and (lead := rule.timing(self._sources[last])[1]) > longest
                ):
                    step, longest = TakenRule(last, at), lead
            if not step or self._rule(step).target in seen:
                return tuple(steps), last, step
            steps.append(step)
            seen.add(last := self._rule(step).target)
