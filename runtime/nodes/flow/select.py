import math

from ...errors import suggestion
from ...fields import Boolean, Entries, InputReference
from ...names import spelled
from .switch import Option, PendingTransition, SwitchWithDefaults


class Select(SwitchWithDefaults):
    """Play the input that is chosen by name, by number or by a Boolean.

    A number counts from 0, and is rounded and kept within the list. True chooses the first input
    and false the second, unless inputs are called 'true' and 'false'. An unknown name changes nothing.
    """

    type = "select"

    selection = InputReference("The input to play", pin=True)
    finish_fade = Boolean("Delay a new choice until the running transition is over", pin=True, advanced=True)
    inputs = Entries(
        "The poses to choose from", entry=Option, initial=({"name": "A"}, {"name": "B"}), beside=("name",)
    )

    def prepare(self) -> None:
        super().prepare()
        self._flags = {name.casefold(): index for name, index in reversed(self.index_of.items())}
        if "selection" not in self.linked:
            self._report()

    def first(self) -> int:
        return self._chosen() or 0

    def next_transition(self, active: int, may_react: bool, is_backward: bool) -> PendingTransition | None:
        chosen = self._chosen()
        if chosen is None:
            self._report()
        elif chosen != active and may_react and not (self.finish_fade and self.blend_stack.is_fading):
            return self.transition_to(chosen)
        return None

    def reason(self, move: PendingTransition) -> str:
        return f"Selection became {self.selection}"

    def _chosen(self) -> int | None:
        selection: object = self.selection
        last = len(self.inputs) - 1
        if isinstance(selection, bool):
            return self._flags.get(str(selection).casefold(), min(int(not selection), last))
        if isinstance(selection, int | float):
            return min(max(math.floor(selection + 0.5), 0), last)
        if self.selection not in self.index_of and self.selection.isdecimal():
            return min(int(self.selection[:9]), last)
        return self.index_of.get(spelled(self.selection, self.index_of))

    def _report(self) -> None:
        if self.selection and self._chosen() is None:
            self.warn(f"No input is called '{self.selection}'{suggestion(self.selection, self.index_of)}")
