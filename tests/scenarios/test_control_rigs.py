"""Controls on rigs with constraints, judged on the deform bones as Blender evaluates them."""

import copy

import bpy
import numpy as np
import pytest
from mathutils import Quaternion, Vector

import animgraph
from support.blender.rigs import RIG_MATRIX, add_empty, aim_error, control, key, placed, rows
from support.blender.scenes import add_action, bone, go, matrices, messages, open_rig, play

#: In metres. Blender's own IK solver stops short of its target.
OURS, BLENDERS = 1e-4, 1e-3
#: The top and the end of each limb, its switch, and a reachable position as the top's parent sees it.
LIMBS = {
    "arm": ("DEF-upper_arm.L", "DEF-forearm.L", "DEF-hand.L", "upper_arm_parent.L"),
    "leg": ("DEF-thigh.L", "DEF-shin.L", "DEF-foot.L", "thigh_parent.L"),
}
POSED = {
    ("root", "location"): (0.8, -0.6, 0.2),
    ("root", "rotation_quaternion"): Quaternion((0.1, 0.2, 0.9)),
    ("torso", "location"): (0.05, 0.1, -0.15),
    ("torso", "rotation_quaternion"): Quaternion((0.3, 0.1, -0.4)),
    ("chest", "rotation_quaternion"): Quaternion((0.3, -0.2, 0.3)),
    ("hips", "rotation_quaternion"): Quaternion((-0.1, 0.2, 0.1)),
}


@pytest.fixture
def rig(rigify_file):
    bpy.ops.wm.open_mainfile(filepath=str(rigify_file))
    bpy.data.objects["rig"].matrix_world = RIG_MATRIX.normalized()
    return bpy.data.objects["rig"]


def posing(rig, more=None):
    """A clip that goes from rest on the graph's frame 1 to POSED on frame 11."""
    curves = {}
    for (name, what), values in POSED.items():
        rest = getattr(rig.pose.bones[name], what)
        curves |= {(bone(name, what), i): {0: rest[i], 10: v, 20: v} for i, v in enumerate(values)}
    return add_action("Posing", rig, curves | (more or {}))


def switch(rig, limb, value, name="IK_FK"):
    rig.pose.bones[LIMBS[limb][3]][name] = value
    rig.update_tag()


def reach(end, kind="two_bone_ik", **more):
    name = "ik_bone" if kind == "two_bone_ik" else "tip_bone"
    return {"type": kind, name: end, "effector_space": "object", "effector_object": "Ball", **more}


def miss(rig, top, end, offset=(0.15, -0.25, -0.25), frame=11):
    """How far the end is from the ball, which is put within reach."""
    go(frame)
    ball = bpy.data.objects["Ball"]
    ball.location = placed(rig, top).translation + placed(rig).to_3x3() @ Vector(offset)
    go(frame)
    return (placed(rig, end).translation - ball.location).length


@pytest.mark.slow
@pytest.mark.parametrize("fk", [0.0, 1.0])
def test_every_bone_that_is_not_doubted_is_where_blender_has_it(rig, fk):
    for limb in LIMBS:
        switch(rig, limb, fk)
    play(rig, action := posing(rig, {bone("foot_heel_ik.L", "rotation_euler"): {0: 0.4}}))
    shown, doubted, fresh = matrices(rig, 10), [], animgraph.sample_clip(rig, action, 10 / 24)
    for index, each in enumerate(rig.pose.bones):
        pose = copy.deepcopy(
            fresh, {id(fresh.constraint_graph): fresh.constraint_graph, id(fresh.skeleton): fresh.skeleton}
        )
        matrix = np.array(pose[index].rows)
        if pose.doubts:
            doubted.append(each.name)
        elif index not in pose.constraint_graph.unsure or (fk and each.name.endswith(".L")):
            assert matrix == pytest.approx(shown[index], abs=1e-4), each.name
    assert "DEF-spine.006" not in doubted
    assert ("DEF-shin.L" in doubted) != bool(fk)


@pytest.mark.slow
@pytest.mark.parametrize("fk", [0.0, 1.0])
@pytest.mark.parametrize(
    ("limb", "names"),
    [("arm", ("DEF-hand.L", "hand_ik.L", "hand_fk.L")), ("leg", ("DEF-foot.L", "foot_ik.L", "foot_fk.L"))],
)
def test_two_bone_ik_hits_its_target_whichever_bone_is_named(rig, limb, names, fk):
    (top, _, end, _), action = LIMBS[limb], posing(rig)
    add_empty()
    switch(rig, limb, fk)
    for name in names:
        control(rig, action, reach(name))
        assert miss(rig, top, end) < (OURS if fk else BLENDERS), name
        assert not messages(rig)


