"""Inputs that only Blender's evaluation can give are right on any frame, with nothing pressed."""

import json
from contextlib import nullcontext

import bpy
import numpy as np
import pytest

import animgraph
from animgraph.animgraph_addon.live import catching_up
from animgraph.animgraph_addon.live.recorder import recorder
from animgraph.animgraph_addon.live.scheduler import scheduler
from animgraph.animgraph_addon.live.session import session
from support.blender.rigs import add_empty, aim_error, control, key, placed
from support.blender.scenes import (
    add_action,
    add_mixer,
    add_ramp,
    add_rig,
    add_runner,
    attach,
    bone,
    curve,
    evaluated,
    go,
    location,
    matrices,
    messages,
    play,
    reopen,
)
from support.graphs import clip, link

#: The speed is the frame, so the travel on frame 20 is 2 + 3 + ... + 20.
TRAVEL = 209


def drive(rig, path, target):
    driver = rig.driver_add(path).driver
    driver.type, variable = "SUM", driver.variables.new()
    variable.type, variable.targets[0].id = "TRANSFORMS", target


def travel(rig, frame):
    """The sum of the speeds that Blender's own evaluation gives, from frame 2 on."""
    rig.animgraph.enabled, total = False, 0
    for at in range(2, frame + 1):
        go(at)
        total += evaluated(rig)["speed"]
    return total


def valid_until(rig):
    return session.rig(rig).inputs.recording.valid_until


@pytest.fixture
def rig():
    """Its speed is driven by an empty, which a constraint ties to a keyed one."""
    bpy.context.scene.frame_end = 30
    rig, empty, leader = add_runner(), add_empty("Empty"), add_empty("Leader")
    play(leader, add_action("Move", leader, {"location": {0: 0, 100: 100}}))
    empty.constraints.new("COPY_LOCATION").target = leader
    drive(rig, '["speed"]', empty)
    return rig


@pytest.fixture
def scripts():
    """Drivers may run Python."""
    paths = bpy.context.preferences.filepaths
    earlier, paths.use_scripts_auto_execute = paths.use_scripts_auto_execute, True
    yield bpy.app.driver_namespace
    paths.use_scripts_auto_execute = earlier


@pytest.fixture
def frames_seen():
    """Another script's frame handler, which notes the scenes that it is called for."""
    seen = []

    def note(scene, _depsgraph):
        seen.append((scene.name, scene.frame_current))

    bpy.app.handlers.frame_change_pre.insert(0, note)
    yield seen
    bpy.app.handlers.frame_change_pre.remove(note)


def test_any_frame_is_right_in_any_order_and_beyond_the_scenes_end(rig):
    frames = (20, 3, 19.5, 40, 20, -4)
    assert [location(rig, frame) for frame in frames] == pytest.approx(
        [TRAVEL, 5, TRAVEL - 10, 819, TRAVEL, 0]
    )
    assert not messages(rig) and [scene.name for scene in bpy.data.scenes] == ["Scene"]


def test_questions_about_other_frames_leave_the_timeline_and_unkeyed_changes_alone(rig):
    go(2)
    bpy.data.objects["Leader"].location.x = 7
    assert animgraph.evaluate(rig, 20)["hip"].location.length == pytest.approx(TRAVEL)
    assert bpy.context.scene.frame_current == 2 and placed(bpy.data.objects["Leader"]).translation.x == 7
    assert location(rig) == pytest.approx(7)


def test_so_they_do_where_the_scene_itself_must_be_walked(rig, frames_seen):
    go(2)
    bpy.data.objects["Leader"].location.x = 7
    assert animgraph.evaluate(rig, 20)["hip"].location.length == pytest.approx(TRAVEL)
    assert bpy.context.scene.frame_current == 2 and placed(bpy.data.objects["Leader"]).translation.x == 7
    assert {name for name, _ in frames_seen} == {"Scene"}


