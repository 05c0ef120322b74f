"""Update: one rig's running copy of a definition."""

import keyword
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from ..animation.clip import Clip
from ..animation.deferred import DeferredStep, run_pending
from ..animation.plan import Plan
from ..compiler.definition import Definition
from ..compiler.node_definition import Feed, NodeDefinition
from ..compiler.spelling import for_rig
from ..errors import AnimGraphError, LastingProblem, Problem
from ..fields import Declared, Entries, PoseInput
from ..graph.add_on_nodes import linked_sources
from ..graph.blend_stack import BlendStack
from ..graph.context import Context, Event, Rig
from ..graph.node import EmptyPose, Node, PoseNode, ValueNode
from ..graph.parameters import Values
from ..graph.phases import Phase
from ..graph.sets import SetStack
from ..graph.tick import Span, Tick
from ..nodes.control.batched_simulation import BatchedSimulation
from ..nodes.control.stateful_control import StatefulControl
from ..rig.pose import Layout
from .pins import DrivenPins, Pin
from .saved_states import SavedStates

_Links = list[tuple[DrivenPins, Pin]]


class Snapshot(NamedTuple):
    """All that an instance remembers after a step."""

    frame: int
    #: Of each stateful part. Snapshots share those that have not changed, so they are never written to.
    states: list[dict[str, Any]]
    #: What each value node gave.
    outputs: list[Any]
    values: Values
    previous_values: Values | None
    events: list[Event]
    problems: list[Problem]


