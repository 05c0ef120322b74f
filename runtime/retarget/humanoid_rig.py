"""A humanoid skeleton as retargeting sees it: how it stands, and how its rest pose differs from a T-pose."""

import numpy as np

from ..maths.arrays import Floats, length, unit
from ..rig.recognition.bone_tree import nearest_axis
from ..rig.recognition.joints import ARM, HUMANOID_JOINTS, LEG, SIDES, BoneMap
from ..rig.skeleton import Skeleton
from .axes import X, Y, Z, axes_of, frame, swing, turned
from .mapped_rig import MappedRig

#: The way that each limb points in a T-pose, and the axis about which it then bends.
LIMBS: dict[tuple[str, tuple[str, ...]], tuple[Floats, Floats]] = {
    ("left", ARM): (X, -Z),
    ("right", ARM): (-X, Z),
    ("left", LEG): (-Z, X),
    ("right", LEG): (-Z, X),
}
#: The sines of angles. A body that leans more at rest, or a leg that is spread more, is not standing.
#: A limb that is bent more shows its hinge. One that the rig's IK moves does so with less.
_LEANING, _BENT, _BENT_FOR_IK = 0.25, 0.25, 0.02
#: In leg lengths: the height of a toe, and the least of an ankle, where the rest pose does not tell.
_TOE, _ANKLE = 0.025, 0.06


