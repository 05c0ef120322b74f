"""A body is recognised under any convention, in any space, and whatever its names claim."""

import zlib
from dataclasses import replace

import numpy as np
import pytest

from animgraph.runtime import Bone, Skeleton
from animgraph.runtime.maths import rotations
from animgraph.runtime.rig.recognition.body import body_of
from animgraph.runtime.rig.recognition.joints import REQUIRED
from animgraph.runtime.rig.sides import other_side
from animgraph.runtime.rig.skeleton import RigSamples
from support.conventions import CONVENTIONS, convention

#: Centimetres with Y up, and a body that faces +X.
SPACES = {
    "y up": np.array([(100, 0, 0, 0), (0, 0, 100, 0), (0, -100, 0, 0), (0, 0, 0, 1.0)]),
    "turned": np.array([(0, -1, 0, 0), (1, 0, 0, 0), (0, 0, 1, 0), (0, 0, 0, 1.0)]),
}


def nameless(bone):
    return f"b{zlib.crc32(bone.encode())}"


def at(*position):
    rest = np.identity(4)
    rest[:3, 3] = position
    return rest


@pytest.mark.parametrize("space", SPACES)
@pytest.mark.parametrize("name", CONVENTIONS)
def test_each_convention_is_mapped_without_a_doubt(name, space):
    skeleton, expected = convention(name, SPACES[space])
    body, (left, _, up) = body_of(skeleton), SPACES[space][:3, :3].T
    assert (body.kind, body.bone_map, body.doubts) == ("biped", expected, {})
    assert body.up == pytest.approx(up / np.linalg.norm(up))
    assert np.cross(body.left, left) == pytest.approx(0) and body.left @ left > 0
    assert body.floor == 0 and body.leg_length * body.likely_unit == pytest.approx(0.82, abs=0.001)


@pytest.mark.parametrize("has_skin", [False, True])
@pytest.mark.parametrize("name", [name for name in CONVENTIONS if name != "3ds Max Biped"])
def test_each_convention_is_mapped_without_its_names(name, has_skin):
    skeleton, expected = convention(name, renamed=nameless)
    assert body_of(skeleton if has_skin else Skeleton(skeleton.bones)).bone_map == expected


def test_without_names_the_hips_of_a_3ds_max_biped_are_the_spine_bone_that_carries_its_legs():
    skeleton, expected = convention("3ds Max Biped", renamed=nameless)
    found = body_of(skeleton).bone_map
    assert found["hips"] == expected["spine_1"]
    assert {(j, b) for j, b in expected.items() if j.startswith(("left", "right", "head"))} < found.items()


@pytest.mark.parametrize("name", ["Mixamo", "Unreal", "Kinect"])
def test_sides_go_by_the_toes_where_the_names_are_swapped(name):
    skeleton, expected = convention(name, renamed=other_side)
    body = body_of(skeleton)
    assert body.bone_map == expected
    assert "other side" in body.doubts["left_thigh"]


@pytest.mark.parametrize(
    "swap",
    [("Arm", "UpLeg", "ForeArm", "Leg", "Hand", "Foot"), ("Leg", "UpLeg"), ("Arm", "Shoulder")],
    ids=str,
)
def test_misleading_names_give_way_to_the_shape(swap):
    pairs = [
        (f"{side}{a}", f"{side}{b}") for a, b in np.reshape(swap, (-1, 2)) for side in ("m:Left", "m:Right")
    ]
    names = dict(pairs) | {b: a for a, b in pairs}
    skeleton, expected = convention("Mixamo", renamed=lambda bone: names.get(bone, bone))
    assert {joint: body_of(skeleton).bone_map[joint] for joint in REQUIRED} == {
        j: expected[j] for j in REQUIRED
    }


def test_a_body_that_shows_no_front_is_doubted():
    assert "may be swapped" in body_of(convention("Roblox R15", renamed=nameless)[0]).doubts["left_thigh"]


@pytest.mark.parametrize(
    ("wrong", "joint", "reason"),
    [
        ({"left_shin": "RightLowerLeg", "right_shin": "LeftLowerLeg"}, "left_shin", "does not hang from"),
        ({"left_shin": "LeftFoot", "left_foot": "LeftToe"}, "left_shin", "'LeftLowerLeg' is this joint"),
        ({"left_foot": "Head"}, "left_foot", "bottom of the body"),
    ],
)
def test_a_given_map_is_kept_and_checked(wrong, joint, reason):
    skeleton, bone_map = convention("Xsens")
    body = body_of(Skeleton(skeleton.bones, bone_map | wrong))
    assert body.bone_map == bone_map | wrong
    assert reason in body.doubts[joint]


def test_a_given_map_with_swapped_sides_is_doubted():
    skeleton, bone_map = convention("Xsens")
    swapped = {joint: other_side(bone) for joint, bone in bone_map.items()}
    assert "other side" in body_of(Skeleton(skeleton.bones, swapped)).doubts["left_thigh"]


def test_hair_is_not_the_head():
    skeleton, expected = convention("Xsens", renamed=nameless)
    hair, parent = [], expected["head"]
    for index, (y, z) in enumerate([(0.11, 1.74), (0.18, 1.76), (0.22, 1.6), (0.22, 1.4)]):
        hair.append(Bone(f"c{index}", parent, at(0, y, z)))
        parent = hair[-1].name
    assert body_of(Skeleton([*skeleton.bones, *hair])).bone_map == expected


