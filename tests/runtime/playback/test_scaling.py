"""The work of a frame follows what plays. It is counted in calls, so that no test is timed."""

import sys
import traceback

import pytest

from animgraph.runtime.graph import sleep
from animgraph.runtime.graph.node import PoseNode
from animgraph.runtime.playback.checkpoints import Checkpoints
from support.graphs import blend, clip, link, player, ramp
from support.random_players import random_player

OTHER = link("other")
LEVELS = {
    "sequence": lambda pose: {
        "type": "sequence",
        "default_transition_when": "before_finished",
        "inputs": [{"pose": pose}, {"pose": OTHER}],
    },
    "machine": lambda pose: {
        "type": "state_machine",
        "inputs": [{"name": "a", "pose": pose}, {"name": "b", "pose": OTHER}],
        "transitions": [{"from": "a", "to": "b", "wait_for": "finished", "when": "before_finished"}],
    },
    "blend": lambda pose: blend(0.1, {pose["link"]: 0, "other": 1}),
    "markers": lambda pose: blend(0.1, {pose["link"]: 0, "other": 1}, phase_sync="markers"),
    "over": lambda pose: {"type": "over", "base": OTHER, "over": pose, "weight": 0.9},
    "layers": lambda pose: {"type": "layers", "base": OTHER, "inputs": [{"pose": pose, "weight": 0.9}]},
    "mask": lambda pose: {"type": "mask", "pose": pose, "mask": {"bone": 1}},
    "shot": lambda pose: {"type": "one_shot", "base": OTHER, "one_shot": pose, "trigger": True},
    "cached": lambda pose: {"type": "cached_pose", "pose": pose},
    "speed": lambda pose: {"type": "speed", "pose": pose, "speed": link("rate")},
}


def played(nodes):
    markers = [("left", 3), ("right", 13), ("down:begin", 4), ("down:end", 8)]
    return player(nodes, [ramp("a", 20, markers)], {"rate": {"type": "number", "default": 1}})


def calls_for(graph, frames):
    count = 0

    def profile(_frame, event, _argument):
        nonlocal count
        count += event in ("call", "c_call")

    sys.setprofile(profile)
    try:
        for frame in frames:
            graph.plan(frame)
    finally:
        sys.setprofile(None)
    assert not [problem for problem in graph.problems if problem.is_error]
    return count


def nested(kinds, depth):
    """The innermost clip's speed is driven, so that no duration is fixed."""
    nodes = {"other": clip("a"), "0": clip("a", speed=link("rate"), root_horizontal=True)}
    for level in range(depth):
        nodes[str(level + 1)] = LEVELS[kinds[level % len(kinds)]](link(str(level)))
    return played(nodes)


@pytest.mark.parametrize("kinds", [*LEVELS, "sequence cached", "sequence blend machine speed"])
def test_nested_nodes_cost_in_proportion_to_their_depth(kinds):
    shallow, deep = (nested(kinds.split(), depth) for depth in (4, 24))
    for graph in (shallow, deep):
        graph.plan(3)
    assert calls_for(deep, [4]) < 7.5 * calls_for(shallow, [4])


@pytest.mark.parametrize("kind", ["sequence", "machine", "blend"])
def test_queries_through_the_deepest_graph_leave_room_on_the_stack(kind):
    graph, before = nested([kind], 97), sys.getrecursionlimit()
    sys.setrecursionlimit(len(traceback.extract_stack()) + 800)
    try:
        assert any(graph.plan(1).root_delta) and not graph.problems
    finally:
        sys.setrecursionlimit(before)


def wide(kind, count, inner=None, outer=None):
    nodes = {"other": clip("a")}
    nodes |= {str(index): LEVELS[inner](OTHER) if inner else clip("a") for index in range(count)}
    places = [{"position": index} if kind == "blend_1d" else {} for index in range(count)]
    nodes["wide"] = {"type": kind, "inputs": [{"pose": link(str(i)), **at} for i, at in enumerate(places)]}
    return played(nodes | ({"outer": LEVELS[outer](link("wide"))} if outer else {}))


@pytest.mark.parametrize(
    ("kind", "inner", "outer"),
    [
        *(("select", inner, None) for inner in (None, "machine", "shot", "cached", "blend")),
        *((kind, None, None) for kind in ("priority_select", "random_sequence", "blend_1d")),
        ("sequence", "blend", "sequence"),
    ],
)
def test_inputs_that_do_not_play_cost_nothing(kind, inner, outer):
    few, many = (wide(kind, count, inner, outer) for count in (2, 40))
    for graph in (few, many):
        graph.plan(32)
    sizes = [graph.checkpoints.size for graph in (few, many)]
    frames = [*range(33, 49), 48.5]
    assert calls_for(many, frames) < 1.05 * calls_for(few, frames)
    pointers = sys.getsizeof(many.instance.snapshot().states)
    assert many.checkpoints.size - sizes[1] - pointers < 1.05 * (few.checkpoints.size - sizes[0])


def test_shared_states_still_count_once_checkpoints_are_thinned_out():
    graph = wide("select", 40)
    graph.plan(32)
    kept = Checkpoints()
    kept.add(graph.checkpoints.latest(16), sys.maxsize)
    whole = kept.size
    kept.add(graph.checkpoints.latest(32), int(1.05 * whole))
    assert kept.latest(16) is None and kept.size == pytest.approx(whole, rel=0.05)


@pytest.mark.parametrize("seed", [0, 2, *(pytest.param(n, marks=pytest.mark.slow) for n in range(4, 19))])
def test_sleep_and_cached_queries_change_no_result(seed, monkeypatch):
    def results():
        graph = random_player(seed)
        frames = [*range(30), 17.5, 9, 25]
        return [(graph.pose(f).data.tobytes(), graph.instance.context.events, graph.problems) for f in frames]

    monkeypatch.setattr(sleep, "_INTERVAL", 1)
    quick = results()
    monkeypatch.setattr(PoseNode, "caches_queries", False)
    assert results() == quick
