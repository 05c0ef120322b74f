import math
from dataclasses import dataclass
from typing import Any

from ..arrays import EPSILON
from ..clip import NO_CLIP, Clip, Sampler
from ..context import Event
from ..fields import ActionName, Boolean, Choice, Number, SlotName
from ..node import PoseNode
from ..plan import Plan
from ..playback import PLAY_MODES, TOLERANCE, Playback
from ..problems import AnimGraphError, Problem
from ..reel import Reel
from ..root_track import Parts, RootTrack
from ..tick import Tick

#: A step that spans more cycles than this sends no events, so that a wild speed cannot hang Blender.
MOST_CYCLES = 1000
_DRIVABLE: dict[str, Any] = {"pin": True, "advanced": True, "reshapes": True}


@dataclass
class State:
    #: Seconds played, never wrapped.
    playhead: float = 0.0
    #: The direction that the playhead was measured in. None before the first update.
    reverse: bool | None = None
    #: Whether the markers at the very start of this cycle are still to be sent.
    fresh: bool = True
    #: Whether it was left just as a cycle ended, and so still shows that end.
    at_end: bool = False


class ClipNode(PoseNode):
    """Play an action, or the one that fills a slot.

    The action runs from its first key to its last, or over its manual frame range, in seconds at
    its own frame rate. Its pose markers are sent as events, each once per pass. The parts of its
    motion that are chosen as root motion are taken out of the pose, for the Output to add up.
    """

    type = "clip"
    category = "Input"

    action = ActionName("The action to play", needs=("slot", ""))
    slot = SlotName("Play the action that the rig's sets give for this slot instead")
    play_mode = Choice("What happens at the end", "loop", options=PLAY_MODES)
    speed = Number("Rate of play: 0 pauses, 2 is twice as fast", 1.0, pin=True)
    reverse = Boolean("Play from the end towards the start", pin=True)
    trim = Boolean("Play only a part of the action", **_DRIVABLE)
    trim_start = Number(
        "Where that part starts, from the action's first key",
        unit="seconds",
        needs=("trim", True),
        **_DRIVABLE,
    )
    trim_end = Number(
        "Where that part ends, or 0 for the action's end", unit="seconds", needs=("trim", True), **_DRIVABLE
    )
    close_loop = Boolean(
        "Take one more frame from the last pose to the first, if the last key does not repeat the first",
        advanced=True,
        needs=("play_mode", "loop"),
    )
    root_horizontal = Boolean("Make travel over the ground root motion", advanced=True)
    root_vertical = Boolean("Make rise and fall root motion", advanced=True)
    root_yaw = Boolean("Make turns about the up axis root motion", advanced=True)
    root_source = Choice(
        "The bone that root motion is taken from",
        "automatic",
        options={
            "automatic": "The root bone if it moves in this action, or else the hips",
            "root": "The root bone",
            "hips": "The hips, as in most motion capture",
        },
        advanced=True,
    )
    root_align = Boolean(
        "Start over the rest pose and facing its way, wherever the action was captured", advanced=True
    )

    state: State

    def prepare(self) -> None:
        self.state = State()
        self._parts = Parts(self.root_horizontal, self.root_vertical, self.root_yaw)
        self._loaded: dict[str, tuple[Clip, Sampler, RootTrack | None]] = {}
        if any(self._parts):
            _ = self.context.ground
            self.context.odometer.is_used = True
        if self.slot:
            self.context.sets.follow(self)
            return
        if not self.action:
            raise AnimGraphError("No action is chosen")
        self._load(self.action)
        self.reshape()
        if not self.linked & {"trim", "trim_start", "trim_end"} or self._reel.length:
            self.context.problems += self.doubts

    def reshape(self) -> None:
        try:
            clip, sampler, track = self._load(self.action)
            fault = None
        except AnimGraphError as missing:
            clip, sampler, track = NO_CLIP, NO_CLIP.sampler(self.context.layout), None
            fault = Problem(str(missing), self.node_name, is_error=bool(self.action))
        trim = (self.trim_start, self.trim_end) if self.trim else (0.0, 0.0)
        self._reel = Reel(clip, sampler, self.play_mode, trim, self.close_loop, track, self.root_align)
        #: What is wrong with the action that it plays now.
        self.doubts = (
            [fault] if fault else [Problem(text, self.node_name, False) for text in self._reel.doubts()]
        )

    def update(self, tick: Tick) -> None:
        state, reel = self.state, self._reel
        playback = reel.playbacks[self.reverse]
        if state.reverse is not self.reverse:
            if state.reverse is not None:
                state.playhead, state.fresh = playback.mirrored(playback.limit(state.playhead)), False
            state.reverse = self.reverse
        before, travel = state.playhead, tick.dt * self.speed
        if not playback.repeats:
            before = playback.limit(before)
        state.playhead = after = playback.limit(before + travel)
        if after == before and reel.cycle:
            state.at_end = state.at_end and not travel
            return
        state.at_end = tick.span.is_last and travel > 0 and playback.is_at_end(after)
        if playback.markers and tick.event_weight > EPSILON:
            self._send_markers(playback, before, travel, tick)
        state.fresh = state.at_end and playback.repeats
        if reel.track and reel.cycle and tick.motion_weight:
            self.context.odometer.add(reel.stride(before, after, self.reverse), tick)

    def plan(self, plan: Plan) -> int:
        state = self.state
        reverse = self.reverse if state.reverse is None else state.reverse
        playback = self._reel.playbacks[reverse]
        return self._reel.plan(
            plan, playback.end if state.at_end else playback.offset(state.playhead), reverse
        )

    def duration(self) -> float:
        if not self.speed:
            return math.inf if self._reel.cycle else 0.0
        return self._reel.cycle / abs(self.speed)

    def phase(self) -> float:
        cycle = self._reel.cycle
        return self.state.playhead / math.copysign(cycle, self.speed) if cycle else 1.0

    def remaining(self) -> float:
        if self.speed < 0 and not self._reel.playbacks[0].repeats:
            return self.state.playhead / -self.speed
        return self.remaining_by_phase()

    def root_coverage(self) -> tuple[int, float]:
        reel, ground = self._reel, self.context.ground
        bone = (
            reel.track.bone
            if reel.track
            else ground.root
            if reel.sampler.covers(ground.root)
            else ground.hips
        )
        return bone, float(reel.sampler.covers(bone))

    def seek(self, phase: float) -> None:
        playhead = self._reel.playbacks[0].limit(phase * math.copysign(self._reel.cycle, self.speed))
        self.state = State(playhead, self.reverse, fresh=not phase)

    def _load(self, action: str) -> tuple[Clip, Sampler, RootTrack | None]:
        if not action:
            raise AnimGraphError(f"Slot '{self.slot}' is empty in the rig's sets")
        if action not in self._loaded:
            clip, track = self.context.clip(action), None
            sampler = clip.sampler(self.context.layout)
            if any(self._parts):
                track = RootTrack(clip, sampler, self.context.ground, self.root_source, self._parts)
            self._loaded[action] = clip, sampler, track
        return self._loaded[action]

    def _send_markers(self, playback: Playback, before: float, travel: float, tick: Tick) -> None:
        after, cycle = self.state.playhead, playback.cycle
        passed = [(before, name) for at, name in playback.markers if self.state.fresh and at <= TOLERANCE]
        if abs(after - before) > MOST_CYCLES * cycle > 0:
            self.warn(f"Markers are skipped, as the action repeats over {MOST_CYCLES} times in one frame")
        elif cycle:
            passed += playback.crossings(before, after, wraps=not self.state.at_end)
        for at, name in passed:
            frame = tick.span.frame((at - before) / travel if travel else 1.0)
            self.context.events.append(Event(name, tick.event_weight, self.node_name, frame))
