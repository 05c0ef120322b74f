"""Bone Dynamics: time, scale, bones and the keyed controls."""

import math
import random
from itertools import product

import numpy as np
import pytest

from animgraph.runtime import evaluate_batch
from animgraph.runtime.maths.transforms import IDENTITY
from support.dynamics import (
    LIMP,
    SHAKE,
    STEP,
    STILL,
    TOP,
    Shot,
    action,
    assert_near,
    bone,
    chain,
    held,
    pendulum,
    placed,
    pushed,
    shake,
    swing,
    tour,
)
from support.graphs import clip, link

SPACES = ("component_space", "world_space", "base_bone_space")
DOWN = (0, 0, -9.8)
REST = TOP + np.outer(range(5), (0, STEP, 0))
BALL = [{"driving_bone": "root", "offset_location": (0, 0.5, 1.3), "radius": 0.15}]
SYNC = [{"bone": "knee", "target_root": "c1"}]
KNEE = bone("knee", "root", (0, 0, 0.5))


def in_space(space, **settings):
    return {"simulation_space": space, "simulation_base_bone": "head", **settings}


def lengths(joints):
    return np.linalg.norm(np.diff(joints, axis=0), axis=1)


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
        return placed((0.1 * abs(t * 24 % 2 - 1), 0, 0))

    clips = [action(seconds=1, head=zigzag, knee=lambda t: placed((0.1, 0, 0.1)))]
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
        return placed((t * t, 0, 0), (0, 0, t))

    walked = Shot(clips=[action(root=path)], nodes=WALK, simulation_space=space)
    assert_near(walked.points(40), Shot(paths={"rig": path}, simulation_space=space).points(40), 1e-6)


@pytest.mark.slow
def test_violent_motion_stays_finite_and_keeps_lengths():
    def jolt(t):
        draw = random.Random(t).uniform
        return placed([draw(-2, 2) for _ in "xyz"], [draw(-3, 3) for _ in "xyz"])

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
    paths = {"rig": lambda t: placed(scale=scale) @ tour(t, size)}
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
            return placed((5 + max(t - 0.2, 0), 0, 0), scale=(min(start + t * 10, 1),) * 3)

        return Shot(paths={"rig": path}, simulation_space=space)

    assert_near(shot(0.01).joints(25), shot(1).joints(25))


@pytest.mark.parametrize(
    ("last", "settings", "way"),
    [
        (bone("c1", "c0", REST[1], (0, 0, math.pi / 2)), {}, (-STEP, 0, 0)),
        (bone("c1", "c0", REST[1]), {"dummy_bone_length": 0.05}, (0, 0.05, 0)),
        (bone("c1", "c0", np.add(TOP, (0.3, 0, 0)), (1, 2, 3)), {}, (0.3, 0, 0)),
        (bone("c1_end", "c0", REST[1]), {}, None),
        (bone("HeadTop_End", "c0", REST[1]), {}, None),
        (bone("tendril", "c0", REST[1]), {}, (0, STEP, 0)),
        (bone("c1", "c0", REST[1]), {"tip_mode": "none"}, None),
        (bone("c1", "c0", REST[1]), {"tip_mode": "forward_axis"}, None),
        *(
            (
                bone("c1", "c0", REST[1], (0, 0, math.pi / 2)),
                {"tip_mode": "forward_axis", "dummy_bone_length": 1, "bone_forward_axis": f"{axis}_{name}"},
                np.multiply(way, sign),
            )
            for axis, way in (("x", (0, 1, 0)), ("y", (-1, 0, 0)), ("z", (0, 0, 1)))
            for name, sign in (("positive", 1), ("negative", -1))
        ),
    ],
)
def test_where_the_tip_is(last, settings, way):
    points = Shot([*chain(1), last], **settings).points(2)
    assert_near(points[2:] - points[1], np.empty((0, 3)) if way is None else [way])


BRANCHES = [*chain(2), bone("side", "c1", (0.1, 0.3, 1.5), (0, 1, 1)), bone("c2", "c1", REST[2], (1, 0, 0))]


