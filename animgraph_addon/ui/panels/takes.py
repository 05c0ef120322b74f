"""The list of the active rig's takes, in the sidebars of the viewport and the editor."""

from typing import Any

from bpy.types import Panel, UIList

from ...editor.messages import draw_text, panel_width
from ...editor.nodes import TREE_TYPE
from ...storage.settings import graph_of, rig_of
from ...storage.takes import PREFIX
from ..operators.rigs import draw_bake_settings
from ..operators.takes import active_take
from .rig import Sidebar


class ANIMGRAPH_UL_takes(UIList):
    def draw_item(  # type: ignore[override]
        self, _context: Any, layout: Any, _data: Any, take: Any, _icon: Any, _owner: Any, _active: Any
    ) -> None:
        row = layout.row(align=True)
        row.prop(take, "use", text="")
        row.prop(take, "name", text="", emboss=False)
        row.label(text="", icon="FILE_REFRESH" if take.loop else "BLANK1")
        row.label(text="", icon="ACTION" if take.action else "BLANK1")


class _TakesPanel(Sidebar):
    bl_label = "Takes"
    bl_options: Any = {"DEFAULT_CLOSED"}

    @classmethod
    def poll(cls, context: Any) -> bool:
        is_ours = getattr(context.space_data, "tree_type", TREE_TYPE) == TREE_TYPE
        return bool(is_ours and context.object and graph_of(rig_of(context.object)))

    def draw(self, context: Any) -> None:
        layout, settings = self.layout, rig_of(context.object).animgraph
        row = layout.row()
        row.template_list("ANIMGRAPH_UL_takes", "", settings, "takes", settings, "active_take", rows=3)
        column = row.column(align=True)
        column.operator("animgraph.add_take", text="", icon="ADD")
        column.operator("animgraph.remove_take", text="", icon="REMOVE")
        layout.operator("animgraph.add_state_takes", icon="NODETREE")
        if not settings.takes:
            return
        row = layout.row(align=True)
        row.scale_y = 1.2
        row.operator("animgraph.bake_takes", text="Bake", icon="ACTION")
        row.operator("animgraph.export_takes", text="Export", icon="EXPORT")
        layout.use_property_split, layout.use_property_decorate = True, False
        if take := active_take(context):
            _draw_take(layout, take, panel_width(context))
        header, body = layout.panel("animgraph_take_options", default_closed=True)
        header.label(text="Options for All Takes")
        if body:
            draw_bake_settings(body, settings, PREFIX)
            body.prop(settings, "take_nla")


def _draw_take(layout: Any, take: Any, width: float) -> None:
    column = layout.column(align=True)
    column.prop(take, "frame_start")
    if not (take.node and take.one_cycle):
        column.prop(take, "frame_end")
    layout.prop(take, "loop")
    layout.prop(take, "root_motion")
    layout.prop(take, "node", text="Alone", placeholder="Whole Graph")
    if take.node:
        layout.prop(take, "input")
        layout.prop(take, "one_cycle")
    layout.prop(take, "timeline", text="Keys", placeholder="None" if take.node else "The Shot's")
    row = layout.row(align=True)
    row.operator("animgraph.store_take_keys")
    load = row.row(align=True)
    load.enabled = bool(take.timeline)
    load.operator("animgraph.load_take_keys")
    if take.action:
        box = layout.box()
        box.label(text=take.action.name, icon="ACTION", translate=False)
        if seam := take.action.animgraph.seam:
            draw_text(box, seam, width)


class ANIMGRAPH_PT_takes_in_viewport(_TakesPanel, Panel):
    bl_space_type = "VIEW_3D"


class ANIMGRAPH_PT_takes_in_editor(_TakesPanel, Panel):
    bl_space_type = "NODE_EDITOR"
