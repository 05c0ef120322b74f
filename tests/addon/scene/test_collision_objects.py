"""Bone Dynamics with Blender's objects, and in the editor."""

import bpy
import numpy as np
import pytest

import animgraph
from animgraph.animgraph_addon.editor import curve_widgets
from animgraph.animgraph_addon.editor.describe import describe
from animgraph.animgraph_addon.live.session import session
from support.blender.rigs import add_empty, key
from support.blender.ropes import add_rope, tip
from support.blender.scenes import (
    add_action,
    attach,
    bone,
    difference,
    evaluated,
    go,
    matrices,
    messages,
    reopen,
)
from support.graphs import clip, link
from support.processes import python

FALLING = {"gravity": [0, 0, -9.8], "stiffness": 0, "damping": 0.2}


def add_floor(height, kind="plane"):
    getattr(bpy.ops.mesh, f"primitive_{kind}_add")(location=(0, 0, height))
    floor, collection = bpy.context.object, bpy.data.collections.new("Props")
    collection.objects.link(floor)
    bpy.context.scene.collection.children.link(collection)
    return floor


@pytest.mark.slow
def test_any_order_sub_frames_a_fresh_process_and_a_bake_agree(tmp_path):
    rig = add_rope(shake=0.3, **FALLING | {"stiffness": 0.05})
    for frame, x in ((1, 0), (40, 2)):
        rig.location.x = x
        rig.keyframe_insert("location", frame=frame)
    frames = [*range(1, 41), 10.25, 9.75, 33.5]
    played = np.array([matrices(rig, frame) for frame in frames])
    order = np.random.default_rng(0).permutation(len(frames))
    assert (np.array([matrices(rig, frames[index]) for index in order]) == played[order]).all()
    assert difference(played[5], played[20])[0] > 10
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "rope.blend"))
    script = """
        import sys, bpy, numpy, animgraph
        animgraph.register()
        bpy.ops.wm.open_mainfile(filepath=sys.argv[1])
        bpy.context.scene.frame_set(37)
        numpy.save(sys.argv[1], [numpy.array(bone.matrix) for bone in bpy.data.objects["Rig"].pose.bones])
    """
    python(script, tmp_path / "rope.blend")
    assert (np.load(tmp_path / "rope.blend.npy") == played[36]).all()
    animgraph.bake(rig, 1, 40)
    assert np.array([matrices(rig, frame) for frame in frames[:40]]) == pytest.approx(played[:40], abs=1e-5)


@pytest.mark.slow
def test_a_rope_comes_to_lie_on_a_mesh_and_follows_it_when_it_is_moved():
    floor = add_floor(0.7)
    rig = add_rope(allow_world_collision=True, collision_collection="Props", **FALLING)
    assert tip(rig, 60)[2] == pytest.approx(0.73, abs=0.005) and not messages(rig)
    floor.location.z = 0.5
    assert tip(rig)[2] == pytest.approx(0.53, abs=0.005)
    for vertex in floor.data.vertices:
        vertex.co.z = 0.1
    floor.data.update()
    assert tip(rig)[2] == pytest.approx(0.63, abs=0.005)
    for vertex in floor.data.vertices:
        vertex.co.z = 0.2
    assert tip(rig, 61)[2] == pytest.approx(0.73, abs=0.005), "with no evaluation in between"
    bpy.data.objects.remove(floor)
    assert tip(rig)[2] < 0.05


@pytest.mark.parametrize("space", ["component_space", "world_space"])
@pytest.mark.parametrize("moving", ["floor", "rig"])
def test_a_floor_that_comes_up_fast_lifts_a_hanging_rope(moving, space):
    floor = add_floor(-0.1)
    rig = add_rope(
        allow_world_collision=True, collision_collection="Props", simulation_space=space, **FALLING
    )
    moved, rise = (floor, 0.8) if moving == "floor" else (rig, -0.8)
    moved.keyframe_insert("location", frame=40)
    moved.location.z += rise
    moved.keyframe_insert("location", frame=46)
    assert tip(rig, 90)[2] - floor.location.z == pytest.approx(0.03, abs=0.005)


def add_bump(floor):
    floor.shape_key_add()
    bump = floor.shape_key_add()
    bump.value = 1
    for point in bump.data:
        point.co.z = 0.2
    return bump


def test_a_mesh_collides_as_its_shape_keys_have_it():
    add_bump(add_floor(0.5))
    rig = add_rope(allow_world_collision=True, collision_collection="Props", **FALLING)
    assert tip(rig, 60)[2] == pytest.approx(0.73, abs=0.005) and not messages(rig)


