"""Perform mode, and binding keys for it."""

import time
from contextlib import suppress
from typing import Any

import bpy
from bpy.props import BoolProperty, IntProperty, StringProperty
from bpy.types import Event, Operator

from ....runtime import AnimGraphError
from ...api.arguments import keyable
from ...editor.editing.locomotion import WASD
from ...live.frame_change import persistent
from ...live.performer import Performer
from ...live.scheduler import redraw
from ...live.session import session
from ...storage.settings import rig_of
from .command import Command, LiveRigCommand
from .graphs import GraphCommand, checked_index

_KEYS: Any = Event.bl_rna.properties["type"].enum_items  # type: ignore[attr-defined]
_ENDS = ("ESC", "RET", "NUMPAD_ENTER")
#: With one of these, a key is a shortcut of Blender's, unless the modifier is bound too.
_MODIFIERS = {"ctrl": ("LEFT_CTRL", "RIGHT_CTRL"), "alt": ("LEFT_ALT", "RIGHT_ALT"), "oskey": ("OSKEY",)}
#: After a longer wait than this many seconds, as for a file dialog, Perform mode does not catch up.
_LONGEST_WAIT = 0.5
#: The operator that is running Perform mode, if any.
_running: list[Any] = []


def key_label(key: str) -> str:
    return _KEYS[key].name if key in _KEYS else f"{key}?"


def running() -> Any:
    """The operator that is running Perform mode."""
    return _running[0] if _running else None


@persistent
def _before_saving(*_: object) -> None:
    """The file must not get the live parameter values and frame, so Perform mode ends as by Stop."""
    with suppress(AnimGraphError):
        running().end(bpy.context, keeps=running().record)


class ANIMGRAPH_OT_perform(LiveRigCommand, Operator):
    """Play the character as in a game, with its keys and its sliders"""

    bl_idname = "animgraph.perform"
    bl_label = "Perform"
    bl_options: Any = {"UNDO"}

    record: BoolProperty(name="Record", description="Turn the live input into keys", options={"SKIP_SAVE"})

    @classmethod
    def description(cls, context: Any, properties: Any) -> str:
        if properties.record:
            return "Perform from the current frame, and key the parameters that you play"
        return ""

    @classmethod
    def poll(cls, context: Any) -> bool:
        if bpy.app.background or _running:
            cls.poll_message_set("Perform mode is already on" if _running else "Performing needs a window")
            return False
        return super().poll(context)

    def run(self, context: Any) -> None:
        obj = rig_of(context.object)
        if self.record:
            keyable(session.rig(obj))
        if context.screen.is_animation_playing:
            bpy.ops.screen.animation_cancel(restore_frame=False)
        self._performer, self.is_over, self._may_have_edits = Performer(obj), False, False
        self._period, self._clock = 1 / self._performer.rig.frame_rate, time.perf_counter()
        self._timer = context.window_manager.event_timer_add(self._period / 4, window=context.window)
        _running.append(self)
        bpy.app.handlers.save_pre.append(_before_saving)
        context.workspace.status_text_set(self._status())
        context.window_manager.modal_handler_add(self)

    def execute(self, context: Any) -> set[Any]:
        return {"RUNNING_MODAL"} if "FINISHED" in (status := super().execute(context)) else status

    def modal(self, context: Any, event: Any) -> set[Any]:
        if running() is None:
            return {"FINISHED" if self.record else "CANCELLED", "PASS_THROUGH"}
        try:
            if self.is_over or (event.type in _ENDS and event.value == "PRESS"):
                return self.end(context, keeps=self.record and event.type != "ESC")
            if self._takes(event):
                return {"RUNNING_MODAL"}
            self._may_have_edits |= event.value == "PRESS"
            return {"PASS_THROUGH"}
        except BaseException as error:
            self.cancel(context)
            if not isinstance(error, AnimGraphError):
                raise
            self._push_undo()
            self.report({"WARNING"}, str(error))
            return {"CANCELLED"}

    def cancel(self, context: Any) -> None:
        self._leave(context)
        self._performer.stop()

    def _takes(self, event: Any) -> bool:
        """Whether Perform mode has used an event."""
        live_input = self._performer.live_input
        if event.type == "TIMER":
            self._clock = max(self._clock, (now := time.perf_counter()) - _LONGEST_WAIT)
            if not self._performer.catch_up(now + self._period / 2):
                self._clock = time.perf_counter()
                redraw(("VIEW_3D",))
            elif frames := int((now - self._clock) / self._period):
                self._clock += frames * self._period
                self._performer.advance(frames)
        elif event.type == "WINDOW_DEACTIVATE":
            live_input.release()
        elif live_input.is_bound(event.type):
            held = (keys for name, keys in _MODIFIERS.items() if getattr(event, name))
            is_shortcut = any(not any(map(live_input.is_bound, keys)) for keys in held)
            if event.value == "RELEASE":
                live_input.release(event.type)
            elif event.value == "PRESS" and not is_shortcut:
                live_input.press(event.type)
            return not is_shortcut
        # Space would start Blender's own playback, which would fight over the frame.
        return bool(event.type == "SPACE")

    def end(self, context: Any, keeps: bool) -> set[Any]:
        if not keeps:
            self.cancel(context)
            self._push_undo()
            return {"CANCELLED"}
        self._leave(context)
        live_input = self._performer.live_input
        with self.reporting():
            is_repeated = self._performer.keep(self._push_undo)
        if is_repeated:
            self.report({"INFO"}, f"Recorded frames {live_input.first} to {live_input.frame}")
        else:
            self.report(
                {"WARNING"}, "The keys do not repeat the live input; look for modifiers on their curves"
            )
        return {"FINISHED"}

    def _push_undo(self) -> None:
        """A slider makes an undo step during Perform mode, which the next undo must not return to."""
        if self._may_have_edits:
            self._may_have_edits = False
            bpy.ops.ed.undo_push(message="End of Perform Mode")

    def _leave(self, context: Any) -> None:
        if _running:
            _running.clear()
            bpy.app.handlers.save_pre.remove(_before_saving)
            context.window_manager.event_timer_remove(self._timer)
            if context.workspace:
                context.workspace.status_text_set(None)

    def _status(self) -> str:
        bound = [
            f"{' '.join(key_label(key) for key, _ in parameter.keys)}: {name}"
            for name, parameter in self._performer.live_input.parameters.items()
            if parameter.keys
        ]
        ends = ("Enter: keep", "Esc: discard") if self.record else ("Esc: stop",)
        return "      ".join(
            ("Recording" if self.record else "Performing", *(bound or ["Drag the sliders"]), *ends)
        )


