"""What collides: the particles, the edges between them, and the cells that links span between chains."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from ..maths.arrays import Flags, Floats, Indices
from ..maths.transforms import Transform
from .rows import wide

#: The part of a chain's first segment that does not collide. So near a root, no swing could clear it.
BY_THE_ROOT = 0.4


class Surface:
    """Particles count as in `Particles`, where a parent comes before its children."""

    def __init__(
        self,
        parents: Sequence[int],
        links: Iterable[tuple[int, int]],
        rest: Floats,
        colliders: Sequence[Transform | None],
    ) -> None:
        """The particles and the colliders are given as the rest pose has them, in metres."""
        self.rest: list[list[float]] = rest.tolist()
        self._colliders, self._parents = colliders, parents
        free = [row for row, parent in enumerate(parents) if parent != row]
        roots = list(range(len(parents)))
        for row in free:
            roots[row] = roots[parents[row]]
        #: The root of each particle.
        self.roots = roots
        #: Whether a collider can move each particle.
        self.is_free = [root != row for row, root in enumerate(roots)]
        spans = dict.fromkeys(
            (min(pair), max(pair)) for a, b in links for pair in self._spans_from(a, b) if pair[0] != pair[1]
        )
        edges = [*((parents[row], row) for row in free), *spans]
        cells = [(a, b, parents[a], parents[b]) for a, b in spans]
        plain: list[tuple[int, ...]] = [*((row,) for row in free), *edges]
        #: What collides of each particle, edge and cell, by its particles. A cell has two faces, and each of
        #: those has its three corners and then the cell's four: a span's ends and their parents.
        self.parts: list[list[tuple[int, ...]]] = [[each] for each in plain]
        self.parts += ([(a, b, c, a, b, c, d), (d, c, b, a, b, c, d)] for a, b, c, d in cells)
        #: (2, edge)
        self.edges: Indices = _columns(edges, 2)
        #: The fraction of each edge at which it begins to collide.
        self.starts = np.array([0.0 if self.is_free[a] else BY_THE_ROOT for a, _ in edges])
        #: (4, part): its particles, some of them twice. The first two of a cell's are those of its diagonal.
        self.corners = _columns([(each * 4)[:4] for each in plain] + [*cells], 4)[[1, 2, 0, 3]]
        #: (part, 3): how far its middle is from its first corner to its second. By a root, that is the start.
        self.middles = wide(np.array([0.5 if self.is_free[a] else 1 - BY_THE_ROOT for a in self.corners[2]]))

    def collider_at_rest(self, index: int) -> Transform | None:
        """None for one that follows an object, or that another node shares."""
        return self._colliders[index] if index < len(self._colliders) else None

    def chain(self, root: int) -> Flags:
        """Whether each particle hangs from this root."""
        return np.equal(self.roots, root)

    def below(self, top: int) -> list[int]:
        """A particle, and all that hang from it."""
        found = {top}
        for row in range(top + 1, len(self._parents)):
            if self._parents[row] in found:
                found.add(row)
        return sorted(found)

    def _spans_from(self, a: int, b: int) -> Iterator[tuple[int, int]]:
        """A link's ends, and the pairs above them: cloth hangs there whether or not they are linked."""
        while self._parents[a] != a and self._parents[b] != b:
            yield a, b
            a, b = self._parents[a], self._parents[b]


def _columns(rows: Sequence[tuple[int, ...]], width: int) -> Indices:
    return np.array(rows, dtype=np.intp).reshape(-1, width).T.copy()
