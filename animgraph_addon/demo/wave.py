"""A wave with the right hand. The hips and legs hold still, so that it can be layered.

Angles are in degrees.
"""

import math
from typing import cast

from mathutils import Quaternion, Vector

from .bones import FORWARD, span
from .curves import Curve
from .posing import Pose, rotation
from .secondary import trail_ponytail

FRAMES = 66
FIRST_SWING = 15  # the hand is up, and sets off outwards
MARKERS = {"Wave": FIRST_SWING}

# How far each bone is from standing (0) to waving (1). The elbow folds first and opens last.
RAISED = {
    "shoulder.R": Curve({1: 0, 14: 1, 47: 1, 63: 0}),
    "upper_arm.R": Curve({0: 0, 14: 1, 47: 1, 63: 0}),
    "forearm.R": Curve({0: 0, 12: 1, 49: 1, FRAMES: 0}),
    "hand.R": Curve({3: 0, 14: 1, 49: 1, FRAMES: 0}),
}
# The forearm, outwards from the middle of the wave.
SWING = Curve({6: 0, FIRST_SWING: -17, 21: 21, 27: -19, 33: 21, 39: -17, 45.5: 16, 53: -6, 60: 0})
HAND_LAG = 1.5  # frames
GREETING = Curve({0: 0, 15: 1, 44: 0.85, FRAMES - 3: 0})  # the chest's part, which the head follows
HEAD_LAG = 3.0
HAIR_SWAY = Curve({3: 0, 12: 3, 21: -4, 30: 2, 39: -1.5, 47: 0.5, 54: -2, 62: 0})

SHRUG = 9.0
ELBOW_OUT = 58.0  # the upper arm from hanging. Much higher, and the shoulder pinches
ELBOW_AHEAD = 28.0
FOREARM_OUT = 15.0  # from upright
FOREARM_AHEAD = 16.0
TWIST = 48.0  # the upper arm's part in turning the palm forward


def poses(standing: Pose) -> list[Pose]:
    """A pose for each frame, from `standing` and back to it."""
    clip = [_pose(standing, frame) for frame in range(FRAMES + 1)]
    trail_ponytail(clip, HAIR_SWAY)
    return clip


def _pose(standing: Pose, frame: int) -> Pose:
    pose = standing.copy()
    chest, head = GREETING.at(frame), GREETING.at(frame - HEAD_LAG)
    # The chest leans away from the arm and rocks against it, and the head tips towards the hand.
    pose.rotate("chest", rotation(-2.0 * chest, 3.5 * chest + 0.03 * SWING.at(frame - 1), -4.0 * chest))
    pose.rotate("neck", rotation(0.0, -3.5 * head, head))
    pose.rotate("head", rotation(-head, -7.0 * head - 0.03 * SWING.at(frame - HEAD_LAG), head))
    pose.rotate("upper_arm.L", rotation(roll=-4.0 * chest))  # keeps the other hand off the skirt
    waving = _waving_arm(frame)
    for name, raised in RAISED.items():
        pose.ease(name, waving.rotations[name], raised.at(frame))
    return pose


def _waving_arm(frame: int) -> Pose:
    """The raised arm on an upright chest."""
    pose = Pose()
    swing, late = SWING.at(frame), SWING.at(frame - HAND_LAG)
    pose.rotations["shoulder.R"] = rotation(roll=SHRUG)
    # The elbow dips as the hand goes out.
    upper = rotation(roll=ELBOW_OUT - 0.18 * swing, yaw=ELBOW_AHEAD) @ Vector((0.0, 0.0, -1.0))
    aim = span("upper_arm.R").rotation_difference(upper)
    pose.orient("upper_arm.R", Quaternion(upper, math.radians(TWIST)) @ aim)
    pose.orient("forearm.R", rotation(FOREARM_AHEAD, -FOREARM_OUT - swing) @ _upright("forearm.R"))
    pose.orient("hand.R", rotation(-8.0, 4.0 - FOREARM_OUT - 1.45 * late) @ _upright("hand.R"))
    return pose


def _upright(name: str) -> Quaternion:
    """The rotation that points a bone of the right arm up, with the palm's side forward."""
    along = span(name)
    palm = cast(Vector, Vector(FORWARD).cross(along))
    up = along.rotation_difference(Vector((0.0, 0.0, 1.0)))
    facing = up @ palm
    return rotation(yaw=-math.degrees(math.atan2(facing.x, -facing.y))) @ up
