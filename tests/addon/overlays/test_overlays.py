"""What the overlays draw, and what dragging them does."""

import math

import bpy
import numpy as np
import pytest

import animgraph
from animgraph.animgraph_addon.editor.describe import describe
from animgraph.animgraph_addon.editor.editing.build import build_tree
from animgraph.animgraph_addon.live import frame_change
from animgraph.animgraph_addon.live.scheduler import scheduler
from animgraph.animgraph_addon.live.session import session
from animgraph.animgraph_addon.overlays import editors, lanes, screen
from animgraph.animgraph_addon.overlays.dragging import Drag
from animgraph.animgraph_addon.overlays.draw_list import PLAYING, hand
from animgraph.animgraph_addon.overlays.mask import weight_colour
from animgraph.runtime import graph_from_json, graph_to_json
from support.blender.rigs import add_empty, control
from support.blender.ropes import add_rope
from support.blender.scenes import (
    add_mixer,
    add_ramp,
    add_rig,
    add_runner,
    attach,
    curve,
    go,
    location,
    messages,
)
from support.blender.screens import context_for, select
from support.graphs import blend, clip, link
from support.processes import ROOT, python


def texts(draw_list):
    return [label.text for label in draw_list.labels]


def board(rig):
    bpy.context.view_layer.update()
    return editors.board(context_for(rig.animgraph.graph))


def viewport(rig):
    bpy.context.view_layer.update()
    return editors.scene(context_for(rig.animgraph.graph, "VIEW_3D"))


def timeline(rig):
    """A frame is 8 pixels wide."""
    bpy.context.view_layer.update()
    return editors.timeline(context_for(rig.animgraph.graph, "DOPESHEET_EDITOR", (0, 0, 100, 1)))


def where(draw_list, name):
    return np.array(next(handle for handle in reversed(draw_list.handles) if handle.name == name).box.centre)


def drag(draw_list, start, end=None, cancel=False):
    """From a handle's name or a pixel, to a pixel. Without an end, it is a click."""
    start = tuple(where(draw_list, start) if isinstance(start, str) else start)
    held = Drag(draw_list.handle_at(start), start)
    held.move(start if end is None else tuple(end))
    held.cancel() if cancel else held.release()


def points(draw_list, colour):
    return np.concatenate(
        [each.points for each in draw_list.strokes if each.colour == colour] or [np.empty((0, 2))]
    )


def add_machine():
    rig = add_rig()
    add_ramp("A", rig, 24)
    add_ramp("B", rig, 24, axis=1).pose_markers.new("step").frame = 6
    ways = [{"from": "a", "to": "b", "expression": "go", "duration": 0.5}]
    states = {
        "type": "state_machine",
        "inputs": [{"name": n, "pose": link(n)} for n in "ab"],
        "transitions": ways,
    }
    tree = attach(rig, {"a": clip("A"), "b": clip("B"), "states": states}, {"go": "trigger"})
    animgraph.set_parameter(rig, "go", True, 21)
    select(tree.nodes["states"])
    return rig, tree.nodes["states"]


def test_links_have_weights_clips_playheads_and_value_nodes_values():
    rig = add_mixer()
    tree = rig.animgraph.graph
    reroute = tree.nodes.new("NodeReroute")
    tree.links.new(tree.nodes["high"].outputs[0], reroute.inputs[0])
    tree.links.new(reroute.outputs[0], tree.nodes["blend"].inputs["Pose 2"])
    rig["mix"] = 0.25
    go(13)
    context = context_for(tree, shown=(-400, -400, 400, 400))
    shown = editors.activities(context)
    assert sorted(texts(shown.over)) == sorted(
        ["75%", "25%", "100%", "0.25", "at 0.25", *["0.50 / 41.67 s"] * 2]
    )
    assert len(shown.under.strokes) == 4
    context.scene.animgraph.show_activity = False
    assert editors.activities(context) is None


def test_a_dragged_keyed_slider_and_a_transition_show():
    rig, states = add_machine()
    go(23)
    assert "a → b 25%" in texts(
        editors.activities(context_for(states.id_data, shown=(-400, -400, 400, 400))).over
    )
    rig = add_mixer("Other")
    rig.keyframe_insert('["mix"]')
    go(24)
    rig["mix"] = 0.4
    rig.update_tag(refresh={"OBJECT"})
    select(rig.animgraph.graph.nodes["blend"])
    assert {"Low 60%", "High 40%"} <= set(texts(board(rig)))


