"""One step's continuous collision."""

import math
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from ...maths.arrays import TINY, Floats
from ..colliders import Collider, push
from ..rows import dots
from ..surface import Surface
from . import contacts, recovery
from .contacts import Capsules, Contacts
from .recovery import Pair

#: A substep takes a collider this fraction of its thickness towards a particle at most.
_STRIDE, _MOST_SUBSTEPS = 0.7, 48
#: Collision and lengths take turns until a contact is left with this fraction of the particles' radius.
_SETTLED, _MOST_PASSES = 0.25, 5
#: In metres a second. A faster push moves the particles, but does not throw them.
_FASTEST_PUSH = 1.0
#: In seconds: how long a collider may hold a chain back, and the half-life of the chain's way home.
_PATIENCE, _HALF_LIFE = 0.4, 0.03
#: Restores the lengths and limits of particles.
Limit = Callable[[Floats], None]


class Collision:
    """Call `sweep`, and then `settle`. After that, `caught` is for the next step."""

    def __init__(
        self,
        surface: Surface,
        radii: Floats,
        targets: Floats,
        colliders: Sequence[Collider],
        earlier: Sequence[Collider],
        caught: Mapping[Pair, float],
        h: float,
    ) -> None:
        """`earlier` are the colliders a step ago. `caught` has the seconds that chains were held back."""
        self._surface, self._radii, self._targets, self._h = surface, radii, targets, h
        self._colliders, self._capsules = colliders, Capsules.among(colliders)
        self._earlier = earlier if len(earlier) == len(colliders) else colliders
        self.caught, self._released = caught, [pair for pair, time in caught.items() if time >= _PATIENCE]
        self._held: set[Pair] = set()
        #: Where the particles were, where they would be without collision, and the fastest push they keep.
        self._start, self._free, self._fastest = targets, targets, math.inf
        #: The last contacts, the points that they were found on, and the depth of the deepest.
        self._contacts, self._points, self._deepest = list[Contacts](), targets.T, 0.0
        self._deepest_in_face = 0.0
        self._radius = float(radii[radii.argmax()])

    def sweep(self, new: Floats, x: Floats, limit: Limit) -> None:
        """Take the particles from `x` to `new` and the colliders along, in moves too short to miss a hit."""
        self._start, self._free = x, new.copy()
        for root in {root for root, _ in self._released}:
            rows, self._fastest = self._surface.roots == root, 0.0
            new[rows] += (self._targets[rows] - new[rows]) * (1 - 0.5 ** (self._h / _HALF_LIFE))
        move = new - x
        if (count := self._substeps(move)) > 1:
            move /= count
            new[...] = x + move
            for number in range(1, count):
                pairs = zip(self._earlier, self._colliders, strict=True)
                between = [a.towards(b, number / count) for a, b in pairs]
                self._collide(new, between, Capsules.among(between))
                limit(new)
                new += move
        for each in self._collide(new, self._colliders, self._capsules):
            self._held.update(recovery.held_back(self._surface, each, self._targets, self._colliders))

    def settle(self, x: Floats, limit: Limit) -> None:
        """End the step, once the lengths have been restored."""
        self._push_again(x, limit)
        if self._held or self.caught:
            self._count_time(x)

    def clear(self, x: Floats, limit: Limit) -> None:
        """In place of a step: push out positions that are only shown, which lie between two steps."""
        self._start = x
        self._collide(x, self._colliders, self._capsules)
        if self._deepest:
            limit(x)
            self._push_again(x, limit)

    def placed(self, x: Floats) -> Floats | None:
        """The part of the step's pushes that is not to become velocity."""
        if self._fastest == math.inf:
            return None
        pushes = x - self._free
        kept = self._fastest * self._h / (np.sqrt(dots(pushes, pushes)) + TINY)
        return pushes * np.maximum(1 - kept, 0.0)

    def _push_again(self, x: Floats, limit: Limit) -> None:
        """Restoring the lengths after a deep push takes particles back in a little."""
        for _ in range(_MOST_PASSES):
            if self._is_settled(x):
                break
            before = self._deepest
            self._collide(x, self._colliders, self._capsules, self._deepest_in_face > self._radius / 2)
            limit(x)
            if 0.8 * before < self._deepest < math.inf:
                break

    def _is_settled(self, x: Floats) -> bool:
        """Judged by what is left of the last pushes. One that was deep may have led to new contacts."""
        radius = max(self._radius, 0.005)
        if not _SETTLED * radius < self._deepest < radius:
            return self._deepest < radius
        moves = x.T - self._points
        left = (each.depths - contacts.inner(each.among(moves), each.normals) for each in self._contacts)
        return all(each.max() <= _SETTLED * radius for each in left)

    def _substeps(self, move: Floats) -> int:
        """Motion is measured from a root, so that travelling through the world counts for nothing."""
        (x, y, z), relative = move[0].tolist(), move.T - move[0, :, None]
        squares, radii, most = contacts.inner(relative, relative), self._radii, 0.0
        farthest, radius = math.sqrt(squares[squares.argmax()]), float(radii[radii.argmin()])
        for (_, start, _), (kind, end, size) in zip(self._earlier, self._colliders, strict=True):
            if kind == "plane" or (thickness := size[0]) < 0:
                continue
            travel = math.hypot(end[3] - start[3] - x, end[7] - start[7] - y, end[11] - start[11] - z)
            if kind == "capsule":
                travel += math.dist(start[2::4], end[2::4]) * size[1] / 2
            elif kind == "box":
                travel += sum(math.dist(start[axis::4], end[axis::4]) * size[axis] for axis in range(3))
                thickness = min(size)
            most = max(most, (travel + farthest) / (thickness + radius + TINY))
        return math.ceil(min(most / _STRIDE, _MOST_SUBSTEPS))

    def _collide(
        self, x: Floats, colliders: Sequence[Collider], capsules: Capsules, has_faces: bool = True
    ) -> list[Contacts]:
        surface, points, on_faces, self._deepest = self._surface, x.T.copy(), None, 0.0
        self._deepest_in_face = 0.0
        if has_faces and surface.faces.size and len(capsules.indices):
            on_faces, crossings = contacts.on_faces(surface, points, self._radii, capsules)
            if crossings and recovery.lift_over(surface, x, crossings, colliders, self._radius):
                self._deepest, self._deepest_in_face, self._fastest = math.inf, math.inf, 0.0
                return []
            self._deepest_in_face = float(on_faces.depths.max()) if on_faces else 0.0
        found = self._on_edges(points, self._radii, colliders, capsules) + ([on_faces] if on_faces else [])
        self._contacts, self._points = [self._without_released(each) for each in found], points
        if found:
            x += contacts.pushes(surface, self._contacts).T
            self._deepest = max(float(each.depths[each.depths.argmax()]) for each in self._contacts)
        if len(capsules.indices) < len(colliders):
            self._keep_within(x, colliders)
        if self._deepest > _FASTEST_PUSH * self._h:
            self._fastest = min(self._fastest, _FASTEST_PUSH)
        return found

    def _on_edges(
        self, points: Floats, radii: Floats, colliders: Sequence[Collider], capsules: Capsules
    ) -> list[Contacts]:
        found = [contacts.on_edges(self._surface, points, radii, capsules)] if len(capsules.indices) else []
        for index, collider in enumerate(colliders):
            if collider.kind == "box":
                found.append(contacts.in_box(self._surface, points, radii, collider, index))
        return [each for each in found if each]

    def _keep_within(self, x: Floats, colliders: Sequence[Collider]) -> None:
        """An edge whose ends are over a plane, or inside a sphere, is so all along."""
        rows = self._surface.is_free.nonzero()[0]
        moved, targets, radii = x[rows], self._targets[rows], self._radii[rows]
        for collider in colliders:
            if collider.kind == "plane":
                # Coming from where it is posed, a particle is caught however far behind the plane it is.
                is_before = (targets - collider.transform[3::4]) @ collider.transform[2::4] > 0
                push([collider], moved, np.where(is_before[:, None], targets, self._start[rows]), radii)
            elif collider.size[0] < 0:
                push([collider], moved, moved, radii)
        self._deepest = max(self._deepest, float(np.abs(moved - x[rows]).max(initial=0.0)))
        x[rows] = moved

    def _without_released(self, found: Contacts) -> Contacts:
        """A chain on its way home passes through the collider that has held it back."""
        for root, index in self._released:
            is_own = (found.colliders == index) & (self._surface.roots[found.rows] == root).any(axis=0)
            found = found._replace(depths=found.depths * ~is_own)
        return found

    def _count_time(self, x: Floats) -> None:
        """A chain counts as held back only where its pose is clear of the collider."""
        caught, h = self.caught, self._h
        times = {pair: time - h for pair, time in caught.items() if h < time < _PATIENCE}
        on_the_way = self._touching(x, self._radii).intersection(self._released) if self._released else set()
        times |= {pair: caught.get(pair, 0.0) + h for pair in self._held | on_the_way}
        posed = self._touching(self._targets, self._radii * 0.0)
        self.caught = {
            pair: times[pair] for pair in sorted(times.keys() - posed) if times[pair] < 2 * _PATIENCE
        }

    def _touching(self, x: Floats, radii: Floats) -> set[Pair]:
        return {
            pair
            for each in self._on_edges(x.T.copy(), radii, self._colliders, self._capsules)
            for rows in each.rows
            for pair in zip(self._surface.roots[rows].tolist(), each.colliders.tolist(), strict=True)
        }
