"""The motion of one animal on another that has as many legs.

Legs differ too much between animals for their directions to be copied. The paws follow the source's, and
each leg bends in its own way to reach them.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from ..maths.arrays import Flags, Floats, length, smoothstep, unit
from ..rig.recognition.joints import ARM, LEG, SIDES
from . import animal_legs
from .animal_rig import AnimalRig, Leg
from .axes import Z, about, swing, turned
from .motion import Motion

Animal = Motion[AnimalRig]
#: In leg heights. A paw this near to the ground is planted, and one this far holds the trunk down no more.
_PLANTED, _CLEAR = 0.03, 0.2
#: In leg heights: a paw whose lowest is further from its height at rest is not meant to be on the ground.
_UNEVEN = 0.08
#: In radians: the most that the trunk's pitch differs from the source's, and a planted paw lags in a turn.
_MOST_PITCH, _MOST_LAG = 0.35, 0.5
#: How often the legs are solved, at most, as the trunk rises to bring a knee or a hock out of the ground.
_KNEELING_STEPS = 5


def follow(source: Animal, target: AnimalRig, travel: float | None = None) -> Animal:
    """`travel` is the target's units to one of the source's over the ground, or else as their legs are."""
    rig, pairs = source.rig, list(zip(source.rig.legs, target.legs, strict=True))
    stride = float(np.prod([own.height / other.height for other, own in pairs]) ** (1 / len(pairs)))
    motion = Motion(target, _orientations(source, target), {})
    centre = _centre(target) + (_ends(source).mean(axis=0) - _centre(rig)) * (travel or stride)
    heights = np.array([_height(source, target, *pair) for pair in pairs[::2]])
    lifts = np.array([_lift(source, leg) for leg in rig.legs])
    contacts = _ramp(lifts, _CLEAR, _PLANTED)
    supports = _paired(list(contacts)).max(axis=1)
    _place_trunk(motion, centre, heights, supports)
    goals = [_goal(source, motion, *pair, lift, stride) for pair, lift in zip(pairs, lifts, strict=True)]
    # A stub cannot bend, so the lower paw of a pair sets the height.
    is_rigid = np.array([[leg.joints[1] not in target.bones] for leg in target.legs[::2]])
    for _ in range(2):
        each_leg = zip(target.legs, goals, contacts, strict=True)
        drops = _paired([animal_legs.drop(motion, *each) for each in each_leg])
        heights = _ends(motion)[..., 2] - np.where(is_rigid, drops.min(axis=1), drops.max(axis=1))
        _place_trunk(motion, centre, heights, supports)
    for remaining in reversed(range(_KNEELING_STEPS)):
        for (other, own), goal in zip(pairs, goals, strict=True):
            motion.orientations |= animal_legs.reach(source, other, motion, own, goal)
        depths = _paired([animal_legs.depth(motion, leg) for leg in target.legs])
        if not (remaining and depths.any()):
            break
        _place_trunk(motion, centre, _ends(motion)[..., 2] + depths.max(axis=1), supports)
    for chain in (target.neck, target.tail):
        _keep_off_the_ground(motion, chain)
    motion.hang_from(motion.middle("thigh"))
    return motion


def _ramp(values: Floats, none: float, full: float) -> Floats:
    return smoothstep(np.clip((values - none) / (full - none), 0, 1))


def _paired(of_legs: Sequence[Floats]) -> Floats:
    """(end, side, frame)"""
    return np.reshape(of_legs, (len(of_legs) // 2, 2, -1))


def _ends(motion: Animal) -> Floats:
    """(end, frame, 3): the ends of the trunk that legs support."""
    return np.array([motion.middle(parts[0]) for parts in motion.rig.supports])


def _trunk(motion: Animal) -> Floats:
    """(frame, 3): from the hips to the shoulders."""
    return motion.middle(ARM[0]) - motion.middle(LEG[0])


def _centre(rig: AnimalRig) -> Floats:
    return np.array([rig.middle(parts[0]) for parts in rig.supports]).mean(axis=0)


def _orientations(source: Animal, target: AnimalRig) -> dict[str, Floats]:
    """The tail, any arms, and the trunk, whose line from hips to shoulders is turned as the source's is."""
    rig, given = source.rig, source.orientations
    motion = Motion(target, source.trunk_for(target), {})
    found = motion.orientations
    wags = {"hips": given["hips"]} | {joint: given[joint] @ rig.usual_tail[joint].T for joint in rig.tail}
    tail = Motion(rig, wags, {}).spread(list(wags), target, ["hips", *target.tail])
    found |= {joint: wag @ target.usual_tail[joint] for joint, wag in tail.items()}
    arms = [f"{side}_{part}" for side in SIDES for part in ARM if ARM not in target.supports]
    found |= {joint: given[joint] for joint in arms}
    for joint, parent in target.parents.items():
        found.setdefault(joint, found[parent])
    motion.hang_from(source.middle("thigh"))
    theirs, ours = (given["hips"] @ (each.middle(ARM[0]) - each.middle(LEG[0])) for each in (rig, target))
    wanted = turned(swing(theirs, _trunk(source)), ours)
    _turn_trunk(motion, swing(_trunk(motion), wanted))
    return found


