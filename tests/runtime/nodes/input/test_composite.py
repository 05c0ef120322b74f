"""Composite: parts of clips end to end. The clips a and b give their times as x and y."""

import numpy as np
import pytest

from animgraph.runtime import Bone
from support.controls import Body
from support.flow import heard, messages, mix, near, node, play, ramps, sequence, track
from support.graphs import keyed_clip
from support.matrices import quaternion, transform

CLIPS = ramps(1, 0.5, a={"first": 0, "middle": 4, "last": 10}, b={"b": 2})


def part(action, **settings):
    return {"action": action, **settings}


def composite(*segments, **settings):
    parts = [part(each) if isinstance(each, str) else each for each in segments]
    return node("composite", segments=parts, **{"blend_time": 0} | settings)


@pytest.mark.parametrize(
    ("first", "times"),
    [
        ({}, {0: 0, 5: 0.5, 9.5: 0.95}),
        ({"start": 0.2, "end": 0.6}, {0: 0.2, 3.5: 0.55}),
        ({"start": 0.7}, {1: 0.8, 2.5: 0.95}),
        ({"end": 7}, {9.5: 0.95}),
        ({"rate": 2}, {1: 0.2, 4.5: 0.9}),
        ({"rate": -1}, {0: 1, 9.5: 0.05}),
        ({"start": 0.2, "end": 0.6, "rate": -2, "loop_count": 3}, {0: 0.6, 1: 0.4, 3: 0.4, 5.5: 0.3}),
    ],
    ids=str,
)
def test_a_segment_plays_its_part_and_the_next_follows_with_no_blend(first, times):
    played, join = play(composite(part("a", **first), "b"), CLIPS), max(times) + 0.5
    assert track(played, times) == near([(time, 0, 0) for time in times.values()])
    assert track(played, [join, join + 1, join + 4.5]) == near([(0, 0, 0), (0, 0.1, 0), (0, 0.45, 0)])
    assert track(played, [join + 5 + frame for frame in times])[:, 0] == near(list(times.values()))


@pytest.mark.parametrize(
    ("settings", "poses"),
    [
        ({"speed": 2}, {2: (0.4, 0), 6: (0, 0.2), 8: (0.1, 0)}),
        ({"reverse": True}, {0: (0, 0.5), 1: (0, 0.4), 7: (0.8, 0), 16: (0, 0.4)}),
        ({"play_mode": "once_and_hold"}, {15: (0, 0.5), 40: (0, 0.5)}),
        ({"play_mode": "ping_pong"}, {16: (0, 0.4), 22: (0.8, 0), 31: (0.1, 0)}),
    ],
    ids=str,
)
def test_it_plays_as_one_clip(settings, poses):
    assert track(play(composite("a", "b", **settings), CLIPS), poses)[:, :2] == near(list(poses.values()))


def test_other_nodes_see_its_whole_length():
    assert track(play(sequence(composite("b", "b"), "a"), CLIPS), [9, 12]) == near([(0, 0.4, 0), (0.2, 0, 0)])
    assert track(play(mix(0.5, composite("b", "b", "a"), "a"), CLIPS), [3]) == near([(0.1, 0.2, 0)])


@pytest.mark.parametrize("rate", [10, 24, 0.25])
@pytest.mark.parametrize(
    ("segments", "settings", "expected"),
    [
        (["a", "b"], {}, "first 0, middle 4, last 10, b 12, first 15, middle 19"),
        (["b", "a"], {"reverse": True}, "last 0, middle 6, first 10, b 13, last 15"),
        (
            [part("a", loop_count=2)],
            {"play_mode": "once_and_hold"},
            "first 0, middle 4, last 10, first 10, middle 14",
        ),
        ([part("a", rate=-2), "b"], {}, "last 0, middle 3, first 5, b 7, last 10, middle 13, first 15, b 17"),
        ([part("a", start=0.2, end=0.8)], {}, "middle 2, middle 8, middle 14"),
        ([part("a", end=0.4), part("a", start=0.4)], {}, "first 0, middle 4, last 10, first 10, middle 14"),
        (["a", part("a", rate=-1)], {}, "first 0, middle 4, last 10, middle 16"),
        ([part("a", loop_count=2)], {"reverse": True}, "last 0, middle 6, first 10, last 10, middle 16"),
        (["b", "a"], {"play_mode": "ping_pong"}, "b 2, first 5, middle 9, last 15"),
    ],
)
def test_each_marker_is_sent_once_per_pass_at_any_frame_rate(segments, settings, expected, rate):
    events = play(composite(*segments, **settings), CLIPS, rate).events(0, int(2 * rate) + 1)
    times = [(event.name, round(event.frame * 10 / rate, 2)) for event in events]
    assert ", ".join(f"{name} {time:g}" for name, time in times if time < 19.5) == expected


def test_the_last_marker_is_not_sent_again_while_it_holds():
    assert (
        heard(play(composite("b", "a", play_mode="once_and_hold"), CLIPS), 40)
        == "b 2, first 5, middle 9, last 15"
    )


@pytest.mark.parametrize("rate", [10, 7, 0.5])
@pytest.mark.parametrize("reverse", [False, True])
def test_root_motion_carries_on_across_joins(rate, reverse):
    body, quaternions = Body([Bone("root")], {}), np.array([quaternion((0, 0, yaw)) for yaw in (0, 1)])
    clips = [
        keyed_clip("walk", {("root", "location", 1): [5, 7]}, [0, 10]),
        keyed_clip("turn", {("root", "rotation_quaternion", i): quaternions[:, i] for i in range(4)}, [0, 5]),
    ]
    segments = [part("walk", end=0.5, loop_count=2), part("turn"), part("walk", rate=-2)]
    source = dict(
        composite(*segments, root_horizontal=True, root_yaw=True, root_source="root", reverse=reverse)
    )
    played = body.play(source=source, clips=clips, rate=rate, output={"root_motion": "object"})
    cycle = transform((0, 2, 0)) @ transform(vector=(0, 0, 1)) @ transform((0, -2, 0))
    x, y, z, yaw = played.plan(4 * rate).root_delta
    assert transform((x, y, z), (0, 0, yaw)) == near(np.linalg.matrix_power(cycle, -2 if reverse else 2))


@pytest.mark.parametrize(
    "segments", [[], ["gone"], [part("a", rate=0)], [part("a", start=0.6, end=0.2)]], ids=str
)
def test_what_cannot_play_is_pointed_out(segments):
    played = play(composite(*segments), CLIPS)
    assert "Node 'composite'" in messages(played, 3)
    assert np.isfinite(played.pose(3).data).all()
