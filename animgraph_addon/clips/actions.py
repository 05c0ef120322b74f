"""Finding actions, and choosing their slots and the curves that play."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import Any

import bpy
import numpy as np
from bpy.types import ID, Action, FCurve

from ...runtime import Channel
from ...runtime.animation.clip import TRANSFORMS, ClipError
from ...runtime.names import find, normal
from ...runtime.retarget.retargeting import can_retarget
from .. import versions
from ..data import paths
from ..data.animation import playing
from .retarget_rigs import of_rig, of_source, source_of

#: For each animated ID of a rig, the slot of an action that it plays, if any.
Slots = tuple[str | None, ...]


def action_name(action: Action) -> str:
    """The name that `find_action` knows it by. A linked action may share its plain name."""
    is_first = not action.library or bpy.data.actions.get(action.name) == action
    return action.name if is_first else action.name_full


def find_action(name: str) -> Action | None:
    """Find an action by its name, or by that from before an importer added or dropped an object's."""
    if (action := find(name, bpy.data.actions)) or not name:
        return action
    aliases = {normal(f"{name}_{obj.name}") for obj in bpy.data.objects if obj.type == "ARMATURE"}
    found = [
        each
        for each in bpy.data.actions
        if normal(each.name) in aliases
        or normal(each.name) == normal(name.split("|")[-1])
        or normal(name) in map(normal, (each.name_full, each.name.split("|")[-1]))
    ]
    return found[0] if len(found) == 1 else None


def find_actions(names: Iterable[str]) -> dict[str, Action | None]:
    """As `find_action` for each. For many, a table is quicker than Blender's search through all actions."""
    table = dict(reversed(bpy.data.actions.items())) if len(names := list(names)) > 32 else {}
    return {name: table.get(name) or find_action(name) for name in names}


def is_clip(action: Any) -> bool:
    """False for an action that was made to hold a rig's parameter keys."""
    return not (action.is_property_set("animgraph") and action.animgraph.is_for_keys)


def clips_for(rig: Any) -> list[Action]:
    """The actions that mostly key a rig's bones, or can be retargeted. All clips, if there is no armature."""
    clips = list(filter(is_clip, bpy.data.actions))
    if not (rig and rig.pose):
        return clips
    bones, target = set(map(normal, rig.pose.bones.keys())), cache(lambda: of_rig(rig))

    @cache
    def takes_clips_of(data: Any) -> bool:
        return can_retarget(of_source(data).spelled_as(target(), target().skeleton.former_names), target())

    def fits(action: Action) -> bool:
        if (data := source_of(action)) and takes_clips_of(data):
            return True
        keyed = {normal(each.target) for each in map(bone_channel, versions.all_fcurves(action)) if each}
        shared = len(keyed & bones)
        return shared > 0 and (shared == len(keyed) if data else 2 * shared >= min(len(keyed), len(bones)))

    return list(filter(fits, clips))


def choose_slots(action: Action, animated_ids: Sequence[ID]) -> tuple[Slots, tuple[str, ...]]:
    """A slot for each animated ID: the one that is named after it, or else the one that fits best."""
    # Finding the names scans every object, which a crowd must not do for each mesh with shape keys.
    names_of, chosen, warnings = cache(_names_of), [], []
    for block in animated_ids:
        slots = versions.slots(action, block.id_type)
        if block.id_type == "KEY" and slots and len(animated_ids) > 2:
            others = set().union(*map(names_of, animated_ids[1:])) - names_of(block)
            slots = [slot for slot in slots if normal(slot[2:]) not in others]
        if len(slots) > 1:
            fits = {slot: _fit(action, slot, block, names_of(block)) for slot in slots}
            slots.sort(key=fits.__getitem__, reverse=True)
            if fits[slots[0]] == fits[slots[1]] and fits[slots[0]][0]:
                warnings.append(
                    f"Several slots of action '{action.name}' fit, and '{slots[0][2:]}' is used; "
                    f"name a slot '{block.name}' to choose it"
                )
        chosen.append(slots[0] if slots else None)
    return tuple(chosen), tuple(warnings)


def _names_of(block: Any) -> set[str]:
    """What Blender and its importers would call this data-block's slot."""
    names = {block.name}
    if block.id_type == "KEY":
        names |= {block.user.name, *(obj.name for obj in bpy.data.objects if obj.data == block.user)}
    return set(map(normal, names))


def _fit(action: Action, slot: str, block: ID, names: set[str]) -> tuple[bool, bool, bool, int]:
    count = 0
    for curve in playing(action, slot):
        if block.id_type == "KEY" or is_rig_path(curve.data_path):
            address = paths.spelled_for(block, curve.data_path), curve.array_index
            count += paths.PropertyRef(address).get(block) is not None
    originals = {re.sub(r"\.\d{3}$", "", name) for name in names}
    return count > 0, normal(slot[2:]) in names, normal(slot[2:]) in originals, count


def bone_channel(curve: FCurve) -> Channel | None:
    """The bone channel that the curve animates, if any."""
    return bone_channel_at(curve.data_path, curve.array_index)


def bone_channel_at(path: str, index: int) -> Channel | None:
    bone, name = paths.split_bone(path) or ("", "")
    return Channel(bone, name, index) if name in TRANSFORMS and index < TRANSFORMS[name][1] else None


def is_rig_path(path: str) -> bool:
    """A clip poses bones and sets custom properties. It never moves the object."""
    return path.startswith(("pose.bones[", '["'))


def is_for(id_index: int, path: str) -> bool:
    """Without slots, the curves of a rig and of its shape keys lie side by side."""
    return path.startswith("key_blocks[") == (id_index > 0)


def clip_curves(action: Action, slots: Slots) -> Iterator[tuple[int, FCurve]]:
    for id_index, slot in enumerate(slots):
        if slot is not None:
            for curve in playing(action, slot):
                if is_for(id_index, curve.data_path):
                    yield id_index, curve


def require_finite(action: Action, curve: FCurve, *arrays: Any) -> None:
    if not all(np.isfinite(array).all() for array in arrays):
        raise ClipError(action.name, f"has a NaN or infinite key in {curve.data_path}[{curve.array_index}]")
