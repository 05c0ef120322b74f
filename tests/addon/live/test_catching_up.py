"""The way from a provisional pose to the exact one comes in short slices, and always ends there."""

import time

import bpy
import numpy as np
import pytest

import animgraph
from animgraph.animgraph_addon.clips import reading
from animgraph.animgraph_addon.live import catching_up
from animgraph.animgraph_addon.live.performer import Performer
from animgraph.animgraph_addon.live.scheduler import scheduler
from animgraph.animgraph_addon.live.session import session
from animgraph.animgraph_addon.live.view import rigs_behind
from animgraph.runtime.playback.instance import Instance
from animgraph.runtime.playback.seeker import SHORT_SEEK
from support.blender.libraries import fetch
from support.blender.scenes import (
    add_action,
    add_rig,
    add_runner,
    attach,
    bone,
    go,
    location,
    matrices,
    reopen,
)
from support.graphs import clip, link

LATE = 200


@pytest.fixture
def steps(monkeypatch):
    seen, begin = [], Instance.begin_step
    monkeypatch.setattr(Instance, "begin_step", lambda s, f, *a: seen.append(f) or begin(s, f, *a))
    return seen


@pytest.fixture
def viewport():
    with pytest.MonkeyPatch.context() as patch:
        yield lambda is_on=True: patch.setattr(scheduler, "is_for_viewport", lambda *_: is_on)


def add_sprinter():
    """A guess misses its burst of speed."""
    rig = add_runner()
    for frame, speed in ((1, 1), (3, 1), (4, 9), (5, 1)):
        animgraph.set_parameter(rig, "speed", speed, frame)
    return rig


def add_follower(leader):
    """A rig whose speed Blender has to evaluate from the leader's hip."""
    rig = add_rig("Follower")
    attach(rig, {"ramp": clip("Ramp", speed=link("speed"))}, {"speed": "number"})
    driver = rig.driver_add('["speed"]').driver
    driver.expression, variable = "x / 100", driver.variables.new()
    variable.name, variable.type = "x", "TRANSFORMS"
    variable.targets[0].id, variable.targets[0].bone_target = leader, "hip"
    return rig


def settle():
    for _ in range(1000):
        if scheduler.run() is None:
            return bpy.context.view_layer.update()
    raise AssertionError("It never ends")


@pytest.mark.slow
def test_recording_does_not_put_a_provisional_pose_back_as_the_exact_one(viewport, tmp_path):
    bpy.context.scene.frame_end = LATE
    add_follower(rig := add_sprinter())
    viewport()
    guess = location(rig, LATE)
    bpy.ops.wm.save_as_mainfile(filepath=(path := str(tmp_path / "guess.blend")))
    viewport(False)
    bpy.ops.wm.open_mainfile(filepath=path)
    opened = location(rig := bpy.data.objects["Rig"])
    assert guess != opened == location(rig, LATE)


@pytest.mark.slow
@pytest.mark.parametrize("is_step", [False, True])
def test_recording_does_not_wait_for_the_replay_of_a_rig_that_it_poses(viewport, steps, tmp_path, is_step):
    bpy.context.scene.frame_end = LATE
    add_follower(add_sprinter())
    go(LATE)
    reopen(tmp_path)
    viewport()
    steps.clear()
    if is_step:
        go(LATE + 2)
    else:
        animgraph.set_parameter(bpy.data.objects["Rig"], "speed", 1, LATE - 20)
        animgraph.set_parameter(bpy.data.objects["Rig"], "speed", 2, LATE - 10)
        assert catching_up.record_to_now(bpy.context.scene, time.perf_counter() - 1)
    assert len(steps) < LATE
    settle()
    settled = matrices(follower := bpy.data.objects["Follower"])
    viewport(False)
    assert not rigs_behind()
    animgraph.record_inputs(follower, LATE + 2)
    assert np.array_equal(settled, matrices(follower, LATE + 2 * is_step))


def test_a_rig_whose_recording_has_failed_does_not_catch_up_for_ever(viewport):
    follower = add_follower(add_sprinter())
    viewport()
    go(LATE)
    (live := session.rig(follower)).inputs.recording.error = "It failed"
    while scheduler.run() is not None:
        pass
    assert live.needs_posing and not live.player.steps_to(LATE) > SHORT_SEEK


def test_a_rig_in_another_scene_catches_up_too(viewport):
    live, scene = session.rig(add_sprinter()), bpy.context.scene
    viewport()
    go(LATE)
    other = bpy.data.scenes.new("Other")
    while catching_up.replay(other, time.perf_counter()):
        pass
    scene.view_layers[0].update()
    assert not live.is_provisional


def test_a_rig_that_is_disabled_in_the_viewport_catches_up_too(viewport):
    add_sprinter().hide_viewport = True
    viewport()
    go(LATE)
    assert rigs_behind()
    settle()
    assert not rigs_behind()


def test_a_saved_pose_gives_way_to_the_exact_one(tmp_path):
    """The file may have been edited without the add-on, or saved by another version."""
    exact = location(rig := add_sprinter(), LATE)
    rig.pose.bones["hip"].location.x = 0
    reopen(tmp_path)
    settle()
    assert location(bpy.data.objects["Rig"]) == exact


def test_a_key_before_a_rigs_start_changes_what_others_see_on_all_earlier_frames():
    bpy.context.scene.frame_end, leader = 40, add_rig()
    add_action("Ramp", leader, {bone("hip"): {0: 0, 1000: 1000}})
    shift = {"bone_to_modify": "hip", "translation_mode": "add", "translation": link("shift")}
    attach(
        leader,
        {"ramp": clip("Ramp"), "moved": {"type": "modify_bone", "pose": link("ramp"), **shift}},
        {"shift": "vector"},
    )
    leader.animgraph.start_frame = 30
    for frame in (1, 25):
        animgraph.set_parameter(leader, "shift", (10, 0, 0), frame)
    before = location(follower := add_follower(leader), 40)
    animgraph.set_parameter(leader, "shift", (50, 0, 0), 28)
    after = location(follower, 40)
    animgraph.record_inputs(follower)
    assert before != after == location(follower, 40)


