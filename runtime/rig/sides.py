"""Left and right in names."""

import re
from collections import Counter
from collections.abc import Collection, Container, Iterable, Iterator, Sequence

from ..names import find

_WORDS = {"left": "right", "Left": "Right", "LEFT": "RIGHT", "l": "r", "L": "R", "左": "右"}
_WORDS |= {right: left for left, right in _WORDS.items()}
#: From the surest way to mark a side to the least sure, which only a partner's existence confirms.
_SURE = (
    r"(?<![a-z])(left|right)(?![a-z])|(Left|Right)(?![a-z])|LEFT|RIGHT|左|右",
    r"(?<![A-Za-z])[LRlr](?![A-Za-z])",
)
_UNSURE = (r"left|right", r"(?<![A-Za-z])[LRlr]", r"[LR](?![a-z])")


def other_side(name: str, known: Container[str] | None = None) -> str:
    """The name for the other side, or the same one if it has none, or none that is `known`."""
    if known is None:
        return next(_flips(name, _SURE), name)
    return next((flipped for flipped in _flips(name, _SURE + _UNSURE) if flipped in known), name)


def numbered_partners(names: Collection[str]) -> dict[str, str]:
    """Among names that an exporter has numbered, such as LeftArm_09 and RightArm_06."""
    stems = {name: re.sub(r"_\d+$", "", name) for name in names}
    counts = Counter(stems.values())
    by_stem = {stem: name for name, stem in stems.items() if counts[stem] == 1}
    return {name: by_stem[other_side(stem, by_stem)] for stem, name in by_stem.items()}


def _flips(name: str, patterns: tuple[str, ...]) -> Iterator[str]:
    for pattern in patterns:
        if (flipped := re.sub(pattern, lambda side: _WORDS[side[0]], name)) != name:
            yield flipped


class Sides:
    """Partners by name, and by a list of the pairs that names do not tell."""

    def __init__(self, pairs: Iterable[tuple[str, str]] = ()) -> None:
        self.table = {a: b for pair in pairs for a, b in (pair, pair[::-1]) if a and b}

    def renamed(self, name: str, known: Container[str] | None = None) -> str:
        """One that is listed is no longer the partner of the one that its name suggests."""
        if listed := find(name, self.table):
            return str(listed)
        other = other_side(name, known)
        return name if find(other, self.table) else other

    def partners(self, names: Sequence[str]) -> list[int]:
        """Several curves may have one name, on different meshes. They pair up in order."""
        indices: dict[str, list[int]] = {}
        for index, name in enumerate(names):
            indices.setdefault(name, []).append(index)
        partners, named = [], {name: self.renamed(name, indices) for name in indices}
        named |= numbered_partners([n for n, other in named.items() if other == n and n not in self.table])
        for index, name in enumerate(names):
            others = indices.get(named[name], [])
            partners.append([*others[indices[name].index(index) :], index][0])
        return partners