def test_within_a_group_its_own_use_is_shown():
    rig = add_mixer()
    tree, rig["mix"] = rig.animgraph.graph, 0.25
    for node in tree.nodes:
        node.select = node.name in ("low", "high", "blend")
    bpy.ops.animgraph.group_make()
    go(2)
    context = context_for(tree, shown=(-600, -600, 600, 600))
    assert sorted(texts(editors.activities(context).over)) == ["0.25", "100%"]
    context.space_data.edit_tree = tree.nodes.active.node_tree
    context.space_data.path = [type("Step", (), {"node_tree": tree}), None]
    assert {"75%", "25%", "100%"} <= set(texts(editors.activities(context).over))


def test_in_a_line_the_point_sets_the_parameter_and_a_sample_its_position():
    rig = add_mixer()
    select(node := rig.animgraph.graph.nodes["blend"])
    low, high = (where(board(rig), f"sample {index}") for index in (0, 1))
    drag(board(rig), "point", low + 0.3 * (high - low))
    assert location(rig) == pytest.approx(3, abs=0.03)
    drag(board(rig), "sample 1", low + 0.6 * (high - low), cancel=True)
    assert node.settings.inputs[1].position == 1
    drag(board(rig), "sample 1", low + 0.6 * (high - low))
    assert location(rig) == pytest.approx(5, abs=0.06)
    bpy.context.scene.tool_settings.use_keyframe_insert_auto = True
    drag(board(rig), (low + high) / 2)
    assert curve(rig.animation_data.action, '["mix"]').evaluate(1) == pytest.approx(0.3, abs=0.003)


@pytest.mark.parametrize("mode", ["cartesian", "polar", "triangulated"])
def test_on_a_plane_the_point_sets_a_vector_parameter(mode):
    rig = add_rig()
    positions = [(0, 1), (2, 1), (4, 1)] if mode == "polar" else [(0, 1), (1, 0), (-1, -1)]
    nodes = {name: clip(add_ramp(name, rig, axis=axis).name) for axis, name in enumerate("abc")}
    nodes |= {
        axis: {"type": "vector_math", "operation": f"separate_{axis}", "a": link("way")} for axis in "xy"
    }
    inputs = [{"pose": link(name), "x": x, "y": y} for name, (x, y) in zip("abc", positions, strict=True)]
    nodes["plane"] = {
        "type": "blend_2d",
        "input_mode": mode,
        "x": link("x"),
        "y": link("y"),
        "inputs": inputs,
    }
    select(attach(rig, nodes, {"way": "vector"}).nodes["plane"])
    drag(board(rig), "point", where(board(rig), "sample 1"))
    assert tuple(rig["way"])[:2] == pytest.approx(positions[1], abs=0.02)
    assert location(rig, 11, axis=1) == pytest.approx(10, abs=0.2)


def test_a_point_that_is_computed_says_why_it_stays():
    rig = add_mixer()
    nodes = {"low": clip("Low"), "sum": {"type": "math"}, "blend": blend(link("sum"), {"low": 0})}
    select(attach(rig, nodes).nodes["blend"])
    assert "Position is computed by 'sum'" in texts(board(rig))
    assert "point" not in [handle.name for handle in board(rig).handles]
    small = board(rig).handles[0].box.width
    drag(board(rig), "Enlarge")
    assert board(rig).handles[0].box.width > 2 * small


