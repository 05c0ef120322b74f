"""Arithmetic on floats that gives infinity or NaN, as Luau's does, where Python's would raise."""

import math
from collections.abc import Callable

from .values import EvaluationError

Unary = Callable[[float], float]


def divide(a: float, b: float) -> float:
    return a / b if b else a * math.copysign(math.inf, b)


def floor(x: float) -> float:
    return math.copysign(math.floor(x), x) if math.isfinite(x) else x


def ceil(x: float) -> float:
    return -floor(-x)


def floor_divide(a: float, b: float) -> float:
    return floor(divide(a, b))


def modulo(a: float, b: float) -> float:
    return a - floor_divide(a, b) * b


def power(a: float, b: float) -> float:
    try:
        return math.pow(a, b)
    except (OverflowError, ValueError):
        if a < 0 and b != floor(b):
            return math.nan
        return math.copysign(math.inf, a) if b % 2 == 1 else math.inf


def total(function: Callable[..., float]) -> Callable[..., float]:
    """The function with NaN outside its domain and infinity where it overflows."""

    def guarded(*numbers: float) -> float:
        try:
            return function(*numbers)
        except ValueError:
            return math.nan
        except OverflowError:
            return math.inf

    return guarded


sin, cos, _sinh = total(math.sin), total(math.cos), total(math.sinh)


def sinh(x: float) -> float:
    return math.copysign(_sinh(x), x)


def _logarithm(function: Unary) -> Unary:
    return lambda x: function(x) if x > 0 else -math.inf if x == 0 else math.nan


_ln, _log2, log10 = _logarithm(math.log), _logarithm(math.log2), _logarithm(math.log10)


def log(x: float, base: float | None = None) -> float:
    if base is None:
        return _ln(x)
    return _log2(x) if base == 2 else log10(x) if base == 10 else divide(_ln(x), _ln(base))


def ldexp(x: float, exponent: float) -> float:
    if math.isnan(exponent):
        return math.nan
    try:
        # No float survives a shift of 4096 bits.
        return math.ldexp(x, int(clamp(exponent, -4096.0, 4096.0)))
    except OverflowError:
        return math.copysign(math.inf, x)


def whole_part(x: float) -> float:
    return math.modf(x)[1]


def nearest(x: float) -> float:
    """Halves go away from zero."""
    fraction, whole = math.modf(x)
    return whole + math.copysign(1.0, x) if abs(fraction) >= 0.5 else whole


def sign(x: float) -> float:
    return float((x > 0) - (x < 0))


def clamp(x: float, low: float, high: float) -> float:
    if low > high:
        raise EvaluationError("The minimum of 'clamp' is above its maximum")
    return low if x < low else high if x > high else x


def lerp(a: float, b: float, t: float) -> float:
    return b if t == 1 else a + (b - a) * t


def remap(x: float, low: float, high: float, new_low: float, new_high: float) -> float:
    return new_low + divide((x - low) * (new_high - new_low), high - low)
