"""The base of nodes that play actions with the root motion that the user chooses."""

from typing import Any

from ...analysis.gait import Gait
from ...animation.clip import Clip, Sampler
from ...animation.root_track import RootMotionAxes, RootTrack
from ...errors import AnimGraphError
from ...fields import Boolean, Choice
from ...maths.root_delta import STILL
from .asset_player import AssetPlayer

MOTION: dict[str, Any] = {"advanced": True, "section": "Root Motion"}


class ActionPlayer(AssetPlayer):
    root_horizontal = Boolean("Extract travel over the ground as root motion", **MOTION, label="Horizontal")
    root_vertical = Boolean("Extract rise and fall as root motion", **MOTION, label="Vertical")
    root_yaw = Boolean("Extract rotation about the up axis as root motion", **MOTION, label="Yaw")
    root_source = Choice(
        "The bone that root motion is taken from",
        "automatic",
        options={
            "automatic": "The root bone if it moves in this action, or else the hips",
            "root": "The root bone",
            "hips": "The hips, as in most motion capture",
            "feet": "As Automatic, but a clip that plays on the spot travels as fast as its planted feet",
        },
        **MOTION,
        label="Source",
    )
    root_align = Boolean(
        "Start at the rest position and facing, wherever the action was captured", **MOTION, label="Align"
    )
    root_steady = Boolean(
        "Extract only an even, straight travel, and leave the sway of each step in the pose",
        **MOTION,
        label="Steady",
    )

    def prepare(self) -> None:
        super().prepare()
        self._parts = RootMotionAxes(self.root_horizontal, self.root_vertical, self.root_yaw)
        self._loaded: dict[str, tuple[Clip, Sampler, RootTrack | None]] = {}
        if any(self._parts):
            _ = self.context.ground
            self.context.accumulator.is_used = True

    def load(self, action: str) -> tuple[Clip, Sampler, RootTrack | None]:
        if action not in self._loaded:
            clip, track = self.context.clip(action), None
            self.context.clips.append(clip)
            sampler = clip.sampler(self.context.layout)
            if any(self._parts):
                track, warning = self._track(clip, sampler)
                if warning:
                    self.warn(f"The feet give no root motion. {warning}")
            self._loaded[action] = clip, sampler, track
        return self._loaded[action]

    def _track(self, clip: Clip, sampler: Sampler) -> tuple[RootTrack, str]:
        """With why the feet could not be measured. Rigs that share a track are evaluated together."""
        layout, ground = self.context.layout, self.context.ground
        key = RootTrack, layout, ground.signature, self.root_source, self._parts, self.root_steady
        if key not in clip.derived:
            belt, warning = STILL, ""
            if self.root_source == "feet" and self.root_horizontal and clip.length:
                try:
                    belt = Gait(clip, layout, ground).belt
                except AnimGraphError as error:
                    warning = str(error)
            source, is_steady = self.root_source, self.root_steady
            track = RootTrack(clip, sampler, ground, source, self._parts, belt, is_steady=is_steady)
            clip.derived[key] = track, warning
        return clip.derived[key]
