from functools import partial

from ...fields import BoneName, Triple, Vector
from ...maths.transforms import Quat, Transform
from ...rig.posture import Posture
from .control_operation import Solver
from .skeletal_control import SkeletalControl


class CopyBoneWithOffset(SkeletalControl):
    """Put one bone where another is, such as an IK hand on the FK hand.

    The offset acts in the copied bone's own space. The copied bone is read from the incoming pose,
    so it may be a child of the moved bone, or the same bone.
    """

    type = "copy_bone_with_offset"
    solves_batches = True

    bone_to_copy = BoneName("The bone to follow")
    bone_to_modify = BoneName("The bone to move")
    offset_location = Vector(
        "An offset along the copied bone's axes", unit="length", pin=True, label="Offset"
    )
    offset_rotation = Vector(
        "A rotation offset, as XYZ angles", label="Rotation", unit="angle", pin=True, advanced=True
    )
    offset_scale = Vector("A scale along the copied bone's axes", (1.0, 1.0, 1.0), pin=True, advanced=True)

    def relied_on(self) -> list[int]:
        return [*super().relied_on(), self.find_bone("bone_to_copy")]

    def bind_solver(self) -> Solver:
        return partial(self.solve, self.offset_location, self.offset_rotation, self.offset_scale)

    def solve(self, location: Triple, rotation: Triple, scale: Triple, pose: Posture) -> None:
        offset = Transform.of(location, Quat.from_euler(rotation), scale)
        pose[self.bone_to_modify] = pose[self.bone_to_copy] @ offset
