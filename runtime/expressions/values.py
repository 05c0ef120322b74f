"""The kinds of value, and how they enter and leave an expression.

Inside, a number is always a float and a Vector3 a plain tuple, so `type(value)` tells every kind apart.
"""

import math
from decimal import Decimal
from typing import Any

#: The most characters in an expression, and in a string that it joins.
LONGEST_TEXT = 10_000

Floats = tuple[float, ...]


class EvaluationError(Exception):
    """An error whose position in the text is added by the closure that catches it."""


class Vector2(Floats):
    """X and Y."""


class Color3(Floats):
    """Red, green and blue, with 1 as full strength."""


class CFrame(Floats):
    """The position, then the rotated X, Y and Z axes: twelve numbers."""


KINDS: dict[type, str] = {
    float: "a number",
    bool: "a Boolean",
    str: "text",
    type(None): "nil",
    tuple: "a Vector3",
    Vector2: "a Vector2",
    Color3: "a Color3",
    CFrame: "a CFrame",
}


def kind_of(value: Any) -> str:
    return KINDS[type(value)]


def to_float(number: float) -> float:
    try:
        return float(number)
    except OverflowError:
        return math.inf if number > 0 else -math.inf


def from_input(value: Any, name: str) -> Any:
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, str):
        return str(value)
    if isinstance(value, int | float):
        return to_float(value)
    is_triple = isinstance(value, tuple | list) and len(value) == 3
    if is_triple and all(isinstance(part, int | float) for part in value):
        return tuple(map(to_float, value))
    raise EvaluationError(f"'{name}' is not a number, a Boolean, text or a vector")


def to_result(value: Any) -> Any:
    if type(value) is Vector2:
        return (*value, 0.0)
    return value[:3] if isinstance(value, tuple) else value


def number_text(number: float) -> str:
    """As Luau prints it: the fewest digits that read back, in full from 1e-6 to below 1e21."""
    text = repr(number)
    if "e" in text and 1e-6 <= abs(number) < 1e21:
        return f"{Decimal(text):f}"
    return text.removesuffix(".0")
