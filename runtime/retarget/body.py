"""The motion of one humanoid on another of other proportions."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..maths import rotations
from ..maths.arrays import Floats, dot, length, smoothstep, unit
from ..rig.recognition.joints import ARM, FINGERS, SIDES
from .humanoid_rig import LIMBS, HumanoidRig, X, Y, Z, frame, swing

#: In leg lengths. A foot this near to the ground is on it, and one this far has no say in the hips' height.
_TOUCHING, _CLEAR = 0.04, 0.15
#: In seconds, and in leg lengths: a capture's ground that rises by more is a step that it climbs.
_LONGEST_JUMP, _UNEVEN = 0.9, 0.08
#: The sine of the bend below which a limb's twist is the source's, rather than that which the bend needs.
_STRAIGHT = 0.04
#: In radians: the most that the hips are tilted to bring both feet down, and that a foot is levelled by.
_MOST_TILT, _MOST_PITCH = 0.2, 0.45


class Motion:
    """Each joint's position, and rotation from a T-pose, in ground space. The first axis counts frames."""

    def __init__(
        self, humanoid: HumanoidRig, orientations: dict[str, Floats], positions: dict[str, Floats]
    ) -> None:
        self.humanoid, self.orientations, self.positions = humanoid, orientations, positions

    @classmethod
    def of(cls, humanoid: HumanoidRig, matrices: Floats) -> "Motion":
        """From (frame, bone, 4, 4) in armature space."""
        orientations, positions, axes = {}, {}, humanoid.axes
        for joint, bone in humanoid.bones.items():
            both = matrices[:, bone], humanoid.stance[bone]
            now, rest = (frame(m[..., :3, 1], m[..., :3, 0]) for m in both)
            orientations[joint] = axes @ now @ (humanoid.to_t_pose[joint] @ axes @ rest).T
            positions[joint] = matrices[:, bone, :3, 3] @ axes.T
        return cls(humanoid, orientations, positions)

    def moves(self) -> dict[int, Floats]:
        """By bone, (frame, 4, 4): what takes it from rest to its position, in armature space."""
        humanoid, found = self.humanoid, {}
        for joint, bone in humanoid.bones.items():
            move = found[bone] = np.tile(np.identity(4), (len(self.positions[joint]), 1, 1))
            move[:, :3, :3] = (
                humanoid.axes.T @ self.orientations[joint] @ humanoid.to_t_pose[joint] @ humanoid.axes
            )
            head = humanoid.stance[bone, :3, 3]
            move[:, :3, 3] = self.positions[joint] @ humanoid.axes - move[:, :3, :3] @ head
            if humanoid.stance is not (rest := humanoid.skeleton.rest):
                found[bone] = move @ humanoid.stance[bone] @ np.linalg.inv(rest[bone])
        return found

    def middle(self, part: str) -> Floats:
        return (self.positions[f"left_{part}"] + self.positions[f"right_{part}"]) / 2

    def heights(self, side: str) -> Floats:
        """(frame, 2): of the ankle and the ball, above where they are when the foot is flat on the ground."""
        ways, flat = self.humanoid.sole(side)
        return self.positions[f"{side}_foot"][:, 2:] + self.orientations[f"{side}_foot"][:, 2] @ ways.T - flat

    def hang_from(self, pelvis: Floats) -> None:
        """Find the positions from the rotations, given the point between the hip joints."""
        humanoid = self.humanoid

        def carried(joint: str, point: Floats) -> Floats:
            return self.orientations[joint] @ (humanoid.to_t_pose[joint] @ (point - humanoid.rest[joint]))

        self.positions = {"hips": pelvis - carried("hips", humanoid.middle("thigh"))}
        for joint, parent in humanoid.parents.items():
            self.positions[joint] = self.positions[parent] + carried(parent, humanoid.rest[joint])


