"""Orientation Warp, judged by the joints in the world."""

import math

import numpy as np
import pytest

from support.controls import composed
from support.graphs import blend, clip, link
from support.warping import ANIMAL, RATE, SPEED, WALK, bend, facing, follow, joints, level, walker

STEERED = {"type": "orientation_warp", "direction": link("way")}
KEYED = {"type": "orientation_warp", "mode": "object"}


def warp(degrees, **settings):
    return {"type": "orientation_warp", "direction": math.radians(degrees)} | settings


def travel(at):
    """From each frame to the next, with X ahead and Y to the left."""
    return np.diff(level(at["root"])) * 1j


def planted_speeds(at):
    """Of the foot that moves least."""
    return np.abs(np.diff([level(at["foot.L"]), level(at["foot.R"])])).min(axis=0) * RATE


@pytest.mark.parametrize(("degrees", "hips"), [(40, 24), (-90, -45), (140, -24), (180, 0)])
def test_the_feet_go_the_way_from_the_first_frame_and_the_chest_keeps_facing(degrees, hips):
    at = joints(walker(warp(degrees)), range(13))
    assert travel(at) * RATE == pytest.approx([SPEED * np.exp(1j * math.radians(degrees))] * 12, abs=0.01)
    assert facing(at, "thigh") == pytest.approx(hips, abs=0.1)
    assert facing(at, "upper_arm") == pytest.approx(0, abs=1e-6)
    assert planted_speeds(at).max() < 0.13
    assert np.minimum(at["foot.L"], at["foot.R"])[:, 2] == pytest.approx(0.08, abs=1e-3)


def test_at_no_angle_it_changes_no_bit():
    assert walker(warp(0)).pose(5).data.tobytes() == walker().pose(5).data.tobytes()


def test_the_alpha_scales_the_angle():
    assert walker(warp(60, alpha=0.5)).pose(5).data == pytest.approx(walker(warp(30)).pose(5).data)


@pytest.mark.slow
@pytest.mark.parametrize(("side", "reverse"), [(1, True), (-1, False)])
def test_it_comes_right_round_at_full_speed_with_no_jump_and_no_crossed_feet(side, reverse):
    played = walker(STEERED | {"reverse": reverse}, way=lambda frame: side * frame * math.tau / 200)
    at, source = joints(played, range(220)), joints(walker(), range(26))
    assert np.abs(travel(at)) * RATE == pytest.approx(SPEED, rel=0.01)
    # A spring follows a steady turn at a distance of its half-life over ln 2, here from the middle of a step.
    late = np.arange(21, 220) + 0.5 - 0.12 * RATE / math.log(2)
    assert side * np.unwrap(np.angle(travel(at)))[20:] == pytest.approx(late * math.tau / 200, abs=0.005)
    assert np.abs(facing(at, "upper_arm")).max() < 1e-6 and np.abs(facing(at, "thigh")).max() < 45.1
    for name in ("foot.L", "foot.R", "shin.L", "shin.R"):
        jolt, usual = (np.linalg.norm(np.diff(each[name], 2, axis=0), axis=1).max() for each in (at, source))
        assert jolt < 2 * usual
    assert np.abs(level(at["foot.L"] - at["foot.R"])).min() > 0.1


def test_sent_back_the_way_it_came_it_slows_down_and_reverses():
    at = joints(walker(STEERED, way=lambda frame: math.pi * (frame > 3)), range(24))
    speeds = travel(at) * RATE
    assert np.abs(speeds.imag).max() < 0.01 and np.abs(np.diff(speeds)).max() < 0.4
    assert (speeds[0], speeds[-1]) == pytest.approx((SPEED, -SPEED), abs=0.02)


def test_a_character_that_stands_is_not_twisted_and_sets_off_the_right_way():
    source, more = blend(link("go"), {"idle": 0, "walk": 1}), {"idle": clip("Idle"), "walk": WALK}
    played = walker(STEERED, source=source, more=more, go=lambda frame: float(frame > 4), way=lambda _: 2.5)
    at = joints(played, range(9))
    assert facing(at, "thigh")[:5] == pytest.approx(0) and facing(at, "thigh")[-1] < -1
    assert np.angle(travel(at)[4:]) == pytest.approx(2.5, abs=0.01)


def test_a_vector_is_met_whichever_way_the_input_goes():
    node = {"type": "orientation_warp", "mode": "vector", "vector": [1, 1, 0]}
    at = joints(walker(node, source=WALK | {"root_turn": -0.3}), range(9))
    assert np.angle(travel(at)) == pytest.approx(-math.pi / 4, abs=0.01)


def test_a_vector_is_met_from_the_first_frame_by_an_input_that_is_mirrored():
    node = {"type": "orientation_warp", "mode": "vector", "vector": [1, 1, 0]}
    at = joints(walker({"type": "mirror"}, node, source=WALK | {"root_turn": -0.9}), range(4))
    assert np.angle(travel(at)) == pytest.approx(-math.pi / 4, abs=0.01)


def sideways(frame):
    return composed(angles=(0, 0, 1)) @ composed(np.array((0.6, -0.8, 0)) * SPEED * frame / RATE)


def test_the_legs_follow_an_object_that_is_keyed_sideways():
    played = walker(KEYED, rig=sideways, root_motion="in_place")
    assert planted_speeds(joints(played, range(13))).max() < 0.13


@pytest.mark.parametrize("after", [{"type": "mirror"}, {"type": "foot_lock", "ground": "Deck"}])
def test_the_legs_follow_an_object_without_root_motion_under_a_mirror_or_beside_a_platform(after):
    at = joints(walker(KEYED, after, source=clip("Idle"), rig=sideways, root_motion="in_place"), [2])
    assert facing(at, "thigh") - facing(at, "upper_arm") == pytest.approx(0.6 * 36.87, abs=0.1)


def test_under_a_mirror_the_legs_and_the_root_motion_agree():
    at = joints(walker(warp(40), {"type": "mirror"}), range(9))
    assert np.angle(travel(at), deg=True) == pytest.approx(-40, abs=0.5) and planted_speeds(at).max() < 0.13


def test_an_inertial_blend_beneath_keeps_the_direction():
    select = {"type": "select", "selection": link("go"), "inputs": [{"pose": link("walk")}] * 2}
    select |= {"default_transition_type": "inertial_blend"}
    at = joints(walker(warp(60), source=select, more={"walk": WALK}, go=lambda f: float(f > 3)), range(10))
    assert np.angle(travel(at), deg=True) == pytest.approx(60, abs=0.5)


def test_an_animal_turns_whole_and_its_head_keeps_facing():
    played = walker(warp(30), body=ANIMAL)
    at = joints(played, [3])
    assert (facing(at, "thigh"), facing(at, "upper_arm")) == pytest.approx((30, 30))
    assert ANIMAL.matrices(played.pose(3))[ANIMAL.index["head"], :3, :3] == pytest.approx(np.identity(3))


@pytest.mark.slow
def test_follow_path_keeps_it_on_the_curve_while_it_turns_to_walk_backwards():
    played = walker(follow(), STEERED, curve=bend(3, 9), way=lambda frame: math.pi * (frame > 10))
    at = joints(played, range(0, 150, 2))
    assert np.abs(at["root"][:, 0]).max() < 0.05 and at["root"][-1, 1] == pytest.approx(
        -SPEED * 148 / RATE, rel=0.02
    )
    assert abs(facing(at, "upper_arm")[-1]) == pytest.approx(180, abs=2)
