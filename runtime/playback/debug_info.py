"""What a graph is doing on one frame: the answer to "why this pose"."""

from typing import Any, NamedTuple

from ..graph.add_on_nodes import WatchedInput, linked_sources
from ..graph.blend_stack import BlendStack, TransitionRecord
from ..graph.node import EmptyPose, PoseNode
from ..graph.tick import Tick
from ..nodes.blend.blend_space import BlendSpace
from ..nodes.input.asset_player import AssetPlayer, Playhead
from .instance import Instance


class Activity(NamedTuple):
    """One use of a pose node that has weight in the final pose."""

    name: str
    label: str
    #: How many nodes lie between it and the Output.
    depth: int
    weight: float
    #: The weight in the final pose of each input that plays, by its index among the pose pins.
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


class WeightRecorder:
    """Rides on the ticks of one step. Nodes do not keep their weights, so that only debugging pays."""

    def __init__(self, frame: int) -> None:
        #: The weight of each node that plays at the end of the step, and of its inputs by their index.
        self.weights: dict[PoseNode, float] = {}
        self.inputs: dict[PoseNode, dict[int, float]] = {}
        self._frame, self._users = frame, list[PoseNode]()

    def __call__(self, node: PoseNode, tick: Tick) -> None:
        if isinstance(node, WatchedInput):
            node.update(tick)
            return
        if tick.span.end == self._frame and tick.weight and not isinstance(node, EmptyPose):
            self.weights[node] = tick.weight
            if self._users and node in (sources := linked_sources(self._users[-1])):
                self.inputs.setdefault(self._users[-1], {})[sources.index(node)] = tick.weight
        self._users.append(node)
        node.update(tick)
        self._users.pop()


def debug_info_of(instance: Instance, recorder: WeightRecorder) -> DebugInfo:
    """Call this right after the step that was recorded."""
    playing, waiting, weights = [], [(instance.root, 0)], recorder.weights
    unseen = set(weights)
    while waiting:
        node, depth = waiting.pop()
        if node in unseen:
            unseen.remove(node)
            inputs, sources = recorder.inputs.get(node, {}), linked_sources(node)
            if node.is_shared:
                # The late update advances its input, so the recorder sees no user of that.
                inputs = {i: weights[source] for i, source in enumerate(sources) if source in weights}
            playing.append(_activity(node, depth, weights[node], inputs))
            waiting += [(source, depth + 1) for source in reversed(sources)]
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
