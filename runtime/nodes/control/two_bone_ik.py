import math
from itertools import pairwise

from ...errors import AnimGraphError
from ...fields import BoneName, Boolean, Integer, Number
from ...ik.chains import ConstraintTarget, carry
from ...ik.two_bone import TwoBoneSolver, soften
from ...maths.transforms import Vec
from ...rig.posture import Posture
from .ik_control import Reaching
from .targets import Target


class TwoBoneIK(Reaching):
    """Bend an arm or a leg so that its end reaches a target.

    The end bone's parent and grandparent turn, and a third bone for a leg such as a dog's. The limb
    turns as a whole towards the joint target, so its joints keep their hinge axes. A leg that is straight
    at rest is hinged to bend forwards, and any other such limb backwards. On a control rig, the FK controls
    are turned or the IK control is moved, whichever the limb follows.
    """

    type = "two_bone_ik"

    ik_bone = BoneName("The end of the limb, such as a hand or a foot", label="IK Bone")
    joint_target = Target("What the elbow or knee points at", optional=True)
    segments = Integer("The bones that turn", 2, minimum=2, maximum=3, advanced=True)
    softness = Number(
        "The last share of the reach, in which the end falls behind so that the joint does not snap straight",
        minimum=0.0,
        maximum=1.0,
        pin=True,
        advanced=True,
    )
    allow_stretching = Boolean("Lengthen the limb for a target that is far away", pin=True, advanced=True)
    start_stretch_ratio = Number(
        "The distance at which that begins, in limb lengths",
        1.0,
        minimum=0.0,
        pin=True,
        advanced=True,
        needs=("allow_stretching", True),
        label="Stretch From",
    )
    max_stretch_scale = Number(
        "The most that it is lengthened by",
        1.2,
        minimum=1.0,
        pin=True,
        advanced=True,
        needs=("allow_stretching", True),
        label="Max Stretch",
    )

    @classmethod
    def label(cls) -> str:
        return "Two-Bone IK"

    def end_bone(self) -> str:
        return self.ik_bone

    def fixes_the_bend(self) -> bool:
        return bool(self.joint_target)

    def bend(self, pose: Posture, end: int, goal: Vec) -> None:
        joints = pose.skeleton.ancestry(end)[self.segments :: -1]
        if len(joints) <= self.segments:
            raise AnimGraphError(f"IK Bone: '{pose.name(end)}' needs {self.segments} bones above it")
        self.require_free(pose, joints[:-1])
        limb = TwoBoneSolver(pose, joints, lambda: self.context.ground)
        goal = limb.into.point(goal)
        pole = limb.into.point(self.joint_target(pose).location) if self.joint_target else None
        if (factor := self._stretch(math.dist(goal, limb.points[0]), limb.length)) > 1:
            limb.stretch(factor)
        limb.reach(goal, pole, self.softness)

    def lead(self, pose: Posture, ik_target: ConstraintTarget, goal: Vec) -> Vec:
        if self.joint_target:
            if pole := ik_target.constraint.settings["pole_subtarget"]:
                carry(pose, pose.index(pole), self.joint_target(pose).location)
            else:
                self.warn(
                    f"The Joint Target does nothing, as the rig's '{ik_target.constraint.name}' has no pole"
                )
        top, rest = ik_target.bones[-1], pose.constraint_graph.rest
        tip = rest[ik_target.bones[0]].point((0.0, pose.skeleton.bones[ik_target.bones[0]].length, 0.0))
        at_rest = sum(
            math.dist(*pair) for pair in pairwise((tip, *(rest[bone].location for bone in ik_target.bones)))
        )
        root = pose.as_armature(top, pose.local(top))
        length, out = at_rest * root.axes[1].length, goal - root.location
        length *= self._stretch(out.length, length)
        return root.location + out.unit() * soften(out.length, length, self.softness)

    def _stretch(self, distance: float, length: float) -> float:
        if not (self.allow_stretching and length):
            return 1.0
        start, most = self.start_stretch_ratio, self.max_stretch_scale
        share = (
            (distance / length - start) / (most - start) if most > start else float(distance / length > start)
        )
        return 1 + (most - 1) * min(max(share, 0.0), 1.0)
