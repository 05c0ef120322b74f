"""The phases that end a step, once the update has walked the graph."""

from collections.abc import Callable
from enum import Enum, auto

Callback = Callable[[], None]


class Phase(Enum):
    """In the order in which they run."""

    #: Updates what the walk has left out: the inputs of Cached Poses, and montages that are not shown.
    LATE_UPDATE = auto()
    #: Adds up the step's root motion, and then lets nodes steer the total.
    ROOT_MOTION = auto()
    #: Clocks, weights and root motion are final. Nodes simulate, and commit their state for the next step.
    POST_UPDATE = auto()


class Phases:
    def __init__(self) -> None:
        #: Each phase, with the callbacks for every step and those for the present step alone.
        self.callbacks = {phase: (list[Callback](), list[Callback]()) for phase in Phase}

    def join(self, phase: Phase, callback: Callback, *, first: bool = False, once: bool = False) -> None:
        """Run a callback after those that have joined so far, or `first`.

        One that joins `once`, during an update, runs in that step alone, after those for every step.
        """
        callbacks = self.callbacks[phase][once]
        callbacks.insert(0 if first else len(callbacks), callback)
