"""What edits in Blender drop and keep, and the provisional pose. ANIMGRAPH_EDITS gives more random edits."""

import os
import random
from types import SimpleNamespace

import bpy
import numpy as np
import pytest

import animgraph
from animgraph.animgraph_addon.live.catching_up import progress
from animgraph.animgraph_addon.live.scheduler import scheduler
from animgraph.animgraph_addon.live.session import session
from animgraph.animgraph_addon.versions import all_fcurves
from animgraph.runtime.limits import EARLIEST_START
from animgraph.runtime.playback.instance import Instance
from support.blender.edits import (
    assert_exact,
    assert_recorded_right,
    fresh,
    key,
    mark,
    move_key,
    named,
    node,
    rename,
    undo,
)
from support.blender.scenes import add_action, add_rig, attach, bone, go, matrices, reopen
from support.graphs import blend, clip, link

LATE = 150


def add_shot():
    """A blend and a later clip, a Look At with a keyed target that the rig carries, and a swinging bone."""
    rig = add_rig(bones=("hip", "knee", "foot", "toe"))
    for name, height in (("Low", 1), ("High", 3), ("Later", 5)):
        add_action(name, rig, {bone("hip"): {0: 0, 9: height / 9, 20: 0}})
    ball = bpy.data.objects.new("Ball", None)
    bpy.context.collection.objects.link(ball)
    ball.parent = rig
    for frame, x in ((1, 1), (60, 2), (120, -1)):
        ball.location = (x, 1, 1)
        ball.keyframe_insert("location", frame=frame)
    look = {"bone_to_modify": "knee", "look_at_space": "object", "look_at_object": "Ball"}
    nodes = {name: clip(name) for name in ("Low", "High", "Later")} | {
        "Mix": blend(link("mix"), {"Low": 0, "High": 1}),
        "Body": {
            "type": "select",
            "selection": link("late"),
            "inputs": [{"pose": link(n)} for n in ("Mix", "Later")],
        },
        "Look": {"type": "look_at", "pose": link("Body"), **look},
        "Hair": {"type": "bone_dynamics", "pose": link("Look"), "root_bone": "knee", "gravity": [1, 0, -2]},
    }
    attach(rig, nodes, {"mix": "number", "late": "integer", "spare": "number"})
    for name, keys in (("mix", {1: 0, 40: 1, 80: 0.5}), ("late", {1: 0, 100: 1})):
        for frame, value in keys.items():
            animgraph.set_parameter(rig, name, value, frame)
    for frame in (300, 400):
        rig.pose.bones["toe"].keyframe_insert("scale", frame=frame)
    return rig


@pytest.fixture
def steps(monkeypatch):
    """The frames that any graph has stepped to: in whole, and in any part."""
    seen, step, begin = SimpleNamespace(whole=[], any=[]), Instance.step, Instance.begin_step
    monkeypatch.setattr(Instance, "step", lambda s, f, *a, **k: seen.whole.append(f) or step(s, f, *a, **k))
    monkeypatch.setattr(Instance, "begin_step", lambda s, f, *a: seen.any.append(f) or begin(s, f, *a))
    return seen


@pytest.fixture
def viewport(monkeypatch):
    monkeypatch.setattr(scheduler, "is_for_viewport", lambda *_: True)
    return monkeypatch


def key_parameter(rig, index, value, frame):
    animgraph.set_parameter(rig, rig.animgraph.graph.parameters[index].name, value, frame)


HARMLESS = {
    "loose node": lambda rig: rig.animgraph.graph.nodes.new("AnimGraphNodeBlend1D"),
    "moved node": lambda rig: setattr(node(rig, "Mix"), "location", (9, 9)),
    "node name": lambda rig: rename(node(rig, "Hair")),
    "parameter name": lambda rig: rename(rig.animgraph.graph.parameters[0]),
    "action name": lambda rig: rename(named(bpy.data.actions, "Low")),
    "object name": lambda rig: rename(named(bpy.data.objects, "Ball")),
    "new parameter": lambda rig: bpy.ops.animgraph.add_parameter(tree=rig.animgraph.graph.name),
    "unused parameter": lambda rig: key_parameter(rig, 2, 5, 3),
    "marker": lambda rig: mark(named(bpy.data.actions, "Later"), 4),
    "later key": lambda rig: key_parameter(rig, 1, 0, 500),
    "later key on a bone": lambda rig: key(rig.pose.bones["toe"], "scale", (2, 2, 2), 600),
    "moved rig": lambda rig: setattr(rig, "location", (rig.location.x + 3, 1, 0)),
}


@pytest.mark.parametrize("edit", HARMLESS)
def test_an_edit_that_cannot_change_the_pose_replays_nothing(edit, steps):
    rig = add_shot()
    go(LATE)
    steps.any.clear()
    HARMLESS[edit](rig)
    bpy.context.view_layer.update()
    go(LATE + 1)
    assert steps.any == [LATE + 1]
    assert_exact(rig, LATE + 1, 104, 5)


