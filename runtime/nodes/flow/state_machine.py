import math
from collections.abc import Iterable
from dataclasses import dataclass

from ...animation.play_mode import TOLERANCE
from ...errors import AnimGraphError, suggestion
from ...fields import Boolean, Choice, Declared, Entries, Formula, InputReference, Integer
from ...graph.context import Event
from ...graph.formula import BoundFormula
from ...graph.queries import cached_query
from ...graph.tick import Span, Tick
from ...graph.transitions import CUT, WAITS, curve_field, duration_field, type_field, when_field
from ...maths.arrays import EPSILON
from .automatic_transitions import AutomaticTransitions, Rule
from .switch import Input, PendingTransition, ReverseTransition, Switch, always_restart


class MachineState(Input):
    always_restart = always_restart()


class Transition(Declared):
    from_ = InputReference("The state to leave, or empty for any state but the target", hint="Any State")
    to = InputReference("The state to enter")
    wait_for = Choice("What starts the transition", "trigger", options=WAITS)
    expression = Formula("The condition for the transition. May be empty if the transition waits for the end")
    condition = Boolean("A linked condition, which must be true as well", True, pin=True, advanced=True)
    when = when_field(needs=("wait_for", "finished"))
    priority = Integer(
        "Of the transitions that are due, the highest wins, and then the first", minimum=0, maximum=65535
    )
    duration = duration_field("The time that the transition takes. 0 is a cut", 0.15, advanced=True)
    curve = curve_field(needs=("type", "cross_fade"))
    type = type_field(label="Transition")


@dataclass
class State:
    #: The state whose 'entered' event was sent and whose 'left' was not, with that event's weight.
    announced: tuple[str, float] | None = None
    #: Whether a restart has ended that state.
    is_over: bool = False
    #: The frame up to which it has played.
    until: float = 0.0


