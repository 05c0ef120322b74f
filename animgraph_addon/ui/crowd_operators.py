"""The operators and the panel of crowds."""

from typing import Any

import bpy
from bpy.props import IntProperty
from bpy.types import Operator, Panel

from ...runtime import AnimGraphError
from ..api.crowds import new_crowd
from ..crowd.scatter import scatter
from ..crowd.settings import MOST_COPIES, crowd_of
from ..scene.family import family_of
from ..scene.settings import graph_of, rig_of
from ..work import Work
from .command import Command, LiveRigCommand, LongCommand
from .rig_panels import Sidebar


def _crowd(context: Any) -> Any:
    return context.object and crowd_of(rig_of(context.object))


def _scatter(operator: Any, crowd: Any) -> Work[None]:
    for warning in (yield from scatter(crowd)).warnings:
        operator.report({"WARNING"}, warning)


class ANIMGRAPH_OT_add_crowd(LiveRigCommand, LongCommand, Operator):
    """Scatter copies of the active character over the selected mesh, or along the selected curve"""

    bl_idname = "animgraph.add_crowd"
    bl_label = "Scatter Crowd"

    count: IntProperty(
        name="Count", description="How many copies", default=20, min=1, max=MOST_COPIES, soft_max=200
    )
    seed: IntProperty(name="Seed", description="Another gives another crowd", min=0)

    def work(self, context: Any) -> Work[None]:
        family = family_of(rig := rig_of(context.object))
        others = [obj for obj in context.selected_objects if obj not in family]
        if len(others) != 1:
            raise AnimGraphError("Select one mesh or curve to scatter on, and then the character")
        crowd = new_crowd(rig, others[0])
        crowd.animgraph.count, crowd.animgraph.seed = self.count, self.seed
        crowd.animgraph.spacing = 0.6 * max(rig.dimensions)
        try:
            yield from _scatter(self, crowd)
        except BaseException:
            bpy.data.collections.remove(crowd)
            raise


class _CrowdCommand(Command):
    @classmethod
    def poll(cls, context: Any) -> bool:
        cls.poll_message_set("The active object is not of a crowd")  # type: ignore[attr-defined]
        return bool(_crowd(context))


class ANIMGRAPH_OT_scatter(_CrowdCommand, LongCommand, Operator):
    """Make the copies anew from the settings and the character, but for those that you changed or used"""

    bl_idname = "animgraph.scatter"
    bl_label = "Scatter Again"

    def work(self, context: Any) -> Work[None]:
        crowd, layer = _crowd(context), context.view_layer
        is_in_crowd = crowd in rig_of(context.object).users_collection
        yield from _scatter(self, crowd)
        if is_in_crowd:
            layer.objects.active = next(obj for obj in crowd.objects if graph_of(obj))


class ANIMGRAPH_OT_add_variation(_CrowdCommand, Operator):
    """Give each copy its own value of a parameter or a shape key"""

    bl_idname = "animgraph.add_variation"
    bl_label = "Add Variation"

    def run(self, context: Any) -> None:
        _crowd(context).animgraph.variations.add()


class ANIMGRAPH_OT_remove_variation(_CrowdCommand, Operator):
    """Give all copies the character's own value"""

    bl_idname = "animgraph.remove_variation"
    bl_label = "Remove Variation"

    index: IntProperty(name="Index", description="Its place in the list", min=0, options={"HIDDEN"})

    def run(self, context: Any) -> None:
        _crowd(context).animgraph.variations.remove(self.index)


class ANIMGRAPH_PT_crowd(Sidebar, Panel):
    bl_label = "Crowd"
    bl_space_type: Any = "VIEW_3D"
    bl_options: Any = {"DEFAULT_CLOSED"}

    @classmethod
    def poll(cls, context: Any) -> bool:
        return context.object is not None and graph_of(rig_of(context.object)) is not None

    def draw(self, context: Any) -> None:
        layout, crowd = self.layout, _crowd(context)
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


CLASSES = [
    ANIMGRAPH_OT_add_crowd,
    ANIMGRAPH_OT_scatter,
    ANIMGRAPH_OT_add_variation,
    ANIMGRAPH_OT_remove_variation,
    ANIMGRAPH_PT_crowd,
]
