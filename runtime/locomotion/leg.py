"""One leg of a rig: which joints it bends, and to which side."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..analysis.bone_tracks import overview
from ..analysis.feet import Foot
from ..animation.clip import Clip
from ..errors import AnimGraphError
from ..ik.chains import Chain, ConstraintTarget, find_chains, limb_end
from ..ik.folding import Bend
from ..maths.arrays import Floats, length, unit
from ..maths.transforms import ZERO, Vec
from ..rig.ground_space import GroundSpace
from ..rig.pose import Layout
from ..rig.posture import Posture

#: In radians: a joint that is bent by so much on average has a side to bend to.
_BENT = 0.06
#: Of the joints that have a side, none takes less than this fraction of what another does.
_LEAST_SHARE = 0.5


class Leg(NamedTuple):
    #: The bone whose head is the hip joint.
    thigh: int
    #: In a stub leg, its last bone.
    ankle: int
    #: The ankle again, if there is none.
    toe: int
    #: From the hip to the ankle, in the armature's units.
    length: float
    #: Only of a foot that does not hang from its leg, as in the export of an IK rig.
    shin: int | None = None
    #: Only of a stub leg: where it meets the ground, in its last bone's space.
    sole: Vec = ZERO
    #: The bones at its joints, from the hip to the ankle, or on to the toe if the ankle is a hock.
    joints: tuple[int, ...] = ()
    #: From a hock to its toe. Otherwise 0.
    cannon: float = 0.0
    #: Only of a leg whose IK target follows a second chain, as in Rigify's paws: the paw's control bone.
    control: int | None = None

    def foot(self, pose: Posture) -> Vec:
        """The ankle, or the sole of a stub."""
        return pose[self.ankle].point(self.sole) if any(self.sole) else pose.head(self.ankle)

    def ball(self, pose: Posture) -> Vec:
        """The toe, or else the foot."""
        return self.foot(pose) if self.toe == self.ankle else pose.head(self.toe)

    def hip(self, pose: Posture) -> Vec:
        """Without the thigh's constraints, as only Blender can solve IK, and that moves no hip."""
        return pose.own_head(self.thigh)


def find_leg(ground: GroundSpace, pose: Posture, foot: Foot) -> Leg:
    """The pose says which of the rig's constraints act."""
    ankle, toe, rest = foot.bones[0], foot.bones[-1], pose.constraint_graph.rest
    known = next((leg.bones for leg in ground.body.legs if ankle in (*leg.bones[-1:], leg.toe)), [])
    is_plain = foot.is_stub or not pose.constraint_graph.is_constrained
    chain = Chain(ankle, ankle) if is_plain else next(find_chains(pose, limb_end(pose, ankle)))
    shin, ancestry = None, pose.skeleton.ancestry(ankle)
    if isinstance(chain, ConstraintTarget):
        count = chain.bones.index(known[0]) + 1 if known and known[0] in chain.bones else 2
        above = [bone for bone in chain.bones[:count] if bone != ankle]
    elif foot.is_stub:
        above, shin = known[::-1], ankle if known[1:] else None
    elif known and chain.end == ankle and known[0] not in ancestry:
        above, shin = known[1::-1], known[1]
    elif known and chain.end == ankle and known[1] in ancestry:
        above = _joints_between(ground, known[0], known[1], ankle)[::-1]
    else:
        above = pose.skeleton.ancestry(chain.end)[1:3]
    if len(above) < 2 and not foot.is_stub:
        raise AnimGraphError(f"Feet: '{pose.name(ankle)}' needs two bones above it")
    points = [rest[ankle].point(foot.sole), *(rest[bone].location for bone in above)]
    size = sum(math.dist(*pair) for pair in pairwise(points))
    leg = Leg(above[-1], ankle, toe, size, shin, foot.sole, () if foot.is_stub else (*above[::-1], ankle))
    if shin is None and _is_hock(ground, leg):
        leg = leg._replace(joints=(*leg.joints, toe), cannon=math.dist(points[0], rest[toe].location))
    if isinstance(chain, ConstraintTarget):
        return leg._replace(control=_paw_control(ground, pose, leg, chain.target))
    return leg


