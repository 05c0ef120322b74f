"""The graph runtime. It needs numpy and the standard library, and never Blender."""

from .clip import Channel, Clip, Marker
from .compiler import Definition, compile_graph
from .context import Event, Rig
from .control import Control
from .description import Graph, Group, Link, NodeDescription, Port
from .graph_file import graph_to_json, load_graph, save_graph
from .graph_reader import graph_from_json
from .node import PoseNode, ValueNode
from .parameter_file import load_parameter_keys
from .parameters import Parameter
from .plan import Plan, evaluate, evaluate_batch
from .player import Player
from .pose import Layout, Pose
from .posture import Posture
from .problems import AnimGraphError, Problem
from .skeleton import Bone, Skeleton
from .spline import Spline
from .targets import Target
from .transforms import Parts, Quat, Transform, Vec
from .travel import Travel

__all__ = [
    "AnimGraphError",
    "Bone",
    "Channel",
    "Clip",
    "Control",
    "Definition",
    "Event",
    "Graph",
    "Group",
    "Layout",
    "Link",
    "Marker",
    "NodeDescription",
    "Parameter",
    "Parts",
    "Plan",
    "Player",
    "Port",
    "Pose",
    "PoseNode",
    "Posture",
    "Problem",
    "Quat",
    "Rig",
    "Skeleton",
    "Spline",
    "Target",
    "Transform",
    "Travel",
    "ValueNode",
    "Vec",
    "compile_graph",
    "evaluate",
    "evaluate_batch",
    "graph_from_json",
    "graph_to_json",
    "load_graph",
    "load_parameter_keys",
    "save_graph",
]
