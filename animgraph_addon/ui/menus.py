"""The editor's Add menu, and our entries in Blender's menus."""

from typing import Any

import bpy
from bpy.types import Menu

from ...runtime.nodes import NODE_TYPES
from ..editor.nodes import TREE_TYPE, node_type

#: Nodes of other add-ons go under the last, unless they name one of ours.
_CATEGORIES = [*dict.fromkeys(node.category for name, node in NODE_TYPES.items() if "." not in name), "Other"]


def _nodes_in(category: str) -> list[Any]:
    def place(node: Any) -> str:
        return own if (own := getattr(node, "category", "")) in _CATEGORIES else _CATEGORIES[-1]

    return [node for node in NODE_TYPES.values() if place(node) == category]


def _menu_name(category: str) -> str:
    return f"ANIMGRAPH_MT_add_{category.lower()}"


def _draw_category(menu: Any, _context: Any) -> None:
    entries = [(node_type(node), node.label()) for node in _nodes_in(menu.bl_label)]
    if menu.bl_label == "Layout":
        entries.insert(0, ("NodeFrame", "Frame"))
    for kind, label in entries:
        button = menu.layout.operator("node.add_node", text=label)
        button.type, button.use_transform = kind, True
    if menu.bl_label == "Group":
        menu.layout.separator()
        for name in ("make", "ungroup", "edit"):
            menu.layout.operator(f"animgraph.group_{name}")


def _draw_add(menu: Any, context: Any) -> None:
    if getattr(context.space_data, "tree_type", "") == TREE_TYPE:
        for category in filter(_nodes_in, _CATEGORIES):
            menu.layout.menu(_menu_name(category))


def _draw_import(menu: Any, _context: Any) -> None:
    menu.layout.operator("animgraph.import_graph", text="AnimGraph (.json)")
    menu.layout.operator("animgraph.import_parameters", text="AnimGraph Parameters (.csv)")
    menu.layout.operator("animgraph.import_vrm_springs", text="AnimGraph Springs (.vrm)")


def _draw_export(menu: Any, _context: Any) -> None:
    menu.layout.operator("animgraph.export_graph", text="AnimGraph (.json)")


def _draw_demo(menu: Any, _context: Any) -> None:
    menu.layout.operator("animgraph.add_demo", icon="OUTLINER_OB_ARMATURE")


CLASSES = [
    type(_menu_name(name), (Menu,), {"bl_label": name, "draw": _draw_category}) for name in _CATEGORIES
]
ENTRIES = {
    "NODE_MT_add": _draw_add,
    "TOPBAR_MT_file_import": _draw_import,
    "TOPBAR_MT_file_export": _draw_export,
    "VIEW3D_MT_add": _draw_demo,
}


def register() -> None:
    for menu, draw in ENTRIES.items():
        getattr(bpy.types, menu).append(draw)


def unregister() -> None:
    for menu, draw in ENTRIES.items():
        getattr(bpy.types, menu).remove(draw)
