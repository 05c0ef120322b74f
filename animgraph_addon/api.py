"""The functions that `import animgraph` offers. Each raises AnimGraphError for a fault in the input."""

import math
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from bpy.types import Action, NodeTree, Object
from mathutils import Matrix, Quaternion

from ..runtime import AnimGraphError, Event, Problem, Skeleton, load_graph, load_parameter_keys, save_graph
from ..runtime.fields import Field, Integer, Number
from ..runtime.player import LAST_FRAME
from ..runtime.problems import suggestion
from ..runtime.sets import DEFAULT_CHOICE, SET_PARAMETER
from . import bake as baking
from . import record
from .demo import add_demo
from .editor.build import build_tree
from .editor.describe import describe
from .editor.nodes import TREE_TYPE
from .live.events import Listener, subscriptions
from .live.rig import LiveRig
from .live.session import session
from .scene import armature, parameters, takeover
from .scene.animation import active_curves
from .scene.members import can_be_rig
from .scene.paths import custom_property

__all__ = [
    "AnimGraphError",
    "add_demo",
    "apply_set",
    "attach",
    "bake",
    "events",
    "export_graph",
    "import_graph",
    "import_parameters",
    "problems",
    "read_skeleton",
    "record_inputs",
    "root_motion",
    "set_parameter",
    "subscribe",
    "unsubscribe",
]


def import_graph(path: str | Path) -> NodeTree:
    """Make a node tree from a graph file, named after the file."""
    return build_tree(load_graph(path), Path(path).stem)


def export_graph(graph: NodeTree, path: str | Path) -> None:
    save_graph(describe(_graph(graph)), path)


def attach(rig: Object, graph: NodeTree) -> None:
    """Let a graph drive a rig."""
    settings = _rig(rig).animgraph
    settings.graph = _graph(graph)
    if not settings.enabled:
        settings.enabled = True


def problems(rig: Object) -> list[Problem]:
    """What is wrong with the rig's graph, on the frame last shown."""
    return list(session.rig(_rig(rig), verify=True).problems())


def events(rig: Object, first: int, last: int) -> list[Event]:
    """The events of frames `first` to `last`, in order. One between two frames is the later one's."""
    return session.rig(_rig(rig), verify=True).player.events(_frame(first), _frame(last))


def subscribe(listener: Listener, rig: Object | None = None, name: str | None = None) -> None:
    """Have `listener(rig, event)` called as the timeline moves forwards, for one rig or name, or for all."""
    if not callable(listener):
        raise AnimGraphError(f"{listener!r} is not a function")
    entry = (listener, None if rig is None else _rig(rig).session_uid, name)
    if not subscriptions.listeners:
        for live in session.rigs.values():
            live.heard_until = math.floor(live.frame)
    if entry not in subscriptions.listeners:
        subscriptions.listeners.append(entry)


def unsubscribe(listener: Listener) -> None:
    subscriptions.listeners[:] = [entry for entry in subscriptions.listeners if entry[0] != listener]


def root_motion(rig: Object, frame: float) -> Matrix:
    """How far the rig has come by a frame, in armature space, also if it is played in place."""
    player = session.rig(_rig(rig), verify=True).player
    travel, context = player.plan(_frame(frame, Number)).travel, player.instance.context
    if not context.odometer.is_used:
        return Matrix()
    move, turn = context.ground.to_armature(np.array(travel))
    return Matrix.LocRotScale(move.tolist(), Quaternion(turn.tolist()), None)


def apply_set(rig: Object, name: str | None, frame: float) -> None:
    """Key a set to be laid over those before it from `frame` on. None goes back to the default set."""
    live = session.rig(_rig(rig))
    if name is not None and name not in live.definition.sets:
        raise AnimGraphError(f"The graph has no set '{name}'{suggestion(name, live.definition.sets)}")
    # A first key would also hold for all the frames before it.
    is_keyed = (custom_property(SET_PARAMETER), 0) in active_curves(rig)
    if live.definition.sets and not is_keyed and _frame(frame, Number) > live.player.start:
        parameter = live.definition.parameters[SET_PARAMETER]
        parameters.insert_key(_keyable(live), SET_PARAMETER, parameter, rig[SET_PARAMETER], live.player.start)
    set_parameter(rig, SET_PARAMETER, name or DEFAULT_CHOICE, frame)


