"""Connecting Blender's events to the functions that handle them."""

from typing import Any

import bpy
from bpy.app import handlers

from ..editor import tree
from ..storage import settings
from . import blend_file, catching_up, frame_change, scene_edits
from .evaluation import hooks
from .events import subscriptions
from .frame_change import install, persistent
from .renders import render
from .scheduler import scheduler
from .session import session


@persistent
def before_render(scene: Any, _depsgraph: Any = None) -> None:
    render.begin(scene)


@persistent
def after_render(*_: Any) -> None:
    render.end()


#: Each list with the function that is in it for as long as the add-on is registered. The two frame handlers
#: are not here, as `frame_change.update_handlers` installs them only while a rig needs them.
_HANDLERS: list[tuple[Any, Any]] = [
    (handlers.depsgraph_update_post, scene_edits.after_edit),
    (handlers.render_init, before_render),
    (handlers.render_complete, after_render),
    (handlers.render_cancel, after_render),
    (handlers.save_pre, blend_file.before_save),
    (handlers.save_post, blend_file.after_save),
    (handlers.save_post_fail, blend_file.after_save),
    (handlers.load_pre, blend_file.before_load),
    (handlers.undo_pre, blend_file.before_undo),
    (handlers.redo_pre, blend_file.before_undo),
    (handlers.load_post, blend_file.after_load),
    (handlers.undo_post, blend_file.after_undo),
    (handlers.redo_post, blend_file.after_undo),
    (settings.observers, scene_edits.rig_changed),
    (settings.map_observers, scene_edits.map_changed),
    (tree.observers, scene_edits.graph_edited),
    (tree.problem_sources, session.problems),
    (scheduler.tasks, catching_up.record_to_now),
    (scheduler.tasks, catching_up.warm_up),
    (scheduler.tasks, subscriptions.catch_up),
    (scheduler.tasks, catching_up.replay),
    (scheduler.tasks, catching_up.record_ahead),
]


def register() -> None:
    for installed, handler in _HANDLERS:
        install(installed, handler, True)
    # Blender hides the open file while it enables an add-on. Then the first handler to run looks for graphs.
    if not hasattr(bpy.data, "node_groups") or scene_edits.has_graphs():
        scene_edits.graph_edited()


def unregister() -> None:
    scheduler.cancel()
    subscriptions.listeners.clear()
    frame_change.frame_observers.clear()
    hooks.clear()
    session.clear()
    session.needs_rescan = False
    frame_change.update_handlers()
    for installed, handler in _HANDLERS:
        install(installed, handler, False)
