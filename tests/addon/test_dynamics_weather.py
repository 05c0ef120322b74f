"""Bone Dynamics in the scene's wind and gravity."""

import bpy
import numpy as np
import pytest

import animgraph
from animgraph.animgraph_addon.scene import weather
from animgraph.runtime.dynamics import fans
from support.ropes import add_rope, tip
from support.scenes import evaluated, go, messages

ALONG = {"falloff_power": 1.5, "use_min_distance": True, "distance_min": 0.4}
ALONG |= {"use_max_distance": True, "distance_max": 1.6}
ACROSS = {"radial_falloff": 0.5, "use_radial_max": True}


def add_wind(**settings):
    bpy.ops.object.effector_add(type="WIND", rotation=(0, np.pi / 2, 0))
    for name, value in settings.items():
        setattr(bpy.context.object.field, name, value)
    return bpy.context.object


def test_a_wind_field_blows_and_follows_its_keys_and_edits():
    rig = add_rope(enable_wind=True, wind_gust=0, stiffness=0.3, damping=0.5)
    assert tip(rig, 30)[0] == pytest.approx(0, abs=1e-6)
    bpy.ops.object.effector_add(type="WIND", rotation=(0, np.pi / 2, 0))
    wind = bpy.context.object
    blown = tip(rig)[0]
    assert blown > 0.005
    wind.rotation_euler.y = -np.pi / 2
    assert tip(rig)[0] == pytest.approx(-blown, abs=1e-5)
    for frame, strength in ((30, 1), (31, 0)):
        wind.field.strength = strength
        wind.keyframe_insert("field.strength", frame=frame)
    assert (tip(rig, 80)[0], tip(rig, 30)[0]) == pytest.approx((0, -blown), abs=1e-5)


def blown_particles(points):
    """Where Blender's own particles start, and their velocities a frame later."""
    mesh = bpy.data.meshes.new("Emitter")
    mesh.from_pydata(points, [], [])
    bpy.context.scene.collection.objects.link(emitter := bpy.data.objects.new("Emitter", mesh))
    own = emitter.modifiers.new("Dust", "PARTICLE_SYSTEM").particle_system.settings
    own.count, own.frame_start, own.frame_end, own.emit_from = len(points), 1, 1, "VERT"
    own.use_emit_random, own.normal_factor, own.effector_weights.gravity, own.integrator = (
        False,
        0,
        0,
        "EULER",
    )
    go(1)
    starts = np.array([each.location for each in evaluated(emitter).particle_systems[0].particles])
    go(2)
    return starts, np.array([each.velocity for each in evaluated(emitter).particle_systems[0].particles])


@pytest.mark.parametrize(
    "settings",
    [
        {"shape": "PLANE", "z_direction": "POSITIVE"},
        {"shape": "POINT", "z_direction": "NEGATIVE"},
        {"shape": "LINE"},
        {"falloff_type": "TUBE", "radial_max": 1.2, **ACROSS},
        {"falloff_type": "CONE", "radial_max": 60, "use_radial_min": True, "radial_min": 40, **ACROSS},
    ],
)
def test_wind_falls_off_as_it_does_for_blenders_particles(settings):
    wind = add_wind(flow=0, **ALONG | settings)
    wind.location, wind.rotation_euler.x, wind.scale = (0.2, 0.1, -0.3), 0.4, (2, 2, 2)
    points, expected = blown_particles(np.random.default_rng(0).uniform(-2, 2, (200, 3)))
    found = fans._wind(weather.fan(wind, None)[0], points)
    assert 5 < expected.any(axis=1).sum() < 195
    assert found / np.abs(found).max() == pytest.approx(expected / np.abs(expected).max(), abs=1e-4)


@pytest.mark.parametrize("is_driven", [False, True])
@pytest.mark.parametrize(
    "settings",
    [
        {"enable_wind": True, "wind_gust": 0},
        {"external_forces": [{"type": "wind", "random_force_scale_min": 60, "random_force_scale_max": 60}]},
    ],
)
def test_a_rope_is_blown_only_within_a_fields_reach(settings, is_driven):
    rig, wind = add_rope(stiffness=0.3, damping=0.5, **settings), add_wind()
    everywhere = tip(rig, 30)[0]
    assert everywhere > 0.005
    if is_driven:
        wind.driver_add("field.strength").driver.expression = "1"
    wind.field.use_max_distance, wind.field.distance_max = True, 2
    for x, expected in ((-1, everywhere), (-3, 0)):
        wind.location.x = x
        if is_driven:
            bpy.context.scene.frame_end = 30
            animgraph.record_inputs(rig)
        assert tip(rig, 30)[0] == pytest.approx(expected, abs=1e-6)
    bpy.data.objects.remove(wind)
    assert tip(rig, 30)[0] == pytest.approx(0, abs=1e-6) and not messages(rig)


def test_the_scenes_gravity_follows_its_keys():
    scene = bpy.context.scene
    for frame, strength in ((30, -9.8), (31, 0)):
        scene.gravity.z = strength
        scene.keyframe_insert("gravity", frame=frame)
    rig = add_rope(gravity=[0, 0, -1], use_default_gravity_z_project_setting=True, damping=0.5, stiffness=0.3)
    steady = add_rope("Steady", gravity=[0, 0, -9.8], damping=0.5, stiffness=0.3)
    assert tip(rig, 90)[2] == pytest.approx(1, abs=1e-5)
    assert tip(rig, 30) == pytest.approx(tip(steady, 30), abs=1e-5)


def test_a_change_of_the_scenes_gravity_shows_at_once():
    rig = add_rope(gravity=[0, 0, -1], use_default_gravity_z_project_setting=True, damping=0.5, stiffness=0.3)
    assert tip(rig, 30)[2] < 0.99
    bpy.context.scene.gravity.z = 0
    assert tip(rig)[2] == pytest.approx(1, abs=1e-5)