@pytest.mark.parametrize("fk", [0.0, 1.0])
def test_ik_moves_the_controls_that_an_animator_would(rig, fk):
    add_empty()
    switch(rig, "leg", fk)
    control(rig, posing(rig), reach("DEF-foot.L"))
    miss(rig, "DEF-thigh.L", "DEF-foot.L")
    moved = {each.name for each in rig.pose.bones if not each.matrix_basis.is_identity}
    assert moved - {name for name, _ in POSED} == ({"thigh_fk.L", "shin_fk.L"} if fk else {"foot_ik.L"})


@pytest.mark.parametrize("by", ["clip", "hand"])
def test_ik_follows_a_keyed_switch_and_keyed_controls(rig, by):
    add_empty()
    path = 'pose.bones["upper_arm_parent.L"]["IK_FK"]'
    tweak = {(bone("hand_tweak.L"), 0): {0: 0.02, 20: 0.02}}
    action = posing(rig, {path: {0: 0, 10: 0, 11: 1, 20: 1}} | tweak)
    control(rig, action if by == "clip" else add_action("Still", rig, tweak), reach("DEF-hand.L"))
    if by == "hand":
        for (name, what), value in POSED.items():
            key(rig.pose.bones[name], **{what: {1: value}})
        for frame, value in ((11, 0.0), (12, 1.0)):
            switch(rig, "arm", value)
            rig.keyframe_insert(path, frame=frame)
    assert miss(rig, "DEF-upper_arm.L", "DEF-hand.L", frame=11) < BLENDERS
    assert miss(rig, "DEF-upper_arm.L", "DEF-hand.L", frame=12) < OURS
    assert not [problem for problem in animgraph.problems(rig) if problem.node]


@pytest.mark.parametrize(("fk", "has_pole"), [(0.0, True), (1.0, True), (0.0, False), (0.5, False)])
@pytest.mark.parametrize("limb", LIMBS)
def test_the_joint_points_at_its_target_and_the_end_turns_as_the_effector(rig, limb, fk, has_pole):
    (top, joint, end, _), ball, pole = LIMBS[limb], add_empty(), add_empty("Pole", (3, -4, 2))
    ball.rotation_euler = (0.4, -0.3, 1.0)
    switch(rig, limb, fk)
    switch(rig, limb, has_pole, "pole_vector")
    poled = {"joint_target_space": "object", "joint_target_object": "Pole", "end_rotation": "effector"}
    control(rig, posing(rig), reach(end, **poled))
    assert miss(rig, top, end) < (OURS if fk else BLENDERS)
    a, b, c = (placed(rig, name).translation for name in (top, joint, end))
    assert (c - a).cross(b - a).angle((c - a).cross(pole.location - a)) < 0.01
    assert np.array(placed(rig, end).to_3x3().normalized()) == pytest.approx(
        np.array(placed(ball).to_3x3()), abs=1e-2 if limb == "leg" and fk < 1 else 1e-3
    )
    assert not messages(rig)


def twisted(rig, limb):
    """The FK limb is swivelled, twisted and bent off its hinge, so it does not bend as the IK one does."""
    upper, lower = {"arm": ("upper_arm_fk.L", "forearm_fk.L"), "leg": ("thigh_fk.L", "shin_fk.L")}[limb]
    rotations = {upper: Quaternion((0.3, 1.5, -0.2)), lower: Quaternion((0.8, 1.2, 0.6))}
    return posing(
        rig,
        {
            (bone(name, "rotation_quaternion"), i): {0: value, 20: value}
            for name, rotation in rotations.items()
            for i, value in enumerate(rotation)
        },
    )


MIXED_NODES = {
    "two-bone": {},
    "joint target": {"joint_target_space": "object", "joint_target_object": "Pole"},
    "fabrik": {"kind": "fabrik", "precision": 1e-5, "max_iterations": 200},
}


@pytest.mark.parametrize("has_pole", [False, pytest.param(True, marks=pytest.mark.slow)])
@pytest.mark.parametrize("node", MIXED_NODES)
@pytest.mark.parametrize("limb", LIMBS)
def test_part_way_between_ik_and_fk_the_end_hits_its_target(rig, limb, node, has_pole):
    top, _, end, _ = LIMBS[limb]
    add_empty()
    add_empty("Pole", (3, -4, 2))
    switch(rig, limb, has_pole, "pole_vector")
    control(rig, twisted(rig, limb), reach(end, **MIXED_NODES[node]))
    for share in (0.25, 0.5, 0.9):
        switch(rig, limb, share)
        assert miss(rig, top, end) < OURS
        assert not messages(rig)


