"""Pose nodes that do not play fall asleep. A step and a snapshot cost nothing for those."""

from collections.abc import Iterable
from typing import Any

from .phases import Phases

#: The steps from one look for idle nodes to the next.
_INTERVAL = 16


class Sleep:
    """When a node falls asleep changes no result, as its callbacks do nothing after its first idle step."""

    def __init__(self, phases: Phases) -> None:
        self._phases = phases
        self._awake: set[Any] = set()
        #: Those that have fallen asleep since `changed` was last asked.
        self._unsaved: set[Any] = set()
        self._steps_left = 1

    def add(self, nodes: Iterable[Any]) -> None:
        """Let nodes sleep, once they have had their first step."""
        for node in nodes:
            node.is_touched = False
            self._awake.add(node)

    def wake(self, node: Any) -> None:
        """For the next step at least."""
        if node not in self._awake:
            self._awake.add(node)
            self._phases.resume(node)

    def end_step(self) -> None:
        """Now and then, put to sleep the nodes that nothing has touched since the last time."""
        self._steps_left -= 1
        if self._steps_left:
            return
        self._steps_left = _INTERVAL
        idle = {node for node in self._awake if not node.is_touched}
        self._awake -= idle
        self._unsaved |= idle
        for node in idle:
            self._phases.suspend(node)
        for node in self._awake:
            node.is_touched = False

    def changed(self) -> set[Any]:
        """The nodes whose states may have changed since this was last asked."""
        changed, self._unsaved = self._awake | self._unsaved, set()
        return changed
