"""The speed of a bake against Blender's own, and how it grows with the number of rigs."""

import statistics
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import bpy

import animgraph
from animgraph.animgraph_addon.cli.quiet import quiet
from animgraph.animgraph_addon.editor.editing.build import build_tree
from animgraph.scripts.benchmark_clips import cost, selecting
from animgraph.scripts.benchmark_parts import enter

BAKE_FRAMES, ROUNDS = 1000, 7
FEW_RIGS, MANY_RIGS, CROWD_FRAMES = 20, 200, 20
#: Is given all the rigs of a crowd.
Work = Callable[[list[Any]], object]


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


def crowd_time(work: Work, count: int) -> float:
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
    for rig in rigs:
        animgraph.add_take(rig, "Slide", 1, CROWD_FRAMES)
    enter(scene, rigs[0])
    return cost(work, rigs)


def report_growth(what: str, work: Work, rounds: int) -> None:
    """It leaves another file open."""
    with quiet():
        crowd_time(work, 2)
        ratios = [crowd_time(work, MANY_RIGS) / crowd_time(work, FEW_RIGS) for _ in range(rounds)]
    ratio = statistics.median(ratios)
    print(f"{what}: {MANY_RIGS} rigs take {ratio:.1f} times as long as {FEW_RIGS} (target 12 at most)")


def report_many_rigs() -> None:
    report_growth("Baking", lambda rigs: animgraph.bake(rigs, 1, CROWD_FRAMES), 5)
    report_growth("With Final Transforms", lambda rigs: animgraph.bake(rigs, 1, CROWD_FRAMES, final=True), 3)
    report_growth("Baking takes", animgraph.bake_takes, 3)


def report_many_exports() -> None:
    with TemporaryDirectory() as folder:
        for suffix in (".fbx", ".glb"):
            export = partial(animgraph.export_takes, path=Path(folder, f"crowd{suffix}"))
            report_growth(f"Exporting to {suffix}", export, 3)
