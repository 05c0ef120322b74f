import json
import math
import struct

import bpy
import numpy as np
import pytest
from mathutils import Matrix

from animgraph.animgraph_addon.files.vrm_file import read_springs
from animgraph.animgraph_addon.live.session import session
from animgraph.animgraph_addon.tools.dynamics.set_up import dynamics_nodes
from animgraph.runtime import AnimGraphError
from support.blender.scenes import add_rig, go, messages, open_rig
from support.processes import shared

GODETTE = "data/vrm/Godette_vrm_v4.vrm"
#: The head is turned a quarter about the vertical, so its X is the file's -Z and Blender's Y.
NODES = [
    {"name": "head", "translation": [0, 1.5, 0], "rotation": [0, 0.5**0.5, 0, 0.5**0.5], "children": [1, 5]},
    {"name": "a", "translation": [0.2, 0, 0], "children": [2]},
    {"name": "b", "translation": [0, -0.1, 0], "children": [3, 4]},
    {"name": "c", "translation": [0, -0.1, 0]},
    {"name": "bow", "translation": [0, 0, 0.1]},
    {"name": "no bone", "translation": [0, 0.1, 0]},
]
BONES = {
    "head": (None, (0, 0, 1.5)),
    "a": ("head", (0, 0.2, 1.5)),
    "b": ("a", (0, 0.2, 1.4)),
    "c": ("b", (0, 0.2, 1.3)),
    "bow": ("b", (0.1, 0.2, 1.4)),
}
JOINT = {"dragForce": 0.4, "stiffness": 2, "gravityPower": 0.1, "hitRadius": 0.02}
SPRINGS = {
    "colliders": [
        {"node": 5, "shape": {"sphere": {"offset": [0.05, 0, 0], "radius": 0.08}}},
        {"node": 0, "shape": {"capsule": {"tail": [0, 0, 0.3], "radius": 0.04}}},
    ],
    "colliderGroups": [{"colliders": [0, 1]}],
    "springs": [
        {
            "name": "Braid",
            "joints": [JOINT | {"node": 1}, JOINT | {"node": 2, "hitRadius": 0.01}, {"node": 3}],
            "colliderGroups": [0],
        }
    ],
}


def glb(nodes=NODES, more=None, **changes):
    document = {"nodes": nodes, "extensions": {"VRMC_springBone": SPRINGS | changes}}
    text = json.dumps(document | (more or {})).encode()
    text += b" " * (-len(text) % 4)
    return struct.pack("<4sIII4s", b"glTF", 2, 20 + len(text), len(text), b"JSON") + text


def add_head(matrix):
    rig = add_rig(bones=())
    bpy.ops.object.mode_set(mode="EDIT")
    for name, (parent, head) in BONES.items():
        added = rig.data.edit_bones.new(name)
        added.head, added.tail = matrix @ head, matrix @ np.add(head, (0.02, 0.03, 0.01))
        added.parent, added.roll = rig.data.edit_bones.get(parent or ""), 0.7
    bpy.ops.object.mode_set(mode="OBJECT")
    return rig


def imported(folder, data):
    (folder / "a.vrm").write_bytes(data)
    bpy.ops.animgraph.import_vrm_springs(filepath=str(folder / "a.vrm"))
    return dynamics_nodes(bpy.context.object.animgraph.graph)


def results(rig):
    go(2)
    nodes = session.rig(rig).player.instance.nodes
    return {node.node_name: node.state.result for node in nodes if node.type == "bone_dynamics"}


@pytest.mark.parametrize(("scale", "yaw"), [(1, 0), (100, math.pi)])
def test_version_1_lands_on_a_rig_with_other_axes(tmp_path, scale, yaw):
    matrix = np.array(Matrix.Rotation(yaw, 3, "Z")) * scale
    rig = add_head(matrix)
    (node,) = imported(tmp_path, glb())
    own, result = node.settings, results(rig)["Braid"]
    assert (own.damping, own.stiffness, own.gravity[2]) == pytest.approx((0.4, 0.25, -6), abs=1e-4)
    assert result.sim_state.tuning.radii[1:] == pytest.approx([0.02, 0.01], abs=1e-5)
    sphere, capsule = result.colliders
    assert sphere.transform.location == pytest.approx(matrix @ (0, 0.05, 1.6), abs=1e-3 * scale)
    assert capsule.transform.location == pytest.approx(matrix @ (0.15, 0, 1.5), abs=1e-3 * scale)
    assert abs(capsule.transform.axes[2][0]) == pytest.approx(1, abs=1e-4)
    assert np.divide((*sphere.size, *capsule.size), scale) == pytest.approx((0.08, 0.04, 0.3), abs=1e-4)
    assert not messages(rig)
    with pytest.raises(RuntimeError, match="have dynamics already"):
        imported(tmp_path, glb())


@pytest.mark.parametrize(("yaw", "ahead"), [(0, -6), (math.pi, 6)])
def test_a_sideways_gravity_turns_with_the_character(tmp_path, yaw, ahead):
    add_head(np.array(Matrix.Rotation(yaw, 3, "Z")))
    joints = [JOINT | {"node": 1, "gravityDir": [0, 0, 1]}, {"node": 2}]
    (node,) = imported(tmp_path, glb(springs=[{"joints": joints}]))
    assert node.settings.gravity[:] == pytest.approx((0, ahead, 0), abs=1e-4)


def test_a_spring_comes_after_the_one_it_hangs_from_and_may_have_a_centre(tmp_path):
    rig = add_head(np.identity(3))
    pairs = (("Lower", 2, 3), ("Upper", 1, 2))
    springs = [{"name": name, "center": 0, "joints": [{"node": a}, {"node": b}]} for name, a, b in pairs]
    nodes = imported(tmp_path, glb(springs=springs))
    assert [(node.name, node.settings.simulation_base_bone) for node in nodes] == [
        ("Upper", "head"),
        ("Lower", "head"),
    ]
    assert all(results(rig).values()) and not messages(rig)


