"""Swinging chains in the viewport while a rig, a target or a collider is moved by hand.

The swing exists only in what Blender has evaluated, and only while that is drawn. Just before a redraw, the
chains are posed, evaluated and given their own values back. Just after it, their rig is tagged, so that
whatever evaluates the scene next gets the frame's pose. Nothing that stores the bones can therefore see it.
"""

import math
import time
from contextlib import suppress
from typing import Any

import bpy
from bpy.app import handlers

from ....runtime.nodes.dynamics.bone_dynamics import BoneDynamics
from ....runtime.nodes.dynamics.sim_result import SimResult
from ...data import clock
from ...data.temporary_changes import TemporaryChanges
from ...live.frame_change import install, persistent
from ...live.recorder import recorder
from ...live.rig import LiveRig
from ...live.scheduler import is_playing, redraw, scheduler, windows
from ...live.session import session
from ...scene import placement
from .swinging_rig import SwingingRig

#: The operators that move things with the mouse: Blender's, and that of the handles on colliders.
_DRAGS = {f"TRANSFORM_OT_{name}" for name in ("translate", "rotate", "trackball", "resize")}
_DRAGS.add("ANIMGRAPH_OT_drag")
#: In seconds: the longest time between two changes of a dragged slider, and the most that a redraw advances.
_SLIDER_PAUSE, _LONGEST_STEP = 0.5, 0.1
#: So many rigs swing at once, the selected ones first, so that a crowd can still be dragged.
_MOST_RIGS = 8
_CHANNELS = ("location", "rotation_euler", "rotation_quaternion", "rotation_axis_angle", "scale")


class DragPreview:
    def __init__(self) -> None:
        #: Whether what was last evaluated for the viewport is off the frame's pose.
        self.is_shown = False
        self._swinging: dict[LiveRig, SwingingRig] = {}
        #: For each rig, the frame, the transforms of the objects that it reads, and when those last changed.
        self._seen: dict[int, tuple[float, object, float]] = {}
        #: The session IDs of the rigs whose evaluated pose may hold a swing.
        self._posed: set[int] = set()
        self._time = self._moved_at = 0.0
        self._frame = math.nan
        #: The rounds of events for which a swing has been left on the screen, as when its rig is gone.
        self._unanswered = 0
        self._draw_handler: Any = None

    def notice(self, scene: Any, now: float) -> None:
        """Start on the rigs that are being moved by hand."""
        if self._swinging and self._frame != clock.now(scene) and not _plays_on():
            self.stop()
        rigs = {rig: _objects_read_by(rig) for rig in session.rigs.values() if _can_swing(rig, scene)}
        self._frame, is_dragging = clock.now(scene), _is_dragging()
        moved = [rig for rig, objects in rigs.items() if self._is_slid(rig, objects, now) or is_dragging]
        selected = [rig for rig in moved if any(obj.select_get() for obj in rigs[rig])]
        # Following a rig in case it is moved would slow the playback down.
        moved = selected if is_playing() else selected + moved
        self._swinging = {rig: self._swinging[rig] for rig in rigs if rig in self._swinging}
        if not moved:
            return
        if not self._swinging:
            self._time = now
        self._moved_at = now
        for rig in moved:
            if rig not in self._swinging and len(self._swinging) < _MOST_RIGS:
                self._swinging[rig] = SwingingRig(rig)
        self._start()

    def show(self, depsgraph: Any, now: float) -> None:
        """Advance the swings to this time, and have Blender evaluate them for a redraw."""
        dt, self._time, self._unanswered = min(now - self._time, _LONGEST_STEP), now, 0
        for rig, swinging in self._swinging.items():
            with session.guarded(rig):
                swinging.advance(dt)
        shown = {rig: each for rig, each in self._swinging.items() if each.is_shown and rig.is_running}
        if shown:
            with TemporaryChanges() as temporary:
                # Other scripts' handlers would take this evaluation for the scene's state.
                lists: list[Any] = [handlers.depsgraph_update_pre, handlers.depsgraph_update_post]
                for installed in lists:
                    temporary.callback(installed.extend, list(installed))
                    installed.clear()
                for rig, swinging in shown.items():
                    swinging.write(temporary)
                    self._posed.add(rig.animated_uids[0])
                recorder.evaluate(depsgraph)
        elif now > self._moved_at + _SLIDER_PAUSE:
            self._swinging = {}
        if shown or self.is_shown:
            redraw(("VIEW_3D",))
        self.is_shown = bool(shown)

    def take_back(self) -> None:
        """The next evaluation gives the frame's pose."""
        posed, self._posed = self._posed, set()
        for rig in filter(None, map(session.rigs.get, posed)):
            # The rig may have been deleted since.
            with suppress(ReferenceError):
                rig.obj.update_tag(refresh={"OBJECT"})

    def stop(self) -> None:
        self.take_back()
        self._swinging, self._seen, self.is_shown = {}, {}, False

    def results(self, rig: LiveRig) -> dict[str, SimResult]:
        """By the name of each node whose chains swing, its result with the particles where they are shown."""
        return self._swinging[rig].results if self.is_shown and rig in self._swinging else {}

    def keep_going(self) -> float | None:
        """Between events: have Blender evaluate the rigs that swing. Gives the time until the next call."""
        self._unanswered += self.is_shown
        is_wanted = self.is_shown or _is_dragging() or time.perf_counter() < self._moved_at + _SLIDER_PAUSE
        if not (self._swinging and is_wanted) or self._unanswered > 2 or bpy.app.is_job_running("RENDER"):
            self.close()
            return None
        self._posed.update(
            rig.animated_uids[0] for rig, each in self._swinging.items() if each.is_shown or is_playing()
        )
        self.take_back()
        # Other scripts' handlers come first, and so see the frame's pose.
        if (installed := handlers.depsgraph_update_post)[-1:] != [after_edit]:
            install(installed, after_edit, False)
            install(installed, after_edit, True)
        return 0.0

    def close(self) -> None:
        self.take_back()
        self._swinging, self.is_shown, self._unanswered = {}, False, 0
        if self._draw_handler:
            bpy.types.SpaceView3D.draw_handler_remove(self._draw_handler, "WINDOW")
            self._draw_handler = None
            redraw(("VIEW_3D",))

    def _start(self) -> None:
        if not (bpy.app.background or self._draw_handler):
            add: Any = bpy.types.SpaceView3D.draw_handler_add
            self._draw_handler = add(self.take_back, (), "WINDOW", "POST_PIXEL")
            bpy.app.timers.register(_keep_going, persistent=True)

    def _is_slid(self, rig: LiveRig, objects: list[Any], now: float) -> bool:
        """Whether the objects that it reads keep changing on one frame, as under a slider.

        A single change, such as a typed value or a script's, is no drag.
        """
        uid = rig.animated_uids[0]
        channels = [getattr(obj, name)[:] for obj in objects for name in _CHANNELS]
        frame, earlier, changed_at = self._seen.get(uid, (None, None, -math.inf))
        if frame != self._frame:
            self._seen[uid] = self._frame, channels, -math.inf
        elif earlier != channels:
            self._seen[uid] = self._frame, channels, now
            return now < changed_at + _SLIDER_PAUSE
        return False