def test_in_the_diagram_transitions_are_added_and_picked_and_states_added_and_moved():
    rig, states = add_machine()
    drag(board(rig), "from 1", where(board(rig), "state 0"))
    drag(board(rig), "from 1", where(board(rig), "state 1"))
    drag(board(rig), "from 0", (700, 700))
    ways = describe(states.id_data).nodes["states"].settings["transitions"]
    assert ways[1:] == [{"from": "b", "to": "a"}, {"from": "b", "to": "b"}]
    for index in range(3):
        drag(board(rig), f"transition {index}")
        assert states.picked == states.settings.transitions[index].uid

    definition, goal = states.id_data.definition(), where(board(rig), "state 1") + np.array((-40, 50))
    drag(board(rig), "state 1", goal)
    assert where(board(rig), "state 1") == pytest.approx(goal) and states.id_data.definition() is definition
    drag(board(rig), "Add State")
    centres = [where(board(rig), f"state {index}") for index in range(3)]
    assert min(math.dist(centres[2], other) for other in centres[:2]) > 90
    rig.animgraph.graph = build_tree(graph_from_json(graph_to_json(describe(states.id_data))), "Copy")
    select(rig.animgraph.graph.nodes["states"])
    assert where(board(rig), "state 1") == pytest.approx(goal)


def test_lanes_show_states_events_and_which_frames_are_cached_or_out_of_date():
    rig, states = add_machine()
    go(50)
    draw_list = timeline(rig)
    assert {label.text: round(label.at[0] / 8) for label in draw_list.labels} == {"a": 2, "b": 21, "step": 51}
    assert np.ptp(points(draw_list, lanes.CACHED)[:, 0]) == 8 * 49 and not len(points(draw_list, lanes.STALE))
    go(10)
    states.settings.transitions[0].duration = 0
    assert sorted(set(points(timeline(rig), lanes.STALE)[:, 0] / 8)) == [10, 50]
    screen.screen.wants_later_frames = True
    while scheduler.run() is not None:
        pass
    assert session.rig(rig).player.history.until == 250 and not len(points(timeline(rig), lanes.STALE))
    assert location(rig) == pytest.approx(9)
    rig.driver_add('["go"]')
    assert len(points(timeline(rig), lanes.UNRECORDED))
    bpy.context.scene.animgraph.show_lanes = False
    assert not timeline(rig).strokes


@pytest.mark.parametrize(("motion", "now"), [("object", 1), ("root_bone", 1), ("in_place", 0)])
def test_the_root_path_leads_to_the_rig_and_a_target_is_marked_where_it_is(motion, now):
    rig = add_rig()
    rig.animgraph.root_motion, rig.animgraph.up_axis = motion.upper(), "Z"
    add_empty(location=(1.5, 0, 2))
    look = {"type": "look_at", "bone_to_modify": "foot", "look_at_space": "object", "look_at_object": "Ball"}
    tree = control(rig, add_ramp("Ramp", rig, rate=0.1), look)
    tree.nodes["clip"].settings.root_horizontal = True
    go(11)
    draw_list = viewport(rig)
    path, stride = (points(draw_list, PLAYING) - (400, 100)) / 200, rig.data.bones["hip"].x_axis.x
    assert path[[0, -1], 0] == pytest.approx(np.array([now - 1, now]) * stride, abs=1e-4)
    (label,) = draw_list.labels
    ring = next(
        each.points for each in draw_list.strokes if each.width == 2 and each.colour[:3] != PLAYING[:3]
    )
    assert label.text == "c0: Look At" and (ring.min(axis=0) + ring.max(axis=0)) / 2 == pytest.approx(
        (700, 500), abs=0.01
    )
    bpy.context.scene.animgraph.show_root_path = bpy.context.scene.animgraph.show_targets = False
    assert not viewport(rig).strokes


def test_a_mask_colours_the_bones_which_are_clicked_and_dragged():
    rig = add_rig()
    tree = control(rig, add_ramp("Ramp", rig, rate=0), {"type": "mask", "mask": {"knee": 0.25}})
    assert not viewport(rig).strokes
    select(node := tree.nodes["c0"])
    knee = points(viewport(rig), weight_colour(0.25))[:2]
    assert knee == pytest.approx(np.array([(420, 300), (400, 500)]), abs=0.01) and texts(viewport(rig)) == [
        "0.25"
    ]

    def weights():
        return {row.name: round(row.weight, 2) for row in node.settings.mask}

    drag(viewport(rig), "bone hip")
    drag(viewport(rig), "bone knee", where(viewport(rig), "bone knee") + np.array((75, 0)))
    drag(viewport(rig), "bone foot", where(viewport(rig), "bone foot") + np.array((75, 0)), cancel=True)
    assert weights() == {"hip": 1, "knee": 0.75}
    hand.is_shifted = True
    drag(viewport(rig), "bone hip")
    hand.is_shifted = False
    assert not weights()


