"""Clips between humanoids whose rest poses, floors and limbs are not the usual ones."""

from dataclasses import replace

import numpy as np
import pytest

from animgraph.runtime import Skeleton
from animgraph.runtime.maths import rotations
from animgraph.runtime.maths.arrays import unit
from animgraph.runtime.retarget.humanoid_mask import anatomy_of, bone_map_of
from animgraph.runtime.rig.humanoid import body_part
from animgraph.runtime.rig.skeleton import RigSamples
from support.conventions import POSITIONS, convention
from support.retargeting import at, clip_of, played, retargeted, with_poses

SOURCE, JOINTS = convention("Names of joints")
WAVE = np.sin(np.linspace(0, 2 * np.pi, 31))[:, None]
#: On the spot, with one leg standing while the other kicks.
KICK = {
    "LeftHip": (WAVE + 1) * (-0.4, 0, 0),
    "LeftKnee": (WAVE + 1) * (0.4, 0, 0),
    "LeftShoulder": WAVE * (0, 0.5, 0),
    "LeftElbow": (WAVE + 1) * (0, 0, -0.5),
    "RightElbow": (WAVE + 1) * (0, 0, 0.5),
}


def rebuilt(skeleton, position=lambda point: point, is_skinned=True):
    """With longer arms and legs, and with a skin that is a vertex at each joint and under each foot."""
    bones = [at(b.name, b.parent, position(b.rest[:3, 3] * (1.3, 1, 1.2))) for b in skeleton.bones]
    soles = [position(np.array((x, y, 0))) for x in (-0.13, 0.13) for y in (-0.1, 0.05)]
    skin = np.array([bone.rest[:3, 3] for bone in bones] + soles)
    return Skeleton(bones, samples=RigSamples(skin) if is_skinned else None)


def way(found, start, end):
    return unit(found[end][:, :3, 3] - found[start][:, :3, 3])


def test_a_character_whose_origin_is_at_its_pelvis_stands_on_its_own_floor():
    target = rebuilt(SOURCE, lambda point: point - (0, 0, 1.14))
    found = retargeted(clip_of(KICK), SOURCE, target)
    assert found["RightAnkle"][:, 2, 3] == pytest.approx(0.096 - 1.14, abs=0.005)


@pytest.mark.parametrize("height", [-0.5, 0.7])
def test_a_capture_that_has_no_floor_is_put_on_the_ground_and_a_characters_clip_keeps_its_height(height):
    clip, target = clip_of(KICK, {"Hips": [(0, 0, height)]}), rebuilt(convention("SMPL")[0])
    assert retargeted(clip, SOURCE, target)["right_ankle"][:, 2, 3] == pytest.approx(0.096, abs=0.005)
    found = retargeted(
        clip, rebuilt(SOURCE), rebuilt(convention("SMPL")[0], lambda point: point * (0.7, 1, 1))
    )
    assert found["right_ankle"][:, 2, 3] == pytest.approx(0.096 + height, abs=0.005)


def test_a_bare_skeleton_whose_feet_dangle_stays_in_the_air():
    clip = clip_of(KICK | {"RightAnkle": 0 * WAVE + (0.7, 0, 0)}, {"Hips": [(0, 0, 0.7)]})
    assert retargeted(clip, SOURCE, rebuilt(SOURCE))["RightAnkle"][:, 2, 3].min() > 0.7


def test_a_foot_that_swings_low_is_not_dragged_over_the_ground():
    clip = clip_of(moves={"LeftHip": WAVE * (0, 0.3, 0) + (0, 0, 0.03)})
    found = retargeted(clip, SOURCE, rebuilt(SOURCE))
    assert found["LeftAnkle"][15, 2, 3] - 0.096 == pytest.approx(0.036, abs=0.003)


def test_a_character_that_rests_facing_aside_goes_by_the_way_that_its_clips_face():
    aside = rebuilt(SOURCE, lambda point: np.array((-point[1], point[0], point[2])))
    own = clip_of({"Hips": np.tile((0, 0, -np.pi / 2), (3, 1))})
    aside = with_poses(aside, own)
    for found in (retargeted(own, aside, SOURCE), retargeted(clip_of(KICK), SOURCE, aside)):
        assert way(found, "RightHip", "LeftHip")[:, 0] == pytest.approx(1, abs=0.01)


def test_a_rest_pose_that_is_a_heap_gives_a_trunk_as_twisted_and_bent_as_the_sources():
    """Each bone lies along its own Z, so the clip has to raise the arms and lower the legs."""
    upright, heads = {}, {}
    for bone in SOURCE.bones:
        sign = 1 if "Left" in bone.name else -1
        is_leg = bone.name.endswith(("Hip", "Knee", "Ankle", "Toe"))
        is_arm = bone.name.endswith(("Collar", "Shoulder", "Elbow", "Wrist"))
        upright[bone.name] = rotations.from_vector(np.array((np.pi * is_leg, sign * np.pi / 2 * is_arm, 0)))
        offset = bone.rest[:3, 3] - SOURCE.rest[SOURCE.index[bone.parent or bone.name], :3, 3]
        heads[bone.name] = heads.get(bone.parent, 0) + offset @ rotations.to_matrix(
            upright[bone.parent or "Hips"]
        )
    heap = Skeleton([at(bone.name, bone.parent, heads[bone.name]) for bone in SOURCE.bones])
    turns = KICK | {"Chest2": WAVE * (0, 0, 0.1) + (0.2, 0, 0.35), "Head": 0 * WAVE + (0, 0, -0.2)}
    expected = played(clip_of(turns), SOURCE)
    world = {
        name: rotations.multiply(rotations.from_matrix(m[:, :3, :3]), upright[name])
        for name, m in expected.items()
    }
    local = {
        b.name: rotations.multiply(rotations.inverse(world[b.parent]), world[b.name])
        if b.parent
        else world[b.name]
        for b in SOURCE.bones
    }
    clip = clip_of({name: rotations.to_vector(q) for name, q in local.items()}, {"Hips": [POSITIONS["hips"]]})
    found = retargeted(clip, with_poses(Skeleton(heap.bones, JOINTS), clip), rebuilt(SOURCE))
    for name in ("Chest2", "Head", "LeftShoulder", "LeftHip"):
        assert found[name][:, :3, :3] == pytest.approx(expected[name][:, :3, :3], abs=0.06), name


