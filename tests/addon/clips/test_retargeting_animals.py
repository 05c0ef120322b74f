"""Clips between real animals, judged on Blender's evaluated bones against Blender playing the source."""

import bpy
import numpy as np
import pytest

import animgraph
from animgraph.animgraph_addon.clips.actions import clips_for, find_action
from animgraph.animgraph_addon.files import characters
from support.blender.scenes import attach, go, messages, open_rig, play, world_matrices
from support.graphs import clip
from support.processes import shared

#: The file, its walk, and the top and the paw of the hind and any front left leg.
ANIMALS = {
    "Fox": ("gltf/Fox.glb", "Walk", "b_LeftLeg01_015 b_LeftFoot02_018 b_LeftUpperArm_09 b_LeftHand_011"),
    "fox": ("blend/fox.blend", "Walk", "Back_Leg_Upper.L Back_Toes.L Front_Leg_Upper.L Front_Foot.L"),
    "cow": ("downloads/quaternius_cow/Cow.fbx", "Walk", "BackUpLeg.L BackFoot.L FrontUpLeg.L FrontFoot.L"),
    "wolf": ("downloads/quaternius_wolf/Wolf.fbx", "Walking", "Bone.008 Bone.010 Bone.017 Bone.019"),
    "raptor": ("blend/Velociraptor.blend", "Velociraptor_Walk", "BackUpLeg.L BackFoot.L"),
    "kaiju": ("gltf/kaiju-animations.glb", "Walk", "Back_Leg_Upper_L Back_Leg_Foot_L"),
}


def paws(rig, animal, frames):
    """(frame, leg, 2): how far each paw is ahead of its place at rest and above it, in leg heights."""
    names = ANIMALS[animal][2].split()
    rest = np.array([rig.matrix_world @ rig.data.bones[name].head_local for name in names])
    ahead = (rest[2] - rest[0]) * (1, 1, 0) if names[2:] else np.array((0, -1, 0))
    bones = [rig.pose.bones.find(name) for name in names[1::2]]
    ways = np.array([world_matrices(rig, frame)[bones][:, :3, 3] for frame in frames]) - rest[1::2]
    return ways @ np.array((ahead / np.linalg.norm(ahead), (0, 0, 1))).T / np.sqrt(rest[0, 2] * rest[-2, 2])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("source", "target"),
    [
        ("fox", "cow"),
        ("cow", "Fox"),
        ("wolf", "fox"),
        ("fox", "wolf"),
        ("raptor", "kaiju"),
    ],
)
def test_a_walk_takes_the_same_steps_on_another_animal(source, target):
    path, name, _ = ANIMALS[source]
    rig = open_rig(f"data/{path}")
    play(rig, action := find_action(name))
    rate, frames = bpy.context.scene.render.fps, np.arange(0, min(np.ptp(action.frame_range), 30), 2)
    expected = paws(rig, source, action.frame_range[0] + frames)
    rig = open_rig(f"data/{ANIMALS[target][0]}")
    characters.set_rate(bpy.context.scene, rate)
    bpy.context.scene.frame_start = 1
    bpy.data.batch_remove([action for action in bpy.data.actions if action.name.endswith(name)])
    (action,) = (each for each in animgraph.import_clips(shared(f"data/{path}")) if each.name == name)
    attach(rig, {"clip": clip(action.name)})
    assert not messages(rig) and action in clips_for(rig)
    found = paws(rig, target, 1 + frames)
    is_down = expected[..., 1] < np.quantile(expected[..., 1], 0.2, axis=0) + 0.01
    assert np.ptp(expected[..., 0]) > 0.4
    assert found[..., 0][is_down] == pytest.approx(expected[..., 0][is_down], abs=0.03)
    assert found[..., 1][is_down] == pytest.approx(0, abs=0.05)
    assert found[..., 1].max(axis=0) == pytest.approx(np.ptp(expected[..., 1], axis=0), abs=0.1)


@pytest.mark.slow
def test_an_animal_is_not_offered_the_clips_of_two_legs_though_their_bones_share_names():
    rig = open_rig(f"data/{ANIMALS['cow'][0]}")
    own = set(clips_for(rig))
    animgraph.import_clips([shared("data/blend/Velociraptor.blend"), shared("data/bvh/cmu16/16_55_run.bvh")])
    foxes = animgraph.import_clips(shared("data/gltf/Fox.glb"))
    assert len(own) == 6 and set(clips_for(rig)) == own | set(foxes)


@pytest.mark.slow
def test_a_long_foot_stays_on_the_ground_by_its_toes_when_a_short_one_lifts_its_heel():
    rig = open_rig(f"data/{ANIMALS['raptor'][0]}")
    animgraph.import_clips(shared(f"data/{ANIMALS['kaiju'][0]}"))
    attach(rig, {"clip": clip("Walk")})
    mesh, leg = next(each for each in rig.children if each.type == "MESH"), rig.data.bones["BackUpLeg.L"]
    for frame in range(1, 40, 3):
        go(frame)
        vertices = mesh.evaluated_get(bpy.context.evaluated_depsgraph_get()).data.vertices
        lowest = min((mesh.matrix_world @ vertex.co).z for vertex in vertices)
        assert lowest / leg.head_local.z == pytest.approx(0, abs=0.06)
    assert not messages(rig)
