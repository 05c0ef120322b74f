"""Twist bones, props and followers, on the skeletons of the common tools."""

import numpy as np
import pytest

from animgraph.runtime import Skeleton
from animgraph.runtime.retarget.retarget_rig import RetargetRig
from animgraph.runtime.retarget.retargeting import fits
from animgraph.runtime.rig.recognition.body import body_of
from support.conventions import convention
from support.retargeting import at, clip_of, played, retargeted, with_bones

RAMP = np.linspace(0, 1, 3)[:, None]


def roll(matrices):
    """About X, along which the left arm lies, on the last frame."""
    return float(np.arctan2(matrices[-1, 2, 1], matrices[-1, 1, 1]))


def resized(skeleton):
    """With longer arms, so that it is of another build."""
    bones = [at(b.name, b.parent, b.rest[:3, 3] * (1.3, 1, 1)) for b in skeleton.bones]
    return Skeleton(bones, samples=skeleton.samples)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        (
            "Unreal",
            {"upperarm_l": 0.4, "upperarm_twist_01_l": 0.2, "lowerarm_l": 0.4, "lowerarm_twist_01_l": 0.9},
        ),
        (
            "Character Creator",
            {"CC_L_UpperarmTwist01": 0, "CC_L_ForearmTwist01": 0.4, "CC_L_ForearmTwist02": 0.9},
        ),
        ("Daz", {"lShldrBend": 0, "lShldrTwist": 0.4, "lForearmBend": 0.4, "lForearmTwist": 1.4}),
        ("MMD", {"左腕": 0, "左腕捩": 0.4, "左ひじ": 0.4, "左手捩": 1.4}),
        ("Auto-Rig Pro", {"c_arm_twist_offset.l": 0, "arm_stretch.l": 0.4, "forearm_twist.l": 0.9}),
    ],
)
def test_twist_bones_take_their_share_of_a_roll(name, expected):
    clip = clip_of({"LeftShoulder": RAMP * (0.4, 0, 0), "LeftElbow": RAMP * (1.0, 0, 0)})
    target, bone_map = convention(name)
    found = retargeted(clip, convention("Names of joints")[0], resized(target))
    assert {bone: roll(found[bone]) for bone in expected} == pytest.approx(expected, abs=0.02)
    assert roll(found[bone_map["left_hand"]]) == pytest.approx(1.4, abs=0.02)


def test_twist_bones_and_followers_are_found_without_names():
    skeleton, _ = convention("Unreal")
    names = {name: f"b{index}" for name, index in skeleton.index.items()}
    helpers = body_of(convention("Unreal", renamed=names.get)[0]).helpers
    assert {t.bone for t in helpers.twists} == {i for name, i in skeleton.index.items() if "twist" in name}
    assert helpers.followers[skeleton.index["ik_foot_l"]] == skeleton.index["foot_l"]


def test_a_roll_in_the_sources_twist_bone_reaches_a_rig_that_has_none():
    clip = clip_of({"lShldrTwist": RAMP * (0.7, 0, 0)})
    found = retargeted(clip, convention("Daz")[0], resized(convention("Mixamo")[0]))
    assert roll(found["m:LeftArm"]) == pytest.approx(0.7, abs=0.02)


def test_twist_bones_that_were_added_to_the_clips_own_skeleton_turn_too():
    source, _ = convention("Mixamo")
    target = with_bones(source, at("cuff", "m:LeftForeArm", (0.605, 0.005, 1.45)))
    clip = clip_of({"m:LeftHand": RAMP * (1.0, 0, 0)})
    assert not fits(clip, RetargetRig("a", source), RetargetRig("b", target))
    assert roll(retargeted(clip, source, target)["cuff"]) == pytest.approx(0.5, abs=0.02)


STEP = clip_of(
    {"LeftHip": RAMP * (-0.8, 0, 0), "LeftKnee": RAMP * (1, 0, 0), "LeftShoulder": RAMP * (0, 1, 0)},
    {"Hips": RAMP * (0, -2, 0)},
)


@pytest.mark.parametrize(
    ("name", "pairs"),
    [
        ("Unreal", {"ik_foot_l": "foot_l", "ik_hand_l": "hand_l", "ik_hand_r": "hand_r"}),
        ("MMD", {"左足IK": "左足首", "左つま先IK": "左つま先", "左足D": "左足", "左ひざD": "左ひざ"}),
    ],
)
def test_bones_that_rest_on_a_joint_follow_it(name, pairs):
    target, _ = convention(name)
    for side, x in (("左", 0.1), ("右", -0.1)) if name == "MMD" else ():
        target = with_bones(
            target,
            at(f"{side}足D", f"腰キャンセル{side}", (x, 0, 0.9)),
            at(f"{side}ひざD", f"{side}足D", (x, -0.01, 0.5)),
            at(f"{side}足首D", f"{side}ひざD", (x, 0, 0.08)),
        )
    found = retargeted(STEP, convention("Names of joints")[0], resized(target))
    for follower, joint in pairs.items():
        assert found[follower] == pytest.approx(found[joint], abs=1e-6)


def in_hand(found, prop, hand):
    return np.linalg.inv(found[hand]) @ found[prop]


@pytest.mark.parametrize("name", ["weapon", "b99"])
def test_a_loose_prop_stays_with_its_hand_and_a_sheathed_one_with_the_hips(name):
    bones = at(name, "root", (1.05, -0.05, 1.42)), at("sword", "pelvis", (0.25, 0, 0.9))
    found = retargeted(
        STEP, convention("Names of joints")[0], with_bones(resized(convention("Unreal")[0]), *bones)
    )
    assert np.ptp(in_hand(found, name, "hand_l"), axis=0).max() < 1e-6
    assert np.ptp(in_hand(found, "sword", "pelvis"), axis=0).max() < 1e-6


@pytest.mark.parametrize("parent", ["root", "hand_l"])
def test_a_prop_is_twirled_thrown_and_hidden_as_its_counterpart_is(parent):
    source = with_bones(convention("Mixamo")[0], at("Prop1", "m:LeftHand", (0.8, 0, 1.42)))
    target = with_bones(resized(convention("Unreal")[0]), at("weapon_l", parent, (1.05, -0.05, 1.42)))
    turns = {"m:LeftArm": RAMP * (0, 1, 0), "Prop1": RAMP * (0, 0, 2)}
    clip = clip_of(turns, {"Prop1": RAMP * (0, 0, 0.5)}, {"Prop1": [(1, 1, 1), (1, 1, 1), (0, 0, 0)]})
    ours = in_hand(retargeted(clip, source, target), "weapon_l", "hand_l")
    theirs = in_hand(played(clip, source), "Prop1", "m:LeftHand")
    assert ours - ours[0] == pytest.approx(theirs - theirs[0], abs=0.02)


def test_a_prop_that_rests_on_the_floor_is_picked_up_as_its_namesake_is():
    plain, sword = convention("Unreal")[0], at("sword", "root", (0, 0.5, 0))
    clip = clip_of(moves={"sword": RAMP * (0.73, -0.5, 1.45)})
    found = retargeted(clip, with_bones(plain, sword), with_bones(resized(plain), sword))
    assert found["sword"][-1] == pytest.approx(found["hand_l"][-1], abs=0.01)


def test_a_bone_that_both_rigs_have_keeps_its_motion():
    source, _ = convention("Daz")
    clip = clip_of({"lowerJaw": RAMP * (0.3, 0, 0), "head": RAMP * (0, 0, 0.5)})
    assert roll(in_hand(retargeted(clip, source, resized(source)), "lowerJaw", "head")) == pytest.approx(0.3)
