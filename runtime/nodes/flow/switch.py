"""What the nodes share that play one input at a time."""

import math
from collections.abc import Iterable, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

from ...animation.blending import blend
from ...animation.plan import Plan
from ...animation.play_mode import TOLERANCE
from ...errors import AnimGraphError
from ...fields import Boolean, Declared, InputName, PoseInput
from ...graph.blend_stack import BlendStack, audible
from ...graph.node import PoseNode, Weights
from ...graph.queries import cached_query
from ...graph.tick import Tick
from ...graph.transitions import CUT, Fade, curve_field, duration_field, type_field
from ...maths.arrays import EPSILON

#: More switches than this in one step are put off, so that a wild speed cannot hang Blender.
_MOST_TRANSITIONS = 200
_DURATION_PINS = frozenset({"default_transition_duration", "transition_override_duration"})


class PendingTransition(NamedTuple):
    """A switch that is due."""

    #: None to stay on the active input, as a list does at its end.
    target: int | None
    fade: Fade
    #: Seconds from now, if it waits for the input to finish. None if a condition asks for it.
    wait: float | None = None
    #: Whether the target begins anew even if it still has weight.
    restarts: bool = False
    #: The index of the transition that asks for it, in a node that has a list of them.
    rule: int | None = None
    #: Whether what it waits for is the input's beginning, as time runs backwards.
    is_backward: bool = False


class ReverseTransition(NamedTuple):
    """The switch that led to the active input, for time that runs backwards to undo."""

    source: int
    fade: Fade
    #: The seconds that the source had played by then. Infinite if that cannot be told.
    seconds: float
    #: Whether time is at the start of an endless round, so that the switch was never made.
    is_start: bool


class Input(Declared):
    name = InputName("What the input is called")
    pose = PoseInput("A pose to play", optional=True)


def always_restart() -> Boolean:
    return Boolean("Restart the input on entry, even if it is still fading out", advanced=True)


