"""Blender's draw handlers, and when they are run again."""

import time
from collections.abc import Callable
from typing import Any

import bpy

from ..live.frame_change import frame_observers
from ..live.scheduler import scheduler
from ..live.session import session
from ..live.view import View, active_rig, is_our_editor
from . import editors
from .activity import Activities, sizes_of
from .draw_list import DrawList
from .paint import paint, paint_in_pixels

#: During playback the editor is redrawn so seldom that it takes at most this fraction of the time.
_TIME_FRACTION = 0.08
#: In seconds, where only a panel is to be redrawn.
_PANEL_WAIT = 0.2


class _Screen:
    def __init__(self) -> None:
        self.handlers: list[tuple[Any, Any]] = []
        #: What was last painted with handles, by the address of its region.
        self.with_handles: dict[int, DrawList] = {}
        #: Whether an overlay that shows other frames has been drawn since those were last all known.
        self.wants_later_frames = False
        self._began = self._due = 0.0
        self._activities: Activities | None = None

    def under_nodes(self) -> None:
        self._began, context = time.perf_counter(), bpy.context
        self._activities = editors.activities(context)
        if self._activities:
            paint_in_pixels(self._activities.under)

    def over_nodes(self) -> None:
        context: Any = bpy.context
        activities, self._activities = self._activities, None
        if activities and activities.sizes == sizes_of(context.space_data.edit_tree):
            paint(activities.over)
        elif activities and not bpy.app.timers.is_registered(redraw):
            # Nodes have changed their sizes as they were drawn. A redraw that is asked for now would be lost.
            bpy.app.timers.register(redraw)
        if self._paint_with_handles(context) or activities:
            self.follow_playback((time.perf_counter() - self._began) / _TIME_FRACTION)

    def follow_playback(self, wait: float | None = None) -> None:
        """Blender redraws no node editor or sidebar during playback, so have that done in so many seconds."""
        is_waiting = self._frame_changes in frame_observers
        if wait is not None or not is_waiting:
            self._due = time.perf_counter() + (_PANEL_WAIT if wait is None else wait)
        if not is_waiting:
            frame_observers.append(self._frame_changes)

    def over_timeline(self) -> None:
        if (draw_list := editors.timeline(bpy.context)).strokes:
            paint(draw_list)
            _want_later_frames(bpy.context)

    def over_scene(self) -> None:
        context: Any = bpy.context
        if self._paint_with_handles(context) and context.scene.animgraph.show_root_path:
            _want_later_frames(context)

    def _paint_with_handles(self, context: Any) -> bool:
        draw_list, address = editors.WITH_HANDLES[context.area.type](context), context.region.as_pointer()
        self.with_handles.pop(address, None)
        if draw_list.handles:
            self.with_handles[address] = draw_list
        if draw_list.strokes:
            paint(draw_list)
        return bool(draw_list.strokes)

    def _frame_changes(self) -> None:
        if time.perf_counter() >= self._due:
            frame_observers.remove(self._frame_changes)
            for area in _areas():
                for region in area.regions if area.type == "VIEW_3D" else ():
                    if region.type == "UI":
                        region.tag_redraw()
                if is_our_editor(area.spaces.active):
                    area.tag_redraw()
                    if rig := View.of(area.spaces.active, getattr(bpy.context, "object", None)).rig:
                        rig.debug.is_watched = True


screen = _Screen()


def _areas() -> list[Any]:
    manager: Any = bpy.context.window_manager
    return [area for window in manager.windows for area in window.screen.areas]


def redraw() -> None:
    for area in _areas():
        if is_our_editor(area.spaces.active):
            area.tag_redraw()


def _last_wanted(context: Any) -> tuple[Any, int]:
    """The active rig, if Blender is idle and it has frames left to evaluate, and the last of those."""
    manager, rig = context.window_manager, active_rig(context)
    is_busy = bpy.app.is_job_running("RENDER") or any(w.screen.is_animation_playing for w in manager.windows)
    if rig is None or rig.live_input or is_busy:
        return None, 0
    recording = rig.inputs.recording
    last = min(context.scene.frame_end, recording.valid_until) if recording else context.scene.frame_end
    return rig if rig.player.history.until < last else None, last


def _want_later_frames(context: Any) -> None:
    if _last_wanted(context)[0] and not scheduler.is_stopped:
        screen.wants_later_frames = True
        scheduler.start()


def work_ahead(_scene: Any, deadline: float) -> bool:
    """Fill the lanes and the root path, and make every jump a short one, while the user thinks."""
    rig, last = _last_wanted(bpy.context)
    if not (rig and screen.wants_later_frames):
        screen.wants_later_frames = False
        return False
    with session.guarded(rig):
        for _ in rig.player.fill_history(last):
            if time.perf_counter() > deadline:
                break
    return True


def _handled() -> list[tuple[Any, Callable[[], None], str]]:
    return [
        (bpy.types.SpaceNodeEditor, screen.under_nodes, "PRE_VIEW"),
        (bpy.types.SpaceNodeEditor, screen.over_nodes, "POST_PIXEL"),
        (bpy.types.SpaceDopeSheetEditor, screen.over_timeline, "POST_PIXEL"),
        (bpy.types.SpaceView3D, screen.over_scene, "POST_PIXEL"),
    ]


def register() -> None:
    scheduler.tasks.append(work_ahead)
    for space, draw, stage in () if bpy.app.background else _handled():
        screen.handlers.append((space, space.draw_handler_add(draw, (), "WINDOW", stage)))


def unregister() -> None:
    screen.with_handles.clear()
    scheduler.tasks.remove(work_ahead)
    if bpy.app.timers.is_registered(redraw):
        bpy.app.timers.unregister(redraw)
    while screen.handlers:
        space, handler = screen.handlers.pop()
        space.draw_handler_remove(handler, "WINDOW")
