from ...animation.play_mode import TOLERANCE
from ...fields import Boolean, Choice, Entries
from ...graph.node import EmptyPose
from ...graph.queries import cached_query
from .switch import Option, PendingTransition, SwitchWithDefaults

_ABOUT = "When a higher input may displace the active one"
_RULES = {
    "always": "At any time",
    "finished": "Once the active input has played through",
    "trigger": "Only while its Interruptible Trigger is true",
}


class Candidate(Option):
    trigger = Boolean("Whether this input asks to be played", pin=True)
    transition_override_interruptible = Choice(
        _ABOUT, "always", options=_RULES, optional=True, advanced=True, label="Interruptible"
    )
    interruptible_trigger = Boolean(
        "Whether a higher input may displace this one now",
        pin=True,
        needs=(("transition_override_interruptible", "default_interruptible"), "trigger"),
    )


class PrioritySelect(SwitchWithDefaults):
    """Play the topmost input whose trigger is true.

    If no trigger is true, the active input stays, which at first is the last. When the active
    input's own trigger drops, a lower input takes over at once. Blocked requests are not kept.
    """

    type = "priority_select"

    default_interruptible = Choice(_ABOUT, "always", options=_RULES, label="Interruptible")
    default_interruptible_trigger = Boolean(
        "The Interruptible Trigger of inputs with none linked", pin=True, advanced=True, label="May Interrupt"
    )
    inputs = Entries(
        "The poses, highest priority first",
        entry=Candidate,
        initial=({"name": "High"}, {"name": "Low"}),
        beside=("name",),
    )

    def prepare(self) -> None:
        super().prepare()
        linked = [i for i, source in enumerate(self.sources) if not isinstance(source, EmptyPose)]
        self._linked = linked or [0]
        #: Those whose trigger can be true.
        self._askers = [
            i for i in self._linked if self.inputs[i].trigger or "trigger" in self.inputs[i].linked
        ]

    def first(self) -> int:
        return next((index for index in self._askers if self.inputs[index].trigger), self._linked[-1])

    def next_transition(self, active: int, may_react: bool, is_backward: bool) -> PendingTransition | None:
        asking = [index for index in self._askers if self.inputs[index].trigger]
        if not (asking and may_react) or asking[0] == active:
            return None
        best, wait = asking[0], self._guard(active, is_backward) if asking[0] < active else 0.0
        if wait is not None and wait <= TOLERANCE:
            return self.transition_to(best)
        lower = next((index for index in asking if index >= active), active)
        if lower != active:
            return self.transition_to(lower)
        return None if wait is None else self.transition_to(best, wait)

    def awaits_end(self, index: int) -> bool:
        return bool(self.setting(index, "interruptible") == "finished")

    @cached_query
    def remaining(self) -> float:
        """With a higher input that is waiting for its turn."""
        waiting = next((index for index in self._askers if self.inputs[index].trigger), self.active)
        is_next = waiting < self.active and self.awaits_end(self.active)
        return super().remaining() + (self.sources[waiting].full_duration() if is_next else 0.0)

    def _guard(self, active: int, is_backward: bool) -> float | None:
        """The seconds until the active input may be displaced, if that can be told."""
        entry, rule = self.inputs[active], self.setting(active, "interruptible")
        if rule == "trigger":
            shared = self.default_interruptible_trigger and "interruptible_trigger" not in entry.linked
            return 0.0 if entry.interruptible_trigger or shared else None
        return entry.pose.seconds_left(is_backward) if rule == "finished" else 0.0

    def reason(self, move: PendingTransition) -> str:
        if (target := move.target or 0) > self.active:
            return f"the trigger of {self.input_name(self.active)} dropped"
        return f"the trigger of {self.input_name(target)} was on"