def follow(source: Motion, target: HumanoidRig, seconds: Floats, travel: float | None = None) -> Motion:
    """`travel` is the target's units to one of the source's over the ground, or else as their legs are."""
    scale = target.leg / source.humanoid.leg
    clearances = _clearances(source, seconds)
    motion = Motion(target, _orientations(source, target), {})
    pelvis = source.middle("thigh") * (travel or scale, travel or scale, scale)
    motion.hang_from(pelvis)
    # The noise of a capture must not lift a foot that stands. One that is well clear keeps its height.
    fade = np.clip((np.abs(clearances) - _TOUCHING) / (2 * _TOUCHING), 0, 1)
    wanted = clearances * smoothstep(fade) * target.leg
    above = clearances - clearances.min(axis=0)
    weights = np.clip((_CLEAR - above) / (_CLEAR - _TOUCHING), 0, 1) ** 3 * (1.01 - fade) ** 2

    def misses() -> Floats:
        return wanted - np.array([motion.heights(side).min(axis=1) for side in SIDES])

    # With both feet down, legs of other proportions end at two heights. Tilting the hips bends no limb.
    across = motion.positions["left_thigh"] - motion.positions["right_thigh"]
    is_down = np.clip((_CLEAR - np.abs(clearances).max(axis=0)) / (_CLEAR - _TOUCHING), 0, 1) ** 3
    tilt = np.subtract(*misses()) * is_down / np.maximum(length(across[:, :2])[:, 0], 0.05 * target.leg)
    axis = unit(np.cross(across, Z)) * tilt.clip(-_MOST_TILT, _MOST_TILT)[:, None]
    motion.orientations["hips"] = (
        rotations.to_matrix(rotations.from_vector(axis)) @ motion.orientations["hips"]
    )
    motion.hang_from(pelvis)
    rise = (misses() * weights).sum(axis=0) / weights.sum(axis=0)
    least = (misses() - np.maximum(wanted, 0)).max(axis=0)
    motion.hang_from(pelvis + Z * np.maximum(rise, least)[:, None])
    for side in (side for side in SIDES if f"{side}_toe" in target.bones):
        _bend_toe(motion, side)
    return motion


def _bend_toe(motion: Motion, side: str) -> None:
    """Up, as far as the ground would bend it. Captures often have stiff toes, and characters long ones."""
    humanoid, toe = motion.humanoid, f"{side}_toe"
    # An importer may have made up the bone's length.
    foot = float(np.linalg.norm(humanoid.sole(side)[0][1, :2]))
    reach = np.clip(humanoid.skeleton.bones[humanoid.bones[toe]].length, 0.4 * foot, 1.2 * foot)
    ahead, ball = motion.orientations[toe] @ -Y, np.maximum(motion.heights(side)[:, 1], 0)
    rise = np.maximum(ahead[:, 2], -ball / max(reach, 1e-3 * humanoid.leg))[:, None]
    # A toe that points straight down bends towards its top.
    top = motion.orientations[toe] @ Z
    way = unit((ahead * np.maximum(top[:, 2:], 0) - top * ahead[:, 2:]) * (1, 1, 0))
    bent = np.where(rise > ahead[:, 2:], way * np.sqrt(np.maximum(1 - rise**2, 0)) + Z * rise, ahead)
    motion.orientations[toe] = swing(ahead, bent) @ motion.orientations[toe]


