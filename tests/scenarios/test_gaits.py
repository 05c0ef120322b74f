"""The contacts and the speed of clips on many kinds of legs."""

import math

import bpy
import numpy as np
import pytest

import animgraph
from animgraph.animgraph_addon import versions
from animgraph.animgraph_addon.demo.clips import SPEEDS
from animgraph.animgraph_addon.tools.clip_analyser import ClipAnalyser
from support.blender.scenes import add_action, bone, open_rig, play
from support.blender.walks import add_stub_walker, positions_of

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def test_stub_legs_are_down_on_their_way_back():
    gait = ClipAnalyser(add_stub_walker()).gait(bpy.data.actions["Waddle"])
    # A sole passes under its hip at this speed, and covers its stride at two thirds of it.
    fastest = 0.5 * 0.5 * math.tau
    assert gait.velocity[0] == pytest.approx(0, abs=1e-6) and 0.6 * fastest < gait.velocity[1] < fastest
    assert gait.is_down[[3, 30]].tolist() == [[True, False], [False, True]]


def test_a_pose_that_is_held_after_a_cycle_does_not_slow_the_walk():
    rig, walk = animgraph.add_demo(), bpy.data.actions["Walk"]
    first, last = walk.frame_range
    walk.use_frame_range = False
    for curve in versions.all_fcurves(walk):
        for modifier in list(curve.modifiers):
            curve.modifiers.remove(modifier)
    curve.keyframe_points.insert(2.5 * last, curve.evaluate(last))
    gait = ClipAnalyser(rig).gait(walk)
    assert gait.frames[-1] == 2.5 * last and gait.walking == pytest.approx((first, last), abs=0.6)
    assert gait.speed == pytest.approx(SPEEDS["Walk"], rel=0.01)


def test_a_take_that_goes_there_and_back_has_the_speed_of_its_way():
    rig = animgraph.add_demo()
    there = add_action("There and back", rig, {bone("root"): {0: 0, 72: 6, 144: 0}})
    gait = ClipAnalyser(rig).gait(there)
    assert not gait.is_in_place and (gait.speed, gait.cruising_speed) == pytest.approx((2, 2), rel=0.01)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "name", "feet"),
    [
        ("downloads/quaternius_cow/Cow.fbx", "|Walk", 4),
        ("downloads/quaternius_wolf/Wolf.fbx", "Walking", 4),
        ("downloads/quaternius_zombie/Zombie.fbx", "ZombieWalk", 2),
        ("blend/fox.blend", "Walk", 4),
        ("blend/Velociraptor.blend", "_Walk", 2),
    ],
)
def test_a_keyed_walk_goes_ahead_as_fast_as_its_feet_go_back(file, name, feet):
    rig = open_rig(f"data/{file}")
    action = next(each for each in bpy.data.actions if each.name.endswith(name))
    analyser = ClipAnalyser(rig)
    gait, measures = analyser.gait(action), animgraph.measure_clip(rig, action)
    assert len(gait.feet) == feet and abs(measures.direction) < 0.15
    is_down = gait.is_down[gait.frames <= gait.walking[1]]
    assert (is_down.mean(axis=0) > 0.2).all() and (is_down.mean(axis=0) < 0.8).all()
    play(rig, action)
    frames, backwards = np.arange(*gait.walking).round().astype(int).tolist(), []
    for (*_, toe), column in zip(measures.feet.values(), gait.is_down.T, strict=True):
        steps = np.linalg.norm(np.diff(positions_of(rig, frames, toe)[:, :2], axis=0), axis=1)
        backwards += steps[np.interp(np.add(frames[1:], -0.5), gait.frames, column) > 0.5].tolist()
    assert measures.speed == pytest.approx(np.median(backwards) * bpy.context.scene.render.fps, rel=0.25)
