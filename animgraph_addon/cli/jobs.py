"""Spreading an export over processes, each of which takes a shard of its files."""

import subprocess
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryFile

NOTHING_TO_DO = "No file falls to this shard"


def spread(argv: Sequence[str], jobs: int, shard: tuple[int, int]) -> int:
    """Run a command once for each part of its shard. Returns the exit status."""
    (index, count), running, status = shard, [], 0
    told: dict[str, None] = {}
    with ExitStack() as stack:
        for job in range(jobs):
            out, err = (stack.enter_context(TemporaryFile()) for _ in range(2))
            own = ["--jobs", "1", "--shard", f"{index + job * count}/{count * jobs}"]
            # Of an option that is given twice the last counts, but what follows '--' is no option.
            at = argv.index("--") if "--" in argv else len(argv)
            words = [*_program(), *argv[:at], *own, *argv[at:]]
            process = subprocess.Popen(words, stdin=subprocess.DEVNULL, stdout=out, stderr=err)
            stack.callback(process.wait)
            stack.callback(process.terminate)
            running.append((process, out, err))
        for job, (process, out, err) in enumerate(running, 1):
            status |= process.wait() != 0
            for file, is_error in ((out, False), (err, True)):
                file.seek(0)
                lines = file.read().decode(errors="replace").splitlines()
                if is_error:
                    told |= dict.fromkeys(lines)
                else:
                    sys.stdout.writelines(f"{line}\n" for line in lines if line and line != NOTHING_TO_DO)
            if process.returncode not in (0, 1):
                told[f"animgraph: error: Job {job} ended with status {process.returncode}"] = None
    sys.stderr.writelines(f"{line}\n" for line in told)
    sys.stdout.flush()
    return status


def _program() -> list[str]:
    """What starts this same command line again."""
    blender = sys.modules["bpy"].app.binary_path if "bpy" in sys.modules else ""
    if blender and __name__.startswith("bl_ext."):
        return [blender, "--command", "animgraph"]
    folder = Path(__file__).parents[__name__.count(".")]
    start = f"import sys; sys.path.append({str(folder)!a}); from {__package__} import main; main()"
    # Without -P, a file in the current folder could take the place of a module.
    return [sys.executable, "-X", "utf8", "-P", "-c", start]
