"""What a large node tree costs: importing it, and reading it after an edit."""

import statistics
import tempfile
from pathlib import Path
from typing import Any

import bpy

import animgraph
from animgraph.animgraph_addon.editor.describe import describe
from animgraph.runtime import save_graph
from animgraph.scripts.benchmark_clips import cost, selecting

CLIPS, ROUNDS = 300, 3


class PlainTree(bpy.types.NodeTree):
    bl_label, bl_icon = "Plain", "NONE"


class PlainNode(bpy.types.Node):
    bl_label = "Plain"


def plain_time(model: Any) -> float:
    """Of building a tree with no add-on behind it, with the nodes, links and visible sockets of another."""
    sockets = (socket for node in model.nodes for socket in (*node.inputs, *node.outputs))
    visible = [(each, each.node, each.is_output) for each in sockets if each.enabled and not each.hide]
    links = [(link.from_socket, link.to_socket) for link in model.links]

    def build() -> None:
        tree: Any = bpy.data.node_groups.new("Plain", "PlainTree")  # type: ignore[arg-type]
        nodes, made = dict[Any, Any](), {}
        for socket, owner, is_output in visible:
            node = nodes[owner] = nodes.get(owner) or tree.nodes.new("PlainNode")
            made[socket] = (node.outputs if is_output else node.inputs).new("NodeSocketFloat", "Value")
        for source, target in links:
            tree.links.new(made[source], made[target])

    return cost(build)


def report_trees(clip: str) -> None:
    for cls in (PlainTree, PlainNode):
        bpy.utils.register_class(cls)
    graph, ratios, trees = selecting([f"Clip {index}" for index in range(CLIPS)]), [], list[Any]()
    for node in graph.nodes.values():
        node.settings |= {"action": clip} if node.type == "clip" else {}
    with tempfile.TemporaryDirectory() as folder:
        save_graph(graph, path := Path(folder, "large.json"))
        for _ in range(ROUNDS):
            ours = cost(lambda: trees.append(animgraph.import_graph(path)))
            ratios.append(ours / plain_time(trees[-1]))
    ratio, tree = statistics.median(ratios), trees[-1]
    print(
        f"Importing {CLIPS} Clips takes {ratio:.1f} times as long as building a bare tree (target 3 at most)"
    )
    tree.definition()
    again = min(cost(lambda: (tree.read_again(), tree.definition())) for _ in range(ROUNDS))
    whole = min(cost(describe, tree, False) for _ in range(ROUNDS))
    print(f"Finding that no node of it has changed is {whole / again:.0f} times as fast as reading them all")
