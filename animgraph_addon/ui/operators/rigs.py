"""Operators that act on rigs."""

from typing import Any

from bpy.props import BoolProperty, IntProperty, StringProperty
from bpy.types import Operator

from ....runtime import AnimGraphError
from ....runtime.nodes.flow.montage import PLAY, STOP, parameter_of
from ... import api
from ...api.arguments import keyable
from ...bake import bake, clear_bake
from ...bake.options import options_of
from ...data import clock
from ...jobs import Job
from ...live.session import session
from ...live.timeline import record_inputs
from ...storage import ownership, rig_backup
from ...storage.bakes import is_baked
from ...storage.settings import graph_of, is_enabled, rig_of
from ...storage.takes import BakeSettings
from .command import Command, LiveRigCommand, LongCommand


def selected_rigs(context: Any) -> list[Any]:
    """The selected objects that have a graph, or else the active one, which may be hidden."""
    selected = [obj for obj in dict.fromkeys(map(rig_of, context.selected_objects)) if graph_of(obj)]
    return selected or [obj for obj in [rig_of(context.object)] if obj and graph_of(obj)]


def _is_performed(obj: Any, name: str, value: object) -> bool:
    """In Perform mode, a button plays its parameter rather than keys it."""
    live_input = session.rig(obj).live_input
    if live_input and name in live_input.parameters:
        live_input.pulse(name, live_input.parameters[name].encode(value))
        return True
    return False


def draw_bake_settings(layout: Any, settings: Any, prefix: str = "") -> None:
    layout.prop(settings, prefix + "rate")
    layout.prop(settings, prefix + "bones")
    if getattr(settings, prefix + "bones") == "COLLECTION":
        layout.prop(settings, prefix + "bone_collection")
    layout.prop(settings, prefix + "final")
    layout.prop(settings, prefix + "reduce")
    column = layout.column(align=True)
    column.active = getattr(settings, prefix + "reduce")
    column.prop(settings, prefix + "max_distance")
    column.prop(settings, prefix + "max_angle")


class ANIMGRAPH_OT_bake(BakeSettings, LongCommand, Operator):
    """Bake the selected rigs to actions that play without the add-on, and switch their graphs off"""

    bl_idname = "animgraph.bake"
    bl_label = "Bake"

    frame_start: IntProperty(
        name="Start Frame", description="The first frame. By default, the scene's", options={"SKIP_SAVE"}
    )
    frame_end: IntProperty(
        name="End Frame", description="The last frame. By default, the scene's", options={"SKIP_SAVE"}
    )

    @classmethod
    def poll(cls, context: Any) -> bool:
        cls.poll_message_set("Select a rig that has a graph")
        return bool(selected_rigs(context))

    def invoke(self, context: Any, event: Any) -> Any:
        self._default_range(context.scene)
        return context.window_manager.invoke_props_dialog(self, confirm_text="Bake")

    def draw(self, context: Any) -> None:
        layout: Any = self.layout
        layout.use_property_split, layout.use_property_decorate = True, False
        column = layout.column(align=True)
        column.prop(self, "frame_start")
        column.prop(self, "frame_end")
        draw_bake_settings(layout, self)

    def work(self, context: Any) -> Job[None]:
        self._default_range(context.scene)
        results = yield from bake(selected_rigs(context), self.frame_start, self.frame_end, options_of(self))
        for result in results:
            for warning in result.warnings:
                self.report({"WARNING"}, str(warning))
        names = ", ".join(f"'{result.action.name}'" for result in results)
        self.report({"INFO"}, f"Baked frames {self.frame_start} to {self.frame_end} into {names}")

    def _default_range(self, scene: Any) -> None:
        for name, frame in zip(("frame_start", "frame_end"), clock.frame_range(scene), strict=True):
            if not self.properties.is_property_set(name):
                setattr(self, name, frame)


