"""Cutting from a clip the part that a locomotion graph plays: a stride, a stand or a jump."""

import cmath
import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..animation.blending import blend
from ..maths.arrays import Floats
from .gait import cruising, runs
from .motion import Motion, Seam

#: In seconds: the shortest stride, the longest, and the time in which a difference in speed opens a gap.
_QUICKEST, _SLOWEST, _MOMENTUM = 0.25, 5.0, 0.1
#: In seconds: what a jump keeps of its crouch and of its landing.
_CROUCH, _LANDING = 0.5, 0.6
#: In legs: a foot's lowest joint is at most this far under the ground, and this much higher than at rest.
_SUNK, _HOVERING = 0.06, 0.04
#: In legs: a clip that plays nearer to the rig's place is meant to play there.
NEAR = 0.3
#: In legs: how far the body may be from its start at the end of a loop.
_DRIFTS = {"closed": 0.01, "open": 0.06}
#: In legs: how high that joint may be over the ground, where the rest pose does not tell.
_HIGHEST = 0.2


class Cut:
    """Lengths are in legs, and angles to the left of the way that the rig faces at rest."""

    def __init__(self, motion: Motion, first: int = 0, last: int | None = None) -> None:
        """From one sample of the motion's track to another. By default, all of it."""
        whole = motion.track
        self.motion, self.track = motion, whole.part(first, len(whole.seconds) - 1 if last is None else last)
        self.start, self.end = self.track.seconds[[0, -1]].tolist()
        self.is_trimmed = self.track.length < motion.clip.length - 1e-6
        self.travel = complex(self.track.path[-1] - self.track.path[0])
        self.travels = motion.steps.travels if motion.has_legs else abs(self.travel) > 0.5
        self.facing = math.remainder(float(self.track.facing.mean()), math.tau)

    @cached_property
    def seam(self) -> Seam:
        """As it is played, when a drift of the whole body shows too."""
        if self.track.length < self.motion.track.length:
            return "none"
        seam, turn = self.motion.seam, abs(self.track.facing[-1] - self.track.facing[0])
        drift = max(turn / 2, 0.0 if self.travels else abs(self.travel))
        return "rough" if drift > _DRIFTS.get(seam, math.inf) else seam

    @cached_property
    def heading(self) -> float:
        """The way that it goes."""
        if self.travels or not self.motion.has_legs:
            return cmath.phase(self.travel)
        return math.remainder(self.facing + self.motion.steps.direction, math.tau)

    @cached_property
    def offset(self) -> float:
        """How far from the rig's place it plays, once its travel is taken out."""
        path = self.track.path
        return float(abs((path - np.linspace(0, 1, len(path)) * self.travel).mean()))

    @property
    def has_footsteps(self) -> bool:
        return any(self.start - 1e-6 <= at < self.end for at, _ in self.motion.footsteps)

    @property
    def is_set(self) -> bool:
        """Whether it is a loop at the rig's place, as clips are that were made to go together."""
        return self.seam != "none" and self.offset < NEAR

    @cached_property
    def lift(self) -> float:
        """What brings its feet onto the ground, which is the rig's floor or else its origin. Mostly 0."""
        body, track = self.track.body, self.motion.track
        if not body.feet or self.motion.kind == "jump":
            return 0.0
        lowest = float(np.quantile(track.points[:, body.feet, 2].min(axis=(1, 2)), 0.05))
        planted = float(body.stance[body.feet, 2].min()) - body.floor
        # Without a toe joint, a run on the balls of the feet looks like hovering.
        has_toes = body.ground.body.legs[0].toe is not None
        highest = planted + _HOVERING * (1 if has_toes else 2.5) if planted > 1e-6 else _HIGHEST
        if -_SUNK < lowest - body.floor < highest or -_SUNK < lowest < (_HIGHEST if body.floor else 0.0):
            return 0.0
        return min(body.floor, 0.0, key=lambda ground: abs(lowest - ground)) + planted - lowest


