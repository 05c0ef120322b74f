"""Which scenes show a rig, and which objects Blender evaluates."""

from collections.abc import Collection, Iterable, Iterator
from typing import Any

import bpy


def scenes_showing(rigs: Collection[Any]) -> dict[Any, set[int]]:
    """For each rig, the session IDs of the scenes that have it or use it, as by an instance or a modifier."""
    if len(bpy.data.scenes) == 1 and not any(rig.library for rig in rigs):
        return {rig: {bpy.data.scenes[0].session_uid} for rig in rigs}
    users = bpy.data.user_map()
    uses: dict[Any, list[Any]] = {}
    for block, found in users.items():
        for user in found:
            if not _only_overrides(user, block):
                uses.setdefault(user, []).append(block)
    shown: dict[Any, set[int]] = {rig: set() for rig in rigs}
    for scene in bpy.data.scenes:
        reached, waiting = {scene}, [scene]
        while waiting:
            new = set(uses.get(waiting.pop(), ())) - reached
            reached |= new
            waiting += new
        for rig in reached & shown.keys():
            shown[rig].add(scene.session_uid)
    return shown


def disabled(objects: Iterable[Any], layer: Any, in_render: bool = False) -> list[Any]:
    """The objects that a view layer evaluates only as dependencies. Hidden objects are still evaluated."""
    doubtful = [obj for obj in objects if in_render or not obj.visible_get(view_layer=layer)]
    switch = "hide_render" if in_render else "hide_viewport"
    enabled = set(_enabled(layer.layer_collection, switch)) if doubtful else set()
    return [obj for obj in doubtful if getattr(obj, switch) or enabled.isdisjoint(obj.users_collection)]


def _enabled(branch: Any, switch: str) -> Iterator[Any]:
    if not getattr(branch.collection, switch):
        if not branch.exclude:
            yield branch.collection
        for child in branch.children:
            yield from _enabled(child, switch)


def _only_overrides(user: Any, block: Any) -> bool:
    """An override points at its original, which it stands in for."""
    return bool(user.override_library and user.override_library.reference == block)