@pytest.mark.parametrize("scale", [1, 0.5])
def test_handles_move_size_and_turn_colliders_to_where_the_mouse_is(scale):
    ball = {"driving_bone": "base", "offset_location": [0.5, 0, 0], "radius": 0.2}
    rod = {"driving_bone": "base", "offset_location": [-0.8, 0, 0], "radius": 0.2, "length": 0.6}
    box = {"driving_bone": "base", "offset_location": [0, 0, -0.8], "extent": [0.2] * 3}
    rig = add_rope(
        spherical_limits=[ball], capsule_limits=[rod], box_limits=[box], planar_limits=[{}], unit_scale=1
    )
    rig.scale = (scale,) * 3
    select(node := rig.animgraph.graph.nodes["swing"])

    def pull(name, by, **more):
        drag(viewport(rig), name, where(viewport(rig), name) + np.multiply(by, 200 * scale), **more)

    pull("spherical_limits 0 offset_location", (0.25, 0.5))
    pull("spherical_limits 0 radius", (0.1, 0))
    pull("spherical_limits 0 radius", (0.3, 0), cancel=True)
    pull("capsule_limits 0 length", (0, 0.1))
    pull("capsule_limits 0 offset_rotation", (0.68, 0))
    pull("box_limits 0 extent 0", (0.2, 0))
    (ball,), (rod,), (box,) = (
        getattr(node.settings, f"{kind}_limits") for kind in ("spherical", "capsule", "box")
    )
    assert (*ball.offset_location, ball.radius) == pytest.approx((0.75, 0, 0.5, 0.3), abs=1e-5)
    assert (rod.length, *rod.offset_rotation, box.extent.x) == pytest.approx(
        (0.8, 0, math.pi / 4, 0, 0.4), abs=1e-5
    )
    assert not messages(rig)


def test_hidden_overlays_leave_nothing_to_do_on_a_frame():
    rig = add_runner()
    screen.screen.follow_playback(0)
    go(2)
    assert not frame_change.frame_observers
    go(3)
    assert not session.rig(rig).debug.is_watched


@pytest.mark.slow
def test_every_overlay_is_painted_by_this_blenders_gpu_module():
    done = python(
        (ROOT / "tests/support/blender/painting.py").read_text(), env={"PYTHONPATH": str(ROOT / "tests")}
    )
    assert "Painted 7" in done.stdout


def test_the_preview_is_named_clear_of_the_playhead():
    rig = add_mixer()
    bpy.ops.animgraph.preview(node="high")
    labels = editors.activities(context_for(rig.animgraph.graph, shown=(-900, -900, 900, 900))).over.labels
    heights = {label.text: label.at[1] for label in labels}
    assert heights["0.00 / 41.67 s"] - heights["Preview"] > 16


def test_long_names_that_begin_alike_are_told_apart_in_the_plot():
    rig = add_rig()
    sides = {side: clip(add_ramp(f"Running_Strafe_{side}_Rig", rig).name) for side in ("Left", "Right")}
    select(attach(rig, sides | {"blend": blend(0.5, {"Left": 0, "Right": 1})}).nodes["blend"])
    assert [text for text in texts(board(rig)) if "%" in text] == [
        "Runn…e_Left_Rig 50%",
        "Runn…_Right_Rig 50%",
    ]


def test_the_plot_of_a_built_locomotion_steers_it():
    rig = add_rig()
    for name in ("Idle", "Walk", "WalkBack", "WalkLeft"):
        add_ramp(name, rig)
    bpy.ops.animgraph.build_locomotion()
    select(rig.animgraph.graph.nodes["Direction"])
    drag(board(rig), "point", (where(board(rig), "point") + where(board(rig), "sample 2")) / 2)
    assert tuple(rig["move"]) == pytest.approx((-0.5, 0, 0), abs=0.01)
    assert "WalkLeft 100%" in texts(board(rig))


@pytest.mark.slow
def test_targets_are_marked_when_dynamics_follow_their_controls():
    rig = animgraph.add_demo()
    rig.animgraph.show_dynamics = False
    go(265)
    assert "Reach: Effector" in texts(viewport(rig))
