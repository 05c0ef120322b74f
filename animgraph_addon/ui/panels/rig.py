"""The active rig's graph, parameters and bake, in the sidebars of the viewport and the editor."""

from typing import Any

from bpy.types import Panel

from ....runtime import Problem
from ....runtime.nodes.flow.montage import PLAY, parameter_of
from ...data.animated_ids import can_be_rig
from ...data.paths import custom_property
from ...editor.messages import draw_problems, draw_text, panel_width
from ...editor.nodes import TREE_TYPE
from ...live.session import session
from ...overlays.bone_map.state import editor
from ...storage.bakes import is_baked
from ...storage.rig_backup import has_aside_keys
from ...storage.settings import graph_of, lost_graph, rig_of
from ..operators.dynamics import draw_rig_buttons
from ..operators.perform import running
from ..operators.quality import draw_faults
from ..operators.walk_curve import rig_for_curve
from ..workspace import editors_of

_SETTINGS = (
    "start_frame",
    "unkeyed",
    "seed",
    "path",
    "detail_level",
    "default_set",
    "root_motion",
    "root_bone",
    "up_axis",
)
#: More problems than this would push all else out of sight.
_MOST_PROBLEMS = 6


class Sidebar:
    bl_region_type: Any = "UI"
    bl_category = "AnimGraph"
    layout: Any


class EditorSidebar(Sidebar):
    bl_space_type: Any = "NODE_EDITOR"

    @classmethod
    def poll(cls, context: Any) -> bool:
        return getattr(context.space_data, "tree_type", "") == TREE_TYPE


class _RigPanel(Sidebar):
    bl_label = "Rig"

    def draw_header_preset(self, context: Any) -> None:
        if can_be_rig(obj := rig_of(context.object)):
            self.layout.label(text=obj.name, icon="OUTLINER_OB_ARMATURE", translate=False)

    def draw(self, context: Any) -> None:
        layout, obj = self.layout, rig_of(context.object)
        if rig_for_curve(context):
            layout.operator("animgraph.walk_curve", icon="CURVE_DATA")
            return
        if not can_be_rig(obj):
            layout.label(text="Select an armature", icon="INFO")
            layout.operator("animgraph.import_vrm", icon="IMPORT")
            layout.operator("animgraph.add_demo", text="Add Demo Character", icon="OUTLINER_OB_ARMATURE")
            return
        if graph_of(obj):
            _draw_graph(layout, obj, context)
        elif lost := lost_graph(obj):
            layout.template_ID(obj.animgraph, "graph")
            draw_problems(layout, [Problem(lost)], panel_width(context))
        else:
            column = layout.column(align=True)
            column.scale_y = 1.3
            column.operator("animgraph.new_graph", icon="NODETREE")
            column.operator("animgraph.build_locomotion", icon="ARMATURE_DATA")
            column.operator("animgraph.walk_curve", icon="CURVE_DATA")
            layout.prop(obj.animgraph, "graph", text="", placeholder="Or Choose a Graph")
        if obj.type == "ARMATURE":
            layout.operator("animgraph.quality_report", icon="VIEWZOOM")
            draw_faults(layout, context.scene)
            header, body = layout.panel("animgraph_rig_clips", default_closed=bool(graph_of(obj)))
            header.label(text="Clips from Elsewhere")
            if body:
                row = body.row(align=True)
                row.operator("animgraph.import_clips", text="Import", icon="IMPORT")
                row.operator("animgraph.edit_bone_map", icon="BONE_DATA", depress=editor.data == obj.data)
            draw_rig_buttons(layout, obj)


