"""The ways back for cloth and chains that are on the wrong side of a collider."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ...maths.arrays import Flags, Floats
from ...maths.transforms import Quat, Transform, Vec
from ..colliders import Collider
from ..rows import transformed
from ..surface import Surface
from .contacts import Contact, Crossing, position

#: A chain by its root, and a collider by its index.
Pair = tuple[int, int]


class Pull(NamedTuple):
    """What draws the particles in one step. Each is (particle, 3)."""

    targets: Floats
    stiffness: Floats
    #: How far the forces move them.
    forced: Floats

    def leads_home(self, rows: Flags, x: Floats) -> bool:
        ways = (self.targets - x)[rows]
        return bool((ways * (ways * self.stiffness[rows] + self.forced[rows])).sum() > 0)


def lift_over(
    surface: Surface, x: Floats, crossings: Sequence[Crossing], colliders: Sequence[Collider], radius: float
) -> bool:
    """Swing cloth over each capsule that sticks through it, back to the side that it has at rest.

    `radius` is that of the particles. Returns whether anything has moved.
    """
    turns: dict[int, tuple[Vec, Quat]] = {}
    for face, index, point, normal, behind, before in crossings:
        if (rest := surface.collider_at_rest(index)) is None:
            continue
        origin, first, second = map(Vec._make, (surface.rest[row] for row in face[:3]))
        side = (first - origin).cross(second - origin).dot(rest.location - origin)
        beyond = (behind if side > 0 else before) - normal * math.copysign(
            colliders[index].size[0] + radius, side
        )
        a, b, *above = face[3:]
        pivots = list(map(Vec._make, x[above].tolist()))
        hinge = (pivots[1] - pivots[0]).unit()
        turn = Quat.between((point - pivots[0]).across(hinge), (beyond - pivots[0]).across(hinge))
        for row, pivot in zip((a, b), pivots, strict=True):
            if row not in turns or turns[row][1].angle < turn.angle:
                turns[row] = pivot, turn
    moved: set[int] = set()
    for row, (pivot, turn) in sorted(turns.items()):
        if row not in moved:
            moved.update(rows := surface.below(row))
            x[rows] = transformed(Transform.of(pivot, turn), x[rows] - pivot)
    return bool(moved)


def held_back(
    surface: Surface, contacts: Sequence[Contact], colliders: Sequence[Collider], pull: Pull, x: Floats
) -> Iterator[Pair]:
    """The chains that press on a collider whose other side the pose has them on.

    A leg that rises through the pose of a skirt rightly carries it. That shows in the skirt's still
    being on the side of the leg that it has at rest. A chain too limp to keep its pose would only fall back.
    """
    posed = pull.targets.tolist()
    for index, shares, _, normal, core in contacts:
        (u, v, w), (a, b, c), (p, q, r) = position(shares, posed), normal, core
        if (u - p) * a + (v - q) * b + (w - r) * c >= 0:
            continue
        if rest := surface.collider_at_rest(index):
            now = colliders[index].transform.inverted()
            away = rest.inverted().point(position(shares, surface.rest)) - now.point(core)
            if away.dot(now.direction(normal)) > 0:
                continue
        roots = (surface.roots[row] for row, _ in shares)
        yield from ((root, index) for root in roots if pull.leads_home(surface.chain(root), x))
