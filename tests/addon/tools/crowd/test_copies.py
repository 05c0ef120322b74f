"""All that reads a character reads the copy in a copy of it."""

import bpy
import numpy as np
import pytest

import animgraph
from support.blender.crowds import add_surface
from support.blender.rigs import add_empty, aim_error, control, placed
from support.blender.ropes import add_rope
from support.blender.scenes import (
    add_face,
    add_mixer,
    add_ramp,
    add_rig,
    attach,
    evaluated,
    go,
    matrices,
    reopen,
)
from support.graphs import clip, link

FALLING = {"gravity": [0, 0, -9.8], "stiffness": 0, "damping": 0.2}
ALIKE = {"count": 2, "size": 0, "pre_roll": 0, "spacing": 4}


def drive(owner, path, rig):
    driver = owner.driver_add(path).driver
    driver.type, target = "SUM", driver.variables.new().targets[0]
    target.id, target.data_path = rig, '["mix"]'


def test_each_copy_looks_at_its_own_child(tmp_path):
    rig = add_rig()
    add_empty(location=(3, 0, 1)).parent = rig
    look = {"type": "look_at", "pose": link("ramp"), "bone_to_modify": "foot", "look_at_space": "object"}
    attach(
        rig, {"ramp": clip(add_ramp("Ramp", rig, rate=0.01).name), "look": look | {"look_at_object": "Ball"}}
    )
    names = [each.name for each in animgraph.scatter(animgraph.add_crowd(rig, add_surface(), count=2))]
    for frame in (3, 9):
        go(frame)
        for each in map(bpy.data.objects.get, names):
            assert aim_error(each, "foot", placed(each.children[0]).translation) < 1e-3
        reopen(tmp_path)


@pytest.mark.slow
def test_a_copys_rope_lies_on_its_own_part_of_a_collection(tmp_path):
    bpy.ops.mesh.primitive_plane_add(location=(0, 0, 0.7))
    tray, props = bpy.context.object, bpy.data.collections.new("Props")
    props.objects.link(tray)
    colliding = {
        "allow_world_collision": True,
        "collision_collection": "Props",
        "ignore_self_component": False,
    }
    tray.parent = rig = add_rope(**colliding, **FALLING)
    expected = matrices(rig, 30)
    assert expected[-1, 2, 3] > 0.6
    names = [each.name for each in animgraph.scatter(animgraph.add_crowd(rig, add_surface(20), **ALIKE))]
    for _ in range(2):
        for name in ("Rig", *names):
            assert matrices(bpy.data.objects[name], 30) == pytest.approx(expected, abs=1e-3)
        reopen(tmp_path)


def test_a_wind_that_hangs_under_the_character_blows_no_harder_for_a_crowd():
    bpy.ops.object.effector_add(type="WIND", rotation=(0, 1.57, 0))
    wind, rig = bpy.context.object, add_rope(enable_wind=True, **FALLING)
    wind.parent, wind.field.strength = rig, 5
    expected = matrices(rig, 20)
    animgraph.add_crowd(rig, add_surface(), **ALIKE | {"turn": 0})
    assert matrices(rig, 20) == pytest.approx(expected, abs=1e-6)


@pytest.mark.slow
def test_a_copys_bone_follows_its_own_rigid_body():
    bpy.ops.mesh.primitive_cube_add(size=0.2)
    bpy.ops.rigidbody.object_add()
    body, rig, bpy.context.scene.frame_end = bpy.context.object, add_rig(), 8
    body.parent, body.parent_type, body.parent_bone = rig, "BONE", "foot"
    bodies = {"type": "blend_bodies", "bodies": [{"bone": "foot", "object": body.name}]}
    control(rig, add_ramp("Still", rig, rate=0), bodies)
    rigs = animgraph.scatter(animgraph.add_crowd(rig, add_surface(20), **ALIKE))
    for frame in range(1, 9):
        go(frame)
    assert matrices(rig)[-1, 2, 3] < 1.7
    assert np.array([matrices(each) for each in rigs]) == pytest.approx(
        np.array([matrices(rig)] * 2), abs=1e-3
    )


def test_drivers_on_materials_and_armatures_read_the_copy_and_other_data_stays_shared():
    rig = add_mixer()
    hat = bpy.data.objects.new("Hat", bpy.data.meshes.new("Hat"))
    bpy.context.scene.collection.objects.link(hat)
    hat.parent = rig
    for name in ("Blush", "Felt"):
        hat.data.materials.append(bpy.data.materials.new(name))
    blush = hat.data.materials[0]
    if not blush.node_tree:
        blush.use_nodes = True
    drive(blush.node_tree.nodes.new("ShaderNodeValue").outputs[0], "default_value", rig)
    drive(rig.data.bones["hip"], "bbone_curveinx", rig)
    crowd = animgraph.add_crowd(rig, add_surface(), {"mix": (0.2, 0.8)}, count=2)
    for each in animgraph.scatter(crowd):
        go(2)
        own, felt = (slot.material for slot in each.children[0].material_slots)
        assert evaluated(own).node_tree.nodes["Value"].outputs[0].default_value == pytest.approx(each["mix"])
        assert evaluated(each.data).bones["hip"].bbone_curveinx == pytest.approx(each["mix"])
        assert (each.children[0].data, felt.name) == (hat.data, "Felt")
    assert (len(bpy.data.materials), len(bpy.data.armatures)) == (4, 3)


@pytest.mark.parametrize("is_input", [True, False])
def test_geometry_nodes_read_the_copys_own_parts(is_input):
    rig, ball = add_mixer(), add_empty(location=(0, 0, 2))
    add_face(rig)
    face, ball.parent = rig.children[0], rig
    group = bpy.data.node_groups.new("Pull", "GeometryNodeTree")
    for side in ("INPUT", "OUTPUT"):
        group.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")
    socket = group.interface.new_socket("Object", socket_type="NodeSocketObject").identifier
    kinds = ("NodeGroupInput", "GeometryNodeObjectInfo", "GeometryNodeSetPosition", "NodeGroupOutput")
    start, info, move, end = map(group.nodes.new, kinds)
    info.transform_space = "RELATIVE"
    group.links.new(start.outputs[0], move.inputs[0])
    group.links.new(info.outputs["Location"], move.inputs["Offset"])
    group.links.new(move.outputs[0], end.inputs[0])
    modifier = face.modifiers.new("Pull", "NODES")
    modifier.node_group = group
    if not is_input:
        info.inputs[0].default_value = ball
    else:
        group.links.new(start.outputs[1], info.inputs[0])
        if hasattr(modifier, "properties"):
            getattr(modifier.properties.inputs, socket).value = ball
        else:
            modifier[socket] = ball
    crowd = animgraph.add_crowd(rig, add_surface(), count=2)
    earlier = {obj.session_uid for obj in crowd.objects}
    animgraph.scatter(crowd)
    go(2)
    faces = [obj for obj in crowd.objects if obj.type == "MESH" and obj.session_uid not in earlier]
    points = np.array([evaluated(each).data.vertices[0].co for each in faces])
    assert points == pytest.approx(np.array([(0, 0, 2)] * 2), abs=1e-5)
    assert len(bpy.data.node_groups) == (2 if is_input else 4)
