"""One pose of the demo skeleton, evaluated without Blender.

Rotations are measured from the rest pose, about the armature's axes, so bone rolls play no part.
"""

import math
from typing import cast

from mathutils import Euler, Matrix, Quaternion, Vector

from .bones import BONES, SIDES, span

THIGH, SHIN = span("thigh.L").length, span("shin.L").length


def rotation(pitch: float = 0.0, roll: float = 0.0, yaw: float = 0.0) -> Quaternion:
    """In degrees. For an upright bone, positive values bow it, tip it to its left and turn it to its left."""
    return Euler([math.radians(angle) for angle in (pitch, roll, yaw)], "XYZ").to_quaternion()


def leg_length(knee: float) -> float:
    """From hip to ankle, with the knee bent by this many degrees."""
    return math.sqrt(THIGH**2 + SHIN**2 + 2.0 * THIGH * SHIN * math.cos(math.radians(knee)))


def knee_bend(length: float) -> float:
    """The inverse of `leg_length`."""
    cosine = (length**2 - THIGH**2 - SHIN**2) / (2.0 * THIGH * SHIN)
    if cosine > 1.0:
        raise ValueError(f"The leg is {length - THIGH - SHIN:.4f} m too short to reach its foot")
    return math.degrees(math.acos(cosine))


class Pose:
    """Starts at rest. Pose parents before their children."""

    def __init__(self) -> None:
        self.shift = Vector((0.0, 0.0, 0.0))  # of the hips
        self.rotations = {name: Quaternion() for name in BONES}  # each on top of its parent's

    def copy(self) -> "Pose":
        pose = Pose()
        pose.shift = self.shift.copy()
        pose.rotations = {name: each.copy() for name, each in self.rotations.items()}
        return pose

    def rotate(self, name: str, more: Quaternion) -> None:
        """Add to a bone's own rotation."""
        self.rotations[name] = more @ self.rotations[name]

    def ease(self, name: str, goal: Quaternion, fraction: float) -> None:
        """Take a bone's own rotation part of the way to `goal`."""
        self.rotations[name] = self.rotations[name].slerp(goal, min(max(fraction, 0.0), 1.0))

    def orientation(self, name: str | None) -> Quaternion:
        """A bone's armature-space rotation: its own and its ancestors'."""
        return self.orientation(BONES[name].parent) @ self.rotations[name] if name else Quaternion()

    def orient(self, name: str, orientation: Quaternion) -> None:
        """Set a bone's armature-space rotation, whatever its parent's is."""
        self.rotations[name] = self.orientation(BONES[name].parent).inverted() @ orientation

    def head(self, name: str) -> Vector:
        """Where a bone starts."""
        rest, parent = Vector(BONES[name].head), BONES[name].parent
        if parent is None or name == "hips":
            return rest + self.shift if parent else rest
        return self.head(parent) + self.orientation(parent) @ (rest - Vector(BONES[parent].head))

    def place_foot(self, side: str, ankle: Vector, foot: Quaternion, toe: float = 0.0) -> None:
        """Solve a leg so that its ankle is at `ankle`, with the toes raised by `toe` degrees."""
        hip = self.head(f"thigh.{side}")
        reach = ankle - hip
        knee = math.radians(knee_bend(reach.length))
        # The knee hinges as nearly as it can about the foot's own axis, so that it tracks over the toes.
        hinge = foot @ Vector((1.0, 0.0, 0.0))
        hinge = (hinge - hinge.project(reach)).normalized()
        lead = math.atan2(SHIN * math.sin(knee), THIGH + SHIN * math.cos(knee))
        for name, angle in ((f"thigh.{side}", -lead), (f"shin.{side}", knee - lead)):
            posed = _frame(hinge, Quaternion(hinge, angle) @ reach)
            self.orient(name, posed @ _frame(Vector((1.0, 0.0, 0.0)), span(name)).inverted())
        self.orient(f"foot.{side}", foot)
        self.rotations[f"toe.{side}"] = rotation(-toe)

    def hang_arm(self, side: str, swing: float, spread: float, elbow: float, wrist: float = 0.0) -> None:
        """In degrees: forwards and outwards from hanging straight down, then each joint's forward bend."""
        self.rotations[f"upper_arm.{side}"] = rotation(-swing, -SIDES[side] * spread) @ _lowered(side)
        self.rotations[f"forearm.{side}"], self.rotations[f"hand.{side}"] = Quaternion(), Quaternion()
        self.bend_arm(side, elbow, wrist)

    def bend_arm(self, side: str, elbow: float, wrist: float) -> None:
        """Bend each joint further forward, by this many degrees."""
        lowered = _lowered(side)
        for name, bend in ((f"forearm.{side}", elbow), (f"hand.{side}", wrist)):
            self.rotate(name, lowered.inverted() @ rotation(-bend) @ lowered)


def _lowered(side: str) -> Quaternion:
    """From an arm at rest to one that hangs straight down."""
    upper = span(f"upper_arm.{side}")
    return rotation(roll=math.degrees(math.atan2(upper.x, -upper.z)))


def _frame(hinge: Vector, along: Vector) -> Quaternion:
    along = along.normalized()
    return Matrix((hinge[:], along[:], cast(Vector, hinge.cross(along))[:])).transposed().to_quaternion()
