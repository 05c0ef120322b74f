"""Takes in a scene that the rig itself moves. Each must match the rig playing the same keys live."""

import bpy
import numpy as np
import pytest

import animgraph
from animgraph.animgraph_addon.data import animation
from support.blender.rigs import key
from support.blender.ropes import add_rope
from support.blender.scenes import add_action, add_rig, attach, bone, evaluated, go, world_matrices
from support.blender.takes import play_baked
from support.graphs import blend, clip, link

FALLING = {"gravity": [0, 0, -9.8], "stiffness": 0, "damping": 0.2}
LAST = 14


def add_walker(path, **settings):
    """A rope whose base moves at its `speed`, which is 1 in the shot."""
    bpy.context.scene.frame_end = LAST
    rig = add_rope()
    add_action("Go", rig, path)
    swing = {"type": "bone_dynamics", "pose": link("go"), "root_bone": "a", **FALLING, **settings}
    nodes = {"go": clip("Go", speed=link("speed")), "swing": swing}
    attach(rig, nodes, {"speed": {"type": "number", "default": 1}})
    return rig


def add_box(at, size, kind="ACTIVE"):
    bpy.ops.mesh.primitive_cube_add(size=size, location=at)
    bpy.ops.rigidbody.object_add(type=kind)
    bpy.context.object.rigid_body.collision_shape = "BOX"
    return bpy.context.object


def add_pusher():
    """In the shot, a box on the rig pushes a floating crate away from under the rope.

    The rig stands still until frame 3, as Blender's threads decide whether it builds a body on frame 1 or 2.
    """
    bpy.context.scene.use_gravity = False
    crate, props = add_box((0, 0.6, 0.3), 1), bpy.data.collections.new("Props")
    props.objects.link(crate)
    rig = add_walker({bone("base"): {0: 0, 2: 0, 102: 12}}, physics_asset_for_limits="Props")
    hand = add_box((-0.8, 0.5, -0.7), 0.4, "PASSIVE")
    hand.rigid_body.kinematic = True
    hand.parent, hand.parent_type, hand.parent_bone = rig, "BONE", "base"
    return rig, crate


def played(rig, first=1):
    return np.array([world_matrices(rig, frame) for frame in range(1, LAST + 1)])[first - 1 :]


def assert_plays_as_live(rig, take, speed, first=1):
    shot, rig["speed"] = played(rig, first), speed
    live = played(rig, first)
    assert np.abs(live - shot)[..., :3, :3].max() > 0.1 and not take.warnings
    play_baked(rig, take.action)
    assert played(rig, first) == pytest.approx(live, abs=1e-4)


@pytest.mark.parametrize(("first", "speed"), [(1, 0.0), (6, 0.0), (1, 0.5)])
def test_rigid_bodies_are_pushed_by_the_take_and_not_by_the_shot(first, speed):
    rig, _ = add_pusher()
    animgraph.add_take(rig, "Slow", first, LAST, {"speed": speed})
    assert_plays_as_live(rig, *animgraph.bake_takes(rig), speed, first)


@pytest.mark.parametrize("frame", [1, 9])
def test_the_shot_has_its_own_simulation_back_after_a_take(frame):
    rig, crate = add_pusher()
    places = [go(at) or evaluated(crate).matrix_world.translation.x for at in range(1, LAST + 1)]
    shot = played(rig)
    go(frame)
    animgraph.add_take(rig, "Still", 1, LAST, {"speed": 0})
    animgraph.bake_takes(rig)
    assert evaluated(crate).matrix_world.translation.x == pytest.approx(places[frame - 1], abs=1e-5)
    assert world_matrices(rig, LAST) == pytest.approx(shot[-1], abs=1e-5)
    assert evaluated(crate).matrix_world.translation.x == pytest.approx(places[-1], abs=1e-5)
    assert places[-1] > 0.5


