"""A humanoid skeleton as retargeting sees it: how it stands, and how its rest pose differs from a T-pose.

All is in ground space, where X is the character's left, -Y is ahead and Z is up.
"""

from itertools import pairwise

import numpy as np

from ..errors import AnimGraphError
from ..maths import rotations
from ..maths.arrays import Floats, dot, length, unit
from ..rig.ground_space import GroundSpace
from ..rig.recognition.body import body_of
from ..rig.recognition.bone_tree import nearest_axis
from ..rig.recognition.joints import ARM, FINGERS, HUMANOID_JOINTS, LEG, NECK, SIDES, SPINE, BoneMap, check
from ..rig.skeleton import Skeleton

X, Y, Z = np.identity(3)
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


def frame(along: Floats, hinge: Floats) -> Floats:
    """(..., 3, 3) with these as its first two columns, as far as the hinge is square to the first."""
    along = unit(along)
    hinge = unit(hinge - along * dot(hinge, along))
    return np.stack((along, hinge, np.cross(along, hinge)), axis=-1)


def swing(start: Floats, end: Floats) -> Floats:
    """(..., 3, 3): the shortest rotation from one direction to another."""
    start, end = np.broadcast_arrays(unit(start), unit(end))
    halfway = np.concatenate((1 + dot(start, end), np.cross(start, end)), axis=-1)
    over = np.concatenate((0 * start[..., :1], np.cross(start, (0.1, 0.9, 0.2))), axis=-1)
    return rotations.to_matrix(unit(np.where(length(halfway) > 1e-9, halfway, over)))


def ground_axes(skeleton: Skeleton) -> Floats:
    """The axes of ground space in armature space, as rows. Each is along one of the armature's."""
    ground = GroundSpace(skeleton)
    left = nearest_axis(np.cross(up := ground.axes[2], ground.forward))
    return np.array((left, np.cross(up, left), up))


