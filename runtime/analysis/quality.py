"""Measuring finished motion: sliding feet, feet in the ground, pops and the seam of a loop.

All is in the world, where Z is up.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..maths import rotations
from ..maths.arrays import Flags, Floats, length, unit
from ..rig.ground_space import GroundSpace
from .feet import Foot
from .gait import runs
from .quality_report import Contact, Figure, Seam

#: In leg lengths: by default, a joint is down up to this far above its planted height.
CONTACT_HEIGHT = 0.02
#: A contact begins and ends within this fraction of that height.
_SETTLED = 0.25
#: In seconds: a foot that is up for less has not left the ground.
_MOMENT = 0.06
#: In leg lengths: joints that are this close to equally planted both bear the foot.
_TIE = 0.01
#: In leg lengths: a joint is never planted further above its height at rest, so a foot in the air is not.
_HOVER = 0.15
#: In leg lengths: an ankle that is higher at rest is a hock, with no sole under it.
_HOCK = 0.15
#: In leg lengths: feet that are higher over the rig's origin at rest do not stand on it.
_AFLOAT = 0.3
#: The fewest samples that tell a pop or a seam.
FEWEST = 4


class LegMeasures:
    """A rig's legs at rest. `scale` is the world's units in one of the armature's."""

    def __init__(self, ground: GroundSpace, feet: Sequence[Foot], scale: float) -> None:
        heights = ground.body.stance[:, :3, 3] @ ground.axes[2] * scale
        for foot in feet:
            heights[foot.bones] = foot.points(ground.body.stance[foot.bones]) @ ground.axes[2] * scale
        lowest = float(min(heights[bone] for foot in feet for bone in foot.bones))
        rise = float(heights[ground.hips]) - lowest
        self.feet = feet
        #: From the lowest joint of the feet up to the hips.
        self.leg_length = rise if rise > 0.05 * ground.size * scale else ground.size * scale / 2
        #: What it stands on, above its origin. A capture's skeleton hangs from the origin.
        self.floor = 0.0 if 0 <= lowest < _AFLOAT * self.leg_length else lowest
        #: Of every bone's head above that.
        self.heights: Floats = heights - self.floor
        for foot, other in zip(feet[:2], feet[1::-1], strict=True):
            # Of a rig that rests in mid-stride, the raised foot is taken to stand as the other does.
            self.heights[foot.bones] -= max(heights[foot.bones].min() - heights[other.bones].min(), 0.0)

    def soles(self, foot: Foot) -> Floats:
        """How near the ground each of its joints can come without the foot entering it."""
        heights = self.heights[foot.bones]
        return np.where(heights > _HOCK * self.leg_length, heights.min(), heights)


class Motion(NamedTuple):
    """Some of a rig's bones, at even steps of time."""

    frames: Floats
    #: The seconds between two samples.
    dt: float
    #: By its index in the skeleton, each bone's name and its matrices (sample, 3, 4).
    names: Sequence[str]
    matrices: dict[int, Floats]

    def heads(self, bones: Sequence[int]) -> Floats:
        """(sample, bone, 3)"""
        return np.stack([self.matrices[bone][..., 3] for bone in bones], axis=1).astype(np.float64)

    def orientations(self, bone: int) -> Floats:
        axes = unit(self.matrices[bone][..., :3].astype(np.float64).swapaxes(1, 2)).swapaxes(1, 2)
        return rotations.from_matrix(axes * np.copysign(1.0, np.linalg.det(axes))[:, None, None])

    def figure(self, value: float, sample: int, bone: int) -> Figure:
        return Figure(float(value), float(self.frames[sample]), self.names[bone])


def worst(figures: Sequence[Figure]) -> Figure:
    return max(figures, key=lambda figure: figure.value)


def level_under(motion: Motion, measures: LegMeasures, origins: Floats) -> float:
    """The height of level ground: that of the rig's origin, or of its feet at rest if they keep to that."""
    origin = float(np.median(origins))
    joints = motion.heads([bone for foot in measures.feet for bone in foot.bones])
    low = float(np.median(joints[..., 2].min(axis=1)))
    return min(origin, origin + measures.floor, key=lambda level: abs(low - level))


