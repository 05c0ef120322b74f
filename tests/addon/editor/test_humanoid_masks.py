"""A mask that was filled from one humanoid, on another."""

import bpy
import pytest

import animgraph
from animgraph.runtime.rig.humanoid import BODY_PARTS
from support.blender.scenes import add_action, attach, bone, messages, reopen
from support.graphs import clip, link

ARM = "Shoulder Arm ForeArm Hand HandIndex1 HandIndex2"
CHAINS = [
    ("", "Root Hips Spine Spine1 Spine2 Neck Head Hair"),
    ("Hips", "Tail"),
    *(("Spine2", " ".join(side + name for name in ARM.split())) for side in ("Left", "Right")),
    *(("Hips", f"{side}UpLeg {side}Leg {side}Foot") for side in ("Left", "Right")),
    ("LeftArm", "LeftArmTwist"),
]
NAMES = [name for _, chain in CHAINS for name in chain.split()]
LEFT_ARM = {*(f"Left{name}" for name in ARM.split()), "LeftArmTwist"}


def add_figure(spell=str):
    """It runs a graph in which the X of each bone is its weight in the mask."""
    rig = bpy.data.objects.new("Figure", bpy.data.armatures.new("Figure"))
    bpy.context.scene.collection.objects.link(rig)
    bpy.context.view_layer.objects.active = rig
    bpy.ops.object.mode_set(mode="EDIT")
    for parent, chain in CHAINS:
        for name in chain.split():
            made = rig.data.edit_bones.new(spell(name))
            made.head, made.tail = (0, 0, NAMES.index(name)), (0, 1, NAMES.index(name))
            made.parent, parent = rig.data.edit_bones.get(spell(parent)) if parent else None, name
    bpy.ops.object.mode_set(mode="OBJECT")
    add_action("All", rig, {bone(spell(name)): {0: 1, 9: 1} for name in NAMES})
    attach(rig, {"all": clip("All"), "mask": {"type": "mask", "pose": link("all")}})
    return rig


def fill(rig, taken_from, part="", **options):
    options = {"source": "BODY_PART", "body_part": part} | options if part else options
    bpy.ops.animgraph.fill_mask(tree=rig.animgraph.graph.name, node="mask", rig=taken_from.name, **options)


def weights(rig):
    bpy.context.scene.frame_set(2)
    return {each.name: round(each.location.x, 4) for each in rig.pose.bones if each.location.x > 1e-6}


@pytest.fixture
def demo():
    rig = animgraph.add_demo()
    rig.animgraph.enabled = False
    return rig


@pytest.mark.slow
def test_each_body_part_is_what_the_rigs_own_would_be(demo):
    rig = add_figure()
    for part in BODY_PARTS:
        fill(rig, rig, part, weight=0.5)
        own = weights(rig)
        fill(rig, demo, part, weight=0.5)
        assert own and weights(rig) == own, part
        assert not messages(rig)


@pytest.mark.slow
def test_feathers_fills_and_edited_rows_are_carried_and_stored(demo, tmp_path):
    rig = add_figure()
    fill(rig, demo, "upper_body", feather=2)
    fill(rig, demo, "right_arm", mode="REMOVE")
    fill(rig, rig, "head", mode="REMOVE")
    fill(rig, rig, "left_leg", mode="ADD", weight=0.25)
    rig.animgraph.graph.nodes["mask"].settings.mask["hand.L"].weight = 0.5
    demo.data.bones["forearm.L"].name = "radius"
    expected = (
        {"Spine": 0.3333, "Spine1": 0.6667, "Spine2": 0.6667}
        | {name: 0.5 if "Hand" in name else 1 for name in LEFT_ARM}
        | dict.fromkeys(("LeftUpLeg", "LeftLeg", "LeftFoot"), 0.25)
    )
    assert weights(rig) == expected
    animgraph.export_graph(rig.animgraph.graph, tmp_path / "graph.json")
    animgraph.attach(rig, animgraph.import_graph(tmp_path / "graph.json"))
    reopen(tmp_path)
    assert weights(bpy.data.objects["Figure"]) == expected


@pytest.mark.slow
def test_a_given_bone_map_serves_where_names_tell_nothing(demo):
    def spell(name):
        return f"b{NAMES.index(name)}"

    rig = add_figure(spell)
    limbs = {"shoulder": "Shoulder", "upper_arm": "Arm", "forearm": "ForeArm", "hand": "Hand"}
    limbs |= {"thigh": "UpLeg", "shin": "Leg", "foot": "Foot"}
    fill(rig, demo, "left_arm")
    for sides, expected in (
        (("Left", "Right"), LEFT_ARM),
        (("Right", "Left"), {"Right" + n for n in ARM.split()}),
    ):
        bones = {"hips": "Hips", "spine_1": "Spine", "neck_1": "Neck", "head": "Head"}
        for joint, side in zip(("left", "right"), sides, strict=True):
            bones |= {f"{joint}_{part}": side + name for part, name in limbs.items()}
        animgraph.set_bone_map(rig, {joint: spell(name) for joint, name in bones.items()})
        assert weights(rig).keys() == set(map(spell, expected))
    fill(rig, rig, "right_arm")
    assert weights(rig).keys() == set(map(spell, LEFT_ARM))


def test_a_bone_without_a_joint_keeps_its_own_weight_on_its_own_rig():
    rig = add_figure()
    fill(rig, rig, "head")
    fill(rig, rig, source="BONE", bone="Hair", mode="REMOVE")
    assert weights(rig) == {"Neck": 1, "Head": 1}
    rig.data.bones["Head"].name = "Skull"
    add_action("", rig, {bone("Skull"): {0: 1, 9: 1}}, action=bpy.data.actions["All"]).update_tag()
    assert weights(rig) == {"Neck": 1, "Skull": 1}


@pytest.mark.slow
def test_bones_that_have_no_counterpart_are_named(demo):
    rig = add_figure()
    fill(rig, demo, source="BONE", bone="ponytail.1")
    assert not weights(rig)
    assert "this rig lacks: 'ponytail.1'" in messages(rig)[0]
