"""Bending an animal's leg of two or three segments to reach a point."""

from itertools import pairwise

import numpy as np

from ..maths.arrays import TINY, Floats, length, unit
from .animal_rig import AnimalRig, Leg
from .axes import frame, swing, turned
from .motion import Motion

#: The fraction of its length that a planted leg stretches to, unless it is straighter at rest.
_STRETCH = 0.985
#: The fraction of its reach that the trunk sinks to, at most, for a paw that is far out.
_LOWEST = 0.7
#: In leg heights: how far a joint that lies on the ground is above it.
_THICKNESS = 0.03


def drop(motion: Motion[AnimalRig], leg: Leg, goal: Floats, contact: Floats) -> Floats:
    """How far the top of the leg must sink for a planted paw to reach. A stub may have to rise."""
    rig = motion.rig
    whole = sum(rig.span(*pair) for pair in pairwise(leg.joints))
    most = max(_STRETCH * whole, rig.span(leg.joints[0], leg.joints[-1]))
    way = motion.positions[leg.joints[0]] - goal
    above = np.sqrt(np.maximum(most**2 - length(way[:, :2])[:, 0] ** 2, (_LOWEST * most) ** 2))
    if leg.joints[1] in rig.bones:
        return np.maximum(way[:, 2] - above, 0.0) * contact
    paw = motion.positions[leg.joints[0]][:, 2] - most * unit(way)[:, 2] - rig.rest[leg.joints[-1]][2]
    return np.minimum(paw, np.maximum(paw - (goal[:, 2] - rig.rest[leg.joints[-1]][2]), 0.0))


def depth(motion: Motion[AnimalRig], leg: Leg) -> Floats:
    """How far the leg's second joint is under the ground."""
    top, second = leg.joints[:2]
    height = motion.positions[top][:, 2] + motion.carried(top, motion.rig.rest[second])[:, 2]
    return np.maximum(motion.rig.body.floor + _THICKNESS * leg.height - height, 0.0)


def reach(
    source: Motion[AnimalRig], other: Leg, motion: Motion[AnimalRig], leg: Leg, goal: Floats
) -> dict[str, Floats]:
    """The rotations of the leg's joints, and of what hangs from its paw. `other` is the source's leg."""
    rig, joints, top = motion.rig, leg.joints, motion.positions[leg.joints[0]]
    ways = np.diff([rig.rest[joint] for joint in joints], axis=0)
    girdle = motion.orientations[leg.girdle]
    swung = swing(girdle @ ways.sum(axis=0), goal - top) @ girdle
    found, hinge = dict.fromkeys(joints, swung), swung @ leg.hinge
    if joints[1] in rig.bones:
        end = goal - top
        if len(joints) == 4:
            guess = source.orientations[other.joints[2]] @ ways[2] if other.joints[3:] else None
            third = _third_segment(ways, end, leg.hinge, hinge, guess)
            found[joints[2]] = swing(swung @ ways[2], third) @ swung
            end = end - third
        first, second = length(ways[:2])[:, 0]
        for joint, way, now in zip(joints, ways, _bent(end, first, second, hinge), strict=False):
            found[joint] = frame(now, hinge) @ frame(way, leg.hinge).T
    if joints[-1] in rig.bones:
        found[joints[-1]] = paw_rotation(source, other)
    theirs, ours = (_below(each.rig, line[-1]) for each, line in ((source, other.joints), (motion, joints)))
    return found | dict.fromkeys(ours, source.orientations[theirs[0]] if theirs else found[joints[-1]])


def paw_rotation(source: Motion[AnimalRig], leg: Leg) -> Floats:
    """A stub has no paw to copy, so that one stays as level as the trunk."""
    return source.orientations[leg.joints[-1] if leg.joints[-1] in source.rig.bones else leg.girdle]


def _below(rig: AnimalRig, paw: str) -> list[str]:
    return [joint for joint, parent in rig.parents.items() if parent == paw]


def _bent(end: Floats, first: float | Floats, second: float, hinge: Floats) -> tuple[Floats, Floats]:
    """The ways along two segments of these lengths, from the origin as near to `end` as they get."""
    line, distance = unit(end), np.clip(length(end), np.abs(first - second) + 0.05 * second, first + second)
    along = (distance**2 + first**2 - second**2) / (2 * distance)
    upper = line * along + unit(np.cross(line, hinge)) * np.sqrt(np.maximum(first**2 - along**2, 0.0))
    return upper, line * distance - upper


def _third_segment(ways: Floats, end: Floats, at_rest: Floats, hinge: Floats, guess: Floats | None) -> Floats:
    """The way from the hock to the paw: as near to the guess as the two segments above it allow."""
    first, second, third = length(ways)[:, 0]
    if guess is None:
        # The first and the third segment of a mammal's leg keep their angle, as in a pantograph.
        both = ways[0] + ways[2]
        now = _bent(end, float(length(both)[0]), second, hinge)[0]
        guess = turned(frame(now, hinge) @ frame(both, at_rest).T, ways[2])
    most = max(_STRETCH * (first + second), float(length(ways[0] + ways[1])[0]))
    to_hock = np.clip(length(end - guess), abs(first - second) + 0.1 * second, most)
    # The guess's own plane counts, unless it lies along the leg.
    return _bent(end, to_hock, third, np.cross(end, guess) + TINY * hinge)[1]
