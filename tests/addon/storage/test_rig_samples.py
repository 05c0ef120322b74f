"""The skin and the poses from which a rig is recognised."""

import bpy
import numpy as np
import pytest

from animgraph.animgraph_addon.storage import rig_samples
from support.blender.scenes import add_action, add_rig, attach, bone, reopen
from support.graphs import clip

BONES = ("hip", "thigh.L", "thigh.R", "spine", "head", "pole")


def add_mesh(rig, position):
    mesh = bpy.data.objects.new("Mesh", bpy.data.meshes.new("Mesh"))
    bpy.context.scene.collection.objects.link(mesh)
    mesh.data.from_pydata([position], [], [])
    mesh.parent = rig
    return mesh


def add_skin(rig, *weighted):
    mesh = add_mesh(rig, (0, 0, -1))
    mesh.modifiers.new("Armature", "ARMATURE").object = rig
    for name in BONES:
        mesh.vertex_groups.new(name=name).add([0] * (name in weighted), 1, "REPLACE")
    return mesh


def test_a_bone_deforms_by_its_weights_or_by_those_that_a_mirror_gives_it():
    rig = add_rig(bones=BONES)
    add_skin(rig, "hip", "thigh.L").modifiers.new("Mirror", "MIRROR")
    assert rig_samples.read(rig.data).deforming == {"hip", "thigh.L", "thigh.R"}


@pytest.mark.parametrize("count", [1, 5])
def test_rigid_parts_are_a_skin_but_a_prop_is_not(count):
    rig, parts = add_rig(bones=BONES), []
    for name in BONES[:count]:
        parts.append(part := add_mesh(rig, (0, 0, 0)))
        part.parent_type, part.parent_bone, part.location = "BONE", name, (0.3, 0.2, 0.1)
    bpy.context.view_layer.update()
    at_rest = np.array([part.matrix_world.translation for part in parts])
    rig.pose.bones["hip"].location.x = 5
    samples = rig_samples.read(rig.data)
    assert samples.deforming == set(BONES[:count] * (count > 1))
    assert samples.skin[:5] == pytest.approx(at_rest[: 5 * (count > 1)], abs=1e-5)


def test_a_rig_has_the_same_samples_before_it_has_a_graph_and_keeps_them_through_edits(tmp_path):
    rig = add_rig(bones=BONES)
    mesh = add_skin(rig, "hip")
    action = add_action("Slide", rig, {bone(name): {0: 0, 10: 1} for name in BONES})
    before = rig_samples.read(rig.data)
    assert not rig.data.is_property_set("animgraph")
    assert 0 < before.poses["head"][:, 0].min() < before.poses["head"][:, 0].max() < 1
    attach(rig, {"slide": clip(action.name)})
    bpy.data.batch_remove([mesh, action])
    reopen(tmp_path)
    assert rig_samples.read(bpy.data.objects["Rig"].data).key == before.key
