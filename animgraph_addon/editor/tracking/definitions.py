"""The definition that each tree compiles to, which is kept for as long as the tree behaves the same."""

from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

from ....runtime import Definition, Graph, compile_graph
from ....runtime.compiler.definition import refused
from ..describe import describe
from .node_cache import NodeCache


@dataclass
class _Compiled:
    graph: Graph = field(default_factory=Graph)
    nodes: NodeCache = field(default_factory=NodeCache)
    #: By the node that is previewed, or the empty name.
    definitions: dict[str, Definition] = field(default_factory=dict)


#: By the session ID of the tree.
_compiled: dict[int, _Compiled] = {}
_unchanged: set[int] = set()
#: A rig restarts when its definition changes, so one message must always give the same definition.
_refused = cache(refused)


def mark_all_dirty(forget: bool = False) -> None:
    """Have every tree checked for changes. Without `forget`, an unchanged tree keeps its definition."""
    _unchanged.clear()
    if forget:
        _compiled.clear()


def mark_dirty(tree: Any) -> None:
    _unchanged.discard(tree.session_uid)


def definition_of(tree: Any, preview: str) -> Definition:
    uid = tree.session_uid
    if uid not in _unchanged:
        if refusal := tree.refusal():
            return _refused(refusal)
        _read(tree, _compiled.setdefault(uid, _Compiled()))
        _unchanged.add(uid)
    compiled = _compiled[uid]
    if preview not in compiled.definitions:
        compiled.definitions[preview] = compile_graph(compiled.graph, preview)
    return compiled.definitions[preview]


def _read(tree: Any, compiled: _Compiled) -> None:
    compiled.nodes = NodeCache(compiled.nodes)
    graph = describe(tree, with_layout=False, read_node=compiled.nodes.describe)
    if _outline(graph) != _outline(compiled.graph):
        compiled.graph, compiled.definitions = graph, {}


def _outline(graph: Graph) -> list[object]:
    """The nodes count by identity. The rest counts as text, where NaN equals NaN and the order matters."""
    groups = {name: replace(group, nodes={}) for name, group in graph.groups.items()}
    canvases = (graph, *graph.groups.values())
    nodes = [(list(canvas.nodes), list(map(id, canvas.nodes.values()))) for canvas in canvases]
    return [repr(replace(graph, nodes={}, groups=groups)), nodes]