def steady_cycle(motion: Motion) -> Cut:
    """All of a loop. Of any other take, the stride that is most even, straight and alike at both ends."""
    if not motion.has_legs or _is_cycle(motion):
        return Cut(motion)
    track, steps = motion.track, motion.steps
    joints = track.shape.reshape(len(track.shape), -1)
    features = np.hstack((joints, _MOMENTUM * track.velocity(joints))) / math.sqrt(track.shape.shape[1])
    counts = np.array([np.searchsorted(each, track.seconds) for each in steps.stances[:2]], dtype=float)
    usual = cruising(steps.pace)
    oddness = np.cumsum(np.abs(steps.pace - usual) / (usual or 1.0))
    best, first, last = math.inf, 0, len(joints) - 1
    for apart in range(track.samples(_QUICKEST), min(track.samples(_SLOWEST), len(joints))):

        def change(values: Floats, apart: int = apart) -> Floats:
            return values[apart:] - values[:-apart]

        costs = np.linalg.norm(change(features), axis=1)
        costs += 0.1 * (np.abs(change(track.facing)) + change(oddness) / apart)
        costs[(change(counts.T) != 1).any(axis=1)] = math.inf
        if costs.min() < best:
            best, first, last = costs.min(), int(costs.argmin()), int(costs.argmin()) + apart
    return Cut(motion, first, last)


def _is_cycle(motion: Motion) -> bool:
    """A take that stands at both ends also ends as it began, and a long one may do so by chance."""
    if not motion.is_loop:
        return False
    is_standing, edge = motion.is_standing, motion.track.samples(0.2)
    waits = is_standing[:edge].all() or is_standing[-edge:].all()
    if motion.steps.strides <= 1:
        return not (waits and is_standing.mean() > 0.4)
    return not waits and motion.steps.is_straight and (motion.seam != "rough" or motion.steps.strides == 2)


def standing(motion: Motion) -> Cut | None:
    """The longest time in which it stands at ease, which a T-pose is not."""
    if not motion.has_legs:
        return None
    track = motion.track
    is_calm = np.abs(track.velocity(track.points)).max(axis=(1, 2)) < 0.5
    spans = runs(motion.is_standing & is_calm & (track.hands < -0.6) & (track.rise > 0.85))
    first, after = max(spans, key=lambda span: span[1] - span[0], default=(0, 0))
    return Cut(motion, first, after - 1) if after - first > 2 else None


def leap(motion: Motion) -> Cut:
    """Without the waiting that a capture has before and after its jump."""
    track = motion.track
    if not (motion.has_legs and motion.flights) or (motion.seam == "closed" and not motion.steps.travels):
        return Cut(motion)
    first, after = motion.flights[0]
    last = min(after + track.samples(_LANDING), len(track.seconds) - 1)
    return Cut(motion, max(first - track.samples(_CROUCH), 0), last)


class MidStride(NamedTuple):
    """Two moments of a stride, whose even blend stands on both feet."""

    seconds: tuple[float, float]
    #: In legs: what brings that blend onto the ground.
    lift: float


def mid_stride(cut: Cut) -> MidStride:
    """Those whose blend has the straightest legs and the most level feet."""
    clip, body = cut.motion.clip, cut.track.body
    half = cut.track.length / max(round(len(cut.motion.steps.stances[0]) * (cut.seam != "none")), 1) / 2
    early = cut.start + half * np.arange(12) / 12
    sampler = clip.sampler(cut.motion.layout)
    poses = (sampler(clip.start + each[:, None] * clip.frame_rate) for each in (early, early + half))
    points = body.of(blend(np.full((len(early), 2), 0.5), *poses))
    soles = body.soles(points)
    best = int(
        (points[:, body.hips, 2].mean(axis=1) - soles.min(axis=1) - 2 * np.ptp(soles, axis=1)).argmax()
    )
    ground = float(np.quantile(cut.track.soles.min(axis=1), 0.15)) + cut.lift
    return MidStride((float(early[best]), float(early[best] + half)), ground - float(soles[best].min()))
