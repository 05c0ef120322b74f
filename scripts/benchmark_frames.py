"""What a frame of one rig costs, against four NLA strips."""

from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

import animgraph
from animgraph.animgraph_addon.editor.editing.build import build_tree
from animgraph.animgraph_addon.storage import parameters
from animgraph.runtime import Graph
from animgraph.scripts.benchmark_controls import with_controls
from animgraph.scripts.benchmark_dynamics import skirt_graph, skirt_scene
from animgraph.scripts.benchmark_matching import MOMENTS, long_takes, matching_graph
from animgraph.scripts.benchmark_parts import (
    add_strips,
    floor_times,
    four_clip_graph,
    frame_times,
    scene_with_copy,
)

ROUNDS, DYNAMICS_ROUNDS, FRAMES = 15, 5, 200
LAST_FRAME = ROUNDS * (FRAMES + 1) + 1
#: A scene and its rig.
Contender = tuple[Any, Any]


def from_another_skeleton(rig: Any, clips: list[str]) -> list[str]:
    """Copies of the clips that were made for a rig of other proportions, and so are retargeted."""
    other = rig.copy()
    other.data = rig.data.copy()
    other.data.transform(Matrix.Diagonal((1.0, 1.0, 1.2, 1.0)))
    copies: list[Any] = [bpy.data.actions[name].copy() for name in clips]
    for action in copies:
        animgraph.set_source(action, other)
    return [action.name for action in copies]


def add_graph(rig: Any, graph: Graph) -> None:
    animgraph.attach(rig, build_tree(graph, "Four Clips"))
    sweep: dict[float, Any] = {frame: 0.2 if frame % 100 else 0.8 for frame in range(0, LAST_FRAME + 50, 50)}
    parameters.write_keys(rig, graph.parameters, {"mix": sweep})
    if problems := animgraph.problems(rig):
        raise SystemExit(str(problems[0]))


def nla_and_graph(source: Any, clips: list[str]) -> tuple[Contender, Contender]:
    nla, graph = (scene_with_copy(source, name) for name in ("NLA", "Graph"))
    add_strips(nla[1], clips, LAST_FRAME)
    add_graph(graph[1], four_clip_graph(clips))
    return nla, graph


def play_in_turns(contenders: list[Contender], rounds: int) -> tuple[Any, Any]:
    """The seconds of each frame as (round, contender, frame), and Blender's floor as (round, contender)."""
    times, floors = np.empty((rounds, len(contenders), FRAMES)), np.empty((rounds, len(contenders)))
    for turn, index in np.ndindex(floors.shape):
        scene, rig = contenders[index]
        times[turn, index] = frame_times(scene, rig, 1 + turn * (FRAMES + 1), FRAMES)
        floors[turn, index] = np.mean(floor_times(scene, [rig], FRAMES // 8))
    return times, floors


def report_frames(source: Any, clips: list[str]) -> None:
    controlled, retargeted = (scene_with_copy(source, name) for name in ("Controls", "Retargeted"))
    add_graph(controlled[1], with_controls(four_clip_graph(clips), controlled[1], LAST_FRAME))
    add_graph(retargeted[1], four_clip_graph(from_another_skeleton(source, clips)))
    times, floors = play_in_turns([*nla_and_graph(source, clips), controlled, retargeted], ROUNDS)
    strips, plain, more, other = times.mean(axis=2).T
    ratios, floor = strips / plain, np.median(strips / floors[:, 1])
    print(
        f"Four clips: NLA {np.median(strips) * 1e3:.3f} ms, AnimGraph {np.median(plain) * 1e3:.3f} ms: "
        f"{np.median(ratios):.2f}x as fast (rounds from {ratios.min():.2f} to {ratios.max():.2f}; target 3). "
        f"Blender's floor is {floor:.1f}x"
    )
    added, cost = np.median((more - plain) / strips), np.median(other / plain)
    floor = np.median((floors[:, 2] - floors[:, 1]) / strips)
    print(
        f"Two leg IKs and a Look At add {added:.2f} NLA frames (target 1 at most). "
        f"Blender's floor is {floor:.2f}"
    )
    print(f"Four retargeted clips cost {cost:.2f} times as much as the rig's own (target 1 at most)")


def report_dynamics(source: Any, clips: list[str]) -> None:
    cases = {
        "200 dynamic bones": (20, False, False, 1.2),
        "With 8 colliders": (20, True, False, 2.5),
        "With 180 links too": (20, True, True, 5),
        "2,000 dynamic bones": (200, False, False, None),
    }
    rigs = []
    for name, (chains, has_colliders, has_links, _) in cases.items():
        scene, rig, action = skirt_scene(name, chains, LAST_FRAME)
        animgraph.attach(rig, build_tree(skirt_graph(action, chains, has_colliders, has_links), name))
        if problems := animgraph.problems(rig):
            raise SystemExit(str(problems[0]))
        rigs.append((scene, rig))
    times, floors = play_in_turns([nla_and_graph(source, clips)[0], *rigs], DYNAMICS_ROUNDS)
    columns = times.mean(axis=2), times.max(axis=2), floors
    for index, (name, (*_, target)) in enumerate(cases.items(), 1):
        base, what = (0, "NLA frames") if target else (1, "times 200 bones")
        mean, most, floor = (np.median(each[:, index] / columns[0][:, base]) for each in columns)
        print(
            f"{name}: mean {mean:.2f}, worst {most:.2f} {what} (target {target or 10:g} at most). "
            f"Blender's floor is {floor:.2f}"
        )


def report_matching(source: Any, clips: list[str]) -> None:
    scene, rig = scene_with_copy(source, "Matching")
    add_graph(rig, matching_graph(scene, long_takes(rig, bpy.data.actions[clips[1]])))
    times, floors = play_in_turns([nla_and_graph(source, clips)[0], (scene, rig)], ROUNDS)
    strips, ours = times.mean(axis=2).T
    cost, floor = np.median(ours / strips), np.median(floors[:, 1] / strips)
    print(
        f"Motion matching over {MOMENTS:,} frames: mean {cost:.2f} NLA frames (target 2 at most). "
        f"Blender's floor is {floor:.2f}"
    )
