"""The blends at the joins and jumps of Composites and montages. Clips a, b and c move along x, y and z."""

import random

import numpy as np
import pytest

from animgraph.runtime import Bone, evaluate, evaluate_batch
from support.controls import Body, keyed
from support.flow import flats, link, loop, near, node, play, ramps, select, track
from support.graphs import keyed_clip, player

#: Each keys the whole bone, and holds it still.
FLAT, RAMP = flats(1, 1, 1), ramps(1, 1, 10, a={"m": 4}, b={"n": 1})
MOVING = {"root_horizontal": True, "root_source": "root"}


def composite(*segments, kind="composite", **settings):
    parts = [{"action": each} if isinstance(each, str) else each for each in segments]
    return node(kind, segments=parts, **settings)


def montage(told, rate=10, clips=FLAT, one=None, two=None, **settings):
    """Of a and b, with a section each. `told` gives its commands by the second."""
    inputs = [{"name": "one", **(one or {})}, {"name": "two", "start": 1, **(two or {})}]
    own = composite("a", "b", kind="montage", inputs=inputs, blend_in_time=0, blend_out_time=0, **settings)
    top = node("output", pose=node("slot", source=loop("c"), inputs=[{"pose": own}]), root_motion="object")
    keys = {round(seconds * rate) + 1: command for seconds, command in told.items()}
    return keyed(play(top, clips, rate), {"montage montage": {f + 1: "(nothing)" for f in keys} | keys})


def eased(seconds, start, duration=0.25):
    x = np.clip((seconds - start) / duration, 0, 1)
    return 3 * x**2 - 2 * x**3


def weights_of_b(played, seconds, rate=10):
    found = track(played, seconds * rate)
    assert found[:, 0] + found[:, 1] == near(np.ones(len(found)))
    return found[:, 1]


@pytest.mark.parametrize("rate", [10, 24, 0.5])
@pytest.mark.parametrize(
    ("settings", "start", "joins"),
    [
        ({}, 0, [1, 2, 3]),
        ({"speed": 0.8}, 0, [1.25, 2.5, 3.75]),
        ({"reverse": True}, 1, [1, 2, 3]),
        ({"speed": -1}, 0, [0, 1, 2, 3]),
        ({"play_mode": "ping_pong"}, 0, [1, 3]),
        ({"play_mode": "once_and_hold"}, 0, [1]),
    ],
    ids=str,
)
def test_a_blend_follows_each_join_in_the_direction_of_play(settings, start, joins, rate):
    seconds = np.arange(0, 4, 0.1)
    expected = start + sum((-1) ** (start + n) * eased(seconds, join) for n, join in enumerate(joins))
    assert weights_of_b(play(composite("a", "b", **settings), FLAT, rate), seconds, rate) == near(expected)


def test_a_segment_has_its_own_blend_time_and_the_seam_has_that_of_the_first():
    played = play(composite({"action": "a", "blend_time": 0.5}, {"action": "b", "blend_time": 0}), FLAT)
    seconds = np.arange(0.05, 3, 0.1)
    assert weights_of_b(played, seconds) == near((seconds > 1) - eased(seconds, 2, 0.5))


def test_blends_overlap_a_short_segment_and_finish_on_a_held_pose():
    short = [{"action": name, "end": 0.1} for name in "bc"]
    played, seconds = play(composite("a", *short, play_mode="once_and_hold"), FLAT), np.arange(0.9, 1.5, 0.05)
    first, second = eased(seconds, 1), eased(seconds, 1.1)
    assert track(played, seconds * 10) == near(np.transpose([1 - first, first - second, second]))


def test_parts_whose_poses_meet_are_left_exactly_as_they_are():
    parts = {"action": "a", "end": 0.4}, {"action": "a", "start": 0.4}, {"action": "a", "rate": -2}
    blended, cut = (play(composite(*parts, blend_time=time), RAMP) for time in (0.25, 0))
    assert np.array_equal(track(blended, range(40)), track(cut, range(40)))


