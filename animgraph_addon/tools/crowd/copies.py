"""Copying a character with its meshes and props, so that the copy refers to itself."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any
from uuid import uuid4

import bpy

from ...data.hierarchy import COPY_MARK, is_copy
from ...storage import rig_backup, targets
from ...storage.settings import graph_of
from ...storage.targets import objects_in
from .id_pointers import pieces, pointers_in

_NOT_PARTS = ("OBJECT", "COLLECTION", "SCENE", "ACTION")


def unshareable(hierarchy: Sequence[Any]) -> list[Any]:
    """The data of which a copy needs its own: meshes with shape keys, and all that reads the character."""
    blocks = own_data(hierarchy, lambda _: True)
    pointed = {block: {pointer.target for pointer in pointers_in(block)} for block in blocks}
    with_shapes = {obj.data for obj in hierarchy if getattr(obj.data, "shape_keys", None)}
    private = {piece for block in (*hierarchy, *with_shapes) for piece in pieces(block)}
    while readers := [block for block in pointed if block not in private and pointed[block] & private]:
        private.update(piece for block in readers for piece in pieces(block))
    return own_data(hierarchy, private.__contains__)


def own_data(objects: Sequence[Any], is_own: Callable[[Any], bool] = is_copy) -> list[Any]:
    """The data that was duplicated for a copy, in the order of `unshareable`."""
    found = list(objects)
    for block in found:
        held = dict.fromkeys(pointer.target for pointer in pointers_in(block) if not pointer.is_read)
        found += [b for b in held if b.id_type not in _NOT_PARTS and is_own(b) and b not in found]
    return found[len(objects) :]


def copy_hierarchy(hierarchy: Sequence[Any], data: Sequence[Any]) -> tuple[list[Any], list[Any]]:
    copy_of, rig = dict[Any, Any](), hierarchy[0]
    for block in (*hierarchy, *data):
        copy_of |= zip(pieces(block), pieces(copy := _local_copy(block)), strict=True)
        copy[COPY_MARK], copy.use_fake_user = True, False
    for obj in hierarchy:
        copy = copy_of[obj]
        if obj != rig and obj.parent not in copy_of and obj.find_armature() in copy_of:
            copy.parent, copy.matrix_parent_inverse = rig, rig.matrix_world.inverted_safe()
            copy.matrix_basis = obj.matrix_world
        if copy.parent in copy_of:
            # Setting a parent resets these.
            kept = copy.parent_type, copy.parent_bone, copy.matrix_parent_inverse.copy()
            copy.parent = copy_of[copy.parent]
            copy.parent_type, copy.parent_bone, copy.matrix_parent_inverse = kept
        if obj.data in copy_of:
            copy.data = copy_of[obj.data]
    made = [copy_of[block] for block in (*hierarchy, *data)]
    for copy in made:
        for pointer in pointers_in(copy):
            if pointer.target in copy_of:
                pointer.point_at(copy_of[pointer.target])
    for obj in filter(graph_of, hierarchy):
        _give_targets(copy_of, obj)
    return made[: len(hierarchy)], made[len(hierarchy) :]


def actions_by_user() -> dict[Any, set[Any]]:
    found: dict[Any, set[Any]] = {}
    users: Any = bpy.data.user_map(subset=list(bpy.data.actions))
    for action, blocks in users.items():
        for block in blocks:
            found.setdefault(block, set()).add(action)
    return found


def actions_of(blocks: Iterable[Any], by_user: Mapping[Any, set[Any]]) -> set[Any]:
    """The data-blocks' actions and their companions, such as the shape keys of a baked take."""
    own = {action for block in blocks for piece in pieces(block) for action in by_user.get(piece, ())}
    return own.union(*({each.action for each in _companions(action) if each.action} for action in own))


def remove_unused(blocks: Iterable[Any]) -> None:
    """Remove the data-blocks that have no users, or only users among themselves."""
    left = set(blocks)
    while unused := {block for block in left if not block.users}:
        left -= unused
        bpy.data.batch_remove(unused)


def _companions(action: Any) -> Any:
    return action.animgraph.companions if action.is_property_set("animgraph") else ()


def _local_copy(block: Any) -> Any:
    """A copy of an override would be one too, and lose our mark when the file is saved."""
    copy = block.copy()
    return copy.make_local(clear_liboverride=True) if copy.override_library else copy


def _give_targets(copy_of: Mapping[Any, Any], rig: Any) -> None:
    settings = copy_of[rig].animgraph
    # The copy has its own seed, which must not change with the seeds of other rigs.
    rig_backup.record_of(copy_of[rig]).origin = uuid4().hex
    settings.stands_for = rig if rig.override_library else None
    if settings.path in copy_of:
        settings.path = copy_of[settings.path]
    for entry in settings.targets:
        entry.point_at(copy_of.get(entry.block, entry.block))
    for collection in {entry.collection for entry in settings.targets if entry.kind == "collection"} - {None}:
        for obj in (obj for obj in objects_in(collection, rig) if obj in copy_of):
            targets.stand_in(copy_of[rig], collection, obj, copy_of[obj])
