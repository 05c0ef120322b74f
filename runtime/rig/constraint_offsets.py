"""Allowing for constraints that add to a bone's own transform, when that bone is to be posed."""

from collections.abc import Sequence

from ..maths.transforms import Quat, Transform
from .constraint_spaces import Spaces, apply_constraint
from .constraints import Constraint

#: The kinds that leave a bone free to take any transform.
OFFSETTING = ("ACTION", "ARMATURE", "CHILD_OF")


def leading_rotation(pose: Spaces, bone: int, active: Sequence[tuple[Constraint, float]]) -> Quat:
    """What Action constraints put between a bone's parent space and its own rotation."""
    transform = pose.from_basis(bone, Transform.of())
    for constraint, influence in active:
        if constraint.kind == "ACTION" and constraint.settings["mix_mode"].startswith("BEFORE"):
            transform = apply_constraint(constraint, pose, bone, transform, influence)
    return pose.as_basis(bone, transform).parts().rotation


def corrected(constraint: Constraint, own: Transform, final: Transform, wanted: Transform) -> Transform:
    """The constraint takes `own` to `final`. Returns a better guess at what it takes to `wanted`."""
    when, _, manner = constraint.settings.get("mix_mode", "BEFORE").partition("_")
    guess = own @ final.inverted() @ wanted if when == "BEFORE" else wanted @ final.inverted() @ own
    return (
        guess
        if when == "BEFORE" and manner != "SPLIT"
        else guess.at(own.location + wanted.location - final.location)
    )