def test_a_clips_frame_rate_counts_for_what_others_record():
    bpy.context.scene.frame_end = 20
    follower = add_follower(add_runner())
    before = animgraph.bone_transforms(follower, 20)
    bpy.data.actions["Ramp"].animgraph.frame_rate = 48
    after = animgraph.bone_transforms(follower, 20)
    animgraph.record_inputs(follower)
    assert before != after == animgraph.bone_transforms(follower, 20)


def test_an_unusable_clip_does_not_stop_a_rig_that_records_from_its_own():
    leader = add_runner()
    add_action("Broken", leader, {bone("hip"): {0: 0, 5: float("nan"), 9: 0}})
    inputs = [{"pose": link("ramp")}, {"pose": link("broken")}]
    attach(
        leader,
        {"ramp": clip("Ramp"), "broken": clip("Broken"), "which": {"type": "select", "inputs": inputs}},
    )
    assert location(add_follower(leader), 20) == pytest.approx(1.9, abs=0.05)


def slices(steps):
    """How many steps each slice takes, when it has no time to spare."""
    for _ in range(1000):
        steps.clear()
        if not any(task(bpy.context.scene, time.perf_counter()) for task in scheduler.tasks):
            return
        bpy.context.view_layer.update()
        yield len(steps)
    raise AssertionError("It never ends")


def test_a_provisional_pose_is_warmed_up_for_two_seconds_before_the_long_replay(viewport, steps):
    live = session.rig(rig := add_runner())
    # Long steps take the speed at their ends, so they miss this burst.
    for frame, speed in ((1, 1), (1969, 1), (1970, 50), (1971, 1)):
        animgraph.set_parameter(rig, "speed", speed, frame)
    viewport()
    first = location(rig, 2000)
    for count in slices(steps):
        assert count <= 2 * SHORT_SEEK
        if location(rig) != first:
            break
    assert live.is_provisional and live.player.steps_to(2000) > 1900
    assert (first, location(rig)) == pytest.approx((1999, 1999 + 49))


@pytest.mark.parametrize("is_overtaken", [False, True])
def test_the_events_of_a_far_jump_come_in_slices_and_in_order(viewport, steps, is_overtaken):
    action = add_action("Step", rig := add_rig(), {bone("hip"): {0: 0, 10: 1}})
    action.pose_markers.new("step").frame, heard = 5, []
    attach(rig, {"walk": clip("Step")})
    animgraph.subscribe(listener := lambda _, event: heard.append(event.frame))
    try:
        viewport()
        go(300), go(304)
        assert len(steps) < 100 and not heard
        if is_overtaken:
            viewport(False)
            go(305)
        else:
            assert max(slices(steps)) <= 2 * SHORT_SEEK
    finally:
        animgraph.unsubscribe(listener)
    assert heard == pytest.approx(range(6, 300, 10))


def test_perform_mode_catches_up_in_slices_after_a_far_jump(viewport, steps):
    rig = add_sprinter()
    viewport()
    go(LATE)
    performer = Performer(rig)
    rig.update_tag(), bpy.context.view_layer.update()
    assert not performer.catch_up(0) and len(steps) < 100
    while not performer.catch_up(0):
        pass
    performer.advance()
    assert location(rig) == pytest.approx(LATE + 8) and not session.rig(rig).is_provisional
    performer.stop()


def test_the_users_save_stores_what_it_can_record_in_its_time(viewport, tmp_path, monkeypatch):
    bpy.context.scene.frame_end = 60
    add_follower(add_sprinter())
    monkeypatch.setattr(catching_up, "_SAVING", 0)
    viewport()
    reopen(tmp_path)
    follower = bpy.data.objects["Follower"]
    assert 1 <= session.rig(follower).inputs.recording.valid_until < 10
    viewport(False)
    late = location(follower, 60)
    animgraph.record_inputs(follower)
    assert late == location(follower, 60) > 1


@pytest.mark.parametrize("is_for_viewport", [False, True])
def test_a_file_with_linked_data_opens_with_its_saved_pose_as_a_provisional_one(
    viewport, steps, tmp_path, is_for_viewport
):
    def publish(rate):
        bpy.ops.wm.read_homefile(use_empty=True)
        add_action("Linked", add_rig(), {bone("hip"): {0: 0, 1000: 1000 * rate}}).use_fake_user = True
        bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "library.blend"))
        bpy.ops.wm.read_homefile(use_empty=True)

    publish(1)
    fetch(tmp_path, "actions", "Linked", link=True)
    attach(rig := add_rig(), {"walk": clip("Linked")})
    saved = location(rig, LATE)
    bpy.ops.wm.save_as_mainfile(filepath=(path := str(tmp_path / "shot.blend")))
    publish(2)
    viewport(is_for_viewport)
    steps.clear()
    bpy.ops.wm.open_mainfile(filepath=path)
    if is_for_viewport:
        assert location(bpy.data.objects["Rig"]) == saved and rigs_behind() and not steps
        settle()
    assert location(bpy.data.objects["Rig"]) == pytest.approx(2 * saved) and not rigs_behind()


def test_a_new_parameter_has_no_clip_checked(monkeypatch):
    location(rig := add_runner(), 5)
    monkeypatch.setattr(reading, "_fingerprint", None)
    rig.animgraph.graph.parameters.add().name = "spare"
    assert location(rig, 6) == pytest.approx(5) and "spare" in rig
