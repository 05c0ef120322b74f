"""Script functions that extend a graph: event listeners, hooks and new node types."""

import math

import bpy
from bpy.types import Object

from ...runtime import AnimGraphError
from ...runtime.errors import suggestion
from ...runtime.graph.add_on_nodes import guarded
from ...runtime.graph.node import Node
from ..editor import node_types
from ..live import scene_edits
from ..live.evaluation import hooks
from ..live.events import Listener, subscriptions
from ..live.session import session
from .arguments import as_rig


def subscribe(listener: Listener, rig: Object | None = None, name: str | None = None) -> None:
    """Have `listener(rig, event)` called as the timeline moves forwards, for one rig or name, or for all."""
    if not callable(listener):
        raise AnimGraphError(f"{listener!r} is not a function")
    entry = (listener, None if rig is None else as_rig(rig).session_uid, name)
    if not subscriptions.listeners:
        for live in session.rigs.values():
            live.heard_until = math.floor(live.frame)
    if entry not in subscriptions.listeners:
        subscriptions.listeners.append(entry)


def unsubscribe(listener: Listener) -> None:
    subscriptions.listeners[:] = [entry for entry in subscriptions.listeners if entry[0] != listener]


def add_hook(kind: str, hook: hooks.Hook, rig: Object | None = None) -> None:
    """Have a function called at one stage of every frame, for one rig or for all."""
    if kind not in hooks.KINDS:
        raise AnimGraphError(f"There is no hook '{kind}'{suggestion(str(kind), hooks.KINDS)}")
    if not callable(hook):
        raise AnimGraphError(f"{hook!r} is not a function")
    if (entry := (kind, hook, None if rig is None else as_rig(rig).session_uid)) not in hooks.added:
        hooks.added.append(entry)
    _show_again()


def remove_hook(hook: hooks.Hook) -> None:
    hooks.added[:] = [entry for entry in hooks.added if entry[1] != hook]
    _show_again()


def register_node(node: type[Node]) -> None:
    """Add a type of node, for use in the editor and in graph files."""
    node_types.add(guarded(node) if isinstance(node, type) and issubclass(node, Node) else node)
    _show_again()


def unregister_node(node: type[Node]) -> None:
    """Remove a node type. Graphs keep their nodes of that type, which pass their input through."""
    node_types.remove(node)
    _show_again()


def _show_again() -> None:
    if session.rigs and (scene := getattr(bpy.context, "scene", None)):
        session.mark_all_dirty()
        scene_edits.show_changes(scene)