class HumanoidRig:
    def __init__(self, skeleton: Skeleton, bone_map: BoneMap) -> None:
        """Raises AnimGraphError with the end of a sentence about the skeleton."""
        check(bone_map, skeleton)
        self.skeleton, self.axes = skeleton, ground_axes(skeleton)
        #: (bone, 4, 4): the rest pose, or the pose that stands in for one that is no pose at all.
        self.stance = skeleton.rest if body_of(skeleton).stands_at_rest else body_of(skeleton).stance
        #: The index of each joint's bone, and its position at rest.
        self.bones = {
            joint: skeleton.index[name] for joint, name in bone_map.items() if joint in HUMANOID_JOINTS
        }
        self.rest = {joint: self.axes @ self.stance[bone, :3, 3] for joint, bone in self.bones.items()}
        self.spine = [joint for joint in SPINE if joint in self.bones]
        self.neck = [joint for joint in (*NECK, "head") if joint in self.bones]
        #: The joint that each hangs from. Those nearer to the hips come first.
        self.parents = dict(self._tree())
        for side, parts in LIMBS:
            for upper, lower in pairwise(f"{side}_{part}" for part in parts):
                if length(self.rest[lower] - self.rest[upper]) <= 1e-4 * np.ptp(skeleton.rest[:, :3, 3]):
                    raise AnimGraphError(f"has '{bone_map[upper]}' and '{bone_map[lower]}' in one place")
        self.leg = sum(self.span(f"{s}_{a}", f"{s}_{b}") for s in SIDES for a, b in pairwise(LEG)) / 2
        legs = self.middle("thigh") - self.middle("foot")
        trunk = self.middle("upper_arm") - self.middle("thigh")
        if unit(legs) @ unit(trunk) < 0.5:
            limbs = ", ".join(f"'{bone_map[f'left_{part}']}'" for part in ("upper_arm", "thigh"))
            raise AnimGraphError(f"is not humanoid, as it goes on four legs such as {limbs}")
        rise, across = unit(legs + trunk), self.rest["left_thigh"] - self.rest["right_thigh"]
        is_upright = bool(length(rise[:2]) < _LEANING)
        body = frame(Z, X) @ frame(Z if is_upright else rise, across if length(across) else X).T
        #: The rotation of each joint from rest to a T-pose, and the axis that each limb bends about at rest.
        self.to_t_pose = dict.fromkeys(self.bones, body)
        self.hinges: dict[str, Floats] = {}
        #: The upper joints of the limbs that the rig's own IK can move.
        self.by_ik = self._limbs_with_ik()
        for side, parts in LIMBS:
            self._straighten(side, parts, body)
        lowest = min(position[2] for position in self.rest.values())
        #: Whether its rest pose has it on the ground, which that of motion capture has not.
        self.is_standing = (
            is_upright and body_of(skeleton).stands_at_rest and -0.15 * self.leg < lowest < 0.4 * self.leg
        )

    def span(self, first: str, second: str) -> float:
        return float(np.linalg.norm(self.rest[second] - self.rest[first]))

    def middle(self, part: str) -> Floats:
        return (self.rest[f"left_{part}"] + self.rest[f"right_{part}"]) / 2

    def sole(self, side: str) -> tuple[Floats, Floats]:
        """The ankle and the ball of a foot that stands flat: their ways from the ankle, and their heights."""
        foot = f"{side}_foot"
        ankle = self.rest[foot]
        ball = self.to_t_pose[foot] @ (self.rest.get(f"{side}_toe", ankle) - ankle)
        height = ankle[2] if self.is_standing else max(_TOE * self.leg - ball[2], _ANKLE * self.leg)
        ball = ball if f"{side}_toe" in self.rest else -Y * 0.15 * self.leg
        return np.array((0 * ball, ball)), np.array((height, height + ball[2]))

    def _tree(self) -> list[tuple[str, str]]:
        chest = ["hips", *self.spine][-1]
        lines = [["hips", *self.spine, *self.neck]]
        for side in SIDES:
            lines.append([chest, *(f"{side}_{p}" for p in ("shoulder", *ARM))])
            lines.append(["hips", *(f"{side}_{p}" for p in (*LEG, "toe"))])
            lines += [[f"{side}_hand", *(f"{side}_{finger}_{i}" for i in (1, 2, 3))] for finger in FINGERS]
        present = ([joint for joint in line if joint in self.bones] for line in lines)
        return [(child, parent) for line in present for parent, child in pairwise(line)]

    def _limbs_with_ik(self) -> set[str]:
        solved = [bone for bone in self.skeleton.bones if any(each.kind == "IK" for each in bone.constraints)]
        return {
            f"{side}_{parts[0]}"
            for side, parts in LIMBS
            for bone in solved
            if length(self.axes @ bone.rest[:3, 3] - self.rest[f"{side}_{parts[1]}"]) < 1e-3 * self.leg
        }

    def _straighten(self, side: str, parts: tuple[str, ...], body: Floats) -> None:
        (way, hinge), corrections = LIMBS[side, parts], self.to_t_pose
        upper, lower, end = (f"{side}_{part}" for part in parts)
        first, second = (unit(self.rest[b] - self.rest[a]) for a, b in ((upper, lower), (lower, end)))
        usual, own = (swing(body @ first, way) @ body).T @ hinge, np.cross(first, second)
        is_shown = length(own) > (_BENT_FOR_IK if upper in self.by_ik else _BENT) and own @ usual > 0
        self.hinges[upper] = unit(own) if is_shown else usual
        for joint, along in ((upper, first), (lower, second)):
            corrections[joint] = frame(way, hinge) @ frame(along, self.hinges[upper]).T
        # A foot that stands is flat, however its leg is set.
        is_planted = parts == LEG and length((body @ unit(self.rest[end] - self.rest[upper]))[:2]) < _LEANING
        corrections[end] = body if is_planted else corrections[lower]
        children = {parent: child for child, parent in self.parents.items()}
        for joint, parent in self.parents.items():
            is_below_finger = parts == ARM and parent[-1].isdigit() and parent.startswith(side)
            if joint.startswith(side) and (parent == end or is_below_finger):
                corrections[joint] = corrections[parent]
                if joint in children and "thumb" not in joint:
                    along = corrections[joint] @ (self.rest[children[joint]] - self.rest[joint])
                    corrections[joint] = swing(along, along * (1, 1, 0)) @ corrections[joint]
