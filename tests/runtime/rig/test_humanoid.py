import pytest

from animgraph.runtime.errors import AnimGraphError
from animgraph.runtime.rig.bone_names import role
from animgraph.runtime.rig.humanoid import BODY_PARTS, Anatomy, body_part

TRUNK = ("hips", "spine", "neck", "head")
LIMBS = ("shoulder", "upper_arm", "forearm", "hand", "finger", "thigh", "shin", "foot", "toe")
# Names for TRUNK, names for LIMBS, and the spellings of left and right.
SCHEMES = {
    "mixamo": (
        "Hips Spine1 Neck Head",
        "{}Shoulder {}Arm {}ForeArm {}Hand {}HandIndex1 {}UpLeg {}Leg {}Foot {}ToeBase",
        "Left Right",
    ),
    "unreal": (
        "pelvis spine_01 neck_01 head",
        "clavicle_{} upperarm_{} lowerarm_{} hand_{} ring_01_{} thigh_{} calf_{} foot_{} ball_{}",
        "l r",
    ),
    "rigify controls": (
        "hips chest neck head",
        "shoulder.{} upper_arm_fk.{} forearm_fk.{} hand_ik.{} f_middle.01.{} "
        "DEF-thigh.{}.001 ORG-shin.{} foot_ik.{} toe_fk.{}",
        "L R",
    ),
    "vroid": (
        "J_Bip_C_Hips J_Bip_C_UpperChest J_Bip_C_Neck J_Bip_C_Head",
        "J_Bip_{}_Shoulder J_Bip_{}_UpperArm J_Bip_{}_LowerArm J_Bip_{}_Hand J_Bip_{}_Little1 "
        "J_Bip_{}_UpperLeg J_Bip_{}_LowerLeg J_Bip_{}_Foot J_Bip_{}_ToeBase",
        "L R",
    ),
    "vrm": (
        "hips upperChest neck head",
        "{}Shoulder {}UpperArm {}LowerArm {}Hand {}RingProximal {}UpperLeg {}LowerLeg {}Foot {}Toes",
        "left right",
    ),
    "cmu": (
        "pelvis lowerback upperneck head",
        "{}clavicle {}humerus {}radius {}wrist {}fingers {}femur {}tibia {}foot {}toes",
        "l r",
    ),
    "daz": (
        "hip abdomen neck head",
        "{}Collar {}Shldr {}ForeArm {}Hand {}Mid1 {}Thigh {}Shin {}Foot {}Toe",
        "l r",
    ),
}


def rig(*chains):
    """Each chain runs from parent to child. A first bone that is new is a root."""
    parents = {}
    for chain in chains:
        names = chain.split()
        parents.setdefault(names[0], None)
        parents.update(zip(names[1:], names, strict=False))
    return parents


def both(*chains, sides="LR"):
    return [chain.replace("*", side) for side in sides for chain in chains]


def figure(*extra):
    limbs = both("chest upper_arm.* forearm.* hand.*", "hips thigh.* shin.* foot.*")
    return rig("root hips spine chest neck head", *limbs, *extra)


def parts_with(parents, bone):
    return {part for part in BODY_PARTS if bone in body_part(parents, part)}


@pytest.mark.parametrize(
    ("scheme", "prefix"),
    [*((scheme, "") for scheme in SCHEMES), ("mixamo", "mixamorig:"), ("mixamo", "mixamorig1:")],
)
def test_a_naming_scheme(scheme, prefix):
    middle, limbs, sides = SCHEMES[scheme]
    trunk = [prefix + name for name in middle.split()]
    left, right = ([prefix + name.format(side) for name in limbs.split()] for side in sides.split())
    assert [role(name) for name in trunk] == [(part, "") for part in TRUNK]
    assert [role(name) for name in left] == [(part, "left") for part in LIMBS]
    assert [role(name) for name in right] == [(part, "right") for part in LIMBS]

    hips, spine = trunk[:2]
    chains = [trunk, [spine, *left[:5]], [spine, *right[:5]], [hips, *left[5:]], [hips, *right[5:]]]
    parents = rig(*(" ".join(chain) for chain in chains))
    assert [(part, body_part(parents, part)) for part in BODY_PARTS] == [
        ("upper_body", trunk[1:] + left[:5] + right[:5]),
        ("lower_body", [hips, *left[5:], *right[5:]]),
        ("spine", [spine]),
        ("head", trunk[2:]),
        ("left_arm", left[:5]),
        ("right_arm", right[:5]),
        ("left_hand", left[3:5]),
        ("right_hand", right[3:5]),
        ("left_leg", left[5:]),
        ("right_leg", right[5:]),
    ]
    assert Anatomy(parents).hips() == hips


