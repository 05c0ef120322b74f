"""Bone Dynamics in the scene's wind and gravity."""

import bpy
import numpy as np
import pytest

import animgraph
from animgraph.animgraph_addon.live.session import session
from animgraph.animgraph_addon.scene import forces
from animgraph.runtime.dynamics.forces import SceneForces
from animgraph.runtime.nodes.dynamics import wind_fields
from support.blender.rigs import key
from support.blender.ropes import add_rope, tip
from support.blender.scenes import evaluated, go, messages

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


def blown_particles(points, velocity=(0, 0, 0)):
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
    own.object_align_factor = velocity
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
    found = wind_fields.field_wind(forces.wind_field(wind, None)[0], points).wind("", 0)
    assert 5 < expected.any(axis=1).sum() < 195
    assert found / np.abs(found).max() == pytest.approx(expected / np.abs(expected).max(), abs=1e-4)


def as_force(step):
    """From the metres that a wind moves a particle by in a step, to Blender's units of strength."""
    return step * 1000


def gained(points, velocity=(0, 0, 0)):
    """The force on each of Blender's particles, whose step is 0.04 seconds long."""
    starts, velocities = blown_particles(points, velocity)
    return starts, (velocities - velocity) / 0.04


@pytest.mark.parametrize("flow", [0.0, 1.0, 4.0])
def test_flow_holds_a_moving_particle_back_as_it_does_blenders(flow):
    wind, velocity = add_wind(flow=flow, strength=3, falloff_power=1), np.array((1, -2, 0.5))
    points, expected = gained(np.random.default_rng(0).uniform(-2, 2, (50, 3)), velocity)
    air = SceneForces(field_winds=[wind_fields.field_wind(forces.wind_field(wind, None)[0], points)])
    assert as_force(air.blowing("", 0) - air.flow() * velocity) == pytest.approx(expected, abs=1e-3)


def test_noise_is_spread_as_it_is_for_blenders_particles():
    # Blender seeds a new field from the clock.
    wind = add_wind(flow=0, strength=1, noise=5, seed=1)
    points, expected = gained(np.random.default_rng(0).uniform(-2, 2, (40000, 3)))
    found = as_force(wind_fields.field_wind(forces.wind_field(wind, None)[0], points).wind("", 0))
    quantiles = [0.02, 0.2, 0.4, 0.6, 0.8, 0.98]
    assert np.quantile(found, quantiles, axis=0) == pytest.approx(
        np.quantile(expected, quantiles, axis=0), abs=0.05
    )


WINDY = [
    {"enable_wind": True, "wind_gust": 0},
    {"external_forces": [{"type": "wind", "random_force_scale_min": 60, "random_force_scale_max": 60}]},
]


@pytest.mark.parametrize("space", ["component_space", "world_space"])
@pytest.mark.parametrize("settings", WINDY)
def test_a_rope_that_rides_at_the_speed_of_the_flow_feels_no_wind(settings, space):
    limp = {"stiffness": 0.3, "damping": 0, "world_damping_location": 1, "simulation_space": space}
    rig = add_rope(**limp, **settings)
    add_wind(strength=4, flow=2)
    assert tip(rig, 60)[0] > 0.02
    rig.driver_add("location", 0).driver.expression = "2 * frame / 24"
    bpy.context.scene.frame_end = 60
    assert tip(rig, 60)[0] - 5 == pytest.approx(0, abs=1e-3)


def test_noise_shakes_a_rope_by_the_fields_seed_in_any_order_of_frames():
    rig, wind = add_rope(stiffness=0.3, **WINDY[0]), add_wind(strength=0, noise=10, seed=1)
    shaken = [tip(rig, frame)[0] for frame in range(10, 30)]
    assert np.std(shaken) > 0.005 and tip(rig, 12)[0] == shaken[2]
    wind.field.seed = 2
    assert abs(tip(rig)[0] - shaken[2]) > 1e-4


@pytest.mark.parametrize("how", ["location", "object", "collection", "excluded"])
def test_a_field_that_is_switched_off_does_not_blow(how):
    rig, wind = add_rope(stiffness=0.3, **WINDY[0]), add_wind()
    bpy.context.scene.collection.children.link(air := bpy.data.collections.new("Air"))
    wind.users_collection[0].objects.unlink(wind)
    air.objects.link(wind)
    owner, name, off = {
        "location": (wind.field, "apply_to_location", False),
        "object": (wind, "hide_viewport", True),
        "collection": (air, "hide_viewport", True),
        "excluded": (bpy.context.view_layer.layer_collection.children["Air"], "exclude", True),
    }[how]
    for is_on in (True, False, True):
        setattr(owner, name, off != is_on)
        bpy.context.view_layer.update()
        assert (abs(tip(rig, 30)[0]) > 1e-6) == is_on


