"""Building the particles and links from the chains as one pose has them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import numpy as np

from ..maths.arrays import TINY, Floats, Indices
from ..maths.transforms import Transform, Vec
from .chains import Chains
from .entries import COMPLIANCES, BoneConstraint
from .hierarchy import as_slice
from .link_batches import LinkBatches
from .rows import wide
from .settings import Settings
from .surface import Surface

#: In metres. A shorter length counts as none.
SMALL = 1e-6
_MOST_SUBDIVISIONS = 50
Points = Sequence[tuple[float, float]]


def along(curve: Points, at: Floats | float, empty: float = 1.0) -> Floats:
    """A curve's values, which are held beyond its ends."""
    return np.interp(at, *np.array(curve).T) if curve else np.full(np.shape(at), empty)


@dataclass(eq=False)
class _Draft:
    #: 'bone', 'tip', 'subdivision' or 'bridge'.
    kind: str
    parent: "_Draft | None"
    #: The bone that it is, or the one above it.
    bone: int
    position: Vec
    length: float = 0.0
    #: The two that it lies between, and how far along.
    between: "tuple[_Draft, _Draft, float] | None" = None
    rate: float = 0.0

    def __post_init__(self) -> None:
        self.children: list[_Draft] = []
        self.depth: int = self.parent.depth + 1 if self.parent else 0
        self.total: float = self.parent.total + self.length if self.parent else 0.0
        if self.parent:
            self.parent.children.append(self)


class Link(NamedTuple):
    first: int
    second: int
    length: float
    compliance: float


class Level(NamedTuple):
    """The particles of one depth below the roots."""

    rows: slice
    parents: Indices | slice
    #: `TINY` for each of their numbers, as numpy is quickest on arrays of one shape.
    tiny: Floats


class InterpolatedParticles(NamedTuple):
    """Particles that lie between two others."""

    count: int  # type: ignore[assignment]
    rows: Indices | slice
    first: Indices
    second: Indices
    #: (particle, 3)
    fraction: Floats

    def positions(self, x: Floats) -> Floats:
        start = x.take(self.first, 0)
        return start + (x.take(self.second, 0) - start) * self.fraction


