"""Our keys. Those in the node editor are those of Blender's own editors and of Node Wrangler."""

import sys
from typing import Any

import bpy

#: Each operator with its key, the modifiers, and its properties.
SHORTCUTS: tuple[tuple[str, str, str, dict[str, Any]], ...] = (
    ("group_edit", "TAB", "", {}),
    ("group_edit", "TAB", "ctrl", {"exit": True}),
    ("group_make", "G", "ctrl", {}),
    ("group_ungroup", "G", "ctrl alt", {}),
    ("change_type", "S", "shift", {}),
    ("preview", "LEFTMOUSE", "ctrl shift", {}),
    ("hover", "MOUSEMOVE", "any", {}),
)
_added: list[tuple[Any, Any]] = []


def register() -> None:
    manager: Any = bpy.context.window_manager
    if manager and manager.keyconfigs.addon:
        keymap = manager.keyconfigs.addon.keymaps.new("Node Editor", space_type="NODE_EDITOR")
        for operator, key, modifiers, properties in SHORTCUTS:
            action = "ANY" if key == "MOUSEMOVE" else "PRESS"
            for held in _chords(key, modifiers):
                item = keymap.keymap_items.new(
                    f"animgraph.{operator}", key, action, **dict.fromkeys(held, True)
                )
                _added.append((keymap, item))
                for name, value in properties.items():
                    setattr(item.properties, name, value)
        keymap = manager.keyconfigs.addon.keymaps.new("Screen")
        _added.append((keymap, keymap.keymap_items.new("animgraph.stop_catching_up", "ESC", "PRESS")))


def _chords(key: str, modifiers: str) -> list[list[str]]:
    """On macOS, Blender takes Cmd as well as Ctrl, but leaves Cmd+Tab to the system."""
    has_command = sys.platform == "darwin" and "ctrl" in modifiers and key != "TAB"
    return [modifiers.split(), *[modifiers.replace("ctrl", "oskey").split()] * has_command]


def unregister() -> None:
    while _added:
        keymap, item = _added.pop()
        keymap.keymap_items.remove(item)