def test_a_rest_pose_that_is_a_heap_is_stood_up_by_its_clips():
    """Every bone points along X at rest, as in a BVH file whose rotations do all the work."""
    standing, expected = convention("Xsens")
    heads, bones, poses, turned = standing.rest[:, :3, 3], {}, {}, {-1: np.identity(3)}
    for index, bone in enumerate(standing.bones):
        parent, children = standing.parents[index], standing.children[index]
        offset = turned[parent].T @ (heads[index] - heads[parent] * (parent >= 0))
        bones[index] = replace(bone, rest=at(*offset + (bones[parent].rest[:3, 3] if parent >= 0 else 0)))
        turned[index] = turned[parent]
        if len(children) == 1:
            along = (heads[children[0]] - heads[index]) / np.linalg.norm(heads[children[0]] - heads[index])
            across = np.cross(along, (0.3, 1, 0.1)) / np.linalg.norm(np.cross(along, (0.3, 1, 0.1)))
            turned[index] = np.column_stack((along, across, np.cross(along, across)))
        poses[bone.name] = np.tile(
            (0, 0, 0, *rotations.from_matrix(turned[parent].T @ turned[index])), (3, 1)
        )
    body = body_of(Skeleton(bones.values(), samples=RigSamples(poses=poses)))
    assert body.bone_map == expected and not body.stands_at_rest
    assert body.up == pytest.approx((0, 0, 1)) and body.stance[:, :3, 3] == pytest.approx(heads, abs=1e-6)


def test_stub_legs_are_told_by_the_skin():
    bones = [Bone("a", None, at(0, 0, 0)), Bone("b", "a", at(0, 0, 0.2)), Bone("c", "b", at(0, 0, 0.4))]
    for side, x in (("1", 1), ("2", -1)):
        bones += [Bone(f"d{side}", "a", at(0.08 * x, 0, 0.2)), Bone(f"e{side}", "b", at(0.12 * x, 0, 0.35))]
    skin = np.array([(x, y, z) for x in (-0.15, 0.15) for y in (-0.1, 0.1) for z in (0, 0.3, 0.7)])
    body = body_of(Skeleton(bones, samples=RigSamples(skin)))
    assert [[bones[bone].name for bone in leg.bones] for leg in body.legs] == [["d1"], ["d2"]]
    assert body.leg_length == pytest.approx(0.2)


def test_an_animal_has_four_legs_a_neck_and_a_tail():
    chains = {
        "": [("hips", 0, 0.3, 0.6), ("spine_1", 0, 0.05, 0.62), ("spine_2", 0, -0.25, 0.62)],
        "spine_2": [("neck_1", 0, -0.38, 0.68), ("head", 0, -0.5, 0.8)],
        "hips": [("tail_1", 0, 0.4, 0.6), ("tail_2", 0, 0.55, 0.5), ("tail_3", 0, 0.65, 0.35)],
    }
    hind = [("thigh", 0.3, 0.55), ("shin", 0.22, 0.34), ("foot", 0.36, 0.15), ("toe", 0.33, 0.02)]
    front = [
        ("upper_arm", -0.3, 0.52),
        ("forearm", -0.24, 0.32),
        ("hand", -0.28, 0.1),
        ("front_toe", -0.31, 0.02),
    ]
    limbs = [
        (parent, [(f"{side}_{part}", x, y, z) for part, y, z in limb])
        for side, x in (("left", 0.1), ("right", -0.1))
        for parent, limb in (("hips", hind), ("spine_2", front))
    ]
    bones = {}
    for parent, chain in (*chains.items(), *limbs):
        for joint, *position in chain:
            bones[joint], parent = (
                Bone(nameless(joint), (parent and nameless(parent)) or None, at(*position)),
                joint,
            )
    body = body_of(Skeleton(bones.values()))
    assert (body.kind, body.bone_map) == ("quadruped", {joint: bone.name for joint, bone in bones.items()})
    assert [leg.label for leg in body.legs] == ["L", "R", "front.L", "front.R"]


def test_a_chain_is_no_body():
    body = body_of(Skeleton(Bone(f"b{i}", f"b{i - 1}" if i else None, at(0, 0, i)) for i in range(5)))
    assert (body.kind, body.legs) == ("other", []) and body.up == pytest.approx((0, 0, 1))


@pytest.mark.parametrize("angle", [0.0, np.pi / 2])
def test_a_character_that_rests_off_the_floor_or_lies_stands_where_its_clips_do(angle):
    standing, joints = convention("Xsens")
    space, turn = at(0.0, 3.0, -2.0), rotations.from_vector(np.array((angle, 0, 0)))
    space[:3, :3] = rotations.to_matrix(turn)
    resting, heads = convention("Xsens", space)[0], standing.rest[:, :3, 3]
    hips = standing.index[joints["hips"]]
    pose = (*heads[hips] - resting.rest[hips, :3, 3], *turn * (1, -1, -1, -1))
    skin = np.vstack((heads, heads * (1, 1, 0))) @ space[:3, :3].T + space[:3, 3]
    body = body_of(
        Skeleton(resting.bones, samples=RigSamples(skin, poses={joints["hips"]: np.array([pose])}))
    )
    # The skin of a rig that has to be stood up does not tell how thick its soles are.
    sole = heads[:, 2].min() * bool(angle)
    assert body.stance[:, :3, 3] == pytest.approx(heads - (0, 0, sole), abs=0.011) and body.floor == 0
