"""Saving and restoring the states of an instance's parts. Only those that have changed are copied."""

import copy
from collections.abc import Sequence
from itertools import compress, count
from operator import is_not
from typing import Any

from ..graph.node import PoseNode
from ..graph.sleep import Sleep

State = dict[str, Any]
#: Tuples of any type are taken to hold nothing that changes, too.
_IMMUTABLE = frozenset((float, int, bool, str, tuple, type(None)))


class SavedStates:
    def __init__(self, parts: Sequence[Any], sleepers: Sequence[PoseNode], sleep: Sleep) -> None:
        """Each of the `parts` has a `state`. Those of the `sleepers` change only while these are awake."""
        self._parts, self._sleep = parts, sleep
        index_of = {id(part): index for index, part in enumerate(parts)}
        self._indices = {
            node: [index_of[id(part)] for part in (node, *node.parts) if id(part) in index_of]
            for node in sleepers
        }
        self._sleeper_of = {index: node for node, indices in self._indices.items() for index in indices}
        self._sleepless = [index for index in range(len(parts)) if index not in self._sleeper_of]
        #: As they were last saved or restored.
        self._states: list[State] = [{}] * len(parts)
        #: Whether a step has begun and not ended. Any state may then have changed unnoticed.
        self.is_interrupted = False

    def save(self) -> list[State]:
        for index in self._changed():
            self._states[index] = _copied(vars(self._parts[index].state))
        return self._states.copy()

    def restore(self, states: Sequence[State]) -> None:
        if len(states) != len(self._parts):
            raise ValueError("The states are those of another graph")
        for index in {*self._changed(), *compress(count(), map(is_not, states, self._states))}:
            vars(self._parts[index].state).update(_copied(states[index]))
            if node := self._sleeper_of.get(index):
                self._sleep.wake(node)
        self._states, self.is_interrupted = list(states), False

    def _changed(self) -> Sequence[int]:
        if self.is_interrupted:
            return range(len(self._parts))
        return self._sleepless + [index for node in self._sleep.changed() for index in self._indices[node]]


def _copied(state: State) -> State:
    copied = state.copy()
    for key, value in state.items():
        if type(value) not in _IMMUTABLE and not isinstance(value, tuple):
            copied[key] = copy.deepcopy(value)
    return copied
