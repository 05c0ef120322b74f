"""Operators for crowds."""

from typing import Any

import bpy
from bpy.props import IntProperty
from bpy.types import Operator

from ....runtime import AnimGraphError
from ...api.crowds import new_crowd
from ...data.hierarchy import hierarchy_of
from ...jobs import Job
from ...storage.settings import graph_of, rig_of
from ...tools.crowd.scatter import scatter
from ...tools.crowd.settings import MOST_COPIES, crowd_of
from .command import Command, LiveRigCommand, LongCommand


def active_crowd(context: Any) -> Any:
    return context.object and crowd_of(rig_of(context.object))


def _scatter(operator: Any, crowd: Any) -> Job[None]:
    for warning in (yield from scatter(crowd)).warnings:
        operator.report({"WARNING"}, warning)


class ANIMGRAPH_OT_add_crowd(LiveRigCommand, LongCommand, Operator):
    """Scatter copies of the active character over the selected mesh, or along the selected curve"""

    bl_idname = "animgraph.add_crowd"
    bl_label = "Scatter Crowd"

    count: IntProperty(
        name="Count", description="How many copies", default=20, min=1, max=MOST_COPIES, soft_max=200
    )
    seed: IntProperty(name="Seed", description="Each seed gives a different crowd", min=0)

    def work(self, context: Any) -> Job[None]:
        hierarchy = hierarchy_of(rig := rig_of(context.object))
        others = [obj for obj in context.selected_objects if obj not in hierarchy]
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
        return bool(active_crowd(context))


class ANIMGRAPH_OT_scatter(_CrowdCommand, LongCommand, Operator):
    """Rebuild the copies from the settings and the character, except those that you changed or used"""

    bl_idname = "animgraph.scatter"
    bl_label = "Scatter Again"

    def work(self, context: Any) -> Job[None]:
        crowd, layer = active_crowd(context), context.view_layer
        is_in_crowd = crowd in rig_of(context.object).users_collection
        yield from _scatter(self, crowd)
        if is_in_crowd:
            layer.objects.active = next(obj for obj in crowd.objects if graph_of(obj))


class ANIMGRAPH_OT_add_variation(_CrowdCommand, Operator):
    """Give each copy its own value of a parameter or a shape key"""

    bl_idname = "animgraph.add_variation"
    bl_label = "Add Variation"

    def run(self, context: Any) -> None:
        active_crowd(context).animgraph.variations.add()


class ANIMGRAPH_OT_remove_variation(_CrowdCommand, Operator):
    """Give all copies the character's own value"""

    bl_idname = "animgraph.remove_variation"
    bl_label = "Remove Variation"

    index: IntProperty(name="Index", description="The variation, counted from 0", min=0, options={"HIDDEN"})

    def run(self, context: Any) -> None:
        active_crowd(context).animgraph.variations.remove(self.index)
