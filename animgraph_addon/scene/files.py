"""Opening characters and clips in any supported format, and saving the result."""

import math
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import bpy
import numpy as np

from ...runtime import AnimGraphError
from ...runtime.glb_file import Cut, recut
from ...runtime.reduction import Tolerance
from ...runtime.text_files import replacing
from .. import versions
from .animation import animation_of
from .builds import store_map
from .bvh_file import read_capture
from .curves import key_array
from .settings import scene_rate
from .vrm_file import read_humanoid

INPUTS = (".blend", ".glb", ".gltf", ".vrm", ".fbx", ".bvh")


def set_rate(scene: Any, rate: float) -> None:
    scene.render.fps = max(round(rate), 1)
    scene.render.fps_base = scene.render.fps / rate


def open_file(path: Path, rate: float | None = None) -> None:
    """Make it the open file. Without a `rate`, the scene takes the file's own where it has one."""
    if _format(path) == ".blend":
        _attempt(path, bpy.ops.wm.open_mainfile, load_ui=False)
        scene: Any = bpy.context.scene
        if rate:
            _note_rate(bpy.data.actions, scene_rate(scene))
    else:
        bpy.ops.wm.read_homefile(use_empty=True)
        scene = bpy.context.scene
        if rate:
            set_rate(scene, rate)
        own_rate = _import(path, scene)
        rate = rate or own_rate
        if path.suffix.lower() == ".vrm" and (table := read_humanoid(path)):
            for data in (data for data in bpy.data.armatures if table.get("hips", "") in data.bones):
                store_map(data, table)
    if rate:
        set_rate(scene, rate)


def bring_in(path: Path, scene: Any) -> None:
    """Add a file's objects and actions to the open one. The scene's frame rate may change."""
    if _format(path) != ".blend":
        _import(path, scene)
        return
    libraries: Any = bpy.data.libraries
    try:
        with libraries.load(str(path.absolute())) as (source, target):
            target.actions, target.objects, target.scenes = source.actions, source.objects, source.scenes[:1]
    except (OSError, ValueError) as fault:
        raise AnimGraphError(f"Cannot read {path}: {_cause(fault)}") from None
    for own in target.scenes:
        _note_rate(filter(None, target.actions), scene_rate(own))


