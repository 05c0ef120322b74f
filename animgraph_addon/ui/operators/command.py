"""The base classes of our operators."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import bpy
from bpy.types import Context

from ....runtime import AnimGraphError
from ... import notices
from ...jobs import Job, finish
from ...live.view import is_our_editor
from ...storage.settings import graph_of, is_enabled, rig_of

#: The seconds of work between two checks for Esc.
_SLICE = 0.1


class Command:
    """An operator that can be undone, and that reports an AnimGraphError as one message."""

    bl_options: Any = {"REGISTER", "UNDO"}
    report: Any

    def run(self, context: Any) -> None:
        raise NotImplementedError

    def execute(self, context: Context) -> set[Any]:
        try:
            with self.reporting():
                self.run(context)
        except AnimGraphError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        return {"FINISHED"}

    def cancel(self, context: Any) -> None:
        """Blender calls this for a dialog that is dismissed."""

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """Report the block's notices last, so that the status bar shows them."""
        with notices.collected() as told:
            yield
        self.report_notices(told)

    def report_notices(self, told: list[str]) -> None:
        for message in dict.fromkeys(told):
            self.report({"WARNING"}, message)


class LiveRigCommand(Command):
    @classmethod
    def poll(cls, context: Any) -> bool:
        cls.poll_message_set("The active object has no live graph")  # type: ignore[attr-defined]
        return context.object is not None and is_enabled(rig_of(context.object))


class LongCommand(Command):
    """Started by the user, it shows its progress and stops on Esc. Called by a script, it runs to its end."""

    bl_label: Any
    options: Any
    _timer: Any = None

    def work(self, context: Any) -> Job[None]:
        """The context holds only until the first yield."""
        raise NotImplementedError

    def run(self, context: Any) -> None:
        finish(self.work(context))

    def execute(self, context: Any) -> set[Any]:
        if bpy.app.background or not self.options.is_invoke or self.options.is_repeat:
            return super().execute(context)
        if context.screen.is_animation_playing:
            bpy.ops.screen.animation_cancel(restore_frame=False)
        self._work, manager = self.work(context), context.window_manager
        self._told: list[str] = []
        self._timer = manager.event_timer_add(0.001, window=context.window)
        manager.progress_begin(0, 100)
        if "RUNNING_MODAL" in (status := self._run_slice(context)):
            manager.modal_handler_add(self)
        return status

    def modal(self, context: Any, event: Any) -> set[Any]:
        """All other input is held back, as an edit would invalidate the work in progress."""
        if event.type == "ESC":
            self.cancel(context)
            self.report({"INFO"}, f"{self.bl_label} was stopped, and nothing is changed")
            return {"CANCELLED"}
        return self._run_slice(context) if event.type == "TIMER" else {"RUNNING_MODAL"}

    def cancel(self, context: Any) -> None:
        if self._timer:
            context.window_manager.event_timer_remove(self._timer)
            context.window_manager.progress_end()
            context.workspace.status_text_set(None)
            self._timer = None
            self._work.close()

    def _show(self, context: Any, done: float) -> None:
        label = self.bl_label
        context.window_manager.progress_update(100 * done)
        # The callback becomes a method of the status bar, which only a plain function can.
        context.workspace.status_text_set(lambda bar, context: draw_progress(label, done, bar, context))

    def _run_slice(self, context: Any) -> set[Any]:
        until, status = time.perf_counter() + _SLICE, "CANCELLED"
        try:
            with notices.collected() as told:
                for done in self._work:
                    if time.perf_counter() > until:
                        self._show(context, done)
                        status = "RUNNING_MODAL"
                        break
                else:
                    status = "FINISHED"
            self._told += told
            if status == "FINISHED":
                self.report_notices(self._told)
        except AnimGraphError as error:
            self.report({"ERROR"}, str(error))
        finally:
            if status != "RUNNING_MODAL":
                self.cancel(context)
        return {status}


def draw_progress(label: str, done: float, bar: Any, _context: Any) -> None:
    bar.layout.label(text=label)
    bar.layout.progress(text=f"{done:.0%}", factor=done)
    bar.layout.label(text="Stop", icon="EVENT_ESC")


def edited_graph(context: Any) -> Any:
    """The graph in this node editor, or else the active object's."""
    if is_our_editor(context.space_data):
        return context.space_data.edit_tree
    return graph_of(rig_of(context.object)) if context.object else None


def is_in_other_editor(context: Any) -> bool:
    """There, our shortcuts must reach Blender's own operators."""
    return getattr(context.space_data, "type", "") == "NODE_EDITOR" and not is_our_editor(context.space_data)


def armature_names(_operator: Any, _context: Any, _text: str) -> list[str]:
    """The search callback of a property that names a rig."""
    return [obj.name for obj in bpy.data.objects if obj.type == "ARMATURE"]
