"""A rig in several scenes, under Time Stretching, and on negative frames."""

import bpy
import numpy as np
import pytest

import animgraph
from animgraph.animgraph_addon import cli
from animgraph.animgraph_addon.live.performer import Performer
from support.blender.exports import spans
from support.blender.rigs import add_empty
from support.blender.ropes import add_rope, tip
from support.blender.scenes import (
    add_ramp,
    add_rig,
    add_runner,
    attach,
    go,
    location,
    matrices,
    messages,
    reopen,
)
from support.graphs import clip, link

STRETCHES = [(100, 200), (200, 100), (100, 70), (100, 300)]


def stretch(old, new):
    render = bpy.context.scene.render
    render.frame_map_old, render.frame_map_new = old, new
    return old / new


@pytest.mark.parametrize("how", ["instance", "parent", "background"])
def test_a_rig_plays_in_a_scene_that_only_uses_it(how):
    rig, shot, user = add_runner(), bpy.data.scenes.new("Shot"), bpy.data.objects.new("User", None)
    go(2)
    shot.collection.objects.link(user)
    if how == "instance":
        user.instance_type, user.instance_collection = "COLLECTION", bpy.data.collections.new("Hero")
        user.instance_collection.objects.link(rig)
    elif how == "parent":
        user.parent, user.parent_type, user.parent_bone = rig, "BONE", "hip"
    else:
        shot.background_set = bpy.context.scene
    shot.frame_set(5)
    shot.frame_set(11)
    assert rig.evaluated_get(shot.view_layers[0].depsgraph).pose.bones["hip"].location.x == pytest.approx(10)


def test_a_rig_in_two_scenes_feels_the_gravity_of_each():
    rig, first = add_rope(use_default_gravity_z_project_setting=True, gravity=[0, 0, 1]), bpy.context.scene
    second = bpy.data.scenes.new("Second")
    second.collection.objects.link(rig)
    second.use_gravity = False
    hanging = tip(rig, 30)
    second.frame_set(30)
    weightless = rig.evaluated_get(second.view_layers[0].depsgraph).pose.bones["d"].tail.copy()
    assert weightless[:] == pytest.approx((0, 1, 1), abs=1e-5) and abs(hanging[2] - 1) > 0.05
    first.frame_set(30)
    assert (tip(rig) == hanging).all()


@pytest.mark.parametrize(("old", "new"), STRETCHES)
def test_stretched_time_plays_and_bakes_as_blenders_own_keys_do(old, new):
    stretch(old, new)
    scene = bpy.context.scene
    scene.frame_start, scene.frame_end = 30, 60
    rig = add_runner()
    start = rig.animgraph.start_frame
    clock = add_empty()
    clock.driver_add("location", 0).driver.expression = f"frame - {start}"
    for _ in ("live", "baked"):
        for frame in (60, 30, 47, 31):
            assert location(rig, frame) == pytest.approx(clock.location.x, abs=1e-4)
        assert 0 <= location(rig, 30) < 1
        bpy.ops.animgraph.bake()


@pytest.mark.parametrize(("old", "new"), STRETCHES)
def test_a_record_holds_at_any_stretch(old, new):
    rig, scene = add_runner(), bpy.context.scene
    rig.driver_add('["speed"]').driver.expression = "frame"
    ratio, scene.frame_end = stretch(old, new), 42
    animgraph.record_inputs(rig)
    assert (scene.render.frame_map_old, scene.render.frame_map_new) == (old, new)
    for frame in (42, 21 * 2, 21) if ratio * 21 % 1 == 0 else (42,):
        assert location(rig, frame) == pytest.approx(sum(range(2, round(frame * ratio) + 1)))
    assert not messages(rig) and animgraph.get_parameter(rig, "speed") == round(frame * ratio)


def test_under_a_stretch_events_are_heard_on_time_and_fire_keys_the_time_shown():
    rig, heard = add_rig(), []
    add_ramp("Ramp", rig).pose_markers.new("Step").frame = 4
    attach(rig, {"ramp": clip("Ramp", reverse=link("go"))}, {"go": "trigger"})
    stretch(100, 73)
    go(1)
    animgraph.subscribe(listener := lambda rig, event: heard.append(bpy.context.scene.frame_current))
    try:
        for frame in range(1, 11):
            go(frame)
    finally:
        animgraph.unsubscribe(listener)
    assert heard == [4]
    bpy.ops.animgraph.fire_trigger(name="go")
    assert animgraph.get_parameter(rig, "go", 14) and animgraph.get_parameter(rig, "go")
    with pytest.raises(animgraph.AnimGraphError, match="Time Stretching"):
        Performer(rig)


@pytest.mark.slow
def test_a_shot_on_negative_frames_is_the_same_shot(tmp_path):
    """With keyed and recorded inputs, between frames, reopened and baked."""
    shots = {}
    for start in (1, -70):
        bpy.ops.wm.read_homefile(use_empty=True)
        bpy.context.scene.frame_end = 80
        rig = add_rope(shake=0.3, gravity=[0, 0, -9.8])
        rig.animgraph.start_frame = start
        for frame, x in ((start, 0), (start + 64, 2)):
            rig.location.x = x
            rig.keyframe_insert("location", frame=frame)
        rig.driver_add("location", 1).driver.expression = f"fmod(frame - {start}, 8) / 8"
        animgraph.record_inputs(rig)
        reopen(tmp_path)
        rig = bpy.data.objects["Rig"]
        shots[start] = np.array([matrices(rig, start + step) for step in (75, 3, 40, -5, 20.5)])
        assert not messages(rig)
        animgraph.bake(rig, start, start + 75)
        baked = np.array([matrices(rig, start + step) for step in (75, 3, 40, -5)])
        assert baked == pytest.approx(shots[start][:4], abs=1e-5)
    assert shots[-70] == pytest.approx(shots[1], abs=1e-5) and np.ptp(shots[1], axis=0).max() > 0.2


def test_the_command_bakes_a_stretched_shot_to_its_own_range_and_exports_it_in_seconds(tmp_path):
    add_runner()
    stretch(100, 200)
    bpy.context.scene.frame_start, bpy.context.scene.frame_end = 2, 50
    reopen(tmp_path)
    for name in ("baked.blend", "baked.glb"):
        assert cli.run(["bake", str(tmp_path / "reopened.blend"), "-o", str(tmp_path / name)]) == 0
    assert [last - first for first, last, _ in spans(tmp_path / "baked.glb").values()] == pytest.approx([1])
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "baked.blend"))
    assert (bpy.context.scene.frame_start, bpy.context.scene.frame_end) == (2, 50)
    assert location(bpy.data.objects["Rig"], 50) == pytest.approx(24)
