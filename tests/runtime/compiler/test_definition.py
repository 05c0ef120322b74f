import math

import pytest

from animgraph.runtime import Graph, Link, NodeDescription, compile_graph, graph_from_json
from support.graphs import blend, clip, document, link, parameter, player, ramp, xs

OUT = {"type": "output", "pose": link("a")}


@pytest.mark.parametrize(
    ("nodes", "message", "x"),
    [
        ({"a": clip("gone")}, "Node 'a': Action 'gone' is missing", 0),
        ({"a": {"type": "clip"}}, "Node 'a': No action is chosen", 0),
        ({"out": {"type": "output"}}, "Node 'out': Pose is not linked", 0),
        ({"a": clip("a"), "out": OUT | {"mute": True}}, "Node 'out': The only Output is muted", 0),
        (
            {"a": clip("a"), "new": {"type": "output"}, "out": OUT},
            "Node 'new': A graph has one Output, and 'out' is used instead",
            0.3,
        ),
        (
            {"a": clip("a"), "b": blend(0, {"a": 0}) | {"inputs": [{"pose": link("a")}, {"position": 1}]}},
            "Node 'b': Pose 2 is not linked",
            0.3,
        ),
        (
            {"a": clip("a"), "b": blend(0, {"a": 0, "c": 1}), "c": blend(0, {"b": 0})},
            "Node 'b': Pose 2 closes a cycle of links through 'b', 'c'",
            0.3,
        ),
        ({"b": blend(0, {})}, "Node 'b': There are no inputs to blend", 0),
        (
            {"b": clip("a"), "a": clip("a", speed=link("b"))},
            "Node 'a': Speed needs a number, but 'b' gives a pose",
            0.3,
        ),
        ({"a": parameter("speed")}, "Node 'out': Pose needs a pose, but 'a' gives a number", 0),
        (
            {"p": parameter("sped"), "a": clip("a", speed=link("p", value=2))},
            "Node 'p': The graph has no parameter 'sped'; did you mean 'speed'?",
            0.6,
        ),
    ],
)
def test_an_error_gives_one_message_and_the_rest_plays(nodes, message, x):
    played = player(nodes, [ramp("a", 1)], {"speed": "number"})
    assert xs(played, [3]) == pytest.approx([x])
    assert [str(problem) for problem in played.problems] == [message]
    assert played.problems[0].is_error


def test_a_graph_without_an_output_says_so():
    assert str(*compile_graph(Graph()).problems) == "The graph has no Output node"


def test_a_setting_that_is_nan_gives_way_to_its_default():
    nodes = {
        "a": NodeDescription("clip", {"speed": math.nan}),
        "out": NodeDescription("output", {"pose": Link("a")}),
    }
    definition = compile_graph(Graph(nodes))
    assert str(*definition.problems) == "Node 'a': Speed must be a finite number, not NaN"
    assert definition.output.settings["pose"].settings["speed"] == 1


@pytest.mark.parametrize(
    ("nodes", "x"),
    [
        ({"a": clip("a", mute=True)}, 0),
        ({"a": clip("a"), "out": {"type": "output", "pose": link("a", mute=True)}}, 0),
        (
            {"a": clip("a"), "b": clip("a", speed=3), "m": blend(link("two"), {"a": 0, "b": 1}, mute=True)},
            0.3,
        ),
        ({"a": clip("a", speed=link("two", mute=True, value=3))}, 0.9),
        ({"p": parameter("two") | {"mute": True}, "a": clip("a", speed=link("p"))}, 0.3),
        ({"r": {"type": "reroute", "input": link("two")}, "a": clip("a", speed=link("r"))}, 0.6),
        ({"r": {"type": "reroute"}, "a": clip("a", speed=link("r"))}, 0.3),
        ({"a": clip("a"), "r": {"type": "reroute", "input": link("a")}}, 0.3),
        ({"stray": clip("gone"), "a": clip("a")}, 0.3),
    ],
)
def test_mutes_reroutes_and_stray_nodes_are_no_error(nodes, x):
    played = player(nodes, [ramp("a", 1)], {"two": {"type": "number", "default": 2}})
    assert xs(played, [3]) == pytest.approx([x])
    assert not played.problems


@pytest.mark.slow
@pytest.mark.parametrize(
    ("uses", "depth", "message"), [(2, 40, "over 20000 nodes"), (1, 400, "over 100 nodes deep")]
)
def test_a_graph_that_would_never_finish_is_refused(uses, depth, message):
    nodes = {"0": clip("a")}
    for level in range(depth):
        inputs = [{"pose": link(str(level)), "position": use} for use in range(uses)]
        nodes[str(level + 1)] = {"type": "blend_1d", "inputs": inputs}
    assert message in str(*compile_graph(graph_from_json(document(nodes))).problems)


def test_the_deepest_graph_allowed_runs():
    nodes = {"0": clip("a")} | {str(level + 1): blend(0, {str(level): 0}) for level in range(98)}
    assert xs(player(nodes, [ramp("a", 1)]), [3]) == pytest.approx([0.3])
