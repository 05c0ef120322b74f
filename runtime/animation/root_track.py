"""The root motion in one clip: the path that is taken out of it, and the pose that is left."""

import math
from bisect import bisect_right
from collections.abc import Iterator
from copy import copy
from typing import NamedTuple

import numpy as np

from ..maths.arrays import Flags, Floats, length, unit
from ..maths.root_delta import STILL, RootDelta
from ..rig.ground_space import ApplyRootDelta, GroundSpace
from ..rig.pose import WEIGHT, Pose
from .clip import Clip, Sampler

#: Frames sampled at once, which bounds the memory that a long clip takes.
_BATCH = 256
#: A channel that changes by less than this stands still.
_STILL = 1e-5
#: In sizes of the rig: a clip that goes further leaves no control bone behind that belongs to the body.
_FAR = 0.6
#: In sizes of the rig and in radians: how far a still bone may be from its rest pose and count as there.
_AWAY = 0.05
#: In legs: a part of a clip that ends nearer to where it began plays on the spot.
_SPOT = 0.2
#: The cosines of a bone's tilt at which it is still upright, and at which it has gone over.
_UPRIGHT, _OVER = 0.7, -0.35


class RootMotionAxes(NamedTuple):
    horizontal: bool
    vertical: bool
    yaw: bool


