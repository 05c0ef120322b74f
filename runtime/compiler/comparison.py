"""Which nodes of a definition mean after an edit what they meant before it."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from ..animation.clip import Clip
from ..expressions import renamed
from ..expressions import variables as variables_in
from ..fields import (
    ActionName,
    Declared,
    Entries,
    Field,
    Formula,
    InputName,
    InputReference,
    ObjectName,
    ParameterName,
)
from ..graph.node import PoseNode, Reads
from ..graph.parameters import Parameter
from ..graph.sets import SET_PARAMETER
from ..nodes.input.clip import ClipNode
from ..rig.scene_query import SceneQuery
from .definition import Definition
from .node_definition import Feed, NodeDefinition, flattened


class Version(NamedTuple):
    """A graph before an edit, or after it."""

    definition: Definition
    #: The clip that each action name stands for, or the reason why there is none.
    clips: Mapping[str, Clip | str]


class Comparison:
    """Walks two definitions side by side. Things may have other names, as long as each has just one."""

    def __init__(self, old: Version, new: Version) -> None:
        self.old, self.new = old, new
        #: By the new name, the old name of each parameter and of each object that was compared.
        self.parameters = _paired(old.definition.parameters, new.definition.parameters)
        self.objects: dict[str, str] = {}
        #: By the new node, the old one that has its settings.
        self.pairs: dict[NodeDefinition, NodeDefinition] = {}
        #: Whether names or markers differ, which show in events and messages but not in poses.
        self.is_relabelled = False
        #: The new Clip nodes whose actions have other keys. That changes nothing until they first play.
        self.edited_clips: list[NodeDefinition] = []
        self._paired_old: set[NodeDefinition] = set()
        self._same: dict[tuple[NodeDefinition, NodeDefinition], bool] = {}
        synced = (node for node in new.definition.nodes if Reads.MARKERS in node.reads)
        self._synced = {each for node in synced for each in node.with_sources}

    @property
    def are_identical(self) -> bool:
        """Whether an instance of one is as good as an instance of the other."""
        (old, _), (new, _) = self.old, self.new
        return (
            (list(old.parameters.items()), old.problems) == (list(new.parameters.items()), new.problems)
            and self.has_same_sets()
            and self.is_same(old.output, new.output)
            and not (self.is_relabelled or self.edited_clips)
        )

    def old_query(self, query: SceneQuery) -> SceneQuery:
        """A query as it was before its object was renamed."""
        return replace(query, name=self.objects.get(query.name, query.name))

    def has_same_sets(self) -> bool:
        old, new = self.old.definition.sets, self.new.definition.sets
        if [(name, list(table)) for name, table in old.items()] != [(n, list(t)) for n, t in new.items()]:
            return False
        pairs = ((old[name][slot], action) for name, table in new.items() for slot, action in table.items())
        return all(self._is_same_action(*pair, bool(self._synced), True) for pair in pairs) and (
            not new or self._is_same_parameter(SET_PARAMETER, SET_PARAMETER)
        )

    def is_same(self, old: NodeDefinition | None, new: NodeDefinition | None) -> bool:
        """Whether two nodes play alike, with all that is behind them, but for `edited_clips`."""
        if old is None or new is None:
            return old is new
        if (old, new) not in self._same:
            sources = zip(old.sources, new.sources, strict=True)
            self._same[old, new] = self.pair(old, new) and all(self.is_same(*each) for each in sources)
        return self._same[old, new]

    def pair(self, old: NodeDefinition, new: NodeDefinition, only: type[Declared] | None = None) -> bool:
        """Add two nodes to `pairs`, if their settings and the value nodes that drive them are alike."""
        is_free = self.pairs.get(new) is old or (new not in self.pairs and old not in self._paired_old)
        if is_alike := is_free and self._has_same_settings(old, new, only):
            self.pairs[new] = old
            self._paired_old.add(old)
        return is_alike

    def _has_same_settings(
        self, old: NodeDefinition, new: NodeDefinition, only: type[Declared] | None
    ) -> bool:
        reads = old.reads | new.reads
        if old.type is not new.type or (old.name != new.name and Reads.NAME in reads):
            return False
        self.is_relabelled |= old.name != new.name
        (before, plain), (after, other) = (
            flattened(only, n.settings) if only else n.flat for n in (old, new)
        )
        if plain != other:
            return False
        inputs = _input_names(before, after) if Reads.NAME not in reads and _is_pose(new) else {}

        def is_equal(field: Field[Any], a: Any, b: Any) -> bool:
            if isinstance(a, Feed) and isinstance(b, Feed):
                return a.fallback == b.fallback and self.is_same(a.source, b.source)
            if isinstance(a, NodeDefinition | Feed) or isinstance(b, NodeDefinition | Feed):
                return type(a) is type(b)
            if isinstance(field, Entries):
                return len(a) == len(b)
            if isinstance(field, ActionName):
                if (
                    new.type is ClipNode
                    and a == b
                    and not new.settings["sync_by_feet"]
                    and self._has_other_keys(a)
                ):
                    self.edited_clips.append(new)
                    return True
                return self._is_same_action(a, b, new in self._synced, Reads.NAME in reads)
            if isinstance(field, ParameterName):
                return self._is_same_parameter(a, b)
            if isinstance(field, Formula):
                return self._is_same_formula(a, b)
            if isinstance(field, ObjectName):
                return self._is_same_object(a, b)
            self.is_relabelled |= a != b and isinstance(field, InputName)
            return bool(a == (inputs.get(b, b) if isinstance(field, InputName | InputReference) else b))

        implicit = [list(node.type.implicit_parameters(node.name, node.settings)) for node in (old, new)]
        return (
            len(before) == len(after)
            and all(is_equal(field, a, b) for (field, a), (_, b) in zip(before, after, strict=True))
            and implicit[0] == implicit[1]
            and all(self._is_same_parameter(name, name) for name in implicit[1])
            and (Reads.PARAMETERS not in reads or self._has_same_parameters())
        )

    def _has_other_keys(self, action: str) -> bool:
        """And is the same in all else."""
        a, b = self.old.clips.get(action), self.new.clips.get(action)
        if not (isinstance(a, Clip) and isinstance(b, Clip)) or a.moves_as(b):
            return False
        return (a.start, a.end, a.frame_rate, a.markers) == (b.start, b.end, b.frame_rate, b.markers)

    def _is_same_action(self, old: str, new: str, by_markers: bool, by_name: bool) -> bool:
        before, after = self.old.clips.get(old), self.new.clips.get(new)
        if not (isinstance(before, Clip) and isinstance(after, Clip)):
            return (old, before) == (new, after)
        self.is_relabelled |= old != new or before is not after
        is_synced_alike = not by_markers or before.markers == after.markers
        return before.moves_as(after) and is_synced_alike and (old == new or not by_name)

    def _is_same_parameter(self, old: str, new: str) -> bool:
        before, after = self.old.definition.parameters.get(old), self.new.definition.parameters.get(new)
        self.is_relabelled |= old != new
        if not (before and after):
            return old == new and before is after
        return self.parameters.get(new) == old and _meaning(before) == _meaning(after)

    def _has_same_parameters(self) -> bool:
        old, new = self.old.definition.parameters, self.new.definition.parameters
        return list(old) == list(new) and all(self._is_same_parameter(name, name) for name in new)

    def _is_same_formula(self, old: str, new: str) -> bool:
        names = variables_in(new, self.new.definition.parameters)
        for name in names:
            new = renamed(new, name, self.parameters.get(name, name))
        known = {self.parameters.get(name) for name in names}
        return (old, known) == (new, set(variables_in(old, self.old.definition.parameters))) and all(
            self._is_same_parameter(self.parameters[name], name) for name in names
        )

    def _is_same_object(self, old: str, new: str) -> bool:
        """Whether it is in the same places is for the readings to tell."""
        self.is_relabelled |= old != new
        is_taken = new not in self.objects and old in self.objects.values()
        return bool(old) == bool(new) and not is_taken and self.objects.setdefault(new, old) == old


def parameters_read(node: NodeDefinition, declared: Mapping[str, Parameter]) -> Iterator[str]:
    """By the node itself and by the value nodes that drive it. Some may not be declared."""
    for each in node.with_feeds:
        yield from declared if Reads.PARAMETERS in each.reads else ()
        yield from each.type.implicit_parameters(each.name, each.settings)
        for field, value in each.flat.references:
            if isinstance(field, ParameterName):
                yield value
            elif isinstance(field, Formula):
                yield from variables_in(value, declared)


def _paired(old: Mapping[str, Parameter], new: Mapping[str, Parameter]) -> dict[str, str]:
    """Those that have gone are taken to be those that have come. Their values will tell."""
    gone, come = [name for name in old if name not in new], [name for name in new if name not in old]
    return {name: name for name in new if name in old} | dict(zip(come, gone, strict=False))


def _meaning(parameter: Parameter) -> Parameter:
    return replace(parameter, description="", keys=(), response=0.0)


def _is_pose(node: NodeDefinition) -> bool:
    return issubclass(node.type, PoseNode)


def _input_names(before: list[tuple[Field[Any], Any]], after: list[tuple[Field[Any], Any]]) -> dict[str, str]:
    """By the new name, the old name of each input, unless a link may choose an input by its name."""
    old, new = ([name for field, name in each if isinstance(field, InputName)] for each in (before, after))
    is_chosen = any(isinstance(field, InputReference) and isinstance(value, Feed) for field, value in after)
    is_one_to_one = len(set(old)) == len(set(new)) == len(old) == len(new) and all(old + new)
    return dict(zip(new, old, strict=True)) if is_one_to_one and not is_chosen else {}
