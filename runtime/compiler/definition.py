"""From a description, which may be broken, to a definition that always runs."""

import operator
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any

from ..errors import AnimGraphError, Problem, listing
from ..fields import ActionName, CurveName, Entries, Field, PoseInput, SlotName
from ..graph.description import Graph, Link, NodeDescription
from ..graph.node import Node, PoseNode, Reads
from ..graph.parameters import Parameter
from ..graph.sets import SET_PARAMETER, Sets, set_parameter
from ..limits import MOST_DEPTH, MOST_LINKS_IN_A_ROW, MOST_NODES, MOST_WAYS
from ..names import title
from ..nodes import NODE_TYPES
from ..nodes.output import Output
from ..nodes.reroute import Reroute
from .groups import PORT, flatten, shown_name
from .node_definition import Feed, NodeDefinition


@dataclass(frozen=True, eq=False)
class Definition:
    """The nodes that reach the output, without groups, mutes, reroutes and errors. Shared between rigs.

    A pose node that is linked to two others is in it twice, so that each use has its own clock.
    """

    output: NodeDefinition
    parameters: Mapping[str, Parameter]
    #: The actions that it plays.
    actions: tuple[str, ...]
    problems: tuple[Problem, ...]
    sets: Sets
    #: The curves that nodes name.
    curves: tuple[str, ...] = ()
    #: The types of all the graph's nodes, whether or not they reach the output.
    types_present: frozenset[str] = frozenset()

    @property
    def nodes(self) -> tuple[NodeDefinition, ...]:
        """The pose nodes, those nearer to the output first."""
        return self.output.with_sources

    @cached_property
    def reads(self) -> Reads:
        """What any of its nodes reads."""
        return reduce(operator.or_, {each.reads for node in self.nodes for each in node.with_feeds})

    @cached_property
    def node_types(self) -> frozenset[type[Node]]:
        """Of the pose nodes."""
        return frozenset(node.type for node in self.nodes)


def compile_graph(graph: Graph, preview: str = "") -> Definition:
    """A node to `preview` plays as if it were linked to the Output. One in a group is 'use/node'."""
    return _Compiler(graph).definition(preview)


def refused(message: str) -> Definition:
    """Plays nothing, and says why."""
    return Definition(_empty_output(), {}, (), (Problem(message),), {})


def _empty_output() -> NodeDefinition:
    return NodeDefinition("", Output, {key: field.absent for key, field in Output.fields.items()})


@dataclass
class _Extent:
    """Of a node with all that is behind it."""

    depth: int = 1
    #: The ways from it to a pose node. A question such as that for its duration may go down each.
    ways: int = 0


