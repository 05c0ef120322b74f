"""Sampling a take with an evaluator of its own, so that the live rig's time and keys stay as they are."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ...runtime import AnimGraphError, Event, Problem
from ...runtime.analysis.seams import Seam
from ...runtime.formats.loop_events import ON_SEAM, of_every_lap
from ...runtime.nodes.dynamics.bone_dynamics import BoneDynamics
from ...runtime.playback.solo import Branch, cycle, solo
from ..bake.baked_curves import BakedCurves, Channel, transform_of
from ..bake.options import Options, chosen_bones, frame_range, sample_frames, spacing
from ..bake.pipeline import bake_curves
from ..bake.sampling import Motion, Source, sample
from ..bake.staging import Observer, Stage
from ..data.paths import PropertyRef
from ..jobs import Job, part
from ..live.evaluation.evaluator import RigBinding, RigEvaluator
from ..live.output.root_motion_writer import destination
from ..live.rig import LiveRig
from .loop import Loop
from .scene_playback import ScenePlayback
from .timeline import Timeline

#: A loop is played for up to so many seconds, and at least twice, for its dynamics to settle.
_SETTLING = 12.0


class SampledTake(NamedTuple):
    name: str
    baked_curves: BakedCurves
    #: The bones that have keys.
    bones: set[str]
    seam: Seam | None
    warnings: tuple[Problem, ...]
    #: What an observer found on each sample.
    seen: Sequence[Any] = ()


def sample_take(
    stage: Stage, rig: LiveRig, take: Any, options: Options, observer: Observer | None = None
) -> Job[SampledTake]:
    """The rig must be `staged`."""
    try:
        return (yield from _TakeSampler(stage, rig, take, options).run(observer))
    except AnimGraphError as error:
        raise AnimGraphError(f"Take '{take.name}' of rig '{rig.obj.name}'. {error}") from None


def timing_of(rig: LiveRig, branch: Branch, first: int, take: Any = None) -> tuple[float, bool]:
    """The seconds that a state or blend sample takes to play once, and whether it then repeats."""
    alone, settings = solo(rig.definition, branch), replace(rig.binding.settings, root_motion="in_place")
    binding = rig.binding._replace(definition=alone.definition, start=first, settings=settings)
    player = _evaluator(rig, binding, Timeline(rig, take, first, alone.values)).player
    player.plan(first)
    return cycle(player.instance, alone.source)


def _evaluator(rig: LiveRig, binding: RigBinding, timeline: Timeline, simulates: bool = True) -> RigEvaluator:
    evaluator = RigEvaluator(rig.obj, binding, timeline, timeline.shared_colliders, simulates)
    timeline.queries = evaluator.queries
    return evaluator


class _TakeSampler:
    """`times` are those that the evaluator plays. `keys` are the frames that their samples are keyed on."""

    def __init__(self, stage: Stage, rig: LiveRig, take: Any, options: Options) -> None:
        self.stage, self.rig, self.name, self.is_final = stage, rig, take.name, options.final
        self.first = first = take.frame_start
        self.bones = chosen_bones(rig.obj, options)
        alone = solo(rig.definition, Branch(take.node, take.input)) if take.node else None
        self.timeline = Timeline(rig, take, first, alone.values if alone else None)
        self.warnings, settings = self.timeline.warnings(), rig.binding.settings
        self.asks_for_travel = take.root_motion in ("ROOT_BONE", "OBJECT")
        if (wanted := take.root_motion.lower()) != "rig":
            root_motion = destination(rig.obj, wanted, self.warnings)
            settings = replace(settings, root_motion=root_motion, stays_in_place=wanted == "in_place")

        step, rate = spacing(options.rate, rig.frame_rate), rig.frame_rate
        if alone and take.one_cycle:
            # A cycle is stretched to a whole number of samples, and each of those is whole steps.
            seconds, _ = timing_of(rig, Branch(take.node, take.input), first, take)
            count, steps = max(round(seconds * rig.frame_rate / step), 1), math.ceil(step - 1e-6)
            frames = frame_range(first, first + count * steps)
            self.keys = sample_frames(first, first + count * step, step)
            self.times: list[float] = list(frames[::steps])
            rate = count * steps / seconds if seconds else rate
        elif len(frames := frame_range(first, take.frame_end)) > 1:
            self.keys = sample_frames(first, frames[-1], step)
            self.times = self.keys.tolist()
        else:
            raise AnimGraphError("It needs at least two frames")
        self.lap = len(frames) - 1
        self.timeline.lap = self.lap * take.loop

        self.binding = rig.binding._replace(
            definition=alone.definition if alone else rig.definition,
            start=first if alone else min(first, rig.binding.start),
            frame_rate=rate,
            settings=settings,
        )
        self.evaluator = _evaluator(rig, self.binding, self.timeline)
        self.writer, self.scene = rig.writer_for(self.evaluator), ScenePlayback(rig, self.timeline)
        self.loop = Loop(self.evaluator, self.times, self.keys, self.bones) if take.loop else None

    def run(self, observer: Observer | None) -> Job[SampledTake]:
        rig, loop, player = self.rig, self.loop, self.evaluator.player
        if errors := [str(problem) for problem in player.problems if problem.is_error]:
            raise AnimGraphError(". ".join(errors))
        laps = yield from part(self._prepare_laps(), 0, 3)
        offset = (yield from part(loop.settle(laps), 2, 6)) if loop else 0
        source = self._source(self.times, offset)
        baking = bake_curves(self.stage, source, self.bones, self.is_final, source.parameters, loop, observer)
        curves, motion, seen = yield from part(baking, 1, 2)

        curves.frames, curves.loops = self.keys, bool(loop)
        curves.events = self._events(motion.events, offset)
        own = curves.channels[0]
        for address in [at for at in own if (found := transform_of(at[0])) and found[0] not in self.bones]:
            del own[address]
        for address, values in source.parameters.items():
            is_discrete = not isinstance(PropertyRef(address).get(rig.obj), float)
            own[address] = Channel(values, is_discrete, is_own=True)
        seam = loop.close_curves(curves, motion) if loop else None
        # In a state's take, it is expected that no clip travels, unless the take asks for travel.
        is_told = not self.timeline.is_still or self.asks_for_travel
        problems = (each for each in player.instance.problems if is_told or each in rig.problems())
        warnings = dict.fromkeys((*self.warnings, *problems, *motion.warnings))
        return SampledTake(self.name, curves, self.bones, seam, tuple(warnings), seen)

    def _prepare_laps(self) -> Job[int]:
        """Record the take's inputs. Returns the most laps to play."""
        end = self.first + math.ceil(self.times[1] - self.times[0]) + 1
        # A simulation cannot go back to the loop's start, so it is played once and its first lap is repeated.
        is_once = self.scene.is_simulated and self.scene.runs_on
        if is_once:
            yield from part(self._play_scene(end + self.lap), 0, 2)
        laps = (yield from part(self._most_laps(self.loop), int(is_once), 2)) if self.loop else 1
        if not is_once:
            yield from part(self._play_scene(end + laps * self.lap), 1, 2)
        elif laps > 1:
            self.timeline.repeat_observed(end + laps * self.lap)
        return laps

    def _source(self, times: Sequence[float], offset: int = 0) -> Source:
        frames, later = list(map(self.timeline.scene_frame, times)), [time + offset for time in times]
        return Source(self.rig, self.evaluator, self.writer, later, frames, self.timeline.table(times))

    def _sample_without_dynamics(self, times: Sequence[float]) -> Job[Motion]:
        return sample(_evaluator(self.rig, self.binding, self.timeline, simulates=False), times)

    def _most_laps(self, loop: Loop) -> Job[int]:
        """More than one only where playing on would give the same motion, with dynamics that have settled."""
        rig, timeline, last = self.rig, self.timeline, self.first + self.lap
        if self.scene.runs_on:
            unknown = () if self.scene.is_simulated else rig.inputs.scene_reader.recorded
            ends = (
                zip(timeline.queries, timeline.read(self.first), timeline.read(last), strict=True)
                if timeline.queries
                else ()
            )
            is_moved = any(not np.allclose(a, b, atol=1e-5) for query, a, b in ends if query not in unknown)
            if BoneDynamics not in self.binding.definition.node_types or rig.read_keys or is_moved:
                return 1
            if not loop.repeats((yield from self._sample_without_dynamics([self.first, last]))):
                return 1
            timeline.scene_repeats = True
        return max(math.ceil(_SETTLING * self.binding.frame_rate / self.lap), 2)

    def _play_scene(self, last: int) -> Job[None]:
        """The recorded inputs are the shot's and may depend on the pose, so record them for this take."""
        timeline, start = self.timeline, self.binding.start
        is_shot = not (timeline.is_own or self.loop) and self.binding.settings == self.rig.binding.settings
        if is_shot or not self.scene.is_needed:
            return
        times = range(self.scene.frames_from(start), last + 1)
        is_held = not (self.scene.is_simulated and self.scene.runs_on)
        frames = [timeline.scene_frame(time) if is_held and time > start else time for time in times]
        # Hair does not move what it hangs on, but it may carry a rigid body.
        evaluator = _evaluator(self.rig, self.binding, timeline, simulates=self.scene.is_simulated)
        yield from self.scene.play(
            self.stage, Source(self.rig, evaluator, self.writer, times, frames, timeline.table(times))
        )

    def _events(self, events: Sequence[Event], offset: int) -> list[Event]:
        """The events of the lap that was baked, moved to the frames of the keys."""
        first, scale = self.first + offset, float(self.keys[-1] - self.keys[0]) / self.lap
        inside = [
            event._replace(frame=max(event.frame - first, 0))
            for event in events
            if -ON_SEAM <= event.frame - first <= self.lap + ON_SEAM
        ]
        inside = of_every_lap(inside, self.lap) if self.loop else inside
        return [event._replace(frame=round(self.first + event.frame * scale, 6)) for event in inside]
