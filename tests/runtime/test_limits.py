import sys
import traceback

import pytest

from animgraph.runtime import (
    AnimGraphError,
    Graph,
    NodeDescription,
    compile_graph,
    graph_from_json,
    limits,
    load_graph,
    load_parameter_keys,
)
from animgraph.runtime.expressions.parser import DEEPEST
from animgraph.runtime.limits import MOST_DEPTH, MOST_ITEMS, MOST_NESTING, MOST_NODES_IN_TREE
from support.graphs import blend, clip, document, link, player, ramp, xs

TOO_MANY = [str(index) for index in range(MOST_ITEMS + 1)]


def group(node):
    out = {"type": "group_output", "outputs": {"Pose": link("a")}}
    return {"outputs": {"Pose": {"type": "pose"}}, "nodes": {"a": node, "out": out}}


def nested_groups(depth):
    uses = [{"type": "group", "group": str(level)} for level in range(1, depth)]
    return {str(level): group(node) for level, node in enumerate([*uses, clip("a")])}


def nested_lists(depth):
    return [nested_lists(depth - 1)] if depth else []


def error_of(nodes, **more):
    return str(*compile_graph(graph_from_json(document(nodes) | more)).problems)


@pytest.mark.parametrize(
    ("section", "message"),
    [
        ({"nodes": dict.fromkeys(TOO_MANY, clip("a"))}, "There are 1,001 nodes, and the limit is 1,000"),
        ({"parameters": dict.fromkeys(TOO_MANY)}, "1,001 parameters"),
        ({"parameters": {"p": {"type": "choice", "choices": TOO_MANY}}}, "1,001 entries in parameter 'p'"),
        ({"groups": dict.fromkeys(TOO_MANY)}, "1,001 groups"),
        (
            {"groups": {name: {"nodes": dict.fromkeys(TOO_MANY[1:])} for name in TOO_MANY[:21]}},
            "21,002 nodes",
        ),
        ({"sets": {"s": dict.fromkeys(TOO_MANY, "a")}}, "1,001 slots"),
        ({"nodes": {"a": {"type": "select", "inputs": TOO_MANY}}}, "1,001 entries in node 'a': 'inputs'"),
        ({"groups": nested_groups(MOST_NESTING + 1)}, "The groups are nested over 50 deep"),
        ({"frames": {name: {"frame": str(int(name) + 1)} for name in TOO_MANY[:60]}}, "frames are nested"),
        ({"nodes": {"a": {"type": "other.node", "x": nested_lists(60)}}}, "nested over 50 deep"),
    ],
)
def test_a_file_beyond_a_limit_is_refused(section, message):
    with pytest.raises(AnimGraphError, match=message):
        graph_from_json(document({"a": clip("a")}) | section)


def test_a_large_file_is_refused_unread(tmp_path):
    with (tmp_path / "large").open("wb") as file:
        file.truncate(limits.LARGEST_TABLE + 1)
    with pytest.raises(AnimGraphError, match="larger than 32 MB"):
        load_graph(tmp_path / "large")
    with pytest.raises(AnimGraphError, match="larger than 64 MB"):
        load_parameter_keys(tmp_path / "large", {})


def test_a_graph_that_did_not_come_from_a_file_is_held_to_the_limits():
    nodes = {str(index): NodeDescription("clip") for index in range(MOST_NODES_IN_TREE + 1)}
    assert str(*compile_graph(Graph(nodes)).problems) == "There are 1,001 nodes, and the limit is 1,000"


def test_the_deepest_groups_and_long_rows_of_reroutes_play():
    nodes = {"0": {"type": "group", "group": "0"}}
    nodes |= {str(index + 1): {"type": "reroute", "input": link(str(index))} for index in range(900)}
    played = player(nodes, [ramp("a", 1)], groups=nested_groups(MOST_NESTING))
    assert xs(played, [3]) == pytest.approx([0.3]) and not played.problems


def test_a_row_of_cached_poses_is_as_deep_when_it_is_met_from_its_start():
    nodes = {"0": clip("a")} | {str(i + 1): {"type": "cached_pose", "pose": link(str(i))} for i in range(900)}
    assert "over 100 nodes deep" in error_of(nodes | {"all": blend(900, {name: int(name) for name in nodes})})


def test_cached_poses_that_double_the_work_on_each_level_are_refused():
    nodes = {"0": clip("a")}
    for level in range(40):
        nodes[f"both {level}"] = {"type": "sequence", "inputs": [{"pose": link(str(level))}] * 2}
        nodes[str(level + 1)] = {"type": "cached_pose", "pose": link(f"both {level}")}
    assert "counting each use of a Cached Pose" in error_of(nodes)


@pytest.mark.parametrize("kind", ["blend_1d", "sequence", "state_machine"])
def test_the_deepest_row_with_the_deepest_expression_leaves_room_on_the_stack(kind):
    """A node's list costs the most of the stack. Blender, or a script, gets 200 of Python's 1,000 levels."""
    formula = "abs(" * (DEEPEST - 1) + "1" + ")" * (DEEPEST - 1)
    nodes = {"e": {"type": "expression", "expression": formula}, "0": clip("a", speed=link("e"))}
    for level in range(MOST_DEPTH - 3):
        nodes[str(level + 1)] = {"type": kind, "inputs": [{"name": "a", "pose": link(str(level))}]}
    before = sys.getrecursionlimit()
    sys.setrecursionlimit(len(traceback.extract_stack()) + 800)
    try:
        played = player(nodes, [ramp("a", 1)])
        assert xs(played, [0.5]) == pytest.approx([0.05]) and played.dump(1)
    finally:
        sys.setrecursionlimit(before)
    assert "over 100 nodes deep" in error_of(nodes | {"more": blend(0, {list(nodes)[-1]: 0})})
