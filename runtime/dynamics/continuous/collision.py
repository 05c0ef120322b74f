"""One step's continuous collision."""

import math
from collections.abc import Callable, Mapping, Sequence
from itertools import repeat
from operator import itemgetter

import numpy as np

from ...maths.arrays import TINY, Floats
from ..colliders import Collider, push
from ..rows import dots
from . import recovery
from .broad_phase import BroadPhase, Candidate, Capsule, capsules_among
from .contacts import Contact, Point, Search, position, push_out
from .recovery import Pair, Pull
from .shortlist import MARGIN, Shortlist

#: A substep takes a collider this fraction of its thickness towards a particle at most.
_STRIDE, _MOST_SUBSTEPS = 0.6, 48
#: Collision and lengths take turns until a contact is left with this fraction of the particles' radius.
_SETTLED, _MOST_PASSES = 0.25, 5
#: In metres a second. A faster push moves the particles, but does not throw them.
_FASTEST_PUSH = 1.0
#: In seconds: how long a collider may hold a chain back, and the half-life of the chain's way home.
_PATIENCE, _HALF_LIFE = 0.4, 0.03
#: Restores the lengths and limits of particles.
Limit = Callable[[Floats], None]
_DEPTH = itemgetter(2)


class Collision:
    """Call `sweep`, and then `settle`. After that, `caught` and `shortlist` are for the next step."""

    def __init__(
        self,
        broad_phase: BroadPhase,
        targets: Floats,
        colliders: Sequence[Collider],
        earlier: Sequence[Collider],
        caught: Mapping[Pair, float],
        shortlist: Shortlist | None,
        h: float,
    ) -> None:
        """`earlier` are the colliders a step ago. `caught` has the seconds that chains were held back."""
        self._broad_phase, self._surface, self._targets, self._h = (
            broad_phase,
            broad_phase.surface,
            targets,
            h,
        )
        self._colliders, self._capsules = colliders, capsules_among(colliders)
        self._earlier = earlier if len(earlier) == len(colliders) else colliders
        self.caught, self._released = caught, [pair for pair, time in caught.items() if time >= _PATIENCE]
        self.shortlist = shortlist
        self._held: set[Pair] = set()
        #: Where the particles were, where they would be without collision, and the fastest push they keep.
        self._start, self._free, self._fastest = targets, targets, math.inf
        #: The last contacts, the points that they were found on, and the depth of the deepest.
        self._contacts: Sequence[Contact] = ()
        self._points: Sequence[Point] = ()
        self._deepest = self._deepest_in_face = 0.0
        self._radius = broad_phase.thickest

    def sweep(self, new: Floats, x: Floats, pull: Pull, limit: Limit) -> None:
        """Take the particles from `x` to `new` and the colliders along, in moves too short to miss a hit."""
        self._start, self._free = x, new.copy()
        for root in {root for root, _ in self._released}:
            rows, self._fastest = self._surface.chain(root), 0.0
            new[rows] += (self._targets[rows] - new[rows]) * (1 - 0.5 ** (self._h / _HALF_LIFE))
        capsules, listed = self._capsules, self._listed(new)
        if listed is None or len(capsules) < len(self._colliders):
            move = new - x
            count, travel = self._substeps(x, move)
            if count > 1:
                listed = None
                self._lead_up(new, x, move / count, count, limit)
            if listed is None:
                is_slow = capsules and count <= 1 and travel < MARGIN / 3
                self.shortlist = Shortlist.of(self._broad_phase, new, capsules) if is_slow else None
                listed = self._listed(new)
        if found := self._collide(new, self._colliders, capsules, listed):
            self._held.update(recovery.held_back(self._surface, found, self._colliders, pull, x))

    def settle(self, x: Floats, limit: Limit) -> None:
        """End the step, once the lengths have been restored."""
        self._push_again(x, limit)
        if self._held or self.caught:
            self._count_time(x)

    def clear(self, x: Floats, limit: Limit) -> None:
        """In place of a step: push out positions that are only shown, which lie between two steps."""
        self._start = x
        self._collide(x, self._colliders, self._capsules, self._listed(x))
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

    def _listed(self, x: Floats) -> Sequence[Candidate] | None:
        return self.shortlist.within_reach(self._broad_phase, x, self._capsules) if self.shortlist else None

    def _lead_up(self, new: Floats, x: Floats, move: Floats, count: int, limit: Limit) -> None:
        """All of so many substeps, but for the last one's collision."""
        new[...] = x + move
        for number in range(1, count):
            between = [
                a.towards(b, number / count) for a, b in zip(self._earlier, self._colliders, strict=True)
            ]
            self._collide(new, between, capsules_among(between))
            limit(new)
            new += move

    def _push_again(self, x: Floats, limit: Limit) -> None:
        """Restoring the lengths after a deep push takes particles back in a little."""
        for _ in range(_MOST_PASSES):
            if self._is_settled(x):
                break
            before = self._deepest
            self._collide(
                x, self._colliders, self._capsules, has_faces=self._deepest_in_face > self._radius / 2
            )
            limit(x)
            if 0.8 * before < self._deepest < math.inf:
                break

    def _is_settled(self, x: Floats) -> bool:
        """Judged by what is left of the last pushes. One that was deep may have led to new contacts."""
        radius = max(self._radius, 0.005)
        if not _SETTLED * radius < self._deepest < radius:
            return self._deepest < radius
        now = x.tolist()
        for _, shares, depth, (a, b, c), _ in self._contacts:
            (p, q, r), (u, v, w) = position(shares, now), position(shares, self._points)
            if depth - (p - u) * a - (q - v) * b - (r - w) * c > _SETTLED * radius:
                return False
        return True

    def _substeps(self, points: Floats, move: Floats) -> tuple[int, float]:
        """Also gives the farthest that a collider and a particle may move together, as a root sees it."""
        moves, radius, most, longest = move.tolist(), self._broad_phase.thinnest + TINY, 0.0, 0.0
        (x, y, z), farthest = moves[0], max(map(math.dist, moves, repeat(moves[0])))
        for (_, start, _), (kind, end, size) in zip(self._earlier, self._colliders, strict=True):
            if kind == "plane" or (thickness := size[0]) < 0:
                continue
            travel = math.hypot(end[3] - start[3] - x, end[7] - start[7] - y, end[11] - start[11] - z)
            if kind == "capsule":
                travel += math.hypot(end[2] - start[2], end[6] - start[6], end[10] - start[10]) * size[1] / 2
            elif kind == "box":
                travel += sum(math.dist(start[axis::4], end[axis::4]) * size[axis] for axis in range(3))
                thickness = min(size)
            needed, longest = (travel + farthest) / (thickness + radius), max(longest, travel)
            if needed > max(most, _STRIDE):
                # A collider that stays out of reach of every bone needs no substeps, however fast it is.
                reach = sum(size) + travel + farthest + self._radius
                is_near = (points.min(axis=0) - reach <= start[3::4]) & (
                    start[3::4] <= points.max(axis=0) + reach
                )
                most = needed if is_near.all() else most
        return math.ceil(min(most / _STRIDE, _MOST_SUBSTEPS)), longest + farthest

    def _collide(
        self,
        x: Floats,
        colliders: Sequence[Collider],
        capsules: Sequence[Capsule],
        listed: Sequence[Candidate] | None = None,
        has_faces: bool = True,
    ) -> list[Contact]:
        search = Search(self._broad_phase, x)
        search.meet(colliders, capsules, listed, has_faces)
        if search.crossings and recovery.lift_over(
            self._surface, x, search.crossings, colliders, self._radius
        ):
            self._deepest, self._deepest_in_face, self._fastest = math.inf, math.inf, 0.0
            return []
        self._contacts = contacts = self._without_released(search.contacts)
        self._points, self._deepest, self._deepest_in_face = search.points, 0.0, search.in_face
        if contacts:
            push_out(self._surface, x, search.points, contacts)
            self._deepest = max(map(_DEPTH, contacts))
        if len(capsules) < len(colliders):
            self._keep_within(x, colliders)
        if self._deepest > _FASTEST_PUSH * self._h:
            self._fastest = min(self._fastest, _FASTEST_PUSH)
        return search.contacts

    def _keep_within(self, x: Floats, colliders: Sequence[Collider]) -> None:
        """An edge whose ends are over a plane, or inside a sphere, is so all along."""
        rows = np.flatnonzero(self._surface.is_free)
        moved, targets, radii = x[rows], self._targets[rows], self._broad_phase.radii[rows]
        for collider in colliders:
            if collider.kind == "plane":
                # Coming from where it is posed, a particle is caught however far behind the plane it is.
                is_before = (targets - collider.transform[3::4]) @ collider.transform[2::4] > 0
                push([collider], moved, np.where(is_before[:, None], targets, self._start[rows]), radii)
            elif collider.size[0] < 0:
                push([collider], moved, moved, radii)
        self._deepest = max(self._deepest, float(np.abs(moved - x[rows]).max(initial=0.0)))
        x[rows] = moved

    def _without_released(self, found: list[Contact]) -> list[Contact]:
        """A chain on its way home passes through the collider that has held it back."""
        if not self._released:
            return found
        return [each for each in found if self._pairs([each]).isdisjoint(self._released)]

    def _count_time(self, x: Floats) -> None:
        """A chain counts as held back only where its pose is clear of the collider."""
        caught, h = self.caught, self._h
        times = {pair: time - h for pair, time in caught.items() if h < time < _PATIENCE}
        on_the_way = (
            self._touching(x, self._broad_phase).intersection(self._released) if self._released else set()
        )
        times |= {pair: caught.get(pair, 0.0) + h for pair in self._held | on_the_way}
        posed = self._touching(self._targets, self._broad_phase.bare)
        self.caught = {
            pair: times[pair] for pair in sorted(times.keys() - posed) if times[pair] < 2 * _PATIENCE
        }

    def _touching(self, x: Floats, broad_phase: BroadPhase) -> set[Pair]:
        search = Search(broad_phase, x)
        search.meet(self._colliders, self._capsules, None, has_faces=False)
        return self._pairs(search.contacts)

    def _pairs(self, contacts: Sequence[Contact]) -> set[Pair]:
        return {(self._surface.roots[row], index) for index, shares, *_ in contacts for row, _ in shares}
