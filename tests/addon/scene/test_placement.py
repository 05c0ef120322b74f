"""Scene objects as the targets of controls."""

import bpy
import numpy as np
import pytest

import animgraph
from animgraph.animgraph_addon.live.rig import LiveRig
from support.blender.rigs import RIG_MATRIX, add_empty, aim_error, key, placed
from support.blender.scenes import add_ramp, add_rig, attach, go, matrices, messages, reopen
from support.graphs import clip, link
from support.processes import python


def looking(motion="in_place", **more):
    ball, rig = add_empty(location=(3, 1, 2)), add_rig()
    rig.matrix_world, rig.animgraph.root_motion = RIG_MATRIX, motion.upper()
    bpy.context.scene.frame_end = 20
    add_ramp("Ramp", rig, rate=0.1)
    look = {"type": "look_at", "pose": link("clip"), "bone_to_modify": "foot", "look_at_space": "object"}
    walk = clip("Ramp", root_horizontal=motion != "in_place")
    attach(rig, {"clip": walk, "look": look | {"look_at_object": "Ball"} | more})
    return rig, ball


def error(rig, ball, frame=None, bone=None):
    if frame:
        go(frame)
    return aim_error(rig, "foot", placed(ball, bone).translation)


@pytest.mark.parametrize("motion", ["in_place", "object", "root_bone"])
def test_a_keyed_target_is_hit_by_seeking_playing_and_baking(motion, monkeypatch):
    rig, ball = looking(motion)
    key(ball, location={1: (3, 1, 2), 20: (-2, 4, 1)})
    ball.parent = add_empty("Arm", rotation_euler={1: (0, 0, 0), 20: (0, 0, 1)})
    sought = matrices(rig, 12)
    assert error(rig, ball, 7.5) < 2e-3
    with monkeypatch.context() as patch:
        patch.delattr(LiveRig, "refresh")
        assert max(error(rig, ball, frame) for frame in range(1, 13)) < 1e-5
    assert np.array_equal(matrices(rig), sought)
    assert not messages(rig)
    animgraph.bake(rig)
    assert error(rig, ball, 12) < 1e-5


@pytest.mark.slow
def test_a_fresh_process_gives_the_same_pose(tmp_path):
    rig, ball = looking(interpolation_time=0.5)
    key(ball, location={1: (3, 1, 2), 20: (-2, 4, 1)})
    played = [matrices(rig, frame) for frame in range(1, 13)][-1]
    go(1)
    reopen(tmp_path)
    script = """
        import sys, bpy, animgraph
        animgraph.register()
        bpy.ops.wm.open_mainfile(filepath=sys.argv[1])
        bpy.context.scene.frame_set(12)
        print("at", bpy.data.objects["Rig"].pose.bones["foot"].matrix[0][1])
    """
    assert f"at {played[2, 0, 1]}" in python(script, bpy.data.filepath).stdout


@pytest.mark.parametrize("keyed", [False, True])
def test_dragging_the_target_or_the_rig_shows_at_once(keyed):
    rig, ball = looking()
    key(ball, location={1: (3, 1, 2), 20: (-2, 4, 1)} if keyed else {})
    go(5)
    for dragged in (ball, rig, ball):
        dragged.location.y -= 2
        assert error(rig, ball) < 1e-5
    assert error(rig, ball, 6) < 1e-5


@pytest.mark.parametrize("bone", ["", "knee"])
def test_a_constrained_target_or_another_rigs_bone_is_hit_after_a_jump(bone):
    other = add_rig("Other")
    key(other, location={1: (3, 1, 2), 20: (-2, 4, 1)})
    rig, ball = looking(**{"look_at_object": "Other", "look_at_bone": bone} if bone else {})
    ball.constraints.new("COPY_LOCATION").target = other
    go(1)
    head = animgraph.bone_transforms(rig, 12, world=True)["foot"]
    assert error(rig, other if bone else ball, 12, bone) < 1e-5
    assert np.array(placed(rig, "foot")) == pytest.approx(np.array(head), abs=1e-4)
    key(other, location={10: (0, 0, 9)})
    assert error(rig, other if bone else ball, 11, bone) < 1e-5
    assert not messages(rig)


def test_a_keyed_target_that_is_disabled_in_the_viewport_does_not_count_as_dragged():
    rig, ball = looking()
    key(ball, location={1: (3, 1, 2), 20: (-2, 4, 1)})
    shown = matrices(rig, 12)
    go(1)
    ball.hide_viewport = True
    go(12)
    rig.update_tag()
    assert np.array_equal(matrices(rig), shown)


def test_a_target_may_be_renamed_and_is_missed_when_deleted():
    rig, ball = looking()
    go(2)
    ball.name, ball.location.x = "Globe", -4
    assert error(rig, ball, 3) < 1e-5
    assert not messages(rig)
    bpy.data.objects.remove(ball)
    go(4)
    assert "there is no object" in messages(rig)[0]
