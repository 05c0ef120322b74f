"""The steps that Foot Lock takes when a standing biped is turned or pushed."""

import math

import numpy as np
import pytest

from animgraph.runtime import Rig
from support import strides
from support.controls import Stage, composed
from support.graphs import clip, link, player

slow = pytest.mark.slow


def eased(time, start, end):
    part = min(max((time - start) / (end - start), 0), 1)
    return part * part * (3 - 2 * part)


def turn(angle, seconds):
    return lambda time: (0, 0, angle * eased(time, 0.25, 0.25 + seconds))


def to_and_fro(time):
    return 0, 0, 1.5 * eased(time, 0.2, 1.2) - 2 * eased(time, 1.2, 2.4)


def shove(x, y, seconds):
    return lambda time: np.multiply((x, y, 0), eased(time, 0.25, 0.25 + seconds))


class Played:
    """`place` gives the rig's X, Y and yaw at a time. Lengths are those of a rig of scale 1."""

    def __init__(self, place, seconds, rate=24, scale=1.0, take=None, **settings):
        def matrix(frame):
            (x, y, yaw), size = place(frame / rate), abs(scale)
            return composed((x * size, y * size, 0), (0, 0, yaw), (scale, size, size))

        skeleton, stage = strides.skeleton(), Stage(rig=matrix)
        nodes = {"clip": clip("Take1", **settings), "lock": {"type": "foot_lock", "pose": link("clip")}}
        clips, rig = [strides.as_clip(take or strides.breathing())], Rig(lambda: skeleton, scene=stage)
        played = player(nodes, clips, layout=strides.LAYOUT, rate=rate, rig=rig)
        stage.queries, context = played.instance.context.queries, played.instance.context
        joints = [skeleton.index[name] for name in ("foot.L", "foot.R", "toe.L", "toe.R")]
        own, world = [], []
        for frame in range(round(seconds * rate)):
            own.append(skeleton.matrices(played.pose(frame))[joints])
            travel = np.array(context.ground.transform(played.plan(frame).root_delta).rows)
            world.append(matrix(frame) @ travel @ own[-1])
        self.own, self.world = np.array(own)[..., :3, 3], np.array(world)[..., :3, 3] / abs(scale)
        self.lifts = self.world[:, :2, 2] - 0.08
        are_up = self.lifts > 0.005
        self.order = "".join("LR"[foot] for _, foot in np.argwhere(are_up[1:] & ~are_up[:-1]))
        self.gap = (self.own[:, 0, 0] - self.own[:, 1, 0]).min()
        is_down = np.tile(self.lifts < 0.02, 2)
        moves = np.linalg.norm(np.diff(self.world[..., :2], axis=0), axis=-1)
        #: Of each ankle and toe, over all its contacts.
        self.slides = (moves * (is_down[1:] & is_down[:-1])).sum(axis=0)

    def assert_steps(self, first, gap=0.1):
        assert self.order[0] == first and "LL" not in self.order and "RR" not in self.order
        assert self.lifts.min(axis=1).max() < 1e-6 and 0.03 < self.lifts.max() < 0.1
        assert self.gap > gap and self.slides[2:].max() < 0.005
        assert self.own[-1] == pytest.approx(self.own[0], abs=0.01)


@pytest.mark.parametrize(
    ("place", "seconds", "first"),
    [
        pytest.param(turn(1.2, 0.8), 2, "L", id="left"),
        pytest.param(turn(-math.pi, 2), 3.2, "R", id="right", marks=slow),
        pytest.param(turn(1.5, 4), 5.2, "L", id="slow", marks=slow),
        pytest.param(to_and_fro, 3.5, "L", id="reversing", marks=slow),
        pytest.param(shove(-0.4, 0, 0.5), 2, "R", id="shove"),
        pytest.param(shove(0.3, 1, 2), 3.2, "L", id="drift", marks=slow),
    ],
)
def test_the_feet_step_in_turn_from_the_leading_one_and_end_in_the_stance(place, seconds, first):
    played = Played(place, seconds)
    played.assert_steps(first)
    assert played.slides.max() < 0.005


@slow
@pytest.mark.parametrize(("rate", "scale", "first"), [(12, 100, "L"), (60, 0.01, "L"), (30, -1, "R")])
def test_at_any_frame_rate_and_scale(rate, scale, first):
    Played(turn(math.pi, 2), 3.3, rate, scale).assert_steps(first)


@slow
def test_in_a_turn_that_no_step_can_follow_the_feet_pivot_and_do_not_cross():
    Played(turn(math.pi, 0.35), 2).assert_steps("L", gap=0.06)
    assert Played(turn(4 * math.pi, 1), 1.5).gap > 0.03


@slow
@pytest.mark.parametrize("is_root_motion", [False, True])
def test_a_clip_that_turns_without_lifting_a_foot_gets_steps(is_root_motion):
    times = strides.times(3.2)
    take = strides.posed(times, yaw=np.array([2 * eased(time, 0.25, 2) for time in times]))
    played = Played(turn(0, 1), 3.2, take=take, root_yaw=is_root_motion)
    assert played.order.startswith("LRLR") and played.slides.max() < 0.005
    assert played.world[-1, 0, :2] == pytest.approx((0.1 * math.cos(2), 0.1 * math.sin(2)), abs=0.01)


@slow
@pytest.mark.parametrize("seconds", [2, 0.5])
def test_a_clip_that_marks_time_keeps_its_own_steps_in_a_turn(seconds):
    take = strides.stepping(2, (1.0, 0.0, 0.65, 0.0))
    still, turned = (Played(turn(angle, seconds), 2.5, take=take) for angle in (0, math.pi))
    assert turned.order == still.order and turned.lifts.min(axis=1).max() < 0.01 and turned.gap > 0.03


def test_a_nudge_takes_no_step():
    played = Played(lambda time: (0.03 * eased(time, 0.2, 0.5), 0, 0.1 * eased(time, 0.2, 0.5)), 1)
    assert not played.order and played.slides.max() < 1e-6
