"""The demo's graph, and the performance that is keyed on it."""

from collections.abc import Mapping

from ...runtime import Graph, Link, NodeDescription, Parameter
from .clips import SPEEDS

#: The keys of the speed, by the second: stand, walk, run and stop.
PERFORMANCE = {
    0.0: SPEEDS["Idle"],
    1.0: SPEEDS["Idle"],
    1.6: SPEEDS["Walk"],
    3.6: SPEEDS["Walk"],
    4.6: SPEEDS["Run"],
    6.4: SPEEDS["Run"],
    7.6: SPEEDS["Idle"],
    8.0: SPEEDS["Idle"],
}


def demo_graph(actions: Mapping[str, str]) -> Graph:
    """`actions` gives the name in this file of each clip."""

    def blend(inputs: Mapping[str, float], phase_sync: str) -> NodeDescription:
        samples = [{"pose": Link(name), "position": position} for name, position in inputs.items()]
        return NodeDescription(
            "blend_1d", {"phase_sync": phase_sync, "position": Link("Speed"), "inputs": samples}
        )

    speed = Parameter("number", 0.0, minimum=0.0, maximum=SPEEDS["Run"], description="Metres a second")
    nodes = {name: NodeDescription("clip", {"action": action}) for name, action in actions.items()}
    nodes["Speed"] = NodeDescription("parameter", {"name": "speed"})
    # Walk and run share their footsteps. The long idle would only slow the first steps down.
    nodes["Gait"] = blend({"Walk": SPEEDS["Walk"], "Run": SPEEDS["Run"]}, "synced")
    nodes["Move"] = blend({"Idle": SPEEDS["Idle"], "Gait": SPEEDS["Walk"]}, "unsynced")
    nodes["Output"] = NodeDescription("output", {"pose": Link("Move")})
    return Graph(nodes, {"speed": speed})
