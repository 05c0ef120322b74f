"""The command line: `animgraph` as a Python package, `blender --command animgraph` as an extension."""

import sys
from collections.abc import Sequence
from contextlib import nullcontext

from ...runtime import AnimGraphError
from .arguments import parse
from .jobs import spread
from .quiet import quiet


def run(argv: Sequence[str]) -> int:
    """Returns the exit status: 0, 1 for a fault in the input, 2 for wrong usage."""
    try:
        arguments = parse(argv)
    except SystemExit as usage:
        return int(usage.code or 0)
    if getattr(arguments, "jobs", 1) > 1:
        return spread(list(argv), arguments.jobs, arguments.shard)
    try:
        with nullcontext() if arguments.verbose else quiet():
            # Blender is slow to import, so help and wrong usage do without it.
            from .. import registration
            from . import commands

            registration.register()
            report = getattr(commands, arguments.command)(arguments)
    except AnimGraphError as fault:
        print(f"animgraph: error: {fault}", file=sys.stderr)
        return 1
    for warning in (*arguments.warnings, *report.warnings):
        print(f"animgraph: warning: {warning}", file=sys.stderr)
    print(report.summary, flush=True)
    return 0


def main() -> None:
    sys.exit(run(sys.argv[1:]))
