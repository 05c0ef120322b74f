"""A choice that is read on frame k takes effect from frame k - 1. Frames are tenths of a second."""

import numpy as np
import pytest

from support.flow import FLATS, RAMPS, entry, flats, near, node, play, select, sequence, track
from support.graphs import axis_rotation, keyed_clip, link

TYPES = ["cross_fade", "inertial_blend", "dead_blend"]


def smoothstep(x):
    return 3 * x**2 - 2 * x**3


def inertial(offset, velocity, seconds, duration):
    x = min(seconds / duration, 1)
    return offset * (2 * x**3 - 3 * x**2 + 1) + velocity * duration * (x**3 - 2 * x**2 + x)


def coasted(seconds):
    """How far a velocity of 1 carries when it halves every tenth of a second."""
    return 0.1 / np.log(2) * (1 - 2 ** (-seconds / 0.1))


def spin(name, first, per_second, axis=2, sign=1):
    frames = list(range(41))
    quaternions = [sign * axis_rotation(axis, first + per_second * frame / 10) for frame in frames]
    return keyed_clip(
        name, {("bone", "rotation_quaternion", i): [q[i] for q in quaternions] for i in range(4)}, frames
    )


def test_the_default_is_a_linear_cross_fade_of_a_tenth_of_a_second():
    played = play(select("a", "b", fade=None), FLATS, rate=40, pick={0: 0, 3: 1})
    assert track(played, range(2, 8))[:, 1] == near([0, 0.25, 0.5, 0.75, 1, 1])


@pytest.mark.parametrize(
    ("curve", "expected"),
    [("linear", [0, 0.25, 0.5, 0.75, 1, 1]), ("cubic_v2", [0, 1 / 16, 0.5, 15 / 16, 1, 1])],
)
def test_curves(curve, expected):
    played = play(select("a", "b", fade=0.4, default_transition_curve=curve), FLATS, pick={0: 0, 3: 1})
    assert track(played, range(2, 8)) == near([[1 - w, w, 0] for w in expected])


@pytest.mark.parametrize("kind", TYPES)
@pytest.mark.parametrize("seconds", [0, -1])
def test_no_duration_is_a_cut(kind, seconds):
    top = select("a", "b", fade=link("time"), default_transition_type=kind)
    played = play(top, RAMPS, pick={0: 0, 3: 1}, time={0: seconds})
    assert track(played, [2, 3]) == near([[0.2, 0, 0], [0, 0.1, 0]])


@pytest.mark.parametrize("kind", TYPES)
def test_the_first_choice_has_no_fade(kind):
    played = play(select("a", "b", fade=1, default_transition_type=kind), FLATS, pick={0: 1})
    assert track(played, [0, 1]) == near([[0, 1, 0]] * 2)


@pytest.mark.parametrize("kind", TYPES)
def test_the_first_choice_after_a_restart_has_no_fade(kind):
    inner = select("a", "b", fade=1, selection=link("inner"), default_transition_type=kind)
    played = play(select(inner, "c"), FLATS, pick={0: 0, 3: 1, 6: 0}, inner={0: 0, 4: 1})
    assert track(played, [2, 5, 6]) == near([[1, 0, 0], [0, 0, 1], [0, 1, 0]])


def test_the_override_of_the_input_entered_applies():
    slow = entry("b", transition_override_duration=0.4, transition_override_curve="cubic_v2")
    played = play(select("a", slow, fade=0.2), FLATS, pick={0: 0, 1: 1, 6: 0})
    assert track(played, range(1, 8))[:, 1] == near([1 / 16, 0.5, 15 / 16, 1, 1, 0.5, 0])


def test_an_override_of_zero_is_a_cut_and_an_override_can_be_linked():
    inputs = entry("a", transition_override_duration=0), entry("b", transition_override_duration=link("t"))
    played = play(select(*inputs, fade=1), FLATS, pick={0: 0, 1: 1, 4: 0}, t={0: 0.2})
    assert track(played, range(5))[:, 1] == near([0, 0.5, 1, 1, 0])