@pytest.mark.parametrize(
    "name",
    ["", "root", "Armature", "armor.L", "handle", "HairBall_R", "ear_ring.L", "ball", "upperarm_twist_01_l"],
)
def test_a_name_that_is_no_body_part(name):
    assert role(name) is None


@pytest.mark.parametrize(
    ("chain", "parts"),
    [
        ("head hair_middle.L", "upper_body head"),
        ("head bead_ring.L", "upper_body head"),
        ("chest backpack", "upper_body spine"),
        ("hips skirt_leg.L", "lower_body"),
        ("hips pelvis.L", "lower_body"),
        ("hand.R hammer hammer_head", "upper_body right_arm right_hand"),
        ("upper_arm.L upperarm_twist_01_l", "upper_body left_arm"),
        ("upper_arm.R forearm_plate.L.001", "upper_body right_arm"),
        ("root prop", "lower_body"),
        ("root eyes", "upper_body head"),
        ("root elbowIK.L", "upper_body left_arm"),
        ("root knee_pole.R", "lower_body right_leg"),
        ("root ik_foot_root ik_foot_l", "lower_body left_leg"),
        ("root ik_hand_root", "lower_body"),
        ("root ik_hand_root ik_hand_gun", "upper_body right_arm right_hand"),
        ("root ik_hand_root ik_hand_gun ik_hand_l", "upper_body left_arm left_hand"),
    ],
)
def test_where_an_extra_bone_belongs(chain, parts):
    parents = figure(chain)
    assert parts_with(parents, chain.split()[-1]) == set(parts.split())
    assert Anatomy(parents).hips() == "hips"


def test_a_pole_that_names_no_limb_goes_with_the_only_target_beside_it():
    assert "left_leg" in parts_with(figure("root foot_ik.L", "root Pole.L"), "Pole.L")
    assert parts_with(figure("root foot_ik.L", "root hand_ik.L", "root Pole.L"), "Pole.L") == {"lower_body"}


def test_a_hip_joint_is_part_of_its_leg():
    parents = rig("Hips LowerBack Head", "Hips LHipJoint LeftUpLeg", "Hips RHipJoint RightUpLeg")
    assert body_part(parents, "left_leg") == ["LHipJoint", "LeftUpLeg"]
    assert body_part(parents, "spine") == ["LowerBack"]


def test_a_spine_bone_that_carries_the_legs_is_in_the_lower_body():
    parents = rig("Pelvis Spine Spine1 Neck Head", *both("Spine *_Thigh", "Neck *_Clavicle"))
    assert body_part(parents, "upper_body") == ["Spine1", "Neck", "Head", "L_Clavicle", "R_Clavicle"]
    assert body_part(parents, "head") == ["Neck", "Head"]
    assert Anatomy(parents).hips() == "Pelvis"


def test_a_numbered_spine_is_rigifys_only_without_hips_below_it():
    spine = "spine spine.001 spine.002 spine.003 spine.004 spine.005 spine.006"
    metarig = rig(spine, *both("spine thigh.*"))
    assert Anatomy(metarig).hips() == "spine"
    assert body_part(metarig, "spine") == ["spine.001", "spine.002", "spine.003"]
    assert body_part(metarig, "head") == ["spine.004", "spine.005", "spine.006"]
    assert body_part(rig(f"hips {spine} head"), "spine") == spine.split()


def test_children_may_come_before_their_parents():
    parents = dict(reversed(figure("hand.L sword").items()))
    assert body_part(parents, "left_arm") == ["sword", "hand.L", "forearm.L", "upper_arm.L"]


def test_nameless_bones_have_halves_but_no_sides():
    parents = rig("a b c d e", "b f g h", "b i j k", "d l m n", "d o p q")
    assert Anatomy(parents).hips() == "b"
    assert body_part(parents, "lower_body") == list("abfghijk")
    assert body_part(parents, "spine") == ["c", "d"]
    assert body_part(parents, "head") == ["e"]
    with pytest.raises(AnimGraphError, match=r"left arm.*names with a side.*'upper_body'"):
        body_part(parents, "left_arm")


def test_arms_without_a_body():
    parents = rig(*both("root upper_arm.* hand.*"))
    assert body_part(parents, "right_arm") == ["upper_arm.R", "hand.R"]
    with pytest.raises(AnimGraphError, match="lower body"):
        body_part(parents, "lower_body")


@pytest.mark.parametrize("parents", [{}, rig("base boom bucket"), {"a": "b", "b": "a"}, {"a": "missing"}])
def test_a_rig_that_is_not_humanoid(parents):
    assert Anatomy(parents).hips() is None
    with pytest.raises(AnimGraphError, match="does not look humanoid"):
        body_part(parents, "lower_body")


def test_a_misspelt_part():
    with pytest.raises(AnimGraphError, match="did you mean 'left_arm'"):
        body_part(figure(), "leftarm")
