"""The objects that make up a character, and which of them are hidden."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any

import bpy

#: The custom property that marks what a crowd has made.
COPY_MARK = "animgraph_copy"
#: What Blender adds to the name of a duplicate, and what a crowd adds too.
_ADDED_TO_NAME = re.compile(r"\.\d{3,}$"), re.compile(r"\.\d{3,}$|^.*? \d{3,} ")


def is_copy(obj: Any) -> bool:
    return COPY_MARK in obj


def attachments_of(obj: Any) -> list[Any]:
    """The constraints that attach the object to another."""
    return [each for each in obj.constraints if each.type in ("CHILD_OF", "COPY_TRANSFORMS")]


def present_objects() -> set[Any]:
    """The objects in some collection. A deleted object stays in the file while something points at it."""
    collections: Any = [*bpy.data.collections, *(scene.collection for scene in bpy.data.scenes)]
    return {obj for collection in collections for obj in collection.objects}


def hierarchy_of(rig: Any) -> list[Any]:
    """The rig, and all that hangs under it, is deformed by it or is carried by it through a constraint."""
    hierarchy, carried, shapes = [rig], dict[Any, list[Any]](), bone_shapes()
    present = present_objects() - shapes
    objects: Any = bpy.data.objects
    for obj in objects:
        if obj in present and obj.type not in ("CAMERA", "LIGHT") and (is_copy(rig) or not is_copy(obj)):
            for carrier in {obj.parent, obj.find_armature(), *(each.target for each in attachments_of(obj))}:
                carried.setdefault(carrier, []).append(obj)
    for obj in hierarchy:
        hierarchy += [each for each in carried.get(obj, ()) if each not in hierarchy]
    return hierarchy


def matching_parts(part: Any, rigs: Collection[Any], present: Iterable[Any]) -> dict[Any, Any]:
    """For an object under one of these rigs, find the matching object under each of the other rigs."""
    roots = set(rigs)

    def path_from_rig(obj: Any) -> tuple[Any, list[tuple[str, str, str]]]:
        steps = []
        while obj and obj not in roots:
            stem = _ADDED_TO_NAME[is_copy(obj)].sub("", obj.name)
            steps.append((stem, obj.type, obj.parent_bone if obj.parent_type == "BONE" else ""))
            obj = obj.parent
        return obj, steps

    carrier, steps = path_from_rig(part)
    found: dict[Any, list[Any]] = {}
    for obj in present if carrier and steps and len(roots) > 1 else ():
        if (own := path_from_rig(obj))[1] == steps and own[0] not in (None, carrier):
            found.setdefault(own[0], []).append(obj)
    return {rig: objects[0] for rig, objects in found.items() if len(objects) == 1}


def shape_keys_of(hierarchy: Sequence[Any]) -> list[Any]:
    return list(filter(None, dict.fromkeys(getattr(obj.data, "shape_keys", None) for obj in hierarchy)))


def hidden_parts(hierarchy: Sequence[Any], layer: Any, flag: str) -> set[Any]:
    """The objects that `hide_viewport` or `hide_render` hides, other than by hiding the whole character."""
    collections = list(_hiding_collections(layer.layer_collection, flag, frozenset()))
    causes = {}
    for obj in hierarchy:
        own = {flag} if getattr(obj, flag) else set()
        if flag == "hide_viewport" and layer.objects.get(obj.name) == obj and obj.hide_get(view_layer=layer):
            own.add("eye")
        hiders = (hiding for collection, hiding in collections if collection.objects.get(obj.name) == obj)
        causes[obj] = own | min(hiders, key=len, default=frozenset())
    meshes = [causes[obj] for obj in hierarchy if obj.type == "MESH"] or list(causes.values())
    common = set.intersection(*meshes)
    return {obj for obj in hierarchy if causes[obj] - common}


def _hiding_collections(
    entry: Any, flag: str, hiding: frozenset[Any]
) -> Iterator[tuple[Any, frozenset[Any]]]:
    """Each collection of a view layer, with the collections that hide it."""
    if entry.exclude or getattr(entry.collection, flag) or (flag == "hide_viewport" and entry.hide_viewport):
        hiding |= {entry.collection}
    yield entry.collection, hiding
    for child in entry.children:
        yield from _hiding_collections(child, flag, hiding)


def bone_shapes() -> set[Any]:
    """Custom bone shapes, such as the glTF importer's icosphere, which are not part of a character."""
    return {bone.custom_shape for obj in bpy.data.objects if obj.pose for bone in obj.pose.bones} - {None}
