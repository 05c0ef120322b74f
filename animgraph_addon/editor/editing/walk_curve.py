"""Generating the graph that walks a rig along a curve."""

from collections.abc import Iterable

from ....runtime import Graph, Parameter
from ....runtime.rig.recognition.body import Body
from .balance import add_balance
from .build import add_node

#: In seconds: the time to come up to speed, and to slow down from it.
SETTING_OFF = 2 / 3


def walking_graph(
    actions: Iterable[str],
    curve: str,
    speed: float,
    ground: str = "",
    blend_time: float = 0.25,
    body: Body | None = None,
) -> Graph:
    """Matches the actions to a curve, and plants the feet on a collection. Its speed is a parameter.

    Given the rig's body, the graph also leans and bends it along the way.
    """
    graph = Graph({}, {"speed": Parameter("number", speed, minimum=0.0, description="Units a second")})
    clips = [{"action": name} for name in actions]
    pose = add_node(graph, "Match", "motion_matching", clips=clips, blend_time=blend_time)
    asked = add_node(graph, "Speed", "parameter", name="speed")
    pose = add_node(
        graph, "Follow", "follow_path", pose=pose, object=curve, speed=asked, acceleration=speed / SETTING_OFF
    )
    if body:
        pose = add_node(graph, "Warp", "orientation_warp", pose=pose)
        # The turns that Motion Matching finds in the clips have their own lean.
        pose = add_balance(graph, pose, body, clip_turns=False)
    locked = add_node(graph, "Feet", "foot_lock", pose=pose, ground=ground)
    add_node(graph, "Output", "output", pose=locked, root_motion="object")
    return graph
