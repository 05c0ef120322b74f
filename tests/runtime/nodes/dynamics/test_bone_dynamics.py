"""Bone Dynamics: time, scale and the keyed controls."""

import math
import random
from itertools import product

import numpy as np
import pytest

from animgraph.runtime import evaluate_batch
from support.dynamics import (
    DOWN,
    KNEE,
    REST,
    SHAKE,
    SPACES,
    STEP,
    SYNC,
    Shot,
    action,
    assert_near,
    chain,
    in_space,
    lengths,
    pendulum,
    pushed,
    shake,
    swing,
    tour,
    transform_of,
)
from support.graphs import clip, link

BALL = [{"driving_bone": "root", "offset_location": (0, 0.5, 1.3), "radius": 0.15}]
MOTIONS = {
    "bones": {"clips": [SHAKE]},
    "rig": {"paths": {"rig": tour}},
    "both, falling": {"clips": [SHAKE], "paths": {"rig": tour}, "gravity": DOWN},
    "gusts": {"wind": (0.004, 0, 0), "enable_wind": True, "wind_direction_noise_angle": 0.5},
}


@pytest.mark.parametrize(("space", "motion"), [*product(SPACES, list(MOTIONS)[:3]), (SPACES[0], "gusts")])
def test_the_frame_rate_makes_no_difference(space, motion, record_property):
    shots = {rate: Shot(rate=rate, **in_space(space, **MOTIONS[motion])) for rate in (60, 24, 29.97)}
    tips = [[shot.tip(n / 12 * rate) for n in range(1, 14)] for rate, shot in shots.items()]
    assert np.abs(shots[60].result(65).offsets).max() > 0.01
    worst = np.linalg.norm(np.subtract(tips[1:], tips[0]), axis=2).max() / (4 * STEP)
    record_property("worst", float(worst))
    assert worst < 0.02


@pytest.mark.parametrize(
    "settings",
    [
        *(in_space(space) for space in SPACES),
        {"alpha": lambda frame: 0.2 * frame},
        {"sync_bones": SYNC},
        {"bone_constraints": [{"bone1": "c0", "bone2": "c3"}]},
        {"rig": {"own_keys": lambda frame: SHAKE, "own_keys_win": True}},
    ],
)
def test_sub_frames_are_continuous_even_where_the_motion_has_corners(settings):
    def zigzag(t):
        return transform_of((0.1 * abs(t * 24 % 2 - 1), 0, 0))

    clips = [action(seconds=1, head=zigzag, knee=lambda t: transform_of((0.1, 0, 0.1)))]
    shot = Shot([KNEE, *chain(4)], clips, rate=24, paths={"rig": zigzag}, gravity=DOWN, **settings)
    # Frames, and the times of the solver's steps.
    for frame in (1, 2, 2.4, 2.8, 3, 3.2, 4):
        for side in (-1e-4, 1e-4):
            assert_near(shot.joints(frame + side), shot.joints(frame), 2e-4)


def select(*inputs):
    return {
        "type": "select",
        "selection": link("pick"),
        "inputs": [{"name": name, "pose": link(name)} for name in inputs],
        "default_transition_type": "inertial_blend",
        "default_transition_duration": 0.3,
    }


