"""Spreading an export over processes, each of which takes a shard of its files."""

import os
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen

NOTHING_TO_DO = "No file falls to this shard"


def run_sharded(argv: Sequence[str], jobs: int, shard: tuple[int, int]) -> tuple[int, str]:
    """Run a command once for each part of its shard. Returns the exit status, and what they have printed."""
    (index, count), running, status = shard, [], 0
    printed, told = list[str](), dict[str, None]()
    environment = os.environ | {"PYTHONIOENCODING": "utf-8"}
    with ExitStack() as stack:
        for job in range(jobs):
            own = ["--jobs", "1", "--shard", f"{index + job * count}/{count * jobs}"]
            # Of an option that is given twice the last counts, but what follows '--' is no option.
            at = argv.index("--") if "--" in argv else len(argv)
            words = [*_program(), *argv[:at], *own, *argv[at:]]
            # Pipes, as files would lose the message that the disk is full.
            process = Popen(words, stdin=DEVNULL, stdout=PIPE, stderr=PIPE, env=environment)
            stack.enter_context(process)
            stack.callback(process.terminate)
            running.append(process)
        for job, process in enumerate(running, 1):
            out, err = (data.decode(errors="replace").splitlines() for data in process.communicate())
            printed += [line for line in out if line and line != NOTHING_TO_DO]
            told |= dict.fromkeys(err)
            status |= process.returncode != 0
            if process.returncode not in (0, 1):
                told[f"animgraph: error: Job {job} ended with status {process.returncode}"] = None
    sys.stderr.writelines(f"{line}\n" for line in told)
    return status, "\n".join(printed)


def _program() -> list[str]:
    """The command that starts this same command line again."""
    blender = sys.modules["bpy"].app.binary_path if "bpy" in sys.modules else ""
    if blender and __name__.startswith("bl_ext."):
        return [blender, "--command", "animgraph"]
    folder = Path(__file__).parents[__name__.count(".")]
    console = __name__.removesuffix("cli.shards") + "console"
    start = f"import sys; sys.path.append({str(folder)!a}); from {console} import main; main()"
    # Without -P, a file in the current folder could take the place of a module.
    return [sys.executable, "-X", "utf8", "-P", "-c", start]
