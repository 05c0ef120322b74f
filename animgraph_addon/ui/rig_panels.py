"""The active rig's graph, parameters and bake, in the sidebars of the viewport and the editor."""

from typing import Any

from bpy.types import Panel

from ...runtime.nodes.montage import PLAY, parameter_of
from ..editor.messages import draw_problems, panel_width
from ..editor.nodes import TREE_TYPE
from ..live.session import session
from ..scene.bakes import is_baked
from ..scene.members import can_be_rig
from ..scene.paths import custom_property
from ..scene.settings import graph_of
from ..scene.takeover import has_aside_keys
from .dynamics_operators import draw_rig_buttons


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

    def draw(self, context: Any) -> None:
        layout, obj = self.layout, context.object
        if not can_be_rig(obj):
            layout.label(text="Select an armature", icon="INFO")
            layout.operator("animgraph.add_demo", text="Add Demo Character", icon="OUTLINER_OB_ARMATURE")
            return
        layout.label(text=obj.name, icon="OUTLINER_OB_ARMATURE")
        layout.template_ID(obj.animgraph, "graph", new="animgraph.new_graph")
        if graph_of(obj):
            _draw_graph(layout, obj, context)
        if obj.type == "ARMATURE":
            draw_rig_buttons(layout, obj)


def _draw_graph(layout: Any, obj: Any, context: Any) -> None:
    row = layout.row(align=True)
    row.scale_y = 1.3
    row.prop(obj.animgraph, "enabled", toggle=True, icon="PLAY")
    row.operator("animgraph.bake", icon="ACTION")
    if is_baked(obj):
        row.operator("animgraph.clear_bake", text="", icon="TRASH")
    rig = session.rigs.get(obj.session_uid)
    if rig:
        draw_problems(layout, rig.problems(), panel_width(context), with_node=True)
    is_running = rig is not None and rig.is_running
    if rig and is_running:
        if rig.is_obstructed():
            layout.operator("animgraph.set_aside", icon="PLAY")
        if rig.own_keys and has_aside_keys(obj):
            layout.operator("animgraph.adopt_keys", icon="KEY_HLT")
        if rig.inputs.recording:
            layout.operator("animgraph.record_inputs", icon="REC")

    layout.use_property_split = True
    column = layout.column()
    # With the graph off or paused, a key would go into a source clip or a bake.
    column.enabled = bool(rig and is_running and not rig.playing_clip)
    for name, parameter in obj.animgraph.graph.definition().parameters.items():
        if name in obj:
            row = column.row(align=True)
            row.prop(obj, custom_property(name), text=name)
            if parameter.type == "trigger":
                row.operator("animgraph.fire_trigger", text="", icon="KEY_HLT").name = name
            for icon, stops in (("PLAY", False), ("PAUSE", True)) if PLAY in parameter.choices else ():
                button = row.operator("animgraph.play_montage", text="", icon=icon)
                button.name, button.stop = name.removeprefix(parameter_of("")), stops
    header, body = layout.panel("animgraph_rig_settings", default_closed=True)
    header.label(text="Settings")
    if body:
        body.use_property_decorate = False
        for name in (
            "start_frame",
            "detail_level",
            "unkeyed",
            "seed",
            "default_set",
            "root_motion",
            "root_bone",
            "up_axis",
        ):
            body.prop(obj.animgraph, name)
        row = body.row()
        row.operator("animgraph.teleport")
        row.operator("animgraph.dump")


class ANIMGRAPH_PT_rig_in_viewport(_RigPanel, Panel):
    bl_space_type = "VIEW_3D"


class ANIMGRAPH_PT_rig_in_editor(_RigPanel, EditorSidebar, Panel):
    pass


CLASSES = [ANIMGRAPH_PT_rig_in_viewport, ANIMGRAPH_PT_rig_in_editor]
