"""Checking what a script passes."""

from collections.abc import Iterable
from typing import Any

from bpy.types import Object

from ...runtime import (
    AnimGraphError,
)
from ...runtime.fields import Field, Integer, Number
from ...runtime.player import LAST_FRAME
from ..editor.nodes import TREE_TYPE
from ..live.rig import LiveRig
from ..scene import takeover
from ..scene.members import can_be_rig


def as_frame(value: Any, kind: type[Integer | Number] = Integer) -> Any:
    field: Field[Any] = kind("", minimum=-LAST_FRAME, maximum=LAST_FRAME)
    try:
        return field.parse(plain(value))
    except AnimGraphError as fault:
        raise AnimGraphError(f"A frame {fault}") from None


def as_seconds(value: Any) -> float:
    try:
        return Number("").parse(plain(value))
    except AnimGraphError as fault:
        raise AnimGraphError(f"A time {fault}") from None


def as_name(value: Any, what: str) -> str:
    if not isinstance(value, str):
        raise AnimGraphError(f"A {what} must be given by name, not as {value!r}")
    return value


def keyable(live: LiveRig) -> Object:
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


def plain(value: Any) -> Any:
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


def as_rig(obj: Any) -> Any:
    if not isinstance(_alive(obj, "rig"), Object) or not can_be_rig(obj):
        name = getattr(obj, "name", obj)
        raise AnimGraphError(f"{name!r} is not an armature or a mesh with shape keys")
    return obj


def as_rigs(rigs: Any) -> list[Any]:
    return list(dict.fromkeys(map(as_rig, rigs if isinstance(rigs, Iterable) else [rigs])))


def as_graph(tree: Any) -> Any:
    if getattr(_alive(tree, "graph"), "bl_idname", None) != TREE_TYPE:
        raise AnimGraphError(f"{getattr(tree, 'name', tree)!r} is not an AnimGraph node tree")
    return tree
