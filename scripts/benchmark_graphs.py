"""How the cost of a frame grows with the depth of a graph, and with the nodes that do not play."""

import statistics
from typing import Any

import animgraph
from animgraph.animgraph_addon.editor.editing.build import build_tree
from animgraph.runtime import Graph, Link, NodeDescription, Parameter
from animgraph.scripts.benchmark_clips import selecting
from animgraph.scripts.benchmark_parts import frame_times, scene_with_copy

DEPTHS, WIDTHS = (9, 90), (2, 500)
ROUNDS, FRAMES = 7, 64


def nested_sequences(clip: str, depth: int) -> Graph:
    """Each is the first input of the next and fades early. The innermost clip's speed is driven."""
    nodes = {"speed": NodeDescription("constant", {"number": 0.01})}
    nodes["other"] = NodeDescription("clip", {"action": clip})
    nodes["0"] = NodeDescription("clip", {"action": clip, "speed": Link("speed")})
    for level in range(depth):
        inputs = [{"pose": Link(str(level))}, {"pose": Link("other")}]
        settings = {"default_transition_when": "before_finished", "inputs": inputs}
        nodes[str(level + 1)] = NodeDescription("sequence", settings)
    return Graph(nodes | {"out": NodeDescription("output", {"pose": Link(str(depth))})})


def nested_mirrors(clip: str, depth: int) -> Graph:
    """A parameter may switch them, so each must remember its last poses."""
    nodes = {"0": NodeDescription("clip", {"action": clip})}
    nodes["flip"] = NodeDescription("parameter", {"name": "flip"})
    for level in range(depth):
        nodes[str(level + 1)] = NodeDescription("mirror", {"pose": Link(str(level)), "mirror": Link("flip")})
    nodes["out"] = NodeDescription("output", {"pose": Link(str(depth))})
    return Graph(nodes, {"flip": Parameter("boolean", True)})


def growth(source: Any, small: Graph, large: Graph) -> float:
    contenders = [scene_with_copy(source, name) for name in ("Small", "Large")]
    for (_, rig), graph in zip(contenders, (small, large), strict=True):
        animgraph.attach(rig, build_tree(graph, "Growth"))
    firsts = range(1, ROUNDS * (FRAMES + 1), FRAMES + 1)
    rounds = [[sum(frame_times(*each, first, FRAMES)) for each in contenders] for first in firsts]
    return statistics.median(more / less for less, more in rounds)


def report_graphs(source: Any, clips: list[str]) -> None:
    for kind, nested in (("Sequences", nested_sequences), ("Mirrors", nested_mirrors)):
        ratio = growth(source, *(nested(clips[0], depth) for depth in DEPTHS))
        print(f"{DEPTHS[1]} nested {kind} cost {ratio:.1f} times as much as {DEPTHS[0]} (target 15 at most)")
    graphs = [selecting(clips[:1]) for _ in WIDTHS]
    for graph, width in zip(graphs, WIDTHS, strict=True):
        graph.nodes["select"].settings["inputs"] *= width
    ratio = growth(source, *graphs)
    print(f"A Select of {WIDTHS[1]} Clips costs {ratio:.2f} times as much as one of {WIDTHS[0]}")
