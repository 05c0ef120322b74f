"""Recording the inputs that only Blender can evaluate, on the frames that are missing."""

import math
from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import bpy
import numpy as np

from ...runtime import AnimGraphError
from ...runtime.playback.seeker import SHORT_SEEK
from ..data import clock, handler_lists
from ..data.temporary_changes import TemporaryChanges
from ..jobs import Job, show_progress
from ..scene import evaluation
from ..scene.dependencies import has_simulation
from .changes import depsgraph_of, layer_of
from .inputs.recording import Row
from .rig import LiveRig
from .scheduler import scheduler
from .session import session

#: Rigs that depend on each other are posed in turn until none moves, but no more often than this on a frame.
ROUNDS = 16
#: Work that cannot stop shows its progress after each of this many frames.
_SHOWN = 16


class Recorder:
    def __init__(self) -> None:
        #: Whether frames are being walked. The handlers then leave the rigs alone.
        self.is_busy = False
        #: The session ID of a scene, and the frame that its simulations were last walked up to.
        self._simulated: tuple[int, int] | None = None

    def fill(self, scene: Any, rigs: Sequence[LiveRig], last: float, is_paused: bool = True) -> bool:
        """Record all that these rigs of a scene lack up to a frame. Tells whether there was any."""
        steps = 0
        for steps, done in enumerate(self.work(scene, rigs, last, is_paused), 1):
            if not steps % _SHOWN:
                show_progress(done)
        if steps >= _SHOWN:
            show_progress(1)
        return bool(steps)

    def work(self, scene: Any, rigs: Sequence[LiveRig], last: float, is_paused: bool = True) -> Job[None]:
        """As `fill`. What it has recorded stays if it is closed early, or if a `recording_error` stops it.

        Unless `is_paused`, the scene is about to be evaluated on its frame, with its rigs posed anew.
        """
        if not (behind := [rig for rig in rigs if rig.needs_recording(last)]):
            return
        now, needed = clock.now(scene), _with_upstream(behind)
        in_place, posed = self.needs_scene(needed), self._posed(rigs, needed)
        with TemporaryChanges() as temporary:
            temporary.change(self, is_busy=True)
            if is_paused and in_place:
                temporary.enter_context(evaluation.unkeyed_restored(scene, depsgraph_of(scene)))
            if is_paused:
                unrecorded = (rig for rig in needed if rig.needs_recording(now))
                temporary.enter_context(_posed_again({*posed, *unrecorded}, now))
            else:
                for rig in posed:
                    temporary.callback(rig.forget_shown)
            with self._stage(scene, needed, in_place) as staged:
                yield from self._walk(staged, needed, posed, math.ceil(last))

    def replays(self, rigs: Sequence[LiveRig], last: float) -> list[tuple[LiveRig, int]]:
        """The rigs that `work` would first have to replay a long way, each with the frame to get it to."""
        if not (behind := [rig for rig in rigs if rig.needs_recording(last)]):
            return []
        needed = _with_upstream(behind)
        first = min(rig.inputs.recording.valid_until for rig in needed if rig.inputs.recording) + 1
        posed = (rig for rig in self._posed(rigs, needed) if rig.is_running and not rig.playing_clip)
        return [(rig, first) for rig in posed if rig.player.steps_to(first) > SHORT_SEEK]

    @contextmanager
    def visiting(self, scene: Any, objects: Collection[Any], frame: float) -> Iterator[Any]:
        """Gives the depsgraph of another frame, with these objects in it. The scene then comes back."""
        rigs = session.catch_up(scene)
        self.fill(scene, rigs, frame)
        with TemporaryChanges() as temporary:
            temporary.change(self, is_busy=True)
            temporary.enter_context(evaluation.unkeyed_restored(scene, depsgraph_of(scene)))
            temporary.enter_context(_posed_again(rigs, clock.now(scene)))
            temporary.enter_context(evaluation.in_own_scene(scene, layer_of(scene), objects))
            yield _evaluate(scene, frame, {}, rigs)

    def evaluate(self, depsgraph: Any) -> None:
        """The poses that were just written, from within a handler and without coming back to it."""
        with TemporaryChanges() as temporary:
            temporary.change(self, is_busy=True)
            evaluation.allow_nested_update(depsgraph)
            depsgraph.update()

    def needs_scene(self, rigs: Collection[LiveRig]) -> bool:
        """Whether these rigs must be recorded in their scene, where all else is evaluated with them."""
        recorded = ((rig, rig.inputs.recording) for rig in _with_upstream(rigs) if rig.inputs.recording)
        if any(rig.needs_scene or recording.was_wrong for rig, recording in recorded):
            return True
        # Other scripts may move things as the frame changes. A render's thread must not make a scene.
        installed = (*bpy.app.handlers.frame_change_pre, *bpy.app.handlers.frame_change_post)
        return not all(map(handler_lists.is_ours, installed)) or bpy.app.is_job_running("RENDER")

    def note_frame(self, scene: Any, frame: float) -> None:
        """A simulation goes on from where a walk left it only if the scene has not been elsewhere since."""
        if self._simulated and (
            self._simulated[0] != scene.session_uid or abs(frame - self._simulated[1]) > 1
        ):
            self._simulated = None

    def _posed(self, rigs: Sequence[LiveRig], needed: Sequence[LiveRig]) -> list[LiveRig]:
        """Those of the `rigs` that must show each frame, while the `needed` ones are recorded."""
        upstream = {each for rig in needed for each in rig.upstream}
        return list(rigs) if self.needs_scene(needed) else [rig for rig in needed if rig in upstream]

    def _stage(self, scene: Any, rigs: Sequence[LiveRig], in_place: bool) -> AbstractContextManager[Any]:
        objects = {obj: None for rig in rigs if rig.inputs.recording for obj in rig.inputs.recorded_objects()}
        if in_place:
            return evaluation.in_own_scene(scene, layer_of(scene), objects)
        return evaluation.in_temporary_scene(scene, objects)

    def _walk(self, scene: Any, rigs: Sequence[LiveRig], posed: Sequence[LiveRig], last: int) -> Job[None]:
        recorded = {rig: rig.inputs.recording for rig in rigs if rig.inputs.recording}
        first = min(recording.valid_until for recording in recorded.values()) + 1
        # Before its start, a rig stands as it does on that frame. So those that others see get it first.
        for rig, recording in recorded.items():
            is_early = recording.valid_until < recording.start > first
            if is_early and rig in posed and len(own := _with_upstream([rig])) < len(rigs):
                yield from self._walk(scene, own, posed, recording.start)
        if is_simulated := any(rig.is_simulated for rig in recorded):
            if self._simulated != (scene.session_uid, first - 1):
                first = min(first, first_simulated(scene), *(each.start for each in recorded.values()))
            self._simulated = None
        frames = range(first, max(last, *(recording.start for recording in recorded.values())) + 1)
        for recording in recorded.values():
            recording.error = ""
        for step, frame in enumerate(frames):
            yield step / len(frames)
            rows = {
                rig: recording.next_guess()
                for rig, recording in recorded.items()
                if rig.needs_recording(frame) and not recording.error
            }
            self._settle(scene, frame, rows, posed)
            for rig, row in rows.items():
                _keep(rig, frame, row)
            if is_simulated:
                self._simulated = scene.session_uid, frame
            if all(recording.error or not rig.is_running for rig, recording in recorded.items()):
                break

    def _settle(self, scene: Any, frame: int, rows: dict[LiveRig, Row], posed: Sequence[LiveRig]) -> None:
        """Evaluate a frame, and put each rig's row there in place of the guess."""
        depsgraph = _evaluate(scene, frame, rows, posed)
        upstream = {each for rig in rows for each in rig.upstream}
        seen = [rig for rig in rows if rig in upstream]
        for _ in range(ROUNDS if seen else 0):
            moved = False
            for rig in seen:
                earlier, rows[rig] = rows[rig], _read(rig, depsgraph, rows[rig])
                if not is_same_row(earlier, rows[rig]):
                    _show(rig, frame, rows[rig])
                    depsgraph.update()
                    moved = True
            if not moved:
                break
        for rig in rows.keys() - seen:
            rows[rig] = _read(rig, depsgraph, rows[rig])


