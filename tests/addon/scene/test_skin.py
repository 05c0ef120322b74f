"""Chains that collide with skinned meshes, their own rig's above all, against Blender's own deformation."""

from functools import partial

import bpy
import numpy as np
import pytest
from mathutils.bvhtree import BVHTree

import animgraph
from animgraph.animgraph_addon.live.evaluation.shared_colliders import dynamics_of
from animgraph.animgraph_addon.live.session import session
from support.blender.rigs import key
from support.blender.scenes import add_action, add_rig, attach, bone, go, matrices, messages
from support.graphs import clip, link

RADIUS, LAST = 0.02, 16
SLOW = partial(pytest.param, marks=pytest.mark.slow)
HAIR = [f"hair{index}" for index in range(4)]
LIMP = {"gravity": [0, 0, -9.8], "stiffness": 0.01, "damping": 0.2, "radius": RADIUS}
OWN = {"allow_world_collision": True, "ignore_self_component": False}


def add_figure(name="Rig", **settings):
    """Hair that hangs from 1 m down to 0.6 m, and a ball on a bone that swings across it in four frames."""
    rig = add_rig(name, ("head", "arm.L", "arm.R", *HAIR))
    bpy.ops.object.mode_set(mode="EDIT")
    bones = rig.data.edit_bones
    for each, head in zip(bones, [(0, 0, 1.1), (0.4, 0, 0.62), (-0.4, 0, 0.62)], strict=False):
        each.parent, each.head, each.tail, each.roll = None, head, np.add(head, (0, 0.1, 0)), 0
    for index, each in enumerate(bones[name] for name in HAIR):
        each.head, each.tail = (0, 0, 1 - index / 10), (0, 0, 0.9 - index / 10)
    bones[HAIR[0]].parent = bones["head"]
    bpy.ops.object.mode_set(mode="OBJECT")
    action = add_action(f"{name} Swing", rig, {bone("arm.L"): {0: 0, 3: 0, 7: -0.38, 40: -0.38}})
    swing = {"type": "bone_dynamics", "pose": link("clip"), "root_bone": HAIR[0], **LIMP | settings}
    bpy.context.scene.frame_end = LAST
    return rig, lambda: attach(rig, {"clip": clip(action.name), "swing": swing})


def add_body(rig):
    """The ball, and in the same mesh a sleeve round the hair."""
    bpy.ops.mesh.primitive_cylinder_add(vertices=6, radius=0.01, depth=0.3, location=(0, 0, 0.75))
    sleeve = bpy.context.object
    sleeve.vertex_groups.new(name=HAIR[2]).add(range(12), 1, "REPLACE")
    bpy.ops.mesh.primitive_ico_sphere_add(subdivisions=3, radius=0.15, location=(0.4, 0, 0.62))
    body = bpy.context.object
    body.vertex_groups.new(name="arm.L").add(range(len(body.data.vertices)), 0.5, "REPLACE")
    body.vertex_groups.new(name="arm.R")
    sleeve.select_set(True)
    bpy.ops.object.join()
    bpy.ops.object.transform_apply()
    body.name, body.parent, body.modifiers.new("Skin", "ARMATURE").object = "Body", rig, rig
    return body


def joints(rig, frame):
    posed = matrices(rig, frame)[[rig.pose.bones.find(name) for name in HAIR]]
    return np.vstack((posed[1:, :3, 3], posed[-1, :3, 3] + posed[-1, :3, 1] * 0.1))


def assert_pushed_aside(rig, centre=(0.02, 0, 0.62), size=0.15):
    for frame in range(1, LAST + 1):
        points = joints(rig, frame)
    assert np.linalg.norm(points - centre, axis=1).min() == pytest.approx(size + RADIUS, abs=0.006)
    assert points[-1, 0] < -0.1 and not messages(rig)


def collided(rig, frame):
    go(frame)
    (node,) = dynamics_of((live := session.rig(rig)).player)
    live.player.pose(frame)
    return node.state.result.sim_state.sim_input.obstacles[-1]


@pytest.mark.parametrize(
    "how",
    [
        "plain",
        "collection",
        "mirrored",
        "fixed shape",
        "keyed shape",
        *map(SLOW, ("displaced", "subdivided")),
    ],
)
def test_hair_is_pushed_by_the_rigs_own_skin_as_blender_deforms_it(how):
    rig, switch_on = add_figure(**OWN, collision_collection="Props" * (how == "collection"))
    body, is_recorded = add_body(rig), how in ("keyed shape", "displaced", "subdivided")
    bpy.data.collections.new("Props").objects.link(body)
    if how == "mirrored":
        body.modifiers.new("Mirror", "MIRROR").use_mirror_merge = False
        body.modifiers.move(1, 0)
    elif "shape" in how:
        body.shape_key_add()
        for point in (lift := body.shape_key_add()).data:
            point.co.y += 0.004
        lift.value = 0.5
        key(lift, value={1: 0, 9: 1}) if how == "keyed shape" else None
    elif is_recorded:
        if how == "subdivided":
            body.modifiers.new("Fine", "SUBSURF")
        body.modifiers.new("Out", "DISPLACE").strength = 0.002
    go(1)
    switch_on()
    assert_pushed_aside(rig)
    assert bool(session.rig(rig).inputs.recording) == is_recorded
    mesh = collided(rig, 6)
    exact = BVHTree.FromObject(body, bpy.context.evaluated_depsgraph_get())
    assert max(exact.find_nearest(point)[3] for point in mesh.vertices) < 1e-5
    assert len(mesh.vertices) == {"mirrored": 324, "subdivided": 962}.get(how, 162), "without the sleeve"


