"""What a graph is doing on one frame: the answer to "why this pose"."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

from ..graph.blend_stack import BlendStack, TransitionRecord
from ..graph.node import PoseNode
from ..graph.tick import Tick
from ..nodes.blend.blend_space import BlendSpace
from ..nodes.input.asset_player import AssetPlayer, Playhead
from .instance import Instance

#: The share of each node that plays, and of each of its inputs by their index.
Shares = dict[PoseNode, tuple[float, dict[int, float]]]


class Activity(NamedTuple):
    """One use of a pose node that has a share in the final pose."""

    name: str
    label: str
    #: How many nodes lie between it and the Output.
    depth: int
    weight: float
    #: The share in the final pose of each input that plays, by its place among the pose pins.
    inputs: dict[int, float]
    line: str
    playhead: Playhead | None
    #: Of a node that switches: the input that it plays or fades to, and how far the fade has come.
    active: int | None
    progress: float
    transition_record: TransitionRecord | None
    #: Of a blend space: the point that it plays, and that of each input.
    point: tuple[float, ...]
    samples: list[tuple[float, ...]]


class DebugInfo(NamedTuple):
    frame: int
    #: Each before its inputs.
    playing: list[Activity]
    #: What each value node gives.
    values: dict[str, Any]

    def heaviest(self) -> dict[str, Activity]:
        """By the name of the node. One that is used twice plays twice, on two clocks."""
        return {each.name: each for each in sorted(self.playing, key=lambda each: each.weight)}

    def clips(self) -> list[tuple[Activity, Playhead]]:
        """The heaviest first."""
        found = [(each, each.playhead) for each in self.playing if each.playhead]
        return sorted(found, key=lambda pair: -pair[0].weight)

    def last_transition(self) -> tuple[Activity, TransitionRecord] | None:
        found = ((each, each.transition_record) for each in self.playing if each.transition_record)
        return max(found, key=lambda pair: pair[1].frame, default=None)

    def text(self) -> str:
        return "\n".join(
            f"{'  ' * each.depth}{each.name} ({each.label}) {each.weight:.1%}"
            + f": {each.line}" * bool(each.line)
            for each in self.playing
        )


@contextmanager
def watching(instance: Instance, frame: int) -> Iterator[Shares]:
    """Listen in on the step to a frame. Nodes keep no shares, so that nobody pays for them unasked."""
    shares: Shares = {}
    users: list[PoseNode] = []
    given: dict[PoseNode, dict[int, float]] = {}

    def watched(node: PoseNode, update: Callable[..., None], tick: Tick, **more: object) -> None:
        if tick.span.end == frame and tick.weight:
            shares[node] = tick.weight, given.setdefault(node, {})
            if users and node in users[-1].sources:
                given.setdefault(users[-1], {})[users[-1].sources.index(node)] = tick.weight
        users.append(node)
        update(tick, **more)
        users.pop()

    nodes = [node for node in instance.nodes if isinstance(node, PoseNode)]
    try:
        for node in nodes:
            vars(node)["update"] = partial(watched, node, node.update)
        yield shares
    finally:
        for node in nodes:
            del vars(node)["update"]


def debug_info_of(instance: Instance, shares: Shares) -> DebugInfo:
    """To be called right after the step that was watched."""
    playing, waiting, unseen = [], [(instance.root, 0)], dict(shares)
    while waiting:
        node, depth = waiting.pop()
        if node in unseen:
            weight, inputs = unseen.pop(node)
            if node.is_shared:
                # Its input is advanced after the walk, when nobody is seen to be its user.
                inputs = {i: shares[source][0] for i, source in enumerate(node.sources) if source in shares}
            playing.append(_activity(node, depth, weight, inputs))
            waiting += [(source, depth + 1) for source in reversed(node.sources)]
    return DebugInfo(instance.context.frame, playing, instance.outputs())


def _activity(node: PoseNode, depth: int, weight: float, inputs: dict[int, float]) -> Activity:
    blend_stack = next((part for part in node.parts if isinstance(part, BlendStack)), None)
    point, samples = node.plot() if isinstance(node, BlendSpace) else ((), [])
    return Activity(
        node.node_name,
        node.label(),
        depth,
        weight,
        inputs,
        node.debug_line(),
        node.playhead() if isinstance(node, AssetPlayer) else None,
        blend_stack.state.active if blend_stack else None,
        blend_stack.progress if blend_stack else 1.0,
        blend_stack.state.transition_record if blend_stack else None,
        point,
        samples,
    )
