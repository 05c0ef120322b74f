"""Random edits and operators raise nothing, lose none of the user's work, and leave a fresh process's poses.

Each seed is a shard of its own. This makes 20,000 edits:

    export ANIMGRAPH_SEEDS="$(seq 20)" ANIMGRAPH_EDITS=1000
    python scripts/dev.py test --all tests/scenarios/test_random_edits.py
"""

import json
import os

import bpy
import numpy as np
import pytest

from support.processes import ROOT, python

SEEDS = os.environ.get("ANIMGRAPH_SEEDS", "0").split()
#: For each seed. These are enough for every operator to come up.
COUNT = int(os.environ.get("ANIMGRAPH_EDITS", 500))
#: Has the C library fill all memory that is freed.
FILLING = {"MALLOC_PERTURB_": "1", "GLIBC_TUNABLES": "glibc.malloc.tcache_count=0"}
EDITING = """
    import json, sys, warnings, animgraph
    from support.blender.random_edits import Editor
    animgraph.register()
    warnings.simplefilter("ignore", UserWarning)
    print(json.dumps(Editor(int(sys.argv[1]), sys.argv[2]).run(int(sys.argv[3]))))
"""
FRESH = """
    import sys, bpy, numpy, pathlib, animgraph
    from support.blender.random_edits import poses
    animgraph.register()
    for path in pathlib.Path(sys.argv[1]).glob("check*.blend"):
        bpy.ops.wm.open_mainfile(filepath=str(path))
        numpy.save(path.with_suffix(".fresh.npy"), poses())
"""


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS)
def test_random_edits_lose_nothing_and_leave_the_pose_of_a_fresh_process(tmp_path, seed):
    """In a process of its own, in which freed memory is filled so that a stale reference shows."""
    paths = os.pathsep.join(map(str, (ROOT.parent, ROOT / "tests", os.environ.get("PYTHONPATH", ""))))
    done = python(
        EDITING,
        seed,
        tmp_path,
        COUNT,
        timeout=COUNT,
        env={"PYTHONPATH": paths, "PYTHONHASHSEED": "0"} | FILLING,
    )
    print(line := next(line for line in done.stdout.splitlines() if line.startswith('{"tried"')))
    summary, registered = json.loads(line), set(dir(bpy.ops.animgraph))
    assert set(summary["tried"]) == registered
    assert len(summary["finished"]) > 0.8 * len(registered)
    assert {"key", "marker", "named"} <= set(summary["work"])
    python(FRESH, tmp_path, env={"PYTHONPATH": paths})
    files = sorted(tmp_path.glob("check*.blend"))
    moving = 0
    for path in files:
        edited, fresh = (np.load(path.with_suffix(suffix)) for suffix in (".npy", ".fresh.npy"))
        assert np.array_equal(edited, fresh), path.name
        moving += np.ptp(edited, axis=0).max() > 0.01
    assert len(files) == COUNT // 100 and moving >= len(files) / 2


@pytest.mark.slow
def test_a_group_input_can_be_added_to_a_group_that_has_ports():
    script = """
        import bpy, animgraph
        animgraph.register()
        tree = bpy.data.node_groups.new("Group", "AnimGraphTree")
        door, out = (tree.nodes.new(f"AnimGraphNode{kind}") for kind in ("GroupInput", "Mirror"))
        tree.links.new(door.outputs[-1], out.inputs[0])
        print([socket.name for socket in tree.nodes.new("AnimGraphNodeGroupInput").outputs])
    """
    assert "['Pose', '']" in python(script, env=FILLING).stdout
