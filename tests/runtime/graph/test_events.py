"""Markers on their way from a clip to the output."""

import math
import random

import pytest

from support.flow import (
    entry,
    heard,
    loop,
    machine,
    mix,
    near,
    node,
    on,
    once,
    play,
    ramps,
    random_sequence,
    select,
    sequence,
    switching,
    track,
    way,
)
from support.graphs import link

MARKERS = {"start": 0, "early": 1, "late": 2.5, "end": 4}
ENDS = ramps(0.4, 0.3, a={"a0": 0, "a1": 4}, b={"b0": 0, "b1": 3})


def crossings(mode, reverse, first, last, until):
    """When each marker is met, in frames of the clip, for a clip trimmed to `first` and `last`."""
    length, found = last - first, set()
    for name, at in MARKERS.items():
        if first <= at <= last:
            m = last - at if reverse else at - first
            for k in range(math.ceil(until / length) + 1):
                positions = {
                    "loop": [m + k * length],
                    "ping_pong": [m + 2 * k * length, (2 * k + 2) * length - m],
                }
                found |= {(u, -m, name) for u in positions.get(mode, [m]) if u <= until}
    return [(name, u) for u, _, name in sorted(found)]


@pytest.mark.parametrize("mode", ["loop", "ping_pong", "once_and_hold", "once_and_reset"])
@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize(("first", "last"), [(0, 4), (1, 2.5), (0.5, 3)])
def test_each_crossing_is_sent_once_at_any_length_of_step(mode, reverse, first, last):
    for rate in (0.5, 10, 20, 29.97):
        top = loop("a", play_mode=mode, reverse=reverse, trim=True, trim_start=first / 10, trim_end=last / 10)
        frames = round(6 * rate)
        events = play(top, ramps(0.4, a=MARKERS), rate=rate).events(0, frames)
        expected = crossings(mode, reverse, first, last, frames / rate * 10)
        assert [event.name for event in events] == [name for name, _ in expected]
        assert [event.frame for event in events] == pytest.approx(
            [u / 10 * rate for _, u in expected], abs=1e-4
        )


def test_a_marker_at_the_turning_point_is_not_sent_again_on_the_way_back():
    played = play(loop("a", speed=link("v")), ramps(0.4, a=MARKERS), v={0: 1, 4: 0, 6: -1, 8: 1})
    assert heard(played, 9) == "start 0, early 1, late 2.5, late 5.5, early 7, late 8.5"


def test_a_marker_at_the_start_waits_for_the_first_step_that_moves():
    played = play(loop("a", speed=link("v")), ramps(0.4, a={"start": 0}), v={0: 0, 4: 1})
    assert [event.name for event in played.sent(0, 3)] == []
    assert [event.name for event in played.sent(4, 5)] == ["start"]


@pytest.mark.parametrize("make", [loop, once])
@pytest.mark.parametrize("rate", [0.5, 10, 24])
def test_a_sequence_sends_the_first_and_last_markers_once_a_pass(make, rate):
    events = play(sequence(make("a"), make("b")), ENDS, rate=rate).events(0, round(2 * rate))
    assert [event.name for event in events] == (["a0", "a1", "b0", "b1"] * 3)[:-1]
    seconds = [0, 0.4, 0.4, 0.7, 0.7, 1.1, 1.1, 1.4, 1.4, 1.8, 1.8]
    assert [event.frame / rate for event in events] == pytest.approx(seconds, abs=1e-4)


@pytest.mark.parametrize("repeat", [sequence, random_sequence])
@pytest.mark.parametrize("fade", [0, 0.2])
@pytest.mark.parametrize("rate", [0.5, 10, 24])
def test_an_input_that_repeats_sends_its_markers_once_each_time(repeat, fade, rate):
    events = play(repeat("a", fade=fade), ENDS, rate=rate).events(0, round(2 * rate))
    assert [event.name for event in events] == ["a0", "a1"] * 5 + ["a0"]


def test_a_loop_that_plays_on_while_fading_out_begins_its_next_cycle():
    played = play(sequence("a", "b", fade=0.2), ENDS)
    assert heard(played, 5) == "a0 0, a1 4, b0 4*0.5, a0 4*0.5"


def test_the_last_input_of_a_finite_sequence_loops_on_with_its_markers():
    assert heard(play(sequence("a", loop_count=1), ENDS), 8) == "a0 0, a1 4, a0 4, a1 8, a0 8"


SWITCHES = [
    select("b", "a", fade=0.4, selection=link("go")),
    switching("priority_select", [entry("b", trigger=link("go")), "a"], 0.4),
    sequence(entry("a", wait_for_trigger=link("go")), "b", fade=0.4, default_wait_for="trigger"),
    machine("ab", way("a", "b", "go", 0.4)),
]


@pytest.mark.parametrize("top", SWITCHES)
def test_during_a_cross_fade_each_input_is_heard_at_its_weight(top):
    clips = ramps(10, 10, a={"before": 2, "out": 5, "gone": 9}, b={"first": 0, "in": 3, "after": 6})
    events = play(top, clips, go={0: False, 5: True}).events(0, 20)
    assert [event[:2] + event[3:] for event in events if ":" not in event.name] == [
        ("before", 1, 2),
        ("first", pytest.approx(0.25), 4.0001),
        ("out", pytest.approx(0.75), 5),
        ("in", pytest.approx(0.75), 7),
        ("after", 1, 10),
    ]


