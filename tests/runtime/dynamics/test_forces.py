"""Bone Dynamics: forces, and what it says about errors."""

import math

import numpy as np
import pytest

from support.dynamics import SHAKE, STEP, TOP, Shot, assert_near, pendulum, pushed, transform_of

H = 1 / 60
#: The rig lies on its side, so that the world's Z is its X.
LYING = {"rig": lambda t: transform_of(angles=(0, -math.pi / 2, 0))}
RAMP = {"type": "curve", "force_curve_x": [[0, 0], [H, 6], [1, 6]], "substep_count": 4}


def preset(**settings):
    return {"external_forces": [settings]}


def pull(**settings):
    return preset(type="gravity", random_force_scale_min=2, random_force_scale_max=2, **settings)


@pytest.mark.parametrize("space", ["component_space", "world_space", "base_bone_space"])
@pytest.mark.parametrize(
    ("settings", "velocity"),
    [
        ({"gravity": (0, 0, -9)}, (-9 * H, 0, 0)),
        ({"gravity": (0, 0, -9), "use_world_space_gravity": False}, (0, 0, -9 * H)),
        ({"gravity": (0, 0, -9), "use_legacy_gravity": True}, (-4.5 * H, 0, 0)),
        ({"gravity": (0, 0, -2), "use_default_gravity_z_project_setting": True}, (-10 * H, 0, 0)),
        ({"simple_external_force": (0, 0, 2)}, (2, 0, 0)),
        ({"enable_wind": True, "wind_gust": 0, "wind_scale": 2}, (1.2, 0, 0)),
        ({"enable_wind": False}, (0, 0, 0)),
        (preset(type="wind"), (0.01, 0, 0)),
        (pull(), (-2 * H, 0, 0)),
        (pull(use_override_gravity_direction=True, override_gravity_direction=(7, 0, 0)), (0, 0, -2 * H)),
        (pull(use_override_gravity_direction=True), (0, 0, 0)),
        (pull(use_character_gravity_direction=True), (-1.6 * H, 0, -1.2 * H)),
        (pull(use_character_gravity_scale=True), (-10 * H, 0, 0)),
        (preset(force_dir=(1, 0, 0), is_enabled=False), (0, 0, 0)),
        (preset(force_dir=(1, 0, 0), external_force_space="bone_space"), (1, 0, 0)),
        (preset(force_dir=(1, 0, 0), force_rate_by_bone_length_rate=[[0, 0], [1, 3]]), (0, 0, -3)),
        (preset(force_dir=(1, 0, 0), apply_bone_filter=["c0"]), (0, 0, 0)),
        *(
            (preset(**RAMP, external_force_space="component_space", curve_evaluate_type=kind), (speed, 0, 0))
            for kind, speed in (("single", 6), ("average", 3.75), ("max", 6), ("min", 1.5))
        ),
    ],
)
def test_the_first_step_under_a_force(space, settings, velocity):
    scene = {"paths": LYING, "wind": (0, 0, 0.01), "scene_gravity": (3, 0, -4)}
    shot = pendulum(simulation_space=space, simulation_base_bone="head", **scene, **settings)
    assert_near(shot.tip(1), pushed(np.multiply(velocity, H)))


def after_pushes(count, move):
    """The tip of a pendulum that so many steps have moved along X."""
    way = np.array([0, STEP, 0])
    for _ in range(count):
        way = np.add(way, (move, 0, 0))
        way *= STEP / np.linalg.norm(way)
    return TOP + way