def test_a_save_stores_the_whole_record_so_that_no_frame_is_walked_again(rig, tmp_path, request):
    reopen(tmp_path)
    frames_seen = request.getfixturevalue("frames_seen")
    assert location(bpy.data.objects["Rig"], 20) == pytest.approx(TRAVEL)
    assert frames_seen == [("Scene", 20)]


def test_the_operator_records_anew_and_stores(rig):
    go(7)
    bpy.ops.animgraph.record_inputs()
    assert bpy.context.scene.frame_current == 7 and location(rig) == pytest.approx(27)
    assert json.loads(rig.animgraph.recording)["start"] == 1 and valid_until(rig) == 31


def hook_a_path():
    bpy.ops.curve.primitive_nurbs_path_add()
    path = bpy.context.object
    bpy.data.objects["Empty"].constraints.new("FOLLOW_PATH").target = path
    hook = path.modifiers.new("Hook", "HOOK")
    hook.object = add_empty("Handle")
    hook.vertex_indices_set([0, 1])
    path.data.use_path, path.use_shape_key_edit_mode, hook.use_apply_on_spline = True, False, True
    path.data.keyframe_insert("eval_time", frame=1)


@pytest.mark.parametrize(
    "edit",
    [
        lambda: setattr(curve(bpy.data.actions["Move"], "location").keyframe_points[1].co, "y", 50),
        lambda: setattr(bpy.data.objects["Empty"].constraints[0], "influence", 0.5),
        lambda: (
            bpy.data.objects["Leader"]
            .constraints.new("COPY_LOCATION")
            .__setattr__("target", add_empty(location=(9, 0, 0)))
        ),
        lambda: setattr(bpy.data.curves[0].splines[0].points[0].co, "x", 5),
        lambda: setattr(
            curve(bpy.data.curves[0].animation_data.action, "eval_time").keyframe_points[0].co, "y", 50
        ),
        lambda: setattr(bpy.data.objects["Handle"].location, "x", 3),
        lambda: key(bpy.data.curves[0].splines[0].points[0], co={1: (0, 0, 0, 1), 9: (4, 0, 0, 1)}),
    ],
)
def test_an_edit_upstream_shows_at_once_and_another_records_nothing_again(rig, edit):
    hook_a_path()
    before, recording = location(rig, 20), session.rig(rig).inputs.recording
    fingerprint = recording.fingerprint
    go(5)
    rig.location.y = bpy.data.objects["Leader"].empty_display_size = 4
    assert location(rig, 20) == before and recording.fingerprint == fingerprint
    edit()
    for block in (*bpy.data.actions, *bpy.data.curves):
        block.update_tag()
    after = location(rig)
    assert after != pytest.approx(before) and not recording.was_wrong
    assert after == pytest.approx(travel(rig, 20), rel=1e-5)


def test_a_bake_records_first_also_beyond_the_scenes_end(rig):
    animgraph.bake(rig, 20, 40)
    assert [location(rig, frame) for frame in (20, 40)] == pytest.approx([TRAVEL, 819])


def test_strips_that_blend_are_recorded():
    rig = add_runner()
    action = add_action("Speeds", rig, {'["speed"]': {0: 0, 50: 100}})
    rig.animation_data.nla_tracks.new().strips.new("Speeds", 0, action).blend_in = 10
    assert location(rig, 20) == pytest.approx(travel(rig, 20))


def test_moving_a_drivers_target_shows_while_paused():
    rig, empty = add_mixer(), add_empty()
    empty.constraints.new("LIMIT_LOCATION")
    drive(rig, '["mix"]', empty)
    go(10)
    empty.location.x = 0.4
    assert location(rig) == pytest.approx(4)


@pytest.mark.parametrize("kind", ["SINGLE_PROP", "CONTEXT_PROP"])
def test_a_driver_may_read_the_scenes_frame(kind):
    rig = add_runner()
    driver = rig.driver_add('["speed"]').driver
    driver.type, variable = "SUM", driver.variables.new()
    variable.type, target = kind, variable.targets[0]
    if kind == "SINGLE_PROP":
        target.id_type, target.id = "SCENE", bpy.context.scene
    target.data_path = "frame_current"
    assert location(rig, 20) == pytest.approx(TRAVEL)


