"""The base is clip a, on x, and the shot is clip b, on y."""

import numpy as np
import pytest

from support.flow import flats, heard, loop, near, node, on, once, play, ramps, select, since, track
from support.graphs import link


def shot(fade_in=0.2, fade_out=0.2, pose=None, **settings):
    fades = {"transition_in_duration": fade_in, "transition_out_duration": fade_out}
    return node(
        "one_shot", base=loop("a"), one_shot=pose or loop("b"), trigger=link("go"), **fades | settings
    )


def weights(top, count, **keys):
    return track(play(top, flats(10, 0.5), **keys), range(count))[:, 1]


def test_by_default_it_fades_linearly_for_0_15_seconds_and_out_after_the_end():
    top = node("one_shot", base=loop("a"), one_shot=loop("b"), trigger=link("go"))
    expected = [0, 0, 2 / 3, 1, 1, 1, 1, 1 / 3, 0, 0]
    assert track(play(top, flats(10, 0.5), go=on(2)), range(10)) == near([[1 - w, w, 0] for w in expected])


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"transition_out_when": "before_finished"}, [0, 0.5, 1, 1, 0.5, 0, 0]),
        ({"fade_in": 0, "fade_out": 0, "pose": loop("b", speed=2)}, [0, 1, 1, 0]),
        ({"fade_in": link("less"), "fade_out": link("less"), "pose": loop("b", speed=2)}, [0, 1, 1, 0]),
        ({"fade_in": 0.4, "transition_in_curve": "cubic_v2"}, [0, 1 / 16, 0.5, 15 / 16, 1, 1, 0.5, 0]),
        (
            {"fade_out": 0.4, "transition_out_curve": "cubic_v2"},
            [0, 0.5, 1, 1, 1, 1, 15 / 16, 0.5, 1 / 16, 0],
        ),
        ({"fade_in": 1}, [0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.25, 0]),
    ],
)
def test_fades(settings, expected):
    assert weights(shot(**settings), len(expected), go=on(1), less={0: -1}) == near(expected)


@pytest.mark.parametrize("kind", ["inertial_blend", "dead_blend"])
@pytest.mark.parametrize("mode", ["over", "add"])
def test_the_other_types_of_transition_ease_between_still_poses(kind, mode):
    top = shot(0.4, 0.4, transition_in_type=kind, transition_out_type=kind, blend_mode=mode)
    played = play(top, flats(10, 1), go=on(3))
    eased = [5 / 32, 0.5, 27 / 32, 1]
    assert track(played, [3, 4, 5, 6])[:, 1] == near(eased)
    assert 1 - track(played, [13, 14, 15, 16])[:, 1] == near(eased)


@pytest.mark.parametrize("pose", [loop("b"), once("b")])
def test_the_shot_holds_its_last_pose_while_fading_out_and_the_base_plays_on(pose):
    played = play(shot(pose=pose), ramps(10, 0.5), go=on(3))
    expected = [[0.15, 0.05, 0], [0, 0.3, 0], [0, 0.5, 0], [0.4, 0.25, 0], [0.9, 0, 0]]
    assert track(played, [3, 5, 7, 8, 9]) == near(expected)


@pytest.mark.parametrize(
    ("mode", "expected"), [("over", [0.5, 0.5]), ("add", [1, 0.5]), ("subtract", [1, -0.5])]
)
def test_blend_modes(mode, expected):
    assert track(play(shot(blend_mode=mode), flats(10, 1), go=on(1)), [1]) == near([[*expected, 0]])


def test_a_trigger_that_stays_true_fires_once_also_from_the_first_frame():
    assert weights(shot(), 12, go=since(0)) == near([0, 0.5, 1, 1, 1, 1, 0.5, 0, 0, 0, 0, 0])


def test_a_trigger_parameter_fires_each_time_it_rises():
    found = weights(shot(), 12, declared={"go": "trigger"}, go=on(1, 2, 3, 10))
    assert found == near([0, 0.5, 1, 1, 1, 1, 0.5, 0, 0, 0, 0.5, 1])


def test_a_new_edge_restarts_the_shot_and_fades_from_its_frozen_pose():
    played = play(shot(), ramps(10, 0.5), go=on(1, 5))
    assert track(played, [4, 5, 6, 9])[:, 1] == near([0.4, (0.4 + 0.1) / 2, 0.2, 0.5])
    assert track(played, [5])[0, 0] == pytest.approx(0)


def test_an_edge_during_the_fade_out_fades_in_from_the_present_weight():
    assert weights(shot(0.2, 0.4), 10, go=on(1, 8)) == near([0, 0.5, 1, 1, 1, 1, 0.75, 0.5, 0.75, 1])


@pytest.mark.parametrize(("again", "rest"), [(3, [0, 0]), (7, [0, 0]), (8, [0.5, 1])])
def test_a_shot_that_is_not_interruptible_is_busy_until_it_has_faded_out(again, rest):
    found = weights(shot(interruptible=False), 10, go=on(1, again))
    assert found == near([0, 0.5, 1, 1, 1, 1, 0.5, 0, *rest])


@pytest.mark.parametrize("stop", [on(3), since(3)])
def test_cancel_fades_out_from_the_present_weight(stop):
    found = weights(shot(0.4, 0.2, cancel=link("stop")), 7, go=on(1), stop=stop)
    assert found == near([0, 0.25, 0.5, 0.25, 0, 0, 0])


def test_cancel_wins_over_an_edge_and_uses_it_up():
    assert weights(shot(cancel=link("stop")), 5, go=since(2), stop=on(2)) == near([0] * 5)
    assert weights(shot(cancel=link("stop")), 6, go=on(1, 4), stop=on(4)) == near([0, 0.5, 1, 1, 0.5, 0])


@pytest.mark.parametrize("mode", ["over", "add", "subtract"])
def test_the_shots_events_are_scaled_by_the_fade_and_the_bases_are_not(mode):
    clips = ramps(10, 0.5, a={"base": 4}, b={"start": 0, "hit": 3, "end": 5})
    played = play(shot(blend_mode=mode), clips, go=on(3))
    assert heard(played, 30) == "start 2.0001*0.5, base 4, hit 5, end 7"


@pytest.mark.parametrize("when", ["finished", "before_finished"])
def test_the_shot_is_the_same_at_any_frame_rate(when):
    def sampled(rate):
        played = play(shot(0.13, 0.17, transition_out_when=when), ramps(10, 0.53), rate=rate, go=since(0))
        return track(played, np.arange(0, 1, 0.03) * rate)

    for rate in (2, 24, 29.97):
        assert sampled(rate) == near(sampled(60))


def test_a_restart_from_above_ends_the_shot():
    played = play(select(shot(), "c"), flats(10, 10, 10), pick={0: 0, 4: 1, 5: 0}, go=on(1))
    assert track(played, [3, 5]) == near([[0, 1, 0], [1, 0, 0]])


def test_a_shot_that_switches_just_before_its_end_plays_the_new_input_through():
    combo = select("b", "c", selection=link("second"))
    played = play(shot(0, 0, combo), ramps(10, 0.35, 0.45), go=on(1), second={0: 0, 4: 1})
    assert track(played, [3, 7, 8]) == near([[0, 0.3, 0], [0, 0, 0.4], [0.8, 0, 0]])


def test_an_unlinked_shot_leaves_the_base_alone():
    played = play(node("one_shot", base=loop("a"), trigger=link("go")), ramps(10), go=on(2))
    assert track(played, range(6))[:, 0] == near(np.arange(6) / 10)
