"""One state or blend sample of a graph played alone, through all that follows it, such as IK and dynamics."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

from ..compiler.definition import Definition
from ..compiler.node_definition import Feed, NodeDefinition
from ..errors import AnimGraphError, suggestion
from ..graph.node import PoseNode
from ..names import spelled
from ..nodes.blend.blend_space import BlendSpace
from ..nodes.flow.state_machine import StateMachine
from ..nodes.flow.switch import Switch
from ..nodes.input.parameter import ParameterNode
from .instance import Instance


class Branch(NamedTuple):
    """An input of a state machine or a blend space."""

    node: str
    #: Its own name, or else that of the node that is linked to it.
    input: str


class Solo(NamedTuple):
    definition: Definition
    #: The node that is linked to the branch.
    source: str
    #: The values at which the blend spaces on the way play it alone, for the parameters that steer them.
    values: dict[str, Any]


def branches(definition: Definition, innermost: bool = False) -> list[Branch]:
    """The `innermost` ones leave out those that lead to more."""
    inputs = ((node, name, entry) for node in definition.nodes for name, entry in _inputs(node).items())
    found = (Branch(n.name, name) for n, name, entry in inputs if not (innermost and _forks(entry["pose"])))
    return list(dict.fromkeys(found))


def solo(definition: Definition, branch: Branch) -> Solo:
    forks = {node.name: node for node in reversed(definition.nodes) if _inputs(node)}
    branch = branch._replace(node=spelled(branch.node, forks))
    if branch.node not in forks:
        hint = suggestion(branch.node, forks)
        raise AnimGraphError(f"The graph plays no state machine or blend space '{branch.node}'{hint}")
    inputs = _inputs(forks[branch.node])
    branch = branch._replace(input=spelled(branch.input, inputs))
    if branch.input not in inputs:
        hint = suggestion(branch.input, inputs)
        raise AnimGraphError(f"Node '{branch.node}' has no input '{branch.input}'{hint}")
    way = [*_way(definition.output, forks[branch.node], set()), inputs[branch.input]["pose"]]
    #: The nodes that would not simply pass it on, and the input that takes the place of each.
    bypassed: dict[NodeDefinition, NodeDefinition] = {}
    values: dict[str, Any] = {}
    for node, source in pairwise(way):
        if issubclass(node.type, Switch | BlendSpace) or source is not next(_sources(node.settings)):
            bypassed[node] = source
        if issubclass(node.type, BlendSpace):
            entry = next(entry for entry in node.settings["inputs"] if entry["pose"] is source)
            for axis in getattr(node.type, "axes", ()):
                pin, position = node.settings[axis], entry[axis]
                if (
                    isinstance(pin, Feed)
                    and pin.source.type is ParameterNode
                    and not isinstance(position, Feed)
                ):
                    values[pin.source.settings["name"]] = position
    types = {name: parameter.type for name, parameter in definition.parameters.items()}
    numbers = {name: value for name, value in values.items() if types.get(name) == "number"}
    output = _rebuilt(definition.output, bypassed, {})
    return Solo(replace(definition, output=output), way[-1].name, numbers)


def cycle(instance: Instance, source: str) -> tuple[float, bool]:
    """The seconds that a node of a started graph takes to play once, and whether it then repeats."""
    named = (node for node in instance.nodes if isinstance(node, PoseNode) and node.node_name == source)
    if (node := next(named, None)) is None:
        return 0.0, False
    seconds = abs(node.duration())
    while node.sources:
        node = node.leader()
    repeats = getattr(node, "play_mode", "") in ("loop", "ping_pong")
    return (seconds, repeats) if 0 < seconds < math.inf else (0.0, False)


def _inputs(node: NodeDefinition) -> dict[str, Mapping[str, Any]]:
    is_fork = issubclass(node.type, StateMachine | BlendSpace)
    found: dict[str, Mapping[str, Any]] = {}
    for number, entry in enumerate(node.settings["inputs"] if is_fork else (), 1):
        if entry["pose"]:
            name = entry["name"] or entry["pose"].name
            found[f"{name} {number}" if name in found else name] = entry
    return found


def _sources(settings: Mapping[str, Any]) -> Iterator[NodeDefinition]:
    for value in settings.values():
        if isinstance(value, NodeDefinition):
            yield value
        elif isinstance(value, list):
            for entry in value:
                yield from _sources(entry)


def _forks(node: NodeDefinition) -> bool:
    seen, waiting = {node}, [node]
    for each in waiting:
        waiting += (fresh := set(_sources(each.settings)) - seen)
        seen |= fresh
    return any(map(_inputs, seen))


def _way(node: NodeDefinition, goal: NodeDefinition, seen: set[NodeDefinition]) -> list[NodeDefinition]:
    """From a node to one beneath it, or nothing."""
    if node is goal:
        return [node]
    seen.add(node)
    for source in _sources(node.settings):
        if source not in seen and (rest := _way(source, goal, seen)):
            return [node, *rest]
    return []


def _rebuilt(
    node: NodeDefinition,
    bypassed: Mapping[NodeDefinition, NodeDefinition],
    made: dict[NodeDefinition, NodeDefinition],
) -> NodeDefinition:
    def copied(settings: Mapping[str, Any]) -> dict[str, Any]:
        copy = dict(settings)
        for key, value in settings.items():
            if isinstance(value, NodeDefinition):
                copy[key] = _rebuilt(value, bypassed, made)
            elif isinstance(value, list):
                copy[key] = list(map(copied, value))
        return copy

    while node in bypassed:
        node = bypassed[node]
    if node not in made:
        made[node] = replace(node, settings=copied(node.settings))
    return made[node]
