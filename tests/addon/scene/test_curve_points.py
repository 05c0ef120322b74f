"""Walking along curves, measured on the bones as Blender evaluates them."""

import itertools
import math

import bpy
import numpy as np
import pytest

import animgraph
from animgraph.animgraph_addon.demo.clips import SPEEDS
from animgraph.animgraph_addon.live.session import session
from animgraph.animgraph_addon.scene.curve_points import read_curve_points, shown_curve_points
from support.blender.rigs import add_empty, key
from support.blender.scenes import (
    attach,
    difference,
    evaluated,
    go,
    messages,
    open_rig,
    reopen,
    world_matrices,
)
from support.blender.walks import BEND, add_curve, gaps, positions_of
from support.graphs import blend, clip, link


def walker(rig=None, speeds=SPEEDS, root_motion="object", **settings):
    rig = rig or animgraph.add_demo()
    nodes = {name: clip(name, root_horizontal=True, root_source="feet") for name in speeds}
    nodes["asked"] = {"type": "path_value"}
    nodes["gait"] = blend(link("asked"), speeds) | {"phase_sync": "unsynced"}
    nodes["follow"] = {
        "type": "follow_path",
        "pose": link("gait"),
        "object": "Path",
        "speed": 1.15,
    } | settings
    nodes["out"] = {"type": "output", "pose": link("follow"), "root_motion": root_motion}
    attach(rig, nodes)
    return rig


def seconds(*times):
    return [round(1 + time * bpy.context.scene.render.fps) for time in times]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["Walk", "Run"])
def test_a_clip_on_the_spot_travels_as_fast_as_its_feet(name):
    rig = animgraph.add_demo()
    attach(rig, {"clip": clip(name, root_horizontal=True, root_source="feet")})
    moved = animgraph.root_motion(rig, *seconds(4)).translation
    assert moved[:] == pytest.approx((0, -4 * SPEEDS[name], 0), rel=0.01, abs=0.01)


@pytest.mark.slow
@pytest.mark.parametrize(("root_motion", "scale"), [("object", 1), ("root_bone", 1), ("object", 0.5)])
def test_it_walks_a_curve_from_its_start_at_the_speed_and_stops_at_its_end(root_motion, scale):
    add_curve(BEND)
    speeds = {name: speed * scale for name, speed in SPEEDS.items()}
    rig = walker(None, speeds, root_motion, speed=1.15 * scale, follow_height=True)
    rig.location, rig.rotation_euler.z, rig.scale = (5, 3, 1), 2.0, (scale,) * 3
    walked = positions_of(rig, seconds(*np.arange(0, 16 / scale)))
    assert not messages(rig) and gaps(walked, BEND).max() < 0.06
    assert np.linalg.norm(walked[[0, -1], :2] - np.array(BEND)[[0, -1], :2], axis=1).max() < 0.06
    assert np.linalg.norm(np.diff(walked[1:10, :2], axis=0), axis=1) == pytest.approx(1.15 * scale, rel=0.04)
    assert np.ptp(walked[:, 2] - 0.1 * walked[:, 0]) < 0.06


def test_it_walks_to_a_closed_curve_and_then_round_and_round():
    ring = [(4 + 2 * math.cos(a), 2 * math.sin(a), 0) for a in np.linspace(0, math.tau, 40, endpoint=False)]
    add_curve(ring, is_closed=True)
    walked = positions_of(walker(speed=3, start_on_curve=False), seconds(0, *np.arange(4, 14, 0.5))) - (
        4,
        0,
        0,
    )
    assert walked[0, 0] == pytest.approx(-4, abs=0.05)
    assert np.hypot(walked[1:, 0], walked[1:, 1]) == pytest.approx(2, abs=0.08)
    assert np.diff(np.unwrap(np.arctan2(walked[1:, 1], walked[1:, 0]))) == pytest.approx(0.75, rel=0.05)


