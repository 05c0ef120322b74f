"""Reading a file with Blender's own importers, and correcting what they get wrong."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import bpy
from mathutils import Matrix

from ...runtime import AnimGraphError
from .. import versions
from ..clips.retarget_rigs import store_map
from ..data.animation import animation_of, strips
from ..data.frame_rates import note_rate, whole_rate
from ..data.handler_lists import before_each_update
from ..data.key_times import retime
from ..storage.armature import StoredPose, read_pose
from ..storage.rig_backup import keep_in_file
from ..storage.settings import scene_rate
from .bvh_file import read_capture
from .clip_file import ClipFile
from .fbx_file import fbx_for_clips
from .file_operations import run_file_operator
from .gltf_file import gltf_for_character, gltf_for_clips


class Unanimated(NamedTuple):
    """An imported file as it is where its clips key nothing."""

    poses: dict[Any, StoredPose]
    #: The transform of each object that the importer left playing an action.
    placements: dict[Any, Matrix]


def import_file(path: Path, scene: Any, **gltf_options: Any) -> float:
    """Import into the open scene, and return the frame rate at which the new actions are keyed."""
    if path.suffix.lower() == ".bvh":
        actions = set(bpy.data.actions)
        return _note_new(actions, _import_capture(path))
    if path.suffix.lower() == ".fbx":
        return _import_fbx(path, scene)
    return _import_gltf(path, scene, *gltf_for_character(path), **gltf_options)


def read_clip_file(path: Path) -> ClipFile:
    return fbx_for_clips(path) if path.suffix.lower() == ".fbx" else gltf_for_clips(path)


def import_clip_file(path: Path, file: ClipFile, scene: Any) -> None:
    if path.suffix.lower() == ".fbx":
        _import_fbx(path, scene, file.data)
    else:
        _import_gltf(path, scene, file.data, file.bone_map, disable_bone_shape=True)


@contextmanager
def before_animation() -> Iterator[Unanimated]:
    """Collect how each object stands that the block imports, before its first action overrides that."""
    earlier, found = set(bpy.data.objects), Unanimated({}, {})

    def note(*_: Any) -> None:
        for obj in set(bpy.data.objects) - earlier - found.placements.keys():
            if obj.animation_data and obj.animation_data.action:
                found.placements[obj] = obj.matrix_basis.copy()
                if obj.pose:
                    found.poses[obj] = read_pose(obj)

    with before_each_update(note):
        yield found
    note()


def _import_fbx(path: Path, scene: Any, data: bytes | None = None) -> float:
    actions, operator = set(bpy.data.actions), bpy.ops.import_scene.fbx
    if data is None:
        run_file_operator(path, operator)
    else:
        _import_copy(path, operator, "clips.fbx", data, use_image_search=False)
    # The importer gives the scene the file's rate, but keys from frame 1 at the nearest whole one.
    _stretch(set(bpy.data.actions) - actions, (rate := scene_rate(scene)) / scene.render.fps, 1)
    return _note_new(actions, rate)


def _import_gltf(path: Path, scene: Any, data: bytes, bone_map: dict[str, str], **options: Any) -> float:
    actions, objects = set(bpy.data.actions), set(bpy.data.objects)
    with whole_rate(scene) as keyed_rate:
        _import_copy(path, bpy.ops.import_scene.gltf, path.name, data, **options)
    _stretch(set(bpy.data.actions) - actions, (rate := scene_rate(scene)) / keyed_rate, 0)
    added: set[Any] = set(bpy.data.objects) - objects
    if "bone_heuristic" not in options:
        _fix_bone_children(added)
    for rig in (
        obj for obj in added if obj.type == "ARMATURE" and bone_map.get("hips", "") in obj.data.bones
    ):
        store_map(rig.data, bone_map)
    return _note_new(actions, rate)


def _note_new(earlier: set[Any], rate: float) -> float:
    added = set(bpy.data.actions) - earlier
    note_rate(added, rate)
    for action in added:
        keep_in_file(action)
    return rate


def _import_copy(path: Path, operator: Any, name: str, data: bytes, **options: Any) -> None:
    try:
        # An importer may leave the file open, and Windows does not remove an open file.
        with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            (plain := Path(folder) / name).write_bytes(data)
            run_file_operator(path, operator, filepath=str(plain), **options)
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
