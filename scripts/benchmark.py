"""Measure AnimGraph against Blender's own tools, in one run.

    python scripts/dev.py benchmark [--crowds | --controls | --replay | --library | --sizes]
                                    [--file RIG.glb --clips A B C D]

Times depend on the machine, so only the ratios are results. docs/performance.md has the method.
"""

import argparse
import platform
import statistics
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

import animgraph
from animgraph.animgraph_addon.cli.quiet import quiet
from animgraph.animgraph_addon.clips.actions import find_action
from animgraph.animgraph_addon.editor.editing.build import build_tree
from animgraph.animgraph_addon.files import characters
from animgraph.animgraph_addon.storage import parameters
from animgraph.runtime import Graph
from animgraph.scripts.benchmark_bakes import BAKE_FRAMES, report_bake, report_many_rigs
from animgraph.scripts.benchmark_clips import report_library
from animgraph.scripts.benchmark_controls import report_controls, with_controls
from animgraph.scripts.benchmark_crowds import report_crowds, report_memory, report_seeks
from animgraph.scripts.benchmark_dynamics import skirt_graph, skirt_scene
from animgraph.scripts.benchmark_matching import MOMENTS, long_takes, matching_graph
from animgraph.scripts.benchmark_parts import add_strips, four_clip_graph, frame_times
from animgraph.scripts.benchmark_replay import report_replay
from animgraph.scripts.benchmark_trees import report_trees

MANNEQUIN = Path(__file__).resolve().parents[2] / "shared/data/gltf/mannequiny-0.3.0.glb"
ROUNDS, FRAMES_PER_ROUND = 15, 200
DYNAMICS_ROUNDS = 5
LAST_FRAME = ROUNDS * FRAMES_PER_ROUND + 1


def from_another_skeleton(rig: Any, clips: list[str]) -> list[str]:
    """Copies of the clips that were made for a rig of other proportions, and so are retargeted."""
    other = rig.copy()
    other.data = rig.data.copy()
    other.data.transform(Matrix.Diagonal((1.0, 1.0, 1.2, 1.0)))
    copies: list[Any] = [bpy.data.actions[name].copy() for name in clips]
    for action in copies:
        animgraph.set_source(action, other)
    return [action.name for action in copies]


def scene_with_copy(rig: Any, name: str) -> tuple[Any, Any]:
    """Each contender has a scene to itself, so that they can take turns."""
    scene, copy = bpy.data.scenes.new(name), rig.copy()
    copy.data = rig.data.copy()
    scene.collection.objects.link(copy)
    scene.frame_end = BAKE_FRAMES
    return scene, copy


def add_graph(rig: Any, graph: Graph) -> None:
    animgraph.attach(rig, build_tree(graph, "Four Clips"))
    sweep: dict[float, Any] = {frame: 0.2 if frame % 100 else 0.8 for frame in range(0, LAST_FRAME + 50, 50)}
    parameters.write_keys(rig, graph.parameters, {"mix": sweep})
    if problems := animgraph.problems(rig):
        raise SystemExit(str(problems[0]))


def frame_time(scene: Any, rig: Any, first: int) -> float:
    return statistics.fmean(frame_times(scene, rig, first, FRAMES_PER_ROUND))


def report(what: str, pairs: list[tuple[float, float]], target: float) -> None:
    theirs, ours = (statistics.median(column) * 1000 for column in zip(*pairs, strict=True))
    ratios = sorted(blender / graph for blender, graph in pairs)
    print(
        f"{what}: Blender {theirs:.3f} ms, AnimGraph {ours:.3f} ms: {statistics.median(ratios):.2f}x as fast "
        f"(rounds from {ratios[0]:.2f} to {ratios[-1]:.2f}; target {target:g})"
    )


def report_dynamics(nla: tuple[Any, Any]) -> None:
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
    firsts = range(1, DYNAMICS_ROUNDS * FRAMES_PER_ROUND, FRAMES_PER_ROUND)
    times = np.array(
        [[frame_times(*each, first, FRAMES_PER_ROUND) for each in (nla, *rigs)] for first in firsts]
    )
    means, worst = times.mean(axis=2), times.max(axis=2)
    for index, (name, (*_, target)) in enumerate(cases.items(), 1):
        base, what = (0, "NLA frames") if target else (1, "times 200 bones")
        mean, most = (np.median(each[:, index] / means[:, base]) for each in (means, worst))
        print(f"{name}: mean {mean:.2f}, worst {most:.2f} {what} (target {target or 10:g} at most)")


