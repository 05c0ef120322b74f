"""A rig's feet: the bones and the points that meet the ground."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..errors import AnimGraphError, listing, suggestion
from ..fields import BoneList
from ..maths.arrays import Floats
from ..maths.transforms import ZERO, Vec
from ..names import spelled
from ..rig.ground_space import GroundSpace
from ..rig.recognition.body import Leg


class Foot(NamedTuple):
    #: 'L' or 'R', after 'front.' for a quadruped's front foot.
    label: str
    #: The ankle, and then any toe. A stub leg has no ankle, and gives its last bone.
    bones: list[int]
    #: Only of a stub leg: the point on the floor below that bone, in the bone's own space.
    sole: Vec = ZERO

    @property
    def is_stub(self) -> bool:
        return any(self.sole)

    def points(self, matrices: Floats) -> Floats:
        """(..., 3): where the foot is, given the matrices of its bones."""
        return matrices[..., :3, :] @ (*self.sole, 1.0)


def find_all_feet(ground: GroundSpace) -> list[Foot]:
    """The ends of the body's legs."""
    feet = [_foot_of(ground, leg) for leg in ground.body.legs if leg.bones]
    if len(feet) < 2:
        raise AnimGraphError(f"No feet are found among the rig's bones: {listing(ground.skeleton.index, 8)}")
    return feet


def feet_field() -> BoneList:
    return BoneList("The ankles. If there are none, they are found from the rig", advanced=True)


def chosen_feet(ground: GroundSpace, ankles: Sequence[str]) -> list[Foot]:
    """Each with its first child as the toe. With no ankles named, those that are found."""
    skeleton = ground.skeleton
    stubs = {leg.bones[-1]: _foot_of(ground, leg) for leg in ground.body.legs if 0 < len(leg.bones) < 3}
    named = []
    for name in (spelled(name, skeleton.index) for name in ankles):
        if (bone := skeleton.index.get(name)) is None:
            raise AnimGraphError(f"Feet: the rig has no bone '{name}'{suggestion(name, skeleton.index)}")
        named.append(stubs.get(bone) or Foot(name, [bone, *skeleton.children[bone][:1]]))
    try:
        return named or find_all_feet(ground)
    except AnimGraphError as error:
        raise AnimGraphError(f"{error}. Name the ankles under Feet") from None


def joints_of(feet: Sequence[Foot]) -> list[int]:
    """The ankle and the toe of each. One without a toe gives its ankle twice."""
    return [bone for foot in feet for bone in (foot.bones[0], foot.bones[-1])]


def points_of(feet: Sequence[Foot], matrices: Floats) -> Floats:
    """(..., foot, 2, 3): each ankle and toe, from the matrices of `joints_of`."""
    pairs = np.split(matrices, len(feet), axis=-3)
    return np.stack([foot.points(pair) for foot, pair in zip(feet, pairs, strict=True)], axis=-3)


def _foot_of(ground: GroundSpace, leg: Leg) -> Foot:
    skeleton, body, last = ground.skeleton, ground.body, leg.bones[-1]
    if len(leg.bones) < 3:
        drop = (body.floor - body.stance[last, :3, 3] @ body.up) * body.up
        return Foot(leg.label, [last], Vec(*np.linalg.solve(body.stance[last, :3, :3], drop).tolist()))
    heights, bones = body.stance[:, :3, 3] @ body.up, [last]
    if leg.toe is not None and heights[leg.toe] - heights[last] < 0.1 * body.leg_length:
        bones.append(leg.toe)
    names = (skeleton.bones[bone].name for bone in bones)
    # Of Rigify's bones on one joint, the one that the skin follows.
    return Foot(leg.label, [skeleton.index.get(n.replace("ORG-", "DEF-"), skeleton.index[n]) for n in names])
