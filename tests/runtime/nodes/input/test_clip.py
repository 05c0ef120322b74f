"""Clips here run at 10 frames a second, in a scene of the same rate, and their location is their time."""

import pytest

from animgraph.runtime import Layout
from support.graphs import axis_rotation, clip, keyed_clip, link, player, ramp, xs

MARKERS = [("start", 0), ("middle", 2), ("end", 4)]


def playing(markers=(), **settings):
    return player({"clip": clip("a", **settings)}, [ramp("a", 0.4, markers)])


def tenths(played, frames=range(10)):
    return [round(x * 10, 6) for x in xs(played, frames)]


def heard(played, last):
    return [(event.name, event.frame) for event in played.events(0, last)]


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, [0, 1, 2, 3, 0, 1, 2, 3, 0, 1]),
        ({"play_mode": "ping_pong"}, [0, 1, 2, 3, 4, 3, 2, 1, 0, 1]),
        ({"play_mode": "once_and_hold"}, [0, 1, 2, 3, 4, 4, 4, 4, 4, 4]),
        ({"play_mode": "once_and_reset"}, [0, 1, 2, 3, 0, 0, 0, 0, 0, 0]),
        ({"reverse": True}, [4, 3, 2, 1, 4, 3, 2, 1, 4, 3]),
        ({"reverse": True, "play_mode": "once_and_hold"}, [4, 3, 2, 1, 0, 0, 0, 0, 0, 0]),
        ({"speed": 1.5}, [0, 1.5, 3, 0.5, 2, 3.5, 1, 2.5, 0, 1.5]),
        ({"speed": 0}, [0] * 10),
        ({"speed": -1}, [0, 3, 2, 1, 0, 3, 2, 1, 0, 3]),
        ({"trim": True, "trim_start": 0.1, "trim_end": 0.3}, [1, 2] * 5),
        ({"trim": True, "trim_start": 0.1}, [1, 2, 3, 1, 2, 3, 1, 2, 3, 1]),
        ({"trim": True, "trim_start": -5, "trim_end": 5}, [0, 1, 2, 3, 0, 1, 2, 3, 0, 1]),
        ({"trim": True, "trim_start": 0.3, "trim_end": 0.1}, [3] * 10),
        ({"trim_start": 0.1, "trim_end": 0.3}, [0, 1, 2, 3, 0, 1, 2, 3, 0, 1]),
        ({"close_loop": True}, [0, 1, 2, 3, 4, 0, 1, 2, 3, 4]),
    ],
)
def test_time_in_the_clip(settings, expected):
    assert tenths(playing(**settings)) == expected


def test_a_loop_keeps_an_even_speed_with_and_without_a_repeated_last_key():
    def spin(name, frames):
        channels = {
            ("bone", "rotation_quaternion", i): [axis_rotation(2, 45 * f)[i] for f in frames]
            for i in range(4)
        }
        return keyed_clip(name, channels, list(frames))

    repeated = player({"clip": clip("a")}, [spin("a", range(9))])
    open_ended = player({"clip": clip("a", close_loop=True)}, [spin("a", range(8))])
    for frame in (half / 2 for half in range(40)):
        for played in (repeated, open_ended):
            assert abs(played.pose(frame).rotation[0] @ axis_rotation(2, 45 * frame)) == pytest.approx(1)


def test_a_clip_plays_in_seconds_whatever_the_scenes_rate():
    assert xs(player({"clip": clip("a")}, [ramp("a", 2)], rate=24), [12, 36]) == pytest.approx([0.5, 1.5])


def test_a_zero_length_clip_is_a_still_pose_whose_markers_fire_once():
    still = keyed_clip("a", {("bone", "location", 0): [7]}, [3], [("hit", 3)])
    played = player({"clip": clip("a")}, [still])
    assert xs(played, [0, 5]) == [7, 7]
    assert heard(played, 20) == [("hit", 0)]


@pytest.mark.parametrize(
    ("mode", "expected"),
    [
        ("loop", [0, 1, 2, 3, 2, 1, 4, 3]),
        ("ping_pong", [0, 1, 2, 3, 2, 1, 0, 1]),
        ("once_and_hold", [0, 1, 2, 3, 2, 1, 0, 0]),
    ],
)
def test_reversing_in_mid_play_does_not_jump(mode, expected):
    nodes = {"clip": clip("a", reverse=link("back"), play_mode=mode)}
    played = player(nodes, [ramp("a", 0.4)], {"back": "boolean"}, lambda frame: (frame > 3,))
    assert tenths(played, range(8)) == expected


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, "start 0, middle 2, end 4, start 4, middle 6, end 8, start 8"),
        ({"play_mode": "ping_pong"}, "start 0, middle 2, end 4, middle 6, start 8"),
        ({"play_mode": "once_and_hold"}, "start 0, middle 2, end 4"),
        ({"play_mode": "once_and_reset"}, "start 0, middle 2, end 4"),
        ({"reverse": True}, "end 0, middle 2, start 4, end 4, middle 6, start 8, end 8"),
        ({"speed": -1}, "start 0, middle 2, start 4, end 4, middle 6, start 8, end 8"),
        ({"speed": 0}, ""),
        ({"trim": True, "trim_start": 0.1, "trim_end": 0.4}, "middle 1, end 3, middle 4, end 6, middle 7"),
    ],
)
def test_markers(settings, expected):
    assert ", ".join(f"{name} {at:g}" for name, at in heard(playing(MARKERS, **settings), 8)) == expected


def test_one_step_over_three_loops_sends_every_marker_once():
    names = [name for name, _ in heard(playing(MARKERS, speed=12), 1)]
    assert names == ["start", *["middle", "end", "start"] * 3]


@pytest.mark.parametrize("rate", [24, 29.97, 60])
def test_a_marker_on_a_frame_fires_once_a_loop_at_any_rate(rate):
    played = player({"clip": clip("a")}, [ramp("a", 1, [("step", 5)])], rate=rate)
    seconds = [event.frame / rate for event in played.events(0, round(100 * rate))]
    assert seconds == pytest.approx([loop + 0.5 for loop in range(100)], abs=1e-4)


def test_a_wild_speed_skips_markers_and_says_so():
    played = playing(MARKERS, speed=1e30)
    played.pose(2)
    assert "Markers are skipped" in str(*played.problems)


def test_bones_that_the_rig_lacks_are_named_and_the_rest_plays():
    both = keyed_clip("a", {("bone", "location", 0): [0, 1], ("tail", "scale", 1): [1, 2]}, [0, 10])
    played = player({"clip": clip("a")}, [both])
    assert xs(played, [5]) == [0.5]
    (problem,) = played.problems
    assert "'tail'" in problem.message and not problem.is_error


def test_a_clip_for_another_skeleton_says_so():
    played = player({"clip": clip("a")}, [ramp("a", 1)], layout=Layout(("other",)))
    assert "keys nothing that this rig has" in str(*played.problems)


def test_a_quaternion_keyed_through_zero_stays_a_rotation():
    played = player(
        {"clip": clip("a")}, [keyed_clip("a", {("bone", "rotation_quaternion", 0): [1, -1]}, [0, 2])]
    )
    assert played.pose(1).rotation[0].tolist() == [1, 0, 0, 0]
