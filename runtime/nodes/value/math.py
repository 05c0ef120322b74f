"""The nodes that work on numbers and Booleans."""

import math
import operator
from collections.abc import Callable
from typing import Any

from ...fields import Boolean, Choice, Number
from ...graph.node import ValueNode

#: For each operation its help, how many of the node's pins it takes, and its function.
Operations = dict[str, tuple[str, int, Callable[..., Any]]]


def choice_of(operations: Operations) -> Choice:
    options = {name: about for name, (about, _, _) in operations.items()}
    return Choice("The operation", next(iter(operations)), options=options)


def taking(count: int, operations: Operations) -> Any:
    """`needs` for a pin that only the operations with this many operands use."""
    return ("operation", *(name for name, (_, operands, _) in operations.items() if operands >= count))


def _power(a: float, b: float) -> float:
    try:
        return math.pow(a, b)
    except (OverflowError, ValueError):
        return math.nan


_ARITHMETIC: Operations = {
    "add": ("A + B", 2, operator.add),
    "subtract": ("A - B", 2, operator.sub),
    "multiply": ("A * B", 2, operator.mul),
    "divide": ("A / B, or 0 if B is 0", 2, lambda a, b: a / b if b else 0.0),
    "minimum": ("The smaller of A and B", 2, min),
    "maximum": ("The larger of A and B", 2, max),
    "clamp": ("A, kept between B and C", 3, lambda a, b, c: sorted((a, b, c))[1]),
    "mix": ("From A to B by the factor C", 3, lambda a, b, c: a + (b - a) * c),
    "modulo": ("What is left of A after whole Bs, with the sign of B", 2, lambda a, b: a % b if b else 0.0),
    "power": ("A to the power of B", 2, _power),
    "square_root": ("The root of A, or 0 if A is negative", 1, lambda a: math.sqrt(max(a, 0.0))),
    "absolute": ("A without its sign", 1, abs),
    "sign": ("-1, 0 or 1", 1, lambda a: (a > 0) - (a < 0)),
    "round": ("The nearest whole number, with halves going up", 1, lambda a: math.floor(a + 0.5)),
    "floor": ("A rounded down", 1, math.floor),
    "ceiling": ("A rounded up", 1, math.ceil),
    "sine": ("Of A in radians", 1, math.sin),
    "cosine": ("Of A in radians", 1, math.cos),
    "arctan2": ("The direction in radians of the point with Y = A and X = B", 2, math.atan2),
}
_COMPARISONS: Operations = {
    "equal": ("A = B, exactly", 2, operator.eq),
    "not_equal": ("A ≠ B", 2, operator.ne),
    "less_than": ("A < B", 2, operator.lt),
    "less_than_or_equal": ("A ≤ B", 2, operator.le),
    "greater_than": ("A > B", 2, operator.gt),
    "greater_than_or_equal": ("A ≥ B", 2, operator.ge),
}
_LOGIC: Operations = {
    "and": ("Both are true", 2, operator.and_),
    "or": ("At least one is true", 2, operator.or_),
    "not": ("A is false", 1, operator.not_),
    "xor": ("Just one is true", 2, operator.xor),
}


class Math(ValueNode):
    """Calculate a number."""

    type = "math"
    category = "Value"

    operation = choice_of(_ARITHMETIC)
    a = Number("The first operand", pin=True)
    b = Number("The second operand", pin=True, needs=taking(2, _ARITHMETIC))
    c = Number("The third operand", 1.0, pin=True, needs=taking(3, _ARITHMETIC))

    def value(self, dt: float) -> float:
        _, count, function = _ARITHMETIC[self.operation]
        return self.finite(float(function(*(self.a, self.b, self.c)[:count])))


class Compare(ValueNode):
    """Compare two numbers."""

    type = "compare"
    category = "Value"
    kind = "boolean"

    operation = choice_of(_COMPARISONS)
    a = Number("The number on the left", pin=True)
    b = Number("The number on the right", pin=True)

    def value(self, dt: float) -> bool:
        return _COMPARISONS[self.operation][2](self.a, self.b)


class BooleanMath(ValueNode):
    """Combine Booleans."""

    type = "boolean_math"
    category = "Value"
    kind = "boolean"

    operation = choice_of(_LOGIC)
    a = Boolean("The first operand", pin=True)
    b = Boolean("The second operand", pin=True, needs=taking(2, _LOGIC))

    def value(self, dt: float) -> bool:
        _, count, function = _LOGIC[self.operation]
        return function(*(self.a, self.b)[:count])
