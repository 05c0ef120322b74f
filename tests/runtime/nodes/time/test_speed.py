"""The Speed node, and the settings of a Clip when they are linked."""

import pytest

from support.flow import FLATS, heard, loop, near, node, once, play, ramps, select, sequence, since, track
from support.graphs import link


def speed(pose, rate, **settings):
    return node("speed", pose=pose, speed=rate, **settings)


@pytest.mark.parametrize(
    ("top", "time"),
    [
        (node("speed", pose=loop("a")), 0.2),
        (speed(loop("a"), 2), 0.4),
        (speed(loop("a"), 0), 0),
        (speed(loop("a"), -1), 0.8),
        (speed(loop("a"), -1, clamp=True), 0),
        (speed(speed(loop("a", speed=0.5), -3), -2), 0.6),
    ],
)
def test_speed_multiplies_the_step(top, time):
    assert track(play(top, ramps(1)), [2]) == near([[time, 0, 0]])


def test_a_change_of_speed_does_not_jump():
    played = play(speed(loop("a"), link("v")), ramps(10), v={0: 1, 3: 3, 5: 0, 7: -1})
    assert track(played, [2, 2.5, 4, 6, 8])[:, 0] == near([0.2, 0.35, 0.8, 0.8, 0.6])


@pytest.mark.parametrize(("rate", "expected"), [(2, [0.5, 1]), (0, [0, 0]), (-1, [0.25, 0.5])])
def test_fades_beneath_follow_the_rate_and_never_run_backwards(rate, expected):
    played = play(speed(select("a", "b", fade=0.4), rate), FLATS, pick={0: 0, 3: 1})
    assert track(played, [3, 4])[:, 1] == near(expected)


def test_events_keep_their_weight_and_follow_the_rate():
    assert heard(play(speed(loop("a"), 4), ramps(1, a={"hit": 5})), 4) == "hit 1.25, hit 3.75"


@pytest.mark.parametrize("rate", [1, 10])
def test_a_sequence_beneath_follows_the_rate(rate):
    played = play(speed(sequence("a", "b"), 2.5), ramps(0.4, 0.3), rate=rate)
    assert track(played, [2 * rate]) == near([[0.1, 0, 0]])


def test_trim_can_be_linked():
    top = loop("a", trim=link("cut"), trim_start=link("first"), trim_end=link("last"))
    played = play(top, ramps(1, a={"out": 1, "in": 3}), cut=since(0), first={0: 0.2}, last={0: 0.5})
    assert track(played, range(5))[:, 0] == near([0.2, 0.3, 0.4, 0.2, 0.3])
    assert heard(played, 5) == "in 1, in 4"


def test_a_trim_that_changes_in_mid_play_applies_at_once():
    played = play(once("a", trim=True, trim_end=link("last")), ramps(1), last={0: 0.3, 6: 0.5, 10: 0.2})
    assert track(played, [5, 6, 9, 10])[:, 0] == near([0.3, 0.4, 0.5, 0.2])


def test_a_linked_trim_is_the_same_in_any_order_of_frames():
    def made():
        top = sequence(loop("a", trim=True, trim_end=link("last")), "b")
        return play(top, ramps(1, 0.3), last={frame: 0.3 + frame % 7 / 10 for frame in range(0, 200, 5)})

    frames = [half / 2 for half in range(400)]
    assert track(made(), frames[::-7]) == near(track(made(), frames)[::-7])


def test_a_linked_trim_sets_the_length_of_the_cycle():
    played = play(sequence(loop("a", trim=True, trim_end=link("last")), "b"), ramps(1, 10), last={0: 0.25})
    assert track(played, [3]) == near([[0, 0.05, 0]])
