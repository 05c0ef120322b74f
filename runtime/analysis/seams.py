"""Closing the seam of a run of poses that is to repeat, and measuring what is left of it."""

import math
from typing import NamedTuple

import numpy as np

from ..animation import inertialization
from ..animation.loop_pose import closing_amounts
from ..maths import rotations
from ..maths.arrays import Floats, length
from ..rig.pose import WEIGHT, Pose

#: In seconds: the time before the seam in which a difference in speed is made up.
_RUN_IN = 0.25


class Gap(NamedTuple):
    """The most that any bone differs by, relative to its parent."""

    angle: float = 0.0
    distance: float = 0.0

    def scaled(self, unit: float) -> "Gap":
        return Gap(self.angle, self.distance * unit)

    def widest(self, other: "Gap") -> "Gap":
        return Gap(max(self.angle, other.angle), max(self.distance, other.distance))

    def __str__(self) -> str:
        return f"{math.degrees(self.angle):.2f}° and {self.distance:.4f} units"


class Seam(NamedTuple):
    #: Between the ends as the graph played them, which was then spread over the loop.
    closed: Gap
    #: Between the last pose and the first.
    remaining: Gap
    #: The change of speed, in a second, from the last step to the first.
    kink: Gap
    #: The largest such change anywhere else in the loop, to compare with.
    usual_kink: Gap

    def __str__(self) -> str:
        is_even = all(at <= usual + 1e-4 for at, usual in zip(self.kink, self.usual_kink, strict=True))
        jolt = f"Speed changes there by {self.kink} a second, against at most {self.usual_kink} elsewhere"
        gaps = f"Seam error {self.remaining}; it was {self.closed} before the loop was closed"
        return f"{gaps}. {'The speed is even across the seam' if is_even else jolt}"


def gap(a: Pose, b: Pose) -> Gap:
    angles, distances = rotations.angle_between(a.rotation, b.rotation), length(a.location - b.location)
    return Gap(float(angles.max(initial=0.0)), float(distances.max(initial=0.0)))


def closed(poses: Pose, seconds: Floats, after_start: Pose, after_end: Pose, step: float) -> Pose:
    """The last pose becomes the first, and goes on as that does. Both went on to those poses in a `step`."""
    first, last = (Pose(poses.data[at], poses.layout) for at in (0, -1))
    offset = inertialization.difference(first, last)
    next_offset = inertialization.difference(after_start, after_end)
    drift = Pose((next_offset.data - offset.data) / step, poses.layout)
    amounts = closing_amounts(seconds, seconds[0], seconds[-1], max(_RUN_IN, 2 * step))
    data = inertialization.shifted(amounts, poses, offset, drift).data
    data[:, WEIGHT] = poses.data[:, WEIGHT]
    data[-1] = data[0]
    return Pose(data, poses.layout)


def closed_curve(values: Floats, is_held: bool = False) -> Floats:
    """Evenly spaced values whose last becomes the first. The gap is spread, unless they switch in steps."""
    spread = values if is_held else values - (values[-1] - values[0]) * np.linspace(0, 1, len(values))
    return np.append(spread[:-1], values[0])


def measure(poses: Pose, seconds: Floats, was: Gap, unit: float) -> Seam:
    """`unit` is the length in the world of one of the poses' units."""
    steps, orientations = np.diff(seconds)[:, None, None], poses.rotation
    spins = (
        rotations.to_vector(rotations.multiply(orientations[1:], rotations.inverse(orientations[:-1])))
        / steps
    )
    angles, distances = (
        length(speeds - np.roll(speeds, 1, axis=0)).max(axis=(1, 2), initial=0.0)
        for speeds in (spins, np.diff(poses.location, axis=0) / steps)
    )
    kinks = (
        Gap(float(angles[at].max(initial=0.0)), float(distances[at].max(initial=0.0)))
        for at in (slice(1), slice(1, None))
    )
    remaining = gap(*(Pose(poses.data[at], poses.layout) for at in (0, -1)))
    return Seam(*(each.scaled(unit) for each in (was, remaining, *kinks)))
