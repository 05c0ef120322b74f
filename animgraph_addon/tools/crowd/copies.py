"""Copying a character with its meshes and props, so that the copy refers to itself."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any
from uuid import uuid4

import bpy

from ...data.hierarchy import COPY_MARK, is_copy
from ...storage import rig_backup, targets
from ...storage.settings import graph_of
from ...storage.targets import objects_in
from .links import links, pieces

_NOT_PARTS = ("OBJECT", "COLLECTION", "SCENE", "ACTION")


def unshareable(hierarchy: Sequence[Any]) -> list[Any]:
    """The data of which a copy needs its own: meshes with shape keys, and all that reads the character."""
    pointed = {block: {link.target for link in links(block)} for block in own_data(hierarchy, lambda _: True)}
    faces = {obj.data for obj in hierarchy if getattr(obj.data, "shape_keys", None)}
    private = {piece for block in (*hierarchy, *faces) for piece in pieces(block)}
    while readers := [block for block in pointed if block not in private and pointed[block] & private]:
        private.update(piece for block in readers for piece in pieces(block))
    return own_data(hierarchy, private.__contains__)


def own_data(objects: Sequence[Any], is_own: Callable[[Any], bool] = is_copy) -> list[Any]:
    """Of a copy: what was copied for it as `unshareable`, and in that order."""
    found = list(objects)
    for block in found:
        held = dict.fromkeys(link.target for link in links(block) if not link.is_read)
        found += [b for b in held if b.id_type not in _NOT_PARTS and is_own(b) and b not in found]
    return found[len(objects) :]


def copy_hierarchy(hierarchy: Sequence[Any], data: Sequence[Any]) -> tuple[list[Any], list[Any]]:
    twins, rig = dict[Any, Any](), hierarchy[0]
    for block in (*hierarchy, *data):
        twins |= zip(pieces(block), pieces(twin := _local_copy(block)), strict=True)
        twin[COPY_MARK], twin.use_fake_user = True, False
    for obj in hierarchy:
        twin = twins[obj]
        if obj != rig and obj.parent not in twins and obj.find_armature() in twins:
            twin.parent, twin.matrix_parent_inverse = rig, rig.matrix_world.inverted_safe()
            twin.matrix_basis = obj.matrix_world
        if twin.parent in twins:
            # Setting a parent resets these.
            kept = twin.parent_type, twin.parent_bone, twin.matrix_parent_inverse.copy()
            twin.parent = twins[twin.parent]
            twin.parent_type, twin.parent_bone, twin.matrix_parent_inverse = kept
        if obj.data in twins:
            twin.data = twins[obj.data]
    made = [twins[block] for block in (*hierarchy, *data)]
    for twin in made:
        for link in links(twin):
            if link.target in twins:
                link.point_at(twins[link.target])
    for obj in filter(graph_of, hierarchy):
        _give_targets(twins, obj)
    return made[: len(hierarchy)], made[len(hierarchy) :]


def actions_by_user() -> dict[Any, set[Any]]:
    found: dict[Any, set[Any]] = {}
    users: Any = bpy.data.user_map(subset=list(bpy.data.actions))
    for action, blocks in users.items():
        for block in blocks:
            found.setdefault(block, set()).add(action)
    return found


def actions_of(blocks: Iterable[Any], by_user: Mapping[Any, set[Any]]) -> set[Any]:
    """With those that go with one, such as the shape keys of a baked take."""
    own = {action for block in blocks for piece in pieces(block) for action in by_user.get(piece, ())}
    return own.union(*({each.action for each in _companions(action) if each.action} for action in own))


def remove_unused(blocks: Iterable[Any]) -> None:
    """Also those that only the others use."""
    left = set(blocks)
    while unused := {block for block in left if not block.users}:
        left -= unused
        bpy.data.batch_remove(unused)


def _companions(action: Any) -> Any:
    return action.animgraph.companions if action.is_property_set("animgraph") else ()


def _local_copy(block: Any) -> Any:
    """A copy of an override would be one too, and lose our mark when the file is saved."""
    twin = block.copy()
    return twin.make_local(clear_liboverride=True) if twin.override_library else twin


def _give_targets(twins: Mapping[Any, Any], rig: Any) -> None:
    settings = twins[rig].animgraph
    # It has a seed of its own, which is to stay whatever other rigs have.
    rig_backup.record_of(twins[rig]).origin = uuid4().hex
    settings.stands_for = rig if rig.override_library else None
    if settings.path in twins:
        settings.path = twins[settings.path]
    for entry in settings.targets:
        entry.point_at(twins.get(entry.block, entry.block))
    for collection in {entry.collection for entry in settings.targets if entry.kind == "collection"} - {None}:
        for obj in (obj for obj in objects_in(collection, rig) if obj in twins):
            targets.stand_in(twins[rig], collection, obj, twins[obj])