class ANIMGRAPH_OT_stop_performing(Command, Operator):
    """End Perform mode, and keep what was recorded"""

    bl_idname = "animgraph.stop_performing"
    bl_label = "Stop"
    bl_options: Any = {"INTERNAL"}

    @classmethod
    def poll(cls, context: Any) -> bool:
        return bool(_running)

    def run(self, context: Any) -> None:
        running().is_over = True


class _KeyCommand(GraphCommand):
    def parameter_in(self, tree: Any) -> Any:
        return tree.parameters[checked_index(tree.parameters, tree.active_parameter, "parameter")]


class ANIMGRAPH_OT_bind_key(_KeyCommand, Operator):
    """Press a key that will play the active parameter in Perform mode"""

    bl_idname = "animgraph.bind_key"
    bl_label = "Bind Key"
    bl_options: Any = {"UNDO", "INTERNAL"}

    key: StringProperty(name="Key", description="Such as 'SPACE', or 'WASD' for all four on a vector")

    def invoke(self, context: Any, event: Any) -> Any:
        if self.properties.is_property_set("key", ghost=False):
            return self.execute(context)
        context.workspace.status_text_set("Press the key to bind, or Esc")
        context.window.cursor_modal_set("EYEDROPPER")
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: Any, event: Any) -> Any:
        if event.value != "PRESS":
            return {"RUNNING_MODAL"}
        context.workspace.status_text_set(None)
        context.window.cursor_modal_restore()
        self.key = event.type
        return {"CANCELLED"} if event.type == "ESC" or "MOUSE" in event.type else self.execute(context)

    def edit(self, tree: Any) -> None:
        parameter = self.parameter_in(tree)
        if self.key == "WASD" and parameter.type == "vector":
            for key, direction in WASD:
                parameter.bind(key, direction)
        elif self.key in _ENDS or self.key not in _KEYS:
            raise AnimGraphError(
                f"'{self.key}' " + ("ends Perform mode" if self.key in _ENDS else "is not a key")
            )
        else:
            parameter.bind(self.key)


class ANIMGRAPH_OT_unbind_key(_KeyCommand, Operator):
    """Take this key off the parameter"""

    bl_idname = "animgraph.unbind_key"
    bl_label = "Unbind Key"

    index: IntProperty(name="Index", description="The key, counted from 0")

    def edit(self, tree: Any) -> None:
        keys = self.parameter_in(tree).bound_keys
        keys.remove(checked_index(keys, self.index, "key"))


def unregister() -> None:
    if _running:
        running().cancel(bpy.context)