def _height(source: Animal, target: AnimalRig, other: Leg, own: Leg) -> Floats:
    """Of one end of the trunk. It goes by the legs, but by the body's width when that lies on its side."""
    part = own.joints[0].partition("_")[2]
    above = source.middle(part)[:, 2] - source.rig.body.floor
    standing = (
        target.middle(part)[2]
        + (source.middle(part)[:, 2] - source.rig.middle(part)[2]) * own.height / other.height
    )
    lying = target.body.floor + own.width + (above - other.width) * own.height / other.height
    return standing + (lying - standing) * _rolled(source.orientations[other.girdle])


def _rolled(girdle: Floats) -> Floats:
    """From 0 while the animal is upright to 1 when it is on its side."""
    return _ramp(np.abs(girdle[:, 2, 0]), 0.35, 0.8)


def _turn_trunk(motion: Animal, rotation: Floats) -> None:
    """The neck and the head keep their directions."""
    for joint in motion.orientations.keys() - motion.rig.neck:
        motion.orientations[joint] = rotation @ motion.orientations[joint]


def _place_trunk(motion: Animal, centre: Floats, heights: Floats, supports: Floats) -> None:
    """Pitch and raise it to bring its ends to these heights. An end that its legs support comes first."""
    motion.hang_from(centre)
    if len(heights) == 2:
        line = _trunk(motion)
        now, wanted = (
            np.arcsin(np.clip(z / length(line)[:, 0], -1, 1)) for z in (line[:, 2], heights[1] - heights[0])
        )
        pitch = (wanted - now).clip(-_MOST_PITCH, _MOST_PITCH) * _ramp(np.cos(now), 0.2, 0.6)
        _turn_trunk(motion, about(np.cross(line, Z), pitch))
        motion.hang_from(centre)
    ends, weights = _ends(motion), supports + 0.01
    shift = centre - ends.mean(axis=0)
    shift[:, 2] = ((heights - ends[..., 2]) * weights).sum(axis=0) / weights.sum(axis=0)
    motion.hang_from(centre + shift)


def _lift(source: Animal, leg: Leg) -> Floats:
    """How far the paw is above the ground, in leg heights."""
    paw = leg.joints[-1]
    lift = (source.positions[paw][:, 2] - source.rig.rest[paw][2]) / leg.height
    level = float(np.quantile(lift, 0.2))
    return np.maximum(lift - level * (abs(level) < _UNEVEN), 0.0)


