"""Generating the graph that walks a rig along a curve."""

import re
from collections.abc import Iterable

from ....runtime import Graph, Parameter
from ....runtime.analysis.clip_names import read_name
from ....runtime.analysis.locomotion_set import parts_by_name
from .build import add_node

#: The words that go with a gait.
_CHANGES = re.compile("start|stop|turn|veer|to(?=.?(?:walk|run))|(?<=to.)(?:walk|run)", re.IGNORECASE)


def walking_graph(actions: Iterable[str], curve: str, speed: float, ground: str = "") -> Graph:
    """Matches the actions to a curve, and plants the feet on a collection. Its speed is a parameter."""
    graph = Graph({}, {"speed": Parameter("number", speed, minimum=0.0, description="Units a second")})
    pose = add_node(graph, "Match", "motion_matching", clips=[{"action": name} for name in actions])
    asked = {"speed": add_node(graph, "Speed", "parameter", name="speed"), "acceleration": 1.5 * speed}
    pose = add_node(graph, "Follow", "follow_path", pose=pose, object=curve, **asked)
    locked = add_node(graph, "Feet", "foot_lock", pose=pose, ground=ground)
    add_node(graph, "Output", "output", pose=locked, root_motion="object")
    return graph


def walking_actions(names: Iterable[str]) -> set[str]:
    """By name, the actions that walk, run or turn, and one idle. Failing that, all not ruled out.

    Only one idle is taken, as most of the others sit, fight or get up.
    """
    said = {name: read_name(name) for name in names}
    plain = [n for n, s in said.items() if s.kind != "jump" and s.doubts <= len(_CHANGES.findall(n))]
    moving = {name for name in plain if said[name].kind in ("walk", "run") or _CHANGES.search(name)}
    idle = parts_by_name(name for name in plain if name not in moving).get("idle")
    return moving | ({idle} if idle else set()) if moving else set(plain)