@pytest.mark.parametrize(("pure", "mixed"), [(0.0, 0.001), (1.0, 0.999)])
@pytest.mark.parametrize("limb", LIMBS)
def test_a_limb_does_not_jump_as_its_switch_begins_to_move(rig, limb, pure, mixed):
    (top, joint, end, _), shown = LIMBS[limb], []
    add_empty()
    control(rig, twisted(rig, limb), reach(end))
    for share in (pure, mixed):
        switch(rig, limb, share)
        miss(rig, top, end)
        shown.append(np.array([placed(rig, name) for name in (top, joint, end)]))
    assert shown[1] == pytest.approx(shown[0], abs=0.01)


@pytest.mark.parametrize("fk", [0.0, 1.0])
@pytest.mark.parametrize("root", ["", "DEF-upper_arm.L", "upper_arm_fk.L"])
def test_fabrik_hits_its_target(rig, root, fk):
    add_empty()
    switch(rig, "arm", fk)
    control(
        rig, posing(rig), reach("DEF-hand.L", "fabrik", root_bone=root, precision=1e-5, max_iterations=200)
    )
    assert miss(rig, "DEF-upper_arm.L", "DEF-hand.L") < (OURS if fk else BLENDERS)
    assert not messages(rig)


@pytest.mark.parametrize("chain", [1, 3])
def test_look_at_aims_the_deform_bone(rig, chain):
    ball, action = add_empty(location=(3, -4, 2)), posing(rig)
    look = {"type": "look_at", "look_at_space": "object", "look_at_object": "Ball", "look_at_axis": "z"}
    for name in ("DEF-spine.006", "head"):
        control(rig, action, look | {"bone_to_modify": name, "chain_length": chain})
        go(11)
        assert aim_error(rig, "DEF-spine.006", ball.location, 2) < 1e-4
        assert not messages(rig)


@pytest.mark.parametrize(
    ("node", "reason"),
    [
        (reach("DEF-spine.003"), "bone"),
        (reach("DEF-forearm.L"), "in the middle of the chain"),
        ({"type": "look_at", "bone_to_modify": "DEF-forearm.L"}, "overridden by the constraint 'Stretch To'"),
        ({"type": "look_at", "bone_to_modify": "DEF-spine.002"}, "overridden by the constraint 'Stretch To'"),
    ],
)
def test_a_control_that_cannot_work_says_why_and_passes_its_input_on(rig, node, reason):
    add_empty(location=(1, -2, 1.5))
    control(rig, action := posing(rig))
    incoming = matrices(rig, 11)
    control(rig, action, node)
    assert matrices(rig, 11) == pytest.approx(incoming, abs=1e-5)
    assert reason.lower() in " ".join(messages(rig)).lower()


@pytest.mark.slow
def test_a_bake_keeps_what_the_controls_did(rig):
    add_empty()
    control(rig, posing(rig), reach("DEF-hand.L"), {"type": "look_at", "bone_to_modify": "head"})
    miss(rig, "DEF-upper_arm.L", "DEF-hand.L")
    live = matrices(rig)
    assert rows(animgraph.evaluate(rig, 11))[0] == pytest.approx(live[0], abs=1e-5)
    animgraph.bake(rig, 10, 12)
    assert matrices(rig, 11) == pytest.approx(live, abs=1e-4)


@pytest.mark.parametrize("kind", ["two_bone_ik", "fabrik"])
@pytest.mark.parametrize("by_hand", [False, True])
def test_controls_hit_their_targets_on_a_game_rig_with_ik_legs(kind, by_hand):
    rig = open_rig("data/blend/Female_Dress.blend")
    rig.matrix_world = RIG_MATRIX.normalized()
    add_empty()
    eye, action = add_empty("Eye", (6, -9, 5)), bpy.data.actions["Female_Run"]
    look = {"type": "look_at", "bone_to_modify": "Head", "look_at_space": "object", "look_at_object": "Eye"}
    moved = {"type": "modify_bone", "bone_to_modify": "Bone", "translation_mode": "add"}
    exact = {"precision": 1e-5, "max_iterations": 200} if kind == "fabrik" else {}
    for top, end in (("UpperArm.L", "Palm.L"), ("UpperLeg.L", "Foot.L")):
        control(rig, action, moved | {"translation": [1, 0.5, 0]}, look, reach(end, kind, **exact))
        if by_hand:
            key(rig.pose.bones["Bone"], location={1: (0.5, 1, 0)})
            key(rig.pose.bones["Abdomen"], rotation_quaternion={1: Quaternion((0.3, 0.4, 0))})
        offset = Vector((0.3, -0.5, -0.8)) * rig.data.bones[top].length * 1.4
        assert miss(rig, top, end, offset) < OURS
        assert aim_error(rig, "Head", eye.location) < 1e-4
        assert not [problem for problem in animgraph.problems(rig) if problem.node]
    shin = placed(rig, "LowerLeg.L") @ Vector((0, rig.data.bones["LowerLeg.L"].length, 0))
    assert (shin - bpy.data.objects["Ball"].location).length < BLENDERS