def _evaluate(scene: Any, frame: float, rows: dict[LiveRig, Row], posed: Sequence[LiveRig]) -> Any:
    """Pose the rigs on a frame, with any rows that are not recorded yet. Returns the depsgraph."""
    for rig in posed:
        _show(rig, frame, rows.get(rig))
    late = [rig for rig in posed if rig.is_running and rig.writes_late]
    with TemporaryChanges() as temporary:
        for rig in late if late and has_simulation(scene) else ():
            rig.own_keys.mute()
            temporary.callback(rig.own_keys.unmute)
        scene.frame_set(math.floor(frame), subframe=frame % 1)
    depsgraph = depsgraph_of(scene)
    if late:
        depsgraph.update()
        for rig in late:
            _show(rig, frame, rows.get(rig))
        depsgraph.update()
    return depsgraph


def is_same_row(a: Row, b: Row) -> bool:
    return bool(np.allclose(a, b, rtol=1e-6, atol=1e-6, equal_nan=True))


def _with_upstream(rigs: Collection[LiveRig]) -> list[LiveRig]:
    found = {each for rig in rigs for each in (rig, *rig.upstream) if each.is_running}
    return sorted(found, key=lambda rig: rig.obj.name_full)


def first_simulated(scene: Any) -> int:
    world = scene.rigidbody_world
    return int(world.point_cache.frame_start if world else clock.frame_range(scene)[0])


