import math
from dataclasses import dataclass

from ..arrays import EPSILON
from ..blending import blend
from ..fields import ActionName, Boolean, Choice, Number
from ..node import Event, PoseNode, Tick
from ..plan import Plan
from ..playback import PLAY_MODES, TOLERANCE, Playback
from ..problems import AnimGraphError, listing

#: A step that spans more cycles than this sends no events, so that a wild speed cannot hang Blender.
MOST_CYCLES = 1000


@dataclass
class State:
    #: Seconds played, never wrapped.
    playhead: float = 0.0
    #: The direction that the playhead was measured in. None before the first update.
    reverse: bool | None = None
    #: Whether the markers at the very start are still to be sent.
    fresh: bool = True


class ClipNode(PoseNode):
    """Play an action.

    The action runs from its first key to its last, or over its manual frame range, in seconds at
    its own frame rate. Its pose markers are sent as events, each once per pass.
    """

    type = "clip"
    category = "Input"

    action = ActionName("The action to play")
    play_mode = Choice("What happens at the end", "loop", options=PLAY_MODES)
    speed = Number("Rate of play: 0 pauses, 2 is twice as fast", 1.0, pin=True)
    reverse = Boolean("Play from the end towards the start", pin=True)
    trim = Boolean("Play only a part of the action", advanced=True)
    trim_start = Number(
        "Where that part starts, from the action's first key",
        unit="seconds",
        advanced=True,
        needs=("trim", True),
    )
    trim_end = Number(
        "Where that part ends, or 0 for the action's end", unit="seconds", advanced=True, needs=("trim", True)
    )
    close_loop = Boolean(
        "Take one more frame from the last pose to the first, if the last key does not repeat the first",
        advanced=True,
        needs=("play_mode", "loop"),
    )

    state: State

    def prepare(self) -> None:
        if not self.action:
            raise AnimGraphError("No action is chosen")
        self.state = State()
        self.clip = clip = self.context.clip(self.action)
        self.sampler = clip.sampler(self.context.layout)
        self._check_fit()
        self._start, self._end = 0.0, clip.length
        if self.trim:
            self._start = min(max(self.trim_start, 0.0), clip.length)
            self._end = (
                max(min(self.trim_end, clip.length), self._start) if self.trim_end > 0 else clip.length
            )
        length = self._end - self._start
        offsets = [
            ((frame - clip.start) / clip.frame_rate - self._start, name) for name, frame in clip.markers
        ]
        forwards = [
            (min(max(at, 0.0), length), name)
            for at, name in offsets
            if -TOLERANCE <= at <= length + TOLERANCE
        ]
        backwards = [(length - at, name) for at, name in forwards]
        gap = 1 / clip.frame_rate if self.close_loop and length else 0.0
        #: Indexed by `reverse`.
        self._playbacks = [
            Playback(self.play_mode, length, markers, gap) for markers in (forwards, backwards)
        ]
        self._cycle = self._playbacks[0].cycle

    def update(self, tick: Tick) -> None:
        state, playback = self.state, self._playbacks[self.reverse]
        if state.reverse is not self.reverse:
            if state.reverse is not None:
                state.playhead, state.fresh = playback.mirrored(state.playhead), False
            state.reverse = self.reverse
        before, travel = state.playhead, tick.dt * self.speed
        state.playhead = playback.limit(before + travel)
        if state.playhead != before or not self._cycle:
            if playback.markers and tick.event_weight > EPSILON:
                self._send_markers(playback, before, travel, tick.event_weight)
            state.fresh = False

    def plan(self, plan: Plan) -> int:
        playback = self._playbacks[self.reverse]
        offset = playback.offset(self.state.playhead)
        if offset <= playback.length + TOLERANCE:
            return self._sample(plan, offset)
        closed = (offset - playback.length) / (self._cycle - playback.length)
        return plan.add(
            blend, (1 - closed, closed), self._sample(plan, playback.length), self._sample(plan, 0.0)
        )

    def duration(self) -> float:
        if not self.speed:
            return math.inf if self._cycle else 0.0
        return self._cycle / abs(self.speed)

    def phase(self) -> float:
        return self.state.playhead / math.copysign(self._cycle, self.speed) if self._cycle else 1.0

    def seek(self, phase: float) -> None:
        playhead = self._playbacks[0].limit(phase * math.copysign(self._cycle, self.speed))
        self.state = State(playhead, self.reverse, fresh=not phase)

    def _sample(self, plan: Plan, offset: float) -> int:
        seconds = self._end - offset if self.reverse else self._start + offset
        return plan.add(self.sampler, (self.clip.start + seconds * self.clip.frame_rate,))

    def _send_markers(self, playback: Playback, before: float, travel: float, weight: float) -> None:
        after, frame = self.state.playhead, self.context.frame
        passed = [(before, name) for at, name in playback.markers if self.state.fresh and at <= TOLERANCE]
        if abs(after - before) > MOST_CYCLES * self._cycle > 0:
            self.warn(f"Markers are skipped, as the action repeats over {MOST_CYCLES} times in one frame")
        elif self._cycle:
            passed += playback.crossings(before, after)
        for at, name in passed:
            ago = min(max(1 - (at - before) / travel, 0.0), 1.0) if travel else 0.0
            self.context.events.append(Event(name, weight, self.node_name, round(frame - ago, 4)))

    def _check_fit(self) -> None:
        sampler, name = self.sampler, self.clip.name
        for warning in self.clip.warnings:
            self.warn(warning)
        if sampler.is_empty:
            wanted = f", but {listing(sampler.missing_bones, 3)}" if sampler.missing_bones else ""
            self.warn(f"Action '{name}' keys nothing that this rig has{wanted}")
        elif sampler.missing_bones:
            self.warn(
                f"Action '{name}' also keys bones that this rig lacks: {listing(sampler.missing_bones, 3)}"
            )
        if sampler.guessed_orders:
            bones = listing(sampler.guessed_orders, 3)
            self.warn(f"Euler keys are read in XYZ order, as these bones are not in an Euler mode: {bones}")
