"""The speed of a bake against Blender's own, and how it grows with the number of rigs."""

import statistics
from typing import Any

import bpy

import animgraph
from animgraph.animgraph_addon.cli.quiet import quiet
from animgraph.animgraph_addon.editor.editing.build import build_tree
from animgraph.scripts.benchmark_clips import cost, selecting
from animgraph.scripts.benchmark_parts import enter

BAKE_FRAMES, ROUNDS = 1000, 7
FEW_RIGS, MANY_RIGS, CROWD_FRAMES = 20, 200, 20


def nla_bake_time(scene: Any, rig: Any) -> float:
    enter(scene, rig)
    options: dict[str, Any] = {
        "only_selected": False,
        "bake_types": {"POSE"},
        "channel_types": {"LOCATION", "ROTATION", "SCALE"},
    }
    took = cost(lambda: bpy.ops.nla.bake(frame_start=1, frame_end=BAKE_FRAMES, **options))
    bpy.data.actions.remove(rig.animation_data.action)
    return took


def graph_bake_time(scene: Any, rig: Any) -> float:
    enter(scene, rig)
    rig.animgraph.enabled = True
    operators: Any = bpy.ops
    return cost(lambda: operators.animgraph.bake(frame_start=1, frame_end=BAKE_FRAMES))


def first_bake_time(scene: Any, rig: Any) -> float:
    """With no earlier bake to check for edits, as `nla.bake` has none."""
    enter(scene, rig)
    operators: Any = bpy.ops
    operators.animgraph.clear_bake()
    return graph_bake_time(scene, rig)


def report_bake(nla: tuple[Any, Any], graph: tuple[Any, Any]) -> None:
    """Each is a scene with its rig."""
    with quiet():
        graph_bake_time(*graph)
        rounds = [
            (nla_bake_time(*nla), first_bake_time(*graph), graph_bake_time(*graph)) for _ in range(ROUNDS)
        ]
    for column, what in enumerate(("a first bake", "a bake that replaces another"), 1):
        ratios = sorted(times[0] / times[column] for times in rounds)
        print(
            f"{BAKE_FRAMES} frames, {what}: {statistics.median(ratios):.1f}x as fast as nla.bake "
            f"(rounds from {ratios[0]:.1f} to {ratios[-1]:.1f}; target 12)"
        )


def crowd_bake_time(count: int) -> float:
    """Of rigs with one bone, so that no work on their keys hides what grows with the square."""
    bpy.ops.wm.read_homefile(use_empty=True)
    scene: Any = bpy.context.scene
    armature = bpy.data.armatures.new("Rig")
    rigs: list[Any] = [bpy.data.objects.new("Rig", armature) for _ in range(count)]
    for rig in rigs:
        scene.collection.objects.link(rig)
    enter(scene, rigs[0])
    bpy.ops.object.mode_set(mode="EDIT")
    armature.edit_bones.new("Bone").tail = 0, 0, 1
    bpy.ops.object.mode_set(mode="OBJECT")
    for frame in (1, CROWD_FRAMES):
        rigs[0].pose.bones[0].location.x = frame
        rigs[0].pose.bones[0].keyframe_insert("location", frame=frame)
    animgraph.attach(rigs, build_tree(selecting([rigs[0].animation_data.action.name]), "Slide"))
    return cost(animgraph.bake, rigs, 1, CROWD_FRAMES)


def report_many_rigs() -> None:
    """It leaves another file open."""
    with quiet():
        ratio = statistics.median(crowd_bake_time(MANY_RIGS) / crowd_bake_time(FEW_RIGS) for _ in range(5))
    print(f"Baking {MANY_RIGS} rigs takes {ratio:.1f} times as long as {FEW_RIGS} (target 12 at most)")
