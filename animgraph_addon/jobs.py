"""Long work in Blender: the runtime's jobs, and showing their progress."""

import bpy

from ..runtime.jobs import Job, finish, part

__all__ = ["Job", "finish", "part", "show_progress"]


def show_progress(done: float) -> None:
    """Show progress at the mouse cursor, for work that cannot be cancelled. 1 hides it."""
    manager = bpy.context.window_manager
    if manager and not bpy.app.is_job_running("RENDER"):
        manager.progress_begin(0, 1)
        manager.progress_update(done)
        if done >= 1:
            manager.progress_end()
