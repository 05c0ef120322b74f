"""Walk a Curve, pressed with its defaults and judged by the bones as Blender evaluates them."""

import math

import bpy
import numpy as np
import pytest

import animgraph
from animgraph.animgraph_addon.demo.clips import SPEEDS
from animgraph.animgraph_addon.tools.walk_curve import shortcomings
from support.blender.scenes import add_ramp, add_rig, keys, messages, open_rig, world_matrices
from support.blender.walks import BEND, add_curve, add_stub_walker, gaps, positions_of

walk_curve = bpy.ops.animgraph.walk_curve
SHORT = [(1, 1, 0), (2, 1.2, 0), (3, 1.8, 0)]


def used(rig):
    return {use.action.name for use in rig.animgraph.graph.action_uses}


def keep_only(*names):
    bpy.data.batch_remove([action for action in bpy.data.actions if action.name not in names])


@pytest.mark.slow
def test_it_chooses_clips_by_their_motion_and_walks_at_the_pace_of_the_walk():
    rig, scene = animgraph.add_demo(), bpy.context.scene
    for name, other in {"Idle": "Take 1", "Walk": "Take 2", "Run": "Take 3", "Jump": "Take 4"}.items():
        bpy.data.actions[name].name = other
    bpy.context.view_layer.objects.active = add_curve(BEND)
    scene.frame_end = 250
    walk_curve()
    assert used(rig) == {"Take 1", "Take 2", "Take 3"} and bpy.context.object == rig
    assert rig["speed"] == pytest.approx(SPEEDS["Walk"], rel=0.01)
    walked = positions_of(rig, [*range(1, scene.frame_end, 12), scene.frame_end])
    assert gaps(walked, BEND).max() < 0.15 and not messages(rig)
    assert walked[-3:, :2] == pytest.approx(np.array([BEND[-1][:2]] * 3), abs=0.06)


@pytest.mark.slow
def test_one_walk_cycle_is_enough_and_it_ends_on_both_feet():
    rig, curve = animgraph.add_demo(), add_curve(SHORT)
    keep_only("Walk")
    before = keys(bpy.data.actions["Walk"])
    walk_curve()
    assert used(rig) == {"Walk", f"{rig.name} Stand"} and keys(bpy.data.actions["Walk"]) == before
    left, right, hips = (positions_of(rig, [100], name)[0] for name in ("foot.L", "foot.R", "hips"))
    rest = {name: bone.head_local for name, bone in rig.data.bones.items()}
    assert (left[2], right[2]) == pytest.approx([rest["foot.L"].z] * 2, abs=0.005)
    assert math.dist(left, right) == pytest.approx(2 * rest["thigh.L"].x, abs=0.07)
    assert hips == pytest.approx((*SHORT[-1][:2], rest["hips"].z), abs=0.05) and not messages(rig)
    walk_curve(curve=curve.name)
    assert len([action for action in bpy.data.actions if "Stand" in action.name]) == 1


def test_stub_legs_walk_and_stand():
    rig, _ = add_stub_walker(), add_curve(SHORT)
    walk_curve()
    sole = world_matrices(rig, 75)[rig.pose.bones.find("leg.L")] @ (0, -0.5, 0, 1)
    assert sole[2] == pytest.approx(0, abs=0.005) and math.dist(sole[:2], SHORT[-1][:2]) < 0.22


def test_it_says_what_is_missing_before_it_builds():
    rig = animgraph.add_demo()
    with pytest.raises(RuntimeError, match=r"Choose the curve .* add one"):
        walk_curve()
    curve, graphs = add_curve([(0, 0, 0), (0, 0, 5)]), len(bpy.data.node_groups)
    with pytest.raises(RuntimeError, match="no length, as seen from above"):
        walk_curve()
    curve.rotation_euler.x = 1
    with pytest.raises(RuntimeError, match="no collection 'Sand'"):
        walk_curve(ground="Sand")
    with pytest.raises(RuntimeError, match=r"None of the ticked actions \(1 jump\) walks or runs ahead"):
        walk_curve(ground="", actions=[{"name": "Jump", "use": True}])
    with pytest.raises(RuntimeError, match="No action is ticked"):
        walk_curve(actions=[{"name": "Walk", "use": False}])
    run, idle = ({name: animgraph.measure_clip(rig, name)} for name in ("Run", "Idle"))
    assert next(shortcomings(idle)) == ("No ticked action walks or runs ahead", True)
    assert [each.text.partition(":")[0] for each in shortcomings(run)] == ["No walk", "No idle"]
    keep_only()
    with pytest.raises(RuntimeError, match=r"No action fits .* Import Clips"):
        walk_curve()
    add_ramp("Ramp", add_rig(bones=("hip", "mid", "tip")))
    with pytest.raises(RuntimeError, match="No feet are found"):
        walk_curve()
    assert len(bpy.data.node_groups) == graphs


@pytest.mark.slow
def test_it_sets_aside_the_speed_keys_of_another_graph_and_keeps_a_range_that_the_user_has_set():
    rig, scene = animgraph.add_demo(), bpy.context.scene
    animgraph.set_parameter(rig, "speed", 0.1, frame=30)
    curve, scene.frame_end = add_curve(BEND), 250
    walk_curve()
    assert math.dist(*positions_of(rig, (25, 49))) == pytest.approx(SPEEDS["Walk"], rel=0.05)
    assert keys(bpy.data.actions[f"{rig.name} Earlier Keys"])
    first, curve.scale.x = scene.frame_end, 2
    walk_curve()
    assert scene.frame_end > 1.5 * first > 375
    scene.frame_end = 100
    walk_curve()
    assert scene.frame_end == 100


@pytest.mark.slow
def test_one_straight_take_keeps_its_stride_in_a_bend():
    rig = open_rig("data/bvh/cmu16/16_15_walk.bvh")
    angles = np.linspace(0, 2, 40)
    add_curve(points := [(300 * math.sin(at), 300 * math.cos(at), 0) for at in angles])
    bpy.context.view_layer.objects.active = rig
    walk_curve()
    rate = bpy.context.scene.render.fps
    posed = np.array([world_matrices(rig, frame) for frame in range(1, 7 * rate, 2)])[..., :3, 3]
    left, right, hips = (posed[:, rig.pose.bones.find(name)] for name in ("lfoot", "rfoot", "pelvis"))
    way = hips[:, [1, 0]] * (1, -1) / 300
    lead = ((left - right)[:, :2] * way).sum(axis=1)[rate // 2 : 2 * rate]
    # The take's steps are 0.57 s apart, and its feet part by over 50 cm.
    assert np.count_nonzero(np.diff(np.sign(lead))) in (5, 6) and min(lead.max(), -lead.min()) > 45
    assert math.dist(hips[-1, :2], points[-1][:2]) < 5
