"""What crowds, seeks and caches cost."""

import gc
import random
import statistics
import tracemalloc
from functools import partial
from typing import Any

import bpy
import numpy as np

import animgraph
from animgraph.animgraph_addon.data.hierarchy import hierarchy_of
from animgraph.animgraph_addon.editor.editing.build import build_tree
from animgraph.animgraph_addon.live.session import session
from animgraph.animgraph_addon.storage import parameters
from animgraph.animgraph_addon.tools.crowd import copies
from animgraph.scripts.benchmark_dynamics import skirt_graph, skirt_scene
from animgraph.scripts.benchmark_parts import (
    add_strips,
    enter,
    floor_times,
    four_clip_graph,
    frame_times,
    seconds,
)

ROUNDS, FRAMES = 7, 64
#: A frame of 1,000 rigs takes a good part of a second.
LARGE_FRAMES = 16
LAST_FRAME = ROUNDS * (FRAMES + 1) + 1
VISITED, LONG, SMALL_BUDGET = 10_000, 100_000, 8


def crowd_scene(hierarchy: list[Any], count: int) -> tuple[Any, list[Any]]:
    scene, rigs = bpy.data.scenes.new("Crowd"), []
    data = copies.unshareable(hierarchy)
    for _ in range(count):
        copied, _ = copies.copy_hierarchy(hierarchy, data)
        rigs.append(copied[0])
        for obj in copied:
            scene.collection.objects.link(obj)
    return scene, rigs


def with_graphs(hierarchy: list[Any], count: int, clips: list[str]) -> tuple[Any, list[Any]]:
    """Each rig has keys of its own, which keep weight on all four clips."""
    (scene, rigs), graph, draws = crowd_scene(hierarchy, count), four_clip_graph(clips), random.Random(count)
    enter(scene, rigs[0])
    animgraph.attach(rigs, build_tree(graph, "Four Clips"))
    for rig in rigs:
        keys: dict[float, Any] = {frame: draws.uniform(0.2, 0.8) for frame in range(0, LAST_FRAME + 50, 50)}
        parameters.write_keys(rig, graph.parameters, {"mix": keys})
    return scene, rigs


def with_strips(hierarchy: list[Any], count: int, clips: list[str]) -> tuple[Any, list[Any]]:
    scene, rigs = crowd_scene(hierarchy, count)
    for rig in rigs:
        add_strips(rig, clips, LAST_FRAME)
    return scene, rigs


def frame_time(scene: Any, rigs: list[Any], first: int, count: int = FRAMES) -> float:
    return statistics.fmean(frame_times(scene, rigs[0], first, count))


def floor_time(scene: Any, rigs: list[Any], count: int = 8) -> float:
    return statistics.fmean(floor_times(scene, rigs, count))


def report_crowd(source: Any, clips: list[str]) -> None:
    nla, crowd = with_strips([source], 100, clips), with_graphs([source], 100, clips)
    firsts = range(1, LAST_FRAME, FRAMES + 1)
    rounds = [(frame_time(*nla, first, 8), frame_time(*crowd, first), floor_time(*crowd)) for first in firsts]
    strips, ours, floor = np.array(rounds).T
    print(
        f"100 rigs: NLA {np.median(strips) * 1e3:.1f} ms, {np.median(strips / ours):.2f}x as fast "
        f"(target 3). Blender's floor is {np.median(strips / floor):.1f}x"
    )
    each, ratio = np.median(ours - floor) * 1e6 / 100, np.median((ours - floor) / strips)
    print(f"AnimGraph's own time: {each:.0f} µs a rig (target 50 at most), {ratio:.2f} of the NLA's frame")


def report_large_crowds(source: Any, clips: list[str]) -> None:
    hierarchy, crowds = hierarchy_of(source), [with_graphs([source], count, clips) for count in (100, 1000)]
    firsts = range(1, 3 * (LARGE_FRAMES + 1), LARGE_FRAMES + 1)
    few, many = np.array(
        [
            [frame_time(*each, first, LARGE_FRAMES) - floor_time(*each, 4) for each in crowds]
            for first in firsts
        ]
    ).T
    print(f"Own time at 1,000 rigs is {np.median(many / few):.1f} times that at 100 (target 12 at most)")
    bpy.data.batch_remove([rig for _, rigs in crowds for rig in rigs])
    meshed = with_strips(hierarchy, 100, clips), with_graphs(hierarchy, 100, clips)
    rates = [
        [1 / statistics.fmean(frame_times(scene, rigs[0], first, 4)) for scene, rigs in meshed]
        for first in (1, 6, 11)
    ]
    print(
        "100 rigs with meshes: NLA {:.1f}, AnimGraph {:.1f} frames a second".format(*np.median(rates, axis=0))
    )


def swinging(chains: int) -> tuple[Any, Any]:
    scene, rig, action = skirt_scene("Seeks", chains, LONG)
    animgraph.attach(rig, build_tree(skirt_graph(action, chains, False, False), "Seeks"))
    return scene, rig


def report_seeks() -> None:
    scene, rig = swinging(20)
    played = statistics.fmean(frame_times(scene, rig, 1, VISITED))
    frames = random.Random(0).sample(range(1, VISITED), 400)
    seeks = np.array([seconds(partial(scene.frame_set, frame)) for frame in frames]) / played
    mean, most = seeks.mean(), np.quantile(seeks, 0.99)
    print(f"A seek in {VISITED:,} frames: mean {mean:.1f}, 99% under {most:.1f} played frames (target 20)")
    checkpoints = session.rig(rig).player.checkpoints
    print(f"Its checkpoints take {checkpoints.size / 2**20 * LONG / VISITED:.0f} MB for each {LONG:,} frames")
    bpy.data.objects.remove(rig)


def report_memory() -> None:
    """The budget is small, so that it is reached."""
    scene, rig = swinging(2)
    scene.animgraph_cache = SMALL_BUDGET
    scene.frame_set(1)
    gc.collect()
    tracemalloc.start()
    scene.frame_set(LONG)
    gc.collect()
    held, peak = (size / 2**20 for size in tracemalloc.get_traced_memory())
    tracemalloc.stop()
    print(
        f"After {LONG:,} frames, {held:.1f} MB are held, and {peak:.1f} at the most (budget {SMALL_BUDGET})"
    )
    bpy.data.objects.remove(rig)
