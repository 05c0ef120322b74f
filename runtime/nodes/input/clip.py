from collections.abc import Mapping
from functools import partial
from typing import Any

from ...analysis.gait import SHORTEST
from ...analysis.motion import motion_of
from ...animation.clip import NO_CLIP, Clip
from ...animation.play_mode import PLAY_MODES
from ...animation.playable import BEGIN, ClipPlayable
from ...errors import AnimGraphError, Problem
from ...fields import ActionName, Boolean, Choice, Number, SlotName
from ...graph.node import Reads
from ...maths.root_delta import STILL, RootDelta
from ...rig.ground_space import GroundSpace
from .action_player import MOTION, ActionPlayer
from .asset_player import Playhead, State

_DRIVABLE: dict[str, Any] = {"pin": True, "advanced": True, "reshapes": True}
_UNPLAYED = State()


class ClipNode(ActionPlayer):
    """Play an action, or the one that fills a slot.

    The action runs from its first key to its last, or over its manual frame range, in seconds at
    its own frame rate. Its pose markers are sent as events, each once per pass. The parts of its
    motion that are chosen as root motion are extracted from the pose, and the Output adds them up.
    """

    type = "clip"

    action = ActionName("The action to play", needs=("slot", ""))
    slot = SlotName("Play the action that the rig's sets give for this slot instead")
    play_mode = Choice("What happens at the end", "loop", options=PLAY_MODES)
    speed = Number("Rate of play: 0 pauses, 2 is twice as fast", 1.0, pin=True)
    reverse = Boolean("Play from the end towards the start", pin=True)
    trim = Boolean("Play only a part of the action", **_DRIVABLE)
    trim_start = Number(
        "The start of the trim, from the first key", unit="seconds", needs=("trim", True), **_DRIVABLE
    )
    trim_end = Number(
        "The end of the trim, or 0 for the action's end", unit="seconds", needs=("trim", True), **_DRIVABLE
    )
    close_loop = Boolean(
        "Take one more frame from the last pose to the first, if the last key does not repeat the first",
        advanced=True,
        needs=("play_mode", "loop"),
    )
    loop_pose = Boolean(
        "Spread the difference between the last pose and the first over the loop, unless Close Loop is on",
        advanced=True,
        needs=("play_mode", "loop"),
    )
    sync_by_feet = Boolean(
        "In a blend that is synced by markers, keep in step by the footsteps instead of the action's markers",
        advanced=True,
        needs=("play_mode", "loop"),
        label="Sync by Feet",
    )
    root_turn = Number(
        "Turn the action and its travel to the left by this angle",
        unit="angle",
        needs=("root_horizontal", True),
        **MOTION,
        label="Turn",
    )
    root_lift = Number(
        "Raise the action by this height, in the armature's units",
        needs=("root_horizontal", True),
        **MOTION,
        label="Lift",
    )

    @classmethod
    def reads(cls, settings: Mapping[str, Any]) -> Reads:
        """A trim that moves is followed by the name of its action."""
        is_fixed = all(isinstance(settings[key], int | float) for key in ("trim", "trim_start", "trim_end"))
        return Reads.NOTHING if is_fixed else Reads.NAME

    def prepare(self) -> None:
        super().prepare()
        if self.slot:
            self.context.sets.follow(self)
            self.track_states()
            return
        if not self.action:
            raise AnimGraphError("No action is chosen")
        if any(marker.name.endswith(BEGIN) for marker in self.load(self.action)[0].markers):
            self.track_states()
        self.reshape()
        if is_fixed := self.linked.isdisjoint({"trim", "trim_start", "trim_end"}):
            self.fix_playable()
        if is_fixed or self._playable.length:
            self.context.problems += self.problems

    def reshape(self) -> None:
        try:
            if not self.action:
                raise AnimGraphError(f"Slot '{self.slot}' is empty in the rig's sets")
            loaded, errors = self.load(self.action), []
        except AnimGraphError as missing:
            loaded = NO_CLIP, NO_CLIP.sampler(self.context.layout), None
            errors = [Problem(str(missing), self.node_name, is_error=bool(self.action))]
        trim = (self.trim_start, self.trim_end) if self.trim else (0.0, 0.0)
        by_feet = self.sync_by_feet and self.play_mode == "loop"
        self._playable = playable = ClipPlayable(
            *loaded,
            self.root_align,
            trim,
            self.play_mode,
            self.close_loop,
            is_steady=self.root_steady,
            loops_pose=self.loop_pose,
            shift=RootDelta(z=self.root_lift, yaw=self.root_turn) if self.root_horizontal else STILL,
            footsteps=partial(self._footsteps, loaded[0], self.context.ground) if by_feet else None,
        )
        #: What is wrong with the action that it plays now.
        self.problems = errors or [Problem(text, self.node_name, False) for text in playable.warnings()]
        if self.slot:
            self.context.sets.note_reshaped()

    def _footsteps(self, clip: Clip, ground: GroundSpace) -> list[tuple[float, str]]:
        return motion_of(clip, self.context.layout, ground).footsteps if clip.length >= SHORTEST else []

    def restart(self) -> None:
        """One that has not played stays asleep."""
        if self.state != _UNPLAYED:
            super().restart()

    def playhead(self) -> Playhead:
        return super().playhead()._replace(name=self.action or self.node_name)

    def debug_line(self) -> str:
        return f"{self.action or 'nothing'}, {super().debug_line()}"
