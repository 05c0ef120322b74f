"""Clips are read when they first play, and again only when their keys have changed."""

import math

import bpy
import numpy as np
import pytest

import animgraph
from animgraph.animgraph_addon.clips import reading
from animgraph.animgraph_addon.editor.tracking import definitions
from animgraph.animgraph_addon.live.session import session
from support.blender.figures import altered_copy, write_bvh
from support.blender.scenes import add_action, add_ramp, add_rig, attach, bone, curve, go, location, messages
from support.graphs import clip, link

NAMES = "ABC"


def add_selector(rig, names=NAMES, **settings):
    """Each clip plays for ten frames in turn."""
    nodes = {name: clip(name, **settings) for name in names}
    inputs = [{"pose": link(name)} for name in names]
    select = {
        "type": "select",
        "selection": link("which"),
        "inputs": inputs,
        "default_transition_duration": 0,
    }
    attach(rig, nodes | {"select": select}, {"which": "integer"})
    for index in range(len(names)):
        animgraph.set_parameter(rig, "which", index, frame=1 + 10 * index)
    go(2)
    bpy.context.view_layer.update()


@pytest.fixture
def rig():
    rig = add_rig()
    for rate, name in enumerate(NAMES, 1):
        add_ramp(name, rig, rate=rate)
    add_selector(rig)
    return rig


def clips(name="Rig"):
    return session.rig(bpy.data.objects[name]).binding.clips


def read(name="Rig"):
    return [name for name, each in clips(name).items() if each.values._result is not None]


def last_key(name):
    return curve(bpy.data.actions[name], bone("hip")).keyframe_points[-1]


@pytest.fixture
def looked_at(monkeypatch):
    """Gathers the names of the actions whose curves are gone through, and of the trees that are read."""
    found = []

    def noting(function):
        return lambda block, *rest, **options: found.append(block.name) or function(block, *rest, **options)

    for module, name in ((reading, "_list_curves"), (reading, "_fingerprint"), (definitions, "describe")):
        monkeypatch.setattr(module, name, noting(getattr(module, name)))
    return found


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"root_horizontal": True, "root_steady": True, "loop_pose": True},
        {"root_horizontal": True, "root_source": "feet", "sync_by_feet": True},
    ],
)
def test_a_clip_is_read_when_it_first_plays(settings):
    rig = add_rig()
    for name in NAMES:
        add_ramp(name, rig, frames=10)
    add_selector(rig, **settings)
    assert read() == ["A"]
    go(12)
    assert read() == ["A", "B"]


def test_a_clip_is_retargeted_when_it_first_plays_and_not_again_for_a_new_name(tmp_path):
    bpy.ops.import_anim.bvh(filepath=str(write_bvh(tmp_path / "Source.bvh", frames=6)))
    source = bpy.context.object
    actions = [source.animation_data.action.copy() for _ in "AB"]
    for name, action in zip("AB", actions, strict=True):
        action.name = name
        animgraph.set_source(action, source)
    rig, _ = altered_copy(source, is_renamed=True)
    add_selector(rig, "AB")
    before = clips(rig.name)["A"]
    assert read(rig.name) == ["A"] and {each.target for each in before.channels} == set(rig.pose.bones.keys())
    actions[0].name = "Stroll"
    assert clips(rig.name)["Stroll"].moves_as(before)


@pytest.mark.parametrize("is_muted", [False, True])
@pytest.mark.parametrize("frames", [(5,), (5, 5.5), (5, 9)])
def test_the_range_is_that_of_the_keys_and_samples_that_play(frames, is_muted):
    rig = add_rig()
    keys = dict.fromkeys(frames, 1)
    action = add_action(
        "A", rig, {bone("hip"): keys, bone("foot"): {1: 0}, bone("knee"): {-4: 0} if is_muted else keys}
    )
    curve(action, bone("knee")).mute = is_muted
    keyless = curve(action, bone("foot"))
    keyless.keyframe_points.clear()
    keyless.modifiers.new("NOISE")
    attach(rig, {"A": clip("A")})
    assert (clips()["A"].start, clips()["A"].end) == (5, frames[-1])
    curve(action, bone("hip")).convert_to_samples(2, 30)
    action.update_tag()
    last = curve(action, bone("hip")).sampled_points[-1].co.x
    assert (clips()["A"].start, clips()["A"].end) == (2, last)


def test_a_new_name_or_marker_keeps_the_motion_and_a_new_key_does_not(rig):
    action, before = bpy.data.actions["A"], clips()["A"]
    action.name, action.pose_markers.new("Step").frame = "Stroll", 4
    after = clips()["Stroll"]
    assert (after.name, after.markers) == ("Stroll", (("Step", 4),)) and after.moves_as(before)
    assert after.spline is before.spline
    last_key("Stroll").co.y = 500
    assert not clips()["Stroll"].moves_as(before)
    assert location(rig, 3) == pytest.approx(10)


def test_an_unread_clip_outlasts_an_edit_of_its_keys_but_not_of_its_length(rig):
    before = dict(clips())
    last_key("B").co.y, last_key("C").co.x = 700, 50
    assert clips()["B"] is before["B"] and clips()["C"].end == 50
    assert location(rig, 14) - location(rig, 13) == pytest.approx(7, abs=1e-4)


