"""Playing a take on a player of its own, so that the live rig's time and keys stay as they are."""

import copy
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from ...runtime import AnimGraphError, Definition, Event, Player, Pose, Problem, RootDelta
from ...runtime.analysis import seams
from ...runtime.analysis.seams import Gap, Seam
from ...runtime.formats.loop_events import ON_SEAM, of_every_lap
from ...runtime.maths.arrays import Floats
from ...runtime.nodes.dynamics.bone_dynamics import BoneDynamics
from ...runtime.playback.solo import Branch, cycle, solo
from ...runtime.rig.ground_space import Carrier
from ..bake.baked_curves import BakedCurves, Channel, fill_curves, transform_of, world_unit
from ..bake.final import final_poses
from ..bake.options import Options, chosen_bones, frame_range, sample_frames, spacing
from ..bake.sampling import Motion, sample, tell_hooks
from ..bake.staging import watch
from ..data.paths import Address, PropertyRef
from ..jobs import Job, part
from ..live.output.pose_writer import PoseWriter
from ..live.output.root_motion_writer import RootMotionWriter, obstacle
from ..live.rig import LiveRig
from . import closing
from .timeline import Timeline

#: A loop is played for up to so many seconds, and at least twice, for its dynamics to settle.
_SETTLING = 12.0
#: Gaps in radians, or in sizes of the rig. Below the first, a loop has settled. Above the second, the
#: motion that dynamics hang on does not repeat, and a later lap would be another take.
_SETTLED, _REPEATING = 1e-5, 0.01


class SampledTake(NamedTuple):
    name: str
    baked_curves: BakedCurves
    #: The bones that have keys.
    bones: set[str]
    seam: Seam | None
    warnings: tuple[Problem, ...]
    #: What `look` has seen on each sample.
    seen: Sequence[Any] = ()


def perform(
    rig: LiveRig, take: Any, options: Options, look: Callable[[Any], Any] | None = None
) -> Job[SampledTake]:
    """The rig must be borrowed. `look` is given the depsgraph as Blender evaluates each sample."""
    try:
        return (yield from _Performer(rig, take, options).run(look))
    except AnimGraphError as error:
        raise AnimGraphError(f"Take '{take.name}' of rig '{rig.obj.name}'. {error}") from None


def timing_of(rig: LiveRig, branch: Branch, first: int, take: Any = None) -> tuple[float, bool]:
    """The seconds that a state or blend sample takes to play once, and whether it then repeats."""
    alone = solo(rig.definition, branch)
    timeline = Timeline(rig, take, first, alone.values)
    player = _player(rig, alone.definition, timeline, first, rig.frame_rate, "in_place")
    player.plan(first)
    return cycle(player.instance, alone.source)


def _player(
    rig: LiveRig, definition: Definition, timeline: Timeline, start: int, rate: float, root_motion: str
) -> Player:
    context = rig.player.instance.context
    own = replace(
        context.rig,
        root_motion=root_motion,
        scene=timeline,
        neighbours=lambda tag, frame: rig.shared_colliders(tag, timeline.scene_frame(frame)),
    )
    player = Player(definition, rig.layout, context.clip, timeline.values, start, rate, own)
    timeline.queries = player.instance.context.queries
    return player


