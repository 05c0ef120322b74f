"""Foot Lock gives a rig the same bits frame by frame, in a replay and in a crowd."""

import math

import numpy as np
import pytest

from animgraph.runtime import Rig, Vec, evaluate_batch
from animgraph.runtime.nodes.locomotion.foot_lock import FootLock
from animgraph.runtime.rig.scene_query import CollisionObject
from support import strides
from support.controls import Stage, composed, keyed
from support.graphs import blend, clip, link, player

COUNT = 11
SKELETON = strides.skeleton()
CLIPS = [
    strides.as_clip(strides.stepping(2, travels=True, turn=0.5), "Walk"),
    strides.as_clip(strides.breathing(), "Idle"),
]


def stairs(start, _down):
    """Sloping steps, which end at X = 3."""
    height = 0.08 * math.floor(-2 * start.y) + 0.1 * start.x
    return (Vec(start.x, start.y, height), Vec(-0.1, 0, 1)) if start.x < 3 and start.z > height else None


class Ground(Stage):
    def collision_objects(self, collection):
        moves = collection == "Deck"
        return [CollisionObject("stairs", nearest=stairs, cast=stairs, is_animated=moves, is_platform=moves)]


def deck(frame):
    return composed((0.01 * frame, 0.2, 0.004 * frame), (0.002 * frame, 0, 0.02 * frame))


def placement(index):
    """Rig 0 is cut elsewhere, 1 shrinks to nothing for a frame, and 2 is nudged. 3 and 6 keep turning."""

    def matrix(frame):
        nudge = 0.03 * (index == 2) * min(frame, 5)
        y, yaw = 5.0 * (index == 0 and frame > 4) + nudge, index + nudge + 0.05 * frame * (index in (3, 6))
        scale = (index != 1 or frame != 5) * (1 + index / 20)
        return composed((0.4 * index, y, 0), (0, 0, yaw), (scale,) * 3)

    return matrix


def rig(index, ground):
    """Rig 4 teleports, and 5 lets go of its feet."""
    walk = clip("Walk", root_horizontal=True, root_yaw=True, speed=0.7 + index / 10)
    nodes = {
        "walk": walk,
        "idle": clip("Idle"),
        "clip": blend(float(index not in (2, 6, 7)), {"idle": 0, "walk": 1}),
        "warp": {"type": "stride_warp", "pose": link("clip"), "stride_scale": 1 + index % 3 / 5},
        "lock": {"type": "foot_lock", "pose": link("warp"), "ground": ground, "lock": link("locks")},
        "out": {
            "type": "output",
            "pose": link("lock"),
            "root_motion": "object" if ground == "Deck" else "in_place",
        },
    }
    stage = Ground(rig=placement(index), stairs=lambda frame: deck(frame * (ground == "Deck")))
    settings = Rig(lambda: SKELETON, scene=stage)
    played = player(nodes, CLIPS, {"locks": "boolean"}, layout=strides.LAYOUT, rate=24, rig=settings)
    stage.queries = played.instance.context.queries
    return keyed(played, {"locks": {0: True, 4: index != 5}, "teleport": {3: index == 4, 4: False}})


@pytest.mark.parametrize(
    ("ground", "frames"),
    [("", 7), *(pytest.param(ground, 30, marks=pytest.mark.slow) for ground in ("", "Ground", "Deck"))],
)
def test_a_crowd_moves_as_its_rigs_do_alone(ground, frames, monkeypatch):
    crowd, twins = ([rig(index, ground) for index in range(COUNT)] for _ in range(2))
    calls, next_result = [], FootLock.next_result
    monkeypatch.setattr(FootLock, "next_result", lambda *given: calls.append(1) or next_result(*given))
    warned = set()
    for frame in (*range(frames), frames - 0.5):
        calls.clear()
        poses = evaluate_batch([each.plan(frame) for each in crowd])
        assert len(calls) == 1 or frame in (0, 3, 5, 6)
        for index, (each, twin) in enumerate(zip(crowd, twins, strict=True)):
            assert twin.pose(frame).data.tobytes() == poses.data[index].tobytes()
            assert twin.problems == each.problems
            warned |= {(index, frame)} if each.problems else set()
    assert warned == {(1, 5)}


@pytest.mark.parametrize("ground", ["", "Ground", pytest.param("Deck", marks=pytest.mark.slow)])
@pytest.mark.parametrize("index", [1, 3])
def test_a_replay_and_a_bake_give_the_poses_that_playing_does(ground, index):
    played, replayed, baked = (rig(index, ground) for _ in range(3))
    poses = np.array([played.pose(frame).data for frame in range(12)])
    assert replayed.pose(11).data.tobytes() == poses[-1].tobytes()
    assert evaluate_batch([baked.plan(frame) for frame in range(12)]).data.tobytes() == poses.tobytes()