def report_matching(nla: tuple[Any, Any], clip: str) -> None:
    scene, rig = scene_with_copy(nla[1], "Matching")
    rig.animation_data_clear()
    add_graph(rig, matching_graph(scene, long_takes(rig, bpy.data.actions[clip])))
    firsts = range(1, LAST_FRAME, FRAMES_PER_ROUND)
    cost = statistics.median(frame_time(scene, rig, first) / frame_time(*nla, first) for first in firsts)
    print(f"Motion matching over {MOMENTS:,} frames: mean {cost:.2f} NLA frames (target 2 at most)")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--file", type=Path, default=MANNEQUIN, help="a file with one armature")
    parser.add_argument(
        "--clips", nargs=4, default=["idle", "run", "fight_idle", "fight_kick"], metavar="NAME"
    )
    parser.add_argument("--crowds", action="store_true", help="measure crowds, seeks and caches instead")
    parser.add_argument(
        "--controls", action="store_true", help="measure skeletal controls in a crowd instead"
    )
    parser.add_argument("--replay", action="store_true", help="measure a cold replay against 0.1.0 instead")
    parser.add_argument("--library", action="store_true", help="measure a graph of 500 clips instead")
    parser.add_argument(
        "--sizes", action="store_true", help="measure large trees and bakes of many rigs instead"
    )
    arguments = parser.parse_args()
    if arguments.replay:
        report_replay()
        return
    animgraph.register()
    with quiet():
        characters.open_file(arguments.file)
    source: Any = next(obj for obj in bpy.data.objects if obj.type == "ARMATURE")
    source.animation_data_clear()
    clips = [getattr(find_action(name), "name", "") for name in arguments.clips]
    if not all(clips):
        raise animgraph.AnimGraphError(f"{arguments.file} lacks one of {arguments.clips}")
    for action in bpy.data.actions:
        action.use_fake_user = True
    if arguments.library:
        report_library(source, clips)
        return
    if arguments.controls:
        report_controls(source, clips)
        return
    if arguments.sizes:
        report_trees(clips[0])
        report_many_rigs()
        return
    if arguments.crowds:
        print(f"Blender {bpy.app.version_string}, {platform.machine()}, {len(source.data.bones)} bones")
        report_crowds(source, clips)
        report_seeks()
        report_memory()
        return
    foreign = from_another_skeleton(source, clips)
    contenders = [scene_with_copy(source, name) for name in ("NLA", "Graph", "Controls", "Retargeted")]
    nla, graph, controlled, retargeted = contenders
    bpy.data.batch_remove(set(bpy.data.objects) - {rig for _, rig in contenders})
    add_graph(retargeted[1], four_clip_graph(foreign))
    add_strips(nla[1], clips, LAST_FRAME)
    add_graph(graph[1], four_clip_graph(clips))
    add_graph(controlled[1], with_controls(four_clip_graph(clips), controlled[1], LAST_FRAME))

    print(
        f"Blender {bpy.app.version_string}, {platform.machine()}, {len(nla[1].data.bones)} bones, no meshes"
    )
    firsts = range(1, LAST_FRAME, FRAMES_PER_ROUND)
    rounds = [[frame_time(*each, first) for each in contenders] for first in firsts]
    report("Four-clip frame", [(strips, clips) for strips, clips, *_ in rounds], 2)
    added = statistics.median((more - clips) / strips for strips, clips, more, _ in rounds)
    print(f"Two leg IKs and a Look At add {added:.2f} NLA frames (target 1 at most)")
    cost = statistics.median(other / clips for _, clips, _, other in rounds)
    print(f"Four retargeted clips cost {cost:.2f} times as much as the rig's own (target 1 at most)")
    report_dynamics(nla)
    report_matching(nla, clips[1])
    report_bake(nla, graph)


if __name__ == "__main__":
    try:
        main()
    except animgraph.AnimGraphError as error:
        raise SystemExit(f"{error}. Name a rig with --file and four of its actions with --clips") from None
