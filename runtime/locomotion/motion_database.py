"""A database of motion: what the feet and the path are like at each moment of some clips, and its search.

Level vectors are complex numbers as the character sees them, real ahead and imaginary to its left.
"""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Hashable, Sequence
from itertools import accumulate
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

import numpy as np

from ..analysis.bone_tracks import bone_tracks
from ..analysis.feet import Foot
from ..analysis.gait import gait_of
from ..animation.clip import Clip
from ..jobs import finish
from ..maths.arrays import Flags, Floats
from ..rig.ground_space import GroundSpace
from ..rig.pose import Layout
from ..rig.sides import Sides
from .body_path import CREEP, BodyPath
from .trajectory import HORIZONS, STANDING, Trajectory

#: Moments a second.
RATE = 60.0
#: In seconds: beyond a clip's end, its path goes on as in this last part.
_LAST = 0.25
#: In seconds: no jump goes to a clip's last stretch, or to this near the moment that plays.
_TAIL = 1 / 3
#: In swings of a foot: nor does one go back by less, or it would put off a step for ever. A stride is longer.
_REPEAT = 1.15
#: On a path, a moment that ends up slower than this fraction of the asked speed will not do.
_DAWDLE = 0.4
#: In an idle, the feet stay below this multiple of the speed that counts as standing.
_SHUFFLE = 4
#: In radians: how far a straight walk's path and hips stray from straight ahead.
_WOBBLE = 0.15
#: Features are whole numbers, so many to a standard deviation and no larger than the bound. Sums of their
#: products are then exact in 32 bits, so every machine finds the same match however it orders them.
_GRAIN, _BOUND = 40, 400


class FeatureWeights(NamedTuple):
    """Of the groups of features, in their order."""

    feet: float
    feet_velocity: float
    hips_velocity: float
    path: float
    facing: float


class ClipFeatures:
    """One clip on one skeleton."""

    def __init__(self, clip: Clip, layout: Layout, ground: GroundSpace, feet: Sequence[Foot]) -> None:
        sampler, gait = clip.sampler(layout), gait_of(clip, layout, ground, feet)
        #: In moments: the shortest jump back within the clip.
        self.repeat = round(max(_TAIL, _REPEAT * gait.swing) * RATE)
        #: A character that is slower is standing.
        self.creep = CREEP * ground.size
        #: The seconds of it that are used.
        self.length = (gait.walking[1] - clip.start) / clip.frame_rate
        self.track = BodyPath(clip, sampler, ground, gait)
        seconds = np.arange(math.floor(self.length * RATE) + 1) / RATE
        held = self.track.anchor(0.0, True).inverse().then(ground.stance)
        path = np.array([self.track.travelled(each).then(held) for each in seconds.tolist()])
        positions, yaws = path[:, 0] + 1j * path[:, 1], path[:, 3]
        back = np.exp(-1j * yaws)[:, None]

        bones = [*(foot.bones[0] for foot in feet), ground.hips]
        frames = clip.start + seconds * clip.frame_rate
        *ankles, hips = finish(
            bone_tracks(clip, layout, ground, bones, frames, ground.driven_values)
        ).swapaxes(0, 1)
        joints = [*(foot.points(each) for foot, each in zip(feet, ankles, strict=True)), hips[:, :3, 3]]
        points = np.stack(joints, axis=1) @ ground.axes.T + seconds[:, None, None] * self.track.belt[:3]
        level, heights = points[..., 0] + 1j * points[..., 1], points[..., 2]
        moves, rises = (np.gradient(each, 1 / RATE, axis=0) for each in (level, heights))

        # Beyond its end, a clip goes straight on as it last went.
        last = min(round(_LAST * RATE), len(seconds) - 1)
        pace = (positions[-1] - positions[-1 - last]) * RATE / last
        later = seconds[:, None] + HORIZONS
        ahead = np.interp(later, seconds, positions) + pace * np.maximum(later - seconds[-1], 0.0)
        turns = np.interp(later, seconds, yaws) - yaws[:, None]
        way, facing = _without_wobble((ahead - positions[:, None]) * back, turns)
        groups = (
            ((level[:, :-1] - positions[:, None]) * back, heights[:, :-1]),
            (moves[:, :-1] * back, rises[:, :-1]),
            (moves[:, -1:] * back, rises[:, -1:]),
            (way,),
            (facing,),
        )
        others = Sides().partners([ground.skeleton.bones[foot.bones[0]].name for foot in feet])
        #: (moment, feature) for each group, as it is and mirrored.
        self.groups = [_columns(*group) for group in groups]
        self.mirrored = [
            _columns(*(part[:, others if index < 2 else slice(None)].conj() for part in group))
            for index, group in enumerate(groups)
        ]