class HumanoidRig(MappedRig):
    """Its reference pose is a T-pose."""

    def __init__(self, skeleton: Skeleton, bone_map: BoneMap) -> None:
        super().__init__(skeleton, bone_map, HUMANOID_JOINTS)
        legs = self.middle("thigh") - self.middle("foot")
        trunk = self.middle("upper_arm") - self.middle("thigh")
        rise, across = unit(legs + trunk), self.rest["left_thigh"] - self.rest["right_thigh"]
        is_upright = bool(length(rise[:2]) < _LEANING)
        body = frame(Z, X) @ frame(Z if is_upright else rise, across if length(across) else X).T
        self.to_reference = dict.fromkeys(self.rest, body)
        #: The upper joints of the limbs that the rig's own IK can move.
        self.by_ik = self._limbs_with_ik()
        if not self.body.stands_at_rest:
            self._square_trunk()
        for side, parts in LIMBS:
            self._straighten(side, parts, body)
        lowest = min(position[2] for position in self.rest.values())
        #: The height of the ground. A character's origin may be at its pelvis, but a capture's never is.
        self.floor = self.body.floor if len(self.skin) and lowest < -0.15 * self.leg else 0.0
        #: Whether its rest pose has it on the ground, which that of motion capture has not.
        self.is_standing = (
            is_upright and self.body.stands_at_rest and -0.15 < (lowest - self.floor) / self.leg < 0.4
        )

    def sole(self, side: str) -> tuple[Floats, Floats]:
        """The ankle and the ball of a foot that stands flat: their ways from the ankle, and their heights."""
        foot = f"{side}_foot"
        ankle = self.rest[foot]
        ball = self.to_reference[foot] @ (self.rest.get(f"{side}_toe", ankle) - ankle)
        guess = self.floor + max(_TOE * self.leg - ball[2], _ANKLE * self.leg)
        height = ankle[2] if self.is_standing else guess
        if foot not in self.bones:
            # A stub rocks from the back of its sole to the front.
            return np.outer(self.sole_ends(foot, self.leg), Y), np.array((height, height))
        ball = ball if f"{side}_toe" in self.rest else -Y * 0.15 * self.leg
        return np.array((0 * ball, ball)), np.array((height, height + ball[2]))

    def _limbs_with_ik(self) -> set[str]:
        solved = [bone for bone in self.skeleton.bones if any(each.kind == "IK" for each in bone.constraints)]
        return {
            f"{side}_{parts[0]}"
            for side, parts in LIMBS
            for bone in solved
            if length(self.axes @ bone.rest[:3, 3] - self.rest[f"{side}_{parts[1]}"]) < 1e-3 * self.leg
        }

    def _square_trunk(self) -> None:
        """Take the twist and the stoop out of a stance that is only the mean of some poses.

        Where bones lie along their joints' own axes, a trunk in a T-pose is whole quarter turns from rest.
        """
        heads = self.skeleton.rest[:, :3, 3]
        thigh = unit(heads[self.carrier("left_shin")] - heads[self.bones["left_thigh"]])
        is_square = np.abs(thigh).max() > 0.99
        for joint in ("hips", *self.spine, *self.neck):
            bone = self.bones[joint]
            stance = self.axes @ axes_of(self.stance[bone]) @ axes_of(self.skeleton.rest[bone]).T
            rows = self.to_reference[joint] @ stance
            square = np.array([nearest_axis(row) for row in rows])
            if is_square and (square * rows).sum(axis=1).min() > 0.8:
                self.to_reference[joint] = square @ stance.T
            elif joint == self.chest:
                own = self.to_reference[joint]
                across = own @ (self.rest["left_upper_arm"] - self.rest["right_upper_arm"])
                self.to_reference[joint] = swing(across, X) @ own
            elif joint != "hips":
                self.to_reference[joint] = self.to_reference[self.parents[joint]]
        for side in SIDES:
            self.to_reference[f"{side}_shoulder"] = self.to_reference[self.chest]

    def _hinge(self, upper: str, lower: str, end: str, usual: Floats) -> Floats:
        """The axis that a limb bends about at rest, as far as its stance or its poses show one."""
        first, second = (unit(self.rest[b] - self.rest[a]) for a, b in ((upper, lower), (lower, end)))
        if not self.body.stands_at_rest and end in self.bones and len(poses := self.body.sample_matrices):
            bone = self.bones[upper]
            ways = unit(np.diff(poses[..., :3, 3][:, [bone, self.carrier(lower), self.bones[end]]], axis=1))
            into_stance = self.axes @ axes_of(self.stance[bone]) @ axes_of(poses[:, bone]).swapaxes(1, 2)
            bends = turned(into_stance, np.cross(ways[:, 0], ways[:, 1]))
            if length(bends).max() > _BENT:
                return unit((bends * length(bends)).sum(axis=0))
        own = np.cross(first, second)
        is_shown = length(own) > (_BENT_FOR_IK if upper in self.by_ik else _BENT) and own @ usual > 0
        return unit(own) if is_shown else usual

    def _straighten(self, side: str, parts: tuple[str, ...], body: Floats) -> None:
        (way, hinge), corrections = LIMBS[side, parts], self.to_reference
        upper, lower, end = (f"{side}_{part}" for part in parts)
        first, second = (unit(self.rest[b] - self.rest[a]) for a, b in ((upper, lower), (lower, end)))
        own = self._hinge(upper, lower, end, (swing(body @ first, way) @ body).T @ hinge)
        for joint, along in ((upper, first), (lower, second)):
            corrections[joint] = frame(way, hinge) @ frame(along, own).T
        # A foot that stands is flat, however its leg is set.
        is_planted = parts == LEG and length((body @ unit(self.rest[end] - self.rest[upper]))[:2]) < _LEANING
        corrections[end] = body if is_planted and end in self.bones else corrections[lower]
        children = {parent: child for child, parent in self.parents.items()}
        for joint, parent in self.parents.items():
            is_below_finger = parts == ARM and parent[-1].isdigit() and parent.startswith(side)
            if joint.startswith(side) and (parent == end or is_below_finger):
                corrections[joint] = corrections[parent]
                if joint in children and "thumb" not in joint:
                    along = corrections[joint] @ (self.rest[children[joint]] - self.rest[joint])
                    corrections[joint] = swing(along, along * (1, 1, 0)) @ corrections[joint]