def set_parameter(rig: Object, name: str, value: Any, frame: float | None = None) -> None:
    """Set a parameter, or key it on `frame`. A choice is given by name."""
    live = session.rig(_rig(rig))
    declared = live.definition.parameters
    if name not in declared:
        raise AnimGraphError(f"The graph has no parameter '{name}'{suggestion(name, declared)}")
    try:
        value = declared[name].encode(_plain(value))
    except AnimGraphError as fault:
        raise AnimGraphError(f"Parameter '{name}' {fault}") from None
    if frame is None:
        rig[name] = value
    else:
        parameters.insert_key(_keyable(live), name, declared[name], value, _frame(frame, Number))
    rig.update_tag(refresh={"OBJECT"} if frame is None else {"OBJECT", "TIME"})


def import_parameters(rig: Object, path: str | Path) -> None:
    """Key parameters from a CSV file, in place of the keys that they had."""
    live = session.rig(_rig(rig))
    declared = live.definition.parameters
    keys = load_parameter_keys(path, declared)
    parameters.write_keys(_keyable(live), declared, keys)
    rig.update_tag(refresh={"OBJECT", "TIME"})


def record_inputs(rigs: Object | Iterable[Object], last: int | None = None) -> None:
    """Record driven parameters up to the scene's last frame, or up to `last` if that is later."""
    record.record_inputs(_rigs(rigs), None if last is None else _frame(last))


def bake(rigs: Object | Iterable[Object], first: int | None = None, last: int | None = None) -> list[Action]:
    """Bake a range of frames, by default the scene's, and switch the graphs off. One action per rig."""
    first, last = (None if frame is None else _frame(frame) for frame in (first, last))
    return [result.action for result in baking.bake(_rigs(rigs), first, last)]


def read_skeleton(rig: Object) -> Skeleton:
    """The rig's bones at rest, in the order of its pose bones."""
    return armature.read_skeleton(_rig(rig))


def _frame(value: Any, kind: type[Integer | Number] = Integer) -> Any:
    field: Field[Any] = kind("", minimum=-LAST_FRAME, maximum=LAST_FRAME)
    try:
        return field.parse(_plain(value))
    except AnimGraphError as fault:
        raise AnimGraphError(f"A frame {fault}") from None


def _keyable(live: LiveRig) -> Object:
    """The rig, with an active action that is not a source clip."""
    obj: Any = live.obj
    if live.playing_clip or not (obj.animation_data and obj.animation_data.action):
        live.clear_the_way()
    if obj.library:
        raise AnimGraphError(
            f"Rig '{obj.name}' is linked from another file; make a library override to key it"
        )
    if (action := obj.animation_data.action).library:
        # A linked action takes no keys, though Blender may report that it did.
        takeover.use_own_action(obj, action.copy())
    return obj


def _plain(value: Any) -> Any:
    """Numpy's and Blender's numbers and vectors as Python's."""
    if hasattr(value, "tolist"):
        return value.tolist()
    return list(value) if hasattr(value, "__len__") and not isinstance(value, str) else value


def _alive(block: Any, what: str) -> Any:
    try:
        _ = getattr(block, "name", None)
    except ReferenceError:
        raise AnimGraphError(f"The {what} has been deleted") from None
    return block


def _rig(obj: Any) -> Any:
    if not isinstance(_alive(obj, "rig"), Object) or not can_be_rig(obj):
        name = getattr(obj, "name", obj)
        raise AnimGraphError(f"{name!r} is not an armature or a mesh with shape keys")
    return obj


def _rigs(rigs: Any) -> list[Any]:
    return list(dict.fromkeys(map(_rig, rigs if isinstance(rigs, Iterable) else [rigs])))


def _graph(tree: Any) -> Any:
    if getattr(_alive(tree, "graph"), "bl_idname", None) != TREE_TYPE:
        raise AnimGraphError(f"{getattr(tree, 'name', tree)!r} is not an AnimGraph node tree")
    return tree