def _show(rig: LiveRig, frame: float, row: Row | None = None, may_guess: bool = False) -> None:
    """Show a frame, with a row of inputs that is not recorded yet if one is given."""
    if rig.is_running and rig.obj.mode != "EDIT":
        with session.guarded(rig):
            if row is None:
                rig.show(frame, readings=rig.inputs.before_first_step(frame), may_guess=may_guess)
            else:
                rig.show(frame, *rig.inputs.given(max(math.ceil(frame), rig.binding.start), row))


def _read(rig: LiveRig, depsgraph: Any, guess: Row) -> Row:
    with session.guarded(rig):
        return rig.inputs.evaluated(depsgraph)
    return guess


def _keep(rig: LiveRig, frame: int, row: Row) -> None:
    recording: Any = rig.inputs.recording
    problems = rig.inputs.scene_reader.node_errors.values()
    errors = (f"Cannot record frame {frame} of '{rig.obj.name}'. {problem}" for problem in problems)
    if error := next(filter(None, (*errors, *(each.recording_error for each in rig.upstream))), ""):
        recording.error = error
    elif rig.is_running and frame >= recording.start:
        rig.inputs.record(frame, row)


@contextmanager
def _posed_again(rigs: Collection[LiveRig], frame: float) -> Iterator[None]:
    """Afterwards the rigs show this frame again. One whose pose was right keeps what was posed by hand."""
    with TemporaryChanges() as temporary:
        for rig in rigs:
            if not (rig.needs_posing or rig.is_provisional or rig.needs_recording(frame)):
                temporary.enter_context(evaluation.pose_restored(rig.obj))
            temporary.callback(_show, rig, frame, may_guess=scheduler.is_for_viewport())
        yield


def require_recorded(rigs: Collection[LiveRig], last: float) -> None:
    """After recording, raise what kept any of these rigs from getting this far."""
    for rig in rigs:
        if not rig.is_running:
            raise AnimGraphError(str(rig.problems()[0]))
        if rig.needs_recording(last):
            raise AnimGraphError(rig.recording_error)


recorder = Recorder()