def test_it_follows_a_keyed_target_and_keeps_its_distance():
    target = bpy.data.objects.new("Path", None)
    bpy.context.scene.collection.objects.link(target)
    rig = walker(mode="target", stop_distance=1)
    for frame, target.location in zip(seconds(0, 5, 6), [(0, 4, 0), (0, 4, 0), (-3, 2, 0)], strict=True):
        target.keyframe_insert("location", frame=frame)
    reached = positions_of(rig, seconds(5, 11))[:, :2]
    assert np.linalg.norm(reached - [(0, 4), (-3, 2)], axis=1) == pytest.approx(1, abs=0.08)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("gives", "expected"),
    [("direction", math.pi / 2), ("turn", 0.5), ("remaining", 9), ("velocity", (-2, 0, 0))],
)
def test_each_value_tells_of_a_target_on_the_left(gives, expected):
    bpy.context.scene.collection.objects.link(target := bpy.data.objects.new("Path", None))
    rig = animgraph.add_demo()
    target.location = 9, rig.data.bones["hips"].head_local.y, 0
    follow = {"mode": "target", "object": "Path", "speed": 2, "acceleration": 0, "turn_rate": 0.5}
    nodes = {"idle": clip("Idle", root_horizontal=True, root_source="root")}
    nodes["value"] = {"type": "path_value", "gives": gives}
    nodes["use"] = blend(link("value"), {"idle": 0})
    attach(rig, nodes | {"follow": {"type": "follow_path", "pose": link("use")} | follow})
    told = session.rig(rig).player.debug_info(3).values["value"]
    assert told == pytest.approx(expected, abs=1e-3)


@pytest.mark.slow
def test_a_seek_a_reopened_file_and_a_bake_agree_and_an_edit_of_the_curve_shows(tmp_path):
    curve, rig = add_curve(BEND[::10], "BEZIER"), walker()
    played = [world_matrices(rig, frame) for frame in range(1, 61)]
    for frame in (40, 3, 60):
        assert (world_matrices(rig, frame) == played[frame - 1]).all()
    for knot in curve.data.splines[0].bezier_points:
        knot.co.y += 1
    assert positions_of(rig, [60])[0] - played[59][rig.pose.bones.find("hips"), :3, 3] == pytest.approx(
        (0, 1, 0), abs=1e-4
    )
    curve.location.y = -1
    reopen(tmp_path)
    rig = bpy.data.objects["Demo"]
    assert difference(world_matrices(rig, 60), played[59])[1] < 1e-4
    animgraph.bake([rig], 1, 60)
    assert difference(world_matrices(rig, 45), played[44])[1] < 1e-4


def drawn(curve):
    return np.array([vertex.co for vertex in evaluated(curve).to_mesh().vertices])


@pytest.mark.parametrize("is_closed", [False, True])
@pytest.mark.parametrize("kind", ["POLY", "BEZIER", "NURBS"])
def test_a_curve_is_read_as_blender_draws_it(kind, is_closed):
    curve = add_curve(BEND[::10], kind, is_closed)
    spline = curve.data.splines[0]
    for point, weight in zip(spline.points, itertools.cycle((1, 2, 0.5)), strict=False):
        point.co.w = weight
    for order, ends, is_bezier in itertools.product((2, 3, 4, 6), (False, True), (False, True)):
        spline.order_u, spline.use_endpoint_u = order, ends
        # Blender draws no Bézier NURBS whose points do not fit its order.
        spline.use_bezier_u = is_bezier and order < 5 and not is_closed
        curve_points = read_curve_points("Path")
        assert curve_points.is_closed == is_closed
        assert np.array(curve_points.points) == pytest.approx(drawn(curve), abs=1e-4)


def bend(curve, how):
    """Have the curve go aside, in most cases from frame 1 to frame 10."""
    spline = curve.data.splines[0]
    knots = spline.bezier_points or spline.points
    if how == "hook":
        hook = curve.modifiers.new("Hook", "HOOK")
        hook.object = add_empty("Hand", location=(0, 0, 0))
        hook.vertex_indices_set([6, 7, 8] if spline.bezier_points else [2])
        key(hook.object, location={1: (0, 0, 0), 10: (0, 2, 0)})
    elif how == "shape key":
        curve.shape_key_add()
        (shape := curve.shape_key_add()).data[2].co[1] = 2
        key(shape, value={1: 0, 10: 1})
    elif how == "keyed point":
        key(knots[2], co={1: knots[2].co[:], 10: (3, 2, *knots[2].co[2:])})
    elif how == "bend":
        made = curve.modifiers.new("Bend", "SIMPLE_DEFORM")
        made.deform_method, made.deform_axis, made.angle = "BEND", "Z", 1.5
    else:
        curve.modifiers.new("Repeat", "ARRAY").relative_offset_displace = 1.0, 0, 0
        curve.modifiers.new("Round", "SUBSURF").levels = 1


STRAIGHT = [(x, 0.1 * x * (x < 5), 0) for x in (0, 1.5, 3, 4.5, 6)]
BENDS = ["hook", "shape key", "keyed point", "bend", "array"]