def test_version_0_has_its_offsets_along_z_negated():
    rig = open_rig(GODETTE)
    bpy.context.view_layer.objects.active = rig
    bpy.ops.animgraph.import_vrm_springs(filepath=str(shared(GODETTE)))
    found = results(rig)
    assert sorted(each.sim_state.particles.root_count for each in found.values()) == [1, 3, 4]
    offset = np.subtract(
        found["Ribbon"].colliders[0].transform.location, rig.data.bones["chest_Armature"].head_local
    )
    # It lies behind the chest, and the character is turned to face -Y as it is opened.
    assert offset == pytest.approx((0, 0.04, 0.06), abs=1e-3)
    assert not messages(rig)


def test_a_mesh_with_a_bones_name_does_not_skew_the_fit(tmp_path):
    add_head(np.identity(3))
    (node,) = imported(tmp_path, glb([*NODES, {"name": "head", "mesh": 0}]))
    assert (node.settings.radius, node.settings.gravity[2]) == pytest.approx((0.02, -6), abs=1e-4)


def test_namesakes_and_nameless_nodes_are_the_bones_that_blender_makes_of_them(tmp_path):
    down = {"translation": [0, -0.1, 0]}
    nodes = [
        {"name": "head", "translation": [0, 1.5, 0], "children": [3, 1]},
        {"name": "hair", "translation": [0.1, 0, 0], "children": [2]},
        down,
        {"name": "hair", "translation": [-0.1, 0, 0], "children": [4]},
        down,
    ]
    joints = [[JOINT | {"node": top, "dragForce": top / 10}, {"node": top + 1}] for top in (1, 3)]
    more = {"asset": {"version": "2.0"}, "skins": [{"joints": [0, 1, 2, 3, 4]}], "scenes": [{"nodes": [0]}]}
    data = glb(nodes, more, colliders=[], colliderGroups=[], springs=[{"joints": each} for each in joints])
    (tmp_path / "a.glb").write_bytes(data)
    bpy.ops.import_scene.gltf(filepath=str(tmp_path / "a.glb"))
    rig = bpy.context.view_layer.objects.active = next(o for o in bpy.data.objects if o.type == "ARMATURE")
    found = sorted(
        (rig.data.bones[node.settings.root_bone].head_local.x, node.settings.damping)
        for node in imported(tmp_path, data)
    )
    assert np.array(found) == pytest.approx(np.array([(-0.1, 0.3), (0.1, 0.1)]))
    assert [each.sim_state.particles.kinds for each in results(rig).values()] == [["bone", "bone"]] * 2


def test_an_index_may_be_written_with_a_point(tmp_path):
    (tmp_path / "a.vrm").write_bytes(glb(springs=[{"joints": [{"node": 1.0}, {"node": 2.0}]}]))
    assert read_springs(tmp_path / "a.vrm").springs[0].nodes == [1, 2]


def test_another_rig_gets_no_graph(tmp_path):
    add_rig()
    with pytest.raises(RuntimeError, match="has none of the spring bones, such as 'a'"):
        imported(tmp_path, glb())
    assert not bpy.data.node_groups


BROKEN = {
    "it is not a VRM file": b"",
    "it is cut short": glb()[:-9],
    "its JSON is not valid": glb().replace(b"{", b"<"),
    "has no spring bones": glb(springs=[]),
    "'joints' is missing": glb(springs=[{}]),
    "item 7 of a list of 2": glb(colliderGroups=[{"colliders": [7]}]),
    "nan is not a usable number": glb(colliders=[{"node": 0, "shape": {"sphere": {"radius": math.nan}}}]),
    "is not 3 numbers": glb([*NODES, {"scale": [1]}]),
    "its own ancestor": glb([*NODES, {"children": [6]}]),
    "No such file": None,
}


@pytest.mark.parametrize("message", BROKEN)
def test_a_bad_file_gives_one_message(tmp_path, message):
    if BROKEN[message] is not None:
        (tmp_path / "a.vrm").write_bytes(BROKEN[message])
    with pytest.raises(AnimGraphError, match=message):
        read_springs(tmp_path / "a.vrm")


@pytest.mark.parametrize("gone", [-1, None])
def test_references_to_deleted_objects_are_passed_over(tmp_path, gone):
    def read(**changes):
        (tmp_path / "a.vrm").write_bytes(glb(**changes))
        file = read_springs(tmp_path / "a.vrm")
        return file.springs, [(shape.node, shape.radius) for shape in file.shapes]

    (spring,), (sphere, capsule) = SPRINGS["springs"], SPRINGS["colliders"]
    assert read() == read(
        colliders=[sphere, sphere | {"node": gone}, capsule],
        colliderGroups=[{"colliders": [gone, 0, 1, 2]}],
        springs=[
            spring
            | {"colliderGroups": [gone, 0], "center": gone, "joints": [*spring["joints"], {"node": gone}]}
        ],
    )
    groups = [{"node": gone, "colliders": [{"radius": 1}]}, {"node": 0, "colliders": [{"radius": 2}]}]
    old = {"colliderGroups": groups, "boneGroups": [{"bones": [gone, 1], "colliderGroups": [gone, 0, 1]}]}
    (spring,), shapes = read(more={"extensions": {"VRM": {"secondaryAnimation": old}}})
    assert (spring.nodes, spring.shapes, shapes) == ([1], (0,), [(0, pytest.approx(2))])
