"""How errors reach the user: as an exception, or as a message on the node that has one."""

import difflib
import json
from collections.abc import Iterable
from dataclasses import dataclass


class AnimGraphError(Exception):
    """An error in the input. Its text is the whole message for the user."""


class DegenerateError(ZeroDivisionError):
    """A pose leaves nothing to work with: a scale is zero, or a number is not finite."""


@dataclass(frozen=True)
class Problem:
    """Something wrong with a graph that still runs."""

    message: str
    #: The node that has it. Empty when it concerns the whole graph or the rig.
    node: str = ""
    #: An error stops a bake. A warning does not.
    is_error: bool = True

    def __str__(self) -> str:
        return f"Node '{self.node}': {self.message}" if self.node else self.message


class LastingProblem(Problem):
    """It has left a node's state unsound, so it holds on all later frames too."""


def listing(names: Iterable[str], most: int = 6) -> str:
    """Quote a few names for a message."""
    quoted = [f"'{name}'" for name in names]
    rest = f" and {len(quoted) - most} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def suggestion(name: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown name: the closest known one, or else what there is."""
    folded = {candidate.casefold(): candidate for candidate in known}
    if close := difflib.get_close_matches(name.casefold(), folded, n=1):
        return f"; did you mean '{folded[close[0]]}'?"
    return f"; expected one of {listing(folded.values(), 12)}" if folded else ""


def shown(value: object) -> str:
    """A value as a graph file spells it, cut to fit in a message."""
    text = json.dumps(value, ensure_ascii=False, default=repr)
    return text if len(text) <= 40 else text[:37] + "..."
