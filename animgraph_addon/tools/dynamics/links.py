"""Linking a node's chains to their neighbours."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from ....runtime import AnimGraphError
from ....runtime.maths.arrays import Floats
from . import set_up

#: Chains count as a row if they spread less than this across it, relative to along it.
_FLAT = 0.15
#: A ring is open if its widest gap is this many times the next. Where the mesh spans the gap, it is
#: open only if the gap is this fraction of the way round by the other side.
_WIDE, _STRAIGHT = 1.5, 0.8


def link_ring(rig: Any, node: Any, is_closed: bool) -> int:
    """Link each chain to the next, in place of our earlier links on the same level. Returns how many."""
    trees = set_up.whole_trees_of(rig, node)
    chains = _chains(trees)
    if len(chains) < 2:
        raise AnimGraphError("A ring needs two or more chains, and the node has one")
    order = _ring_order(_places(chains), is_closed)
    return _link(
        node, trees, chains, list(pairwise(order + order[:1] if is_closed and len(order) > 2 else order))
    )


def link_cloth(rig: Any, node: Any, joins: Any) -> int:
    """As `link_ring`, but open where the cloth is. `joins` says which of the node's trees a mesh joins."""
    trees = set_up.whole_trees_of(rig, node)
    if len(trees) < 2:
        return 0
    chains = _chains(trees)
    places = _places(chains)
    order = _ring_order(places, False)
    neighbours = list(pairwise(order + order[:1]))
    *gaps, last = (float(np.linalg.norm(places[a] - places[b])) for a, b in neighbours)
    is_one_mesh = joins.any(axis=1).all()
    if last > _STRAIGHT * sum(gaps) or (last > _WIDE * max(gaps) and not is_one_mesh):
        neighbours.pop()
    return _link(node, trees, chains, [pair for pair in neighbours if joins[pair] or not is_one_mesh])


def _link(
    node: Any, trees: list[list[Any]], chains: list[list[Any]], neighbours: Sequence[tuple[int, int]]
) -> int:
    roots, pairs = {bones[0] for bones in trees}, []
    for level in range(max(map(len, chains))):
        for a, b in neighbours:
            if level < (count := min(len(chains[a]), len(chains[b]))):
                ends = chains[a][level], chains[b][level]
                # Roots are linked only for the sake of their tips.
                if count == 1 or roots.isdisjoint(ends):
                    pairs.append((ends[0].name, ends[1].name))
    level_of = {bone.name: level for chain in chains for level, bone in enumerate(chain)}
    made = set_up.replace_entries(
        node,
        "bone_constraints",
        {frozenset(pair): {"bone1": pair[0], "bone2": pair[1]} for pair in pairs},
        lambda link: frozenset((link.bone1, link.bone2)),
        lambda link: level_of.get(link.bone1, -1) == level_of.get(link.bone2),
    )
    return len(made)


def _chains(trees: list[list[Any]]) -> list[list[Any]]:
    """Each tree's longest line of bones. A single tree is taken apart where it first branches."""
    included = {bone for bones in trees for bone in bones}
    tops = [bones[0] for bones in trees]
    while len(tops) == 1 and (below := [child for child in tops[0].children if child in included]):
        tops = below
    return [set_up.longest_line(top, included) for top in tops]


def _places(chains: list[list[Any]]) -> Floats:
    return np.array([set_up.joints_of(chain)[:2].mean(axis=0) for chain in chains])


def _ring_order(points: Floats, is_closed: bool) -> list[int]:
    """Order the points by their angle round their centre, starting after the widest gap."""
    points = points - points.mean(axis=0)
    _, spreads, axes = np.linalg.svd(points)
    along, across = points @ axes[0], points @ axes[1]
    if not is_closed and spreads[1] < _FLAT * spreads[0]:
        return np.argsort(along).tolist()
    order = np.argsort(np.arctan2(across, along))
    gaps = np.linalg.norm(points[order] - points[np.roll(order, 1)], axis=1)
    return np.roll(order, -gaps.argmax()).tolist()
