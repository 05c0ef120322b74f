"""Playing the scene along with a take, so that what the rig carries or pushes follows the take."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ...runtime import Pose, RootDelta, evaluate
from ...runtime.rig.scene_query import Reading, SceneQuery
from ..bake.sampling import Source
from ..bake.staging import Observer, Stage
from ..data import animation
from ..data.temporary_changes import TemporaryChanges
from ..jobs import Job
from ..live.recorder import ROUNDS, first_simulated, is_same_row, recorder
from ..live.rig import LiveRig
from ..live.session import scene_of, session
from .timeline import Timeline


class ScenePlayback:
    """Records the inputs of a take as the recorder does those of the shot, and gives them to its timeline."""

    def __init__(self, rig: LiveRig, timeline: Timeline) -> None:
        self._rig, self._timeline, self._reader = rig, timeline, rig.inputs.scene_reader
        running = [each for each in session.rigs.values() if each.is_running]
        sources = [source for source, _ in rig.shared_colliders.sources]
        sharing = [each for each in running if each.shared_colliders in sources]
        seen = {each for first in (rig, *sharing) for each in (first, *first.upstream)} - {rig}
        #: The other rigs that this one sees, and that may in turn follow it.
        self._others = [each for each in running if each in seen and each.inputs.recording]
        self.is_needed = bool(self._others) or any(query.kind != "rig" for query in self._reader.recorded)
        self.is_simulated = any(each.is_simulated for each in (rig, *self._others))
        #: Bodies that bones follow are part of the rig, so they move even where the scene stays still.
        self.runs_on = not timeline.is_still or any(query.kind == "body" for query in self._reader.queries)

    def frames_from(self, start: int) -> int:
        """The frame to play from. Simulations and other rigs may begin before the take does."""
        simulated = [first_simulated(scene_of(self._rig.obj))] if self.is_simulated else []
        return min([start, *simulated, *(other.binding.start for other in self._others)])

    def play(self, stage: Stage, source: Source) -> Job[None]:
        """The rig must be `staged`."""
        self._source, self._start = source, source.evaluator.binding.start
        with TemporaryChanges() as temporary:
            # Recording the shot again puts its simulation back into Blender's cache.
            for each in (each for each in (self._rig, *self._others) if each.is_simulated):
                temporary.callback(each.inputs.forget_recording)
            for other in self._others:
                temporary.enter_context(other.inputs.scratch_recording())
            yield from stage.observe_poses(
                source, self._guesses(temporary), Observer(self._settle, self._objects())
            )

    def _objects(self) -> list[Any] | None:
        """Those that Blender must evaluate, unless it takes the whole scene."""
        rigs = self._rig, *self._others
        if recorder.needs_scene(rigs):
            return None
        return [obj for rig in rigs for obj in rig.inputs.recorded_objects()]

    def _guesses(self, temporary: TemporaryChanges) -> Iterator[tuple[Pose, RootDelta]]:
        """Each pose, with the readings of the frame before."""
        observed, blank = self._timeline.observed, [n for q in self._reader.recorded for n in q.default]
        self._row: Sequence[float] = blank
        for time, frame in zip(self._source.times, self._source.frames, strict=True):
            if self._timeline.is_still and self.runs_on and time == self._start + 1:
                _hold_objects(scene_of(self._rig.obj), temporary)
            self._time, self._frame = max(int(time), self._start), frame
            self._row = self._row if time > self._start else blank
            observed[self._time] = self._readings()
            self._shown = self._pose()
            yield self._shown

    def _settle(self, depsgraph: Any) -> None:
        """Pose the rigs in turn with what Blender has evaluated, until none moves."""
        frame, rows = int(self._frame), dict[LiveRig, Sequence[float]]()
        for _ in range(ROUNDS):
            moved = self._follow(self._reader.observe(depsgraph))
            for other in self._others:
                earlier, rows[other] = rows.get(other), other.inputs.evaluated(depsgraph)
                if earlier is None or not is_same_row(earlier, rows[other]):
                    other.inputs.guess(frame, rows[other])
                    moved |= other.show(frame)
            if not moved:
                break
            depsgraph.update()
        shared = self._rig.shared_colliders
        if self._others:
            self._timeline.colliders[self._time] = {tag: shared(tag, frame) for tag in shared.receives}
        for other, row in rows.items():
            other.inputs.guess(frame + 1, row)

    def _follow(self, row: Sequence[float]) -> bool:
        """Take the rig's own row. Tells whether that has moved the rig."""
        earlier, self._row = self._row, row
        self._timeline.observed[self._time] = self._readings()
        if self._rig not in self._rig.upstream or is_same_row(earlier, row):
            return False
        (before, delta), self._shown = self._shown, self._pose()
        if np.array_equal(before.data, self._shown[0].data) and delta == self._shown[1]:
            return False
        self._source.writer.write(*self._shown, self._frame)
        return True

    def _readings(self) -> dict[SceneQuery, Reading]:
        reader, frame = self._reader, self._timeline.scene_frame(self._time)
        readings = reader.readings(reader.table([frame], np.array([self._row])))[0] if reader.queries else ()
        pairs = zip(reader.queries, readings, strict=True)
        return {query: found for query, found in pairs if query.kind != "rig"}

    def _pose(self) -> tuple[Pose, RootDelta]:
        """A step with given values is only tried, so its readings may still change."""
        evaluator = self._source.evaluator
        plan = evaluator.plan(self._time, evaluator.values(self._time))
        return evaluate(plan), plan.root_delta


def _hold_objects(scene: Any, temporary: TemporaryChanges) -> None:
    """Keep keyed objects where they are now, while the frame runs on."""
    for obj in scene.objects:
        curves = [curve for strip in animation.playing_strips(obj) for curve in animation.strip_curves(strip)]
        for curve in (*animation.active_curves(obj).values(), *curves):
            if not curve.data_path.startswith(("pose.", "[")):
                temporary.change(curve, mute=True)
