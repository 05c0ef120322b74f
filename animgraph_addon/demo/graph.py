"""The demo's graph, and the parameter keys that drive it."""

from collections.abc import Mapping
from typing import Any

from ...runtime import Graph, Link, NodeDescription, Parameter
from ..tools.dynamics.automatic import add_dynamics
from .bones import PONYTAIL_BONES, SKIRT_CHAINS, skirt_bones
from .clips import SPEEDS

#: The keys of each parameter, by the second: stand, walk and wave, run, stop, jump, and follow a ball.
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
    "look": {0.0: False, 9.0: True},
    "reach": {0.0: False, 10.0: True},
}
SECONDS = 13.0
#: The position of the ball that the figure looks at and reaches for, by the second.
BALL = {
    8.4: (-0.3, -0.5, 3.0),
    9.6: (-0.1, -0.45, 1.7),
    10.4: (-0.15, -0.45, 1.35),
    11.2: (-0.1, -0.45, 1.15),
    12.0: (-0.42, -0.25, 1.05),
    13.0: (-0.28, -0.38, 1.34),
}
#: The arm waves. The chest and head join in a little, and keep most of their walk.
_WAVING = {"chest": 0.3, "neck": 0.4, "head": 0.5} | {
    f"{bone}.R": 1.0 for bone in ("shoulder", "upper_arm", "forearm", "hand")
}


def demo_graph(actions: Mapping[str, str], ball: str) -> Graph:
    """`actions` gives the name in this file of each clip, and `ball` that of the target."""

    def blend(inputs: Mapping[str, float], phase_sync: str) -> NodeDescription:
        samples = [{"pose": Link(name), "position": position} for name, position in inputs.items()]
        return NodeDescription(
            "blend_1d", {"phase_sync": phase_sync, "position": Link("Speed"), "inputs": samples}
        )

    pace = (("W", SPEEDS["Walk"]), ("LEFT_SHIFT", round(SPEEDS["Run"] - SPEEDS["Walk"], 3)))
    parameters = {"speed": Parameter("number", 0.0, (), 0.0, SPEEDS["Run"], "Metres a second", pace, 0.8)}
    for name, kind, key, about in (
        ("wave", "trigger", "Q", "Wave, whatever the legs are doing"),
        ("jump", "trigger", "SPACE", "Jump on the spot"),
        ("look", "boolean", "E", "Look at the ball"),
        ("reach", "boolean", "R", "Reach for the ball"),
    ):
        parameters[name] = Parameter(kind, False, description=about, keys=((key, True),))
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
    nodes |= _following(ball, Link("Greet"))
    nodes["Output"] = NodeDescription("output", {"pose": Link("Reach")})
    return Graph(nodes, parameters)


def _following(ball: str, pose: Link) -> dict[str, NodeDescription]:
    def switched(by: str) -> dict[str, Any]:
        times = {"blend_in_time": 0.6, "blend_out_time": 0.6, "blend_option": "cubic_v2"}
        return {"alpha_input_type": "bool", "bool_enabled": Link(by), **times}

    look = {"bone_to_modify": "head", "look_at_axis": "forward", "chain_length": 3, "look_at_clamp": 1.3}
    look |= {"pose": pose, "look_at_space": "object", "look_at_object": ball}
    # The wrist stops a hand's length short of the ball, and the elbow stays down and out.
    reach = {"ik_bone": "hand.R", "effector_space": "object", "effector_object": ball, "softness": 0.1}
    reach |= {"pose": Link("Look"), "effector_location": (0.0, 0.1, -0.06)}
    reach |= {"joint_target_space": "armature", "joint_target_location": (-0.7, 0.3, 0.4)}
    return {
        "Look Now": NodeDescription("parameter", {"name": "look"}),
        "Reach Now": NodeDescription("parameter", {"name": "reach"}),
        "Look": NodeDescription("look_at", look | switched("Look Now")),
        "Reach": NodeDescription("two_bone_ik", reach | switched("Reach Now")),
    }


def add_swing(rig: Any) -> None:
    """End the rig's graph with what Add to Selected Bones makes of the ponytail and the skirt."""
    roots = [PONYTAIL_BONES[0], *(skirt_bones(chain)[0] for chain in range(SKIRT_CHAINS))]
    for (_, node), tag in zip(add_dynamics(rig, roots), ("hair", "skirt"), strict=True):
        node.settings.kawaii_physics_tag = tag
