"""What blend spaces share: inputs weighted by a point, and kept in step with one another."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar

from ...animation.blending import blend
from ...animation.plan import Plan
from ...animation.sync_track import SyncTrack, in_common
from ...fields import Choice
from ...graph.node import PoseNode, Weights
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

    def point(self) -> object:
        """All that `weigh` depends on from step to step."""
        raise NotImplementedError

    def weigh(self) -> Weights:
        """In the order of the pins."""
        raise NotImplementedError

    def prepare(self) -> None:
        self.state = State()
        self._synced = self.phase_sync == "synced"
        self._by_markers = self.phase_sync == "markers"
        self._hears_all = self.notify_trigger_mode == "all"
        self._hears_heaviest = self.notify_trigger_mode == "heaviest"
        self._weights: Weights = {}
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
        point = self.point()
        if point != self._point:
            self._point, self._weights = point, self.weigh()
        return self._weights

    def leader(self) -> PoseNode:
        weights = self.weights()
        return self.sources[max(weights, key=weights.__getitem__)]

    def update(self, tick: Tick) -> None:
        if self.context.sets.has_swapped:
            # Other actions have other lengths, so the clocks no longer stand for one phase.
            self.state.playing = ()
        weights, state, dt = self.weights(), self.state, tick.dt
        if state.playing != tuple(weights):
            self.update_weights()
        cycle, durations = self._cycle(weights)
        advance = dt / cycle if cycle else 0.0
        # Drift is caught up on at a rate that never makes an input stop or run backwards.
        most, heard = abs(advance) / 2, self._hears_all
        loudest = self._hears_heaviest and max(weights.values())
        motion, paced = self._exaggerated or weights, self._paced(dt) if self._by_markers else None
        for index, weight in weights.items():
            source, own = self.sources[index], paced.get(index, dt) if paced else dt
            if index in durations and cycle:
                drift = (state.phase - source.phase() + 0.5) % 1.0 - 0.5
                correction = most if drift > most else -most if drift < -most else drift
                own = durations[index] * (advance + correction)
            events = weight if heard else 0.0
            if loudest and weight == loudest:
                events, loudest = weight, 0.0
            tick.weighted(own, weight, events, motion[index]).update(source)
        state.phase += advance

    def update_weights(self) -> None:
        playing, state = tuple(self.weights()), self.state
        if self._synced and playing != state.playing:
            for index in playing:
                if index not in state.playing:
                    self.sources[index].seek(state.phase)
        elif self._by_markers and playing != state.playing:
            self._fall_in(state.playing, playing)
        state.playing = playing if self._synced or self._by_markers else ()

    def plan(self, plan: Plan) -> int:
        weights, poses = self.weights(), []
        for index in weights:
            poses.append(self.sources[index].plan(plan))
        return plan.add(blend, tuple(weights.values()), *poses) if len(poses) > 1 else poses[0]

    def duration(self) -> float:
        return self._cycle(self.weights())[0] or super().duration() * self._marker_pace()[1]

    def sync_track(self) -> SyncTrack | None:
        sync_track = super().sync_track()
        if sync_track and self._synced and (cycle := self._cycle(self.weights())[0]):
            return sync_track.slowed(cycle / sync_track.cycle)
        return sync_track.slowed(self._marker_pace()[1]) if sync_track else None

    def phase(self) -> float:
        return self.state.phase if self._synced else super().phase()

    def remaining(self) -> float:
        return self.remaining_by_phase() if self._is_one_cycle() else super().remaining() * self._stretch()

    def seconds_played(self) -> float:
        return self.elapsed_by_phase() if self._is_one_cycle() else super().seconds_played() * self._stretch()

    def extra_duration(self) -> float:
        return overtime * self._stretch() if (overtime := super().extra_duration()) else 0.0

    def root_bone_weight(self) -> tuple[int, float]:
        return self.mean_root_bone_weight(self.weights())

    def seek(self, phase: float) -> None:
        self.state = State(phase, tuple(self.weights()))
        for index in self.state.playing:
            self.sources[index].seek(phase)
        if self._by_markers:
            self._fall_in([max(weights := self.weights(), key=weights.__getitem__)], self.state.playing)

    def debug_line(self) -> str:
        return "at " + ", ".join(f"{part:.3g}" for part in self.plot()[0])

    def plot(self) -> tuple[tuple[float, ...], list[tuple[float, ...]]]:
        """The point that it plays, and that of each input."""
        point, *samples = (tuple(getattr(each, axis) for axis in self.axes) for each in (self, *self.inputs))
        return point, samples

    def _cycle(self, weights: Weights) -> tuple[float, dict[int, float]]:
        """Its length, and that of each input to keep in step. Still and paused ones have none to share."""
        durations, weighted, total = {}, 0.0, 0.0
        if self._synced:
            for index, weight in weights.items():
                duration = self.sources[index].duration()
                if 0 < duration < math.inf:
                    durations[index] = duration
                    weighted += duration * weight
                    total += weight
        return weighted / total if total else 0.0, durations

    def _is_one_cycle(self) -> bool:
        """Whether it has finished after the cycle that its inputs share."""
        return bool(self._cycle(self.weights())[1]) and not self.leader().extra_duration()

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
