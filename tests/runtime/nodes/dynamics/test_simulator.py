"""Bone Dynamics runs its steps late and in blocks, which must change nothing."""

import gc

import numpy as np
import pytest

from animgraph.runtime import Plan, evaluate, evaluate_batch
from animgraph.runtime.nodes.control.stateful_control import SimulationStep
from support.dynamics import (
    DOWN,
    KNEE,
    SHAKE,
    SYNC,
    Shot,
    action,
    bone,
    chain,
    in_space,
    shake,
    swing,
    tour,
    transform_of,
)
from support.graphs import clip, link

LAST = 34
WAVING = action(seconds=2, head=shake, c1=shake, knee=shake, root=lambda t: tour(t, 0.2))
#: A second chain, which hangs from the knee.
TAIL = [KNEE, *chain(3), bone("t0", "knee", (0, 0, 0.4)), bone("t1", "t0", (0, 0.2, 0.4))]


def ball(**more):
    return [{"offset_location": (0, 0.5, 1.3), "radius": 0.2, **more}]


def jump(t):
    return transform_of((t + 9.0 * (t > 0.8), 0, 0))


CASES = {
    "one bone": {"bones": chain(1), "clips": [SHAKE]},
    "pins": {
        "stiffness": lambda frame: frame / 100,
        "alpha": lambda frame: frame % 5 / 4,
        "reset": lambda frame: frame in (20, 21),
        "teleport": lambda frame: frame == 9,
        "paths": {"rig": tour},
    },
    "a force's pins": {
        "external_forces": [{"type": "basic", "force_dir": link("push")}],
        "keys": {"push": lambda frame: (frame / 20, 0.0, 0.0)},
    },
    "a moving object": {"spherical_limits": ball(driving_object="ball"), "paths": {"ball": shake}},
    "a cut": in_space("world_space", paths={"rig": jump}),
    "two anchors": {
        "additional_root_bones": [{"root_bone": "t0"}],
        "capsule_limits": ball(driving_bone="root"),
        "planar_constraint": "x",
    },
    "links and syncs": {
        "sync_bones": SYNC,
        "bone_subdivision_count": 1,
        "bone_constraint_subdivision_count": 1,
        "additional_root_bones": [{"root_bone": "t0"}],
        "bone_constraints": [{"bone1": "c2", "bone2": "t1"}],
        "spherical_limits": ball(driving_bone="root", offset_location=(0, 0.3, 0.9)),
    },
    "bones that inherit little": {"bones": [KNEE, *chain(3, inherit_rotation=False, inherit_scale="NONE")]},
    "own keys": {"rig": {"own_keys": lambda frame: SHAKE if frame > 10 else None, "own_keys_win": True}},
    "a second node": {
        "nodes": {"top": swing("swing", root_bone="t0", spherical_limits=ball(driving_bone="c2"))}
    },
    "a rig that vanishes": {"paths": {"rig": lambda t: transform_of(scale=(not 0.5 < t < 0.6,) * 3)}},
}


def shot_of(name="one bone", **more):
    return Shot(**{"bones": TAIL, "clips": [WAVING], "rate": 24, "gravity": DOWN} | CASES[name] | more)


@pytest.mark.parametrize(
    "name", ["one bone", *(pytest.param(name, marks=pytest.mark.slow) for name in list(CASES)[1:])]
)
def test_blocks_of_any_size_give_the_bits_of_playing(name):
    playing, seeking, baking = (shot_of(name).player for _ in "123")
    played = np.array([playing.pose(frame).data for frame in range(LAST + 1)])
    assert np.ptp(played, axis=0).max() > 0.01 and not playing.problems
    for frame in (1, 4, LAST, 16):
        assert np.array_equal(seeking.pose(frame).data, played[frame]), frame
    assert np.array_equal(evaluate_batch([baking.plan(frame) for frame in range(LAST + 1)]).data, played)


