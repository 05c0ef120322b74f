"""Constraints with settings drawn at random, on mirrored and sheared rigs, against Blender's evaluation."""

import random

import bpy
import numpy as np
import pytest
from mathutils import Euler

import animgraph
from animgraph.animgraph_addon.storage.armature import as_transforms, read_pose, read_skeleton
from animgraph.runtime import Parts, Quat, Transform, Vec
from animgraph.runtime.rig.constraint_graph import ConstraintGraph
from animgraph.runtime.rig.constraint_solvers import SOLVERS
from support.blender.rigs import (
    add_empty,
    add_pair,
    aim_error,
    constrain,
    control,
    key,
    placed,
    random_clip,
    rows,
)
from support.blender.scenes import add_action, add_rig, bone, go, matrices, messages, play

MODES = ("QUATERNION", "XYZ", "XZY", "YXZ", "YZX", "ZXY", "ZYX")
SPACES = ("WORLD", "POSE", "LOCAL", "LOCAL_WITH_PARENT", "CUSTOM")
#: Left to Blender, or no setting.
SKIPPED = {"use_bone_envelopes", "use_deform_preserve_volume", "set_inverse_pending"}
DRAWS = 40


def scale(rng):
    return rng.choice(
        [
            (1, 1, 1),
            [rng.uniform(0.6, 1.7) for _ in "xyz"],
            rng.sample([-1, 1, 1], 3),
            [rng.uniform(0.6, 1.7) * rng.choice((-1, 1)) for _ in "xyz"],
        ]
    )


def scatter(rng, each):
    each.rotation_mode, each.scale = rng.choice(MODES), scale(rng)
    each.location, each.rotation_euler = ([rng.uniform(-1.5, 1.5) for _ in "xyz"] for _ in range(2))
    each.rotation_quaternion = Euler(each.rotation_euler).to_quaternion()


def draw_settings(rng, made):
    for about in made.bl_rna.properties:
        name = about.identifier
        if name in SKIPPED or name in bpy.types.Constraint.bl_rna.properties or getattr(about, "is_array", 0):
            continue
        if about.type == "BOOLEAN":
            setattr(
                made, name, about.default or getattr(made, name) if rng.random() < 0.4 else rng.random() < 0.6
            )
        elif about.type == "ENUM":
            setattr(made, name, rng.choice(about.enum_items.keys()))
        elif about.type == "FLOAT":
            low, high = (-2, 0.8) if "min_" in name else (-0.3, 2)
            setattr(made, name, rng.uniform(max(about.hard_min + 0.1, low), min(about.hard_max, high)))
    made.influence = rng.choice((1.0, rng.random()))


def draw_constraint(rng, rig, kind):
    made = constrain(rig, kind)
    draw_settings(rng, made)
    if kind == "ARMATURE":
        for name in ("target", "other"):
            link = made.targets.new()
            link.target, link.subtarget, link.weight = rig, name, rng.random()
    elif rng.random() < 0.6:
        made.space_object, made.space_subtarget = rig, "other"
        made.owner_space = rng.choice(SPACES)
        if hasattr(made, "target"):
            made.target_space = rng.choice((*SPACES, "LOCAL_OWNER_ORIENT"))
    return made


@pytest.mark.slow
@pytest.mark.parametrize("kind", SOLVERS)
def test_any_settings_give_blenders_result_under_any_scale(kind):
    rng, rig = random.Random(kind), add_pair()
    rig.parent = add_empty("Holder")
    for draw in range(DRAWS):
        for each in (rig, rig.parent, *rig.pose.bones):
            scatter(rng, each)
        rig.data.bones["owner"].inherit_scale = rng.choice(("FULL", "FULL", "FIX_SHEAR", "ALIGNED", "NONE"))
        rig.data.bones["owner"].use_local_location = rng.random() < 0.7
        made = draw_constraint(rng, rig, kind)
        if kind == "CHILD_OF":
            bpy.context.view_layer.update()
            scatter(rng, rig.pose.bones["target"])
        shown, pose = matrices(rig, 1), posture_of(rig)
        if pose["owner"] and "half a turn" in str(pose.doubts):
            # Either way round is as short, and Blender's choice flickers.
            made.influence = 1
            shown, pose = matrices(rig, 1), posture_of(rig)
        assert rows(pose) == pytest.approx(shown, abs=1e-4 * np.abs(shown).max()), draw
        assert not pose.doubts
        rig.pose.bones["owner"].constraints.remove(made)


def posture_of(rig):
    """Of the channels that the rig holds now."""
    layout = animgraph.runtime.Layout(tuple(rig.pose.bones.keys()))
    pose = animgraph.runtime.Posture(
        ConstraintGraph(read_skeleton(rig)), layout.empty, Transform.from_rows(rig.matrix_world)
    )
    for index, numbers in enumerate(as_transforms(rig, read_pose(rig))):
        pose.set_local(index, Parts(Vec(*numbers[:3]), Quat(*numbers[3:7]), Vec(*numbers[7:])))
    return pose


def looking_at_a_ball(rig):
    """The bone 'tip' hangs from the constrained one, so it aims true only if we know where that is."""
    ball = add_empty(location=(3, 1, 2))
    look = {"type": "look_at", "bone_to_modify": "tip", "look_at_space": "object", "look_at_object": "Ball"}
    control(rig, random_clip(rig), look)
    return ball


