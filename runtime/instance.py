"""Update: one rig's running copy of a definition."""

import copy
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from .clip import Clip
from .compiler import Definition, Feed, NodeDefinition
from .fields import Declared, Entries, PoseInput
from .node import Context, EmptyPose, Event, Node, PoseNode, Tick, ValueNode
from .parameters import Values
from .plan import Plan
from .pose import Layout
from .problems import AnimGraphError, Problem

_IMMUTABLE = frozenset((float, int, bool, str, tuple, type(None)))


class Snapshot(NamedTuple):
    """All that an instance remembers after a step."""

    frame: int
    states: list[dict[str, Any]]
    #: What each value node gave.
    outputs: list[Any]
    values: Values
    previous_values: Values | None
    events: list[Event]
    problems: list[Problem]


class Instance:
    """Steps forwards by any time, as a game would. `Player` puts it on a timeline."""

    def __init__(self, definition: Definition, layout: Layout, clip: Callable[[str], Clip]) -> None:
        self.context = Context(layout, definition.parameters, clip)
        #: Sources come before the nodes that use them.
        self.nodes: list[Node] = []
        #: Each value node, with the pins that it drives: their owner, name and conversion.
        self._feeds: list[tuple[ValueNode, list[tuple[Declared, str, Callable[[Any], Any]]]]] = []
        self._feed_of: dict[NodeDefinition, int | None] = {}
        self._outputs: list[Any] = []
        self.root = self._pose_node(definition.output)
        self._stateful = [node for node in self.nodes if node.state is not None]
        #: What is wrong on every frame. The present step's problems are in `context`.
        self.problems = tuple(dict.fromkeys((*definition.problems, *self.context.problems)))

    def step(self, frame: int, values: Values, dt: float) -> None:
        """Advance by `dt` seconds to `frame`, under these parameter values."""
        context = self.context
        context.frame, context.events, context.problems = frame, [], []
        context.previous_values, context.values = context.values or None, values
        self._run_value_nodes(dt)
        self.root.update(Tick(dt))

    def reweigh(self, values: Values) -> None:
        """Change the parameter values without advancing any clock."""
        self.context.values = values
        self._run_value_nodes(0.0)
        for node in reversed(self.nodes):
            if isinstance(node, PoseNode):
                node.reweigh()

    def plan(self) -> Plan:
        plan = Plan(self.context.layout)
        self.root.plan(plan)
        return plan

    def snapshot(self) -> Snapshot:
        c = self.context
        states = [_copied(vars(node.state)) for node in self._stateful]
        return Snapshot(c.frame, states, self._outputs, c.values, c.previous_values, c.events, c.problems)

    def restore(self, snapshot: Snapshot) -> None:
        c = self.context
        c.frame, states, self._outputs, c.values, c.previous_values, c.events, c.problems = snapshot
        for node, state in zip(self._stateful, states, strict=True):
            vars(node.state).update(_copied(state))
        for (_, pins), value in zip(self._feeds, self._outputs, strict=False):
            for owner, name, convert in pins:
                setattr(owner, name, convert(value))

    def _run_value_nodes(self, dt: float) -> None:
        self._outputs = outputs = []
        for node, pins in self._feeds:
            value = node.value(dt)
            outputs.append(value)
            for owner, name, convert in pins:
                setattr(owner, name, convert(value))

    def _pose_node(self, definition: NodeDefinition | None) -> PoseNode:
        if definition is None:
            return EmptyPose()
        node = definition.type(definition.name, self.context)
        assert isinstance(node, PoseNode)
        node.sources = []
        self._fill(node, definition.settings, node.sources)
        return node if self._prepare(node) else next(iter(node.sources), EmptyPose())

    def _feed(self, definition: NodeDefinition) -> int | None:
        """The place of a value node in `_feeds`, or None if it is broken."""
        if definition not in self._feed_of:
            node = definition.type(definition.name, self.context)
            assert isinstance(node, ValueNode)
            self._fill(node, definition.settings, [])
            self._feed_of[definition] = None
            if self._prepare(node):
                self._feed_of[definition] = len(self._feeds)
                self._feeds.append((node, []))
        return self._feed_of[definition]

    def _fill(self, owner: Declared, settings: Mapping[str, Any], sources: list[PoseNode]) -> Declared:
        for name, field in owner.fields.items():
            value = settings[name]
            if isinstance(field, Entries):
                value = [self._fill(field.entry(), entry, sources) for entry in value]
            elif isinstance(field, PoseInput):
                value = self._pose_node(value)
                sources.append(value)
            elif isinstance(value, Feed):
                if (feed := self._feed(value.source)) is not None:
                    self._feeds[feed][1].append((owner, name, field.convert))
                value = value.fallback
            setattr(owner, name, value)
        return owner

    def _prepare(self, node: Node) -> bool:
        try:
            node.prepare()
        except AnimGraphError as fault:
            self.context.problems.append(Problem(str(fault), node.node_name))
            return False
        self.nodes.append(node)
        return True


def _copied(state: dict[str, Any]) -> dict[str, Any]:
    """Tuples are taken to hold nothing that changes."""
    return {key: value if type(value) in _IMMUTABLE else copy.deepcopy(value) for key, value in state.items()}
