"""Our evaluation of IK constraints, against Blender's."""

import bpy
import pytest

import animgraph
from support.blender.rigs import RIG_MATRIX, add_pair, constrain, random_clip, rows
from support.blender.scenes import matrices, play

HINGE = {"lock_ik_y": True, "lock_ik_z": True}
POLE = {"pole_subtarget": "other", "pole_angle": 0.7}


def limits(axes, angle=0.5):
    settings = {"use_ik_limit": True, "ik_min": -angle, "ik_max": 1.5 * angle}
    return {f"{name}_{axis}": value for axis in axes for name, value in settings.items()}


#: The settings of the constraint, of its owner and of the bone above that.
CASES = {
    "plain": ({}, {}, {}),
    "one bone": ({"chain_count": 1}, {}, {}),
    "without its tail": ({"use_tail": False, "chain_count": 1}, {}, {}),
    "partial": ({"influence": 0.4}, {}, {}),
    "few iterations": ({"iterations": 3}, {}, {}),
    "pole": (POLE, {}, {}),
    "partial with a pole": (POLE | {"influence": 0.4}, {}, {}),
    "hinge": (POLE, HINGE, {}),
    "hinge about Z": ({}, {"lock_ik_x": True, "lock_ik_y": True}, {}),
    "hinge and twist": ({}, {"lock_ik_z": True}, {}),
    "no twist": ({}, {"lock_ik_y": True}, {"lock_ik_y": True}),
    "locked": ({}, HINGE | {"lock_ik_x": True}, {}),
    "stiff": ({}, {"ik_stiffness_x": 0.8}, {"ik_stiffness_z": 0.5}),
    "stretch": ({}, HINGE | {"ik_stretch": 0.1}, {"ik_stretch": 0.3}),
    "limited hinge": ({}, HINGE | limits("x"), {}),
    "limited ball": ({}, limits("xyz"), {}),
    "ball limited one way": ({}, {}, limits("z")),
}


@pytest.mark.parametrize("case", CASES)
def test_an_ik_chain_is_where_blender_has_it(case):
    rig, (settings, *joints) = add_pair(), CASES[case]
    rig.matrix_world = RIG_MATRIX
    bpy.ops.object.mode_set(mode="EDIT")
    rig.data.edit_bones["target"].head, rig.data.edit_bones["target"].tail = (0.8, 0.5, 2), (0.8, 0.5, 3)
    rig.data.edit_bones["target"].parent = rig.data.edit_bones["base"]
    bpy.ops.object.mode_set(mode="OBJECT")
    pole = {"pole_target": rig} if "pole_subtarget" in settings else {}
    constrain(rig, "IK", **{"chain_count": 2} | pole | settings)
    for name, joint in zip(("owner", "arm"), joints, strict=True):
        for setting, value in joint.items():
            setattr(rig.pose.bones[name], setting, value)
    play(rig, action := random_clip(rig))
    for frame in range(5):
        pose = animgraph.sample_clip(rig, action, frame / 24)
        pose = pose.restarted(pose.constraint_graph.detailed(frozenset([pose.index("owner")])), {}, {})
        assert rows(pose) == pytest.approx(matrices(rig, frame), abs=1e-4)
        assert not pose.doubts
