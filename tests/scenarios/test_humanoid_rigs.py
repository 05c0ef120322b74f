"""The body parts of real rigs, as Blender reads them."""

import bpy
import pytest

from animgraph.animgraph_addon.demo.bones import BONES
from animgraph.runtime.errors import AnimGraphError
from animgraph.runtime.rig.humanoid import Anatomy, body_part
from support.processes import made_by_rigify, shared

QUATERNIUS = {
    "spine": "Abdomen Torso",
    "head": "Neck Head",
    "left_leg": "UpperLeg.L LowerLeg.L Foot.L PoleTarget.L",
}
# The hips, the feet, and the bones of some body parts.
RIGS = {
    "gltf/Knight.glb": (
        "hips",
        "foot.l foot.r",
        {
            "spine": "spine chest",
            "left_arm": "upperarm.l lowerarm.l wrist.l hand.l handslot.l elbowIK.l handIK.l",
            "right_leg": "upperleg.r lowerleg.r foot.r toes.r kneeIK.r heelIK.r IK-foot.r IK-toe.r "
            "control-toe-roll.r control-heel-roll.r control-foot-roll.r",
        },
    ),
    "gltf/mannequiny-0.3.0.glb": (
        "pelvis",
        "foot.l foot.r",
        {"lower_body": "pelvis thigh.l calf.l foot.l ball.l thigh.r calf.r foot.r ball.r"},
    ),
    "gltf/CesiumMan.glb": ("Node_2", "", {"spine": "Node_11 Node_12", "head": "Node_19 Node_20"}),
    "gltf/RobotExpressive.glb": ("Body", "Foot.L Foot.R", QUATERNIUS),
    "blend/Female_Dress.blend": ("Body", "Foot.L Foot.R", QUATERNIUS),
    "fbx/Male_Casual.fbx": (
        "Body",
        "Foot.L Foot.R",
        {"left_hand": "Palm.L MiddleHand.L Fingers.L Fingers.L_end Thumb1.L Thumb2.L Thumb2.L_end"},
    ),
    "blend/godot_chan.blend": (
        "Base",
        "foot.l foot.r",
        {
            "spine": "tummy chest backpack backpack.001",
            "left_leg": "thigh.l shin.l foot.l toes.l leg.Ik.l knee.pole.l",
        },
    ),
    "vrm/Godette_vrm_v4.vrm": (
        "pelvis_Armature",
        "foot.l_Armature foot.r_Armature",
        {"right_leg": "thigh.r_Armature shin.r_Armature foot.r_Armature toes.r_Armature"},
    ),
    "blend/red_robot.blend": (
        "Body",
        "L-RearFoot R-RearFoot",
        {"left_leg": "L-Leg L-LowerLeg L-RearFoot L-RearLegGuard L-LEGIK L-LEGORIENT"},
    ),
    "bvh/05_20-mb.bvh": (
        "Hips",
        "LeftFoot RightFoot",
        {
            "spine": "LowerBack Spine Spine1",
            "left_hand": "LeftHand LeftFingerBase LeftHandIndex1 LThumb",
            "right_leg": "RHipJoint RightUpLeg RightLeg RightFoot RightToeBase",
        },
    ),
    "bvh/cmu16/16_35_jog.bvh": (
        "pelvis",
        "lfoot rfoot",
        {"upper_body": "thorax head lclavicle lhumerus lradius lhand rclavicle rhumerus rradius rhand"},
    ),
    "gltf/Fox.glb": ("b_Hip_01", "b_LeftFoot01_017 b_RightFoot01_021", {}),
    "gltf/kaiju-animations.glb": ("Hips", "Back_Leg_Foot_L Back_Leg_Foot_R", {}),
    "blend/fox.blend": ("Hips", "Back_Foot.L Back_Foot.R", {}),
    "blend/Velociraptor.blend": ("Body", "BackFoot.L BackFoot.R", {}),
}


def hierarchy(armature):
    return {bone.name: bone.parent and bone.parent.name for bone in armature.bones}


def read(path):
    """Only the bones matter, so animation is left out where that saves time."""
    path = shared(f"data/{path}")
    if path.suffix == ".blend":
        with bpy.data.libraries.load(str(path)) as (source, loaded):
            loaded.armatures = source.armatures
    elif path.suffix == ".bvh":
        bpy.ops.import_anim.bvh(filepath=str(path))
    elif path.suffix == ".fbx":
        bpy.ops.import_scene.fbx(filepath=str(path), use_anim=False)
    else:
        bpy.ops.import_scene.gltf(filepath=str(path))
    return max((hierarchy(armature) for armature in bpy.data.armatures), key=len)


def check(parents, hips, feet, parts):
    assert Anatomy(parents).hips() == hips
    for foot, side in zip(feet.split(), ("left", "right"), strict=False):
        assert foot in body_part(parents, f"{side}_leg")
    assert hips in body_part(parents, "lower_body")
    for part, bones in parts.items():
        assert set(body_part(parents, part)) == set(bones.split()), part


@pytest.mark.slow
@pytest.mark.parametrize("path", RIGS)
def test_a_real_rig(path):
    check(read(path), *RIGS[path])


def test_a_rig_without_names_has_no_left_or_right():
    with pytest.raises(AnimGraphError, match="names with a side"):
        body_part(read("gltf/CesiumMan.glb"), "left_leg")


def test_the_demo_character():
    parts = {
        "spine": "spine chest",
        "head": "neck head ponytail.1 ponytail.2 ponytail.3 ponytail.4 ponytail.5",
        "right_arm": "shoulder.R upper_arm.R forearm.R hand.R",
        "left_leg": "thigh.L shin.L foot.L toe.L",
    }
    parents = {name: bone.parent for name, bone in BONES.items()}
    check(parents, "hips", "foot.L foot.R", parts)
    assert {"root", "skirt.1.1", "skirt.8.3"} < set(body_part(parents, "lower_body"))


@pytest.mark.slow
def test_a_rigify_metarig(tmp_path):
    path = made_by_rigify(tmp_path / "metarig.blend", "bpy.ops.object.armature_human_metarig_add()")
    bpy.ops.wm.open_mainfile(filepath=str(path))
    parents = hierarchy(bpy.data.objects["metarig"].data)
    parts = {
        "spine": "spine.001 spine.002 spine.003 breast.L breast.R",
        "lower_body": "spine pelvis.L thigh.L shin.L foot.L toe.L heel.02.L "
        "pelvis.R thigh.R shin.R foot.R toe.R heel.02.R",
    }
    check(parents, "spine", "foot.L foot.R", parts)
    assert {"spine.004", "spine.006", "nose", "ear.L"} < set(body_part(parents, "head"))
    assert len(body_part(parents, "left_hand")) == 1 + 4 + 5 * 3  # The hand, palm bones and fingers.
