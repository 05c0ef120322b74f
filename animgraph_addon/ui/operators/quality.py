"""The quality report: its dialog, and the popup with its result."""

from typing import Any

import bpy
from bpy.props import BoolProperty, FloatProperty, IntProperty, StringProperty
from bpy.types import Operator

from ....runtime.analysis.quality import CONTACT_HEIGHT
from ....runtime.analysis.quality_report import QualityReport
from ...data import clock
from ...editor.messages import draw_text
from ...jobs import Job
from ...storage import ownership
from ...storage.settings import rig_of
from ...tools.quality import QualityOptions, measure, options_from_graph
from .command import LongCommand

_POPUP_WIDTH = 520


class ANIMGRAPH_OT_quality_report(LongCommand, Operator):
    """Measure the active rig's foot slide, ground penetration, pops, loop seam and distance from its path"""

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

    def work(self, context: Any) -> Job[None]:
        options = QualityOptions(
            self._given("frame_start"),
            self._given("frame_end"),
            self.rate or None,
            self._given("ground"),
            self._given("path"),
            self.level if self.use_level else None,
            [name.strip() for name in self.feet.split(",") if name.strip()] or None,
            self.contact_height,
        )
        manager, is_seen = context.window_manager, self.options.is_invoke and not bpy.app.background
        report = yield from measure(rig_of(context.object), options)
        text = ownership.write_text(f"AnimGraph Quality: {report.rig}", f"{report}\n").name
        self.report({"INFO"}, f"See '{text}' in the Text Editor")
        if is_seen:
            manager.popover(
                lambda popup, _: draw_report(popup.layout, report, text), ui_units_x=_POPUP_WIDTH // 20
            )

    def _given(self, name: str) -> Any:
        return getattr(self, name) if self.properties.is_property_set(name) else None


def draw_report(layout: Any, report: QualityReport, text: str) -> None:
    layout.label(text=report.heading(), icon="ARMATURE_DATA", translate=False)
    column = layout.box().column(align=True)
    for label, figure in report.rows():
        split = column.split(factor=0.27)
        split.label(text=label)
        split.label(text=figure, translate=False)
    for note in report.notes:
        draw_text(layout, note, _POPUP_WIDTH, "INFO")
    draw_text(layout, f"The text '{text}' has this and each contact", _POPUP_WIDTH, "TEXT")