class _Performer:
    def __init__(self, live: LiveRig, take: Any, options: Options) -> None:
        self.live, self.name, self.options, self.loops = live, take.name, options, bool(take.loop)
        self.first = first = take.frame_start
        self.bones = chosen_bones(live.obj, options)
        alone = solo(live.definition, Branch(take.node, take.input)) if take.node else None
        self.definition = alone.definition if alone else live.definition
        self.timeline = Timeline(live, take, first, alone.values if alone else None)
        self.start = first if alone else min(first, live.player.start)
        self.warnings = self.timeline.warnings()
        self.root_motion = self._root_motion(take.root_motion.lower())

        step, self.rate = spacing(options.rate, live.frame_rate), live.frame_rate
        if alone and take.one_cycle:
            # A cycle is stretched to a whole number of samples, and each of those is whole steps.
            seconds, _ = timing_of(live, Branch(take.node, take.input), first, take)
            count, steps = max(round(seconds * live.frame_rate / step), 1), math.ceil(step - 1e-6)
            frames = frame_range(first, first + count * steps)
            self.keys = sample_frames(first, first + count * step, step)
            self.times: list[float] = list(frames[::steps])
            self.rate = count * steps / seconds if seconds else self.rate
        elif len(frames := frame_range(first, take.frame_end)) > 1:
            self.keys = sample_frames(first, frames[-1], step)
            self.times = self.keys.tolist()
        else:
            raise AnimGraphError("It needs at least two frames")
        self.lap = len(frames) - 1
        self.timeline.lap = self.lap * self.loops
        self.rig = self._stand_in()

    def run(self, look: Callable[[Any], Any] | None) -> Job[SampledTake]:
        rig, timeline, is_final = self.rig, self.timeline, self.options.final
        if errors := [str(problem) for problem in rig.player.problems if problem.is_error]:
            raise AnimGraphError(". ".join(errors))
        laps = yield from part(self._most_laps(), 0, 9)
        yield from part(self._observe(self.first + laps * self.lap + math.ceil(self._step) + 1), 1, 9)
        offset = self.lap * (yield from part(self._best_lap(laps), 2, 9))
        motion = yield from part(sample(rig, [time + offset for time in self.times]), 3, 9)
        frames = [timeline.scene_frame(time) for time in self.times]
        parameters, seconds = timeline.table(self.times), self.keys / rig.frame_rate
        was = Gap()
        if self.loops:
            motion, was = yield from part(self._closed(motion, offset), 4, 9)
        tell_hooks(rig, motion, frames)
        seen = (yield from part(watch(rig, motion, frames, parameters, look), 5, 9)) if look else ()
        if is_final:
            poses = yield from part(final_poses(rig, motion, frames, parameters), 6, 9)
            if self.loops and rig.layout.bones:
                poses, gap = yield from part(self._closed_final(poses, motion, frames, parameters), 7, 9)
                was = was.widest(gap)
            motion = motion._replace(poses=poses)
        baked_curves = yield from part(
            fill_curves(rig, motion, frames, self.bones, is_final, parameters), 8, 9
        )
        baked_curves.frames, baked_curves.loops, baked_curves.events = (
            self.keys,
            self.loops,
            self._events(motion.events, offset),
        )
        own = baked_curves.channels[0]
        for address in [at for at in own if (found := transform_of(at[0])) and found[0] not in self.bones]:
            del own[address]
        for address, values in parameters.items():
            own[address] = Channel(
                values, not isinstance(PropertyRef(address).get(rig.obj), float), is_own=True
            )
        seam = None
        if self.loops:
            was = was.widest(closing.close_own_keys(baked_curves))
            seam = seams.measure(self._chosen(self._still(motion)), seconds, was, world_unit(rig.obj))
        # The Output's remark that no clip travels is no news in a take of a state that stands.
        problems = (
            p for p in rig.player.instance.problems if not timeline.is_still or p in self.live.problems()
        )
        warnings = dict.fromkeys((*self.warnings, *problems, *motion.warnings))
        return SampledTake(self.name, baked_curves, self.bones, seam, tuple(warnings), seen)

    @property
    def _step(self) -> float:
        return self.times[1] - self.times[0]

    def _warn(self, message: str) -> None:
        self.warnings.append(Problem(message, is_error=False))

    def _root_motion(self, wanted: str) -> str:
        if wanted == "object" and (reason := obstacle(self.live.obj)):
            self._warn(f"Root motion goes to the root bone instead of the object, as {reason}")
            return "root_bone"
        return self.live.player.instance.context.rig.root_motion if wanted == "rig" else wanted

    def _stand_in(self, simulates: bool = True) -> LiveRig:
        """The live rig with this take's player, so that hooks take part as they do in the shot."""
        rig: Any = copy.copy(self.live)
        rig.player = _player(
            self.live, self.definition, self.timeline, self.start, self.rate, self.root_motion
        )
        context, rig.inputs = rig.player.instance.context, self.timeline
        context.simulates = simulates
        if simulates:
            moves = self.root_motion == "object" and context.accumulator.is_used
            motion_writer, read = RootMotionWriter(rig.obj, context.ground) if moves else None, rig.own_keys
            rig.writer = PoseWriter(
                rig.layout, rig.animated_ids, motion_writer, read.addresses if read else (), rig.yielded
            )
        return rig

    def _most_laps(self) -> Job[int]:
        """More than one only where playing on would give the same motion, with dynamics that have settled."""
        if not self.loops:
            return 1
        live, last = self.live, self.first + self.lap
        if not self.timeline.is_still:
            queries, scene_reader = live.player.instance.context.queries, live.inputs.scene_reader
            ends = (
                zip(queries, live.inputs.read(self.first), live.inputs.read(last), strict=True)
                if queries
                else ()
            )
            if (
                BoneDynamics not in self.definition.node_types
                or (live.own_keys and live.own_keys.addresses)
                or any(
                    not np.allclose(a, b, atol=1e-5)
                    for query, a, b in ends
                    if query not in scene_reader.recorded
                )
            ):
                return 1
            ends_alone = yield from sample(self._stand_in(simulates=False), [self.first, last])
            if self._apart(*self._still(ends_alone).data) > _REPEATING:
                return 1
            self.timeline.scene_repeats = True
        return max(math.ceil(_SETTLING * self.rate / self.lap), 2)

    def _observe(self, last: int) -> Job[None]:
        """What only Blender can tell was recorded for the shot, and may hang on the pose. So look again."""
        timeline, scene_reader = self.timeline, self.live.inputs.scene_reader
        is_shot = not (timeline.is_own or self.loops) and self.root_motion == self._root_motion("rig")
        if is_shot or all(query.kind == "rig" for query in scene_reader.recorded):
            return
        if scene_reader.is_simulated:
            self._warn("Rigid bodies move as they do in the shot, and not as this take would move them")
            return
        frames = range(self.start, last + 1)
        motion = yield from part(sample(self._stand_in(simulates=False), frames), 0, 2)
        shown = list(map(timeline.scene_frame, frames))
        rows = yield from part(
            watch(self.rig, motion, shown, timeline.table(frames), scene_reader.observe), 1, 2
        )
        for frame, readings in zip(
            frames, scene_reader.readings(scene_reader.table(shown, np.array(rows))), strict=True
        ):
            pairs = zip(scene_reader.queries, readings, strict=True)
            timeline.observed[frame] = {query: found for query, found in pairs if query.kind != "rig"}

    def _best_lap(self, laps: int) -> Job[int]:
        best, least, ends = 0, math.inf, list[Any]()
        for lap in range(laps + 1 if laps > 1 else 0):
            seam = self.first + lap * self.lap
            motion = yield from part(sample(self.rig, [seam, seam + self._step]), lap, laps + 1)
            ends = [*ends[-1:], self._still(motion).data]
            for earlier, later in pairwise(ends):
                if (gap := self._apart(earlier, later)) < least / 2:
                    best, least = lap - 1, gap
            if least < _SETTLED:
                break
        return best

    def _closed(self, motion: Motion, offset: int) -> Job[tuple[Motion, Gap]]:
        """The loop, setting out from where the take's first frame is, and the gap that it had."""
        seam, layout = self.first + offset, self.rig.layout
        still = self._still(motion)
        onward = []
        for end in (seam, seam + self.lap):
            after = yield from part(sample(self.rig, [end + self._step]), 0, len(self.times))
            onward.append(Pose(self._still(after).data[0], layout))
        seconds = np.array(self.times) / self.rate
        closed = seams.closed(still, seconds, onward[0], onward[1], self._step / self.rate)
        back = self.rig.plan(self.first).root_delta.then(motion.root_deltas[0].inverse())
        root_deltas = [back.then(root_delta) for root_delta in motion.root_deltas]
        gap = seams.gap(*(Pose(self._chosen(still).data[at], layout) for at in (0, -1)))
        return motion._replace(poses=self._carried(closed, root_deltas), root_deltas=root_deltas), gap

    def _closed_final(
        self, poses: Pose, motion: Motion, frames: Sequence[float], parameters: Mapping[Address, Floats]
    ) -> Job[tuple[Pose, Gap]]:
        """The final `poses` of a loop, and the gap that they had although the graph's `motion` has none."""
        rig, layout = self.rig, self.rig.layout
        standing = motion._replace(
            poses=Pose(motion.poses.data[[0, 0]], layout), root_deltas=motion.root_deltas[:1] * 2
        )
        at_ends = {address: values[[0, -1]] for address, values in parameters.items()}
        ends = yield from final_poses(rig, standing, [frames[0], frames[-1]], at_ends)
        closed = closing.close_final(poses, self.keys, ends, rig.obj, rig.writer.keyed_bones)
        return closed, seams.gap(*(Pose(self._chosen(each).data[-1], layout) for each in (poses, closed)))

    def _still(self, motion: Motion) -> Pose:
        """Without root motion."""
        return self._carried(motion.poses, [root_delta.inverse() for root_delta in motion.root_deltas])

    def _carried(self, poses: Pose, root_deltas: Sequence[RootDelta]) -> Pose:
        context = self.rig.player.instance.context
        if self.root_motion != "root_bone" or not context.accumulator.is_used:
            return poses
        roots = context.ground.independent(context.skeleton.children[-1])
        return Carrier(context.ground, roots, poses.layout.empty)(np.array(root_deltas), poses)

    def _chosen(self, poses: Pose) -> Pose:
        """With the bones that get no keys held still."""
        data, others = poses.data.copy(), [i for i, b in enumerate(poses.layout.bones) if b not in self.bones]
        data[..., others] = data[:1, :, others]
        return Pose(data, poses.layout)

    def _apart(self, a: Any, b: Any) -> float:
        gap = seams.gap(Pose(a, self.rig.layout), Pose(b, self.rig.layout))
        size = self.rig.player.instance.context.ground.size if gap.distance else 1.0
        return max(gap.angle, gap.distance / size)

    def _events(self, events: Sequence[Event], offset: int) -> list[Event]:
        """On the frames of the keys."""
        first, scale = self.first + offset, float(self.keys[-1] - self.keys[0]) / self.lap
        inside = [
            event._replace(frame=max(event.frame - first, 0))
            for event in events
            if -ON_SEAM <= event.frame - first <= self.lap + ON_SEAM
        ]
        inside = of_every_lap(inside, self.lap) if self.loops else inside
        return [event._replace(frame=round(self.first + event.frame * scale, 6)) for event in inside]
