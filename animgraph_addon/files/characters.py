"""Opening characters and clips in any supported format, and saving the result."""

from collections.abc import Iterable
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
from ..data.animation import animation_of
from ..data.frame_rates import note_rate, set_rate, whole_rate
from ..data.hierarchy import bone_shapes
from ..data.key_times import retime
from ..storage.armature import stored_map
from ..storage.settings import scene_rate
from .exporters import write
from .file_operations import cause, reading, run_file_operator
from .importers import Unanimated, before_animation, import_file
from .standing import face_front, stand_upright

INPUTS = (".blend", ".glb", ".gltf", ".vrm", ".vrma", ".fbx", ".bvh")


def open_file(path: Path, rate: float | None = None) -> Unanimated:
    """Open or import a file. Without a `rate`, the scene takes the file's own where it has one."""
    if (suffix := format_of(path)) == ".blend":
        run_file_operator(path, bpy.ops.wm.open_mainfile, load_ui=False)
        scene: Any = bpy.context.scene
        if rate:
            note_rate(bpy.data.actions, scene_rate(scene))
            set_rate(scene, rate)
        return Unanimated({}, {})
    bpy.ops.wm.read_homefile(use_empty=True)
    scene = bpy.context.scene
    if rate:
        set_rate(scene, rate)
    with before_animation() as unanimated:
        own_rate = import_file(path, scene)
    set_rate(scene, rate or own_rate)
    if suffix == ".vrm":
        for rig in (obj for obj in bpy.data.objects if obj.pose and stored_map(obj.data)):
            face_front(rig)
    if suffix == ".bvh":
        stand_upright(next(obj for obj in bpy.data.objects if obj.pose))
        return Unanimated({}, {})
    return unanimated


def append_blend(path: Path) -> None:
    """Add a .blend file's objects and actions to the open one."""
    libraries: Any = bpy.data.libraries
    try:
        with libraries.load(str(path.absolute())) as (source, target):
            target.actions, target.objects, target.scenes = source.actions, source.objects, source.scenes[:1]
    except (OSError, ValueError) as error:
        raise AnimGraphError(f"Cannot read {path}: {cause(error)}") from None
    for own in target.scenes:
        note_rate(filter(None, target.actions), scene_rate(own))


def files_in(paths: Iterable[Path], spared: Path) -> list[Path]:
    """The paths, with each folder replaced by those of its files that can be read, other than `spared`."""
    found = []
    for path in paths:
        if not path.is_dir():
            found.append(path)
            continue
        with reading(path):
            # Archives from macOS have a hidden twin of each file.
            listed = [each for each in sorted(path.iterdir()) if not each.name.startswith(".")]
        own = [each for each in listed if each.suffix.lower() in INPUTS and each.is_file()]
        if not (own := [each for each in own if not is_same_file(each, spared)]):
            raise AnimGraphError(f"The folder {path} has no files with clips: {', '.join(INPUTS)}")
        found += own
    return found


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


def format_of(path: Path) -> str:
    if not path.is_file():
        raise AnimGraphError(f"Cannot read {path}: there is no such file")
    if path.suffix.lower() not in INPUTS:
        raise AnimGraphError(f"Cannot read {path}: the formats known are {', '.join(INPUTS)}")
    return path.suffix.lower()
