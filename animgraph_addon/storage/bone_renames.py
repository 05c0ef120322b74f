"""Following a renamed bone in the actions that we hold for a rig. Blender sees to those that it plays."""

import json
import zlib
from collections.abc import Iterator, Mapping
from typing import Any

import bpy
import numpy as np

from .. import versions
from ..data.animation import strips
from ..data.former_names import remember, renamed_path
from . import ownership
from .backup_record import own_values, record_of, store_own_values

#: By name and in their order, a digest of where each bone rests, or None if that is not known.
Bones = Mapping[str, int | None]


def follow_renames(rig: Any) -> list[Any]:
    """Returns the actions that were changed."""
    if rig.id_type != "OBJECT" or not rig.pose:
        return []
    if record_of(rig).bones == (text := json.dumps(now := _bones(rig))):
        return []
    if not (renames := _renames(_earlier_bones(rig), now)):
        record_of(rig).bones = text
        return []
    remember(rig.data, renames)
    # Rigs that share the armature may share actions too, in which two names must be swapped only once.
    used: list[Any] = [obj for obj in bpy.data.objects if obj.is_property_set("animgraph")]
    rigs = [obj for obj in used if obj.data == rig.data]
    done, changed = {played for obj in rigs for played in _played(obj)}, []
    for obj in rigs:
        renames, record = _renames(_earlier_bones(obj), now), record_of(obj)
        for action, slot in _held(obj) if renames else ():
            if (action, slot) not in done and not action.library and _rename_in(action, slot, renames):
                changed.append(action)
            done.add((action, slot))
        if record.pose:
            pose = json.loads(record.pose)
            record.pose = json.dumps({renames.get(name, name): each for name, each in pose.items()})
        store_own_values(obj, {(renamed_path(at[0], renames), at[1]): v for at, v in own_values(obj).items()})
        if silenced := obj.animgraph.silenced:
            obj.animgraph.silenced = json.dumps(
                [renamed_path(path, renames) for path in json.loads(silenced)]
            )
        record.bones = text
    return changed


def _bones(rig: Any) -> Bones:
    bones = rig.data.bones
    ends = np.empty((2, 3 * len(bones)), np.float32)
    bones.foreach_get("head_local", ends[0])
    bones.foreach_get("tail_local", ends[1])
    rows = np.hstack(list(ends.reshape(2, -1, 3))).round(3) + 0.0
    places = dict(zip(bones.keys(), map(zlib.crc32, rows), strict=True))
    return {name: places.get(name) for name in rig.pose.bones.keys()}  # noqa: SIM118


def _earlier_bones(rig: Any) -> Bones:
    record = record_of(rig)
    return json.loads(record.bones) if record.bones else dict.fromkeys(json.loads(record.pose or "{}"))


def _renames(before: Bones, now: Bones) -> dict[str, str]:
    """A bone is known by where it rests, or by its place among the others."""
    pairs = list(zip(before, now, strict=True)) if len(before) == len(now) else []
    renames = {
        old: new
        for old, new in pairs
        if old != new and before[old] is not None and before[old] == now[new] != now.get(old)
    }
    gone = [name for name in before if name not in now and name not in renames]
    come = [name for name in now if name not in before and name not in renames.values()]
    for old in gone:
        alike = [new for new in come if now[new] == before[old] is not None]
        for new in (alike or [new for name, new in pairs if name == old and new in come])[:1]:
            renames[old] = new
            come.remove(new)
    return renames


def _played(rig: Any) -> Iterator[tuple[Any, str]]:
    if data := rig.animation_data:
        yield from ((user.action, versions.slot_of(user)) for user in (data, *strips(data.nla_tracks)))


def _held(rig: Any) -> Iterator[tuple[Any, str]]:
    record = record_of(rig)
    for action, state in ((record.aside_action, record.aside), (record.unbaked_action, record.unbaked)):
        if action:
            yield action, json.loads(state)["slot"]
    if record.own_action:
        yield record.own_action, record.own_slot
    for action, slot in _played(rig):
        if action and action.is_property_set("animgraph") and action.animgraph.stands_for:
            yield action.animgraph.stands_for, slot
    for take in rig.animgraph.takes:
        for action in filter(None, (take.action, take.timeline)):
            yield from ((action, slot) for slot in versions.slots(action, "OBJECT"))


def _rename_in(action: Any, slot: str, renames: Mapping[str, str]) -> bool:
    curves = [
        c for c in versions.fcurves(action, slot) or () if renamed_path(c.data_path, renames) != c.data_path
    ]
    if not curves:
        return False
    with ownership.amending(action):
        groups = {curve.group: curve.group.name for curve in curves if curve.group}
        for curve in curves:
            curve.data_path = renamed_path(curve.data_path, renames)
        # In two steps, as Blender would number a name that another group still has.
        for prefix in (".", ""):
            for group, name in groups.items():
                group.name = prefix + renames.get(name, name)
    action.update_tag()
    return True