class ANIMGRAPH_OT_clear_bake(Command, Operator):
    """Remove the bake, and restore the action and NLA tracks that the rig had before the graph"""

    bl_idname = "animgraph.clear_bake"
    bl_label = "Clear Bake"

    @classmethod
    def poll(cls, context: Any) -> bool:
        cls.poll_message_set("The active object has no bake")
        return context.object is not None and is_baked(rig_of(context.object))

    def run(self, context: Any) -> None:
        clear_bake(rig_of(context.object))


class ANIMGRAPH_OT_record_inputs(LongCommand, Operator):
    """Record the driven inputs of all rigs again, after a script or an external file has changed them"""

    bl_idname = "animgraph.record_inputs"
    bl_label = "Record Inputs"

    @classmethod
    def poll(cls, context: Any) -> bool:
        cls.poll_message_set("No rig in the scene has a live graph")
        return bool(session.rigs) or any(map(is_enabled, context.scene.objects))

    def work(self, context: Any) -> Job[None]:
        recorded = yield from record_inputs(list(filter(is_enabled, context.scene.objects)))
        self.report({"INFO"}, f"Recorded {len(recorded)} rig(s)" if recorded else "No parameter is driven")


class ANIMGRAPH_OT_set_aside(LiveRigCommand, Operator):
    """Take the clip off the rig and mute the NLA tracks that conflict with the graph. No keys are lost"""

    bl_idname = "animgraph.set_aside"
    bl_label = "Resume Graph"

    def run(self, context: Any) -> None:
        session.rig(rig_of(context.object)).set_aside()


class ANIMGRAPH_OT_adopt_keys(LiveRigCommand, Operator):
    """Copy the bone keys of the action that the rig played before the graph, for Rig Pose to give"""

    bl_idname = "animgraph.adopt_keys"
    bl_label = "Use Earlier Action as Own Keys"

    def run(self, context: Any) -> None:
        rig = keyable(session.rig(rig_of(context.object)))
        if not rig_backup.has_aside_keys(rig):
            raise AnimGraphError(f"Rig '{rig.name}' played no action before the graph")
        rig_backup.inherit_keys(rig, lambda path: path.startswith("pose.bones["))
        rig_backup.record_of(rig).own_action.update_tag()


class ANIMGRAPH_OT_fire_trigger(LiveRigCommand, Operator):
    """Key this trigger to fire on the current frame"""

    bl_idname = "animgraph.fire_trigger"
    bl_label = "Fire"

    name: StringProperty(name="Trigger", description="The parameter's name")

    def run(self, context: Any) -> None:
        if not _is_performed(rig := rig_of(context.object), self.name, True):
            api.set_parameter(rig, self.name, True, clock.current_frame(context.scene))


class ANIMGRAPH_OT_teleport(LiveRigCommand, Operator):
    """Key that the rig jumps to where it is on this frame, so that its rigid bodies knock nothing over"""

    bl_idname = "animgraph.teleport"
    bl_label = "Key Teleport"

    def run(self, context: Any) -> None:
        api.teleport(rig_of(context.object), clock.current_frame(context.scene))


class ANIMGRAPH_OT_play_montage(LiveRigCommand, Operator):
    """Key this montage to start or stop on the current frame"""

    bl_idname = "animgraph.play_montage"
    bl_label = "Play Montage"

    name: StringProperty(name="Montage", description="The montage's name")
    stop: BoolProperty(name="Stop", description="Stop it instead", options={"SKIP_SAVE"})

    def run(self, context: Any) -> None:
        rig = rig_of(context.object)
        if not _is_performed(rig, parameter_of(self.name), STOP if self.stop else PLAY):
            (api.stop_montage if self.stop else api.play_montage)(
                rig, self.name, clock.current_frame(context.scene)
            )


class ANIMGRAPH_OT_dump(LiveRigCommand, Operator):
    """Write what each playing node is doing on this frame to the text 'AnimGraph Dump'"""

    bl_idname = "animgraph.dump"
    bl_label = "Dump Graph"

    def run(self, context: Any) -> None:
        dump = api.dump(rig_of(context.object), clock.current_frame(context.scene))
        text = ownership.write_text("AnimGraph Dump", dump)
        self.report({"INFO"}, f"See '{text.name}' in the Text Editor")
