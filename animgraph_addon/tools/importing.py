"""Import Clips: loading only the actions of many files, each with the skeleton that it was made for."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ...runtime import AnimGraphError, Layout
from ...runtime.maths import rotations
from ...runtime.names import normal, truncated
from ...runtime.rig.recognition.body import body_of
from .. import versions
from ..clips import retarget_rigs
from ..clips.actions import bone_channel, choose_slots, is_clip, read_clip
from ..clips.visual_keying import imported_poses, key_visually, needs_visual_keying
from ..editor import groups
from ..files import characters
from ..jobs import Job, part
from ..live.session import session
from ..storage import ownership, rig_samples
from ..storage.armature import StoredPose, read_skeleton
from ..storage.settings import graph_of

#: What exporters call a take that was never given a name.
_NAMELESS = re.compile(
    r"(mixamo\.com|Take ?\d+|Scene|Unreal Take|Anim(ation)?[_ ]?\d*|\w*Action|Layer0)(\.\d+)?"
)


@dataclass
class Imported:
    actions: list[Any] = field(default_factory=list)
    #: An error message for each file that could not be read.
    errors: list[str] = field(default_factory=list)
    #: The actions that have lost a T-pose.
    trimmed: list[Any] = field(default_factory=list)
    #: The names that an earlier action has had to give up.
    displaced: list[tuple[Path, str]] = field(default_factory=list)


def import_clips(paths: Sequence[Path], drops_t_pose: bool = True, displaces: bool = False) -> Job[Imported]:
    """A new clip whose name is taken gets a number, unless it `displaces` the earlier one."""
    if bpy.context.mode.startswith("EDIT"):
        raise AnimGraphError("Clips cannot be imported in Edit mode")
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
    return imported


def _import_file(path: Path, imported: Imported, drops_t_pose: bool, displaces: bool) -> Job[None]:
    """Only what the file brought is removed again, as more may be made while this work is paused."""
    before, added, kept = set(bpy.data.user_map()), set[Any](), set[Any]()
    try:
        with _scene_restored() as scene, _names_freed():
            try:
                with imported_poses() as poses:
                    characters.append_file(path, scene)
            finally:
                added |= bpy.data.user_map().keys() - before
            rigs: list[Any] = [
                each for each in added if isinstance(each, bpy.types.Object) and each.type == "ARMATURE"
            ]
            for rig in filter(graph_of, rigs):
                rig.animgraph.graph = None
            actions: list[Any] = sorted(
                (a for a in added if isinstance(a, bpy.types.Action) and is_clip(a)), key=str
            )
            names = _clip_names(path, actions, rigs)
        if not actions:
            raise AnimGraphError(f"{path} has no animation")
        trimmed = [each for each in actions if drops_t_pose and _drop_t_pose(each, _owner(each, rigs))]
        for index, rig in enumerate(rigs):
            own = [action for action in actions if _owner(action, rigs) == rig]
            # A BVH file does not state its unit.
            unit = body_of(read_skeleton(rig)).likely_unit if path.suffix.lower() == ".bvh" else None
            pose = None if path.suffix.lower() in (".blend", ".bvh") else poses.get(rig)
            yield from part(remember(own, rig, path.stem, unit, pose), index, len(rigs))
        for action, name in zip(actions, names, strict=True):
            if earlier := displaces and _namesake(name, action):
                imported.displaced.append((path, name))
                earlier.name = _free_name(f"{earlier.name} (earlier)", earlier)
                ownership.keep(earlier)
            action.name = _free_name(name, action)
            ownership.keep(action)
            for tree in groups.all_trees() if earlier else ():
                if not tree.is_locked:
                    tree.replace_action(earlier, action)
            kept |= {action, action.animgraph.skeleton, action.animgraph.solved}
        imported.actions += actions
        imported.trimmed += trimmed
    finally:
        spare = (added & bpy.data.user_map().keys()) - kept
        spare |= _helpers(each for each in spare if isinstance(each, bpy.types.Action)) - before - kept
        bpy.data.batch_remove([block for block in spare if block.id_type != "KEY"])
        session.mark_all_dirty()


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


@contextmanager
def _names_freed() -> Iterator[None]:
    """Rename all actions for the block, so that imported ones arrive with their own names and no number."""
    earlier = {action: action.name for action in bpy.data.actions if not action.library}
    for action in earlier:
        action.name = f"~{action.session_uid}"
    try:
        yield
    finally:
        for action in set(bpy.data.actions) - earlier.keys():
            if not action.library:
                action.name = f"~{action.session_uid}"
        for action, name in earlier.items():
            action.name = name


def _clip_names(path: Path, actions: Sequence[Any], rigs: Sequence[Any]) -> list[str]:
    names = [action.name for action in actions]
    if path.suffix.lower() == ".fbx":
        names = [
            next((w for w in name.split("|")[::-1] if w not in ("Layer0", "BaseLayer")), name)
            for name in names
        ]
    elif path.suffix.lower() != ".blend" and versions.GLTF_ADDS_OBJECT_NAME:
        for rig in rigs:
            names = [name.removesuffix(f"_{rig.name}") for name in names]
    is_nameless = path.suffix.lower() == ".bvh" or (len(names) == 1 and _NAMELESS.fullmatch(names[0]))
    return [path.stem] * len(names) if is_nameless else names


def _namesake(name: str, action: Any) -> Any:
    """Another action with this name, or with the name that an older glTF importer gives."""
    aliases = [name, *(f"{name}_{obj.name}" for obj in bpy.data.objects if obj.pose)]
    others = {normal(each.name): each for each in bpy.data.actions if each != action and not each.library}
    return next((others[alias] for alias in map(normal, aliases) if alias in others), None)


def _free_name(name: str, action: Any) -> str:
    """A name that no other action has, as some versions of Blender would rename that action."""
    stem = truncated(name, 59)
    numbered = (name, *(f"{stem}.{number:03}" for number in range(1, len(bpy.data.actions) + 1)))
    taken = {normal(each.name) for each in bpy.data.actions if each != action}
    return next(each for each in numbered if normal(each) not in taken)


def _owner(action: Any, rigs: Iterable[Any]) -> Any:
    """The rig that plays the action, or else the one that has most of its bones."""
    keyed = {channel.target for channel in map(bone_channel, versions.all_fcurves(action)) if channel}

    def claim(rig: Any) -> tuple[int, bool, str]:
        is_playing = rig.animation_data is not None and rig.animation_data.action == action
        return len(keyed.intersection(rig.data.bones.keys())), is_playing, rig.name

    return max((rig for rig in rigs if claim(rig)[0]), key=claim, default=None)


def _drop_t_pose(action: Any, rig: Any) -> bool:
    """Remove a first frame on which most bones are at rest, and from which the pose jumps."""
    if rig is None:
        return False
    bones, clip = rig.pose.bones, read_clip(action, choose_slots(action, [rig])[0], 1.0)
    if clip.end - clip.start < 4:
        return False
    sampler = clip.sampler(Layout(tuple(bones.keys()), tuple(bone.rotation_mode for bone in bones)))
    rotation = sampler(clip.start + np.arange(5.0)[:, None]).rotation
    steps = rotations.angle_between(rotation[:-1], rotation[1:]).max(axis=1)
    from_rest = np.median(rotations.angle_between(rotation[:2], rotations.IDENTITY), axis=1)
    curves = [curve for curve in versions.all_fcurves(action) if len(curve.keyframe_points) > 1]
    is_dense = all(curve.keyframe_points[1].co.x <= clip.start + 1.001 for curve in curves)
    if not (
        is_dense and steps[0] > max(0.35, 5 * steps[1:].max()) and from_rest[0] < min(0.02, from_rest[1])
    ):
        return False
    for curve in curves:
        curve.keyframe_points.remove(curve.keyframe_points[0])
    return True


def remember(
    actions: Sequence[Any], rig: Any, name: str, unit: float | None = None, pose: StoredPose | None = None
) -> Job[None]:
    """Store this rig's skeleton on the actions as their source. An action that has a source keeps it."""
    actions, solved = [action for action in actions if not retarget_rigs.source_of(action)], {}
    if not actions:
        return
    to_key = [action for action in actions if needs_visual_keying(action, rig, pose)]
    try:
        for index, action in enumerate(to_key):
            session.needs_rescan = True
            solved[action] = yield from part(key_visually(action, rig, pose), index, len(to_key))
    except BaseException:
        bpy.data.batch_remove(list(solved.values()))
        raise
    finally:
        session.mark_all_dirty()
    if to_key or not any(bone.constraints for bone in rig.pose.bones):
        rig_samples.update(rig, [solved.get(action, action) for action in actions])
    skeleton = retarget_rigs.remember(rig, name, unit)
    for action in actions:
        action.animgraph.skeleton, action.animgraph.solved = skeleton, solved.get(action)
