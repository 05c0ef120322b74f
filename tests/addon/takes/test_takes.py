import math

import bpy
import numpy as np
import pytest

import animgraph
from animgraph.animgraph_addon import versions
from animgraph.animgraph_addon.api.takes import options_with
from animgraph.animgraph_addon.takes import baking
from support.blender.scenes import (
    add_action,
    add_ramp,
    add_rig,
    add_runner,
    attach,
    bone,
    curve,
    difference,
    go,
    location,
    reopen,
    world_matrices,
)
from support.blender.takes import add_hero, all_that_shows, play_baked
from support.graphs import blend, clip, link

SPEEDING = {"speed": {1: 1, 15: 3}, "jump": {24: True}}
TAIL = {
    "swing": {
        "type": "bone_dynamics",
        "pose": link("smile"),
        "root_bone": "knee",
        "stiffness": 0.1,
        "damping": 0.2,
    }
}


def key(rig, keys):
    for name, by_frame in keys.items():
        for frame, value in by_frame.items():
            animgraph.set_parameter(rig, name, value, frame)


def poses(rig, frames):
    return np.array([world_matrices(rig, frame) for frame in frames])


def assert_alike(a, b):
    angle, distance = difference(a, b)
    assert angle < 0.01 and distance < 1e-4


@pytest.mark.parametrize("motion", ["in_place", "root_bone", "object"])
def test_a_take_is_what_the_rig_plays_live_with_its_keys_and_root_motion(motion):
    rig = add_hero(more=TAIL)
    animgraph.add_take(rig, "Dash", 5, 30, SPEEDING, root_motion=motion)
    animgraph.set_parameter(rig, "speed", 2, 3)
    go(9)
    before = all_that_shows(rig)
    (result,) = animgraph.bake_takes(rig)
    assert all_that_shows(rig) == before and tuple(result.action.frame_range) == (5, 30)
    bpy.ops.animgraph.load_take_keys()
    rig.animgraph.root_motion = motion.upper()
    live = poses(rig, range(5, 31))
    assert (abs(live[-1, 0, 0, 3]) > 3) == (motion != "in_place")
    play_baked(rig, result.action)
    assert_alike(poses(rig, range(5, 31)), live)


def test_a_take_without_keys_is_a_part_of_the_shot_and_one_with_a_copy_stays_as_it_was():
    rig = add_runner()
    bpy.context.scene.frame_end = 11
    animgraph.set_parameter(rig, "speed", 2, 1)
    bpy.ops.animgraph.add_take(name="A")
    bpy.ops.animgraph.add_take(name="A", copy_keys=False)
    animgraph.set_parameter(rig, "speed", 3, 1)

    def ends():
        return {r.name: curve(r.action, bone("hip")).evaluate(11) for r in animgraph.bake_takes(rig)}

    assert ends() == pytest.approx({"A": 20, "A 2": 30})
    rig.animgraph.active_take = 0
    bpy.ops.animgraph.store_take_keys()
    assert ends() == pytest.approx({"A": 30, "A 2": 30})
    bpy.ops.animgraph.remove_take()
    assert sorted(bpy.data.actions.keys()) == ["Ramp", "Rig A", "Rig A 2", "Rig Parameters"]


def test_each_state_and_blend_sample_gets_one_cycle_with_its_parameters_and_events():
    rig = add_hero()
    key(rig, SPEEDING)
    for _ in range(2):
        assert animgraph.add_state_takes(rig) == ["Jump", "Walk", "Run"]
    jump, walk, run = animgraph.bake_takes(rig)
    assert [each.seconds * 24 for each in (jump, walk, run)] == pytest.approx([10, 20, 12])
    assert [(event.name, event.frame) for event in run.events] == [("Step", 0), ("=1+1", 6)]
    assert jump.seam is None and walk.seam.closed.angle < 1e-6 and not walk.warnings + jump.warnings
    assert [curve(jump.action, bone("foot"), 1).evaluate(f) for f in (1, 6, 11)] == pytest.approx([0, 1, 0.5])
    assert curve(run.action, bone("knee", "rotation_euler")).evaluate(4) == pytest.approx(0.9)
    assert [curve(each.action, '["speed"]').evaluate(2) for each in (walk, run)] == [1, 3]


