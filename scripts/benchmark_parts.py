"""What the benchmarks share: the contenders, and the timing of frames."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from typing import Any

import bpy
import numpy as np

from animgraph.animgraph_addon import versions
from animgraph.runtime import Graph, Link, NodeDescription, Parameter


def four_clip_graph(clips: list[str]) -> Graph:
    """Two blends of two clips, and a blend of those. A keyed parameter keeps weight on all four."""

    def blend(first: str, second: str) -> NodeDescription:
        inputs = [{"pose": Link(first), "position": 0.0}, {"pose": Link(second), "position": 1.0}]
        return NodeDescription("blend_1d", {"position": Link("mix"), "inputs": inputs})

    nodes = {
        name: NodeDescription("clip", {"action": clip}) for name, clip in zip("abcd", clips, strict=True)
    }
    nodes |= {"ab": blend("a", "b"), "cd": blend("c", "d"), "all": blend("ab", "cd")}
    nodes["mix"] = NodeDescription("parameter", {"name": "mix"})
    nodes["out"] = NodeDescription("output", {"pose": Link("all")})
    return Graph(nodes, {"mix": Parameter("number", 0.5)})


def add_strips(rig: Any, clips: list[str], last_frame: int) -> None:
    animation = rig.animation_data_create()
    for count, name in enumerate(clips, 1):
        action = bpy.data.actions[name]
        strip = animation.nla_tracks.new().strips.new(name, 1, action)
        if versions.HAS_SLOTS:
            strip.action_slot = action.slots[versions.slots(action, "OBJECT")[0]]
        strip.repeat = min(1000, 1 + last_frame / (strip.frame_end - strip.frame_start))
        # Each strip replaces a fraction of the strips below it, which gives all four the same weight.
        strip.influence = 1 / count
        strip.use_animated_influence = True


def scene_with_copy(rig: Any, name: str) -> tuple[Any, Any]:
    """Each contender has a scene to itself, so that they can take turns."""
    scene, copy = bpy.data.scenes.new(name), rig.copy()
    copy.data = rig.data.copy()
    scene.collection.objects.link(copy)
    return scene, copy


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def enter(scene: Any, rig: Any) -> None:
    context: Any = bpy.context
    context.window.scene = scene
    context.view_layer.objects.active = rig
    rig.select_set(True)
    context.view_layer.update()


@contextmanager
def without_graphs() -> Iterator[None]:
    handlers = bpy.app.handlers.frame_change_pre
    ours, handlers[:] = list(handlers), []
    try:
        yield
    finally:
        handlers[:] = ours


def frame_times(scene: Any, rig: Any, first: int, count: int) -> list[float]:
    """The seconds for each of some frames that were never visited before."""
    enter(scene, rig)
    scene.frame_set(first)
    # AnimGraph's handler would cost the NLA's scene a little, and that is not the NLA's doing.
    with nullcontext() if rig.animgraph.graph else without_graphs():
        return [seconds(partial(scene.frame_set, frame)) for frame in range(first + 1, first + 1 + count)]


def floor_times(scene: Any, rigs: list[Any], count: int) -> list[float]:
    """Blender's own floor: the seconds for each of some frames whose poses are ready.

    They have only to be written, and evaluated by Blender. The scene ends on the frame that it was on.
    """
    enter(scene, rigs[0])
    sizes = {"location": 3, "rotation_quaternion": 4, "scale": 3}
    channels = {name: np.empty(size * len(rigs[0].pose.bones), np.float32) for name, size in sizes.items()}
    for name, values in channels.items():
        rigs[0].pose.bones.foreach_get(name, values)

    def show(frame: int) -> None:
        for rig in rigs:
            bones = rig.pose.bones
            for name, values in channels.items():
                bones.foreach_set(name, values)
            rig.update_tag(refresh={"OBJECT"})
        scene.frame_set(frame)

    last = scene.frame_current
    with without_graphs():
        return [seconds(partial(show, frame)) for frame in range(last + 1 - count, last + 1)]