def rising(floor, cause, first, last):
    """Have the floor's vertices go up by 0.8 between two frames."""
    lift = {first: (0, 0, 0), last: (0, 0, 0.8)}
    if cause == "shape key":
        bump = add_bump(floor)
        for point in bump.data:
            point.co.z = 0.8
        key(bump, value={first: 0, last: 1})
    elif cause == "keyed modifier":
        key(floor.modifiers.new("Lift", "DISPLACE"), strength={first: 0, last: 1.6})
    elif cause == "hook":
        hook = floor.modifiers.new("Hook", "HOOK")
        hook.object = add_empty("Hand")
        hook.vertex_indices_set(range(4))
        key(hook.object, location=lift)
    else:
        lattice = bpy.data.objects.new("Cage", bpy.data.lattices.new("Cage"))
        bpy.context.scene.collection.objects.link(lattice)
        floor.modifiers.new("Cage", "LATTICE").object = lattice
        for point in lattice.data.points:
            key(point, co_deform={frame: np.add(point.co, rise) for frame, rise in lift.items()})


@pytest.mark.parametrize("cause", ["shape key", "keyed modifier", "hook", "lattice"])
def test_a_mesh_that_changes_shape_lifts_a_hanging_rope_however_fast(cause):
    rising(add_floor(-0.1), cause, 30, 34)
    rig = add_rope(allow_world_collision=True, collision_collection="Props", **FALLING)
    bpy.context.scene.frame_end = 70
    assert tip(rig, 70)[2] == pytest.approx(0.73, abs=0.005)
    assert tip(rig, 29) == pytest.approx(tip(add_rope("Free", **FALLING), 29), abs=1e-6) and not messages(rig)


def test_a_mesh_whose_faces_change_is_left_out_with_a_message():
    add_floor(0.5).modifiers.new("Deform", "BUILD")
    go(1)
    rig = add_rope(allow_world_collision=True, collision_collection="Props", **FALLING)
    assert tip(rig, 60)[2] < 0.05
    assert "leaves out 'Plane', which has other faces on each frame" in messages(rig)[0]


@pytest.mark.parametrize(("shape", "height"), [("CONVEX_HULL", 0.5), ("CYLINDER", 0.5), ("MESH", 0.3)])
def test_a_rigid_body_of_any_shape_collides_as_that_shape(shape, height):
    add_floor(0).data.clear_geometry()
    dish, corners = bpy.context.object, [(-3, -3), (3, -3), (3, 3), (-3, 3)]
    points = [(x * size, y * size, z) for size, z in ((1, 0.5), (0.5, 0.3), (1, -0.5)) for x, y in corners]
    sides = [(i, (i + 1) % 4, first + (i + 1) % 4, first + i) for first in (4, 8) for i in range(4)]
    dish.data.from_pydata(points, [], [(4, 5, 6, 7), *sides])
    bpy.ops.rigidbody.object_add(type="PASSIVE")
    dish.rigid_body.collision_shape = shape
    rig = add_rope(physics_asset_for_limits="Props", **FALLING)
    assert tip(rig, 60)[2] == pytest.approx(height + 0.03, abs=0.005) and not messages(rig)


def test_a_mesh_among_the_rigid_bodies_that_is_none_is_named():
    add_floor(0.2, "cube")
    (message,) = messages(add_rope(physics_asset_for_limits="Props"))
    assert "no rigid body, so they do not collide: 'Cube'" in message


def test_a_passive_rigid_body_needs_no_record():
    add_floor(0.5)
    bpy.ops.rigidbody.object_add(type="PASSIVE")
    rig = add_rope(allow_world_collision=True, collision_collection="Props", **FALLING)
    assert tip(rig, 60)[2] > 0.49 and not messages(rig)


def test_a_rigid_bodys_box_is_a_collider():
    box = add_floor(0.2, "cube")
    box.scale = 2, 2, 0.5
    bpy.ops.rigidbody.object_add(type="PASSIVE")
    box.rigid_body.collision_shape = "BOX"
    rig = add_rope(physics_asset_for_limits="Props", **FALLING)
    assert tip(rig, 60)[2] == pytest.approx(0.73, abs=0.005)


def test_rigs_collide_with_each_others_colliders_in_any_order_and_after_a_move():
    plane = {"driving_bone": "base", "offset_location": [0, 0, -0.3]}
    lender = add_rope(
        "Lender", shared_collision_group_tag="t", shared_collision_source=True, planar_limits=[plane]
    )
    rig = add_rope(shared_collision_group_tag="t", use_shared_collision=True, **FALLING)
    lying = tip(rig, 60)
    assert lying[2] == pytest.approx(0.73, abs=0.005)
    go(7)
    assert (tip(rig, 60) == lying).all()
    lender.location.z = -0.2
    assert tip(rig)[2] == pytest.approx(0.53, abs=0.005)
    lender.animgraph.enabled = False
    assert tip(rig)[2] < 0.05


