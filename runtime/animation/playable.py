"""Playables: a stretch of animation made ready for one node, with its markers and its root motion."""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from ..errors import AnimGraphError, Problem, listing
from ..maths.root_delta import STILL, RootDelta
from ..names import spelled
from ..rig.ground_space import GroundSpace
from .blending import blend
from .clip import Clip, Sampler
from .loop_pose import LoopPose, loop_pose
from .plan import Plan
from .play_mode import TOLERANCE, Playback
from .root_track import RootTrack

#: Two markers that end in these make a notify state.
BEGIN, END = ":begin", ":end"


class NotifyWindow(NamedTuple):
    """A notify state's time."""

    begin: float
    end: float
    name: str


class Trim(NamedTuple):
    action: str
    start: float
    length: float
    #: The pause that closes a loop.
    gap: float

    def shift(self, earlier: "Trim", reverse: bool) -> float:
        """How much sooner in the action play begins than it did."""
        later_end = self.start + self.length - earlier.start - earlier.length
        return later_end if reverse else earlier.start - self.start


class Playable:
    """Seconds count from its start. Offsets count from where play begins, which in reverse is the end."""

    def __init__(
        self,
        length: float,
        markers: Iterable[tuple[float, str]],
        states: Iterable[NotifyWindow],
        mode: str,
        gap: float,
    ) -> None:
        self.length, self.has_root_motion = length, False
        #: The time that `hold` was last given.
        self.held_at = 0.0
        #: Which part of which action it is, if that can change as it plays.
        self.trim: Trim | None = None
        inside = (marker for marker in markers if -TOLERANCE <= marker[0] <= length + TOLERANCE)
        self.markers = [(min(max(at, 0.0), length), name) for at, name in inside]
        clamped = (NotifyWindow(max(begin, 0.0), min(end, length), name) for begin, end, name in states)
        self.states = [state for state in clamped if state.begin < state.end]
        # A marker without a name stands for the edge of a state.
        forwards = self.markers + [(at, "") for state in self.states for at in state[:2]]
        backwards = [(length - at, name) for at, name in reversed(forwards)]
        #: Indexed by `reverse`.
        self.playbacks = [Playback(mode, length, each, gap) for each in (forwards, backwards)]
        self.cycle = self.playbacks[0].cycle

    @cached_property
    def sync_marks(self) -> list[tuple[float, str]] | None:
        """What keeps it in step with others, if its own markers do not."""
        return None

    @cached_property
    def motion_problems(self) -> list[Problem]:
        """What only the values of its clips tell, which this reads."""
        return []

    @cached_property
    def _anchor(self) -> RootDelta:
        return STILL

    def pose(self, plan: Plan, seconds: float) -> int:
        raise NotImplementedError

    def root_at(self, seconds: float) -> RootDelta:
        """On the root motion's path, if `has_root_motion` is set."""
        raise NotImplementedError

    def root_bone_weight(self, ground: GroundSpace) -> tuple[int, float]:
        raise NotImplementedError

    def hold(self, seconds: float) -> None:
        """Keep the pose at the position that root motion has reached at this time of the action."""

    def plan(self, plan: Plan, offset: float, reverse: bool) -> int:
        if offset <= self.length + TOLERANCE:
            return self.pose(plan, self.length - offset if reverse else offset)
        closed = (offset - self.length) / (self.cycle - self.length)
        ends = self.plan(plan, self.length, reverse), self.plan(plan, 0.0, reverse)
        return plan.add(blend, (1 - closed, closed), *ends)

    def states_at(self, playhead: float, reverse: bool) -> list[str]:
        playback = self.playbacks[reverse]
        offset = playback.offset(playhead) if playback.repeats else playhead
        seconds = self.length - offset if reverse else offset
        if playback.repeats and offset > self.length:
            return [name for name in self._holding(0.0) if name in self._holding(self.length)]
        return self._holding(seconds)

    def _holding(self, seconds: float) -> list[str]:
        return [name for begin, end, name in self.states if begin <= seconds <= end]

    def root_delta(self, before: float, after: float, reverse: bool) -> RootDelta:
        """The root motion from one playhead to another."""
        playback, laps = self.playbacks[reverse], 0
        if playback.mode == "loop":
            (first, before), (last, after) = divmod(before, self.cycle), divmod(after, self.cycle)
            laps = int(last - first)
        elif playback.mode == "ping_pong":
            before, after = playback.offset(before), playback.offset(after)
        root = self._root_at_offset(after, reverse)
        if laps:
            lap = self._root_at_offset(self.cycle, reverse).then(self._root_at_offset(0.0, reverse).inverse())
            root = lap.repeated(laps).then(root)
        root_delta = self._root_at_offset(before, reverse).inverse().then(root)
        return self._anchor.then(root_delta).then(self._anchor.inverse())

    def _root_at_offset(self, offset: float, reverse: bool) -> RootDelta:
        if offset <= self.length:
            return self.root_at(self.length - offset if reverse else offset)
        # The gap that closes a loop is crossed at the pace of the frame before it.
        span = min(self.cycle - self.length, self.length) or self.length
        end = self._root_at_offset(self.length, reverse)
        pace = self._root_at_offset(self.length - span, reverse).inverse().then(end)
        return end.then(pace.scaled((offset - self.length) / span))


class _Loaded(NamedTuple):
    """What is worked out from a clip's values. One that is unusable gives the empty pose."""

    sampler: Sampler | None = None
    track: RootTrack | None = None
    loop_pose: LoopPose | None = None
    sync_marks: list[tuple[float, str]] | None = None
    error: str = ""


