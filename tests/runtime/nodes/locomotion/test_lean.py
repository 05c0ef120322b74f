"""Lean, against the angle that balances the acceleration."""

import math

import numpy as np
import pytest

from support.controls import composed
from support.graphs import clip
from support.warping import ANIMAL, RATE, SPEED, bend, circling, follow, joints, level, walker

LEAN = {"type": "lean"}


def keyed(rig, body=None, teleport=lambda frame: False, **settings):
    more = {"body": body} if body else {}
    return walker(LEAN | settings, rig=rig, root_motion="in_place", teleport=teleport, **more)


def tilt(played, frame, bone="chest"):
    """In degrees, forwards and to the left."""
    skeleton = played.instance.context.skeleton
    x, y, z = skeleton.matrices(played.pose(frame))[skeleton.index[bone], :3, 2]
    return math.degrees(math.atan2(-y, z)), math.degrees(math.atan2(x, z))


def balanced(acceleration):
    return math.degrees(math.atan(acceleration / 9.81))


@pytest.mark.parametrize("scale", [1, 0.01])
def test_it_balances_a_bend_that_is_keyed_and_the_feet_stay(scale):
    def rig(frame):
        return composed(scale=(scale,) * 3) @ circling(3, 2)(frame)

    played = keyed(rig)
    assert tilt(played, 40) == pytest.approx((0, balanced(4 / 3)), abs=0.1)
    assert tilt(played, 40, "head")[1] == pytest.approx(balanced(4 / 3) / 2, abs=0.1)
    at, upright = (joints(each, range(40, 52)) for each in (played, keyed(rig, amount=0)))
    for name in ("foot.L", "foot.R", "toe.L", "toe.R"):
        assert at[name] == pytest.approx(upright[name], abs=1e-4 * scale)


def test_it_balances_a_bend_that_root_motion_is_steered_through():
    played = walker(follow(), LEAN, curve=bend(2, 0.1))
    assert tilt(played, 90)[1] == pytest.approx(balanced(SPEED**2 / 2), abs=0.2)


@pytest.mark.parametrize("acceleration", [0.6, -0.6])
def test_it_leans_forwards_to_speed_up_and_back_to_slow_down(acceleration):
    played = keyed(lambda frame: composed((0, -2 * frame / RATE - acceleration * (frame / RATE) ** 2 / 2, 0)))
    assert tilt(played, 36) == pytest.approx((balanced(acceleration), 0), abs=0.1)


def test_it_comes_smoothly_to_its_limit():
    played = keyed(circling(1.5, 5))
    rolls = [tilt(played, frame)[1] for frame in range(30)]
    assert 19.5 < max(rolls) <= 20 and np.abs(np.diff(rolls, 2)).max() < 1.7


@pytest.mark.parametrize(
    ("jump", "turn", "told"), [(5, 0, False), (0.3, 0, False), (0, 2, False), (0.05, 0, True)]
)
def test_a_teleport_is_no_acceleration(jump, turn, told):
    def rig(frame):
        return composed((jump * (frame > 5), -frame / RATE, 0), (0, 0, turn * (frame > 5)))

    played = keyed(rig, teleport=lambda frame: told and frame == 6)
    assert np.abs([tilt(played, frame) for frame in (5.5, *range(6, 14))]).max() < 1e-6


def test_a_turn_that_a_clip_makes_can_be_left_out():
    turn = clip("Turn", root_horizontal=True, root_yaw=True)
    counted, left_out = (
        np.mean([tilt(played, frame)[1] for frame in range(24, 48, 4)])
        for played in (walker(LEAN | {"clip_turns": each}, source=turn) for each in (True, False))
    )
    assert (counted, left_out) == pytest.approx((balanced(0.5 * SPEED), 0), abs=0.1)


def test_a_walk_that_sways_is_not_rocked_on_a_straight_curve():
    played = walker(follow(), LEAN, source=clip("Walk", root_horizontal=True), curve=bend(2, 9))
    assert max(abs(tilt(played, frame)[1]) for frame in range(12, 36, 3)) < 0.1


def test_under_a_mirror_it_still_leans_into_the_bend():
    played = walker(LEAN, {"type": "mirror"}, rig=circling(3, 2), root_motion="in_place")
    assert tilt(played, 40)[1] == pytest.approx(balanced(4 / 3), abs=0.1)


def test_an_animal_moves_over_its_feet_without_pitching():
    def rig(frame):
        return composed((0, -frame / RATE - (frame / RATE) ** 2 / 2, 0))

    played = keyed(rig, ANIMAL)
    at, upright = (joints(each, [30]) for each in (played, keyed(rig, ANIMAL, amount=0)))
    assert tilt(played, 30) == pytest.approx((0, 0)) and level(at["hips"] - upright["hips"]).imag < -0.02
    assert at["hand.L"] == pytest.approx(upright["hand.L"], abs=1e-4)
