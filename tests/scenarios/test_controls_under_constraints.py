"""Controls that move bones which an IK chain, an Action constraint or a driver also moves."""

import bpy
import numpy as np
import pytest
from mathutils import Matrix, Quaternion, Vector

from animgraph.animgraph_addon import versions
from support.blender.rigs import add_empty, add_pair, aim_error, constrain, control, placed, random_clip
from support.blender.scenes import add_action, add_rig, bone, curve, go, matrices, messages

GOAL = (0.9, -0.6, 2.2)
REACH = {"type": "two_bone_ik", "ik_bone": "hand", "effector_location": GOAL}
FABRIK = {
    "type": "fabrik",
    "tip_bone": "hand",
    "effector_location": GOAL,
    "precision": 1e-6,
    "max_iterations": 200,
}
LOOK = {"type": "look_at", "bone_to_modify": "owner", "look_at_location": [3, 1, 2]}


def add_arm():
    """A bent arm and its clip. The bones 'goal' and 'pole' have no parent."""
    rig = add_rig(bones=("chest", "arm", "forearm", "hand", "goal", "pole"))
    bpy.ops.object.mode_set(mode="EDIT")
    rig.data.edit_bones["goal"].parent = rig.data.edit_bones["pole"].parent = None
    rig.data.edit_bones["pole"].head = (2, 2, 1)
    bpy.ops.object.mode_set(mode="OBJECT")
    bpy.context.scene.frame_end = 4
    rotations = {"arm": Quaternion((0.2, 0.9, -0.3)), "forearm": Quaternion((0.7, 0.3, 0.2))}
    curves = {
        (bone(name, "rotation_quaternion"), i): {0: value, 9: value}
        for name, rotation in rotations.items()
        for i, value in enumerate(rotation)
    }
    return rig, add_action("Bent", rig, curves)


def add_ik(rig, has_pole=False):
    made = rig.pose.bones["forearm"].constraints.new("IK")
    made.target, made.subtarget, made.chain_count = rig, "goal", 2
    if has_pole:
        made.pole_target, made.pole_subtarget = rig, "pole"
    return made


def miss(rig, frame=2):
    go(frame)
    return (placed(rig, "hand").translation - Vector(GOAL)).length


def add_action_constraint(rig, owner, steering, **settings):
    curves = {(bone(owner, "rotation_quaternion"), i): {0: 0, 4: 0.1 * i, 10: -0.3} for i in (1, 2, 3)}
    curves |= {(bone(owner), 1): {0: 0, 10: 0.3}, (bone(owner, "scale"), 0): {0: 1, 10: 1.2}}
    made = rig.pose.bones[owner].constraints.new("ACTION")
    made.action = add_action("Corrective", rig, curves, "BEZIER")
    if versions.HAS_SLOTS:
        made.action_slot = made.action.slots[0]
    usual = {
        "target": rig,
        "subtarget": steering,
        "target_space": "LOCAL",
        "min": -1,
        "max": 1.5,
        "frame_end": 10,
    }
    for name, value in (usual | settings).items():
        setattr(made, name, value)
    return made


@pytest.mark.parametrize("is_hinge", [False, True])
@pytest.mark.parametrize("has_pole", [False, True])
@pytest.mark.parametrize("node", [REACH, FABRIK], ids=["two-bone", "fabrik"])
def test_a_limb_reaches_at_any_influence_of_its_ik_and_does_not_jump_at_the_full_one(
    node, has_pole, is_hinge
):
    rig, action = add_arm()
    made, shown = add_ik(rig, has_pole), {}
    rig.pose.bones["forearm"].lock_ik_y = rig.pose.bones["forearm"].lock_ik_z = is_hinge
    control(rig, action, node)
    for made.influence in (0.0, 0.3, 0.7, 0.999, 1.0):
        assert miss(rig) < 1e-4
        assert not messages(rig)
        shown[made.influence > 0.9995] = np.array(placed(rig, "forearm"))
    # With a pole, Blender's own solver drifts off it unless the joint is a hinge.
    if is_hinge or not has_pole:
        assert shown[False] == pytest.approx(shown[True], abs=0.02)


@pytest.mark.parametrize("influence", [0.5, 1.0])
def test_a_hand_that_hangs_from_an_ik_chain_takes_its_end_rotation(influence):
    rig, action = add_arm()
    add_ik(rig).influence = influence
    control(rig, action, REACH | {"end_rotation": "effector", "effector_rotation": [0.5, 0, 0]})
    assert miss(rig) < 1e-4
    assert placed(rig, "hand").to_euler()[:] == pytest.approx((0.5, 0, 0), abs=1e-4)
    assert not messages(rig)


@pytest.mark.parametrize("how", ["driver", "action"])
@pytest.mark.parametrize("node", [REACH, FABRIK], ids=["two-bone", "fabrik"])
def test_a_limb_reaches_though_its_own_bones_are_driven(node, how):
    rig, action = add_arm()
    if how == "driver":
        rig.driver_add(bone("forearm"), 1).driver.expression = "frame / 10"
    else:
        add_action_constraint(rig, "forearm", "goal")
    control(rig, action, node)
    assert max(miss(rig, frame) for frame in (3, 1, 2)) < 1e-4
    assert not messages(rig)


