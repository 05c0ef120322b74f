"""The quality report: its dialog, the popup with its result, and going to its faults."""

from typing import Any

import bpy
from bpy.props import BoolProperty, FloatProperty, IntProperty, StringProperty
from bpy.types import Operator

from ....runtime.analysis.quality import CONTACT_HEIGHT
from ....runtime.analysis.quality_faults import TOLERANCE
from ....runtime.analysis.quality_report import QualityReport
from ...data import clock
from ...editor.messages import draw_text
from ...jobs import Job
from ...storage import ownership
from ...storage.settings import rig_of
from ...tools.quality import measure
from ...tools.quality_markers import clear_markers, fault_markers, mark_faults, next_fault, scene_frame
from ...tools.quality_sampler import QualityOptions, options_from_graph
from .command import Command, LongCommand

_POPUP_WIDTH = 520


class ANIMGRAPH_OT_quality_report(LongCommand, Operator):
    """Measure the active rig's foot slide, pops, and skin in the ground or cloth, and mark the faults"""

    bl_idname = "animgraph.quality_report"
    bl_label = "Quality Report"
    # Without REGISTER, as a redo panel would measure the whole timeline again on each change.
    bl_options: Any = {"UNDO"}

    frame_start: IntProperty(
        name="Start Frame", description="The first frame. By default, the scene's", options={"SKIP_SAVE"}
    )
    frame_end: IntProperty(
        name="End Frame", description="The last frame. By default, the scene's", options={"SKIP_SAVE"}
    )
    rate: IntProperty(
        name="Samples a Second",
        description="More than the frame rate also looks between frames. 0 takes each frame once",
        min=0,
        max=1000,
    )
    ground: StringProperty(
        name="Ground",
        description="The collection of meshes under the feet. By default, that of the graph's Foot Lock",
        options={"SKIP_SAVE"},
    )
    use_level: BoolProperty(name="Set Level", description="Give the height of level ground, not the rig's")
    level: FloatProperty(name="Level", description="The height of the ground without meshes", unit="LENGTH")
    path: StringProperty(
        name="Path",
        description="The curve to keep to. By default, that of the graph's Follow Path",
        options={"SKIP_SAVE"},
    )
    feet: StringProperty(
        name="Feet",
        description="The ankles, with commas between. If there are none, Foot Lock's or those that are found",
        options={"SKIP_SAVE"},
    )
    contact_height: FloatProperty(
        name="Contact Height",
        description="A foot is down up to this far above its planted height, in lengths of the leg",
        default=CONTACT_HEIGHT,
        min=0.001,
        max=1.0,
        precision=3,
    )
    skin: BoolProperty(
        name="Skin", description="Also measure the meshes against the ground and against cloth", default=True
    )
    cloth: StringProperty(
        name="Cloth",
        description="The bones that cloth hangs from, with commas between. If there are none, Bone Dynamics'",
        options={"SKIP_SAVE"},
    )
    markers: BoolProperty(
        name="Mark Faults",
        description="Put a marker on the timeline for each fault, in place of those of the last report",
        default=True,
    )
    tolerance: FloatProperty(
        name="Tolerance",
        description="A slide or a penetration of more than this is a fault, in lengths of the leg",
        default=TOLERANCE,
        min=0.0001,
        max=1.0,
        precision=3,
    )

    @classmethod
    def poll(cls, context: Any) -> bool:
        cls.poll_message_set("Select an armature, outside Edit mode")
        rig = rig_of(context.object)
        return rig is not None and rig.type == "ARMATURE" and rig.mode != "EDIT"

    def invoke(self, context: Any, event: Any) -> Any:
        graphs, scene = options_from_graph(rig_of(context.object)), context.scene
        defaults = dict(zip(("frame_start", "frame_end"), clock.frame_range(scene), strict=True))
        for name, value in (defaults | {"ground": graphs.ground, "path": graphs.path}).items():
            if self._given(name) is None:
                setattr(self, name, value)
        return context.window_manager.invoke_props_dialog(self, width=340, confirm_text="Measure")

    def draw(self, context: Any) -> None:
        layout: Any = self.layout
        layout.use_property_split, layout.use_property_decorate = True, False
        for name in ("frame_start", "frame_end", "rate"):
            layout.prop(self, name)
        layout.prop_search(self, "ground", bpy.data, "collections")
        row = layout.row(heading="Level")
        row.prop(self, "use_level", text="")
        row = row.row()
        row.active = self.use_level
        row.prop(self, "level", text="")
        layout.prop_search(self, "path", context.scene, "objects", icon="CURVE_DATA")
        layout.prop(self, "feet", placeholder="Automatic")
        layout.prop(self, "contact_height")
        layout.prop(self, "skin")
        row = layout.row()
        row.active = self.skin
        row.prop(self, "cloth", placeholder="Automatic")
        layout.prop(self, "tolerance")
        layout.prop(self, "markers")

    def work(self, context: Any) -> Job[None]:
        options = QualityOptions(
            self._given("frame_start"),
            self._given("frame_end"),
            self.rate or None,
            self._given("ground"),
            self._given("path"),
            self.level if self.use_level else None,
            _names(self.feet),
            self.contact_height,
            self.tolerance,
            self.skin,
            _names(self.cloth),
        )
        scene = context.scene
        manager, is_seen = context.window_manager, self.options.is_invoke and not bpy.app.background
        report = yield from measure(rig_of(context.object), options)
        if self.markers and not scene.library:
            mark_faults(scene, report)
        text = ownership.write_text(f"AnimGraph Quality: {report.rig}", f"{report}\n").name
        self.report({"INFO"}, f"See '{text}' in the Text Editor")
        if is_seen:
            manager.popover(
                lambda popup, _: draw_report(popup.layout, report, text, scene), ui_units_x=_POPUP_WIDTH // 20
            )

    def _given(self, name: str) -> Any:
        return getattr(self, name) if self.properties.is_property_set(name) else None