def test_what_another_scripts_frame_handler_moves_is_seen(rig):
    leader = bpy.data.objects["Leader"]
    leader.animation_data_clear()
    move = lambda scene, _: setattr(leader.location, "x", bpy.context.scene.frame_current)  # noqa: E731
    bpy.app.handlers.frame_change_pre.insert(0, move)
    try:
        assert [location(rig, frame) for frame in (20, 21, 3)] == pytest.approx([TRAVEL, TRAVEL + 21, 5])
    finally:
        bpy.app.handlers.frame_change_pre.remove(move)


def test_a_change_that_no_fingerprint_shows_is_found_on_the_next_frame(scripts):
    rig, scripts["gain"] = add_runner(), 1
    rig.driver_add('["speed"]').driver.expression = "gain * frame"
    assert location(rig, 20) == pytest.approx(TRAVEL)
    scripts["gain"] = 2
    assert location(rig, 19) == pytest.approx(2 * (TRAVEL - 20))


def test_a_random_driver_is_recorded_and_then_believed(scripts):
    rig, scripts["draw"] = add_runner(), np.random.default_rng(0).random
    rig.driver_add('["speed"]').driver.expression = "draw() + 0 * frame"
    shown = [location(rig, frame) for frame in (20, 5, 20, 5)]
    assert shown[:2] == shown[2:] and shown[0] > 5


@pytest.mark.parametrize("in_place", [False, True])
@pytest.mark.parametrize("way", ["object", "keyed", "collection", "excluded"])
def test_what_is_disabled_in_the_viewport_is_recorded_and_stays_disabled(rig, way, in_place, request):
    if in_place:
        request.getfixturevalue("frames_seen")
    scene, group = bpy.context.scene, bpy.data.collections.new("Group")
    scene.collection.children.link(group)
    for obj in list(scene.collection.objects):
        group.objects.link(obj)
        scene.collection.objects.unlink(obj)
        obj.hide_viewport = way == "object"
        key(obj, hide_viewport={1: False, 4: True} if way == "keyed" else {})
    group.hide_viewport = way == "collection"
    bpy.context.view_layer.layer_collection.children["Group"].exclude = way == "excluded"
    go(20)
    assert animgraph.evaluate(rig, 20)["hip"].location.length == pytest.approx(TRAVEL)
    assert not rig.visible_get() and not scene.collection.objects


def add_watcher(name, other, y, **settings):
    """It sways, and turns its middle bone to the other's last one, which that moves."""
    rig = add_rig(name)
    rig.location.y = y
    sway = add_action(name, rig, {bone("hip"): {0: 0, 10: y, 20: 0}})
    look = {"type": "look_at", "bone_to_modify": "knee", "look_at_space": "object", "look_at_bone": "foot"}
    return rig, lambda: control(rig, sway, look | {"look_at_object": other} | settings)


def pair(**settings):
    bpy.context.scene.frame_end = 15
    rigs, starts = zip(
        add_watcher("A", "B", -3, **settings), add_watcher("B", "A", 3, **settings), strict=True
    )
    for start in starts:
        start()
    return rigs


@pytest.mark.parametrize("in_place", [False, True])
def test_two_rigs_that_look_at_each_other_both_hit_on_the_first_try(in_place, request):
    if in_place:
        request.getfixturevalue("frames_seen")
    a, b = pair()
    for frame in (12, 3, 4):
        go(frame)
        assert aim_error(a, "knee", placed(b, "foot").translation) < 1e-5
        assert aim_error(b, "knee", placed(a, "foot").translation) < 1e-5
    b.location.x = 2
    assert aim_error(a, "knee", placed(b, "foot").translation) < 1e-5
    assert not messages(a) and not session.rig(a).inputs.recording.was_wrong


