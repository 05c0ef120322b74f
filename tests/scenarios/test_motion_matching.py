"""Motion Matching, measured on the bones as Blender evaluates them."""

import math
from itertools import pairwise

import bpy
import numpy as np
import pytest
from mathutils import Quaternion, Vector

import animgraph
from animgraph.animgraph_addon.demo.clips import SPEEDS
from animgraph.animgraph_addon.live.session import session
from support.blender.scenes import (
    add_action,
    add_ramp,
    add_rig,
    attach,
    bone,
    difference,
    go,
    messages,
    open_rig,
    play,
    world_matrices,
)
from support.blender.walks import BEND, add_curve, gaps, positions_of, slides, winding
from support.graphs import link
from support.processes import shared


def matcher(rig=None, actions=SPEEDS, follow=None, **settings):
    rig = rig or animgraph.add_demo()
    nodes = {"match": {"type": "motion_matching", "clips": [{"action": name} for name in actions]} | settings}
    if follow:
        nodes["follow"] = {"type": "follow_path", "pose": link("match"), "object": "Path"} | follow
        nodes["feet"] = {"type": "foot_lock", "pose": link("follow")}
    else:
        nodes["match"]["follows"] = "velocity"
    attach(rig, nodes | {"out": {"type": "output", "pose": link([*nodes][-1]), "root_motion": "object"}})
    return rig


def playing(rig, frame):
    (player := session.rig(rig).player).plan(frame)
    return next(node for node in player.instance.nodes if node.node_name == "match").playhead()


def velocity(rig, first=73, last=145):
    return np.diff(positions_of(rig, (first, last), "root"), axis=0)[0, :2] * 24 / (last - first)


def is_down(toe):
    """By height alone, in centimetres."""
    return toe[:, 2] < np.quantile(toe[:, 2], 0.1) + 2


def heading(rig, frames):
    across = (positions_of(rig, frames, "thigh.L") - positions_of(rig, frames, "thigh.R")).mean(axis=0)
    return np.array((across[1], -across[0])) / math.hypot(*across[:2])


@pytest.mark.slow
@pytest.mark.parametrize(("name", "factor"), [("Idle", 1), ("Walk", 1), ("Walk", 1.12), ("Run", 0.9)])
def test_it_plays_the_clip_and_the_rate_that_give_a_velocity(name, factor):
    wanted = np.array((0.6, 0.8, 0)) * SPEEDS[name] * factor
    rig = matcher(velocity=wanted.tolist())
    assert velocity(rig) == pytest.approx(wanted[:2], abs=0.03 * SPEEDS[name] + 1e-6)
    assert playing(rig, 100).name == name and not messages(rig)


@pytest.mark.slow
def test_the_rate_and_the_turn_stay_within_their_limits():
    rig = matcher(velocity=[0.4, -1.2 * SPEEDS["Walk"], 0], max_rate_change=0.05, turn_rate=0)
    assert velocity(rig) == pytest.approx((0, -1.05 * SPEEDS["Walk"]), abs=0.05)


@pytest.mark.slow
def test_it_turns_to_a_facing_on_a_rig_that_is_turned_and_scaled():
    rig = animgraph.add_demo()
    rig.rotation_euler.z, rig.scale = 2.0, (3, 3, 3)
    matcher(rig, facing=[-1, 0, 0])
    assert heading(rig, range(97, 145, 6)) == pytest.approx((-1, 0), abs=0.08)
    matcher(rig, velocity=[0, 3 * SPEEDS["Walk"], 0])
    assert velocity(rig) == pytest.approx((0, 3 * SPEEDS["Walk"]), abs=0.1)