class StateMachine(Switch):
    """Move between named states by transitions.

    A state is any pose, also another State Machine. Conditions are [expressions](expressions.md),
    and set off at most one transition in a step. A state sends the events 'name:entered' and
    'name:left', always in pairs. A state that is entered while fading out keeps its time,
    unless it has finished and would be left again at once. The machine has finished once its states have
    stopped leading to one another by finishing, or have come round to one again.
    """

    type = "state_machine"

    entry_state = InputReference("The state to start in, or empty for the first", hint="First State")
    skip_first_fade = Boolean("Cut if a transition is due as soon as the machine starts", advanced=True)
    inputs = Entries(
        "The states",
        entry=MachineState,
        noun="State",
        initial=({"name": "Idle"}, {"name": "Move"}),
        beside=("name",),
    )
    transitions = Entries("The transitions", entry=Transition, noun="Transition", beside=("from", "to"))

    state: State

    def prepare(self) -> None:
        super().prepare()
        self.state, self._has_played, self._entry = State(), False, 0
        self._rules: list[list[Rule]] = [[] for _ in self.inputs]
        self._automatic = AutomaticTransitions(self._rules, self.sources)
        self.parts = (*self.parts, self._automatic)
        try:
            self._entry = self._find(self.entry_state, "Entry State: ") if self.entry_state else 0
        except AnimGraphError as error:
            self.warn(str(error), is_error=True)
        for order, transition in enumerate(self.transitions):
            try:
                self._add_rule(transition, order)
            except AnimGraphError as error:
                self.warn(str(error), is_error=True)
        for rules in self._rules:
            rules.sort(key=lambda rule: -rule.transition.priority)

    def fade_types(self) -> Iterable[str]:
        return (transition.type for transition in self.transitions)

    def first(self) -> int:
        return self._entry

    def next_transition(self, active: int, may_react: bool, is_backward: bool) -> PendingTransition | None:
        soonest, source, left = None, self.sources[active], None
        is_cut = self.skip_first_fade and not self.blend_stack.state.clock
        may_finish = not is_backward or self._automatic.is_just_asked
        for rule in self._rules[active]:
            wait = None
            if not ((may_finish if rule.awaits_end else may_react) and rule.holds()):
                continue
            fade, lead = (CUT, 0.0) if is_cut else rule.timing(source)
            if rule.awaits_end:
                left = source.seconds_left(is_backward) if left is None else left
                wait = max(left - lead, 0.0)
            if soonest is None or (wait or 0.0) < (soonest.wait or 0.0) - TOLERANCE:
                restarts = rule.target == active or self.inputs[rule.target].always_restart
                soonest = PendingTransition(rule.target, fade, wait, restarts, rule.order, is_backward)
        return soonest

    def is_spent(self, index: int) -> bool:
        move = self.next_transition(index, may_react=False, is_backward=False)
        return move is not None and (move.wait or 0.0) <= TOLERANCE

    def reason(self, move: PendingTransition) -> str:
        transition = self.transitions[move.rule or 0]
        waited = super().reason(move) if move.wait is not None else ""
        condition = "its Condition was on" if "condition" in transition.linked else ""
        return ", and ".join(filter(None, (waited, transition.expression.strip(), condition)))

    def awaits_end(self, index: int) -> bool:
        return any(rule.awaits_end for rule in self._rules[index])

    def on_transition(self, move: PendingTransition, tick: Tick) -> None:
        self._leave(tick.span.frame(0.0), tick.event_weight)
        if move.wait is None or move.is_backward:
            self._automatic.ask()
        else:
            self._automatic.go_on(self.active, move.rule or 0)

    def reverse_transition(self) -> ReverseTransition | None:
        if not (steps := self._automatic.behind(self.active)):
            return None
        source, rule = steps[-1]
        length = self.sources[source].full_duration()
        fade, lead = self._rules[source][rule].timing(self.sources[source])
        return ReverseTransition(source, fade, length - lead, self._automatic.is_at_start)

    def on_reverse_transition(self, tick: Tick) -> None:
        self._leave(tick.span.frame(0.0), tick.event_weight)
        self._automatic.go_back(self.active)

    @cached_query
    def remaining(self) -> float:
        return self._automatic.remaining(self.active)

    @cached_query
    def extra_duration(self) -> float:
        if (length := self._automatic.length(self.active)) is None:
            return super().extra_duration()
        return length - self.duration() if length < math.inf else length

    @cached_query
    def seconds_played(self) -> float:
        return self._automatic.seconds_behind() + super().seconds_played()

    @cached_query
    def is_repeating(self) -> bool:
        is_alone = not (self._automatic.state.steps or self.awaits_end(self.active))
        return super().is_repeating() if is_alone else bool(self._automatic.round(self.active))

    def playing(self, tick: Tick) -> None:
        self._has_played = True
        if self.state.is_over:
            self._leave(tick.span.frame(0.0), tick.event_weight)
        self.state.until = tick.span.end
        if self.state.announced is None and tick.event_weight > EPSILON:
            name = self.inputs[self.active].name or f"State {self.active + 1}"
            self.state.announced = name, tick.event_weight
            self._send(f"{name}:entered", tick.event_weight, tick.span.frame(0.0))

    def post_update(self) -> None:
        super().post_update()
        if self.state.announced and not self._has_played:
            # Only now is it certain that the last step was the last to play it.
            frame = self.context.frame
            self._leave(Span(max(self.state.until, frame - 2), frame).reacting().frame(0.0))
        self._has_played = False

    def seek(self, phase: float) -> None:
        self.blend_stack.cut(self.active)
        self.leader().seek(phase)
        self.mark_touched()

    def restart(self) -> None:
        state = self.state
        super().restart()
        self.state = State(state.announced, state.announced is not None, state.until)

    def _leave(self, frame: float, weight: float = 0.0) -> None:
        if announced := self.state.announced:
            self._send(f"{announced[0]}:left", weight if weight > EPSILON else announced[1], frame)
            self.state = State()

    def _send(self, name: str, weight: float, frame: float) -> None:
        self.context.events.append(Event(name, weight, self.node_name, frame))

    def _find(self, name: str, where: str) -> int:
        if name not in self.index_of:
            raise AnimGraphError(f"{where}there is no state '{name}'{suggestion(name, self.index_of)}")
        return self.index_of[name]

    def _add_rule(self, transition: Transition, order: int) -> None:
        where = f"Transition {order + 1}: "
        if not transition.to:
            raise AnimGraphError(f"{where}no state to enter is chosen")
        target = self._find(transition.to, where)
        others = [index for index in range(len(self.inputs)) if index != target]
        sources = [self._find(transition.from_, where)] if transition.from_ else others
        formula = BoundFormula(self, transition.expression, where) if transition.expression.strip() else None
        if transition.wait_for == "trigger" and not (formula or "condition" in transition.linked):
            raise AnimGraphError(f"{where}it needs an expression, or to wait for the end")
        for source in sources:
            self._rules[source].append(Rule(transition, target, formula, order))
