"""What each operator does, and how tightly it binds."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ..names import is_same
from . import arithmetic, geometry
from .values import LONGEST_TEXT, CFrame, EvaluationError, Vector2, kind_of, number_text

Binary = Callable[[Any, Any], Any]

#: How tightly `not` and unary minus bind: above `*`, below `^`.
UNARY_PRECEDENCE = 7
LOGICAL_PRECEDENCE = {"or": 1, "and": 2}

_VECTORS = (tuple, Vector2)


@dataclass(frozen=True)
class Operator:
    precedence: int
    on_numbers: Binary
    #: For operands that are not both numbers. It may raise `EvaluationError`.
    on_others: Binary


def negative(value: Any) -> Any:
    if type(value) is float:
        return -value
    if type(value) in _VECTORS:
        return geometry.negated(value)
    raise EvaluationError(f"Cannot negate {kind_of(value)}")


def _mismatch(verb: str, a: Any, b: Any) -> EvaluationError:
    return EvaluationError(f"Cannot {verb} {kind_of(a)} and {kind_of(b)}")


def _equal(a: Any, b: Any) -> bool:
    if type(a) is not type(b):
        return False
    if type(a) is str:
        return is_same(a, b)
    # Python's tuples would take a NaN to equal itself.
    return all(map(operator.eq, a, b)) if isinstance(a, tuple) else a == b


def _ordering(compare: Binary) -> Operator:
    def on_others(a: Any, b: Any) -> bool:
        if type(a) is str and type(b) is str:
            return compare(a, b)
        raise _mismatch("compare", a, b)

    return Operator(3, compare, on_others)


def _join(a: Any, b: Any) -> str:
    if type(a) not in (str, float) or type(b) not in (str, float):
        raise _mismatch("join", a, b)
    text = (a if type(a) is str else number_text(a)) + (b if type(b) is str else number_text(b))
    if len(text) > LONGEST_TEXT:
        raise EvaluationError(f"The joined text passes the limit of {LONGEST_TEXT:,} characters")
    return text


def _additive(verb: str, combine: Binary) -> Operator:
    def on_others(a: Any, b: Any) -> Any:
        if type(a) is type(b) and type(a) in _VECTORS:
            return type(a)(map(combine, a, b))
        if type(a) is CFrame and type(b) is tuple:
            return CFrame((*map(combine, a, b), *a[3:]))
        raise _mismatch(verb, a, b)

    return Operator(5, combine, on_others)


def _scaling(verb: str, combine: Binary) -> Operator:
    def on_others(a: Any, b: Any) -> Any:
        if type(a) is type(b) and type(a) in _VECTORS:
            return type(a)(map(combine, a, b))
        if type(a) in _VECTORS and type(b) is float:
            return type(a)(combine(part, b) for part in a)
        if type(a) is float and type(b) in _VECTORS:
            return type(b)(combine(a, part) for part in b)
        if combine is operator.mul and type(a) is CFrame:
            if type(b) is CFrame:
                return geometry.composed(a, b)
            if type(b) is tuple:
                return geometry.transformed(a, b)
        raise _mismatch(verb, a, b)

    return Operator(6, combine, on_others)


def _numeric(precedence: int, verb: str, combine: Binary) -> Operator:
    def on_others(a: Any, b: Any) -> Any:
        raise _mismatch(verb, a, b)

    return Operator(precedence, combine, on_others)


_UNEQUAL = Operator(3, operator.ne, lambda a, b: not _equal(a, b))

OPERATORS = {
    "<": _ordering(operator.lt),
    "<=": _ordering(operator.le),
    ">": _ordering(operator.gt),
    ">=": _ordering(operator.ge),
    "==": Operator(3, operator.eq, _equal),
    "~=": _UNEQUAL,
    "!=": _UNEQUAL,
    # Luau joins from the right. From the left gives the same text, and a long chain needs no nesting.
    "..": Operator(4, _join, _join),
    "+": _additive("add", operator.add),
    "-": _additive("subtract", operator.sub),
    "*": _scaling("multiply", operator.mul),
    "/": _scaling("divide", arithmetic.divide),
    "//": _scaling("divide", arithmetic.floor_divide),
    "%": _numeric(6, "take the remainder of", arithmetic.modulo),
    "^": _numeric(8, "take the power of", arithmetic.power),
}
