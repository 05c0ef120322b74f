"""The demo's graph, and the performance that is keyed on it."""

from collections.abc import Mapping

from ...runtime import Graph, Link, NodeDescription, Parameter
from .clips import SPEEDS

#: The keys of each parameter, by the second: stand, walk and wave, run, stop and jump.
PERFORMANCE: dict[str, dict[float, float]] = {
    "speed": {
        0.0: SPEEDS["Idle"],
        1.0: SPEEDS["Idle"],
        1.6: SPEEDS["Walk"],
        3.6: SPEEDS["Walk"],
        4.6: SPEEDS["Run"],
        6.4: SPEEDS["Run"],
        7.6: SPEEDS["Idle"],
    },
    "wave": {1.7: True, 1.9: False},
    "jump": {8.0: True, 8.2: False},
}
SECONDS = 9.6
#: The arm waves. The chest and head join in a little, and keep most of their walk.
_WAVING = {"chest": 0.3, "neck": 0.4, "head": 0.5} | {
    f"{bone}.R": 1.0 for bone in ("shoulder", "upper_arm", "forearm", "hand")
}


def demo_graph(actions: Mapping[str, str]) -> Graph:
    """`actions` gives the name in this file of each clip."""

    def blend(inputs: Mapping[str, float], phase_sync: str) -> NodeDescription:
        samples = [{"pose": Link(name), "position": position} for name, position in inputs.items()]
        return NodeDescription(
            "blend_1d", {"phase_sync": phase_sync, "position": Link("Speed"), "inputs": samples}
        )

    parameters = {
        "speed": Parameter("number", 0.0, minimum=0.0, maximum=SPEEDS["Run"], description="Metres a second"),
        "wave": Parameter("trigger", False, description="Wave, whatever the legs are doing"),
        "jump": Parameter("trigger", False, description="Jump on the spot"),
    }
    nodes = {name: NodeDescription("clip", {"action": action}) for name, action in actions.items()}
    for name in ("Wave", "Jump"):
        nodes[name].settings["play_mode"] = "once_and_hold"
    nodes["Speed"] = NodeDescription("parameter", {"name": "speed"})
    nodes["Wave Now"] = NodeDescription("parameter", {"name": "wave"})
    # Walk and run share their footsteps. The long idle would only slow the first steps down.
    nodes["Gait"] = blend({"Walk": SPEEDS["Walk"], "Run": SPEEDS["Run"]}, "synced")
    nodes["Move"] = blend({"Idle": SPEEDS["Idle"], "Gait": SPEEDS["Walk"]}, "unsynced")
    states = [{"name": "Ground", "pose": Link("Move")}, {"name": "Jump", "pose": Link("Jump")}]
    transitions = [
        {"from": "Ground", "to": "Jump", "expression": "jump", "type": "inertial_blend"},
        {"from": "Jump", "to": "Ground", "wait_for": "finished", "when": "before_finished", "duration": 0.2},
    ]
    nodes["States"] = NodeDescription("state_machine", {"inputs": states, "transitions": transitions})
    nodes["Right Arm"] = NodeDescription("mask", {"pose": Link("Wave"), "mask": _WAVING})
    shot = {"base": Link("States"), "one_shot": Link("Right Arm"), "trigger": Link("Wave Now")}
    fades = {
        "transition_in_duration": 0.25,
        "transition_out_duration": 0.25,
        "transition_out_when": "before_finished",
    }
    nodes["Greet"] = NodeDescription("one_shot", shot | fades)
    nodes["Output"] = NodeDescription("output", {"pose": Link("Greet")})
    return Graph(nodes, parameters)
