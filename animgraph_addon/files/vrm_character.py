"""Adding a VRM character to the open file, with no VRM add-on."""

from pathlib import Path
from typing import Any

import bpy

from ...runtime import AnimGraphError
from ..storage import rig_samples
from .importers import import_file
from .standing import face_front
from .vrm_file import read_humanoid


def import_vrm(path: Path, context: Any) -> Any:
    """Returns the rig, which is named after the file and is the only object selected."""
    if "hips" not in read_humanoid(path):
        raise AnimGraphError(f"{path} is not a VRM character: it has no table of humanoid bones")
    if context.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")
    before = set(bpy.data.user_map())
    try:
        # A VRM's joints all have the world's axes, so by default every bone would point up.
        import_file(path, context.scene, bone_heuristic="TEMPERANCE")
    except AnimGraphError:
        bpy.data.batch_remove([each for each in bpy.data.user_map().keys() - before if each.id_type != "KEY"])
        raise
    added: set[Any] = set(bpy.data.objects) - before
    rig = max(
        (obj for obj in added if obj.type == "ARMATURE"), key=lambda obj: len(obj.data.animgraph.bone_map)
    )
    # Springs and colliders have nodes of their own, which are read from the file when they are wanted.
    needed = [obj for obj in added if obj.type != "EMPTY"]
    bpy.data.batch_remove(
        [obj for obj in added if not any(each in needed for each in (obj, *obj.children_recursive))]
    )
    face_front(rig)
    rig_samples.update(rig, ())
    if path.stem not in bpy.data.objects:
        rig.name = path.stem
    rig.show_in_front, rig.data.display_type = False, "STICK"
    context.view_layer.update()
    for obj in context.view_layer.objects:
        obj.select_set(obj == rig)
    context.view_layer.objects.active = rig
    return rig