class Instance:
    """Steps forwards by any time, as a game would. `Player` puts it on a timeline."""

    def __init__(
        self, definition: Definition, layout: Layout, clip: Callable[[str], Clip], rig: Rig | None = None
    ) -> None:
        rig, output = rig or Rig(), definition.output.settings
        overrides = {name: getattr(rig, name) or output[name] for name in ("root_motion", "root_bone")}
        rig = replace(rig, **overrides)
        self.context = context = Context(layout, definition.parameters, clip, rig)
        context.sets = SetStack(definition.sets, context.rig.default_set, list(context.parameters))
        context.problems += context.sets.problems
        #: Sources come before the nodes that use them.
        self.nodes: list[Node] = []
        self.definition, self.definitions = definition, dict[Node, NodeDefinition]()
        #: How many scene queries, collections and curves had been asked for once each node was prepared.
        self._asked: dict[Node, tuple[int, ...]] = {}
        #: Each value node, with the pins that it drives.
        self._feeds: list[DrivenPins] = []
        self._pins_of: dict[NodeDefinition, DrivenPins | None] = {}
        self._shared: dict[NodeDefinition, PoseNode] = {}
        self._constants: dict[NodeDefinition, Any] = {}
        self._outputs: list[Any] = []
        self.root = self._pose_node(definition.output)
        #: What has each state of a snapshot, with the node that it is part of, if any.
        self.stateful: list[tuple[Any, Any]] = [
            (node, part) for node in self.nodes for part in (node, *node.parts) if part.state is not None
        ]
        self.stateful += [(None, context.accumulator)] * context.accumulator.is_used
        self.stateful += [(None, context.sets)] * bool(context.sets.followers)
        parts = [part for _, part in self.stateful]
        self.blend_stacks = [part for part in parts if isinstance(part, BlendStack)]
        self.simulations = [node for node in self.nodes if isinstance(node, StatefulControl)]
        #: Whether a simulation is faster on one frame of many rigs than on many frames of this one.
        self.simulates_in_crowds = any(isinstance(node, BatchedSimulation) for node in self.simulations)
        poses = [node for node in self.nodes if isinstance(node, PoseNode)]
        self._has_weight_updaters = any(type(n).update_weights is not PoseNode.update_weights for n in poses)
        if context.accumulator.is_used:
            context.phases.join(Phase.ROOT_MOTION, lambda: context.accumulator.close(context.tick.span))
        for node in reversed(poses):
            if type(node).post_update is not PoseNode.post_update:
                context.phases.join(Phase.POST_UPDATE, node.post_update, first=True, node=node)
        sleepers = list(filter(_can_sleep, poses))
        context.sleep.add(sleepers)
        self._saved = SavedStates(parts, sleepers, context.sleep)
        #: What is wrong on every frame. The present step's problems are in `context`.
        self.problems = tuple(dict.fromkeys((*definition.problems, *context.problems)))

    def step(
        self,
        frame: int,
        values: Values,
        dt: float,
        shortfall: float = 0.0,
        reached: Values | None = None,
        recorder: Callable[[PoseNode, Tick], None] | None = None,
    ) -> None:
        """Advance by `dt` seconds to `frame`, or to a `shortfall` before it, under these parameter values.

        Weights follow the values that are `reached` by then, if those are others.
        """
        context = self.context
        self.begin_step(frame, values, dt, shortfall, recorder).update(self.root)
        for phase, (always, once) in context.phases.callbacks.items():
            if reached is not None and phase is Phase.POST_UPDATE:
                self.update_weights(reached)
            for callback in always:
                callback()
            while once:
                once.pop(0)()
            if context.queried:
                context.clear_query_results()
        context.sleep.end_step()
        self._saved.is_interrupted = False

    def begin_step(
        self,
        frame: int,
        values: Values,
        dt: float,
        shortfall: float = 0.0,
        recorder: Callable[[PoseNode, Tick], None] | None = None,
    ) -> Tick:
        """Run the value nodes, and return the tick for the pose nodes."""
        context = self.context
        context.frame, context.shortfall, context.events = frame, shortfall, []
        earlier = context.problems
        context.problems = [each for each in earlier if isinstance(each, LastingProblem)] if earlier else []
        context.previous_values, context.values = context.values or None, values
        if context.sets.followers:
            context.problems += context.sets.step(context.values)
        self._saved.is_interrupted = True
        self._run_value_nodes(dt)
        context.tick = Tick(dt, Span(frame - 1 if dt else frame, frame - shortfall), 1.0, 1.0, 1.0, recorder)
        return context.tick

    def asked_up_to(self, node: Node) -> list[list[Any]]:
        """The queries, collections and curves that a node and those before it asked for, with the answers."""
        c, counts = self.context, self._asked.get(node, (0, 0, 0))
        found: Any = c.query_errors.items(), c.collections.items(), c.paths.values()
        return [list(each)[:count] for each, count in zip(found, counts, strict=True)]

    def update_weights(self, values: Values) -> None:
        """Change the parameter values without advancing any clock."""
        self.context.values = values
        self._run_value_nodes(0.0)
        waiting, shared = [self.root] * self._has_weight_updaters, set[PoseNode]()
        for node in waiting:
            if node not in shared:
                node.update_weights()
                waiting += node.weighted_sources()
                if node.is_shared:
                    shared.add(node)
        self.context.clear_query_results()

    def plan(self) -> Plan:
        plan = Plan(self.context.layout)
        self.root.plan(plan)
        if self.simulations:
            plan.deferred = self._last_steps()
        return plan

    def run_pending(self) -> None:
        """Run the simulations up to the present step, which completes its problems."""
        run_pending(self._last_steps())

    def outputs(self) -> dict[str, Any]:
        """What each value node gave on this step, by its name."""
        given = {feed.node.node_name: value for feed, value in zip(self._feeds, self._outputs, strict=False)}
        return {definition.name: value for definition, value in self._constants.items()} | given

    def snapshot(self) -> Snapshot:
        c = self.context
        states = self._saved.save()
        return Snapshot(c.frame, states, self._outputs, c.values, c.previous_values, c.events, c.problems)

    def restore(self, snapshot: Snapshot) -> None:
        c = self.context
        c.frame, states, self._outputs, c.values, c.previous_values, c.events, c.problems = snapshot
        c.shortfall = 0.0
        self._saved.restore(states)
        c.accumulator.forget_step()
        for _, once in c.phases.callbacks.values():
            once.clear()
        c.sets.hand_out()
        for feed, value in zip(self._feeds, self._outputs, strict=False):
            feed.drive(value)
        c.clear_query_results()

    def _last_steps(self) -> list[DeferredStep]:
        return [step for node in self.simulations if (step := node.state.step)]

    def _run_value_nodes(self, dt: float) -> None:
        self._outputs = outputs = []
        for feed in self._feeds:
            outputs.append(value := feed.node.value(dt))
            if value is not feed.value:
                feed.drive(value)
        self.context.clear_query_results()

    def _pose_node(self, definition: NodeDefinition | None) -> PoseNode:
        if definition is None:
            return EmptyPose()
        if definition in self._shared:
            return self._shared[definition]
        node = definition.type(definition.name, self.context)
        assert isinstance(node, PoseNode)
        node.sources = []
        if not self._prepare(node, definition):
            return next(iter(linked_sources(node)), EmptyPose())
        if node.caches_queries:
            node.fixed_duration = node.find_fixed_duration()
        if node.is_shared:
            self._shared[definition] = node
        return node

    def _pins_fed_by(self, definition: NodeDefinition) -> DrivenPins | None:
        """A value node's pins, or None if it is broken."""
        if definition not in self._pins_of:
            node = definition.type(definition.name, self.context)
            assert isinstance(node, ValueNode)
            self._pins_of[definition] = None
            if self._prepare(node, definition):
                self._pins_of[definition] = pins = DrivenPins(node)
                if node.is_constant:
                    self._constants[definition] = node.value(0.0)
                else:
                    self._feeds.append(pins)
        return self._pins_of[definition]

    def _prepare(self, node: Node, definition: NodeDefinition) -> bool:
        links: _Links = []
        self._fill(node, node, definition.settings, links)
        try:
            node.prepare()
        except AnimGraphError as error:
            node.warn(str(error), is_error=True)
            return False
        for pins, pin in links:
            pins.add(pin)
        self.nodes.append(node)
        self.definitions[node], c = definition, self.context
        self._asked[node] = len(c.query_errors), len(c.collections), len(c.paths)
        return True

    def _fill(self, node: Node, owner: Declared, settings: Mapping[str, Any], links: _Links) -> Declared:
        for key, field in owner.fields.items():
            name, value = key + "_" * keyword.iskeyword(key), settings[key]
            if isinstance(field, Entries):
                value = [self._fill(node, field.entry(), entry, links) for entry in value]
            elif isinstance(field, PoseInput):
                assert isinstance(node, PoseNode)
                value = node.link_source(self._pose_node(value))
            elif isinstance(value, Feed):
                if (pins := self._pins_fed_by(value.source)) is not None:
                    links.append((pins, Pin(node, owner, name, field)))
                    owner.linked |= {key}
                value = self._constants.get(value.source, value.fallback)
            setattr(owner, name, for_rig(field, value, self.context))
        return owner


def _can_sleep(node: PoseNode) -> bool:
    return node.caches_queries and (node.can_sleep or type(node).post_update is PoseNode.post_update)
