"""The actions that hold keys of ours, such as those of parameters, and are no clips."""

import json
from typing import Any

import bpy

from .. import versions
from .backup_record import record_of

#: Blender's FBX exporter makes a take of each action whose curves all fit the object. This one fits none.
NO_TAKE = "animgraph_not_a_take"


def new_key_action(name: str, owner: Any) -> tuple[Any, str]:
    """With its slot."""
    action: Any = bpy.data.actions.new(name)
    action.animgraph.is_for_keys = True
    return action, versions.ensure_slot(action, owner)


def is_made_for_keys(action: Any) -> bool:
    """Also true of a copy of one."""
    return action.is_property_set("animgraph") and bool(action.animgraph.is_for_keys)


def note_made_for(action: Any, block: Any, slot: str) -> None:
    """So that the action follows renames in the block, also when the block no longer points at it."""
    slots = json.loads(action.animgraph.written_for or "{}")
    action.animgraph.written_for = json.dumps(slots | {origin_of(block): slot})


def slots_made_for(action: Any, block: Any) -> list[str]:
    text = action.animgraph.written_for if action.is_property_set("animgraph") else ""
    slots = json.loads(text or "{}")
    return [slots[origin_of(block)]] if origin_of(block) in slots else []


def origin_of(block: Any) -> str:
    """Tells a data-block that a graph drives from others, whatever it is renamed to."""
    return f"{block.id_type} {record_of(block).origin or block.name}"


def set_stowed(action: Any, is_stowed: bool = True) -> None:
    """Keep an action of ours out of Blender's FBX files. One that is edited does without the extra curve."""
    if not action or action.library or not is_made_for_keys(action):
        return
    for slot in dict.fromkeys(versions.slots(action, "OBJECT") + versions.slots(action, "KEY")):
        curves = versions.fcurves(action, slot)
        mark = curves and curves.find(NO_TAKE)
        if is_stowed and not mark:
            mark = versions.new_fcurve(action, slot, NO_TAKE, 0)
            mark.mute = mark.hide = mark.lock = True
        elif mark and not is_stowed:
            curves.remove(mark)


def curves_in(action: Any, slot: str) -> list[Any]:
    """Without the one that `set_stowed` adds."""
    return [curve for curve in versions.fcurves(action, slot) or () if curve.data_path != NO_TAKE]