drag_preview = DragPreview()


def _has_dynamics(rig: LiveRig) -> bool:
    return rig.is_running and BoneDynamics.type in rig.definition.types_present


def _can_swing(rig: LiveRig, scene: Any) -> bool:
    is_posed = (
        _has_dynamics(rig) and not (rig.is_stale or rig.playing_clip) and rig.scene_uid == scene.session_uid
    )
    obj = rig.obj
    return is_posed and obj.animgraph.swing_on_drag and obj.mode != "EDIT" and obj.type == "ARMATURE"


def _objects_read_by(rig: LiveRig) -> list[Any]:
    """The rig itself, its targets and its colliders, with their parents."""
    reader = rig.inputs.scene_reader
    sources = (obj for query in reader.queries for obj in reader.sources(query))
    return list(dict.fromkeys(each for obj in sources for each in placement.lineage(obj)))


def _is_dragging() -> bool:
    return any(each.bl_idname in _DRAGS for window in windows() for each in window.modal_operators)


def _plays_on() -> bool:
    return is_playing() and not any(window.screen.is_scrubbing for window in windows())


def _keep_going() -> float | None:
    """Blender knows a timer by its identity, which a bound method does not keep."""
    return drag_preview.keep_going()


@persistent
def after_edit(scene: Any, depsgraph: Any) -> None:
    if not session.rigs:
        install(handlers.frame_change_post, after_frame, False)
        return
    # Only the evaluation that Blender makes between its events is for a redraw alone.
    if recorder.is_busy or bpy.context.area or not scheduler.is_for_viewport(after_edit):
        return
    install(
        handlers.frame_change_post,
        after_frame,
        has_dynamics := any(map(_has_dynamics, session.rigs.values())),
    )
    is_drawn = any(area.type == "VIEW_3D" for window in windows() for area in window.screen.areas)
    if has_dynamics and is_drawn and depsgraph.id_type_updated("OBJECT"):
        drag_preview.notice(scene, now := time.perf_counter())
        drag_preview.show(depsgraph, now)


@persistent
def after_frame(scene: Any, _depsgraph: Any) -> None:
    """While the timeline plays, Blender may evaluate each move of a drag together with the next frame."""
    if not recorder.is_busy and scheduler.is_for_viewport(after_frame) and _is_dragging() and _plays_on():
        drag_preview.notice(scene, time.perf_counter())


@persistent
def _end(*_: Any) -> None:
    drag_preview.stop()


@persistent
def _before_load(*_: Any) -> None:
    """A file without dynamics pays nothing for a change of frame."""
    install(handlers.frame_change_post, after_frame, False)


def _lists() -> list[Any]:
    """Of the events that end a swing."""
    return [
        handlers.undo_pre,
        handlers.redo_pre,
        handlers.load_pre,
        handlers.save_pre,
        session.preview_enders,
    ]


def register() -> None:
    install(handlers.depsgraph_update_post, after_edit, True)
    install(handlers.load_pre, _before_load, True)
    for installed in _lists():
        install(installed, _end, True)


def unregister() -> None:
    drag_preview.close()
    if bpy.app.timers.is_registered(_keep_going):
        bpy.app.timers.unregister(_keep_going)
    install(handlers.depsgraph_update_post, after_edit, False)
    install(handlers.frame_change_post, after_frame, False)
    install(handlers.load_pre, _before_load, False)
    for installed in _lists():
        install(installed, _end, False)
