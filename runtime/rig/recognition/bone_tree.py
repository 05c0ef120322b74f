"""A skeleton's hierarchy and joint positions, as recognition reads them."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from ...maths.arrays import Floats, unit
from ..bone_names import is_control
from ..humanoid import Anatomy
from ..pose import Layout, Pose
from ..skeleton import Skeleton

#: The six directions along the armature's axes.
DIRECTIONS = np.vstack((np.identity(3), 0.0 - np.identity(3)))


def nearest_axis(direction: Floats) -> Floats:
    return DIRECTIONS[int((DIRECTIONS @ direction).argmax())]


class BoneTree:
    """Bones are indices. Branches of control bones are left out, and a foot hangs from its leg."""

    def __init__(self, skeleton: Skeleton) -> None:
        self.skeleton, self.names = skeleton, list(skeleton.index)
        self.anatomy = Anatomy({bone.name: bone.parent for bone in skeleton.bones})
        #: (bone, 3) in armature space.
        self.rest = skeleton.rest[:, :3, 3]
        body = [bone for bone in range(len(self.names)) if self.deforms(bone)]
        self.size = float(np.ptp(self.rest[body if body[1:] else slice(None)], axis=0).max()) or 1.0
        #: Of Rigify's several skeletons in one, this prefix marks the one that has each bone once.
        self.prefix = "ORG-" if any(re.fullmatch(r"ORG-(hand|foot)\..", n) for n in self.names) else ""
        self.parents = list(skeleton.parents)
        self.children = self._children()
        self._attach_feet()

    @cached_property
    def sample_poses(self) -> Pose:
        layout, poses = Layout(tuple(self.names)), self.skeleton.samples.poses
        data = np.repeat(layout.empty.data[None], len(next(iter(poses.values()), ())), axis=0)
        for name in poses.keys() & self.skeleton.index.keys():
            data[:, :7, self.skeleton.index[name]] = poses[name]
        return Pose(data, layout)

    @cached_property
    def motion(self) -> Floats:
        """(pose, bone, 3): the joints in the sample poses."""
        return self._sample_matrices[..., :3, 3]

    @cached_property
    def _sample_matrices(self) -> Floats:
        return self.skeleton.matrices(self.sample_poses)

    @cached_property
    def usual_up(self) -> Floats:
        """What is up before any limb is known. A rig that stands on its origin has next to nothing below."""
        heights = np.vstack((self.rest, self.skeleton.samples.skin)) @ DIRECTIONS.T
        rises = np.where(heights.min(axis=0) > -0.05 * self.size, np.median(heights, axis=0), 0.0)
        return DIRECTIONS[int(rises.argmax()) if rises[2] < 0.2 * self.size < rises.max() else 2]

    @cached_property
    def reach(self) -> dict[int, float]:
        """The length of the longest path from each bone down its branch."""
        found: dict[int, float] = {}
        for bone in reversed(self.branch(-1)[1:]):
            found[bone] = max((self.span(bone, c) + found[c] for c in self.children[bone]), default=0.0)
        return found

    def span(self, first: int, second: int) -> float:
        return float(np.linalg.norm(self.rest[second] - self.rest[first]))

    def above(self, bone: int) -> list[int]:
        """Its ancestors, the nearest first."""
        found = []
        while (bone := self.parents[bone]) >= 0:
            found.append(bone)
        return found

    def branch(self, top: int) -> list[int]:
        """The bone and its descendants, parents first."""
        found = [top]
        for bone in found:
            found += self.children[bone]
        return found

    def fork(self, bones: Sequence[int]) -> int:
        """The lowest bone that carries them all, or -1."""
        first, *others = map(self.above, bones)
        return next((bone for bone in first if all(bone in each for each in others)), -1)

    def line(self, bone: int) -> list[int]:
        """The longest path down from a bone."""
        found = [bone]
        while children := self.children[bone]:
            found.append(bone := max(children, key=lambda c: self.span(found[-1], c) + self.reach[c]))
        return found

    def is_at(self, first: int, second: int) -> bool:
        """Whether two bones start at one joint."""
        return self.span(first, second) <= 0.005 * self.size

    def without_palm(self, hand: int, finger: list[int]) -> list[int]:
        """A finger of four bones may start with a bone of the palm, which is near the wrist."""
        return finger[len(finger) > 3 and self.span(hand, finger[0]) < 0.7 * self.span(*finger[:2]) :]

    def part(self, bone: int) -> str:
        """The body part that its name suggests, if any."""
        return self.anatomy.roles.get(self.names[bone], ("",))[0]

    def deforms(self, bone: int) -> bool:
        """True of every bone of a rig without a skin."""
        deforming = self.skeleton.samples.deforming
        return not deforming or self.names[bone] in deforming

    def _children(self) -> dict[int, list[int]]:
        children: dict[int, list[int]] = {bone: [] for bone in range(-1, len(self.names))}
        for name in reversed(self.anatomy.bones):
            if children[bone := self.skeleton.index[name]] or not is_control(name):
                children[self.parents[bone]].insert(0, bone)
        return children

    def _attach_feet(self) -> None:
        """The export of an IK rig has feet that hang from the root, each at the end of a shin."""
        bones = [bone for bone in self.branch(-1)[1:] if self.deforms(bone)]
        roots = [-1]
        while len(self.children[roots[-1]]) == 1:
            roots += self.children[roots[-1]]
        roots += self.children[roots[-1]] * (len(roots) == 1)
        loose = [b for b in bones if self.parents[b] in roots and len(self.branch(b)) < 4]
        shins = [b for b in bones if self.parents[b] not in roots and len(self.branch(b)) < 3]
        for _, foot, shin in sorted(match for b in loose[:16] for match in self._matches(b, shins)):
            if foot in loose and shin in shins:
                self.children[self.parents[foot]].remove(foot)
                self.parents[foot], self.children[shin] = shin, [foot]
                loose.remove(foot)
                shins.remove(shin)

    def _matches(self, foot: int, shins: Sequence[int]) -> Iterator[tuple[float, int, int]]:
        """The shins that may end at a foot, each with how far off that is."""
        for shin in shins:
            thigh, length = self._segment_above(shin), self.span(shin, foot)
            is_alike = thigh > 0.08 * self.size and 0.4 * thigh < length < 2.5 * thigh
            if is_alike and foot not in self.above(shin) and (miss := self._miss(shin, foot)) < 0.2:
                yield miss, foot, shin

    def _segment_above(self, bone: int) -> float:
        """The length of the straight line of bones that ends at it, which may include twist bones."""
        parent, *others = self.above(bone)
        straight = (
            b
            for b in others[:1]
            if self.span(b, parent) + self.span(parent, bone) < 1.001 * self.span(b, bone)
        )
        return self.span(next(straight, parent), bone)

    def _miss(self, shin: int, foot: int) -> float:
        """How far a foot is from the end of a shin, in shin lengths."""
        length = self.span(shin, foot)
        if tips := self.children[shin]:
            # An exporter's end bone has no skin. A foot of the leg's own is not replaced.
            is_tip = not self.deforms(tips[0]) or self.names[tips[0]].startswith(self.names[shin])
            return self.span(tips[0], foot) / length if is_tip else 1.0
        end = np.linalg.pinv(self.skeleton.rest[shin]) @ (*self.rest[foot], 1.0)
        misses = [float(np.linalg.norm(unit(end[:3]) - (0, 1, 0)))]
        if len(self.motion):
            # A bone need not point along its limb, but a foot that moves stays at its shin's end.
            travel = float(np.linalg.norm(self.sample_poses.location[:, foot].std(axis=0)))
            gaps = np.linalg.norm(self._sample_matrices[:, shin, :3] @ end - self.motion[:, foot], axis=1)
            misses += [float(np.median(gaps)) / min(travel, length)] if travel > 0.1 * length else []
        return min(misses)
