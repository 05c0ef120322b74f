"""The walk of stub legs on legs that have knees.

A stub swings far to be seen at all. A long leg that copied it would do the splits, and at a sprinter's speed.
"""

import math
from itertools import pairwise

import numpy as np

from ..maths.arrays import TINY, Floats, dot, smoothstep
from ..rig.recognition.joints import SIDES
from . import humanoid_feet
from .axes import X, Y, Z, about
from .humanoid_rig import HumanoidRig
from .motion import Motion

#: In radians to either side: the least swing that is a stride, and that of a brisk walk.
_LEAST, _BRISK = 0.15, 0.35
#: The fraction that is kept of a wider swing.
_KEPT = 1 / 3
#: Legs stride if their swings cancel out but for this fraction. In a kick, one swings much further.
_UNEVEN = 0.3
#: How far a knee bends as it passes the other, as a multiple of the swing.
_KNEE = 3.0
#: A step that takes so many times as long as the quickest holds a pause.
_PAUSE = 1.5


def is_stub_stride(source: Motion[HumanoidRig], target: HumanoidRig) -> bool:
    """Whether the source's legs have no knees and swing in turn, and the target's have knees."""
    if any(f"{side}_shin" in source.rig.bones or f"{side}_shin" not in target.bones for side in SIDES):
        return False
    left, right = _angles(source)
    passing = min((left - right).max(), (right - left).max()) / 2
    return bool(passing > _LEAST and np.ptp(left + right) < _UNEVEN * np.ptp(left - right))


def walk(
    motion: Motion[HumanoidRig], pelvis: Floats, clearance: float, seconds: Floats, keeps_travel: bool
) -> None:
    """Shorten the steps of legs that copy stubs, bend each knee on its way, and stand the body on them.

    `pelvis` is where the source has it, and `clearance` is the least height of its feet.
    """
    motion.hang_from(pelvis)
    angles, hips = _angles(motion), motion.orientations["hips"]
    swings = angles - (angles.max(axis=1) + angles.min(axis=1))[:, None] / 2
    wide = float(np.abs(swings).max())
    swing = min(wide, max(_BRISK, _KEPT * wide))
    way = -1 if dot(np.diff(pelvis, axis=0), hips[1:] @ -Y).sum() < -0.5 * motion.rig.leg else 1
    even = np.array([_evened(each / wide, seconds) for each in swings])
    rates = way * np.gradient(even, seconds, axis=1)
    bends = _KNEE * swing * smoothstep(np.clip(4 * rates / (rates.max() + TINY), 0, 1)) * (1 - even**2)
    for side, change, bend in zip(SIDES, swing * even - swings, bends, strict=True):
        # The foot has followed only a third of the stub's swing.
        turns = {"thigh": change + bend / 2, "shin": change - bend / 2}
        turns |= dict.fromkeys(("foot", "toe"), turns["shin"] / 3)
        for joint, turn in ((f"{side}_{part}", turn) for part, turn in turns.items()):
            if joint in motion.orientations:
                motion.orientations[joint] = about(hips @ -X, turn) @ motion.orientations[joint]
    # Stubs that spread leave the ground by themselves. Only a rise of the hips is a leap.
    leap = np.maximum(pelvis[:, 2] - pelvis[np.abs(swings).sum(axis=0).argmin(), 2], 0) * (swing / wide) ** 2
    if not keeps_travel:
        pelvis = pelvis * (math.sin(swing) / math.sin(min(wide, math.pi / 2)))
    motion.hang_from(pelvis)
    lowest = np.min([humanoid_feet.heights(motion, side) for side in SIDES], axis=(0, 2))
    motion.hang_from(pelvis + Z * (max(clearance, 0.0) + leap - lowest)[:, None])


def _evened(swings: Floats, seconds: Floats) -> Floats:
    """At one speed from each extreme to the next, as a planted foot goes. They are from -1 to 1."""
    halves = np.split(np.arange(len(swings)), np.flatnonzero(np.diff(swings > 0)) + 1)
    peaks = [each[np.abs(swings[each]).argmax()] for each in halves if np.abs(swings[each]).max() > 0.5]
    step, even = np.diff(seconds[peaks]).min(initial=np.ptp(seconds)), swings.copy()
    for first, last in pairwise([0, *peaks, len(swings) - 1]):
        # In a longer time, the character also stands.
        if seconds[last] - seconds[first] < _PAUSE * step:
            even[first:last] = np.interp(seconds[first:last], seconds[[first, last]], swings[[first, last]])
    return even


def _angles(motion: Motion[HumanoidRig]) -> Floats:
    """(side, frame): how far each leg is swung forwards, as the hips see it."""
    legs = np.array([motion.positions[f"{side}_foot"] - motion.positions[f"{side}_thigh"] for side in SIDES])
    seen = (legs[..., None, :] @ motion.orientations["hips"])[..., 0, :]
    return np.unwrap(np.arctan2(-seen[..., 1], -seen[..., 2]))
