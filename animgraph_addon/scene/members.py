"""A rig's members: the data-blocks that a graph animates for it.

The first is the object itself. The others are the shape keys of its meshes.
"""

from collections.abc import Collection, Sequence
from typing import Any

import bpy
from bpy.types import ID, Object

from .paths import Address, first_name


def can_be_rig(obj: Object | None) -> bool:
    """An armature, or a mesh that is animated by its shape keys alone."""
    return obj is not None and (obj.type == "ARMATURE" or bool(getattr(obj.data, "shape_keys", None)))


def find_members(rigs: Collection[Object]) -> dict[Object, list[ID]]:
    """A mesh belongs to the rig that it is, that deforms it, or else that it hangs under."""
    members: dict[Object, list[ID]] = {rig: [rig] for rig in rigs}
    for obj in bpy.data.objects if bpy.data.shape_keys else ():
        if key := getattr(obj.data, "shape_keys", None):
            rig = obj if obj in members else obj.find_armature() or obj
            while rig not in members and rig.type != "ARMATURE" and rig.parent:
                rig = rig.parent
            if rig in members and key not in members[rig]:
                members[rig].append(key)
    return members


def curve_name(member: int, address: Address) -> str:
    """What the runtime calls an address in one of the members. Copies of a rig agree on it."""
    return f"{member}:{address[1]}:{address[0]}"


def split_curve_name(name: str) -> tuple[int, Address]:
    member, index, path = name.split(":", 2)
    return int(member), (path, int(index))


def mask_name(curve: str) -> str:
    """What a mask calls a curve: its bone's name, or else the shape key's or the property's."""
    return first_name(split_curve_name(curve)[1][0])


def slider_names(members: Sequence[Any]) -> frozenset[str]:
    """All the names, besides bones, that a mask may have."""
    return frozenset((*members[0].keys(), *(shape.name for key in members[1:] for shape in key.key_blocks)))