def test_the_old_speed_carries_on_across_a_join():
    before, on, after = track(play(composite("a", "b"), RAMP), [9.999, 10, 10.001])
    assert (after - on) * 1e4 == pytest.approx((on - before) * 1e4, abs=0.01)


def test_a_bone_that_the_next_part_does_not_key_fades_straight_to_the_pose_beneath():
    clips = [
        keyed_clip(name, {(bone, "location", 0): [value] * 2}, [0, 10])
        for name, bone, value in (("a", "arm", 3), ("b", "leg", 1), ("c", "arm", 2))
    ]
    nodes = {"c": loop("c"), "both": composite("a", "b")}
    nodes["over"] = node("over", base=link("c"), over=link("both"))
    played = player(nodes, clips, layout=Body([Bone("arm"), Bone("leg")], {}).layout)
    for frame in (10, 11, 12, 13):
        assert played.pose(frame).location[:, 0] == near(eased(frame / 10, 1) * np.array([-1, 1]) + [3, 0])


def test_a_restart_leaves_no_blend_behind():
    played = play(select(composite("a", "b"), "c"), FLAT, pick={0: 0, 12: 1, 13: 0})
    assert track(played, [13, 14]) == near([(1, 0, 0)] * 2)


@pytest.mark.parametrize("rate", [10, 30])
@pytest.mark.parametrize(
    ("told", "settings", "expected"),
    [
        ({0: "(play)"}, {}, lambda t: eased(t, 1)),
        ({0: "two"}, {"two": {"next_section": "two"}}, np.ones_like),
        ({0: "(play)", 0.4: "two"}, {"enable_auto_blend_out": False}, lambda t: eased(t, 0.4)),
        ({0: "one", 0.8: "two"}, {"two": {"blend_time": 0.5}, "blend_time": 0}, lambda t: eased(t, 0.8, 0.5)),
        ({0: "two"}, {"two": {"next_section": "one"}}, lambda t: 1 - eased(t, 1)),
        ({0: "one", 1.1: "one"}, {}, lambda t: eased(t, 1) - eased(t, 1.1)),
        ({0: "one", 1.1: "(play)"}, {}, lambda t: eased(t, 1) * (t < 1.15)),
    ],
)
def test_a_montage_blends_at_joins_links_and_jumps_but_starts_clean(told, settings, expected, rate):
    seconds = np.arange(1, 18) / 10
    assert weights_of_b(montage(told, rate, **settings), seconds, rate) == near(expected(seconds))


def test_blending_changes_no_event_and_no_root_motion():
    blended, cut = (
        montage({0: "(play)", 2.4: "two"}, clips=RAMP, one={"next_section": "one"}, blend_time=time, **MOVING)
        for time in (0.25, 0)
    )
    assert blended.events(0, 40) == cut.events(0, 40) and len(cut.events(0, 40)) >= 6
    assert [blended.plan(f).root_delta for f in range(40)] == [cut.plan(f).root_delta for f in range(40)]


@pytest.mark.parametrize("mode", ["loop", "ping_pong", "once_and_hold"])
def test_it_never_pops_and_seeks_and_batches_as_it_plays(mode):
    rng = random.Random(mode)
    parts = {"action": "a", "end": 0.3, "loop_count": 2}, {"action": "b", "end": 0.4, "rate": -2}
    # Turns come on whole tenths of a second, as the joins do.
    keys = {
        name: {frame: rng.choice(values) for frame in range(0, 240, step)}
        for name, values, step in (("back", [False, True], 40), ("pace", [1, 1, -1, 2, 0], 20))
    }
    top = composite(*parts, play_mode=mode, reverse=link("back"), speed=link("pace"))
    first, second = (play(top, RAMP, 100, **keys) for _ in range(2))
    expected, order = track(first, range(240)), rng.sample(range(240), 24)
    assert 0.01 <= np.abs(np.diff(expected, axis=0)).max() < 0.08
    plans = [second.plan(frame) for frame in order]
    assert np.array_equal(evaluate_batch(plans).location[:, 0], expected[order])
    assert np.array_equal(evaluate_batch(plans[:1] * 4).data[3], evaluate(plans[0]).data)