def stubs(*without):
    """Its skin shows where its limbs end."""
    full = rebuilt(SOURCE)
    bones = [bone for bone in full.bones if not bone.name.endswith(without)]
    skin = np.vstack([full.samples.skin[:-4], [(x, 0, 0) for x in (-0.13, 0.13)]])
    bone_map = {joint: bone for joint, bone in JOINTS.items() if not bone.endswith(without)}
    return Skeleton(bones, bone_map, samples=replace(full.samples, skin=skin))


def test_limbs_of_one_bone_point_at_the_sources_hands_and_feet():
    clip = clip_of(KICK)
    found, expected = (
        retargeted(clip, SOURCE, stubs("Elbow", "Wrist", "Knee", "Ankle", "Toe")),
        played(clip, SOURCE),
    )
    assert found["LeftShoulder"][:, :3, 0] == pytest.approx(
        way(expected, "LeftShoulder", "LeftWrist"), abs=0.03
    )
    assert -found["LeftHip"][:, :3, 2] == pytest.approx(way(expected, "LeftHip", "LeftAnkle"), abs=0.03)
    assert (found["RightHip"] @ (0, 0, -1.08, 1))[:, 2] == pytest.approx(0, abs=0.005)


def test_limbs_without_hands_and_feet_bend_and_stand():
    clip = clip_of(KICK)
    found, expected = retargeted(clip, SOURCE, stubs("Wrist", "Ankle", "Toe")), played(clip, SOURCE)
    assert found["LeftElbow"][:, :3, 0] == pytest.approx(way(expected, "LeftElbow", "LeftWrist"), abs=0.04)
    assert -found["LeftKnee"][:, :3, 2] == pytest.approx(way(expected, "LeftKnee", "LeftAnkle"), abs=0.03)
    assert (found["RightKnee"] @ (0, 0, -0.6, 1))[:, 2] == pytest.approx(0, abs=0.005)


def test_the_clip_of_a_rig_with_stubs_swings_straight_limbs():
    source, clip = stubs("Elbow", "Wrist", "Knee", "Ankle", "Toe"), clip_of({"LeftHip": KICK["LeftHip"]})
    found, swung = retargeted(clip, source, SOURCE), -played(clip, source)["LeftHip"][:, :3, 2]
    assert way(found, "LeftHip", "LeftKnee") == pytest.approx(swung, abs=1e-6)
    assert way(found, "LeftKnee", "LeftAnkle") == pytest.approx(swung, abs=1e-6)
    assert found["RightAnkle"][:, 2, 3] == pytest.approx(0.08, abs=0.005)


@pytest.mark.parametrize("travel", [0.0, 3.0, -3.0])
def test_the_wide_swing_of_stubs_becomes_a_walk_with_knees_and_planted_feet(travel):
    swings = {"LeftHip": WAVE * (1.0, 0, 0), "RightHip": WAVE * (-1.0, 0, 0)}
    clip = clip_of(swings, {"Hips": np.linspace(0, 1, 31)[:, None] * (0, -travel, 0)})
    found = retargeted(clip, stubs("Elbow", "Wrist", "Knee", "Ankle", "Toe"), SOURCE)
    ankle, leg = found["LeftAnkle"][:, :3, 3] - found["LeftHip"][:, :3, 3] * (1, 1, 0), 0.82
    # The left leg goes back from the first frame, and forwards around the middle one.
    stance, swing = (slice(9, 22), 0) if travel < 0 else (slice(0, 7), 15)
    steps = np.diff(ankle[stance, 1])
    assert np.ptp(ankle[:, 1]) == pytest.approx(2 * leg * np.sin(0.35), abs=0.04)
    assert np.ptp(steps) < 0.1 * np.abs(steps).mean()
    lifts = np.min(
        [found[name][:, 2, 3] - SOURCE.rest[SOURCE.index[name], 2, 3] for name in ("LeftAnkle", "LeftToe")],
        axis=0,
    )
    assert lifts[stance] == pytest.approx(0, abs=0.005) and lifts[swing] > 0.04
    assert found["Hips"][-1, 1, 3] - found["Hips"][0, 1, 3] == pytest.approx(-0.31 * travel, abs=0.1)


def test_a_body_part_goes_by_the_body_where_the_names_have_the_sides_swapped():
    skeleton, _ = convention("Unreal", np.diag((-1.0, 1, 1, 1)))
    leg = body_part(anatomy_of(skeleton, bone_map_of(skeleton)), "left_leg")
    assert {"thigh_r", "calf_twist_01_r", "ik_foot_r"} <= set(leg) and not any("_l" in name for name in leg)