@pytest.mark.parametrize(
    ("when", "expected"),
    [("finished", [0, 0, 0, 0, 0, 0.5, 1]), ("before_finished", [0, 1 / 16, 0.5, 15 / 16, 1, 1, 1])],
)
def test_a_fade_before_the_end_takes_the_overrides_of_the_input_left(when, expected):
    left = entry(
        "a",
        transition_override_duration=0.4,
        transition_override_curve="cubic_v2",
        transition_override_when=when,
    )
    entered = entry("b", transition_override_duration=0.2, transition_override_when="before_finished")
    played = play(sequence(left, entered, fade=0.9), flats(1, 10))
    assert track(played, range(6, 13))[:, 1] == near(expected)


@pytest.mark.parametrize("curve", ["linear", "cubic_v2"])
@pytest.mark.parametrize("picks", ["01020000", "01112222", "01201201", "01101100"])
def test_switching_during_a_fade_goes_on_from_the_present_weights(curve, picks):
    picks = [int(pick) for pick in picks]
    played = play(
        select("a", "b", "c", fade=0.5, default_transition_curve=curve), FLATS, pick=dict(enumerate(picks))
    )
    weights = recorded = np.eye(3)[0]
    elapsed = 0
    for frame in range(1, len(picks)):
        if picks[frame] != picks[frame - 1]:
            recorded, elapsed = weights, 0
        for _ in range(2):
            elapsed += 0.5
            x = min(elapsed / 5, 1)
            eased = x if curve == "linear" else 4 * x**3 if x < 0.5 else 1 - 4 * (1 - x) ** 3
            weights = recorded * (1 - eased) + np.eye(3)[picks[frame]] * eased
            assert track(played, [frame - elapsed % 1]) == near([weights])


@pytest.mark.parametrize(("back", "time"), [(7, 0.9), (20, 0.3)])
def test_an_input_keeps_its_time_only_while_it_is_fading_out(back, time):
    played = play(select("a", "b", fade=0.3), RAMPS, pick={0: 0, 5: 1, back: 0})
    assert track(played, [back + 2]) == near([[time, 0, 0]])


def test_both_inputs_advance_during_a_cross_fade():
    played = play(select("a", "b", fade=0.4), RAMPS, pick={0: 0, 5: 1})
    assert track(played, [6]) == near([[0.5 * 0.6, 0.5 * 0.2, 0]])


def test_always_restart_fades_from_a_frozen_copy():
    played = play(select(entry("a", always_restart=True), "b", fade=0.4), RAMPS, pick={0: 0, 5: 1, 7: 0})
    assert track(played, [7, 10])[:, 0] == near([0.5 * 0.75 * 0.6 + 0.25 * 0.1, 0.4])


def test_entering_restarts_the_whole_subtree():
    deep = node("speed", speed=2, pose=sequence("a", "b"))
    played = play(select(deep, "c"), flats(0.5, 10, 10), pick={0: 0, 5: 1, 7: 0})
    assert track(played, [4, 8, 9]) == near([[0, 1, 0], [1, 0, 0], [0, 1, 0]])


@pytest.mark.parametrize("rate", [10, 30])
def test_an_inertial_blend_lets_offset_and_velocity_die_away(rate):
    top = select("a", "b", fade=0.4, default_transition_type="inertial_blend")
    played = play(top, RAMPS, rate=rate, pick={0: 0, rate + 1: 1})
    for t in (0.025, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5):
        expected = [inertial(1, 1, t, 0.4), t + inertial(0, -1, t, 0.4), 0]
        assert track(played, [rate * (1 + t)]) == near([expected])


