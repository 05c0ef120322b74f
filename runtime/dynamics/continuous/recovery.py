"""The ways back for cloth and chains that are on the wrong side of a collider."""

import math
from collections.abc import Iterator, Sequence

from ...maths.arrays import Floats
from ...maths.transforms import Quat, Transform, Vec
from ..colliders import Collider
from ..rows import transformed
from ..surface import Surface
from .contacts import Contacts, Crossing, inner

#: A chain by its root, and a collider by its index.
Pair = tuple[int, int]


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
        origin, first, second = map(Vec._make, surface.rest[surface.faces[:, face]].tolist())
        side = (first - origin).cross(second - origin).dot(rest.location - origin)
        beyond = (behind if side > 0 else before) - normal * math.copysign(
            colliders[index].size[0] + radius, side
        )
        a, b, *above = surface.cells[:, face % surface.cells.shape[1]].tolist()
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
    surface: Surface, contacts: Contacts, targets: Floats, colliders: Sequence[Collider]
) -> Iterator[Pair]:
    """The chains that press on a collider whose other side the pose has them on.

    A leg that rises through the pose of a skirt rightly carries it. That shows in the skirt's still
    being on the side of the leg that it has at rest.
    """
    beyond = (inner(contacts.among(targets.T) - contacts.cores, contacts.normals) < 0).nonzero()[0]
    resting = contacts.among(surface.rest.T).T if len(beyond) else targets
    for at in beyond.tolist():
        index = int(contacts.colliders[at])
        if rest := surface.collider_at_rest(index):
            now = colliders[index].transform.inverted()
            away = rest.inverted().point(resting[at].tolist()) - now.point(contacts.cores[:, at].tolist())
            if away.dot(now.direction(contacts.normals[:, at].tolist())) > 0:
                continue
        for root in surface.roots[contacts.rows[:, at]].tolist():
            yield root, index
