"""What blend spaces share: inputs weighted by a point, and kept in step with one another."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Any, ClassVar, TypeVar

from ...animation.blending import blend, extrapolate
from ...animation.plan import Plan
from ...animation.sync_track import SyncTrack, in_common
from ...fields import Choice
from ...graph.node import PoseNode, Reads, Weights
from ...graph.queries import cached_query
from ...graph.tick import Tick

Position = TypeVar("Position")


@dataclass
class State:
    #: The cycles played by all synced inputs together.
    phase: float = 0.0
    #: The inputs that are in step with it.
    playing: tuple[int, ...] = ()


class BlendSpace(PoseNode):
    phase_sync = Choice(
        "How the inputs keep time",
        "synced",
        options={
            "synced": "Stretch the inputs to one cycle, so that their footsteps fall together",
            "unsynced": "Play each input at its own rate",
            "markers": "Keep inputs in step by the markers that they share. Others play freely",
        },
    )

    notify_trigger_mode = Choice(
        "Which inputs send their events",
        "heaviest",
        options={
            "heaviest": "Only the heaviest input's",
            "all": "Those of every input that plays",
            "none": "No input's",
        },
        advanced=True,
        label="Events",
    )

    #: The settings that give a point, both the node's and each input's.
    axes: ClassVar[tuple[str, ...]]
    inputs: Sequence[Any]
    state: State

    def weigh(self) -> Weights:
        """In the order of the pins."""
        raise NotImplementedError

    @classmethod
    def reads(cls, settings: Mapping[str, Any]) -> Reads:
        return Reads.MARKERS if settings["phase_sync"] == "markers" else Reads.NOTHING

    def prepare(self) -> None:
        self.state = State()
        self._synced = self.phase_sync == "synced"
        self._by_markers = self.phase_sync == "markers"
        self._keeps_step = self._synced or self._by_markers
        self._hears_all = self.notify_trigger_mode == "all"
        self._hears_heaviest = self.notify_trigger_mode == "heaviest"
        self._point_of = attrgetter(*self.axes)
        self._weights: Weights = {}
        #: The first input with the most weight.
        self._heaviest = 0
        #: Set by `weigh` while the pose, and so its root motion, goes beyond what the weights say.
        self._exaggerated: Weights | None = None
        self.reshape()

    def reshape(self) -> None:
        self._point: object = None

    def distinct(self, positions: Sequence[Position]) -> dict[Position, int]:
        """The first input at each position."""
        first_at: dict[Position, int] = {}
        for index, position in enumerate(positions):
            first_at.setdefault(position, index)
        return first_at

    def weights(self) -> Weights:
        point = self._point_of(self)
        if point != self._point:
            self._point, self._weights, most = point, self.weigh(), 0.0
            for index, weight in self._weights.items():
                if weight > most:
                    self._heaviest, most = index, weight
        return self._weights

    def leader(self) -> PoseNode:
        self.weights()
        return self.sources[self._heaviest]

    def weighted_sources(self) -> Iterable[PoseNode]:
        return [self.sources[index] for index in self.weights()]

    def update(self, tick: Tick) -> None:
        state, dt = self.state, tick.dt
        if self.context.sets.has_swapped:
            # Other actions have other lengths, so the clocks no longer stand for one phase.
            state.playing = ()
        weights, cycle, durations = self._cycle()
        if self._keeps_step and state.playing != tuple(weights):
            self.update_weights()
            weights, cycle, durations = self._cycle()
        advance = dt / cycle if cycle else 0.0
        # Drift is caught up on at a rate that never makes an input stop or run backwards.
        most = advance / 2 if advance > 0 else -advance / 2
        heard = self._heaviest if self._hears_heaviest else None
        motion, paced = self._exaggerated or weights, self._paced(dt) if self._by_markers else None
        for index, weight in weights.items():
            source = self.sources[index]
            if cycle and index in durations:
                drift = (state.phase - source.phase() + 0.5) % 1.0 - 0.5
                correction = most if drift > most else -most if drift < -most else drift
                own = durations[index] * (advance + correction)
            else:
                own = paced.get(index, dt) if paced else dt
            events = weight if index == heard or self._hears_all else 0.0
            tick.update_weighted(source, own, weight, events, motion[index])
        state.phase += advance

    def update_weights(self) -> None:
        playing, state = tuple(self.weights()), self.state
        if self._synced and playing != state.playing:
            for index in playing:
                if index not in state.playing:
                    self.sources[index].seek(state.phase)
        elif self._by_markers and playing != state.playing:
            self._fall_in(state.playing, playing)
        state.playing = playing if self._keeps_step else ()
        self.mark_touched()

    def plan(self, plan: Plan) -> int:
        weights = self.weights()
        if len(weights) == 1:
            return self.sources[self._heaviest].plan(plan)
        operation, weights = (extrapolate, self._exaggerated) if self._exaggerated else (blend, weights)
        poses = []
        for index in weights:
            poses.append(self.sources[index].plan(plan))
        plan.steps.append((operation, tuple(weights.values()), tuple(poses)))
        return len(plan.steps) - 1

    def find_fixed_duration(self) -> float | None:
        return self.duration() if self.has_fixed_timing(self.inputs) and not self._by_markers else None

    def duration(self) -> float:
        return self._cycle()[1] or super().duration() * self._marker_pace()[1]

    @cached_query
    def sync_track(self) -> SyncTrack | None:
        sync_track = super().sync_track()
        if sync_track and self._synced and (cycle := self._cycle()[1]):
            return sync_track.slowed(cycle / sync_track.cycle)
        return sync_track.slowed(self._marker_pace()[1]) if sync_track else None

    def phase(self) -> float:
        return self.state.phase if self._synced else super().phase()

    @cached_query
    def remaining(self) -> float:
        return self.remaining_by_phase() if self._is_one_cycle() else super().remaining() * self._stretch()

    @cached_query
    def seconds_played(self) -> float:
        return self.elapsed_by_phase() if self._is_one_cycle() else super().seconds_played() * self._stretch()

    @cached_query
    def extra_duration(self) -> float:
        return overtime * self._stretch() if (overtime := super().extra_duration()) else 0.0

    @cached_query
    def root_bone_weight(self) -> tuple[int, float]:
        return self.mean_root_bone_weight(self.weights())

    def seek(self, phase: float) -> None:
        self.state = State(phase, tuple(self.weights()))
        for index in self.state.playing:
            self.sources[index].seek(phase)
        if self._by_markers:
            self._fall_in([self._heaviest], self.state.playing)
        self.mark_touched()

    def debug_line(self) -> str:
        return "at " + ", ".join(f"{part:.3g}" for part in self.plot()[0])

    def plot(self) -> tuple[tuple[float, ...], list[tuple[float, ...]]]:
        """The point that it plays, and that of each input."""
        point, *samples = (tuple(getattr(each, axis) for axis in self.axes) for each in (self, *self.inputs))
        return point, samples

    @cached_query
    def _cycle(self) -> tuple[Weights, float, dict[int, float]]:
        """The weights, the length of a cycle, and that of each input that is neither still nor paused."""
        weights, durations, weighted, total = self.weights(), {}, 0.0, 0.0
        if self._synced:
            for index, weight in weights.items():
                source = self.sources[index]
                duration = source.fixed_duration or source.duration()
                if 0 < duration < math.inf:
                    durations[index] = duration
                    weighted += duration * weight
                    total += weight
        return weights, weighted / total if total else 0.0, durations

    def _is_one_cycle(self) -> bool:
        """Whether it has finished after the cycle that its inputs share."""
        return bool(self._cycle()[2]) and not self.leader().extra_duration()

    def _stretch(self) -> float:
        """How much longer the heaviest input takes in the blend than alone."""
        own = self.leader().duration()
        return self.duration() / own if 0 < own < math.inf else 1.0

    def _marked(self, inputs: Iterable[int]) -> dict[int, SyncTrack]:
        """Of those inputs that have markers, the ones that they all share."""
        tracks = {index: self.sources[index].sync_track() for index in inputs}
        found = {index: track for index, track in tracks.items() if track and track.marks}
        shared = in_common(list(found.values()))
        if found and not shared:
            self.warn("The inputs have no marker in common, so they are not kept in step")
        return dict(zip(found, shared or (), strict=False))

    @cached_query
    def _marker_pace(self) -> tuple[dict[int, SyncTrack], float]:
        """The marked inputs, heaviest first, and how much longer the blend takes for a step than that one."""
        weights = self.weights()
        marked = self._marked(sorted(weights, key=lambda index: -weights[index])) if self._by_markers else {}
        steps = [(weights[index], sync_track.spans()[0][2]) for index, sync_track in marked.items()]
        if not steps or not steps[0][1]:
            return marked, 1.0
        return marked, sum(w * step for w, step in steps) / sum(w for w, _ in steps) / steps[0][1]

    def _paced(self, dt: float) -> dict[int, float]:
        """The seconds for each marked input."""
        marked, slowness = self._marker_pace()
        leader = next(iter(marked.values()), None)
        return {index: track.following(leader, dt / slowness) for index, track in marked.items() if leader}

    def _fall_in(self, playing: Sequence[int], wanted: Sequence[int]) -> None:
        """Bring the inputs that were not playing to where the others are, or else to the first of them."""
        marked = self._marked(dict.fromkeys((*playing, *wanted)))
        for index in list(marked)[1:]:
            if index not in playing:
                position = next(iter(marked.values())).position_at(0.0)
                self.sources[index].shift(marked[index].seconds_to(position, 0.0))
