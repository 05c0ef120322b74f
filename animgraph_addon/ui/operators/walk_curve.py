"""The operator that walks a rig along a curve."""

import math
from typing import Any

import bpy
from bpy.props import StringProperty
from bpy.types import Operator

from ....runtime import AnimGraphError
from ....runtime.nodes.locomotion.follow_path import FollowPath
from ... import api, notices
from ...api.arguments import keyable
from ...clips.actions import action_name
from ...editor.editing.build import build_tree
from ...editor.editing.walk_curve import SETTING_OFF, walking_graph
from ...jobs import Job, part
from ...live.session import session
from ...scene.ground_and_path import GroundMeshes, PathCurve
from ...storage.parameters import remove_keys
from ...storage.settings import graph_of, rig_of, scene_rate
from ...tools.clip_analyser import ClipAnalyser
from ...tools.clip_measures import measures_of
from ...tools.locomotion import Shortcoming
from ...tools.walk_curve import blend_time, has_idle, natural_walk, shortcomings, suitable_actions
from ..clip_list import browser, draw_shortcomings
from ..workspace import frame_selected_objects, open_graph
from .action_picker import ActionPicker
from .command import LongCommand
from .start import StartCommand

#: In seconds: how long the character stands at the end. A walk may also take this fraction longer.
_STANDING, _LATE = 2.0, 0.05
#: The scene's property that holds the End frame as it was last set here.
_OWN_END = "animgraph_frame_end"
_NO_CURVE = "Choose the curve to walk along"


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


class ANIMGRAPH_OT_walk_curve(ActionPicker, StartCommand, LongCommand, Operator):
    """Make a graph that walks the rig along a curve by motion matching, with planted feet"""

    bl_idname = "animgraph.walk_curve"
    bl_label = "Walk a Curve"
    bl_options: Any = {"UNDO"}
    confirmation = "Build"

    curve: StringProperty(
        name="Curve",
        description="By default, one that is active or selected, or the only one",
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

    def invoke(self, context: Any, event: Any) -> Any:
        self.curve = self._curve(context)
        # Blender remembers it, also from another file.
        self.ground = self.ground if self.ground in bpy.data.collections else ""
        _activate_rig(context)
        return self.open_and_tick(context, suitable_actions)

    def draw(self, context: Any) -> None:
        self.layout.prop(self, "curve", icon="CURVE_DATA")
        self.layout.prop(self, "ground", icon="OUTLINER_COLLECTION", placeholder="Level")
        ActionPicker.draw(self, context)
        lacks = [] if self.curve else [Shortcoming(_no_curve(context), True)]
        if not browser.guessing:
            ticked = browser.measures([item.name for item in self.actions if item.use])
            lacks += () if ticked is None else shortcomings(ticked)
        draw_shortcomings(self.layout, lacks)

    def work(self, context: Any) -> Job[None]:
        if not (curve := self._curve(context)):
            raise AnimGraphError(_no_curve(context))
        _activate_rig(context)
        rig = rig_of(context.object)
        context.view_layer.update()
        path = PathCurve(curve, rig)
        if not (length := path.length):
            raise AnimGraphError(f"The curve '{curve}' has no length, as seen from above")
        if self.ground:
            GroundMeshes(self.ground, rig)
        if self.was_guessing or not self.actions:
            yield from part(self.tick(rig, suitable_actions), 0, 2)
        actions = self.ticked(bpy.context) if any(item.use for item in self.actions) else []
        measures = yield from part(measures_of(rig, actions), 1, 2)
        context, walk = bpy.context, natural_walk(rig, measures)
        analyser = ClipAnalyser(rig)
        speed, was_walking = analyser.gait(walk).cruising_speed * analyser.scale, _follows_path(rig)
        actions += [] if has_idle(measures) else [analyser.make_stand(walk)]
        graph = walking_graph(
            map(action_name, actions), curve, speed, self.ground, blend_time(analyser, speed), analyser.body
        )
        api.attach(rig, tree := build_tree(graph, f"{rig.name} Walk"))
        if not was_walking:
            # The keys of another kind of graph would set a wrong pace.
            remove_keys(keyable(session.rig(rig)), ["speed"])
        api.set_parameter(rig, "speed", speed)
        _fit_frame_range(context.scene, rig, length / speed + SETTING_OFF)
        open_graph(context, tree)
        frame_selected_objects(context)

    def _curve(self, context: Any) -> str:
        curves = [obj for obj in context.scene.objects if obj.type == "CURVE"]
        selected = [obj for obj in curves if obj.select_get() or len(curves) == 1]
        chosen = [obj for obj in curves if obj == context.object] or selected
        return self.curve or (chosen[0].name if chosen else "")


def _no_curve(context: Any) -> str:
    has_curves = any(obj.type == "CURVE" for obj in context.scene.objects)
    return _NO_CURVE if has_curves else f"{_NO_CURVE}. The scene has none, so add one with Add > Curve"


def _follows_path(rig: Any) -> bool:
    graph = graph_of(rig)
    return graph is not None and any(node.type is FollowPath for node in graph.definition().nodes)


def _fit_frame_range(scene: Any, rig: Any, seconds: float) -> None:
    """Make the range long enough for the walk, unless the user has set it."""
    start, rate = rig.animgraph.start_frame, scene_rate(scene)
    end = start + math.ceil((seconds * (1 + _LATE) + _STANDING) * rate)
    if scene.frame_end in (scene.bl_rna.properties["frame_end"].default, scene.get(_OWN_END)):
        if end > scene.frame_end:
            scene.frame_end = end
            scene[_OWN_END] = scene.frame_end
    elif (arrival := start + math.ceil(seconds * rate)) > scene.frame_end:
        notices.tell(f"The walk lasts until about frame {arrival}, which is after the scene's End frame")
