"""Add to Selected Bones, judged on the meshes that Blender deforms."""

import math

import bpy
import numpy as np
import pytest
from mathutils import Matrix

from animgraph.animgraph_addon.demo import hike
from animgraph.animgraph_addon.demo.figure import add_figure
from animgraph.animgraph_addon.demo.stage import add_stage
from animgraph.animgraph_addon.tools.dynamics.automatic import add_dynamics
from support.blender.cloth import add_cloth, cut_frames, faces_of
from support.blender.scenes import add_rig, matrices, messages
from support.processes import shared

WAIST, SHOULDERS = ((0, 0, 0.94), 0.125, 0.1), ((0, 0.02, 1.2), 0.15, 0.09)
#: By the frame, the degrees that the left and right thighs are raised: seated, standing, a kick, a stride.
STRIDES = {1: (85, 85), 2: (85, 85), 6: (0, 0), 8: (90, 0), 10: (90, 0), 14: (-30, 60), 18: (60, -30)}


def add_body():
    """The demo figure without a graph. Its own skirt follows no bone."""
    rig = add_figure(bpy.context.scene.collection)
    for bone in rig.data.bones:
        bone.use_deform = not bone.name.startswith("skirt")
    return rig


def stride(rig):
    for frame, angles in STRIDES.items():
        for side, angle in zip("LR", angles, strict=True):
            thigh = rig.pose.bones[f"thigh.{side}"]
            thigh.rotation_quaternion = Matrix.Rotation(-math.radians(angle), 3, "X").to_quaternion()
            thigh.keyframe_insert("rotation_quaternion", frame=frame)


def bones_of(node):
    return {each.driving_bone for each in node.settings.capsule_limits}


def test_chains_that_hang_in_a_ring_are_a_skirt_and_the_operator_says_so(capfd):
    rig = add_rig()
    roots, _ = add_cloth(rig, "hip", WAIST, ((0, 0, 0.6), 0.2, 0.2), chains=4, bones=1)
    bpy.ops.object.mode_set(mode="POSE")
    bpy.ops.pose.select_all(action="DESELECT")
    bpy.ops.object.select_pattern(pattern="part.*")
    bpy.ops.animgraph.add_dynamics()
    assert "Added Skirt: 4 chains, 4 links, 0 capsules" in capfd.readouterr().out
    assert {link.bone1 for link in rig.animgraph.graph.nodes["Skirt"].settings.bone_constraints} == set(roots)


@pytest.mark.slow
def test_each_kind_of_part_in_a_selection_gets_its_own_node_whatever_its_name():
    rig = add_body()
    cape, _ = add_cloth(rig, "chest", SHOULDERS, ((0, 0.06, 0.45), 0.3, 0.2), 4, 3, 0.4, "a")
    coat, _ = add_cloth(rig, "hips", WAIST, ((0, 0, 0.5), 0.25, 0.22), 8, 2, 0.92, "b")
    strands = {
        "tail": ("hips", (0, 0.1, 0.85), (0, 0.4, 0.8)),
        "fringe": ("head", (0, -0.17, 1.55), (0, -0.18, 1.47)),
    }
    bpy.ops.object.mode_set(mode="EDIT")
    for number, (parent, head, tail) in enumerate(strands.values()):
        bone = rig.data.edit_bones.new(f"c{number}")
        bone.head, bone.tail, bone.parent = head, tail, rig.data.edit_bones[parent]
    bpy.ops.object.mode_set(mode="OBJECT")
    nodes = dict(add_dynamics(rig, [*cape, *coat, "c0", "c1", "ponytail.1", "ponytail.2"]))
    roots = {kind: node.settings.root_bone for kind, node in nodes.items()}
    assert roots == {"cape": cape[0], "skirt": coat[0], "tail": "c0", "hair": "c1", "ponytail": "ponytail.1"}
    # The coat stays open at the front, where its chains are nearest to each other.
    assert [len(nodes[kind].settings.bone_constraints) for kind in ("cape", "skirt", "tail")] == [6, 7, 0]
    assert {"chest", "thigh.L", "thigh.R"} <= bones_of(nodes["cape"]) and "head" in bones_of(
        nodes["ponytail"]
    )
    assert not any("arm" in name or "hand" in name for name in bones_of(nodes["skirt"])) and not messages(rig)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("hem", "width", "chains", "bones", "scale"),
    [(0.68, 0.2, 6, 2, 100), (0.5, 0.25, 8, 3, 0.3), (0.2, 0.3, 12, 4, 4)],
)
def test_legs_stay_under_a_skirt_of_any_cut_and_size(hem, width, chains, bones, scale):
    rig = add_body()
    (skin,) = rig.children
    roots, skirt = add_cloth(rig, "hips", WAIST, ((0, 0, hem), width, 0.88 * width), chains, bones)
    for obj in (rig, skin, skirt):
        obj.data.transform(Matrix.Scale(scale, 4))
    stride(rig)
    surfaces = (skin, faces_of(skin, "thigh", "shin", "foot")), (skirt, faces_of(skirt, "part"))
    assert cut_frames((1, 8), *surfaces) == [1, 8]
    assert [kind for kind, _ in add_dynamics(rig, roots)] == ["skirt"]
    assert not cut_frames(range(1, 19), *surfaces)


@pytest.mark.slow
def test_travel_on_a_bone_sways_hair_as_travel_of_the_object_does():
    offsets = []
    for is_on_bone in (True, False):
        rig = add_body()
        carrier = rig.pose.bones["root"] if is_on_bone else rig
        for frame in (1, 24):
            carrier.location.y = -0.12 * (frame - 1)
            carrier.keyframe_insert("location", frame=frame)
        add_dynamics(rig, ["ponytail.1"])
        heads = matrices(rig, 12)[:, :3, 3]
        offsets.append(heads[rig.pose.bones.find("ponytail.5")] - heads[0])
    assert offsets[0] == pytest.approx(offsets[1], abs=0.005)


@pytest.mark.slow
def test_no_leg_cuts_the_hikers_skirt_as_she_runs_and_climbs():
    scene = bpy.context.scene
    scene.render.fps = 30
    add_stage(scene)
    (skin,) = hike.add_hike(scene).children
    frames = [*range(135, 155), *range(265, 305, 4)]
    assert not cut_frames(frames, (skin, faces_of(skin, "thigh", "shin")), (skin, faces_of(skin, "skirt")))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "word", "kind"),
    [("vrm/Godette_vrm_v4.vrm", "Hair", "hair"), ("gltf/Fox.glb", "Tail", "tail")],
)
def test_a_downloaded_characters_chains_keep_their_shape_at_rest(name, word, kind):
    bpy.ops.import_scene.gltf(filepath=str(shared(f"data/{name}")))
    rig = next(obj for obj in bpy.data.objects if obj.type == "ARMATURE")
    rig.animation_data_clear()
    for bone in rig.pose.bones:
        bone.matrix_basis.identity()
    before = matrices(rig, 1)[:, :3, 3]
    ((found, node),) = add_dynamics(rig, [bone.name for bone in rig.data.bones if word in bone.name])
    assert found == kind and bones_of(node) and not messages(rig)
    assert np.abs(matrices(rig, 20)[:, :3, 3] - before).max() < 0.01 * np.ptp(before)
