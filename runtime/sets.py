"""Sets: the actions that fill a graph's slots, for one rig and over time."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from .context import Context
from .names import spelled
from .parameters import Parameter
from .problems import Problem, suggestion

if TYPE_CHECKING:
    from .nodes.clip import ClipNode

#: By name, the action that each set gives for the slots that it fills.
Sets = Mapping[str, Mapping[str, str]]
#: A graph that has sets also has this parameter. Its first choice goes back to the rig's default set.
SET_PARAMETER, DEFAULT_CHOICE = "clip_set", "(default)"


def set_parameter(sets: Sets) -> Parameter:
    about = "Each change lays that set over the ones before"
    return Parameter("choice", DEFAULT_CHOICE, (DEFAULT_CHOICE, *sets), description=about)


@dataclass
class State:
    #: The choices in force, the latest last.
    applied: tuple[int, ...] = ()


class SetStack:
    def __init__(self, sets: Sets, context: Context) -> None:
        self.state = State()
        #: Whether the present step has changed the sets.
        self.has_swapped = False
        #: The nodes that play a slot.
        self.followers: list[ClipNode] = []
        self._context = context
        wanted = spelled(context.rig.default_set, sets)
        if wanted and wanted not in sets:
            context.problems.append(Problem(f"The graph has no set '{wanted}'{suggestion(wanted, sets)}"))
        self._tables = [sets.get(wanted, next(iter(sets.values()), {})), *sets.values()]
        self._column = list(context.parameters).index(SET_PARAMETER) if sets else None

    def follow(self, node: "ClipNode") -> None:
        self.followers.append(node)
        node.action = self._tables[0].get(node.slot, "")
        node.reshape()

    def step(self) -> None:
        applied, choice = (
            self.state.applied,
            0 if self._column is None else self._context.values[self._column],
        )
        self.has_swapped = choice != (applied[-1] if applied else 0)
        if self.has_swapped:
            self.state.applied = (*(each for each in applied if each != choice), choice) if choice else ()
            self.hand_out()
        for node in self.followers:
            self._context.problems += node.doubts

    def hand_out(self) -> None:
        """Give each node the action of the latest set that fills its slot."""
        tables = [self._tables[choice] for choice in (*reversed(self.state.applied), 0)]
        for node in self.followers:
            action = next((table[node.slot] for table in tables if table.get(node.slot)), "")
            if action != node.action:
                node.action = action
                node.reshape()
