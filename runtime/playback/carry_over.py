"""What of a player's work still holds for the player that replaces it after an edit."""

import math
from collections import Counter
from collections.abc import Hashable, Iterator
from typing import Any, NamedTuple

from ..compiler.comparison import Comparison
from ..compiler.node_definition import Feed, NodeDefinition
from ..graph.node import Node, Reads
from ..nodes.control.alpha import Alpha, AlphaBlend
from ..nodes.control.stateful_control import StatefulControl
from .instance import Instance
from .player import Player


class Change(NamedTuple):
    """From a frame on, a stage gives other poses, and so do all later stages."""

    frame: float
    stage: int
    #: The first stage whose states no longer hold. It may be a later one, or none.
    stale: int


def carry_over(old: Player, new: Player, comparison: Comparison | None) -> float | None:
    """Give a new player the checkpoints of an old one. Returns the first frame whose pose may differ.

    That is infinite if only frames that were never played may, and None if none does.
    Without a comparison nothing holds. What does not hold is kept too, as a start for provisional poses.
    """
    changes = list(_changes(old, new, comparison)) if comparison else [Change(-math.inf, 0, 0)]
    is_relabelled = comparison is None or comparison.is_relabelled
    alike = min(
        (change.stage for change in changes if change.frame == -math.inf), default=len(new.stages.nodes)
    )
    new.inherit(old, _keys(old, new, comparison), alike, is_relabelled)
    for change in changes:
        new.discard(change.frame, change.stage, change.stale)
    return min((change.frame for change in changes), default=None)


def _changes(old: Player, new: Player, comparison: Comparison) -> Iterator[Change]:
    is_body_same, edited = _is_body_same(old, new, comparison), comparison.edited_clips
    # A node that measures its clips depends on their keys from the start.
    measuring = {
        node for node, each in new.instance.definitions.items() if edited and Reads.CLIPS in each.reads
    }
    if not is_body_same or measuring.difference(new.stages.nodes[1:]):
        yield Change(-math.inf, 0, 0)
        return
    if edited:
        played, theirs = {comparison.pairs.get(each) for each in edited}, old.instance.definitions
        yield Change(min(old.first_played(node) for node in theirs if theirs[node] in played), 0, 0)
    if (stage := _first_other_stage(old, new, comparison, measuring)) is not None:
        yield Change(-math.inf, stage, _first_stale_stage(old, new, comparison, stage))


def _is_body_same(old: Player, new: Player, comparison: Comparison) -> bool:
    """Whether the first stage plays alike, but for the `edited_clips` that this finds."""
    before, after = old.stages.nodes[0], new.stages.nodes[0]
    return (
        comparison.has_same_sets()
        and comparison.pair(old.instance.definition.output, new.instance.definition.output)
        and comparison.is_same(old.instance.definitions.get(before), new.instance.definitions.get(after))
        and _pose_types(old.instance, before) == _pose_types(new.instance, after)
        and _sees_the_same(old, new, 0, comparison)
    )


def _first_other_stage(old: Player, new: Player, comparison: Comparison, outdated: set[Node]) -> int | None:
    """The first skeletal control that has come, gone or changed, or that is `outdated`."""
    before, after = old.stages.nodes, new.stages.nodes
    for stage in range(1, shared := min(len(before), len(after))):
        pair = old.instance.definitions[before[stage]], new.instance.definitions[after[stage]]
        if after[stage] in outdated or not (
            comparison.pair(*pair) and _sees_the_same(old, new, stage, comparison)
        ):
            return stage
    return shared if len(before) != len(after) else None


def _first_stale_stage(old: Player, new: Player, comparison: Comparison, changed: int) -> int:
    """From a changed one on. A control that only eases its alpha does so whatever else has changed."""
    earlier, after = [old.instance.definitions[node] for node in old.stages.nodes[1:]], new.stages.nodes
    for stage, node in enumerate(after[changed:], changed):
        own = new.instance.definitions[node]
        namesakes = (each for each in earlier if each.name == own.name)
        only_eases = node.state is None and all(isinstance(part, AlphaBlend) for part in node.parts)
        if not only_eases or (
            node.parts and not any(comparison.pair(each, own, Alpha) for each in namesakes)
        ):
            return stage
    return new.stages.first_with_state(len(after))


def _pose_types(instance: Instance, last: Node) -> list[type]:
    """Of the nodes up to this one. One that an error has stopped is not among them."""
    nodes = instance.nodes[: instance.nodes.index(last)] if last in instance.definitions else []
    return [type(node) for node in nodes if hasattr(node, "sources")]


def _sees_the_same(old: Player, new: Player, stage: int, comparison: Comparison) -> bool:
    """Whether the stages up to this one have asked the scene the same, and were told the same."""
    (queries, *before), (asked, *after) = (
        player.instance.asked_up_to(player.stages.nodes[stage]) for player in (old, new)
    )
    return before == after and queries == [(comparison.old_query(query), error) for query, error in asked]


def _keys(old: Player, new: Player, comparison: Comparison | None) -> list[Hashable]:
    """For each state of the new player, the key of the old state that it can go on from, or a new key."""
    pairs = comparison.pairs if comparison else {}
    theirs, ours = old.instance.definitions, new.instance.definitions
    known = dict(zip(_parts(old.instance), old.keys, strict=True))
    if old.instance.context.layout != new.instance.context.layout:
        known = {part: key for part, key in known.items() if part[0] is None}
    taken, namesakes = set(pairs.values()), dict[str, list[NodeDefinition]]()
    for each in (each for each in theirs.values() if each not in taken):
        namesakes.setdefault(each.name, []).append(each)
    sources = dict(pairs)
    for node, each in ours.items():
        if each not in pairs and (found := namesakes.get(each.name)):
            earlier = found.pop(0)
            if _shape(earlier, node) == _shape(each, node):
                sources[each] = earlier
    return [
        known.pop((owner and sources.get(owner, object()), kind, number), None) or object()
        for owner, kind, number in _parts(new.instance)
    ]


def _parts(instance: Instance) -> Iterator[tuple[Any, type, int]]:
    """For each state: its node's definition, if it has a node, and which of that node's states it is."""
    counts = Counter[object]()
    for node, part in instance.stateful:
        counts[kind := (instance.definitions.get(node), type(part))] += 1
        yield *kind, counts[kind]


def _shape(definition: NodeDefinition, node: Node) -> list[object]:
    """What a state must have been made under. A simulation's depends on every setting."""
    references, plain = definition.flat
    tuning = () if isinstance(node, StatefulControl) else (float, tuple)
    named = (value for _, value in references if not isinstance(value, NodeDefinition | Feed | list))
    return [definition.type, *named, *(None if isinstance(value, tuning) else value for value in plain)]
