"""Keeping a rig's keys valid when a montage is renamed or its sections are edited.

A montage's parameter is named after it, or after its node and the groups around that, and keys store a
section by its index. Blender does not report a node's old name, so a tree remembers its montages.
"""

import json
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

import bpy

from ...runtime.compiler.groups import SEPARATOR
from ...runtime.limits import MOST_NESTING, MOST_NODES
from ...runtime.nodes.flow.montage import Montage
from ..storage import parameters
from ..storage.settings import graph_of
from .groups import group_nodes, users_of, with_groups


class _MontageInfo(NamedTuple):
    choices: list[str]
    #: These distinguish the montage from another that has replaced it.
    actions: list[str]


def follow_montages(tree: Any) -> None:
    """To be called after each edit of a tree or of a group in it."""
    earlier = {name: _MontageInfo(*each) for name, each in json.loads(tree.montages or "{}").items()}
    holders = {each: _montage_nodes(each) for each in with_groups(tree)}
    leading = {user for each in holders if holders[each] for user in (each, *users_of(each))}
    now = dict(islice(_montages(tree, holders, leading, (), ""), MOST_NODES))
    if now == earlier:
        return
    tree.montages = json.dumps(now)
    rigs = [obj for obj in bpy.data.objects if graph_of(obj) == tree and not obj.library]
    added = [name for name in now if name not in earlier]
    for name, known in earlier.items():
        if name in now:
            _follow_sections(rigs, name, known.choices, now[name].choices)
        elif alike := [new for new in added if now[new] == known]:
            # Group and Ungroup keep the end of a name.
            new = max(alike, key=lambda new: _own_name(new) == _own_name(name))
            added.remove(new)
            for rig in rigs:
                parameters.rename(rig, name, new)


def _own_name(parameter: str) -> str:
    return parameter.partition(" ")[2].rpartition(SEPARATOR)[2]


def _montage_nodes(tree: Any) -> list[Any]:
    return [node for node in tree.graph_nodes() if node.declaration is Montage]


def _montages(
    tree: Any, holders: dict[Any, list[Any]], leading: set[Any], within: tuple[Any, ...], prefix: str
) -> Iterator[tuple[str, _MontageInfo]]:
    """Each use of a montage, with its parameter's name. Only the `leading` groups have any."""
    for node in sorted(holders[tree], key=lambda node: node.name):
        own = node.settings
        settings = {"name": own.name, "inputs": [{"name": section.name} for section in own.inputs]}
        for name, parameter in Montage.implicit_parameters(prefix + node.name, settings).items():
            action_names = [segment.action_name for segment in own.segments]
            yield name, _MontageInfo(list(parameter.choices), action_names)
    for use in group_nodes(tree) if len(within) < MOST_NESTING else ():
        if use.group in leading and use.group not in (*within, tree):
            yield from _montages(use.group, holders, leading, (*within, tree), prefix + use.name + SEPARATOR)


def _follow_sections(rigs: list[Any], parameter: str, old: list[str], new: list[str]) -> None:
    def new_index(index: int) -> int | None:
        if not 0 <= index < len(old):
            return index
        if old[index] in new:
            return new.index(old[index])
        is_renamed = len(old) == len(new) and new[index] not in old
        return index if is_renamed else None

    if any(new_index(index) != index for index in range(len(old))):
        parameters.move_choices(rigs, parameter, new_index)
