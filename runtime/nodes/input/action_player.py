"""The base of nodes that play actions with the root motion that the user chooses."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from ...analysis.gait import SHORTEST, gait_of
from ...analysis.motion import motion_of
from ...animation.clip import Clip, Sampler
from ...animation.plan import Plan
from ...animation.root_track import RootMotionAxes, RootTrack
from ...errors import AnimGraphError
from ...fields import Boolean, Choice
from ...maths.root_delta import STILL, RootDelta
from .asset_player import AssetPlayer

MOTION: dict[str, Any] = {"advanced": True, "section": "Root Motion"}
#: In leg lengths: a walk on the spot ends this near to its start, and its feet go so far in a second.
_SPOT, _SLOWEST = 0.3, 0.1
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
            "automatic": "The feet of a walk on the spot, or the root bone if it moves, or else the hips",
            "root": "The root bone",
            "hips": "The hips, as in most motion capture",
            "feet": "As Automatic, but any clip that plays on the spot travels as fast as its planted feet",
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
            track = partial(self._track, clip, sampler) if any(self._parts) else None
            self._loaded[action] = clip, sampler, track
        return self._loaded[action]

    def plan(self, plan: Plan) -> int:
        # Told only while the clip shows, so that no message depends on which clips have been read.
        for problem in self._playable.motion_problems:
            if (own := replace(problem, node=self.node_name)) not in self.context.problems:
                self.context.problems.append(own)
        return self._playable.plan(plan, self._offset(), self.reverse)

    def _track(self, clip: Clip, sampler: Sampler) -> RootTrack:
        """Rigs that share a track are evaluated together."""
        layout, ground = self.context.layout, self.context.ground
        key = RootTrack, layout, ground.signature, self.root_source, self._parts, self.root_steady
        # The feet's warning may name the clip.
        if (track := clip.derived.get(key) or clip.derived.get((key, clip.name))) is None:
            along = partial(
                RootTrack, clip, sampler, ground, self.root_source, self._parts, is_steady=self.root_steady
            )
            track = along()
            try:
                track = along(belt) if any(belt := self._belt(clip, track)) else track
            except AnimGraphError as error:
                track.warning = f"The feet give no root motion. {error}"
            clip.derived[(key, clip.name) if track.warning else key] = track
        return track

    def _belt(self, clip: Clip, own: RootTrack) -> RootDelta:
        """What the feet add in a second to the clip's own track."""
        layout, ground = self.context.layout, self.context.ground
        if not (self.root_horizontal and clip.length) or self.root_source in ("root", "hips"):
            return STILL
        if self.root_source == "feet":
            return gait_of(clip, layout, ground).belt
        # Each test takes longer than the one before.
        gone, leg = math.dist(own.at(0.0)[:2], own.at(clip.length)[:2]), ground.body.leg_length
        if not ground.body.legs or clip.length < SHORTEST or gone > _SPOT * leg:
            return STILL
        gait = gait_of(clip, layout, ground)
        is_walk = gait.speed > _SLOWEST * leg and motion_of(clip, layout, ground).steps.is_treadmill
        return gait.belt if is_walk else STILL
