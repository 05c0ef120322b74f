"""Overriding the linked meshes whose shape keys a graph writes.

Blender leaves those linked, so that all overrides of a character would have one face, and no bake of it would
be saved.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import bpy

from ..data.animated_ids import split_curve_name
from .settings import rig_of


def override_meshes(animated_ids: Sequence[Any], curves: Iterable[str]) -> bool:
    """Override the meshes of a rig that have any of these curves. Returns whether there were any."""
    rig = animated_ids[0]
    if rig.library or not any(key.library for key in animated_ids):
        return False
    written = {animated_ids[split_curve_name(name)[0]] for name in curves}
    meshes = {key.user for key in written if key.library}
    made: dict[Any, Any] = {}
    objects: Any = bpy.data.objects
    for obj in objects:
        if obj.data in meshes and not obj.library and rig_of(obj) == rig:
            made[obj.data] = made.get(obj.data) or obj.data.override_create(remap_local_usages=False)
            if own := made[obj.data]:
                obj.data = own
                if obj.override_library:
                    obj.animgraph.own_mesh = own
    return any(made.values())


def restore_meshes(objects: Iterable[Any]) -> None:
    """When it brings an override in line with a changed library, Blender puts the linked mesh back."""
    for obj in objects:
        if (own := obj.animgraph.own_mesh) and own != obj.data and not obj.library:
            if own.override_library and own.override_library.reference == obj.data:
                obj.data = own
            else:
                obj.animgraph.own_mesh = None
