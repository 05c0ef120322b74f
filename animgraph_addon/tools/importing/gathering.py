"""Making one action of each take of a file: a character's bones, object and shape keys, and nothing else."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import bpy

from ....runtime.rig.recognition.body import body_of
from ... import notices, versions
from ...clips.actions import bone_channel, is_clip, is_rig_path
from ...data.animation import address_of
from ...data.keys import copy_curve
from ...files.file_takes import FileTake, Track
from ...scene.placement import lineage
from ...storage.armature import read_skeleton
from .object_motion import fold_parents, is_moving


@dataclass
class Found:
    action: Any
    #: None for a clip of shape keys alone.
    rig: Any
    #: The name that the file gives it.
    take: str


def gather_actions(actions: Iterable[Any], rigs: Sequence[Any]) -> list[Found]:
    """Of a .blend or BVH file, whose actions stay as they are."""

    def poses_a_rig(action: Any) -> bool:
        paths = (curve.data_path for curve in versions.all_fcurves(action))
        return is_clip(action) and any(is_rig_path(path) or path.startswith("key_blocks[") for path in paths)

    return [Found(each, _owner(each, rigs), each.name) for each in filter(poses_a_rig, actions)]


def gather_takes(takes: Sequence[FileTake], objects: Collection[Any]) -> list[Found]:
    """Of a glTF or FBX file, which has brought these objects."""
    rigs, found = _characters(takes), list[Found]()
    faces = (track for take in takes for track in take.tracks if track.owner.id_type == "KEY")
    # Exporters key all shape keys in every take, and those keys would override the user's own values.
    used_faces = {track.owner for track in faces if not rigs or is_moving(track.curves)}
    for take in takes:
        bodies = [rig for rig in rigs if _moves(take, rig)]
        for rig in bodies or [None]:
            shapes = [track.owner for track in take.tracks if track.owner in used_faces]
            shapes = [key for key in shapes if len(bodies) < 2 or rig in lineage(_mesh_of(key, objects))]
            if owners := list(dict.fromkeys(filter(None, (rig, *shapes)))):
                found.append(Found(action := _merged(take, owners, objects), rig, take.name))
                if take.span and _shares_timeline(take, takes):
                    action.use_frame_range = True
                    action.frame_start, action.frame_end = (round(frame, 3) for frame in take.span)
    return found


def _characters(takes: Sequence[FileTake]) -> list[Any]:
    """The animated armatures, without the small legless ones of props and cameras."""
    owners = dict.fromkeys(track.owner for take in takes for track in take.tracks)
    rigs = [each for each in owners if getattr(each, "type", "") == "ARMATURE" and each.data.bones]
    most = max((len(rig.data.bones) for rig in rigs), default=0)
    return [rig for rig in rigs if 2 * len(rig.data.bones) >= most or body_of(read_skeleton(rig)).legs]


def _moves(take: FileTake, rig: Any) -> bool:
    curves = [curve for track in take.tracks if track.owner == rig for curve in track.curves]
    return any(map(bone_channel, curves)) or is_moving(curves)


def _merged(take: FileTake, owners: Sequence[Any], objects: Collection[Any]) -> Any:
    action: Any = None
    for owner in owners:
        layers = [track for track in take.tracks if track.owner == owner]
        layers.sort(key=lambda track: -sum(len(curve.keyframe_points) for curve in track.curves))
        name = _own_name(_mesh_of(owner, objects) if owner.id_type == "KEY" else owner, objects)
        if action is None:
            action = layers[0].action.copy()
            slot = versions.isolate_slot(action, layers.pop(0).slot, name)
        else:
            slot = versions.add_slot(action, owner.id_type, name)
        _add_layers(take, layers, action, slot)
        if owner.id_type == "OBJECT":
            parents = lineage(owner.parent)
            fold_parents(owner, action, slot, {t.owner: t.curves for t in take.tracks if t.owner in parents})
    return action


def _add_layers(take: FileTake, layers: Sequence[Track], action: Any, slot: str) -> None:
    """Blender does not blend the layers of an FBX take, so a channel comes from the first that has it."""
    keyed = set(map(address_of, versions.fcurves(action, slot) or ()))
    for layer in layers:
        covered = [curve for curve in layer.curves if address_of(curve) in keyed]
        if layer.owner.id_type == "OBJECT" and is_moving(covered):
            notices.tell(f"Take '{take.name}' has several animation layers, and only the largest is read")
        for curve in (curve for curve in layer.curves if address_of(curve) not in keyed):
            copy_curve(curve, action, slot)
        keyed.update(map(address_of, layer.curves))


def _shares_timeline(take: FileTake, takes: Sequence[FileTake]) -> bool:
    """Whether the file cuts one long animation into takes, each of which has all the keys."""

    def keyed_range(each: FileTake) -> tuple[float, float]:
        starts, ends = zip(*(track.action.frame_range for track in each.tracks), strict=True)
        return min(starts), max(ends)

    (first, last), (start, end) = (keyed := keyed_range(take)), take.span or keyed
    is_part = first - 0.5 < start < end < last + 0.5 and end - start < last - first - 0.5
    return is_part and any(other.span != take.span and keyed_range(other) == keyed for other in takes)


def _mesh_of(key: Any, objects: Iterable[Any]) -> Any:
    return min((obj for obj in objects if obj.data == key.user), key=str)


def _own_name(obj: Any, objects: Collection[Any]) -> str:
    """Without the number that Blender adds if an object of the open file has the same name."""
    namesake = bpy.data.objects.get(re.sub(r"\.\d{3}$", "", obj.name))
    return str((obj if namesake is None or namesake in objects else namesake).name)


def _owner(action: Any, rigs: Iterable[Any]) -> Any:
    """The rig that plays the action, or else the one that has most of its bones."""
    keyed = {channel.target for channel in map(bone_channel, versions.all_fcurves(action)) if channel}

    def claim(rig: Any) -> tuple[int, bool, str]:
        is_playing = rig.animation_data is not None and rig.animation_data.action == action
        return len(keyed.intersection(rig.data.bones.keys())), is_playing, rig.name

    return max((rig for rig in rigs if claim(rig)[0]), key=claim, default=None)
