"""What collides: the edges between particles, and the faces that links span between chains."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from ..maths.arrays import Floats, Indices
from ..maths.transforms import Transform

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
        self.rest, self._colliders, self._parents = rest, colliders, parents
        free = [row for row, parent in enumerate(parents) if parent != row]
        roots = list(range(len(parents)))
        for row in free:
            roots[row] = roots[parents[row]]
        #: The root of each particle.
        self.roots = np.array(roots)
        #: 1 for each particle that a collider can move.
        self.is_free = (self.roots != np.arange(len(parents))).astype(float)
        spans = dict.fromkeys(
            (min(pair), max(pair)) for a, b in links for pair in self._spans_from(a, b) if pair[0] != pair[1]
        )
        # An edge is pushed only where it is deepest, so the last particles are edges of their own.
        ends = [(row, row) for row in sorted(set(free) - set(parents))]
        #: (2, edge)
        self.edges: Indices = _columns([*((parents[row], row) for row in free), *spans, *ends], 2)
        #: The fraction of each edge at which it begins to collide.
        self.starts = (1 - self.is_free[self.edges[0]]) * BY_THE_ROOT
        #: (4, cell): the two ends of each span, and then their parents.
        self.cells: Indices = _columns([(a, b, parents[a], parents[b]) for a, b in spans], 4)
        a, b, above_a, above_b = self.cells
        #: (3, face): the first triangle of each cell, and then the second.
        self.faces: Indices = np.hstack(((a, b, above_a), (above_b, above_a, b)))

    def collider_at_rest(self, index: int) -> Transform | None:
        """None for one that follows an object, or that another node shares."""
        return self._colliders[index] if index < len(self._colliders) else None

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
