"""What of a player's work still holds for the player that replaces it after an edit."""

import math
from collections import Counter
from collections.abc import Hashable, Iterator
from typing import Any, NamedTuple

from ..compiler.comparison import Comparison
from ..compiler.node_definition import Feed, NodeDefinition
from ..graph.node import Node, Reads
from ..nodes.control.alpha import Alpha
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
    before, after = old.stages.nodes, new.stages.nodes
    ours, theirs = new.instance.definitions, old.instance.definitions
    is_body_same = (
        comparison.has_same_sets()
        and comparison.pair(old.instance.definition.output, new.instance.definition.output)
        and comparison.is_same(theirs.get(before[0]), ours.get(after[0]))
        and _pose_types(old.instance, before[0]) == _pose_types(new.instance, after[0])
        and _sees_the_same(old, new, 0, comparison)
    )
    edited = comparison.edited_clips
    measuring = [node for node, each in ours.items() if edited and Reads.CLIPS in each.reads]
    if not is_body_same or set(measuring) - set(after[1:]):
        yield Change(-math.inf, 0, 0)
        return
    if edited:
        played = {comparison.pairs.get(each) for each in edited}
        yield Change(min(old.first_played(node) for node in theirs if theirs[node] in played), 0, 0)

    def is_same(stage: int) -> bool:
        return (
            stage < min(len(before), len(after))
            and after[stage] not in measuring
            and comparison.pair(theirs[before[stage]], ours[after[stage]])
            and _sees_the_same(old, new, stage, comparison)
        )

    def keeps_its_state(node: Any) -> bool:
        """A control that only eases its alpha does so whatever else has changed."""
        namesakes = (theirs[each] for each in before[1:] if each.node_name == node.node_name)
        return node.state is None and (
            not node.parts or any(comparison.pair(each, ours[node], Alpha) for each in namesakes)
        )

    first = next((stage for stage in range(1, max(len(before), len(after))) if not is_same(stage)), None)
    if first is not None:
        stale = (stage for stage in range(first, len(after)) if not keeps_its_state(after[stage]))
        yield Change(-math.inf, first, min(stale, default=new.stages.first_with_state(len(after))))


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
