"""A long run of random edits raises nothing, and leaves the poses that a fresh process gives."""

import os

import bpy
import numpy as np
import pytest

from support.processes import ROOT, python

#: Set ANIMGRAPH_SEEDS to '1 2 3' for other runs.
SEEDS = os.environ.get("ANIMGRAPH_SEEDS", "0").split()
#: The suite has time for the whole run on the version that has the fewest other tests.
COUNT = int(os.environ.get("ANIMGRAPH_EDITS", 2000 if bpy.app.version < (4, 3) else 400))
#: Has the C library fill all memory that is freed.
FILLING = {"MALLOC_PERTURB_": "1", "GLIBC_TUNABLES": "glibc.malloc.tcache_count=0"}
EDITING = """
    import sys, animgraph
    from support.random_edits import Editor
    animgraph.register()
    print(Editor(int(sys.argv[1]), sys.argv[2]).run(int(sys.argv[3])))
"""
FRESH = """
    import sys, bpy, numpy, pathlib, animgraph
    from support.random_edits import poses
    animgraph.register()
    for path in pathlib.Path(sys.argv[1]).glob("check*.blend"):
        bpy.ops.wm.open_mainfile(filepath=str(path))
        numpy.save(path.with_suffix(".fresh.npy"), poses())
"""


@pytest.mark.parametrize("seed", SEEDS)
def test_random_edits_leave_the_pose_of_a_fresh_process(tmp_path, seed):
    """In a process of its own, in which freed memory is filled so that a stale reference shows."""
    paths = os.pathsep.join(map(str, (ROOT.parent, ROOT / "tests", os.environ.get("PYTHONPATH", ""))))
    done = python(EDITING, seed, tmp_path, COUNT, env={"PYTHONPATH": paths} | FILLING)
    print(done.stdout.splitlines()[-1])
    python(FRESH, tmp_path, env={"PYTHONPATH": paths})
    files = sorted(tmp_path.glob("check*.blend"))
    moving = 0
    for path in files:
        edited, fresh = (np.load(path.with_suffix(suffix)) for suffix in (".npy", ".fresh.npy"))
        assert np.array_equal(edited, fresh), path.name
        moving += np.ptp(edited, axis=0).max() > 0.01
    assert len(files) == COUNT // 100 and moving >= len(files) / 2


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
