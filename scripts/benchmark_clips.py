"""What a library of hundreds of clips costs: attaching its graph, undo, questions and a stray key."""

import statistics
import tempfile
import time
import tracemalloc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import bpy

import animgraph
from animgraph.animgraph_addon import versions
from animgraph.animgraph_addon.cli.quiet import quiet
from animgraph.animgraph_addon.editor.editing.build import build_tree
from animgraph.runtime import Graph, Link, NodeDescription, Parameter

CLIPS, ROUNDS, STRAY_FRAME = 500, 3, 3000


def cost(work: Callable[..., object], *arguments: Any) -> float:
    """In seconds of the processor."""
    start = time.process_time()
    work(*arguments)
    return time.process_time() - start


def selecting(actions: list[str]) -> Graph:
    """A Clip for each action, and a Select that plays the first."""
    nodes = {name: NodeDescription("clip", {"action": name}) for name in actions}
    inputs = [{"pose": Link(name)} for name in actions]
    nodes["which"] = NodeDescription("parameter", {"name": "which"})
    nodes["select"] = NodeDescription("select", {"selection": Link("which"), "inputs": inputs})
    nodes["out"] = NodeDescription("output", {"pose": Link("select")})
    return Graph(nodes, {"which": Parameter("integer", 0)})


def play(first: int, last: int) -> None:
    scene: Any = bpy.context.scene
    for frame in range(first, last + 1):
        scene.frame_set(frame)


def go_live(rig: str, graph: str) -> None:
    animgraph.attach(bpy.data.objects[rig], bpy.data.node_groups[graph])
    play(2, 2)


@contextmanager
def timing(*handler_lists: Any) -> Iterator[list[float]]:
    """Gives a list whose sum is the time that the block spends in the handlers of these lists."""
    marks: list[float] = []
    for handlers in handler_lists:
        handlers.insert(0, lambda *_: marks.append(-time.process_time()))
        handlers.append(lambda *_: marks.append(time.process_time()))
    yield marks
    for handlers in handler_lists:
        del handlers[0], handlers[-1]


def undo_cost() -> float:
    """Of undoing a new object: AnimGraph's handlers, the evaluation that they ask for, and the next frame."""
    context: Any = bpy.context
    bpy.ops.ed.undo_push()
    context.scene.collection.objects.link(bpy.data.objects.new("Empty", None))
    context.view_layer.update()
    bpy.ops.ed.undo_push()
    # Blender's own part varies by more than all of AnimGraph's, so it cannot be subtracted.
    with timing(bpy.app.handlers.undo_pre, bpy.app.handlers.undo_post) as marks:
        bpy.ops.ed.undo()
    return sum(marks) + cost(play, context.scene.frame_current + 1, context.scene.frame_current + 1)


def asking_cost(rig: Any) -> float:
    """Of ten questions, after a first key on a parameter and one question."""
    animgraph.set_parameter(rig, "which", 0, frame=200)
    animgraph.evaluate(rig, 1)
    frames = range(2, 7)
    return cost(
        lambda: [(animgraph.get_parameter(rig, "which", n), animgraph.evaluate(rig, n)) for n in frames]
    )


def peak_memory(rig: Any, action: Any, stray: int | None) -> int:
    """Of playing a copy of the action with a Cycles modifier on all curves, and perhaps a stray key."""
    copy = action.copy()
    curves = list(versions.all_fcurves(copy))
    for curve in curves:
        curve.modifiers.new("CYCLES")
    if stray:
        curves[0].keyframe_points.insert(stray, 0.5)
    graph = build_tree(selecting([copy.name]), "One Clip")
    tracemalloc.start()
    go_live(rig.name, graph.name)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def report_library(rig: Any, clips: list[str]) -> None:
    """It leaves another file open."""
    action: Any = bpy.data.actions[clips[0]]
    name, names = rig.name, [action.copy().name for _ in range(CLIPS)]
    graph = build_tree(selecting(names), "Library").name
    ratios = []
    with tempfile.TemporaryDirectory() as folder, quiet():
        bpy.ops.wm.save_as_mainfile(filepath=(path := str(Path(folder, "library.blend"))), compress=False)
        for _ in range(ROUNDS):
            opening = min(cost(lambda: bpy.ops.wm.open_mainfile(filepath=path)) for _ in range(2))
            ratios.append(cost(go_live, name, graph) / opening)
    ratio = statistics.median(ratios)
    print(f"Attaching {CLIPS} clips takes {ratio:.1f} times as long as opening their file (target 3 at most)")

    undo_cost()  # Blender reads all data again for a file's first undo.
    frame = cost(play, 3, 202) / 200
    frames = statistics.median(undo_cost() for _ in range(2 * ROUNDS - 1)) / frame
    print(f"Undo in that file adds {frames:.0f} played frames of {frame * 1e3:.2f} ms (target 20 at most)")
    rig = bpy.data.objects[name]
    print(
        f"Ten questions after an edit cost {asking_cost(rig) / frame:.0f} played frames (target 100 at most)"
    )
    usual, strayed = (peak_memory(rig, bpy.data.actions[clips[1]], stray) for stray in (None, STRAY_FRAME))
    print(
        f"A stray key at frame {STRAY_FRAME} takes {strayed / usual:.1f} times the memory (target 10 at most)"
    )
