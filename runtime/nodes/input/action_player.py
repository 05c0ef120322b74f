"""The base of nodes that play actions with the root motion that the user chooses."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from ...analysis.gait import gait_of
from ...animation.clip import Clip, Sampler
from ...animation.plan import Plan
from ...animation.root_track import RootMotionAxes, RootTrack
from ...errors import AnimGraphError
from ...fields import Boolean, Choice
from ...maths.root_delta import STILL
from ...rig.ground_space import GroundSpace
from ...rig.pose import Layout
from .asset_player import AssetPlayer

MOTION: dict[str, Any] = {"advanced": True, "section": "Root Motion"}
#: A clip, its sampler, and what makes its root track if it is to have one.
Loaded = tuple[Clip, Sampler, Callable[[], RootTrack] | None]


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
        self._loaded: dict[str, Loaded] = {}
        if any(self._parts):
            _ = self.context.ground
            self.context.accumulator.is_used = True

    def load(self, action: str) -> Loaded:
        """It reads none of the clip's values."""
        if action not in self._loaded:
            clip = self.context.clip(action)
            self.context.clips.append(clip)
            sampler = clip.sampler(self.context.layout)
            track = partial(self._track, clip) if any(self._parts) else None
            self._loaded[action] = clip, sampler, track
        return self._loaded[action]

    def plan(self, plan: Plan) -> int:
        # Told only while the clip shows, so that no message depends on which clips have been read.
        for problem in self._playable.motion_problems:
            if (own := replace(problem, node=self.node_name)) not in self.context.problems:
                self.context.problems.append(own)
        return self._playable.plan(plan, self._offset(), self.reverse)

    def _track(self, clip: Clip) -> RootTrack:
        layout, ground = self.context.layout, self.context.ground
        return root_track_of(clip, layout, ground, self.root_source, self._parts, self.root_steady)


def root_track_of(
    clip: Clip, layout: Layout, ground: GroundSpace, source: str, parts: RootMotionAxes, is_steady: bool
) -> RootTrack:
    """It is kept with the clip. Rigs that share a track are evaluated together."""
    key = RootTrack, layout, ground.signature, source, parts, is_steady
    # The feet's warning may name the clip.
    if (track := clip.derived.get(key) or clip.derived.get((key, clip.name))) is None:
        belt, warning = STILL, ""
        if source == "feet" and parts.horizontal and clip.length:
            try:
                belt = gait_of(clip, layout, ground).belt
            except AnimGraphError as error:
                warning = f"The feet give no root motion. {error}"
        track = RootTrack(clip, clip.sampler(layout), ground, source, parts, belt, is_steady=is_steady)
        track.warning, clip.derived[(key, clip.name) if warning else key] = warning, track
    return track
