"""The user's part in catching up: stopping it, and interrupting the run of a simulation."""

from typing import Any

import bpy
from bpy.types import Operator

from ...jobs import Job, finish
from ...live.scheduler import scheduler, windows
from ...live.session import session
from ...live.view import rigs_behind
from .command import LongCommand

#: Events that only point at something or turn the view.
_LOOKING = (
    "MOUSEMOVE",
    "INBETWEEN_",
    "MIDDLEMOUSE",
    "WHEEL",
    "TRACKPAD",
    "NDOF_MOTION",
    "WINDOW_",
    "TIMER",
    "NONE",
)
#: The job that the operator is about to take.
_handed: list[Job[None]] = []


class ANIMGRAPH_OT_stop_catching_up(Operator):
    """Keep the provisional pose until the next edit or change of frame"""

    bl_idname = "animgraph.stop_catching_up"
    bl_label = "Stop Catching Up"
    bl_options = {"INTERNAL"}

    @classmethod
    def poll(cls, context: Any) -> bool:
        return not scheduler.is_stopped and bool(rigs_behind())

    def execute(self, context: Any) -> set[Any]:
        scheduler.stop()
        # Esc also stops playback.
        return {"PASS_THROUGH"}


class ANIMGRAPH_OT_run_simulation(LongCommand, Operator):
    """Run the scene's simulations up to the current frame, for the rigs that follow them"""

    bl_idname = "animgraph.run_simulation"
    bl_label = "Running Simulations"
    bl_options: Any = {"INTERNAL"}

    @classmethod
    def poll(cls, context: Any) -> bool:
        return bool(_handed)

    def work(self, context: Any) -> Job[None]:
        try:
            yield from _handed.pop()
        finally:
            # No handler has watched for edits meanwhile.
            session.mark_all_dirty()

    def modal(self, context: Any, event: Any) -> set[Any]:
        """The scene is put back on its frame before any other key or click gets to it."""
        if event.type == "TIMER":
            return super().modal(context, event)
        is_dragging = (event.type_prev, event.value_prev) == ("LEFTMOUSE", "PRESS")
        if event.type.startswith(_LOOKING) and not is_dragging:
            return {"PASS_THROUGH"}
        self.cancel(context)
        if event.type == "ESC":
            # Going back to the frame counts as an edit, which would start the work again.
            bpy.app.timers.register(scheduler.stop, first_interval=0.05)
        return {"CANCELLED", "PASS_THROUGH"}


def _run_aside(job: Job[None]) -> None:
    _handed[:] = [job]
    context: Any = bpy.context
    operators: Any = bpy.ops
    with context.temp_override(window=context.window or windows()[0]):
        operators.animgraph.run_simulation("INVOKE_DEFAULT")


def register() -> None:
    scheduler.run_aside = finish if bpy.app.background else _run_aside