def usual_bends(
    ground: GroundSpace, legs: Sequence[Leg], clips: Iterable[Clip], layout: Layout
) -> Iterator[tuple[Leg, Bend]]:
    """How each leg folds in the clips, or else at rest. One of two segments is left out if neither tells."""
    legs = [leg for leg in legs if leg.joints]
    bones = [bone for leg in legs for bone in leg.joints]
    samples = list(overview(clips, layout, ground, bones)) if legs else []
    for leg in legs:
        own = [each[:, [bones.index(bone) for bone in leg.joints]] for each in samples]
        bend = _mean_bend(np.concatenate(own)) if own else None
        if len(leg.joints) > 3:
            stance = ground.body.stance[list(leg.joints)]
            bend = bend or _mean_bend(stance[None]) or _natural_bend(ground, stance)
        if bend:
            yield leg, bend


def _joints_between(ground: GroundSpace, thigh: int, shin: int, ankle: int) -> list[int]:
    """From the thigh down to the last bone above the ankle, without twist bones, which lie on a segment."""
    above, heads = ground.skeleton.ancestry(ankle), ground.body.stance[:, :3, 3]
    size, joints = math.dist(heads[thigh], heads[ankle]), [thigh]
    for bone, below in pairwise(above[: above.index(thigh)][::-1]):
        upper, lower = heads[bone] - heads[joints[-1]], heads[below] - heads[bone]
        is_corner = math.hypot(*np.cross(unit(upper), unit(lower))) > 3 * _BENT
        if bone == shin or (is_corner and min(math.hypot(*upper), math.hypot(*lower)) > 0.1 * size):
            joints.append(bone)
    return joints


def _paw_control(ground: GroundSpace, pose: Posture, leg: Leg, target: int) -> int | None:
    """If the IK target follows another IK chain, the control near the paw that steers it and moves most."""
    graph, paw = pose.constraint_graph, pose.constraint_graph.rest[leg.toe].location
    if not any(target in graph.dependents(chain[0]) for _, chain in graph.ik_chains):
        return None
    near = [
        bone
        for bone, about in enumerate(pose.skeleton.bones)
        if about.is_control and about.is_movable and not about.connected
        if graph.rest[bone].location.distance(paw) < leg.cannon + leg.length / 2
    ]
    moved = {bone: graph.moved_with([bone]) for bone in near}
    steering = (bone for bone in near if target in moved[bone] and ground.hips not in moved[bone])
    return max(steering, key=lambda bone: len(moved[bone]), default=None)


def _is_hock(ground: GroundSpace, leg: Leg) -> bool:
    """Whether the ankle stands so high over its toe that the foot is a segment of the leg."""
    foot = np.subtract(*ground.body.stance[[leg.ankle, leg.toe], :3, 3])
    height, size = float(foot @ ground.axes[2]), math.hypot(*foot)
    return height > 0.2 * leg.length and height > (0.5 if size > 0.5 * leg.length else 0.8) * size


def _mean_bend(poses: Floats) -> Bend | None:
    """Of (pose, joint, 4, 4). None if the leg is straight, or bends as much to one side as to the other."""
    segments = np.diff(poses[..., :3, 3], axis=1)
    axes = np.cross(unit(segments[:, :-1]), unit(segments[:, 1:]))
    hinges = (axes @ unit(poses[:, 0, :3, :3].swapaxes(1, 2)).swapaxes(1, 2)).mean(axis=0)
    hinge = unit(hinges[length(hinges).argmax()])
    angles = hinges @ hinge
    if not angles.max() > _BENT:
        return None
    shares = np.sign(angles) * np.maximum(abs(angles), _LEAST_SHARE * angles.max()) * (abs(angles) > _BENT)
    return _bend(hinge, shares.tolist(), length(segments).mean(axis=0)[:, 0])


def _natural_bend(ground: GroundSpace, stance: Floats) -> Bend:
    """For a leg that shows no side: the knee stands out forwards, and the joints below it by turns."""
    hinge = unit(stance[0, :3, :3].T) @ np.cross(ground.axes[2], ground.forward)
    shares = [(-1.0) ** index for index in range(len(stance) - 2)]
    return _bend(hinge, shares, length(np.diff(stance[:, :3, 3], axis=0))[:, 0])


def _bend(hinge: Floats, shares: Sequence[float], lengths: Floats) -> Bend:
    """The leans that bend each joint by its share, and leave the leg's end on its line."""
    leans = np.cumsum([0.0, *shares])
    leans -= leans @ lengths / (lengths.sum() or 1.0)
    return Bend(Vec(*hinge.tolist()), tuple((leans / abs(leans).max()).tolist()))
