import bpy
import pytest

from animgraph.animgraph_addon.editor.describe import describe
from support.blender.scenes import add_action, add_face, add_rig, attach, bone, go, location, messages
from support.graphs import clip, link

BONES = ("Hips", "Spine", "Spine1", "Neck", "Head")


@pytest.fixture
def rig():
    rig = add_rig(bones=BONES)
    add_action("All", rig, {bone(name): {0: 1, 9: 1} for name in BONES})
    attach(rig, {"all": clip("All"), "mask": {"type": "mask", "pose": link("all")}})
    return rig


def filled(rig, /, **options):
    bpy.ops.animgraph.fill_mask(node="mask", **options)
    return describe(rig.animgraph.graph).nodes["mask"].settings.get("mask", {})


def test_a_bone_with_its_children_is_feathered_and_shows_at_once(rig):
    table = filled(rig, source="BONE", bone="Spine", with_children=True, feather=3)
    assert table == {"Spine": 0.25, "Spine1": 0.5, "Neck": 0.75, "Head": 1}
    assert [location(rig, name=name) for name in BONES] == pytest.approx([0, 0.25, 0.5, 0.75, 1], abs=1e-5)


def test_fills_replace_add_and_remove(rig):
    assert filled(rig, source="ALL", weight=0.5) == dict.fromkeys(BONES, 0.5)
    inner = rig.data.collections.new("Face", parent=rig.data.collections.new("Top"))
    inner.assign(rig.data.bones["Head"])
    assert filled(rig, source="COLLECTION", collection="Top", mode="ADD")["Head"] == 1
    assert list(filled(rig, source="BONE", bone="Spine1", with_children=True, mode="REMOVE")) == [
        "Hips",
        "Spine",
    ]


@pytest.mark.slow
def test_a_body_part_is_taken_from_a_picked_rig(rig):
    other = bpy.ops.animgraph.add_demo() and bpy.context.object
    bpy.context.view_layer.objects.active = rig
    table = filled(rig, rig=other.name, source="BODY_PART", body_part="left_arm")
    assert list(table) == ["shoulder.L", "upper_arm.L", "forearm.L", "hand.L", "(joints)"]
    assert "The mask has bones that this rig lacks: 'shoulder.L'" in messages(rig)[0]


@pytest.mark.parametrize("mode", ["POSE", "EDIT"])
def test_the_selection_is_taken_also_a_bone_that_was_just_added(rig, mode):
    bpy.ops.object.mode_set(mode=mode)
    select_all = bpy.ops.pose.select_all if mode == "POSE" else bpy.ops.armature.select_all
    select_all(action="DESELECT")
    with pytest.raises(RuntimeError, match="has no bones selected"):
        filled(rig, source="SELECTION")
    if mode == "EDIT":
        added = rig.data.edit_bones.new("Hat")
        added.tail, added.select = (0, 0, 1), True
    else:
        bpy.ops.object.select_pattern(pattern="Neck")
    assert list(filled(rig, source="SELECTION")) == ["Hat" if mode == "EDIT" else "Neck"]


def test_rows_are_added_and_removed_by_hand(rig):
    settings = rig.animgraph.graph.nodes["mask"].settings
    for name in ("Hips", "Head"):
        bpy.ops.animgraph.add_mask_bone(node="mask")
        settings.mask[-1].name = name
    settings.mask[0].weight = 0.5
    bpy.ops.animgraph.remove_mask_bone(node="mask")
    assert (location(rig, name="Hips"), location(rig, name="Head")) == pytest.approx((0.5, 0), abs=1e-5)
    with pytest.raises(RuntimeError, match="did you mean 'Head'"):
        filled(rig, source="BONE", bone="head")


def test_a_masked_layer_leaves_switches_and_faces_as_they_were():
    rig = add_rig()
    face = add_face(rig)
    face.key_blocks["Smile"].value, rig.pose.bones["hip"]["ik"], rig.pose.bones["foot"]["grip"] = (
        0.7,
        0.9,
        0.0,
    )
    add_action("Walk", rig, {bone("hip"): {0: 0, 10: 10}})
    wave = {'pose.bones["hip"]["ik"]': {0: 0, 9: 0}, 'pose.bones["foot"]["grip"]': {0: 1, 9: 1}}
    wave = add_action("Wave", rig, wave)
    add_action("Grin", face, {f'key_blocks["{name}"].value': {0: 1, 9: 1} for name in ("Smile", "Blink")})
    layers = [{"pose": link("wave"), "mask": {"foot": 1}}, {"pose": link("grin"), "mask": {"Blink": 0.5}}]
    nodes = {"walk": clip("Walk"), "wave": clip("Wave"), "grin": clip("Grin")}
    attach(rig, nodes | {"layers": {"type": "layers", "base": link("walk"), "inputs": layers}})
    go(4)
    assert (rig.pose.bones["hip"]["ik"], rig.pose.bones["foot"]["grip"]) == (0.9, 1)
    assert [shape.value for shape in face.key_blocks[1:]] == pytest.approx([0.7, 0.5])
    assert not messages(rig)
