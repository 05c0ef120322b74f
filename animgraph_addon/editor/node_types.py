"""Registering the editor's nodes: ours, and those of other add-ons."""

import re

import bpy

from ...runtime import AnimGraphError, PoseNode, ValueNode
from ...runtime.graph.node import Node
from ...runtime.nodes import NODE_TYPES
from ..storage import settings
from . import tree
from .nodes import OTHER_TYPES, node_classes

#: The Blender classes of each node type, while AnimGraph is registered.
_classes: dict[str, list[type]] = {}
#: Blender limits the names of the classes that are made from it.
_LONGEST_TYPE = 32


def add(declaration: type[Node]) -> None:
    """Adding a type again replaces it, as when a script is run again."""
    if not (isinstance(declaration, type) and issubclass(declaration, PoseNode | ValueNode)):
        raise AnimGraphError(f"{declaration!r} is not a subclass of Control, PoseNode or ValueNode")
    name = getattr(declaration, "type", "")
    if not re.fullmatch(r"[a-z0-9_]+\.[a-z0-9_]+", name) or len(name) > _LONGEST_TYPE:
        raise AnimGraphError(
            f"A node's type must be like 'my_addon.my_node', in at most {_LONGEST_TYPE} letters"
        )
    if clashes := {"type", "mute", "editor"} & declaration.fields.keys():
        raise AnimGraphError(f"A node cannot have a setting called '{min(clashes)}'")
    _replace(name, declaration)


def remove(declaration: type[Node]) -> None:
    if "." in (name := getattr(declaration, "type", "")) and name in NODE_TYPES:
        _replace(name, None)


def register() -> None:
    for name, declaration in NODE_TYPES.items():
        if declaration not in OTHER_TYPES:
            _register(name, declaration)


def unregister() -> None:
    for name in reversed(list(_classes)):
        _unregister(name)


def _replace(name: str, declaration: type[Node] | None) -> None:
    # Evaluated copies of a tree would go on pointing at a type that is freed.
    detached = settings.detach_graphs() if name in _classes else []
    try:
        _unregister(name)
        NODE_TYPES.pop(name, None)
        if declaration:
            if _classes:
                _register(name, declaration)
            NODE_TYPES[name] = declaration
    finally:
        tree.mark_all_dirty(forget=True)
        settings.attach_graphs(detached)
        for observer in tree.observers:
            observer()


def _register(name: str, declaration: type[Node]) -> None:
    for cls in node_classes(declaration):
        bpy.utils.register_class(cls)
        _classes.setdefault(name, []).append(cls)


def _unregister(name: str) -> None:
    for cls in reversed(_classes.pop(name, ())):
        bpy.utils.unregister_class(cls)
