"""Import Clips: loading only the actions of many files, each with the skeleton that it was made for."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import bpy

from ....runtime import AnimGraphError
from ....runtime.rig.recognition.body import body_of
from ...editor import groups
from ...files import characters
from ...files.file_takes import import_takes
from ...files.importers import before_animation, import_file, read_clip_file
from ...jobs import Job, part
from ...live.session import session
from ...storage import ownership
from ...storage.armature import StoredPose, read_pose, read_skeleton
from ...storage.settings import graph_of
from .gathering import Found, gather_actions, gather_takes
from .naming import clip_names, free_name, names_freed, namesake, rename_lone_clips
from .object_motion import lift_scale
from .sources import remember
from .weeding import drop_t_pose, without_reference_poses, without_repeats


@dataclass
class Imported:
    actions: list[Any] = field(default_factory=list)
    #: A message for each file that gave no clips, other than those in `characters`.
    errors: list[str] = field(default_factory=list)
    #: The files that hold only a character, as one in a folder of clips often does.
    characters: list[Path] = field(default_factory=list)
    #: The actions that have lost a T-pose.
    trimmed: list[Any] = field(default_factory=list)
    #: The names that an earlier action has had to give up.
    displaced: list[tuple[Path, str]] = field(default_factory=list)
    #: Each action that is the only one of its file, with the names of its take and of that file.
    lone: dict[Any, tuple[str, str]] = field(default_factory=dict)


class _Contents(NamedTuple):
    clips: list[Found]
    #: Where the file has the bones that a take does not key.
    poses: dict[Any, StoredPose]
    has_character: bool


def import_clips(paths: Sequence[Path], drops_t_pose: bool = True, displaces: bool = False) -> Job[Imported]:
    """Takes files and folders, and raises AnimGraphError if none of them has a clip.

    A new clip whose name is taken gets another, unless it `displaces` the earlier one.
    """
    if bpy.context.mode.startswith("EDIT"):
        raise AnimGraphError("Clips cannot be imported in Edit mode")
    paths = characters.files_in(paths, Path(bpy.data.filepath))
    imported, names = Imported(), {action: action.name for action in bpy.data.actions if not action.library}
    try:
        for index, path in enumerate(paths):
            yield index / len(paths)
            try:
                yield from part(_import_file(path, imported, drops_t_pose, displaces), index, len(paths))
            except AnimGraphError as error:
                imported.errors.append(str(error))
    except BaseException:
        helpers = _helpers(imported.actions)
        bpy.data.batch_remove(imported.actions)
        bpy.data.batch_remove([block for block in helpers if not block.users])
        for action, name in names.items():
            action.name = name
        raise
    if paths and not imported.actions:
        still = (f"{path} has no animation, only a character at rest" for path in imported.characters)
        raise AnimGraphError(". ".join((*imported.errors, *still)))
    rename_lone_clips(imported.lone)
    return imported


def _import_file(path: Path, imported: Imported, drops_t_pose: bool, displaces: bool) -> Job[None]:
    """Only what the file brought is removed again, as more may be made while this work is paused."""
    before, added, kept = set(bpy.data.user_map()), set[Any](), set[Any]()
    suffix = characters.format_of(path)
    try:
        with _scene_restored() as scene, names_freed():
            try:
                clips, poses, has_character = _read(path, scene, drops_t_pose)
            finally:
                added |= bpy.data.user_map().keys() - before
        if not clips and has_character:
            imported.characters.append(path)
        elif not clips:
            raise AnimGraphError(f"{path} has no animation")
        trimmed = [clip.action for clip in clips if drops_t_pose and drop_t_pose(clip)]
        rigs = list(dict.fromkeys(clip.rig for clip in clips if clip.rig))
        for index, rig in enumerate(rigs):
            own = [clip.action for clip in clips if clip.rig == rig]
            # A BVH file does not state its unit.
            unit = body_of(read_skeleton(rig)).likely_unit if suffix == ".bvh" else None
            yield from part(remember(own, rig, path.stem, unit, poses.get(rig)), index, len(rigs))
        for clip, name in zip(clips, clip_names(clips, path.stem, suffix == ".blend"), strict=True):
            if displaces:
                _displace(clip.action, name, path, imported)
            else:
                clip.action.name = free_name(name, clip.action)
            if len(clips) == 1 and suffix != ".blend" and not displaces:
                imported.lone[clip.action] = name, path.stem
            ownership.keep(clip.action)
            kept |= {clip.action, *_helpers([clip.action])}
        imported.actions += [clip.action for clip in clips]
        imported.trimmed += trimmed
    finally:
        spare = (added & bpy.data.user_map().keys()) - kept
        spare |= _helpers(each for each in spare if isinstance(each, bpy.types.Action)) - before - kept
        bpy.data.batch_remove([block for block in spare if block.id_type != "KEY"])
        session.mark_all_dirty()


def _read(path: Path, scene: Any, drops_t_pose: bool) -> _Contents:
    suffix, actions, objects = path.suffix.lower(), set(bpy.data.actions), set(bpy.data.objects)
    if suffix not in (".blend", ".bvh"):
        clips, poses, has_mesh = _read_takes(path, scene)
    else:
        if suffix == ".blend":
            characters.append_blend(path)
        else:
            import_file(path, scene)
        rigs: list[Any] = [obj for obj in set(bpy.data.objects) - objects if obj.type == "ARMATURE"]
        for rig in filter(graph_of, rigs):
            rig.animgraph.graph = None
        clips = gather_actions(sorted(set(bpy.data.actions) - actions, key=str), rigs)
        if suffix == ".blend":
            return _Contents(clips, {}, bool(rigs))
        clips[0].take, poses, has_mesh = "", {}, False
    moving = without_reference_poses(clips, path.stem, has_mesh) if drops_t_pose else clips
    return _Contents(moving, poses, has_mesh or bool(clips))


def _read_takes(path: Path, scene: Any) -> _Contents:
    if not (file := read_clip_file(path)).takes:
        return _Contents([], {}, file.has_mesh)
    earlier = set(bpy.data.objects)
    with before_animation() as (poses, placements):
        takes = import_takes(path, file, scene)
    for obj, matrix in placements.items():
        obj.animation_data.action, obj.matrix_basis = None, matrix
    clips = without_repeats(gather_takes(takes, set(bpy.data.objects) - earlier))
    # No action has changed the pose of a rig that the first take leaves out.
    poses = {rig: poses.get(rig) or read_pose(rig) for rig in {clip.rig for clip in clips} if rig}
    for rig, pose in poses.items():
        lift_scale(rig, pose, [clip.action for clip in clips if clip.rig == rig], file.dropped_scales)
    return _Contents(
        sorted(clips, key=lambda clip: clip.take.rpartition("|")[2].lower()), poses, file.has_mesh
    )


def _displace(action: Any, name: str, path: Path, imported: Imported) -> None:
    if earlier := namesake(name, action):
        imported.displaced.append((path, name))
        earlier.name = free_name(f"{earlier.name} (earlier)", earlier)
        ownership.keep(earlier)
    action.name = free_name(name, action)
    for tree in groups.all_trees() if earlier else ():
        if not tree.is_locked:
            tree.replace_action(earlier, action)


def _helpers(actions: Iterable[Any]) -> set[Any]:
    return {block for each in actions for block in (each.animgraph.solved, each.animgraph.skeleton) if block}


@contextmanager
def _scene_restored() -> Iterator[Any]:
    """Importers select what they make, and some set the frame rate or stop in Edit mode."""
    context: Any = bpy.context
    scene, layer = context.scene, context.view_layer
    active, selected, is_posing = layer.objects.active, layer.objects.selected[:], context.mode == "POSE"
    saved = [(scene.render, "fps"), (scene.render, "fps_base"), (scene, "frame_start"), (scene, "frame_end")]
    values = [getattr(*each) for each in saved]
    _set_mode("OBJECT")
    try:
        yield scene
    finally:
        _set_mode("OBJECT")
        for (owner, name), value in zip(saved, values, strict=True):
            setattr(owner, name, value)
        for obj in filter(None, layer.objects):
            obj.select_set(obj in selected)
        layer.objects.active = active
        _set_mode("POSE" if is_posing else "OBJECT")


def _set_mode(mode: Any) -> None:
    operator: Any = bpy.ops.object.mode_set
    if (active := bpy.context.object) and active.mode != mode and operator.poll():
        operator(mode=mode)
