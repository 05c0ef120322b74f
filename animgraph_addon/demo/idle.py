"""Standing still: breathing, and shifting weight from one leg to the other."""

import math

from mathutils import Vector

from . import bones
from .bones import SIDES
from .posing import Pose, rotation
from .secondary import Flutter, dress

FRAMES = 150
BREATHS = 2
SWAY = 0.028  # metres that the hips move to each side
SINK = 0.0062  # metres below rest, which keeps both knees soft
HIP_ROLL = 3.6  # degrees that the hip rises over the bearing leg
TRACK = 0.088  # metres from the midline to each ankle
TOE_OUT = 9.0
FLUTTER = Flutter(sway=2.5, bounce=0.8, stream=0.0, billow=0.0)


def cycle() -> list[Pose]:
    """A pose for each frame."""
    poses = [_pose(frame / FRAMES) for frame in range(FRAMES)]
    dress(poses, FLUTTER, 0.0)
    return poses


def _weight(phase: float) -> float:
    """From -1, on the right leg, to 1. It lingers on each leg."""
    return math.sin(math.sin(math.tau * phase) * 1.2) / math.sin(1.2)


def _pose(phase: float) -> Pose:
    # The chest follows the hips a little late, and the head and arms later still.
    hips, chest, head = (_weight(phase - lag) for lag in (0.0, 0.03, 0.07))
    breath = math.sin(math.tau * BREATHS * phase)
    pose = Pose()
    pose.shift = Vector((SWAY * hips, -0.004, -SINK))
    pose.orient("hips", rotation(1.0, -HIP_ROLL * hips, 2.5 * hips))
    pose.orient("spine", rotation(0.5 - 0.5 * breath, -0.8 * chest, chest))
    pose.orient("chest", rotation(-1.0 - 1.5 * breath, 1.8 * chest, -1.5 * chest))
    pose.orient("neck", rotation(1.0, 0.5 * head, head))
    pose.orient("head", rotation(-1.0 - 0.7 * breath, -2.5 * head, 4.0 * head))
    for side, sign in SIDES.items():
        pose.rotations[f"shoulder.{side}"] = rotation(roll=-1.8 * sign * breath)
        spread = 18.5 + sign * (1.8 * chest + 1.5 * hips) - breath
        pose.hang_arm(side, -3.0 + 2.0 * sign * head, spread, 11.0 + 1.5 * breath, 3.0)
        ankle = Vector((sign * TRACK, bones.ANKLE[1], bones.ANKLE[2]))
        pose.place_foot(side, ankle, rotation(yaw=sign * TOE_OUT))
    return pose
