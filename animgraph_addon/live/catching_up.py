"""When inputs are recorded, and when a graph is replayed up to its frame.

Scripts and renders wait for both. The viewport shows a provisional pose, and catches up in slices.
"""

import time
from collections.abc import Sequence
from contextlib import closing
from typing import Any

import bpy

from ..data import clock
from ..data.visibility import disabled
from ..jobs import Job
from .inputs.recording import Row
from .recorder import recorder
from .rig import LiveRig
from .scheduler import is_playing, scheduler
from .session import session

#: The fewest frames that are recorded beyond the one that is needed, where that is cheap.
_AHEAD = 16
#: A slice of recording takes these seconds more than others, as it has a fixed cost.
_LONGER = 0.025
#: The seconds for which a save by the user records inputs.
_SAVING = 0.5
#: The frame that a slice of work has put the scene back on, and that Blender is about to evaluate again.
_echo: list[float] = []


def before_frame(scene: Any, rigs: Sequence[LiveRig], frame: float, may_guess: bool) -> None:
    """Record what the frame needs, unless the viewport would have to wait for that."""
    is_echo, _echo[:] = _echo == [frame], ()
    is_far = may_guess and (
        any(rig.needs_recording(frame - _AHEAD) for rig in rigs) or recorder.replays(rigs, frame)
    )
    if not (is_echo or is_far or _is_under_way(rigs)):
        recorder.fill(scene, rigs, frame if may_guess else ahead(scene, rigs, frame), is_paused=False)
    elif any(rig.needs_recording(frame) for rig in rigs):
        scheduler.start()


def ahead(scene: Any, rigs: Sequence[LiveRig], frame: float) -> float:
    """How far to record for a frame. A walk apart from the scene has a fixed cost, so each goes further."""
    behind = [rig for rig in rigs if rig.needs_recording(frame)]
    if not behind or recorder.needs_scene(behind):
        return frame
    start = min(rig.player.start for rig in behind)
    return max(frame, min(2 * frame - start + _AHEAD, last_frame(scene)))


def after_frame(scene: Any, rigs: Sequence[LiveRig], depsgraph: Any, frame: int, may_guess: bool) -> None:
    """Check the recorded inputs against Blender's evaluation, in case a fingerprint has missed an edit."""
    is_under_way = may_guess or _is_under_way(rigs)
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
        scheduler.start()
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
        scheduler.restart()
    return False


def last_frame(scene: Any) -> int:
    """One beyond the scene's, for motion blur on that."""
    return clock.frame_range(scene)[1] + 1


def warm_up(scene: Any, _deadline: float) -> bool:
    """A slice of the way to better provisional poses. Playback warms them up by itself."""
    for rig in () if is_playing() else _rigs(scene):
        with session.guarded(rig):
            if rig.warm_up():
                return True
    return False


def replay(scene: Any, deadline: float) -> bool:
    """A slice of the way to the exact poses of the present frame. Another window may show another scene."""
    _rigs(scene)
    for rig in list(session.rigs.values()):
        if rig.is_running and not rig.is_stale and rig.is_behind and not rig.lacks_inputs:
            if not catch_up(rig, rig.frame, deadline):
                return True
            with session.guarded(rig):
                rig.settle()
    return False


def catch_up(rig: LiveRig, frame: float, deadline: float) -> bool:
    """Tells whether it was done in time."""
    with session.guarded(rig):
        return not any(time.perf_counter() > deadline for _ in rig.player.catch_up(frame))
    return False


def progress(rig: LiveRig) -> float:
    """How far a rig has come on its way to the exact pose."""
    left = rig.player.steps_to(rig.frame) / max(rig.frame + 1 - rig.binding.start, 1)
    return 0.0 if rig.lacks_inputs else 1 - left


def record_to_now(scene: Any, deadline: float) -> bool:
    return _record(scene, deadline, is_ahead=False)


def record_ahead(scene: Any, deadline: float) -> bool:
    """On to the scene's end, if that leaves the scene alone."""
    return _record(scene, deadline, is_ahead=True)


def _record(scene: Any, deadline: float, is_ahead: bool) -> bool:
    rigs, now = _rigs(scene) if session.has_recordings else [], clock.now(scene)
    recorded = [rig for rig in rigs if rig.inputs.recording and not rig.recording_error]
    in_place = recorder.needs_scene(recorded)
    last = max(now, last_frame(scene)) if is_ahead and not in_place else now
    if not (behind := [rig for rig in recorded if rig.needs_recording(last)]) or _is_under_way(rigs):
        return False
    if not _are_near(rigs, last, deadline):
        return True
    if any(rig.is_simulated for rig in behind):
        # A simulation cannot go on once the scene has been back on its frame.
        scheduler.run_aside(_recording(scene, rigs, last, in_place))
    else:
        _run(_recording(scene, rigs, last, in_place), deadline + _LONGER)
    return True


def record_for_saving(scene: Any, rigs: Sequence[LiveRig]) -> None:
    """To the scene's end. The user's own save does not wait long for that."""
    last, deadline = last_frame(scene), time.perf_counter() + _SAVING
    if not scheduler.is_for_viewport():
        recorder.fill(scene, rigs, last)
    elif _are_near(rigs, last, deadline):
        _run(_recording(scene, rigs, last, recorder.needs_scene(rigs)), deadline)


def _are_near(rigs: Sequence[LiveRig], last: float, deadline: float) -> bool:
    """Replay the rigs that must be posed for recording. Tells whether that was done in time."""
    return all(catch_up(rig, frame, deadline) for rig, frame in recorder.replays(rigs, last))


def _recording(scene: Any, rigs: Sequence[LiveRig], last: float, in_place: bool) -> Job[None]:
    try:
        yield from recorder.work(scene, rigs, last)
    finally:
        _echo[:] = [clock.now(scene)] * in_place


def _run(work: Job[None], deadline: float) -> None:
    with closing(work):
        for done in work:
            if done and time.perf_counter() > deadline:
                break


def _rigs(scene: Any) -> list[LiveRig]:
    session.notice_pending(scene)
    return session.catch_up(scene)


def _is_under_way(rigs: Sequence[LiveRig]) -> bool:
    return not bpy.app.is_job_running("RENDER") and (any(rig.live_input for rig in rigs) or is_playing())