@pytest.mark.parametrize(
    "bones",
    [
        chain(4, connected=True),
        chain(4, inherit_rotation=False),
        chain(4, inherit_scale="NONE"),
        BRANCHES,
        [*BRANCHES[:3], bone("c2", "c1", REST[2], (1, 0, 0), inherit_rotation=False)],
        [*BRANCHES[:3], bone("c2", "c1", REST[2], (1, 0, 0), local_location=False)],
    ],
)
@pytest.mark.parametrize("scale", [1, 1.5, -1])
def test_bones_end_up_on_their_particles(bones, scale):
    clips = [action(seconds=1, head=lambda t: shake(t) @ placed(scale=(scale,) * 3))]
    shot = Shot(bones, clips, gravity=DOWN)
    result = shot.result(25)
    assert_near(shot.heads(25), result.points[result.sim_state.particles.of_bone])


@pytest.mark.parametrize(
    "settings",
    [{}, {"sync_bones": SYNC}, {"bone_subdivision_count": 2, "bone_subdivision_collision_only": False}],
)
def test_connected_bones_follow_by_turning_alone(settings):
    clips = [action(seconds=1, head=shake, knee=lambda t: placed((0.2, 0, 0)))]
    shot = Shot([KNEE, *chain(4, connected=True)], clips, gravity=DOWN, **settings)
    result = shot.result(25)
    rows = [*result.sim_state.particles.of_bone, -1]
    ways = np.diff(result.points[rows], axis=0)
    assert_near(np.diff(shot.joints(25)[1:], axis=0), ways * (STEP / lengths(result.points[rows]))[:, None])
    assert_near(shot.player.pose(25).location[3:], 0)


def test_a_sync_bone_turns_a_connected_chain_to_its_side():
    shot = Shot(
        [KNEE, *chain(2, connected=True)], [held(knee=placed((0.2, 0, 0)))], sync_bones=SYNC, stiffness=1
    )
    assert_near(shot.heads(3)[2], pushed((0.2, 0, 0)))


def test_an_unkeyed_chain_settles_where_stiffness_and_gravity_balance():
    # A step moves the tip by g h^2 and then a share k of the way back, which must leave its direction alone.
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


def jump(distance, angle=0):
    return {"rig": lambda t: placed((distance, 0, 0), (0, 0, angle)) if t > 0.19 else IDENTITY}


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
    "pirouette": lambda t: placed(angles=(0, 0, 20 * min(max(t - 0.25, 0), 0.5))),
    "eased spin": lambda t: placed(angles=(0, 0, 9 * eased(t))),
    "mirrored somersault": lambda t: placed(angles=(15 * t, 0, 0), scale=(-1, 1, 1)),
    "jet": lambda t: placed((400 * max(t - 0.25, 0), 0, 0)),
    "carousel": lambda t: placed((50 * np.cos(9 * t), 50 * np.sin(9 * t), 0), (0, 0, 9 * t)),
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


@pytest.mark.parametrize("cut", [placed((60, 0, 0)), placed((-9, 0, 0)), placed(angles=(0, 0, 2))])
def test_a_cut_in_the_midst_of_fast_motion_is_still_a_teleport(cut):
    def path(t):
        moving = placed((120 * t, 0, 0), (0, 0, 15 * t))
        return (cut @ moving).at(moving.location + cut.location) if t > 0.19 else moving

    shot, told = (Shot(rate=24, paths={"rig": path}, teleport_distance_threshold=most) for most in (3, 0))
    assert [shot.result(frame).move.rotation.length for frame in (4, 6)] == pytest.approx([15 / 24] * 2)
    assert not any(shot.result(5).move.rotation)
    if any(cut.location):
        assert np.abs(shot.joints(5) - told.joints(5)).max() > 0.01


def test_an_edit_of_the_next_frame_turns_a_cut_into_motion():
    ahead = {6: 4}
    paths = {"rig": lambda t: placed((ahead.get(round(t * 24), 4 * (t > 0.19)), 0, 0))}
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
    paths = {"rig": lambda t: placed((np.clip(t * 24 - stop, 0, 5) / 10, 0, 0))}
    shot = Shot(nodes=nodes, keys=keys, paths=paths, rate=24, **in_space(space, gravity=DOWN))
    unbroken = Shot(rate=24, gravity=DOWN)
    assert_near(shot.joints(stop + 3), unbroken.joints(stop))
    assert_near(shot.joints(stop + 8), unbroken.joints(stop + 3))


def test_bones_of_no_length_do_no_harm():
    bones = [*chain(2), bone("c2", "c1", REST[1]), bone("c3", "c2", REST[2])]
    shot = Shot(bones, [STILL], gravity=DOWN, limit_angle=0.5, planar_constraint="x", **LIMP)
    assert_near(lengths(shot.heads(20)), (STEP, 0, STEP))
    assert not shot.messages(20)
