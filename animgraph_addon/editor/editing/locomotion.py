"""Generating locomotion graphs from a rig's actions."""

import re
from collections.abc import Iterable, Mapping

from ....runtime import AnimGraphError, Graph, Link, NodeDescription, Parameter
from .build import add_node

#: For each role that a clip can play, the words in a name that suggest it, the likeliest first.
_GAITS = {
    "idle": "idle stand standing survey breathe breathing wait",
    "walk": "walk walking",
    "run": "run running jog jogging sprint trot gallop",
    "jump": "jump jumping hop leap",
}
#: The same for directions, each with its position in the 2D blend space.
_DIRECTIONS = {
    "back": ("back backward backwards bwd", (0.0, -1.0)),
    "left": ("left l", (-1.0, 0.0)),
    "right": ("right r", (1.0, 0.0)),
}
PARTS = (*_GAITS, *_DIRECTIONS)
#: Words that make a clip only a part of a movement, or another one.
_DOUBTFUL = {"start", "stop", "end", "land", "turn", "attack", "to", "crouch", "sit", "lie", "death", "pose"}
WASD = (("W", (0.0, 1.0, 0.0)), ("A", (-1.0, 0.0, 0.0)), ("S", (0.0, -1.0, 0.0)), ("D", (1.0, 0.0, 0.0)))


def guess_parts(names: Iterable[str]) -> dict[str, str]:
    """For each role, the action whose name suggests it."""
    found: dict[str, list[tuple[object, ...]]] = {}
    for name in names:
        words = _words(name)
        gait_ranks = {part: _rank(keywords, words) for part, keywords in _GAITS.items()}
        gaits = {part: rank for part, rank in gait_ranks.items() if rank is not None}
        sides = (part for part, (keywords, _) in _DIRECTIONS.items() if _rank(keywords, words) is not None)
        side = next(sides, "")
        if side and not {"idle", "jump"} & gaits.keys() and (gaits or "strafe" in words):
            gaits = {side: "walk" not in gaits}
        for part, rank in gaits.items():
            doubts = len(_DOUBTFUL.intersection(words)) + len(gaits) + (side not in ("", part))
            found.setdefault(part, []).append((doubts, rank, len(words), name))
    return {part: str(min(found[part])[-1]) for part in PARTS if part in found}


def _words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]


def _rank(keywords: str, words: list[str]) -> int | None:
    return next((rank for rank, word in enumerate(keywords.split()) if word in words), None)


def locomotion_graph(actions: Mapping[str, str]) -> Graph:
    """`actions` names the action of each role that is filled. All parameters have keys for Perform mode."""
    gaits = [part for part in ("walk", "run") if part in actions]
    if not gaits:
        raise AnimGraphError("Choose an action to walk or to run with")
    graph = Graph({part.title(): NodeDescription("clip", {"action": actions[part]}) for part in actions})
    pose = (_blend_2d if actions.keys() & _DIRECTIONS.keys() else _blend_1d)(graph, gaits)
    if "jump" in actions:
        graph.nodes["Jump"].settings["play_mode"] = "once_and_hold"
        graph.parameters["jump"] = Parameter("trigger", False, keys=(("SPACE", True),))
        states = [{"name": "Ground", "pose": pose}, {"name": "Jump", "pose": Link("Jump")}]
        landing = {"from": "Jump", "to": "Ground", "wait_for": "finished", "when": "before_finished"}
        transitions = [{"from": "Ground", "to": "Jump", "expression": "jump"}, landing]
        pose = add_node(graph, "States", "state_machine", inputs=states, transitions=transitions)
    add_node(graph, "Output", "output", pose=pose)
    return graph


def _blend_1d(graph: Graph, gaits: list[str]) -> Link:
    keys = (("W", 1.0), ("LEFT_SHIFT", 1.0))[: len(gaits)]
    about = ", ".join(f"{index} {part}s" for index, part in enumerate(("stand", *gaits)))
    graph.parameters["speed"] = Parameter("number", 0.0, (), 0.0, float(len(gaits)), about, keys, 0.6)
    speed = add_node(graph, "Speed", "parameter", name="speed")
    return _from_idle(graph, _gait(graph, gaits, speed, 1.0), speed)


def _blend_2d(graph: Graph, gaits: list[str]) -> Link:
    graph.parameters["move"] = Parameter("vector", (0.0, 0.0, 0.0), description="Y is ahead", keys=WASD)
    move, hurry = add_node(graph, "Move", "parameter", name="move"), None
    if len(gaits) > 1:
        graph.parameters["run"] = Parameter("number", 0.0, (), 0.0, 1.0, keys=(("LEFT_SHIFT", 1.0),))
        hurry = add_node(graph, "Hurry", "parameter", name="run")
    samples = [{"pose": _gait(graph, gaits, hurry, 0.0), "x": 0.0, "y": 1.0}]
    for part, (_, (x, y)) in _DIRECTIONS.items():
        samples += [{"pose": Link(part.title()), "x": x, "y": y}] * (part.title() in graph.nodes)
    # Near the middle of the plane, all directions have some weight. That helps only to stop without an idle.
    direction = move
    if "Idle" in graph.nodes:
        direction = add_node(graph, "Way", "vector_math", operation="normalize", a=move)
    across = add_node(graph, "Across", "vector_math", operation="separate_x", a=direction)
    ahead = add_node(graph, "Ahead", "vector_math", operation="separate_y", a=direction)
    pace = add_node(graph, "Pace", "vector_math", operation="length", a=move)
    return _from_idle(
        graph, add_node(graph, "Direction", "blend_2d", x=across, y=ahead, inputs=samples), pace
    )


def _gait(graph: Graph, gaits: list[str], position: Link | None, first: float) -> Link:
    samples = [{"pose": Link(part.title()), "position": first + index} for index, part in enumerate(gaits)]
    if gaits[1:]:
        return add_node(graph, "Gait", "blend_1d", position=position, inputs=samples)
    return Link(gaits[0].title())


def _from_idle(graph: Graph, moving: Link, pace: Link) -> Link:
    """Blend from the idle without phase sync, as the idle's length would slow the first steps down."""
    if "Idle" not in graph.nodes:
        rate = add_node(graph, "Rate", "math", operation="minimum", a=pace, b=1.0)
        return add_node(graph, "Set Off", "speed", pose=moving, speed=rate)
    samples = [{"pose": Link("Idle"), "position": 0.0}, {"pose": moving, "position": 1.0}]
    return add_node(graph, "Set Off", "blend_1d", phase_sync="unsynced", position=pace, inputs=samples)
