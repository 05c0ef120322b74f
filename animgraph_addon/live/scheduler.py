"""Work that the viewport does not wait for. It is done in short slices, between Blender's events."""

import gc
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from types import FrameType
from typing import Any

import bpy

from ..jobs import Job, finish

#: In seconds: the calm after an edit before work begins, the length of a slice, and the time between redraws.
_CALM, _SLICE, _REDRAW = 0.15, 0.015, 0.5
#: The modules that only the user's own actions call: ours, and Blender's for adding nodes and setting values.
_INTERFACE = (__name__.rsplit(".", 2)[0] + ".", "bl_operators.node", "bl_operators.wm")
#: Works on a scene until `time.perf_counter` reaches a deadline. Tells whether it had anything to do.
Task = Callable[[Any, float], bool]


@contextmanager
def without_collections() -> Iterator[None]:
    """A batch's plans die with it. A garbage collection before then would keep scanning them as survivors."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


class Scheduler:
    def __init__(self) -> None:
        #: The most urgent first.
        self.tasks: list[Task] = []
        #: Whether the user has stopped the work. The next edit or change of frame starts it again.
        self.is_stopped = False
        #: Runs a job that keeps the scene off its frame from slice to slice, and drops it if the user acts.
        self.run_aside: Callable[[Job[None]], object] = finish
        self._redrawn = 0.0

    def is_for_viewport(self, handler: Callable[..., None] | None = None) -> bool:
        """Whether only the user is waiting for a pose, so that a provisional one will do.

        It will not for a render, for a script, or for an operator that steps through the frames, such as an
        exporter. For a change of frame, give the `handler`, which Blender must have called itself.
        """
        if bpy.app.background or bpy.app.is_job_running("RENDER"):
            return False
        outermost: FrameType = sys._getframe()
        while outermost.f_back:
            outermost = outermost.f_back
        if threading.current_thread() is not threading.main_thread():
            return False
        if handler is None:
            return str(outermost.f_globals.get("__name__")).startswith(_INTERFACE)
        # Blender carries out the user's jumps between operators, when no editor is current.
        return outermost.f_code is handler.__code__ and (bpy.context.area is None or is_playing())

    def start(self) -> None:
        """Unless the work is under way."""
        self.is_stopped = False
        if not (bpy.app.background or bpy.app.timers.is_registered(run_slice)):
            bpy.app.timers.register(run_slice, first_interval=_CALM)

    def restart(self) -> None:
        """After an edit, which more are likely to follow."""
        self.cancel()
        self.start()

    def cancel(self) -> None:
        if bpy.app.timers.is_registered(run_slice):
            bpy.app.timers.unregister(run_slice)

    def stop(self) -> None:
        self.cancel()
        self.is_stopped = True
        redraw()

    @without_collections()
    def run(self) -> float | None:
        """One slice. Returns the seconds until the next, or None when all is done."""
        if bpy.app.is_job_running("RENDER") or _is_held():
            return _CALM
        scene, now = bpy.context.scene, time.perf_counter()
        has_worked = any(task(scene, now + _SLICE) for task in self.tasks)
        if not has_worked and is_playing():
            # Some tasks wait for the end of that.
            return _CALM
        if not has_worked:
            redraw()
            return None
        if now > self._redrawn + _REDRAW:
            self._redrawn = now
            redraw(("VIEW_3D", "DOPESHEET_EDITOR"))
        return 0.0


scheduler = Scheduler()


def run_slice() -> float | None:
    """Blender knows a timer by its identity, which a bound method does not keep."""
    return scheduler.run()


def is_playing() -> bool:
    """Or scrubbing."""
    return any(window.screen.is_animation_playing for window in windows())


def windows() -> Sequence[Any]:
    return list(manager.windows) if (manager := bpy.context.window_manager) else []


def redraw(kinds: Sequence[str] = ("VIEW_3D", "NODE_EDITOR", "DOPESHEET_EDITOR", "PROPERTIES")) -> None:
    for window in windows():
        for area in window.screen.areas:
            if area.type in kinds:
                area.tag_redraw()


def _is_held() -> bool:
    """Whether a tool is in the middle of its work, such as a move with the mouse or a bake."""
    running = (each for window in windows() for each in window.modal_operators)
    return any(each.bl_idname.startswith(("TRANSFORM_OT", "ANIMGRAPH_OT")) for each in running)
