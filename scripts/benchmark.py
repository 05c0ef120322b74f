"""Measure AnimGraph against Blender's own tools.

    python scripts/dev.py benchmark [PART...] [--file RIG.glb --clips A B C D]

Times depend on the machine, so only the ratios are results. docs/performance.md has the method.
"""

import argparse
import platform
from collections.abc import Callable
from pathlib import Path
from typing import Any

import bpy

import animgraph
from animgraph.animgraph_addon.cli.quiet import quiet
from animgraph.animgraph_addon.clips.actions import find_action
from animgraph.animgraph_addon.files import characters
from animgraph.scripts.benchmark_bakes import report_bake, report_many_exports, report_many_rigs
from animgraph.scripts.benchmark_clips import report_library
from animgraph.scripts.benchmark_controls import report_controls
from animgraph.scripts.benchmark_crowds import report_crowd, report_large_crowds, report_memory, report_seeks
from animgraph.scripts.benchmark_edits import report_edits
from animgraph.scripts.benchmark_frames import nla_and_graph, report_dynamics, report_frames, report_matching
from animgraph.scripts.benchmark_graphs import report_graphs
from animgraph.scripts.benchmark_replay import report_replay
from animgraph.scripts.benchmark_trees import report_trees

MANNEQUIN = Path(__file__).resolve().parents[2] / "shared/data/gltf/mannequiny-0.3.0.glb"
#: Is given the rig of a file that was just opened, and the names of four of its clips. Prints its figures.
Part = Callable[[Any, list[str]], None]
PARTS: dict[str, Part] = {
    "edits": lambda *_: report_edits(),
    "replay": lambda *_: report_replay(),
    "frames": report_frames,
    "crowd": report_crowd,
    "controls": report_controls,
    "bake": lambda rig, clips: report_bake(*nla_and_graph(rig, clips)),
    "many-bakes": lambda *_: report_many_rigs(),
    "dynamics": report_dynamics,
    "library": report_library,
    "trees": lambda _, clips: report_trees(clips[0]),
    "graphs": report_graphs,
}
#: These run only when they are named.
FURTHER_PARTS: dict[str, Part] = {
    "matching": report_matching,
    "large-crowds": report_large_crowds,
    "many-exports": lambda *_: report_many_exports(),
    "seeks": lambda *_: report_seeks(),
    "memory": lambda *_: report_memory(),
}


def open_rig(path: Path, names: list[str]) -> tuple[Any, list[str]]:
    with quiet():
        characters.open_file(path)
    rig: Any = next(obj for obj in bpy.data.objects if obj.type == "ARMATURE")
    rig.animation_data_clear()
    clips = [getattr(find_action(name), "name", "") for name in names]
    if not all(clips):
        raise animgraph.AnimGraphError(f"{path} lacks one of {names}")
    for action in bpy.data.actions:
        action.use_fake_user = True
    return rig, clips


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    about = f"by default {', '.join(PARTS)}. There are also {', '.join(FURTHER_PARTS)}"
    parser.add_argument("parts", nargs="*", metavar="PART", help=about)
    parser.add_argument("--file", type=Path, default=MANNEQUIN, help="a file with one armature")
    parser.add_argument(
        "--clips", nargs=4, default=["idle", "run", "fight_idle", "fight_kick"], metavar="NAME"
    )
    arguments, parts = parser.parse_args(), PARTS | FURTHER_PARTS
    if unknown := [name for name in arguments.parts if name not in parts]:
        parser.error(f"there is no part '{unknown[0]}'; choose from {', '.join(parts)}")
    animgraph.register()
    print(f"Blender {bpy.app.version_string}, {platform.machine()}, {arguments.file.name}")
    for name in arguments.parts or PARTS:
        print(f"\n[{name}]", flush=True)
        parts[name](*open_rig(arguments.file, arguments.clips))


if __name__ == "__main__":
    try:
        main()
    except animgraph.AnimGraphError as error:
        raise SystemExit(f"{error}. Name a rig with --file and four of its actions with --clips") from None