@pytest.mark.parametrize("is_recorded", [False, SLOW(True)])
def test_the_skin_does_not_depend_on_the_chains(is_recorded):
    rig, switch_on = add_figure(**OWN)
    body = add_body(rig)
    body.vertex_groups[HAIR[2]].add(range(3), 0.1, "REPLACE")
    if is_recorded:
        body.modifiers.new("Smooth", "SMOOTH").factor = 0.1
    switch_on()
    before, hair = collided(rig, 8).vertices, joints(rig, 8)
    rig.animgraph.graph.nodes["swing"].settings.gravity = (0, 9, 0)
    animgraph.reinitialise(rig)
    assert np.abs(collided(rig, 8).vertices - before).max() == 0
    assert np.abs(joints(rig, 8) - hair).max() > 0.05


@pytest.mark.parametrize("gap", [0.005, -0.02])
def test_the_skin_leaves_hair_that_is_modelled_on_it_or_in_it_at_rest(gap):
    rig, switch_on = add_figure(**OWN, gravity=[0, 0, 0])
    for vertex in add_body(rig).data.vertices[:162]:
        vertex.co.x -= 0.25 - gap
    switch_on()
    assert joints(rig, 3) == pytest.approx(joints(rig, 1), abs=1e-6)


def test_ignored_bones_and_edits_to_the_weights_count():
    rig, switch_on = add_figure(**OWN, ignore_bone_name_prefix=["arm"])
    body = add_body(rig)
    switch_on()
    assert joints(rig, LAST)[-1, 0] == pytest.approx(0, abs=1e-6)
    rig.animgraph.graph.nodes["swing"].settings.ignore_bone_name_prefix.clear()
    rig.animgraph.graph.edited()
    assert_pushed_aside(rig)
    body.vertex_groups["arm.L"].remove(range(162))
    body.data.update()
    assert joints(rig, LAST)[-1, 0] == pytest.approx(0, abs=1e-6)


@pytest.mark.parametrize("hidden", ["collection", SLOW("object")])
def test_an_outfit_is_part_of_the_skin_only_while_it_is_rendered(hidden):
    rig, switch_on = add_figure(**OWN)
    (body := add_body(rig)).users_collection[0].objects.unlink(body)
    bpy.context.scene.collection.children.link(outfit := bpy.data.collections.new("Outfit"))
    outfit.objects.link(body)
    switch_on()
    pushed = joints(rig, 9)[-1, 0]
    for is_hidden in (True, False):
        (outfit if hidden == "collection" else body).hide_render = is_hidden
        bpy.context.view_layer.update()
        assert pushed < -0.1 and joints(rig, 9)[-1, 0] == pytest.approx(0 if is_hidden else pushed, abs=1e-6)


def test_a_mesh_on_a_bone_is_part_of_the_skin():
    rig, switch_on = add_figure(**OWN)
    bpy.ops.mesh.primitive_ico_sphere_add(subdivisions=3, radius=0.15, location=(0, -0.1, 0))
    ball = bpy.context.object
    ball.parent, ball.parent_type, ball.parent_bone = rig, "BONE", "arm.L"
    switch_on()
    assert_pushed_aside(rig)


def test_a_collection_of_ignored_meshes_says_so():
    rig, switch_on = add_figure(allow_world_collision=True, collision_collection="Props")
    bpy.data.collections.new("Props").objects.link(add_body(rig))
    switch_on()
    assert "Untick Ignore Own" in messages(rig)[0]


@pytest.mark.slow
@pytest.mark.parametrize("whose", ["own", "own, recorded", "another's"])
def test_seeking_rendering_and_baking_give_the_played_poses(whose, tmp_path):
    scene, props = bpy.context.scene, bpy.data.collections.new("Props")
    rig, switch_on = add_figure(**OWN, collision_collection="Props")
    other, switch_other_on = add_figure("Other") if whose == "another's" else (rig, lambda: None)
    props.objects.link(body := add_body(other))
    if whose == "own, recorded":
        body.modifiers.new("Out", "DISPLACE").strength = 0.002
    if other != rig:
        for vertex in body.data.vertices[162:]:
            vertex.co.y += 1
    switch_other_on(), switch_on()
    assert_pushed_aside(rig)
    played, rendered = {frame: matrices(rig, frame) for frame in range(1, LAST + 1)}, {}
    animgraph.reinitialise(rig)
    assert all(np.array_equal(matrices(rig, frame), played[frame]) for frame in (12, 5, 9))

    def note(scene, depsgraph):
        rendered[scene.frame_current] = [np.array(b.matrix) for b in rig.evaluated_get(depsgraph).pose.bones]

    bpy.ops.object.camera_add()
    scene.camera, scene.render.engine, scene.cycles.samples = bpy.context.object, "CYCLES", 1
    scene.render.resolution_x = scene.render.resolution_y = 4
    scene.render.filepath, scene.cycles.use_denoising = str(tmp_path / "frame"), False
    scene.frame_start = scene.frame_end = 8
    bpy.app.handlers.frame_change_post.append(note)
    try:
        bpy.ops.render.render(animation=True)
    finally:
        bpy.app.handlers.frame_change_post.remove(note)
    assert np.array_equal(rendered[8], played[8])
    animgraph.bake(rig, 1, LAST)
    assert all(matrices(rig, frame) == pytest.approx(played[frame], abs=1e-5) for frame in played)
