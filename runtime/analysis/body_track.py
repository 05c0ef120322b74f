"""Where a body's main joints are all through a clip, in terms that hold for any rig, size and frame rate."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from ..animation.blending import resolve
from ..animation.clip import Clip
from ..jobs import Job
from ..maths.arrays import Floats, length, unit
from ..rig.constraint_graph import ConstraintGraph
from ..rig.ground_space import GroundSpace
from ..rig.pose import Layout, Pose
from ..rig.recognition.joints import ARM, LEG, both
from .bone_tracks import bone_matrices, bone_tracks, own_frames

#: Points on the ground. The real part is ahead and the imaginary part to the left, so angles are to the left.
Level = NDArray[np.complex128]
Values = TypeVar("Values", Floats, Level)
#: In legs: how far a nose is ahead of the head's joint, and how far a joint jumps after a capture's T-pose.
_NOSE, _JUMP = 0.4, 0.3


class BodyPoints:
    """The points of a body that tell what it does. X is ahead at rest, Y to the left and Z up, in legs."""

    def __init__(self, ground: GroundSpace, driven_values: Mapping[str, float] | None = None) -> None:
        body, up = ground.body, ground.axes[2]
        self.ground, self._driven_values = ground, driven_values or ground.driven_values
        self._axes = np.array((ground.forward, np.cross(up, ground.forward), up)) / body.leg_length
        self._bones = list[int]()
        places: list[Floats] = []

        def add(bones: list[int], on_floor: bool = False) -> list[int]:
            heads = body.stance[bones, :3, 3]
            places.extend(heads - on_floor * np.outer(heads @ up - body.floor, up))
            self._bones += bones
            return list(range(len(places) - len(bones), len(places)))

        #: The indices of points. Pairs are left and right, or empty.
        self.thighs, self.shoulders = (add(both(body.joints, parts[0])) for parts in (LEG, ARM))
        self.hips = self.thighs or add([ground.hips])
        self.hands = add(both(body.joints, ARM[2])) if body.kind == "biped" else []
        if (head := body.joints.get("head")) is not None:
            # A second point ahead of it shows a nod.
            nose = add([head, head])[1]
            places[nose] = places[nose] + _NOSE * body.leg_length * np.array(ground.forward)
        add(both(body.joints, LEG[1]) + both(body.joints, ARM[1]))
        #: The ankle and the toe of each leg. A stub has the point on the floor below it for both.
        self.feet = [
            add([leg.bones[-1], leg.bones[-1] if leg.toe is None else leg.toe], len(leg.bones) < 3)
            for leg in body.legs
        ]
        if not self.feet:
            add(list(range(0, len(body.stance), len(body.stance) // 16 + 1)))
        spots = np.column_stack((places, np.ones(len(places))))[..., None]
        self._local = np.linalg.pinv(body.stance[self._bones]) @ spots
        self._own_axes = np.linalg.pinv(body.stance[ground.hips, :3, :3]) @ unit(self._axes).T
        #: (point, 3)
        self.stance = np.array(places) @ self._axes.T
        self.floor = body.floor / body.leg_length

    def of(self, poses: Pose) -> Floats:
        """(pose, point, 3)"""
        graph = ConstraintGraph(self.ground.skeleton)
        return self._points(bone_matrices(graph, resolve(poses), self._bones, self._driven_values))

    def track(self, clip: Clip, layout: Layout) -> Job["BodyTrack"]:
        """Without the T-pose that a capture may have on its first frame. The clip must have a length."""
        frames, bones = own_frames(clip), [*self._bones, self.ground.hips]
        matrices = yield from bone_tracks(clip, layout, self.ground, bones, frames, self._driven_values)
        points = self._points(matrices[:, :-1])
        axes = unit((self._axes @ matrices[:, -1, :3, :3] @ self._own_axes).swapaxes(1, 2))
        track = BodyTrack(self, (frames - clip.start) / clip.frame_rate, points, axes)
        moves = length(np.diff(points[:12], axis=0)).max(axis=(1, 2))
        jumps = np.flatnonzero(moves[:3] > max(_JUMP, 3 * moves[3:].max()))
        return track.part(int(jumps[-1]) + 1, len(frames) - 1) if len(jumps) else track

    def _points(self, matrices: Floats) -> Floats:
        return (matrices @ self._local)[..., :3, 0] @ self._axes.T

    def soles(self, points: Floats) -> Floats:
        """(..., foot): the height of each foot's lowest part."""
        heights = self.stance[self.feet, 2].reshape(-1, 2, 2).min(axis=1).repeat(2, axis=0) - self.floor
        return (points[..., self.feet, 2] - heights).min(axis=-1)


