"""Progress for long work, shown on the mouse cursor."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import bpy

#: Told the share of the work that is done, from 0 to 1.
Progress = Callable[[float], None]


def silent(_done: float) -> None:
    pass


def part(progress: Progress, index: int, count: int) -> Progress:
    """The progress of one of `count` equal parts."""
    return lambda done: progress((index + done) / count)


@contextmanager
def on_cursor() -> Iterator[Progress]:
    manager = bpy.context.window_manager
    assert manager is not None
    manager.progress_begin(0, 1)
    try:
        yield manager.progress_update
    finally:
        manager.progress_end()