def test_a_cycle_that_ends_between_frames_is_stretched_to_close():
    rig = add_hero()
    bpy.data.actions["Walk Clip"].animgraph.frame_rate = 29
    animgraph.add_state_takes(rig)
    rig.animgraph.takes["Walk"].root_motion = "ROOT_BONE"
    (walk,) = animgraph.bake_takes(rig, "Walk", rate=30)
    hip = curve(walk.action, bone("hip")).keyframe_points
    assert walk.seconds == pytest.approx(21 / 30) and walk.seam.closed.angle < 1e-6
    assert [point.co.y for point in hip] == pytest.approx(np.linspace(0, 2, 22), abs=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("alone", [True, False], ids=["state", "timeline"])
def test_a_baked_loop_with_a_ponytail_does_not_hitch_at_the_seam(alone):
    rig = add_hero(more=TAIL)
    rig.animgraph.root_motion = "ROOT_BONE"
    animgraph.add_state_takes(rig) if alone else animgraph.add_take(rig, "Walk", 1, 21, {}, loop=True)
    (walk,) = animgraph.bake_takes(rig, "Walk")
    unsettled, endless = poses(rig, range(1, 22)), poses(rig, range(401, 422))
    assert difference(unsettled[0, :, :3], unsettled[-1, :, :3])[0] > 1
    play_baked(rig, walk.action)
    endless[..., :3, 3] -= endless[0, 0, :3, 3] - unsettled[0, 0, :3, 3]
    # The loop is a lap of the walk that never ends, which has no seam in pose or in speed.
    assert_alike(poses(rig, range(1, 22)), endless)
    assert max(walk.seam.remaining) < 1e-9 and walk.seam.kink.angle <= walk.seam.usual_kink.angle
    assert str(walk.seam) == walk.action.animgraph.seam and len(walk.events) == 2


def test_a_loop_that_does_not_repeat_is_closed_in_pose_and_speed_and_says_by_how_much():
    rig = add_rig()
    add_action("Fall", rig, {bone("hip"): {frame: frame**2 / 100 for frame in range(60)}})
    attach(rig, {"clip": clip("Fall")})
    animgraph.add_take(rig, "Loop", 1, 41, loop=True)
    (result,) = animgraph.bake_takes(rig, rate=240)
    x = np.array([point.co.y for point in curve(result.action, bone("hip")).keyframe_points])
    speeds = np.diff(x) * 240
    assert x[0] == x[-1] == 0 and result.seam.closed.distance == pytest.approx(16)
    # Unclosed, the speed would jump by 19.2 there.
    assert result.seam.kink.distance == pytest.approx(abs(speeds[0] - speeds[-1]), abs=1e-3)
    assert result.seam.kink.distance < 1


def test_a_loop_that_ends_in_another_state_is_still_its_first_lap():
    rig = add_hero(more=TAIL)
    animgraph.add_take(rig, "Leap", 1, 41, {"jump": {11: True, 12: False}}, loop=True)
    (leap,) = animgraph.bake_takes(rig)
    assert [event.name for event in leap.events][:2] == ["Move:entered", "Step"]


def test_baking_again_replaces_the_actions_and_strips_of_many_rigs(tmp_path):
    rigs = [add_hero("A"), add_runner()]
    for rig in rigs:
        animgraph.add_take(rig, 'Go "左" \\', 1, 11, {"speed": 2})
        animgraph.add_take(rig, "Off").use = False
        rig.animgraph.take_nla = True
    bpy.ops.animgraph.bake_takes()
    names = bpy.data.actions.keys()
    reopen(tmp_path)
    rig = bpy.data.objects["Rig"]
    rig.animgraph.takes[0].frame_end = 21
    assert bpy.ops.animgraph.bake_takes() == {"FINISHED"} and bpy.data.actions.keys() == names
    (track,) = rig.animation_data.nla_tracks
    assert (track.name, track.strips[0].frame_end, track.mute) == ('Go "左" \\', 21, True)
    assert location(rig, 21) == pytest.approx(20) and not animgraph.problems(rig)
    rig.animgraph.enabled = track.mute = False
    assert location(rig, 21) == pytest.approx(40)
    track.strips[0].action.name = "Mine"
    animgraph.bake_takes(rig, nla=False)
    assert not rig.animgraph.enabled and track.strips[0].action.name == "Mine" and not track.mute


@pytest.mark.slow
def test_stopping_at_any_point_or_an_error_leaves_all_as_it_was():
    rig = add_hero()
    rig.pose.bones["foot"].constraints.new("LIMIT_ROTATION").use_limit_x = True
    key(rig, SPEEDING)
    animgraph.add_take(rig, "A", 1, 4, {"speed": 3}, loop=True, root_motion="object")
    animgraph.add_take(rig, "B", 1, 2)
    go(7)

    def start():
        return baking.bake_takes([rig], None, options_with({"final": True, "reduce": True}))

    fractions = list(start())
    before, actions = all_that_shows(rig), set(bpy.data.actions)
    assert fractions == sorted(fractions) and 0 <= fractions[0] < fractions[-1] <= 1
    for count in range(1, len(fractions) + 1):
        work = start()
        for _ in range(count):
            next(work)
        work.close()
        assert all_that_shows(rig) == before and set(bpy.data.actions) == actions
    rig.animgraph.takes["B"].node = "state"
    with pytest.raises(animgraph.AnimGraphError, match=r"Take 'B' of rig 'Rig'.*did you mean 'states'"):
        animgraph.bake_takes(rig)
    assert all_that_shows(rig) == before and set(bpy.data.actions) == actions


def test_a_target_that_hangs_on_the_rig_follows_the_take_and_not_the_shot():
    ball = bpy.data.objects.new("Ball", None)
    bpy.context.scene.collection.objects.link(ball)
    look = {"type": "look_at", "pose": link("smile"), "bone_to_modify": "tail", "look_at_space": "object"}
    rig = add_hero(more={"look": look | {"look_at_object": "Ball"}})
    ball.parent, ball.parent_type, ball.parent_bone, ball.location = rig, "BONE", "knee", (1, 3, 0)
    bpy.context.scene.frame_end = 12
    animgraph.add_take(rig, "Fast", 1, 12, {"speed": 3})
    (result,) = animgraph.bake_takes(rig)
    rig["speed"] = 3.0
    live = poses(rig, range(1, 13))
    play_baked(rig, result.action)
    assert_alike(poses(rig, range(1, 13)), live)


def test_an_override_keeps_changes_to_linked_takes_and_takes_of_its_own(tmp_path):
    animgraph.add_take(add_runner(), "Linked", 1, 11, {"speed": 2})
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "library.blend"))
    bpy.ops.wm.read_homefile(use_empty=True)
    with bpy.data.libraries.load(str(tmp_path / "library.blend"), link=True) as (_, target):
        target.objects = ["Rig"]
    bpy.context.scene.collection.objects.link(target.objects[0])
    rig = target.objects[0].override_create(remap_local_usages=True)
    bpy.context.view_layer.update()
    rig.animgraph.takes["Linked"].frame_end, rig.animgraph.take_rate = 21, 12
    animgraph.add_take(rig, "Own", 1, 11, {"speed": 3})
    animgraph.bake_takes(rig)
    for _ in range(2):
        reopen(tmp_path)
    rig = bpy.context.scene.objects[0]
    assert all(take.action for take in rig.animgraph.takes)
    hips = {r.action.name: curve(r.action, bone("hip")).keyframe_points for r in animgraph.bake_takes(rig)}
    assert {name: (len(k), round(k[-1].co.y)) for name, k in hips.items()} == {
        "Rig Linked": (11, 40),
        "Rig Own": (6, 30),
    }
    with pytest.raises(animgraph.AnimGraphError, match="comes from the linked file"):
        animgraph.remove_take(rig, "Linked")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda rig: animgraph.add_take(rig, "A"), "already has a take 'A'"),
        (lambda rig: animgraph.add_take(rig, " "), "needs a name"),
        (lambda rig: animgraph.add_take(rig, "走" * 22), "longer than 63 bytes"),
        (lambda rig: animgraph.add_take(rig, "B", 5, 4), "is before the first"),
        (lambda rig: animgraph.add_take(rig, "B", keys={"sped": 1}), "did you mean 'speed'"),
        (lambda rig: animgraph.add_take(rig, "B", keys={"speed": {1: math.nan}}), "Parameter 'speed'"),
        (lambda rig: animgraph.add_take(rig, "B", root_motion="bone"), "no root motion 'bone'"),
        (lambda rig: animgraph.add_state_takes(rig), "no State Machine, Blend 1D or Blend 2D"),
        (lambda rig: animgraph.bake_takes(rig, "a"), "no take 'a'"),
        (lambda rig: animgraph.bake_takes(rig, bones=["kne"]), "did you mean 'knee'"),
        (lambda rig: animgraph.bake_takes(rig, rat=3), "did you mean 'rate'"),
        (lambda rig: animgraph.bake_takes(rig, max_angle=-1), "The angle"),
        (lambda rig: animgraph.export_takes(rig, "out.obj"), "exported to .glb or .fbx"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_gets_one_message_and_changes_nothing(call, message):
    rig = add_runner()
    animgraph.add_take(rig, "A", 1, 3)
    with pytest.raises(animgraph.AnimGraphError, match=message):
        call(rig)
    assert rig.animgraph.takes.keys() == ["A"] and len(bpy.data.actions) == 2


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_states_take_that_asks_for_root_motion_and_has_none_says_so():
    rig = add_rig()
    nodes = {name: clip(add_ramp(name, rig, 10).name) for name in "AB"}
    attach(rig, nodes | {"mix": blend(0, {"A": 0, "B": 1})})
    animgraph.add_state_takes(rig)
    rig.animgraph.takes["B"].root_motion = "ROOT_BONE"
    plain, asking = animgraph.bake_takes(rig)
    assert not plain.warnings and "No Clip gives root motion" in str(*asking.warnings)


def test_keys_of_a_parameter_that_is_gone_give_a_warning():
    rig = add_runner()
    take = animgraph.add_take(rig, "A", 1, 3, {"speed": 2})
    next(versions.all_fcurves(take.timeline)).data_path = '["pace"]'
    assert "no parameter of the graph: 'pace'" in str(*animgraph.bake_takes(rig)[0].warnings)


def test_a_takes_keys_follow_a_renamed_parameter_and_a_dropped_choice_once():
    rig = add_rig()
    add_action("Still", rig, {bone("hip"): {0: 0, 9: 0}})
    tree = attach(rig, {"still": clip("Still")}, {"mood": {"type": "choice", "choices": list("abcd")}})
    animgraph.add_take(rig, "Last", 1, 5, {"mood": {1: "d"}})
    bpy.context.scene.collection.objects.link(rig.copy())
    tree.parameters["mood"].name = "temper"
    bpy.ops.animgraph.remove_choice(index=1)
    assert curve(rig.animgraph.takes["Last"].timeline, '["temper"]').evaluate(1) == 2