class Switch(PoseNode):
    """A subclass says where to start and which move is next. The timing and the fades are all here."""

    category = "Flow"
    can_sleep = True

    inputs: Sequence[Any]

    def first(self) -> int:
        """The input to start with."""
        raise NotImplementedError

    def next_transition(self, active: int, may_react: bool, is_backward: bool) -> PendingTransition | None:
        """The soonest. Conditions count once in a step, and only while it `may_react`."""
        raise NotImplementedError

    def reverse_transition(self) -> ReverseTransition | None:
        """Where it goes when time runs back to the beginning of the active input."""
        return None

    def awaits_end(self, index: int) -> bool:
        """Whether it waits for an input to play through."""
        return False

    def fade_types(self) -> Iterable[str | None]:
        raise NotImplementedError

    def is_spent(self, index: int) -> bool:
        """Whether an input that is fading out has played so far that it would be left again at once."""
        return False

    def reason(self, move: PendingTransition) -> str:
        """Why a move is made, in a few words."""
        return "its trigger came on" if move.wait is None else f"{self.input_name(self.active)} finished"

    def on_transition(self, move: PendingTransition, tick: Tick) -> None:
        """Called as a move is made, with the rest of the step."""

    def on_reverse_transition(self, tick: Tick) -> None:
        """Called as it takes its `reverse_transition`, with the rest of the step."""

    def playing(self, tick: Tick) -> None:
        """Called before the active input is updated."""

    def prepare(self) -> None:
        if not self.inputs:
            raise AnimGraphError("There are no inputs to play")
        self.index_of: dict[str, int] = {}
        for index, entry in enumerate(self.inputs):
            if entry.name and self.index_of.setdefault(entry.name, index) != index:
                self.warn(f"More than one input is called '{entry.name}', and the name stands for the first")
        keeps_history = not {"cross_fade", None}.issuperset(self.fade_types())
        self.blend_stack = BlendStack(self.context, self._plan_inputs, keeps_history)
        self.parts = (self.blend_stack,)
        self._has_reacted = False

    @property
    def active(self) -> int:
        active = self.blend_stack.state.active
        return self.first() if active is None else active

    def leader(self) -> PoseNode:
        return self.sources[self.active]

    def weighted_sources(self) -> Iterable[PoseNode]:
        indices = self.blend_stack.weights() if self.blend_stack.is_fading else (self.active,)
        return [self.sources[index] for index in indices]

    def update(self, tick: Tick) -> None:
        is_new = self.blend_stack.state.active is None
        if is_new:
            self.blend_stack.cut(self.first())
        instant, is_backward = 0, tick.dt < 0
        for _ in range(_MOST_TRANSITIONS):
            move = self.next_transition(self.active, not self._has_reacted, is_backward)
            if move is None:
                way = self.reverse_transition() if tick.dt < 0 else None
                if not way or instant > len(self.sources):
                    break
                if (rest := self._play_back(way, tick)) is None:
                    return
                instant, tick, is_new = instant + (rest.dt == tick.dt), rest, False
                continue
            if move.wait is None:
                self._has_reacted = True
                if is_new:
                    self._play(tick.split(0.0)[0])
                tick = tick.reacting()
            else:
                # Inputs of no length could go round for ever, so each gets one turn in a step.
                instant += move.wait <= TOLERANCE
                if not is_due(move.wait, tick) or instant > len(self.sources):
                    break
                left = self.leader().seconds_left(is_backward)
                head, tick = tick.split(move.wait)
                self._play(head if move.target is not None else head.but(is_last=False))
                if self.leader().seconds_left(is_backward) > left + TOLERANCE:
                    # The input has switched to something with more to play.
                    continue
            self.on_transition(move, tick)
            is_new = self._enter(move, tick)
        self._play(tick)

    def post_update(self) -> None:
        self._has_reacted = False
        self.blend_stack.post_update()

    def plan(self, plan: Plan) -> int:
        if self.blend_stack.is_fading:
            return self.blend_stack.plan(plan)
        return self.leader().plan(plan)

    @cached_query
    def root_bone_weight(self) -> tuple[int, float]:
        weights = self.blend_stack.weights() if self.blend_stack.is_fading else {self.active: 1.0}
        return self.mean_root_bone_weight(weights)

    def seek(self, phase: float) -> None:
        self.blend_stack.cut(self.first())
        super().seek(phase)

    def input_name(self, index: int) -> str:
        return self.inputs[index].name or f"input {index + 1}"

    def debug_line(self) -> str:
        name = self.input_name(self.active)
        return f"fading to {name}" if self.blend_stack.is_fading else name

    def _enter(self, move: PendingTransition, tick: Tick) -> bool:
        if move.target is None:
            return False
        left, entered = self.input_name(self.active), self.input_name(move.target)
        self.blend_stack.note(tick, left, entered, self.reason(move), move.rule)
        source = self.sources[move.target]
        is_cold = self.blend_stack.weights().get(move.target, 0.0) <= EPSILON
        restarts = is_cold or move.restarts or self.is_spent(move.target)
        restart = partial(source.begin_play, tick) if self.awaits_end(move.target) else source.restart
        self.blend_stack.switch(move.target, move.fade, restart if restarts else None, tick.dt >= 0)
        return restarts

    def _play_back(self, way: ReverseTransition, tick: Tick) -> Tick | None:
        """Play as far as the active input's beginning. If time runs on, switch and return the rest."""
        blend_stack, active, left = self.blend_stack, self.active, self.leader().seconds_played()
        if left == math.inf:
            self._play(tick)
            return None
        is_cross_fade = way.fade.type == "cross_fade" and way.source != active
        is_plain = is_cross_fade and not (blend_stack.is_fading or way.is_start)
        lead = max(left - way.fade.duration, 0.0)
        if is_plain and lead + TOLERANCE < min(left, -tick.dt):
            head, tick = tick.split(lead)
            self._play(head.but(is_last=False))
            left -= lead
            self._fast_forward(way, left, tick)
            blend_stack.reopen(way.source, way.fade, left)
        left *= left > TOLERANCE
        head, rest = tick.split(left) if left <= TOLERANCE - tick.dt else (tick, None)
        if is_undoing := blend_stack.can_rewind(way.source):
            self._undo_fade(way, head, left)
        else:
            self._play(head)
        # On the very moment of the switch it shows the later input, as it did on the way there.
        if rest is None or rest.dt > -TOLERANCE:
            return None
        self.on_reverse_transition(rest)
        blend_stack.note(rest, self.input_name(active), self.input_name(way.source), "time ran backwards")
        if is_undoing:
            blend_stack.switch(way.source, CUT, None)
        else:
            restart = partial(self._fast_forward, way, 0.0, rest)
            blend_stack.switch(way.source, way.fade, restart, is_forward=False)
        return rest

    def _fast_forward(self, way: ReverseTransition, beyond: float, tick: Tick) -> None:
        """Bring an input to where it was so long after it was left, unless it still is there."""
        source = self.sources[way.source]
        if way.seconds == math.inf:
            if source.seconds_played() <= TOLERANCE:
                source.fast_forward(tick)
        elif way.source == self.active or abs(source.seconds_played() - way.seconds - beyond) > TOLERANCE:
            source.fast_forward(tick, way.seconds + beyond)

    def _undo_fade(self, way: ReverseTransition, tick: Tick, left: float) -> None:
        self.playing(tick)
        self.blend_stack.rewind(tick, left)
        weight, source, dt = self.blend_stack.weights()[way.source], self.sources[way.source], tick.dt
        if way.seconds < math.inf:
            # An input that held its last pose during the fade holds it on the way back too.
            dt = min(max(way.seconds + left + dt - source.seconds_played(), dt), 0.0)
        tick.weighted(dt, weight, weight, weight).update(source)
        tick.weighted(tick.dt, 1 - weight, audible(1 - weight), 1 - weight).update(self.leader())

    def _play(self, tick: Tick) -> None:
        self.playing(tick)
        for index, last in self.blend_stack.last_ticks(tick) if self.blend_stack.state.leaving else ():
            last.update(self.sources[index])
        motion, active = self.blend_stack.advance(tick), self.active
        if not self.blend_stack.is_fading:
            tick.update(self.sources[active])
            return
        for index, weight in self.blend_stack.weights().items():
            events = audible(weight) if index == active else weight
            own = tick.weighted(tick.dt, weight, events, weight * motion)
            own = own if index == active else own.but(is_last=False)
            own.update(self.sources[index])

    def _plan_inputs(self, plan: Plan, weights: Weights) -> int:
        poses = [self.sources[index].plan(plan) for index in weights]
        return plan.add(blend, tuple(weights.values()), *poses) if len(poses) > 1 else poses[0]


