"""The motion of a rig's joints, in the form that passes from one rig to another."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Generic, TypeVar

import numpy as np

from ..maths import rotations
from ..maths.arrays import Floats
from .axes import axes_of
from .mapped_rig import MappedRig

Rig = TypeVar("Rig", bound=MappedRig)


class Motion(Generic[Rig]):
    """Each joint's position, and its rotation from the reference pose, in ground space, frame by frame."""

    def __init__(self, rig: Rig, orientations: dict[str, Floats], positions: dict[str, Floats]) -> None:
        self.rig, self.orientations, self.positions = rig, orientations, positions

    @classmethod
    def of(cls, rig: Rig, matrices: Floats) -> "Motion[Rig]":
        """From (frame, bone, 4, 4) in armature space."""
        orientations, positions = {}, {}
        for joint, point in rig.rest.items():
            bone, rolled = rig.carrier(joint), rig.rolled_bone(joint)
            reference = rig.to_reference[joint] @ rig.axes @ axes_of(rig.stance[rolled])
            orientations[joint] = rig.clip_axes @ axes_of(matrices[:, rolled]) @ reference.T
            on_bone = np.linalg.pinv(rig.stance[bone]) @ (*point @ rig.axes, 1.0)
            positions[joint] = matrices[:, bone, :3] @ on_bone @ rig.clip_axes.T
        return cls(rig, orientations, positions)

    def moves(self) -> dict[int, Floats]:
        """By bone, (frame, 4, 4): what takes it from rest to its position, in armature space."""
        rig, found = self.rig, {}
        for joint, bone in rig.bones.items():
            move = found[bone] = np.tile(np.identity(4), (len(self.positions[joint]), 1, 1))
            move[:, :3, :3] = rig.clip_axes.T @ self.orientations[joint] @ rig.to_reference[joint] @ rig.axes
            head = rig.stance[bone, :3, 3]
            move[:, :3, 3] = self.positions[joint] @ rig.clip_axes - move[:, :3, :3] @ head
            if rig.body.shift.any() or not rig.body.stands_at_rest:
                found[bone] = move @ rig.stance[bone] @ np.linalg.inv(rig.skeleton.rest[bone])
        return found

    def middle(self, part: str) -> Floats:
        return (self.positions[f"left_{part}"] + self.positions[f"right_{part}"]) / 2

    def carried(self, joint: str, point: Floats) -> Floats:
        """(frame, 3): the way from a joint to a point that is given at rest, and that turns with it."""
        return self.orientations[joint] @ (self.rig.to_reference[joint] @ (point - self.rig.rest[joint]))

    def hang_from(self, pelvis: Floats) -> None:
        """Find the positions from the rotations, given the point between the hip joints."""
        self.positions = {"hips": pelvis - self.carried("hips", self.rig.middle("thigh"))}
        for joint, parent in self.rig.parents.items():
            self.positions[joint] = self.positions[parent] + self.carried(parent, self.rig.rest[joint])

    def spread(self, given: Sequence[str], target: MappedRig, wanted: Sequence[str]) -> dict[str, Floats]:
        """The rotations of a chain with another number of bones, matched by length, but for its first."""
        known, asked = _fractions(self.rig, given), _fractions(target, wanted)
        quaternions = [rotations.from_matrix(self.orientations[joint]) for joint in given]
        orientations = {}
        for joint, fraction in zip(wanted[1:], asked[1:], strict=True):
            position = float(np.interp(fraction, known, range(len(given))))
            low, high = quaternions[int(position)], quaternions[min(int(position) + 1, len(given) - 1)]
            orientations[joint] = rotations.to_matrix(rotations.slerp(low, high, np.array([position % 1])))
        return orientations

    def trunk_for(self, target: MappedRig) -> dict[str, Floats]:
        """The rotations of another rig's hips, spine, neck and head."""
        rig = self.rig
        spine = self.spread(["hips", *rig.spine], target, ["hips", *target.spine])
        neck = self.spread([rig.chest, *rig.neck], target, [target.chest, *target.neck])
        return {"hips": self.orientations["hips"]} | spine | neck


def _fractions(rig: MappedRig, chain: Sequence[str]) -> Floats:
    """From 0 for the first bone to 1 for the last, by their middles. The last is of average length."""
    spans = [rig.span(*pair) + 1e-3 * rig.leg for pair in pairwise(chain)] or [1.0]
    spans = [*spans, sum(spans) / len(spans)][: len(chain)]
    middles = np.cumsum(spans) - np.divide(spans, 2)
    return (middles - middles[0]) / (np.ptp(middles) or 1.0)
