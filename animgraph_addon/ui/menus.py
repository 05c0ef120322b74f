"""The editor's Add menu, and our entries in Blender's menus."""

from typing import Any

import bpy
from bpy.types import Menu

from ...runtime.nodes import NODE_TYPES
from ..editor.nodes import TREE_TYPE, node_type
from ..live.session import session
from ..live.view import is_our_editor
from ..storage.settings import rig_of
from .operators.nodes import draw_button_menu
from .operators.walk_curve import rig_for_curve

#: Nodes of other add-ons go under the last, unless they name one of ours.
_CATEGORIES = [*dict.fromkeys(node.category for name, node in NODE_TYPES.items() if "." not in name), "Other"]


def _nodes_in(category: str) -> list[Any]:
    def category_of(node: Any) -> str:
        return own if (own := getattr(node, "category", "")) in _CATEGORIES else _CATEGORIES[-1]

    return [node for node in NODE_TYPES.values() if category_of(node) == category]


def _menu_name(category: str) -> str:
    return f"ANIMGRAPH_MT_add_{category.lower()}"


def _draw_category(menu: Any, _context: Any) -> None:
    entries = [(node_type(node), node.label()) for node in _nodes_in(menu.bl_label)]
    if menu.bl_label == "Layout":
        entries.insert(0, ("NodeFrame", "Frame"))
    for kind, label in entries:
        button = menu.layout.operator("node.add_node", text=label)
        button.type, button.use_transform = kind, True
    if menu.bl_label == "Input":
        menu.layout.separator()
        menu.layout.operator_context = "INVOKE_DEFAULT"
        menu.layout.operator("animgraph.add_clips", text="Clips from Actions...")
    if menu.bl_label == "Group":
        menu.layout.separator()
        for name in ("make", "ungroup", "edit"):
            menu.layout.operator(f"animgraph.group_{name}")


def _draw_add(menu: Any, context: Any) -> None:
    if getattr(context.space_data, "tree_type", "") == TREE_TYPE:
        for category in filter(_nodes_in, _CATEGORIES):
            menu.layout.menu(_menu_name(category))


def _draw_node_menu(menu: Any, context: Any) -> None:
    if is_our_editor(context.space_data):
        layout = menu.layout
        layout.separator()
        layout.operator_context = "INVOKE_DEFAULT"
        layout.operator("animgraph.preview", icon="HIDE_OFF")
        layout.operator("animgraph.change_type", text="Change Type...")
        layout.operator("animgraph.arrange")
        layout.operator("animgraph.build_locomotion", text="Build Locomotion...")


def _draw_editor_overlays(panel: Any, context: Any) -> None:
    if is_our_editor(context.space_data):
        _draw_switches(panel.layout, context, "show_activity", "show_board")


def _draw_viewport_overlays(panel: Any, context: Any) -> None:
    if session.rigs:
        _draw_switches(panel.layout, context, "show_root_path", "show_targets", "show_masks", "show_handles")


def _draw_switches(layout: Any, context: Any, *names: str) -> None:
    column = layout.column(align=True)
    column.active = context.space_data.overlay.show_overlays
    column.label(text="AnimGraph")
    for name in names:
        column.prop(context.scene.animgraph, name)


def _draw_timeline_view(menu: Any, context: Any) -> None:
    if session.rigs:
        menu.layout.separator()
        menu.layout.prop(context.scene.animgraph, "show_lanes")


def _draw_import(menu: Any, _context: Any) -> None:
    menu.layout.operator("animgraph.import_vrm", text="AnimGraph VRM Character (.vrm)")
    menu.layout.operator("animgraph.import_clips", text="AnimGraph Clips (.bvh/.fbx/.glb/.vrma/.blend)")
    menu.layout.operator("animgraph.import_graph", text="AnimGraph (.json)")
    menu.layout.operator("animgraph.import_parameters", text="AnimGraph Parameters (.csv)")
    menu.layout.operator("animgraph.import_vrm_springs", text="AnimGraph Springs (.vrm)")


def _draw_export(menu: Any, _context: Any) -> None:
    menu.layout.operator("animgraph.export_graph", text="AnimGraph (.json)")
    menu.layout.operator("animgraph.export_parameters", text="AnimGraph Parameters (.csv)")
    menu.layout.operator("animgraph.export_takes", text="AnimGraph Takes (.glb/.fbx)")


def _draw_object_menu(menu: Any, context: Any) -> None:
    is_rig = getattr(rig_of(context.object), "type", "") == "ARMATURE"
    if is_rig or rig_for_curve(context):
        layout = menu.layout.column()
        layout.separator()
        layout.operator_context = "INVOKE_DEFAULT"
        layout.operator("animgraph.walk_curve", text="Walk a Curve...", icon="CURVE_DATA")
        if is_rig:
            layout.operator("animgraph.build_locomotion", text="Build Locomotion...", icon="ARMATURE_DATA")


def _draw_demo(menu: Any, _context: Any) -> None:
    menu.layout.operator("animgraph.add_demo", icon="OUTLINER_OB_ARMATURE")
    menu.layout.operator("animgraph.add_crowd", icon="COMMUNITY")


CLASSES = [
    type(_menu_name(name), (Menu,), {"bl_label": name, "draw": _draw_category}) for name in _CATEGORIES
]
ENTRIES = {
    "NODE_MT_add": _draw_add,
    "TOPBAR_MT_file_import": _draw_import,
    "TOPBAR_MT_file_export": _draw_export,
    "VIEW3D_MT_add": _draw_demo,
    "VIEW3D_MT_object_animation": _draw_object_menu,
    "VIEW3D_MT_object_context_menu": _draw_object_menu,
    "NODE_MT_node": _draw_node_menu,
    "NODE_MT_context_menu": _draw_node_menu,
    "NODE_PT_overlay": _draw_editor_overlays,
    "VIEW3D_PT_overlay": _draw_viewport_overlays,
    "DOPESHEET_MT_view": _draw_timeline_view,
    "TIME_MT_view": _draw_timeline_view,
    "UI_MT_button_context_menu": draw_button_menu,
}


def register() -> None:
    for menu, draw in ENTRIES.items():
        getattr(bpy.types, menu).append(draw)


def unregister() -> None:
    for menu, draw in ENTRIES.items():
        getattr(bpy.types, menu).remove(draw)
