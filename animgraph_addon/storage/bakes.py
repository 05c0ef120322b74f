"""A data-block's bake: putting it to use, going back to the graph from it, and discarding it."""

import json
from collections.abc import Collection
from typing import Any

from bpy.types import Action

from ...runtime.animation.clip import TRANSFORMS
from .. import versions
from ..data.animation import address_of, drivers
from ..data.keys import copy_curve
from ..data.paths import split_bone
from . import rig_backup
from .armature import pose_bones
from .digests import curve_digest
from .earlier_keys import keep_keys
from .key_actions import curves_in
from .renames.following import follow_renames
from .rig_backup import record_of

#: The group of a bake's curves that stand for other keys, and so must not be taken back for them.
SAMPLED = "Sampled"
_SWITCHES = ("].mute", "].enabled")


def drop(block: Any) -> Action | None:
    """Let go of the last bake, and return it for `ownership.discard`."""
    record = record_of(block)
    baked, record.baked_action = record.baked_action, None
    if record.aside_action == baked:
        record.aside_action = None
    return baked


def hand_over(block: Any, baked: Action, slot: str) -> None:
    """Have a bake play in place of the graph. The tracks that would fight it stay muted."""
    record = record_of(block)
    if record.is_active:
        rig_backup.leave(block, (), keep_action=False)
    if not record.unbaked:
        record.unbaked, record.unbaked_action = record.aside or '{"tracks": []}', record.aside_action
    earlier, record.aside_action = record.aside_action, None
    if earlier:
        rig_backup.keep_in_file(earlier)
    versions.assign(block.animation_data, baked, slot)
    rig_backup.set_mixing(block.animation_data, rig_backup.PLAIN_MIXING)
    record.baked_action = baked
    _note_path(block)


def is_baked(block: Any) -> bool:
    return block.is_property_set("animgraph") and bool(record_of(block).unbaked)


def clear(block: Any) -> Action | None:
    """Give a block whose graph is off back as it was before its first bake. Returns as `drop` does."""
    record, animation = record_of(block), block.animation_data_create()
    follow_renames(block)
    keep_edits(block)
    animation.use_tweak_mode = False
    played, animation.action = animation.action, None
    if played and played != record.baked_action:
        rig_backup.keep_in_file(played)
    baked = drop(block)
    record.aside, record.aside_action = record.unbaked, record.unbaked_action
    record.unbaked, record.unbaked_action = "", None
    if json.loads(record.aside).get("kept"):
        rig_backup.play_own_action(block)
    rig_backup.release(block)
    return baked


def motion_writers(obj: Any, bones: Collection[str]) -> list[Any]:
    """The constraints and drivers that move these bones."""
    found = [each for bone in pose_bones(obj) if bone.name in bones for each in bone.constraints]
    for curve in drivers(obj):
        bone, rest = split_bone(curve.data_path) or ("", "")
        if bone in bones and (rest in TRANSFORMS or rest.endswith(_SWITCHES)):
            found.append(curve)
    return [each for each in found if not each.mute]


def silence(obj: Any, bones: Collection[str]) -> None:
    """Mute what would move bones a second time, now that their final transforms are keyed."""
    set_silenced(obj, json.dumps([_label(each) for each in motion_writers(obj, bones)]))
    # Keys that switch a constraint on and off would unmute it.
    curves = versions.fcurves(obj.animation_data.action, versions.slot_of(obj.animation_data))
    for curve in list(curves or ()):
        bone, rest = split_bone(curve.data_path) or ("", "")
        if bone in bones and rest.endswith(_SWITCHES):
            curves.remove(curve)


def silenced(obj: Any) -> str:
    """What `silence` has muted, by its present names."""
    follow_renames(obj)
    return str(obj.animgraph.silenced)


def set_silenced(obj: Any, wanted: str) -> None:
    """Make it what `silenced` was at some time. The empty text undoes `silence`."""
    if obj.animgraph.silenced != wanted:
        before, after = (set(json.loads(text or "[]")) for text in (silenced(obj), wanted))
        obj.animgraph.silenced = wanted
        constraints = [each for bone in pose_bones(obj) for each in bone.constraints]
        for each in (*constraints, *(obj.animation_data.drivers if obj.animation_data else ())):
            if _label(each) in before | after:
                each.mute = _label(each) in after


def _label(motion_writer: Any) -> str:
    return (
        f"{motion_writer.data_path}[{motion_writer.array_index}]"
        if hasattr(motion_writer, "driver")
        else motion_writer.path_from_id()
    )


def keep_edits(block: Any) -> None:
    """Bring the object's keys in its bake, such as its path, into the action that plays with the graph.

    They may have been made, changed or deleted since, and the next bake replaces this one.
    """
    record, animation = record_of(block), block.animation_data
    baked, own = record.baked_action, record.own_action
    if block.id_type != "OBJECT" or not (baked and own and animation and animation.action == baked):
        return
    follow_renames(block)
    shared = set(json.loads(record.baked_path or "[]"))
    edited = {address_of(curve): curve for curve in _path(block) if curve_digest(curve) not in shared}
    safe = shared.union(map(curve_digest, edited.values()))
    replaced = (curve for curve in curves_in(own, record.own_slot) if address_of(curve) in edited)
    left = set(map(address_of, curves_in(baked, versions.slot_of(animation))))
    gone = (curve for curve in curves_in(own, record.own_slot) if address_of(curve) not in left)
    deleted = [curve for curve in gone if curve_digest(curve) in shared and not own.library]
    keep_keys(block, [*deleted, *(curve for curve in replaced if curve_digest(curve) not in safe)])
    for curve in deleted:
        versions.fcurves(own, record.own_slot).remove(curve)
    for curve in edited.values():
        copy_curve(curve, own, record.own_slot)
    _note_path(block)


def _path(block: Any) -> list[Any]:
    """The curves of the bake that is playing which are the object's own."""
    written, animation = rig_backup.own_values(block), block.animation_data
    return [
        curve
        for curve in curves_in(animation.action, versions.slot_of(animation))
        if not (curve.data_path.startswith("pose.") or address_of(curve) in written)
        and not (curve.group and curve.group.name == SAMPLED)
    ]


def _note_path(block: Any) -> None:
    record_of(block).baked_path = json.dumps(list(map(curve_digest, _path(block))))


def covers(new: Any, old: Any) -> bool:
    """Whether a bake has all the frames and bones of another."""
    (first, last), (start, end) = new.animgraph.baked_range, old.animgraph.baked_range
    return first <= start and end <= last and _bones_in(old) <= _bones_in(new)


def _bones_in(action: Any) -> set[str]:
    return {found[0] for curve in versions.all_fcurves(action) if (found := split_bone(curve.data_path))}