def test_a_walk_on_the_spot_that_was_saved_half_turned_aside_walks_ahead():
    rig = animgraph.add_demo()
    turn = Quaternion(rig.data.bones["root"].matrix_local.inverted().to_3x3() @ Vector((0, 0, 0.7)))
    curves = {(bone("root", "rotation_quaternion"), i): {1: value} for i, value in enumerate(turn)}
    add_action("Walk", rig, curves, action=bpy.data.actions["Walk"])
    matcher(rig, ["Walk"], velocity=[0, -SPEEDS["Walk"], 0])
    assert heading(rig, range(73, 97, 3)) == pytest.approx((0, -1), abs=0.08)


def test_a_loop_goes_round_unbroken_and_sends_its_events():
    rig = matcher(velocity=[0, -SPEEDS["Walk"], 0])
    steps = [event for event in animgraph.events(rig, 73, 200) if event.name.startswith("Footstep")]
    assert len(steps) >= 10 and all(a.name != b.name for a, b in pairwise(steps))
    assert np.diff([event.frame for event in steps]) == pytest.approx(12, abs=0.6)


@pytest.mark.slow
def test_a_mirrored_clip_turns_the_way_that_no_clip_does():
    rig = animgraph.add_demo()
    left = bpy.data.actions["Walk"].copy()
    left.name = "Left"
    ahead, rest = np.linspace(0, 1, 31), rig.data.bones["root"].matrix_local.to_quaternion().inverted()
    arc = [rest @ Vector((1 - math.cos(at), -math.sin(at), 0)) * SPEEDS["Walk"] for at in ahead]
    quaternions = [rest @ Quaternion((0, 0, 1), at) @ rest.inverted() for at in ahead]
    curves = {(bone("root"), i): dict(enumerate(each[i] for each in arc)) for i in range(3)}
    curves |= {
        (bone("root", "rotation_quaternion"), i): dict(enumerate(q[i] for q in quaternions)) for i in range(4)
    }
    add_action("", rig, curves, action=left)
    for mirror in (False, True):
        matcher(rig, ("Walk", "Left"), velocity=[-SPEEDS["Walk"], 0, 0], turn_rate=0, mirror=mirror)
        assert (playing(rig, 12).name == "Left, mirrored") == mirror
        assert (velocity(rig)[0] < -0.9 * SPEEDS["Walk"]) == mirror
    match = {"type": "motion_matching", "clips": [{"action": "Walk"}, {"action": "Left"}], "turn_rate": 0}
    nodes = {"match": match | {"follows": "velocity", "velocity": [-SPEEDS["Walk"], 0, 0]}}
    nodes["mirror"] = {"type": "mirror", "pose": link("match")}
    attach(rig, nodes | {"out": {"type": "output", "pose": link("mirror"), "root_motion": "object"}})
    assert velocity(rig)[0] < -0.9 * SPEEDS["Walk"] and not messages(rig)


@pytest.mark.slow
def test_it_sets_off_keeps_to_a_curve_and_stands_at_its_end():
    add_curve(BEND)
    rig = matcher(follow={"speed": SPEEDS["Walk"]})
    walked = positions_of(rig, range(1, 400, 3))
    assert gaps(walked, BEND).max() < 0.15 and math.dist(walked[-1, :2], BEND[-1][:2]) < 0.25
    assert [playing(rig, frame).name for frame in (1, 100, 390)] == ["Idle", "Walk", "Idle"]


def test_a_jump_between_clips_is_blended():
    def jerk(blend_time):
        matcher(rig, velocity=[0, -SPEEDS["Run"], 0], blend_time=blend_time)
        return np.linalg.norm(np.diff(positions_of(rig, range(1, 9), "hand.L"), 2, axis=0), axis=1).max()

    rig = animgraph.add_demo()
    assert jerk(0.25) < 0.5 * jerk(0)


@pytest.mark.slow
def test_a_seek_a_sub_frame_and_a_bake_give_the_played_pose():
    add_curve(BEND)
    rig = matcher(follow={"speed": 2.4}, mirror=True)
    played = [world_matrices(rig, frame) for frame in range(1, 81)]
    animgraph.reinitialise(rig)
    for frame in (80, 7, 49):
        assert difference(world_matrices(rig, frame - 0.001), played[frame - 1])[1] < 0.002
        assert (world_matrices(rig, frame) == played[frame - 1]).all()
    animgraph.bake([rig], 1, 80)
    assert difference(world_matrices(rig, 66), played[65])[1] < 1e-4


