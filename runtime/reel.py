"""An action made ready for one Clip node: trimmed, with its markers and its root motion."""

from collections.abc import Iterator

from .blending import blend
from .clip import Clip, Sampler
from .plan import Plan
from .playback import TOLERANCE, Playback
from .problems import listing
from .root_track import RootTrack
from .travel import Travel


class Reel:
    """Offsets are seconds from where play begins, which in reverse is the end."""

    def __init__(
        self,
        clip: Clip,
        sampler: Sampler,
        mode: str,
        trim: tuple[float, float],
        close_loop: bool,
        track: RootTrack | None,
        is_aligned: bool,
    ) -> None:
        self.clip, self.sampler, self.track = clip, sampler, track
        self._start = min(max(trim[0], 0.0), clip.length)
        self._end = max(min(trim[1], clip.length), self._start) if trim[1] > 0 else clip.length
        self.length = length = self._end - self._start
        offsets = [
            ((frame - clip.start) / clip.frame_rate - self._start, name) for name, frame in clip.markers
        ]
        forwards = [
            (min(max(at, 0.0), length), name)
            for at, name in offsets
            if -TOLERANCE <= at <= length + TOLERANCE
        ]
        backwards = [(length - at, name) for at, name in forwards]
        gap = 1 / clip.frame_rate if close_loop and length else 0.0
        #: Indexed by `reverse`.
        self.playbacks = [Playback(mode, length, markers, gap) for markers in (forwards, backwards)]
        self.cycle = self.playbacks[0].cycle
        self._anchor = track.anchor(self._start, is_aligned) if track else Travel()

    def plan(self, plan: Plan, offset: float, reverse: bool) -> int:
        if offset > self.length + TOLERANCE:
            closed = (offset - self.length) / (self.cycle - self.length)
            ends = self.plan(plan, self.length, reverse), self.plan(plan, 0.0, reverse)
            return plan.add(blend, (1 - closed, closed), *ends)
        seconds = self._end - offset if reverse else self._start + offset
        pose = plan.add(self.sampler, (self.clip.start + seconds * self.clip.frame_rate,))
        if self.track:
            return plan.add(self.track.carrier, self._anchor.then(self.track.at(seconds).inverse()), pose)
        return pose

    def stride(self, before: float, after: float, reverse: bool) -> Travel:
        """The root motion from one playhead to another."""
        playback, laps = self.playbacks[reverse], 0
        if playback.mode == "loop":
            (first, before), (last, after) = divmod(before, self.cycle), divmod(after, self.cycle)
            laps = int(last - first)
        elif playback.mode == "ping_pong":
            before, after = playback.offset(before), playback.offset(after)
        place = self._place(after, reverse)
        if laps:
            lap = self._place(self.cycle, reverse).then(self._place(0.0, reverse).inverse())
            place = lap.repeated(laps).then(place)
        stride = self._place(before, reverse).inverse().then(place)
        return self._anchor.then(stride).then(self._anchor.inverse())

    def doubts(self) -> Iterator[str]:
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

    def _place(self, offset: float, reverse: bool) -> Travel:
        assert self.track
        if offset <= self.length:
            return self.track.at(self._end - offset if reverse else self._start + offset)
        # The gap that closes a loop is crossed at the pace of the frame before it.
        span = min(self.cycle - self.length, self.length) or self.length
        end = self._place(self.length, reverse)
        pace = self._place(self.length - span, reverse).inverse().then(end)
        return end.then(pace.scaled((offset - self.length) / span))
