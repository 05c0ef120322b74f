"""The node types, in the order of the Add menu."""

from ..node import Node
from .blend_1d import Blend1D
from .clip import ClipNode
from .output import Output
from .parameter import ParameterNode
from .reroute import Reroute

NODE_TYPES: dict[str, type[Node]] = {
    node.type: node for node in (ClipNode, ParameterNode, Output, Blend1D, Reroute)
}