def test_an_edit_goes_through_no_other_action_nor_the_tree(rig, looked_at):
    bpy.context.scene.collection.objects.link(bpy.data.objects.new("Empty", None))
    go(3)
    bpy.data.objects["Empty"].keyframe_insert("location")
    bpy.context.view_layer.update()
    assert set(looked_at) <= {"Graph"}  # A new action may be one that a node lacks.
    looked_at.clear()
    last_key("B").co.y = 700
    go(4)
    assert looked_at == ["B"]


def test_a_bake_checks_the_keys_of_the_clips_that_were_read(rig, looked_at):
    animgraph.bake(rig, 1, 5)
    assert set(looked_at) - {"Graph"} == {"A"}


def test_only_the_first_question_after_an_edit_pays_for_it(rig, looked_at):
    rig.keyframe_insert("location", frame=5)
    assert animgraph.get_parameter(rig, "which", 12) == 1
    looked_at.clear()
    assert animgraph.evaluate(rig, 3) and animgraph.get_parameter(rig, "which", 22) == 2
    assert not looked_at


@pytest.mark.parametrize("handlers", ["depsgraph_update_post", "frame_change_pre", "frame_change_post"])
def test_a_handler_may_ask_after_an_edit(rig, handlers):
    answers, installed = [], getattr(bpy.app.handlers, handlers)
    installed.append(ask := lambda *_: answers.append(animgraph.get_parameter(rig, "which", 12)))
    try:
        last_key("A").co.y = 500
        rig.keyframe_insert("location", frame=5)
        if "frame" not in handlers:
            bpy.context.view_layer.update()
        assert location(rig, 3) == pytest.approx(10)
    finally:
        installed.remove(ask)
    assert set(answers) == {1}


def undo_after(edit):
    # Blender reads all data again for a file's first undo.
    for step in (lambda: None, edit):
        bpy.ops.ed.undo_push()
        step()
        bpy.context.view_layer.update()
        bpy.ops.ed.undo_push()
        if step is edit:
            yield
        bpy.ops.ed.undo()


def test_an_undo_goes_through_no_action_or_tree_that_it_left_alone(rig, looked_at):
    before = dict(clips())
    for _ in undo_after(lambda: bpy.context.scene.collection.objects.link(bpy.data.objects.new("E", None))):
        looked_at.clear()
    go(3)
    assert not looked_at and clips() == before
    assert location(bpy.data.objects["Rig"], 14) - location(bpy.data.objects["Rig"], 13) == pytest.approx(2)


@pytest.mark.parametrize("is_hidden", [False, True])
@pytest.mark.parametrize("name", ["A", "B"])
def test_an_undo_and_a_redo_bring_back_a_clips_keys(rig, name, is_hidden):
    def pace():
        frames = (3, 4) if name == "A" else (13, 14)
        poses = (animgraph.evaluate(bpy.data.objects["Rig"], frame)["hip"] for frame in frames)
        return np.linalg.norm(np.subtract(*(np.array(each.rows)[:3, 3] for each in poses)))

    rig.hide_viewport = is_hidden
    for _ in undo_after(lambda: setattr(last_key(name), "co", (100, 700))):
        assert pace() == pytest.approx(7)
    assert pace() == pytest.approx(1 + NAMES.index(name))
    bpy.ops.ed.redo()
    assert pace() == pytest.approx(7)


@pytest.mark.parametrize("by_script", [False, True])
def test_an_unread_clip_whose_action_has_changed_unannounced_is_asked_for_again(rig, by_script, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(session, "notice", lambda changes: None)
        last_key("B").co = 3, 12
        bpy.context.view_layer.update()
    if by_script:
        animgraph.evaluate(rig, 12)
    shown = location(rig, 12)
    animgraph.reinitialise(rig)
    assert clips()["B"].end == 3 and shown == location(rig, 12) == pytest.approx(8)


def test_an_unread_clip_refuses_to_read_an_action_that_is_gone(rig):
    unread = clips()["B"]
    bpy.data.actions.remove(bpy.data.actions["B"])
    with pytest.raises(reading.StaleClipError):
        unread.is_usable()
    assert messages(rig) == ["Node 'B': Action 'B' is missing"]


def test_a_bad_clip_is_told_of_while_it_plays_whatever_was_read_before(rig):
    last_key("B").co.y = math.nan
    error = "Node 'B': Action 'B' has a NaN or infinite key in pose.bones[\"hip\"].location[0]"
    for frame, told in ((3, []), (14, [error]), (3, []), (25, []), (14, [error])):
        assert math.isfinite(location(rig, frame)) and messages(rig) == told
    go(3)
    with pytest.raises(animgraph.AnimGraphError, match="NaN"):
        animgraph.bake(rig, 1, 30)
    assert rig.animgraph.enabled


def test_a_script_is_told_of_a_bad_key_before_the_next_frame(rig):
    last_key("A").co.y = math.nan
    assert "NaN" in messages(rig)[0]
