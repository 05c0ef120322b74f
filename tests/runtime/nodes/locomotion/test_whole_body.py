"""The nodes that turn the whole body give the same bits in playback, a seek, a bake and a crowd."""

import numpy as np
import pytest

from animgraph.runtime import evaluate_batch
from support.graphs import link
from support.warping import ANIMAL, PERSON, bend, follow, walker


def rig(body, index=0):
    nodes = {"type": "orientation_warp", "direction": link("way")}, {"type": "lean"}, {"type": "spine_bend"}
    curve = bend(1.5 + index / 4, 0.1)
    return walker(follow(), *nodes, body=body, curve=curve, way=lambda frame: 1.4 + frame / 15 - index / 2)


@pytest.mark.parametrize(("body", "count"), [(ANIMAL, 12), pytest.param(PERSON, 60, marks=pytest.mark.slow)])
def test_a_seek_a_sub_frame_and_a_bake_give_the_poses_that_playing_does(body, count):
    played, sought, baked = (rig(body) for _ in range(3))
    poses = np.array([played.pose(frame).data for frame in range(count)])
    for frame in (count - 1, *range(3, count, 4)):
        assert sought.pose(frame - 0.001).data == pytest.approx(poses[frame], abs=1e-3)
        assert sought.pose(frame + 0.001).data == pytest.approx(poses[frame], abs=1e-3)
        assert sought.pose(frame).data.tobytes() == poses[frame].tobytes()
    assert evaluate_batch([baked.plan(frame) for frame in range(count)]).data.tobytes() == poses.tobytes()


def test_a_crowd_moves_as_its_rigs_do_alone():
    crowd = [rig(ANIMAL, index) for index in range(8)]
    together = evaluate_batch([each.plan(6) for each in crowd]).data
    assert together.tobytes() == np.array([each.pose(6).data for each in crowd]).tobytes()
