"""Controls on rigs that are flat, tiny, huge or not finite: a warning at most, and a finite pose."""

import math
import random

import numpy as np
import pytest

from support.controls import Body, Stage, composed, legs, posed

EXTREMES = (0.0, 0.0, -1.0, 1e-38, 1e-20, 1e20, 3e38)
AT_BALL = {"effector_space": "object", "effector_object": "ball"}
NODES = [
    {"type": "two_bone_ik", "ik_bone": "foot.L", "softness": 0.3, "end_rotation": "effector", **AT_BALL},
    {"type": "two_bone_ik", "ik_bone": "toe.L", "segments": 3, "allow_stretching": True, **AT_BALL},
    {"type": "two_bone_ik", "ik_bone": "foot.L", "allow_stretching": True, "joint_target_space": "world"},
    {"type": "fabrik", "tip_bone": "toe.L", "bone_count": 4, **AT_BALL},
    {"type": "look_at", "bone_to_modify": "foot.L", "look_at_space": "world", "use_look_up_axis": True},
    {"type": "look_at", "bone_to_modify": "foot.L", "chain_length": 3, "look_at_clamp": 0.3},
    {"type": "modify_bone", "bone_to_modify": "foot.L", "scale_mode": "replace", "rotation_mode": "replace"},
    {"type": "modify_bone", "bone_to_modify": "foot.L", "scale_mode": "replace", "scale_space": "world"},
    {"type": "foot_lock"},
    {"type": "stride_warp", "stride_scale": 1.5},
    {"type": "orientation_warp", "direction": 1.5},
    {"type": "orientation_warp", "mode": "object"},
    {"type": "lean"},
    {"type": "spine_bend"},
    *(
        {"type": "bone_dynamics", "root_bone": "thigh.L", "simulation_space": space, "stepping": stepping}
        | {"gravity": [0, 0, -9], "simulation_base_bone": "hips", "bone_subdivision_count": 1}
        | {"spherical_limits": [{"driving_object": "ball"}], "box_limits": [{"driving_bone": "shin.R"}]}
        for space, stepping in (("world_space", "own_clock"), ("base_bone_space", "fixed"))
    ),
]


def extreme(rng, more=()):
    size = rng.choice(EXTREMES + more)
    return rng.choice([(size,) * 3, rng.sample((size, 1, 1), 3), rng.sample((size, size, 1), 3)])


def place(rng):
    """It changes on frame 2."""
    with np.errstate(all="ignore"):
        odd = rng.choice(
            [{}, {}, *({part: extreme(rng, (math.nan, math.inf))} for part in ("scale", "location"))]
        )
        before, after = rng.sample((composed((0.2, 0, 0.1)), composed(angles=(0, 0, 0.1), **odd)), 2)
    return lambda frame: before if frame < 2 else after


@pytest.mark.parametrize("node", NODES, ids=lambda node: node["type"])
def test_it_never_raises_and_never_gives_an_error_or_a_nan(node):
    rng = random.Random(repr(node))
    for _ in range(15):
        bones = legs(rng.random() < 0.5, rng.choice(("FULL", "FULL", "ALIGNED", "FIX_SHEAR")))
        odd = {
            bone.name: posed(**{rng.choice(("scale", "scale", "location")): extreme(rng)})
            for bone in rng.sample(bones[:6], rng.choice((0, 1, 1, 2, 6)))
        }
        with np.errstate(all="ignore"):
            body = Body(bones, {"shin.L": posed(turn=(0.4, 0, 0))} | odd)
        played = body.play(node, scene=Stage(rig=place(rng), ball=place(rng)))
        for frame in (1, 1.5, 2, 3):
            with np.errstate(all="ignore"):
                assert np.isfinite(played.pose(frame).data).all()
            assert not any(problem.is_error for problem in played.problems)
