"""The base of nodes that play actions with the root motion that the user chooses."""

from typing import Any

from .clip import Clip, Sampler
from .fields import Boolean, Choice
from .gait import Gait
from .problems import AnimGraphError
from .reel_player import ReelPlayer
from .root_track import Parts, RootTrack
from .travel import STILL, Travel

_MOTION: dict[str, Any] = {"advanced": True, "section": "Root Motion"}


class ActionPlayer(ReelPlayer):
    root_horizontal = Boolean("Make travel over the ground root motion", **_MOTION, label="Horizontal")
    root_vertical = Boolean("Make rise and fall root motion", **_MOTION, label="Vertical")
    root_yaw = Boolean("Make turns about the up axis root motion", **_MOTION, label="Yaw")
    root_source = Choice(
        "The bone that root motion is taken from",
        "automatic",
        options={
            "automatic": "The root bone if it moves in this action, or else the hips",
            "root": "The root bone",
            "hips": "The hips, as in most motion capture",
            "feet": "As Automatic, but a clip that plays on the spot travels as fast as its planted feet",
        },
        **_MOTION,
        label="Source",
    )
    root_align = Boolean(
        "Start over the rest pose and facing its way, wherever the action was captured",
        **_MOTION,
        label="Align",
    )

    def prepare(self) -> None:
        super().prepare()
        self._parts = Parts(self.root_horizontal, self.root_vertical, self.root_yaw)
        self._loaded: dict[str, tuple[Clip, Sampler, RootTrack | None]] = {}
        if any(self._parts):
            _ = self.context.ground
            self.context.odometer.is_used = True

    def load(self, action: str) -> tuple[Clip, Sampler, RootTrack | None]:
        if action not in self._loaded:
            clip, track = self.context.clip(action), None
            self.context.clips.append(clip)
            sampler = clip.sampler(self.context.layout)
            if any(self._parts):
                ground, belt = self.context.ground, self._belt(clip)
                track = RootTrack(clip, sampler, ground, self.root_source, self._parts, belt)
            self._loaded[action] = clip, sampler, track
        return self._loaded[action]

    def _belt(self, clip: Clip) -> Travel:
        if not (self.root_source == "feet" and self.root_horizontal and clip.length):
            return STILL
        try:
            return Gait(clip, self.context.layout, self.context.ground).belt
        except AnimGraphError as fault:
            self.warn(f"It has no travel by its feet. {fault}")
            return STILL