PICK = {"pick": lambda frame: float(frame // 9 % 2)}
WALK = {
    "move": clip("move", root_horizontal=True, root_yaw=True),
    "out": {"type": "output", "pose": link("swing"), "root_motion": "object"},
}
GRAPHS = {
    "plain": {"spherical_limits": BALL, "enable_wind": True, "wind": (0.01, 0, 0)},
    "fixed": {
        "stepping": "fixed",
        "stiffness": lambda frame: frame / 100,
        "alpha": lambda frame: 1 - frame / 80,
    },
    "keyed": {
        "reset": lambda frame: frame == 20,
        "need_warm_up": lambda frame: frame > 30,
        "warm_up_frames": 5,
    },
    "beneath a select": {
        "nodes": {"other": clip("move", speed=2), "top": select("swing", "other")},
        "keys": PICK,
    },
    "above a select": {
        "nodes": {
            "a": clip("move"),
            "b": clip("move", speed=2),
            "move": select("a", "b"),
            "out": {"type": "output", "pose": link("swing")},
        },
        "keys": PICK,
    },
    "a source that is not always played": {
        "nodes": {
            "a": clip("move"),
            "b": clip("move", speed=2),
            "inner": select("a", "b"),
            "source": swing(
                "inner",
                spherical_limits=[BALL[0] | {"driving_bone": "c1", "offset_location": (0, 0.3, -0.2)}],
                shared_collision_source=True,
                shared_collision_group_tag="a",
            ),
            "top": select("swing", "source"),
        },
        "keys": PICK,
        "use_shared_collision": True,
        "shared_collision_group_tag": "a",
    },
    "root motion": {"nodes": WALK, "clips": [action(root=tour, head=shake)]},
}


@pytest.mark.slow
@pytest.mark.parametrize("name", GRAPHS)
def test_any_order_of_frames_gives_what_playing_does(name):
    first, second = (Shot(**{"rate": 24, "clips": [SHAKE], "gravity": DOWN} | GRAPHS[name]) for _ in "12")
    frames = sorted([*range(0, 40, 3), 9.5, 10.25, 16, 16.5, 19.5, 31.75, 32])
    played = {frame: first.player.pose(frame).data.copy() for frame in frames}
    assert not first.messages(0)
    random.Random(1).shuffle(frames)
    for frame in frames:
        assert np.array_equal(second.player.pose(frame).data, played[frame]), frame
    frames = frames[:8]
    batch = evaluate_batch([second.player.plan(frame) for frame in frames])
    assert np.array_equal(batch.data, [played[frame] for frame in frames])


@pytest.mark.parametrize("space", SPACES[:2])
def test_root_motion_sways_as_moving_the_object_does(space):
    def path(t):
        return transform_of((t * t, 0, 0), (0, 0, t))

    walked = Shot(clips=[action(root=path)], nodes=WALK, simulation_space=space)
    assert_near(walked.points(40), Shot(paths={"rig": path}, simulation_space=space).points(40), 1e-6)


@pytest.mark.slow
def test_violent_motion_stays_finite_and_keeps_lengths():
    def jolt(t):
        draw = random.Random(t).uniform
        return transform_of([draw(-2, 2) for _ in "xyz"], [draw(-3, 3) for _ in "xyz"])

    settings = {
        "damping": 0,
        "stiffness": 0,
        "teleport_distance_threshold": 0,
        "teleport_rotation_threshold": 0,
    }
    transforms = [jolt(n) for n in range(101)]
    paths = {"rig": lambda t: transforms[round(t * 60) % 101]}
    settings["alpha"] = lambda frame: float(not frame % 250)
    shot = Shot(chain(2), [action(seconds=1, head=jolt)], paths=paths, gravity=DOWN, **settings)
    for frame in range(0, 10_001, 250):
        assert not shot.messages(frame)
        assert shot.result(frame).sim_state.time == pytest.approx(frame / 60), "It has had to start again"
        assert_near(lengths(shot.points(frame)), STEP)
        assert_near(lengths(shot.joints(frame)), STEP)


def scaled_look(space, scale, size):
    """The whole shot is scaled with the rig."""
    paths = {"rig": lambda t: transform_of(scale=scale) @ tour(t, size)}
    clips = [action(seconds=1, head=lambda t: shake(t, size))]
    settings = in_space(space, gravity=DOWN, spherical_limits=BALL, dummy_bone_length=0.1)
    return Shot(clips=clips, size=size, paths=paths, rate=24, **settings).joints(15) / size


@pytest.mark.parametrize("space", SPACES)
def test_the_scale_of_a_rig_does_not_change_the_look(space):
    expected = scaled_look(space, (1, 1, 1), 1)
    for scale, size in (
        ((0.01,) * 3, 1),
        ((8,) * 3, 1),
        ((100,) * 3, 1),
        ((-1, 1, 1), 1),
        ((0.01,) * 3, 100),
    ):
        assert_near(scaled_look(space, scale, size), expected, 1e-7)


@pytest.mark.parametrize("space", SPACES[:2])
def test_a_rig_that_has_grown_moves_as_one_that_was_always_so(space):
    def shot(start):
        def path(t):
            return transform_of((5 + max(t - 0.2, 0), 0, 0), scale=(min(start + t * 10, 1),) * 3)

        return Shot(paths={"rig": path}, simulation_space=space)

    assert_near(shot(0.01).joints(25), shot(1).joints(25))


def test_an_unkeyed_chain_settles_where_stiffness_and_gravity_balance():
    # A step moves the tip by g h^2 and then a fraction k of the way back, which must keep its direction.
    shot, k = pendulum(stiffness=0.1, gravity=DOWN), 0.1
    for frame in (300, 300, 400):
        assert_near(shot.tip(frame), pushed((0, 0, -9.8 / 3600 * (1 - k) / k)))


@pytest.mark.parametrize(
    ("settings", "fraction"),
    [
        ({"alpha": 0}, 0),
        ({"alpha": 0.5}, 0.5),
        ({"alpha": lambda frame: 0.5 * (frame > 0)}, 0.5),
        ({"lod_threshold": 1, "rig": {"detail_level": 1}}, 1),
        ({"lod_threshold": 1, "rig": {"detail_level": 2}}, 0),
    ],
)
def test_strength_is_a_fraction_of_the_rotation(settings, fraction):
    shot = pendulum(simple_external_force=(STEP * 60, 0, 0), **settings)
    assert_near(shot.tip(1), pushed((STEP * math.tan(fraction * math.pi / 4), 0, 0)))


def test_it_runs_on_while_its_alpha_is_zero():
    assert_near(
        Shot(clips=[SHAKE], alpha=lambda frame: float(frame > 19)).joints(20), Shot(clips=[SHAKE]).joints(20)
    )


@pytest.mark.parametrize("is_live", [True, False])
def test_linked_settings_are_followed_only_if_live(is_live):
    shot = Shot(
        gravity=DOWN,
        stiffness=lambda frame: 1.0 if frame > 5 else 0.05,
        update_physics_settings_in_game=is_live,
    )
    assert_near(shot.joints(8), REST if is_live else Shot(gravity=DOWN).joints(8))


@pytest.mark.parametrize("space", SPACES)
@pytest.mark.parametrize("stop", [5, 6])
def test_it_keeps_its_shape_while_its_time_stands_still(space, stop):
    nodes = {"top": {"type": "speed", "pose": link("swing"), "speed": link("rate")}}
    keys = {"rate": lambda frame: float(not stop < frame <= stop + 5)}
    paths = {"rig": lambda t: transform_of((np.clip(t * 24 - stop, 0, 5) / 10, 0, 0))}
    shot = Shot(nodes=nodes, keys=keys, paths=paths, rate=24, **in_space(space, gravity=DOWN))
    unbroken = Shot(rate=24, gravity=DOWN)
    assert_near(shot.joints(stop + 3), unbroken.joints(stop))
    assert_near(shot.joints(stop + 8), unbroken.joints(stop + 3))
