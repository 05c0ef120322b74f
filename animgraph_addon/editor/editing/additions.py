"""Adding nodes for the user: a parameter for an input, and Clip nodes for actions."""

from collections.abc import Sequence
from typing import Any

from ....runtime import AnimGraphError, Parameter
from ....runtime.fields import LARGEST_INTEGER, Choice, InputReference
from ....runtime.graph.node import Node
from ....runtime.nodes.input.clip import ClipNode
from ....runtime.nodes.input.parameter import ParameterNode
from ... import versions
from ..names import unique_name
from ..nodes import node_type
from ..setting import Setting

#: The spacing from one added node to the next.
_ACROSS, _DOWN = 250, 220


def add_node(tree: Any, declaration: type[Node], x: float, y: float) -> Any:
    node = tree.nodes.new(node_type(declaration))
    node.location, node.select = (x, y), False
    return node


def add_clips(tree: Any, actions: Sequence[Any]) -> list[Any]:
    """Add Clip nodes in columns of three left of the graph, and select them to be moved together."""
    locations = [versions.canvas_location(node) for node in tree.nodes] or [(0.0, 0.0)]
    x, y = min(locations)[0] - _ACROSS * (2 if len(locations) == 1 else 1.2), min(locations)[1] + _DOWN
    for node in tree.nodes:
        node.select = False
    nodes = []
    for index, action in enumerate(actions):
        node = add_node(tree, ClipNode, x - _ACROSS * (index // 3), y - _DOWN * (index % 3))
        node.name, node.settings.action, node.select = action.name, action, True
        nodes.append(node)
    tree.nodes.active = nodes[0]
    return nodes


def parameter_for(node: Any, pin: Setting) -> Parameter | None:
    """A parameter with the pin's current value and limits, or None if no parameter can drive the pin."""
    field: Any = pin.field
    value = field.default if pin.value is None else pin.value
    if not field.pin:
        return None
    if isinstance(field, Choice | InputReference):
        names = getattr(field, "options", None) or dict.fromkeys(filter(None, node.settings.inputs.keys()))
        choices = tuple(names)
        return Parameter("choice", value if value in names else choices[0], choices) if names else None
    if field.kind in ("number", "integer"):
        ends = [limit if abs(limit) < LARGEST_INTEGER else None for limit in (field.minimum, field.maximum)]
        return Parameter(field.kind, value, (), ends[0], ends[1], field.help)
    kind = "trigger" if pin.key == "trigger" and not pin.entries else field.kind
    return Parameter(kind, value, description=field.help) if field.kind in ("boolean", "vector") else None


def make_parameter(node: Any, pin: Setting, name: str = "") -> str:
    """Returns the name of the new parameter."""
    tree, parameter = node.id_data, parameter_for(node, pin)
    if parameter is None:
        raise AnimGraphError(f"No parameter can drive {pin.label}")
    name = unique_name(name or pin.label.lower().replace(" ", "_"), [*tree.visible_parameters(), "animgraph"])
    tree.parameters.add().build(name, parameter)
    tree.active_parameter = len(tree.parameters) - 1
    left, top = versions.canvas_location(node)
    source = add_node(tree, ParameterNode, left - _ACROSS, _free_top(tree, left - _ACROSS, top))
    source.name = source.settings.name = name
    source.sync_sockets()
    socket = node.inputs[list(node.pins()).index(pin.identifier)]
    socket.hide, socket.enabled = False, True
    tree.links.new(source.outputs[0], socket)
    return name


def _free_top(tree: Any, left: float, top: float) -> float:
    """The nearest height at or above `top` where a small node covers no other."""
    beside = []
    for node in tree.nodes:
        x, y = versions.canvas_location(node)
        if node.bl_idname != "NodeFrame" and left - node.width < x < left + 200:
            beside.append(y)
    for y in sorted(beside):
        top = y + 130 if -_DOWN < top - y < 130 else top
    return top