@pytest.mark.parametrize(("kind", "expected"), [("inertial_blend", "in 6"), ("dead_blend", "in 6*0.5")])
def test_the_old_input_is_silent_in_the_other_types_of_transition(kind, expected):
    clips = ramps(10, 10, a={"out": 5}, b={"in": 2})
    played = play(select("a", "b", fade=0.4, default_transition_type=kind), clips, pick={0: 0, 5: 1})
    assert heard(played, 20) == expected


@pytest.mark.parametrize("curve", ["linear", "cubic_v2"])
@pytest.mark.parametrize("rate", [10, 60, 240])
@pytest.mark.parametrize("length", [0.4, 0.399, 0.39999])
def test_the_first_marker_is_not_lost_to_a_fade_that_has_hardly_begun(curve, rate, length):
    clips = ramps(length, 10, b={"first": 0})
    played = play(sequence("a", "b", fade=1, default_transition_curve=curve), clips, rate=rate)
    assert [event.name for event in played.events(0, rate)] == ["first"]


@pytest.mark.parametrize("rate", [1, 10, 24, 60])
@pytest.mark.parametrize(
    "top",
    [
        sequence("a", "b", fade=0.2, default_transition_when="before_finished"),
        node("one_shot", one_shot=loop("a"), trigger=True, transition_out_when="before_finished"),
    ],
)
def test_a_marker_during_a_fade_out_is_not_lost_to_a_step_in_which_the_fade_ends(top, rate):
    clips = ramps(0.5, 10, a={"late": 4.5, "end": 5, "start": 0})
    events = play(top, clips, rate=rate).events(0, rate)
    assert [event.name for event in events] == ["start", "late", "end"]
    assert [event.frame / rate for event in events] == pytest.approx([0, 0.45, 0.5], abs=1e-4)


def test_weights_multiply_on_the_way_and_an_event_without_weight_is_dropped():
    def top(weight):
        return node("over", over=mix(0.25, select("a", selection="a"), "b"), weight=weight)

    clips = ramps(1, 1, a={"hit": 2})
    assert heard(play(top(0.5), clips), 5) == "hit 2*0.375"
    assert heard(play(top(1e-5), clips), 5) == ""


def test_an_input_that_is_entered_again_sends_its_first_marker_again():
    played = play(select("a", "b"), ramps(10, 10, a={"first": 0}), pick={0: 0, 3: 1, 6: 0})
    assert heard(played, 9) == "first 0, first 5.0001"


def test_a_shot_that_is_fired_again_sends_each_marker_once_a_shot():
    top = node("one_shot", one_shot=loop("a"), trigger=link("go"), transition_in_duration=0)
    assert heard(play(top, ENDS, go=on(1, 3, 11)), 30) == "a0 0.0001, a0 2.0001, a1 6, a0 10.0001, a1 14"


def test_listing_frame_by_frame_and_after_scrubbing_gives_the_same_events():
    def made():
        return play(select(sequence("a", "b", fade=0.1), "a", fade=0.2), ENDS, pick={0: 0, 13: 1, 22: 0})

    played, pieces = made(), []
    for frame in range(41):
        played.pose(40.5 - frame)
        pieces += played.events(frame, frame)
    assert pieces == made().events(0, 40)


def nesting(draw, depth):
    """A random graph of the nodes that move on by themselves."""
    if not depth:
        mode = draw.choice(["loop", "ping_pong", "once_and_hold", "once_and_reset"])
        return loop(draw.choice("abc"), play_mode=mode, reverse=draw.random() < 0.3)
    x, y = (nesting(draw, draw.choice([0, depth - 1])) for _ in range(2))
    fade, when = draw.choice([0, 0.0713, 0.2371]), draw.choice(["finished", "before_finished"])
    states = entry(x, name="x"), entry(y, name="y")
    return draw.choice(
        [
            sequence(x, y, fade=fade, default_transition_when=when, loop_count=draw.randrange(3)),
            random_sequence(x, y, fade=fade, default_transition_when=when, play_count=draw.randrange(3)),
            machine(states, way("x", "y", duration=fade), way("y", "x", duration=fade)),
            node("speed", pose=x, speed=draw.choice([0.731, 1.93])),
            node("one_shot", base=x, one_shot=y, trigger=True, transition_out_when=when),
        ]
    )


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(100))
def test_nested_flow_gives_the_same_poses_and_markers_at_any_frame_rate(seed):
    top = nesting(random.Random(seed), 3)
    clips = ramps(0.4137, 0.3371, 0.6113, a={"a": 1.31}, b={"b": 2.97}, c={"c": 0.23})
    slow, fast = (play(top, clips, rate=rate) for rate in (4, 48))
    assert track(slow, range(20)) == near(track(fast, range(0, 240, 12)))
    for name in "abc":
        expected = [event.frame / 12 for event in fast.events(0, 240) if event.name == name]
        found = [event.frame for event in slow.events(0, 20) if event.name == name]
        assert found == pytest.approx(expected, abs=2e-4)
