"""A skeletal control gives a rig the same bits, warnings and targets alone and in a batch."""

import random
from dataclasses import replace

import numpy as np
import pytest

from animgraph.runtime import evaluate, evaluate_batch
from animgraph.runtime.nodes.control.control_operation import ControlOperation
from animgraph.runtime.rig.constraints import Constraint
from support.controls import Body, Stage, composed, legs, posed
from support.graphs import link

COUNT, AMOUNTS = 12, (0.0, 0.3, 1.0, 1.0)
AT_BALL = {"effector_space": "object", "effector_object": "ball"}
LEG = {"type": "two_bone_ik", "ik_bone": "foot.L", **AT_BALL}
LOOK = {"type": "look_at", "bone_to_modify": "foot.L", "look_at_space": "object", "look_at_object": "ball"}
MODIFY = {"type": "modify_bone", "bone_to_modify": "shin.L", "translation": link("v"), "rotation": link("v")}
NODES = [
    LEG | {"softness": link("x"), "end_rotation": "effector", "effector_rotation": link("v")},
    LEG | {"joint_target_space": "world", "joint_target_location": link("v"), "end_rotation": "keep"},
    LEG | {"allow_stretching": True, "start_stretch_ratio": 0.8, "alpha": link("x")},
    LEG | {"ik_bone": "toe.L", "segments": 3, "joint_target_space": "bone", "joint_target_bone": "toe.R"},
    LOOK | {"use_look_up_axis": True, "alpha_input_type": "curve", "alpha_curve_name": "fade"},
    LOOK | {"chain_length": 3, "look_at_clamp": link("x"), "look_at_axis": "forward"},
    LOOK | {"target_behind": "release", "use_look_up_axis": True},
    MODIFY | {"rotation_mode": "replace", "rotation_space": "world", "scale_mode": "replace"},
    MODIFY | {"rotation_mode": "add", "rotation_space": "bone", "scale_mode": "add", "scale": [1, 2, 3]},
    MODIFY | {"bone_to_modify": "hips", "translation_mode": "add", "translation_space": "parent_bone"},
    {"type": "copy_bone_with_offset", "bone_to_copy": "foot.R", "bone_to_modify": "hips"}
    | {"offset_rotation": link("v")},
]
ODD_SCALES = [(0, 0, 0), (1, 0, 1), (1, 1.5, 0.8), (-1, 1, 1), (1e20,) * 3, (1e-20,) * 3]


def crowd(node, bones, is_odd):
    """Some legs are straight, and some bones have no keys."""
    rng = random.Random(repr(node))

    def vector(size):
        return tuple(rng.uniform(-size, size) for _ in range(3))

    for index in range(COUNT):
        pose = {bone.name: posed(turn=vector(0.6)) for bone in bones if rng.random() < 0.7}
        pose["root"] = posed(vector(0.1), vector(0.2), (rng.uniform(0.8, 1.2),) * 3)
        if is_odd and rng.random() < 0.5:
            pose[rng.choice(bones[:5]).name] = posed(scale=rng.choice(ODD_SCALES))
        body = Body(bones, pose, {"fade": AMOUNTS[index % 4]})
        stage = Stage(rig=composed(vector(0.1), vector(0.2)), ball=composed(vector(0.6), vector(3)))
        keys = {"x": {0: AMOUNTS[index % 4]}, "v": {0: vector(2)}}
        yield body.play(node, keys=keys, scene=stage)


def solved_alone(rigs, monkeypatch):
    """Compare a batch with its rigs, and count those that it has solved one by one."""
    plans, calls, alone = [rig.plan(1) for rig in rigs], [], ControlOperation.__call__
    with monkeypatch.context() as patched:
        patched.setattr(ControlOperation, "__call__", lambda *given: calls.append(1) or alone(*given))
        poses = evaluate_batch(plans)
    for rig, plan, data in zip(rigs, plans, poses.data, strict=True):
        problems = rig.problems
        rig.discard()
        own = rig.plan(1)
        assert evaluate(own).data.tobytes() == data.tobytes()
        assert (own.targets, rig.problems) == (plan.targets, problems)
    return len(calls)


@pytest.mark.parametrize("node", NODES, ids=lambda node: node["type"])
def test_ordinary_poses_are_solved_together(node, monkeypatch):
    rigs = list(crowd(node, legs(is_connected=len(repr(node)) % 2), is_odd=False))
    assert solved_alone(rigs, monkeypatch) == (COUNT / 4 if "alpha_curve_name" in node else 0)


@pytest.mark.slow
@pytest.mark.parametrize("inherits", ["FULL", "ALIGNED"])
@pytest.mark.parametrize("node", NODES, ids=lambda node: node["type"])
def test_degenerate_poses_do_not_disturb_the_others(node, inherits, monkeypatch):
    with np.errstate(all="ignore"):
        solved_alone(list(crowd(node, legs(inherits=inherits), is_odd=True)), monkeypatch)


@pytest.mark.parametrize(("owner", "alone"), [("toe.R", 0), ("hips", COUNT)])
def test_only_a_constraint_that_the_node_meets_has_it_solve_rig_by_rig(owner, alone, monkeypatch):
    follow = Constraint(
        "Follow", "DAMPED_TRACK", targets=(("root", 1.0),), settings={"track_axis": "TRACK_Y"}
    )
    bones = [replace(bone, constraints=(follow,)) if bone.name == owner else bone for bone in legs()]
    assert solved_alone(list(crowd(LEG, bones, is_odd=False)), monkeypatch) == alone


def test_a_control_is_batched_although_the_steps_before_it_differ(monkeypatch):
    body = Body(legs(), {"shin.L": posed(turn=(0.4, 0, 0))})
    before = [{"type": "mirror"}, {"type": "fabrik", "tip_bone": "foot.R"}]
    rigs = [
        body.play(*before[: index % 3], LEG, scene=Stage(ball=composed((0.1, index / 50, 0.3))))
        for index in range(COUNT)
    ]
    assert solved_alone(rigs, monkeypatch) == COUNT / 3


def test_rigs_with_other_settings_or_bones_keep_their_own_solvers(monkeypatch):
    kinds = [(LEG, legs()), (LEG | {"ik_bone": "foot.R"}, legs()), (LEG, legs(is_connected=True))]
    rigs = [rig for node, bones in kinds for rig in crowd(node, bones, is_odd=False)]
    assert solved_alone(rigs, monkeypatch) == 0