class ClipPlayable(Playable):
    """An action, or a part of it. The clip's values are not read until it plays."""

    def __init__(
        self,
        clip: Clip,
        sampler: Sampler,
        track: RootTrack | Callable[[], RootTrack] | None,
        is_aligned: bool,
        trim: tuple[float, float],
        mode: str = "loop",
        close_loop: bool = False,
        *,
        is_steady: bool = False,
        loops_pose: bool = False,
        shift: RootDelta = STILL,
        footsteps: Callable[[], list[tuple[float, str]]] | None = None,
    ) -> None:
        """`shift` turns the action about the place where it is held, and lifts it.

        `track` may be a function that makes it. `footsteps` gives marks to sync by, in the action's seconds.
        """
        self.clip, self.sampler, self._track, self._footsteps = clip, sampler, track, footsteps
        self.start = min(max(trim[0], 0.0), clip.length)
        length = (max(min(trim[1], clip.length), self.start) if trim[1] > 0 else clip.length) - self.start
        markers = [
            ((frame - clip.start) / clip.frame_rate - self.start, name) for name, frame in clip.markers
        ]
        gap = 1 / clip.frame_rate if close_loop and length else 0.0
        super().__init__(length, *_paired(markers), mode, gap)
        self.trim, self._is_aligned = Trim(clip.name, self.start, length, gap), is_aligned
        self.has_root_motion, self._shift = bool(track and length), shift
        self._is_steady, self.held_at = is_steady, self.start
        self._loops_pose = loops_pose and mode == "loop" and not gap

    @cached_property
    def _loaded(self) -> _Loaded:
        clip, length, span = self.clip, self.length, (self.start, self.start + self.length)
        try:
            _ = clip.spline
            track = self._track() if callable(self._track) else self._track
            steps = self._footsteps() if self._footsteps and length else None
        except AnimGraphError as error:
            return _Loaded(error=str(error))
        if track and length and self._is_steady:
            track = track.straightened(*span)
        closing = loop_pose(clip, self.sampler, track, *span) if self._loops_pose and length else None
        marks = steps and [(at - self.start, foot) for at, foot in steps if -1e-6 <= at - self.start < length]
        return _Loaded(self.sampler, track, closing, marks)

    @cached_property
    def sync_marks(self) -> list[tuple[float, str]] | None:
        return self._loaded.sync_marks if self._footsteps else None

    @cached_property
    def motion_problems(self) -> list[Problem]:
        _, track, _, marks, error = self._loaded
        warnings = [track.warning] if track and track.warning else []
        warnings += [f"Action '{self.clip.name}' has no footsteps to sync by"] * (marks == [])
        return [Problem(error)] if error else [Problem(text, is_error=False) for text in warnings]

    @cached_property
    def _anchor(self) -> RootDelta:
        track = self._loaded.track
        return track.anchor(self.held_at, self._is_aligned).then(self._shift) if track else STILL

    def hold(self, seconds: float) -> None:
        self.held_at = seconds
        vars(self).pop("_anchor", None)

    def pose(self, plan: Plan, seconds: float) -> int:
        sampler, track, closing, _, _ = self._loaded
        if not sampler:
            return plan.empty()
        seconds += self.start
        pose = sampler.plan(plan, self.clip.start + seconds * self.clip.frame_rate)
        if closing:
            pose = plan.add(closing, (seconds,), pose)
        if track:
            return plan.add(track.apply_delta, self._anchor.then(track.at(seconds).inverse()), pose)
        return pose

    def root_at(self, seconds: float) -> RootDelta:
        track = self._loaded.track
        return track.travelled(self.start + seconds) if track else STILL

    def root_bone_weight(self, ground: GroundSpace) -> tuple[int, float]:
        bone = ground.root if self.sampler.covers(ground.root) else ground.hips
        bone = track.bone if self._track and (track := self._loaded.track) else bone
        return bone, float(self.sampler.covers(bone))

    def warnings(self) -> Iterator[str]:
        sampler, name = self.sampler, self.clip.name
        yield from self.clip.warnings
        if sampler.is_empty:
            wanted = f", but {listing(sampler.missing_bones, 3)}" if sampler.missing_bones else ""
            yield f"Action '{name}' keys nothing that this rig has{wanted}"
        elif sampler.missing_bones:
            yield f"Action '{name}' also keys bones that this rig lacks: {listing(sampler.missing_bones, 3)}"
        if sampler.guessed_orders:
            bones = listing(sampler.guessed_orders, 3)
            yield f"Euler keys are read in XYZ order, as these bones are not in an Euler mode: {bones}"
        if not self.length and not sampler.is_empty:
            what = "The trimmed part of action" if self.clip.length else "Action"
            yield f"{what} '{name}' has no length, so it is a still pose"


def _paired(markers: list[tuple[float, str]]) -> tuple[list[tuple[float, str]], list[NotifyWindow]]:
    """The point events, and the states. A marker without its partner is a point event.

    A state whose end comes before its beginning lasts across the seam of a loop.
    """
    points, states, begun = [], [], dict[str, float]()
    begins = [name.removesuffix(BEGIN) for _, name in markers if name.endswith(BEGIN)]
    for at, name in sorted(markers, key=lambda marker: marker[0]):
        if name.endswith(END):
            name = spelled(name.removesuffix(END), begins) + END
        if name.endswith(BEGIN) and name.removesuffix(BEGIN) not in begun:
            begun[name.removesuffix(BEGIN)] = at
        elif name.endswith(END) and (state := name.removesuffix(END)) in begun:
            states.append(NotifyWindow(begun.pop(state), at, state))
        else:
            points.append((at, name))
    for state, begin in begun.items():
        if early := next((point for point in points if point[1] == state + END), None):
            points.remove(early)
            states += [NotifyWindow(-math.inf, early[0], state), NotifyWindow(begin, math.inf, state)]
        else:
            points.append((begin, state + BEGIN))
    return points, states