@pytest.mark.slow
@pytest.mark.parametrize(
    ("actions", "told"),
    [
        (["Walk", "Walk"], "With 'Walk' alone it has nothing to choose from"),
        ([""], "no action is chosen"),
        (["Walk", "Run", "Pose"], "'Pose' is left out, as it is too short"),
        (["Pose"], "none has motion to match"),
    ],
)
def test_too_little_to_choose_from_is_said(actions, told):
    rig = animgraph.add_demo()
    add_action("Pose", rig, {bone("hips"): {0: 0}})
    assert told in " ".join(messages(matcher(rig, actions)))


def test_a_rig_without_feet_and_a_graph_without_a_path_are_said():
    rig = add_rig(bones=("hip", "mid", "tip"))
    add_ramp("Ramp", rig)
    assert "No feet are found" in messages(matcher(rig, ["Ramp"]))[0]
    attach(rig, {"match": {"type": "motion_matching", "clips": [{"action": "Ramp"}], "feet": ["tip"]}})
    go(2)
    assert "no working Follow Path" in " ".join(messages(rig))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("speed", "mirror", "source"),
    [
        (90, True, "16_15_walk"),
        (120, False, "16_15_walk"),
        (150, True, "16_15_walk"),
        (180, True, "16_35_jog"),
        (250, True, "16_35_jog"),
        (320, True, "16_35_jog"),
    ],
)
def test_twelve_captures_follow_thirty_metres_of_bends_with_planted_feet(speed, mirror, source):
    rig = open_rig("data/bvh/cmu16/16_15_walk.bvh")
    bpy.context.scene.render.fps = 30
    actions = animgraph.import_clips(sorted(shared("data/bvh/cmu16").glob("*.bvh")))
    play(rig, action := bpy.data.actions[source])
    frames = range(1, int(action.frame_range[1]))
    cover = np.mean([is_down(positions_of(rig, frames, toe)) for toe in ("ltoes", "rtoes")])
    add_curve(points := winding())
    matcher(rig, [action.name for action in actions], {"speed": speed, "acceleration": 200}, mirror=mirror)
    last = round(30 * (3000 / speed + 3))
    assert not messages(rig)
    animgraph.bake([rig], 1, last)
    posed = np.array([world_matrices(rig, frame) for frame in range(1, last)])[..., :3, 3]
    at = {name: posed[:, index] for index, name in enumerate(rig.pose.bones.keys())}
    assert gaps(at["pelvis"], points).max() < 25 and math.dist(at["pelvis"][-1, :2], points[-1][:2]) < 25
    steady = slice(45, round(30 * 2800 / speed))
    pace = np.linalg.norm(np.diff(at["pelvis"][steady][::5, :2], axis=0), axis=1).mean() * 6
    assert pace == pytest.approx(speed, rel=0.15)
    assert np.ptp(np.linalg.norm(at["lfoot"] - at["ltibia"], axis=1)) < 0.01
    for toe in (at["ltoes"][steady], at["rtoes"][steady]):
        assert np.mean(slides(toe, is_down(toe))) < 1 and is_down(toe).mean() > 0.8 * cover


@pytest.mark.slow
@pytest.mark.parametrize("speed", [0.45 * SPEEDS["Walk"], SPEEDS["Run"]])
def test_it_does_not_stand_still_before_a_hairpin_or_for_a_slow_speed(speed):
    add_curve(points := [(0, 0, 0), (0, -1, 0), (1, -1, 0), (1, 1, 0)])
    rig = matcher(follow={"speed": speed, "acceleration": 0})
    assert math.dist(positions_of(rig, [130])[0, :2], points[-1][:2]) < 0.6


