"""The motion of one humanoid on another of other proportions."""

import numpy as np

from ..maths.arrays import Floats, dot, length, smoothstep, unit
from ..rig.recognition.joints import ARM, FINGERS, LEG, SIDES
from . import humanoid_feet, stub_stride
from .axes import Z, about, frame, swing
from .humanoid_rig import LIMBS, HumanoidRig
from .motion import Motion

#: In leg lengths. A foot this near to the ground is on it, and one this far has no say in the hips' height.
_TOUCHING, _CLEAR = 0.04, 0.15
#: The sine of the bend below which a limb's twist is the source's, rather than that which the bend needs.
_STRAIGHT = 0.04
#: The sine of a bend whose direction tells little.
_WAVERING = 0.25
#: In radians: the most that the hips are tilted to bring both feet down.
_MOST_TILT = 0.2
#: In seconds: how far the tilt is spread to either side, so that the hips do not twitch as a toe lifts off.
_TILT_TIME = 0.06


def follow(
    source: Motion[HumanoidRig], target: HumanoidRig, seconds: Floats, travel: float | None = None
) -> Motion[HumanoidRig]:
    """`travel` is the target's units to one of the source's over the ground, or else as their legs are."""
    scale = target.leg / source.rig.leg
    if not source.rig.is_standing:
        humanoid_feet.level_feet(source)
    clearances = humanoid_feet.clearances(source, seconds)
    motion = Motion(target, _orientations(source, target), {})
    pelvis = source.middle("thigh") * (travel or scale, travel or scale, scale)
    if stub_stride.is_stub_stride(source, target):
        stub_stride.walk(motion, pelvis, clearances.min() * target.leg, seconds, travel is not None)
    else:
        _match_clearances(motion, source, pelvis, clearances, seconds)
    for side in (side for side in SIDES if f"{side}_toe" in target.bones):
        humanoid_feet.bend_toe(motion, side)
    return motion


def _match_clearances(
    motion: Motion[HumanoidRig],
    source: Motion[HumanoidRig],
    pelvis: Floats,
    clearances: Floats,
    seconds: Floats,
) -> None:
    """Place the hips so that each foot is as far above the ground as the source's."""
    target = motion.rig
    motion.hang_from(pelvis)
    # The noise of a capture must not lift a foot that stands. One that is well clear keeps its height.
    fade = np.clip((np.abs(clearances) - _TOUCHING) / (2 * _TOUCHING), 0, 1)
    wanted = clearances * smoothstep(fade)
    above = clearances - clearances.min(axis=0)
    # Nor may a foot that swings low past the other be dragged over the ground.
    passing = humanoid_feet.passing(source, seconds) * smoothstep(np.clip(2 * above / _TOUCHING - 0.5, 0, 1))
    wanted = (wanted + (wanted.min(axis=0) + above - wanted) * passing) * target.leg
    weights = np.clip((_CLEAR - above) / (_CLEAR - _TOUCHING), 0, 1) ** 3 * (1.01 - fade) ** 2

    def misses() -> Floats:
        return wanted - np.array([humanoid_feet.heights(motion, side).min(axis=1) for side in SIDES])

    # With both feet down, legs of other proportions end at two heights. A raised heel makes up for that,
    # and a tilt of the hips for the remainder. Neither bends a limb.
    is_down = np.clip((_CLEAR - np.abs(clearances).max(axis=0)) / (_CLEAR - _TOUCHING), 0, 1) ** 3
    humanoid_feet.even_out(motion, np.subtract(*misses()) * is_down)
    across = motion.positions["left_thigh"] - motion.positions["right_thigh"]
    tilt = np.subtract(*misses()) * is_down / np.maximum(length(across[:, :2])[:, 0], 0.05 * target.leg)
    tilted = about(np.cross(across, Z), _smoothed(tilt.clip(-_MOST_TILT, _MOST_TILT), seconds))
    motion.orientations["hips"] = tilted @ motion.orientations["hips"]
    motion.hang_from(pelvis)
    rise = (misses() * weights).sum(axis=0) / weights.sum(axis=0)
    least = (misses() - np.maximum(wanted, 0)).max(axis=0)
    motion.hang_from(pelvis + Z * np.maximum(rise, least)[:, None])


def _smoothed(values: Floats, seconds: Floats) -> Floats:
    """The first and the last stay as they are, so that a loop still closes."""
    reach = int(_TILT_TIME * (len(seconds) - 1) / (np.ptp(seconds) or 1.0) + 0.5)
    weights = np.bartlett(2 * reach + 3)[1:-1]
    padded = np.pad(values, reach, "reflect", reflect_type="odd")
    return np.convolve(padded, weights / weights.sum(), "valid")


def _orientations(source: Motion[HumanoidRig], target: HumanoidRig) -> dict[str, Floats]:
    given, orientations = source.orientations, source.trunk_for(target)
    for side, parts in LIMBS:
        orientations |= _limb(source, target, side, parts)
    lone = {f"{s}_{finger}_1" for s in SIDES for finger in FINGERS if f"{s}_{finger}_2" not in given}
    for joint, parent in target.parents.items():
        is_shared = joint in given and joint in target.bones and joint not in lone
        orientations.setdefault(joint, given[joint] if is_shared else orientations[parent])
    return orientations


def _limb(
    source: Motion[HumanoidRig], target: HumanoidRig, side: str, parts: tuple[str, ...]
) -> dict[str, Floats]:
    (way, hinge), given = LIMBS[side, parts], source.orientations
    upper, lower, end = (f"{side}_{part}" for part in parts)
    first, second = (source.positions[b] - source.positions[a] for a, b in ((upper, lower), (lower, end)))
    if lower not in target.bones:
        # A stub points at the source's hand or foot.
        return {upper: swing(first, first + second) @ given[upper]}
    first, second, found = unit(first), unit(second), {}
    # The upper bone twists so that the joint bends about its hinge, which is all that a rig's IK allows.
    usual, own = given[upper] @ hinge, np.cross(first, second)
    axis = own * np.where(dot(own, usual) < 0, -1.0, 1.0) * _trust(own, usual) + _STRAIGHT * usual
    if upper in target.by_ik:
        # A limb that straightens wavers to the side, and following that would spin it.
        axis += _WAVERING * usual * (1 - smoothstep(np.minimum(length(own) / (2 * _WAVERING), 1.0)))
    if upper not in target.by_ik:
        # Without IK it need only do so on average, and then does not spin as the limb straightens.
        axes = frame(first, usual)
        axis = axes @ ((axis[:, None] @ axes)[:, 0] * dot(own, own)).mean(axis=0) + 0.01 * usual
    found[upper] = frame(first, axis) @ frame(way, hinge).T
    if upper in target.by_ik:
        near = frame(second, found[upper] @ hinge) @ frame(way, hinge).T
    else:
        near = given[lower] if parts == ARM else found[upper]
    found[lower] = swing(near @ way, second) @ near
    if parts == LEG and end in target.bones and end not in source.rig.bones:
        # A foot that went with the whole swing of a stub would dig its toes or its heel in.
        up = given["hips"] @ Z
        found[end] = swing(-second, 2 * up - second) @ given[end]
    return found


def _trust(own: Floats, usual: Floats) -> Floats:
    """A bend that is square to the hinge tells no side, and must not flip the limb between the two."""
    return np.clip(4 * np.abs(dot(unit(own), usual)), 0, 1)