@pytest.mark.slow
@pytest.mark.parametrize(
    ("parent", "control", "is_recorded"),
    [("DEF-spine.006", "torso", False), ("DEF-shin.L", "foot_ik.L", True)],
)
@pytest.mark.parametrize("inherit_scale", ["FULL", "NONE"])
def test_a_chain_hangs_from_a_rigify_bone_without_lag(
    parent, control, is_recorded, inherit_scale, rigify_file
):
    bpy.ops.wm.open_mainfile(filepath=str(rigify_file))
    rig = bpy.context.view_layer.objects.active = bpy.data.objects["rig"]
    bpy.ops.object.mode_set(mode="EDIT")
    above = rig.data.edit_bones[parent]
    for name in ("hair.1", "hair.2"):
        added = rig.data.edit_bones.new(name)
        added.head, added.parent, added.inherit_scale = above.tail, above, inherit_scale
        added.tail, above = (added.head.x, added.head.y + 0.1, added.head.z), added
    bpy.ops.object.mode_set(mode="OBJECT")
    if inherit_scale == "FULL":
        # Rigify's IK shortens a leg as it bends, and with it whatever inherits the leg's scale.
        for each in rig.pose.bones:
            each.ik_stretch = 0.0
    add_action("Lift", rig, {(bone(control), 2): {0: 0, 10: 0.3, 20: 0}})
    # Without speed or stiffness, a particle is only dragged along by the one above it.
    swing = {
        "type": "bone_dynamics",
        "pose": link("clip"),
        "root_bone": "hair.1",
        "damping": 1,
        "stiffness": 0,
    }
    attach(rig, {"clip": clip("Lift"), "swing": swing | {"stepping": "variable"}})
    bpy.context.scene.frame_end = 20
    first, second = (rig.pose.bones.find(name) for name in ("hair.1", "hair.2"))
    played = np.array([matrices(rig, frame) for frame in range(1, 16)])
    roots, ends = played[:, first, :3, 3], played[:, second, :3, 3]
    dragged = ends[:-1] - roots[1:]
    assert np.ptp(roots[:, 2]) > 0.2
    assert ends[1:] == pytest.approx(
        roots[1:] + 0.1 * dragged / np.linalg.norm(dragged, axis=1, keepdims=True), abs=2e-3
    )
    assert not messages(rig) and bool(session.rig(rig).inputs.recording) == is_recorded
    animgraph.reinitialise(rig)
    animgraph.reinitialise(rig)
    assert matrices(rig, 12) == pytest.approx(played[11], abs=1e-5) and not messages(rig)


def test_a_curve_is_edited_in_its_widget_copied_with_its_node_and_saved(tmp_path):
    rig = add_rope(**FALLING | {"stiffness": 0.5})
    tree, stiff = rig.animgraph.graph, tip(rig, 40)[2]
    bpy.ops.animgraph.toggle_curve(node="swing", setting="stiffness_curve_data")
    holder = tree.nodes["swing"].settings.stiffness_curve_data
    mapping = curve_widgets.node_of(holder).mapping
    mapping.curves[0].points[1].location.y = 0.25
    mapping.update()
    holder.update_tag()
    assert tip(rig)[2] < stiff - 0.01
    copy = tree.copy()
    copy.edited()
    assert (
        copy.nodes["swing"].settings.stiffness_curve_data != tree.nodes["swing"].settings.stiffness_curve_data
    )
    reopen(tmp_path)
    settings = describe(bpy.data.objects["Rig"].animgraph.graph).nodes["swing"].settings
    assert settings["stiffness_curve_data"] == ((0, 1), (1, 0.25))


@pytest.mark.slow
def test_the_demos_skirt_stays_outside_its_thighs_in_the_run():
    bpy.context.scene.render.fps = 30
    rig = animgraph.add_demo()
    skirt = [index for index, each in enumerate(rig.pose.bones) if each.name.startswith("skirt")]
    lengths = np.array([rig.data.bones[rig.pose.bones[index].name].length for index in skirt])
    nearest = 1.0
    for frame in range(130, 195):
        posed = matrices(rig, frame)
        points = np.vstack(
            [posed[skirt, :3, 3] + posed[skirt, :3, 1] * (lengths * at)[:, None] for at in (0.5, 1)]
        )
        for side in "LR":
            thigh = evaluated(rig).pose.bones[f"thigh.{side}"]
            head, way = np.array(thigh.head), np.array(thigh.vector)
            along = ((points - head) @ way / (way @ way)).clip(0, 1)
            nearest = min(nearest, np.linalg.norm(points - head - along[:, None] * way, axis=1).min())
    assert nearest > 0.062
