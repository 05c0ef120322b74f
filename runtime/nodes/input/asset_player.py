"""What the nodes share that play actions: a playhead, its events and its root motion."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from ...animation.plan import Plan
from ...animation.play_mode import TOLERANCE, Playback
from ...animation.playable import Playable, Trim
from ...animation.sync_track import SyncTrack
from ...fields import Integer, Number
from ...graph.context import Event
from ...graph.node import PoseNode
from ...graph.notify_states import NotifyStates
from ...graph.tick import Tick
from ...maths import seeded_random
from ...maths.arrays import EPSILON
from ...maths.root_delta import STILL, RootDelta

#: A step that spans more cycles than this sends no events, so that a wild speed cannot hang Blender.
MOST_CYCLES = 1000
_EVENTS: dict[str, Any] = {"advanced": True, "section": "Events"}


class Playhead(NamedTuple):
    """Where a node is in what it plays, in seconds."""

    name: str
    time: float
    length: float


@dataclass
class State:
    #: Seconds played, never wrapped.
    playhead: float = 0.0
    #: The direction that the playhead was measured in. None before the first update.
    reverse: bool | None = None
    #: Whether the markers on the playhead itself are still to be sent.
    fresh: bool = True
    #: Whether it was left just as a cycle ended, and so still shows that end.
    at_end: bool = False
    #: The part of the action that the playhead was measured in, and where that started at first.
    trim: Trim | None = None
    first_start: float = 0.0


class AssetPlayer(PoseNode):
    category = "Input"

    event_threshold = Number(
        "The node sends no events at this weight or less",
        EPSILON,
        minimum=EPSILON,
        maximum=1.0,
        pin=True,
        **_EVENTS,
        label="Threshold",
    )
    event_chance = Number(
        "The chance that each point event is sent, drawn by the rig's seed",
        1.0,
        minimum=0.0,
        maximum=1.0,
        pin=True,
        **_EVENTS,
        label="Chance",
    )
    event_lod_threshold = Integer(
        "Send no events on rigs whose Detail Level is above this. -1 always sends them",
        -1,
        minimum=-1,
        label="Detail Limit",
        **_EVENTS,
    )

    state: State
    speed: float
    reverse: bool
    _playable: Playable
    #: Whether the trim or the direction may change as it plays.
    _may_remap: bool
    #: The first frame on which it was updated or planned. Its clips' keys matter from there on.
    first_played = math.inf

    def prepare(self) -> None:
        self.state, self._may_remap = State(), True
        self._states: NotifyStates | None = None
        self._is_mute = 0 <= self.event_lod_threshold < self.context.rig.detail_level

    def track_states(self) -> None:
        """To be called in `prepare` if a playable may have notify states."""
        self._states = NotifyStates(self)
        self.parts = (self._states,)

    def update(self, tick: Tick) -> None:
        if self.context.frame < self.first_played:
            self.first_played = self.context.frame
        if self._may_remap:
            self.state = self._present()
        state, playable = self.state, self._playable
        playback = playable.playbacks[self.reverse]
        before, advance = state.playhead, tick.dt * self.speed
        after = before + advance
        if not playback.repeats:
            before = playback.limit(before)
            after = playback.limit(before + advance)
        state.playhead = after
        if after == before and playable.cycle:
            state.at_end = state.at_end and not advance
        else:
            was_at_end = state.at_end
            state.at_end = tick.span.is_last and bool(advance) and playback.is_at_end(after)
            if playback.markers and self._is_heard(tick):
                self._send_markers(playback, before, advance, tick, was_at_end)
            state.fresh = state.at_end and playback.repeats
            if playable.has_root_motion and tick.motion_weight:
                self.context.accumulator.add(playable.root_delta(before, after, self.reverse), tick)
        if self._states:
            frame = tick.span.frame(1.0) if self._is_heard(tick) else tick.span.reacting().frame(0.0)
            self._follow_states(after, advance, frame, tick)

    def plan(self, plan: Plan) -> int:
        if self.context.frame < self.first_played:
            self.first_played = self.context.frame
        return self._playable.plan(plan, self._offset(), self.reverse)

    def duration(self) -> float:
        if not self.speed:
            return math.inf if self._playable.cycle else 0.0
        return self._playable.cycle / abs(self.speed)

    def phase(self) -> float:
        cycle, state = self._playable.cycle, self._present() if self._may_remap else self.state
        return state.playhead / math.copysign(cycle, self.speed) if cycle else 1.0

    def remaining(self) -> float:
        if self.speed < 0 and not self._playable.playbacks[0].repeats:
            return self._present().playhead / -self.speed
        return self.remaining_by_phase()

    def is_repeating(self) -> bool:
        return self._playable.playbacks[0].repeats

    def sync_track(self) -> SyncTrack | None:
        playable, playback = self._playable, self._playable.playbacks[self.reverse]
        if not (playback.mode == "loop" and playable.cycle and self.speed > 0):
            return None
        if playable.sync_marks is not None:
            marks = [(playable.length - at if self.reverse else at, name) for at, name in playable.sync_marks]
            return SyncTrack.of(marks, self._present().playhead, playable.cycle).slowed(1 / self.speed)
        marks = [mark for mark in playback.markers if mark[1]]
        # A notify state, such as a foot's contact, counts from its beginning.
        for begin, end, name in playable.states:
            offset = playable.length - end if self.reverse else begin
            last = playable.length - TOLERANCE
            is_continued = not offset and name in playable.states_at(last, self.reverse)
            marks += [(offset, name)] * (not is_continued)
        return SyncTrack.of(marks, self._present().playhead, playable.cycle).slowed(1 / self.speed)

    def coming_root_deltas(self, seconds: float) -> Iterator[RootDelta]:
        playable, now = self._playable, self.state.playhead
        then = playable.playbacks[self.reverse].limit(now + self.speed * seconds)
        yield (
            playable.root_delta(now, then, self.reverse)
            if playable.has_root_motion and then != now
            else STILL
        )

    def root_bone_weight(self) -> tuple[int, float]:
        return self._playable.root_bone_weight(self.context.ground)

    def seek(self, phase: float) -> None:
        playhead = self._playable.playbacks[0].limit(phase * math.copysign(self._playable.cycle, self.speed))
        self.state = State(playhead, fresh=not phase)
        self.state = self._present()
        self.mark_touched()

    def restart(self) -> None:
        """Notify states that have begun are still to be ended."""
        self.state = State()
        self.mark_touched()

    def fix_playable(self) -> None:
        """To be called in `prepare` if the playable is never replaced. An add-on's subclass might do that."""
        self._may_remap = "reverse" in self.linked or not self.caches_queries

    def find_fixed_duration(self) -> float | None:
        return None if self._may_remap or "speed" in self.linked else self.duration()

    def playhead(self) -> Playhead:
        offset, length = self._offset(), self._playable.length
        return Playhead(self.node_name, length - offset if self.reverse else offset, length)

    def debug_line(self) -> str:
        return "{0.time:.2f} of {0.length:.2f} s".format(self.playhead())

    def _present(self) -> State:
        """The state, carried over to the trim and the direction that the pins give now, with no jump."""
        state, playable = self.state, self._playable
        if not self._may_remap:
            return state
        if state.trim != playable.trim or state.reverse is not self.reverse:
            state = self._remapped(state)
        if playable.held_at != state.first_start:
            playable.hold(state.first_start)
        return state

    def _remapped(self, state: State) -> State:
        earlier, trim, reverse = state.trim, self._playable.trim, state.reverse
        state = replace(state, trim=trim, reverse=self.reverse)
        playback = self._playable.playbacks[self.reverse]
        if earlier and trim and earlier.action == trim.action:
            if earlier != trim:
                before = Playback(playback.mode, earlier.length, gap=earlier.gap)
                shift, was = trim.shift(earlier, bool(reverse)), state.playhead
                state.playhead = playback.remapped(was, before, shift, state.at_end)
                is_at_end = playback.is_at_end(state.playhead)
                # A loop whose end has overtaken the playhead begins again, with the markers at its start.
                is_overtaken = playback.mode == "loop" and is_at_end and not before.is_at_end(was)
                state.at_end = state.at_end and is_at_end
                state.fresh = is_overtaken or (state.fresh and not shift)
        elif trim:
            state.first_start = trim.start
        if reverse not in (None, self.reverse):
            state.playhead, state.fresh = playback.mirrored(playback.limit(state.playhead)), False
            state.at_end = False
        return state

    def _offset(self) -> float:
        state = self._present() if self._may_remap else self.state
        playback = self._playable.playbacks[self.reverse]
        return playback.end if state.at_end else playback.offset(state.playhead)

    def _is_heard(self, tick: Tick) -> bool:
        return tick.event_weight > self.event_threshold and not self._is_mute

    def _follow_states(self, playhead: float, advance: float, frame: float, tick: Tick) -> None:
        is_over = self.state.at_end and playhead > self.state.playhead - TOLERANCE
        just_past = playhead + math.copysign(3 * TOLERANCE, advance or 1.0)
        is_active = self._is_heard(tick) and not is_over
        names = self._playable.states_at(just_past, self.reverse) if is_active else []
        if self._states:
            self._states.follow(names, frame, tick)

    def _send_markers(
        self, playback: Playback, before: float, advance: float, tick: Tick, was_at_end: bool
    ) -> None:
        after, cycle = self.state.playhead, playback.cycle
        if not (self.state.fresh or was_at_end or self._states) and playback.is_uneventful(before, after):
            return
        start, is_fresh = 0.0 if playback.repeats else before, self.state.fresh
        if was_at_end and advance < 0:
            start, is_fresh = playback.end, True
        is_left = self.state.at_end or (tick.span.is_last and advance < 0 and abs(after) <= TOLERANCE)
        markers = playback.markers if is_fresh else ()
        passed = [(before, name) for at, name in markers if abs(at - start) <= TOLERANCE]
        if abs(after - before) > MOST_CYCLES * cycle > 0:
            self.warn(f"Markers are skipped, as the action repeats over {MOST_CYCLES} times in one frame")
        elif cycle:
            passed += playback.crossings(before, after, wraps=not is_left)
        if self._states:
            self._follow_states(before, advance, tick.span.frame(0.0), tick)
        for at, name in passed:
            frame = tick.span.frame((at - before) / advance if advance else 1.0)
            if not name:
                self._follow_states(at, advance, frame, tick)
                continue
            key = f"{self.context.rig.seed}:{self.node_name}:{name}:{frame}"
            if self.event_chance == 1 or seeded_random.draw(key) < self.event_chance:
                event = Event(tick.span.renamed(name), tick.event_weight, self.node_name, frame)
                self.context.events.append(event)
