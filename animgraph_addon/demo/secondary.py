"""Keyed follow-through for the ponytail and the skirt, so that the clips stand without physics."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from mathutils import Quaternion, Vector

from .bones import BONES, PONYTAIL_BONES, SIDES, SKIRT_CHAINS, UP, skirt_bones, skirt_outward, span
from .curves import Curve
from .posing import Pose, rotation
from .shapes import Array, smoothstep

LINK_LAG = 0.055  # of a cycle, from one bone of a chain to the next
LINK_DELAY = 0.7  # the same in frames, for a clip that plays once
PONYTAIL_FREEDOM = (0.3, 0.7, 1.0, 1.3, 1.6)  # each bone's weight in the motion, from the band down

# The thigh as a row of balls: the fraction of the way to the knee, and a radius that includes room for cloth.
THIGH_BALLS = ((0.3, 0.082), (0.45, 0.082), (0.6, 0.08), (0.75, 0.076), (0.9, 0.07))
SKIRT_FALL = math.radians(5.0)  # the most that a chain drops in a frame once the thigh has left it
SKIRT_RISE = math.radians(10.0)  # likewise for rising ahead of the thigh
SKIRT_HANG = 0.8  # the fraction of the hips' tilt that the raised side of the skirt drops back by


class Flutter(NamedTuple):
    """How much the loose parts move, in degrees."""

    sway: float  # the ponytail from side to side, once a cycle
    bounce: float  # the ponytail up and down, twice a cycle
    stream: float  # the ponytail held back by the air
    billow: float  # the skirt lifting as the body drops


def dress(poses: Sequence[Pose], flutter: Flutter, top: float) -> None:
    """Move the ponytail and skirt of a looping clip, whose hips are highest at the phase `top`."""
    phases = np.arange(len(poses)) / len(poses) - top
    for pose, phase in zip(poses, phases, strict=True):
        _swing_ponytail(pose, flutter, phase)
    thighs = np.array([_thigh_balls(pose) for pose in poses])
    for chain in range(SKIRT_CHAINS):
        lift = _eased(np.maximum(_clearance(chain, thighs), 0.0))
        hinge = np.cross(skirt_outward(chain), UP).tolist()
        for link, name in enumerate(skirt_bones(chain)):
            billow = 1.0 + np.cos(2.0 * math.tau * (phases - (link + 1) * LINK_LAG))
            # The first bone carries the whole chain clear of the legs, and the others only add to that.
            angles = lift if link == 0 else math.radians(flutter.billow) * billow
            for pose, angle in zip(poses, angles, strict=True):
                pose.rotations[name] = Quaternion(hinge, angle)


def trail_ponytail(poses: Sequence[Pose], sway: Curve, lift: Curve | None = None, step: float = 1.0) -> None:
    """Send curves, in degrees, down a one-off clip's ponytail. Its poses are `step` frames apart."""
    for i, pose in enumerate(poses):
        hanging = [pose.orientation(name) for name in PONYTAIL_BONES]
        for link, (name, freedom) in enumerate(zip(PONYTAIL_BONES, PONYTAIL_FREEDOM, strict=True)):
            late = i * step - link * LINK_DELAY
            pitch = lift.at(late) if lift else 0.0
            pose.orient(name, rotation(freedom * pitch, freedom * sway.at(late)) @ hanging[link])


def trail_skirt(poses: Sequence[Pose], billow: Curve, step: float) -> None:
    """Move the skirt of a clip that plays once and ends in its first pose. `billow` is in degrees."""
    frames = np.arange(len(poses)) * step
    fade = smoothstep(0.0, 2.0, np.minimum(frames, frames[::-1]))  # both ends keep the skirt as it was
    thighs = np.array([_thigh_balls(pose) for pose in poses])
    for chain in range(SKIRT_CHAINS):
        lift = _eased(_clearance(chain, thighs), step)
        hinge = np.cross(skirt_outward(chain), UP).tolist()
        for link, name in enumerate(skirt_bones(chain)):
            for i, pose in enumerate(poses):
                angle = math.radians(billow.at(frames[i] - link * LINK_DELAY))
                if link == 0:
                    tilt = (pose.orientation("hips") @ Vector(skirt_outward(chain))).z
                    angle = max(angle - SKIRT_HANG * max(tilt, 0.0), lift[i])
                pose.ease(name, Quaternion(hinge, angle), fade[i])


def _swing_ponytail(pose: Pose, flutter: Flutter, phase: float) -> None:
    head = pose.orientation("head")
    for link, (name, freedom) in enumerate(zip(PONYTAIL_BONES, PONYTAIL_FREEDOM, strict=True)):
        angle = math.tau * (phase - (link + 1) * LINK_LAG)
        lift = flutter.stream * min(freedom, 1.0) + flutter.bounce * freedom * math.cos(2.0 * angle)
        sway = flutter.sway * freedom * math.cos(angle)
        pose.orient(name, head @ rotation(lift, -sway, -0.5 * sway))


def _thigh_balls(pose: Pose) -> list[Vector]:
    """The balls' centres, with the motion of the hips taken out."""
    return [
        Vector(BONES[thigh].head) + pose.rotations[thigh] @ span(thigh) * fraction
        for thigh in (f"thigh.{side}" for side in SIDES)
        for fraction, _ in THIGH_BALLS
    ]


def _clearance(chain: int, thighs: Array) -> Array:
    """On each frame, the angle through which a chain must swing out to pass over both thighs.

    Seen along its hinge the chain is a rod and the balls are discs. Ignoring how far along the hinge
    a ball lies lifts the neighbouring chains too, as taut cloth would. Room to spare is negative.
    """
    names = skirt_bones(chain)
    waist = np.array(BONES[names[0]].head)
    plane = np.array((skirt_outward(chain), (0.0, 0.0, -1.0))).T
    rod = (BONES[names[-1]].tail - waist) @ plane
    discs = (thighs - waist) @ plane
    radii = np.array([radius for _, radius in THIGH_BALLS] * len(SIDES))
    grazing = np.arctan2(discs[..., 0], discs[..., 1]) + np.arcsin(radii / np.linalg.norm(discs, axis=-1))
    return np.asarray(grazing.max(axis=1) - np.arctan2(*rod))


def _eased(needed: Array, step: float = 1.0) -> Array:
    """A looping curve that covers `needed`, rising ahead of it and falling slowly after."""
    frames = np.arange(len(needed))
    since = (frames[:, None] - frames) % len(needed)
    decay = step * np.minimum(SKIRT_FALL * since, SKIRT_RISE * since.T)
    held = (needed - decay).max(axis=1)
    rounded = (np.roll(held, 1) + held + np.roll(held, -1)) / 3.0
    return np.asarray(np.maximum(rounded, needed))
