"""Bone Dynamics: teleports, resets and warming up."""

import numpy as np
import pytest

from animgraph.runtime.maths.transforms import IDENTITY
from support.dynamics import (
    DOWN,
    REST,
    SHAKE,
    SPACES,
    STEP,
    Shot,
    assert_near,
    in_space,
    lengths,
    transform_of,
)


def jump(distance, angle=0):
    return {"rig": lambda t: transform_of((distance, 0, 0), (0, 0, angle)) if t > 0.19 else IDENTITY}


@pytest.mark.parametrize("space", SPACES)
@pytest.mark.parametrize("stepping", ["own_clock", "fixed"])
@pytest.mark.parametrize(
    "settings",
    [
        {"paths": jump(4)},
        {"paths": jump(0, 1)},
        {"paths": jump(1, 0.1), "teleport": lambda frame: frame == 5},
        {"paths": jump(1, 0.1), "keys": {"teleport": lambda frame: frame >= 5}},
        {"paths": jump(1, 0.1), "teleport": lambda frame: frame == 5, "warm_up_frames": 3},
    ],
)
def test_a_teleport_causes_no_sway(space, stepping, settings):
    shot = Shot(rate=24, stepping=stepping, **in_space(space, **settings))
    assert_near([shot.joints(frame) for frame in (5, 6, 7)], [REST] * 3)


def eased(t, start=0.25, seconds=0.5):
    fraction = min(max((t - start) / seconds, 0), 1)
    return fraction * fraction * (3 - 2 * fraction)


FAST = {
    "pirouette": lambda t: transform_of(angles=(0, 0, 20 * min(max(t - 0.25, 0), 0.5))),
    "eased spin": lambda t: transform_of(angles=(0, 0, 9 * eased(t))),
    "mirrored somersault": lambda t: transform_of(angles=(15 * t, 0, 0), scale=(-1, 1, 1)),
    "jet": lambda t: transform_of((400 * max(t - 0.25, 0), 0, 0)),
    "carousel": lambda t: transform_of((50 * np.cos(9 * t), 50 * np.sin(9 * t), 0), (0, 0, 9 * t)),
}


@pytest.mark.slow
@pytest.mark.parametrize("rate", [12, 24, 120])
@pytest.mark.parametrize("stepping", ["own_clock", "fixed", "variable"])
@pytest.mark.parametrize("motion", FAST)
def test_fast_motion_is_no_teleport(motion, stepping, rate):
    never = {"teleport_distance_threshold": 0, "teleport_rotation_threshold": 0}
    shot, free = (
        Shot(rate=rate, stepping=stepping, paths={"rig": FAST[motion]}, **more) for more in ({}, never)
    )
    frames = [rate / 4 + 0.5, rate / 4 + 1, rate / 2, rate * 0.8]
    assert_near([shot.joints(frame) for frame in frames], [free.joints(frame) for frame in frames])
    assert np.abs(shot.joints(rate / 2) - REST).max() > 0.05


@pytest.mark.parametrize(
    "cut", [transform_of((60, 0, 0)), transform_of((-9, 0, 0)), transform_of(angles=(0, 0, 2))]
)
def test_a_cut_in_the_midst_of_fast_motion_is_still_a_teleport(cut):
    def path(t):
        moving = transform_of((120 * t, 0, 0), (0, 0, 15 * t))
        return (cut @ moving).at(moving.location + cut.location) if t > 0.19 else moving

    shot, told = (Shot(rate=24, paths={"rig": path}, teleport_distance_threshold=most) for most in (3, 0))
    assert [shot.result(frame).move.rotation.length for frame in (4, 6)] == pytest.approx([15 / 24] * 2)
    assert not any(shot.result(5).move.rotation)
    if any(cut.location):
        assert np.abs(shot.joints(5) - told.joints(5)).max() > 0.01


def test_an_edit_of_the_next_frame_turns_a_cut_into_motion():
    ahead = {6: 4}
    paths = {"rig": lambda t: transform_of((ahead.get(round(t * 24), 4 * (t > 0.19)), 0, 0))}
    shot = Shot(rate=24, paths=paths)
    assert_near(shot.joints(5), REST)
    ahead[6] = 8
    shot.player.discard(6)
    assert_near(shot.joints(5), Shot(rate=24, paths=paths).joints(5))
    assert shot.tip(5)[0] < -0.05


@pytest.mark.parametrize("space", SPACES[:2])
def test_a_small_jump_sways_and_a_teleport_keeps_the_lengths(space):
    assert Shot(rate=24, paths=jump(1), simulation_space=space).tip(5)[0] < -0.05
    shot = Shot(clips=[SHAKE], rate=24, paths=jump(4), simulation_space=space)
    assert_near(lengths(shot.joints(5)), STEP)


@pytest.mark.parametrize("rate", [24, 60])
def test_a_reset_drops_all_motion(rate):
    shot = Shot(rate=rate, gravity=DOWN, reset=lambda frame: frame == 7)
    assert_near(shot.joints(7), REST)
    assert_near(shot.joints(10), Shot(rate=rate, gravity=DOWN).joints(3))


@pytest.mark.parametrize(
    ("settings", "frame", "steps"),
    [
        ({"need_warm_up": True}, 0, 10),
        ({"need_warm_up": True}, 5, 15),
        ({"need_warm_up": lambda frame: frame not in (0, 4)}, 7, 27),
        ({"reset": lambda frame: frame == 3}, 5, 12),
        ({"reset": lambda frame: frame == 3, "use_warm_up_when_reset_dynamics": False}, 5, 2),
        ({"teleport": lambda frame: frame == 3}, 5, 15),
    ],
)
def test_warming_up_is_so_many_more_steps(settings, frame, steps):
    assert_near(
        Shot(gravity=DOWN, warm_up_frames=10, **settings).joints(frame), Shot(gravity=DOWN).joints(steps)
    )