class RootTrack:
    """The path is a table. What it misses between its rows stays in the pose, so nothing is lost."""

    #: For the nodes that play it to show.
    warning = ""

    def __init__(
        self,
        clip: Clip,
        sampler: Sampler,
        ground: GroundSpace,
        source: str,
        parts: RootMotionAxes,
        belt: RootDelta = STILL,
        smoothing: tuple[float, float] = (0.0, 0.0),
        is_steady: bool = False,
    ) -> None:
        """`belt` is how far a clip that plays on the spot would go in a second.

        Sway that is quicker than `smoothing` seconds, in position and in yaw, is left in the pose.
        A track that `is_steady` will be made straight, so it can follow the hips however they sway.
        """
        self._ground, self._parts, self._belt = ground, parts, belt
        frames = np.union1d(clip.spline.knots, np.arange(clip.start, clip.end, 0.5))
        self._first = sampler(frames[:1])
        self._is_moving = np.zeros(self._first.data.shape[-1], dtype=bool)
        candidates, tables = [ground.root, ground.hips], []
        for batch in np.array_split(frames, len(frames) // _BATCH + 1):
            pose = sampler(batch[:, None])
            self._is_moving |= (np.abs(pose.data - self._first.data) > _STILL).any(axis=(0, 1))
            tables.append(self._ground_transforms(pose, candidates))
        positions, rotations = map(np.concatenate, zip(*tables, strict=True))
        yaws = np.column_stack([_yaws(frames, each) for each in rotations.swapaxes(0, 1)])
        table = np.concatenate((positions, yaws[..., None]), axis=-1)
        table *= (parts.horizontal, parts.horizontal, parts.vertical, parts.yaw)
        root_moves = (np.ptp(table[:, 0], axis=0) / [*[ground.size] * 3, 1] > 10 * _STILL).any()
        from_root = source == "root" or any(belt) or (source != "hips" and root_moves)
        if is_steady and source != "root" and ground.root in ground.skeleton.ancestry(ground.hips):
            from_root = False
        #: The bone that the motion is taken from.
        self.bone = candidates[not from_root]
        self._seconds = ((frames - clip.start) / clip.frame_rate).tolist()
        path = table[:, int(not from_root)]
        for columns, width in zip((slice(0, 2), slice(3, 4)), smoothing, strict=True):
            if width and clip.length:
                path[:, columns] = _smoothed(np.array(self._seconds), path[:, columns], width)
        self._path = [RootDelta(*row) for row in path.tolist()]
        #: The pose operation that takes the motion out.
        self.apply_delta = ApplyRootDelta(ground, self._bones_to_offset(sampler, frames, path), self._first)

    def straightened(self, start: float, end: float) -> "RootTrack":
        """It goes evenly through the middle of this part of the path, and leaves the sway in the pose."""
        seconds = np.linspace(start, end, 33)
        path = np.array([self.at(each) for each in seconds.tolist()])
        travel = path[-1] - path[0]
        travel[:2] *= math.hypot(*travel[:2]) > _SPOT * self._ground.body.leg_length
        line = np.outer(np.linspace(0, 1, 33), travel)
        first = (path - line)[:-1].mean(axis=0)
        track = copy(self)
        track._seconds, track._path = (
            [start, end],
            [RootDelta(*row) for row in (first + line[[0, -1]]).tolist()],
        )
        return track

    def at(self, seconds: float) -> RootDelta:
        after = bisect_right(self._seconds, seconds, 1)
        if after == len(self._path):
            return self._path[-1]
        early, late = self._seconds[after - 1 : after + 1]
        fraction = (seconds - early) / (late - early)
        return self._path[after - 1].scaled(1 - fraction).plus(self._path[after].scaled(fraction))

    def travelled(self, seconds: float) -> RootDelta:
        """What is taken out of the pose, and what the feet add to that."""
        root_delta = self.at(seconds)
        return root_delta if self._belt is STILL else root_delta.plus(self._belt.scaled(seconds))

    def anchor(self, seconds: float, is_aligned: bool) -> RootDelta:
        """Where the bone is held: as it is at this time, or else over its rest position and facing ahead."""
        root_delta = self.at(seconds)
        if not is_aligned:
            return root_delta
        x, y, _ = self._ground.axes @ self._ground.body.stance[self.bone, :3, 3] * self._parts.horizontal
        return RootDelta(float(x), float(y), root_delta.z)

    def _ground_transforms(self, pose: Pose, bones: list[int]) -> tuple[Floats, Floats]:
        """In ground space: (..., bone, 3) the position, and (..., bone, 3, 3) the rotation since rest."""
        axes, skeleton = self._ground.axes, self._ground.skeleton
        matrices = axes @ skeleton.matrices(pose, bones)[..., :3, :]
        unscaled = unit(matrices[..., :3].swapaxes(-1, -2)).swapaxes(-1, -2)
        return matrices[..., 3], unscaled @ np.linalg.inv(axes @ self._ground.body.stance[bones, :3, :3])

    def _bones_to_offset(self, sampler: Sampler, frames: Floats, path: Floats) -> list[int]:
        """On a control rig, those whose own channels go along, if the clip goes far enough to tell.

        To move a still root back under them would give the same pose, but one that does not blend.
        """
        ground, gone = self._ground, path[:, :2] - path[0, :2]
        way = gone[furthest := int(length(gone).argmax())]
        if length(way) < _FAR * ground.size or not any(bone.constraints for bone in ground.skeleton.bones):
            return ground.independent(list(self._topmost_moving(self._first.data[WEIGHT] > 0)))
        bones = list(range(len(ground.skeleton.bones)))
        before, after = self._ground_transforms(sampler(frames[[0, furthest], None]), bones)[0][..., :2]
        return list(self._topmost_moving((after - before) @ way > 0.5 * way @ way))

    def _is_away(self, bone: int) -> bool:
        """Whether it stands or faces elsewhere than at rest. Left so, it would swing the body in a blend."""
        (position,), (rotation,) = self._ground_transforms(self._first, [bone])
        offset = position - self._ground.axes @ self._ground.body.stance[bone, :3, 3]
        yaw = _yaws(np.zeros(1), rotation[None])[0]
        return bool(max(math.hypot(*offset[:2]) / self._ground.size, abs(yaw)) > _AWAY)

    def _topmost_moving(self, counts: Flags) -> Iterator[int]:
        """The topmost bone that moves the source, and those beside it that count, such as IK feet."""
        skeleton = self._ground.skeleton
        chain = skeleton.ancestry(self.bone)
        top = next(
            (bone for bone in reversed(chain) if self._is_moving[bone] or self._is_away(bone)), self.bone
        )
        yield top
        still = chain[chain.index(top) + 1 :]
        beside = [bone for parent in (*still, -1) for bone in skeleton.children[parent] if bone not in chain]
        for bone in beside:
            if counts[bone]:
                yield bone
            else:
                beside += skeleton.children[bone]


def _yaws(frames: Floats, rotations: Floats) -> Floats:
    """The twist about the up axis, unwrapped.

    A bone that is upside down has none, and near there the least wobble spins it. So all through a roll or a
    flip, the yaw goes the short way from that before to that after.
    """
    is_tilted = rotations[:, 2, 2] < _UPRIGHT
    if is_tilted.all() and rotations[0, 2, 2] < _OVER:
        rotations = rotations @ np.linalg.pinv(rotations[0])
        is_tilted = rotations[:, 2, 2] < _UPRIGHT
    yaws = np.arctan2(rotations[:, 1, 0] - rotations[:, 0, 1], rotations[:, 0, 0] + rotations[:, 1, 1])
    # All frames of one tilt have the same number of upright ones before them.
    tilts = np.cumsum(~is_tilted)
    is_known = ~(is_tilted & np.isin(tilts, tilts[rotations[:, 2, 2] < _OVER]))
    is_known[0] |= not is_known.any()
    return np.interp(frames, frames[is_known], np.unwrap(yaws[is_known]))


def _smoothed(seconds: Floats, path: Floats, width: float) -> Floats:
    """At each time, the straight line that best fits the path around it. A mean would bend the ends."""
    if width == math.inf:
        return path.mean(axis=0)
    even = np.linspace(0.0, seconds[-1], math.ceil(8 * seconds[-1] / width) + 2)
    reach = math.ceil(3 * width / even[1])
    lags = np.arange(-reach, reach + 1) * even[1]
    weights = np.exp(-0.5 * (lags / width) ** 2)

    def moment(values: Floats, power: int) -> Floats:
        return np.convolve(values, weights * lags**power)[reach:-reach]

    count, first, second = (moment(np.ones_like(even), power) for power in range(3))
    columns = (np.interp(even, seconds, column) for column in path.T)
    determinant = count * second - first**2
    fits = ((second * moment(each, 0) - first * moment(each, 1)) / determinant for each in columns)
    return np.column_stack([np.interp(seconds, even, fit) for fit in fits])
