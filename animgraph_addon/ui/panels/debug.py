"""Why This Pose: the clips, the last transition and the events of the current frame."""

import math
from typing import Any

from bpy.types import Panel

from ...editor.messages import draw_text, panel_width
from ...live.view import active_rig
from ...overlays.screen import screen
from .rig import EditorSidebar, Sidebar

_MOST_CLIPS, _MOST_EVENTS = 12, 5


class _WhyPanel(Sidebar):
    bl_label = "Why This Pose"
    bl_order = 2

    @classmethod
    def poll(cls, context: Any) -> bool:
        is_ours = context.space_data.type == "VIEW_3D" or EditorSidebar.poll(context)
        return is_ours and active_rig(context) is not None

    def draw(self, context: Any) -> None:
        layout, width = self.layout, panel_width(context)
        if (rig := active_rig(context)) is None:
            return
        screen.follow_playback()
        debug_info = rig.debug_info()
        column = layout.column(align=True)
        for activity, playhead in debug_info.clips()[:_MOST_CLIPS]:
            # Blender would cut a name's end off, where it differs from similar names.
            split, room = column.split(factor=0.5, align=True), max(int(width / 14), 5)
            name = playhead.name if len(playhead.name) <= room else "…" + playhead.name[1 - room :]
            split.operator("animgraph.show_node", text=name, translate=False).node = activity.name
            split.progress(factor=activity.weight, text=f"{activity.weight:.0%} at {playhead.time:.2f} s")
        if not debug_info.clips():
            column.label(text="No clip plays")

        if last := debug_info.last_transition():
            activity, transition_record = last
            box = layout.box().column(align=True)
            title = f"{transition_record.source} → {transition_record.target}"
            box.operator("animgraph.show_node", text=title, translate=False).node = activity.name
            if activity.progress < 1:
                box.progress(factor=activity.progress, text=f"{activity.progress:.0%}")
            box.separator()
            when = f"On frame {math.ceil(transition_record.frame)}, when {transition_record.reason}"
            draw_text(box, when, width)

        column = layout.column(align=True)
        events = rig.player.history.events(debug_info.frame - rig.frame_rate, debug_info.frame)
        for event in reversed(events[-_MOST_EVENTS:]):
            split = column.split(factor=0.75)
            split.active = is_now = event.frame > debug_info.frame - 1
            split.label(text=event.name, icon="MARKER_HLT" if is_now else "MARKER", translate=False)
            split.alignment = "RIGHT"
            split.label(text=f"{math.ceil(event.frame)}")


class ANIMGRAPH_PT_why_in_viewport(_WhyPanel, Panel):
    bl_space_type = "VIEW_3D"
    bl_options = {"DEFAULT_CLOSED"}


class ANIMGRAPH_PT_why_in_editor(_WhyPanel, Panel):
    bl_space_type = "NODE_EDITOR"
