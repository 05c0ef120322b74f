"""A cold replay of the demo character, against release 0.1.0.

Run as a script, it times whichever `animgraph` it imports. So it uses only what that release has.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import bpy

import animgraph

RELEASE, FRAMES, ROUNDS = "48bc9cb", 2000, 3
ROOT = Path(__file__).resolve().parents[1]


def replay_time() -> float:
    """The seconds of processor time from the demo's first frame to a pose late in its shot."""
    animgraph.register()
    bpy.ops.wm.read_homefile(use_empty=True)
    rig = animgraph.add_demo()
    # The clips are read beforehand.
    animgraph.evaluate(rig, 250)
    animgraph.reinitialise(rig)
    start = time.process_time()
    animgraph.evaluate(rig, FRAMES)
    return time.process_time() - start


def timed(checkout: Path) -> float:
    """In a process of its own, as both versions have one name."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "animgraph").symlink_to(checkout)
        environment = os.environ | {"PYTHONPATH": folder}
        return float(subprocess.check_output([sys.executable, __file__], env=environment).split()[-1])


def report_replay() -> None:
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.check_output(["git", "archive", RELEASE], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        pairs = [(timed(Path(folder)), timed(ROOT)) for _ in range(ROUNDS)]
    then, now = (statistics.median(column) for column in zip(*pairs, strict=True))
    ratios = sorted(old / new for old, new in pairs)
    print(
        f"Cold replay of {FRAMES:,} frames of the demo: 0.1.0 {then:.2f} s, now {now:.2f} s: "
        f"{statistics.median(ratios):.2f}x as fast "
        f"(rounds from {ratios[0]:.2f} to {ratios[-1]:.2f}; target 2.5)"
    )


if __name__ == "__main__":
    print(replay_time(), flush=True)
    # Blender would print more as it exits.
    os._exit(0)
