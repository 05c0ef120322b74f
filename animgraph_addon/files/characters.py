"""Opening characters and clips in any supported format, and saving the result."""

from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ...runtime import AnimGraphError
from ...runtime.analysis.reduction import Tolerance
from ...runtime.formats.glb_file import Cut, recut
from ...runtime.formats.text_files import replacing
from ...runtime.maths.arrays import Floats
from .. import versions
from ..clips.retarget_rigs import store_map
from ..clips.visual_keying import imported_poses
from ..data.animation import animation_of
from ..data.frame_rates import note_rate, set_rate, whole_rate
from ..data.hierarchy import bone_shapes
from ..data.key_times import retime
from ..storage.armature import StoredPose
from ..storage.settings import scene_rate
from .exporters import write
from .file_operations import cause, run_file_operator
from .importers import import_file
from .vrm_file import read_humanoid

INPUTS = (".blend", ".glb", ".gltf", ".vrm", ".fbx", ".bvh")


def open_file(path: Path, rate: float | None = None) -> dict[Any, StoredPose]:
    """Open or import a file. Without a `rate`, the scene takes the file's own where it has one.

    Returns the pose that an imported file gives each rig, which holds where its clips key nothing.
    """
    poses: dict[Any, StoredPose] = {}
    if _format(path) == ".blend":
        run_file_operator(path, bpy.ops.wm.open_mainfile, load_ui=False)
        scene: Any = bpy.context.scene
        if rate:
            note_rate(bpy.data.actions, scene_rate(scene))
    else:
        bpy.ops.wm.read_homefile(use_empty=True)
        scene = bpy.context.scene
        if rate:
            set_rate(scene, rate)
        with imported_poses() as poses:
            own_rate = import_file(path, scene)
        rate = rate or own_rate
        if path.suffix.lower() == ".vrm" and (table := read_humanoid(path)):
            for data in (data for data in bpy.data.armatures if table.get("hips", "") in data.bones):
                store_map(data, table)
    if rate:
        set_rate(scene, rate)
    return {} if _format(path) == ".bvh" else poses


def append_file(path: Path, scene: Any) -> None:
    """Add a file's objects and actions to the open one. The scene's frame rate may change."""
    if _format(path) != ".blend":
        import_file(path, scene)
        return
    libraries: Any = bpy.data.libraries
    try:
        with libraries.load(str(path.absolute())) as (source, target):
            target.actions, target.objects, target.scenes = source.actions, source.objects, source.scenes[:1]
    except (OSError, ValueError) as error:
        raise AnimGraphError(f"Cannot read {path}: {cause(error)}") from None
    for own in target.scenes:
        note_rate(filter(None, target.actions), scene_rate(own))


def save_file(
    path: Path, frames: tuple[int, int] | None = None, rate: float = 0.0, tolerance: Tolerance | None = None
) -> None:
    """An export holds what the scene plays as one animation. `frames` becomes the scene's range.

    Exporters resample it: at `rate` if that is given, and for a .glb file within any `tolerance`.
    """
    scene: Any = bpy.context.scene
    with replacing(path) as partial:
        if path.suffix.lower() == ".blend":
            if frames:
                # Under Time Stretching, the frames of keys are not the scene's.
                old, new = scene.render.frame_map_old, scene.render.frame_map_new
                _set_range(scene, -(-frames[0] * new // old), frames[1] * new // old)
            write(partial, path)
            return
        scene.render.frame_map_new = scene.render.frame_map_old
        first, last = frames or (scene.frame_start, scene.frame_end)
        seconds = _lay_out_samples(scene, first, last, rate)
        for shape in bone_shapes():
            for collection in shape.users_collection:
                collection.objects.unlink(shape)
        if path.suffix.lower() == ".glb":
            with whole_rate(scene) as written_rate:
                write(partial, path)
            recut(partial, [Cut("Baked", scene.frame_start, seconds, tolerance)], written_rate)
        else:
            write(partial, path)


def is_same_file(a: Path, b: Path) -> bool:
    """Also true through a link, or for another letter case on a disk that ignores case."""
    try:
        return a.samefile(b)
    except OSError:
        return False


def _lay_out_samples(scene: Any, first: int, last: int, rate: float) -> Floats:
    """Move the keys so that each sample is on a frame, and return the samples' times in seconds.

    Exporters write the whole frames of the scene's range, which cannot start below 0.
    """
    own_rate = scene_rate(scene)
    scale = rate / own_rate if rate else 1.0
    start, length = max(round(first * scale), 0), (last - first) * scale
    count = int(np.ceil(length - 0.01))

    def new_frames(frames: Floats) -> Floats:
        steps = (frames - first) * scale
        # The last step may be a short one, and is drawn out to a whole frame.
        return start + steps + np.interp(steps, (count - 1, length), (0, count - length))

    is_moved = start != first or scale != 1
    playing = (animation_of(block) for block in (*scene.objects, *bpy.data.shape_keys)) if is_moved else ()
    for action in {animation.action for animation in playing if animation and animation.action}:
        retime(versions.all_fcurves(action), new_frames)
        action.update_tag()
    if rate:
        set_rate(scene, rate)
    _set_range(scene, start, start + count)
    return (start + np.append(np.arange(count), length)) / (rate or own_rate)


def _set_range(scene: Any, first: int, last: int) -> None:
    scene.frame_start, scene.frame_end = first, last
    scene.frame_set(scene.frame_start)


def _format(path: Path) -> str:
    if not path.is_file():
        raise AnimGraphError(f"Cannot read {path}: there is no such file")
    if path.suffix.lower() not in INPUTS:
        raise AnimGraphError(f"Cannot read {path}: the formats known are {', '.join(INPUTS)}")
    return path.suffix.lower()
