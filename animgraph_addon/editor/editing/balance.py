"""The nodes with which a generated graph leans and bends a body as it travels."""

from typing import Any

from ....runtime import Graph, Link
from ....runtime.rig.recognition.body import Body
from ....runtime.rig.recognition.joints import TAIL
from .build import add_node


def add_balance(graph: Graph, pose: Link, body: Body, **lean: Any) -> Link:
    """The bend comes last, so that the lean does not swing a curved body's head and tail up or down."""
    pose = add_node(graph, "Lean", "lean", pose=pose, **lean)
    is_long = body.kind == "quadruped" or TAIL[0] in body.joints
    return add_node(graph, "Bend", "spine_bend", pose=pose) if is_long else pose
