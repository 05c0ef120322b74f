"""Perform mode on a rig. The keyboard and the clock are the tour's to test."""

import bpy
import pytest

import animgraph
from animgraph.animgraph_addon.editor.describe import describe
from animgraph.animgraph_addon.live.performer import Performer
from animgraph.runtime import AnimGraphError
from support.blender.scenes import add_ramp, add_rig, add_runner, attach, curve, go, keys, location, reopen
from support.graphs import clip, link

SPEED = {"type": "number", "default": 1, "keys": {"W": 3}, "response": 0.5}


def add_player():
    """Its hip's x sums its speed, until a state machine switches to its y at a speed over 2."""
    rig = add_rig()
    add_ramp("X", rig, 5000), add_ramp("Y", rig, 5000, axis=1)
    ways = [
        {"from": "x", "to": "y", "expression": "speed > 2"},
        {"from": "y", "to": "x", "expression": "back"},
    ]
    states = {
        "type": "state_machine",
        "inputs": [{"name": n, "pose": link(n)} for n in "xy"],
        "transitions": ways,
    }
    nodes = {"x": clip("X", speed=link("speed")), "y": clip("Y"), "states": states}
    attach(rig, nodes, {"speed": SPEED, "back": {"type": "trigger", "keys": {"SPACE": True}}})
    return rig


def position(rig, frame=None):
    return location(rig, frame), location(rig, axis=1)


def perform(performer, rig, *script):
    """A key goes down at '+W' and up at '-W', a float drags the speed, and an integer lets frames pass."""
    seen = {}
    for step in script:
        if isinstance(step, str):
            (performer.live_input.press if step[0] == "+" else performer.live_input.release)(step[1:])
        elif isinstance(step, float):
            rig["speed"] = step
            rig.update_tag(refresh={"OBJECT"})
            bpy.context.view_layer.update()
        for _ in range(step if isinstance(step, int) else 0):
            performer.advance()
            seen[bpy.context.scene.frame_current] = position(rig)
    return seen


def test_a_slider_changes_what_comes_and_not_what_was_and_stopping_leaves_nothing():
    rig = add_runner()
    go(11)
    performer = Performer(rig)
    seen = perform(performer, rig, 5, 3.0, 5)
    assert [seen[frame][0] for frame in (16, 21)] == pytest.approx([15, 30])
    performer.stop()
    assert (bpy.context.scene.frame_current, rig["speed"], keys(rig.animation_data.action)) == (11, 1, [])
    assert location(rig, 21) == pytest.approx(20)


def test_a_record_is_repeated_by_the_timeline_with_few_keys(tmp_path):
    rig, bpy.context.scene.frame_end = add_player(), 40
    go(10)
    performer = Performer(rig)
    seen = perform(performer, rig, 5, "+W", 20, "-W", 20, "+SPACE", 10) | {5: (4, 0)}
    assert seen[35][1] > 5 and seen[65][1] == pytest.approx(0, abs=1e-6)
    assert performer.keep() and bpy.context.scene.frame_end == 65
    assert len(curve(rig.animation_data.action, '["speed"]').keyframe_points) == 5
    assert len(bpy.data.actions) == 3
    reopen(tmp_path)
    for frame in reversed(seen):
        assert position(bpy.data.objects["Rig"], frame) == pytest.approx(seen[frame], abs=1e-4)


def test_keys_are_not_simplified_across_a_threshold():
    rig = add_player()
    performer = Performer(rig)
    seen = perform(performer, rig, 1.9995, 1, 1.9999, 1, 2.0001, 1, 1.9999, 1, 1.9995, 1, 0.0, 5)
    assert performer.keep() and seen[11][1] > 0
    assert position(rig, 11) == pytest.approx(seen[11], abs=1e-4)


@pytest.mark.parametrize("interpolation", ["BEZIER", "LINEAR", "CONSTANT", "BOUNCE"])
@pytest.mark.parametrize("first", [12, 20])
def test_recording_over_keys_keeps_those_before_and_after(interpolation, first):
    rig = add_runner()
    for frame, rig["speed"] in ((1, 1.0), (20, 2.0), (30, 4.0), (60, 0.5), (70, 1.0)):
        rig.keyframe_insert('["speed"]', frame=frame)
    for point in curve(rig.animation_data.action, '["speed"]').keyframe_points:
        point.interpolation = interpolation
    rig.animation_data.action.update_tag()
    before = {frame: location(rig, frame) for frame in range(1, first + 4)}
    go(first)
    performer = Performer(rig)
    seen = perform(performer, rig, 3, 7.0, 20)
    assert seen[first + 23][0] == pytest.approx(before[first + 3] + 140) and rig["speed"] == 7
    assert performer.keep()
    assert {frame: location(rig, frame) for frame in before} == pytest.approx(before, abs=1e-4)
    assert location(rig, first + 23) == pytest.approx(seen[first + 23][0], abs=1e-4)
    assert [animgraph.get_parameter(rig, "speed", frame) for frame in (60, 70)] == [0.5, 1]


def test_the_fire_button_plays_instead_of_keying_and_the_graph_can_be_edited_meanwhile():
    rig = add_player()
    performer = Performer(rig)
    perform(performer, rig, 3.0, 5, 1.0, 5)
    rig.animgraph.graph.nodes["y"].settings.speed = 2
    assert perform(performer, rig, 1)[12] == pytest.approx((0, 22))
    bpy.ops.animgraph.fire_trigger(name="back")
    assert perform(performer, rig, 10)[22][1] == pytest.approx(0, abs=1e-6)
    assert not keys(rig.animation_data.action)
    with pytest.raises(AnimGraphError, match="being performed"):
        animgraph.bake(rig)


@pytest.mark.parametrize("edit", ["switch off", "delete", "rename"])
def test_an_edit_that_pulls_the_rug_ends_it_with_a_message(edit):
    rig = add_player()
    performer = Performer(rig)
    perform(performer, rig, 1.5, 3)
    if edit == "delete":
        bpy.data.objects.remove(rig)
    elif edit == "rename":
        rig.animgraph.graph.parameters["back"].name = "return"
    else:
        rig.animgraph.enabled = False
    with pytest.raises(AnimGraphError, match="Perform mode has ended"):
        performer.advance()
    performer.stop()
    assert (edit == "delete" or rig["speed"] == 1) and bpy.context.scene.frame_current == 1


def test_auto_keying_rests_during_a_performance():
    tools = bpy.context.scene.tool_settings
    tools.use_keyframe_insert_auto = True
    performer = Performer(add_runner())
    assert not tools.use_keyframe_insert_auto
    performer.stop()
    assert tools.use_keyframe_insert_auto


def test_nothing_to_perform_or_to_keep_is_said():
    rig = add_runner()
    with pytest.raises(AnimGraphError, match="No parameter was performed"):
        Performer(rig).keep()
    rig.driver_add('["speed"]')
    with pytest.raises(AnimGraphError, match="drivers set them all"):
        Performer(rig)


def test_keys_are_bound_and_unbound():
    tree = add_runner().animgraph.graph
    tree.parameters[0].type = "vector"
    bpy.ops.animgraph.bind_key(key="WASD")
    bpy.ops.animgraph.unbind_key(index=1)
    assert dict(describe(tree).parameters["speed"].keys) == {"W": (0, 1, 0), "S": (0, -1, 0), "D": (1, 0, 0)}
    for name, message in (("ESC", "ends Perform mode"), ("WALK", "is not a key")):
        with pytest.raises(RuntimeError, match=message):
            bpy.ops.animgraph.bind_key(key=name)
