"""The shape of a foot, from the samples of its skin or else from its joints."""

import math
from typing import NamedTuple

import numpy as np

from ...maths.arrays import Floats
from ...maths.transforms import Quat, Transform, Vec
from ...rig.ground_space import GroundSpace
from ..leg import Leg

#: A sole is probed at so many points along each side.
_STATIONS = 5
#: In leg lengths: the skin up to this height makes the footprint, and a foot is at most so long.
_SHOE, _LONGEST = 0.08, 0.8
#: In leg lengths, for a foot without skin: its heel behind the ankle, its least length and half its width.
_HEEL, _SHORTEST, _HALF_WIDTH = 0.07, 0.14, 0.05
#: In leg lengths: the skin up to this height lies on the ground.
_TREAD = 0.012
#: In leg lengths: skin that stays higher over the ground is no sole.
_RAISED = 0.025
#: Its tip is this many times as far from the ankle as its toe.
_TIP = 1.5
#: In leg lengths: a sole that is planted further below the rig's origin has a floor of its own.
_OWN_FLOOR = 0.1


class Outline(NamedTuple):
    """How far a flat foot extends from the ground under its toe joint."""

    back: float
    front: float
    right: float
    left: float


class Sole:
    """Lengths are in the armature's units. A part is 0 for the ankle's bone and 1 for the toe's."""

    def __init__(self, ground: GroundSpace, leg: Leg, planted: tuple[float, float]) -> None:
        """`planted` has the heights of the ankle and the toe on the ground."""
        self._up = up = Vec(*ground.axes[2].tolist())
        bones = _flat(ground, leg, planted, up)
        ankle = bones[0].point(leg.sole)
        toe = ankle if leg.toe == leg.ankle else bones[1].location
        arm = (toe - ankle).across(up)
        ahead = arm.unit() if arm.length > 0.05 * leg.length else ground.forward
        left = up.cross(ahead)
        self.hulls = _hulls(ground, leg)
        placed = [Vec(*bones[part].point(point)) for part, hull in self.hulls for point in hull.T.tolist()]
        skin = np.array([(point - toe).across(up) + up * point.dot(up) for point in placed]).reshape(-1, 3)
        skin = (skin[:, None] * np.array((ahead, left, up))).sum(axis=-1)
        lowest = float(skin[:, 2].min()) if len(skin) else min(planted)
        #: The height of the ground in the rig's poses.
        self.floor = lowest if lowest < -_OWN_FLOOR * leg.length else 0.0
        if lowest > self.floor + _RAISED * leg.length:
            skin = skin[:0]
        self.outline, thickness = _outline(skin, arm.dot(ahead), leg)
        #: The foot's left in the ankle's space, and how far the toe of a flat foot is above the ankle.
        self.side, self.rise = bones[0].inverted().direction(left), (toe - ankle).dot(up)
        bottom = lowest if len(skin) else min(lowest, self.floor)

        def point(along: float, aside: float, height: float, part: int | None = None) -> tuple[int, Vec]:
            part = int(along > 0 or bool(leg.cannon)) if part is None else part
            position = toe.across(up) + ahead * along + left * aside + up * (bottom + height)
            return part, bones[part].inverted().point(position)

        back, front, right, wide = self.outline
        parts = [part for part, hull in self.hulls for _ in hull.T]
        rows = zip(skin.tolist(), parts, strict=False)
        tread = sorted((at, part) for (at, _, height), part in rows if height < bottom + _TREAD * leg.length)
        ends = tread[:1] + tread[-1:]
        has_heel = bool(ends) and not (ends[0][1] or leg.cannon or any(leg.sole))
        #: Whether it is known to roll from a heel to a tip, and the part and the point of those two.
        self.rolls = has_heel and ends[1][0] - ends[0][0] > 2 * _TREAD * leg.length
        self.ends = [point(at, (wide - right) / 2, 0.0, part) for at, part in ends]
        self.heel_to_toe = -ends[0][0] if ends else 0.0
        self.toe_to_tip = ends[1][0] if ends else 0.0
        stations = np.linspace(-back, front, _STATIONS).tolist()
        if min(back, front) > 0 and leg.toe != leg.ankle:
            # The sole bends under the toe joint.
            stations[int(np.abs(stations[1:-1]).argmin()) + 1] = 0.0
        #: Lines along the right and the left side: down the heel, along the sole and up the tip.
        self.rails = [
            [
                point(-back, side, thickness),
                *(point(at, side, 0.0) for at in stations),
                point(front, side, thickness),
            ]
            for side in (-right, wide)
        ]

    @property
    def signature(self) -> str:
        return repr((self.floor, self.rails, self.ends))

    def depth(self, bones: tuple[Transform, Transform]) -> float:
        """How far its skin is below the floor, given the ankle's and the toe's bone. Without any, -inf."""
        lowest, (a, b, c) = math.inf, self._up
        for part, (x, y, z) in self.hulls:
            bone = bones[part]
            p, q, r, height = (a * bone[i] + b * bone[i + 4] + c * bone[i + 8] for i in range(4))
            heights = np.multiply.outer(x, p) + np.multiply.outer(y, q) + np.multiply.outer(z, r)
            lowest = np.minimum(lowest, heights.min(axis=0) + height)
        return self.floor - (lowest if np.ndim(lowest) else float(lowest))


