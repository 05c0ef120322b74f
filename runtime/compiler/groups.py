"""Putting each use of a group in its place, which leaves one flat graph."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ..errors import AnimGraphError, Problem, listing
from ..graph.description import LINKED_ONLY, Canvas, Graph, Group, Link, NodeDescription, Port, with_links
from ..graph.parameters import Parameter
from ..limits import MOST_NESTING, MOST_NODES, MOST_NODES_IN_TREE, check_count, check_nesting
from ..names import spelled
from ..nodes.blend.mask import BoneMask
from ..nodes.group import GroupInput, GroupNode, GroupOutput
from ..nodes.input.constant import Constant
from ..nodes.output import Output
from ..nodes.reroute import Reroute
from .spelling import unify

#: A node in a group is called 'use/node'. The node that stands for a port has this in its name.
SEPARATOR, PORT = "/", "\0"


def flatten(graph: Graph) -> tuple[Graph, list[Problem]]:
    check_size(graph)
    flat, problems = Graph(sets=graph.sets), list[Problem]()
    _Use(graph, flat, problems, set(), graph, "", ()).expand()
    flat.parameters = _parameters(graph)
    unify(flat)
    return flat, problems


def check_size(graph: Graph) -> None:
    """Refuse a graph that is too large as it is written. Compiling finds those that grow too large."""
    canvases = {"": graph} | {f" in group '{name}'": group for name, group in graph.groups.items()}
    check_count(graph.groups, "groups")
    check_count(graph.sets, "sets")
    check_count({slot for table in graph.sets.values() for slot in table}, "slots")
    check_count([node for each in canvases.values() for node in each.nodes], "nodes in all", MOST_NODES)
    for where, canvas in canvases.items():
        check_count(canvas.nodes, f"nodes{where}", MOST_NODES_IN_TREE)
        for kind in ("parameters", "inputs", "outputs"):
            check_count(getattr(canvas, kind, ()), kind + where)
        for name, parameter in canvas.parameters.items():
            check_count(parameter.choices, f"choices in parameter '{name}'{where}")
        for name, node in canvas.nodes.items():
            for key, value in node.settings.items():
                if isinstance(value, list):
                    check_count(value, f"entries in '{key}' of node '{name}'{where}")
    check_nesting({name: _groups_in(group) for name, group in graph.groups.items()}, "groups")


def _groups_in(canvas: Canvas) -> list[str]:
    return [node.settings.get("group", "") for node in canvas.nodes.values() if node.type == GroupNode.type]


def _parameters(graph: Graph) -> dict[str, Parameter]:
    """Its own, then those of the groups that it uses. Muting a group takes none from a rig."""
    parameters, seen, waiting = dict[str, Parameter](), set[str](), list[Canvas]((graph,))
    for canvas in waiting:
        earlier = set(parameters)
        for name, parameter in canvas.parameters.items():
            parameters.setdefault(spelled(name, earlier), parameter)
        for key in _groups_in(canvas):
            if key in graph.groups and key not in seen:
                seen.add(key)
                waiting.append(graph.groups[key])
    return parameters


def shown_name(name: str) -> str:
    """The node on which a message about this one of a flat graph belongs."""
    return name.partition(PORT)[0]


class _Use:
    """The graph itself, or one use of a group."""

    def __init__(
        self,
        graph: Graph,
        flat: Graph,
        problems: list[Problem],
        prefixes: set[str],
        canvas: Canvas,
        name: str,
        within: tuple[str, ...],
    ) -> None:
        self.graph, self.flat, self.problems = graph, flat, problems
        self.canvas, self.name, self.within = canvas, name, within
        #: All with which the name of a node in the flat graph begins. Each use takes a new one.
        self.prefixes = prefixes
        self.prefix = name + SEPARATOR if within else ""
        while self.prefix in prefixes:
            self.prefix += SEPARATOR
        prefixes.add(self.prefix)
        for own in canvas.nodes:
            prefixes.update(self.prefix + own[:end] for end, sign in enumerate(own, 1) if sign == SEPARATOR)

    def expand(self) -> None:
        uses = {name: node for name, node in self.canvas.nodes.items() if node.type == GroupNode.type}
        for name, node in self.canvas.nodes.items():
            if node.type == Output.type and self.within:
                self.problems.append(Problem("An Output in a group does nothing", self.prefix + name, False))
            elif node.type not in (GroupNode.type, GroupInput.type, GroupOutput.type):
                settings = with_links(node.settings, self.link)
                self.flat.nodes[self.prefix + name] = replace(node, settings=settings)
        if len(self.within) > MOST_NESTING:
            raise AnimGraphError(f"The groups are nested over {MOST_NESTING} deep, at '{self.within[-1]}'")
        self.check_growth()
        for name, node in uses.items():
            self.use(self.prefix + name, node)
            self.check_growth()

    def check_growth(self) -> None:
        if max(len(self.flat.nodes), len(self.prefixes), len(self.problems)) > MOST_NODES:
            raise AnimGraphError(f"The graph has over {MOST_NODES} nodes, counting each use of a group")

    def use(self, name: str, node: NodeDescription) -> None:
        key = node.settings.get("group", "")
        group, given = self.graph.groups.get(key), with_links(node.settings.get("inputs", {}), self.link)
        if group is None:
            self.problems.append(Problem(f"Group '{key}' is missing" if key else "No group is chosen", name))
            return
        for port_name, port in group.inputs.items():
            self.add_port(_port(name, "Input", port_name), port, given.get(port_name))
        results = None if node.muted else self.results(name, key, group)
        for port_name, port in group.outputs.items():
            if results is not None:
                value = results.get(port_name)
            else:
                passed = _bypass(node, group, port)
                value = Link(_port(name, "Input", passed), muted=not passed)
            self.add_port(_port(name, "Output", port_name), port, value)

    def results(self, name: str, key: str, group: Group) -> Mapping[str, Any] | None:
        """Add the group's nodes, and return what arrives at its outputs."""
        if key in self.within:
            others = self.within[self.within.index(key) + 1 :]
            through = f", through {listing(others)}" if others else ""
            self.problems.append(Problem(f"Group '{key}' contains itself{through}", name))
            return None
        outputs = [node for node in group.nodes.values() if node.type == GroupOutput.type]
        if not outputs:
            self.problems.append(Problem(f"Group '{key}' has no Group Output node", name))
            return None
        inner = _Use(self.graph, self.flat, self.problems, self.prefixes, group, name, (*self.within, key))
        inner.expand()
        used = next((node for node in outputs if any(node.links())), outputs[0])
        return with_links(used.settings.get("outputs", {}), inner.link)

    def add_port(self, name: str, port: Port, value: Any) -> None:
        value = port.field.default if value is None else value
        if isinstance(value, Link) and value.value is None:
            value = replace(value, value=port.default)
        if port.type in LINKED_ONLY:
            node = NodeDescription(Reroute.type, {"input": value})
        elif port.type == "mask":
            node = NodeDescription(BoneMask.type, {"mask": value})
        else:
            node = NodeDescription(Constant.type, {"data_type": port.type, port.type: value})
        self.flat.nodes[name] = node

    def link(self, link: Link) -> Link:
        """The same link in the flat graph. One from a port that gives nothing is muted."""
        source, name = self.canvas.nodes.get(link.node), self.prefix + link.node
        if source is None or source.type not in (GroupNode.type, GroupInput.type):
            return replace(link, node=name)
        if source.type == GroupNode.type:
            group = self.graph.groups.get(source.settings.get("group", ""), Group())
            owner, side, ports = name, "Output", group.outputs
        else:
            owner, side, ports = self.name, "Input", getattr(self.canvas, "inputs", {})
            if not self.within:
                self.problems.append(Problem("A Group Input gives nothing outside a group", name))
        port = link.output or next(iter(ports), "")
        is_dead = port not in ports or (
            side == "Output" and source.muted and not _bypass(source, group, ports[port])
        )
        return replace(link, node=_port(owner, side, port), muted=link.muted or is_dead)


def _bypass(node: NodeDescription, group: Group, output: Port) -> str:
    """The input that a muted or broken group passes on: its first linked one of the same type, if any."""
    given = node.settings.get("inputs", {})
    alike = (name for name, port in group.inputs.items() if port.type == output.type)
    return next((name for name in alike if isinstance(given.get(name), Link)), "")


def _port(use: str, side: str, name: str) -> str:
    return f"{use}{PORT}{side} '{name}'"
