"""The names that bones, constraints, properties and shape keys once had. Clips keep those names.

An armature stores those of its bones, an object those of its constraints and properties, and shape keys
their own.
"""

import json
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple
from uuid import uuid4

import bpy

from ...runtime.names import find
from .. import versions
from .animated_ids import curve_label, curve_name
from .paths import custom_property, first_name, split_bone

#: The new data path of each thing by its old one, such as `key_blocks["Smile"]`.
Renames = Mapping[str, str]


class _Entry(NamedTuple):
    old: str
    new: str
    #: Set once something else has the old name. The entry then holds only for the actions with this tag.
    tag: str = ""
    #: The linked ones among those actions, which cannot store the tag.
    linked: Collection[str] = ()


def former_paths(block: Any, action: Any = None) -> dict[str, str]:
    """With an action, also the names that have been reused since that was made."""
    found: dict[str, str] = {}
    for entry in _entries(block):
        if not entry.tag or (action and (entry.tag in _tags(action) or action.name_full in entry.linked)):
            found.setdefault(entry.old, entry.new)
    return found


def former_labels(animated_ids: Sequence[Any]) -> dict[str, str]:
    """By what nodes once called a rig's custom property or shape key, what they call it now."""
    of_rig = former_paths(animated_ids[0]).items()
    pairs = [(old, new) for old, new in of_rig if (split_bone(old) or ("", old))[1].startswith("[")]
    pairs += [pair for key in animated_ids[1:] for pair in former_paths(key).items()]
    return {curve_label(curve_name(0, (old, 0))): curve_label(curve_name(0, (new, 0))) for old, new in pairs}


def former_names(data: Any, action: Any = None) -> dict[str, str]:
    """By each name that an armature's bone once had, the one that it has now."""
    names = {last_name(old): last_name(new) for old, new in former_paths(data, action).items()}
    # Nothing watches the armature of a rig whose graph is off, so a name may have been reused unseen.
    unseen = {name for name in map(last_name, former_paths(data)) if name in data.bones}
    return {old: new for old, new in names.items() if old not in unseen and new in data.bones}


def remember(
    block: Any, renames: Renames, present: Collection[str], is_current: Callable[[Any], bool]
) -> None:
    """`present` are all the paths that there are now. `is_current` tells the actions that use them."""
    if block.library or not (renames or _entries(block)):
        return
    entries = [entry._replace(new=renames.get(entry.new, entry.new)) for entry in _entries(block)]
    entries += [_Entry(old, new) for old, new in renames.items()]
    tagged = [
        _tagged(entry, is_current) if entry.old in present and not entry.tag else entry
        for entry in entries
        if entry.old != entry.new or entry.tag
    ]
    _store(block, tagged)


def follow_bones(obj: Any, renames: Renames) -> None:
    """The paths of a bone's constraints have the bone's name in them."""
    if entries := _entries(obj):
        new = [
            e._replace(old=renamed_path(e.old, renames), new=renamed_path(e.new, renames)) for e in entries
        ]
        _store(obj, new)


def bone_paths(names: Mapping[str, str]) -> Renames:
    return {bone_path(old): bone_path(new) for old, new in names.items()}


def bone_path(name: str) -> str:
    return f"pose.bones{custom_property(name)}"


def renamed_path(path: str, renames: Renames) -> str:
    for end in _name_ends(path) if renames else ():
        if new := find(path[:end], renames):
            return str(new) + path[end:]
    return path


def last_name(path: str) -> str:
    """The name of the bone, the constraint or the shape key that a path leads to."""
    bone = split_bone(path)
    return first_name(bone[1] if bone and bone[1] else path)


def _name_ends(path: str) -> Iterator[int]:
    end = 0
    while (end := path.find('"]', end) + 2) > 1:
        yield end


def _tagged(entry: _Entry, is_current: Callable[[Any], bool]) -> _Entry:
    """Tag the actions that use the old name now, as those that are made later will mean its new owner."""
    tag, linked = uuid4().hex, []
    actions: Any = bpy.data.actions
    for action in actions:
        curves = () if is_current(action) else versions.all_fcurves(action)
        if any(curve.data_path.startswith(entry.old) for curve in curves):
            if action.library:
                linked.append(action.name_full)
            else:
                action.animgraph.rename_tags = " ".join((*_tags(action), tag))
    return entry._replace(tag=tag, linked=linked)


def _tags(action: Any) -> list[str]:
    return action.animgraph.rename_tags.split() if action.is_property_set("animgraph") else []


def stored_names(block: Any) -> str:
    """A text that changes whenever the block's former names do."""
    return (block.is_property_set("animgraph") and block.animgraph.former_names) or "[]"


def _entries(block: Any) -> list[_Entry]:
    return [_Entry(*row) for row in json.loads(stored_names(block))]


def _store(block: Any, entries: list[_Entry]) -> None:
    if (text := json.dumps(entries)) != block.animgraph.former_names:
        block.animgraph.former_names = text