class ANIMGRAPH_OT_jump_to_fault(Command, Operator):
    """Go to a frame that the Quality Report has found"""

    bl_idname = "animgraph.jump_to_fault"
    bl_label = "Jump to Fault"
    bl_options: Any = {"UNDO"}

    backward: BoolProperty(
        name="Backward", description="Go to the previous fault, not the next", options={"SKIP_SAVE"}
    )
    frame: IntProperty(name="Frame", description="Go to this frame instead", options={"SKIP_SAVE"})

    @classmethod
    def poll(cls, context: Any) -> bool:
        return context.scene is not None

    @classmethod
    def description(cls, _context: Any, properties: Any) -> str:
        if properties.is_property_set("frame"):
            return f"Go to frame {properties.frame}"
        return f"Go to the {'previous' if properties.backward else 'next'} fault that is marked"

    def run(self, context: Any) -> None:
        scene, is_given = context.scene, self.properties.is_property_set("frame")
        scene.frame_set(self.frame if is_given else next_fault(scene, self.backward).frame)


class ANIMGRAPH_OT_clear_quality_markers(Command, Operator):
    """Remove the Quality Report's markers. Your own markers stay, and so do those that you have changed"""

    bl_idname = "animgraph.clear_quality_markers"
    bl_label = "Clear Quality Markers"

    @classmethod
    def poll(cls, context: Any) -> bool:
        cls.poll_message_set("The scene is linked from another file")
        return context.scene is not None and not context.scene.library

    def run(self, context: Any) -> None:
        clear_markers(context.scene)


def _names(text: str) -> list[str] | None:
    return [name.strip() for name in text.split(",") if name.strip()] or None


def draw_faults(layout: Any, scene: Any) -> None:
    """The buttons that step through the marked faults, if there are any."""
    if markers := fault_markers(scene):
        at = next((i for i, marker in enumerate(markers) if marker.frame == scene.frame_current), None)
        text = f"{len(markers)} marked" if at is None else f"{at + 1}/{len(markers)} {markers[at].name}"
        row = layout.row(align=True)
        row.operator("animgraph.jump_to_fault", text="", icon="PREV_KEYFRAME").backward = True
        row.operator("animgraph.jump_to_fault", text=text, translate=False)
        row.operator("animgraph.jump_to_fault", text="", icon="NEXT_KEYFRAME")
        row.operator("animgraph.clear_quality_markers", text="", icon="X")


def draw_report(layout: Any, report: QualityReport, text: str, scene: Any) -> None:
    layout.label(text=report.heading(), icon="ARMATURE_DATA", translate=False)
    column = layout.box().column(align=True)
    for label, figure, frame in report.rows():
        split = column.split(factor=0.27)
        split.label(text=label)
        row = split.row()
        row.label(text=figure, translate=False)
        if frame is not None:
            row.operator("animgraph.jump_to_fault", text="", icon="FORWARD").frame = scene_frame(scene, frame)
    draw_faults(layout, scene)
    for note in report.notes:
        draw_text(layout, note, _POPUP_WIDTH, "INFO")
    draw_text(layout, f"The text '{text}' has this, each fault and each contact", _POPUP_WIDTH, "TEXT")
