"""Sets: the actions that fill a graph's slots, for one rig and over time."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from ..errors import Problem, suggestion
from ..names import spelled
from .parameters import Parameter, Values

#: By name, the action that each set gives for the slots that it fills.
Sets = Mapping[str, Mapping[str, str]]
#: A graph that has sets also has this parameter. Its first choice goes back to the rig's default set.
SET_PARAMETER, DEFAULT_CHOICE = "clip_set", "(default)"


def set_parameter(sets: Sets) -> Parameter:
    about = "Each change layers a set over the earlier sets"
    return Parameter("choice", DEFAULT_CHOICE, (DEFAULT_CHOICE, *sets), description=about)


@dataclass
class State:
    #: The choices in force, the latest last.
    applied: tuple[int, ...] = ()


class SlotPlayer(Protocol):
    """A node that plays the action in a slot."""

    slot: Any
    action: Any

    @property
    def problems(self) -> Sequence[Problem]: ...

    def reshape(self) -> None: ...


class SetStack:
    def __init__(self, sets: Sets, default_set: str, parameters: Sequence[str]) -> None:
        self.state = State()
        #: Whether the present step has changed the sets.
        self.has_swapped = False
        self.followers: list[SlotPlayer] = []
        self.problems: list[Problem] = []
        wanted = spelled(default_set, sets)
        if wanted and wanted not in sets:
            self.problems.append(Problem(f"The graph has no set '{wanted}'{suggestion(wanted, sets)}"))
        #: The problems of the followers, and the choices that they were last handed actions for.
        self._problems: list[Problem] | None = None
        self._handed: tuple[int, ...] = ()
        self._tables = [sets.get(wanted, next(iter(sets.values()), {})), *sets.values()]
        self._column = parameters.index(SET_PARAMETER) if sets else None

    def follow(self, node: SlotPlayer) -> None:
        self.followers.append(node)
        node.action = self._tables[0].get(node.slot, "")
        node.reshape()

    def step(self, values: Values) -> list[Problem]:
        """Returns the problems of the actions that then play."""
        applied, choice = self.state.applied, 0 if self._column is None else values[self._column]
        self.has_swapped = choice != (applied[-1] if applied else 0)
        if self.has_swapped:
            self.state.applied = (*(each for each in applied if each != choice), choice) if choice else ()
            self.hand_out()
        if self._problems is None:
            self._problems = [problem for node in self.followers for problem in node.problems]
        return self._problems

    def note_reshaped(self) -> None:
        """A follower calls this when its problems may have changed."""
        self._problems = None

    def hand_out(self) -> None:
        """Give each node the action of the latest set that fills its slot."""
        if self._handed == self.state.applied:
            return
        self._handed = self.state.applied
        tables = [self._tables[choice] for choice in (*reversed(self.state.applied), 0)]
        for node in self.followers:
            action = next((table[node.slot] for table in tables if table.get(node.slot)), "")
            if action != node.action:
                node.action = action
                node.reshape()
