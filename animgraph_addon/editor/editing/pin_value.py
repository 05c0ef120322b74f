"""Setting a number pin from a drag: its own value, or the rig's parameter that is linked to it."""

from collections.abc import Callable
from typing import Any, NamedTuple

import bpy

from ....runtime.nodes.input.parameter import ParameterNode
from ....runtime.nodes.value.vector_math import VectorMath
from ...data.paths import custom_property
from ..setting import Setting
from ..sockets import is_fed

_PARTS = ("separate_x", "separate_y", "separate_z")


class PinValue(NamedTuple):
    value: float
    write: Callable[[float], None]
    #: To be called when the drag ends, for Auto Keying.
    commit: Callable[[], object] = tuple


def pin_value_of(node: Any, pin: Setting, rig: Any) -> PinValue | str:
    """Or the reason why the pin cannot be set."""
    source = _source(next(socket for socket in node.inputs if socket.identifier == pin.identifier))
    if source is None:
        if node.id_data.is_locked:
            return node.id_data.refusal() or "The graph is linked from another file"
        return PinValue(pin.value, pin.write)
    part, reader = -1, source
    if _operation(source) in _PARTS:
        part, reader = _PARTS.index(source.settings.operation), _source(source.inputs[0])
        if _operation(reader) == "normalize":
            reader = _source(reader.inputs[0])
    name = reader.settings.name if getattr(reader, "declaration", None) is ParameterNode else ""
    parameter = node.id_data.visible_parameters().get(name)
    if parameter is None or parameter.type not in (("vector",) if part >= 0 else ("number", "integer")):
        return f"{pin.label} is computed by '{source.name}'"
    if rig is None or name not in rig:
        return "No rig runs this graph"

    def write(value: float) -> None:
        if part >= 0:
            rig[name][part] = value
        else:
            rig[name] = parameter.field.convert(value)
        rig.update_tag(refresh={"OBJECT"})

    def commit() -> None:
        scene: Any = bpy.context.scene
        if scene.tool_settings.use_keyframe_insert_auto:
            rig.keyframe_insert(custom_property(name), index=part)

    return PinValue(rig[name][part] if part >= 0 else rig[name], write, commit)


def _operation(node: Any) -> str:
    return node.settings.operation if getattr(node, "declaration", None) is VectorMath else ""


def _source(socket: Any) -> Any:
    """The node behind a socket, looking through reroutes."""
    passed = []
    while is_fed(socket) and (node := socket.links[0].from_node) not in passed:
        if node.bl_idname != "NodeReroute":
            return None if node.mute and not node.internal_links else node
        passed.append(node)
        socket = node.inputs[0]
    return None
