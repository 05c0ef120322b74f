from ...fields import Boolean, Choice, Entries, Integer
from ...graph.transitions import WAITS
from .playlist import Item, Playlist

_ABOUT = "When to move on to the next input"


class Step(Item):
    transition_override_wait_for = Choice(
        _ABOUT, "finished", options=WAITS, optional=True, advanced=True, label="Wait For"
    )
    wait_for_trigger = Boolean(
        "Move on from this input",
        pin=True,
        needs=(("transition_override_wait_for", "default_wait_for"), "trigger"),
        label="Move On",
    )


class Sequence(Playlist):
    """Play the inputs in order.

    What is left of a frame when one ends goes to the next, so the timing is the same at any frame
    rate. After the last pass, the last input loops or holds as it is set to.
    """

    type = "sequence"

    loop_count = Integer("Passes through the whole list, or 0 for no end", minimum=0, pin=True)
    default_wait_for = Choice(_ABOUT, "finished", options=WAITS, label="Wait For")
    inputs = Entries("The poses, in the order of play", entry=Step, initial=({}, {}))

    def pick(self, turn: int) -> int:
        return turn % len(self.inputs)

    def turns(self) -> int:
        count = len(self.inputs)
        return self.loop_count and max(self.loop_count, self.state.turn // count + 1) * count

    def cycle(self) -> range:
        return range(self.turns() or len(self.inputs))

    def find_fixed_duration(self) -> float | None:
        return self.duration() if self._is_timing_fixed else None

    def trigger(self, index: int) -> bool | None:
        return self.inputs[index].wait_for_trigger if self.setting(index, "wait_for") == "trigger" else None
