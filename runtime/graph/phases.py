"""The phases that end a step, once the update has walked the graph."""

from bisect import bisect_left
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
        #: For each of those for every step, a number that gives its place in the order. They ascend.
        self._ranks = {phase: list[int]() for phase in Phase}
        self._of_node: dict[object, list[tuple[Phase, int, Callback]]] = {}
        self._count = 0

    def join(
        self,
        phase: Phase,
        callback: Callback,
        *,
        first: bool = False,
        once: bool = False,
        node: object = None,
    ) -> None:
        """Run a callback after those that have joined so far, or `first`.

        One that joins `once`, during an update, runs in that step alone, after those for every step.
        One that belongs to a `node` is left out while that sleeps.
        """
        if once:
            callbacks = self.callbacks[phase][1]
            callbacks.insert(0 if first else len(callbacks), callback)
            return
        self._count += 1
        joined = phase, -self._count if first else self._count, callback
        self._insert(*joined)
        self._of_node.setdefault(node, []).append(joined)

    def suspend(self, node: object) -> None:
        for phase, rank, _ in self._of_node.get(node, ()):
            index = bisect_left(self._ranks[phase], rank)
            del self._ranks[phase][index], self.callbacks[phase][0][index]

    def resume(self, node: object) -> None:
        """A callback may wake a node whose own comes later in the phase, and that then still runs."""
        for joined in self._of_node.get(node, ()):
            self._insert(*joined)

    def _insert(self, phase: Phase, rank: int, callback: Callback) -> None:
        index = bisect_left(self._ranks[phase], rank)
        self._ranks[phase].insert(index, rank)
        self.callbacks[phase][0].insert(index, callback)