def save_file(
    path: Path, frames: tuple[int, int] | None = None, rate: float = 0.0, tolerance: Tolerance | None = None
) -> None:
    """An export holds what the scene plays as one animation. `frames` becomes the scene's range.

    Exporters sample it anew: at `rate` if that is given, and for a .glb file within any `tolerance`.
    """
    scene: Any = bpy.context.scene
    is_export = path.suffix.lower() != ".blend"
    old, new = scene.render.frame_map_old, scene.render.frame_map_new
    if is_export:
        # Under Time Stretching, the frames of keys are not the scene's.
        scene.render.frame_map_new = old
    elif frames:
        frames = -(-frames[0] * new // old), frames[1] * new // old
    if frames:
        _set_range(scene, *frames, is_export, rate * is_export)
    for shape in bone_shapes() if is_export else ():
        for collection in shape.users_collection:
            collection.objects.unlink(shape)
    with replacing(path) as partial:
        write(partial, path)
        if tolerance and path.suffix.lower() == ".glb":
            seconds = np.arange(scene.frame_start, scene.frame_end + 1) / scene_rate(scene)
            recut(partial, [Cut("Baked", scene.frame_start, seconds, tolerance)], scene_rate(scene))


def write(partial: Path, path: Path, **more: Any) -> None:
    """Write what is to become `path`. `more` are options for the exporter."""
    operators: Any = bpy.ops
    if path.suffix.lower() == ".blend":
        operator, options = operators.wm.save_as_mainfile, {"copy": True, "compress": True}
    elif path.suffix.lower() == ".glb":
        operator, options = operators.export_scene.gltf, _GLTF_OPTIONS
        scene: Any = bpy.context.scene
        if "collection" not in more and any(obj.constraints for obj in scene.objects):
            # Otherwise only objects with keys are sampled, and a prop that a constraint holds stays behind.
            options = options | {"export_bake_animation": True}
    else:
        operator, options = operators.export_scene.fbx, _FBX_OPTIONS
    partial.touch()  # Fails with the system's own reason, where an exporter gives a traceback.
    partial.unlink()
    _attempt(path, operator, "write", filepath=str(partial.absolute()), **options | more)


def bone_shapes() -> set[Any]:
    """Such as the icosphere of the glTF importer. They are no part of a character."""
    return {bone.custom_shape for obj in bpy.data.objects if obj.pose for bone in obj.pose.bones} - {None}


def is_same_file(a: Path, b: Path) -> bool:
    """Also by way of a link, or in another letter case where the disk ignores that."""
    try:
        return a.samefile(b)
    except OSError:
        return False


def _set_range(scene: Any, first: int, last: int, must_be_whole: bool, rate: float) -> None:
    # A scene's range cannot start below 0, and exporters write its whole frames. So move the keys onto those.
    scale = rate / scene_rate(scene) if rate else 1.0
    start = max(round(first * scale), 0) if must_be_whole else first
    is_moved = start != first or scale != 1
    playing = (animation_of(block) for block in (*scene.objects, *bpy.data.shape_keys)) if is_moved else ()
    for action in {animation.action for animation in playing if animation and animation.action}:
        for curve in versions.all_fcurves(action):
            for name in ("co", "handle_left", "handle_right"):
                points = key_array(curve.keyframe_points, name)
                points[::2] = (points[::2] - first) * scale + start
                curve.keyframe_points.foreach_set(name, points)
        action.update_tag()
    if rate:
        set_rate(scene, rate)
    scene.frame_start, scene.frame_end = start, start + math.ceil((last - first) * scale - 0.01)
    scene.frame_set(scene.frame_start)


_GLTF_OPTIONS: dict[str, Any] = {
    "export_format": "GLB",
    "export_animation_mode": "ACTIVE_ACTIONS",
    "export_nla_strips_merged_animation_name": "Baked",
    # Otherwise Blender 4.2 merges every action in the file into the one animation.
    "export_anim_single_armature": False,
    "export_frame_range": True,
    "export_optimize_animation_size": False,
    "use_active_scene": True,
}
_FBX_OPTIONS: dict[str, Any] = {
    "add_leaf_bones": False,
    "bake_anim_use_all_actions": False,
    "bake_anim_use_nla_strips": False,
    "bake_anim_simplify_factor": 0.0,
}


def _format(path: Path) -> str:
    if not path.is_file():
        raise AnimGraphError(f"Cannot read {path}: there is no such file")
    if path.suffix.lower() not in INPUTS:
        raise AnimGraphError(f"Cannot read {path}: the formats known are {', '.join(INPUTS)}")
    return path.suffix.lower()


def _import(path: Path, scene: Any) -> float:
    """Import into the open scene, and return the frame rate at which the new actions are keyed."""
    before = set(bpy.data.actions)
    operators: Any = bpy.ops
    if _format(path) == ".bvh":
        with TemporaryDirectory() as folder:
            (text, rate), plain = read_capture(path), Path(folder) / path.name
            plain.write_text(text, encoding="utf-8")
            _attempt(path, operators.import_anim.bvh, filepath=str(plain))
    else:
        # The glTF importer converts times to the scene's rate. The FBX importer sets the scene's rate.
        _attempt(path, operators.import_scene.fbx if _format(path) == ".fbx" else operators.import_scene.gltf)
        rate = scene_rate(scene)
    added = set(bpy.data.actions) - before
    _note_rate(added, rate)
    for action in added:
        action.use_fake_user |= not action.users
    return rate


def _note_rate(actions: Any, rate: float) -> None:
    for action in actions:
        if not action.animgraph.frame_rate:
            action.animgraph.frame_rate = rate


def _attempt(path: Path, operator: Any, verb: str = "read", **options: Any) -> None:
    try:
        result = operator(**{"filepath": str(path.absolute()), **options})
    except RuntimeError as fault:
        raise AnimGraphError(f"Cannot {verb} {path}: {_cause(fault)}") from None
    except AttributeError:
        raise AnimGraphError(
            f"Cannot {verb} {path}: Blender's add-on for that format is not enabled"
        ) from None
    if "FINISHED" not in result:
        raise AnimGraphError(f"Cannot {verb} {path}")


def _cause(fault: Exception) -> str:
    """The one line that matters in an operator's report, which may be a whole traceback."""
    lines: Sequence[str] = [
        line for line in str(fault).splitlines() if line and not line.startswith("Location:")
    ]
    if "Traceback" in str(fault):
        return f"the file is damaged or not supported ({lines[-1].strip()})"
    return lines[0].removeprefix("Error: ") if lines else "Blender gave no reason"