@pytest.mark.slow
def test_a_rig_in_a_crowd_gets_the_bits_that_it_gets_alone():
    def players():
        return [
            shot_of("pins", damping=number // 2 / 10, paths={"rig": path}).player for number, path in crowd
        ]

    crowd = list(enumerate([tour, shake, jump] * 2))
    alone, together = players(), players()
    alone[-1], together[-1] = (shot_of("two anchors").player for _ in "12")
    for player in together:
        player.instance.context.layout = together[0].instance.context.layout
    for frame in (0, 1, 2, 5, 5.5, 10):
        expected = [player.pose(frame).data for player in alone]
        assert np.array_equal(evaluate_batch([player.plan(frame) for player in together]).data, expected)


def test_a_warning_belongs_to_its_frame():
    player, problems = shot_of("a rig that vanishes").player, []
    plans = [
        (player.plan(frame), problems.append(player.instance.context.problems))[0] for frame in range(20)
    ]
    evaluate_batch(plans)
    assert [frame for frame, found in enumerate(problems) if found] == [13, 14]
    player.discard()
    player.plan(13)
    assert "starts again" in player.problems[0].message


def test_a_script_s_force_is_called_in_the_order_of_frames_and_nodes():
    calls = []
    top = swing("swing", root_bone="t0", kawaii_physics_tag="b")
    rig = {"force": lambda motion: calls.append((round(motion.time * 60), motion.tag))}
    shot_of("a second node", rate=60, nodes={"top": top}, kawaii_physics_tag="a", rig=rig).player.plan(5)
    assert calls == [(step, tag) for step in range(5) for tag in "ab"]


def test_a_snapshot_of_pending_steps_serves_another_instance():
    first, second = shot_of("pins").player, shot_of("pins").player
    first.plan(10)
    snapshot = first.instance.snapshot()
    # Its pins are others by the time that the steps run.
    first.instance.update_weights(first.inputs(20))
    second.instance.restore(snapshot)
    assert np.array_equal(second.pose(12).data, shot_of("pins").player.pose(12).data)


@pytest.mark.slow
def test_a_plan_that_is_kept_holds_no_earlier_steps():
    def steps():
        gc.collect()
        return sum(isinstance(each, SimulationStep) for each in gc.get_objects())

    before, player = steps(), shot_of("a second node").player
    kept = Plan(player.instance.context.layout)
    kept.steps += player.plan(20).steps
    expected = player.pose(20).data
    del player
    assert steps() - before == 1
    assert np.array_equal(evaluate(kept).data, expected)


def test_a_transition_within_a_frame_starts_from_the_pose_of_that_moment():
    """A clip ends half-way through a frame, and the blend goes on at the speed that the head has then."""

    def heights(first):
        states = [{"name": name, "pose": link(pose)} for name, pose in (("a", first), ("b", "rest"))]
        rule = {"from": "a", "to": "b", "wait_for": "finished", "type": "dead_blend", "duration": 0.5}
        nodes = {
            "move": clip("move", play_mode="once_and_hold"),
            "rest": clip("move", speed=0),
            "top": {"type": "state_machine", "inputs": states, "transitions": [rule]},
        }
        rising = action(seconds=1, head=lambda t: transform_of((0, 0, t)))
        player = Shot(clips=[rising], nodes=nodes, rate=10.5).player
        return [player.pose(frame).location[1, 2] for frame in range(9, 15)]

    assert heights("swing") == pytest.approx(heights("move"))


def test_a_state_goes_on_under_other_tuning():
    """Particles that are pulled all the way are on the pose after one step."""
    loose = shot_of("two anchors", planar_constraint="none")
    tuned = shot_of(
        "two anchors", capsule_limits=[], stiffness_curve_data=[(0, 20), (1, 20)], planar_constraint="none"
    )
    assert np.abs(loose.result(10).offsets).max() > 0.01
    tuned.player.instance.restore(loose.player.instance.snapshot())
    assert np.abs(tuned.result(12).offsets).max() < 1e-9
