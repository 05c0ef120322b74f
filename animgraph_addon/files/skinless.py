"""Finding the skeleton in a file that has no skin, whose joints an importer would make into empties."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

_FEWEST_JOINTS = 3


class Node(NamedTuple):
    children: Sequence[int]
    is_camera_or_light: bool
    is_animated: bool
    translation: Sequence[float]
    scale: Sequence[float]


def find_skeletons(nodes: Mapping[int, Node]) -> list[list[int]]:
    """The joints of each skeleton. Beside a character, a much smaller one is a camera rig or a prop."""
    found = []
    for root in sorted(set(nodes).difference(*(node.children for node in nodes.values()))):
        tops = _tops(nodes, root)
        joints = [joint for top in tops for joint in _branch(nodes, top)]
        if len(joints) >= _FEWEST_JOINTS and len(joints) > len(tops):
            found.append(joints)
    return [joints for joints in found if 2 * len(joints) >= max(map(len, found))]


def _tops(nodes: Mapping[int, Node], root: int) -> list[int]:
    """The topmost joints. Nodes that only group them or set their unit stay objects: bones have no scale."""
    total = _animated(nodes, root)
    tops, trunk = [root] if total else [], [root]
    for index in trunk:
        node = nodes[index]
        limbs = {child: count for child in node.children if (count := _animated(nodes, child))}
        main = [child for child, count in limbs.items() if 2 * count > total]
        is_group = index == root and not node.is_animated and np.allclose(node.translation, 0, atol=1e-4)
        is_hips = node.is_animated and sum(count >= _FEWEST_JOINTS for count in limbs.values()) > 2
        if is_group or not (is_hips or np.allclose(node.scale, 1, atol=0.05)):
            tops = list(limbs)
        trunk += () if is_hips else main
    return tops


def _animated(nodes: Mapping[int, Node], top: int) -> int:
    return sum(nodes[index].is_animated for index in _branch(nodes, top))


def _branch(nodes: Mapping[int, Node], top: int) -> Iterator[int]:
    waiting, seen = [top], set[int]()
    for index in waiting:
        if index in seen:
            raise ValueError("a node is its own ancestor")
        seen.add(index)
        if not nodes[index].is_camera_or_light:
            yield index
            waiting += nodes[index].children