@pytest.mark.parametrize("kind", ["POLY", "BEZIER", "NURBS"])
@pytest.mark.parametrize("how", BENDS)
def test_a_curve_is_read_with_all_that_bends_it_and_a_tube_by_its_middle(how, kind):
    bend(curve := add_curve(STRAIGHT, kind), how)
    go(7)
    line = drawn(curve)
    for curve.data.bevel_depth in (0, 0.01) if how != "array" else (0,):
        points = np.array(shown_curve_points("Path", None, bpy.context.evaluated_depsgraph_get()).points)
        assert len(points) == len(line) and np.linalg.norm(np.diff(points, axis=0), axis=1).max() < 3
        assert np.linalg.norm(points[:, None] - line, axis=-1).min(axis=0).max() < 0.02


@pytest.mark.slow
@pytest.mark.parametrize("how", BENDS)
def test_it_walks_the_curve_as_it_is_bent(how):
    bend(curve := add_curve(STRAIGHT, "BEZIER"), how)
    rig, bpy.context.scene.frame_end = walker(speed=3, acceleration=0, look_ahead=0.1), 130
    bpy.data.batch_remove(rig.children)
    walked = positions_of(rig, range(130, 9, -10))
    line = np.array(shown_curve_points("Path", None, bpy.context.evaluated_depsgraph_get()).points)
    assert gaps(line, STRAIGHT).max() > 1 and gaps(walked, line).max() < 0.15
    assert np.linalg.norm(drawn(curve) - walked[0] * (1, 1, 0), axis=1).min() < 0.15
    assert math.dist(walked[0, :2], line[-1, :2]) < 0.15 and not messages(rig)
    assert animgraph.quality(rig, 25, 35).path_distance.value < 0.15


@pytest.mark.slow
def test_it_keeps_its_position_on_a_curve_that_shrinks_behind_it():
    curve = add_curve([(0, 0, 0), (4, 0, 0), (4, 20, 0)])
    rig, bpy.context.scene.frame_end = walker(acceleration=0), 110
    bpy.data.batch_remove(rig.children)
    before = positions_of(rig, [110])
    key(curve.data.splines[0].points[0], co={55: (0, 0, 0, 1), 58: (2, 0, 0, 1)})
    assert positions_of(rig, [110]) == pytest.approx(before, abs=1e-3)


@pytest.mark.slow
def test_the_node_says_when_modifiers_bend_only_a_surface():
    bend(curve := add_curve(STRAIGHT), "bend")
    curve.data.extrude, curve.data.bevel_depth, bpy.context.scene.frame_end = 0.2, 0.1, 5
    rig = walker()
    go(3)
    assert "Apply on Spline" in messages(rig)[0]
    curve.modifiers[0].use_apply_on_spline = True
    assert not messages(rig)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("spoil", "told"),
    [
        (lambda: add_curve([(1, 1, 0)] * 3), "the curve 'Path' has no length"),
        (lambda: add_curve([(1, 1, 0), (1, 1, 2)]), "no length, as seen from above"),
        (lambda: add_curve(BEND).data.splines.new("POLY"), "has 2 splines"),
        (lambda: bpy.data.objects.new("Path", None), "'Path' is not a curve"),
        (lambda: None, "there is no object 'Path'"),
    ],
)
def test_a_path_that_cannot_be_walked_is_said_and_the_character_stands(spoil, told):
    spoil()
    rig = walker()
    go(30)
    assert told in " ".join(messages(rig))
    assert np.abs(positions_of(rig, [30])[0, :2]).max() < 0.05


@pytest.mark.slow
@pytest.mark.parametrize(
    ("path", "hips", "clips", "size"),
    [("Knight.glb", "hips", ("Idle", "Walking_A"), 1), ("Fox.glb", "b_Hip_01", ("Survey", "Walk"), 100)],
)
def test_real_characters_keep_to_the_curve(path, hips, clips, size):
    rig, points = open_rig(f"data/gltf/{path}"), (np.array(BEND) * size).tolist()
    add_curve(points)
    idle, walk = (next(a.name for a in bpy.data.actions if a.name.startswith(name)) for name in clips)
    walker(rig, {idle: 0, walk: size}, speed=size, acceleration=2 * size)
    walked = positions_of(rig, seconds(*range(25)), hips)
    assert gaps(walked, points).max() < 0.1 * size and math.dist(walked[-1, :2], points[-1][:2]) < 0.1 * size
