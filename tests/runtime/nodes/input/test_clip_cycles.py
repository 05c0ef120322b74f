"""The Clip's settings that make a cycle of any take."""

import numpy as np
import pytest

from support.graphs import blend, clip
from support.strides import RUN, breathing, play, stepping

STEADY = {"root_horizontal": True, "root_steady": True}
#: Its steps grow, so no two frames are alike.
RAW = stepping(4, travels=True, vigour=(0.6, 1), yaw=1, place=3 - 2j)
CUT = {"trim": True, "trim_start": 1.25, "trim_end": 2.25}


def jolts(places):
    return np.linalg.norm(np.diff(np.array(list(places.values())), 2, axis=1), axis=-1).max(axis=0)


@pytest.mark.parametrize("root", [STEADY, {"root_horizontal": True, "root_yaw": True}, {}])
def test_loop_pose_ends_as_it_begins_and_at_the_same_speed(root):
    def around_seam(**more):
        nodes = {"clip": clip("a", **CUT, **root, **more)}
        places = play(nodes, {"a": RAW}, root_motion="in_place")[1]([24 - 1e-3, 24, 0, 23, 25])
        return np.array(list(places.values())).swapaxes(0, 1)

    before, after, first, *beside = around_seam(loop_pose=True)
    plain = around_seam()
    assert np.abs(before - after).max() < 2e-4 < 0.01 < np.abs(plain[0] - plain[1]).max()
    assert first == pytest.approx(plain[2])
    own = jolts(play({"clip": clip("a")}, {"a": RAW}, root_motion="in_place")[1]([29, 30, 31]))
    assert np.linalg.norm(sum(beside) - 2 * after, axis=-1).max() < own[0] + 0.005


def test_steady_root_motion_is_even_and_adds_up_with_the_pose_to_the_take():
    played, places = play({"clip": clip("a", **CUT, **STEADY)}, {"a": RAW})
    moves = np.diff([played.plan(frame).root_delta for frame in range(30)], axis=0)
    assert np.ptp(moves, axis=0).max() < 1e-9
    source = play({"clip": clip("a")}, {"a": RAW}, root_motion="in_place")[1](range(30, 54))["foot.L"]
    assert np.ptp(places(range(24))["foot.L"] - source, axis=0).max() < 1e-9


def test_a_steady_clip_on_the_spot_is_aligned_and_does_not_creep():
    idle = breathing(place=np.linspace(2, 2.05, 49) + 3j)
    hips = play({"clip": clip("a", **STEADY, root_align=True, loop_pose=True)}, {"a": idle})[1](range(200))[
        "hips"
    ]
    assert np.abs(hips[:, :2]).max() < 0.03


def test_turn_and_lift_move_the_pose_and_its_travel():
    take = stepping(1, travels=True, yaw=1, place=5j, rise=0.3)
    nodes = {"clip": clip("a", **STEADY, root_align=True, root_turn=-1.0, root_lift=-0.3)}
    moved = play(nodes, {"a": take})[1](range(40))
    wanted = play({"clip": clip("a", **STEADY)}, {"a": stepping(1, travels=True)})[1](range(40))
    assert all(moved[name] == pytest.approx(wanted[name], abs=1e-3) for name in moved)


def test_sync_by_feet_keeps_takes_in_step_that_start_on_other_feet_and_have_more_strides():
    takes = {"walk": stepping(2, phase=0.2), "run": stepping(2 / 3, RUN, phase=0.7)}
    nodes = {name: clip(name, sync_by_feet=True) for name in takes}
    nodes["mix"] = blend(0.5, {"walk": 0, "run": 1}, phase_sync="markers")
    foot = play(nodes, takes, root_motion="in_place")[1](range(96))["foot.L"][:, 1]
    assert [np.ptp(each) for each in np.split(foot, 4)] == pytest.approx([0.62] * 4, abs=0.05)


def test_a_clip_without_steps_says_that_it_cannot_sync_by_them():
    played = play({"clip": clip("a", sync_by_feet=True)}, {"a": breathing()}, root_motion="in_place")[0]
    played.pose(0)
    assert ["no footsteps" in problem.message for problem in played.problems] == [True]
