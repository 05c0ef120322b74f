"""The operator that walks a rig along a curve."""

from typing import Any

import bpy
from bpy.props import StringProperty
from bpy.types import Operator

from ....runtime import AnimGraphError
from ... import api
from ...clips.actions import action_name
from ...editor.editing.build import build_tree
from ...editor.editing.walk_curve import walking_actions, walking_graph
from ...scene.ground_and_path import GroundMeshes, PathCurve
from ...storage.settings import rig_of
from ..workspace import open_graph
from .action_picker import ActionPicker
from .start import StartCommand


def rig_for_curve(context: Any) -> Any:
    """While a curve is active, as it is once added: the one armature that is selected, or else in view."""
    if getattr(rig_of(context.object), "type", "") != "CURVE" or context.object.mode != "OBJECT":
        return None
    visible = [obj for obj in context.view_layer.objects if obj.type == "ARMATURE" and obj.visible_get()]
    selected = set(map(rig_of, context.selected_objects))
    rigs = [rig for rig in visible if rig in selected] or visible
    return rigs[0] if len(rigs) == 1 else None


def _activate_rig(context: Any) -> None:
    if rig := rig_for_curve(context):
        rig.select_set(True)
        context.view_layer.objects.active = rig


class ANIMGRAPH_OT_walk_curve(ActionPicker, StartCommand, Operator):
    """Make a graph that walks the rig along a curve by motion matching, with planted feet"""

    bl_idname = "animgraph.walk_curve"
    bl_label = "Walk a Curve"
    bl_options: Any = {"UNDO"}
    confirmation = "Build"

    curve: StringProperty(
        name="Curve",
        description="By default, one that is selected, or the only one",
        search=lambda _, context, text: [obj.name for obj in context.scene.objects if obj.type == "CURVE"],
        options={"SKIP_SAVE"},
    )
    ground: StringProperty(
        name="Ground",
        description="A collection of meshes to walk on",
        search=lambda _, context, text: bpy.data.collections.keys(),
    )

    @classmethod
    def poll(cls, context: Any) -> bool:
        return rig_for_curve(context) is not None or super().poll(context)

    def suitable(self, context: Any, actions: list[Any]) -> list[Any]:
        names = walking_actions(action.name for action in actions)
        return [action for action in actions if action.name in names]

    def invoke(self, context: Any, event: Any) -> Any:
        _activate_rig(context)
        self.curve = self._curve(context)
        return super().invoke(context, event)

    def draw(self, context: Any) -> None:
        self.layout.prop(self, "curve", icon="CURVE_DATA")
        self.layout.prop(self, "ground", icon="OUTLINER_COLLECTION", placeholder="Level")
        ActionPicker.draw(self, context)

    def run(self, context: Any) -> None:
        _activate_rig(context)
        rig, curve, actions = rig_of(context.object), self._curve(context), self.ticked(context)
        if not curve:
            raise AnimGraphError("Choose the curve to walk along")
        PathCurve(curve, rig)
        if self.ground:
            GroundMeshes(self.ground, rig)
        long_enough = (action for action in actions if action.frame_range.y > action.frame_range.x + 3)
        speeds = [api.measure_clip(rig, action).speed for action in long_enough]
        # The slower half of those that move are the walks.
        moving = sorted(speed for speed in speeds if speed > 0.15 * max(speeds))
        if not moving:
            raise AnimGraphError("None of the ticked actions travels")
        graph = walking_graph(map(action_name, actions), curve, moving[(len(moving) - 1) // 3], self.ground)
        api.attach(rig, tree := build_tree(graph, f"{rig.name} Walk"))
        open_graph(context, tree)

    def _curve(self, context: Any) -> str:
        curves = [obj for obj in context.scene.objects if obj.type == "CURVE"]
        chosen = [obj for obj in curves if obj.select_get() or len(curves) == 1]
        return self.curve or (chosen[0].name if chosen else "")
