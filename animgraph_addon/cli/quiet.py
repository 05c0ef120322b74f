"""Keeping the chatter of Blender's importers, exporters and renderer off the terminal."""

import ctypes
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress


@contextmanager
def quiet(is_wanted: bool = True) -> Iterator[None]:
    """Much of it is written by C code, so the file descriptors themselves are redirected."""
    _flush()
    saved = {descriptor: os.dup(descriptor) for descriptor in ((1, 2) if is_wanted else ())}
    nowhere = os.open(os.devnull, os.O_WRONLY)
    try:
        for descriptor in saved:
            os.dup2(nowhere, descriptor)
        yield
    finally:
        _flush()
        for descriptor, original in saved.items():
            os.dup2(original, descriptor)
            os.close(original)
        os.close(nowhere)


def _flush() -> None:
    sys.stdout.flush()
    sys.stderr.flush()
    with suppress(OSError, TypeError, AttributeError):  # Windows has no process-wide C library to ask.
        ctypes.CDLL(None).fflush(None)
