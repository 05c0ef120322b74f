"""Events as scripts and bakes get them."""

import bpy
import pytest

import animgraph
from support.blender.scenes import add_ramp, add_rig, attach, go, location
from support.graphs import clip, link


@pytest.fixture
def heard():
    found = []

    def listener(rig, event):
        found.append((rig.name, event.name, event.frame))

    yield found, listener
    animgraph.unsubscribe(listener)


def add_stepper(name="Rig", speed=1):
    """A loop of 10 frames from frame 1, with 'left' at its start and 'right' half way."""
    rig = add_rig(name)
    action = add_ramp(f"{name} Walk", rig, 10)
    action.pose_markers.new("left").frame, action.pose_markers.new("right").frame = 0, 5
    attach(rig, {"walk": clip(action.name, speed=speed)})
    return rig


def test_a_listener_hears_each_event_once_however_frames_are_dropped(heard):
    add_stepper()
    found, listener = heard
    animgraph.subscribe(listener)
    animgraph.subscribe(listener)
    for frame in (2, 3, 6, 6, 6.25, 5.75, 6, 30):
        go(frame)
    assert [event[1:] for event in found] == [(("left", "right")[n % 2], 1 + 5 * n) for n in range(6)]


def test_going_back_sends_nothing_and_playing_again_sends_again(heard):
    add_stepper()
    found, listener = heard
    go(20)
    animgraph.subscribe(listener)
    for frame in (9, 1):
        go(frame)
    assert not found
    go(7)
    animgraph.unsubscribe(listener)
    go(30)
    assert [name for _, name, _ in found] == ["left", "right"]


def test_a_listener_can_choose_a_rig_and_a_name_and_finds_it_posed(heard):
    _, second = add_stepper("One"), add_stepper("Two")
    found, listener = heard
    positions = []

    def look(rig, _):
        positions.append(rig.pose.bones["hip"].location.x)

    animgraph.subscribe(listener, second, "right")
    animgraph.subscribe(look, second, "right")
    go(8)
    animgraph.unsubscribe(look)
    assert found == [("Two", "right", 6)] and positions == [7]


def test_a_failing_listener_stops_neither_the_rig_nor_the_others(heard, caplog):
    rig = add_stepper()
    found, listener = heard

    def broken(*_):
        raise ValueError("oops")

    for each in (broken, listener):
        animgraph.subscribe(each)
    assert location(rig, 3) == pytest.approx(2)
    animgraph.unsubscribe(broken)
    assert len(found) == 1 and "oops" in caplog.text
    caplog.clear()
    with pytest.raises(animgraph.AnimGraphError, match="not a function"):
        animgraph.subscribe("left")


def test_recording_and_baking_are_not_heard(heard):
    rig = add_rig()
    add_ramp("Walk", rig, 10).pose_markers.new("step").frame = 5
    attach(rig, {"walk": clip("Walk", speed=link("rate"))}, {"rate": "number"})
    rig.driver_add('["rate"]').driver.expression = "1"
    bpy.context.scene.frame_end = 30
    animgraph.subscribe(heard[1])
    (action,) = animgraph.bake(rig)
    assert [marker.frame for marker in action.pose_markers] == [6, 16, 26] and not heard[0]


def test_ranges_that_touch_list_an_event_between_them_once():
    rig = add_stepper(speed=2)
    assert [event.frame for event in animgraph.events(rig, 1, 3)] == [1]
    assert [event.frame for event in animgraph.events(rig, 4, 6)] == [3.5, 6]
    (action,) = animgraph.bake(rig, 4, 6)
    assert [(marker.name, marker.frame) for marker in action.pose_markers] == [("right", 4), ("left", 6)]