class Particles:
    """In the order of their depth, so that each depth is one slice, and with the bridges last."""

    def __init__(
        self,
        settings: Settings,
        chains: Chains,
        joints: Sequence[Vec],
        unit: float,
        links: Sequence[tuple[int, int, BoneConstraint]],
        colliders: Sequence[Transform | None],
    ) -> None:
        """`joints` are those of a `ChainPoses`, and `colliders` the places of those at rest, in metres.

        Links give their ends as bones of the chains.
        """
        self._settings, self._drafts, of_bone = settings, list[_Draft](), list[_Draft]()
        steps = (np.linalg.norm(chains.offsets[:, :3, 3], axis=1) / unit).tolist()
        for bone, (parent, step) in enumerate(zip(chains.parents, steps, strict=True)):
            above = of_bone[parent] if parent >= 0 else None
            of_bone.append(self._add("bone", above, bone, joints[bone], step))
            if bone in chains.tips:
                self._add("tip", of_bone[bone], bone, joints[len(steps) + bone], None)
        self._measure()
        pairs = self._linked([(of_bone[a], of_bone[b], link) for a, b, link in links])
        drafts = sorted(self._drafts, key=lambda draft: math.inf if draft.kind == "bridge" else draft.depth)
        row = {draft: index for index, draft in enumerate(drafts)}
        self.count, self.kinds = len(drafts), [draft.kind for draft in drafts]
        #: The rows in the order in which KawaiiPhysics has them.
        self.listed = [row[draft] for draft in self._drafts]
        #: A root or a bridge is its own parent.
        self.parents = np.array([row[draft.parent or draft] for draft in drafts])
        self.bones = np.array([draft.bone for draft in drafts])
        self.rates, self.totals = (np.array([getattr(d, name) for d in drafts]) for name in ("rate", "total"))
        self.lengths = [draft.length for draft in drafts]
        self.children = [[row[child] for child in draft.children] for draft in drafts]
        self.of_bone = np.array([row[draft] for draft in of_bone])
        self.of_tip = np.array([row[draft] for draft in self._drafts if draft.kind == "tip"], dtype=np.intp)
        #: For each particle that is a bone or a tip, its index among the joints.
        self.sources = np.zeros(self.count, dtype=np.intp)
        self.sources[self.of_bone] = range(len(of_bone))
        self.sources[self.of_tip] = self.bones[self.of_tip] + len(of_bone)
        self.subdivisions, self.bridges = (_between(drafts, row, kind) for kind in ("subdivision", "bridge"))
        #: Where the numbers of each bridge's first end are among all, and then those of its second.
        self.bridge_ends = _numbers(np.append(self.bridges.first, self.bridges.second))
        self.links = [
            Link(row[a], row[b], math.dist(a.position, b.position), soft) for a, b, soft, _ in pairs
        ]
        #: The particles that have links, and where their numbers are among all.
        self.linked = np.array(sorted({end for link in self.links for end in link[:2]}), dtype=np.intp)
        self.linked_numbers = _numbers(self.linked)
        among = {end: index for index, end in enumerate(self.linked.tolist())}
        #: Each link after its index, with its ends counted among those particles.
        self.local_links = [
            (i, among[a], among[b], size, soft) for i, (a, b, size, soft) in enumerate(self.links)
        ]
        self.root_count = len(chains.roots)
        runs = (list(run) for depth, run in groupby(drafts, key=lambda draft: draft.depth) if depth)
        levels = (slice(row[run[0]], row[run[-1]] + 1) for run in runs)
        self.levels = [
            Level(rows, as_slice(self.parents[rows]), np.full((rows.stop - rows.start, 3), TINY))
            for rows in levels
        ]
        inert = ("bridge", "subdivision") if settings.bone_subdivision_collision_only else ("bridge",)
        #: (particle, 3): 1 for those that have inertia.
        self.moves = wide(np.array([float(bool(d.parent) and d.kind not in inert) for d in drafts]))
        aims = [draft.children[0] if len(draft.children) == 1 else draft for draft in of_bone]
        ends = [aim.between[1] if aim.between else aim for aim in aims]
        is_rigid = chains.is_connected[[end.bone for end in ends]]
        aimed = np.where(is_rigid, [row[end] for end in ends], [row[aim] for aim in aims])
        #: (2, bone and one more): each bone's particle, and the one that it aims at, or its own again.
        self.segments = np.array([[*self.of_bone, 0], [*aimed, 0]])
        #: (bone and one more, 1): whether it can only turn towards that.
        self.is_rigid = np.append(is_rigid, True)[:, None]
        #: For continuous collision: what collides, and the links as arrays.
        self.surface: Surface | None = None
        self.batches: LinkBatches | None = None
        if settings.continuous_collision:
            solid = [(row[a], row[b]) for a, b, _, link in pairs if not link.exclude_from_subdivision]
            rest = self.positions(chains.rest_joints() / unit)
            self.surface = Surface(self.parents.tolist(), solid, rest, colliders)
            self.batches = LinkBatches(self.links)
        del self._drafts, self._settings

    def positions(self, joints: Floats) -> Floats:
        """Where a pose has the particles, given its joints."""
        positions = joints.take(self.sources, 0)
        for between in (self.subdivisions, self.bridges):
            if between.count:
                positions[between.rows] = between.positions(positions)
        return positions

    def names(self, bones: Sequence[str]) -> list[str]:
        """For each particle the name of its bone, or '' for one that is no bone."""
        return [bones[b] if kind == "bone" else "" for b, kind in zip(self.bones, self.kinds, strict=True)]

    def _add(self, kind: str, parent: _Draft | None, bone: int, position: Vec, step: float | None) -> _Draft:
        """With the subdivisions before it."""
        above, between = parent, []
        distance = math.dist(position, parent.position) if parent else 0.0
        count = self._subdivisions(distance)
        for number in range(1, count + 1) if parent else ():
            assert parent
            fraction = number / (count + 1)
            point = parent.position + (position - parent.position) * fraction
            above = _Draft("subdivision", above, parent.bone, point, distance / (count + 1))
            between.append((above, fraction))
        added = _Draft(kind, above, bone, position, distance / (count + 1) if step is None else step)
        for draft, fraction in between:
            assert parent
            draft.between = parent, added, fraction
        self._drafts += [*(draft for draft, _ in between), added]
        return added

    def _subdivisions(self, distance: float) -> int:
        own = self._settings
        count = own.bone_subdivision_count if distance > SMALL else 0
        if count and own.bone_subdivision_densify_by_radius:
            fractions = np.array([0.0, 1.0, *(at for at, _ in own.radius_curve_data if 0 < at < 1)])
            radius = own.radius * float(along(own.radius_curve_data, fractions).min())
            if radius > SMALL:
                count = min(_MOST_SUBDIVISIONS, max(count, math.ceil(distance / (2 * radius) - 1e-9) - 1))
        return count

    def _measure(self) -> None:
        starts = [index for index, draft in enumerate(self._drafts) if not draft.parent]
        for start, end in zip(starts, [*starts[1:], None], strict=True):
            longest = max(draft.total for draft in self._drafts[start:end]) or 1.0
            for draft in self._drafts[start:end]:
                draft.rate = draft.total / longest

    def _linked(
        self, listed: list[tuple[_Draft, _Draft, BoneConstraint]]
    ) -> list[tuple[_Draft, _Draft, float, BoneConstraint]]:
        """Also adds the bridges."""
        own, usual = self._settings, COMPLIANCES[self._settings.bone_constraint_global_compliance_type]
        links = [
            (a, b, COMPLIANCES[link.compliance_type] if link.override_compliance else usual, link)
            for a, b, link in listed
        ]
        for a, b, link in listed if own.auto_add_child_dummy_bone_constraint else ():
            tips = [child for end in (a, b) for child in end.children if child.kind == "tip"]
            links += [(*tips, usual, link)] if len(tips) == 2 else []  # type: ignore[list-item]
            links += [(c, d, usual, link) for c, d in zip(_extras(a), _extras(b), strict=False)]
        links = [link for link in links if math.dist(link[0].position, link[1].position) > SMALL]
        count = own.bone_constraint_subdivision_count
        for a, b, _, link in links if count else ():
            radii = np.maximum(own.radius * along(own.radius_curve_data, np.array([a.rate, b.rate])), 0.0)
            if not link.exclude_from_subdivision and math.dist(a.position, b.position) > radii.sum():
                rate = (a.rate + b.rate) / 2
                for number in range(1, count + 1):
                    between = a, b, number / (count + 1)
                    self._drafts.append(_Draft("bridge", None, a.bone, a.position, 0.0, between, rate))
        return links


def _numbers(rows: Indices) -> Indices:
    return (rows[:, None] * 3 + np.arange(3)).ravel()


def _extras(draft: _Draft) -> list[_Draft]:
    """The subdivisions of its first subdivided segment, and the tip if that ends in one."""
    found = [child for child in draft.children if child.kind == "subdivision"][:1]
    while found and found[-1].kind == "subdivision" and found[-1].children[0].kind != "bone":
        found.append(found[-1].children[0])
    return found


def _between(drafts: list[_Draft], row: dict[_Draft, int], kind: str) -> InterpolatedParticles:
    spans = {d: d.between for d in drafts if d.kind == kind and d.between}
    found = [(row[d], row[first], row[second], fraction) for d, (first, second, fraction) in spans.items()]
    table = np.array(found).reshape(-1, 4).T
    rows, first, second = table[:3].astype(np.intp, order="C")
    return InterpolatedParticles(len(rows), as_slice(rows), first, second, wide(table[3]))