def winds_on(rig, points):
    """The force that the rig's Bone Dynamics node finds at some points, on frame 2."""
    context = session.rig(rig).player.instance.context
    fields = wind_fields.WindFields(context, pytest.fail)
    go(2)
    session.rig(rig).player.plan(2)
    return as_force(sum(field(points).wind("", 0) for field in fields.capture()))


def add_wall(absorption, **placing):
    bpy.ops.mesh.primitive_plane_add(rotation=(0, np.pi / 2, 0), **placing)
    bpy.context.object.modifiers.new("Collision", "COLLISION")
    bpy.context.object.collision.absorption = absorption
    return bpy.context.object


@pytest.mark.parametrize("shape", ["POINT", "LINE", "PLANE"])
def test_meshes_absorb_wind_as_they_do_for_blenders_particles(shape):
    wind = add_wind(flow=0, shape=shape, use_absorption=True, seed=1)
    wind.rotation_euler.y *= shape != "LINE"
    for x, absorption in ((1, 0.5), (2, 0.75)):
        # Blender takes a mesh to be as large as its bounds with their thickness.
        add_wall(absorption, location=(x, 0, 0), size=2).collision.thickness_outer = 0.001
    grid = np.stack(np.meshgrid([-1, 0.5, 1.5, 3], [0, 0.4, 4.5], [0.3, -5]), axis=-1).reshape(-1, 3)
    points, expected = gained(grid)
    assert set(np.linalg.norm(expected, axis=1).round(3)) == {1, 0.5, 0.125}
    assert winds_on(add_rope(**WINDY[0]), points) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("change", ["edit", "key", "driver", "move"])
def test_a_rope_is_sheltered_as_a_wall_comes_to_absorb(change):
    bpy.context.scene.frame_end = 40
    rig, wall = add_rope(stiffness=0.3, damping=0.5, **WINDY[0]), add_wall(0, location=(-1, 0, 1), size=4)
    add_wind(use_absorption=True).location.x = -2
    assert tip(rig, 40)[0] > 0.005
    if change == "key":
        key(wall.collision, absorption={10: 0, 11: 1})
    elif change == "driver":
        wall.driver_add("collision.absorption").driver.expression = "frame > 10"
    else:
        wall.collision.absorption = 1
    if change == "move":
        key(wall, location={10: (-3, 0, 1), 11: (-1, 0, 1)})
    assert (tip(rig, 10)[0] > 0.005) == (change != "edit")
    assert tip(rig, 40)[0] == pytest.approx(0, abs=1e-5) and not messages(rig)


@pytest.mark.parametrize("shape", ["SURFACE", "POINTS"])
@pytest.mark.parametrize("how", ["still", "mirrored", "deformed", "tube"])
def test_wind_blows_from_a_mesh_as_it_does_on_blenders_particles(shape, how):
    bpy.context.scene.frame_end = 3
    bpy.ops.mesh.primitive_ico_sphere_add(subdivisions=1, location=(0.3, 0, 0.1), rotation=(0.2, 0.5, 0))
    ball = bpy.context.object
    ball.scale = (-2 if how == "mirrored" else 2, 3, 2.5)
    ball.data.vertices[3].co *= 1.1
    if how == "deformed":
        ball.shape_key_add()
        bulge = ball.shape_key_add()
        bulge.data[0].co.z -= 0.3
        key(bulge, value={0: 0, 1: 1})
    bpy.ops.object.forcefield_toggle()
    settings = {"type": "WIND", "shape": shape, "flow": 0, "strength": 1, "falloff_power": 2, "seed": 1}
    for name, value in (settings | {"falloff_type": "TUBE" if how == "tube" else "SPHERE"}).items():
        setattr(ball.field, name, value)
    # Inside a convex mesh, one face is the nearest.
    points, expected = gained(np.random.default_rng(0).uniform(-0.6, 0.6, (30, 3)))
    assert np.abs(expected).max() > 0.02
    assert winds_on(add_rope(**WINDY[0]), points) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("is_driven", [False, True])
@pytest.mark.parametrize("settings", WINDY)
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