def test_blender_survives_a_second_pass_after_an_edit_of_the_scene():
    def second_pass(_scene, depsgraph):
        ball.location.x = 2
        recorder.evaluate(depsgraph)

    ball = add_empty()
    go(1)
    bpy.context.scene.render.fps += 1
    bpy.app.handlers.frame_change_post.append(second_pass)
    try:
        go(2)
    finally:
        bpy.app.handlers.frame_change_post.remove(second_pass)
    ball.update_tag()
    assert placed(ball).translation.x == 2


@pytest.mark.slow
def test_two_rigs_that_trail_each_other_play_as_they_are_jumped_to():
    rigs = pair(interpolation_time=0.4)
    played = [[matrices(rig, frame) for rig in rigs] for frame in range(1, 15)]
    for rig in rigs:
        animgraph.reinitialise(rig)
    assert np.array_equal([matrices(rig, 14) for rig in rigs], played[-1])


@pytest.mark.parametrize(
    "edit",
    [
        lambda rig: rig.__setitem__("speed", 3.0),
        lambda rig: animgraph.set_parameter(rig, "speed", 3.0, frame=2),
        lambda rig: setattr(rig.animgraph, "start_frame", 6),
        lambda rig: setattr(
            rig.animgraph.graph.nodes["ramp"].settings, "action", add_ramp("Fast", rig, rate=2)
        ),
    ],
)
def test_a_rig_follows_an_edit_to_the_graph_that_it_watches(edit):
    runner = add_runner()
    watcher, start = add_watcher("Watcher", "Rig", 3, interpolation_time=0.4)
    start()
    before = matrices(watcher, 12)
    edit(runner)
    after = matrices(watcher, 12)
    assert not np.allclose(after, before, atol=1e-3) and not session.rig(watcher).inputs.recording.was_wrong
    animgraph.bake(runner, 1, 13)
    assert matrices(watcher, 12) == pytest.approx(after, abs=1e-4)


def test_a_rig_that_starts_late_is_seen_as_it_stands_until_then(rig):
    rig.animgraph.start_frame = 8
    moved = {"type": "modify_bone", "bone_to_modify": "foot", "translation_mode": "add"}
    moved |= {"translation": [2, 0, 0], "alpha": link("speed"), "pose": link("clip")}
    attach(rig, {"clip": clip("Ramp"), "moved": moved}, {"speed": "number"})
    watcher, start = add_watcher("Watcher", "Rig", 3)
    start()
    go(3)
    assert aim_error(watcher, "knee", placed(rig, "foot").translation) < 1e-5
    assert not session.rig(watcher).inputs.recording.was_wrong


def test_a_rig_is_seen_with_its_hand_keys_mixed_in():
    other = add_rig("Other")
    layer = {"type": "add", "base": link("clip"), "additive": link("own")}
    attach(other, {"clip": clip(add_ramp("Ramp", other).name), "own": {"type": "rig_pose"}, "layer": layer})
    key(other.pose.bones["hip"], location={1: (0, 0, 0), 20: (1, 2, 0)})
    watcher, start = add_watcher("Watcher", "Other", 3)
    start()
    go(12)
    assert aim_error(watcher, "knee", placed(other, "foot").translation) < 1e-5
    assert location(other) > 11 and not session.rig(watcher).inputs.recording.was_wrong


@pytest.mark.slow
def test_idle_time_records_ahead_and_leaves_a_bone_that_is_posed_by_hand():
    a, b = pair()
    bpy.context.scene.frame_end = 60
    go(2)
    a.pose.bones["hip"].scale.x = 2
    while scheduler.run() is not None:
        pass
    assert valid_until(b) == 61 and a.pose.bones["hip"].scale.x == 2


def test_the_viewport_guesses_during_playback_and_says_so(rig, monkeypatch):
    go(1)
    with monkeypatch.context() as patch:
        patch.setattr(catching_up, "_is_under_way", lambda _rigs: True)
        bpy.data.objects["Empty"].constraints[0].influence = 0.5
        assert [location(rig, frame) for frame in range(1, 21)][-1] == pytest.approx(TRAVEL / 2)
        assert messages(rig) == ["The viewport is catching up with the rig's driven inputs"]
    while scheduler.run() is not None:
        pass
    assert location(rig) == pytest.approx(TRAVEL / 2) and not messages(rig)


