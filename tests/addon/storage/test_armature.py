import itertools

import bpy
import numpy as np
import pytest

import animgraph
from animgraph.runtime import Layout, Pose
from support.blender.scenes import add_rig, matrices

SCALE_MODES = ("FULL", "FIX_SHEAR", "ALIGNED", "AVERAGE", "NONE", "NONE_LEGACY")


def posed_at_random(rig, seed, mirrored=False):
    rng, bones = np.random.default_rng(seed), rig.pose.bones
    layout = Layout(tuple(bones.keys()))
    pose = Pose(layout.empty.data.copy(), layout)
    for i, bone in enumerate(bones):
        q = rng.normal(size=4)
        bone.rotation_quaternion = pose.rotation[i] = q / np.linalg.norm(q)
        bone.location = pose.location[i] = rng.normal(size=3)
        bone.scale = pose.scale[i] = rng.uniform(0.5, 2, 3) * ([-1, 1, 1] if mirrored and not i else 1)
    return pose


@pytest.mark.parametrize(
    ("scale", "rotation", "local", "connected"), list(itertools.product(SCALE_MODES, *[(True, False)] * 3))
)
def test_matrices_equal_blenders_under_sheared_and_mirrored_parents(scale, rotation, local, connected):
    rig = add_rig(bones="abcd")
    bpy.ops.object.mode_set(mode="EDIT")
    for name in "acd":
        bone = rig.data.edit_bones[name]
        bone.inherit_scale, bone.use_inherit_rotation, bone.use_local_location = scale, rotation, local
    rig.data.edit_bones["c"].use_connect = connected
    bpy.ops.object.mode_set(mode="OBJECT")
    for mirrored in (False, True):
        pose = posed_at_random(rig, 5, mirrored)
        assert animgraph.read_skeleton(rig).matrices(pose) == pytest.approx(matrices(rig), abs=1e-4)


def test_some_bones_of_a_batch_have_the_bits_of_all_bones_alone():
    rig = add_rig(bones="abcd")
    skeleton, poses = animgraph.read_skeleton(rig), [posed_at_random(rig, seed) for seed in range(3)]
    batch = skeleton.matrices(Pose(np.array([pose.data for pose in poses]), poses[0].layout), [2, 0])
    assert (batch == [skeleton.matrices(pose)[[2, 0]] for pose in poses]).all()


@pytest.mark.parametrize("scale", SCALE_MODES)
def test_a_parent_of_zero_scale_gives_finite_matrices(scale):
    rig = add_rig()
    rig.data.bones["knee"].inherit_scale = scale
    pose = posed_at_random(rig, 1)
    pose.scale[0] = 0
    assert np.isfinite(animgraph.read_skeleton(rig).matrices(pose)).all()