@dataclass(frozen=True, eq=False)
class BodyTrack:
    """Lengths are in legs, and angles to the left of the way that the rig faces at rest."""

    body: BodyPoints
    #: Evenly spaced, from the clip's start.
    seconds: Floats
    #: (frame, point, 3)
    points: Floats
    #: (frame, 3, 3): where the hips have turned each axis to, as rows.
    hip_axes: Floats

    def part(self, first: int, last: int) -> "BodyTrack":
        kept = slice(first, last + 1)
        return BodyTrack(self.body, self.seconds[kept], self.points[kept], self.hip_axes[kept])

    @property
    def dt(self) -> float:
        return float(self.seconds[1] - self.seconds[0])

    @property
    def length(self) -> float:
        return float(self.seconds[-1] - self.seconds[0])

    @cached_property
    def hips(self) -> Floats:
        """(frame, 3): between the hip joints."""
        return self.points[:, self.body.hips].mean(axis=1)

    @cached_property
    def path(self) -> Level:
        """Of the hips, from where they are at rest."""
        return level(self.hips - self.body.stance[self.body.hips].mean(axis=0))

    def samples(self, seconds: float) -> int:
        return max(round(seconds / self.dt), 1)

    @cached_property
    def facing(self) -> Floats:
        """Square to the hips and the shoulders. It does not wrap."""
        pairs = [pair for pair in (self.body.thighs, self.body.shoulders) if pair]
        lefts = [unit(self.points[:, left] - self.points[:, right]) for left, right in pairs]
        return np.unwrap(np.angle(-1j * level(np.sum(lefts or [self.hip_axes[:, 1]], axis=0))))

    @cached_property
    def shape(self) -> Floats:
        """(frame, point, 3): as seen from the ground under the hips, facing as the body does."""
        around = level(self.points - self.hips[:, None]) * np.exp(-1j * self.facing)[:, None]
        return np.stack((around.real, around.imag, self.points[..., 2]), axis=-1)

    @cached_property
    def soles(self) -> Floats:
        """(frame, foot): heights."""
        return self.body.soles(self.points)

    @cached_property
    def feet(self) -> Level:
        """(frame, foot)"""
        return level(self.points[:, self.body.feet].mean(axis=2))

    @cached_property
    def clearance(self) -> Floats:
        """The height of the lowest foot over the ground that the clip is played on."""
        lowest = self.soles.min(axis=1)
        return lowest - np.quantile(lowest, 0.15)

    @cached_property
    def rise(self) -> Floats:
        """The height of the hips over that ground, as a share of their height in the stance."""
        body = self.body
        usual = body.stance[body.hips, 2].mean() - body.soles(body.stance).min()
        return (self.hips[:, 2] - self.soles.min(axis=1) + self.clearance) / usual

    @cached_property
    def hands(self) -> Floats:
        """How far the higher hand is raised: -1 hangs down, and 0 is level with the shoulders."""
        body = self.body
        if not (body.hands and body.shoulders):
            return np.full(len(self.points), -1.0)
        return unit(self.points[:, body.hands] - self.points[:, body.shoulders])[..., 2].max(axis=1)

    @cached_property
    def tilt(self) -> Floats:
        """The angle by which the trunk has leant or rolled over from its stance."""
        body = self.body
        if not (body.shoulders and body.thighs):
            return np.arccos(self.hip_axes[:, 2, 2].clip(-1, 1))

        def trunk(points: Floats) -> Floats:
            """Along it, across it, and square to both."""
            tops, bottoms = points[..., body.shoulders, :], points[..., body.thighs, :]
            along, sides = unit((tops - bottoms).sum(axis=-2)), tops + bottoms
            square = unit(np.cross(along, sides[..., 0, :] - sides[..., 1, :]))
            return np.stack((along, np.cross(square, along), square), axis=-2)

        ups = trunk(self.points)[..., 2]
        cosines = ups @ trunk(body.stance)[:, 2]
        # A biped may stoop at rest.
        is_biped = body.ground.body.kind == "biped"
        return np.arccos((np.maximum(cosines, ups[:, 0]) if is_biped else cosines).clip(-1, 1))

    def velocity(self, values: Values, seconds: float = 0.1) -> Values:
        """How they change in a second, over about so long. The frames are on the first axis."""
        reach, at = self.samples(seconds / 2), np.arange(len(values))
        after, before = np.minimum(at + reach, at[-1]), np.maximum(at - reach, 0)
        return ((values[after] - values[before]).T / ((after - before) * self.dt)).T

    def smoothed(self, values: Floats, seconds: float) -> Floats:
        reach = self.samples(seconds / 2)
        return np.convolve(
            np.pad(values, reach, "edge"), np.full(2 * reach + 1, 1 / (2 * reach + 1)), "valid"
        )


def level(points: Floats) -> Level:
    return points[..., 0] + 1j * points[..., 1]