@pytest.mark.parametrize(
    ("edit", "body", "hair"),
    [
        (lambda rig: setattr(node(rig, "Hair").settings, "stiffness", 0.3), 145, 1),
        (lambda rig: key(bpy.data.objects["Ball"], "location", (0, 1, 1), 140), 145, 113),
        (lambda rig: key_parameter(rig, 1, 0, 130), 129, 129),
        (lambda rig: move_key(bpy.data.actions["Later"], random.Random(0)), 97, 97),
        (lambda rig: setattr(node(rig, "Low").settings, "speed", 2), 1, 1),
    ],
)
def test_an_edit_replays_from_the_first_frame_and_node_that_it_changes(edit, body, hair, steps):
    rig = add_shot()
    before = matrices(rig, LATE)
    steps.any.clear(), steps.whole.clear()
    edit(rig)
    assert not np.allclose(matrices(rig, LATE), before) or body == 97
    assert (min(steps.whole), min(steps.any)) == (body, hair)
    assert_exact(rig, LATE, 70)


def change_a_curve(rig, rng):
    action = rng.choice([rig, named(bpy.data.objects, "Ball")]).animation_data.action
    curve = rng.choice(list(all_fcurves(action)))
    if (what := rng.randrange(4)) == 0:
        curve.mute = not curve.mute
    elif what == 1:
        curve.extrapolation = rng.choice(["LINEAR", "CONSTANT"])
    elif what == 2:
        curve.modifiers.remove(curve.modifiers[0]) if curve.modifiers else curve.modifiers.new("CYCLES")
    elif len(curve.keyframe_points) > 1:
        curve.keyframe_points.remove(rng.choice(curve.keyframe_points))
    action.update_tag()


def drive(rig, rng):
    path = f'["{rig.animgraph.graph.parameters[0].name}"]'
    if rng.random() < 0.5:
        rig.driver_remove(path)
    else:
        rig.driver_add(path).driver.expression = f"frame / {rng.randrange(50, 200)}"


def redo(rig, rng):
    undo(rig, rng)
    bpy.ops.ed.redo()


def constrain(rig, rng):
    constraints = rig.pose.bones["hip"].constraints
    if not constraints:
        constraints.new("DAMPED_TRACK").target = named(bpy.data.objects, "Ball")
    constraints[0].influence, constraints[0].mute = rng.random(), rng.random() < 0.3


def move_a_joint(rig, rng):
    bpy.ops.object.mode_set(mode="EDIT")
    rig.data.edit_bones["foot"].head.x = rng.random()
    bpy.ops.object.mode_set(mode="OBJECT")


def set_a_range(_rig, rng):
    action = named(bpy.data.actions, rng.choice(["Low", "Later"]))
    action.use_frame_range, action.frame_end = rng.random() < 0.7, rng.randrange(5, 30)


def add_a_strip(_rig, rng):
    data = named(bpy.data.objects, "Ball").animation_data
    data.nla_tracks.new().strips.new("Strip", rng.randrange(50), data.action.copy())
    data.action_influence = rng.choice([0.5, 1])


