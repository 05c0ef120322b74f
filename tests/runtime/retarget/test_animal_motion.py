"""Clips between animals of other builds, against a walk whose footfalls are known."""

from dataclasses import replace

import numpy as np
import pytest

from animgraph.runtime import AnimGraphError, Skeleton
from animgraph.runtime.maths import rotations
from animgraph.runtime.retarget.retarget_rig import RetargetRig
from animgraph.runtime.retarget.retargeting import can_retarget
from animgraph.runtime.rig.recognition.body import body_of
from support.conventions import convention
from support.retargeting import animal, at, clip_of, played, retargeted, with_poses

FRAMES = np.arange(49)
#: Each leg's top, and its place in the cycle of 24 frames.
LEGS = {"left_thigh": 0, "right_thigh": 12, "left_upper_arm": 6, "right_upper_arm": 18}
PAWS = {"thigh": ("toe", "foot"), "upper_arm": ("front_toe", "hand")}


def paw(skeleton, top):
    side, _, part = top.partition("_")
    return next(name for each in PAWS[part] if (name := f"{side}_{each}") in skeleton.index)


def walk(source, curvature=1e-6):
    """Along an arc. Each paw is keyed to stand on its footprint for 16 frames, and then to take a step."""

    def on_arc(frames, point):
        turn = rotations.to_matrix(rotations.from_vector(np.outer(0.02 * frames * curvature, (0, 0, 1))))
        centre = np.array((1 / curvature, 0, 0))
        return turn @ (point - centre) + centre

    rest = {bone.name: bone.rest[:3, 3] for bone in source.bones}
    turns = {"hips": np.outer(0.02 * FRAMES * curvature, (0, 0, 1))}
    moves = {"hips": on_arc(FRAMES, rest["hips"]) - rest["hips"]}
    trunk, contacts = played(clip_of(turns, moves), source), {}
    for top, offset in LEGS.items():
        cycle, frame = np.divmod(FRAMES + offset, 24)
        step, name = np.clip((frame - 16) / 8, 0, 1), paw(source, top)
        goal = on_arc(24 * (cycle + step) - offset + 8, rest[name]) + np.outer(
            np.sin(np.pi * step), (0, 0, 0.2)
        )
        moves[name] = np.einsum("fji,fj->fi", trunk[name][:, :3, :3], goal - trunk[name][:, :3, 3])
        contacts[top] = frame <= 16
    return clip_of(turns, moves), contacts


def heads(matrices):
    return {name: each[:, :3, 3] for name, each in matrices.items()}


@pytest.mark.parametrize("curvature", [1e-6, 0.6])
@pytest.mark.parametrize(("theirs", "ours"), [(2, 2), (2, 3), (3, 2), (3, 3)])
def test_paws_stay_planted_and_legs_keep_their_lengths_and_bends(theirs, ours, curvature):
    source, target = animal(segments=theirs), animal(0.5, 1.2, ours, spine=4, neck=2, tail=5)
    clip, contacts = walk(source, curvature)
    found = heads(retargeted(clip, source, target))
    for top, is_down in contacts.items():
        points = found[paw(target, top)]
        assert points[is_down, 2] == pytest.approx(0.025, abs=1e-3)
        assert np.abs(np.diff(points, axis=0)[is_down[1:] & is_down[:-1]]).max() < 1e-3
        assert points[:, 2].max() == pytest.approx(0.125, abs=1e-3)
    for bone, parent in zip(target.bones[1:], target.parents[1:], strict=True):
        spans = np.linalg.norm(found[bone.name] - found[bone.parent], axis=1)
        assert spans == pytest.approx(np.linalg.norm((bone.rest - target.rest[parent])[:3, 3]), abs=1e-6)
    across = found["left_thigh"] - found["right_thigh"]
    for joints, sign in (("thigh shin foot", 1), ("upper_arm forearm hand", -1)):
        top, middle, end = (found[f"left_{joint}"] for joint in joints.split())
        assert (sign * (np.cross(middle - top, end - middle) * across).sum(axis=1) > 0).all()


def test_travel_goes_by_the_legs_unless_distances_are_kept_and_a_loop_closes():
    source, target = animal(), animal(0.5, 1.2, 3)
    for keeps_distances, metres in ((True, 0.96), (False, 0.48)):
        found = heads(retargeted(walk(source)[0], source, target, keeps_distances=keeps_distances))
        for points in found.values():
            assert points[-1] - points[0] == pytest.approx((0, -metres, 0), abs=1e-4)


