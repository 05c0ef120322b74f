"""From a description, which may be broken, to a definition that always runs."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from .description import Graph, Link, NodeDescription
from .fields import ActionName, Entries, Field, PoseInput, title
from .node import Node, PoseNode
from .nodes import NODE_TYPES
from .nodes.output import Output
from .nodes.reroute import Reroute
from .parameters import Parameter
from .problems import AnimGraphError, Problem, listing

#: Limits that keep a graph within Python's stack and Blender responsive.
MOST_NODES, MOST_DEPTH = 20_000, 100


@dataclass(frozen=True, eq=False)
class Feed:
    """A pin that a value node drives."""

    source: "NodeDefinition"
    #: What the pin holds should that node fail.
    fallback: Any


@dataclass(frozen=True, eq=False)
class NodeDefinition:
    name: str
    type: type[Node]
    #: For every field: a constant, a Feed, a pose's NodeDefinition or None, or a list of such mappings.
    settings: Mapping[str, Any]


@dataclass(frozen=True, eq=False)
class Definition:
    """The nodes that reach the output, with mutes, reroutes and faults taken out. Shared between rigs.

    A pose node that is linked to two others is in it twice, so that each use has its own clock.
    """

    output: NodeDefinition
    parameters: Mapping[str, Parameter]
    #: The actions that it plays.
    actions: tuple[str, ...]
    problems: tuple[Problem, ...]


def compile_graph(graph: Graph) -> Definition:
    return _Compiler(graph).definition()


class _Compiler:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.problems: list[Problem] = []
        self.actions: dict[str, None] = {}
        self.values: dict[str, NodeDefinition] = {}
        self.count = 0

    def definition(self) -> Definition:
        output = NodeDefinition("", Output, {"pose": None})
        try:
            if (name := self.find_output()) is not None:
                output = self.node(name, (name,))
        except AnimGraphError as too_large:
            self.problems, self.actions = [Problem(str(too_large))], {}
        problems = tuple(dict.fromkeys(self.problems))
        return Definition(output, dict(self.graph.parameters), tuple(self.actions), problems)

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
        if name in self.values:
            return self.values[name]
        self.count += 1
        if self.count > MOST_NODES:
            raise AnimGraphError(f"The graph has over {MOST_NODES} nodes, counting each use of a shared one")
        description = self.graph.nodes[name]
        node_type = NODE_TYPES[description.type]
        node = NodeDefinition(name, node_type, self.settings(node_type.fields, description.settings, path))
        if not issubclass(node_type, PoseNode):
            self.values[name] = node
        return node

    def settings(
        self,
        fields: Mapping[str, Field[Any]],
        given: Mapping[str, Any],
        path: tuple[str, ...],
        entry: int = 0,
    ) -> dict[str, Any]:
        settings: dict[str, Any] = {}
        for key, field in fields.items():
            value = given.get(key, field.default)
            if isinstance(field, Entries):
                settings[key] = [
                    self.settings(field.entry.fields, e, path, i + 1) for i, e in enumerate(value)
                ]
            else:
                settings[key] = self.setting(field, value, path, f"{title(key)} {entry or ''}".strip())
        return settings

    def setting(self, field: Field[Any], value: Any, path: tuple[str, ...], label: str) -> Any:
        link, own = (value, value.value) if isinstance(value, Link) else (None, value)
        try:
            constant = field.parse(field.default if own is None else own)
        except AnimGraphError as fault:
            self.report(f"{label} {fault}", path)
            constant = field.default
        if isinstance(field, ActionName) and constant:
            self.actions[constant] = None
        source = self.follow(link, field, path, label)
        if source is None:
            return constant
        return source if isinstance(field, PoseInput) else Feed(source, constant)

    def follow(
        self, link: Link | None, field: Field[Any], path: tuple[str, ...], label: str
    ) -> NodeDefinition | None:
        """The node behind a pin, looking through reroutes and muted nodes."""
        wants_pose, owner = isinstance(field, PoseInput), path
        while link is not None:
            if link.muted:
                return None
            if link.node in path:
                cycle = listing(reversed(path[path.index(link.node) :]))
                return self.report(f"{label} closes a cycle of links through {cycle}", owner)
            path += (link.node,)
            if len(path) > MOST_DEPTH:
                raise AnimGraphError(f"The graph is over {MOST_DEPTH} nodes deep")
            source = self.graph.nodes.get(link.node)
            if source is None:
                return self.report(f"{label} is linked to '{link.node}', which does not exist", owner)
            if source.type not in NODE_TYPES:
                return self.report("This type of node is not installed", path)
            if source.type == Reroute.type:
                link = next(source.links(), None)
                continue
            kind = NODE_TYPES[source.type].output_kind(source.settings, self.graph.parameters)
            if kind is None or (kind == "pose") != wants_pose:
                gives = f"a {kind}" if kind else "nothing"
                return self.report(f"{label} needs a {field.kind}, but '{link.node}' gives {gives}", owner)
            if not source.muted:
                return self.node(link.node, path)
            if (link := _bypass(source, wants_pose)) is None:
                return None
        return self.report(f"{label} is not linked", owner) if wants_pose else None

    def report(self, message: str, path: tuple[str, ...]) -> Any:
        self.problems.append(Problem(message, path[-1]))


def _bypass(node: NodeDescription, wants_pose: bool) -> Link | None:
    """The link that a muted node passes on: its first of the right sort, as the editor draws it."""
    pins = [(NODE_TYPES[node.type].fields, node.settings)]
    for fields, settings in pins:
        for key, field in fields.items():
            if isinstance(field, Entries):
                pins += [(field.entry.fields, entry) for entry in settings.get(key, ())]
            elif isinstance(link := settings.get(key), Link) and isinstance(field, PoseInput) == wants_pose:
                return link
    return None
