"""Our keys in the node editor. They are those of Blender's own editors and of Node Wrangler."""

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
            held = dict.fromkeys(modifiers.split(), True)
            action = "ANY" if key == "MOUSEMOVE" else "PRESS"
            item = keymap.keymap_items.new(f"animgraph.{operator}", key, action, **held)
            _added.append((keymap, item))
            for name, value in properties.items():
                setattr(item.properties, name, value)


def unregister() -> None:
    while _added:
        keymap, item = _added.pop()
        keymap.keymap_items.remove(item)
