"""Finding out what has been renamed, of which Blender tells nothing, by comparing with what was last seen."""

import json
import zlib
from collections.abc import Collection, Mapping
from itertools import product
from typing import Any

import numpy as np

from ...data import animation
from ...data.former_names import Renames, bone_path, renamed_path
from ...data.paths import custom_property
from ..backup_record import record_of
from ..user_properties import parameter_names

#: The items of a collection by name and in their order, each with what else it is known by, if anything.
Items = Mapping[str, int | str | None]
#: The constraints, modifiers, shape keys or custom properties of a data-block, by the paths that hold them.
Stacks = Mapping[str, Items]
#: The settings of a custom property that Blender's dialog writes back exactly as they were.
_LOOK = ("default", "min", "max", "description")


def bones_of(block: Any) -> Items:
    """A bone is known by where it rests."""
    if block.id_type != "OBJECT" or not block.pose:
        return {}
    bones = block.data.bones
    ends = np.empty((2, 3 * len(bones)), np.float32)
    bones.foreach_get("head_local", ends[0])
    bones.foreach_get("tail_local", ends[1])
    rows = np.hstack(list(ends.reshape(2, -1, 3))).round(3) + 0.0
    digests = dict(zip(bones.keys(), map(zlib.crc32, rows), strict=True))
    return {name: digests.get(name) for name in block.pose.bones.keys()}  # noqa: SIM118


def stacks_of(block: Any) -> Stacks:
    """A constraint or a modifier is known by its type, and a shape key by its shape."""
    if block.id_type == "KEY":
        # Reading the shapes is slow, so that waits until the names change.
        if list((seen := _seen_stacks(block)).get("key_blocks", ())) == block.key_blocks.keys():
            return seen
        return {"key_blocks": {shape.name: _shape_digest(shape) for shape in block.key_blocks}}
    stacks = {"constraints": block.constraints, "modifiers": block.modifiers}
    for bone in block.pose.bones if block.pose else ():
        if bone.constraints:
            stacks[f"{bone_path(bone.name)}.constraints"] = bone.constraints
    found = {path: {each.name: each.type for each in stack} for path, stack in stacks.items()}
    found[""] = _properties_of(block, parameter_names(block))
    for bone in block.pose.bones if block.pose else ():
        if bone.keys():
            found[bone_path(bone.name)] = _properties_of(bone, ())
    return {path: items for path, items in found.items() if items}


def _properties_of(owner: Any, parameters: Collection[str]) -> dict[str, str]:
    """Those that can be keyed, each with its length and a digest of its default, limits and tooltip."""
    found = {}
    for name, value in owner.items():
        is_keyable = isinstance(value, int | float) or hasattr(value, "typecode")
        if is_keyable and name not in parameters and name not in owner.bl_rna.properties:
            settings = owner.id_properties_ui(name).as_dict()
            look = zlib.crc32(repr([settings.get(each) or 0 for each in _LOOK]).encode())
            found[name] = f"{np.size(value)} {look}"
    return found


def paths_in(stacks: Stacks) -> set[str]:
    return {path + custom_property(name) for path, items in stacks.items() for name in items}


def renamed_bones(block: Any, now: Items) -> dict[str, str]:
    """By their old names."""
    record = record_of(block)
    seen = json.loads(record.bones) if record.bones else dict.fromkeys(json.loads(record.pose or "{}"))
    return _renamed(seen, now)


def renamed_in_stacks(block: Any, now: Stacks, bones: Renames) -> Renames:
    """The old paths have the bones' new names in them."""
    seen = {renamed_path(path, bones): items for path, items in _seen_stacks(block).items()}
    renames: dict[str, str] = {}
    for path, items in now.items():
        before = seen.get(path, {})
        if not path or path.endswith("]"):
            pairs = _renamed_properties(block, path, before, items)
        else:
            found = _renamed(before, items).items()
            pairs = {old: new for old, new in found if block.id_type == "KEY" or before[old] == items[new]}
        renames |= {path + custom_property(old): path + custom_property(new) for old, new in pairs.items()}
    return renames


def _renamed_properties(block: Any, path: str, before: Items, now: Items) -> dict[str, str]:
    """Blender renames a custom property by deleting it and adding another, so it takes two signs to tell.

    The signs are that the one came as the other went, that their settings are alike, and that the new one
    is already animated. While no graph runs, nothing sees when they come and go.
    """
    if not (come := [name for name in now if name not in before]):
        return {}
    owner, is_watched = block.path_resolve(path) if path else block, record_of(block).is_active
    gone = [name for name in before if name not in owner]
    animated = {at[0] for at in animation.keyed(block) | animation.indirect(block)} if gone else set()

    def signs(old: str, new: str) -> int:
        if str(before[old]).split()[0] != str(now[new]).split()[0]:
            return 0
        return int(is_watched) + (before[old] == now[new]) + (path + custom_property(new) in animated)

    renames: dict[str, str] = {}
    for old, new in sorted(product(gone, come), key=lambda pair: -signs(*pair)):
        if signs(old, new) > 1 and old not in renames and new not in renames.values():
            renames[old] = new
    return renames


def _seen_stacks(block: Any) -> Stacks:
    stacks: Stacks = json.loads(record_of(block).stacks or "{}")
    return stacks


def _shape_digest(shape: Any) -> int:
    points = np.empty(3 * len(shape.points), np.float32)
    shape.points.foreach_get("co", points)
    return zlib.crc32(points.tobytes())


def _renamed(before: Items, now: Items) -> dict[str, str]:
    """What nothing else identifies is known by its index among the others."""
    same_index = dict(zip(before, now, strict=True)) if len(before) == len(now) else {}
    renames = {
        old: new
        for old, new in same_index.items()
        if old != new and before[old] is not None and before[old] == now[new] != now.get(old)
    }
    gone = [name for name in before if name not in now and name not in renames]
    come = [name for name in now if name not in before and name not in renames.values()]
    for old in gone:
        alike = [new for new in come if now[new] == before[old] is not None]
        for new in (alike or [new for new in come if new == same_index.get(old)])[:1]:
            renames[old] = new
            come.remove(new)
    return renames
