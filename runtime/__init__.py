"""The graph runtime. It needs numpy and the standard library, and never Blender."""

from .animation.clip import Channel, Clip, Marker
from .animation.plan import Plan, evaluate, evaluate_batch
from .compiler.definition import Definition, compile_graph
from .errors import AnimGraphError, Problem
from .formats.graph_file import graph_to_json, load_graph, save_graph
from .formats.graph_reader import graph_from_json
from .formats.parameter_file import load_parameter_keys
from .graph.context import Event, Rig
from .graph.description import Graph, Group, Link, NodeDescription, Port
from .graph.node import PoseNode, ValueNode
from .graph.parameters import Parameter
from .maths.root_delta import RootDelta
from .maths.spline import Spline
from .maths.transforms import Parts, Quat, Transform, Vec
from .nodes.control.control import Control
from .nodes.control.targets import Target
from .playback.player import Player
from .rig.pose import Layout, Pose
from .rig.posture import Posture
from .rig.skeleton import Bone, Skeleton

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
    "RootDelta",
    "Skeleton",
    "Spline",
    "Target",
    "Transform",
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
