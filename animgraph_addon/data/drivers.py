"""Evaluating simple drivers without Blender: those that cannot fail and need no Python."""

import ast
import math
import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

_Term = Callable[[Mapping[str, float]], float]
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(math, name) for name in ("sin", "cos", "atan", "atan2", "radians", "degrees")},
    **{name: getattr(np, name) for name in ("floor", "ceil", "trunc", "abs")},
    "min": lambda *values: min(values),
    "max": lambda *values: max(values),
}
_SUMS: dict[str, Callable[[Sequence[float]], float]] = {
    "SUM": sum,
    "AVERAGE": lambda values: sum(values) / len(values),
    "MIN": min,
    "MAX": max,
}


class _LeftToBlenderError(Exception):
    pass


def function_of(curve: Any) -> Callable[[float, Sequence[float]], float] | None:
    """The driver as a function of the frame and its variables' values. None if Blender must evaluate it."""
    driver, names = curve.driver, [variable.name for variable in curve.driver.variables]
    # Without keys, `evaluate` starts from 0 where a driver starts from its own value.
    is_mapped = bool(curve.keyframe_points or curve.modifiers)
    if not driver.is_valid or (is_mapped and not curve.keyframe_points and not _is_replaced(curve)):
        return None
    mapped = curve.evaluate if is_mapped else np.float32
    if driver.type in _SUMS:
        combined = _SUMS[driver.type]
        return (lambda _frame, values: float(mapped(combined(values)))) if names else None
    if not driver.is_simple_expression or len({"frame", "pi", *names}) != len(names) + 2:
        return None
    try:
        term = _term(ast.parse(driver.expression.strip(), mode="eval").body)
    except (_LeftToBlenderError, SyntaxError):
        return None
    return lambda frame, values: float(
        mapped(term(dict(zip(names, values, strict=True), frame=frame, pi=math.pi)))
    )


def _is_replaced(curve: Any) -> bool:
    first = curve.modifiers[0]
    is_partial = first.mute or first.use_restricted_range or first.use_influence
    return bool(
        len(curve.modifiers) == 1 and first.type == "GENERATOR" and not (first.use_additive or is_partial)
    )


def _term(node: ast.expr) -> _Term:
    match node:
        case ast.Constant(int(number) | float(number)):
            return lambda _: float(number)
        case ast.Name(name):
            return operator.itemgetter(name)
        case ast.IfExp(test, body, other):
            return _applied(lambda is_true, a, b: a if is_true else b, test, body, other)
        case ast.Call(ast.Name(name), arguments) if name in _FUNCTIONS:
            return _applied(_FUNCTIONS[name], *arguments)
        case ast.UnaryOp(sign, operand) if type(sign) in _OPERATORS:
            return _applied(_OPERATORS[type(sign)], operand)
        case ast.BinOp(_, ast.Div(), divisor) if not (isinstance(divisor, ast.Constant) and divisor.value):
            # Blender switches a driver off once it has divided by zero.
            raise _LeftToBlenderError
        case ast.BinOp(left, symbol, right) | ast.Compare(left, [symbol], [right]) if (
            type(symbol) in _OPERATORS
        ):
            return _applied(_OPERATORS[type(symbol)], left, right)
    raise _LeftToBlenderError


def _applied(function: Callable[..., Any], *arguments: ast.expr) -> _Term:
    terms = list(map(_term, arguments))
    return lambda names: float(function(*(term(names) for term in terms)))
