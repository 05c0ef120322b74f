"""A render gets exact frames, or writes none."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import bpy

from ..data import clock
from ..data.temporary_changes import TemporaryChanges
from .catching_up import ahead, last_frame
from .recorder import recorder
from .rig import LiveRig
from .session import session

_UNLOCKED = "Its driven inputs cannot be recorded in a render that began without Render > Lock Interface"


class Render:
    def __init__(self) -> None:
        self.is_running = self._is_stopped = False
        self._temporary = TemporaryChanges()

    def begin(self, scene: Any) -> None:
        self.end()
        self.is_running = True
        if session.rigs or session.needs_rescan:
            session.end_previews()
            session.mark_all_dirty()
        # Blender opens a video at once, and nothing stops it after that.
        last = last_frame(scene) if scene.render.is_movie_format else clock.now(scene)
        rigs = session.catch_up(scene)
        # Nobody sees a panel on a render farm.
        for name, message in session.render_errors(scene):
            print(f"AnimGraph: rig '{name}'. {message}")
        self.prepare(scene, rigs, last, is_paused=True)

    def prepare(self, scene: Any, rigs: Sequence[LiveRig], frame: float, is_paused: bool = False) -> None:
        """Record what a frame needs, with its motion blur, or else stop the render."""
        manager: Any = bpy.context.window_manager
        is_safe = not bpy.app.is_job_running("RENDER") or manager.is_interface_locked
        if is_safe and not self._is_stopped:
            is_blurred = scene.render.use_motion_blur and not scene.frame_subframe
            last = frame + is_blurred * scene.render.motion_blur_shutter
            recorder.fill(scene, rigs, ahead(scene, rigs, last), is_paused)
        for rig in (rig for rig in rigs if rig.needs_recording(frame)):
            self._stop(scene, rig.recording_error or f"Rig '{rig.obj.name}'. {_UNLOCKED}")

    def end_if_over(self, scene: Any, is_edit: bool) -> None:
        """Blender calls no handler for a render that ends before its first frame, as a stopped video does."""
        if scene.render.is_movie_format if self._is_stopped else is_edit and not bpy.app.background:
            self.end()

    def end(self) -> None:
        self.is_running = self._is_stopped = False
        self._temporary.close()

    def _stop(self, scene: Any, cause: str) -> None:
        """A handler cannot cancel a render. But Blender does if it cannot write, and then shows the path."""
        if not self._is_stopped:
            self._is_stopped, message = True, f"AnimGraph: the render is stopped. {cause}"
            print(message)
            path = str(Path(os.devnull, re.sub(r"[{}#/\\]", " ", message)[:200] + " "))
            self._temporary.change(scene.render, filepath=path, use_compositing=False, use_placeholder=False)


render = Render()
