"""What holds for every graph, tried on seeded random ones."""

import json
import math
import random
from collections import Counter
from functools import cache

import numpy as np
import pytest

from animgraph.runtime import (
    evaluate,
    evaluate_batch,
    graph_from_json,
    graph_to_json,
    load_graph,
    save_graph,
)
from animgraph.runtime.animation.blending import blend, extrapolate
from animgraph.runtime.nodes import NODE_TYPES
from support.random_graphs import random_document
from support.random_players import FRAMES, bits, random_player

pytestmark = pytest.mark.filterwarnings("error")


def types_in(seed):
    document = random_document(seed)
    canvases = (document, *document.get("groups", {}).values())
    return {node["type"] for canvas in canvases for node in canvas["nodes"].values()}


def seeds():
    """The first two dozen, and later ones that bring a type of node that those lack."""
    unseen = set(NODE_TYPES)
    for seed in range(300):
        if seed < 24 or (unseen and unseen & types_in(seed)):
            unseen -= types_in(seed)
            yield seed


SEEDS = list(seeds())


@cache
def plans_of(seed):
    """Those of every frame, played in order."""
    played = random_player(seed)
    return [played.plan(frame) for frame in range(FRAMES)]


def assert_sound(plan):
    pose = evaluate(plan)
    assert np.isfinite(pose.data).all()
    assert np.isfinite(plan.root_delta).all()
    assert np.abs(np.linalg.norm(pose.rotation, axis=-1) - 1).max() < 1e-9
    assert (pose.bone_weights == 1).all()
    assert ((pose.curve_weights >= 0) & (pose.curve_weights <= 1)).all()


def test_the_graphs_use_every_type_of_node():
    assert set().union(*map(types_in, SEEDS)) == set(NODE_TYPES)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_graph_has_no_error_and_comes_back_from_its_file(seed, tmp_path):
    assert not [problem for problem in random_player(seed).problems if problem.is_error]
    document = random_document(seed)
    graph = graph_from_json(document)
    assert json.loads(json.dumps(graph_to_json(graph))) == document
    save_graph(graph, tmp_path / "graph.json")
    assert load_graph(tmp_path / "graph.json") == graph


@pytest.mark.parametrize("seed", SEEDS)
def test_poses_are_finite_with_unit_quaternions_and_weights_that_sum_to_one(seed):
    played = random_player(seed)
    for plan in (*plans_of(seed), *(played.plan(frame + 0.4) for frame in range(0, FRAMES, 5))):
        assert_sound(plan)
        for operation, weights, _ in plan.steps:
            if operation in (blend, extrapolate):
                assert sum(weights) == pytest.approx(1, abs=1e-9)
                assert operation is extrapolate or min(weights) >= 0


@pytest.mark.parametrize("seed", SEEDS)
def test_any_order_of_frames_gives_the_bits_of_playing(seed):
    rng, in_order, shuffled = random.Random(seed), random_player(seed), random_player(seed)
    shuffled.checkpoints.interval = rng.choice([1, 3, 16])
    frames = rng.sample(range(1, FRAMES), 10)
    expected = {
        frame: (bits(in_order.plan(frame - 0.25)), in_order.sent(frame, frame), in_order.problems)
        for frame in sorted(frames)
    }
    for frame in frames:
        assert bits(shuffled.plan(frame)) == bits(plans_of(seed)[frame])
        assert (
            bits(shuffled.plan(frame - 0.25)),
            shuffled.sent(frame, frame),
            shuffled.problems,
        ) == expected[frame]


@pytest.mark.parametrize("seed", range(70, 80))
def test_time_that_keeps_turning_round_leaves_the_pose_sound_in_any_order(seed):
    document = random_document(seed)
    output = next(node for node in document["nodes"].values() if node["type"] == "output")
    number = next(name for name, each in document["parameters"].items() if each["type"] == "number")
    document["nodes"] |= {
        "rate": {"type": "expression", "expression": f"({number} - 0.6) * 3"},
        "turning": {"type": "speed", "pose": output["pose"], "speed": {"link": "rate"}},
    }
    output["pose"] = {"link": "turning"}
    played, jumping = (random_player(seed, document=document) for _ in range(2))
    plans = [played.plan(frame) for frame in range(FRAMES)]
    for frame in reversed(range(0, FRAMES, 5)):
        assert_sound(plans[frame])
        assert bits(jumping.plan(frame)) == bits(plans[frame])


@pytest.mark.parametrize("seed", SEEDS)
def test_a_batch_gives_the_bits_of_single_frames(seed):
    plans = plans_of(seed)[::3]
    assert np.array_equal(evaluate_batch(plans).data, [evaluate(plan).data for plan in plans])


@pytest.mark.parametrize("seed", SEEDS)
def test_every_state_is_entered_before_it_is_left(seed):
    played, inside = random_player(seed), Counter()
    for event in played.sent(0, FRAMES):
        assert 0 <= event.frame <= FRAMES
        assert 0 < event.weight < math.inf
        state, _, what = event.name.partition(":")
        inside[event.node, state] += {"entered": 1, "left": -1, "started": 1, "ended": -1}.get(what, 0)
        assert inside[event.node, state] >= 0
    uses = Counter(node.node_name for node in played.instance.nodes)
    for node in (node for node in uses if "slot" not in node):
        assert sum(count for (name, _), count in inside.items() if name == node) <= uses[node]


@pytest.mark.parametrize("seed", SEEDS)
def test_extreme_parameters_leave_the_pose_sound(seed):
    played = random_player(seed, is_extreme=True)
    for frame in range(0, 20, 2):
        assert_sound(played.plan(frame))
        assert_sound(played.plan(frame + 0.5))
