"""When inputs are recorded.

Scripts, renders and single changes of frame wait for the recording. The viewport does not while the user
plays, scrubs, performs or edits. It shows a guess, and catches up as soon as Blender is idle.
"""

import math
import time
from collections.abc import Sequence
from contextlib import closing
from typing import Any

import bpy

from ..data import clock
from ..data.visibility import disabled
from .inputs.recording import Row
from .recorder import recorder
from .rig import LiveRig
from .session import session

#: In seconds: the calm after an edit before the viewport catches up, and how long it then works at a time.
_CALM, _SLICE = 0.15, 0.05
#: The fewest frames that are recorded beyond the one that is needed, where that is cheap.
_AHEAD = 16
#: The frame that a slice of work has put the scene back on, and that Blender is about to evaluate again.
_echo: list[float] = []


def before_frame(scene: Any, rigs: Sequence[LiveRig], frame: float) -> None:
    """Record what the frame needs, unless the viewport may guess."""
    is_echo, _echo[:] = _echo == [frame], ()
    if not (is_echo or _is_under_way(rigs)):
        recorder.fill(scene, rigs, ahead(scene, rigs, frame), is_paused=False)
    elif any(rig.needs_recording(frame) for rig in rigs):
        later()


def ahead(scene: Any, rigs: Sequence[LiveRig], frame: float) -> float:
    """How far to record for a frame. A walk apart from the scene has a fixed cost, so each goes further."""
    behind = [rig for rig in rigs if rig.needs_recording(frame)]
    if not behind or recorder.needs_scene(behind):
        return frame
    start = min(rig.player.start for rig in behind)
    return max(frame, min(2 * frame - start + _AHEAD, last_frame(scene)))


def after_frame(scene: Any, rigs: Sequence[LiveRig], depsgraph: Any, frame: int) -> None:
    """Check the recorded inputs against Blender's evaluation, in case a fingerprint has missed an edit."""
    is_under_way = _is_under_way(rigs)
    wrong = {rig: row for rig in rigs if (row := differing_row(rig, depsgraph, frame)) is not None}
    for rig, row in list(wrong.items()):
        recording: Any = rig.inputs.recording
        if rig.needs_recording(frame) or any(each.live_input for each in (rig, *rig.upstream)):
            rig.inputs.guess(frame, row)
            del wrong[rig]
        else:
            recording.was_wrong = True
            for each in (each for each in rigs if each is rig or rig in each.upstream):
                each.inputs.forget_recording()
    if wrong and is_under_way:
        later()
    elif wrong:
        recorder.fill(scene, rigs, frame, is_paused=False)
        for rig, row in wrong.items():
            if rig.inputs.recording:
                # A random driver never gives the same twice. Then the recording counts.
                rig.inputs.recording.is_checked = rig.inputs.recording.agrees(frame, row)


def differing_row(rig: LiveRig, depsgraph: Any, frame: int) -> Row | None:
    """The rig's row as Blender has just evaluated it, if that is reliable and the recorded one differs."""
    if not (recording := rig.inputs.recording):
        return None
    is_known, in_render = not rig.needs_recording(frame), depsgraph.mode == "RENDER"
    # After a jump, Blender shows a simulation that it has not run. Without scripts, it skips Python drivers.
    is_doubtful = rig.is_simulated or bpy.app.autoexec_fail or frame < recording.start
    is_doubtful |= in_render and any(each.writes_late for each in rig.upstream)
    if is_known and (is_doubtful or not recording.is_checked):
        return None
    # A render may subdivide a mesh further than the viewport does, whose vertices are the recorded ones.
    if in_render and any(query.kind == "surface" for query in rig.inputs.scene_reader.recorded):
        return None
    with session.guarded(rig):
        if not disabled(rig.inputs.recorded_objects(), depsgraph.view_layer, in_render):
            row = rig.inputs.evaluated(depsgraph)
            return None if rig.inputs.scene_reader.node_errors or recording.agrees(frame, row) else row
    return None


def after_edit(scene: Any, rigs: Sequence[LiveRig]) -> bool:
    """Tells whether anything was recorded."""
    if bpy.app.background and not _is_under_way(rigs):
        return recorder.fill(scene, rigs, clock.now(scene))
    if any(rig.inputs.recording for rig in rigs):
        later()
    return False


def last_frame(scene: Any) -> int:
    """One beyond the scene's, for motion blur on that."""
    return clock.frame_range(scene)[1] + 1


def later() -> None:
    if not bpy.app.background:
        cancel()
        bpy.app.timers.register(while_idle, first_interval=_CALM)


def cancel() -> None:
    if bpy.app.timers.is_registered(while_idle):
        bpy.app.timers.unregister(while_idle)


def while_idle() -> float | None:
    """Record a slice: up to the present frame, and on to the scene's end if that leaves the scene alone."""
    scene = bpy.context.scene
    if recorder.is_busy or bpy.app.is_job_running("RENDER") or _is_held():
        return _CALM
    session.notice_pending(scene)
    rigs = session.catch_up(scene)
    if _is_under_way(rigs):
        return _CALM
    now = clock.now(scene)
    recorded = [rig for rig in rigs if rig.inputs.recording and not rig.recording_error]
    in_place = recorder.needs_scene(recorded)
    last = now if in_place else max(now, last_frame(scene))
    if not (behind := [rig for rig in recorded if rig.needs_recording(last)]):
        return None
    # A simulation cannot go on once the scene has been back on its frame.
    until = math.inf if any(rig.is_simulated for rig in behind) else time.perf_counter() + _SLICE
    with closing(recorder.work(scene, rigs, last)) as work:
        for done in work:
            if done and time.perf_counter() > until:
                break
    _echo[:] = [now] * in_place
    for window in windows():
        for area in window.screen.areas:
            area.tag_redraw()
    return _SLICE


def windows() -> Sequence[Any]:
    return list(manager.windows) if (manager := bpy.context.window_manager) else []


def _is_under_way(rigs: Sequence[LiveRig]) -> bool:
    if bpy.app.is_job_running("RENDER"):
        return False
    screens = (window.screen for window in windows())
    return any(rig.live_input for rig in rigs) or any(each.is_animation_playing for each in screens)


def _is_held() -> bool:
    """Whether a tool is in the middle of its work, such as a move with the mouse or a bake."""
    running = (each for window in windows() for each in window.modal_operators)
    return any(each.bl_idname.startswith(("TRANSFORM_OT", "ANIMGRAPH_OT")) for each in running)
