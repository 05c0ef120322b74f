"""Reading a file with Blender's own importers, and correcting what they get wrong."""

from collections.abc import Collection, Iterable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import bpy
from mathutils import Matrix

from ...runtime import AnimGraphError
from .. import versions
from ..data.animation import animation_of, strips
from ..data.frame_rates import note_rate, whole_rate
from ..data.key_times import retime
from ..storage.rig_backup import keep_in_file
from ..storage.settings import scene_rate
from .bvh_file import read_capture
from .file_operations import run_file_operator
from .gltf_file import plain_gltf


def import_file(path: Path, scene: Any) -> float:
    """Import into the open scene, and return the frame rate at which the new actions are keyed."""
    actions, objects = set(bpy.data.actions), set(bpy.data.objects)
    operators: Any = bpy.ops
    if path.suffix.lower() == ".bvh":
        rate = _import_capture(path)
    elif path.suffix.lower() == ".fbx":
        # The importer gives the scene the file's rate, but keys from frame 1 at the nearest whole one.
        run_file_operator(path, operators.import_scene.fbx)
        _stretch(set(bpy.data.actions) - actions, (rate := scene_rate(scene)) / scene.render.fps, 1)
    else:
        with whole_rate(scene) as keyed_rate:
            _import_gltf(path)
        _stretch(set(bpy.data.actions) - actions, (rate := scene_rate(scene)) / keyed_rate, 0)
        _fix_bone_children(set(bpy.data.objects) - objects)
    added = set(bpy.data.actions) - actions
    note_rate(added, rate)
    for action in added:
        keep_in_file(action)
    return rate


def _import_gltf(path: Path) -> None:
    operator: Any = bpy.ops.import_scene.gltf
    if (plain := plain_gltf(path)) is None:
        run_file_operator(path, operator)
    else:
        _import_copy(path, operator, path.name, plain)


def _import_copy(path: Path, operator: Any, name: str, data: bytes) -> None:
    try:
        # An importer may leave the file open, and Windows does not remove an open file.
        with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            (plain := Path(folder) / name).write_bytes(data)
            run_file_operator(path, operator, filepath=str(plain))
    except OSError as error:
        raise AnimGraphError(f"Cannot read {path}: no temporary copy can be made: {error.strerror}") from None


def _import_capture(path: Path) -> float:
    """The importer reads and prints in the system's code page, so it is given no name of the user's."""
    capture, context = read_capture(path), bpy.context
    operators: Any = bpy.ops
    _import_copy(path, operators.import_anim.bvh, "capture.bvh", capture.text.encode("ascii"))
    rig: Any = context.view_layer.objects.active  # type: ignore[union-attr]
    for stand_in, name in capture.names.items():
        rig.data.bones[stand_in].name = name
    action, name = rig.animation_data.action, path.stem.encode(errors="replace").decode()
    rig.name = rig.data.name = action.name = name
    for slot in getattr(action, "slots", ()):
        slot.name_display = rig.name
    return capture.rate


def _stretch(actions: Collection[Any], scale: float, origin: float) -> None:
    """Scale the times of these actions about a frame, with the strips that play them."""
    if scale == 1:
        return
    for action in actions:
        retime(versions.all_fcurves(action), lambda frames: (frames - origin) * scale + origin)
        action.update_tag()
    for animation in filter(None, map(animation_of, (*bpy.data.objects, *bpy.data.shape_keys))):
        for strip in (each for each in strips(animation.nla_tracks) if each.action in actions):
            for name in ("action_frame_start", "action_frame_end"):
                setattr(strip, name, (getattr(strip, name) - origin) * scale + origin)


def _fix_bone_children(objects: Iterable[Any]) -> None:
    """The glTF importer divides a bone's length by the armature's scale, but not its children's offset."""
    for obj in objects:
        if obj.parent_type == "BONE" and (scale := max(obj.parent.scale)) != 1:
            length = obj.parent.data.bones[obj.parent_bone].length
            obj.matrix_parent_inverse = Matrix.Translation((0.0, length * (scale - 1), 0.0))
