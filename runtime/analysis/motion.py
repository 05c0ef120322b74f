"""The class of a clip's motion, and whether it loops."""

from collections.abc import Mapping
from functools import cached_property
from typing import Literal

import numpy as np

from ..animation.clip import Clip
from ..jobs import Job, finish
from ..maths.arrays import Flags, length
from ..rig.ground_space import GroundSpace
from ..rig.pose import Layout
from .body_track import BodyPoints, BodyTrack
from .clip_names import read_name
from .gait import require_length, runs
from .steps import Steps, correlation

Kind = Literal["idle", "walk", "run", "turn", "start", "stop", "jump", "other"]
#: The last pose repeats the first, is one frame before it, is only near to it, or is another pose.
Seam = Literal["closed", "open", "rough", "none"]

#: In legs: joints that are this near are in one place, and this near in much the same pose.
_SAME, _NEAR = 0.015, 0.15
#: A body that leans by more radians, or whose hips are below this share of their height, is not on its feet.
_FALLEN, _SEATED = 1.1, 0.55
#: In radians: a turn is at least this, and a spin more than this.
_TURN, _SPIN = 0.55, 3.7
#: The most strides in a turn, and in a start or a stop. A take of more is a walk or a run.
_LONG, _BRIEF = 5, 3
#: In legs: how far a jump lifts the feet and the hips.
_LEAP = 0.25