@pytest.mark.parametrize("segments", [1, 2, 3])
def test_an_animal_at_rest_leaves_another_at_rest(segments):
    target = animal(2.0, 2.0, segments, spine=0)
    found = retargeted(clip_of({"hips": np.zeros((2, 3))}), animal(segments=3), target)
    assert np.array(list(found.values()))[:, 0] == pytest.approx(target.rest, abs=1e-6)


def test_stub_legs_swing_and_never_sink():
    source, target = animal(), animal(0.5, 1.0, 1)
    found = retargeted(walk(source)[0], source, target)
    soles = np.array([found[top] @ (0, 0, -0.5, 1) for top in LEGS])[..., 2]
    assert soles.reshape(2, 2, -1).min(axis=1) == pytest.approx(0, abs=2e-3)
    assert np.ptp(found["left_thigh"][:, 1, 2]) > 0.25


def test_a_neck_and_a_tail_spread_their_bends_over_more_bones():
    source, target = animal(neck=1, tail=2), animal(0.8, neck=3, tail=6)
    bend = np.tile((0, 0, 0.3), (2, 1))
    found = retargeted(clip_of(dict.fromkeys(("neck_1", "head", "tail_1", "tail_2"), bend)), source, target)
    for chain in (["neck_1", "neck_2", "neck_3", "head"], [f"tail_{i}" for i in range(1, 7)]):
        angles = np.array([np.arctan2(*found[name][0, 1::-1, 0]) for name in chain])
        assert angles[-1] == pytest.approx(0.6) and np.diff([0, *angles]).min() > 0.04


def test_a_tail_keeps_its_own_carriage_and_stays_off_the_ground():
    hanging = clip_of({"tail_1": np.tile((-1.3, 0, 0), (2, 1))})
    target = animal(0.8, tail=4)
    found = heads(retargeted(hanging, with_poses(animal(), hanging), target))
    assert found["tail_4"][0] == pytest.approx(target.rest[target.index["tail_4"], :3, 3])
    crouching = clip_of({"tail_1": np.tile((-1.3, 0, 0), (2, 1))}, {"hips": [(0, 0, -0.6)]})
    assert heads(retargeted(crouching, animal(), target))["tail_4"][0, 2] > 0


def test_a_rump_that_the_hips_and_the_tail_hang_from_goes_along():
    source, (hips, *others) = animal(), animal(0.5, 1.2, 3).bones
    bones = [replace(b, parent="rump") if b.name == "tail_1" else b for b in others]
    target = Skeleton(
        [at("rump", None, (0, 0.7, 0.55)), replace(hips, parent="rump", connected=True), *bones]
    )
    assert body_of(target).bone_map["tail_3"] == "tail_3"
    for points in heads(retargeted(walk(source)[0], source, target)).values():
        assert points[-1] - points[0] == pytest.approx((0, -0.48, 0), abs=1e-4)


@pytest.mark.parametrize("is_animals", [False, True])
def test_clips_for_two_legs_and_for_four_are_refused_on_each_other(is_animals):
    source, target = (animal(), convention("Mixamo")[0])[:: 1 if is_animals else -1]
    assert not can_retarget(RetargetRig("a", source), RetargetRig("b", target))
    with pytest.raises(
        AnimGraphError, match=f"goes on four legs.*made for {'two' if is_animals else 'four'}"
    ):
        retargeted(clip_of({source.bones[0].name: np.zeros((2, 3))}), source, target)


def on_two_legs(skeleton):
    """With front legs that are too short to reach the ground."""
    tops = {side: skeleton.rest[skeleton.index[f"{side}_upper_arm"], :3, 3] for side in ("left", "right")}
    bones = [
        at(bone.name, bone.parent, 0.7 * tops[bone.name.split("_")[0]] + 0.3 * bone.rest[:3, 3])
        if bone.name.endswith(("forearm", "hand", "front_toe"))
        else bone
        for bone in skeleton.bones
    ]
    return Skeleton(bones, skeleton.bone_map, samples=skeleton.samples)


def test_an_animal_on_two_legs_takes_the_steps_of_another_and_not_those_of_a_person():
    source, target = on_two_legs(animal()), on_two_legs(animal(0.5, 1.2, 3, spine=4, tail=5))
    clip, contacts = walk(source, 0.6)
    found = heads(retargeted(clip, source, target))
    for top in ("left_thigh", "right_thigh"):
        points, is_down = found[paw(target, top)], contacts[top]
        assert points[is_down, 2] == pytest.approx(0.025, abs=1e-3)
        assert np.abs(np.diff(points, axis=0)[is_down[1:] & is_down[:-1]]).max() < 1e-3
    assert body_of(target).kind == "biped"
    with pytest.raises(AnimGraphError, match="the target is not humanoid"):
        retargeted(clip, convention("Xsens")[0], target)