@pytest.mark.parametrize("size", [(-1, 1, 1), (1, 2, 0.5)])
@pytest.mark.parametrize("kind", ["COPY_ROTATION", "DAMPED_TRACK", "STRETCH_TO", "TRACK_TO"])
def test_a_control_follows_constraints_when_the_rigs_parent_is_scaled_later(kind, size):
    rig = add_pair()
    rig.parent, rig.rotation_euler = add_empty("Holder"), (0.3, 0.5, 0.2)
    constrain(rig, kind, influence=0.7)
    ball = looking_at_a_ball(rig)
    go(2)
    rig.parent.scale = size
    go(3)
    assert aim_error(rig, "tip", ball.location) < 1e-4
    assert not messages(rig)


@pytest.mark.parametrize("space", ["WORLD", "CUSTOM"])
@pytest.mark.parametrize("kind", ["CHILD_OF", "COPY_TRANSFORMS", "LOCKED_TRACK", "COPY_LOCATION"])
@pytest.mark.parametrize("is_bone", [False, True])
def test_a_control_follows_a_constraint_to_another_object(kind, space, is_bone):
    rig, other = add_pair(), add_rig("Other") if is_bone else add_empty("Other")
    rig.location, bpy.context.scene.frame_end = (1, 0, 1), 4
    key(other, location={1: (1, 2, 0), 4: (0, -1, 3)}, rotation_euler={1: (0, 0, 0), 4: (1, 0.5, 0)})
    made = constrain(
        rig, kind, target=other, subtarget="knee" * is_bone, space_object=add_empty("Space", (2, 1, 0))
    )
    made.target_space = space
    go(1)
    ball = looking_at_a_ball(rig)
    for frame in (3, 2):
        go(frame)
        assert aim_error(rig, "tip", ball.location) < 1e-4
    assert not messages(rig)


def test_a_control_follows_keyed_settings_and_a_keyed_switch():
    rig = add_pair()
    made, ball = constrain(rig, "LIMIT_DISTANCE", limit_mode="LIMITDIST_ONSURFACE"), looking_at_a_ball(rig)
    key(made, distance={1: 0.5, 4: 3.0}, enabled={1: True, 4: False})
    for frame in (3, 4, 2):
        go(frame)
        assert aim_error(rig, "tip", ball.location) < 1e-4
    assert not messages(rig)


def test_the_whole_chain_of_a_spline_ik_is_doubted():
    rig = add_pair()
    bpy.ops.curve.primitive_bezier_curve_add()
    made = rig.pose.bones["owner"].constraints.new("SPLINE_IK")
    made.target, made.chain_count = bpy.context.object, 2
    play(rig, action := random_clip(rig))
    pose = animgraph.sample_clip(rig, action, 0)
    assert np.array(pose["base"].rows) == pytest.approx(matrices(rig, 0)[0], abs=1e-5) and not pose.doubts
    assert pose["arm"] and pose.doubts


def left_to_blender(rig, how):
    """Have Blender alone know where the bone 'owner' is."""
    if how == "IK":
        constrain(rig, "IK", chain_count=2)
    elif how == "driven channel":
        rig.driver_add(bone("owner", "location"), 0).driver.expression = "frame / 3"
    elif how == "driven influence":
        constrain(rig, "COPY_TRANSFORMS").driver_add("influence").driver.expression = "frame / 5"
    else:
        bpy.ops.curve.primitive_bezier_curve_add(location=(0, 1, 1))
        made = rig.pose.bones["owner"].constraints.new(how)
        made.target = bpy.context.object
    bpy.context.scene.frame_end = 4


@pytest.mark.parametrize("how", ["IK", "SPLINE_IK", "CLAMP_TO", "driven channel", "driven influence"])
def test_a_control_aims_true_from_a_bone_that_only_blender_can_evaluate(how):
    left_to_blender(rig := add_pair(), how)
    ball = looking_at_a_ball(rig)
    for frame in (3, 1, 2):
        go(frame)
        assert aim_error(rig, "tip", ball.location) < 1e-4
    assert not messages(rig)


def test_a_limb_reaches_from_a_spine_that_the_rigs_own_ik_bends():
    rig, bpy.context.scene.frame_end = add_rig(bones=("hips", "chest", "arm", "forearm", "hand")), 3
    made = rig.pose.bones["chest"].constraints.new("IK")
    made.target, ball = add_empty("Lean", (1, 0.5, 1.3)), add_empty(location=(1.5, 1.5, 1.5))
    reach = {"type": "two_bone_ik", "ik_bone": "hand", "effector_space": "object", "effector_object": "Ball"}
    control(
        rig, add_action("Bent", rig, {(bone("forearm", "rotation_quaternion"), 1): {0: 0.2, 9: 0.3}}), reach
    )
    go(2)
    assert (placed(rig, "hand").translation - ball.location).length < 1e-4
    assert not messages(rig)


@pytest.mark.parametrize("how", ["IK", "SPLINE_IK", "CLAMP_TO", "driven channel", "driven influence"])
def test_a_look_at_whose_chain_runs_into_such_a_bone_aims_true_and_does_not_feed_back(how):
    left_to_blender(rig := add_pair(), how)
    look = {"type": "look_at", "bone_to_modify": "tip", "chain_length": 3, "look_at_location": [3, 1, 2]}
    control(rig, random_clip(rig), look)
    first = matrices(rig, 2)
    for frame in (3, 1, 2):
        go(frame)
        assert aim_error(rig, "tip", (3, 1, 2)) < 1e-4
    assert (matrices(rig, 2) == first).all()
    assert not messages(rig)
