"""From the values of single rigs or frames to the value of a batch, and back. Values are nested tuples."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import repeat
from types import NoneType
from typing import Any

import numpy as np

from .rows import rarely, void_rows

_new: Any = tuple.__new__


@dataclass(slots=True)
class Packed:
    """One row's value, in a form that goes from one batch to the next at almost no cost."""

    #: The value with zeros for its numbers.
    form: Any
    numbers: bytes

    def __sizeof__(self) -> int:
        return object.__sizeof__(self) + self.numbers.__sizeof__()


def stacked(values: Sequence[Any]) -> Any:
    """What all rows share stays as it is. A row that has None where others do not leaves the batch."""
    first = values[0]
    if first == values[-1] and values.count(first) == len(values):
        return unpacked(first)
    if isinstance(first, float | int):
        return np.fromiter(values, bool if type(first) is bool else np.float64, len(values))
    kinds = set(map(type, values))
    if NoneType in kinds:
        rarely(np.array([each is None for each in values]))
        other = next(each for each in values if each is not None)
        return stacked([other if each is None else each for each in values])
    if Packed in kinds:
        rows = [each.numbers if type(each) is Packed else _bytes(each) for each in values]
        table = np.frombuffer(b"".join(rows)).reshape(len(rows), -1).T.copy()
        return _filled(first.form if type(first) is Packed else first, iter(table))
    if isinstance(first, tuple):
        return _new(type(first), map(stacked, zip(*values, strict=True)))
    return np.fromiter(values, object, len(values))


def unstacked(value: Any, count: int) -> list[Any]:
    """Each row's own value."""
    if type(value) is np.ndarray:
        return value.tolist()
    if isinstance(value, tuple) and value:
        parts = [unstacked(part, count) for part in value]
        return list(map(partial(_new, type(value)), zip(*parts, strict=True)))
    return [value] * count


def packed(value: Any, count: int) -> list[Packed]:
    """`unstacked`, for a value that holds only floats and None."""
    numbers = list(_numbers(value))
    table, form = np.empty((len(numbers), count)), _filled(value, repeat(0.0))
    for index, number in enumerate(numbers):
        table[index] = number
    return [Packed(form, row.tobytes()) for row in table.T.copy()]


def unpacked(value: Any) -> Any:
    """One row's value, whether it is packed or not."""
    return (
        _filled(value.form, iter(np.frombuffer(value.numbers).tolist())) if type(value) is Packed else value
    )


def row_by_row(function: Callable[..., Any], *values: Any) -> Any:
    """Call a function that takes no arrays. Its results must all have one form."""
    if not (are_void := void_rows()):
        return function(*values)
    rows = unstacked(values, len(are_void))
    # A row that has left may hold NaNs, so another stands in for it.
    other = rows[are_void.index(False)]
    return stacked(
        [function(*other if is_void else row) for row, is_void in zip(rows, are_void, strict=True)]
    )


def _numbers(value: Any) -> Iterator[Any]:
    for part in value:
        if isinstance(part, tuple):
            yield from _numbers(part)
        elif part is not None:
            yield part


def _bytes(value: Any) -> bytes:
    return np.fromiter(_numbers(value), np.float64).tobytes()


def _filled(form: Any, numbers: Iterator[Any]) -> Any:
    parts = [
        _filled(part, numbers) if isinstance(part, tuple) else None if part is None else next(numbers)
        for part in form
    ]
    return _new(type(form), parts)