class Motion:
    """Judged by the joints' motion in leg lengths. The clip's name decides only what that leaves open."""

    def __init__(self, clip: Clip, layout: Layout, track: BodyTrack) -> None:
        self.clip, self.layout, self.name = clip, layout, read_name(clip.name)
        self.has_legs = bool(track.body.feet)
        #: Of the part that holds the motion.
        self.track = _without_held_end(track)

    @cached_property
    def seam(self) -> Seam:
        shape = self.track.shape
        gap, step = shape[0] - shape[-1], (shape[1] - shape[0] + shape[-1] - shape[-2]) / 2
        step /= self.clip.frame_rate * self.track.dt
        if length(gap).max() < _SAME:
            return "closed"
        if np.linalg.norm(gap - step) < 0.5 * np.linalg.norm(gap):
            return "open"
        # A loop that was open at one frame rate lacks a few frames at a higher one.
        if any(np.linalg.norm(gap - frames * step) < 0.5 * np.linalg.norm(gap) for frames in (2, 4)):
            return "rough"
        # Standing is near to the middle of a step, but for its speed.
        slower, faster = sorted(length(self.track.velocity(self.track.points)[[0, -1]]).mean(axis=(1, 2)))
        return "rough" if length(gap).max() < _NEAR and faster < 3 * slower + 0.3 else "none"

    @property
    def is_loop(self) -> bool:
        return self.seam != "none"

    @cached_property
    def steps(self) -> Steps:
        return Steps(self.track, self.is_loop)

    @cached_property
    def turn(self) -> float:
        """In radians to the left, from start to end."""
        facing = self.track.facing if self.is_loop or not self.has_legs else self.steps.facing
        return float(facing[-1] - facing[0])

    @property
    def direction(self) -> float:
        """In radians to the left of the way that the body faces. 0 if it goes nowhere."""
        is_going = self.has_legs and (self.steps.travels or self.kind in ("walk", "run", "start", "stop"))
        return self.steps.direction if is_going else 0.0

    @cached_property
    def kind(self) -> Kind:
        if not self.has_legs:
            return "other" if self.name.doubts or not self.name.kind else self.name.kind  # type: ignore[return-value]
        if self._is_jump():
            return "jump"
        if not self._is_upright():
            return "other"
        if self._is_stepping():
            return self._change() or self.gait
        if self._is_turn_on_the_spot():
            return "turn"
        return "idle" if self._is_idle() else "other"

    @cached_property
    def gait(self) -> Literal["walk", "run"]:
        """Which of the two its steps are. No one sign holds for every body and style, so several vote."""
        steps, track, body = self.steps, self.track, self.track.body.ground.body
        moving = steps.pace > 0.5 * np.quantile(steps.pace, 0.9)
        cadence = np.mean([len(each) for each in steps.stances]) / (moving.mean() * track.length)
        if any(len(leg.bones) < 3 for leg in body.legs):
            votes = [(cadence - 1.7) / 0.3]
        elif body.kind == "quadruped":
            # The hind legs of a gallop swing together.
            votes = [(steps.speed - 3.2) / 1.0, (0.3 - steps.alternation) / 0.5]
        else:
            # A walk vaults over the standing leg, and a run sinks onto it.
            spread, heights = np.abs(steps.reach[:, 0] - steps.reach[:, 1]), track.hips[:, 2]
            bounce = correlation(spread[moving], (heights - track.smoothed(heights, 0.5))[moving])
            votes = [(steps.speed - 2.5) / 0.6, bounce, (cadence - 1.15) / 0.5]
        hint = {"run": 1.0, "walk": -1.0}.get(self.name.kind, 0.0)
        return "run" if np.clip(votes, -2, 2).sum() + hint > 0 else "walk"

    @cached_property
    def footsteps(self) -> list[tuple[float, str]]:
        """The middle of each contact in seconds, with the foot's label.

        Of four legs only one counts, as they fall in another order in each gait.
        """
        body = self.track.body.ground.body
        legs = body.legs[: 2 if body.kind == "biped" else 1]
        return sorted((at, leg.label) for i, leg in enumerate(legs) for at in self.steps.stances[i].tolist())

    @cached_property
    def is_standing(self) -> Flags:
        """On each frame: whether it is upright with all feet still on the ground."""
        track = self.track
        is_still = np.abs(track.velocity(track.feet)).max(axis=1) < 0.25
        is_down = np.ptp(track.soles, axis=1) + track.clearance < 0.15
        return is_still & is_down & (track.tilt < 0.6) & (track.rise > 0.75)

    @cached_property
    def flights(self) -> list[list[int]]:
        """The runs of frames in which it is off the ground, and gets nearly as high as it ever does."""
        heights = self.track.clearance / (self.track.clearance.max() or 1.0)
        return [[first, after] for first, after in runs(heights > 0.15) if heights[first:after].max() > 0.7]

    def _is_upright(self) -> bool:
        track = self.track
        is_down = (track.tilt > _FALLEN) | (track.rise < _SEATED)
        climb = abs(track.clearance[-1] - track.clearance[0]) if self.steps.travels else 0.0
        return bool(is_down.mean() < 0.08 and climb < 2 * _LEAP)

    def _is_jump(self) -> bool:
        track, steps = self.track, self.steps
        top = int(track.clearance.argmax())
        if max(track.tilt[[0, -1]]) > _FALLEN or min(track.rise[[0, -1]]) < _SEATED / 2:
            return False
        if self.name.kind == "jump":
            # It may be only the take-off, the time in the air or the landing.
            return bool(np.ptp(track.hips[:, 2]) > _LEAP / 2 or track.soles.min() > track.body.floor + 0.05)
        # A seat lifts the feet too, but they do not come down again.
        is_high = min(track.clearance[top] - track.clearance[[0, -1]].max(), np.ptp(track.hips[:, 2])) > _LEAP
        is_named_gait = self.name.kind in ("walk", "run")
        if not is_high or is_named_gait or track.tilt.max() > 1.5 * _FALLEN or np.ptp(track.facing) > 2:
            return False
        is_gallop = self.is_loop and steps.lifts.min() > 0.3 and track.clearance[top] < 1.5 * _LEAP
        return bool(len(self.flights) == 1 and not is_gallop)

    def _is_stepping(self) -> bool:
        steps = self.steps
        if not steps.strides and not (steps.travels and steps.passing > 0.15):
            return False
        if steps.travels:
            # In a dance the feet are busy, and the body gets nowhere.
            is_carried = abs(steps.travel) > 0.5 * steps.effort.mean() * self.track.length
            is_in_turn = steps.passing > 0.15 and steps.alternation > 0
            return bool(is_carried and (is_in_turn or steps.strides > 1 or self.is_loop))
        return steps.is_treadmill or (steps.swing_alike and self.name.kind in ("walk", "run"))

    def _change(self) -> Kind | None:
        """What a short take of steps does besides."""
        steps = self.steps
        if abs(self.turn) > _TURN and steps.strides <= _LONG:
            return "turn" if abs(self.turn) < _SPIN else "other"
        if self.is_loop or steps.strides > _BRIEF:
            return None
        edge, slow = self.track.samples(0.15), 0.3 * np.quantile(steps.pace, 0.9)
        starts, stops = steps.pace[:edge].mean() < slow, steps.pace[-edge:].mean() < slow
        return None if starts == stops else "start" if starts else "stop"

    def _is_turn_on_the_spot(self) -> bool:
        """It ends standing as it began, and its arms do nothing much."""
        is_alike = length(self.track.shape[-1] - self.track.shape[0]).max() < 2 * _NEAR
        return bool(_TURN < abs(self.turn) < _SPIN and is_alike and np.ptp(self.track.hands) < 0.6)

    def _is_idle(self) -> bool:
        track = self.track
        speeds = length(track.velocity(track.points))[..., 0]
        is_named = self.name.kind == "idle"
        # Legs may be modelled stretched, and be bent in every clip.
        if self.name.doubts > is_named or track.rise.min() < (
            _SEATED if is_named and not self.name.doubts else 0.72
        ):
            return False
        if is_named:
            return bool(self.is_standing.mean() > 0.5 and speeds.mean() < 0.8)
        # An animal may lower its head to the ground, but a hand that goes as far makes a gesture.
        reach = length(np.ptp(track.shape[:, track.body.hands or track.body.hips], axis=0)).max()
        # Over some seconds, it may look around.
        is_slow = np.quantile(speeds.max(axis=1), 0.9) < (0.6 if track.length < 3 else 1.5)
        is_calm = 0.002 < speeds.mean() < 0.2 and is_slow and reach < 0.45
        return bool(is_calm and self.is_standing.mean() > 0.85 and track.length > 0.8)


def motion_of(clip: Clip, layout: Layout, ground: GroundSpace) -> Motion:
    return finish(measure_motion(clip, layout, ground))


def measure_motion(
    clip: Clip, layout: Layout, ground: GroundSpace, driven_values: Mapping[str, float] | None = None
) -> Job[Motion]:
    """Kept with the clip."""
    require_length(clip)
    driven_values = driven_values or ground.driven_values
    key = Motion, clip.name, layout, ground.signature, tuple(driven_values.items())
    if key not in clip.derived:
        track = yield from BodyPoints(ground, driven_values).track(clip, layout)
        clip.derived[key] = Motion(clip, layout, track)
    motion: Motion = clip.derived[key]
    return motion


def _without_held_end(track: BodyTrack) -> BodyTrack:
    """One stray key makes an action longer than its cycle, and the last pose is then held in mid-stride."""
    if not track.body.feet:
        return track
    away = length(track.points - track.points[-1]).max(axis=(1, 2))
    last = int(np.flatnonzero(away > _SAME / 4).max(initial=0)) + 1
    is_cycle = last >= 8 and away[0] < _NEAR and min(away[last - 3], abs(away[2] - away[0])) > _SAME
    return track.part(0, last) if is_cycle and last < 0.9 * len(away) else track
