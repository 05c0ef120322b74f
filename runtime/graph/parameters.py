"""Parameters: the values by which a scene or a game steers a graph."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import AnimGraphError
from ..fields import LARGEST_INTEGER, LARGEST_NUMBER, Boolean, Choice, Field, Integer, Number, Vector
from ..maths.arrays import Floats

PARAMETER_TYPES = {
    "number": "A value such as a speed",
    "integer": "A whole number",
    "boolean": "On or off",
    "trigger": "True for the one frame on which it is switched on",
    "vector": "Three numbers, such as a direction",
    "choice": "One of a list of names",
}
#: The types that pass through the values in between on their way from one to another.
EASED = ("number", "vector")
#: A parameter is a custom property of the rig, and Blender limits the length of its name.
LONGEST_NAME = 63

#: One value for each parameter, in the order of their declaration. A choice is given by its index,
#: and a trigger by its level, from which the runtime finds the rising edge.
Values = tuple[Any, ...]
#: For each keyed parameter, its values by frame, in the form of `Values`.
Keys = dict[str, dict[float, Any]]


@dataclass(frozen=True)
class Parameter:
    type: str = "number"
    #: As in the graph file: a choice by name. None stands for zero, false or the first choice.
    default: Any = None
    choices: tuple[str, ...] = ()
    #: The slider's ends for a number or an integer.
    minimum: float | None = None
    maximum: float | None = None
    description: str = ""
    #: For Perform mode: keys by Blender's names for them, each with the value that it asks for.
    keys: tuple[tuple[str, Any], ...] = ()
    #: The seconds in which those keys take a number or a vector from its default to the farthest value.
    response: float = 0.25

    @property
    def field(self) -> Field[Any]:
        """Checks a value as a user writes it, and tells the type of socket that carries it."""
        if self.type == "choice":
            return Choice("", next(iter(self.choices), ""), options=dict.fromkeys(self.choices, ""))
        low, high = self.limits
        if self.type == "number":
            return Number("", min(max(0.0, low), high), minimum=low, maximum=high)
        if self.type == "integer":
            return Integer("", int(min(max(0, low), high)), minimum=int(low), maximum=int(high))
        return Vector("") if self.type == "vector" else Boolean("")

    @property
    def kind(self) -> str:
        return "choice" if self.type == "choice" else self.field.kind

    @property
    def limits(self) -> tuple[float, float]:
        largest = LARGEST_INTEGER if self.type == "integer" else LARGEST_NUMBER
        low = -largest if self.minimum is None else self.minimum
        return low, largest if self.maximum is None else self.maximum

    @property
    def initial(self) -> Any:
        """The default, in the form of `Values`."""
        if self.type == "choice":
            return self.choices.index(self.default) if self.default in self.choices else 0
        return self.field.convert(self.field.default if self.default is None else self.default)

    def encode(self, value: object) -> Any:
        """Check a value as a user writes it, and give it in the form of `Values`."""
        checked = self.field.parse(value)
        return self.choices.index(checked) if self.type == "choice" else checked

    def decode(self, value: Any) -> Any:
        """Undo `encode`."""
        return self.choices[value] if self.type == "choice" else value

    def from_curves(self, numbers: Floats) -> list[Any]:
        """The value, in the form of `Values`, for each row of a (frame, component) array of curve samples.

        A number that is not finite gets through, so that the node that reads it can warn of it.
        """
        if self.type == "vector":
            return list(map(tuple, numbers.tolist()))
        column = numbers[:, 0]
        if self.type == "number":
            return np.where(np.isfinite(column), column.clip(*self.limits), column).tolist()
        if self.type in ("boolean", "trigger"):
            return (column >= 0.5).tolist()
        limits = (0, len(self.choices) - 1) if self.choices else self.limits
        return np.nan_to_num(column).clip(*limits).astype(int).tolist()


def check_name(name: str) -> None:
    if not name.strip():
        raise AnimGraphError("A parameter needs a name")
    if len(name.encode()) > LONGEST_NAME:
        raise AnimGraphError(f"The name of parameter '{name}' is longer than {LONGEST_NAME} bytes")
