"""Problems with hair and tails that users have met in tools like this one."""

import bpy
import numpy as np
import pytest
from mathutils import Matrix

import animgraph
from support.blender.motion import HANGING, largest_step, start_again
from support.blender.rigs import key
from support.blender.ropes import add_rope, tip
from support.blender.scenes import (
    attach,
    matrices,
)
from support.graphs import clip, link


def test_a_tail_is_as_lively_at_any_frame_rate():
    tips = []
    for rate in (60, 24, 29.97):
        start_again(rate)
        rig = add_rope(shake=0.1, **HANGING)
        bpy.data.actions["Rig Shake"].animgraph.frame_rate = 12
        tips.append([tip(rig, 1 + twelfth / 12 * rate) for twelfth in range(1, 19)])
    assert np.ptp(tips[0], axis=0).max() > 0.15
    assert np.linalg.norm(np.subtract(tips[1:], tips[0]), axis=2).max() < 0.02


@pytest.mark.slow
def test_a_shot_starts_settled_with_a_keyed_strength_and_a_cut():
    bpy.context.scene.frame_start = 1001
    rig = add_rope(**HANGING, damping=0.3)
    swing = {"type": "bone_dynamics", "pose": link("clip"), "root_bone": "a", "alpha": link("strength")}
    attach(rig, {"clip": clip("Rig Shake"), "swing": swing | HANGING}, {"strength": "number"})
    rig.animgraph.start_frame = 801
    for frame, strength in ((1020, 1), (1030, 0)):
        animgraph.set_parameter(rig, "strength", strength, frame)
    key(rig, location={1009: (0, 0, 0), 1010: (0.5, 0, 0)})
    animgraph.teleport(rig, 1010)
    settled = matrices(rig, 1001)
    assert tip(rig)[2] < 0.95
    assert all(matrices(rig, frame) == pytest.approx(settled, abs=1e-4) for frame in range(1002, 1020))
    assert tip(rig, 1001)[2] < tip(rig, 1025)[2] < tip(rig, 1030)[2] == pytest.approx(1)


@pytest.mark.parametrize(("scale", "size"), [((0.01,) * 3, 100), ((8,) * 3, 1), ((-1, 1, 1), 1)])
def test_springs_keep_their_character_at_any_scale(scale, size):
    plain, scaled = add_rope("Plain", shake=0.3), add_rope("Scaled", shake=0.3 * size)
    scaled.data.transform(Matrix.Scale(size, 4))
    scaled.scale = scale
    expected, found = (np.array([matrices(rig, frame) for frame in range(1, 16)]) for rig in (plain, scaled))
    found[..., :3, 3] /= size
    assert found == pytest.approx(expected, abs=1e-4) and largest_step(expected) > 3


@pytest.mark.slow
def test_unkeyed_hair_does_not_feed_on_its_own_output():
    rig = add_rope(**HANGING, damping=0.3)
    settled = [matrices(rig, frame) for frame in range(1, 201)][-1]
    last = matrices(rig, 5000)
    assert last == pytest.approx(settled, abs=1e-5) and np.array_equal(matrices(rig, 5000), last)