@pytest.mark.parametrize("rate", [24, 60, 120])
@pytest.mark.parametrize(("settings", "count"), [({"is_one_shot": True}, 1), ({"interval": 0.14}, 3)])
def test_a_pulse_is_worth_one_step_at_any_frame_rate(rate, settings, count):
    shot = pendulum(rate=rate, **preset(force_dir=(1, 0, 0), **settings))
    assert_near(shot.tip(rate // 2), after_pushes(count, H))


@pytest.mark.parametrize("rate", [24, 60, 120])
def test_a_one_shot_acts_each_time_that_it_is_enabled(rate):
    force = preset(force_dir=(1, 0, 0), is_one_shot=True, is_enabled={"link": "on"})
    shot = pendulum(rate=rate, keys={"on": lambda frame: frame in (1, 5, 6, 7, 9)}, **force)
    assert_near(shot.tip(12), after_pushes(3, H))


def velocities(frames=40, rig=None, **settings):
    """What the forces give a particle that stands still, step by step."""
    found = []

    def record(motion):
        found.append((motion.positions[1] - motion.previous[1]) / motion.dt)

    pendulum(rig={"force": record} | (rig or {}), wind=(H, 0, 0), **settings).tip(frames)
    return np.array(found)


@pytest.mark.parametrize("stepping", ["own_clock", "variable"])
def test_wind_strays_within_its_bounds_and_repeats(stepping):
    settings = {
        "enable_wind": True,
        "wind_gust": 0.5,
        "wind_direction_noise_angle": 0.4,
        "stepping": stepping,
    }
    found = velocities(**settings)
    speeds = np.linalg.norm(found, axis=1)
    assert 0.5 <= speeds.min() < speeds.max() - 0.05 and speeds.max() <= 1.5
    assert 0.02 < np.arccos(found[:, 0] / speeds).max() <= 0.4
    assert np.array_equal(found, velocities(**settings))
    assert not np.allclose(found, velocities(rig={"seed": 1}, **settings))


def test_presets_stray_within_their_bounds():
    scales = {"random_force_scale_min": 60, "random_force_scale_max": 120}
    found = velocities(**preset(type="wind", wind_direction_noise_angle=0.4, **scales))
    speeds = np.linalg.norm(found, axis=1)
    assert 1 <= speeds.min() < speeds.max() - 0.05 and speeds.max() <= 2
    assert 0.02 < np.arccos(found[:, 0] / speeds).max() <= 0.4


@pytest.mark.parametrize("rate", [24, 60])
def test_a_custom_force_moves_particles_in_each_step(rate):
    seen = []

    def force(motion):
        seen.append(motion)
        motion.positions[:, 0] += motion.dt

    shot = pendulum(rate=rate, rig={"force": force}, kawaii_physics_tag="hair")
    assert_near(shot.tip(rate // 6), after_pushes(10, H))
    assert (seen[0].tag, seen[0].names) == ("hair", ["c0", ""])
    assert_near(seen[0].targets, [TOP, pushed((0, 0, 0))])
    assert_near(np.unique([round(motion.time, 10) for motion in seen]), np.arange(10) * H)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"root_bone": "c9"}, "no bone 'c9'"),
        ({"root_bone": ""}, "no bone is chosen"),
        ({"additional_root_bones": [{"root_bone": "gone"}]}, "no bone 'gone'"),
        ({"additional_root_bones": [{"root_bone": "c2"}]}, "two of the node's trees"),
        ({"radius": -0.1}, "cannot be negative"),
        ({"simulation_space": "base_bone_space"}, "Base Bone"),
        ({"allow_world_collision": True}, "no collection"),
        ({"physics_asset_for_limits": "gone"}, "no collection 'gone'"),
        ({"paths": {"rig": lambda t: transform_of(scale=(0, 0, 0))}}, "not finite"),
        ({"rig": {"force": lambda motion: motion.positions.fill(math.nan)}}, "not finite"),
        ({"rig": {"force": lambda motion: motion.positions.fill(math.inf)}, "rate": 24}, "not finite"),
    ],
)
def test_an_error_that_passes_the_pose_on(settings, words):
    shot = Shot(clips=[SHAKE], **settings)
    for frame in (5, 6, 6.5):
        assert words in shot.messages(frame)
        assert_near(
            shot.joints(frame), Shot(clips=[SHAKE], rate=settings.get("rate", 60), alpha=0).joints(frame)
        )


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"gravity": lambda frame: (math.nan, 0.0, 0.0)}, "is NaN"),
        ({"radius": lambda frame: -1.0}, "cannot be negative"),
        ({"bone_constraints": [{"bone1": "c1", "bone2": "head"}]}, "Link 1 does nothing, as 'head'"),
        ({"bone_constraints": [{"bone1": "gone", "bone2": "c1"}]}, "Link 1 does nothing, as 'gone'"),
        ({"sync_bones": [{"bone": "root", "target_root": "head"}]}, "Sync Bone 1 does nothing"),
        ({"exclude_bones": ["gone"]}, "no bone 'gone'"),
        ({"external_forces": [{"apply_bone_filter": ["gone"]}]}, "Force 1: the rig has no bone 'gone'"),
        ({"use_shared_collision": True}, "the Shared Tag is empty"),
        ({"spherical_limits": [{"driving_bone": "c2", "radius": -1}]}, "Sphere 1 is off"),
        ({"capsule_limits": [{"driving_bone": "gone"}]}, "Capsule 1 is off"),
        ({"box_limits": [{"driving_object": "gone"}]}, "Box 1 is off"),
    ],
)
def test_an_error_that_it_carries_on_with(settings, words):
    shot = Shot(clips=[SHAKE], **settings)
    assert words in shot.messages(10)
    assert_near(shot.joints(10), Shot(clips=[SHAKE]).joints(10))


def test_it_starts_again_after_a_force_that_was_not_finite():
    def force(motion):
        motion.positions[:] += math.nan if motion.time > 4.5 * H else 0.0

    shot = Shot(rig={"force": force}, gravity=(0, 0, -9.8))
    assert "not finite" in shot.messages(6)
    assert not shot.messages(9)
    assert_near(shot.joints(9), Shot(gravity=(0, 0, -9.8)).joints(3))
