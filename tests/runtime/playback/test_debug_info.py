"""What a graph tells of itself: weights, playheads, transitions, the history and previews."""

import pytest

from animgraph.runtime import Player, compile_graph, graph_from_json
from support.flow import (
    FLATS,
    RAMPS,
    flats,
    loop,
    machine,
    mix,
    node,
    on,
    once,
    play,
    ramps,
    select,
    sequence,
    since,
    track,
    way,
)
from support.graphs import ONE_BONE, clip, document, link


def walker(**keys):
    states = [{"name": "move", "pose": mix(link("speed"), "a", "b")}, {"name": "jump", "pose": once("c")}]
    top = machine(states, way("move", "jump", "go and speed > 0", 0.4), way("jump", "move"))
    return play(top, ramps(2, 2, 1, a={"step": 5}), **{"speed": {0: 0.25}, "go": on(10)} | keys)


@pytest.mark.parametrize("frame", [0, 5, 10, 11, 12, 15, 25])
def test_the_clips_weights_and_times_make_the_pose(frame):
    played = walker()
    told = dict.fromkeys("abc", 0.0) | {
        at.name: use.weight * at.time for use, at in played.debug_info(frame).clips()
    }
    assert list(told.values()) == pytest.approx(track(played, [frame])[0])


def test_a_transition_tells_its_condition_its_progress_and_the_weights_of_its_inputs():
    played = walker()
    assert played.debug_info(9).last_transition() is None
    for frame in (11, 30, 11):
        activity, transition_record = played.debug_info(frame).last_transition()
    assert (
        transition_record[1:] == ("move", "jump", "go and speed > 0", 0) and 9 < transition_record.frame <= 10
    )
    assert (activity.active, activity.progress, activity.inputs) == (1, 0.5, {0: 0.5, 1: 0.5})
    blend = played.debug_info(11).heaviest()["blend_1d"]
    assert (blend.point, blend.samples, blend.inputs) == ((0.25,), [(0,), (1,)], {0: 0.375, 1: 0.125})
    assert played.debug_info(30).last_transition()[1] == (19, "jump", "move", "jump finished", 1)


@pytest.mark.parametrize(
    ("top", "told"),
    [
        (select("a", "b", selection=link("go")), ("b", "a", "Selection became True")),
        (sequence(once("c"), "a"), ("c", "a", "c finished")),
        (
            node("one_shot", base=loop("a"), one_shot=once("b"), trigger=link("go")),
            ("base", "shot", "Trigger came on"),
        ),
        (
            node(
                "priority_select",
                inputs=[{"name": "A", "pose": loop("a"), "trigger": link("go")}, {"pose": loop("b")}],
            ),
            ("input 2", "A", "the trigger of A was on"),
        ),
    ],
)
def test_each_node_that_switches_tells_why(top, told):
    assert play(top, flats(10, 10, 0.3), go=since(4)).debug_info(6).last_transition()[1][1:4] == told


def test_values_are_told_and_tried_values_leave_no_trace():
    played = play(mix(node("math", a=link("speed"), b=0.5), "a", "b"), FLATS, speed={0: 0.25})
    assert played.debug_info(5).values == {"speed": 0.25, "math": 0.75}
    assert played.debug_info(5, (0.5,)).heaviest().keys() == {"out", "blend_1d", "b"}
    assert track(played, [5, 6]).tolist() == [[0.25, 0.75, 0]] * 2


def test_a_cached_pose_hands_its_weight_on():
    shared = node("cached_pose", pose=loop("a"))
    playing = play(mix(0.25, shared, node("speed", pose=shared)), RAMPS).debug_info(3).heaviest()
    assert playing["blend_1d"].inputs == {0: 0.75, 1: 0.25} and playing["speed"].inputs == {0: 0.25}
    assert list(playing["cached_pose"].inputs) == [0]


def test_the_history_has_lanes_whatever_the_order_of_frames():
    played = walker()
    for frame in (12, 3, 30, 7, 20):
        played.pose(frame)
    stretches, moments = played.history.lanes()
    assert [(each.name, round(each.begin), round(each.end)) for each in stretches] == [
        ("move", 0, 9),
        ("jump", 9, 19),
        ("move", 19, 30),
    ]
    assert [(event.name, event.frame) for event in moments] == [("step", 5), ("step", 24)]
    assert played.history.events(0, 30) == walker().sent(0, 30)


def test_an_edit_invalidates_the_history_and_working_ahead_fills_it_without_moving_on():
    played = walker()
    played.pose(30)
    played.discard(8)
    assert (played.history.until, played.history.once_until) == (7, 30)
    assert [event.name for event in played.history.events(0, 30)] == ["move:entered", "step"]
    played.pose(3)
    list(played.fill_history(40))
    assert (played.history.until, played.instance.context.frame) == (40, 3)
    assert track(played, [4, 12]).tolist() == track(walker(), [4, 12]).tolist()


def test_the_history_has_the_root_path():
    played = play(loop("a", root_horizontal=True), RAMPS)
    played.pose(20)
    played.discard(11)
    assert played.history.root_delta(5, 99)[:, 0] == pytest.approx([0.5, 0.6, 0.7, 0.8, 0.9, 1.0])


@pytest.mark.parametrize(
    ("preview", "axis"), [("", 0), ("b", 1), ("use", 2), ("use/c", 2), ("gone", 0), ("out", 0)]
)
def test_a_preview_plays_one_node_also_an_unlinked_one_or_one_in_a_group(preview, axis):
    inner = {"c": clip("c"), "end": {"type": "group_output", "outputs": {"Pose": link("c")}}}
    group = {"outputs": {"Pose": {"type": "pose"}}, "nodes": inner}
    given = document({"use": {"type": "group", "group": "G"}, "b": clip("b"), "a": clip("a")})
    definition = compile_graph(graph_from_json(given | {"groups": {"G": group}}), preview)
    played = Player(definition, ONE_BONE, {each.name: each for each in FLATS}.get)
    assert track(played, [1])[0].tolist() == [float(each == axis) for each in range(3)]