@pytest.mark.parametrize("rate", [10, 30])
def test_a_dead_blend_lets_the_old_pose_coast(rate):
    top = select("a", entry("b", transition_override_type="dead_blend"), fade=0.4)
    played = play(top, RAMPS, rate=rate, pick={0: 0, rate + 1: 1})
    for t in (0.025, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5):
        weight = smoothstep(min(t / 0.4, 1))
        assert track(played, [rate * (1 + t)]) == near([[(1 + coasted(t)) * (1 - weight), t * weight, 0]])


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("kind", TYPES[1:])
def test_rotations_continue_by_the_short_way(kind, sign):
    """The old pose is at 170 degrees and gains 60 a second. The new starts at 220 and loses 30."""
    clips = [spin("a", 110, 60), spin("b", 220, -30, sign=sign)]
    played = play(select("a", "b", fade=0.4, default_transition_type=kind), clips, pick={0: 0, 11: 1})
    for t in (0.1, 0.2, 0.3, 0.4):
        old, new, weight = 170 + 60 * coasted(t), 220 - 30 * t, smoothstep(t / 0.4)
        if kind == "inertial_blend":
            expected = axis_rotation(2, new + inertial(-50, 90, t, 0.4))
        else:
            expected = (1 - weight) * axis_rotation(2, old) + weight * axis_rotation(2, new)
            expected /= np.linalg.norm(expected)
        found = played.pose(10 + 10 * t).rotation[0]
        assert found * np.sign(found @ expected) == near(expected)


def test_the_offset_of_an_inertial_blend_turns_the_new_pose_from_outside():
    """From 90 degrees about x to 90 about y is a rotation of 120 about (1, -1, -1), of which half is left."""
    clips = [spin("a", 90, 0, axis=0), spin("b", 90, 0, axis=1)]
    top = select("a", "b", fade=0.4, default_transition_type="inertial_blend")
    halfway = np.array([2, 1, 1, 0]) / np.sqrt(6)
    assert play(top, clips, pick={0: 0, 3: 1}).pose(4).rotation[0] == near(halfway)


@pytest.mark.parametrize("kind", TYPES[1:])
def test_the_jump_of_a_cut_is_not_carried_on_as_a_velocity(kind):
    top = select("a", entry("b", transition_override_duration=0), "c", fade=0.4, default_transition_type=kind)
    assert track(play(top, FLATS, pick={0: 0, 3: 1, 4: 2}), [5]) == near([[0, 0.5, 0.5]])


@pytest.mark.parametrize("first", TYPES)
@pytest.mark.parametrize("second", TYPES)
@pytest.mark.parametrize("target", [0, 2])
def test_one_type_interrupts_another_without_a_pop(first, second, target):
    a, c = (entry(name, transition_override_type=second) for name in "ac")
    top = select(a, entry("b", transition_override_type=first), c, fade=0.5)
    played = play(top, RAMPS, pick={0: 0, 11: 1, 13: target})
    for frame in range(9, 20):
        here, later, before = track(played, [frame, frame + 1e-4, frame - 1e-4])
        assert np.abs([later - here, before - here]).max() < 1e-3
    restarted = target == 2 or first != "cross_fade"
    assert track(played, [18]) == near([np.eye(3)[target] * (0.6 if restarted else 1.8)])


def test_an_interrupted_inertial_blend_starts_from_the_last_two_poses():
    top = select("a", "b", "c", fade=0.4, default_transition_type="inertial_blend")
    played = play(top, FLATS, pick={0: 0, 3: 1, 5: 2})
    offset, velocity = 0.5, (0.5 - 27 / 32) / 0.1
    expected = [inertial(offset, velocity, 0.1, 0.4), inertial(offset, -velocity, 0.1, 0.4), 5 / 32]
    assert track(played, [5]) == near([expected])


@pytest.mark.parametrize("kind", TYPES)
def test_a_transition_is_the_same_at_any_frame_rate(kind):
    def sampled(rate):
        top = sequence("a", "b", "c", fade=0.23, default_transition_type=kind)
        return track(play(top, flats(0.57, 0.41, 0.33), rate=rate), np.arange(0, 4, 0.07) * rate)

    for rate in (24, 29.97):
        assert sampled(rate) == near(sampled(60))


@pytest.mark.parametrize("kind", TYPES)
def test_any_order_of_frames_gives_the_poses_of_playing(kind):
    def made():
        top = select("a", "b", "c", fade=0.5, default_transition_type=kind)
        return play(top, RAMPS, pick={frame: frame // 3 % 3 for frame in range(90)})

    expected = track(made(), np.arange(0, 90, 0.5))
    order = np.random.default_rng(1).permutation(180)
    assert track(made(), order / 2) == near(expected[order])
