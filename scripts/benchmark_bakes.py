"""The speed of a bake, against Blender's own."""

import statistics
from typing import Any

import bpy

from animgraph.animgraph_addon.cli.quiet import quiet
from animgraph.scripts.benchmark_parts import enter, seconds

BAKE_FRAMES, ROUNDS = 1000, 7


def nla_bake_time(scene: Any, rig: Any) -> float:
    enter(scene, rig)
    options: dict[str, Any] = {
        "only_selected": False,
        "bake_types": {"POSE"},
        "channel_types": {"LOCATION", "ROTATION", "SCALE"},
    }
    took = seconds(lambda: bpy.ops.nla.bake(frame_start=1, frame_end=BAKE_FRAMES, **options))
    bpy.data.actions.remove(rig.animation_data.action)
    return took


def graph_bake_time(scene: Any, rig: Any) -> float:
    enter(scene, rig)
    rig.animgraph.enabled = True
    operators: Any = bpy.ops
    return seconds(lambda: operators.animgraph.bake(frame_start=1, frame_end=BAKE_FRAMES))


def report_bake(nla: tuple[Any, Any], graph: tuple[Any, Any]) -> None:
    """Each is a scene with its rig."""
    with quiet():
        pairs = [(nla_bake_time(*nla), graph_bake_time(*graph)) for _ in range(ROUNDS)]
    theirs, ours = (statistics.median(column) * 1000 for column in zip(*pairs, strict=True))
    ratios = sorted(blender / graph for blender, graph in pairs)
    print(
        f"{BAKE_FRAMES}-frame bake: Blender {theirs:.0f} ms, AnimGraph {ours:.0f} ms: "
        f"{statistics.median(ratios):.2f}x as fast (from {ratios[0]:.2f} to {ratios[-1]:.2f}; target 12)"
    )