def is_due(wait: float, tick: Tick) -> bool:
    """Whether a wait ends within a tick. One that ends just as the node is left is the parent's to act on."""
    return wait < abs(tick.dt) - TOLERANCE if tick.span.is_last else wait <= abs(tick.dt) + TOLERANCE


class OverridingInput(Input):
    transition_override_duration = duration_field(
        "The time of this input's transition, in place of the node's",
        0.1,
        optional=True,
        advanced=True,
        label="Duration",
    )
    transition_override_curve = curve_field(optional=True, label="Curve")
    transition_override_type = type_field(optional=True, label="Transition")


class Option(OverridingInput):
    always_restart = always_restart()


@cache
def _names_of(setting: str) -> tuple[str, str]:
    """On an input and on the node."""
    return "transition_override_" + setting.removeprefix("transition_"), "default_" + setting


class SwitchWithDefaults(Switch):
    """Its transitions are set on the node, and each input can override them."""

    default_transition_duration = duration_field(
        "The time in which a new input reaches full weight. 0 is a cut", 0.1, label="Duration"
    )
    default_transition_curve = curve_field(label="Curve", needs=("default_transition_type", "cross_fade"))
    default_transition_type = type_field(label="Transition")

    def prepare(self) -> None:
        self._fixed_fades: dict[int, Fade] = {}
        super().prepare()

    def setting(self, index: int, name: str) -> Any:
        """An input's own, or else the node's. `name` is the node's, without 'default_'."""
        overriding, default = _names_of(name)
        own = getattr(self.inputs[index], overriding)
        return getattr(self, default) if own is None else own

    def fade(self, index: int) -> Fade:
        if not (fade := self._fixed_fades.get(index)):
            fade = Fade(*(self.setting(index, f"transition_{name}") for name in Fade._fields))
            if self.caches_queries and _DURATION_PINS.isdisjoint(self.linked | self.inputs[index].linked):
                self._fixed_fades[index] = fade
        return fade

    def transition_to(self, index: int, wait: float | None = None) -> PendingTransition:
        """For inputs that are `Option`s."""
        return PendingTransition(index, self.fade(index), wait, self.inputs[index].always_restart)

    def fade_types(self) -> Iterable[str | None]:
        return (self.fade(index).type for index in range(len(self.inputs)))
