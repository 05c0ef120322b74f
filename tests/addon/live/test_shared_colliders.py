"""What an edit to a rig drops of another rig that collides with it."""

import random

import bpy
import pytest

import animgraph
from animgraph.runtime.playback.instance import Instance
from support.blender.edits import move_key, node, rename
from support.blender.ropes import add_rope
from support.blender.scenes import add_action, attach, bone, go
from support.graphs import clip, link

LAST = 60


@pytest.fixture
def ropes():
    """One lies on a plane of the other, whose second clip plays from frame 20."""
    lender, plane = add_rope("Lender"), {"driving_bone": "base", "offset_location": [0, 0, -0.3]}
    add_action("Later", lender, {(bone("base"), 2): {0: 0, 50: 0}})
    shared = {"shared_collision_group_tag": "t", "root_bone": "a"}
    inputs = [{"pose": link("first")}, {"pose": link("later")}]
    lent = {"shared_collision_source": True, "planar_limits": [plane]}
    nodes = {
        "first": clip("Lender Shake"),
        "later": clip("Later"),
        "which": {"type": "select", "selection": link("late"), "inputs": inputs},
        "swing": {"type": "bone_dynamics", "pose": link("which"), **shared, **lent},
    }
    attach(lender, nodes, {"late": "integer"})
    for frame, value in ((1, 0), (20, 1)):
        animgraph.set_parameter(lender, "late", value, frame)
    return lender, add_rope(use_shared_collision=True, gravity=[0, 0, -9.8], stiffness=0, **shared)


def assert_changed_to_exact(rig, before):
    after = animgraph.bone_transforms(rig, LAST)
    animgraph.reinitialise(rig)
    assert before != after == animgraph.bone_transforms(rig, LAST)


def test_a_clip_that_has_played_only_for_the_colliders_counts(ropes):
    before = animgraph.bone_transforms(ropes[1], LAST)
    move_key(bpy.data.actions["Later"], random.Random(0))
    assert_changed_to_exact(ropes[1], before)


def test_a_key_before_the_lenders_start_moves_its_colliders_on_all_earlier_frames(ropes):
    lender, rig = ropes
    lender.animgraph.start_frame = 50
    for frame in (1, 45):
        lender.keyframe_insert("location", frame=frame)
    before = animgraph.bone_transforms(rig, LAST)
    lender.location.z = -0.2
    lender.keyframe_insert("location", frame=48)
    assert_changed_to_exact(rig, before)


def test_a_name_replays_no_colliders(ropes, monkeypatch):
    go(LAST)
    rename(node(ropes[0], "which"))
    steps, step = [], Instance.step
    monkeypatch.setattr(Instance, "step", lambda s, f, *a, **k: steps.append(f) or step(s, f, *a, **k))
    go(LAST + 1)
    assert set(steps) == {LAST + 1}
