"""Cutting strides, stands and jumps out of takes, and choosing among them."""

import numpy as np
import pytest

from animgraph.runtime.analysis.cuts import Cut, leap, standing, steady_cycle
from animgraph.runtime.analysis.locomotion_set import choose_parts, parts_by_name
from support.strides import RUN, breathing, jumping, motion, posed, stepping, times

RAW = stepping(6, travels=True, vigour=(0, 0, 1, 1, 1, 0, 0), yaw=2, place=3 + 1j)


def test_a_take_that_stands_at_both_ends_is_cut_to_one_stride_at_full_speed():
    cut = steady_cycle(motion(RAW))
    assert cut.end - cut.start == pytest.approx(1) and 2 <= cut.start <= 3
    assert cut.heading == pytest.approx(2, abs=0.01) and abs(cut.travel) == pytest.approx(
        1.1 / 0.87, rel=0.01
    )


def test_a_loop_stays_whole_however_many_strides_it_has():
    cut = steady_cycle(motion(stepping(3)))
    assert not cut.is_trimmed and cut.seam == "closed" and cut.is_set


def test_a_loop_that_drifts_or_turns_has_a_seam_to_close():
    assert steady_cycle(motion(stepping(1, turn=0.1))).seam == "rough"
    assert Cut(motion(breathing(place=0.02 * times(2)))).seam == "rough"


def test_standing_is_found_in_a_take_and_not_in_a_walk():
    cut = standing(motion(RAW))
    assert 0.9 < cut.track.length < 1.4 and (cut.end < 1.4 or cut.start > 4.6)
    assert standing(motion(stepping(2))) is None


def test_a_captured_jump_loses_its_waiting():
    waiting = {key: np.pad(values, ((0, 0), (48, 48)), "edge") for key, values in jumping().items()}
    waiting["hips", "location"][1] = np.interp(times(5.5), [2.5, 3], [0, -1])
    cut = leap(motion(waiting))
    assert (cut.start, cut.end) == pytest.approx((2.0, 3.6), abs=0.1)


@pytest.mark.parametrize(("rise", "lift"), [(0, 0), (0.03, 0), (0.3, -0.3), (-0.2, 0.2)])
def test_feet_that_hover_or_sink_are_brought_to_the_ground(rise, lift):
    assert Cut(motion(stepping(1, rise=rise))).lift * 0.87 == pytest.approx(lift, abs=0.005)


def chosen(**takes):
    return choose_parts({name: motion(take, name) for name, take in takes.items()})


def test_clips_are_chosen_by_class_and_direction_whatever_they_are_called():
    t = times(2)
    parts = chosen(
        a=posed(t, 0.45 + 0.01 * np.sin(np.pi * t)),
        b=stepping(3, travels=True, turn=1.6),
        Walk=stepping(1, way=-1),
        Idle=stepping(2 / 3, RUN, yaw=1),
        e=RAW,
        f=jumping(),
        Run=breathing(),
    )
    assert parts == {"idle": "Run", "walk": "e", "run": "Idle", "jump": "f", "back": "Walk"}


def test_a_turn_serves_if_nothing_goes_straight_and_a_jog_if_nothing_walks():
    assert chosen(a=stepping(3, travels=True, turn=1.6)) == {"walk": "a"}
    sprint = stepping(1, (2.0, 3.2, 0.2, -0.03))
    assert chosen(Sprint=sprint, Take=stepping(2 / 3, RUN)) == {"walk": "Take", "run": "Sprint"}


@pytest.mark.parametrize(
    ("names", "parts"),
    [
        ("Survey Walk Run", {"idle": "Survey", "walk": "Walk", "run": "Run"}),
        (
            "WalkJump Walking Jump_Start Jump_Full Jump_Idle Idle Sit_Idle",
            {"idle": "Idle", "walk": "Walking", "jump": "Jump_Full"},
        ),
        (
            "Rig|MM_Jog_Fwd Rig|MM_Walk_Bwd StrafeLeft run_right",
            {"run": "Rig|MM_Jog_Fwd", "back": "Rig|MM_Walk_Bwd", "left": "StrafeLeft", "right": "run_right"},
        ),
        ("Trunk Sidewalk Dodge_Left", {}),
    ],
)
def test_clips_that_cannot_be_measured_are_chosen_by_their_names(names, parts):
    assert parts_by_name(names.split()) == choose_parts(dict.fromkeys(names.split())) == parts