def test_a_baked_simulation_plays_in_a_take_as_keys_do_and_stays_baked():
    rig, crate = add_pusher()
    cache = bpy.context.scene.rigidbody_world.point_cache
    cache.frame_end = LAST + 2
    played(rig)
    with bpy.context.temp_override(point_cache=cache):
        bpy.ops.ptcache.bake_from_cache()
    animgraph.add_take(rig, "Still", 1, LAST, {"speed": 0})
    assert_plays_as_live(rig, *animgraph.bake_takes(rig), 0.0)
    assert cache.is_baked and evaluated(crate).matrix_world.translation.x > 0.5


def test_a_loop_settles_on_a_rigid_body_that_the_take_leaves_at_rest():
    rig, _ = add_pusher()
    animgraph.add_take(rig, "Still", 1, 5, {"speed": 0}, loop=True)
    (take,) = animgraph.bake_takes(rig)
    rig["speed"] = 0.0
    settled = world_matrices(rig, 100)
    play_baked(rig, take.action)
    assert world_matrices(rig, 3) == pytest.approx(settled, abs=1e-3)


@pytest.mark.parametrize("is_carried", [True, False])
def test_another_rigs_colliders_follow_the_take_if_that_rig_follows_this_one(is_carried):
    plane = {"driving_bone": "base", "offset_location": [0, 0, -0.3]}
    shared = {"shared_collision_group_tag": "t"}
    rig = add_walker({(bone("base"), 2): {0: 0, 100: -5}}, use_shared_collision=True, **shared)
    other = add_rope("Other", shared_collision_source=True, planar_limits=[plane], **shared)
    if is_carried:
        other.parent, other.parent_type, other.parent_bone = rig, "BONE", "base"
        other.location.z = -1
    shot = played(other)
    animgraph.add_take(rig, "Rise", 1, LAST, {"speed": 3 * is_carried})
    (take,) = animgraph.bake_takes(rig)
    assert np.array_equal(played(other), shot)
    if is_carried:
        rig["speed"] = 3.0
        live = played(rig)
        play_baked(rig, take.action)
        assert played(rig) == pytest.approx(live, abs=1e-4)
    else:
        assert_plays_as_live(rig, take, 0.0)


@pytest.mark.parametrize("is_state", [False, True])
def test_a_bone_follows_a_body_that_the_take_drags_along(is_state):
    bpy.context.scene.frame_end, rig = LAST, add_rig()
    for name, reach in (("Slow", 1), ("Fast", 6)):
        add_action(name, rig, {bone("hip"): {0: 0, 2: 0, 20: reach}})
    held, loose = add_box((0, 0, 0), 0.2, "PASSIVE"), add_box((0, 0, 0), 0.2)
    held.rigid_body.kinematic = True
    for body, name in ((held, "hip"), (loose, "foot")):
        body.parent, body.parent_type, body.parent_bone = rig, "BONE", name
    bpy.ops.object.empty_add(location=(0.1, 0, 1))
    bpy.ops.rigidbody.constraint_add(type="POINT")
    joint = bpy.context.object.rigid_body_constraint
    joint.object1, joint.object2 = held, loose
    nodes = {"Slow": clip("Slow"), "Fast": clip("Fast"), "gait": blend(link("speed"), {"Slow": 1, "Fast": 3})}
    nodes["doll"] = {
        "type": "blend_bodies",
        "pose": link("gait"),
        "bodies": [{"bone": "foot", "object": loose.name}],
    }
    attach(rig, nodes, {"speed": {"type": "number", "default": 1}})
    take = animgraph.add_take(rig, "Fast", 1, LAST, {"speed": 3})
    if is_state:
        take.node, take.input, take.one_cycle = "gait", "Fast", False
        # A state's take leaves out the rig's path through the shot.
        key(rig, location={3: (0, 0, 0), LAST: (0, 5, 0)})
    (result,) = animgraph.bake_takes(rig)
    path = animation.active_curves(rig).values()
    assert len(path) == 3 * is_state
    for curve in path:
        curve.mute = True
    rig.location.y = 0
    assert_plays_as_live(rig, result, 3.0)
