"""Blends and sync groups that keep step by markers. Clips a, b and c show their times as x, y and z."""

import numpy as np
import pytest

from support.flow import heard, link, loop, machine, messages, mix, node, play, since, track, way
from support.graphs import ramp

#: One stride of a second from the left foot; two uneven ones in 1.6 s from the right; and one with no steps.
CLIPS = [
    ramp("a", 1, [("L", 0), ("R", 5)]),
    ramp("b", 1.6, [("R", 1), ("L", 4), ("R", 9), ("L", 12), ("cough", 6)], axis=1),
    ramp("c", 3, axis=2),
]


def stride_of_a(seconds):
    return seconds % 1


def stride_of_b(seconds):
    return np.interp(seconds, [-0.4, 0.1, 0.4, 0.9, 1.2, 1.7], [0, 0.5, 1, 1.5, 2, 2.5]) % 1


def gaps(a, b):
    return np.abs((stride_of_a(a) - stride_of_b(b) + 0.5) % 1 - 0.5)


@pytest.mark.parametrize("rate", [10, 24, 60])
@pytest.mark.parametrize("weight", [0.25, 0.75])
def test_clips_with_other_strides_and_starting_feet_blend_in_step(weight, rate):
    times = track(play(mix(weight, "a", "b", phase_sync="markers"), CLIPS, rate), range(5 * rate))
    a, b = times[:, 0] / (1 - weight), times[:, 1] / weight
    assert gaps(a, b).max() < 1e-6
    strides = np.sum(np.diff(stride_of_a(a)) % 1) / (5 - 1 / rate)
    assert strides == pytest.approx(1 / (1 - weight + 0.8 * weight), rel=0.03)


def test_one_input_alone_plays_at_its_own_rate_and_another_comes_in_in_step():
    played = play(mix(link("x"), "a", "b", phase_sync="markers"), CLIPS, x={0: 0.0, 7: 0.5, 12: 1.0})
    times = track(played, range(30))
    assert times[:7, 0] == pytest.approx(np.arange(7) / 10)
    assert gaps(2 * times[7:12, 0], 2 * times[7:12, 1]).max() < 1e-6
    assert np.diff(times[12:, 1]) % 1.6 == pytest.approx(0.1)
    assert (
        track(
            play(mix(link("x"), "a", "b", phase_sync="markers"), CLIPS, x={0: 0.0, 7: 0.5, 12: 1.0}), [20]
        ).tolist()
        == times[20:21].tolist()
    )


def test_an_input_without_markers_plays_freely_beside_a_nested_blend_under_a_speed():
    inner = node("speed", pose=mix(0, "b", "b", phase_sync="markers"), speed=2)
    times = track(play(mix(0.5, "a", inner, phase_sync="markers"), CLIPS), range(30)) * 2
    assert gaps(times[:, 0], times[:, 1]).max() < 1e-6
    times = track(play(mix(0.5, "a", "c", phase_sync="markers"), CLIPS), range(9)) * 2
    assert times[:, 0] == pytest.approx(np.arange(9) / 10) and times[:, 2] == pytest.approx(times[:, 0])


def test_contacts_count_from_their_beginnings_and_no_shared_marker_is_said():
    clips = [
        ramp("a", 1, [("c:begin", 2), ("c:end", 6)]),
        ramp("b", 1, [("c:end", 1), ("c:begin", 7)], axis=1),
        ramp("c", 1, [("other", 1)], axis=2),
    ]
    times = track(play(mix(0.5, "a", "b", phase_sync="markers"), clips), range(12)) * 2
    assert (times[:, 1] - times[:, 0]) % 1 == pytest.approx(0.5)
    assert "no marker in common" in messages(play(mix(0.5, "a", "c", phase_sync="markers"), clips), 1)


def grouped(name, **settings):
    return node("sync_group", pose=loop(name), **settings)


@pytest.mark.parametrize("order", [1, -1])
def test_a_transition_within_a_sync_group_goes_on_with_the_same_foot(order):
    states = [{"name": name, "pose": grouped(name)} for name in "ab"[::order]]
    played = play(machine(states, way("a", "b", "go", 1.0), entry_state="a"), CLIPS, go=since(7))
    times, fractions = track(played, range(7, 16)), np.arange(1, 10) / 10
    assert gaps(times[:, 0] / (1 - fractions), times[:, 1] / fractions).max() < 1e-6
    assert times[:3, 0] / (1 - fractions[:3]) == pytest.approx([0.7, 0.8, 0.9])
    assert np.diff(track(played, range(20, 24))[:, 1]) % 1.6 == pytest.approx(0.1)


@pytest.mark.parametrize(("role", "cycle"), [("can_lead", 1), ("leader", 3)])
def test_without_markers_a_group_goes_by_cycles_and_followers_are_silent(role, cycle):
    played = play(mix(0.25, grouped("a"), grouped("c", role=role), phase_sync="unsynced"), CLIPS)
    times = track(played, range(1, 9)) / (0.75, 1, 0.25)
    assert times[:, 0] == pytest.approx(times[:, 2] / 3) and np.diff(times[:, 0]) == pytest.approx(
        0.1 / cycle
    )
    assert ("R" in heard(played, 20)) == (role == "can_lead")


def test_groups_of_other_names_leave_each_other_alone():
    times = (
        track(play(mix(0.5, grouped("a"), grouped("c", group="B"), phase_sync="unsynced"), CLIPS), [4]) * 2
    )
    assert times[0] == pytest.approx([0.4, 0, 0.4])
