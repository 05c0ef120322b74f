"""A graph's table of slots and sets, which gives each set an action for each slot."""

from collections.abc import Mapping
from contextlib import ExitStack
from typing import Any

import bpy
from bpy import props
from bpy.types import Context, PropertyGroup

from ...runtime import AnimGraphError
from ...runtime.fields import ActionName, SlotName
from ...runtime.graph.sets import DEFAULT_CHOICE
from ..storage.settings import graph_of
from . import properties
from .groups import settings_in, users_of, with_groups
from .names import commit_name
from .setting import Setting

_ACTION = ActionName("The action that this set gives for the slot, or none to leave the slot as it is")
_SETTLED: dict[str, Any] = {"description": "The name before the one being typed", "options": {"HIDDEN"}}


def _slot_settings(tree: Any) -> list[Setting]:
    return settings_in(with_groups(tree), SlotName)


def _slot_renamed(slot: Any, _context: Context) -> None:
    tree = slot.id_data
    if slot.settled_name and (old := commit_name(slot, tree.slots, "slot")):
        new = slot.name
        clips = [
            each for each in _slot_settings(tree) if each.value == old and not each.settings.id_data.is_locked
        ]
        # Graphs that share one of those Clips, in a group, follow too.
        others = {
            user for each in clips for user in users_of(each.settings.id_data) if not user.refusal()
        } - {tree}
        with ExitStack() as stack:
            for each in {tree, *others, *(clip.settings.id_data for clip in clips)}:
                stack.enter_context(each.editing())
            for clip_set in tree.sets:
                clip_set.cells[old].name = new
            for other in others:
                if old in other.slots and new not in other.slots and not other.is_locked:
                    other.slots[old].name = new
            for setting in clips:
                setting.write(new)


def remove_slot(tree: Any, name: str) -> None:
    filling = (table[name] for table in describe_sets(tree).values() if name in table)
    action, clips = next(filling, ""), [each for each in _slot_settings(tree) if each.value == name]
    if linked := [clip.settings.id_data.name for clip in clips if clip.settings.id_data.library]:
        raise AnimGraphError(f"Slot '{name}' is played in '{linked[0]}', which is linked from another file")
    for clip in clips:
        with clip.settings.id_data.editing():
            clip.write("")
            properties.write(clip.settings, "action", _ACTION, action or None)
    for clip_set in tree.sets:
        clip_set.cells.remove(clip_set.cells.find(name))


def _set_renamed(clip_set: Any, _context: Context) -> None:
    tree = clip_set.id_data
    old = commit_name(clip_set, tree.sets, "Set", reserved=DEFAULT_CHOICE)
    tree.edited()
    objects: Any = bpy.data.objects
    for obj in objects if old else ():
        if graph_of(obj) == tree and obj.animgraph.default_set == old:
            obj.animgraph.default_set = clip_set.name


class AnimGraphSlot(PropertyGroup):
    name: props.StringProperty(name="Slot", description="What Clip nodes ask for", update=_slot_renamed)
    settled_name: props.StringProperty(**_SETTLED)


#: A cell is named after its slot.
AnimGraphSetCell = type(
    "AnimGraphSetCell", (PropertyGroup,), {"__annotations__": properties.properties_for("action", _ACTION)}
)


class AnimGraphSet(PropertyGroup):
    name: props.StringProperty(name="Set", description="What rigs choose it by", update=_set_renamed)
    settled_name: props.StringProperty(**_SETTLED)
    cells: props.CollectionProperty(type=AnimGraphSetCell)


def cells(tree: Any) -> list[Setting]:
    return [Setting(cell, "action", _ACTION) for clip_set in tree.sets for cell in clip_set.cells]


def describe_sets(tree: Any) -> dict[str, dict[str, str]]:
    return {
        clip_set.name: {
            cell.name: action
            for cell in clip_set.cells
            if (action := properties.read(cell, "action", _ACTION))
        }
        for clip_set in tree.sets
    }


def build_sets(tree: Any, sets: Mapping[str, Mapping[str, str]]) -> None:
    for name, table in sets.items():
        clip_set = tree.sets.add()
        clip_set.name = name
        for slot, action in table.items():
            cell = clip_set.cells.add()
            cell.name = slot
            properties.write(cell, "action", _ACTION, action)


def sync_table(tree: Any) -> None:
    """Keep a row for each slot that a Clip names or a set fills, and a cell for it in every set."""
    filled = [slot for table in describe_sets(tree).values() for slot in table]
    wanted = dict.fromkeys((*filled, *filter(None, (setting.value for setting in _slot_settings(tree)))))
    for rows in (tree.slots, *(clip_set.cells for clip_set in tree.sets)):
        for index in reversed(range(len(rows))):
            if rows[index].name not in wanted:
                rows.remove(index)
        present = set(rows.keys())
        for name in wanted:
            if name not in present:
                rows.add().name = name
    for slot in tree.slots:
        if not slot.settled_name:
            slot.settled_name = slot.name