@pytest.mark.parametrize("video", [False, True])
def test_a_render_that_cannot_record_stops_with_the_cause_and_writes_no_wrong_frame(tmp_path, video, capfd):
    class Fragile(animgraph.runtime.Control):
        type, readings = "test.fragile", 1

        def pre_update(self, rig, depsgraph):
            return [1 / (depsgraph.scene.frame_current - 3)]

        def solve(self, pose):
            pass

    rig, scene = add_rig(), bpy.context.scene
    bpy.ops.object.camera_add()
    scene.camera, scene.frame_end, render = bpy.context.object, 5, scene.render
    render.engine, scene.cycles.samples, scene.cycles.use_denoising = "CYCLES", 1, False
    render.resolution_x, render.resolution_y, render.filepath = 16, 16, str(tmp_path / "shot")
    if video and hasattr(render.image_settings, "media_type"):
        render.image_settings.media_type = "VIDEO"
    render.image_settings.file_format = "FFMPEG" if video else "PNG"
    animgraph.register_node(Fragile)
    try:
        control(rig, add_ramp("Ramp", rig), {"type": Fragile.type})
        raised = pytest.raises(
            RuntimeError, match="Could not open" if video else "Cannot record frame 3 of 'Rig'"
        )
        # Blender 5 only logs that it cannot write a video.
        with nullcontext() if video and bpy.app.version >= (5,) else raised:
            bpy.ops.render.render(animation=True)
    finally:
        animgraph.unregister_node(Fragile)
    assert "AnimGraph: the render is stopped. Cannot record frame 3" in capfd.readouterr().out
    assert sorted(path.name for path in tmp_path.iterdir()) == (
        [] if video else ["shot0001.png", "shot0002.png"]
    )
    assert render.filepath == str(tmp_path / "shot") and render.use_compositing


@pytest.mark.parametrize("way", ["appended", "linked", "overridden", "second scene"])
def test_the_interface_is_locked_in_every_scene_that_plays_a_graph(way, tmp_path):
    rig, hero = add_runner(), bpy.data.collections.new("Hero")
    hero.objects.link(rig)
    bpy.data.libraries.write(path := str(tmp_path / "hero.blend"), {hero})
    if way == "second scene":
        scene, empty = bpy.data.scenes.new("Second"), bpy.data.scenes.new("Empty")
        scene.collection.objects.link(rig)
    else:
        bpy.ops.wm.read_homefile(use_empty=True)
        scene, empty = bpy.context.scene, bpy.data.scenes.new("Empty")
        with bpy.data.libraries.load(path, link=way != "appended") as (_, taken):
            taken.collections = ["Hero"]
        scene.collection.children.link(taken.collections[0])
        if way == "overridden":
            taken.collections[0].override_hierarchy_create(scene, bpy.context.view_layer)
    bpy.context.view_layer.update()
    assert scene.render.use_lock_interface and not empty.render.use_lock_interface


def test_only_what_an_edit_changes_is_recorded_again():
    a, b = pair()
    for frame in (1, 20, 40):
        a.keyframe_insert("scale", frame=frame)
    go(50)
    until = valid_until(b)
    graph = a.animgraph.graph
    graph.nodes.new("AnimGraphNodeBlend1D")
    graph.nodes[0].name = "Renamed"
    assert valid_until(b) == until
    a.scale = (2, 2, 2)
    a.keyframe_insert("scale", frame=45)
    assert valid_until(b) == 38
    go(50)
    kept = session.rig(b).inputs.recording.rows(frames := np.arange(38, 51))
    animgraph.record_inputs(b)
    assert np.array_equal(kept, session.rig(b).inputs.recording.rows(frames))
