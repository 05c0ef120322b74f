"""Foot Lock holds the skin that a foot bears on, and lets go of it gently."""

import math

import numpy as np
import pytest

import animgraph
from support.blender.scenes import open_rig
from support.blender.soles import walk_of
from support.blender.turns import animate, stand
from support.graphs import clip

pytestmark = pytest.mark.slow


def walk(rig, action="Walk", frames=42, **settings):
    stand(rig, clip(action, root_horizontal=True, root_source="feet"), "object", **settings)
    return walk_of(rig, range(3, frames), 400)


@pytest.mark.parametrize(("file", "action", "most"), [(None, "Walk", 0.005), ("Knight", "Walking_A", 0.01)])
def test_the_skin_of_a_rolling_shoe_does_not_slip(file, action, most):
    walked = walk(open_rig(f"data/gltf/{file}.glb") if file else animgraph.add_demo(), action)
    slides = walked.slides(walked.gaps())
    assert len(slides) > 2 and slides.max() < most


def test_a_lifted_foot_comes_down_and_returns_to_the_pose_gently():
    rig = animgraph.add_demo()
    gentle, sudden, loose = (
        walk(rig, frames=30, **settings)
        for settings in ({}, {"landing_time": 0.04, "release_time": 0}, {"alpha": 0.0})
    )
    falls = [-np.diff(each.shoes[0][..., 2].min(axis=1)).min() for each in (gentle, sudden)]
    thighs = [each.turns[..., 0].max() / loose.turns[..., 0].max() for each in (gentle, sudden)]
    assert falls[0] < 0.6 * falls[1] and thighs[0] < 1.2 < thighs[1]


def test_a_foot_that_is_left_behind_lifts_and_is_not_dragged():
    rig = animgraph.add_demo()
    pose = clip("Walk", root_horizontal=True, root_source="feet")
    walked = walk_of(animate(stand(rig, pose, "object"), y={1: 0, 49: -0.45}), range(24, 44), 400)
    assert walked.slides(walked.gaps()).max() < 0.005


def test_a_block_of_a_leg_stays_flat_on_the_ground_in_a_turn():
    rig = open_rig("data/downloads/kenney/character-soldier.glb")
    rig.rotation_mode = "XYZ"
    walked = walk_of(animate(stand(rig, clip("idle")), "BEZIER", yaw={6: 0, 54: math.pi}), range(1, 60))
    gaps = walked.gaps()
    assert min(each.min() for each in gaps) > -0.01 and walked.slides(gaps).max() < 0.005
