import math
from collections.abc import Iterator
from itertools import accumulate

from ...errors import AnimGraphError
from ...fields import BoneName, Declared, Integer, Number
from ...ik.uneven_chain import UnevenChain, unevenness
from ...maths.transforms import Vec
from ...rig.posture import Posture
from .ik_control import Reaching

_MOST_PASSES = 8


class Fabrik(Reaching):
    """Bend a chain of any length so that its tip reaches a target.

    The root stays in place and each bone turns by the shortest arc. A chain straightens towards a
    target that is out of reach. If the rig's own IK moves the tip, that IK's control is moved.
    """

    type = "fabrik"

    tip_bone = BoneName("The bone whose head reaches the target")
    root_bone = BoneName("The first bone that turns, or empty to go by Bone Count", optional_name=True)
    bone_count = Integer(
        "The bones in the chain, with the tip", 3, minimum=2, maximum=256, needs=("root_bone", "")
    )
    precision = Number("How near is near enough", 0.01, minimum=0.0, unit="length", pin=True, advanced=True)
    max_iterations = Integer(
        "The most passes along the chain", 10, minimum=1, maximum=1000, pin=True, advanced=True
    )

    @classmethod
    def label(cls) -> str:
        return "FABRIK"

    def bone_settings(self, owner: Declared) -> Iterator[tuple[Declared, str]]:
        if self.root_bone:
            yield self, "root_bone"
        yield from super().bone_settings(owner)

    def set_up(self) -> None:
        if (
            self.root_bone
            and self.context.constraint_graph.counterpart(
                self.find_bone("root_bone"), self.find_bone("tip_bone")
            )
            is None
        ):
            raise AnimGraphError(f"Root Bone: '{self.root_bone}' is not above '{self.tip_bone}'")

    def end_bone(self) -> str:
        return self.tip_bone

    def bend(self, pose: Posture, end: int, goal: Vec) -> None:
        joints = self._joints(pose, end)
        self.require_free(pose, joints[:-1])
        space = pose.frame(joints[0]).space
        into = space.inverted()
        aim, precision = into.point(goal), self.precision / max(axis.length for axis in space.axes)
        # Under a scale that is not uniform, lengths change as bones turn. A slight change is made up for by
        # repeating. The greater it is, the more of the way is left to a search.
        uneven = unevenness(pose, joints)
        first = aim.mixed(into.point(pose[end].location), uneven)
        for _ in range(1 if uneven else _MOST_PASSES):
            points = self._reach([into.point(pose[joint].location) for joint in joints], first, precision)
            olds = [pose.as_armature(bone, pose.local(bone)) for bone in joints[:-1]]
            for bone, child, point, old in zip(joints, joints[1:], points[1:], olds, strict=False):
                # The arc starts from where the bone pointed before its parent turned.
                pose.set_local(bone, pose.local(bone)._replace(rotation=pose.as_local(bone, old).rotation))
                head = pose[bone].location
                pose.swing(bone, pose[child].location - head, space.point(point) - head)
            tolerance = 1e-9 * sum(map(math.dist, points, points[1:]))
            if math.dist(into.point(pose[end].location), points[-1]) <= tolerance:
                break
        if uneven:
            UnevenChain(pose, joints).close_in(aim, tolerance)

    def _joints(self, pose: Posture, end: int) -> list[int]:
        above = pose.skeleton.ancestry(end)
        if not self.root_bone:
            if len(above) < 2:
                raise AnimGraphError(f"Tip Bone: '{pose.name(end)}' has no parent to turn")
            return above[: self.bone_count][::-1]
        named = pose.index(self.root_bone)
        for root in (
            pose.constraint_graph.counterpart(each, end) for each in (named, pose.control_of(named))
        ):
            if root is not None:
                return above[above.index(root) :: -1]
        raise AnimGraphError(f"Root Bone: no control of '{self.root_bone}' is above '{pose.name(end)}'")

    def _reach(self, points: list[Vec], goal: Vec, precision: float) -> list[Vec]:
        root, lengths = points[0], list(map(math.dist, points, points[1:]))
        line = (goal - root).heading(sum(lengths))
        if math.dist(root, goal) >= sum(lengths):
            return [root + line * distance for distance in accumulate(lengths, initial=0.0)]
        line = line if any(line) else (points[-1] - root).unit()
        if math.dist(points[-1], goal) > precision and all(
            (p - root).across(line).length <= 1e-6 * sum(lengths) for p in points
        ):
            # A chain that lies along the line to its goal would never leave it.
            points = [root, *(point + line.any_normal() * (0.1 * sum(lengths)) for point in points[1:])]
        for _ in range(self.max_iterations):
            if math.dist(points[-1], goal) <= precision:
                break
            points[-1] = goal
            for i in reversed(range(len(lengths))):
                points[i] = points[i + 1] + (points[i] - points[i + 1]).unit() * lengths[i]
            points[0] = root
            for i, length in enumerate(lengths):
                points[i + 1] = points[i] + (points[i + 1] - points[i]).unit() * length
        return points