def _clearances(source: Motion, seconds: Floats) -> Floats:
    """(side, frame): how far the feet are above the ground, in leg lengths."""
    if not source.humanoid.is_standing:
        _level_feet(source)
    heights = np.array([source.heights(side).min(axis=1) for side in SIDES]) / source.humanoid.leg
    if source.humanoid.is_standing:
        return heights
    # A capture's ground is wherever the feet stay down for longer than a jump takes, and is never level.
    window = 2 * round(_LONGEST_JUMP / 2 * (len(seconds) - 1) / (np.ptp(seconds) or 1.0)) + 1
    ground = heights.min(axis=0)
    for pick in (np.min, np.max):
        ground = pick(sliding_window_view(np.pad(ground, window // 2, "edge"), window), axis=1)
    level = np.quantile(ground, 0.25)
    return heights - ground.clip(level - _UNEVEN, level + _UNEVEN)


def _level_feet(source: Motion) -> None:
    """Where the rest pose is not on the ground, take the feet to be flat when they are lowest."""
    feet = [f"{side}_foot" for side in SIDES]
    heights = np.concatenate([source.heights(side) for side in SIDES]).sum(axis=1)
    is_flat = heights <= np.quantile(heights, 0.2)
    ahead = np.concatenate([source.orientations[foot] @ Y for foot in feet])
    pitch = float(np.median(np.arcsin(ahead[is_flat, 2].clip(-1, 1))))
    level = rotations.to_matrix(rotations.from_vector(-X * pitch * (abs(pitch) < _MOST_PITCH)))
    joints = (f"{side}_{part}" for side in SIDES for part in ("foot", "toe"))
    for joint in (joint for joint in joints if joint in source.orientations):
        source.orientations[joint] = source.orientations[joint] @ level


def _orientations(source: Motion, target: HumanoidRig) -> dict[str, Floats]:
    humanoid, given = source.humanoid, source.orientations
    orientations = {"hips": given["hips"]}
    chest = ["hips", *humanoid.spine][-1]
    orientations |= _along(source, ["hips", *humanoid.spine], target, ["hips", *target.spine])
    orientations |= _along(
        source, [chest, *humanoid.neck], target, [["hips", *target.spine][-1], *target.neck]
    )
    for (side, parts), (way, hinge) in LIMBS.items():
        upper, lower, end = (f"{side}_{part}" for part in parts)
        first, second = (
            unit(source.positions[b] - source.positions[a]) for a, b in ((upper, lower), (lower, end))
        )
        # The upper bone twists so that the joint bends about its hinge, which is all that a rig's IK allows.
        usual, own = given[upper] @ hinge, np.cross(first, second)
        axis = own * np.where(dot(own, usual) < 0, -1.0, 1.0) * _trust(own, usual) + _STRAIGHT * usual
        if upper not in target.by_ik:
            # Without IK it need only do so on average, and then does not spin as the limb straightens.
            axes = frame(first, usual)
            axis = axes @ ((axis[:, None] @ axes)[:, 0] * length(own)).mean(axis=0) + 1e-3 * usual
        orientations[upper] = frame(first, axis) @ frame(way, hinge).T
        if upper in target.by_ik:
            near = frame(second, orientations[upper] @ hinge) @ frame(way, hinge).T
        else:
            near = given[lower] if parts == ARM else orientations[upper]
        orientations[lower] = swing(near @ way, second) @ near
    lone = {f"{s}_{finger}_1" for s in SIDES for finger in FINGERS if f"{s}_{finger}_2" not in given}
    for joint, parent in target.parents.items():
        orientations.setdefault(
            joint, given[joint] if joint in given and joint not in lone else orientations[parent]
        )
    return orientations


def _trust(own: Floats, usual: Floats) -> Floats:
    """A bend that is square to the hinge tells no side, and must not flip the limb between the two."""
    return np.clip(4 * np.abs(dot(unit(own), usual)), 0, 1)


def _along(
    source: Motion, given: Sequence[str], target: HumanoidRig, wanted: Sequence[str]
) -> dict[str, Floats]:
    """The rotations of a chain from those of a chain with another number of bones, matched by length."""
    known, asked = _fractions(source.humanoid, given), _fractions(target, wanted)
    quaternions = [rotations.from_matrix(source.orientations[joint]) for joint in given]
    orientations = {}
    for joint, fraction in zip(wanted[1:], asked[1:], strict=True):
        position = float(np.interp(fraction, known, range(len(given))))
        low, high = quaternions[int(position)], quaternions[min(int(position) + 1, len(given) - 1)]
        orientations[joint] = rotations.to_matrix(rotations.slerp(low, high, np.array([position % 1])))
    return orientations


def _fractions(humanoid: HumanoidRig, chain: Sequence[str]) -> Floats:
    """From 0 for the first bone to 1 for the last, by their middles. The last is of average length."""
    spans = [humanoid.span(*pair) + 1e-3 * humanoid.leg for pair in pairwise(chain)] or [1.0]
    spans = [*spans, sum(spans) / len(spans)][: len(chain)]
    middles = np.cumsum(spans) - np.divide(spans, 2)
    return (middles - middles[0]) / (np.ptp(middles) or 1.0)
