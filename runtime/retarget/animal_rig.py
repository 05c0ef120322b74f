"""An animal on four legs or two, as retargeting sees it. Its reference pose is the one that it stands in."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..maths import rotations
from ..maths.arrays import Floats, length, unit
from ..rig.recognition.joints import ALL_JOINTS, ARM, FINGERS, LEG, SIDES, TOES, BoneMap
from ..rig.skeleton import Skeleton
from .axes import X, turned
from .mapped_rig import MappedRig
from .motion import Motion

#: The fraction of a leg's height above which the bone before the toe is a third segment, and no paw.
_THIRD_SEGMENT = 0.18
#: The sines of angles. A leg that is bent more at rest shows its hinge, and one bent more in a pose its side.
_BENT, _FLEXED = 0.15, 0.3


class Leg(NamedTuple):
    #: From the top of the leg to the paw: three joints, or four for a leg of three segments.
    joints: list[str]
    #: The joint of the trunk that carries it.
    girdle: str
    #: The axis that its second joint bends about, at rest.
    hinge: Floats
    #: Of its top above the floor.
    height: float
    #: From the middle of the body to its flank, at the top of the leg.
    width: float
    #: From the paw's joint to the front of its sole, at rest.
    tip: Floats


class AnimalRig(MappedRig):
    def __init__(self, skeleton: Skeleton, bone_map: BoneMap) -> None:
        super().__init__(skeleton, bone_map, [j for j in ALL_JOINTS if not j[:-2].endswith(FINGERS)])
        #: The rig's own sample poses, of which there may be none.
        self._poses = Motion.of(self, self.body.sample_matrices)
        #: The pairs of limbs that it stands on, the hind legs first.
        self.supports = (LEG, ARM) if self.body.kind == "quadruped" else (LEG,)
        #: In that order, and the left before the right.
        self.legs = [self._leg(side, parts) for parts in self.supports for side in SIDES]
        # A first bone that ends above the hind legs is the rump.
        if self.tail[2:] and self.rest[self.tail[1]][1] < self.middle("thigh")[1] + 0.2 * self.legs[0].height:
            del self.tail[0]

    @cached_property
    def usual_tail(self) -> dict[str, Floats]:
        """Each joint's rotation as the hips see it. A tail is often modelled straight, and hangs in clips."""
        poses, found = self._poses.orientations, dict.fromkeys(self.tail, np.identity(3))
        if len(poses["hips"]):
            for joint in self.tail:
                own = rotations.from_matrix(poses["hips"].swapaxes(1, 2) @ poses[joint])
                found[joint] = rotations.to_matrix(np.linalg.eigh(own.T @ own)[1][:, -1])
        return found

    def _leg(self, side: str, parts: tuple[str, ...]) -> Leg:
        joints, toe = [f"{side}_{part}" for part in parts], f"{side}_{TOES[parts]}"
        height = max(float(self.rest[joints[0]][2]) - self.body.floor, self.span(*joints[:2]))
        if toe in self.rest and self.rest[joints[-1]][2] - self.rest[toe][2] > _THIRD_SEGMENT * height:
            joints.append(toe)
        # Without a clue, a stifle points forwards and an elbow backwards.
        hinge = self._hinge(joints[:3], X if parts == LEG else -X)
        # The sole of a hind paw must not be taken to reach to the front paw.
        reach = height * (0.35 if ARM in self.supports else 1.0)
        tip = np.array(
            (0.0, self.sole_ends(joints[-1], reach)[1], self.body.floor - self.rest[joints[-1]][2])
        )
        return Leg(joints, "hips" if parts == LEG else self.chest, hinge, height, self._width(parts[0]), tip)

    def _width(self, part: str) -> float:
        joint, middle = self.rest[f"left_{part}"], self.middle(part)
        ways = np.abs(self.skin - middle)
        return float(ways[ways[:, 1:].max(axis=1) < 0.4 * self.leg, 0].max(initial=abs(joint - middle)[0]))

    def _hinge(self, joints: list[str], usual: Floats) -> Floats:
        top, middle, end = joints
        at_rest, posed = (
            np.cross(unit(points[middle] - points[top]), unit(points[end] - points[middle]))
            for points in (self.rest, self._poses.positions)
        )
        if length(at_rest) > _BENT:
            return unit(at_rest)
        bends = turned(self._poses.orientations[top].swapaxes(1, 2), posed)[:, 0]
        clues = (bends[np.abs(bends) > _FLEXED].sum(), np.round(at_rest[0], 2), usual[0])
        return X * np.sign(next(clue for clue in clues if clue))