def _flat(ground: GroundSpace, leg: Leg, planted: tuple[float, float], up: Vec) -> list[Transform]:
    """The ankle's and the toe's bone as they are on the ground. Some rigs rest on tiptoe, or in the air."""
    bones = [Transform.from_rows(ground.body.stance[bone]) for bone in (leg.ankle, leg.toe)]
    toe = bones[1].point(leg.sole)
    arm, rise = toe - bones[0].point(leg.sole), planted[1] - planted[0]
    turn = Quat()
    if 0 < abs(rise) < arm.length:
        turn = Quat.between(arm, arm.across(up).unit() * math.sqrt(arm.dot(arm) - rise * rise) + up * rise)
    move = Transform.of(toe.across(up) + up * planted[1], turn) @ Transform.of(toe * -1.0)
    return [move @ bone for bone in bones]


def _hulls(ground: GroundSpace, leg: Leg) -> list[tuple[int, Floats]]:
    """The parts that have skin, each with (3, vertex) in its bone's space, also of the bones below it."""
    skeleton = ground.skeleton
    found: tuple[list[list[float]], ...] = [], []
    for name, hull in skeleton.samples.hulls.items():
        above = skeleton.ancestry(skeleton.index[name]) if name in skeleton.index else []
        if leg.ankle in above or leg.toe in above:
            found[leg.toe in above and leg.toe != leg.ankle].extend(hull.tolist())
    # What hangs from a bone without skin is moved by other controls too.
    if not any(skeleton.bones[bone].name in skeleton.samples.hulls for bone in (leg.ankle, leg.toe)):
        return []
    # A stub's foot can be longer than the leg.
    hulls, longest = [], math.inf if any(leg.sole) else _LONGEST * leg.length
    for part, (bone, vertices) in enumerate(zip((leg.ankle, leg.toe), found, strict=True)):
        rest = Transform.from_rows(skeleton.rest[bone])
        near = [each for each in vertices if rest.point(leg.sole).distance(each) < longest]
        if near:
            hulls.append((part, np.array(list(map(rest.inverted().point, near))).T.copy()))
    return hulls


def _outline(skin: Floats, arm: float, leg: Leg) -> tuple[Outline, float]:
    """With the foot's thickness. `skin` is (vertex, 3): ahead of the toe, to its left, and up."""
    size = leg.length
    if len(skin):
        low = skin[skin[:, 2] < skin[:, 2].min() + _SHOE * size]
        (back, right, bottom), (front, left, top) = low.min(axis=0).tolist(), low.max(axis=0).tolist()
        if min(front - back, left - right) > 0.02 * size:
            return Outline(-back, front, -right, left), top - bottom
    back = arm + _HEEL * size
    front = max((_TIP - 1) * arm, _SHORTEST * size - back)
    return Outline(back, front, _HALF_WIDTH * size, _HALF_WIDTH * size), 0.5 * _SHOE * size
