"""The Crowd panel in the viewport's sidebar."""

from typing import Any

from bpy.types import Panel

from ...storage.settings import graph_of, rig_of
from ..operators.crowds import active_crowd
from .rig import Sidebar


class ANIMGRAPH_PT_crowd(Sidebar, Panel):
    bl_label = "Crowd"
    bl_space_type: Any = "VIEW_3D"
    bl_options: Any = {"DEFAULT_CLOSED"}

    @classmethod
    def poll(cls, context: Any) -> bool:
        return context.object is not None and graph_of(rig_of(context.object)) is not None

    def draw(self, context: Any) -> None:
        layout, crowd = self.layout, active_crowd(context)
        if crowd:
            settings, column = crowd.animgraph, layout.column()
            column.use_property_split, column.use_property_decorate = True, False
            where = ("paths",) if settings.paths else ("paths", "surface", "turn")
            for name in ("character", *where, "count", "seed", "spacing", "size", "pre_roll", "mix_sets"):
                column.prop(settings, name)
            for index, variation in enumerate(settings.variations):
                column = layout.column(align=True)
                row = column.row(align=True)
                row.prop(variation, "name", text="", placeholder="Parameter or Shape Key")
                row.operator("animgraph.remove_variation", text="", icon="X").index = index
                row = column.row(align=True)
                row.prop(variation, "low")
                row.prop(variation, "high")
            layout.operator("animgraph.add_variation", icon="ADD")
            layout.operator("animgraph.scatter", icon="FILE_REFRESH")
        layout.operator(
            "animgraph.add_crowd", text="Scatter Another" if crowd else "Scatter Crowd", icon="COMMUNITY"
        )
