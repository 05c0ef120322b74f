"""The data-blocks that a graph animates for a rig, and the names of their curves.

These animated IDs are the rig's object, and then the shape keys of its meshes.
"""

from collections.abc import Collection, Sequence
from typing import Any

import bpy
from bpy.types import ID, Object

from ...runtime.names import find, spelled
from .paths import Address, PropertyRef, custom_property, first_name, split_bone


def can_be_rig(obj: Object | None) -> bool:
    """An armature, or a mesh that is animated by its shape keys alone."""
    return obj is not None and (obj.type == "ARMATURE" or bool(getattr(obj.data, "shape_keys", None)))


def find_animated_ids(rigs: Collection[Object]) -> dict[Object, list[ID]]:
    """A mesh belongs to the rig that it is, that deforms it, or else that it hangs under."""
    animated_ids: dict[Object, list[ID]] = {rig: [rig] for rig in rigs}
    for obj in bpy.data.objects if bpy.data.shape_keys else ():
        if key := getattr(obj.data, "shape_keys", None):
            rig = obj if obj in animated_ids else obj.find_armature() or obj
            while rig not in animated_ids and rig.type != "ARMATURE" and rig.parent:
                rig = rig.parent
            if rig in animated_ids and key not in animated_ids[rig]:
                animated_ids[rig].append(key)
    return animated_ids


def curve_name(id_index: int, address: Address) -> str:
    """The runtime's name for a property of one of the animated IDs. Copies of a rig agree on it."""
    return f"{id_index}:{address[1]}:{address[0]}"


def split_curve_name(name: str) -> tuple[int, Address]:
    id_index, index, path = name.split(":", 2)
    return int(id_index), (path, int(index))


def mask_name(curve: str) -> str:
    """What a mask calls a curve: its bone's name, or else the shape key's or the property's."""
    return first_name(split_curve_name(curve)[1][0])


def property_names(animated_ids: Sequence[Any]) -> frozenset[str]:
    """All the names, besides bones, that a mask may have."""
    custom = set(animated_ids[0].keys()).difference(animated_ids[0].bl_rna.properties.keys())
    return frozenset((*custom, *(shape.name for key in animated_ids[1:] for shape in key.key_blocks)))


def curve_label(curve: str) -> str:
    """What nodes call a curve: the shape key's or the property's name, or 'bone/property'."""
    path = split_curve_name(curve)[1][0]
    bone, rest = split_bone(path) or ("", path)
    return f"{bone}/{first_name(rest)}" if bone else first_name(path)


def curves_labelled(animated_ids: Sequence[Any], label: str) -> list[str]:
    """The rig's curves that have this label, or else one curve that exists only in the graph."""
    label = spelled(label, property_names(animated_ids))
    bone, _, name = label.rpartition("/")
    if posed := bone and animated_ids[0].pose and find(bone, animated_ids[0].pose.bones):
        bone, name = posed.name, spelled(name, posed.keys())
    paths = [(0, custom_property(label)), (0, f"pose.bones{custom_property(bone)}{custom_property(name)}")]
    for id_index, key in enumerate(animated_ids[1:], 1):
        paths.append((id_index, f"key_blocks{custom_property(spelled(label, key.key_blocks.keys()))}.value"))
    found = [(at, path) for at, path in paths if PropertyRef((path, 0)).get(animated_ids[at]) is not None]
    return [curve_name(id_index, (path, 0)) for id_index, path in found or paths[bool(bone) :][:1]]
