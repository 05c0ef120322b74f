"""What imported clips are called."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import bpy

from ....runtime.names import normal, truncated
from .gathering import Found

#: The names of animation layers, which stay in a take's name when an FBX file has been through Blender.
_LAYER = re.compile(r"((base|anim(ation)?) ?layer|layer|(.*:)?baseanimation) ?\d*( retarget)?(\.\d+)?", re.I)
#: What tools call a take that was never given a name.
_DEFAULT = re.compile(
    r"(mixamo[._]?com|(unreal |default |c4d animation |cinema_4d_)?(take|main)|(base|anim) ?stack|scene"
    r"|(new |default |armature|key|rig|metarig)?(anim|animation|action|clip|motion)|all animations|tempmotion"
    r"|default|untitled|unnamed|noname|timeline|armature|)[ _.-]*\d*(_armature)?(\.\d+)?",
    re.I,
)
#: Blender's name for an object's first action. Among several, 'JumpAction' tells more than the file's name.
_OBJECT_ACTION = re.compile(r".*Action(\.\d+)?")
#: Some converters name a take after the file that it came from.
_FILE = re.compile(r"(?:.*[/\\])?(.+)\.(?:fbx|bvh|glb|gltf|anim|dae|bip|vmd)", re.I)


def telling_name(clip: Found) -> str:
    """The part of the take's name that someone chose, if any: 'Walk' of 'Armature|Walk|BaseLayer'."""
    parts = [part.strip() for part in clip.take.split("|")]
    name = next((part for part in reversed(parts) if not _LAYER.fullmatch(part)), "")
    name = file[1] if (file := _FILE.fullmatch(name)) else name
    return "" if _DEFAULT.fullmatch(name) else name


def clip_names(clips: Sequence[Found], stem: str, keeps_names: bool) -> list[str]:
    """Different names for the clips of one file. With `keeps_names`, only a lone default name is replaced."""
    names = list(map(telling_name, clips))
    if len(clips) == 1 and (not names[0] or _OBJECT_ACTION.fullmatch(names[0])):
        return [stem]
    if keeps_names:
        return [clip.take for clip in clips]
    names = [name or stem for name in names]
    rigs = [
        {c.rig for c, other in zip(clips, names, strict=True) if other == name} - {None} for name in names
    ]
    names = [
        f"{name} ({clip.rig.name})" if clip.rig and len(own) > 1 else name
        for clip, name, own in zip(clips, names, rigs, strict=True)
    ]
    counts, seen = Counter(names), Counter[str]()
    for index, name in enumerate(names):
        seen[name] += 1
        if counts[name] > 1 and (name == stem or seen[name] > 1):
            names[index] = f"{truncated(name, 59)} {seen[name]}"
    return names


def rename_lone_clips(lone: Mapping[Any, tuple[str, str]]) -> None:
    """A name that the only takes of several files share is some tool's default, so the files' tell more."""
    counts = Counter(take for take, _ in lone.values())
    for action, (take, stem) in lone.items():
        if counts[take] > 1 or action.name != take:
            action.name = free_name(stem, action)


def namesake(name: str, action: Any) -> Any:
    """Another action with this name, or with the name that an older glTF importer gives."""
    aliases = [name, *(f"{name}_{obj.name}" for obj in bpy.data.objects if obj.pose)]
    others = {normal(each.name): each for each in bpy.data.actions if each != action and not each.library}
    return next((others[alias] for alias in map(normal, aliases) if alias in others), None)


def free_name(name: str, action: Any) -> str:
    """A name that no other action has, as some versions of Blender would rename that action."""
    stem = truncated(name, 59)
    numbered = (name, *(f"{stem}.{number:03}" for number in range(1, len(bpy.data.actions) + 1)))
    taken = {normal(each.name) for each in bpy.data.actions if each != action}
    return next(each for each in numbered if normal(each) not in taken)


@contextmanager
def names_freed() -> Iterator[None]:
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