@pytest.mark.parametrize(
    "settings",
    [
        *({"mix_mode": f"{when}{how}"} for when in ("BEFORE", "AFTER") for how in ("", "_FULL", "_SPLIT")),
        {"transform_channel": "ROTATION_Z", "min": -60, "max": 60},
        {"transform_channel": "SCALE_Y", "target_space": "WORLD", "influence": 0.6},
        {"use_eval_time": True, "eval_time": 0.3, "target": None},
        {"frame_start": 9, "frame_end": 2},
    ],
    ids=str,
)
def test_a_look_at_aims_true_through_an_action_constraint(settings):
    add_action_constraint(rig := add_pair(), "owner", "target", **settings)
    control(
        rig, random_clip(rig), LOOK | {"bone_to_modify": "tip", "chain_length": 4, "target_behind": "track"}
    )
    for frame in (3, 1, 2):
        go(frame)
        assert aim_error(rig, "tip", (3, 1, 2)) < 1e-4
    assert not messages(rig)


@pytest.mark.parametrize("mix_mode", ["AFTER_FULL", "BEFORE_FULL", "BEFORE_SPLIT"])
def test_a_bone_with_an_action_constraint_aims_true_also_after_that_action_is_edited(mix_mode):
    made = add_action_constraint(rig := add_pair(), "owner", "target", mix_mode=mix_mode)
    control(rig, random_clip(rig), LOOK)
    for _ in range(2):
        go(2)
        assert aim_error(rig, "owner", (3, 1, 2)) < 1e-4
        curve(made.action, bone("owner", "rotation_quaternion"), 1).keyframe_points[1].co.y = 0.6
    assert not messages(rig)


@pytest.mark.parametrize(
    "how", ["AFTER_FULL", "AFTER_SPLIT", "BEFORE_FULL", "BEFORE_SPLIT", "child of", "driver"]
)
def test_modify_bone_adds_its_rotation_and_not_the_constraints_offset_again(how):
    rig, bpy.context.scene.frame_end = add_pair(), 4
    if how == "driver":
        rig.driver_add(bone("owner", "scale"), 1).driver.expression = "frame / 3"
    elif how == "child of":
        constrain(rig, "CHILD_OF")
    else:
        made = add_action_constraint(rig, "owner", "target", mix_mode=how)
        curve(made.action, bone("owner", "scale")).mute = True
    control(rig, action := random_clip(rig))
    go(2)
    incoming = placed(rig, "owner")
    wanted = Matrix.Rotation(1, 4, "X") @ incoming
    wanted.translation = incoming.translation
    control(rig, action, ROTATE)
    go(2)
    assert np.array(placed(rig, "owner")) == pytest.approx(np.array(wanted), abs=1e-4)
    assert not messages(rig)


@pytest.mark.parametrize("mode", ["QUATERNION", "ZXY"])
def test_a_look_at_rotates_the_parents_of_a_bone_whose_rotation_is_driven(mode):
    rig, action = add_arm()
    rig.pose.bones["forearm"].rotation_mode = mode
    path = bone("forearm", "rotation_quaternion" if mode == "QUATERNION" else "rotation_euler")
    rig.driver_add(path, 2).driver.expression = "frame / 7"
    control(rig, action, LOOK | {"bone_to_modify": "hand", "chain_length": 4})
    for frame in (3, 1):
        go(frame)
        assert aim_error(rig, "hand", (3, 1, 2)) < 1e-4
    assert not messages(rig)


@pytest.mark.parametrize("target", ["bone", "object"])
def test_a_bone_follows_the_end_of_an_ik_chain_that_it_steers(target):
    rig, action = add_arm()
    made = add_ik(rig, has_pole=True)
    if target == "object":
        made.target, made.subtarget = add_empty(location=GOAL), ""
    control(rig, action)
    go(2)
    elbow = placed(rig, "forearm")
    control(
        rig, action, {"type": "copy_bone_with_offset", "bone_to_copy": "forearm", "bone_to_modify": "pole"}
    )
    go(2)
    assert np.array(placed(rig, "pole")) == pytest.approx(np.array(elbow), abs=1e-4)
    assert not messages(rig)


def reading_its_parent(rig):
    driver = rig.driver_add(bone("owner"), 0).driver
    driver.type, variable = "SUM", driver.variables.new()
    variable.type, variable.targets[0].id, variable.targets[0].bone_target = "TRANSFORMS", rig, "arm"


def on_a_curve(rig, kind):
    bpy.ops.curve.primitive_bezier_curve_add(location=(0, 1, 1))
    rig.pose.bones["owner"].constraints.new(kind).target = bpy.context.object


ROTATE = {"type": "modify_bone", "bone_to_modify": "owner", "rotation_mode": "add", "rotation": [1, 0, 0]}
NO_ANSWER = {
    "look in IK": (
        lambda rig: constrain(rig, "IK", chain_count=2),
        LOOK,
        "overridden by the constraint 'IK'",
    ),
    "rotate in IK": (
        lambda rig: constrain(rig, "IK", chain_count=2),
        ROTATE,
        "overridden by the constraint 'IK'",
    ),
    "spline": (lambda rig: on_a_curve(rig, "SPLINE_IK"), LOOK, "'Spline IK'"),
    "clamp": (lambda rig: on_a_curve(rig, "CLAMP_TO"), LOOK, "would change 'Clamp To' on 'owner'"),
    "feedback": (reading_its_parent, LOOK | {"chain_length": 2}, "would change 'a driver' on 'owner'"),
}


@pytest.mark.parametrize("case", NO_ANSWER)
def test_a_control_that_has_no_answer_says_why_and_passes_its_input_on(case):
    (set_up, node, reason), rig, bpy.context.scene.frame_end = NO_ANSWER[case], add_pair(), 4
    set_up(rig)
    control(rig, action := random_clip(rig))
    incoming = matrices(rig, 2)
    control(rig, action, node)
    assert matrices(rig, 2) == pytest.approx(incoming, abs=1e-5)
    (message,) = messages(rig)
    assert reason in message and "passed on" in message
