"""Writing a solver once, for one rig and for a batch of them.

In a batch, a number that differs between rigs or frames is an array with a row for each, and so is any part
of a `Vec`, `Quat` or `Transform`. Arithmetic needs no change, except that `+=` would alter a shared array.
The functions here stand in for `math` and for branches, and give a row the same bits that it gets alone.

A common branch takes both ways, with `where`. A rare one is a plain `if rarely(...)`, whose body
never sees an array: the rows that would enter it leave the batch, and are solved alone afterwards.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import repeat
from typing import Any, TypeVar

import numpy as np
from numpy import count_nonzero, ndarray

from ..errors import AnimGraphError, DegenerateError
from .arrays import Flags

T = TypeVar("T")
#: Fewer rows than this are solved faster one by one.
FEWEST_ROWS = 8

_LOG_HALF = math.log(0.5)
_alone: ContextVar[Flags | None] = ContextVar("alone", default=None)
_new: Any = tuple.__new__


class _EmptyBatchError(Exception):
    """Every row has left the batch."""


@contextmanager
def batch(count: int) -> Iterator[Flags]:
    """Gives a flag for each row, which ends up set if its result is void and it must be solved alone.

    An error sets them all and ends the block, so that each rig meets the error by itself.
    """
    alone = np.zeros(count, dtype=bool)
    token = _alone.set(alone)
    try:
        with np.errstate(all="ignore"):
            yield alone
    except (_EmptyBatchError, AnimGraphError, DegenerateError):
        alone[:] = True
    finally:
        _alone.reset(token)


def rarely(condition: Any) -> bool:
    """The condition, for one rig. In a batch it is false, and the rows for which it holds leave."""
    if condition is False or (alone := _alone.get()) is None:
        return bool(condition)
    if count_nonzero(condition):
        alone |= condition
        if alone.all():
            raise _EmptyBatchError
    return False


def usually(condition: Any) -> bool:
    """The opposite of `rarely`: the rows for which it fails leave the batch."""
    return condition is True or not rarely(condition ^ True)


def leave_batch() -> None:
    """Call this before code that works on one rig only."""
    rarely(True)


def void_rows() -> list[bool]:
    """For each row of the present batch, whether it has left. Empty for one rig."""
    alone = _alone.get()
    return [] if alone is None else alone.tolist()


def anywhere(condition: Any) -> bool:
    """For skipping work that no row needs. It must not change the result of the other rows."""
    return bool(count_nonzero(condition) if type(condition) is ndarray else condition)


def everywhere(condition: Any) -> bool:
    return bool(count_nonzero(condition) == len(condition) if type(condition) is ndarray else condition)


def where(condition: Any, chosen: T, otherwise: T) -> T:
    """Row by row, of numbers or of tuples of them."""
    if type(condition) is not ndarray:
        return chosen if condition else otherwise
    if 0 < (count := count_nonzero(condition)) < len(condition):
        return _merged(condition, chosen, otherwise)
    return chosen if count else otherwise


def _merged(condition: Flags, chosen: Any, otherwise: Any) -> Any:
    if chosen is otherwise:
        return chosen
    if isinstance(chosen, tuple):
        return _new(type(chosen), map(_merged, repeat(condition), chosen, otherwise))
    return np.where(condition, chosen, otherwise)


def maximum(a: Any, b: Any) -> Any:
    """A NaN wins."""
    if type(a) is ndarray or type(b) is ndarray:
        return np.maximum(a, b)
    return a if a > b or a != a else b


def minimum(a: Any, b: Any) -> Any:
    """A NaN wins."""
    if type(a) is ndarray or type(b) is ndarray:
        return np.minimum(a, b)
    return a if a < b or a != a else b


def clamp(number: Any, low: Any = 0.0, high: Any = 1.0) -> Any:
    if type(number) is ndarray or type(low) is ndarray or type(high) is ndarray:
        return np.minimum(np.maximum(number, low), high)
    number = number if number > low or number != number else low
    return number if number < high or number != number else high


def sign(number: Any) -> Any:
    """-1 or 1. Either zero gives 1."""
    return where(number < 0, -1.0, 1.0)


def divisor(number: Any) -> Any:
    """1 in place of 0, for a quotient that does not matter then."""
    return where(number == 0, 1.0, number)


def is_finite(number: Any) -> Any:
    return np.isfinite(number) if type(number) is ndarray else math.isfinite(number)


def sqrt(number: Any) -> Any:
    return np.sqrt(number) if type(number) is ndarray else math.sqrt(number)


def decay(seconds: Any, half_life: float) -> Any:
    """The fraction that is left after some time."""
    return exp(seconds * (_LOG_HALF / half_life))


def exp(number: Any) -> Any:
    """For decay, so anything above 0 counts as 0."""
    number = minimum(number, 0.0)
    return _each(math.exp, number) if type(number) is ndarray else math.exp(number)


def cos_sin(angle: Any) -> tuple[Any, Any]:
    """Raises DegenerateError if the angle is infinite."""
    if rarely(is_infinite := abs(angle) == math.inf):
        raise DegenerateError
    if type(angle) is not ndarray:
        return math.cos(angle), math.sin(angle)
    angle = where(is_infinite, np.zeros(len(angle)), angle)
    return _each(math.cos, angle), _each(math.sin, angle)


def atan2(y: Any, x: Any) -> Any:
    # Adding zero drops the sign of a zero, which `minimum` and `maximum` leave to chance.
    y, x = y + 0.0, x + 0.0
    if type(y) is ndarray or type(x) is ndarray:
        return _each(math.atan2, *np.broadcast_arrays(y, x))
    return math.atan2(y, x)


def _each(function: Callable[..., float], *arrays: Any) -> Any:
    """Numpy's own versions of these functions differ from `math`'s in the last bit."""
    return np.fromiter(map(function, *[array.tolist() for array in arrays]), np.float64, len(arrays[0]))
