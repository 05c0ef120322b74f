"""Where a humanoid's feet are, relative to the ground."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..maths import rotations
from ..maths.arrays import Floats, unit
from ..rig.recognition.joints import SIDES
from .axes import X, Y, Z, swing
from .humanoid_rig import HumanoidRig
from .motion import Motion

#: In seconds, and in leg lengths: a capture's ground that rises by more is a step that it climbs.
_LONGEST_JUMP, _UNEVEN = 0.9, 0.08
#: In leg lengths: a lower foot that mostly stays this near to one height stands on something.
_STEADY = 0.02
#: In radians: the most that a foot is levelled by.
_MOST_PITCH = 0.45


def heights(motion: Motion[HumanoidRig], side: str) -> Floats:
    """(frame, 2): of the ankle and the ball, above where they are when the foot is flat on the ground."""
    ways, flat = motion.rig.sole(side)
    return motion.positions[f"{side}_foot"][:, 2:] + motion.orientations[f"{side}_foot"][:, 2] @ ways.T - flat


def clearances(source: Motion[HumanoidRig], seconds: Floats) -> Floats:
    """(side, frame): how far the feet are above the ground, in leg lengths."""
    rig = source.rig
    found = np.array([heights(source, side).min(axis=1) for side in SIDES]) / rig.leg
    ground = found.min(axis=0)
    if rig.is_standing:
        # Only a character that is modelled on its origin is sure to have its floor there in every clip.
        is_known = len(rig.skin) > 0 and not rig.floor
        level = np.median(ground)
        if is_known or abs(level) < 2 * _STEADY or np.median(np.abs(ground - level)) > _STEADY:
            return found
    # A capture's ground is wherever the feet stay down for longer than a jump takes, and is never level.
    window = 2 * round(_LONGEST_JUMP / 2 * (len(seconds) - 1) / (np.ptp(seconds) or 1.0)) + 1
    for pick in (np.min, np.max):
        ground = pick(sliding_window_view(np.pad(ground, window // 2, "edge"), window), axis=1)
    level = np.quantile(ground, 0.25)
    return found - ground.clip(level - _UNEVEN, level + _UNEVEN)


def level_feet(source: Motion[HumanoidRig]) -> None:
    """Where the rest pose is not on the ground, take the feet to be flat when they are lowest."""
    lifts = np.concatenate([heights(source, side) for side in SIDES]).sum(axis=1)
    is_flat = lifts <= np.quantile(lifts, 0.2)
    ahead = np.concatenate([source.orientations[f"{side}_foot"] @ Y for side in SIDES])
    pitch = float(np.median(np.arcsin(ahead[is_flat, 2].clip(-1, 1))))
    level = rotations.to_matrix(rotations.from_vector(-X * pitch * (abs(pitch) < _MOST_PITCH)))
    joints = (f"{side}_{part}" for side in SIDES for part in ("foot", "toe"))
    for joint in (joint for joint in joints if joint in source.orientations):
        source.orientations[joint] = source.orientations[joint] @ level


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
