"""Sampling a clip with its root motion and without."""

import numpy as np
import pytest

import animgraph
from support.blender.scenes import add_rig, attach, matrices
from support.graphs import clip, link


def sampled(rig, *given, **options):
    pose = animgraph.sample_clip(rig, *given, **options)
    return np.array([pose[bone.name].rows for bone in rig.pose.bones])


@pytest.fixture
def climber():
    """Its hip goes along, up and round."""
    rig = add_rig()
    hip = rig.pose.bones["hip"]
    for frame, location, rotation in ((1, (1, 0, 0), (1, 0, 0, 0)), (25, (3, 2, 1), (0.9, 0.2, 0.3, 0.3))):
        hip.location, hip.rotation_quaternion = location, rotation
        hip.keyframe_insert("location", frame=frame), hip.keyframe_insert("rotation_quaternion", frame=frame)
    rig.animation_data.action.name = "Climb"
    return rig


def test_root_motion_is_left_in_unless_it_is_asked_out(climber):
    start, shown = matrices(climber, 1), matrices(climber, 13)
    assert sampled(climber, "Climb", 0.5) == pytest.approx(shown, abs=1e-5)
    held = sampled(climber, "Climb", 0.5, root_motion=False)
    assert np.abs(shown - start)[0, :3, 3].min() > 0.1
    assert held[0, :3, 3] == pytest.approx([*start[0, :2, 3], shown[0, 2, 3]], abs=1e-5)


@pytest.mark.parametrize("axes", [["horizontal"], ["horizontal", "vertical", "yaw"]], ids=str)
def test_it_takes_out_what_a_clip_node_does(climber, axes):
    held = sampled(climber, "Climb", 0.5, root_motion=False, axes=axes)
    out = {"type": "output", "pose": link("a"), "root_motion": "in_place"}
    attach(climber, {"a": clip("Climb", **{f"root_{axis}": True for axis in axes}), "out": out})
    assert held == pytest.approx(matrices(climber, 13), abs=1e-5)


def test_bad_options_are_named(climber):
    for options, told in (({"root_motion": "out"}, "True or False"), ({"axes": "yow"}, "did you mean 'yaw'")):
        with pytest.raises(animgraph.AnimGraphError, match=told):
            animgraph.sample_clip(climber, "Climb", 0, **options)
