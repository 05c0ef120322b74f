"""Bone maps that are guessed from the common naming schemes, and read from VRM tables."""

import numpy as np
import pytest

from animgraph.runtime import Bone, Skeleton
from animgraph.runtime.formats.bone_map_file import from_vrm
from animgraph.runtime.rig.recognition.body import body_of

#: Each joint of the trunk and the left side, with its parent and its position.
BODY = {
    "hips": (None, 0, 0, 0.95),
    "spine_1": ("hips", 0, 0, 1.1),
    "spine_2": ("spine_1", 0, 0, 1.3),
    "neck_1": ("spine_2", 0, 0, 1.5),
    "head": ("neck_1", 0, 0, 1.6),
    "left_shoulder": ("spine_2", 0.03, 0, 1.45),
    "left_upper_arm": ("left_shoulder", 0.2, 0, 1.45),
    "left_forearm": ("left_upper_arm", 0.48, 0, 1.45),
    "left_hand": ("left_forearm", 0.73, 0, 1.45),
    "left_thigh": ("hips", 0.1, 0, 0.9),
    "left_shin": ("left_thigh", 0.1, 0, 0.5),
    "left_foot": ("left_shin", 0.1, 0, 0.08),
    "left_toe": ("left_foot", 0.1, -0.13, 0.02),
}
SCHEMES = {
    "mixamo": (
        "m:Hips m:Spine m:Spine1 m:Neck m:Head m:{}Shoulder m:{}Arm "
        "m:{}ForeArm m:{}Hand m:{}UpLeg m:{}Leg m:{}Foot m:{}ToeBase",
        "Left Right",
    ),
    "unreal": (
        "pelvis spine_01 spine_02 neck_01 head clavicle_{} upperarm_{} "
        "lowerarm_{} hand_{} thigh_{} calf_{} foot_{} ball_{}",
        "l r",
    ),
    "vroid": (
        "J_C_Hips J_C_Spine J_C_Chest J_C_Neck J_C_Head J_{}_Shoulder J_{}_UpperArm "
        "J_{}_LowerArm J_{}_Hand J_{}_UpperLeg J_{}_LowerLeg J_{}_Foot J_{}_ToeBase",
        "L R",
    ),
    "asf": (
        "root lowerback thorax lowerneck head {}clavicle {}humerus "
        "{}radius {}wrist {}femur {}tibia {}foot {}toes",
        "l r",
    ),
    "joints": (
        "Hips Chest Chest2 Neck Head {}Collar {}Shoulder {}Elbow {}Wrist {}Hip {}Knee {}Ankle {}Toe",
        "Left Right",
    ),
    "nameless": ("a b c d e f{} g{} h{} i{} j{} k{} m{} n{}", "2 1"),
}


@pytest.mark.parametrize("facing", [1, -1])
@pytest.mark.parametrize("scheme", SCHEMES)
def test_a_map_is_guessed(scheme, facing):
    pattern, sides = SCHEMES[scheme]
    expected, bones = {}, {}
    for side, word, sign in zip(("left", "right"), sides.split(), (1, -1), strict=True):
        names = {joint: name.format(word) for joint, name in zip(BODY, pattern.split(), strict=True)}
        for joint, (parent, x, y, z) in BODY.items():
            rest = np.identity(4)
            rest[:3, 3] = x * sign * facing, y * facing, z
            expected[joint.replace("left", side)] = names[joint]
            bones[names[joint]] = Bone(names[joint], names.get(parent), rest)
    assert body_of(Skeleton(bones.values())).bone_map == expected


def test_vrm_tables_of_both_versions_are_read():
    old = ["hips", "upperChest", "leftLowerArm", "rightToes", "leftThumbProximal", "leftLittleDistal", "jaw"]
    new = [name.replace("ThumbProximal", "ThumbMetacarpal") for name in old]
    expected = dict(
        zip(
            ("hips", "spine_3", "left_forearm", "right_toe", "left_thumb_1", "left_pinky_3"),
            "abcdef",
            strict=True,
        )
    )
    assert (
        from_vrm(
            {"VRM": {"humanoid": {"humanBones": [{"bone": b, "node": i} for i, b in enumerate(old)]}}},
            "abcdefg",
        )
        == expected
    )
    assert (
        from_vrm(
            {"VRMC_vrm": {"humanoid": {"humanBones": {b: {"node": i} for i, b in enumerate(new)}}}}, "abcdefg"
        )
        == expected
    )
    assert from_vrm({}, "") == {}
    as_unity_spells = [{"bone": b[0].upper() + b[1:], "node": i} for i, b in enumerate(old)]
    assert from_vrm({"VRM": {"humanoid": {"humanBones": as_unity_spells}}}, "abcdefg") == expected
