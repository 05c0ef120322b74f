"""What the IK nodes share."""

from ...fields import Choice
from ...maths.transforms import Quat, Transform
from ...rig.posture import Posture
from .skeletal_control import SkeletalControl
from .targets import Target


class IKControl(SkeletalControl):
    """A skeletal control that brings the end of a chain to an effector."""

    effector = Target("What the end reaches for", turns=True)
    end_rotation = Choice(
        "How the end bone is rotated",
        "local",
        options={
            "local": "With its parent",
            "keep": "Not at all, as a planted foot",
            "effector": "With the effector",
        },
        advanced=True,
    )

    def end_bone(self) -> str:
        raise NotImplementedError

    def relied_on(self) -> list[int]:
        """What the limb hangs from counts, and the limb's own mechanism does not."""
        constraint_graph, end = self.context.constraint_graph, self.context.skeleton.index[self.end_bone()]
        above = constraint_graph.skeleton.ancestry(end)
        own = {bone for _, chain in constraint_graph.ik_chains if chain[0] in above[:2] for bone in chain}
        unsupported = (
            b for b in above[3:] if not all(c.is_supported for c in constraint_graph.constraints[b])
        )
        targets = [target.bone for target in self._targets if target.bone >= 0]
        return [bone for bone in unsupported if bone not in own] + targets

    def hand_rotation(self, pose: Posture, effector: Transform, end: int, hand: int) -> Quat | None:
        """What End Rotation asks of the bone that rotates the end, in armature space."""
        if self.end_rotation != "effector":
            return pose[hand].parts().rotation if self.end_rotation == "keep" else None
        rest = pose.constraint_graph.rest
        return (effector @ rest[end].inverted() @ rest[hand]).parts().rotation
