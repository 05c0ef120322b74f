"""A rig's own version of the objects and collections that its graph points at.

Copies of a rig share the graph, so Blender cannot point that at the copy of a target. It does redirect what
the rig itself points at. So graph and rig both list the targets, and entries of one name belong together.
"""

from typing import Any
from uuid import uuid4

import bpy
from bpy.props import CollectionProperty, PointerProperty, StringProperty
from bpy.types import Collection, Object, PropertyGroup

from ...runtime.names import find, normal
from .backup_record import OVERRIDABLE


def _tag(entry: Any, _context: Any) -> None:
    entry.id_data.update_tag()


class AnimGraphTarget(PropertyGroup):
    object: PointerProperty(
        type=Object, name="Object", description="The one that this rig uses", update=_tag, **OVERRIDABLE
    )
    collection: PointerProperty(
        type=Collection,
        name="Collection",
        description="The one that this rig uses",
        update=_tag,
        **OVERRIDABLE,
    )
    kind: StringProperty(description="'object', 'collection', or 'member' of a collection", **OVERRIDABLE)
    original: PointerProperty(type=Object, description="Of a member: the one that it stands in for")
    known_as: StringProperty(description="Of a graph's: the name by which its nodes ask if it is gone")

    @property
    def block(self) -> Any:
        return self.collection if self.kind == "collection" else self.object

    def point_at(self, block: Any) -> None:
        if block != self.block:
            setattr(self, "collection" if self.kind == "collection" else "object", block)


def target_list() -> Any:
    return CollectionProperty(
        type=AnimGraphTarget, name="Targets", override={"LIBRARY_OVERRIDABLE", "USE_INSERTION"}
    )


def listed(graph: Any, kind: str, block: Any, name: str) -> Any:
    """A graph's entry for a target, which may be known only by its name."""
    entries = [entry for entry in graph.animgraph_targets if entry.kind == kind]
    pointing = (entry for entry in entries if block and entry.block == block)
    named = (entry for entry in entries if name and not entry.block and entry.known_as == name)
    return next(pointing, None) or next(named, None)


def own_target(rig: Any, kind: str, block: Any, name: str) -> Any:
    """What a rig uses where its graph has this target."""
    graph = rig and rig.is_property_set("animgraph") and rig.animgraph.graph
    entry = graph and listed(graph, kind, block, name)
    own = entry and rig.animgraph.targets.get(entry.name)
    return (own and own.block) or block


def stand_in(rig: Any, collection: Any, original: Any, own: Any) -> None:
    """Have a rig find an object of its own in a collection, in place of one that is there."""
    entry = rig.animgraph.targets.add()
    entry.name, entry.kind = uuid4().hex, "member"
    entry.collection, entry.original, entry.object = collection, original, own


def stand_ins(rig: Any) -> list[Any]:
    entries = rig.animgraph.targets if rig and rig.is_property_set("animgraph") else ()
    return [entry for entry in entries if entry.kind == "member" and entry.object]


def register() -> None:
    bpy.types.NodeTree.animgraph_targets = target_list()  # type: ignore[attr-defined]


def unregister() -> None:
    del bpy.types.NodeTree.animgraph_targets  # type: ignore[attr-defined]


def counterpart(block: Any, rig: Any) -> Any:
    """For a linked object or collection, the override that was made of it together with the rig, if any.

    Blender leaves the graph linked, and with it whatever its nodes point at.
    """
    if not (block and block.library and rig):
        return block
    rig = (rig.is_property_set("animgraph") and rig.animgraph.stands_for) or rig
    if not rig.override_library:
        return block
    root = rig.override_library.hierarchy_root
    among = bpy.data.collections if block.id_type == "COLLECTION" else getattr(root, "all_objects", None)
    for each in bpy.data.objects if among is None else among:
        if (made := each.override_library) and made.reference == block and made.hierarchy_root == root:
            return each
    return block


def find_object(name: str, rig: Any = None) -> Any:
    """A linked object may be known by its full name. A `rig` gets its own copy or override of it."""
    return _find(bpy.data.objects, "object", name, rig)


def find_collection(name: str, rig: Any = None) -> Any:
    return _find(bpy.data.collections, "collection", name, rig)


def objects_in(collection: Any, rig: Any) -> list[Any]:
    """With the rig's own copies in place of their originals."""
    entries = [entry for entry in stand_ins(rig) if entry.collection == collection]
    replaced = {entry.original for entry in entries}
    shared = (own_target(rig, "object", obj, "") for obj in collection.all_objects if obj not in replaced)
    return list(dict.fromkeys((*shared, *(entry.object for entry in entries))))


def _find(among: Any, kind: str, name: str, rig: Any) -> Any:
    block = find(name, among) or next((b for b in among if normal(b.name_full) == normal(name)), None)
    return counterpart(own_target(rig, kind, block, name), rig)
