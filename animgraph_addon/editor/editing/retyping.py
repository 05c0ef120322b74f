"""Changing a node's type in place."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from ....runtime import AnimGraphError
from ....runtime.fields import Entries, InputReference, PoseInput
from ....runtime.graph.node import Node
from ..nodes import node_type
from ..setting import Setting


def change_type(node: Any, declaration: type[Node]) -> Any:
    """Returns the new node. It has the settings of the same name, and all links that it has a socket for."""
    tree = node.id_data
    new = tree.nodes.new(node_type(declaration))
    _match_entries(node, new)
    earlier = {_address(setting): setting for setting in node.all_settings()}
    for setting in new.all_settings():
        old = earlier.get(_address(setting))
        if old and type(old.field) is type(setting.field) and _is_own(old, setting):
            # A choice may have other options, and a number other limits.
            with suppress(AnimGraphError):
                setting.write(setting.field.parse(old.value))
    new.sync_sockets()
    for source, target in _pin_pairs(node, new):
        for link in source.links:
            target.hide, target.enabled = False, True
            tree.links.new(link.from_socket, target).is_muted = link.is_muted
    for link in node.outputs[0].links if node.outputs and new.outputs else ():
        target, is_muted = link.to_socket, link.is_muted
        tree.links.new(new.outputs[0], target).is_muted = is_muted
    for name in ("parent", "location", "label", "mute", "hide", "select", "use_custom_color", "color"):
        setattr(new, name, getattr(node, name))
    name, was_active = node.name, tree.nodes.active == node
    tree.nodes.remove(node)
    new.name = name
    if was_active:
        tree.nodes.active = new
    return new


def _is_own(old: Setting, new: Setting) -> bool:
    """Whether to keep the old value. A default yields to the new type's, except in a list entry."""
    has_position = bool(old.entries) and old.value is not None and old.field.kind == "number"
    return bool(old.value != old.field.absent) or (has_position and old.field.absent == new.field.absent)


def _address(setting: Setting) -> tuple[str, int, str]:
    return setting.entries, setting.entry_index, setting.key


def _poses(pins: Iterable[Setting]) -> list[int]:
    return [index for index, pin in enumerate(pins) if isinstance(pin.field, PoseInput)]


def _match_entries(old: Any, new: Any) -> None:
    """Lists get as many entries as they had, and a list of poses enough for all that were linked."""
    for key, field in new.declaration.fields.items():
        if isinstance(field, Entries):
            entries = getattr(new.settings, key)
            count = len(getattr(old.settings, key, ())) if key in old.declaration.fields else 0
            if "pose" in field.entry.fields:
                beyond = len(_poses(old.pins().values())) - len(_poses(new.pins().values()))
                count = len(entries) + max(beyond, 0)
            while len(entries) < count:
                new.add_next_entry(key)


def _pin_pairs(old: Any, new: Any) -> list[tuple[Any, Any]]:
    """Poses go in order. Values go by name, and those that are left to the first free pin that suits them."""
    before, after = list(old.pins().values()), list(new.pins().values())
    pairs = dict(zip(_poses(before), _poses(after), strict=False))
    linked = [i for i, socket in enumerate(old.inputs) if socket.is_linked and i not in _poses(before)]
    for is_exact in (True, False):
        for index in (index for index in linked if index not in pairs):
            for other, pin in enumerate(after):
                fits = _is_same(before[index], pin) if is_exact else _can_stand_in(before[index], pin)
                if fits and other not in pairs.values() and new.inputs[other].enabled:
                    pairs[index] = other
                    break
    return [(old.inputs[index], new.inputs[other]) for index, other in pairs.items()]


def _is_same(old: Setting, new: Setting) -> bool:
    return _address(old) == _address(new) and old.field.kind == new.field.kind


def _can_stand_in(old: Setting, new: Setting) -> bool:
    """A position can pick an input, but is no duration."""
    if new.field.advanced or old.entries != new.entries:
        return False
    if getattr(old.field, "unit", "") != getattr(new.field, "unit", ""):
        return False
    picks = isinstance(new.field, InputReference) and new.field.accepts(old.field.kind)
    return picks or old.field.kind == new.field.kind