class _Compiler:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.problems: list[Problem] = []
        self.actions: dict[str, None] = {}
        self.slots: set[str] = set()
        self.curves: dict[str, None] = {}
        self.implicit: dict[str, Parameter] = {}
        self.shared: dict[str, NodeDefinition] = {}
        self.count = 0
        #: Of the nodes being compiled, from the output on.
        self.open: list[_Extent] = []
        #: Of the shared nodes, which are compiled once but may be reached again by a longer way.
        self.extents: dict[str, _Extent] = {}

    def definition(self, preview: str) -> Definition:
        output = _empty_output()
        try:
            self.graph, self.problems = flatten(self.graph)
            if (name := self.find_output()) is not None:
                if preview:
                    self.relink(name, preview)
                output = self.node(name, (name,))
        except AnimGraphError as too_large:
            self.problems, self.actions = [Problem(str(too_large))], {}
        parameters, sets = dict(self.graph.parameters), self.graph.sets
        if sets:
            if SET_PARAMETER in parameters:
                self.problems.append(Problem(f"The name of parameter '{SET_PARAMETER}' is taken by the sets"))
            parameters[SET_PARAMETER] = set_parameter(sets)
        parameters |= {name: each for name, each in self.implicit.items() if name not in parameters}
        filling = (action for table in sets.values() for slot, action in table.items() if slot in self.slots)
        actions = self.actions | dict.fromkeys(filter(None, filling))
        problems = tuple(dict.fromkeys(self.problems))
        present = frozenset(node.type for node in self.graph.nodes.values())
        return Definition(output, parameters, tuple(actions), problems, sets, tuple(self.curves), present)

    def relink(self, output: str, preview: str) -> None:
        nodes = self.graph.nodes
        ports = (name for name in nodes if name.startswith(f"{preview}{PORT}Output"))
        source = next((name for name in ports if nodes[name].type == Reroute.type), preview)
        if source in nodes and source != output:
            nodes[output] = replace(nodes[output], settings=nodes[output].settings | {"pose": Link(source)})

    def find_output(self) -> str | None:
        outputs = [name for name, node in self.graph.nodes.items() if node.type == Output.type]
        live = [name for name in outputs if not self.graph.nodes[name].muted]
        if not outputs:
            self.problems.append(Problem("The graph has no Output node"))
        elif not live:
            self.problems.append(Problem("The only Output is muted", outputs[0]))
        # A new, unlinked Output must not take over from the one that works.
        live.sort(key=lambda name: not any(self.graph.nodes[name].links()))
        for name in live[1:]:
            self.problems.append(Problem(f"A graph has one Output, and '{live[0]}' is used instead", name))
        return live[0] if live else None

    def node(self, name: str, path: tuple[str, ...]) -> NodeDefinition:
        """`path` leads from the output to this node."""
        extent = self.extents.get(name) or _Extent()
        if len(self.open) + extent.depth > MOST_DEPTH:
            raise AnimGraphError(f"The graph is over {MOST_DEPTH} nodes deep, at '{shown_name(name)}'")
        if name in self.shared:
            self.extend(extent)
            return self.shared[name]
        self.count += 1
        if self.count > MOST_NODES:
            raise AnimGraphError(f"The graph has over {MOST_NODES} nodes, counting each use of a shared one")
        description = self.graph.nodes[name]
        node_type = NODE_TYPES[description.type]
        extent.ways = int(issubclass(node_type, PoseNode))
        self.open.append(extent)
        settings = self.settings(node_type.fields, description.settings, path)
        self.extend(self.open.pop())
        node = NodeDefinition(shown_name(name), node_type, settings)
        self.implicit = node_type.implicit_parameters(node.name, settings) | self.implicit
        if not issubclass(node_type, PoseNode) or node_type.is_shared:
            self.shared[name], self.extents[name] = node, extent
        return node

    def extend(self, source: _Extent) -> None:
        """Count a source towards the node that is being compiled."""
        for user in self.open[-1:]:
            user.depth, user.ways = max(user.depth, source.depth + 1), user.ways + source.ways
            if user.ways > MOST_WAYS:
                raise AnimGraphError(
                    f"The graph has over {MOST_WAYS} nodes, counting each use of a Cached Pose"
                )

    def settings(
        self,
        fields: Mapping[str, Field[Any]],
        given: Mapping[str, Any],
        path: tuple[str, ...],
        entry: int = 0,
    ) -> dict[str, Any]:
        settings: dict[str, Any] = {}
        for key, field in fields.items():
            value = given.get(key, field.absent)
            if isinstance(field, Entries):
                entries = enumerate(value, 1)
                settings[key] = [self.settings(field.entry.fields, e, path, number) for number, e in entries]
                continue
            label = path[-1].partition(PORT)[2] or f"{field.label or title(key)} {entry or ''}".strip()
            settings[key] = self.setting(field, value, path, label)
        if slots := {settings[key] for key, field in fields.items() if isinstance(field, SlotName)} - {""}:
            self.slots |= slots
        else:
            actions = (settings[key] for key, field in fields.items() if isinstance(field, ActionName))
            self.actions |= dict.fromkeys(filter(None, actions))
        return settings

    def setting(self, field: Field[Any], value: Any, path: tuple[str, ...], label: str) -> Any:
        link, own = (value, value.value) if isinstance(value, Link) else (None, value)
        try:
            constant = field.absent if own is None else field.parse(own)
        except AnimGraphError as error:
            self.report(f"{label} {error}", path)
            constant = field.absent
        if isinstance(field, CurveName) and constant:
            self.curves[constant] = None
        source = self.follow(link, field, path, label)
        if source is None:
            return constant
        return source if isinstance(field, PoseInput) else Feed(source, constant)

    def follow(
        self, link: Link | None, field: Field[Any], path: tuple[str, ...], label: str
    ) -> NodeDefinition | None:
        """The node behind a pin, looking through reroutes and muted nodes."""
        owner = path
        while link is not None:
            if link.muted:
                return None
            if link.node in path:
                cycle = listing(dict.fromkeys(map(shown_name, reversed(path[path.index(link.node) :]))))
                return self.report(f"{label} closes a cycle of links through {cycle}", owner)
            path += (link.node,)
            if len(path) > MOST_LINKS_IN_A_ROW:
                raise AnimGraphError(f"The graph is over {MOST_LINKS_IN_A_ROW} nodes deep, counting reroutes")
            source = self.graph.nodes.get(link.node)
            if source is None:
                return self.report(f"{label} is linked to '{link.node}', which does not exist", owner)
            if source.type not in NODE_TYPES:
                named = f" '{source.type}'" if source.type else ""
                self.report(f"This type of node{named} is not installed", path, is_error=not source.muted)
                if (link := next((each for each in source.links() if self.fits(each, field)), None)) is None:
                    return None
                continue
            if source.type == Reroute.type:
                link = next(source.links(), None)
                if PORT in path[-1]:
                    owner, label = path, path[-1].partition(PORT)[2]
                continue
            kind = NODE_TYPES[source.type].output_kind(source.settings, self.graph.parameters)
            if kind is None or not field.accepts(kind):
                needs, name = _with_article(field.kind), shown_name(link.node)
                return self.report(f"{label} needs {needs}, but '{name}' gives {_with_article(kind)}", owner)
            if not source.muted:
                return self.node(link.node, path)
            if (link := _bypass(source, field)) is None:
                return None
        if isinstance(field, PoseInput):
            self.report(f"{label} is not linked", owner, is_error=not field.optional)
        return None

    def fits(self, link: Link, field: Field[Any]) -> bool:
        """Whether a link may bring what a pin takes."""
        source = self.graph.nodes.get(link.node)
        if source is None or source.type not in NODE_TYPES or source.type == Reroute.type:
            return source is not None
        kind = NODE_TYPES[source.type].output_kind(source.settings, self.graph.parameters)
        return field.accepts(kind or "")

    def report(self, message: str, path: tuple[str, ...], is_error: bool = True) -> Any:
        self.problems.append(Problem(message, shown_name(path[-1]), is_error))


def _with_article(kind: str | None) -> str:
    return {None: "nothing", "text": "text", "integer": "an integer"}.get(kind, f"a {kind}")


def _bypass(node: NodeDescription, target: Field[Any]) -> Link | None:
    """The link that a muted node passes on: its first of the right sort, as the editor draws it."""
    pins = [(NODE_TYPES[node.type].fields, node.settings)]
    for fields, settings in pins:
        for key, field in fields.items():
            if isinstance(field, Entries):
                pins += [(field.entry.fields, entry) for entry in settings.get(key, ())]
            elif isinstance(link := settings.get(key), Link) and target.accepts(field.kind):
                return link
    return None
