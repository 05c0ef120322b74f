"""Listing the objects and collections that a graph targets on its rigs, so that copies can remap them."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any
from uuid import uuid4

from ...runtime.fields import CollectionName, ObjectName
from ..data.hierarchy import matching_parts, present_objects
from ..storage.settings import graph_of
from ..storage.targets import counterpart, find_collection, find_object, listed
from .groups import all_trees, settings_in, with_groups

_KINDS: dict[Any, str] = {ObjectName: "object", CollectionName: "collection"}


class TargetLists:
    def __init__(self) -> None:
        #: The session IDs of the graphs that rigs have.
        self._graphs: set[int] = set()
        self._names: list[str] = []

    def update(self, objects: Iterable[Any]) -> None:
        """Bring the lists of these rigs and of their graphs up to date."""
        rigs_of: dict[Any, list[Any]] = {}
        for obj in objects:
            if (graph := graph_of(obj)) and not graph.refusal():
                rigs_of.setdefault(graph, []).append(obj)
        _list_targets(rigs_of)
        self._graphs = {graph.session_uid for graph in rigs_of}
        self._names = self._listed_names()

    def are_incomplete(self) -> bool:
        """Whether a node has been given another target."""
        return any(not listed(graph, *each) for graph in self._trees() for each in _targets_of(graph))

    def are_renamed(self) -> bool:
        """A compiled graph asks for its targets by name, and that may be a copy's by now."""
        before, self._names = self._names, self._listed_names() if self._names else []
        return before != self._names

    def _trees(self) -> list[Any]:
        return [tree for tree in all_trees() if tree.session_uid in self._graphs]

    def _listed_names(self) -> list[str]:
        entries = (entry for graph in self._trees() for entry in graph.animgraph_targets)
        return [entry.block.name for entry in entries if entry.block]


def _targets_of(graph: Any) -> Iterator[tuple[str, Any, str]]:
    """The kind, the data-block if there is one, and the name of each thing that its nodes point at."""
    for settings, key, field, *_ in () if graph.refusal() else settings_in(with_groups(graph), tuple(_KINDS)):
        block, name = getattr(settings, key), getattr(settings, f"{key}_name")
        if block or name:
            yield _KINDS[type(field)], block, name


def _list_targets(rigs_of: dict[Any, list[Any]]) -> None:
    wanted = {graph: {_entry_for(graph, *each).name for each in _targets_of(graph)} for graph in rigs_of}
    rigs = [rig for group in rigs_of.values() for rig in group if not rig.library]
    has_targets = any(wanted.values()) or any(len(rig.animgraph.targets) for rig in rigs)
    present = present_objects() if has_targets else set()
    for graph, group in rigs_of.items():
        for shared in (each for each in graph.animgraph_targets if each.name in wanted[graph]):
            target, editable = _found(shared), [rig for rig in group if not rig.library]
            new = [rig for rig in editable if shared.name not in rig.animgraph.targets]
            like = matching_parts(target, group, present) if new and shared.kind == "object" else {}
            for rig in editable:
                own = _own_entry(rig, shared)
                # Deleting an object only takes it out of the scene, as long as a rig points at it.
                is_gone = not own.block or (own.object and own.object not in present)
                own.point_at(counterpart(like.get(rig, target) if is_gone else own.block, rig))
    _prune(rigs, wanted, present)


def _entry_for(graph: Any, kind: str, block: Any, name: str) -> Any:
    """All graphs give a target's entry the same name, so that a rig may go from one to another."""
    if not (entry := listed(graph, kind, block, "" if block else name)):
        others = (listed(tree, kind, block, "") for tree in all_trees() if block)
        other = next(filter(None, others), None)
        # A linked graph's new entry is not saved, and must get the same name next time.
        key = f"{kind} {name}" if graph.library else other.name if other else uuid4().hex
        entry = graph.animgraph_targets.add()
        entry.name, entry.kind = key, kind
        entry.point_at(block)
    if entry.known_as != name:
        entry.known_as = name
    return entry


def _own_entry(rig: Any, shared: Any) -> Any:
    """A rig's entry for one of its graph's."""
    if not (own := rig.animgraph.targets.get(shared.name)):
        own = rig.animgraph.targets.add()
        own.name, own.kind = shared.name, shared.kind
    return own


def _prune(rigs: Sequence[Any], wanted: dict[Any, set[str]], present: set[Any]) -> None:
    """A target that no node points at stays listed while a rig has its own, as the node may be put back."""
    shared = {entry.name: entry.block for tree in all_trees() for entry in tree.animgraph_targets}
    kept = set[str]().union(*wanted.values())
    for own in (own for rig in rigs for own in rig.animgraph.targets if own.name not in kept):
        source = shared.get(own.name)
        if own.kind == "member" and own.object in present:
            kept.add(own.name)
            if own.original and own.original not in present:
                own.original = None
        elif (
            source and own.block not in (None, source) and (own.collection or {source, own.object} <= present)
        ):
            kept.add(own.name)
    lists = [graph.animgraph_targets for graph in wanted]
    # An override cannot drop the entries of its original.
    for entries in lists + [rig.animgraph.targets for rig in rigs if not rig.override_library]:
        for name in set(entries.keys()) - kept:
            entries.remove(entries.find(name))


def _found(entry: Any) -> Any:
    return entry.block or (find_object if entry.kind == "object" else find_collection)(entry.known_as)
