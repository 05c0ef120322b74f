from collections.abc import Iterator
from functools import partial

from ...errors import AnimGraphError
from ...fields import BoneName, Declared, Integer, Number
from ...ik.chains import ConstraintTarget, move_by_control, require_free
from ...ik.fabrik import solve_fabrik
from ...ik.limbs import chains_to_solve
from ...maths.transforms import Transform
from ...rig.posture import Posture
from .control_operation import Solver
from .ik_control import IKControl


class Fabrik(IKControl):
    """Bend a chain of any length so that its tip reaches a target.

    The root stays in place and each bone rotates by the shortest arc. A chain straightens towards a
    target that is out of reach. If the rig's own IK moves the tip, its control bone is moved.
    """

    type = "fabrik"

    tip_bone = BoneName("The bone whose head reaches the target")
    root_bone = BoneName("The first bone that rotates, or empty to use Bone Count", optional_name=True)
    bone_count = Integer(
        "The bones in the chain, with the tip", 3, minimum=2, maximum=256, needs=("root_bone", "")
    )
    precision = Number(
        "How near to the target is near enough", 0.01, minimum=0.0, unit="length", pin=True, advanced=True
    )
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
        counterpart, tip = self.context.constraint_graph.counterpart, self.find_bone("tip_bone")
        if self.root_bone and counterpart(self.find_bone("root_bone"), tip) is None:
            raise AnimGraphError(f"Root Bone: '{self.root_bone}' is not above '{self.tip_bone}'")

    def end_bone(self) -> str:
        return self.tip_bone

    def bind_solver(self) -> Solver:
        return partial(self.solve, self.effector.sample(), self.precision, self.max_iterations)

    def solve(self, effector: Transform, precision: float, max_iterations: int, pose: Posture) -> None:
        target, tip = self.effector.locate(effector, pose), pose.index(self.tip_bone)
        rotation_of = partial(self.hand_rotation, pose, target, tip)
        for chain, goal, rotation in chains_to_solve(pose, tip, target.location, rotation_of):
            if isinstance(chain, ConstraintTarget):
                move_by_control(pose, chain.target, goal, rotation)
            else:
                joints = self._joints(pose, chain.end)
                require_free(pose, joints[:-1])
                solve_fabrik(pose, joints, goal, precision, max_iterations)
                chain.rotate_hand(pose, rotation)

    def _joints(self, pose: Posture, end: int) -> list[int]:
        above = pose.skeleton.ancestry(end)
        if not self.root_bone:
            if len(above) < 2:
                raise AnimGraphError(f"Tip Bone: '{pose.name(end)}' has no parent to turn")
            return above[: self.bone_count][::-1]
        named = pose.index(self.root_bone)
        for bone in (named, pose.control_of(named)):
            if (root := pose.constraint_graph.counterpart(bone, end)) is not None:
                return above[above.index(root) :: -1]
        raise AnimGraphError(f"Root Bone: no control of '{self.root_bone}' is above '{pose.name(end)}'")
