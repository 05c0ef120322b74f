"""Keeping the output of Blender's importers, exporters and renderer off the terminal."""

import ctypes
import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from pathlib import Path


@contextmanager
def quiet() -> Iterator[None]:
    """Much of the output is written by C code, so the file descriptors themselves are redirected too."""
    _flush()
    saved = {descriptor: os.dup(descriptor) for descriptor in (1, 2)}
    # A logger that is made meanwhile keeps the stream, so it must stay open.
    ignored = io.StringIO()
    with Path(os.devnull).open("wb") as nowhere, redirect_stdout(ignored), redirect_stderr(ignored):
        try:
            for descriptor in saved:
                os.dup2(nowhere.fileno(), descriptor)
            yield
        finally:
            _flush()
            for descriptor, original in saved.items():
                os.dup2(original, descriptor)
                os.close(original)


def _flush() -> None:
    # A logger may have kept the streams that were there before ours.
    for stream in filter(None, (sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__)):
        stream.flush()
    with suppress(OSError, TypeError, AttributeError):  # Windows has no process-wide C library to ask.
        ctypes.CDLL(None).fflush(None)
