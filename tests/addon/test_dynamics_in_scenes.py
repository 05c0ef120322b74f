"""Bone Dynamics with Blender's objects, and in the editor."""

import bpy
import numpy as np
import pytest

import animgraph
from animgraph.animgraph_addon.editor import curve_widgets
from animgraph.animgraph_addon.editor.describe import describe
from support.graphs import clip, link
from support.processes import python
from support.scenes import (
    add_action,
    add_rig,
    attach,
    bone,
    difference,
    evaluated,
    go,
    matrices,
    messages,
    reopen,
    world_matrices,
)

FALLING = {"gravity": [0, 0, -9.8], "stiffness": 0, "damping": 0.2}


def add_rope(name="Rig", more=None, **settings):
    """Four bones of 0.25 that stick out along Y from a height of 1, under a bone that a clip shakes."""
    rig = add_rig(name, ("base", "a", "b", "c", "d"))
    bpy.ops.object.mode_set(mode="EDIT")
    for index, each in enumerate(rig.data.edit_bones):
        each.head, each.tail, each.roll = (0, (index - 1) / 4, 1), (0, index / 4, 1), 0
        each.use_connect = index > 1
    bpy.ops.object.mode_set(mode="OBJECT")
    shake = settings.pop("shake", 0)
    action = add_action(f"{name} Shake", rig, {bone("base"): {0: 0, 5: shake, 10: -shake, 15: 0}})
    swing = {"type": "bone_dynamics", "pose": link("clip"), "root_bone": "a", **settings}
    attach(rig, (more or {}) | {"clip": clip(action.name), "swing": swing})
    return rig


def tip(rig, frame=None):
    return (world_matrices(rig, frame)[-1] @ [0, 0.25, 0, 1])[:3]


def add_floor(height, kind="plane"):
    getattr(bpy.ops.mesh, f"primitive_{kind}_add")(location=(0, 0, height))
    floor, collection = bpy.context.object, bpy.data.collections.new("Props")
    collection.objects.link(floor)
    bpy.context.scene.collection.children.link(collection)
    return floor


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
    bpy.data.objects.remove(floor)
    assert tip(rig)[2] < 0.05


def test_a_rigid_bodys_box_is_a_collider():
    box = add_floor(0.2, "cube")
    box.scale = 2, 2, 0.5
    bpy.ops.rigidbody.object_add(type="PASSIVE")
    box.rigid_body.collision_shape = "BOX"
    rig = add_rope(physics_asset_for_limits="Props", **FALLING)
    animgraph.record_inputs(rig)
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
    assert bool(messages(rig)) == is_recorded
    animgraph.record_inputs(rig)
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
