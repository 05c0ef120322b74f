"""Orientation Warp, Lean and Spine Bend in the graphs that the tools make, as Blender shows the bones."""

import math
from itertools import product

import bpy
import numpy as np
import pytest

import animgraph
from support.blender.scenes import add_action, attach, bone, messages, open_rig, world_matrices
from support.blender.walks import add_curve, gaps
from support.graphs import clip, link
from support.warping import bend, level

pytestmark = pytest.mark.slow


def heads(rig, frames):
    posed = np.array([world_matrices(rig, frame)[:, :3, 3] for frame in frames])
    return dict(zip(rig.pose.bones.keys(), posed.swapaxes(0, 1), strict=True))


def yaw(at, part):
    return np.angle(level(at[f"{part}.L"] - at[f"{part}.R"]).mean(), deg=True)


@pytest.mark.parametrize(
    ("clips", "values", "degrees"),
    [
        ({}, {"speed": 1, "direction": math.radians(50)}, 50),
        ({"back": "Run"}, {"move": (1, 0, 0)}, -90),
        ({"left": "Run"}, {"move": (0, -1, 0)}, 180),
    ],
)
def test_build_locomotion_goes_in_directions_that_it_has_no_clip_for(clips, values, degrees):
    rig = bpy.context.view_layer.objects.active = animgraph.add_demo()
    bpy.ops.animgraph.build_locomotion(root_motion="object", walk="Walk", run_action="", **clips)
    for (name, value), frame in product(values.items(), range(1, 27)):
        animgraph.set_parameter(rig, name, value, frame=frame)
    at, speed = heads(rig, range(1, 26, 3)), animgraph.measure_clip(rig, "Walk").speed
    wanted = -1j * speed * np.exp(1j * math.radians(degrees))
    assert level(at["root"][-1] - at["root"][0]) == pytest.approx(wanted, abs=0.03)
    assert yaw(at, "upper_arm") == pytest.approx(0, abs=2) and not messages(rig)


def test_walk_a_curve_leans_into_a_bend_and_can_face_aside():
    rig, curve = animgraph.add_demo(), bend(1.5, 0.5)
    add_curve(points := [(each.real, each.imag, 0) for each in curve[::4]])
    bpy.ops.animgraph.walk_curve()
    at, centre = heads(rig, range(70, 94, 4)), 1.5 - 0.5j
    inwards = np.abs(level(at["root"]) - centre) - np.abs(level(at["chest"]) - centre)
    angle = math.atan(rig["speed"] ** 2 / 1.5 / 9.81)
    assert inwards.mean() == pytest.approx(at["chest"][:, 2].mean() * angle, rel=0.15)
    rig.animgraph.graph.nodes["Warp"].inputs["Direction"].default_value = 0.8
    aside = heads(rig, range(70, 94, 4))
    assert gaps(aside["root"], points).max() < 0.05 and not messages(rig)
    assert yaw(aside, "upper_arm") - yaw(at, "upper_arm") == pytest.approx(-math.degrees(0.8), abs=3)


def test_walk_a_curve_lays_a_fox_along_a_bend():
    rig = open_rig("data/blend/fox.blend")
    add_curve(points := [(each.real, each.imag, 0) for each in bend(2.5, 1)[::4]])
    bpy.ops.animgraph.walk_curve()
    at = heads(rig, range(60, 120, 6))
    paws = [(at[f"{paw}.L"] + at[f"{paw}.R"]) / 2 for paw in ("Front_Foot", "Back_Foot")]
    # The walk swings its shoulders from side to side. Without the bend, the front paws circle at 2.83.
    radii = [np.abs(level(each) - (2.5 - 1j)).mean() for each in paws]
    assert radii == pytest.approx([2.5, 2.5], abs=0.04) and not messages(rig)
    assert max(gaps(at[name], points).max() for name in ("Head", "Tail_Tip")) < 0.2


def test_a_rigify_rig_is_warped_and_leant_by_its_controls(rigify_file):
    bpy.ops.wm.open_mainfile(filepath=str(rigify_file))
    rig = bpy.data.objects["rig"]
    add_action("Crouch", rig, {(bone("torso"), 2): {0: -0.08, 40: -0.08}})
    nodes = {"crouch": clip("Crouch")}
    attach(rig, nodes)
    before, head = heads(rig, [1]), world_matrices(rig, 1)[rig.pose.bones.find("DEF-spine.006"), :3, :3]
    attach(rig, nodes | {"warp": {"type": "orientation_warp", "pose": link("crouch"), "direction": 0.7}})
    at = heads(rig, [1])
    turns = [yaw(at, f"DEF-{part}") for part in ("foot", "thigh", "upper_arm", "hand")]
    assert turns == pytest.approx([math.degrees(0.7), math.degrees(0.42), 0, 0], abs=2) and not messages(rig)
    assert world_matrices(rig, 1)[rig.pose.bones.find("DEF-spine.006"), :3, :3] == pytest.approx(
        head, abs=0.01
    )

    attach(rig, nodes | {"lean": {"type": "lean", "pose": link("crouch")}})
    for frame in range(1, 32):
        rig.location = (frame / 24) ** 2, -frame / 24, 0
        rig.keyframe_insert("location", frame=frame)
    at = {name: each[0] - np.array((1.5625, -1.25, 0)) for name, each in heads(rig, [30]).items()}
    assert at["DEF-foot.L"] == pytest.approx(before["DEF-foot.L"][0], abs=0.002) and not messages(rig)
    assert at["DEF-spine.004"][0] == pytest.approx(0.2 * at["DEF-spine.004"][2], rel=0.15)
    reaches = [np.linalg.norm(each["DEF-hand.L"] - each["DEF-upper_arm.L"]) for each in (at, before)]
    assert reaches[0] == pytest.approx(reaches[1], abs=0.005)
