"""Write this release's files to tests/fixtures/RELEASE. Every later release must open and play them.

Run it in Blender 4.2, whose files all later ones read: python scripts/dev.py --blender 4.2 fixtures
"""

import json
import math
import shutil
import sys
import tomllib
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import bpy
from fixture_graph import KEYS, document

import animgraph
from animgraph.animgraph_addon import versions
from animgraph.animgraph_addon.data.keys import write_curve
from animgraph.animgraph_addon.data.paths import bone_property
from animgraph.animgraph_addon.editor.editing.build import build_tree
from animgraph.runtime import graph_from_json
from animgraph.runtime.formats.parameter_file import save_parameter_keys
from animgraph.runtime.nodes import NODE_TYPES

ROOT = Path(__file__).resolve().parents[1]
FRAMES = (1, 3, 5, 8, 12)
#: The parent and the head of each.
BONES: dict[str, tuple[str, float, float, float]] = {
    "root": ("", 0, 0, 0),
    "hips": ("root", 0, 0, 1),
    "spine": ("hips", 0, 0, 1.2),
    "head": ("spine", 0, 0, 1.6),
    "hat": ("root", 0, 0, 1.8),
    "tail.1": ("hips", 0, 0.2, 1),
    "tail.2": ("tail.1", 0, 0.4, 0.9),
    "tail.3": ("tail.2", 0, 0.6, 0.9),
}
for side, x in (("L", 0.1), ("R", -0.1)):
    BONES[f"thigh.{side}"] = ("hips", x, 0, 0.95)
    BONES[f"shin.{side}"] = (f"thigh.{side}", x, -0.05, 0.5)
    BONES[f"foot.{side}"] = (f"shin.{side}", x, 0, 0.08)
    BONES[f"toe.{side}"] = (f"foot.{side}", x, -0.15, 0.02)


def add_object(name: str, data: Any) -> Any:
    scene: Any = bpy.context.scene
    scene.collection.objects.link(obj := bpy.data.objects.new(name, data))
    return obj


def add_rig() -> Any:
    context: Any = bpy.context
    rig = context.view_layer.objects.active = add_object("Rig", bpy.data.armatures.new("Rig"))
    bpy.ops.object.mode_set(mode="EDIT")
    for name, (parent, x, y, z) in BONES.items():
        bone = rig.data.edit_bones.new(name)
        bone.head, bone.tail, bone.parent = (x, y, z), (x, y + 0.1, z), rig.data.edit_bones.get(parent)
    bpy.ops.object.mode_set(mode="OBJECT")
    for bone in rig.pose.bones:
        bone.rotation_mode = "XYZ"
    rig["glow"] = 0.0
    return rig


def add_clip(name: str, rig: Any, swings: dict[str, float], stride: float) -> None:
    action, frames = bpy.data.actions.new(name), range(0, 25, 3)
    slot = versions.ensure_slot(action, rig)
    for bone, swing in swings.items():
        angles = [swing * math.sin(math.tau * frame / 24) for frame in frames]
        write_curve(action, slot, bone_property(bone, "rotation_euler"), 0, frames, angles)
    write_curve(action, slot, bone_property("root", "location"), 1, [0, 24], [0, -stride])


def add_surroundings() -> None:
    path: Any = bpy.data.curves.new("Path", "CURVE")
    points = path.splines.new("POLY").points
    points.add(2)
    points.foreach_set("co", [0, 0, 0, 1, 0.5, -2, 0, 1, 2, -4, 0, 1])
    add_object("Path", path)
    mesh = bpy.data.meshes.new("Block")
    mesh.from_pydata([(0, 0, 0), (0.1, 0, 0), (0, 0.1, 0), (0, 0, 0.1)], [], [(0, 1, 2), (0, 1, 3)])
    context: Any = bpy.context
    block = context.view_layer.objects.active = add_object("Block", mesh)
    block.location = (0, -0.5, 2)
    bpy.ops.rigidbody.object_add(type="PASSIVE")


def poses(rig: Any) -> dict[str, Any]:
    """By frame, the upper three rows of each bone's matrix in the world, as Blender evaluates it."""
    context: Any = bpy.context
    found: dict[str, Any] = {}
    for frame in FRAMES:
        context.scene.frame_set(frame)
        shown = rig.evaluated_get(context.evaluated_depsgraph_get())
        matrices = {bone.name: shown.matrix_world @ bone.matrix for bone in shown.pose.bones}
        found[str(frame)] = {
            name: [round(part, 6) for row in matrix[:3] for part in row] for name, matrix in matrices.items()
        }
    context.scene.frame_set(FRAMES[0])
    return found


def write_fixtures(folder: Path) -> None:
    graph = graph_from_json(document())
    used = {node.type for canvas in (graph, *graph.groups.values()) for node in canvas.nodes.values()}
    if missing := NODE_TYPES.keys() - used:
        sys.exit(f"Add these types of node to scripts/fixture_graph.py: {', '.join(sorted(missing))}")
    bpy.ops.wm.read_homefile(use_empty=True)
    rig = add_rig()
    add_clip("Walk", rig, {"thigh.L": 0.4, "thigh.R": -0.4, "shin.L": 0.1, "spine": 0.1}, 1.0)
    add_clip("Wave", rig, {"spine": -0.3, "head": 0.4, "hips": 0.1}, 0.25)
    add_surroundings()
    scene: Any = bpy.context.scene
    scene.frame_end = FRAMES[-1]
    animgraph.attach(rig, tree := build_tree(graph, "Everything"))
    save_parameter_keys(folder / "parameters.csv", graph.parameters, KEYS)
    animgraph.import_parameters(rig, folder / "parameters.csv")
    animgraph.record_inputs(rig)
    animgraph.export_graph(tree, folder / "graph.json")
    lines = (f'"{frame}": {json.dumps(pose)}' for frame, pose in poses(rig).items())
    (folder / "poses.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
    if errors := [str(problem) for problem in animgraph.problems(rig) if problem.is_error]:
        sys.exit("\n".join(errors))
    bpy.ops.wm.save_as_mainfile(filepath=str(folder / "scene.blend"), compress=True, copy=True)


def main() -> None:
    if bpy.app.version[:2] != (4, 2):
        sys.exit("Run this in Blender 4.2, which cannot read the files of all later ones")
    animgraph.register()
    release = tomllib.loads((ROOT / "blender_manifest.toml").read_text())["version"]
    # Nothing is replaced unless all went well.
    with TemporaryDirectory() as folder:
        write_fixtures(Path(folder))
        (kept := ROOT / "tests/fixtures" / release).mkdir(parents=True, exist_ok=True)
        for path in Path(folder).iterdir():
            shutil.copyfile(path, kept / path.name)
    print(f"Wrote {kept}")


if __name__ == "__main__":
    main()
