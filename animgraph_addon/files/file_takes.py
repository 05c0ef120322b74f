"""Importing a glTF or FBX file for its takes, and finding out which curves belong to which."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import bpy

from .. import versions
from ..data.animation import animation_of, strips
from .clip_file import ClipFile, find_placeholder
from .importers import import_clip_file


class Track(NamedTuple):
    """What one layer of a take does to one object, or to the shape keys of one mesh."""

    owner: Any
    action: Any
    slot: str

    @property
    def curves(self) -> list[Any]:
        return list(versions.fcurves(self.action, self.slot) or ())


class FileTake(NamedTuple):
    name: str
    #: Its first and last frame, if the file states them.
    span: tuple[float, float] | None
    tracks: list[Track]


def import_takes(path: Path, file: ClipFile, scene: Any) -> list[FileTake]:
    """The file's objects are left in the scene, whose frame rate may change."""
    actions, owners = set(bpy.data.actions), _owners()
    import_clip_file(path, file, scene)
    added = sorted(set(bpy.data.actions) - actions, key=lambda action: action.session_uid)
    new_owners = sorted(_owners() - owners, key=str)
    is_fbx = path.suffix.lower() == ".fbx"
    tracks = [list[Track]() for _ in file.takes]
    for track in _named_tracks(added, new_owners) if is_fbx else _stashed_tracks(new_owners):
        if track.curves and (found := find_placeholder(track.action.name)):
            tracks[found[1]].append(track)
    takes = []
    for (name, seconds), own in zip(file.takes, tracks, strict=True):
        if own:
            rate = own[0].action.animgraph.frame_rate
            takes.append(FileTake(name, seconds and (1 + seconds[0] * rate, 1 + seconds[1] * rate), own))
    return takes


def _owners() -> set[Any]:
    return {*bpy.data.objects, *bpy.data.shape_keys}


def _named_tracks(actions: Iterable[Any], owners: Iterable[Any]) -> Iterator[Track]:
    """The FBX importer makes an action for each owner, take and layer, and names it after them."""
    by_name = {(f"{owner.name}|", owner.id_type): owner for owner in owners}
    for action in actions:
        path = next((curve.data_path for curve in versions.all_fcurves(action)), "")
        kind = "KEY" if path.startswith("key_blocks") else "OBJECT"
        is_ours = path.startswith(("key_blocks", "pose.", "location"))
        if is_ours and (found := find_placeholder(action.name)) and (owner := by_name.get((found[0], kind))):
            yield Track(owner, action, versions.slots(action, kind)[0])


def _stashed_tracks(owners: Iterable[Any]) -> Iterator[Track]:
    """The glTF importer puts each take on an NLA track of each owner."""
    for owner in owners:
        for strip in strips(animation.nla_tracks if (animation := animation_of(owner)) else ()):
            yield Track(owner, strip.action, versions.slot_of(strip))
