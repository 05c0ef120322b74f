"""Passing warnings to the user: in an operator's report, or to a script as Python warnings."""

import inspect
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

_listeners: list[list[str]] = []


def tell(*messages: object) -> None:
    for message in dict.fromkeys(map(str, messages)):
        if _listeners:
            _listeners[-1].append(message)
        else:
            warnings.warn(message, stacklevel=_callers_level())


@contextmanager
def collected() -> Iterator[list[str]]:
    """Collect the block's notices in a list, instead of raising Python warnings."""
    _listeners.append([])
    try:
        yield _listeners[-1]
    finally:
        _listeners.pop()


def _callers_level() -> int:
    """Python shows a warning once for each line, so it must name the script's line."""
    frame, level = inspect.currentframe(), 0
    while frame and frame.f_globals.get("__name__", "").startswith((f"{__package__}.", "contextlib")):
        frame, level = frame.f_back, level + 1
    return level
