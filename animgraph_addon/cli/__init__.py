"""The command line: `animgraph` as a Python package, `blender --command animgraph` as an extension."""

import os
import sys
from argparse import Namespace
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from io import TextIOWrapper
from pathlib import Path

from ...runtime import AnimGraphError
from .. import notices
from .arguments import parse
from .quiet import quiet
from .shards import run_sharded


def run(argv: Sequence[str], register: Callable[[], None] | None = None) -> int:
    """Returns the exit status: 0, 1 for an error in the input or the output, 2 for wrong usage.

    Outside Blender, `register` adds AnimGraph to it once a command needs that.
    """
    if isinstance(sys.stdout, TextIOWrapper):
        # As Python does for errors: a letter that the console's code page lacks is printed as an escape.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        arguments = parse(argv)
    except SystemExit as usage:
        return int(usage.code or 0)
    try:
        if getattr(arguments, "jobs", 1) > 1:
            status, summary = run_sharded(list(argv), arguments.jobs, arguments.shard)
        else:
            status, summary = 0, _run_here(arguments, register)
        _print(summary)
    except AnimGraphError as error:
        print(f"animgraph: error: {error}", file=sys.stderr)
        return 1
    return status


def _run_here(arguments: Namespace, register: Callable[[], None] | None) -> str:
    with nullcontext() if arguments.verbose else quiet(), notices.collected() as told:
        # Blender is slow to import, so help and wrong usage do without it.
        from . import commands

        if register:
            register()
        report = getattr(commands, arguments.command)(arguments)
    for warning in dict.fromkeys(map(str, (*arguments.warnings, *report.warnings, *told))):
        print(f"animgraph: warning: {warning}", file=sys.stderr)
    return report.summary


def _print(summary: str) -> None:
    try:
        print(summary, end="\n" if summary else "", flush=True)
    except OSError as error:
        # Python would try again as it exits.
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), sys.stdout.fileno())
        raise AnimGraphError(f"Cannot write the output: {error.strerror}") from None