RANDOM_EDITS = (
    redo,
    constrain,
    move_a_joint,
    set_a_range,
    add_a_strip,
    lambda rig, rng: setattr(bpy.context.scene.render, "fps", rng.choice([24, 30])),
    lambda rig, rng: setattr(rig.pose.bones["hip"], "rotation_mode", rng.choice(["XYZ", "QUATERNION"])),
    lambda rig, rng: setattr(rig, "scale", (rng.choice([1, 2]),) * 3),
    lambda rig, rng: rng.choice(list(HARMLESS.values()))(rig),
    lambda rig, rng: rng.choice(list(HARMLESS.values()))(rig),
    lambda rig, rng: key_parameter(rig, rng.randrange(3), rng.randrange(2), rng.randrange(LATE)),
    lambda rig, rng: key(
        named(bpy.data.objects, "Ball"), "location", (rng.random(), 1, 2), rng.randrange(LATE)
    ),
    lambda rig, rng: key(rig.pose.bones["hip"], "scale", (1 + rng.random(),) * 3, rng.randrange(2 * LATE)),
    lambda rig, rng: key(
        rig, rng.choice(["location", "rotation_euler"]), (rng.random(), 0, 0), rng.randrange(LATE)
    ),
    lambda rig, rng: move_key(rng.choice(bpy.data.actions), rng),
    lambda rig, rng: setattr(node(rig, "Hair").settings, rng.choice(["stiffness", "damping"]), rng.random()),
    lambda rig, rng: setattr(node(rig, "Look").settings, "look_at_space", rng.choice(["world", "object"])),
    lambda rig, rng: setattr(node(rig, "Look").settings, "interpolation_time", rng.choice([0, 0.5])),
    lambda rig, rng: setattr(node(rig, "Mix").settings, "phase_sync", rng.choice(["markers", "synced"])),
    lambda rig, rng: setattr(node(rig, rng.choice(["Look", "Hair", "Mix"])), "mute", rng.random() < 0.3),
    lambda rig, rng: setattr(named(bpy.data.objects, "Ball"), "parent", rng.choice([rig, None])),
    lambda rig, rng: setattr(named(bpy.data.objects, "Ball"), "delta_location", (rng.random(), 0, 0)),
    lambda rig, rng: setattr(rig.animgraph, "start_frame", rng.choice([1, 1, 20])),
    change_a_curve,
    drive,
    undo,
)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(int(os.environ.get("ANIMGRAPH_EDITS", "80")) // 20))
def test_after_any_edits_what_was_kept_equals_a_fresh_start(seed, monkeypatch):
    rng, _, bpy.context.scene.frame_end = random.Random(seed), add_shot(), LATE
    bpy.ops.ed.undo_push()
    for _ in range(20):
        with monkeypatch.context() as patch:
            patch.setattr(scheduler, "is_for_viewport", lambda *_: rng.random() < 0.5)
            # Playing evaluates the next frames ahead.
            for frame in range(first := rng.randrange(1, LATE), first + rng.choice([1, 7])):
                go(frame)
            for edit in rng.choices(RANDOM_EDITS, k=rng.randint(1, 2)):
                bpy.ops.ed.undo_push()
                edit(bpy.data.objects["Rig"], rng)
                if rng.random() < 0.7:
                    bpy.context.view_layer.update()
        rig = bpy.data.objects["Rig"]
        rig.update_tag()
        bpy.context.view_layer.update()
        assert_recorded_right(rig, 170)
        shown = matrices(rig, frame := bpy.context.scene.frame_current + rng.randrange(2))
        assert_exact(rig, rng.randrange(1, LATE), frame)
        fresh(rig).show(frame)
        bpy.context.view_layer.update()
        assert np.array_equal(shown, matrices(rig))


def test_the_viewport_gets_a_provisional_pose_that_settles_to_the_exact_one(viewport, steps):
    rig = add_shot()
    guess, live = matrices(rig, 600), session.rig(rig)
    assert live.is_provisional and len(steps.any) < 64 and progress(live) < 0.01
    go(601)
    assert steps.any[-2:] == [600, 601]
    shown = [progress(live) for _ in iter(scheduler.run, None)]
    assert shown == sorted(shown) and shown[-1] > 0.01
    bpy.context.view_layer.update()
    settled = matrices(rig)
    assert not live.is_provisional and np.isfinite(guess).all()
    viewport.undo()
    animgraph.reinitialise(rig)
    assert np.array_equal(settled, matrices(rig, 601))


@pytest.mark.parametrize("ask", [lambda rig: go(400), lambda rig: animgraph.problems(rig)])
def test_a_script_replaces_a_provisional_pose(viewport, ask):
    rig = add_shot()
    go(400)
    viewport.undo()
    assert session.rig(rig).is_provisional
    assert_exact(rig, 400)
    ask(rig)
    assert not session.rig(rig).is_provisional


def test_a_file_opens_with_its_pose_and_without_a_replay(tmp_path, steps):
    before = matrices(add_shot(), LATE)
    steps.any.clear()
    reopen(tmp_path)
    rig = bpy.data.objects["Rig"]
    rename(node(rig, "Mix"))
    assert np.array_equal(matrices(rig), before) and not steps.any
    assert not bpy.context.scene.animgraph_posed_frame


@pytest.mark.parametrize(
    "edit",
    [
        lambda rig: key_parameter(rig, 1, 0, 140),
        lambda rig: move_key(bpy.data.actions["Later"], random.Random(1)),
        lambda rig: setattr(node(rig, "Hair").settings, "stiffness", 0.5),
    ],
)
def test_an_edit_to_an_opened_file_replaces_the_saved_pose(tmp_path, edit):
    matrices(add_shot(), LATE)
    reopen(tmp_path)
    edit(rig := bpy.data.objects["Rig"])
    bpy.context.view_layer.update()
    shown = matrices(rig)
    animgraph.reinitialise(rig)
    assert np.array_equal(shown, matrices(rig, LATE))


def test_a_provisional_pose_that_was_saved_is_not_trusted(tmp_path, viewport):
    add_shot()
    go(400)
    bpy.ops.wm.save_as_mainfile(filepath=(path := str(tmp_path / "guess.blend")))
    viewport.undo()
    bpy.ops.wm.open_mainfile(filepath=path)
    shown = matrices(rig := bpy.data.objects["Rig"])
    animgraph.reinitialise(rig)
    assert np.array_equal(shown, matrices(rig, 400))


def test_a_start_frame_far_before_the_shot_is_limited():
    rig = add_rig()
    rig.animgraph.start_frame = -1_000_000
    assert rig.animgraph.start_frame == EARLIEST_START
