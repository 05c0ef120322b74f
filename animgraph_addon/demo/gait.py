"""The walk and the run.

A cycle's phase runs from 0, where the left foot lands, to 1. Angles are in degrees.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from mathutils import Vector

from . import bones
from .bones import SIDES
from .posing import Pose, knee_bend, leg_length, rotation
from .secondary import Flutter, dress
from .shapes import spline

FRAME_RATE = 30
TOE_OUT = 5.0
FOREARM_LAG = 0.06  # of a cycle, behind the upper arm; the hand trails by as much again
HEAD_LAG = 0.08  # of a cycle, behind the hips' bounce


class Leg(NamedTuple):
    """A leg as an animator would describe it, which is also the form that interpolates well."""

    ahead: float  # the line from hip to ankle, from the vertical
    knee: float
    foot: float  # pitch from level, positive with the heel up
    toe: float  # raised from the foot
    track: float  # metres from the midline to the ankle


class Swing(NamedTuple):
    """A value that swings about its middle."""

    middle: float
    amount: float
    peak: float  # the phase at which it is greatest

    def at(self, phase: float, sync_track: int = 1) -> float:
        return self.middle + self.amount * math.cos(math.tau * sync_track * (phase - self.peak))


@dataclass(frozen=True)
class Gait:
    """A cycle of two steps. What has a side describes the left; the right follows half a cycle later."""

    frames: int  # even, so that both feet land on a frame
    speed: float  # metres a second
    landing: float  # metres that the foot lands ahead of where it rests
    track: float  # metres from the midline to a planted foot
    roll: tuple[float, ...]  # the foot's pitch on each frame that it is planted
    flight: dict[float, Leg]  # key poses of the lifted leg, by frame
    height: Swing  # of the hips, in metres from rest, once a step
    sway: Swing  # of the hips, in metres to the left
    hip_roll: Swing
    hip_yaw: Swing
    lean: Swing  # once a step
    chest_yaw: Swing
    arm: Swing
    arm_spread: Swing
    elbow: Swing
    flutter: Flutter


WALK = Gait(
    frames=30,
    speed=1.15,
    landing=0.298,
    track=0.058,
    roll=(-22, -15, -7, -1.5, 0, 0, 0, 0, 0, 0, 0.5, 1.5, 3.5, 6.5, 11, 18, 29, 44),
    flight={
        18: Leg(-23, 41, 56, 47, 0.059),
        20.5: Leg(-13.5, 63, 56, 12, 0.065),
        23: Leg(0.5, 60, 27, 2, 0.072),
        26: Leg(17, 32, -6, 4, 0.068),
        28.5: Leg(22, 10, -21, 5, 0.06),
    },
    height=Swing(-0.02, 0.0145, 0.275),
    sway=Swing(0.0, 0.016, 0.3),
    hip_roll=Swing(0.0, -3.0, 0.17),
    hip_yaw=Swing(0.0, -7.0, 0.0),
    lean=Swing(2.5, 0.8, 0.1),
    chest_yaw=Swing(0.0, 6.0, 0.02),
    arm=Swing(-6.0, -21.0, 0.03),
    arm_spread=Swing(19.0, 1.5, 0.03),
    elbow=Swing(17.0, -13.0, 0.03 + FOREARM_LAG),
    flutter=Flutter(sway=11.0, bounce=4.0, stream=3.0, billow=1.5),
)
RUN = Gait(
    frames=20,
    speed=3.0,
    landing=0.212,
    track=0.045,
    roll=(-12, -2, 0, 4, 14, 30, 54),
    flight={
        8: Leg(-36, 40, 84, 12, 0.056),
        11: Leg(-25, 98, 104, 0, 0.07),
        14: Leg(3, 100, 58, 0, 0.074),
        16.5: Leg(24, 60, 6, 3, 0.064),
        18.5: Leg(24.5, 30, -13, 6, 0.05),
    },
    height=Swing(-0.034, 0.034, 0.395),
    sway=Swing(0.0, 0.008, 0.17),
    hip_roll=Swing(0.0, -3.5, 0.12),
    hip_yaw=Swing(0.0, -8.0, 0.88),
    lean=Swing(11.0, 1.5, 0.18),
    chest_yaw=Swing(0.0, 13.0, 0.88),
    arm=Swing(-9.0, -40.0, 0.88),
    arm_spread=Swing(17.0, 5.0, 0.88),
    elbow=Swing(84.0, -13.0, 0.88 + FOREARM_LAG),
    flutter=Flutter(sway=14.0, bounce=11.0, stream=36.0, billow=4.0),
)


def cycle(gait: Gait) -> list[Pose]:
    """A pose for each frame, in place."""
    poses = [_upper_body(gait, frame / gait.frames) for frame in range(gait.frames)]
    legs = _leg_cycle(gait, poses)
    for frame, pose in enumerate(poses):
        for side, delay in contacts(gait).items():
            _pose_leg(pose, side, legs[frame - delay])
    dress(poses, gait.flutter, gait.height.peak)
    return poses


def contacts(gait: Gait) -> dict[str, int]:
    """The frame on which each side's foot lands."""
    return {"L": 0, "R": gait.frames // 2}


def _upper_body(gait: Gait, phase: float) -> Pose:
    pose = Pose()
    pose.shift = Vector((gait.sway.at(phase), 0.0, gait.height.at(phase, sync_track=2)))
    lean, roll = gait.lean.at(phase, sync_track=2), gait.hip_roll.at(phase)
    hip_yaw, chest_yaw = gait.hip_yaw.at(phase), gait.chest_yaw.at(phase)
    nod = gait.lean.at(phase - HEAD_LAG, sync_track=2) - gait.lean.middle
    # The spine undoes the hips' tilt and twist a bone at a time, which leaves the gaze steady.
    pose.orient("hips", rotation(0.7 * lean, roll, hip_yaw))
    pose.orient("spine", rotation(1.1 * lean, 0.0, (hip_yaw + chest_yaw) / 2.0))
    pose.orient("chest", rotation(lean, -0.6 * roll, chest_yaw))
    pose.orient("neck", rotation(0.7 * lean, -0.3 * roll, 0.5 * chest_yaw))
    pose.orient("head", rotation(0.3 * gait.lean.middle + nod - 2.0, 0.2 * roll, 0.15 * chest_yaw))
    for side, delay in contacts(gait).items():
        own = phase - delay / gait.frames
        swing = gait.arm.at(own)
        lag = gait.elbow.at(own - FOREARM_LAG) - gait.elbow.middle
        pose.rotations[f"shoulder.{side}"] = rotation(yaw=-0.15 * SIDES[side] * swing)
        pose.hang_arm(side, swing, gait.arm_spread.at(own), gait.elbow.at(own), 0.5 * lag)
    return pose


def _leg_cycle(gait: Gait, poses: list[Pose]) -> list[Leg]:
    """The left leg on each frame: one curve through the planted frames and the flight's key poses."""
    keys = {frame: _planted(gait, frame, poses[frame]) for frame in range(len(gait.roll))} | gait.flight
    # A cycle either side makes the curve smooth across the loop.
    knots = [frame + lap * gait.frames for lap in (-1, 0, 1) for frame in keys]
    return [Leg(*row) for row in spline(knots, list(keys.values()) * 3, np.arange(gait.frames))]


def _planted(gait: Gait, frame: int, pose: Pose) -> Leg:
    """The left leg with its foot on the moving floor, rolling over the heel and then over the ball."""
    pitch = gait.roll[frame]
    pivot = Vector(bones.HEEL if pitch < 0.0 else bones.BALL) - Vector(bones.ANKLE)
    flat = Vector(
        (gait.track, bones.ANKLE[1] - gait.landing + gait.speed * frame / FRAME_RATE, bones.ANKLE[2])
    )
    ankle = flat + rotation(yaw=TOE_OUT) @ (pivot - rotation(pitch) @ pivot)
    reach = ankle - pose.head("thigh.L")
    ahead = math.degrees(math.atan2(-reach.y, -reach.z))
    return Leg(ahead, knee_bend(reach.length), pitch, max(pitch, 0.0), ankle.x)


def _pose_leg(pose: Pose, side: str, leg: Leg) -> None:
    sign, hip = SIDES[side], pose.head(f"thigh.{side}")
    across = sign * leg.track - hip.x
    down = math.sqrt(leg_length(leg.knee) ** 2 - across**2)
    ankle = hip + rotation(-leg.ahead) @ Vector((across, 0.0, -down))
    pose.place_foot(side, ankle, rotation(leg.foot, yaw=sign * TOE_OUT), leg.toe)
