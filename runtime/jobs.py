"""Long work, as generators that can be paused to show progress. Closing one undoes what it has begun."""

from collections.abc import Generator
from contextlib import closing
from typing import TypeVar

Result = TypeVar("Result")
#: Yields the fraction that is done, from 0 to 1.
Job = Generator[float, None, Result]


def part(work: Job[Result], index: int, count: int, size: int = 1) -> Job[Result]:
    """Run a job as `size` of `count` equal parts of a larger one, scaling its progress."""
    with closing(work):
        while True:
            try:
                done = next(work)
            except StopIteration as end:
                return end.value
            yield (index + done * size) / count


def finish(work: Job[Result]) -> Result:
    while True:
        try:
            next(work)
        except StopIteration as end:
            return end.value
