import math
from functools import partial
from itertools import pairwise
from typing import NamedTuple

from ...errors import AnimGraphError
from ...fields import BoneName, Boolean, Integer, Number
from ...ik.chains import ConstraintTarget, move_by_control, require_free
from ...ik.limbs import chains_to_solve
from ...ik.two_bone import TwoBoneSolver, soften
from ...maths.rows import anywhere, clamp, divisor, where
from ...maths.transforms import Transform, Vec
from ...rig.posture import Posture
from .control_operation import Solver
from .ik_control import IKControl
from .targets import Target


class Stretching(NamedTuple):
    """In limb lengths: the distance at which the limb begins to lengthen, and its greatest length."""

    start: float
    most: float

    def factor(self, distance: float, length: float) -> float:
        start, most = self
        if not anywhere(most > 1):
            return 1.0
        beyond = where(length == 0, 0.0, distance / divisor(length)) - start
        fraction = where(most > start, beyond / divisor(most - start), where(beyond > 0, 1.0, 0.0))
        return where(most > 1, 1 + (most - 1) * clamp(fraction), 1.0)


class TwoBoneIK(IKControl):
    """Bend an arm or a leg so that its end reaches a target.

    The end bone's parent and grandparent rotate, and a third bone for a leg such as a dog's. The limb
    rotates as a whole towards the joint target, so its joints keep their hinge axes. A leg that is straight
    at rest bends forwards, and any other straight limb backwards. On a control rig, the node poses the FK
    control bones or the IK control bone, whichever the limb follows.
    """

    type = "two_bone_ik"
    solves_batches = True

    ik_bone = BoneName("The end of the limb, such as a hand or a foot", label="IK Bone")
    joint_target = Target("What the elbow or knee points at", optional=True)
    segments = Integer("The number of bones that rotate", 2, minimum=2, maximum=3, advanced=True)
    softness = Number(
        "Keeps the joint from snapping straight: the end lags in this last fraction of the limb's reach",
        minimum=0.0,
        maximum=1.0,
        pin=True,
        advanced=True,
    )
    allow_stretching = Boolean("Lengthen the limb for a target that is far away", pin=True, advanced=True)
    start_stretch_ratio = Number(
        "The distance at which stretching begins, in limb lengths",
        1.0,
        minimum=0.0,
        pin=True,
        advanced=True,
        needs=("allow_stretching", True),
        label="Stretch From",
    )
    max_stretch_scale = Number(
        "The greatest factor that the limb is lengthened by",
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

    def bind_solver(self) -> Solver:
        effector, pole = self.effector.sample(), self.joint_target.sample() if self.joint_target else None
        most = self.max_stretch_scale if self.allow_stretching else 1.0
        stretch = Stretching(self.start_stretch_ratio, most)
        return partial(self.solve, effector, pole, self.softness, stretch)

    def solve(
        self,
        effector: Transform,
        joint_target: Transform | None,
        softness: float,
        stretch: Stretching,
        pose: Posture,
    ) -> None:
        target, end = self.effector.locate(effector, pose), pose.index(self.ik_bone)
        rotation_of = partial(self.hand_rotation, pose, target, end)
        pole = self.joint_target.locate(joint_target, pose).location if joint_target else None
        for chain, goal, rotation in chains_to_solve(pose, end, target.location, rotation_of, pole):
            if isinstance(chain, ConstraintTarget):
                # The rig's own IK bends this limb, so its pole and its target are moved instead.
                if pole and (pole_bone := chain.constraint.settings["pole_subtarget"]):
                    move_by_control(pose, pose.index(pole_bone), pole)
                goal = _within_reach(pose, chain, goal, softness, stretch)
                move_by_control(pose, chain.target, goal, rotation)
                continue
            joints = pose.skeleton.ancestry(chain.end)[self.segments :: -1]
            if len(joints) <= self.segments:
                name = pose.name(chain.end)
                raise AnimGraphError(f"IK Bone: '{name}' needs {self.segments} bones above it")
            require_free(pose, joints[:-1])
            solver = TwoBoneSolver(pose, joints, lambda: self.context.ground)
            goal = solver.into.point(goal)
            factor = stretch.factor(goal.distance(solver.points[0]), solver.length)
            if anywhere(factor > 1):
                with pose.only(factor > 1):
                    solver.stretch(factor)
            solver.reach(goal, solver.into.point(pole) if pole else None, softness)
            chain.rotate_hand(pose, rotation)


def _within_reach(
    pose: Posture, ik: ConstraintTarget, goal: Vec, softness: float, stretch: Stretching
) -> Vec:
    """Where to put the target of the rig's own IK, so that the limb is as soft and as long as is asked."""
    top, rest = ik.bones[-1], pose.constraint_graph.rest
    tip = rest[ik.bones[0]].point((0.0, pose.skeleton.bones[ik.bones[0]].length, 0.0))
    at_rest = sum(math.dist(*pair) for pair in pairwise((tip, *(rest[bone].location for bone in ik.bones))))
    root = pose.as_armature(top, pose.local(top))
    length, out = at_rest * root.axes[1].length, goal - root.location
    length *= stretch.factor(out.length, length)
    return root.location + out.unit() * soften(out.length, length, softness)