def _draw_graph(layout: Any, obj: Any, context: Any) -> None:
    rig = session.rigs.get(obj.session_uid)
    layout.template_ID(obj.animgraph, "graph", new="animgraph.new_graph")
    if not editors_of(context.screen):
        layout.operator("animgraph.open_editor", icon="NODETREE")
    if not obj.animgraph.graph.action_uses:
        column = layout.column(align=True)
        column.operator("animgraph.add_clips", icon="ACTION")
        column.operator("animgraph.build_locomotion", icon="ARMATURE_DATA")
    layout.operator("animgraph.walk_curve", icon="CURVE_DATA")
    _draw_transport(layout, obj)
    if rig:
        _draw_state(layout, rig, panel_width(context))
    column = layout.column()
    # With the graph off or paused, a key would go into a source clip or a bake.
    column.enabled = bool(rig and rig.is_running and not rig.playing_clip)
    _draw_parameters(column, obj)
    header, body = layout.panel("animgraph_rig_settings", default_closed=True)
    header.label(text="Settings")
    if body:
        body.use_property_split, body.use_property_decorate = True, False
        for name in _SETTINGS:
            body.prop(obj.animgraph, name)
        for shared in obj.animgraph.graph.animgraph_targets:
            if own := obj.animgraph.targets.get(shared.name):
                label = shared.block.name if shared.block else shared.known_as
                body.prop(own, own.kind, text=label, translate=False)
        body.prop(context.scene, "animgraph_cache", text="Scene Cache (MB)")
        column = body.column(align=True)
        column.operator("animgraph.teleport")
        column.operator("animgraph.dump")


def _draw_transport(layout: Any, obj: Any) -> None:
    column = layout.column(align=True)
    column.scale_y = 1.2
    row = column.row(align=True)
    row.enabled = not running()
    row.prop(obj.animgraph, "enabled", toggle=True, icon="NODETREE")
    row.operator("animgraph.bake", icon="ACTION")
    if is_baked(obj):
        row.operator("animgraph.clear_bake", text="", icon="TRASH")
    row = column.row(align=True)
    if performing := running():
        row.alert = performing.record
        text = "Stop Recording" if performing.record else "Stop Performing"
        row.operator("animgraph.stop_performing", text=text, icon="PAUSE", depress=not performing.record)
    else:
        row.operator("animgraph.perform", icon="PLAY")
        row.operator("animgraph.perform", text="Record", icon="REC").record = True


def _draw_state(layout: Any, rig: Any, width: float) -> None:
    """Draw the rig's problems, and the buttons that fix them."""
    if rig.debug.preview:
        box = layout.box()
        draw_text(box, f"The rig plays '{rig.debug.preview}' alone", width, "HIDE_OFF")
        box.operator("animgraph.preview", text="End Preview").node = rig.debug.preview
    problems = sorted(rig.problems(), key=lambda problem: not problem.is_error)
    draw_problems(layout, problems[:_MOST_PROBLEMS], width, with_node=True)
    if more := problems[_MOST_PROBLEMS:]:
        header, body = layout.panel("animgraph_more_problems", default_closed=True)
        header.label(text=f"{len(more)} More")
        draw_problems(body, more if body else (), width, with_node=True)
    if rig.is_running:
        if rig.has_rival_animation():
            layout.operator("animgraph.set_aside", icon="PLAY")
        if not rig.binding.settings.own_keys_win and has_aside_keys(rig.obj):
            layout.operator("animgraph.adopt_keys", icon="KEY_HLT")
        if rig.inputs.recording and rig.needs_scene:
            layout.operator("animgraph.record_inputs", text="Record Inputs Again", icon="REC")


def _draw_parameters(layout: Any, obj: Any) -> None:
    layout.use_property_split, layout.use_property_decorate = True, False
    for name, parameter in obj.animgraph.graph.definition().parameters.items():
        if name not in obj:
            continue
        row = layout.row(align=True)
        if parameter.type == "trigger":
            split = row.split(factor=0.4)
            split.alignment = "RIGHT"
            split.label(text=name, translate=False)
            row = split.row(align=True)
            row.use_property_split = False
            row.prop(obj, custom_property(name), text="")
            row.operator("animgraph.fire_trigger").name = name
        else:
            is_limited = parameter.minimum is not None and parameter.maximum is not None
            row.prop(obj, custom_property(name), text=name, slider=is_limited, translate=False)
        for icon, stops in (("PLAY", False), ("PAUSE", True)) if PLAY in parameter.choices else ():
            button = row.operator("animgraph.play_montage", text="", icon=icon)
            button.name, button.stop = name.removeprefix(parameter_of("")), stops
        row.column(align=True).prop_decorator(obj, custom_property(name))


class ANIMGRAPH_PT_rig_in_viewport(_RigPanel, Panel):
    bl_space_type = "VIEW_3D"


class ANIMGRAPH_PT_rig_in_editor(_RigPanel, EditorSidebar, Panel):
    pass
