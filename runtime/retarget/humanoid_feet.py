"""Where a humanoid's feet are, relative to the ground."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..maths.arrays import Floats, length, smoothstep, unit
from ..rig.recognition.joints import SIDES
from .axes import X, Y, Z, about, swing
from .humanoid_rig import HumanoidRig
from .motion import Motion

#: In seconds, and in leg lengths: a capture's ground that rises by more is a step that it climbs.
_LONGEST_JUMP, _UNEVEN = 0.9, 0.08
#: A foot stands on something if it stays within these leg lengths of one height, and within the angle of
#: this cosine of being level.
_STEADY, _FLAT = 0.02, 0.97
#: In leg lengths a second, between the two feet.
_STILL, _SWINGING = 0.4, 1.4
#: In radians: the most that a foot is pitched by.
_MOST_PITCH = 0.45
#: In foot lengths: a heel that is this high is clearly off the ground.
_RAISED_HEEL = 0.15


def heights(motion: Motion[HumanoidRig], side: str) -> Floats:
    """(frame, 2): of the ankle and the ball, above where they are when the foot is flat on the ground."""
    ways, flat = motion.rig.sole(side)
    return motion.positions[f"{side}_foot"][:, 2:] + motion.orientations[f"{side}_foot"][:, 2] @ ways.T - flat


def clearances(source: Motion[HumanoidRig], seconds: Floats) -> Floats:
    """(side, frame): how far the feet are above the ground, in leg lengths."""
    rig = source.rig
    found = np.array([heights(source, side).min(axis=1) for side in SIDES]) / rig.leg
    # A character that is modelled on its origin has its floor there. A bare skeleton usually has.
    if rig.is_standing and not rig.floor and (len(rig.skin) or not _stands_elsewhere(source, found)):
        return found
    ground = found.min(axis=0)
    # A capture's ground is wherever the feet stay down for longer than a jump takes, and is never level.
    window = 2 * round(_LONGEST_JUMP / 2 * (len(seconds) - 1) / (np.ptp(seconds) or 1.0)) + 1
    for pick in (np.min, np.max):
        ground = pick(sliding_window_view(np.pad(ground, window // 2, "edge"), window), axis=1)
    level = np.quantile(ground, 0.25)
    return found - ground.clip(level - _UNEVEN, level + _UNEVEN)


def _stands_elsewhere(source: Motion[HumanoidRig], lifts: Floats) -> bool:
    """Whether the lower foot is often flat at one height, which is not that of the rest pose's floor."""
    ups = np.array([source.orientations[f"{side}_foot"][:, 2, 2] for side in SIDES])
    flat = lifts.min(axis=0)[np.choose(lifts.argmin(axis=0), ups) > _FLAT]
    if not len(flat) or abs(level := np.median(flat)) < 2 * _STEADY:
        return False
    return bool(np.count_nonzero(np.abs(flat - level) < _STEADY) > 0.15 * lifts.shape[1])


def passing(source: Motion[HumanoidRig], seconds: Floats) -> Floats:
    """From 0 while some part of each foot keeps its distance from the other, to 1 while one foot swings."""
    if len(seconds) < 2:
        return np.zeros(len(seconds))
    left, right = (
        source.positions[f"{side}_foot"][:, None]
        + source.rig.sole(side)[0] @ source.orientations[f"{side}_foot"].swapaxes(1, 2)
        for side in SIDES
    )
    # A foot that is being set down is slow over the ground, so its descent counts for more.
    apart = (left[:, :, None] - right[:, None]) * (1, 1, 3) / source.rig.leg
    speeds = length(np.gradient(apart, seconds, axis=0)).min(axis=(1, 2, 3))
    return smoothstep(np.clip((speeds - _STILL) / (_SWINGING - _STILL), 0, 1))


def level_feet(source: Motion[HumanoidRig]) -> None:
    """Where the rest pose is not on the ground, take the feet to be flat when they are lowest."""
    lifts = np.concatenate([heights(source, side) for side in SIDES]).sum(axis=1)
    is_flat = lifts <= np.quantile(lifts, 0.2)
    ahead = np.concatenate([source.orientations[f"{side}_foot"] @ Y for side in SIDES])
    pitch = float(np.median(np.arcsin(ahead[is_flat, 2].clip(-1, 1))))
    level = about(-X, np.array([pitch * (abs(pitch) < _MOST_PITCH)]))
    joints = (f"{side}_{part}" for side in SIDES for part in ("foot", "toe"))
    for joint in (joint for joint in joints if joint in source.orientations):
        source.orientations[joint] = source.orientations[joint] @ level


def even_out(motion: Motion[HumanoidRig], difference: Floats) -> None:
    """Raise the left sole above the right by this much, as far as pitching a foot on its ball can do it."""
    rig = motion.rig
    if not all(f"{side}_foot" in rig.bones for side in SIDES):
        return
    balls = np.array([motion.orientations[f"{side}_foot"] @ rig.sole(side)[0][1] for side in SIDES])
    heels = np.array([np.subtract(*heights(motion, side).T) for side in SIDES]).clip(0)
    spans = length(balls)[..., 0] + 1e-6 * rig.leg
    weights = smoothstep(np.minimum(heels / (_RAISED_HEEL * spans), 1.0))
    rises = np.minimum([[1], [-1]] * weights / np.maximum(weights.sum(axis=0), 1.0) * difference, heels)
    now, wanted = (np.arcsin(np.clip(z / spans, -1, 1)) for z in (balls[..., 2], balls[..., 2] + rises))
    for side, pitch in zip(SIDES, (wanted - now).clip(-_MOST_PITCH, _MOST_PITCH), strict=True):
        foot = motion.orientations[f"{side}_foot"]
        motion.orientations[f"{side}_foot"] = foot @ about(-X, pitch)


def bend_toe(motion: Motion[HumanoidRig], side: str) -> None:
    """Up, as far as the ground would bend it. Captures often have stiff toes, and characters long ones."""
    rig, toe = motion.rig, f"{side}_toe"
    # An importer may have made up the bone's length.
    foot = float(np.linalg.norm(rig.sole(side)[0][1, :2]))
    reach = np.clip(rig.skeleton.bones[rig.bones[toe]].length, 0.4 * foot, 1.2 * foot)
    ahead, ball = motion.orientations[toe] @ -Y, np.maximum(heights(motion, side)[:, 1], 0)
    rise = np.maximum(ahead[:, 2], -ball / max(reach, 1e-3 * rig.leg))[:, None]
    # A toe that points straight down bends towards its top.
    top = motion.orientations[toe] @ Z
    way = unit((ahead * np.maximum(top[:, 2:], 0) - top * ahead[:, 2:]) * (1, 1, 0))
    bent = np.where(rise > ahead[:, 2:], way * np.sqrt(np.maximum(1 - rise**2, 0)) + Z * rise, ahead)
    motion.orientations[toe] = swing(ahead, bent) @ motion.orientations[toe]