def features_of(clip: Clip, layout: Layout, ground: GroundSpace, feet: Sequence[Foot]) -> ClipFeatures:
    key = ClipFeatures, layout, ground.signature, *(tuple(foot.bones) for foot in feet)
    if key not in clip.derived:
        clip.derived[key] = ClipFeatures(clip, layout, ground, feet)
    return clip.derived[key]


class Match(NamedTuple):
    #: Its index among the database's takes.
    take: int
    seconds: float


class MotionDatabase:
    """A take is a clip, or after all of those its mirror image."""

    def __init__(self, motions: Sequence[ClipFeatures], is_mirrored: bool, weights: FeatureWeights) -> None:
        takes = [motion.groups for motion in motions] + [motion.mirrored for motion in motions] * is_mirrored
        groups = [np.concatenate(parts) for parts in zip(*takes, strict=True)]
        self._starts = list(accumulate((len(take[0]) for take in takes), initial=0))
        self._repeats = [motion.repeat for motion in motions]
        self._reaches = np.hypot(groups[3][:, 0], groups[3][:, len(HORIZONS)]).tolist()
        # A group that hardly varies, such as the facing in straight walks, must not be blown up.
        floors = [0.05 * np.abs(group).mean() for group in groups]
        deviations = (group.std(axis=0).mean() for group in groups)
        spreads = [max(own, floor) or 1.0 for own, floor in zip(deviations, floors, strict=True)]
        self._grain = _GRAIN / (max(weights) or 1.0)
        gains = np.array(weights) * self._grain / spreads
        self._gains = np.repeat(gains, [group.shape[1] for group in groups])
        features = np.hstack(groups)
        self._mean, self._own = features.mean(axis=0), features.shape[1] - 4 * len(HORIZONS)
        self._features = np.asfortranarray(self._coded(features, slice(None)))
        self._sizes = (self._features**2).sum(axis=1)
        self._open = self._sizes.copy()
        for first, after in zip(self._starts, self._starts[1:], strict=False):
            self._open[after - min(round(_TAIL * RATE), (after - first) // 2) : after] = np.inf
        ahead = self._features[:, self._own :]
        self._bounds = ahead.min(axis=0), ahead.max(axis=0)
        x, y = np.split(groups[3], 2, axis=1)
        #: How far each moment goes between the last two horizons, and those of the open ones in order.
        self._paces = np.hypot(x[:, -1] - x[:, -2], y[:, -1] - y[:, -2])
        self._ways = np.hypot(x[:, -1], y[:, -1])
        self._furthest = float(self._ways[np.isfinite(self._open)].max())
        self._creep = motions[0].creep
        self._is_resting = self._ways < self._creep * HORIZONS[-1]
        is_calm = self._is_resting & (np.abs(groups[1]).max(axis=1) < _SHUFFLE * self._creep)
        #: The moments of the takes that stand all through.
        self._is_idle = np.repeat(np.logical_and.reduceat(is_calm, self._starts[:-1]), np.diff(self._starts))
        self.can_stand = bool(np.isfinite(self._open[self._is_resting]).any())
        self._ranked = np.sort(self._paces[np.isfinite(self._open)]).tolist()

    def reach(self, match: Match) -> float:
        """How far the character goes from there until the first horizon."""
        return self._reaches[self._row(match)]

    def way(self, match: Match) -> float:
        """How far it goes until the last horizon."""
        return float(self._ways[self._row(match)])

    def search(
        self,
        playing: Match | None,
        trajectory: Trajectory,
        margin: float | None,
        is_steered: bool = False,
        least_way: float = 0.0,
    ) -> Match | None:
        """The best moment to go on from. With a margin, None unless it beats the one that plays by that.

        A character that `is_steered` keeps going through a bend to which standing would be a nearer match.
        Nor does it take a moment whose `way` is less than `least_way`, and it stands if it is asked to.
        """
        row = self._row(playing) if playing else 0
        query = 2 * np.concatenate(
            (self._features[row, : self._own] * bool(playing), self._wanted(trajectory))
        )
        # A matrix product would start threads, which stall for milliseconds while the machine is busy.
        costs = self._open - np.einsum("ij,j->i", self._features, query)
        bar, is_fit = math.inf, self._fitting(trajectory, least_way, row) if is_steered else None
        if margin is None and trajectory == STANDING and self._is_idle.any():
            # The end of a stop matches itself best, and the character would freeze there.
            is_fit = self._is_idle
        if playing and margin is not None:
            first, after = self._starts[playing.take : playing.take + 2]
            back = self._repeats[playing.take % len(self._repeats)]
            costs[max(row - back, first) : min(row + round(_TAIL * RATE), after)] = np.inf
            if is_fit is None or is_fit[row]:
                bar = float(self._sizes[row] - self._features[row] @ query) - margin * self._grain**2
        best = int(costs.argmin())
        if is_fit is not None and not is_fit[best]:
            costs[~is_fit] = np.inf
            best = int(costs.argmin())
        take = bisect_right(self._starts, best) - 1
        moment = best - self._starts[take]
        # A loop goes on from its very start, where the velocities are a little off for want of a past.
        moment *= margin is not None or moment > 2
        return Match(take, moment / RATE) if costs[best] < bar else None

    def _wanted(self, trajectory: Trajectory) -> Floats:
        x, y, _, yaw = np.array(trajectory).T
        way, facing = _without_wobble(x + 1j * y, yaw)
        features = np.concatenate((way.real, way.imag, facing.real, facing.imag))
        # A turn that no clip holds must not outweigh all else.
        return self._coded(features, slice(self._own, None)).clip(*self._bounds)

    def _fitting(self, trajectory: Trajectory, least_way: float, row: int) -> Flags | None:
        """The moments that will do on a path. None if all will."""
        if trajectory != STANDING:
            least_way *= least_way < self._furthest
            return (self._paces >= self._least_pace(trajectory)) & (self._ways >= least_way)
        if not self.can_stand:
            return None
        is_fit = self._is_resting.copy()
        # A stop may play to its end.
        is_fit[row] = self._paces[row] < self._creep * HORIZONS[0]
        return is_fit

    def _least_pace(self, trajectory: Trajectory) -> float:
        """None is asked for if all that would be left is as much too fast."""
        wanted = math.dist(trajectory[-1][:2], trajectory[-2][:2])
        least = _DAWDLE * min(wanted, self._ranked[-1])
        return least if _DAWDLE * self._ranked[bisect_left(self._ranked, least)] <= wanted else 0.0

    def _row(self, match: Match) -> int:
        return min(self._starts[match.take] + round(match.seconds * RATE), self._starts[match.take + 1] - 1)

    def _coded(self, features: Floats, columns: slice) -> Floats:
        scaled = (features - self._mean[columns]) * self._gains[columns]
        return scaled.round().clip(-_BOUND, _BOUND).astype(np.float32)


_databases: "WeakValueDictionary[Hashable, MotionDatabase]" = WeakValueDictionary()


def database_of(
    motions: Sequence[ClipFeatures], is_mirrored: bool, weights: FeatureWeights
) -> MotionDatabase:
    """A crowd shares one."""
    key = *motions, is_mirrored, weights
    return _databases.get(key) or _databases.setdefault(key, MotionDatabase(motions, is_mirrored, weights))


def _without_wobble(positions: Any, yaws: Floats) -> tuple[Any, Any]:
    """Positions ahead and facings, less the small angles that any straight walk has.

    In a bend, the search would else play the one step that happens to lean that way, over and over.
    """
    bearings = np.angle(positions).clip(-_WOBBLE, _WOBBLE)
    return positions * np.exp(-1j * bearings), np.exp(1j * (yaws - yaws.clip(-_WOBBLE, _WOBBLE)))


def _columns(level: Floats, *heights: Floats) -> Floats:
    return np.hstack((level.real, level.imag, *heights))
