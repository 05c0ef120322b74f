"""Generating locomotion graphs from a rig's actions."""

import math
from collections.abc import Mapping
from typing import Any

from ....runtime import AnimGraphError, Graph, Link, NodeDescription, Parameter
from ....runtime.analysis.locomotion_set import Motions
from ....runtime.analysis.motion import Motion
from ....runtime.rig.recognition.body import Body
from .balance import add_balance
from .build import add_node
from .locomotion_clips import LocomotionClips

#: The position of each direction in the 2D blend space.
_DIRECTIONS = {"back": (0.0, -1.0), "left": (-1.0, 0.0), "right": (1.0, 0.0)}
WASD = (("W", (0.0, 1.0, 0.0)), ("A", (-1.0, 0.0, 0.0)), ("S", (0.0, -1.0, 0.0)), ("D", (1.0, 0.0, 0.0)))


def locomotion_graph(actions: Mapping[str, str], motions: Motions, root_motion: str = "in_place") -> Graph:
    """`actions` names the action of each role that is filled. All parameters have keys for Perform mode."""
    gaits = [part for part in ("walk", "run") if part in actions]
    if not gaits:
        raise AnimGraphError("Choose an action to walk or to run with")
    clips = LocomotionClips(actions, motions)
    graph = Graph({part.title(): NodeDescription("clip", clips.settings(part)) for part in actions})
    if "idle" not in actions:
        _add_stand(graph, clips.stand())
    sync = "markers" if clips.are_synced_by_feet else "synced"
    body, has_directions = (
        _body_with_legs(motions.get(actions[gaits[0]])),
        actions.keys() & _DIRECTIONS.keys(),
    )
    pose = _blend_2d(graph, gaits, sync, bool(body)) if has_directions else _blend_1d(graph, gaits, sync)
    pose = _add_warp(graph, pose) if body else pose
    if "jump" in actions:
        graph.nodes["Jump"].settings["play_mode"] = "once_and_hold"
        graph.parameters["jump"] = Parameter("trigger", False, keys=(("SPACE", True),))
        states = [{"name": "Ground", "pose": pose}, {"name": "Jump", "pose": Link("Jump")}]
        landing = {"from": "Jump", "to": "Ground", "wait_for": "finished", "when": "before_finished"}
        transitions = [{"from": "Ground", "to": "Jump", "expression": "jump"}, landing]
        pose = add_node(graph, "States", "state_machine", inputs=states, transitions=transitions)
    pose = add_balance(graph, pose, body) if body else pose
    add_node(graph, "Output", "output", pose=pose, root_motion=root_motion)
    return graph


def _body_with_legs(motion: Motion | None) -> Body | None:
    return motion.track.body.ground.body if motion and motion.has_legs else None


def _add_warp(graph: Graph, pose: Link) -> Link:
    """It turns the legs to the direction that is asked for, where the clips miss it."""
    if "move" in graph.parameters:
        return add_node(graph, "Warp", "orientation_warp", pose=pose, mode="vector", vector=Link("Move"))
    keys = ("A", math.pi / 4), ("D", -math.pi / 4)
    graph.parameters["direction"] = Parameter("number", 0.0, description="Radians to the left", keys=keys)
    direction = add_node(graph, "Direction", "parameter", name="direction")
    return add_node(graph, "Warp", "orientation_warp", pose=pose, direction=direction)


def _add_stand(graph: Graph, clips: list[dict[str, Any]]) -> None:
    """In place of an idle: one Clip, or an even blend of two."""
    if len(clips) == 1:
        add_node(graph, "Idle", "clip", **clips[0])
    elif clips:
        poses = [add_node(graph, f"Stand {index + 1}", "clip", **each) for index, each in enumerate(clips)]
        samples = [{"pose": pose, "position": float(index)} for index, pose in enumerate(poses)]
        add_node(graph, "Idle", "blend_1d", phase_sync="unsynced", position=0.5, inputs=samples)


def _blend_1d(graph: Graph, gaits: list[str], sync: str) -> Link:
    keys = (("W", 1.0), ("LEFT_SHIFT", 1.0))[: len(gaits)]
    about = ", ".join(f"{index} {part}s" for index, part in enumerate(("stand", *gaits)))
    graph.parameters["speed"] = Parameter("number", 0.0, (), 0.0, float(len(gaits)), about, keys, 0.6)
    speed = add_node(graph, "Speed", "parameter", name="speed")
    return _from_idle(graph, _gait(graph, gaits, speed, 1.0, sync), speed)


def _blend_2d(graph: Graph, gaits: list[str], sync: str, can_warp: bool) -> Link:
    graph.parameters["move"] = Parameter("vector", (0.0, 0.0, 0.0), description="Y is ahead", keys=WASD)
    move, hurry = add_node(graph, "Move", "parameter", name="move"), None
    if len(gaits) > 1:
        graph.parameters["run"] = Parameter("number", 0.0, (), 0.0, 1.0, keys=(("LEFT_SHIFT", 1.0),))
        hurry = add_node(graph, "Hurry", "parameter", name="run")
    samples = [{"pose": _gait(graph, gaits, hurry, 0.0, sync), "x": 0.0, "y": 1.0}]
    for part, (x, y) in _DIRECTIONS.items():
        if can_warp and part.title() not in graph.nodes:
            add_node(
                graph, part.title(), "orientation_warp", pose=samples[0]["pose"], direction=-math.atan2(x, y)
            )
        samples += [{"pose": Link(part.title()), "x": x, "y": y}] * (part.title() in graph.nodes)
    # Near the middle of the plane, all directions have some weight. That helps only to stop without an idle.
    direction = move
    if "Idle" in graph.nodes:
        direction = add_node(graph, "Way", "vector_math", operation="normalize", a=move)
    across = add_node(graph, "Across", "vector_math", operation="separate_x", a=direction)
    ahead = add_node(graph, "Ahead", "vector_math", operation="separate_y", a=direction)
    pace = add_node(graph, "Pace", "vector_math", operation="length", a=move)
    return _from_idle(
        graph,
        add_node(graph, "Direction", "blend_2d", phase_sync=sync, x=across, y=ahead, inputs=samples),
        pace,
    )


def _gait(graph: Graph, gaits: list[str], position: Link | None, first: float, sync: str) -> Link:
    samples = [{"pose": Link(part.title()), "position": first + index} for index, part in enumerate(gaits)]
    if gaits[1:]:
        return add_node(graph, "Gait", "blend_1d", phase_sync=sync, position=position, inputs=samples)
    return Link(gaits[0].title())


def _from_idle(graph: Graph, moving: Link, pace: Link) -> Link:
    """Blend from the idle without phase sync, as the idle's length would slow the first steps down."""
    if "Idle" not in graph.nodes:
        rate = add_node(graph, "Rate", "math", operation="minimum", a=pace, b=1.0)
        return add_node(graph, "Set Off", "speed", pose=moving, speed=rate)
    samples = [{"pose": Link("Idle"), "position": 0.0}, {"pose": moving, "position": 1.0}]
    return add_node(graph, "Set Off", "blend_1d", phase_sync="unsynced", position=pace, inputs=samples)
