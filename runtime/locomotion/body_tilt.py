"""Pitching and rolling a body on four or more legs to the ground under its feet.

All is in armature space. A plane is one vector: its level part is the plane's slope, and its part along the
up axis is the plane's height under the middle of the body.
"""

import math
from collections.abc import Sequence
from functools import reduce
from itertools import compress
from operator import add
from typing import NamedTuple

from ..ik.chains import find_control, rotate_by_control
from ..maths.rows import clamp, decay, divisor, maximum
from ..maths.transforms import ZERO, Quat, Vec
from ..rig.constraint_graph import ConstraintGraph
from ..rig.ground_space import GroundSpace
from ..rig.posture import Posture
from ..rig.recognition.joints import NECK
from .leg import Leg

#: The steepest slopes that the body takes, lengthwise and sideways.
_MOST_PITCH, _MOST_ROLL = math.tan(math.radians(40)), math.tan(math.radians(20))
#: The most slope that the body gets from one of its ends sinking further than the other.
_MOST_SAG = 0.06
#: The legs lean with this fraction of the body's pitch, as far as that slope. They do not lean sideways.
_LEAN, _MOST_LEAN = 0.7, 0.15
#: In leg lengths: feet that stand closer together than this say little about the slope between them.
_NARROW = 0.4
#: Half-lives in seconds: of the spring that the body follows the ground by, and of a sunk end's coming up.
_SPRING, _RECOVERY = 0.045, 0.3
#: The fraction of the body's pitch that the head goes along with. It does not roll.
_HEAD_PITCH = 0.5


class Footing(NamedTuple):
    """The ground under a foot."""

    point: Vec
    normal: Vec


class Tilt(NamedTuple):
    """What is done to the body: a rotation about the middle of the legs' tops, and a move."""

    rotation: Quat
    shift: Vec
    #: The rotation that the head gets instead.
    head: Quat
    #: The plane that the body stands on, and how fast that changes.
    plane: Vec
    velocity: Vec = ZERO
    #: How far the hips and the shoulders have lately had to sink.
    drops: tuple[float, float] = (0.0, 0.0)

    def carried(self, hips: Sequence[Vec]) -> list[Vec]:
        """Where the tops of the legs go."""
        middle = _mean(hips)
        return [middle + self.shift + self.rotation.turn(hip - middle) for hip in hips]