@pytest.mark.slow
def test_an_uneven_walk_is_not_held_up_by_jumps_back():
    rig = open_rig("data/gltf/kaiju-animations.glb")
    name = next(action.name for action in bpy.data.actions if action.name.startswith("Walk RM"))
    add_curve([(0, 0, 0), (0, -9, 0)])
    idle = name.replace("Walk RM", "Idle")
    matcher(rig, (idle, name), {"speed": (speed := animgraph.measure_clip(rig, name).speed)})
    assert np.linalg.norm(velocity(rig, 25, 185)) > 0.8 * speed


@pytest.mark.slow
@pytest.mark.parametrize("mover", ["root", "controls"])
def test_a_rigify_rig_travels_by_its_root_or_by_its_controls(mover, rigify_file):
    bpy.ops.wm.open_mainfile(filepath=str(rigify_file))
    rig = bpy.data.objects["rig"]
    movers = ["root"] if mover == "root" else ["torso", "foot_ik.L", "foot_ik.R"]
    curves = {(bone("root"), 1): {0: 0, 8: 0}} | {(bone(name), 1): {0: 0, 8: -1.6} for name in movers}
    add_action("Glide", rig, curves)
    matcher(rig, ["Glide"], velocity=[0, -4.8, 0], max_rate_change=0)
    for name in ("root", "torso", "foot_ik.L"):
        moved = positions_of(rig, [6], name)[0] - rig.data.bones[name].head_local
        assert moved == pytest.approx((0, -1, 0), abs=0.01)


@pytest.mark.slow
def test_it_idles_after_a_stop_at_the_end_of_a_curve():
    rig, takes = animgraph.add_demo(), ("16_15_walk", "16_33_slow_walk_stop")
    animgraph.import_clips([shared(f"data/bvh/cmu16/{take}.bvh") for take in takes])
    add_curve([(0, 0, 0), (0, -4.2, 0)])
    matcher(rig, [*takes, "Idle"], follow={"speed": 0.9})
    assert playing(rig, 280).name == "Idle"


@pytest.mark.slow
def test_it_idles_after_a_stop_that_a_velocity_asked_for():
    rig, takes = animgraph.add_demo(), ("16_15_walk", "16_33_slow_walk_stop")
    animgraph.import_clips([shared(f"data/bvh/cmu16/{take}.bvh") for take in takes])
    match = {"type": "motion_matching", "clips": [{"action": name} for name in (*takes, "Idle")]}
    nodes = {"go": {"type": "parameter", "name": "go"}}
    nodes["match"] = match | {"follows": "velocity", "velocity": link("go")}
    attach(rig, nodes, parameters={"go": {"type": "vector", "default": [0, 0, 0]}})
    for frame, speed in ((60, 0.9), (61, 0)):
        animgraph.set_parameter(rig, "go", (0, -speed, 0), frame=frame)
    names = [playing(rig, frame).name for frame in range(61, 200)]
    assert takes[1] in names and set(names[-40:]) == {"Idle"}


def test_a_walk_on_the_spot_that_ends_on_the_other_swing_of_its_hips_is_no_turn():
    rig, walk = animgraph.add_demo(), bpy.data.actions["Walk"]
    walk.use_frame_range, walk.frame_start, walk.frame_end = True, 0, 60
    up = rig.data.bones["hips"].matrix_local.inverted().to_3x3() @ Vector((0, 0, 1))
    sway = [Quaternion(up, 0.3 * math.cos(frame * math.tau / 24)) for frame in range(61)]
    curves = {(bone("hips", "rotation_quaternion"), i): dict(enumerate(q[i] for q in sway)) for i in range(4)}
    add_action("", rig, curves, action=walk)
    assert abs(animgraph.measure_clip(rig, walk).turn) > 0.5
    matcher(rig, ["Walk"], velocity=[0, -SPEEDS["Walk"], 0], turn_rate=0)
    assert np.ptp(positions_of(rig, range(1, 130, 4), "root")[:, 0]) < 1e-3
