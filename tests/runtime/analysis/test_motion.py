"""Classing clips by their motion."""

import cmath
import random

import numpy as np
import pytest

from support.strides import RUN, WALK, breathing, jumping, motion, posed, stepping, times

T = times(1.5)
EASE = np.interp(T, [0.2, 1.2], [0, 1])
THERE_AND_BACK = np.sin(np.pi * T / 1.5) ** 4
#: Each takes a heading and a place.
TAKES = {
    "idle": [breathing],
    "walk": [
        lambda **at: stepping(1, **at),
        lambda **at: stepping(2, way=-1, **at),
        lambda **at: stepping(3.3, travels=True, **at),
        lambda **at: stepping(5, travels=True, vigour=(0, 0, 1, 1, 1, 0, 0), **at),
        lambda **at: stepping(9, travels=True, turn=6.3, **at),
    ],
    "run": [lambda **at: stepping(2 / 3, RUN, **at), lambda **at: stepping(1.5, RUN, travels=True, **at)],
    "turn": [lambda **at: stepping(2.7, travels=True, turn=-1.6, **at)],
    "start": [lambda **at: stepping(2.3, travels=True, vigour=(0, 0, 1, 1, 1), **at)],
    "stop": [lambda **at: stepping(2.3, travels=True, vigour=(1, 1, 1, 0, 0), **at)],
    "jump": [jumping],
    "other": [
        lambda **at: posed(T, rise=-0.8 * EASE, pitch=-1.5 * EASE, **at),
        lambda **at: posed(T, 0.45 + 0.01 * THERE_AND_BACK, feet=((0.4, 0), (0.4, 0)), **at),
        lambda **at: posed(T, feet=((0.6 * THERE_AND_BACK, 0.6 * THERE_AND_BACK), (0, 0)), **at),
        lambda **at: posed(T, rise=-0.5 * THERE_AND_BACK, pitch=2 * np.pi * EASE, **at),
        lambda **at: posed(T, 0.0, **at),
    ],
}


@pytest.mark.parametrize("kind", TAKES)
def test_the_class_holds_for_any_size_frame_rate_heading_and_place(kind):
    draw = random.Random(kind)
    for index, take in enumerate(TAKES[kind] * 3):
        placed = take(yaw=draw.uniform(-3, 3), place=cmath.rect(draw.uniform(0, 5), draw.uniform(0, 6)))
        found = motion(placed, "テイク", draw.choice([0.01, 1, 100]), draw.choice([24, 30, 60, 120]))
        assert found.kind == kind, index


def test_a_name_decides_only_what_the_motion_leaves_open():
    assert [motion(take, "Idle").kind for take in (stepping(1), jumping(), TAKES["other"][0]())] == [
        "walk",
        "jump",
        "other",
    ]
    assert (motion(stepping(1), "Run").kind, motion(stepping(2 / 3, RUN), "Walk").kind) == ("walk", "run")
    brisk = stepping(5 / 6, (1.2, 1.8, 0.4, 0.0))
    assert [motion(brisk, name).kind for name in ("歩き", "Jog")] == ["walk", "run"]
    assert [motion(posed(T), name).kind for name in ("Idle", "T-Pose")] == ["idle", "other"]
    assert motion(breathing(), "Block").kind == "other"


def test_a_turn_on_the_spot_is_one_and_a_spin_is_not():
    assert [motion(posed(T, yaw=turn * EASE)).kind for turn in (1.6, -3.1, 6.3)] == ["turn", "turn", "other"]


@pytest.mark.parametrize("travels", [False, True])
def test_the_seam_is_found_whether_or_not_the_last_key_repeats_the_first(travels):
    seams = [motion(stepping(frames / 24, travels=travels)).seam for frames in (24, 23, 30)]
    assert seams == ["closed", "open", "none"]


@pytest.mark.parametrize("travels", [False, True])
@pytest.mark.parametrize("way", [1, -1])
def test_direction_is_from_the_way_that_the_body_faces_and_speed_is_in_legs(travels, way):
    found = motion(stepping(2, travels=travels, yaw=2.0, way=way), size=100)
    assert np.cos(found.direction) == pytest.approx(way, abs=0.01)
    assert found.steps.speed == pytest.approx(WALK[0] * WALK[1] / 0.87, rel=0.03)


def test_footsteps_are_the_middles_of_the_contacts():
    seconds, feet = zip(*motion(stepping(2, phase=0.2)).footsteps, strict=True)
    assert seconds == pytest.approx([0.3, 0.8, 1.3, 1.8], abs=0.01) and feet == tuple("RLRL")


def test_a_first_frame_at_rest_and_a_pose_held_after_the_cycle_are_left_out():
    capture = stepping(3.3, travels=True, place=4j, yaw=2)
    for values in capture.values():
        values[:, 0] = 0
    assert motion(capture).kind == "walk" and motion(capture).track.seconds[0] == pytest.approx(1 / 24)
    held = {key: np.pad(values, ((0, 0), (0, 24)), "edge") for key, values in stepping(1).items()}
    assert motion(held).kind == "walk" and motion(held).track.length == pytest.approx(1)