class Tilting:
    def __init__(self, ground: GroundSpace, constraint_graph: ConstraintGraph, legs: Sequence[Leg]) -> None:
        self._hips, self._up, self._ahead = ground.hips, Vec(*ground.axes[2].tolist()), ground.forward
        self._size, joints = legs[0].length, ground.body.joints
        neck = [joints[joint] for joint in (*NECK, "head") if joint in joints]
        thighs = [leg.thigh for leg in legs]
        self._neck = [bone for bone in neck if constraint_graph.dependents(bone).isdisjoint(thighs)]
        tops = [Vec(*ground.body.stance[leg.thigh, :3, 3].tolist()) for leg in legs]
        self._height = _mean(tops).dot(self._up) - ground.body.floor
        #: How far the top of each leg is ahead of their middle at rest, and to the left of it.
        self._places = [
            (out.dot(self._ahead), out.dot(self._up.cross(self._ahead)))
            for out in (top - _mean(tops) for top in tops)
        ]
        aheads = [ahead for ahead, _ in self._places]
        self._length = max(max(aheads) - min(aheads), self._size)
        #: Which legs are at the hind end, and which at the front. Those in the middle are at both.
        self._ends = [[way * ahead > -self._length / 6 for ahead in aheads] for way in (-1, 1)]

    def ground_plane(self, hips: Sequence[Vec], footings: Sequence[Footing], lift: float) -> Vec:
        """The plane that fits the footings, for a body that is already lifted."""
        if not footings:
            return ZERO
        up, (middle, normal) = self._up, map(_mean, zip(*footings, strict=True))
        faces = normal.across(up) / -divisor(normal.dot(up))
        slope = self._slope([each.point - middle for each in footings], faces)
        return slope + up * (middle.dot(up) + slope.dot(_mean(hips) - middle) - lift)

    def followed(
        self, earlier: Tilt | None, hips: Sequence[Vec], plane: Vec, drops: Sequence[float], dt: float
    ) -> Tilt:
        """A step later. `drops` are how far each leg needs its top to sink, with the body on that plane."""
        hind, front = (
            reduce(maximum, compress(drops, end), was * decay(dt, _RECOVERY))
            for end, was in zip(self._ends, earlier.drops if earlier else (0.0, 0.0), strict=True)
        )
        # The end that needs more sinks alone. What both need is left to the drop of the whole body.
        pitch = clamp((hind - front) / self._length, -_MOST_SAG, _MOST_SAG)
        plane += self._heading(hips) * pitch - self._up * (abs(pitch) * self._length / 2)
        velocity = ZERO
        if earlier:
            # A critically damped spring.
            rate, kept, gap = math.log(2) / _SPRING, decay(dt, _SPRING), earlier.plane - plane
            push = (earlier.velocity + gap * rate) * dt
            plane, velocity = plane + (gap + push) * kept, (earlier.velocity - push * rate) * kept
        return self.tilt(plane, hips)._replace(velocity=velocity, drops=(hind, front))

    def tilt(self, plane: Vec, hips: Sequence[Vec]) -> Tilt:
        up, ahead = self._up, self._heading(hips)
        left = up.cross(ahead)
        pitch = Quat.between(ahead, ahead + up * clamp(plane.dot(ahead), -_MOST_PITCH, _MOST_PITCH))
        roll = Quat.between(left, left + up * clamp(plane.dot(left), -_MOST_ROLL, _MOST_ROLL))
        lean = clamp(plane.dot(ahead) * _LEAN, -_MOST_LEAN, _MOST_LEAN)
        shift = up * (plane.dot(up) - plane.dot(ahead) * lean * self._height) - ahead * (lean * self._height)
        return Tilt(pitch @ roll, shift, pitch.scaled(_HEAD_PITCH), plane)

    def apply(self, pose: Posture, tilt: Tilt, hips: Sequence[Vec]) -> None:
        """The bones of the neck take the tilt back bit by bit, as far as the head."""
        neck = [(bone, pose[bone].parts().rotation) for bone in self._neck]
        middle, control = _mean(hips), find_control(pose, self._hips)
        place = middle + tilt.shift + tilt.rotation.turn(pose.head(control) - middle)
        pose[control] = pose[control].turned(tilt.rotation).at(place)
        for count, (bone, rotation) in enumerate(neck, 1):
            rotate_by_control(pose, bone, tilt.rotation.mixed(tilt.head, count / len(neck)) @ rotation)

    def _heading(self, hips: Sequence[Vec]) -> Vec:
        """The level way that the body faces in the pose."""
        ways = (
            hip * ahead + hip.cross(self._up) * left
            for hip, (ahead, left) in zip(hips, self._places, strict=True)
        )
        return reduce(add, ways).across(self._up).unit()

    def _slope(self, points: Sequence[Vec], faces: Vec) -> Vec:
        """By least squares, of points about their middle. Where they are close, it is that of the faces."""
        up, first = self._up, self._ahead
        second, weight = up.cross(first), (_NARROW * self._size) ** 2
        xx, xy, yy, xz, yz = weight, 0.0, weight, 0.0, 0.0
        for point in points:
            x, y, z = point.dot(first), point.dot(second), point.dot(up) - point.dot(faces)
            xx, xy, yy, xz, yz = xx + x * x, xy + x * y, yy + y * y, xz + x * z, yz + y * z
        return faces + (first * (xz * yy - yz * xy) + second * (yz * xx - xz * xy)) / (xx * yy - xy * xy)


def _mean(vectors: Sequence[Vec]) -> Vec:
    return reduce(add, vectors) / len(vectors)
