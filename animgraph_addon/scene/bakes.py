"""A data-block's bake: putting it to use, going back to the graph from it, and discarding it."""

import json
from collections.abc import Collection
from typing import Any

from bpy.types import Action

from ...runtime.clip import TRANSFORMS
from .. import versions
from . import takeover
from .animation import address_of, drivers
from .armature import pose_bones
from .keys import copy_curve
from .paths import split_bone
from .takeover import record_of

#: The group of a bake's curves that stand for other keys, and so must not be taken back for them.
SAMPLED = "Sampled"


def drop(block: Any) -> Action | None:
    """Let go of the last bake, and return it if it may be replaced. One that was renamed is kept."""
    record = record_of(block)
    baked, record.baked_action = record.baked_action, None
    if record.aside_action == baked:
        record.aside_action = None
    if baked and baked.name != record.baked_name:
        takeover.keep_in_file(baked)
        return None
    return baked


def hand_over(block: Any, baked: Action, slot: str) -> None:
    """End the takeover by playing a bake. The tracks that would fight it stay muted."""
    record = record_of(block)
    if record.is_active:
        takeover.leave(block, (), keep_action=False)
    if not record.unbaked:
        record.unbaked, record.unbaked_action = record.aside or '{"tracks": []}', record.aside_action
    earlier, record.aside_action = record.aside_action, None
    if earlier:
        takeover.keep_in_file(earlier)
    versions.assign(block.animation_data, baked, slot)
    takeover.set_mixing(block.animation_data, takeover.PLAIN_MIXING)
    record.baked_action, record.baked_name = baked, baked.name


def is_baked(block: Any) -> bool:
    return block.is_property_set("animgraph") and bool(record_of(block).unbaked)


def clear(block: Any) -> Action | None:
    """Give a block whose graph is off back as it was before its first bake. Returns as `drop` does."""
    record, animation = record_of(block), block.animation_data_create()
    keep_edits(block)
    if animation.action == record.baked_action:
        animation.action = None
    baked = drop(block)
    record.aside, record.aside_action = record.unbaked, record.unbaked_action
    record.unbaked, record.unbaked_action = "", None
    if json.loads(record.aside).get("kept") and not animation.action:
        takeover.play_own_action(block)
    takeover.release(block)
    return baked


def movers(obj: Any, bones: Collection[str]) -> list[Any]:
    """The constraints and drivers that move these bones."""
    found = [each for bone in pose_bones(obj) if bone.name in bones for each in bone.constraints]
    for curve in drivers(obj):
        bone, rest = split_bone(curve.data_path) or ("", "")
        if bone in bones and (rest in TRANSFORMS or rest.endswith(("].mute", "].enabled"))):
            found.append(curve)
    return [each for each in found if not each.mute]


def silence(obj: Any, bones: Collection[str]) -> None:
    """Mute what would move bones a second time, now that their final transforms are keyed."""
    set_silenced(obj, json.dumps([_label(each) for each in movers(obj, bones)]))


def set_silenced(obj: Any, silenced: str) -> None:
    """Make it what the rig's `silenced` was at some time. The empty text undoes `silence`."""
    if obj.animgraph.silenced != silenced:
        before, after = (set(json.loads(text or "[]")) for text in (obj.animgraph.silenced, silenced))
        obj.animgraph.silenced = silenced
        constraints = [each for bone in pose_bones(obj) for each in bone.constraints]
        for each in (*constraints, *(obj.animation_data.drivers if obj.animation_data else ())):
            if _label(each) in before | after:
                each.mute = _label(each) in after


def _label(mover: Any) -> str:
    return f"{mover.data_path}[{mover.array_index}]" if hasattr(mover, "driver") else mover.path_from_id()


def keep_edits(block: Any) -> None:
    """Bring the object's keys in its bake, such as its path, into the action that plays with the graph.

    They may have been made or changed since, and the next bake replaces this one.
    """
    record, animation = record_of(block), block.animation_data
    baked, own = record.baked_action, record.own_action
    if block.id_type != "OBJECT" or not (baked and own and animation and animation.action == baked):
        return
    written = takeover.own_values(block)
    for curve in versions.fcurves(baked, versions.slot_of(animation)) or ():
        is_verbatim = not (curve.group and curve.group.name == SAMPLED)
        if is_verbatim and not curve.data_path.startswith("pose.") and address_of(curve) not in written:
            copy_curve(curve, own, record.own_slot)
