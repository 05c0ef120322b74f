"""The tour's downloads: the demo character as a VRM file, and its walk on a skeleton with Mixamo's names."""

import json
from pathlib import Path
from typing import Any

import bpy

from animgraph.animgraph_addon.demo.clips import FRAME_RATE, add_clips
from animgraph.animgraph_addon.demo.figure import add_figure
from animgraph.runtime.formats.glb_header import read_json_size, with_header

#: By the demo's bone: its name in VRM and in Mixamo, after any side.
_NAMES = {
    "hips": ("hips", "Hips"),
    "spine": ("spine", "Spine"),
    "chest": ("chest", "Spine1"),
    "neck": ("neck", "Neck"),
    "head": ("head", "Head"),
    "shoulder": ("Shoulder", "Shoulder"),
    "upper_arm": ("UpperArm", "Arm"),
    "forearm": ("LowerArm", "ForeArm"),
    "hand": ("Hand", "Hand"),
    "thigh": ("UpperLeg", "UpLeg"),
    "shin": ("LowerLeg", "Leg"),
    "foot": ("Foot", "Foot"),
    "toe": ("Toes", "ToeBase"),
}
_SIDES = {"": "", "L": "Left", "R": "Right"}


def write_downloads(folder: Path) -> tuple[Path, Path]:
    """Returns the two files, and leaves the scene empty."""
    data, scene = bpy.data, bpy.context.scene
    assert scene
    data.batch_remove(data.objects[:])
    rig: Any = add_figure(scene.collection)
    names = {}
    for bone in rig.data.bones:
        part, _, side = bone.name.partition(".")
        if part in _NAMES:
            vrm, mixamo = _NAMES[part]
            names[bone.name] = _SIDES[side].lower() + vrm, f"mixamorig:{_SIDES[side]}{mixamo}"
    _write_vrm(folder / "Character.vrm", {bone: vrm for bone, (vrm, _) in names.items()})

    rig.animation_data_create().action = walk = add_clips(rig)["Walk"]
    for bone, (_, mixamo) in names.items():
        rig.data.bones[bone].name = mixamo
    before = scene.render.fps, scene.frame_start, scene.frame_end
    scene.render.fps, scene.frame_start, scene.frame_end = FRAME_RATE, 0, round(walk.frame_range.y)
    bpy.ops.export_scene.fbx(
        filepath=str(folder / "Walking.fbx"),
        object_types={"ARMATURE"},
        bake_anim_use_all_actions=False,
        bake_anim_use_nla_strips=False,
    )
    scene.render.fps, scene.frame_start, scene.frame_end = before
    data.batch_remove([*data.objects, *data.actions, *data.armatures, *data.meshes, *data.materials])
    return folder / "Character.vrm", folder / "Walking.fbx"


def _write_vrm(path: Path, human_bones: dict[str, str]) -> None:
    bpy.ops.export_scene.gltf(filepath=str(glb := path.with_suffix(".glb")))
    with glb.open("rb") as file:
        document, chunks = json.loads(file.read(read_json_size(file))), file.read()
    glb.unlink()
    nodes = {node["name"]: index for index, node in enumerate(document["nodes"])}
    table = {joint: {"node": nodes[bone]} for bone, joint in human_bones.items()}
    document["extensions"] = {"VRMC_vrm": {"specVersion": "1.0", "humanoid": {"humanBones": table}}}
    path.write_bytes(with_header(json.dumps(document).encode(), chunks))