def contacts(
    motion: Motion, measures: LegMeasures, foot: Foot, clearances: Floats, carried: Floats, height: float
) -> list[Contact]:
    """`clearances` (sample, joint) are above the ground, and `height` is in leg lengths.

    `carried` (step, joint, 2) is how far the ground under each joint moves, which is no slide.
    """
    limit, usual = height * measures.leg_length, _planted(measures, foot, clearances, height)
    is_low = clearances < usual + limit
    moves = length(np.diff(motion.heads(foot.bones)[..., :2], axis=0) - carried)[..., 0]
    found = []
    for start, stop in _spans(is_low.any(axis=1), motion.dt):
        # A capture's floor is never quite level, so each contact has planted heights of its own.
        feet = zip(clearances[start:stop].T, is_low[start:stop].T, usual, strict=True)
        planted = [np.median(own[chosen]) if chosen.any() else default for own, chosen, default in feet]
        gaps = np.maximum(clearances[start:stop] - np.maximum(planted, measures.soles(foot)), 0.0)
        # The last of a swing and the first of the next skim the ground, and are no part of the contact.
        settled = np.flatnonzero(gaps.min(axis=1) < _SETTLED * limit).tolist()
        if len(settled) < 2:
            continue
        first, last, gaps = start + settled[0], start + settled[-1], gaps[settled[0] : settled[-1] + 1]
        # Each step is that of one joint, so that going over from heel to toe adds nothing.
        offs = np.maximum(gaps[:-1], gaps[1:])
        bears = offs <= offs.min(axis=1, keepdims=True) + _TIE * measures.leg_length
        steps = np.where(bears, moves[first:last], np.inf)
        fastest = int(steps.min(axis=1).argmax())
        joint = foot.bones[int(steps[fastest].argmin())]
        slide = motion.figure(steps.min(axis=1).sum(), first + fastest + 1, joint)
        found.append(Contact(foot.label, float(motion.frames[first]), float(motion.frames[last]), slide))
    return found


def _spans(is_low: Flags, dt: float) -> list[list[int]]:
    """Its runs, joined where only a moment parts them."""
    spans: list[list[int]] = []
    for start, stop in runs(is_low):
        if spans and (start + 1 - spans[-1][1]) * dt < _MOMENT:
            spans[-1][1] = stop
        else:
            spans.append([start, stop])
    return spans


def _planted(measures: LegMeasures, foot: Foot, clearances: Floats, height: float) -> Floats:
    """Each joint's usual height when it is low. Rest does not tell, as a capture's is made up."""
    lows = np.maximum(np.quantile(clearances, 0.05, axis=0), measures.soles(foot))
    is_low = clearances <= lows + height * measures.leg_length
    usual = [np.median(own[chosen]) for own, chosen in zip(clearances.T, is_low.T, strict=True)]
    return np.clip(usual, measures.soles(foot), measures.heights[foot.bones] + _HOVER * measures.leg_length)


def steps_of(motion: Motion, bone: int, parent: int | None) -> tuple[Floats, Floats]:
    """From each sample to the next, the bone's move, and its turn against its parent as a rotation vector."""
    orientations = _local_rotations(motion, bone, parent)
    spins = rotations.to_vector(rotations.multiply(orientations[1:], rotations.inverse(orientations[:-1])))
    return np.diff(motion.heads([bone])[:, 0], axis=0), spins


def _local_rotations(motion: Motion, bone: int, parent: int | None) -> Floats:
    own = motion.orientations(bone)
    return own if parent is None else rotations.multiply(rotations.inverse(motion.orientations(parent)), own)


def jumps(steps: Floats) -> Floats:
    """How far each step is from the mean of its neighbours. Even acceleration gives none."""
    # At an end, any reading of the next two steps will do, so that a jump in one of them is not echoed.
    edges = steps[:3], steps[:-4:-1]
    ends = [length(own - np.array((near, far, 2 * near - far))).min() for own, near, far in edges]
    return np.concatenate((ends[:1], length(steps[1:-1] - (steps[:-2] + steps[2:]) / 2)[:, 0], ends[1:]))


def seam(motion: Motion, bones: Sequence[int], hips: int, floors: Floats) -> Seam:
    """From the first sample to the last, as seen from the ground under the hips and the way that they face.

    `floors` is the height of that ground for each sample.
    """
    ends = [0, 1, 2, -3, -2, -1]
    cut = motion._replace(matrices={bone: own[ends] for bone, own in motion.matrices.items()})
    turned = rotations.multiply(cut.orientations(hips), rotations.inverse(cut.orientations(hips)[:1]))
    back = rotations.from_vector(-2 * np.arctan2(turned[:, 3:], turned[:, :1]) * [0.0, 0.0, 1.0])
    below = np.column_stack((cut.heads([hips])[:, 0, :2], floors[ends]))
    positions = (cut.heads(bones) - below[:, None]) @ rotations.to_matrix(back).swapaxes(1, 2)
    orientations = rotations.multiply(
        back[:, None], np.stack([cut.orientations(bone) for bone in bones], axis=1)
    )
    # The slopes of a parabola through three samples. Those of two would differ wherever a joint accelerates.
    leaving = (4 * positions[1] - 3 * positions[0] - positions[2]) / (2 * motion.dt)
    arriving = (3 * positions[5] - 4 * positions[4] + positions[3]) / (2 * motion.dt)
    gaps = (
        length(positions[5] - positions[0])[:, 0],
        rotations.angle_between(orientations[0], orientations[5]),
        length(arriving - leaving)[:, 0],
    )
    return Seam(*(motion.figure(gap.max(), -1, bones[int(gap.argmax())]) for gap in gaps))


def is_on_the_spot(motion: Motion, measures: LegMeasures, hips: int, slide: Figure) -> bool:
    """Whether the feet go far over the ground under a body that does not."""
    travel = math.hypot(*np.ptp(motion.heads([hips])[:, 0, :2], axis=0))
    return travel < 0.25 * measures.leg_length < slide.value