def _goal(source: Animal, motion: Animal, other: Leg, own: Leg, lift: Floats, stride: float) -> Floats:
    """Where a paw goes: by the ground while the animal is on its feet, and otherwise by its trunk."""
    theirs, ours = source.rig.rest, motion.rig.rest
    (top, *_, paw), (own_top, *_, own_paw) = other.joints, own.joints
    ends, scale = _ends(source), own.height / other.height
    aside = (ours[own_paw] - _centre(motion.rig)) - (theirs[paw] - _centre(source.rig)) * stride
    on_ground = _ends(motion).mean(axis=0) + (source.positions[paw] - ends.mean(axis=0)) * stride
    on_ground += about(Z, _held(_heading(source), lift < _PLANTED)) @ aside
    on_ground[:, 2] = ours[own_paw][2] + lift * own.height
    aside = (ours[own_paw] - ours[own_top]) - (theirs[paw] - theirs[top]) * scale
    free = motion.positions[own_top] + (source.positions[paw] - source.positions[top]) * scale
    free += motion.orientations[own.girdle] @ aside
    girdle = source.orientations[other.girdle]
    is_over = np.maximum(_rolled(girdle), _ramp(girdle[:, 2, 2], 0.0, -0.5))
    weight = np.maximum(is_over, _ramp(lift, 0.3, 0.8))[:, None]
    goal = on_ground + (free - on_ground) * weight
    # A paw that tips forwards stands on its toes.
    tip = animal_legs.paw_rotation(source, other)[:, 2] @ own.tip
    goal[:, 2] = np.maximum(goal[:, 2], ours[own_paw][2] + np.maximum(own.tip[2] - tip, 0.0))
    return goal


def _heading(source: Animal) -> Floats:
    """From the line of the trunk, and from its width, which still tells when the animal rears."""
    positions, tops = source.positions, (LEG[0], ARM[0])
    across = unit(np.sum([positions[f"left_{part}"] - positions[f"right_{part}"] for part in tops], axis=0))
    ahead = unit(_trunk(source))
    left = np.cross(Z, ahead) * _ramp(source.orientations["hips"][:, 2:, 2], 0.0, 0.5) + 0.1 * across
    return np.unwrap(np.arctan2(left[:, 1], left[:, 0]))


def _held(heading: Floats, is_planted: Flags) -> Floats:
    """The heading, but constant during each contact. It is true at both ends, so that a loop still closes."""
    lag, last = np.zeros(len(heading)), len(heading) - 1
    edges = np.flatnonzero(np.diff(is_planted, prepend=False, append=False)).reshape(-1, 2)
    for start, end in edges.tolist():
        span = heading[start:end]
        first, final = span[0] if start == 0 else None, span[-1] if end > last else None
        pinned = [value for value in (first, final) if value is not None] or [span.mean()]
        lag[start:end] = np.linspace(pinned[0], pinned[-1], len(span)) - span
    known = np.union1d(np.flatnonzero(is_planted), (0, last))
    return heading + np.interp(range(len(heading)), known, lag[known].clip(-_MOST_LAG, _MOST_LAG))


def _keep_off_the_ground(motion: Animal, chain: Sequence[str]) -> None:
    """Raise the bones of a long neck or tail. The last is taken to be like the one before it."""
    rig = motion.rig
    if len(chain) < 2:
        return
    points = [rig.rest[joint] for joint in chain]
    points.append(2 * points[-1] - points[-2])
    lowest = min(rig.body.floor + 0.05 * rig.legs[0].height, *(point[2] for point in points))
    position = motion.positions[chain[0]]
    for joint, (start, end) in zip(chain, pairwise(points), strict=True):
        way, span = motion.carried(joint, end), length(end - start)
        rise = np.clip(lowest - position[:, 2:], way[:, 2:], span)
        level = unit(way * (1, 1, 0))
        raised = level * np.sqrt(np.maximum(span**2 - rise**2, 0)) + Z * rise
        motion.orientations[joint] = swing(way, raised) @ motion.orientations[joint]
        position = position + raised
