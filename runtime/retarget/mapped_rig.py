"""A skeleton seen through its bone map: its joints as it stands, in ground space."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from ..errors import AnimGraphError
from ..maths.arrays import Floats, length, unit
from ..rig.recognition.body import body_of
from ..rig.recognition.bone_tree import nearest_axis
from ..rig.recognition.joints import ARM, FINGERS, LEG, NECK, SIDES, SPINE, TAIL, TOES, BoneMap, both
from ..rig.skeleton import Skeleton
from .axes import X, Z, ground_axes


class MappedRig:
    """Every limb has its three joints. Those that a stub lacks have a position, but no bone."""

    def __init__(self, skeleton: Skeleton, bone_map: BoneMap, joints: Sequence[str]) -> None:
        """Raises AnimGraphError with the end of a sentence about the skeleton."""
        self.skeleton, self.body, self.axes = skeleton, body_of(skeleton), ground_axes(skeleton)
        #: (bone, 4, 4): the rest pose, or the pose that stands in for one that is no pose at all.
        self.stance = self.body.stance
        #: The index of each joint's bone, and its position at rest.
        self.bones = {joint: skeleton.index[name] for joint, name in bone_map.items() if joint in joints}
        self.rest = {joint: self.axes @ self.stance[bone, :3, 3] for joint, bone in self.bones.items()}
        #: (vertex, 3): a sample of its meshes in the stance, which may be empty.
        self.skin = self.body.skin @ self.axes.T
        for side in SIDES:
            for parts in (ARM, LEG):
                self._complete_limb(*(f"{side}_{part}" for part in parts))
        self.spine, self.neck, self.tail = (
            [joint for joint in chain if joint in self.bones] for chain in (SPINE, (*NECK, "head"), TAIL)
        )
        self.chest = ["hips", *self.spine][-1]
        #: The joint that each hangs from. Those nearer to the hips come first.
        self.parents = dict(self._tree())
        #: The rotation of each joint from rest to the pose that both rigs have in common.
        self.to_reference = dict.fromkeys(self.rest, np.identity(3))
        #: The length of a leg.
        self.leg = sum(self.span(f"{s}_{a}", f"{s}_{b}") for s in SIDES for a, b in pairwise(LEG)) / 2
        #: Like `axes`, for the way that the rig faces in its clips.
        self.clip_axes = self._clip_axes()

    def span(self, first: str, second: str) -> float:
        return float(np.linalg.norm(self.rest[second] - self.rest[first]))

    def middle(self, part: str) -> Floats:
        return (self.rest[f"left_{part}"] + self.rest[f"right_{part}"]) / 2

    @property
    def is_trunk_upright(self) -> bool:
        """Whether it goes on roughly the way of the legs, as a person's does and a bird's does not."""
        hips = self.middle("thigh")
        return bool(unit(hips - self.middle("foot")) @ unit(self.middle("upper_arm") - hips) >= 0.5)

    def sole_ends(self, joint: str, reach: float) -> tuple[float, float]:
        """Along Y from a foot's joint: the back and the front of the skin on the floor around it."""
        ways = self.skin[self.skin[:, 2] < self.body.floor + 0.08 * self.leg] - self.rest[joint]
        along = ways[length(ways[:, :2])[:, 0] < reach, 1]
        return float(along.max(initial=0.0)), float(along.min(initial=0.0))

    def carrier(self, joint: str) -> int:
        """The joint's own bone, or else that of the stub which it is a part of."""
        return self.bones[joint] if joint in self.bones else self.carrier(self.parents[joint])

    def rolled_bone(self, joint: str) -> int:
        """The bone that shows a joint's whole rotation, which may be a later one than the joint's own."""
        own, skeleton = self.carrier(joint), self.skeleton
        if joint == "hips":
            left, right = map(skeleton.ancestry, both(self.bones, "thigh"))
            pelvis = next((bone for bone in left if bone in right), own)
            return pelvis if own in skeleton.ancestry(pelvis) and pelvis not in self.bones.values() else own
        links = (twist.bone for twist in self.body.helpers.twists if twist.is_link and twist.segment == own)
        return max(links, key=lambda bone: len(skeleton.ancestry(bone)), default=own)

    def _tree(self) -> list[tuple[str, str]]:
        lines = [["hips", *self.spine, *self.neck], ["hips", *self.tail]]
        for side in SIDES:
            lines.append([self.chest, *(f"{side}_{p}" for p in ("shoulder", *ARM, TOES[ARM]))])
            lines.append(["hips", *(f"{side}_{p}" for p in (*LEG, TOES[LEG]))])
            lines += [[f"{side}_hand", *(f"{side}_{finger}_{i}" for i in (1, 2, 3))] for finger in FINGERS]
        present = ([joint for joint in line if joint in self.rest] for line in lines)
        return [(child, parent) for line in present for parent, child in pairwise(line)]

    def _complete_limb(self, upper: str, lower: str, end: str) -> None:
        rest, last = self.rest, lower if lower in self.bones else upper
        if end not in rest and (upper.endswith(LEG[0]) or self.body.kind == "quadruped"):
            drop = rest[last][2] - self.body.floor
            if last == lower and drop < 0.25 * self.span(upper, lower):
                # The second of two bones that starts at the floor is the foot.
                self.bones[end], rest[end] = self.bones.pop(lower), rest.pop(lower)
            else:
                rest[end] = rest[last] - Z * drop
        elif end not in rest:
            rest[end] = self._stub_hand(upper) if last == upper else self._hand_beyond(upper, lower)
        rest.setdefault(lower, (rest[upper] + rest[end]) / 2)
        for pair in ((upper, lower), (lower, end)):
            if self.span(*pair) <= 1e-4 * np.ptp(self.skeleton.rest[:, :3, 3]):
                names = [f"'{self.skeleton.bones[self.bones[j]].name}'" for j in pair if j in self.bones]
                where = f"{' and '.join(names)} in one place" if names[1:] else f"no length in its {upper}"
                raise AnimGraphError(f"has {where}")

    def _hand_beyond(self, upper: str, lower: str) -> Floats:
        first = self.rest[lower] - self.rest[upper]
        return self.rest[lower] + self._along_bone(lower, first) * length(first)

    def _stub_hand(self, upper: str) -> Floats:
        """An importer makes up the direction of a last bone, so the skin has to show where the arm ends."""
        shoulder, out = self.rest[upper], X if upper.startswith("left") else -X
        ways = self.skin - shoulder
        ways = ways[(ways @ out > 0) & (unit(ways)[:, 2] < 0.5)]
        if not len(ways):
            own = unit(self.axes @ self.stance[self.bones[upper], :3, 1])
            way = own if own @ (out - Z) > 0.5 else out
            return shoulder + way * self.span(upper, "hips")
        ways = ways[ways @ out >= 0.5 * (ways @ out).max()]
        tip = ways[length(ways)[:, 0] >= 0.85 * length(ways).max()].mean(axis=0)
        return shoulder + self._along_bone(upper, tip) * length(tip)

    def _along_bone(self, joint: str, guess: Floats) -> Floats:
        """The bone's own direction, if that bears out a guess."""
        own = unit(self.axes @ self.stance[self.bones[joint], :3, 1])
        return own if own @ unit(guess) > 0.8 else unit(guess)

    def _clip_axes(self) -> Floats:
        """A character may be modelled facing aside, and be turned to the usual front by all its clips."""
        up, poses = self.axes[2], self.body.sample_matrices[..., :3, 3][:, both(self.bones, "thigh")]
        if not (len(poses) and len(self.skin)):
            return self.axes
        across = unit(poses[:, 0] - poses[:, 1])
        left = nearest_axis(across.mean(axis=0))
        is_turned = left @ X > 0 and not up @ X and (across @ left > 0.85).mean() > 0.7
        return np.array((left, np.cross(up, left), up)) if is_turned else self.axes
